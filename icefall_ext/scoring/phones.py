"""The scores of phone recognition: HResults' two measures, confusions, and merged phones."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.files import numbered_fields, parse_count
from icefall_ext.pipeline.sheets import of_text_cell, write_sheet
from icefall_ext.pipeline.tables import read_rows
from icefall_ext.scoring.edits import Edits

NOTHING = "<eps>"  # what was said at an insertion, and heard at a deletion
Confusions = Counter[tuple[str, str]]  # by what was said and heard


def confusions_of(edits: Edits) -> Confusions:
    names = [*edits.words, NOTHING]  # so that GAP finds its name
    return Counter((names[said], names[heard]) for said, heard in edits.pairs.values.tolist())


def write_confusions(path: Path, confusions: Confusions) -> None:
    rows = ([*pair, count] for pair, count in sorted(confusions.items()))
    write_sheet(path, ["said", "heard", "count"], rows)


def read_confusions(path: Path) -> Confusions:
    confusions: Confusions = Counter()
    for row in read_rows(path, ["said", "heard", "count"]):
        pair = of_text_cell(row["said"]), of_text_cell(row["heard"])
        confusions[pair] += parse_count(row["count"], row.where)
    return confusions


def read_merges(path: Path | None, phones: Sequence[str]) -> dict[str, str]:
    """Each line lists phones that count as its first."""
    merged: dict[str, str] = {}
    for where, group in numbered_fields(path, comments=True) if path else ():
        if len(group) < 2:
            raise UserError(f"{where}: expected two or more phones, with spaces between them.")
        if set(group).isdisjoint(phones):
            console.warn(f"{where}: none of these phones is in use: {' '.join(group)}.")
        for phone in group:
            if merged.setdefault(phone, group[0]) != group[0]:
                raise UserError(f"{where}: '{phone}' is already merged with '{merged[phone]}'.")
    return merged


def merged_strings(strings: Sequence[Sequence[str]], merged: Mapping[str, str]) -> list[list[str]]:
    return [[merged.get(phone, phone) for phone in string] for string in strings]


def percent_correct(counts: np.ndarray) -> float:
    """From N, S, D and I. Unlike accuracy, it forgives insertions."""
    return float(100 * (counts[0] - counts[1] - counts[2]) / counts[0])
