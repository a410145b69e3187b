"""The confusions of phone recognition, and the phones that count as one."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.files import numbered_fields, parse_count
from icefall_ext.pipeline.sheets import of_text_cell, write_sheet
from icefall_ext.pipeline.tables import read_rows
from icefall_ext.scoring.edits import Edits

NOTHING = "<eps>"  # the reference of an insertion, and the hypothesis of a deletion
Confusions = Counter[tuple[str, str]]  # by reference and hypothesis


def confusions_of(edits: Edits) -> Confusions:
    names = [*edits.words, NOTHING]  # The last one is for GAP.
    return Counter((names[ref], names[hyp]) for ref, hyp in edits.pairs.values.tolist())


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
    """Map phones to those that they count as. Each line lists phones that count as its first."""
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
