"""AN4: letters, digits and dates from 84 speakers (Carnegie Mellon University)."""

import re
import shutil
from pathlib import Path

from icefall_ext.corpora.source import Source
from icefall_ext.data.facts import shared_speaker_notes
from icefall_ext.data.file_tree import FileTree
from icefall_ext.data.task_files import write_dictionary
from icefall_ext.data.tokens import Token, probed
from icefall_ext.data.utterance import Utterance
from icefall_ext.pipeline.errors import UserError, refuse
from icefall_ext.pipeline.files import numbered_fields

TITLE = "AN4"
CREDIT = "Recordings: Carnegie Mellon University."
PUBLISHED_COUNTS = {"train": 948, "test": 130}
ARCHIVE = "an4.tar.gz"
URL = "https://github.com/cmusphinx/an4/archive/b567d132f43304e70a2b2eca6077f22255311812.tar.gz"
DOWNLOADS = {ARCHIVE: (URL, "")}  # GitHub packs it on demand, so it has no lasting checksum.
SUFFIXES = (".wav", ".sph", ".flac")
LISTS = ("fileids", "transcription")
LANGUAGE_MODELS = ("an4.lm", "an4.ug.lm")


def find_root(corpus: Path) -> Path:
    """Return the folder with etc/ and wav/, which may lie one level below the one given."""
    for root in (corpus, *sorted(corpus.iterdir())):
        if (root / "etc/an4.dic").is_file():
            lists = [f"etc/an4_{part}.{kind}" for part in PUBLISHED_COUNTS for kind in LISTS]
            missing = [name for name in ("wav", *lists) if not (root / name).exists()]
            if not any((root / "etc" / name).exists() for name in LANGUAGE_MODELS):
                missing.append("etc/an4.lm")
            refuse(missing, f"{root} is an incomplete copy of AN4. Missing:")
            return root.resolve()
    raise UserError(f"{corpus} is not AN4: it has no etc/an4.dic.")


def read(source: Source) -> list[Token]:
    """Return the utterances of the training set and of the test set."""
    root = find_root(source.root)
    source.watched += FileTree(root / "etc").paths + FileTree(root / "wav").paths
    train, test = (_read_part(root, part, source.problems) for part in ("train", "test"))
    source.notes += shared_speaker_notes(
        {token.utterance.speaker for token in train}, {token.utterance.speaker for token in test}
    )
    return train + test


def _read_part(root: Path, part: str, problems: list[str]) -> list[Token]:
    texts = {
        fields[-1].strip("()"): " ".join(
            word for word in fields[:-1] if word not in ("<s>", "</s>")
        )
        for _, fields in numbered_fields(root / f"etc/an4_{part}.transcription")
    }
    utterances = {}
    for where, fields in numbered_fields(root / f"etc/an4_{part}.fileids"):
        stem = root / "wav" / fields[0]
        speaker = stem.parent.name
        audio = [path for suffix in SUFFIXES if (path := stem.with_suffix(suffix)).exists()]
        if not audio:
            problems.append(f"{where}: there is no {stem}{SUFFIXES[0]}")
        elif stem.name not in texts:
            problems.append(f"{where}: {stem.name} has no transcription")
        elif recording := probed(str(audio[0]), problems):
            name = recording.id = f"{speaker}-{stem.name}"
            utterances[name] = Utterance(
                name, recording, speaker, texts[stem.name], gender=speaker[0]
            )
    return [Token(part, utterance) for utterance in utterances.values()]


def write_language(root: Path, directory: Path) -> None:
    """Write ``dict/`` for prepare_lang, and the flat unigram model as ``lm.arpa``."""
    entries = [
        (re.sub(r"\(\d+\)$", "", word), phones)
        for _, (word, *phones) in numbered_fields(root / "etc/an4.dic")
    ]
    write_dictionary(directory / "dict", [("<UNK>", ["SIL"]), *entries], ["SIL"], ["SIL"])
    model = next(path for name in LANGUAGE_MODELS if (path := root / "etc" / name).exists())
    shutil.copyfile(model, directory / "lm.arpa")
