"""Find the best words under many language model weights and penalties, from one search.

The search runs with the median setting. A backward pass then visits its lattice: the nodes whose
best path is nearly as good as the best of all. Each of them carries a vector with a lane for each
setting. A lane holds the score of the best way to the end under that setting, less the search's
best score, and a second vector holds the link to the first word on that way.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy import uint32 as u32
from numpy import uint64 as u64

from icefall_ext.kernels import simd
from icefall_ext.kernels.jit import LANES, inlined, kernel
from icefall_ext.kernels.ragged import Ragged
from icefall_ext.lang.graph import Graphs
from icefall_ext.search import trellis
from icefall_ext.search.native import NativeSearch
from icefall_ext.search.trellis import NEVER, POSSIBLE, Beam, Graph, Pruning, Trellis, with_room
from icefall_ext.search.types import Scores

Setting = tuple[float, float]  # the language model weight and the word penalty
LEAST_LATTICE_BEAM = 40.0  # nats
GRAMMAR_SPREAD = 6.0  # nats by which the grammar may prefer one competing word to another


class Changes(NamedTuple):
    """This says how each setting's scores differ from those of the search."""

    grammar: np.ndarray  # (arcs,) the weights before scaling
    final: np.ndarray  # (nodes,)
    word: np.ndarray  # (arcs,)
    scale: np.ndarray  # (settings, padded to whole vectors) added to the grammar's factor
    bonus: np.ndarray  # the same shape, added for each word
    beam: float  # of the lattice, in nats


class Alive(NamedTuple):
    """This says which nodes have tokens, in the even rows and in the odd ones."""

    places: np.ndarray  # (2, nodes) of the tokens
    bits: np.ndarray  # (2, words of 64 bits) from the last node to the first
    counts: np.ndarray  # (2,)


def median_setting(settings: Sequence[Setting]) -> Setting:
    weights, penalties = (sorted(column) for column in zip(*settings, strict=True))
    return weights[len(weights) // 2], penalties[len(penalties) // 2]


class Sweep:
    """This rescores a search of one graph under the median setting. Threads may share it."""

    def __init__(self, graphs: Graphs, search: NativeSearch, settings: Sequence[Setting]) -> None:
        self._search, self._count = search, len(settings)
        lanes = -(-len(settings) // LANES) * LANES
        weights, penalties = np.resize(np.array(settings, np.float32), (lanes, 2)).T
        weight, penalty = map(np.float32, median_setting(settings))
        scale, bonus = weights - weight, weight * penalty - weights * penalties
        beam = LEAST_LATTICE_BEAM + float((GRAMMAR_SPREAD * abs(scale) + abs(bonus)).max())
        self._changes = Changes(
            graphs.arcs.weight, graphs.nodes.final, graphs.arcs.word, scale, bonus, beam
        )

    def best_words(self, scores: Scores) -> list[tuple[np.ndarray, Ragged]]:
        """Return the totals and the words of the utterances, for each setting."""
        search, lanes = self._search, len(self._changes.scale)
        totals, *found = _sweep(search.graphs, scores, search.pruning(scores), self._changes)
        words, first = Ragged(*found), lanes * np.arange(len(totals))
        return [(totals[:, lane], words.take(first + lane)) for lane in range(self._count)]


@inlined
def _offer(
    tokens: np.ndarray,
    source: int,
    target: int,
    changes: Changes,
    arc: int,
    slack: float,
    link: int,
) -> bool:
    """Offer the token at ``target`` the way on through an arc. Tell whether any lane took it."""
    grammar, _, word, scale, bonus, _ = changes
    lanes, taken = len(scale), 0
    for k in range(0, lanes, LANES):
        value = simd.multiply_add(grammar[u64(arc)], simd.load(scale, k), -slack)
        value = simd.add(value, simd.load(tokens, source + k))
        onward = simd.load(tokens, source + lanes + k)
        if word[u64(arc)]:
            value, onward = simd.add(value, simd.load(bonus, k)), simd.filled(link)
        best, own = simd.load(tokens, target + k), simd.load(tokens, target + lanes + k)
        taken |= simd.lanes_above(simd.subtract(value, best), np.float32(0))
        simd.store(tokens, target + lanes + k, simd.where_greater(value, best, onward, own))
        simd.store(tokens, target + k, simd.maximum(value, best))
    return taken != 0


@inlined
def _token_of(node: int, parity: int, alive: Alive, tokens: np.ndarray, lanes: int) -> int:
    """Return where a node's token starts, in the even or the odd row. Make it if it is new."""
    places, bits, counts = alive
    backwards = u64(places.shape[1] - 1 - node)
    word, bit = backwards >> u64(6), u64(1) << (backwards & u64(63))
    if not bits[u64(parity), word] & bit:
        bits[u64(parity), word] |= bit
        at = (2 * counts[u64(parity)] + parity) * (2 * lanes + 1)
        places[u64(parity), u64(node)], counts[u64(parity)] = at, counts[u64(parity)] + 1
        for k in range(0, lanes, LANES):
            simd.store(tokens, at + k, simd.filled(NEVER))
            simd.store(tokens, at + lanes + k, simd.filled(0))
        tokens[u64(at + 2 * lanes)] = -NEVER
    return places[u64(parity), u64(node)]  # type: ignore[no-any-return]


@kernel
def _backward(
    graph: Graph, search: Beam, filled: Trellis, row: int, end: int, changes: Changes, alive: Alive
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the start's token, each link's word, and each link's vector of next links.

    A token holds its scores, its links, and by how much its best path falls short of the search's.
    """
    emitting, size, rows = graph.emitting, len(graph.final), filled.rows
    first_arc, source, weight = graph.first_arc, graph.source, graph.weight
    lanes, pruned, (places, bits, counts) = len(changes.scale), len(filled.token_offsets) > 0, alive
    width, t = 2 * lanes + 1, len(search.cutoffs) - 1
    tokens, start = np.empty(2 * width, np.float32), np.empty(width, np.float32)
    words, links, used = np.empty(1, np.int32), np.empty(lanes, np.float32), 1  # 0 ends a chain
    counts[0] = counts[1] = 0
    for node in range(size):
        deficit = rows[row + end] + graph.final[end] - rows[row + node] - graph.final[node]
        if deficit <= changes.beam:
            tokens = with_room(tokens, len(tokens), 2 * (counts[t & 1] + 1) * width)
            at = _token_of(node, t & 1, alive, tokens, lanes)
            for k in range(lanes):
                tokens[at + k] = changes.scale[k] * changes.final[node] - deficit
            tokens[at + 2 * lanes] = deficit
    # Each row's nodes are visited from the last: first the null ones, and then the emitting ones.
    word, before, parity = 0, t, t & 1
    while True:
        while word < bits.shape[1] and not bits[u64(parity), u64(word)]:
            word += 1
        if word == bits.shape[1]:
            if before == t:
                return start, words, links
            counts[parity], t, word, parity = 0, before, 0, before & 1
            continue
        left = bits[u64(parity), u64(word)]
        bits[u64(parity), u64(word)] = left & (left - u64(1))
        node = size - 1 - 64 * word - simd.lowest_bit(left)
        at = places[u64(parity), u64(node)]
        if not t and node == graph.start:
            for k in range(width):
                start[k] = tokens[at + k]
            continue
        if node < emitting and before == t:
            if pruned and search.earlier[t] >= 0:
                trellis.restore_block(graph, search, filled, t)
            before = t - 1
            row = trellis.spread(filled, before) if pruned else row - filled.width
        low, high, best = first_arc[u32(node)], first_arc[u32(node + 1)], POSSIBLE
        if (needed := 2 * (max(counts[0], counts[1]) + high - low) * width) > len(tokens):
            tokens = with_room(tokens, len(tokens), needed)
        if used + high - low > len(words):
            words = with_room(words, used, used + high - low)
            links = with_room(links, used * lanes, len(words) * lanes)
        for arc in range(low, high):
            best = simd.maximum(best, rows[u64(row + source[u64(arc)])] + weight[u64(arc)])
        for arc in range(low, high):
            slack = best - (rows[u64(row + source[u64(arc)])] + weight[u64(arc)])
            deficit = tokens[u64(at + 2 * lanes)] + slack
            if deficit > changes.beam:
                continue
            to = _token_of(source[u64(arc)], before & 1, alive, tokens, lanes)
            tokens[u64(to + 2 * lanes)] = min(tokens[u64(to + 2 * lanes)], deficit)
            if _offer(tokens, at, to, changes, arc, slack, used) and changes.word[u64(arc)]:
                words[u64(used)] = changes.word[u64(arc)]
                for k in range(0, lanes, LANES):
                    simd.store(links, used * lanes + k, simd.load(tokens, at + lanes + k))
                used += 1


@kernel
def _sweep(
    graphs: Graphs, scores: Scores, pruning: Pruning, changes: Changes
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the totals (utterances, lanes), the words of each of those, and their offsets."""
    count, lanes, size = len(scores.graph), len(changes.scale), len(changes.final)
    totals, offsets = np.full((count, lanes), -np.inf), np.zeros(count * lanes + 1, np.int64)
    bits = np.zeros((2, size // 64 + 1), np.uint64)
    alive = Alive(np.empty((2, size), np.int64), bits, np.empty(2, np.int64))
    found, used = np.empty(0, np.int32), 0
    for item in range(count):
        graph, search, filled, row, end = trellis.forward(
            graphs, scores, item, pruning, np.bool_(False)
        )
        for lane in range(lanes):
            offsets[item * lanes + lane + 1] = used
        if end >= 0:
            best = filled.total + filled.rows[row + end] + graph.final[end]
            start, words, links = _backward(graph, search, filled, row, end, changes, alive)
            for lane in range(lanes):
                totals[item, lane], link = best + start[lane], int(start[lanes + lane])
                while link:
                    found = with_room(found, used, used + 1)
                    found[used], link, used = words[link], int(links[link * lanes + lane]), used + 1
                offsets[item * lanes + lane + 1] = used
        trellis.gather(filled)
    return totals, found[:used], offsets
