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
    final = np.full(first[-1], IMPOSSIBLE)
    for offset, graph in zip(first.tolist(), graphs, strict=False):
        for state, weight in graph.finals.items():
            final[offset + state] = weight
    owner, starts, spoken = owners(first), first[:-1], unit != EPSILON
    phone, position = np.divmod(unit[spoken], POSITIONS)
    pdfs, row = _state_pdfs(
        phone, np.column_stack([left[spoken], right[spoken], position]), topology, tree
    )
    sound = np.full(len(unit), -1)
    sound[spoken] = row
    if tree.uses_context:
        kept, merged = _equivalent_states(links, [unit, sound], owner, final)
        own = kept[merged[links.source]] == links.source
        links = _rows(links._replace(source=merged[links.source], target=merged[links.target]), own)
        unit, sound, spoken = unit[own], sound[own], spoken[own]
        owner, final, starts = owner[kept], final[kept], merged[starts]
    origin, states, hmm_arcs = _instances(
        _rows(links, spoken), unit[spoken], sound[spoken], pdfs, topology, len(owner)
    )
    nulls = np.full(len(owner), NULL)
    return Graphs.build(
        np.concatenate([owner, owner[origin]]),
        starts,
        Nodes(*map(np.concatenate, zip(Nodes(nulls, final, nulls, nulls), states, strict=True))),
        Arcs(*map(np.concatenate, zip(_rows(links, ~spoken), hmm_arcs, strict=True))),
    )


def _hashed(*columns: np.ndarray) -> np.ndarray:
    """64 well-mixed bits for each row of 64-bit values (SplitMix64)."""
    bits = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        bits += column.view(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
            bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return bits


def _equivalent_states(
    links: Arcs, labels: Sequence[np.ndarray], owner: np.ndarray, final: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """One of each set of states with the same arcs out, and each state's set.

    Most contexts sound alike to a tree, so this takes back most of the states that they added.
    """
    own, label = _hashed(owner, final), _hashed(*labels, links.word, links.weight.copy())
    kept = merged = np.arange(len(owner))
    while True:
        signature = own.copy()
        np.add.at(signature, links.source, _hashed(label, merged[links.target]))
        _, fewer, sets = np.unique(signature, return_index=True, return_inverse=True)
        if len(fewer) == len(kept):
            return kept, merged
        kept, merged = fewer, sets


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
    links: Arcs, unit: np.ndarray, row: np.ndarray, pdfs: np.ndarray, topology: Topology, base: int
) -> tuple[np.ndarray, Nodes, Arcs]:
    """The emitting nodes, numbered from ``base``, the state that each leaves, and their arcs.

    Links that leave one state and sound the same share an HMM, and part only at its exit.
    """
    phone, position = np.divmod(unit, POSITIONS)
    leaders, instance = _classes([links.source, unit, links.word, row])
    sizes = topology.sizes[phone[leaders]]
    first_node = offsets_of(sizes)
    leader_of_node = np.repeat(leaders, sizes)
    index = ranges(np.zeros_like(sizes), sizes)
    nodes = Nodes(
        pdfs[row[leader_of_node], index],
        np.full(len(index), IMPOSSIBLE),
        topology.first_state[phone[leader_of_node]] + index,
        position[leader_of_node],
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
