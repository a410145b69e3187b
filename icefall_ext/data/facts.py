"""What a report must know about the corpus behind its scores (``data/corpus.json``)."""

from dataclasses import asdict, dataclass, field
from pathlib import Path

from icefall_ext.pipeline.files import read_json, write_json

FACTS = "corpus.json"
LISTENERS = "listeners.tsv"  # beside it, where people heard the very test tokens
STAND_IN_MARK = "SYNTHETIC_STAND_IN.txt"
STAND_IN = "synthetic stand-in"


@dataclass(frozen=True)
class CorpusFacts:
    """What stage 0 found out about a copy of a corpus."""

    name: str = ""
    synthetic: bool = False
    published_counts: bool = False  # only then may published scores stand beside ours
    notes: list[str] = field(default_factory=list)
    # Only a user's reader records these two. Our own corpora's are found by their name.
    title: str = ""
    credit: str = ""

    @property
    def display_name(self) -> str:
        """The title, or for a user's corpus without one a phrase with its folder's name."""
        folder = self.name.removesuffix(" (own)")
        return self.title or (self.name if folder == self.name else f"the corpus in '{folder}'")

    @classmethod
    def read(cls, data: Path) -> "CorpusFacts":
        return cls(**read_json(data / FACTS)) if (data / FACTS).exists() else cls()

    def write(self, data: Path) -> None:
        unset = [name for name in ("title", "credit") if not getattr(self, name)]
        write_json(data / FACTS, {k: v for k, v in asdict(self).items() if k not in unset})


def mark_stand_in(root: Path, corpus: str) -> None:
    """Write the file that marks a folder as a synthetic stand-in."""
    (root / STAND_IN_MARK).write_text(
        f"A synthetic stand-in: {corpus}.\nIts scores say nothing about real speech.\n"
    )


def shared_speaker_notes(train: set[str], test: set[str]) -> list[str]:
    """Return a note on the speakers who are in both sets, if there are any."""
    shared = sorted(train & test)
    more = ", ..." if shared[10:] else ""
    note = f"{len(shared)} test speakers are also in training: {', '.join(shared[:10])}{more}"
    return [note] if shared else []
