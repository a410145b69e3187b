"""How far two systems' errors overlap (Meyer 2009, section 4.3.4).

An oracle knows at each word which system to believe, so only their shared errors remain.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from icefall_ext.analysis.names import ALL, snr_order
from icefall_ext.analysis.statistics import ratio
from icefall_ext.analysis.table import Table
from icefall_ext.data.data_dir import read_data_dir
from icefall_ext.pipeline.errors import UserError, refuse
from icefall_ext.pipeline.files import numbered_lines
from icefall_ext.scoring.counts import Counts, Key
from icefall_ext.scoring.options import PER_UTT, SERIES, data_of, read_labels

FIGURES = ["N", "first\naccuracy", "second\naccuracy"]
FIGURES += ["second's\nreduction", "reduction\nlow", "reduction\nhigh"]
FIGURES += ["oracle\naccuracy", "oracle\nlow", "oracle\nhigh", "oracle's\nreduction"]
NOTES = [
    "The oracle errs only where both systems do. Low and high bound 95% intervals.",
    "Relative WER reductions, in percent, are the second's from the first and the oracle's from "
    "the better.",
]
Scored = dict[str, tuple[list[str], list[str]]]  # by utterance: its words, and each C, S, D or I


def errors_of(operations: Sequence[str]) -> Counter[tuple[int, bool]]:
    """Count errors by place: the number of reference words before, and whether one is inserted."""
    errors: Counter[tuple[int, bool]] = Counter()
    words = 0
    for operation in operations:
        errors[words, operation == "I"] += operation != "C"
        words += operation != "I"
    return errors


def _scored(decode: Path) -> Scored:
    lines: dict[str, dict[str, list[str]]] = defaultdict(dict)
    for _, line in numbered_lines(decode / PER_UTT):
        name, kind, *values = line.split()
        lines[name][kind] = values
    return {
        name: ([w for w, op in zip(own["ref"], own["op"], strict=False) if op != "I"], own["op"])
        for name, own in lines.items()
    }


def _counts(first: Path, second: Path) -> Counts:
    """Return counts whose columns are the words, and the errors of the first, second and both."""
    one, other = _scored(first), _scored(second)
    unlike = [n for n in one | other if n not in one or n not in other or one[n][0] != other[n][0]]
    fault = f"{first} and {second} were not scored on the same utterances and words."
    refuse(sorted(unlike), f"{fault} These differ:")
    data = data_of(first)
    utterances = {utterance.id: utterance for utterance in read_data_dir(data)}
    refuse(sorted(one.keys() - utterances.keys()), f"{data} has lost these. Score {first} again:")
    keys, values = [], []
    for name, (words, operations) in one.items():
        utterance, errors = utterances[name], (errors_of(operations), errors_of(other[name][1]))
        keys.append(Key("", utterance.snr, utterance.speaker, name))
        values.append([len(words), *(own.total() for own in (*errors, errors[0] & errors[1]))])
    return Counts(keys, np.array(values))


def _percent_left(errors: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return 100 * (1 - ratio(errors, whole))


def _figures(counts: Counts, seed: int) -> list[float]:
    """Return the values under FIGURES."""

    def with_interval(part: int, whole: int) -> list[float]:
        def statistic(totals: np.ndarray) -> np.ndarray:
            return _percent_left(totals[..., part].sum(axis=-1), totals[..., whole].sum(axis=-1))

        return [float(statistic(counts.totals())), *counts.interval(statistic, seed)]

    words, first, second, both = counts.values.sum(axis=0)
    accuracies = _percent_left(np.array([first, second]), words).tolist()
    reduction, oracle = with_interval(part=2, whole=1), with_interval(part=3, whole=0)
    oracle_reduction = float(_percent_left(both, min(first, second)))
    return [int(words), *accuracies, *reduction, *oracle, oracle_reduction]


def oracle_table(pairs: Sequence[tuple[Path, Path]], snrs: Sequence[str], seed: int) -> Table:
    """Compare pairs of decode directories. Pairs with equal labels, such as folds, are pooled.

    The last row of each pair pools ``snrs``, or by default all SNRs.
    """
    labels = {decode: read_labels(decode) for pair in pairs for decode in pair}
    columns = ["train", *(name for name in SERIES if any(own[name] for own in labels.values()))]
    parts = defaultdict(list)
    for pair in pairs:
        both = [labels[decode] for decode in pair]
        names = [own["system"] for own in both]
        if names[0] == names[1]:
            names = [f"{own['system']} ({own['features']})" for own in both]
        names += [" / ".join(dict.fromkeys(own[c] or "none" for own in both)) for c in columns]
        parts[tuple(names)].append(_counts(*pair))
    header = ["first", "second", *columns, "snr"]
    title = "The oracle of two systems"
    table = Table("oracle", title, [*header, *FIGURES], notes=NOTES, left=len(header))
    for group, own in parts.items():
        counts = Counts.pooled(own)
        present = sorted(counts.snrs, key=lambda snr: (-snr_order(snr)[0], snr))
        if missing := [snr for snr in snrs if snr not in present]:
            raise UserError(f"--snrs: no test is at {missing[0]}. There are {', '.join(present)}.")
        rows = {snr: [snr] for snr in present}
        if len(snrs or present) > 1:
            rows[",".join(snrs) or ALL] = list(snrs or present)
        for name, chosen in rows.items():
            table.add(*group, name, *_figures(counts.where("snr", *chosen), seed))
    return table
