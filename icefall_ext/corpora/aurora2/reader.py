"""AURORA 2: connected digits in eight noises (ELRA), from any of the copies in circulation."""

import os
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from icefall_ext.corpora.aurora2.layout import (
    DIGITS,
    FOLDERS,
    PUBLISHED_TEST_STRINGS,
    PUBLISHED_TEST_WORDS,
    PUBLISHED_TRAINING_STRINGS,
    RATE,
    Folder,
)
from icefall_ext.data.facts import CorpusFacts, in_stand_in, shared_speaker_notes
from icefall_ext.data.headerless import ByteOrder, raw_recording
from icefall_ext.data.utterance import LONGEST_UTTERANCE, Utterance
from icefall_ext.pipeline.errors import UserError, listing, refuse
from icefall_ext.pipeline.files import numbered_lines, write_lines

NAME = re.compile(r"([FM][A-Z]{2})_([1-9OZ]+)[AB]")
PROBED_SAMPLES = 1024


class AudioFile(NamedTuple):
    folder: str  # as in FOLDERS
    path: str  # from the corpus's root
    num_samples: int
    byte_order: ByteOrder

    @property
    def stem(self) -> str:
        return self.path.rpartition("/")[2][:-3].upper()

    @property
    def words(self) -> list[str]:
        return [DIGITS[code] for code in self.stem[4:-1]]


def _child(parent: Path | None, name: str) -> Path | None:
    """The subfolder of this name in any letter case."""
    if parent is None:
        return None
    found = {p.resolve(): p for p in sorted(parent.iterdir()) if p.name.upper() == name}
    folders = [path for path in found.values() if path.is_dir()]
    if len(folders) > 1:
        raise UserError(f"{folders[0]} and {folders[1]} differ only in case. Keep one of them.")
    return folders[0] if folders else None


def find_folders(corpus: Path) -> dict[str, Path]:
    """Where each of FOLDERS lies. ``corpus`` is SPEECHDATA or the folder above it."""
    root = _child(corpus, "SPEECHDATA") or corpus
    tops = {name: _child(root, name) for name in ("TRAIN", "TESTA", "TESTB", "TESTC")}
    if not any(tops.values()):
        present = sorted(path.name for path in root.iterdir())
        raise UserError(
            f"{corpus} is not AURORA 2. Give the folder that holds SPEECHDATA, with TRAIN, TESTA, "
            f"TESTB and TESTC in it. This one holds:{listing(present or ['nothing'], 8)}"
        )
    multi = _child(tops["TRAIN"], "MULTI")
    found = {}
    for name in FOLDERS:
        top, *between, leaf = name.split("/")
        found[name] = (_child(multi, leaf) if between else None) or _child(tops[top], leaf)
    if missing := [name for name, path in found.items() if path is None]:
        raise UserError(
            f"{root} lacks {len(missing)} of AURORA 2's {len(FOLDERS)} folders. "
            f"Copy all of the CDs into it. Missing:{listing(missing)}"
        )
    return {name: path for name, path in found.items() if path}


def scan_aurora2(corpus: Path, folders: dict[str, Path]) -> list[AudioFile]:
    """Every audio file with its byte order, or one error that lists all that are unusable."""
    files: list[AudioFile] = []
    problems: list[str] = []
    for folder, directory in folders.items():
        names = sorted(os.listdir(directory))  # noqa: PTH208 (87,000 names)
        names = [name for name in names if name.endswith(".08") and not name.startswith(".")]
        if not names:
            problems.append(f"{directory}: holds no .08 files")
        repeated = Counter(name.upper() for name in names)
        sizes, excerpts = {}, []
        for name in names:
            try:
                if repeated[name.upper()] > 1:
                    raise UserError("another file has the same name in other letter case")
                sizes[name], excerpt = _probe(f"{directory}/{name}", name)
                excerpts.append(excerpt)
            except UserError as error:
                problems.append(f"{directory}/{name}: {error}")
            except OSError as error:
                problems.append(f"{directory}/{name}: {error.strerror}")
        orders = _byte_orders(excerpts)
        if orders is None:
            problems.append(f"{directory}: not 16-bit audio in either byte order")
            continue
        relative = directory.relative_to(corpus)
        files += [
            AudioFile(folder, f"{relative}/{name}", size, order)
            for (name, size), order in zip(sizes.items(), orders, strict=True)
        ]
    refuse(problems, f"{corpus} is damaged or incomplete. Copy these again from the CDs:")
    return files


def _probe(path: str, name: str) -> tuple[int, bytes]:
    """A file's number of samples, and samples from its middle."""
    if not NAME.fullmatch(name[:-3].upper()):
        raise UserError("the name is not like FAK_3Z82A.08, so it gives no transcript")
    with open(path, "rb", buffering=0) as stream:  # noqa: PTH123
        size = os.fstat(stream.fileno()).st_size
        if size == 0 or size % 2:
            raise UserError("truncated, with an odd number of bytes" if size else "empty")
        if size > 2 * RATE * LONGEST_UTTERANCE:
            raise UserError(f"longer than the limit of {LONGEST_UTTERANCE:.0f} s")
        if stream.read(4) in (b"RIFF", b"NIST", b"fLaC"):
            raise UserError("has a header, where AURORA 2's files have none")
        middle = 2 * max(0, size // 4 - PROBED_SAMPLES // 2)
        excerpt = os.pread(stream.fileno(), 2 * PROBED_SAMPLES, middle)
    return size // 2, excerpt.ljust(2 * PROBED_SAMPLES, b"\0")


def _byte_orders(excerpts: list[bytes]) -> list[ByteOrder] | None:
    """Read the wrong way, the low byte becomes the high one, and the signal far louder.

    A file that does not tell, such as digital silence, goes with the rest of its folder.
    """
    content = b"".join(excerpts)
    big, little = (
        np.abs(np.frombuffer(content, order).astype(np.int32)).reshape(-1, PROBED_SAMPLES).mean(1)
        for order in (">i2", "<i2")
    )
    votes = (1.3 * big < little).astype(int) - (1.3 * little < big)
    noise_both_ways = (votes == 0) & (big > 8192)
    if 2 * noise_both_ways.sum() > len(excerpts):
        return None
    votes[votes == 0] = 1 if votes.sum() >= 0 else -1
    return ["big" if vote > 0 else "little" for vote in votes]


def write_inventory(path: Path, files: list[AudioFile]) -> None:
    write_lines(path, ("\t".join(map(str, row)) for row in [AudioFile._fields, *files]))


def read_inventory(path: Path) -> list[AudioFile]:
    rows = [line.split("\t") for _, line in numbered_lines(path)][1:]
    return [AudioFile(f, p, int(n), "big" if o == "big" else "little") for f, p, n, o in rows]


def corpus_facts(corpus: Path, files: list[AudioFile]) -> CorpusFacts:
    synthetic = in_stand_in(corpus)
    strings = Counter(file.folder for file in files)
    test_sizes = {count for name, count in strings.items() if FOLDERS[name].part == "test"}
    clean, multi = (
        sum(count for name, count in strings.items() if FOLDERS[name].part == part)
        for part in ("train_clean", "train_multi")
    )
    words = sum(len(file.words) for file in files if file.folder.startswith("TESTA/CLEAN"))
    published = test_sizes == {PUBLISHED_TEST_STRINGS} and words == PUBLISHED_TEST_WORDS
    notes = shared_speaker_notes(
        {file.stem[:3] for file in files if file.folder.startswith("TRAIN")},
        {file.stem[:3] for file in files if file.folder.startswith("TEST")},
    )
    trained_fully = clean == multi == PUBLISHED_TRAINING_STRINGS
    if not synthetic and not (published and trained_fully):
        sizes = "-".join(map(str, sorted({min(test_sizes), max(test_sizes)})))
        notes.append(
            f"This copy has {clean} clean and {multi} multi-condition training strings, {sizes} "
            f"strings per test folder and {words} test words. AURORA 2 has "
            f"{PUBLISHED_TRAINING_STRINGS}, {PUBLISHED_TRAINING_STRINGS}, "
            f"{PUBLISHED_TEST_STRINGS} and {PUBLISHED_TEST_WORDS}."
        )
    return CorpusFacts("aurora2", synthetic, published and not synthetic, notes)


def prepare_aurora2(corpus: Path, files: list[AudioFile]) -> dict[str, list[Utterance]]:
    """The utterances of train_clean, train_multi and test."""
    parts: dict[str, list[Utterance]] = {folder.part: [] for folder in FOLDERS.values()}
    root = corpus.resolve()
    for file in files:
        folder: Folder = FOLDERS[file.folder]
        stem = file.stem
        name = f"{stem}-{file.folder.replace('/', '-')}"
        path = f"{root}/{file.path}"
        conditions = {"noise": folder.noise, "snr": folder.snr}
        parts[folder.part].append(
            Utterance(
                id=name,
                recording=raw_recording(name, path, file.num_samples, RATE, file.byte_order),
                speaker=stem[:3],
                text=" ".join(file.words),
                gender=stem[0].lower(),
                conditions={**conditions, "test": file.folder}
                if folder.part == "test"
                else conditions,
            )
        )
    return {part: sorted(found, key=lambda u: u.id) for part, found in parts.items()}
