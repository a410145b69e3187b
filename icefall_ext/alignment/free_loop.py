"""Score each frame under a free loop of all of a model's states.

The loop fits any speech about as well as its true transcript does. So it is the yardstick for a
transcript's words, and a model of the speech that a transcript lacks.
"""

import numpy as np
from numpy import uint64 as u64

from icefall_ext.kernels.jit import kernel
from icefall_ext.lang.graph import NULL, Arcs, Graphs, Nodes
from icefall_ext.search.types import Scores

SWITCH_COST = 8.0  # nats, for leaving one state for any other


def graph_of_all_pdfs(count: int) -> Graphs:
    """Return a graph that is never searched, for which a model scores all of its pdfs."""
    pdf, zeros = np.arange(NULL, count), np.zeros(count + 1, int)
    arcs = Arcs(*np.zeros((len(Arcs._fields), 0), int))
    return Graphs.build(zeros, zeros[:1], Nodes(pdf, zeros, zeros, zeros), arcs)


def loop_scores(scores: Scores, pdfs: int) -> np.ndarray:
    """Return what each frame adds to the best path's score, given the rows of all pdfs."""
    arrays = scores.values, scores.starts, scores.strides, scores.frame_offsets
    return _loop_scores(*arrays, pdfs, np.float32(SWITCH_COST))


@kernel
def _loop_scores(
    values: np.ndarray,
    starts: np.ndarray,
    strides: np.ndarray,
    offsets: np.ndarray,
    pdfs: int,
    cost: np.float32,
) -> np.ndarray:
    gains, paths = np.empty(offsets[-1], np.float32), np.empty(pdfs, np.float32)
    for item in range(len(strides)):
        paths[:] = 0
        before, stride = np.float32(0), strides[item]
        for t in range(offsets[item + 1] - offsets[item]):
            best, first = -np.float32(np.inf), starts[item] + t
            for pdf in range(pdfs):
                path = max(paths[u64(pdf)] - before, -cost) + values[u64(first + pdf * stride)]
                paths[u64(pdf)], best = path, max(best, path)
            gains[offsets[item] + t] = before = best
    return gains
