"""These are the kernels of the native search.

A forward pass fills a trellis: row t holds each node's score after t frames, less a constant of
the row. It is either exact, over every node in vectors, or keeps only the tokens within a beam.
Either one maximises (Viterbi) or sums. The backward passes need no back pointers and no frame
scores: the arcs into a node share its posterior in proportion to source score plus arc weight.

Past a limit of tokens, the forward pass keeps only a checkpoint row of each block of frames. A
backward pass computes each block again as it gets there, so long utterances need little memory.

Indices are cast to unsigned, which spares numba's test for negative ones.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint32 as u32
from numpy import uint64 as u64

from icefall_ext.kernels import simd
from icefall_ext.kernels.jit import LANES, inlined, kernel
from icefall_ext.lang.graph import IMPOSSIBLE, Graphs
from icefall_ext.search.types import Scores
from icefall_ext.search.windows import Windows, score_at, windows_on

NEVER = np.float32(IMPOSSIBLE)
POSSIBLE = np.float32(IMPOSSIBLE / 2)
ONE = np.float32(1)
NEGLIGIBLE = np.float32(17)  # nats, below float32's precision
AHEAD = 12  # tokens; in a large graph, most of the time goes to waiting for memory
MOST_TOKENS = 16_000_000  # of 8 bytes, in a block
MOST_PDFS = 128  # in a frame's posteriors, if its trellis is larger than a block


class Outgoing(NamedTuple):
    """This holds a graph's arcs, sorted by source."""

    first: np.ndarray
    target: np.ndarray
    weight: np.ndarray


class HmmBeam(NamedTuple):
    """In an exact pass along a chain of HMMs, this drops whole HMMs outside the active ones."""

    widths: np.ndarray = np.zeros(0)  # in nats, tried in turn; after the last, nothing is pruned
    begins: np.ndarray = np.zeros(0, bool)  # (nodes,) whether an HMM begins here; true for nulls
    needed: np.ndarray = np.zeros(0, np.int64)  # (nodes,) the fewest frames after its HMM


class Pruning(NamedTuple):
    """This says how each utterance of a batch is searched, and holds the memory for that."""

    beams: np.ndarray  # in nats; 0 for an exact search
    max_active: int
    outgoing: Outgoing
    hmm_beam: HmmBeam
    exact_rows: np.ndarray  # for the largest exact trellis
    beam_rows: np.ndarray  # two rows of NEVER, for the largest graph under a beam
    most_tokens: int


class Graph(NamedTuple):
    """This is one graph's part of the arrays. ``first_arc`` indexes the arcs of all graphs."""

    emitting: int
    start: int
    first_arc: np.ndarray
    source: np.ndarray
    target: np.ndarray
    weight: np.ndarray
    final: np.ndarray
    pdf: np.ndarray
    column: np.ndarray
    begins: np.ndarray
    needed: np.ndarray


class Beam(NamedTuple):
    """This holds what one utterance's rows are computed from under a beam, and its checkpoints."""

    outgoing: Outgoing
    windows: Windows
    summing: bool
    width: float  # in nats
    max_active: int
    most_tokens: int
    cutoffs: np.ndarray  # (frames + 1,) the least score that each row kept
    earlier: np.ndarray  # (frames + 1,) at a checkpoint, the checkpoint before it; elsewhere -1


class Trellis(NamedTuple):
    """In an exact search, row t starts at ``rows[origin + t * width]``, and there are no tokens.

    Under a beam, ``rows`` has room for two rows, which are filled from the tokens on demand.
    """

    total: float  # the constants of all rows
    rows: np.ndarray
    origin: int
    width: int
    token_offsets: np.ndarray
    token_nodes: np.ndarray
    token_scores: np.ndarray


@inlined
def _combine(a: np.float32, b: np.float32, summing: bool) -> np.float32:
    if summing and abs(a - b) < NEGLIGIBLE and a > POSSIBLE:
        return simd.log_add(a, b)
    return simd.maximum(a, b)


@kernel
def with_room(array: np.ndarray, used: int, needed: int) -> np.ndarray:
    if needed <= len(array):
        return array
    larger = np.empty(2 * needed, array.dtype)
    for index in range(used):
        larger[u64(index)] = array[u64(index)]
    return larger


@kernel
def _exact_forward(
    graph: Graph,
    windows: Windows,
    frames: int,
    summing: bool,
    hmm_beam: float,
    rows: np.ndarray,
) -> Trellis:
    """Fill a trellis with the scores of all nodes.

    ``rows`` has room for frames + 5 rows, of which the first two hold the arc weights that the
    vector loop reads.
    """
    emitting, source, target, weight = graph.emitting, graph.source, graph.target, graph.weight
    width = -(-len(graph.final) // LANES) * LANES
    stay = simd.aligned(rows)
    step, origin = stay + width, stay + 3 * width
    for index in range(stay, origin + width):
        rows[u64(index)] = NEVER
    # Self loops and arcs from the node before are done in vectors, and the others one by one.
    first_arc = graph.first_arc
    room = first_arc[emitting] - first_arc[0]
    ends, weights = np.empty((room, 2), np.uint32), np.empty(room, np.float32)
    count = 0
    for arc in range(first_arc[0], first_arc[emitting]):
        distance = target[arc] - source[arc]
        slot = stay + distance * width + target[arc]
        if 0 <= distance <= 1 and rows[slot] == NEVER:
            rows[slot] = weight[arc]
        else:
            ends[count, 0], ends[count, 1], weights[count] = source[arc], target[arc], weight[arc]
            count += 1

    rows[origin + graph.start] = 0
    total, begins, needed, column = 0.0, graph.begins, graph.needed, graph.column
    low, high = 0, emitting  # the emitting nodes that may be alive
    for t in range(frames + 1):
        now = origin + t * width
        if t:
            before, high = now - width, min(high + 1, emitting)
            peaks = simd.filled(NEVER)
            for j in range(0, width, LANES):
                both = simd.filled(NEVER)
                if low < j + LANES and j < high:
                    stayed = simd.add(simd.load(rows, before + j), simd.load(rows, stay + j))
                    stepped = simd.add(simd.load(rows, before + j - 1), simd.load(rows, step + j))
                    both = (
                        simd.log_add(stayed, stepped) if summing else simd.maximum(stayed, stepped)
                    )
                    peaks = simd.maximum(peaks, both)
                simd.store(rows, now + j, both)
            best = simd.largest(peaks)
            for k in range(count):
                value = rows[u64(before + ends[u64(k), 0])] + weights[u64(k)]
                if value > POSSIBLE:
                    node = np.int64(ends[u64(k), 1])
                    rows[u64(now + node)] = _combine(rows[u64(now + node)], value, summing)
                    best, high = simd.maximum(best, value), max(high, node + 1)
            if hmm_beam and t > 1:
                cutoff, first, last = best - hmm_beam, low, high
                while first < last and (
                    needed[u64(first)] > frames - t or rows[u64(now + first)] < cutoff
                ):
                    first += 1
                while first < last and rows[u64(now + last - 1)] < cutoff:
                    last -= 1
                while not begins[u64(first)]:
                    first -= 1
                while last < high and not begins[u64(last)]:
                    last += 1
                for node in range(low, first):
                    rows[u64(now + node)] = NEVER
                for node in range(last, high):
                    rows[u64(now + node)] = NEVER
                low, high = first, last
            if best < POSSIBLE:
                best = np.float32(0)
            total += best
            for node in range(low, high):
                rows[u64(now + node)] += score_at(windows, column[u64(node)], t - 1) - best
        for node in range(emitting, len(first_arc) - 1):
            score = rows[u64(now + node)]
            for arc in range(first_arc[u64(node)], first_arc[u64(node + 1)]):
                score = _combine(
                    score, rows[u64(now + source[u64(arc)])] + weight[u64(arc)], summing
                )
            rows[u64(now + node)] = score
    return Trellis(
        total, rows, origin, width, np.empty(0, np.int64), np.empty(0, np.int32), rows[:0]
    )


@kernel
def _raised_cutoff(
    scores: np.ndarray, cutoff: np.float32, best: np.float32, most: int
) -> np.float32:
    """Estimate from a histogram the score that only ``most`` tokens reach."""
    bins = np.zeros(256, np.int64)
    step = np.float32(max((best - cutoff) / 255, 1e-6))
    for score in scores:
        bins[u64(np.int32(min((best - score) / step, np.float32(255))))] += 1
    for k in range(255):
        most -= bins[k]
        if most < 0:
            return np.float32(best - max(k, 1) * step)
    return cutoff


@kernel
def _beam_forward(
    graph: Graph,
    search: Beam,
    rows: np.ndarray,
    tokens: tuple[np.ndarray, np.ndarray, np.ndarray],
    start: int,
    stop: int,
) -> Trellis:
    """Fill the rows from ``start`` to before ``stop`` with the tokens within a beam.

    ``rows`` has room for two rows, and holds NEVER before and after the call.
    """
    outgoing, windows, summing, beam, max_active, most_tokens, cutoffs, earlier = search
    emitting, width, frames = graph.emitting, len(graph.final), len(cutoffs) - 1
    first, target, weight, column = outgoing.first, outgoing.target, outgoing.weight, graph.column
    waiting = np.zeros(width // 64 + 2, np.uint64)  # a bit for each null node that was reached
    waiting[-1] = 1  # and one that ends the scan
    reached, count = np.empty(emitting + 1, np.uint32), 0  # the next row's emitting nodes
    offsets, nodes, values = tokens
    used, total, checkpoint = offsets[start], 0.0, max(start - 1, 0)
    cutoff = cutoffs[start - 1] if start else np.float32(-beam)
    if not start:
        rows[graph.start] = 0
        waiting[graph.start >> 6] = u64(1) << u64(graph.start & 63)
    # The row before ``start`` is there already, and only passes its tokens on.
    for t in range(checkpoint, stop):
        if t > checkpoint + 1 and used - offsets[checkpoint + 1] > most_tokens:
            # The last row becomes a checkpoint, and takes the place of the block that it ends.
            used = kept = offsets[checkpoint + 1]
            for token in range(offsets[t - 1], offsets[t]):
                nodes[used], values[used] = nodes[token], values[token]
                used += 1
            offsets[t - 1], offsets[t] = kept, used
            earlier[t - 1], checkpoint = checkpoint, t - 1
        if t >= start and used + width > len(nodes):
            nodes = with_room(nodes, used, used + max(width, 4096))
            values = with_room(values, used, used + max(width, 4096))
        token = offsets[t]
        if t >= max(start, 1):
            best = NEVER
            for k in range(count):
                to = reached[u64(k)]
                values[u64(used + k)] = score = rows[to] + score_at(windows, column[to], t - 1)
                rows[to], best = NEVER, simd.maximum(best, score)
            cutoff = np.float32(max(best - beam, POSSIBLE / 2))
            if count > max_active:
                cutoff = _raised_cutoff(values[used : used + count], cutoff, best, max_active)
            for k in range(count):
                score = values[u64(token + k)]
                nodes[u64(used)], values[u64(used)] = reached[u64(k)], score - best
                used += score >= cutoff
            total, cutoff, count = total + best, cutoff - best, 0
        to_null = -NEVER if t < start else POSSIBLE / np.float32(2) if t == frames else cutoff
        # Null nodes join the row in their order, each once all arcs into it have been followed.
        word = emitting >> 6
        while True:
            if token == used:
                while not waiting[u64(word)]:
                    word += 1
                if word == len(waiting) - 1:
                    break
                bits = waiting[u64(word)]
                waiting[u64(word)] = bits & (bits - u64(1))
                null = 64 * word + simd.lowest_bit(bits)
                nodes[u64(used)], values[u64(used)] = null, rows[u64(null)]
                rows[u64(null)] = NEVER
                used += 1
            node, score = u32(nodes[u64(token)]), values[u64(token)]
            if token + 2 * AHEAD < used:
                simd.prefetch(first, nodes[u64(token + 2 * AHEAD)])
                ahead = first[u32(nodes[u64(token + AHEAD)])]
                simd.prefetch(target, ahead)
                simd.prefetch(weight, ahead)
            token += 1
            # Null nodes fan out into words, most of which the grammar alone rules out.
            to_emitting = cutoff if node >= emitting else POSSIBLE
            # This loop has no branches, as the processor could not predict them.
            for arc in range(first[node], first[u64(node) + u64(1)]):
                to, value = u32(target[u64(arc)]), score + weight[u64(arc)]
                emits, old = to < emitting, rows[to]
                taken = value >= simd.select(emits, to_emitting, to_null)
                rows[to] = _combine(old, simd.select(taken, value, NEVER), summing)
                reached[u64(count)] = to
                count += emits & taken & (old == NEVER)
                waiting[to >> u32(6)] |= u64(taken & (not emits)) << u64(to & u32(63))
        offsets[t + 1], cutoffs[t] = used, cutoff
    for k in range(count):
        rows[reached[u64(k)]] = NEVER
    return Trellis(total, rows, 0, width, offsets, nodes, values)


@kernel
def restore_block(graph: Graph, search: Beam, trellis: Trellis, t: int) -> None:
    """Compute the rows before the checkpoint t again, where they lay. Later rows are lost."""
    for index in range(2 * trellis.width):
        trellis.rows[index] = NEVER
    tokens = (trellis.token_offsets, trellis.token_nodes, trellis.token_scores)
    _beam_forward(graph, search, trellis.rows, tokens, search.earlier[t] + 1, t)


@kernel
def spread(trellis: Trellis, t: int) -> int:
    """Write the tokens of row t over those of row t + 2, and return where that row starts."""
    offsets, base = trellis.token_offsets, (t & 1) * trellis.width
    if t + 3 < len(offsets):
        for token in range(offsets[t + 2], offsets[t + 3]):
            trellis.rows[u64(base + trellis.token_nodes[u64(token)])] = NEVER
    for token in range(offsets[t], offsets[t + 1]):
        trellis.rows[u64(base + trellis.token_nodes[u64(token)])] = trellis.token_scores[u64(token)]
    return base


@kernel
def gather(trellis: Trellis) -> None:
    """Reset the rows that can still be spread: the last, or after a backward pass the first."""
    offsets = trellis.token_offsets
    for t in (0, 1, len(offsets) - 2):
        if 0 <= t < len(offsets) - 1:
            for token in range(offsets[t], offsets[t + 1]):
                trellis.rows[(t & 1) * trellis.width + trellis.token_nodes[token]] = NEVER


@kernel
def forward(
    graphs: Graphs, scores: Scores, item: int, pruning: Pruning, summing: bool
) -> tuple[Graph, Beam, Trellis, int, int]:
    """Return an utterance's graph, beam and trellis, its last row's start, and its end or -1."""
    beams, max_active, outgoing, hmm_beam, exact_rows, beam_rows, most_tokens = pruning
    number, beam = scores.graph[item], beams[item]
    low, high = graphs.node_offsets[number], graphs.node_offsets[number + 1]
    graph = Graph(
        graphs.num_emitting[number],
        graphs.start[number],
        graphs.first_arc[low : high + 1],
        graphs.arcs.source,
        graphs.arcs.target,
        graphs.arcs.weight,
        graphs.nodes.final[low:high],
        graphs.nodes.pdf[low:high],
        graphs.column[low:high],
        hmm_beam.begins[low:high],
        hmm_beam.needed[low:high],
    )
    windows = windows_on(graphs, scores, item)
    frames = scores.frame_offsets[item + 1] - scores.frame_offsets[item]
    leaving = Outgoing(outgoing.first[low : high + 1], outgoing.target, outgoing.weight)
    cutoffs, earlier = np.empty(frames + 1, np.float32), np.empty(frames + 1, np.int64)
    nodes, token_scores = np.empty(0, np.int32), np.empty(0, np.float32)
    attempt = 0
    while True:
        for t in range(frames + 1):
            earlier[t] = -1
        search = Beam(leaving, windows, summing, beam, max_active, most_tokens, cutoffs, earlier)
        if beam:
            room = (np.zeros(frames + 2, np.int64), nodes, token_scores)
            trellis = _beam_forward(graph, search, beam_rows, room, np.int64(0), frames + 1)
            nodes, token_scores = trellis.token_nodes, trellis.token_scores
            last = spread(trellis, frames)
        else:
            width = hmm_beam.widths[attempt] if attempt < len(hmm_beam.widths) else 0.0
            trellis = _exact_forward(graph, windows, frames, summing, width, exact_rows)
            last = trellis.origin + frames * trellis.width
        best, end = POSSIBLE / 2, -1
        tokens = trellis.token_offsets
        for k in range(tokens[-1] - tokens[-2] if beam else high - low):
            node = np.int64(trellis.token_nodes[tokens[-2] + k]) if beam else k
            if trellis.rows[last + node] + graph.final[node] > best:
                best, end = trellis.rows[last + node] + graph.final[node], node
        attempt += 1
        if end >= 0 or attempt > (2 if beam else len(hmm_beam.widths)):
            return graph, search, trellis, last, end
        gather(trellis)
        beam, max_active = beam * (4 if attempt == 1 else 1e6), max_active * 2


@kernel
def viterbi(
    graphs: Graphs, scores: Scores, pruning: Pruning
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each utterance's best score, the arcs of all best paths, and each path's offset."""
    beams, used = pruning.beams, 0
    totals, offsets = np.full(len(beams), -np.inf), np.zeros(len(beams) + 1, np.int64)
    arcs = np.empty((scores.frame_offsets[-1] + len(beams)) * (graphs.null_depth + 1), np.int32)
    source, weight = graphs.arcs.source, graphs.arcs.weight
    for item in range(len(beams)):
        graph, search, trellis, row, node = forward(graphs, scores, item, pruning, np.bool_(False))
        if node >= 0:
            rows, first_arc = trellis.rows, graph.first_arc
            totals[item] = trellis.total + rows[row + node] + graph.final[node]
            t = scores.frame_offsets[item + 1] - scores.frame_offsets[item]
            while t or node != graph.start:
                if node < graph.emitting:
                    if beams[item] and search.earlier[t] >= 0:
                        restore_block(graph, search, trellis, t)
                    t -= 1
                    row = spread(trellis, t) if beams[item] else row - trellis.width
                best, chosen = -np.float32(np.inf), 0
                for arc in range(first_arc[u64(node)], first_arc[u64(node + 1)]):
                    value = rows[u64(row + source[u64(arc)])] + weight[u64(arc)]
                    if value > best:
                        best, chosen = value, arc
                arcs[u64(used)] = chosen
                used += 1
                node = source[u64(chosen)]
            for k in range((used - offsets[item]) // 2):
                early, late = offsets[item] + k, used - 1 - k
                arcs[early], arcs[late] = arcs[late], arcs[early]
        offsets[item + 1] = used
        gather(trellis)
    return totals, arcs[:used].copy(), offsets


@kernel
def _sum_by_pdf(pdfs: np.ndarray, weights: np.ndarray, sums: np.ndarray) -> int:
    """Sum a frame's posteriors by pdf in place, keep the largest, and return how many those are.

    ``sums`` has an entry for each pdf, and holds zeros before and after the call.
    """
    count, whole = 0, np.float32(0)
    for k in range(len(pdfs)):
        pdfs[count] = pdf = pdfs[k]
        count += sums[pdf] == 0
        sums[pdf] += weights[k]
        whole += weights[k]
    for k in range(count):
        weights[k], sums[pdfs[k]] = sums[pdfs[k]], 0
    least = np.float32(1e-6)
    while count > MOST_PDFS:
        excess, kept = count - MOST_PDFS, 0
        for k in range(count):
            if weights[k] < least and k - kept < excess:
                continue
            pdfs[kept], weights[kept] = pdfs[k], weights[k]
            kept += 1
        count, least = kept, least * np.float32(1.5)
    left = np.float32(0)
    for k in range(count):
        left += weights[k]
    for k in range(count):
        weights[k] *= whole / left
    return count


@kernel
def _backward(
    graph: Graph,
    search: Beam,
    sums: np.ndarray,
    trellis: Trellis,
    row: int,
    first_frame: int,
    frames: int,
    floor: float,
    counts: np.ndarray,
    out: tuple[np.ndarray, np.ndarray, np.ndarray],
    used: int,
) -> tuple[float, int]:
    """Append an utterance's posteriors to ``out``. Return its last row's total, and ``used``.

    Unless ``sums`` is empty, each frame's posteriors are summed by pdf in it.
    """
    emitting, size, rows = graph.emitting, len(graph.final), trellis.rows
    first_arc, source, weight, pdf = graph.first_arc, graph.source, graph.weight, graph.pdf
    out_frame, out_pdf, out_weight = out
    pruned = len(trellis.token_offsets) > 0
    mass = np.zeros(size, np.float32)  # posteriors of the row in hand
    active = np.empty(size + 1, np.int32)  # its emitting nodes with any
    shares = np.empty(first_arc[-1] - first_arc[0], np.float32)
    ending = NEVER
    for node in range(size):
        ending = _combine(ending, rows[row + node] + graph.final[node], np.bool_(True))
    count = 0
    for node in range(size):
        gap = rows[row + node] + graph.final[node] - ending
        if gap > -2 * NEGLIGIBLE:
            mass[node] = simd.exp(min(gap, 0))
            active[count] = node
            count += node < emitting
    null, lowest_null = size - 1, emitting  # the null nodes that may have any

    t, entry, row_start, least = frames, used, used, np.float32(0.1 * floor + 1e-30)
    while True:
        # Pass on the posterior of a frame's emitting node, or else of the last null node.
        if entry < used:
            node, amount = out_pdf[u64(entry)], out_weight[u64(entry)]
            out_pdf[u64(entry)] = pdf[u32(node)]
            entry += 1
        elif null >= lowest_null:
            node, amount = null, mass[u64(null)]
            mass[u64(null)] = 0
            null -= 1
            if amount <= floor:
                continue
        else:
            if len(sums):
                own = slice(row_start, used)
                used = row_start + _sum_by_pdf(out_pdf[own], out_weight[own], sums)
                entry = row_start = used
            if not t:
                return trellis.total + ending, used
            if pruned and search.earlier[t] >= 0:
                restore_block(graph, search, trellis, t)
            t -= 1
            row = spread(trellis, t) if pruned else row - trellis.width
            row_mass = np.float32(0)
            for k in range(count):
                row_mass += mass[u32(active[u64(k)])]
            for k in range(count):
                node = active[u64(k)]
                amount = mass[u32(node)] / row_mass
                mass[u32(node)] = 0
                out_frame[u64(used)], out_pdf[u64(used)] = first_frame + t, node
                out_weight[u64(used)] = amount
                used += amount > floor
            count, null, lowest_null = 0, -1, size
            continue

        low, high = first_arc[u32(node)], first_arc[u32(node + 1)]
        # Most states have two arcs in. Only the start can have posterior that none of them brought.
        if high - low == 2 and node != graph.start:
            gap = rows[u64(row + source[u64(low)])] + weight[u64(low)]
            gap -= rows[u64(row + source[u64(low + 1)])] + weight[u64(low + 1)]
            lesser = simd.exp(-abs(gap)) if abs(gap) < 2 * NEGLIGIBLE else np.float32(0)
            shares[0], shares[1] = (lesser, ONE) if gap < 0 else (ONE, lesser)
            whole = ONE + lesser
        else:
            best, whole = POSSIBLE, np.float32(0)
            for arc in range(low, high):
                shares[u64(arc - low)] = rows[u64(row + source[u64(arc)])] + weight[u64(arc)]
                best = simd.maximum(best, shares[u64(arc - low)])
            for k in range(high - low):
                gap = shares[u64(k)] - best
                shares[u64(k)] = simd.exp(gap) if gap > -2 * NEGLIGIBLE else 0
                whole += shares[u64(k)]
        amount /= whole
        for arc in range(low, high):
            share = amount * shares[u64(arc - low)]
            if share > least:
                counts[u64(arc)] += share
                before = source[u64(arc)]
                if before >= emitting:
                    null, lowest_null = max(null, before), min(lowest_null, before)
                else:
                    active[u64(count)] = before
                    count += mass[u32(before)] == 0
                mass[u32(before)] += share


@kernel
def forward_backward(
    graphs: Graphs, scores: Scores, pruning: Pruning, floor: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return each utterance's total, the occupancy's frames, pdfs and weights, and arc counts."""
    beams, used = pruning.beams, 0
    totals, counts = np.full(len(beams), -np.inf), np.zeros(len(graphs.arcs.weight))
    where, pdfs, weights = np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0, np.float32)
    for item in range(len(beams)):
        graph, search, trellis, row, end = forward(graphs, scores, item, pruning, np.bool_(True))
        if end >= 0:
            first = scores.frame_offsets[item]
            frames = scores.frame_offsets[item + 1] - first
            entries = trellis.token_offsets[-1] if beams[item] else frames * graph.emitting
            large, num_pdfs = entries > pruning.most_tokens, 0
            for t in range(frames + 1):
                large |= search.earlier[t] >= 0
            if large:
                entries = frames * MOST_PDFS + graph.emitting
                for pdf in graph.pdf:
                    num_pdfs = max(num_pdfs, pdf + 1)
            most, sums = used + 1 + entries, np.zeros(num_pdfs, np.float32)
            where, pdfs = with_room(where, used, most), with_room(pdfs, used, most)
            weights = with_room(weights, used, most)
            totals[item], used = _backward(
                graph,
                search,
                sums,
                trellis,
                row,
                first,
                frames,
                floor,
                counts,
                (where, pdfs, weights),
                used,
            )
        gather(trellis)
    return totals, where[:used], pdfs[:used], weights[:used], counts
