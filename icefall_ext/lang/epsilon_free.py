"""Remove a graph's null nodes for k2, in which every arc but the last takes a frame."""

from typing import NamedTuple

import numpy as np

from icefall_ext.kernels.ragged import Ragged, offsets_of, ranges, row_ids
from icefall_ext.lang.graph import IMPOSSIBLE, Graphs
from icefall_ext.pipeline.errors import UserError

MOST_ARCS = 30_000_000
FINAL = -1


class EpsilonFree(NamedTuple):
    """A graph's states are its start, its emitting nodes and one final state.

    The arcs are sorted by source. Each stands for one sequence of the original arcs, so sums over
    paths are unchanged too.
    """

    offsets: np.ndarray  # (graphs + 1,) each graph's arcs
    source: np.ndarray
    target: np.ndarray
    entered: np.ndarray  # the original node, or FINAL
    ending: np.ndarray  # the original node whose final weight applies, or -1
    route: Ragged  # the original arcs

    @classmethod
    def of(cls, graphs: Graphs) -> "EpsilonFree":
        owner, entered = row_ids(graphs.node_offsets), graphs.entered()
        base, emitting = graphs.node_offsets[owner], graphs.nodes.pdf >= 0
        sources = base[entered] + graphs.arcs.source
        leaving = Ragged(
            np.argsort(sources, kind="stable"),
            offsets_of(np.bincount(sources, minlength=len(base))),
        )
        origin = np.concatenate([graphs.node_offsets[:-1] + graphs.start, np.flatnonzero(emitting)])
        node, route = origin, np.full((len(origin), graphs.null_depth + 1), -1, np.int32)
        found = []
        for depth in range(graphs.null_depth + 2):
            ends = graphs.nodes.final[node] > IMPOSSIBLE / 2
            found.append((origin[ends], np.full(ends.sum(), FINAL), node[ends], route[ends]))
            lengths = leaving.lengths[node]
            if lengths.sum() + sum(len(part[0]) for part in found) > MOST_ARCS:
                raise UserError(
                    f"for k2 this graph needs over {MOST_ARCS} arcs. Use --engine native."
                )
            if not lengths.any():
                break
            arcs = leaving.values[ranges(leaving.offsets[node], lengths)]
            origin, route = np.repeat(origin, lengths), np.repeat(route, lengths, axis=0)
            node, route[:, depth] = entered[arcs], arcs
            done = emitting[node]
            found.append((origin[done], node[done], np.full(done.sum(), -1), route[done]))
            origin, node, route = origin[~done], node[~done], route[~done]
        origin, node, ending, route = map(np.concatenate, zip(*found, strict=True))
        graph = owner[origin]
        source = np.where(emitting[origin], origin - base[origin] + 1, 0)
        target = np.where(node == FINAL, graphs.num_emitting[graph], node - base[origin]) + 1
        order = np.lexsort((np.where(node == FINAL, -1, graphs.column[node]), source, graph))
        steps = route[order]
        return cls(
            np.searchsorted(graph[order], np.arange(len(graphs.start) + 1)),
            source[order],
            target[order],
            node[order],
            ending[order],
            Ragged(steps[steps >= 0], offsets_of((steps >= 0).sum(axis=1))),
        )

    def weights(self, graphs: Graphs) -> np.ndarray:
        """Return each arc's log weight, given the original graphs with any weighting."""
        along = graphs.arcs.weight[self.route.values]
        sums = np.bincount(row_ids(self.route.offsets), along, len(self.source))
        return sums + np.append(graphs.nodes.final, 0)[self.ending]

    def words(self, graphs: Graphs) -> Ragged:
        labels = self.route.with_values(graphs.arcs.word[self.route.values])
        return labels.where(labels.values > 0)
