"""The k2 engine runs the same searches on the CPU or a GPU, and also gives lattices."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import k2
import numpy as np
import torch

from icefall_ext.kernels.devices import device_named
from icefall_ext.kernels.ragged import Ragged, row_ids
from icefall_ext.lang.epsilon_free import FINAL, EpsilonFree
from icefall_ext.lang.graph import Graphs
from icefall_ext.pipeline.errors import UserError
from icefall_ext.search.options import NATS_PER_BEAM, SearchOptions
from icefall_ext.search.types import POSTERIOR_FLOOR, Occupancy, Paths, Posteriors, Scores
from icefall_ext.search.windows import computed

BEST_PATH_BEAM = 1.0  # nats around the best path that a lattice keeps
POSTERIOR_BEAM = 20.0


def make_fsa(source: Any, target: Any, labels: Any, scores: Any) -> Any:
    """Return a k2 FSA. The arcs must be sorted by source, and label -1 enters the final state."""
    bits = np.asarray(scores, np.float32).view(np.int32)
    arcs = np.column_stack([source, target, labels, bits]).astype(np.int32)
    return k2.Fsa(torch.from_numpy(arcs))


class Lattice(NamedTuple):
    """This holds one utterance's arcs, sorted by source. The last state is final."""

    source: np.ndarray
    target: np.ndarray
    arc: np.ndarray  # of the epsilon-free graph
    score: np.ndarray  # its weight and the frame's score


class K2Search:
    def __init__(self, graphs: Graphs, options: SearchOptions) -> None:
        if options.device == "cuda" and not k2.with_cuda:
            raise UserError("--device cuda: this k2 was built without CUDA.")
        self.graphs, self._options = graphs, options
        self._device = device_named(options.device if k2.with_cuda else "cpu")
        self.flat = flat = EpsilonFree.of(graphs)
        labels = np.where(flat.entered == FINAL, -1, graphs.column[flat.entered])
        columns = (flat.source, flat.target, labels, flat.weights(graphs))
        self._numbers = Ragged(np.arange(len(labels), dtype=np.int32), flat.offsets)
        self._can_end = np.array([(labels[own] < 0).any() for own in self._numbers])
        fsas = []
        for own in self._numbers.take(np.flatnonzero(self._can_end)):
            fsas.append(make_fsa(*(column[own] for column in columns)))
            fsas[-1].number = torch.from_numpy(own)
        self._fsas = k2.create_fsa_vec(fsas).to(self._device) if fsas else None

    def __reduce__(self) -> tuple[Any, ...]:
        """Let a cluster worker build its own FSAs, on its own device."""
        return K2Search, (self.graphs, self._options)

    def _intersect(self, scores: Scores, output_beam: float) -> tuple[np.ndarray, Any]:
        """Return the searchable utterances, longest first as k2 requires, and their lattices."""
        scores, lengths = computed(scores, self.graphs), np.diff(scores.frame_offsets)
        order = np.argsort(-lengths, kind="stable")
        order = order[(lengths[order] > 0) & self._can_end[scores.graph[order]]]
        if not len(order):
            return order, None
        width = max(np.diff(self.graphs.pdf_offsets)[scores.graph].max(), 1)
        frames = np.zeros((1, scores.frame_offsets[-1], width), np.float32)
        for item in order:
            rows, start = scores.rows(item), scores.frame_offsets[item]
            frames[0, start : start + lengths[item], : len(rows)] = rows.T
        segments = np.column_stack(
            [np.zeros_like(order), scores.frame_offsets[order], lengths[order]]
        )
        dense = k2.DenseFsaVec(
            torch.from_numpy(frames).to(self._device), torch.from_numpy(segments.astype(np.int32))
        )
        places = (np.cumsum(self._can_end) - 1)[scores.graph[order]].astype(np.int32)
        fsas = k2.index_fsa(self._fsas, torch.from_numpy(places).to(self._device))
        size = np.diff(self.graphs.node_offsets)[scores.graph[order]]
        if beam := float(self._options.beams(size, lengths[order]).max()):
            most = self._options.most_active
            return order, k2.intersect_dense_pruned(
                fsas, dense, beam, output_beam, min(30, most - 1), most, frame_idx_name="frame"
            )
        return order, k2.intersect_dense(
            fsas, dense, output_beam, 2**30, 2**30, frame_idx_name="frame"
        )

    @staticmethod
    def _arc_offsets(fsas: Any) -> np.ndarray:
        shape = fsas.arcs.shape()
        return np.asarray(shape.row_splits(2)[shape.row_splits(1).long()].cpu().numpy())

    def viterbi(self, scores: Scores) -> Paths:
        totals = np.full(len(scores.graph), -np.inf)
        routes = [np.zeros(0, np.int32)] * len(totals)
        order, lattices = self._intersect(scores, BEST_PATH_BEAM)
        if len(order):
            totals[order] = lattices.get_tot_scores(True, False).cpu().numpy()
            best = k2.shortest_path(lattices, use_double_scores=True)
            numbers = Ragged(best.number.cpu().numpy(), self._arc_offsets(best))
            for item, path in zip(order, numbers, strict=True):
                routes[item] = self.flat.route.take(path).values
        return Paths(totals, Ragged.of(routes, np.int32))

    def forward_backward(self, scores: Scores, floor: float = POSTERIOR_FLOOR) -> Posteriors:
        totals = np.full(len(scores.graph), -np.inf)
        order, lattices = self._intersect(scores, POSTERIOR_BEAM)
        numbers, frames, weights = np.zeros(0, int), np.zeros(0, int), np.zeros(0)
        if len(order):
            totals[order] = lattices.get_tot_scores(True, True).cpu().numpy()
            weights = lattices.get_arc_post(True, True).exp().cpu().numpy()
            numbers = lattices.number.cpu().numpy()
            starts = scores.frame_offsets[order][row_ids(self._arc_offsets(lattices))]
            frames = starts + lattices.frame.cpu().numpy()
        routes = self.flat.route
        uses = np.repeat(np.bincount(numbers, weights, len(routes)), routes.lengths)
        counts = np.bincount(routes.values, uses, len(self.graphs.arcs.word))
        nodes = self.flat.entered[numbers]
        keep = (nodes != FINAL) & (weights > floor)
        pdfs = self.graphs.nodes.pdf[nodes[keep]]
        occupancy = Occupancy(frames[keep].astype(np.int32), pdfs, weights[keep].astype(np.float32))
        return Posteriors(totals, occupancy, counts)

    def _split(self, lattices: Any) -> Iterator[Lattice]:
        arcs = lattices.arcs.values().cpu().numpy()
        numbers, scores = lattices.number.cpu().numpy(), lattices.scores.cpu().numpy()
        columns = (arcs[:, 0], arcs[:, 1], numbers, scores)
        offsets = self._arc_offsets(lattices)
        return map(Lattice._make, zip(*(Ragged(c, offsets) for c in columns), strict=True))

    def lattices(self, scores: Scores, beam: float) -> dict[int, Lattice]:
        """Return the lattice of each utterance that has a path. ``beam`` is in Kaldi's units."""
        order, lattices = self._intersect(scores, beam * NATS_PER_BEAM)
        if not len(order):
            return {}
        found = zip(order.tolist(), self._split(k2.connect(lattices)), strict=True)
        return {item: lattice for item, lattice in found if len(lattice.arc)}
