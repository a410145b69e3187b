"""Which set each file of the Consonant Challenge belongs to: by its path, or by a user's table.

The folder names inside the test and development archives are not documented.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from icefall_ext.corpora.consonant_challenge.layout import GROUPS, SETS, TRAIN, Group, Item
from icefall_ext.data.file_tree import File, FileTree
from icefall_ext.data.phone_labels import Span
from icefall_ext.data.tokens import noting
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.tables import Row, read_rows

AUDIO = (".wav", ".flac")
_SET_NUMBER = re.compile(r"(?<![\d.])0?([1-7])(?![\d.]|[-_ ]?ch)")  # not the 2 of 2channel


class Entry(NamedTuple):
    """An audio file, with what the user's table says about it."""

    file: File
    item: Item | None = None
    speaker: str = ""
    speech: Span | None = None


def is_practice(name: str) -> bool:
    """Return whether a name marks the items on which the listeners practised."""
    return "practi" in name.lower()


def group_of(names: Sequence[str]) -> Group | None:
    """Return the set that the names along a path stand for, or None.

    The deepest name that has a set's number or the word train decides.
    """
    names = [name.lower() for name in names]
    for depth in reversed(range(len(names))):
        if numbers := _SET_NUMBER.findall(names[depth]):
            # A name such as dev/testset3 is a development set.
            path = " ".join(names)
            if part := "dev" if "dev" in path else "test" if "test" in path else "":
                return Group(part, int(numbers[-1]))
        if "train" in names[depth]:
            return TRAIN
    return None


def entries_by_path(tree: FileTree) -> dict[Group | None, list[Entry]]:
    """Return the files of each set, without practice items. Those of no set are under None."""
    entries = defaultdict(list)
    for file in tree.files:
        if file.is_a(*AUDIO) and not is_practice(file.name):
            entries[group_of(file.folders)].append(Entry(file))
    return entries


def entries_by_table(tree: FileTree, table: Path, problems: list[str]) -> dict[Group, list[Entry]]:
    """Return the files of each set as the user's table lists them."""
    by_ending = defaultdict(list)
    for file in tree.files:
        parts = file.name.split("/")
        for ending in {file.path, *("/".join(parts[k:]) for k in range(len(parts)))}:
            by_ending[ending].append(file)
    entries: dict[Group, list[Entry]] = defaultdict(list)
    listed: dict[File, str] = {}
    for row in read_rows(table, ["file", "set"]):
        if is_practice(row["set"]):
            continue
        with noting(problems):
            group, entry = _group_named(row), _entry(row, by_ending)
            if listed.setdefault(entry.file, row.where) != row.where:
                raise UserError(f"{row.where}: {row['file']} is also at {listed[entry.file]}")
            entries[group].append(entry)
    return entries


def _group_named(row: Row) -> Group:
    names = {group.name: group for group in GROUPS} | {str(n): Group("test", n) for n in SETS}
    if group := names.get(re.sub(r"[\s_-]|set", "", row["set"].lower())):
        return group
    raise UserError(
        f"{row.where}: the set '{row['set']}' is none of train, test1 to test7, dev1 to dev7 "
        "and practice"
    )


def _entry(row: Row, by_ending: dict[str, list[File]]) -> Entry:
    name = row["file"].replace("\\", "/").removeprefix("./")
    files = by_ending.get(name, [])
    files = [file for file in files if file.name == name][:1] or files
    if not files:
        raise UserError(f"{row.where}: the corpus has no {name}")
    if files[1:]:
        raise UserError(f"{row.where}: {name} may be {files[0].name} or {files[1].name}")
    item = Item.parse(row["label"])
    if row["label"] and not item:
        raise UserError(
            f"{row.where}: the label '{row['label']}' is neither an item such as ichu nor a "
            "consonant such as ch"
        )
    speech = (row.number("start"), row.number("end")) if row["start"] or row["end"] else None
    if speech and not 0 <= speech[0] < speech[1]:
        raise UserError(f"{row.where}: the start must be before the end, and not negative")
    return Entry(files[0], item, "_".join(row["speaker"].split()), speech)
