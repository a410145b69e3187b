"""Find each utterance's best path, and in the same backward pass the words that compete with it.

The pass follows tokens from the end of a Viterbi trellis. At a node, each arc gets a share of the
token's weight that falls exponentially with how far the arc's best path is behind the best arc's.

Under a grammar, the shares add up to the token's weight, and tokens that meet are summed. So the
weights that cross a word's label add up to its posterior. In a closed set, the best arc keeps all
the weight, and of tokens that meet the heavier stays. So each alternative gets exactly the
likelihood of its best path, relative to the best of all.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy import uint64 as u64

from icefall_ext.kernels import simd
from icefall_ext.kernels.jit import inlined, kernel
from icefall_ext.kernels.ragged import Ragged
from icefall_ext.lang.graph import Graphs
from icefall_ext.search import trellis
from icefall_ext.search.native import NativeSearch
from icefall_ext.search.trellis import Beam, Graph, Pruning, Trellis, with_room
from icefall_ext.search.types import Paths, Scores

LEAST_WORD_WEIGHT, LEAST_ALTERNATIVE_WEIGHT = 0.005, 1e-4  # A lighter token is not followed.
TOKEN = np.dtype([("node", "i4"), ("suffix", "i4"), ("next", "i4"), ("weight", "f4")])
COMPETITOR = np.dtype([("frame", "i4"), ("label", "i4"), ("weight", "f4")])


class Suffixes(NamedTuple):
    """This is a trie of each closed set's alternatives, read from their last word.

    State n is the root of the closed set n. Word 0 stands for the start of the utterance.
    """

    keys: np.ndarray = np.zeros(0, np.int64)  # state << 32 | word, ascending
    # The next state, or ~n once only the set's alternative n is left.
    targets: np.ndarray = np.zeros(0, np.int64)

    @classmethod
    def of(cls, closed_sets: Iterable[Sequence[Sequence[int]]]) -> "Suffixes":
        states = [[(n, [0, *words]) for n, words in enumerate(own)] for own in closed_sets]
        keys, targets = [], []
        for state, alternatives in enumerate(states):  # The list grows as it is read.
            by_word = defaultdict(list)
            for number, words in alternatives:
                by_word[words.pop()].append((number, words))
            for word, left in sorted(by_word.items()):
                keys.append(state << 32 | word)
                if word and left[1:]:
                    targets.append(len(states))
                    states.append(left)
                else:
                    targets.append(~left[0][0])
        return cls(np.array(keys, np.int64), np.array(targets, np.int64))


class Rules(NamedTuple):
    word: np.ndarray  # (arcs,)
    suffixes: Suffixes  # empty under a grammar
    scale: np.float32  # from the scores of paths to log probabilities
    floor: np.float32
    first_token: np.ndarray  # (nodes,) -1 before and after a pass


def paths_and_competitors(
    search: NativeSearch, scores: Scores, suffixes: Suffixes, scale: float
) -> tuple[Paths, Ragged]:
    """Return what ``search.viterbi`` does, and each utterance's rows of ``COMPETITOR``.

    Their labels are words, or in a closed set the numbers of alternatives. A label may repeat.
    """
    graphs = search.graphs
    floor = LEAST_ALTERNATIVE_WEIGHT if len(suffixes.keys) else LEAST_WORD_WEIGHT
    none = np.full(np.diff(graphs.node_offsets).max(), -1, np.int32)
    rules = Rules(graphs.arcs.word, suffixes, np.float32(scale), np.float32(floor), none)
    totals, arcs, offsets, *found = _search(graphs, scores, search.pruning(scores), rules)
    return Paths(totals, Ragged(arcs, offsets)), Ragged(*found)


@inlined
def _best_arc(graph: Graph, rows: np.ndarray, row: int, node: int) -> tuple[int, np.float32]:
    best, chosen = -np.float32(np.inf), 0
    for arc in range(graph.first_arc[u64(node)], graph.first_arc[u64(node + 1)]):
        value = rows[u64(row + graph.source[u64(arc)])] + graph.weight[u64(arc)]
        if value > best:
            best, chosen = value, arc
    return chosen, best


@inlined
def _after(suffixes: Suffixes, state: int, word: int) -> int:
    key, low, high = np.int64(state) << 32 | word, 0, len(suffixes.keys) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if suffixes.keys[middle] < key else (low, middle)
    return suffixes.targets[low]


@inlined
def _add(
    tokens: np.ndarray, count: int, rules: Rules, node: int, suffix: int, weight: np.float32
) -> int:
    """Add weight to a node's waiting token, or make one. Return the number of tokens."""
    at = first = rules.first_token[u64(node)]
    while at >= 0 and (tokens[u64(at)].suffix != suffix or not tokens[u64(at)].weight):
        at = tokens[u64(at)].next
    if at >= 0:
        token = tokens[u64(at)]
        is_closed = len(rules.suffixes.keys) > 0
        token.weight = max(token.weight, weight) if is_closed else token.weight + weight
        return count
    token = tokens[u64(count)]
    token.node, token.suffix, token.next, token.weight = node, suffix, first, weight
    rules.first_token[u64(node)] = count
    return count + 1


@kernel
def _backward(
    graph: Graph,
    search: Beam,
    filled: Trellis,
    row: int,
    end: int,
    rules: Rules,
    root: int,
    path: np.ndarray,
) -> tuple[int, np.ndarray]:
    """Write the best path's arcs, last first. Return their number, and the competitors."""
    emitting, rows, source, weight = graph.emitting, filled.rows, graph.source, graph.weight
    word, suffixes, scale, floor, first_token = rules
    is_closed, pruned = len(suffixes.keys) > 0, len(filled.token_offsets) > 0
    reach, t = -np.float32(np.log(floor)) / scale, len(search.cutoffs) - 1
    tokens, found = np.empty(256, TOKEN), np.empty(256, COMPETITOR)
    count = used = length = 0
    best, whole = rows[row + end] + graph.final[end], np.float32(0)
    for k in range(
        filled.token_offsets[-1] - filled.token_offsets[-2] if pruned else len(graph.final)
    ):
        node = np.int64(filled.token_nodes[filled.token_offsets[-2] + k]) if pruned else k
        gap = best - rows[row + node] - graph.final[node]
        if gap < reach:
            tokens = with_room(tokens, count, count + 1)
            count = _add(tokens, count, rules, node, root, simd.exp(-gap * scale))
            whole += simd.exp(-gap * scale)
    for k in range(0 if is_closed else count):
        tokens[k].weight /= whole

    # The first ``carried`` tokens are those of the frame after the row in hand.
    at = carried = 0
    while True:
        while end >= emitting and (t or end != graph.start):
            path[u64(length)] = _best_arc(graph, rows, row, end)[0]
            end, length = np.int64(source[u64(path[u64(length)])]), length + 1
        while at < count:
            node, suffix, amount = tokens[at].node, tokens[at].suffix, tokens[at].weight
            at += 1
            if at > carried and node < emitting:
                continue
            tokens[at - 1].weight = 0
            low, high = graph.first_arc[u64(node)], graph.first_arc[u64(node + 1)]
            if count + high - low > len(tokens) or used + high - low >= len(found):
                tokens = with_room(tokens, count, count + high - low)
                found = with_room(found, used, used + high - low + 1)
            if not t and node == graph.start:
                if is_closed:
                    found[used].label, found[used].weight = ~_after(suffixes, suffix, 0), amount
                    found[used].frame, used = 0, used + 1
                continue
            chosen, best = _best_arc(graph, rows, row, node)
            left, whole = amount, np.float32(1)
            if not is_closed:
                # Within a phone only the best way is followed, as the others are the same word.
                if (
                    node < emitting
                    and high - low == 2
                    and max(source[u64(low)], source[u64(low + 1)]) < emitting
                ):
                    low = high
                for arc in range(low, high):
                    gap = best - (rows[u64(row + source[u64(arc)])] + weight[u64(arc)])
                    if gap < reach and arc != chosen:
                        whole += simd.exp(-gap * scale)
            # The best arc comes last, and takes the shares that are too light to follow.
            for k in range(low, high + 1):
                arc, share = chosen, left
                if k < high:
                    arc, gap = k, best - (rows[u64(row + source[u64(k)])] + weight[u64(k)])
                    if gap >= reach or k == chosen:
                        continue
                    share = amount / whole * simd.exp(-gap * scale)
                    if share < floor:
                        continue
                    left -= np.float32(0) if is_closed else share
                label, onward = np.int64(word[u64(arc)]), np.int64(suffix)
                if label and is_closed:
                    onward = _after(suffixes, suffix, label)
                if onward < 0 or (label and not is_closed):
                    found[used].label, found[used].weight = ~onward if is_closed else label, share
                    found[used].frame, used = t, used + 1
                if onward >= 0:
                    count = _add(tokens, count, rules, source[u64(arc)], onward, share)
        carried = 0
        for k in range(count):
            first_token[u64(tokens[k].node)] = -1
            if tokens[k].weight:
                tokens[carried] = tokens[k]
                carried += 1
        if not t:
            return length, found[:used]
        if pruned and search.earlier[t] >= 0:
            trellis.restore_block(graph, search, filled, t)
        t, at, count = t - 1, 0, carried
        row = trellis.spread(filled, t) if pruned else row - filled.width
        path[u64(length)] = _best_arc(graph, rows, row, end)[0]
        end, length = np.int64(source[u64(path[u64(length)])]), length + 1


@kernel
def _search(
    graphs: Graphs, scores: Scores, pruning: Pruning, rules: Rules
) -> tuple[np.ndarray, ...]:
    """Return the totals, the best paths' arcs and offsets, and the competitors and theirs."""
    count = len(scores.graph)
    totals, found = np.full(count, -np.inf), np.empty(0, COMPETITOR)
    offsets, bounds = np.zeros(count + 1, np.int64), np.zeros(count + 1, np.int64)
    arcs = np.empty((scores.frame_offsets[-1] + count) * (graphs.null_depth + 1), np.int32)
    for item in range(count):
        graph, search, filled, row, end = trellis.forward(
            graphs, scores, item, pruning, np.bool_(False)
        )
        offsets[item + 1], bounds[item + 1] = offsets[item], bounds[item]
        if end >= 0:
            totals[item] = filled.total + filled.rows[row + end] + graph.final[end]
            path, root = arcs[offsets[item] :], scores.graph[item]
            length, own = _backward(graph, search, filled, row, end, rules, root, path)
            for k in range(length // 2):
                path[k], path[length - 1 - k] = path[length - 1 - k], path[k]
            found = with_room(found, bounds[item], bounds[item] + len(own))
            for k in range(len(own)):
                found[bounds[item] + k] = own[k]
            offsets[item + 1] += length
            bounds[item + 1] += len(own)
        trellis.gather(filled)
    return totals, arcs[: offsets[-1]].copy(), offsets, found[: bounds[-1]], bounds
