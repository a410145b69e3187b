"""Confusion matrices, response bias and transmitted information (Miller and Nicely 1955).

A matrix holds counts (presented, response), with a last column for all other responses.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import entr

from icefall_ext.analysis.names import plural
from icefall_ext.analysis.phonetics import Phonetics
from icefall_ext.analysis.statistics import percentages, ratio
from icefall_ext.analysis.study import Study
from icefall_ext.analysis.table import Table
from icefall_ext.analysis.trials import Trials

OTHER = "(other)"
INFORMATION_DIGITS = {"bits": 3, "entropy": 3}


class Information(NamedTuple):
    feature: str
    bits: float
    entropy: float  # of what was presented, in bits
    relative: float  # percent


def _entropy(counts: np.ndarray) -> float:
    return float(entr(counts / counts.sum()).sum() / np.log(2))


def transmitted(matrix: np.ndarray) -> tuple[float, float]:
    """Return the mutual information of stimulus and response, and the stimulus entropy, in bits."""
    source = _entropy(matrix.sum(axis=1))
    return max(source + _entropy(matrix.sum(axis=0)) - _entropy(matrix), 0.0), source


def information(
    matrix: np.ndarray, kind: str, symbols: Sequence[str], phonetics: Phonetics
) -> Iterator[Information]:
    """Yield the information that the phonemes transmit, and each feature in which they differ.

    A phoneme without a value is left out as a stimulus, and is a class of its own as a response.
    """
    grouped = {plural(kind): matrix}
    for feature in phonetics.features:
        values = [*(phonetics.value(symbol, feature) for symbol in symbols), ""]
        members = np.array(values)[:, None] == np.unique(values)
        grouped[feature] = members[:-1, 1:].T @ matrix @ members
    for feature, counts in grouped.items():
        if np.count_nonzero(counts.sum(axis=1)) > 1:
            bits, source = transmitted(counts)
            yield Information(feature, bits, source, 100 * bits / source)


def relative_information(study: Study, trials: Trials) -> dict[str, float]:
    """Return the relative transmitted information in percent, for each feature of every kind."""
    return {
        row.feature: row.relative
        for kind, symbols, part in study.by_kind(trials)
        for row in information(part.confusions(symbols), kind, symbols, study.phonetics)
    }


def confusion_tables(study: Study) -> list[Table]:
    """Return the tables of confusions, of the phonemes' scores and of transmitted information."""
    labels = ["system", "condition", "kind"]
    pairs = Table(
        "confusions", "All confusions", [*labels, "presented", "response", "count", "percent"]
    )
    phonemes = Table(
        "phonemes",
        "Accuracy and response bias of each phoneme",
        [*labels, "phoneme", "accuracy", "bias"],
        notes=["The bias is how often a phoneme was answered, over how often it was presented."],
        digits={"bias": 2},
    )
    bits = Table(
        "information",
        "Transmitted information",
        [*labels, *Information._fields],
        notes=["Relative information is in percent of the stimuli's entropy."],
        digits=INFORMATION_DIGITS,
    )
    if study.phonetics.name:
        bits.notes.append(f"The phonetic features are those of the table {study.phonetics.name}.")
    else:
        bits.notes.append("No feature table of ours has these symbols: see --phonetic-features.")
    for condition in [*study.conditions, *study.pooled]:
        for kind, symbols, part in study.by_kind(condition.trials):
            matrix, names = part.confusions(symbols), [*symbols, OTHER]
            own = (*condition.labels, kind)
            shares = percentages(matrix)
            for row, column in np.argwhere(matrix):
                pairs.add(*own, names[row], names[column], matrix[row, column], shares[row, column])
            bias = ratio(matrix.sum(axis=0)[:-1], matrix.sum(axis=1))
            for row in np.flatnonzero(matrix.sum(axis=1)):
                phonemes.add(*own, symbols[row], shares[row, row], bias[row])
            for measures in information(matrix, kind, symbols, study.phonetics):
                bits.add(*own, *measures)
    return [pairs, phonemes, bits]
