"""From phone graphs to search graphs: each phone becomes the states of its HMM."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from icefall_ext.kernels.ragged import offsets_of, owners, ranges
from icefall_ext.lang.graph import IMPOSSIBLE, NULL, Arcs, Graphs, Nodes
from icefall_ext.lang.lang_dir import POSITIONS
from icefall_ext.lang.phone_graph import EPSILON, PhoneGraph, with_context
from icefall_ext.lang.topology import Topology
from icefall_ext.lang.tree import Tree


def expand(graphs: Sequence[PhoneGraph], topology: Topology, tree: Tree) -> Graphs:
    """The states of the phone graphs become null nodes."""
    if tree.uses_context:
        graphs = [with_context(graph, topology) for graph in graphs]
    first = offsets_of([graph.num_states for graph in graphs])
    table = np.fromiter(chain.from_iterable(chain.from_iterable(g.arcs for g in graphs)), float)
    table = table.reshape(-1, 7)
    base = np.repeat(first[:-1], [len(graph.arcs) for graph in graphs])
    source, target, unit, word, _, left, right = table.astype(np.int64).T
    links = Arcs(source + base, target + base, table[:, 4], word, np.full(len(table), -1))
    spoken = unit != EPSILON
    phone, position = np.divmod(unit[spoken], POSITIONS)
    contexts = np.column_stack([left[spoken], right[spoken], position])
    origin, states, hmm_arcs = _instances(
        _rows(links, spoken), phone, contexts, topology, tree, int(first[-1])
    )
    final = np.full(first[-1], IMPOSSIBLE)
    for offset, graph in zip(first.tolist(), graphs, strict=False):
        for state, weight in graph.finals.items():
            final[offset + state] = weight
    nulls = np.full(first[-1], NULL)
    owner = owners(first)
    return Graphs.build(
        np.concatenate([owner, owner[origin]]),
        first[:-1],
        Nodes(*map(np.concatenate, zip(Nodes(nulls, final, nulls, nulls), states, strict=True))),
        Arcs(*map(np.concatenate, zip(_rows(links, ~spoken), hmm_arcs, strict=True))),
    )


def _rows(arcs: Arcs, chosen: np.ndarray) -> Arcs:
    return Arcs(*(column[chosen] for column in arcs))


def _classes(columns: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """For rows of integers: the first row of each distinct kind, and each row's kind."""
    order = np.lexsort(columns[::-1])
    differs = np.arange(len(order)) == 0
    for column in columns:
        differs[1:] |= np.diff(column[order]) != 0
    kind = np.empty_like(order)
    kind[order] = np.cumsum(differs) - 1
    return order[differs], kind


def _state_pdfs(
    phone: np.ndarray, contexts: np.ndarray, topology: Topology, tree: Tree
) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows of pdfs, padded to the longest HMM, and each phone's row."""
    examples, kind = _classes([phone, *contexts.T])
    sizes = topology.sizes[phone[examples]]
    pdfs = np.zeros((len(examples), topology.sizes.max()), np.int64)
    pdfs[np.arange(pdfs.shape[1]) < sizes[:, None]] = tree.lookup(
        ranges(topology.first_state[phone[examples]], sizes),
        np.repeat(contexts[examples], sizes, axis=0),
    )
    distinct, row = _classes(list(pdfs.T))
    return pdfs[distinct], row[kind]


def _instances(
    links: Arcs, phone: np.ndarray, contexts: np.ndarray, topology: Topology, tree: Tree, base: int
) -> tuple[np.ndarray, Nodes, Arcs]:
    """The emitting nodes, numbered from ``base``, the state that each leaves, and their arcs.

    Links that leave one state and sound the same share an HMM, and part only at its exit.
    """
    pdfs, row = _state_pdfs(phone, contexts, topology, tree)
    leaders, instance = _classes([links.source, phone, contexts[:, 2], links.word, row])
    sizes = topology.sizes[phone[leaders]]
    first_node = offsets_of(sizes)
    leader_of_node = np.repeat(leaders, sizes)
    index = ranges(np.zeros_like(sizes), sizes)
    nodes = Nodes(
        pdfs[row[leader_of_node], index],
        np.full(len(index), IMPOSSIBLE),
        topology.first_state[phone[leader_of_node]] + index,
        contexts[leader_of_node, 2],
    )

    # The best of the shared weights is paid on entry, so that a beam sees it early.
    early = np.full(len(leaders), -np.inf)
    np.maximum.at(early, instance, links.weight)
    templates = topology.arcs
    _, _, to = topology.cells[templates.values].T
    leaves = to > np.repeat(topology.sizes, templates.lengths)
    inner, outer = (
        templates.where(~leaves).take(phone[leaders]),
        templates.where(leaves).take(phone),
    )
    link = np.concatenate([np.repeat(leaders, inner.lengths), owners(outer.offsets)])
    transition = np.concatenate([inner.values, outer.values])
    _, row_of, column_of = topology.cells[transition].T
    enters, exits = row_of == 0, np.arange(len(link)) >= len(inner.values)
    before_first = base + first_node[instance[link]] - 1
    paid = early[instance[link]]
    arcs = Arcs(
        np.where(enters, links.source[link], before_first + row_of),
        np.where(exits, links.target[link], before_first + column_of),
        enters * paid + exits * (links.weight[link] - paid),
        enters * links.word[link],
        transition,
    )
    return links.source[leader_of_node], nodes, arcs
