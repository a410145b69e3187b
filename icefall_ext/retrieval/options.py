"""This module holds the options and the file names of retrieval. It loads without numpy."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, get_args

from icefall_ext.lang.options import graph_files
from icefall_ext.models.options import WEIGHTS
from icefall_ext.pipeline.options import Limits
from icefall_ext.scoring.options import CONFUSIONS

Method = Literal["trigram", "dp", "learned", "graph"]
METHODS: tuple[Method, ...] = get_args(Method)
# In a model directory: what the methods that match recognised phones need.
PHONE_GRAPH, PHONE_TUNING = "graph_phones", "tuning_phones"
RANKS = "ranks.tsv"
LISTED = 25  # terms, as in the paper


@dataclass(frozen=True)
class RankingOptions:
    merge: Annotated[Path | None, "For trigram and dp, count each line's phones as one."] = None
    beam: Annotated[float, "For graph, search with this beam, as in Kaldi.", Limits(1, 1e9)] = 40.0
    max_active: Annotated[
        int, "For graph, keep at most this many states per frame.", Limits(100, 2**29)
    ] = 3000


def index_files(index: Path) -> list[Path]:
    return [index / "index.json", index / "index.npz"]


def phone_recogniser_files(model: Path) -> list[Path]:
    graph, tuning = model / PHONE_GRAPH, model / PHONE_TUNING
    return [*graph_files(graph), tuning / WEIGHTS, tuning / CONFUSIONS]
