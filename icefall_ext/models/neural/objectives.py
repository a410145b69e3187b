"""A network's objective is cross-entropy with aligned states, CTC or lattice-free MMI."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from icefall_ext.kernels.ragged import Ragged
from icefall_ext.lang.expansion import expand
from icefall_ext.lang.graph import Graphs
from icefall_ext.lang.lang_dir import POSITIONS, Lang
from icefall_ext.lang.phone_graph import PhoneGraph
from icefall_ext.lang.phone_graph import JoinedGraphs
from icefall_ext.lang.topology import Topology
from icefall_ext.lang.tree import Tree
from icefall_ext.models.acoustic import AcousticModel
from icefall_ext.models.alignment import Alignments
from icefall_ext.models.neural.denominator import PhoneNgram
from icefall_ext.models.neural.long_ctc import ctc_in_blocks
from icefall_ext.models.neural.micro_batches import LONG_STEPS, stretched
from icefall_ext.models.neural.network import within
from icefall_ext.models.options import DEFAULT_LM_WEIGHT
from icefall_ext.models.trainer import TrainingData
from icefall_ext.search.interface import Scores, Search, make_search

LIKELIHOOD_WEIGHT = 0.2  # beside MMI, as the cross entropy in Kaldi's chain models
IGNORED = -100


class Objective:
    """An objective sets the model's HMMs, and so what the network's outputs mean."""

    name: str
    topology: Topology
    tree: Tree
    least_frames: np.ndarray  # output frames that each utterance needs for its transcript
    frame_shift = 0.04  # of the outputs, in seconds
    # Trained on whole sequences, scores are on the grammar's own scale. This factor keeps the
    # decoder's weights and beams meaning what they do for Gaussians.
    scale = DEFAULT_LM_WEIGHT

    @property
    def log_priors(self) -> np.ndarray:
        return np.zeros(self.tree.num_pdfs, np.float32)

    def loss(self, logits: Tensor, lengths: Tensor, items: np.ndarray) -> Tensor:
        """Return the summed loss of the utterances ``items``, for logits (items, frames, pdfs)."""
        raise NotImplementedError


class AlignedStates(Objective):
    """The loss is the cross-entropy with each frame's pdf in another model's alignments."""

    name = "nnet"
    scale = 3.0  # its frames are many, and each repeats what its neighbours say

    def __init__(self, data: TrainingData, source: AcousticModel, alignments: Alignments) -> None:
        self.topology, self.tree = source.topology, source.tree
        self.frame_shift = source.features.frame_shift
        self.least_frames = np.ones(len(data.transcripts), int)
        lang = data.lang.for_model(self.topology)
        units = [likeliest_units(lang, words) for words in data.transcripts]
        alignments = alignments.completed(units, self.topology)
        shards = (range(k, min(k + 1000, len(units))) for k in range(0, len(units), 1000))
        pdfs = [alignments.frame_pdfs(s, self.topology, self.tree) for s in shards]
        self._pdfs = alignments.states.with_values(np.concatenate(pdfs, dtype=np.int32))

    @property
    def log_priors(self) -> np.ndarray:
        counts = np.bincount(self._pdfs.values, minlength=self.tree.num_pdfs) + 10
        return np.asarray(np.log(counts / counts.sum()), np.float32)

    def loss(self, logits: Tensor, lengths: Tensor, items: np.ndarray) -> Tensor:
        pdfs = stretched(self._pdfs.take(items), lengths.cpu().numpy(), logits.shape[1])
        targets = torch.from_numpy(pdfs).to(logits.device, torch.long)
        targets[~within(lengths, logits.shape[1])] = IGNORED
        return functional.cross_entropy(
            logits.flatten(0, 1), targets.flatten(), ignore_index=IGNORED, reduction="sum"
        )


class Ctc(Objective):
    """CTC is trained on each word's likeliest pronunciation. Silence is the blank."""

    name = "ctc"

    def __init__(self, data: TrainingData) -> None:
        own = data.lang.topology
        self.topology = with_blanks(own)
        self.tree = Tree.context_independent(self.topology)
        pdfs, first = self.tree.pdf[self.tree.root], self.topology.first_state
        self._blank = int(pdfs[0])
        phones = (
            np.array(likeliest_units(data.lang, w), int) // POSITIONS for w in data.transcripts
        )
        self._labels = Ragged.of([pdfs[first[p[~own.is_silence[p]]] + 1] for p in phones], np.int64)
        repeats = [np.count_nonzero(np.diff(labels) == 0) for labels in self._labels]
        self.least_frames = self._labels.lengths + repeats

    def loss(self, logits: Tensor, lengths: Tensor, items: np.ndarray) -> Tensor:
        labels = self._labels.take(items)
        if len(items) == 1 and logits.shape[1] > LONG_STEPS:
            own = torch.from_numpy(labels.values).to(logits.device)
            return ctc_in_blocks(logits[0, : lengths[0]].log_softmax(-1), own, self._blank)
        return functional.ctc_loss(
            logits.log_softmax(-1).transpose(0, 1),
            torch.from_numpy(labels.values).to(logits.device),
            lengths,
            torch.from_numpy(labels.lengths),
            self._blank,
            reduction="sum",
        )


class LatticeFreeMmi(Objective):
    """Lattice-free MMI is trained from a flat start, against a phone n-gram (Hadian 2018)."""

    name = "lfmmi"

    def __init__(self, data: TrainingData) -> None:
        self._options = data.search
        self.topology = with_blanks(data.lang.topology)
        self.tree = Tree.context_independent(self.topology)
        lang = data.lang.without_positions()
        self._units = [likeliest_units(lang, words) for words in data.transcripts]
        self.least_frames = np.array([len(units) for units in self._units])
        self._ngram = PhoneNgram.of(self._units)
        self._denominator = self._search([self._ngram.graph()])

    def _search(self, graphs: list[PhoneGraph]) -> Search:
        expanded: Graphs = expand(JoinedGraphs.of(graphs), self.topology, self.tree)
        return make_search(expanded.weighted(self.topology.probabilities), self._options)

    def loss(self, logits: Tensor, lengths: Tensor, items: np.ndarray) -> Tensor:
        """Return the loss. The search engine's posteriors are the gradient of its totals."""
        scores = logits[within(lengths, logits.shape[1])].log_softmax(-1)
        matrices = np.split(scores.detach().cpu().numpy(), np.cumsum(lengths.tolist())[:-1])

        def total(search: Search, graph: np.ndarray) -> Tensor:
            totals, (frames, pdfs, weights), _ = search.forward_backward(
                Scores.of(search.graphs, graph, matrices)
            )
            gradient = np.zeros(scores.shape, np.float32)
            np.add.at(gradient.ravel(), np.ravel_multi_index((frames, pdfs), scores.shape), weights)
            linear = (scores * torch.from_numpy(gradient).to(scores.device)).sum()
            return linear - linear.detach() + float(totals.sum())

        numerator_search = self._search([self._ngram.path(self._units[item]) for item in items])
        numerator = total(numerator_search, np.arange(len(items)))
        return total(self._denominator, np.zeros_like(items)) - (1 + LIKELIHOOD_WEIGHT) * numerator


def make_objective(method: str, data: TrainingData, ali: Path | None) -> Objective:
    if ali:
        source = AcousticModel.read(ali)
        alignments, _ = Alignments.read(ali, data.dataset, source.features.frame_shift)
        return AlignedStates(data, source, alignments)
    return {Ctc.name: Ctc, LatticeFreeMmi.name: LatticeFreeMmi}[method](data)


def likeliest_units(lang: Lang, words: Sequence[int]) -> list[int]:
    """Return the units of the likeliest pronunciations, or a pause if there are none."""
    units = [unit for w in words for unit in max(lang.pronunciations[w], key=lambda way: way[0])[1]]
    return units or [lang.pause[0] if lang.pause else 0]


def with_blanks(topology: Topology) -> Topology:
    """Return CTC's topology: a phone's state lies between optional blanks, and silence is blank."""
    phone = _unweighted(3, (0, 1), (0, 2), (1, 1), (1, 2), (2, 2), (2, 3), (2, 4), (3, 3))
    pause, silent = _unweighted(1, (0, 1), (1, 1)), topology.is_silence.tolist()
    blanks = [(p, k) for p, is_pause in enumerate(silent) for k in ([1] if is_pause else [1, 3])]
    return replace(
        topology,
        matrices=tuple(pause if is_pause else phone for is_pause in silent),
        ties=tuple((blanks[0], blank) for blank in blanks[1:]),
    )


def _unweighted(states: int, *arcs: tuple[int, int]) -> np.ndarray:
    """Return an HMM's transition matrix with arcs that cost nothing. Its last state can exit."""
    matrix = np.zeros((states + 2, states + 2))
    matrix[tuple(np.transpose([*arcs, (states, states + 1)]))] = 1
    return matrix
