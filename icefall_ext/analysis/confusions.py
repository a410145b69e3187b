"""Confusion matrices, response bias and transmitted information (Miller and Nicely 1955).

A matrix holds counts (presented, response), with a last column for all other responses.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import entr, gammaln, xlogy

from icefall_ext.analysis.names import plural
from icefall_ext.analysis.phonetics import Phonetics
from icefall_ext.analysis.statistics import percentages, ratio
from icefall_ext.analysis.study import Study
from icefall_ext.analysis.table import Table
from icefall_ext.analysis.trials import Trials

OTHER = "(other)"
INFORMATION_DIGITS = {"bits": 3, "entropy": 3}
INFORMATION_NOTE = (
    "Transmitted information says how much an answer tells about what was presented, or about one "
    "of its features: 0% is guessing, and 100% is no confusion. It is corrected for small samples, "
    "in which guesses seem to tell something, unless the number of answers is unknown."
)
INFORMATION_COLUMNS = (
    "'Relative' is the corrected value. 'Uncorrected' is the measured bits in percent of the "
    "stimuli's entropy, and 'chance' is what shuffled answers get by that measure."
)


class Information(NamedTuple):
    feature: str
    bits: float
    entropy: float  # of what was presented, in bits
    relative: float  # percent of the way from chance to the entropy
    uncorrected: float  # percent of the entropy
    chance: float  # percent of the entropy, or NaN if the number of answers is unknown


def _entropy(counts: np.ndarray) -> float:
    return float(entr(counts / counts.sum()).sum() / np.log(2))


def transmitted(matrix: np.ndarray) -> tuple[float, float]:
    """Return the mutual information of stimulus and response, and the stimulus entropy, in bits."""
    source = _entropy(matrix.sum(axis=1))
    return max(source + _entropy(matrix.sum(axis=0)) - _entropy(matrix), 0.0), source


@lru_cache(maxsize=4096)
def chance_information(presented: tuple[int, ...], answered: tuple[int, ...]) -> float:
    """Return the mean information in bits, over all shuffles of answers with these totals.

    Each cell of the matrix is then hypergeometric (Vinh, Epps and Bailey 2010).
    """
    total = max(sum(presented), sum(answered))  # They differ if they were rounded.
    (a, rows), (b, columns) = (np.unique(own, return_counts=True) for own in (presented, answered))
    a, b = a[:, None, None], b[None, :, None]
    mean = a * b / total
    reach = int(6 * np.sqrt(mean.max())) + 10  # Cells further from their mean add nothing.
    least, most = np.maximum(a + b - total, 0), np.minimum(a, b)
    n = np.maximum(mean.astype(int) - reach, least) + np.arange(min(2 * reach, most.max()) + 1)
    cell = np.minimum(n, most)
    ways = -gammaln(1 + np.stack([cell, a - cell, b - cell, total - a - b + cell])).sum(axis=0)
    weights = np.exp(ways - ways.max(axis=-1, keepdims=True)) * (n <= most)
    nats = (weights * xlogy(cell, cell / mean)).sum(axis=-1) / weights.sum(axis=-1)
    return float(rows @ nats @ columns / total / np.log(2))


def _measures(feature: str, counts: np.ndarray, is_counted: bool) -> Information:
    bits, source = transmitted(counts)
    uncorrected = 100 * bits / source
    if not is_counted:
        return Information(feature, bits, source, uncorrected, uncorrected, np.nan)
    sums = (np.sort(np.ceil(counts.sum(axis=axis) - 1e-6).astype(int)) for axis in (1, 0))
    presented, answered = (tuple(own[own > 0].tolist()) for own in sums)
    chance = 100 * chance_information(presented, answered) / source
    # With one answer to each stimulus, every shuffle transmits as much as the answers do.
    relative = 100 * max(uncorrected - chance, 0) / (100 - chance) if presented[-1] > 1 else np.nan
    return Information(feature, bits, source, relative, uncorrected, chance)


def information(
    matrix: np.ndarray,
    kind: str,
    symbols: Sequence[str],
    phonetics: Phonetics,
    is_counted: bool = True,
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
            yield _measures(feature, counts, is_counted)


def _information_of(study: Study, kind: str, part: Trials) -> Iterator[Information]:
    symbols = study.symbols[kind]
    matrix = part.confusions(symbols)
    return information(matrix, study.noun_of(kind), symbols, study.phonetics, part.is_counted)


def relative_information(study: Study, trials: Trials) -> dict[str, float]:
    """Return the relative transmitted information in percent, for each feature of every kind."""
    return {
        row.feature: row.relative
        for kind, _, part in study.by_kind(trials)
        for row in _information_of(study, kind, part)
    }


def confusion_tables(study: Study) -> list[Table]:
    """Return the tables of confusions, errors, the phonemes' scores and transmitted information."""
    labels, noun = ["system", "condition", "kind"], study.noun
    header = [*labels, "presented", "response", "count", "percent"]
    pairs = Table("confusions", "All cells of all confusion matrices", header)
    errors = Table(
        "errors",
        "Wrong answers, the commonest first",
        header,
        notes=[f"The percentage is of all answers to that {noun} in that condition."],
        digits={"count": 0},
    )
    phonemes = Table(
        "phonemes",
        f"Accuracy and response bias of each {noun}",
        [*labels, "phoneme", "accuracy", "bias"],
        notes=[f"The bias is how often a {noun} was answered, over how often it was presented."],
        digits={"bias": 2},
        headings={"phoneme": noun},
    )
    bits = Table(
        "information",
        "Transmitted information",
        [*labels, *Information._fields],
        notes=[INFORMATION_COLUMNS],
        digits=INFORMATION_DIGITS,
    )
    if study.phonetics.name:
        bits.notes.append(f"The features are those of the table '{study.phonetics.name}'.")
    else:
        bits.notes.append(f"For features of the {noun}s, give a table as --phonetic-features.")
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
            for measures in _information_of(study, kind, part):
                bits.add(*own, *measures)
    # Listeners give many answers to a token, so rates compare the systems and counts do not.
    errors.rows = sorted((row for row in pairs.rows if row[3] != row[4]), key=lambda row: -row[6])
    return [pairs, errors, phonemes, bits]
