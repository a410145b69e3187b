"""Run forward-backward with HERest's beam, for training that must give HTK's results.

HERest runs backwards through time first, and prunes whole HMMs as it goes. Just after a flat start
that cuts away much of the true posterior, and so leads to other models than an exact search does.
Here the graphs and the frames are reversed, and the forward pass prunes in the same way.
"""

from collections.abc import Sequence

import numpy as np

from icefall_ext.kernels.jit import kernel
from icefall_ext.kernels.ragged import Ragged
from icefall_ext.lang.graph import IMPOSSIBLE, Graphs, Nodes
from icefall_ext.lang.topology import Topology
from icefall_ext.search.trellis import HmmBeam
from icefall_ext.search.types import Posteriors


def reversed_graphs(
    graphs: Graphs, topology: Topology, widths: Sequence[float]
) -> tuple[Graphs, HmmBeam]:
    """Return transcript graphs reversed in time, and the beam that prunes their whole HMMs.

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
    begins = np.isin(mirrored.nodes.state + 1, topology.first_state) | ~emitting
    left = np.where(mirrored.nodes.final > IMPOSSIBLE / 2, 0, 1 << 40)
    _frames_to_the_end(arrays["source"], arrays["target"], emitting, left)
    needed = left[np.roll(begins, -1)][np.cumsum(begins) - 1]
    return mirrored, HmmBeam(np.array(widths, float), begins, needed)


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


def reversed_frames(features: Ragged) -> Ragged:
    """Return the features with the last utterance first, and each from its end."""
    return Ragged(features.values[::-1].copy(), features.offsets[-1] - features.offsets[::-1])


def in_order(found: Posteriors, frames: int) -> Posteriors:
    """Turn posteriors that were found on reversed frames into those of the original frames."""
    occupancy = found.occupancy._replace(frame=np.int32(frames - 1) - found.occupancy.frame)
    return found._replace(totals=found.totals[::-1], occupancy=occupancy)
