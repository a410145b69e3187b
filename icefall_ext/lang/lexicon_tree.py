"""Build the graph of a long list of terms as a prefix tree, with a leaf for each term."""

import numpy as np

from icefall_ext.kernels.ragged import Ragged, ranges, row_ids
from icefall_ext.lang.expansion import classes, expand_joined, state_pdfs
from icefall_ext.lang.graph import IMPOSSIBLE, Graphs
from icefall_ext.lang.lang_dir import POSITIONS, SINGLE
from icefall_ext.lang.phone_graph import EPSILON, JoinedGraphs, arc_table
from icefall_ext.lang.topology import Topology
from icefall_ext.lang.tree import Tree, edge_context


def lexicon_tree(units: Ragged, topology: Topology, tree: Tree) -> tuple[Graphs, np.ndarray]:
    """Return the graph of these pronunciations, and the node in which each ends.

    Pronunciations share a prefix for as long as its pdfs are the same. The model's first silence
    phone may come before and after. Each leaf has its own copy of it, so that no two paths meet.
    """
    edge, phone = edge_context(topology), units.values // POSITIONS
    left, right = np.roll(phone, 1), np.roll(phone, -1)
    left[units.offsets[:-1]] = right[units.offsets[1:] - 1] = edge
    pdf_row = state_pdfs(units.values, left, right, topology, tree)[1]

    # State 0 comes before the first silence, and state 1 is the root.
    state, count = np.ones(len(units), np.int64), 2
    depth = ranges(np.zeros(len(units), np.int64), units.lengths)
    by_depth = np.split(np.argsort(depth, kind="stable"), np.cumsum(np.bincount(depth))[:-1])
    owner, sources, examples = row_ids(units.offsets), [], []
    for places in by_depth:
        items = owner[places]
        leaders, branch = classes([state[items], phone[places], pdf_row[places]])
        sources.append(state[items[leaders]])
        examples.append(places[leaders])
        state[items], count = count + branch, count + len(leaders)
    last, leaf = np.unique(state, return_inverse=True)
    leaves = count + np.arange(len(last))

    source, chosen = np.concatenate(sources), np.concatenate(examples)
    before, after = np.append(0, last), np.append(1, leaves)
    spoken = units.values[chosen], 0, 0.0, left[chosen], right[chosen]
    parts = [
        arc_table(source, np.arange(2, count), *spoken),
        arc_table(before, after, EPSILON, np.arange(len(after)), 0.0, edge, edge),
    ]
    if topology.silence:
        parts.append(arc_table(before, after, edge * POSITIONS + SINGLE, 0, 0.0, edge, edge))
    final = np.full(count + len(leaves), IMPOSSIBLE)
    final[leaves] = 0
    joined = JoinedGraphs(np.concatenate(parts), np.zeros(len(final), int), np.zeros(1, int), final)
    graphs = expand_joined(joined, topology, tree)
    nodes = np.empty(len(after), np.int64)
    nodes[graphs.arcs.word] = graphs.arcs.target  # place 0 takes all arcs without a label
    return graphs, nodes[1:][leaf]
