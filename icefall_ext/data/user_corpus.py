"""A user's own corpus: Kaldi data directories, lhotse manifests, or audio with a table."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

from icefall_ext.data.cuts import read_cuts, read_recordings_and_supervisions
from icefall_ext.data.kaldi_dir import read_kaldi_dir
from icefall_ext.data.sources import quoted
from icefall_ext.data.tokens import noting, recording_id, segment_id
from icefall_ext.data.utterance import Recording, Utterance
from icefall_ext.pipeline.errors import UserError, listing
from icefall_ext.pipeline.files import to_nfc
from icefall_ext.pipeline.tables import Row, read_rows

REQUIRED = ("file", "text", "speaker")
NOT_CONDITIONS = (*REQUIRED, "gender", "start", "end", "split")
Parts = dict[str, list[Utterance]]  # train and test, or all


def read_own_corpus(
    corpus: Path, table: Path | None, problems: list[str]
) -> tuple[Parts, list[Path]]:
    """Return the utterances by part, and the files and folders that describe them."""
    visible = sorted(corpus.glob("[!.]*"))
    tables = [table] if table else tables_among(visible)
    folders = {p.name.lower(): p for p in visible if p.name.lower() in ("train", "test")}
    folders = {part: folder for part, folder in folders.items() if _is_described(folder)}
    if not table and len(folders) == 2:
        parts = {part: _read_folder(folders[part], corpus, problems) for part in ("train", "test")}
        contents = [path for folder in folders.values() for path in folder.iterdir()]
        return parts, [corpus, *folders.values(), *contents]
    if not table and _is_described(corpus):
        halves = {part: _manifests(corpus, part) for part in ("train", "test")}
        if all(halves.values()):
            parts = {
                part: _located(_read_manifests(paths), [corpus]) for part, paths in halves.items()
            }
        else:
            parts = {"all": _read_folder(corpus, corpus, problems)}
        return parts, [corpus, *visible]
    if len(tables) == 1:
        return _read_table(tables[0], corpus, problems), [corpus, tables[0]]
    if tables:
        raise UserError(
            f"{corpus} has several tables. Name one with --table:{listing(list(map(str, tables)))}"
        )
    raise UserError(
        f"{corpus} has no table (.csv or .tsv, with the columns {', '.join(REQUIRED)}), no lhotse "
        "manifests, and no Kaldi data directories train/ and test/. "
        f"It holds:{listing([path.name for path in visible] or ['nothing'], 8)}"
    )


def tables_among(paths: list[Path]) -> list[Path]:
    """Return the paths of CSV and TSV files."""
    return [path for path in paths if path.suffix.lower() in (".csv", ".tsv")]


def _manifests(folder: Path, part: str = "") -> list[Path]:
    found = [p for p in sorted(folder.glob("[!.]*")) if p.name.endswith((".jsonl", ".jsonl.gz"))]
    return [p for p in found if part in p.name.lower() and "with_feats" not in p.name]


def _is_described(folder: Path) -> bool:
    return (folder / "wav.scp").exists() or bool(_manifests(folder))


def _read_manifests(paths: list[Path]) -> list[Utterance]:
    cuts, recordings, supervisions = (
        [path for path in paths if kind in path.name]
        for kind in ("cuts", "recordings", "supervisions")
    )
    if len(cuts) == 1:
        return read_cuts(cuts[0])
    if not cuts and len(recordings) == len(supervisions) == 1:
        return read_recordings_and_supervisions(recordings[0], supervisions[0])
    raise UserError(
        "expected one manifest with 'cuts' in its name, or one of recordings and one of "
        f"supervisions; or such for 'train' and for 'test'. Found:{listing(list(map(str, paths)))}"
    )


def _read_folder(folder: Path, corpus: Path, problems: list[str]) -> list[Utterance]:
    if not (folder / "wav.scp").exists():
        return _located(_read_manifests(_manifests(folder)), [folder, corpus])
    utterances, faults, incomplete = read_kaldi_dir(folder)
    problems += faults + incomplete
    return _located(utterances, [folder, corpus])


def _located(utterances: list[Utterance], folders: list[Path]) -> list[Utterance]:
    """Make the audio paths absolute.

    Relative ones count from the data directory, the corpus, or the recipe folder above it.
    """
    bases = [*folders, *folders[-1].parents[:2]]

    def whole(path: str) -> str:
        found = (base / path for base in bases if os.path.isfile(base / path))  # noqa: PTH113
        return path if path.startswith("/") else str(next(found, path))

    def in_command(word: re.Match[str]) -> str:
        path = whole(word[0])
        return word[0] if path == word[0] else quoted(path)

    for recording in {id(u.recording): u.recording for u in utterances if u.recording}.values():
        if recording.kind == "file":
            recording.source = whole(recording.source)
        else:
            recording.source = re.sub(r"(?<!\S)[\w./-]+\.\w+(?!\S)", in_command, recording.source)
    return utterances


class AudioFiles:
    """Finds the audio files that a table names."""

    def __init__(self, corpus: Path, table: Path) -> None:
        self._bases = [corpus, table.parent]
        self._by_name: dict[str, list[str]] | None = None

    def find(self, row: Row) -> str:
        """Return a row's file, given by its path from the corpus or the table, or a unique name."""
        given = row["file"].replace("\\", "/")
        for base in self._bases:
            if os.path.isfile(base / given):  # noqa: PTH113 (Path raises on a name too long)
                return str(base / given)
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
    files = AudioFiles(corpus, table)
    recordings: dict[str, Recording] = {}
    found: dict[tuple[str, float], tuple[Row, Utterance]] = {}
    for row in read_rows(table, required, problems):
        with noting(problems):
            path = files.find(row)
            recording = Recording(recording_id(path, corpus), "file", path)
            utterance = convert(row, recordings.setdefault(path, recording))
            first, same = found.setdefault((path, utterance.start), (row, utterance))
            if same != utterance or first["split"].lower() != row["split"].lower():
                raise UserError(f"{row.where}: {first.where} describes the same audio differently")
    return list(found.values())


def _read_table(table: Path, corpus: Path, problems: list[str]) -> Parts:
    parts = defaultdict(list)
    for row, utterance in read_audio_table(table, corpus, REQUIRED, utterance_of, problems):
        if "split" not in row.cells:
            parts["all"].append(utterance)
        elif row["split"].lower() in ("train", "test"):
            parts[row["split"].lower()].append(utterance)
        else:
            problems.append(f"{row.where}: split is '{row['split']}', not train or test")
    return parts


def utterance_of(row: Row, recording: Recording) -> Utterance:
    """Return the utterance of a table's row, whose further columns become conditions."""
    speaker = "_".join(row["speaker"].split())
    start = row.number("start") if row["start"] else 0.0
    duration = round(row.number("end") - start, 8) if row["end"] else None
    if start < 0 or (duration is not None and duration <= 0):
        raise UserError(f"{row.where}: the segment from {row['start']} to {row['end']} s is empty")
    return Utterance(
        id=segment_id(speaker, recording.id, start),
        recording=recording,
        speaker=speaker,
        text=" ".join(row["text"].split()),
        start=start,
        duration=duration,
        gender=row["gender"] or None,
        conditions={
            name: cell or "none" for name, cell in row.cells.items() if name not in NOT_CONDITIONS
        },
    )
