"""Alignment, training and recognition all search this one type of graph."""

from typing import NamedTuple

import numpy as np

from icefall_ext.kernels.ragged import offsets_of, row_ids
from icefall_ext.pipeline.errors import UserError

IMPOSSIBLE = -1e30  # a log weight that stays finite in sums
NULL = -1


class Nodes(NamedTuple):
    """Entering a node with a pdf takes one frame, scored by that pdf. A NULL pdf takes none."""

    pdf: np.ndarray
    final: np.ndarray  # log weight of ending here
    state: np.ndarray  # the HMM state in the topology, which the search does not read
    position: np.ndarray  # the phone's position in its word, which the search does not read


class Arcs(NamedTuple):
    source: np.ndarray
    target: np.ndarray
    weight: np.ndarray  # log
    word: np.ndarray  # 0 for none
    transition: np.ndarray  # the topology's transition id, or -1


class Graphs(NamedTuple):
    """This packs one or more graphs, so that a kernel can search a batch.

    In each graph the emitting nodes come first, and the null nodes follow in an order that their
    arcs respect. Arcs are sorted by target, and count nodes from their own graph's first.
    """

    nodes: Nodes
    arcs: Arcs
    node_offsets: np.ndarray  # (graphs + 1,)
    first_arc: np.ndarray  # (nodes + 1,) where the arcs into each node start
    num_emitting: np.ndarray  # (graphs,)
    start: np.ndarray  # (graphs,) a null node
    pdfs: np.ndarray  # those that each graph uses, ascending
    pdf_offsets: np.ndarray  # (graphs + 1,)
    column: np.ndarray  # (nodes,) where a node's pdf stands among its graph's
    null_depth: int  # the longest chain of null nodes

    @classmethod
    def build(cls, owner: np.ndarray, starts: np.ndarray, nodes: Nodes, arcs: Arcs) -> "Graphs":
        """Pack nodes in any order and their arcs. ``owner`` gives each node's graph."""
        order = np.lexsort((_null_depths(nodes.pdf != NULL, arcs), owner))
        place = np.empty(len(order), np.int32)
        place[order] = np.arange(len(order))
        target = place[arcs.target]
        columns = [place[arcs.source], target, *arcs[2:]]
        by_target, owner = np.argsort(target, kind="stable"), owner[order]
        nodes = Nodes(*(_packed(v[order], n == "final") for n, v in nodes._asdict().items()))
        del arcs, target, order  # so that a large graph is not held twice
        arcs = Arcs(*(_packed(columns.pop(0)[by_target], n == "weight") for n in Arcs._fields))
        del by_target
        return cls._of_sorted(owner, place[starts], nodes, arcs)

    @classmethod
    def _of_sorted(
        cls, owner: np.ndarray, starts: np.ndarray, nodes: Nodes, arcs: Arcs
    ) -> "Graphs":
        """Pack sorted nodes and arcs, where the arcs number the nodes through all graphs."""
        emitting = nodes.pdf != NULL
        node_offsets = offsets_of(np.bincount(owner, minlength=len(starts)))
        first_arc = offsets_of(np.bincount(arcs.target, minlength=len(owner)))
        null_depth = int(_null_depths(emitting, arcs).max())
        if len(starts) > 1:
            base = np.repeat(node_offsets[:-1], np.diff(first_arc[node_offsets])).astype(np.int32)
            arcs = arcs._replace(source=arcs.source - base, target=arcs.target - base)
        used = np.zeros((len(starts), nodes.pdf.max() + 2), bool)  # the last column takes NULL
        used[owner, nodes.pdf] = True
        used[:, NULL] = False
        columns = (np.cumsum(used, axis=1, dtype=np.int32) - 1) * used
        return cls(
            nodes,
            arcs,
            node_offsets,
            first_arc,
            np.bincount(owner[emitting], minlength=len(starts)),
            starts - node_offsets[:-1],
            np.nonzero(used)[1].astype(np.int32),
            offsets_of(used.sum(axis=1)),
            columns[owner, nodes.pdf],
            null_depth,
        )

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in (*self.nodes, *self.arcs, self.first_arc, self.column))

    def entered(self) -> np.ndarray:
        """Return each arc's target, numbered through the nodes of all graphs."""
        return row_ids(self.first_arc)

    def weighted(
        self, transitions: np.ndarray, lm_weight: float = 1.0, word_penalty: float = 0.0
    ) -> "Graphs":
        """Return the graphs with transition probabilities, and the grammar scaled as in Kaldi."""
        logs = np.log(np.append(np.maximum(transitions, 1e-30), 1.0)).astype(np.float32)
        weight = self.arcs.weight
        if word_penalty:
            weight = weight - np.float32(word_penalty) * (self.arcs.word > 0)
        weight = weight * np.float32(lm_weight)
        weight += logs[self.arcs.transition]
        final = self.nodes.final
        final = np.where(final > IMPOSSIBLE / 2, final * np.float32(lm_weight), final)
        arcs, nodes = self.arcs._replace(weight=weight), self.nodes._replace(final=final)
        return self._replace(arcs=arcs, nodes=nodes)

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Return the arguments of ``build``, which are what a graph directory stores."""
        owner, arcs = row_ids(self.node_offsets).astype(np.int32), self.arcs
        if len(self.start) > 1:
            sizes = np.diff(self.first_arc[self.node_offsets])
            base = np.repeat(self.node_offsets[:-1].astype(np.int32), sizes)
            arcs = arcs._replace(source=arcs.source + base, target=arcs.target + base)
        starts = self.start + self.node_offsets[:-1]
        return {"owner": owner, "starts": starts, **self.nodes._asdict(), **arcs._asdict()}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> "Graphs":
        """Return the graphs that ``to_arrays`` gave these arrays for."""
        nodes = Nodes(*(arrays[name] for name in Nodes._fields))
        arcs = Arcs(*(arrays[name] for name in Arcs._fields))
        return cls._of_sorted(arrays["owner"], arrays["starts"], nodes, arcs)


def _packed(values: np.ndarray, is_weight: bool) -> np.ndarray:
    values = np.maximum(values, IMPOSSIBLE) if is_weight else values
    return values.astype(np.float32 if is_weight else np.int32, copy=False)


def _null_depths(emitting: np.ndarray, arcs: Arcs) -> np.ndarray:
    """Return the length of the longest chain of null nodes that ends in each node."""
    depth = (~emitting).astype(np.int32)
    between = ~emitting[arcs.source] & ~emitting[arcs.target]
    source, target = arcs.source[between], arcs.target[between]
    while len(source):
        deeper = np.zeros(len(depth), bool)
        deeper[target] = True
        depth += deeper
        remaining = deeper[source]
        if remaining.all():
            raise UserError(
                "the grammar has a loop that takes no time. "
                "A word that can be skipped entirely must not repeat by itself."
            )
        source, target = source[remaining], target[remaining]
    return depth
