"""In a phone graph each arc is a whole phone. This module also builds those of transcripts."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from icefall_ext.kernels.ragged import offsets_of, row_ids
from icefall_ext.lang.graph import IMPOSSIBLE
from icefall_ext.lang.lang_dir import Lang

EPSILON = -1
# In states. Beyond this, a few rounds of merging gain nearly as much as minimising, far sooner.
LARGEST_MINIMISED = 100_000
# source, target, unit or EPSILON, word or 0, log weight, left phone, right phone
Arc = tuple[int, int, int, int, float, int, int]
ARC = np.dtype(
    [(name, "i4") for name in ("source", "target", "unit", "word")]
    + [("weight", "f8"), ("left", "i4"), ("right", "i4")]
)


def arc_table(*columns: np.ndarray | float) -> np.ndarray:
    """Return a record array from the fields of ``ARC``. The first must be an array."""
    arcs = np.empty(np.shape(columns[0]), ARC)
    for name, column in zip(ARC.names or (), columns, strict=True):
        arcs[name] = column
    return arcs


class PhoneGraph(NamedTuple):
    """A phone graph starts in its state 0."""

    num_states: int
    arcs: list[Arc] | np.ndarray  # of ARC
    finals: dict[int, float]  # log weights


class JoinedGraphs(NamedTuple):
    """This holds phone graphs as arrays, with the states numbered through all of them."""

    arcs: np.ndarray  # of ARC
    owner: np.ndarray  # (states,) the graph of each
    starts: np.ndarray  # (graphs,)
    final: np.ndarray  # (states,) log weights

    @classmethod
    def of(cls, graphs: Sequence[PhoneGraph]) -> "JoinedGraphs":
        first = offsets_of([graph.num_states for graph in graphs])
        arcs = np.concatenate([np.asarray(graph.arcs, ARC) for graph in graphs], dtype=ARC)
        base = np.repeat(first[:-1].astype(np.int32), [len(graph.arcs) for graph in graphs])
        arcs["source"] += base
        arcs["target"] += base
        final = np.full(first[-1], IMPOSSIBLE)
        for offset, graph in zip(first.tolist(), graphs, strict=False):
            for state, weight in graph.finals.items():
                final[offset + state] = weight
        return cls(arcs, row_ids(first), first[:-1], final)


def transcript_graph(lang: Lang, words: Sequence[int]) -> PhoneGraph:
    """Return the graph of every pronunciation of the words, with optional silence.

    The states are in order of time, and a word labels its first phone.
    """
    arcs: list[Arc] = []
    state, count = 0, 1
    for word in (0, *words):
        if word:
            ways = lang.pronunciations[word]
            end = count + sum(len(units) - 1 for _, units in ways)
            for weight, units in ways:
                states = [state, *range(count, count + len(units) - 1), end]
                count += len(units) - 1
                arcs.append((state, states[1], units[0], word, weight, 0, 0))
                for k in range(1, len(units)):
                    arcs.append((states[k], states[k + 1], units[k], 0, 0.0, 0, 0))
            state, count = end, end + 1
        if lang.pause:
            unit, taken, skipped = lang.pause
            arcs.append((state, count, unit, 0, taken, 0, 0))
            arcs.append((state, count, EPSILON, 0, skipped, 0, 0))
            state, count = count, count + 1
    return PhoneGraph(count, arcs, {state: 0.0})
