"""This module ties states by growing context trees (Young, Odell and Woodland 1994)."""

import heapq
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from icefall_ext.features.dataset import Frames
from icefall_ext.lang.lang_dir import BEGIN, END, INSIDE, POSITIONS, SINGLE
from icefall_ext.lang.topology import Topology
from icefall_ext.lang.tree import LEAF, LEFT, POSITION, RIGHT, Tree
from icefall_ext.models.alignment import Alignments
from icefall_ext.models.gmm.mixtures import SMALLEST_VARIANCE, sum_moments, unpack_moments
from icefall_ext.models.gmm.tree_gains import log_likelihoods, split_gains
from icefall_ext.models.options import TreeOptions

POSITION_QUESTIONS = ([SINGLE], [BEGIN], [END], [INSIDE], [BEGIN, SINGLE], [END, SINGLE])
VARIANCE_FLOOR = 0.01  # of the global variance
MOST_CLUSTERED_PHONES = 500


class ContextStatistics(NamedTuple):
    """The statistics have a row for each state in each context that was seen."""

    states: np.ndarray
    contexts: np.ndarray  # (rows, 3)
    moments: np.ndarray


def context_statistics(
    frames: Frames, alignments: Alignments, topology: Topology
) -> ContextStatistics:
    sides = len(topology.phones) + 1
    shape = (int(topology.first_state[-1]), sides, sides, POSITIONS)

    def work(shard: range) -> tuple[np.ndarray, np.ndarray]:
        states, contexts, lengths = alignments.contexts(shard, topology)
        keys, rows = np.unique(
            np.ravel_multi_index((states, *contexts.T), shape), return_inverse=True
        )
        occupancy = alignments.occupancy(shard, frames.dataset, np.repeat(rows, lengths))
        return keys, sum_moments(frames[shard].values, occupancy, len(keys))

    places: dict[int, int] = {}
    totals = np.zeros((0, 1 + 2 * frames.dim))
    for keys, moments in frames.map(work):
        rows = [places.setdefault(key, len(places)) for key in keys.tolist()]
        if len(places) > len(totals):
            totals = np.pad(totals, ((0, len(places)), (0, 0)))
        totals[rows] += moments
    seen = np.array(list(places))
    order = np.argsort(seen)
    states, *contexts = np.unravel_index(seen[order], shape)
    return ContextStatistics(states, np.column_stack(contexts), totals[order])


def _clusters(moments: np.ndarray, floor: np.ndarray) -> list[np.ndarray]:
    """Return masks of the phone sets that appear while phones are merged, the most alike first."""
    seen = np.argsort(-moments[:, 0], kind="stable")[:MOST_CLUSTERED_PHONES]
    seen = seen[moments[seen, 0] > 0]
    members = seen[:, None] == np.arange(len(moments))
    # Equal counts, or rare phones would merge first whatever they sound like.
    moments = moments[seen] / moments[seen, :1]
    own, alive = log_likelihoods(moments, floor), np.ones(len(seen), bool)

    def losses(row: int) -> np.ndarray:
        merged = own[row] + own - log_likelihoods(moments[row] + moments, floor)
        return np.where(alive & (np.arange(len(seen)) != row), merged, np.inf)

    table = np.array([losses(row) for row in range(len(seen))])
    found = []
    for _ in range(len(seen) - 2):
        a, b = divmod(int(table.argmin()), len(seen))
        moments[a] += moments[b]
        members[a] |= members[b]
        own[a], alive[b] = log_likelihoods(moments[a : a + 1], floor)[0], False
        table[b] = table[:, b] = np.inf
        table[a] = table[:, a] = losses(a)
        found.append(members[a].copy())
    return found


def _phone_questions(
    statistics: ContextStatistics,
    topology: Topology,
    given: Sequence[Sequence[int]],
    automatic: bool,
    floor: np.ndarray,
) -> np.ndarray:
    """Return (questions, values) masks of single phones, the given sets, and phone clusters.

    First, middle and last states are clustered apart, as a neighbour's nearer side matters most.
    """
    values = np.arange(max(len(topology.phones) + 1, POSITIONS))
    sets = [np.isin(values, phones) for phones in given]
    if automatic:
        sets += list(np.eye(len(values), dtype=bool))
        sets.append(np.isin(values, np.flatnonzero(topology.is_silence)))
        phones = topology.phone_of_state[statistics.states]
        index, size = statistics.states - topology.first_state[phones], topology.sizes[phones]
        for part in (index == 0, index == size // 2, index == size - 1):
            moments = np.zeros((len(values), statistics.moments.shape[1]))
            np.add.at(moments, phones[part], statistics.moments[part])
            sets += _clusters(moments, floor)
    return np.unique(np.reshape(sets, (-1, len(values))), axis=0)


class Split(NamedTuple):
    loss: float  # the gain, negated for the heap
    node: int
    key: int
    question: np.ndarray
    rows: np.ndarray


def build_tree(
    statistics: ContextStatistics,
    topology: Topology,
    most_leaves: int,
    questions: Sequence[Sequence[int]],
    options: TreeOptions,
) -> Tree:
    """Split the leaf that gains most, again and again. Silence and tied states stay whole."""
    variance = unpack_moments(statistics.moments.sum(axis=0))[2]
    floor = np.maximum(VARIANCE_FLOOR * variance, SMALLEST_VARIANCE)
    phones = _phone_questions(statistics, topology, questions, options.questions is None, floor)
    positions = np.array([np.isin(np.arange(phones.shape[1]), q) for q in POSITION_QUESTIONS])
    asked = np.vstack([phones, phones, positions])
    keys = np.repeat([LEFT, RIGHT, POSITION], [len(phones), len(phones), len(positions)])
    asking, widths = (asked, keys, floor, float(options.min_leaf_count)), asked.sum(axis=1)
    heap: list[Split] = []

    def consider(node: int, rows: np.ndarray) -> None:
        gains = split_gains(statistics.moments, statistics.contexts, rows, *asking)
        if (gain := gains.max()) > options.split_threshold:
            # Of questions that part the data alike the widest is taken, the better to place
            # unseen contexts.
            choice = np.where(gains > gain - 1e-6, widths, -1).argmax()
            heapq.heappush(heap, Split(-gain, node, keys[choice], asked[choice], rows))

    root = Tree.context_independent(topology).root
    fixed = topology.is_silence[topology.phone_of_state] | (np.bincount(root)[root] > 1)
    leaves = int(root.max()) + 1
    room = leaves + 2 * max(min(most_leaves - leaves, len(statistics.states)), 0)
    key, children = np.full(room, LEAF), np.zeros((room, 2), np.int64)
    question = np.zeros((room, asked.shape[1]), bool)
    for state in np.flatnonzero(~fixed):
        consider(root[state], np.flatnonzero(statistics.states == state))
    count = leaves
    while heap and count < room:
        split = heapq.heappop(heap)
        key[split.node], question[split.node] = split.key, split.question
        children[split.node] = count, count + 1
        answers = split.question[statistics.contexts[split.rows, split.key]]
        consider(count, split.rows[~answers])
        consider(count + 1, split.rows[answers])
        count += 2
    is_leaf = key[:count] == LEAF
    pdf = np.where(is_leaf, np.cumsum(is_leaf) - 1, -1)
    return Tree(root, key[:count], question[:count], children[:count], pdf)
