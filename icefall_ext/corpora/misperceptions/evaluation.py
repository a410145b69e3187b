"""Predict the answers to every tested stimulus, by each baseline and each system."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from icefall_ext.corpora.misperceptions.answers import Answers
from icefall_ext.corpora.misperceptions.corpus import HEARD, HELD_OUT, SAID
from icefall_ext.corpora.misperceptions.predictions import Fold, Scored
from icefall_ext.data.data_dir import read_data_dir
from icefall_ext.data.kaldi_dir import read_table
from icefall_ext.models.options import HYPOTHESES
from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import UserError
from icefall_ext.scoring.alternatives import AlternativeScores
from icefall_ext.scoring.normalisation import AlternativeMatcher
from icefall_ext.scoring.options import ALTERNATIVES, data_of, read_labels

BASELINES = {
    "the word said": Fold.word_said,
    "commonest answers": Fold.commonest_answers,
    "answers to the same word": Fold.same_word,
}
# What a system has learned from listeners: nothing, its training labels, or those and its weights.
NOTHING, LABELS, PERCEPTUAL = "none", "labels", "perceptual"


class Outcome(NamedTuple):
    """Each array has a value for every tested stimulus."""

    first: np.ndarray  # the likeliest word
    rank: np.ndarray  # of the listeners' commonest answer
    known_rank: np.ndarray  # the same among the words that other talkers' stimuli have
    log_likelihood: np.ndarray  # summed over its answers in the vocabulary


@dataclass(frozen=True)
class Evaluation:
    rows: np.ndarray  # the tested stimuli
    outcomes: dict[tuple[str, str], Outcome]  # by system and training; a baseline's is ''


def _outcome(answers: Answers, rows: np.ndarray, log_probs: np.ndarray) -> Outcome:
    others = np.flatnonzero(answers.speaker != answers.speaker[rows[0]])
    is_known = answers.counts[others].sum(axis=0) > 0
    is_known |= np.isin(np.arange(len(is_known)), answers.said[others])
    return Outcome(
        log_probs.argmax(axis=1),
        answers.ranks(rows, log_probs),
        answers.ranks(rows, np.where(is_known, log_probs, -np.inf)),
        np.asarray(answers.counts[rows].multiply(log_probs).sum(axis=1)).ravel(),
    )


def _read(path: Path, answers: Answers) -> Scored:
    stored = AlternativeScores.read(path)
    if stored.alternatives != answers.index.terms or set(stored.utterances) - set(answers.row_of):
        raise UserError(f"{path} is for another vocabulary or other stimuli. Decode again.")
    rows = np.array([answers.row_of[name] for name in stored.utterances])
    return Scored(rows, stored.scores).take(np.argsort(rows))


def _from_text(decode: Path, answers: Answers) -> Scored:
    """A decode directory with only hyp.txt gives all its weight to one word."""
    texts, match = read_table(decode / HYPOTHESES, []), AlternativeMatcher(answers.index.terms)
    names = sorted((u.id for u in read_data_dir(data_of(decode))), key=answers.row_of.__getitem__)
    words = np.array([match(texts.get(name, "")) for name in names])
    scores = np.where(words[:, None] == answers.index.terms, np.float32(0), np.float32(-np.inf))
    return Scored(np.array([answers.row_of[name] for name in names]), scores)


def _folds(answers: Answers, decodes: Sequence[Path], seed: int) -> list[Fold]:
    """Return a fold for each talker, in the order of the stimuli.

    A recogniser that was built elsewhere has not been trained on any talker. So its scores for the
    other talkers' test stimuli can serve as held-out data.
    """
    tests = [
        _read(path / ALTERNATIVES, answers)
        if (path / ALTERNATIVES).exists()
        else _from_text(path, answers)
        for path in decodes
    ]
    folds = []
    for path, test in zip(decodes, tests, strict=True):
        if (path / HELD_OUT).exists():
            held_out = _read(path / HELD_OUT, answers)
        elif tests[1:]:
            held_out = Scored.joined([other for other in tests if other is not test])
        else:
            raise UserError(f"{path} has one talker's answers, and the weights need another's.")
        folds.append(Fold(answers, test, held_out, seed))
    return sorted(folds, key=lambda fold: fold.rows[0])


def evaluate(answers: Answers, decode_dirs: Sequence[Path], seed: int) -> Evaluation:
    """Evaluate scored decode directories, of which each has one system and one talker."""
    labels = {path: read_labels(path) for path in decode_dirs}
    front_ends, series = defaultdict(set), defaultdict(list)
    for own in labels.values():
        front_ends[own["system"]].add(own["features"])
    for path, own in labels.items():
        name = own["system"] + (f" {own['features']}" if len(front_ends[own["system"]]) > 1 else "")
        series[name, own["train"]].append(path)
    outcomes: dict[tuple[str, str], Outcome] = {}
    rows = np.zeros(0, int)

    def add(key: tuple[str, str], folds: list[Fold], predict: Callable[[Fold], np.ndarray]) -> None:
        parts = [_outcome(answers, fold.rows, predict(fold)) for fold in folds]
        outcomes[key] = Outcome(*map(np.concatenate, zip(*parts, strict=True)))

    for (name, train), decodes in console.progress(series.items(), len(series), "systems"):
        folds = _folds(answers, decodes, seed)
        tested = np.concatenate([fold.rows for fold in folds])
        if not outcomes:
            rows = tested
            for baseline, predict in BASELINES.items():
                add((baseline, ""), [fold.without_recogniser() for fold in folds], predict)
        if not np.array_equal(tested, rows):
            raise UserError(f"{name} was not tested on the same stimuli as the other systems.")
        add((name, LABELS if train == HEARD else NOTHING), folds, Fold.as_it_is)
        if train != SAID:
            add((name, PERCEPTUAL), folds, Fold.perceptual)
    return Evaluation(rows, outcomes)
