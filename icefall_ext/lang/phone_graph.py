"""In a phone graph each arc is a whole phone. This module also builds those of transcripts."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from icefall_ext.kernels.ragged import Ragged, offsets_of, row_ids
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


class WordGraphs(NamedTuple):
    """This holds, by word id, the graph of a word's pronunciations and the optional silence after.

    Word 0 has only the silence. Each graph goes from its state 0 to its last.
    """

    arcs: Ragged  # of ARC
    last: np.ndarray

    @classmethod
    def of(cls, lang: Lang, used: Collection[int]) -> "WordGraphs":
        arcs: list[Arc] = []
        sizes, last = np.zeros((2, len(lang.words)), np.int32)
        for word in sorted({0, *used}):
            ways, count, before = lang.pronunciations[word], 1, len(arcs)
            end = 1 + sum(len(units) - 1 for _, units in ways) if word else 0
            for weight, units in ways:
                states = [0, *range(count, count + len(units) - 1), end]
                count += len(units) - 1
                arcs.append((0, states[1], units[0], word, weight, 0, 0))
                for k in range(1, len(units)):
                    arcs.append((states[k], states[k + 1], units[k], 0, 0.0, 0, 0))
            if lang.pause:
                unit, taken, skipped = lang.pause
                arcs.append((end, end + 1, unit, 0, taken, 0, 0))
                arcs.append((end, end + 1, EPSILON, 0, skipped, 0, 0))
            sizes[word], last[word] = len(arcs) - before, end + bool(lang.pause)
        return cls(Ragged(np.array(arcs, ARC), offsets_of(sizes)), last)

    def transcripts(self, transcripts: Collection[Sequence[int]]) -> JoinedGraphs:
        """Return the graph of each transcript.

        The states are in order of time, and a word labels its first phone.
        """
        words = np.array([word for own in transcripts for word in (0, *own)])
        first_word = offsets_of([len(own) + 1 for own in transcripts])
        sizes = self.last[words]
        sizes[first_word[1:] - 1] += 1  # A word's last state is otherwise the next one's first.
        first_state = offsets_of(sizes)
        arcs = self.arcs.take(words)
        base = np.repeat(first_state[:-1].astype(np.int32), arcs.lengths)
        arcs.values["source"] += base
        arcs.values["target"] += base
        first = first_state[first_word]
        final = np.full(first[-1], IMPOSSIBLE)
        final[first[1:] - 1] = 0
        return JoinedGraphs(arcs.values, row_ids(first), first[:-1], final)
