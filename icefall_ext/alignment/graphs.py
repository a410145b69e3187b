"""Build graphs of transcripts in which words may be passed over, and other speech may come between.

The model gets three more phones, which count as silence in a triphone's context and share one more
pdf. ``GAP`` is speech that the transcript lacks, ``UNKNOWN`` is a word without a pronunciation, and
``SKIP`` takes no time and stands for words that were not said.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from icefall_ext.lang.expansion import expand
from icefall_ext.lang.graph import IMPOSSIBLE, Graphs
from icefall_ext.lang.lang_dir import Lang
from icefall_ext.lang.phone_graph import EPSILON, JoinedGraphs, WordGraphs, arc_table
from icefall_ext.lang.topology import Topology
from icefall_ext.lang.tree import LEAF, POSITION, Tree, edge_context

GAP, UNKNOWN, SKIP = "<gap>", "<unknown>", "<skip>"
# In nats: for a gap, for a run of words that were not said, and for each further word of that.
GAP_COST, SKIP_COST, WORD_COST = 100.0, 90.0, 1.0
PAUSE_COST = 20.0  # for one more silence, without which a word would be skipped to gain it
UNKNOWN_STATES = 8  # so that such a word lasts at least as many frames


def with_filler(topology: Topology, tree: Tree) -> tuple[Topology, Tree]:
    """Return a model's structure with the three phones. Their pdf is the last."""
    sizes = {GAP: 1, UNKNOWN: UNKNOWN_STATES}
    chains = [np.eye(n + 2, k=1) + np.diag([0, *[1] * n, 0]) for n in sizes.values()]
    added = (*sizes, SKIP)
    larger = replace(
        topology,
        phones=(*topology.phones, *added),
        silence=(*topology.silence, *added),
        matrices=(*topology.matrices, *chains, np.eye(3, k=2)),
    )
    question = np.pad(tree.question, ((0, 1), (0, len(larger.phones))))
    asks_phone = np.append(tree.key != POSITION, False)
    as_silence = question[asks_phone, edge_context(topology), None]
    question[asks_phone, len(topology.phones) : len(larger.phones)] = as_silence
    states = len(larger.phone_of_state) - len(topology.phone_of_state)
    return larger, Tree(
        np.append(tree.root, [len(tree.key)] * states),
        np.append(tree.key, LEAF),
        question,
        np.pad(tree.children, ((0, 1), (0, 0))),
        np.append(tree.pdf, tree.num_pdfs),
    )


class TranscriptGraphs:
    """This compiles transcripts for a lang and a tree that have the three phones."""

    def __init__(self, lang: Lang, tree: Tree, used: Collection[int]) -> None:
        self._lang, self._tree, self._words = lang, tree, WordGraphs.of(lang, used)

    def compile(self, transcripts: Sequence[Sequence[int]]) -> Graphs:
        """Return their graphs. A label is its word's place in the transcript, from 1."""
        arcs, owner, starts, final = self._words.transcripts(transcripts)
        labelled = arcs["word"] > 0
        # The states before each word and at the end. Each has a second state, for detours.
        joints = np.union1d(arcs["source"][labelled], np.flatnonzero(final > IMPOSSIBLE / 2))
        places = np.arange(len(joints)) - np.searchsorted(joints, starts)[owner[joints]]
        arcs["word"][labelled] = 1 + places[np.searchsorted(joints, arcs["source"][labelled])]
        detours, later = len(owner) + np.arange(len(joints)), np.flatnonzero(places)
        gap, skip = (self._lang.units([phone])[0] for phone in (GAP, SKIP))
        added = [
            (joints, detours, gap, -GAP_COST),
            (joints[later - 1], detours[later], skip, -SKIP_COST),
            (detours[later - 1], detours[later], EPSILON, -WORD_COST),
            (detours, joints, EPSILON, 0.0),
        ]
        if self._lang.pause:
            pause = self._lang.pause[0]
            added += [(joints, joints, pause, -PAUSE_COST), (detours, joints, pause, 0.0)]
        tables = [arc_table(a, b, unit, 0, weight, 0, 0) for a, b, unit, weight in added]
        phones = JoinedGraphs(
            np.concatenate([arcs, *tables]),
            np.append(owner, owner[joints]),
            starts,
            np.append(final, np.full(len(joints), IMPOSSIBLE)),
        )
        return expand(phones, self._lang.topology, self._tree)
