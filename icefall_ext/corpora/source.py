"""``Source``, which a reader gets: a copy of a corpus, and a place for what it finds there.

A reader needs nothing else. ``UserError`` and ``read_rows`` are exported for its convenience.
"""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from icefall_ext.data.facts import STAND_IN_MARK
from icefall_ext.data.file_tree import UNPACKED, FileTree, unpack_all
from icefall_ext.data.parts import part_of
from icefall_ext.data.tokens import Token, recording_id, segment_id
from icefall_ext.data.utterance import Recording, Utterance
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.files import to_nfc
from icefall_ext.pipeline.step import Step
from icefall_ext.pipeline.tables import read_rows

__all__ = ["Source", "Token", "UserError", "location", "read_rows"]


def location(corpus: Path) -> str:
    """Return a path for a step's record: relative if it lies in the work directory, which moves."""
    place, here = corpus.resolve(), Path.cwd()
    return str(place.relative_to(here) if place.is_relative_to(here) else place)


@dataclass
class Source:
    """One copy of a corpus while it is being read."""

    root: Path  # the corpus's folder or zip file, as an absolute path
    data: Path  # the recipe's data directory
    out: Path  # files that are written here move to ``data`` if the stage succeeds
    archives: str = ""  # a regular expression for the names of the zip files to unpack
    may_unpack: bool = True  # stage 1 finds the zip files unpacked
    problems: list[str] = field(default_factory=list)  # these stop the run, in one message
    doubts: list[str] = field(default_factory=list)  # these give one warning
    notes: list[str] = field(default_factory=list)  # these are shown with the results
    watched: list[str] = field(default_factory=list)  # paths whose change makes the stage stale
    published_counts: bool = False  # for a rule that PUBLISHED_COUNTS cannot express

    @cached_property
    def tree(self) -> FileTree:
        """All the files of the corpus, with those from its zip files. They are all watched."""
        if self.data.resolve().is_relative_to(self.root):
            raise UserError(
                f"{self.data} lies in the corpus, which is only read. Work in another folder."
            )
        tree = FileTree(self.root)
        if archives := tree.archives(self.archives):
            names = [location(Path(archive.path)) for archive in archives]
            step = Step("unpack", self.data / UNPACKED, options=names, log_dir=self.data / "log")
            if self.may_unpack and step.is_due():
                with step.running() as out:
                    step.watch(archive.path for archive in archives)
                    unpack_all(archives, self.archives, out)
            tree.add(self.data.resolve() / UNPACKED)
        self.watched += tree.paths
        return tree

    @property
    def synthetic(self) -> bool:
        """Whether this copy is a synthetic stand-in, or a part of one."""
        if any((folder / STAND_IN_MARK).exists() for folder in (self.root, *self.root.parents)):
            return True
        return "tree" in vars(self) and any(f.name.endswith(STAND_IN_MARK) for f in self.tree.files)

    def files(self, *suffixes: str) -> list[Path]:
        """Return the files at any depth whose names end in one of these, in any letter case."""
        endings = [suffix.lower() for suffix in suffixes] or [""]
        return [Path(file.path) for file in self.tree.files if file.is_a(*endings)]

    def utterance(
        self,
        file: Path | str,
        *,
        text: str,
        speaker: str | int,
        split: str = "all",
        gender: str | None = None,
        start: float = 0.0,
        end: float | None = None,
        **conditions: object,
    ) -> Token:
        """Describe an audio file, or its segment from ``start`` to ``end`` in seconds.

        A relative path counts from the corpus's folder. Further keywords become conditions.
        """
        path, speaker = str(self.root / file), "_".join(to_nfc(str(speaker)).split())
        if not isinstance(text, str) or not speaker:
            raise ValueError(f"{file} needs its words as one string, and a speaker's name.")
        if split != "all" and not part_of(str(split)):
            raise ValueError(f"split is '{split}', and must be train, dev or test.")
        if start < 0 or (end is not None and end <= start):
            raise ValueError(f"the segment of {file} from {start} to {end} s is empty.")
        name = recording_id(path.removeprefix(f"{self.data.resolve() / UNPACKED}/"), self.root)
        utterance = Utterance(
            id=segment_id(speaker, name, start),
            recording=Recording(name, "file", path),
            speaker=speaker,
            text=" ".join(to_nfc(text).split()),
            start=float(start),
            duration=None if end is None else round(float(end - start), 8),
            gender=gender,
            conditions={key: str(value) for key, value in conditions.items()},
        )
        return Token(split, utterance)
