"""Graphs whose arcs are whole phones: for transcripts, and with each phone's neighbours."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from icefall_ext.lang.lang_dir import POSITIONS, Lang
from icefall_ext.lang.topology import Topology
from icefall_ext.lang.tree import edge_context

EPSILON = -1
# source, target, unit or EPSILON, word or 0, log weight, left phone, right phone
Arc = tuple[int, int, int, int, float, int, int]


class PhoneGraph(NamedTuple):
    """State 0 is the start."""

    num_states: int
    arcs: list[Arc]
    finals: dict[int, float]  # log weights


def transcript_graph(lang: Lang, words: Sequence[int]) -> PhoneGraph:
    """Every pronunciation of the words, with optional silence. States are in order of time.

    A word labels its first phone.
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
            arcs += [
                (state, count, unit, 0, taken, 0, 0),
                (state, count, EPSILON, 0, skipped, 0, 0),
            ]
            state, count = count, count + 1
    return PhoneGraph(count, arcs, {state: 0.0})


def with_context(graph: PhoneGraph, topology: Topology) -> PhoneGraph:
    """The same paths with both neighbours on each arc, across words too.

    A phone, and its word label, wait in the state until the next phone is known. Silence has no
    context and need not wait.
    """
    leaving = defaultdict(list)
    for arc in graph.arcs:
        leaving[arc[0]].append(arc)
    edge, silent = edge_context(topology), topology.is_silence.tolist()
    start, end = (0, edge, EPSILON, 0), (-1, edge, EPSILON, 0)
    numbers, queue = {start: 0}, [start]
    arcs: list[Arc] = []
    finals = {}

    def number(key: tuple[int, int, int, int]) -> int:
        if key not in numbers:
            numbers[key] = len(queue)
            queue.append(key)
        return numbers[key]

    for source, (state, left, waiting, word) in enumerate(queue):
        phone = left if waiting == EPSILON else waiting // POSITIONS
        if waiting != EPSILON and silent[phone]:
            arcs.append(
                (source, number((state, phone, EPSILON, 0)), waiting, word, 0.0, edge, edge)
            )
            continue
        for _, target, unit, label, weight, _, _ in leaving[state]:
            if unit == EPSILON:
                after = number((target, left, waiting, label or word))
                arcs.append((source, after, EPSILON, word if label else 0, weight, edge, edge))
            else:
                right = unit // POSITIONS
                after = number((target, edge if silent[right] else phone, unit, label))
                arcs.append((source, after, waiting, word, weight, left, right))
        if state in graph.finals:
            arcs.append((source, number(end), waiting, word, graph.finals[state], left, edge))
            finals[numbers[end]] = 0.0
    return PhoneGraph(len(queue), arcs, finals)
