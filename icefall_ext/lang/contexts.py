"""Add the left and the right phone context to each arc of a phone graph."""

from typing import Any

import numpy as np

from icefall_ext.kernels.jit import kernel
from icefall_ext.kernels.ragged import offsets_of, row_ids
from icefall_ext.lang.graph import IMPOSSIBLE
from icefall_ext.lang.lang_dir import POSITIONS
from icefall_ext.lang.phone_graph import ARC, EPSILON, JoinedGraphs
from icefall_ext.lang.topology import Topology
from icefall_ext.lang.tree import edge_context

ENDED = -1  # in place of a state, after the last phone
Key = tuple[Any, ...]  # of a new state, as four int64


def with_context(graphs: JoinedGraphs, topology: Topology) -> JoinedGraphs:
    """Return the same paths with both neighbouring phones on each arc, across words too.

    A phone, and its word label, wait in the state until the next phone is known. Silence has no
    context and need not wait.
    """
    source = graphs.arcs["source"]
    leaving = graphs.arcs.take(np.argsort(source, kind="stable"))
    first = offsets_of(np.bincount(source, minlength=len(graphs.final)))
    arcs, offsets, ends = _with_context(
        leaving, first, graphs.starts, graphs.final, topology.is_silence, edge_context(topology)
    )
    final = np.full(offsets[-1], IMPOSSIBLE)
    final[ends[ends >= 0]] = 0
    return JoinedGraphs(arcs, row_ids(offsets), offsets[:-1], final)


@kernel
def _number(key: Key, numbers: dict[Key, int], queue: list[Key]) -> int:
    """Return the number of a new state, and queue the state if it has not been seen."""
    number = numbers.setdefault(key, len(queue))
    if number == len(queue):
        queue.append(key)
    return number


@kernel
def _put(arcs: np.ndarray, place: int, values: tuple[Any, ...]) -> None:
    arc = arcs[place]
    arc.source, arc.target, arc.unit, arc.word, arc.weight, arc.left, arc.right = values


@kernel
def _with_context(
    leaving: np.ndarray,
    first: np.ndarray,
    starts: np.ndarray,
    final: np.ndarray,
    silent: np.ndarray,
    edge: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the arcs, where each graph's states start, and each graph's final state or -1.

    A new state is an old one, the phone before, the unit that waits, and that unit's word.
    """
    nothing, no_word = np.int64(EPSILON), np.int64(0)
    ended = (np.int64(ENDED), edge, nothing, no_word)
    numbers, queue = {ended: 0}, [ended][:0]
    arcs, used, source = np.empty(2 * len(leaving), ARC), 0, 0
    offsets, ends = np.zeros(len(starts) + 1, np.int64), np.full(len(starts), -1)
    for graph, start in enumerate(starts):
        numbers.clear()
        _number((start, edge, nothing, no_word), numbers, queue)
        while source < len(queue):
            state, left, waiting, word = queue[source]
            low, high = (first[state], first[state + 1]) if state != ENDED else (0, 0)
            if used + high - low + 1 > len(arcs):
                arcs = np.concatenate((arcs, np.empty(len(arcs) // 2 + high - low + 1, ARC)))
            phone = left if waiting == EPSILON else waiting // POSITIONS
            source += 1
            if waiting != EPSILON and silent[phone]:
                after = _number((state, phone, nothing, no_word), numbers, queue)
                _put(arcs, used, (source - 1, after, waiting, word, 0.0, edge, edge))
                used += 1
                continue
            for arc in leaving[low:high]:
                target, unit, label = np.int64(arc.target), np.int64(arc.unit), np.int64(arc.word)
                if unit == EPSILON:
                    after = _number((target, left, waiting, label or word), numbers, queue)
                    output = word if label else no_word
                    _put(arcs, used, (source - 1, after, nothing, output, arc.weight, edge, edge))
                else:
                    right = unit // POSITIONS
                    key = (target, edge if silent[right] else phone, unit, label)
                    after = _number(key, numbers, queue)
                    _put(arcs, used, (source - 1, after, waiting, word, arc.weight, left, right))
                used += 1
            if state != ENDED and final[state] > IMPOSSIBLE / 2:
                ends[graph] = after = _number(ended, numbers, queue)
                _put(arcs, used, (source - 1, after, waiting, word, final[state], left, edge))
                used += 1
        offsets[graph + 1] = source
    return arcs[:used], offsets, ends
