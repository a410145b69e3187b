"""The context tree says which density (pdf) an HMM state uses between given neighbours."""

from typing import NamedTuple

import numpy as np

from icefall_ext.lang.topology import Topology

LEFT, RIGHT, POSITION = range(3)
LEAF = -1


class Tree(NamedTuple):
    """Each HMM state has a binary tree. Monophones and whole words have trees of one leaf."""

    root: np.ndarray  # (states,) node
    key: np.ndarray  # (nodes,) LEFT, RIGHT, POSITION or LEAF
    question: np.ndarray  # (nodes, values) whether each phone or position answers yes
    children: np.ndarray  # (nodes, 2) after no and after yes
    pdf: np.ndarray  # (nodes,) at the leaves

    @classmethod
    def context_independent(cls, topology: Topology) -> "Tree":
        groups, root = np.unique(topology.shared_state, return_inverse=True)
        count = len(groups)
        return cls(
            root,
            np.full(count, LEAF),
            np.zeros((count, 0), bool),
            np.zeros((count, 2), np.int64),
            np.arange(count),
        )

    @property
    def num_pdfs(self) -> int:
        return int(self.pdf.max()) + 1

    @property
    def uses_context(self) -> bool:
        return bool(np.isin(self.key, (LEFT, RIGHT)).any())

    def lookup(self, states: np.ndarray, contexts: np.ndarray) -> np.ndarray:
        """Return the pdfs of states (n,) in contexts (n, 3), whether seen in training or not."""
        nodes = self.root[states]
        pending = np.flatnonzero(self.key[nodes] != LEAF)
        while len(pending):
            at = nodes[pending]
            answers = self.question[at, contexts[pending, self.key[at]]]
            nodes[pending] = self.children[at, answers.astype(int)]
            pending = pending[self.key[nodes[pending]] != LEAF]
        return self.pdf[nodes]

    def pdfs_under(self, states: np.ndarray) -> np.ndarray:
        """Return a mask (pdfs,) of the pdfs that these states can use."""
        mask = np.zeros(self.num_pdfs, bool)
        nodes = self.root[states]
        while len(nodes):
            leaves = self.key[nodes] == LEAF
            mask[self.pdf[nodes[leaves]]] = True
            nodes = self.children[nodes[~leaves]].ravel()
        return mask


def edge_context(topology: Topology) -> int:
    """Return the context at either end of an utterance: silence, or else a number of its own."""
    return int(topology.is_silence.argmax()) if topology.silence else len(topology.phones)
