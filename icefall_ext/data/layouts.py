"""The layouts in which corpora ship. Each becomes the rows of the table of docs/new_corpus.md."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from icefall_ext.audio.options import AUDIO_SUFFIXES
from icefall_ext.data.file_tree import File, FileTree
from icefall_ext.data.manifests import SUFFIX, entries, first_entry
from icefall_ext.data.parts import part_of, set_named
from icefall_ext.data.tokens import noting
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.files import numbered_lines, to_nfc
from icefall_ext.pipeline.tables import Row, column_name, read_rows

# Each of our columns with its names elsewhere, of which the first that a table has counts.
ALIASES = {
    "file": ("file_name", "audio_filepath", "audio_filename"),
    "text": ("text", "transcription", "transcript", "sentence", "normalized_text", "label"),
    "speaker": ("speaker", "speaker_id", "client_id"),
}
_TIMED = re.compile(r"(\d+)\s+(\d{4,})\s+(.*)")  # a line of TIMIT's .TXT, or of HTK's .lab


@dataclass
class Folder:
    """A corpus's folder while its layout is being read."""

    root: Path
    table: Path | None  # the one that the user named
    problems: list[str]
    doubts: list[str]
    watched: list[str]

    @cached_property
    def files(self) -> list[File]:
        tree = FileTree(self.root)
        self.watched += tree.folders
        return tree.files

    @cached_property
    def audio(self) -> list[File]:
        return [file for file in self.files if file.is_a(*AUDIO_SUFFIXES)]

    def lines(self, path: Path | str) -> list[tuple[str, str]]:
        """Return a text file's lines, each with its place. An absent file has none."""
        self.watched.append(str(path))
        with noting(self.problems):
            lines = numbered_lines(Path(path)) if Path(path).exists() else ()
            return [(f"{path}:{number}", to_nfc(line)) for number, line in lines]
        return []


def _row(where: str, **cells: str) -> Row:
    return Row(where, cells, "\t")


def _set_in(folders: Iterable[str]) -> str:
    return next((name.lower() for name in folders if part_of(name)), "")


def _headings(table: Path) -> set[str]:
    with table.open("rb") as stream:
        line = stream.readline(10_000).decode("utf-8-sig", "replace")
    return {column_name(cell.strip('" \r\n')) for cell in re.split("[\t,;]", line)}


def common_voice(folder: Folder) -> Iterator[Row]:
    """The release's own three sets are used if it has them, and else validated.tsv."""
    home = folder.root
    if folder.table:
        home, choices = folder.table.parent, [[folder.table]]
    else:
        sets = [home / f"{name}.tsv" for name in ("train", "dev", "test")]
        choices = [sets] if sets[0].is_file() else []
        choices.append([home / "validated.tsv"])
    columns = ["path", "client_id", "sentence"]
    clips = home / "clips" if (home / "clips").is_dir() else folder.root / "clips"
    for tables in choices:
        tables = [t for t in tables if t.is_file() and _headings(t).issuperset(columns)]
        filled = [table for table in tables if _has_rows(table)]
        folder.watched += map(str, tables)
        if not filled or filled[0] != tables[0]:  # Small languages have an empty train.tsv.
            continue
        for table in filled:
            split = table.stem if filled[1:] else ""
            for row in read_rows(table, columns, folder.problems, may_be_empty=["sentence"]):
                name = row["path"] if "." in row["path"] else f"{row['path']}.mp3"
                cells = {k: v for k, v in row.cells.items() if k in ("gender", "age", "accents")}
                cells |= {"text": row["sentence"], "speaker": row["client_id"], "split": split}
                yield _row(row.where, file=f"{clips}/{name}", **cells)
        return


def _has_rows(table: Path) -> bool:
    with table.open("rb") as stream:
        return bool(stream.read(10_000).partition(b"\n")[2].strip())


def _renamed(row: Row, folder: Folder, split: str) -> Iterator[Row]:
    """Yield the row under our headings, or note that it has no audio or transcript."""
    cells = dict(row.cells)
    for ours, names in ALIASES.items():
        values = [cells.pop(name) for name in names if name in cells]
        if not values and ours != "speaker":
            folder.problems.append(f"{row.where}: has none of the columns {', '.join(names)}")
            return
        cells[ours] = next(iter(values), "")
    offset, duration = cells.pop("offset", ""), cells.pop("duration", "")
    with noting(folder.problems):
        if offset:
            end = str(row.number("offset") + row.number("duration")) if duration else ""
            cells |= {"start": offset, "end": end}
        yield Row(row.where, {"split": split, **cells}, row.delimiter)


def _json_rows(path: Path) -> Iterator[Row]:
    for where, entry in entries(path):
        if not isinstance(entry, Mapping):
            raise UserError(f"{where}: expected an object in braces.")
        plain = {k: v for k, v in entry.items() if not isinstance(v, dict | list)}
        cells = {column_name(k): "" if v is None else to_nfc(str(v)) for k, v in plain.items()}
        yield Row(where, cells, ";")


def nemo(folder: Folder) -> Iterator[Row]:
    candidates = [folder.table] if folder.table else sorted(folder.root.glob("[!.]*"))
    for path in candidates:
        if SUFFIX.search(path.name) and first_entry(path).keys() & ALIASES["file"][1:]:
            folder.watched.append(str(path))
            for row in _json_rows(path):
                yield from _renamed(row, folder, set_named(path.name))


def audio_folder(folder: Folder) -> Iterator[Row]:
    """A set's name is that of a folder above the metadata, or else of one above the audio."""
    below = (path for up in ("", "*/", "*/*/") for path in folder.root.glob(f"{up}metadata.*"))
    for path in [folder.table] if folder.table else sorted(below):
        rows: Iterable[Row] = ()
        if path.suffix == ".jsonl" and "file_name" in first_entry(path):
            rows = _json_rows(path)
        elif path.suffix in (".csv", ".tsv") and "file_name" in _headings(path):
            rows = read_rows(path, ["file_name"], folder.problems)
        folder.watched.append(str(path))
        above = () if folder.table else path.parent.relative_to(folder.root).parts
        for row in rows:
            split = _set_in([*above, *row["file_name"].split("/")[:-1]])
            row.cells["file_name"] = str(path.parent / row["file_name"])
            yield from _renamed(row, folder, split)


def librispeech(folder: Folder) -> Iterator[Row]:
    transcripts = [file for file in folder.files if file.is_a(".trans.txt")]
    if not transcripts:
        return
    audio = {file.path.rpartition(".")[0]: file.path for file in folder.audio}
    lists = [file.path for file in folder.files if file.name.endswith("SPEAKERS.TXT")]
    listed = [line.split("|") for path in lists for _, line in folder.lines(path) if "|" in line]
    genders = {cells[0].strip(): cells[1].strip().lower() for cells in listed}
    for file in transcripts:
        for where, line in folder.lines(file.path):
            name, *words = line.split()
            stem, speaker = f"{file.path.rpartition('/')[0]}/{name}", name.partition("-")[0]
            labels = {"speaker": speaker, "gender": genders.get(speaker, "")}
            path = audio.get(stem, f"{stem}.flac")
            yield _row(
                where, file=path, text=" ".join(words), split=_set_in(file.folders), **labels
            )


def transcript_files(folder: Folder) -> Iterator[Row]:
    """The speaker is the audio's folder, or a TextGrid's tier, as in the MFA."""
    texts: dict[str, File] = {}
    for suffix in (".textgrid", ".txt", ".lab"):  # The last one wins.
        texts |= {f.path.rpartition(".")[0]: f for f in folder.files if f.is_a(suffix)}
    pairs = [(file, texts.get(file.path.rpartition(".")[0])) for file in folder.audio]
    if not any(text for _, text in pairs):
        return
    for file, text in pairs:
        split, speaker = _set_in(file.folders), "".join(file.folders[-1:])
        is_set = split == speaker.lower() or speaker.lower() in ("wav", "wavs", "audio", "clips")
        cells = {"file": file.path, "split": split, "speaker": "" if is_set else speaker}
        if not text:
            folder.doubts.append(f"{file.path}: has no transcript beside it, and is left out")
        elif text.is_a(".textgrid"):
            folder.watched.append(text.path)
            with noting(folder.problems):
                yield from (_row(text.path, **cells | own) for own in _intervals(text.path))
        else:
            lines = [line for _, line in folder.lines(text.path)]
            timed = [m[3] for m in map(_TIMED.fullmatch, lines) if m and int(m[1]) < int(m[2])]
            yield _row(
                text.path, text=" ".join(timed if len(timed) == len(lines) else lines), **cells
            )


def _intervals(path: str) -> Iterator[dict[str, str]]:
    """Yield a TextGrid's utterances. The intervals of a tier of words together are one."""
    from praatio import textgrid

    try:
        grid = textgrid.openTextgrid(path, False, "silence", duplicateNamesMode="rename")
    except Exception as error:  # praatio raises all kinds.
        raise UserError(f"{path}: not a TextGrid ({error!r})") from None
    tiers = [
        tier
        for tier in grid.tiers
        if isinstance(tier, textgrid.IntervalTier) and not re.search("(?i)phone?s?$", tier.name)
    ]
    for tier in tiers:
        speaker, is_words = re.subn(r"(?i)(^| - )words?$", "", tier.name)
        spans = [(start, end, to_nfc(label)) for start, end, label in tier.entries]
        if is_words and spans:
            start, end = (spans[0][0], spans[-1][1]) if tiers[1:] else (0, grid.maxTimestamp)
            spans = [(start, end, " ".join(label for _, _, label in spans))]
        named = {"speaker": speaker} if speaker and tiers[1:] else {}
        for start, end, label in spans:
            yield {"start": f"{start:.6f}", "end": f"{end:.6f}", "text": label, **named}


def word_folders(folder: Folder) -> Iterator[Row]:
    """Speech Commands names its speakers in its files' names, and lists its sets."""
    audio = [f for f in folder.audio if f.folders and not f.folders[-1].startswith("_")]
    words = {file.folders[-1] for file in audio}
    if len(words) < 2 or all(map(part_of, words)):
        return
    listed = {
        line: split
        for split, name in (("dev", "validation"), ("test", "testing"))
        for _, line in folder.lines(folder.root / f"{name}_list.txt")
    }
    for file in audio:
        speaker, mark, _ = file.stem.partition("_nohash_")
        split = listed.get(to_nfc(file.name), "train") if listed else _set_in(file.folders[:-1])
        cells = {"text": to_nfc(file.folders[-1]), "speaker": speaker if mark else ""}
        yield _row(file.path, file=file.path, split=split, **cells)


Layout = Callable[[Folder], Iterator[Row]]
# In the order in which they are tried. A layout yields no rows if the corpus is not in it.
WITH_TABLES: dict[str, Layout] = {
    "Common Voice": common_voice,
    "NeMo manifests": nemo,
    "a Hugging Face audio folder": audio_folder,
}
WITHOUT_TABLES: dict[str, Layout] = {
    "LibriSpeech's layout": librispeech,
    "audio with a transcript beside each file": transcript_files,
    "a folder of audio for each word": word_folders,
}
