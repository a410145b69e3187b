"""Run forward-backward with HERest's beam, for training that must give HTK's results.

HERest runs backwards through time first, and prunes as it goes. Just after a flat start
that cuts away much of the true posterior, and so leads to other models than an exact search does.
Here the graphs and the frames are reversed, and the forward pass prunes with the same beam.
"""

from collections.abc import Sequence

import numpy as np

from icefall_ext.kernels.jit import kernel
from icefall_ext.lang.graph import IMPOSSIBLE, Graphs, Nodes
from icefall_ext.search.trellis import ChainBeam
from icefall_ext.search.types import Posteriors, Scores


def reversed_graphs(graphs: Graphs, widths: Sequence[float]) -> tuple[Graphs, ChainBeam]:
    """Return transcript graphs reversed in time, and the beam that prunes them.

    The states of each graph must be in order of time, and exactly one must be final.
    """
    arrays = graphs.to_arrays()
    last, final = len(graphs.column) - 1, np.full(len(graphs.column), IMPOSSIBLE)
    final[arrays["starts"]] = 0.0
    mirrored = Graphs.build(
        arrays["owner"][::-1],
        last - np.flatnonzero(graphs.nodes.final > IMPOSSIBLE / 2),
        Nodes(*(column[::-1] for column in graphs.nodes._replace(final=final))),
        graphs.arcs._replace(source=last - arrays["target"], target=last - arrays["source"]),
    )
    arrays, emitting = mirrored.to_arrays(), mirrored.nodes.pdf >= 0
    left = np.where(mirrored.nodes.final > IMPOSSIBLE / 2, 0, 1 << 40)
    _frames_to_the_end(arrays["source"], arrays["target"], emitting, left)
    return mirrored, ChainBeam(np.array(widths, float), left)


@kernel
def _frames_to_the_end(
    source: np.ndarray, target: np.ndarray, emitting: np.ndarray, left: np.ndarray
) -> None:
    changed = True
    while changed:
        changed = False
        for arc in range(len(source) - 1, -1, -1):
            if left[target[arc]] + emitting[target[arc]] < left[source[arc]]:
                left[source[arc]], changed = left[target[arc]] + emitting[target[arc]], True


def reversed_scores(scores: Scores) -> Scores:
    """Return a GMM's scores with the last utterance first, and each from its end."""
    assert scores.densities.most
    offsets = scores.frame_offsets[-1] - scores.frame_offsets[::-1]
    return scores._replace(frame_offsets=offsets, backwards=True)


def in_order(found: Posteriors, frames: int) -> Posteriors:
    """Turn posteriors that were found on reversed frames into those of the original frames."""
    occupancy = found.occupancy._replace(frame=np.int32(frames - 1) - found.occupancy.frame)
    return found._replace(totals=found.totals[::-1], occupancy=occupancy)
