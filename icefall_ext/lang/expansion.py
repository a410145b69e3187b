"""Expand phone graphs into search graphs, in which each phone becomes the states of its HMM."""

from collections.abc import Sequence

import numpy as np

from icefall_ext.kernels.ragged import offsets_of, ranges
from icefall_ext.lang.graph import IMPOSSIBLE, NULL, Arcs, Graphs, Nodes
from icefall_ext.lang.lang_dir import POSITIONS
from icefall_ext.lang.phone_graph import EPSILON, LARGEST_MINIMISED, JoinedGraphs
from icefall_ext.lang.topology import Topology
from icefall_ext.lang.tree import Tree

LINKS_PER_PART = 20_000  # so that what is computed on the way stays in the cache


def expand(graphs: JoinedGraphs, topology: Topology, tree: Tree) -> Graphs:
    """Return the search graphs of phone graphs, whose own states become null nodes."""
    return expand_joined(_in_context(graphs, topology, tree), topology, tree)


def _in_context(graphs: JoinedGraphs, topology: Topology, tree: Tree) -> JoinedGraphs:
    if tree.uses_context:
        from icefall_ext.lang.contexts import with_context

        graphs = with_context(graphs, topology)
    elif len(graphs.final) <= LARGEST_MINIMISED:
        return graphs
    arcs, owner, starts, final = graphs
    survivors, merged = _equivalent_states(arcs, _arc_pdfs(arcs, topology, tree)[1], owner, final)
    arcs = arcs.compress(survivors[merged[arcs["source"]]] == arcs["source"])
    arcs["source"], arcs["target"] = merged[arcs["source"]], merged[arcs["target"]]
    return JoinedGraphs(arcs, owner[survivors], merged[starts], final[survivors])


def expand_joined(graphs: JoinedGraphs, topology: Topology, tree: Tree) -> Graphs:
    """Return the search graphs of phone graphs whose arcs already have their contexts."""
    arcs, owner, starts, final = graphs
    del graphs
    pdfs, pdf_row = _arc_pdfs(arcs, topology, tree)
    spoken, nulls = pdf_row >= 0, np.full(len(owner), NULL, np.int32)
    links, arcs = arcs.compress(spoken), arcs.compress(~spoken)
    origin, states, parts = _instances(links, pdf_row[spoken], pdfs, topology, len(owner))
    del links
    columns = (arcs["source"], arcs["target"], arcs["weight"].astype(np.float32), arcs["word"])
    parts.insert(0, [*columns, np.full(len(arcs), -1, np.int32)])
    both = zip(Nodes(nulls, final.astype(np.float32), nulls, nulls), states, strict=True)
    nodes = Nodes(*map(np.concatenate, both))
    owner = np.concatenate([owner, owner[origin]], dtype=np.int32)
    del both, states, origin, pdf_row
    # Column by column, so that a large graph is not held twice.
    joined = (np.concatenate([part.pop(0) for part in parts]) for _ in Arcs._fields)
    return Graphs.build(owner, starts, nodes, Arcs(*joined))


def _arc_pdfs(arcs: np.ndarray, topology: Topology, tree: Tree) -> tuple[np.ndarray, np.ndarray]:
    """Return what ``state_pdfs`` does for these arcs, with the row -1 for arcs without a phone."""
    spoken, pdf_row = arcs["unit"] != EPSILON, np.full(len(arcs), -1)
    unit, left, right = (arcs[name][spoken] for name in ("unit", "left", "right"))
    pdfs, pdf_row[spoken] = state_pdfs(unit, left, right, topology, tree)
    return pdfs, pdf_row


def _hashed(*columns: np.ndarray) -> np.ndarray:
    """Return a 64-bit hash (SplitMix64) of each row of numbers."""
    bits = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        bits += column.astype(f"{column.dtype.kind}8", copy=False).view(np.uint64)
        bits += np.uint64(0x9E3779B97F4A7C15)
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
            bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return bits


def _equivalent_states(
    arcs: np.ndarray, pdf_row: np.ndarray, owner: np.ndarray, final: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Merge states with the same outgoing arcs. Return one state of each set, and each state's set.

    The tree gives most contexts the same pdfs, so this removes most of the states that contexts
    added. Each round merges states one phone earlier. A large graph stops once a round gains
    little.
    """
    own, label = _hashed(owner, final), _hashed(arcs["unit"], pdf_row, arcs["word"], arcs["weight"])
    source, target = arcs["source"].astype(np.int64), arcs["target"].astype(np.int64)
    survivors = merged = np.arange(len(owner))
    while True:
        signature = own.copy()
        np.add.at(signature, source, _hashed(label, merged[target]))
        _, fewer, sets = np.unique(signature, return_index=True, return_inverse=True)
        least_gain = len(survivors) // 100 if len(survivors) > LARGEST_MINIMISED else 0
        if len(survivors) - len(fewer) <= least_gain:
            return survivors, merged
        survivors, merged = fewer, sets


def classes(columns: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Group equal rows. Return each group's first row, and each row's group.

    The rows are given as a sequence of columns of non-negative integers.
    """
    key, span = np.zeros(len(columns[0]), np.int64), 1
    for column in columns:
        size = int(column.max(initial=0)) + 1
        if span * size >= 2**63:
            key, span = np.unique(key, return_inverse=True)[1], len(key)
        key, span = key * size + column, span * size
    if span > 4 * len(key):
        return np.unique(key, return_index=True, return_inverse=True)[1:]
    first = np.full(span, len(key))
    np.minimum.at(first, key, np.arange(len(key)))
    return first[first < len(key)], (np.cumsum(first < len(key)) - 1)[key]


def state_pdfs(
    unit: np.ndarray, left: np.ndarray, right: np.ndarray, topology: Topology, tree: Tree
) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct rows of pdfs, padded to the longest HMM, and each unit's row."""
    phone, position = np.divmod(unit, POSITIONS)
    examples, kind = classes([phone, left, right, position])
    contexts = np.column_stack([left[examples], right[examples], position[examples]])
    sizes = topology.sizes[phone[examples]]
    pdfs = np.zeros((len(examples), topology.sizes.max()), np.int64)
    pdfs[np.arange(pdfs.shape[1]) < sizes[:, None]] = tree.lookup(
        ranges(topology.first_state[phone[examples]], sizes),
        np.repeat(contexts, sizes, axis=0),
    )
    distinct, row = classes(list(pdfs.T))
    return pdfs[distinct], row[kind]


def _instances(
    links: np.ndarray, row: np.ndarray, pdfs: np.ndarray, topology: Topology, base: int
) -> tuple[np.ndarray, Nodes, list[list[np.ndarray]]]:
    """Return the state that each emitting node leaves, those nodes, and their arcs.

    The nodes are numbered from ``base``. Links that leave one state and have the same pdfs share an
    HMM, and part only at its exit. The arcs come in parts, each a list of the columns of ``Arcs``.
    """
    phone, position = np.divmod(links["unit"], POSITIONS)
    leaders, instance = classes([links["source"], links["unit"], links["word"], row])
    sizes = topology.sizes[phone[leaders]]
    first_node = offsets_of(sizes)
    leader_of_node = np.repeat(leaders, sizes)
    index = ranges(np.zeros_like(sizes), sizes)
    nodes = Nodes(
        pdfs.astype(np.int32)[row[leader_of_node], index],
        np.full(len(index), IMPOSSIBLE, np.float32),
        (topology.first_state[phone[leader_of_node]] + index).astype(np.int32),
        position[leader_of_node],
    )

    # The best of the shared weights is paid on entry, so that beam pruning can use it early.
    early = np.full(len(leaders), -np.inf)
    np.maximum.at(early, instance, links["weight"])
    _, rows, columns = topology.cells.T.copy()
    leaves = columns[topology.arcs.values] > np.repeat(topology.sizes, topology.arcs.lengths)

    def part(chosen: np.ndarray, exits: bool) -> list[np.ndarray]:
        templates = topology.arcs.where(leaves == exits).take(phone[chosen])
        link, transition = np.repeat(chosen, templates.lengths), templates.values
        enters, own = rows[transition] == 0, instance[link]
        before_first, paid = base + first_node[own] - 1, early[own]
        return [
            np.where(enters, links["source"][link], before_first + rows[transition]).astype("i"),
            links["target"][link] if exits else (before_first + columns[transition]).astype("i"),
            (enters * paid + (links["weight"][link] - paid if exits else 0)).astype("f"),
            np.where(enters, links["word"][link], 0),
            transition.astype("i"),
        ]

    parts = [
        part(chosen[start : start + LINKS_PER_PART], exits)
        for chosen, exits in ((leaders, False), (np.arange(len(links)), True))
        for start in range(0, len(chosen), LINKS_PER_PART)
    ]
    return links["source"][leader_of_node], nodes, parts
