"""The files of a corpus, whether they lie in its folder or came out of its zip files."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from icefall_ext.pipeline.errors import UserError, listing

UNPACKED = "unpacked"  # in the data directory


class File(NamedTuple):
    """A file of a corpus."""

    path: str  # absolute
    name: str  # from the root of its tree, with slashes

    @property
    def folders(self) -> list[str]:
        return self.name.split("/")[:-1]

    @property
    def stem(self) -> str:
        return self.name.rpartition("/")[2].partition(".")[0]

    def is_a(self, *suffixes: str) -> bool:
        """Return whether the name ends in one of these lower-case suffixes, in any letter case."""
        return self.name.lower().endswith(suffixes)


class FileTree:
    """All the files of a corpus.

    Links are followed. Hidden files, and those that macOS adds to archives, are left out.
    """

    def __init__(self, corpus: Path) -> None:
        if not corpus.exists():
            raise UserError(f"{corpus} does not exist.")
        self.corpus = corpus.resolve()
        self.files: list[File] = []
        self.folders: list[str] = []
        self.add(self.corpus)

    def add(self, root: Path) -> None:
        """Add the files below a folder, or a single file."""
        if root.is_dir():
            self.files += self._walk(str(root), "", set())
        else:
            self.files.append(File(str(root), root.name))

    def _walk(self, folder: str, prefix: str, above: set[str]) -> Iterator[File]:
        real = os.path.realpath(folder)
        if real in above:
            return
        self.folders.append(folder)
        with os.scandir(folder) as scan:
            entries = sorted(scan, key=lambda entry: entry.name)
        for entry in entries:
            if entry.name.startswith(".") or entry.name == "__MACOSX":
                continue
            if entry.is_dir():
                yield from self._walk(entry.path, f"{prefix}{entry.name}/", above | {real})
            else:
                yield File(entry.path, prefix + entry.name)

    def archives(self, pattern: str) -> list[File]:
        """Return the zip files that match a pattern and are not unpacked beside themselves."""
        return [
            file
            for file in self.files
            if file.is_a(".zip")
            and (self.corpus.is_file() or re.search(pattern, file.stem, re.IGNORECASE))
            and not Path(file.path).with_suffix("").is_dir()
        ]

    @property
    def paths(self) -> list[str]:
        """The folders and files to watch for changes, except any step's logs."""
        return [
            *self.folders,
            *(file.path for file in self.files if not file.name.endswith(".log")),
        ]

    def contents(self) -> str:
        """Return lines for an error message: each folder, its number of files and the first."""
        folders: dict[str, list[str]] = {}
        for file in self.files:
            folder, _, name = file.name.rpartition("/")
            folders.setdefault(folder or ".", []).append(name)
        lines = [f"{name}: {len(found)} files, from {found[0]}" for name, found in folders.items()]
        return listing(lines or ["nothing"], 50)


def unpack_all(archives: list[File], pattern: str, out: Path) -> None:
    """Unpack each archive into a folder of its name, and likewise the archives within it."""
    from icefall_ext.data.download import unpack

    for archive in archives:
        unpack(Path(archive.path), out / Path(archive.name).with_suffix(""))
    for archive in FileTree(out).archives(pattern):
        unpack(Path(archive.path), Path(archive.path).with_suffix(""))
        Path(archive.path).unlink()
