"""These are the options and the files of a lang directory. They load without numpy."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from icefall_ext.pipeline.options import Limits

GRAMMAR = "G.fst"
CLOSED_SETS = "closed_sets.json"  # in its place: set -> alternative -> response
ESTIMATED = "estimated.json"  # beside a G.fst made from transcripts: its order
STORED_LANG = "lexicon"  # in a model or graph directory: a copy of the lang, for alignment
REQUEST = "language.json"  # in a user's data/local: how each fold's language is chosen


@dataclass(frozen=True)
class LangOptions:
    sil_prob: Annotated[float, "Optional silence has this probability.", Limits(0, 0.999)] = 0.5
    num_sil_states: Annotated[int, "A silence phone has this many states.", Limits(1, 20)] = 5
    num_nonsil_states: Annotated[int, "Other phones have this many states.", Limits(1, 200)] = 3
    position_dependent_phones: Annotated[bool, "Let trees ask for the word position."] = True


def lang_files(lang: Path) -> list[Path]:
    """Return the files that training and alignment depend on. The grammar is not among them."""
    return [lang / name for name in ("lang.json", "lexiconp.txt", "topology")]


def store_lang(lang: Path, directory: Path) -> None:
    (directory / STORED_LANG).mkdir()
    for path in lang_files(lang):
        shutil.copyfile(path, directory / STORED_LANG / path.name)


def grammar_files(lang: Path) -> list[Path]:
    return [lang / GRAMMAR, lang / CLOSED_SETS, lang / ESTIMATED]


def graph_files(graph: Path) -> list[Path]:
    return [graph / "graph.json", graph / "graph.npz"]
