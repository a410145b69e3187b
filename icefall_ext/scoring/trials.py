"""The table of trials: a row for each answer in a closed set, from a machine or a listener."""

from collections.abc import Sequence
from pathlib import Path

from icefall_ext.corpora.utterance import Utterance
from icefall_ext.pipeline.errors import refuse
from icefall_ext.pipeline.tables import write_rows

TRIALS = "trials.tsv"
TRIAL_COLUMNS = ("responder", "utterance", "presented", "response")  # then the conditions
ClosedSets = dict[str, dict[str, str]]  # set -> alternative -> response


def closed_set_answers(
    utterances: Sequence[Utterance],
    hypotheses: Sequence[Sequence[str]],
    closed_sets: ClosedSets,
    silent_words: Sequence[str],
) -> tuple[list[str], list[str]]:
    """What each utterance presented and what was answered, as responses; '' for no answer."""

    def spoken(words: Sequence[str]) -> tuple[str, ...]:
        return tuple(word for word in words if word not in silent_words)

    sets = {n: {spoken(a.split()): r for a, r in own.items()} for n, own in closed_sets.items()}
    only = next(iter(sets)) if len(sets) == 1 else None
    presented, answered, problems = [], [], []
    for utterance, words in zip(utterances, hypotheses, strict=True):
        own = sets.get(only or utterance.conditions.get("closed_set", ""), {})
        presented.append(own.get(spoken(utterance.words), ""))
        answered.append(own.get(spoken(words), ""))
        if not presented[-1]:
            problems.append(f"{utterance.id}: the transcript '{utterance.text}'")
        elif words and not answered[-1]:
            problems.append(f"{utterance.id}: the hypothesis '{' '.join(words)}'")
    refuse(problems, "these lie outside their closed set:")
    return presented, answered


def write_trials(
    path: Path,
    responder: str,
    labels: dict[str, str],
    utterances: Sequence[Utterance],
    presented: Sequence[str],
    answered: Sequence[str],
) -> None:
    """``labels`` are conditions that all trials share."""
    names = dict.fromkeys(name for utterance in utterances for name in utterance.conditions)
    fields = [n for n in ("speaker", "gender", *names) if n not in (*TRIAL_COLUMNS, *labels, "snr")]
    rows = (
        [responder, u.id, said, heard, *labels.values(), u.conditions.get("snr", "clean")]
        + [u.field(name) or "" for name in fields]
        for u, said, heard in zip(utterances, presented, answered, strict=True)
    )
    write_rows(path, [*TRIAL_COLUMNS, *labels, "snr", *fields], rows)
