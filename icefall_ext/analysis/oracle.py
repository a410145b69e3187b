"""How far two systems' errors overlap (Meyer 2009, section 4.3.4).

An oracle knows at each word which system to believe, so only their shared errors remain.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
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

FIGURES = [
    *("N", "first\naccuracy", "second\naccuracy"),
    *("second's\ncut", "cut\nlow", "cut\nhigh", "oracle\naccuracy", "oracle\nlow", "oracle\nhigh"),
    "oracle's\ncut",
]
NOTES = [
    "The oracle errs only where both systems do. Low and high bound 95% intervals.",
    "Cuts are in percent: the second's of the first's errors, the oracle's of the better one's.",
]
Scored = dict[str, tuple[list[str], list[str]]]  # by utterance: its words, and each C, S, D or I


def errors_of(operations: Sequence[str]) -> Counter[tuple[int, bool]]:
    """By the number of words said before, and whether it is an insertion."""
    errors: Counter[tuple[int, bool]] = Counter()
    said = 0
    for operation in operations:
        errors[said, operation == "I"] += operation != "C"
        said += operation != "I"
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
    """The words, and the errors of the first, of the second and of both."""
    one, other = _scored(first), _scored(second)
    refuse(
        sorted(
            n for n in one | other if n not in one or n not in other or one[n][0] != other[n][0]
        ),
        f"{first} and {second} were not scored on the same utterances and words. These differ:",
    )
    data = data_of(first)
    utterances = {utterance.id: utterance for utterance in read_data_dir(data)}
    refuse(sorted(one.keys() - utterances.keys()), f"{data} has lost these. Score {first} again:")
    keys, values = [], []
    for name, (said, operations) in one.items():
        utterance, errors = utterances[name], (errors_of(operations), errors_of(other[name][1]))
        keys.append(Key("", utterance.snr, utterance.speaker, name))
        values.append([len(said), *(own.total() for own in (*errors, errors[0] & errors[1]))])
    return Counts(keys, np.array(values))


def _percent_left(errors: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return 100 * (1 - ratio(errors, whole))


def _figures(counts: Counts, seed: int) -> Iterator[float]:
    def share(part: int, whole: int) -> Iterator[float]:
        def statistic(totals: np.ndarray) -> np.ndarray:
            return _percent_left(totals[..., part].sum(axis=-1), totals[..., whole].sum(axis=-1))

        yield float(statistic(counts.totals()))
        yield from counts.interval(statistic, seed)

    words, first, second, both = counts.values.sum(axis=0)
    yield from (int(words), *_percent_left(np.array([first, second]), words).tolist())
    yield from (*share(2, 1), *share(3, 0), float(_percent_left(both, min(first, second))))


def oracle_table(pairs: Sequence[tuple[Path, Path]], snrs: Sequence[str], seed: int) -> Table:
    """Pairs with the same names, such as folds, are pooled. ``snrs`` are those of the last row."""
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
        present = sorted(
            {key.snr for key in counts.keys}, key=lambda snr: (-snr_order(snr)[0], snr)
        )
        if missing := [snr for snr in snrs if snr not in present]:
            raise UserError(f"--snrs: no test is at {missing[0]}. There are {', '.join(present)}.")
        rows = {snr: [snr] for snr in present}
        if len(snrs or present) > 1:
            rows[",".join(snrs) or ALL] = list(snrs or present)
        for name, chosen in rows.items():
            part = counts.where("snr", *chosen)
            table.add(*group, name, *_figures(part, seed))
    return table
