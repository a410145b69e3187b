"""Reading any of the copies of AURORA 2 that are in circulation."""

import os
import re
from collections import Counter
from pathlib import Path

from icefall_ext.corpora.aurora2.inventory import token_of
from icefall_ext.corpora.aurora2.layout import FOLDERS, RATE
from icefall_ext.corpora.source import Source
from icefall_ext.data.byte_order import byte_orders, middle_of
from icefall_ext.data.facts import shared_speaker_notes
from icefall_ext.data.tokens import Token
from icefall_ext.data.utterance import LONGEST_UTTERANCE
from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import UserError, listing, refuse
from icefall_ext.pipeline.files import prefetch

NAME = re.compile(r"([FM][A-Z]{2})_([1-9OZ]+)[AB]")
PUBLISHED_TRAINING_STRINGS = 8440
PUBLISHED_TEST_STRINGS = 1001
PUBLISHED_TEST_WORDS = 13159


def read_aurora2(source: Source) -> list[Token]:
    """Return the utterances of train_clean, train_multi and test."""
    folders = find_folders(source.root)
    listed = console.progress(folders.items(), len(folders), "folders")
    by_folder = {name: _scan(name, path, source.problems) for name, path in listed}
    headline = f"{source.root} is damaged or incomplete. Copy these again from the CDs:"
    refuse(source.problems, headline)
    tokens = [token for own in by_folder.values() for token in own]
    source.watched += [*map(str, folders.values()), *(token.recording.source for token in tokens)]
    if swapped := sum(token.recording.byte_order == "little" for token in tokens):
        console.say(f"  {swapped} of {len(tokens)} files are byte-swapped, and are read so.")
    compare_counts(source, tokens)
    return tokens


def _child(parent: Path | None, name: str) -> Path | None:
    """Return the subfolder of this name in any letter case, or None."""
    if parent is None:
        return None
    found = {p.resolve(): p for p in sorted(parent.iterdir()) if p.name.upper() == name}
    folders = [path for path in found.values() if path.is_dir()]
    if len(folders) > 1:
        raise UserError(f"{folders[0]} and {folders[1]} differ only in case. Keep one of them.")
    return folders[0] if folders else None


def find_folders(corpus: Path) -> dict[str, Path]:
    """Return where each of FOLDERS lies. ``corpus`` is SPEECHDATA or the folder above it."""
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


def _scan(folder: str, directory: Path, problems: list[str]) -> list[Token]:
    """Return the tokens of one of FOLDERS, each with the byte order of its file."""
    names = sorted(os.listdir(directory))  # noqa: PTH208 (87,000 names)
    names = [name for name in names if name.endswith(".08") and not name.startswith(".")]
    if not names:
        problems.append(f"{directory}: holds no .08 files")
    repeated = Counter(name.upper() for name in names)
    tokens, excerpts = [], []
    prefetch(f"{directory}/{name}" for name in names)
    for name in names:
        path = f"{directory}/{name}"
        try:
            if repeated[name.upper()] > 1:
                raise UserError("another file has the same name in other letter case")
            num_samples, excerpt = _probe(path, name)
            tokens.append(token_of(folder, path, num_samples))
            excerpts.append(excerpt)
        except (UserError, OSError) as error:
            problems.append(f"{path}: {getattr(error, 'strerror', error)}")
    if (orders := byte_orders(excerpts)) is None:
        problems.append(f"{directory}: not 16-bit audio in either byte order")
    for token, order in zip(tokens, orders or [], strict=False):
        token.recording.byte_order = order
    return tokens


def _probe(path: str, name: str) -> tuple[int, bytes]:
    """Return a file's number of samples, and some from its middle as bytes."""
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
        return size // 2, middle_of(stream.fileno(), size)


def compare_counts(source: Source, tokens: list[Token]) -> None:
    """Note whether the copy has AURORA 2's counts, and whether its sets share speakers."""
    test = [token.utterance for token in tokens if token.part == "test"]
    test_sizes = set(Counter(u.conditions["test"] for u in test).values())
    strings = Counter(token.part for token in tokens)
    clean, multi = strings["train_clean"], strings["train_multi"]
    words = sum(len(u.words) for u in test if u.conditions["test"].startswith("TESTA/CLEAN"))
    published = test_sizes == {PUBLISHED_TEST_STRINGS} and words == PUBLISHED_TEST_WORDS
    source.published_counts = published
    trained = {token.utterance.speaker for token in tokens if token.part != "test"}
    source.notes += shared_speaker_notes(trained, {u.speaker for u in test})
    trained_fully = clean == multi == PUBLISHED_TRAINING_STRINGS
    if not source.synthetic and not (published and trained_fully):
        sizes = "-".join(map(str, sorted({min(test_sizes), max(test_sizes)})))
        source.notes.append(
            f"This copy has {clean} clean and {multi} multi-condition training strings, {sizes} "
            f"strings per test folder and {words} test words. AURORA 2 has "
            f"{PUBLISHED_TRAINING_STRINGS}, {PUBLISHED_TRAINING_STRINGS}, "
            f"{PUBLISHED_TEST_STRINGS} and {PUBLISHED_TEST_WORDS}."
        )
