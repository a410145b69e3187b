"""Search exactly under many language model weights and penalties at once, one in each SIMD lane.

A trellis of vectors would be too large. So a token carries the number of its last word arc and of
that arc's row, and only the nodes that word arcs leave are remembered from row to row.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy import uint64 as u64

from icefall_ext.kernels import simd
from icefall_ext.kernels.jit import LANES, kernel
from icefall_ext.kernels.ragged import Ragged
from icefall_ext.lang.graph import IMPOSSIBLE, Graphs
from icefall_ext.search.types import Scores

ARCS_PER_SETTING = 3000  # beyond this, a beam search for each setting is quicker
LARGEST_NUMBER = 1 << 24  # that float32 holds exactly
MOST_REMEMBERED = 1_500_000  # vectors of 128 bytes
TOKEN = 2 * LANES  # a node's scores, and then its numbers


class WordArcs(NamedTuple):
    number: np.ndarray  # (arcs,) from 1, or 0 for an arc without a word
    word: np.ndarray  # (word arcs,)
    place: np.ndarray  # (word arcs,) of its source in ``sources``
    sources: np.ndarray


class Sweep:
    """This searches a single graph that is not yet weighted. Threads may share it."""

    def __init__(self, graphs: Graphs, transitions: np.ndarray) -> None:
        self._graphs, self._logs = graphs, graphs.weighted(transitions, 0).arcs.weight
        spoken = graphs.arcs.word > 0
        sources, place = np.unique(graphs.arcs.source[spoken], return_inverse=True)
        number = (np.cumsum(spoken) * spoken).astype(np.int32)
        self._words = WordArcs(number, graphs.arcs.word[spoken], place, sources)

    def suits(self, settings: int, longest: int) -> bool:
        """Tell whether a sweep is quick and exact for utterances of up to ``longest`` frames."""
        return (
            len(self._logs) <= ARCS_PER_SETTING * min(settings, LANES)
            and (longest + 1) * len(self._words.word) < LARGEST_NUMBER
            and (longest + 1) * len(self._words.sources) <= MOST_REMEMBERED
        )

    def best_words(
        self, scores: Scores, settings: Sequence[tuple[float, float]]
    ) -> list[tuple[np.ndarray, Ragged]]:
        """Return the totals and the words for each setting of (LM weight, word penalty)."""
        rows, found = np.diff(scores.frame_offsets).max() + 1, []
        past = np.empty((rows, len(self._words.sources), LANES), np.float32)
        for first in range(0, len(settings), LANES):
            own = settings[first : first + LANES]
            scale, penalty = np.resize(np.array(own, np.float32), (LANES, 2)).T.copy()
            totals, words, offsets = _sweep(
                self._graphs, self._logs, self._words, scores, scale, -scale * penalty, past
            )
            backwards = Ragged(words, offsets)
            for lane in range(len(own)):
                items = [backwards[n][::-1] for n in range(lane, len(backwards), LANES)]
                found.append((totals[:, lane], Ragged.of(items, np.int32)))
        return found


@kernel
def _forward(
    graphs: Graphs,
    logs: np.ndarray,
    word_arcs: WordArcs,
    scores: np.ndarray,
    stride: int,
    frames: int,
    scales: np.ndarray,
    bonuses: np.ndarray,
    past: np.ndarray,
) -> tuple[np.ndarray, float]:
    """Return the last row of tokens, and the constant that was subtracted from their scores."""
    first_arc, source, weight = graphs.first_arc, graphs.arcs.source, graphs.arcs.weight
    emitting, start, column = graphs.num_emitting[0], graphs.start[0], graphs.column
    number, sources, size = word_arcs.number, word_arcs.sources, len(column) * TOKEN
    rows = np.full(2 * size + LANES, IMPOSSIBLE, np.float32)
    now = simd.aligned(rows)
    before, scale, bonus = now + size, simd.load(scales, 0), simd.load(bonuses, 0)
    total, peak = np.float64(0), np.float32(0)
    for t in range(frames + 1):
        now, before, peaks = before, now, simd.filled(IMPOSSIBLE)
        for node in range(0 if t else emitting, len(column)):
            row, numbered = (before, t - 1) if node < emitting else (now, t)
            numbered *= len(word_arcs.word)
            best, history = simd.filled(IMPOSSIBLE if t or node != start else 0), simd.filled(0)
            for arc in range(first_arc[u64(node)], first_arc[u64(node + 1)]):
                token = row + source[u64(arc)] * TOKEN
                step = simd.multiply_add(weight[u64(arc)], scale, logs[u64(arc)])
                value, own = simd.add(simd.load(rows, token), step), simd.load(rows, token + LANES)
                if number[u64(arc)]:
                    value, own = simd.add(value, bonus), simd.filled(numbered + number[u64(arc)])
                history = simd.where_greater(value, best, own, history)
                best = simd.maximum(value, best)
            if node < emitting:
                best = simd.add(best, scores[u64(column[u64(node)] * stride + t - 1)] - peak)
                peaks = simd.maximum(peaks, best)
            simd.store(rows, now + node * TOKEN, best)
            simd.store(rows, now + node * TOKEN + LANES, history)
        for place in range(len(sources)):
            history = simd.load(rows, now + sources[u64(place)] * TOKEN + LANES)
            simd.store(past, (t * len(sources) + place) * LANES, history)
        total, peak = total + np.float64(peak), simd.largest(peaks)
        if peak < IMPOSSIBLE / 2:
            peak = np.float32(0)
    return rows[now : now + size], total


@kernel
def _sweep(
    graphs: Graphs,
    logs: np.ndarray,
    word_arcs: WordArcs,
    scores: Scores,
    scales: np.ndarray,
    bonuses: np.ndarray,
    past: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the totals (utterances, lanes), the words of each in reverse, and their offsets."""
    count, final = len(scores.graph), graphs.nodes.final
    totals, offsets = np.full((count, LANES), -np.inf), np.zeros(count * LANES + 1, np.int64)
    words = np.empty((scores.frame_offsets[-1] + count) * (graphs.null_depth + 1) * LANES, np.int32)
    used = 0
    for item in range(count):
        values, stride = scores.values[scores.starts[item] :], scores.strides[item]
        frames = scores.frame_offsets[item + 1] - scores.frame_offsets[item]
        tokens, total = _forward(
            graphs, logs, word_arcs, values, stride, frames, scales, bonuses, past
        )
        for lane in range(LANES):
            best, history = IMPOSSIBLE / 4, 0
            for node in range(len(final)):
                if final[node] > IMPOSSIBLE / 2:
                    value = tokens[node * TOKEN + lane] + final[node] * scales[lane]
                    if value > best:
                        best, history = value, int(tokens[node * TOKEN + LANES + lane])
                        totals[item, lane] = total + best
            while history:
                row, arc = divmod(history - 1, len(word_arcs.word))
                words[used] = word_arcs.word[arc]
                history = int(past[row, word_arcs.place[arc], lane])
                used += 1
            offsets[item * LANES + lane + 1] = used
    return totals, words[:used], offsets
