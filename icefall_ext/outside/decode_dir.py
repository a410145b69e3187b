"""An outside recogniser answers a data directory, and its answers become a decode directory."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from icefall_ext.data.kaldi_dir import write_table
from icefall_ext.data.loading import FULL_SCALE, load_samples, probe_all, refuse_unusable
from icefall_ext.data.utterance import Utterance
from icefall_ext.lang.closed_sets import ClosedSets
from icefall_ext.models.options import HYPOTHESES
from icefall_ext.outside.bias import fit_bias
from icefall_ext.outside.recogniser import Answer, Recogniser
from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import UserError, listing, refuse
from icefall_ext.pipeline.tables import write_rows
from icefall_ext.scoring.alternatives import AlternativeScores
from icefall_ext.scoring.normalisation import AlternativeMatcher
from icefall_ext.scoring.options import ALTERNATIVES

BIAS = "bias.tsv"


class Task:
    """This holds what a recogniser may answer: each closed set's transcripts, or anything."""

    def __init__(self, closed_sets: ClosedSets, silent_words: Sequence[str]) -> None:
        self.closed_sets, self.silent_words = closed_sets, list(silent_words)
        self.alternatives = {
            name: list(dict.fromkeys(map(self.spoken, own))) for name, own in closed_sets.items()
        }

    def spoken(self, transcript: str | None) -> str:
        return " ".join(w for w in (transcript or "").split() if w not in self.silent_words)

    def set_of(self, utterance: Utterance) -> str:
        """Return the name of an utterance's closed set, or '' if there are none."""
        if len(self.closed_sets) <= 1:
            return next(iter(self.closed_sets), "")
        if (name := utterance.conditions.get("closed_set", "")) not in self.closed_sets:
            raise UserError(f"{utterance.id} is in the closed set '{name}', which the lang lacks.")
        return name


def answers_to(
    recogniser: Recogniser, utterances: Sequence[Utterance], task: Task, channel: str
) -> list[Answer]:
    """Return each utterance's answer. A batch has one closed set, and similar lengths."""
    refuse_unusable(probe_all(utterances))
    by_set, size = defaultdict(list), recogniser.batch_size
    for item, utterance in enumerate(utterances):
        by_set[task.set_of(utterance)].append(item)
    batches = []
    for name, items in by_set.items():
        items.sort(key=lambda item: utterances[item].seconds)
        batches += [(name, items[first : first + size]) for first in range(0, len(items), size)]
    # In a random order, the first batches tell how long all will take.
    batches = [batches[k] for k in np.random.default_rng(0).permutation(len(batches))]
    found: dict[int, Answer] = {}
    label = "batches" if size > 1 else "utterances"
    for name, items in console.progress(batches, len(batches), label):
        batch = [utterances[item] for item in items]
        try:
            signals = [(load_samples(u, channel) / FULL_SCALE, u.audio.rate) for u in batch]
            answers = recogniser.answers(signals, task.alternatives.get(name))
        except UserError as error:
            raise UserError(f"{batch[-1].id}: {error}") from None
        found |= zip(items, answers, strict=True)
    return [found[item] for item in range(len(utterances))]


def measured_biases(
    tokens: Sequence[Utterance], answers: Sequence[Answer], task: Task
) -> dict[str, np.ndarray]:
    """Return the bias of each closed set that has tokens."""
    scores, presented = defaultdict(list), defaultdict(list)
    for token, answer in zip(tokens, answers, strict=True):
        scores[name := task.set_of(token)].append(answer)
        presented[name].append(task.alternatives[name].index(task.spoken(token.text)))
    return {name: fit_bias(np.array(scores[name]), presented[name]) for name in scores}


def decode_into(
    out: Path,
    recogniser: Recogniser,
    utterances: Sequence[Utterance],
    bias_tokens: Sequence[Utterance],
    task: Task,
    channel: str,
) -> None:
    """Write hyp.txt, and in a closed set all alternatives' scores and the bias."""
    refuse(
        sorted({u.id for u in bias_tokens} & {u.id for u in utterances}),
        "--train must not hold test utterances, and it has:",
    )
    sets = [task.set_of(utterance) for utterance in utterances]
    allowed = {(name, text) for name in set(sets) for text in task.alternatives.get(name, ())}
    tokens = [u for u in bias_tokens if (task.set_of(u), task.spoken(u.text)) in allowed]
    answers = answers_to(recogniser, [*tokens, *utterances], task, channel)
    biases, answers = measured_biases(tokens, answers[: len(tokens)], task), answers[len(tokens) :]
    if bias_tokens and (unmeasured := sorted(set(sets) - set(biases))):
        console.warn(f"--train lacks these closed sets, whose bias stays:{listing(unmeasured)}")
    if biases:
        rows = (
            [name, text, f"{bias:.2f}"]
            for name, own in biases.items()
            for text, bias in zip(task.alternatives[name], own, strict=True)
        )
        write_rows(out / BIAS, ["closed_set", "word", "bias"], rows)
    matchers = {name: AlternativeMatcher(own) for name, own in task.alternatives.items()}
    texts, scores = {}, []
    for utterance, name, answer in zip(utterances, sets, answers, strict=True):
        own = task.alternatives.get(name, [])
        if isinstance(answer, str):
            texts[utterance.id] = answer
            if own:
                scores.append(np.where(np.array(own) == matchers[name](answer), 0, -np.inf))
        else:
            scores.append(answer - biases.get(name, 0))
            texts[utterance.id] = own[scores[-1].argmax()] if answer.max() > -np.inf else ""
    write_table(out / HYPOTHESES, texts)
    if len(task.alternatives) == 1:
        (alternatives,) = task.alternatives.values()
        AlternativeScores.of(list(texts), alternatives, scores).write(out / ALTERNATIVES)
