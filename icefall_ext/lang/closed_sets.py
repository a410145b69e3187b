"""Read users' lists of closed sets, for recognisers and listeners alike. This needs no numpy."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from icefall_ext.lang.options import CLOSED_SETS
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.files import numbered_fields, read_json
from icefall_ext.pipeline.tables import read_rows

ClosedSets = dict[str, dict[str, str]]  # set -> alternative -> response


class Alternative(NamedTuple):
    where: str
    closed_set: str
    words: list[str]
    response: str


def read_table(path: Path) -> list[Alternative]:
    """Read a table with the columns closed_set, word and response."""
    return [
        Alternative(row.where, row["closed_set"], row["word"].split(), row["response"])
        for row in read_rows(path, ("closed_set", "word", "response"))
    ]


def read_list(path: Path) -> list[Alternative]:
    """Read a single closed set, which has an alternative on each line."""
    found = [Alternative(at, "all", words, " ".join(words)) for at, words in numbered_fields(path)]
    if not found:
        raise UserError(f"{path} has no alternatives.")
    return found


def stored_sets(lang: Path) -> ClosedSets:
    """Return a lang directory's closed sets, or none if it has another grammar."""
    return dict(read_json(lang / CLOSED_SETS)) if (lang / CLOSED_SETS).exists() else {}


def grouped(alternatives: Iterable[Alternative]) -> ClosedSets:
    sets: ClosedSets = defaultdict(dict)
    for where, name, words, response in alternatives:
        if sets[name].setdefault(text := " ".join(words), response) != response:
            raise UserError(f"{where}: '{text}' has another response on an earlier line.")
    return dict(sets)
