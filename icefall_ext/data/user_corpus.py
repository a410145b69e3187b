"""A user's own corpus: Kaldi directories, lhotse manifests, a table, or a layout that we know."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from icefall_ext.data.kaldi_dir import read_kaldi_dir
from icefall_ext.data.layouts import WITH_TABLES, WITHOUT_TABLES, Folder, Layout
from icefall_ext.data.lhotse_corpus import find_manifests, read_manifests
from icefall_ext.data.loading import change_sources
from icefall_ext.data.parts import Sets, part_of, without_copies
from icefall_ext.data.sources import archive_entry, quoted
from icefall_ext.data.tokens import noting, recording_id, segment_id
from icefall_ext.data.utterance import Recording, Utterance
from icefall_ext.pipeline.errors import UserError, listing
from icefall_ext.pipeline.files import to_nfc
from icefall_ext.pipeline.tables import Row, read_rows

REQUIRED = ("file", "text", "speaker")
NOT_CONDITIONS = (*REQUIRED, "gender", "start", "end", "split")
Read = tuple[str, Sets] | None  # what the corpus was taken for and its sets, if it was recognised


def read_own_corpus(folder: Folder, audio_root: Path | None, notes: list[str]) -> tuple[str, Sets]:
    """Return what the corpus is taken for, and its sets.

    Relative paths count from ``audio_root`` first, if there is one.
    """
    roots, corpus = [audio_root] if audio_root else [], folder.root
    visible = sorted(corpus.glob("[!.]*"))
    folder.watched += map(str, [corpus, *filter(None, [folder.table])])
    if folder.table and not folder.table.is_file():
        raise UserError(f"--table: {folder.table} is not a file.")
    tables = [folder.table] if folder.table else tables_among(visible)
    if found := _described(folder, visible, roots, notes) or _in_layout(folder, WITH_TABLES, roots):
        return found
    if len(tables) == 1:
        folder.watched.append(str(tables[0]))
        return f"the table {tables[0].name}", _read_table(tables[0], folder, roots)
    if tables:
        raise UserError(
            f"{corpus} has several tables. Name one with --table:{listing(list(map(str, tables)))}"
        )
    inner = [path for path in visible if path.is_dir()]
    if len(inner) == 1 and any(any(inner[0].glob(f"{up}clips/")) for up in ("", "*/")):
        folder.root = inner[0]  # Common Voice unpacks to RELEASE/LANGUAGE/clips.
        return read_own_corpus(folder, audio_root, notes)
    if found := _in_layout(folder, WITHOUT_TABLES, roots):
        return found
    known = ["Kaldi data directories", "lhotse manifests", *WITH_TABLES, *WITHOUT_TABLES]
    raise UserError(
        f"{corpus} has no table (.csv or .tsv, with the columns {', '.join(REQUIRED)}), and is in "
        f"none of these layouts:{listing(known)}\n"
        "Add a table, give --lhotse-recipe if lhotse knows the corpus, or write a reader as "
        f"local/corpus.py. It holds:{listing([path.name for path in visible] or ['nothing'], 8)}"
    )


def tables_among(paths: list[Path]) -> list[Path]:
    """Return the paths of CSV and TSV files."""
    return [path for path in paths if path.suffix.lower() in (".csv", ".tsv")]


def _described(folder: Folder, visible: list[Path], roots: list[Path], notes: list[str]) -> Read:
    """Read Kaldi's or lhotse's description, from a folder for each set or from the corpus's."""
    corpus = folder.root

    def read(home: Path, paths: list[Path]) -> Read:
        if home / "wav.scp" in paths:
            utterances, faults, incomplete = read_kaldi_dir(home)
            folder.problems += faults + incomplete
            kind, sets = "Kaldi data directories", {"": utterances}
        elif manifests := find_manifests(paths):
            kind, sets = "lhotse manifests", read_manifests(manifests)
        else:
            return None
        folder.watched += map(str, [home, *paths])
        for utterances in sets.values():
            locate(utterances, [*roots, home, corpus, *corpus.parents[:2]])
        return kind, sets

    if folder.table and not find_manifests([folder.table]):
        return None
    if folder.table:
        others = find_manifests(sorted(folder.table.parent.iterdir())).get("recordings", [])
        return read(folder.table.parent, [folder.table, *others])
    homes = [path for path in visible if part_of(path.name) and path.is_dir()]
    each = {home.name.lower(): read(home, sorted(home.glob("[!.]*"))) for home in homes}
    sets = {n: [u for own in one[1].values() for u in own] for n, one in each.items() if one}
    if len(sets) > 1 or (sets and not tables_among(visible) and not read(corpus, visible)):
        return next(filter(None, each.values()))[0], without_copies(sets, notes)
    found = read(corpus, visible)
    return found and (found[0], without_copies(found[1], notes))


def locate(utterances: list[Utterance], bases: Sequence[Path]) -> None:
    """Make the audio paths absolute. A relative one counts from the first base that has it."""

    def whole(path: str) -> str:
        if path.startswith("/"):
            return path
        file = entry[0] if (entry := archive_entry(path)) else re.sub(r"(?<=\.tar)/.*", "", path)
        return next((f"{b}/{path}" for b in bases if os.path.isfile(f"{b}/{file}")), path)  # noqa: PTH113

    def in_command(word: re.Match[str]) -> str:
        path = whole(word[0])
        return word[0] if path == word[0] else quoted(path)

    def located(kind: str, source: str) -> str:
        if kind == "file":
            return os.path.normpath(whole(source)) if source.startswith("./") else whole(source)
        return re.sub(r"(?<!\S)[\w./-]+\.\w+(?!\S)", in_command, source)

    change_sources(utterances, located)


def _in_layout(folder: Folder, layouts: dict[str, Layout], roots: list[Path]) -> Read:
    for name, layout in layouts.items():
        known = len(folder.problems)
        if (rows := list(layout(folder))) or folder.problems[known:]:
            homes = [folder.table.parent] if folder.table else []
            files = AudioFiles(*roots, folder.root, *homes, *folder.root.parents[:2])
            sets = defaultdict(list)
            for row, one in _with_audio(rows, files, folder.root, utterance_of, folder.problems):
                sets[row["split"].lower()].append(one)
            return name, sets
    return None


class AudioFiles:
    """Finds the audio files that a table names."""

    def __init__(self, *bases: Path) -> None:
        self._bases = list(map(str, bases))
        self._by_name: dict[str, list[str]] | None = None

    def find(self, row: Row) -> str:
        """Return a row's file, given by its path from one of the bases, or by a unique name."""
        given = row["file"].replace("\\", "/")
        for base in self._bases:
            path = given if given.startswith("/") else f"{base}/{given}"
            if os.path.isfile(path):  # noqa: PTH113 (Path raises on a name too long)
                return str(Path(path)) if "/." in path or "//" in path else path
        if self._by_name is None:
            self._by_name = defaultdict(list)
            for folder, _, names in os.walk(self._bases[0], followlinks=True):
                for name in names:
                    self._by_name[to_nfc(name)].append(f"{folder}/{name}")
        namesakes = self._by_name[given.rpartition("/")[2]]
        found = [path for path in namesakes if to_nfc(path).endswith(f"/{given}")]
        if len(found) != 1:
            reason = f"{len(found)} files are named so" if found else "there is no such file"
            raise UserError(f"{row.where}: '{given}': {reason} in {self._bases[0]}")
        return found[0]


def read_audio_table(
    table: Path,
    corpus: Path,
    required: Sequence[str],
    convert: Callable[[Row, Recording], Utterance],
    problems: list[str],
) -> list[tuple[Row, Utterance]]:
    """Return each row of a table with its utterance. Rows that repeat another are left out."""
    rows = read_rows(table, required, problems)
    return _with_audio(rows, AudioFiles(corpus, table.parent), corpus, convert, problems)


def _with_audio(
    rows: Iterable[Row],
    files: AudioFiles,
    corpus: Path,
    convert: Callable[[Row, Recording], Utterance],
    problems: list[str],
) -> list[tuple[Row, Utterance]]:
    recordings: dict[str, Recording] = {}
    found: dict[tuple[str, float, str], tuple[Row, Utterance]] = {}
    for row in rows:
        with noting(problems):
            path = files.find(row)
            recording = Recording(recording_id(path, corpus), "file", path)
            utterance = convert(row, recordings.setdefault(path, recording))
            # Speakers may overlap in a recording, but a whole file has one.
            key = path, utterance.start, utterance.speaker if row["end"] else ""
            first, same = found.setdefault(key, (row, utterance))
            if first is not row and (
                same != utterance or first["split"].lower() != row["split"].lower()
            ):
                raise UserError(f"{row.where}: {first.where} describes the same audio differently")
    return list(found.values())


def _read_table(table: Path, folder: Folder, roots: list[Path]) -> Sets:
    rows, problems = [], folder.problems
    for row in read_rows(table, REQUIRED, problems, may_be_empty=["text"]):
        part = part_of(row["split"])
        if "split" in row.cells and not part:
            problems.append(f"{row.where}: split is '{row['split']}', not train, dev or test")
        elif not row["text"] and part not in ("dev", "test"):
            problems.append(f"{row.where}: no text")
        else:
            rows.append(row)
    files, sets = AudioFiles(*roots, folder.root, table.parent), defaultdict(list)
    for row, utterance in _with_audio(rows, files, folder.root, utterance_of, problems):
        sets[row["split"].lower()].append(utterance)
    return sets


def utterance_of(row: Row, recording: Recording) -> Utterance:
    """Return the utterance of a table's row, whose further columns become conditions."""
    speaker = "_".join(row["speaker"].split())
    start = row.number("start") if row["start"] else 0.0
    duration = round(row.number("end") - start, 8) if row["end"] else None
    if start < 0 or (duration is not None and duration <= 0):
        raise UserError(f"{row.where}: the segment from {row['start']} to {row['end']} s is empty")
    name = segment_id(speaker, recording.id, start)
    name = name if speaker else name[1:]  # As in Kaldi, an unknown speaker is the utterance's id.
    return Utterance(
        id=name,
        recording=recording,
        speaker=speaker or name,
        text=" ".join(row["text"].split()),
        start=start,
        duration=duration,
        gender=row["gender"] or None,
        conditions={
            name: cell or "none" for name, cell in row.cells.items() if name not in NOT_CONDITIONS
        },
    )
