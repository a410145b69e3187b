"""Find a folder's audio files and their transcripts. This module loads without numpy."""

import re
from pathlib import Path
from typing import NamedTuple

from icefall_ext.data.file_tree import FileTree
from icefall_ext.data.tokens import noting
from icefall_ext.pipeline.errors import UserError, refuse
from icefall_ext.pipeline.files import decode_text, to_nfc

AUDIO = (".wav", ".flac", ".mp3", ".ogg", ".opus", ".sph", ".aif", ".aiff")
TEXTS = (".lab", ".txt")  # The first that exists counts.


class Pair(NamedTuple):
    name: str  # the path within the folder, without its suffix
    audio: str
    transcript: str

    @property
    def id(self) -> str:
        """Return the name as one field of a CTM or Kaldi file."""
        return re.sub(r"[\s/]+", "_", self.name)

    @property
    def speaker(self) -> str:
        """Return the subfolder, or else the file itself."""
        return re.sub(r"[\s/]+", "_", self.name.rpartition("/")[0]) or self.id


def pairs_in(folder: Path) -> tuple[list[Pair], list[str]]:
    """Return the audio files that have a transcript, and the names of those that have none."""
    tree = FileTree(folder)
    if not folder.is_dir():
        raise UserError(f"{folder} is no folder. Give one with audio files and their transcripts.")
    texts = {
        _stem(file.name): file.path
        for suffix in reversed(TEXTS)
        for file in tree.files
        if file.is_a(suffix)
    }
    pairs: dict[str, Pair] = {}
    lonely, problems = [], []
    for file in (file for file in tree.files if file.is_a(*AUDIO)):
        if (name := _stem(file.name)) not in texts:
            lonely.append(file.name)
            continue
        pair = Pair(name, file.path, texts[name])
        if (first := pairs.setdefault(pair.id, pair)) != pair:
            problems.append(f"{first.audio} and {pair.audio}")
    refuse(problems, "these files would have the same name in the output. Rename or remove one:")
    if not pairs:
        raise UserError(
            f"{folder} has no audio file with a .lab or .txt file of the same name. "
            f"It holds:{tree.contents()}"
        )
    return sorted(pairs.values(), key=lambda pair: pair.id), lonely


def _stem(name: str) -> str:
    return to_nfc(name.rpartition(".")[0])


def read_texts(pairs: list[Pair]) -> list[str]:
    texts: list[str] = []
    problems: list[str] = []
    for path in (Path(pair.transcript) for pair in pairs):
        with noting(problems):
            texts.append(decode_text(path.read_bytes(), path))
    refuse(problems, "these transcripts cannot be read:")
    return texts
