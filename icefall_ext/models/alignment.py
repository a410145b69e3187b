"""This module makes forced alignments, and stores them beside the model that made them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from icefall_ext.features.dataset import Dataset, Frames
from icefall_ext.kernels.ragged import Ragged, offsets_of, ranges
from icefall_ext.lang.graph import Graphs
from icefall_ext.lang.lang_dir import POSITIONS
from icefall_ext.lang.topology import Topology
from icefall_ext.lang.tree import Tree, edge_context
from icefall_ext.models.gmm.fmllr import estimate_adaptation
from icefall_ext.models.gmm.model import Model
from icefall_ext.models.gmm.whole_word import with_fillers
from icefall_ext.models.options import FmllrOptions
from icefall_ext.models.trainer import TrainingData, require_some_aligned
from icefall_ext.models.unaligned import UNALIGNED
from icefall_ext.pipeline.arrays import read_arrays, write_arrays
from icefall_ext.pipeline.errors import UserError, refuse
from icefall_ext.pipeline.files import write_lines
from icefall_ext.search.interface import Occupancy, Paths, as_posteriors, emitted_nodes

FRAMES, PHONE, POSITION, WORD = range(4)
LONGEST_WINDOW = 0.1  # seconds by which two front ends may differ in the length of an utterance


@dataclass(frozen=True)
class Alignments:
    """These are a data set's alignments. An unaligned utterance has no states and no segments."""

    states: Ragged  # the topology's state at each frame
    # A row per phone: FRAMES (0 if it was skipped), PHONE, POSITION, and the WORD that it begins.
    segments: Ragged

    @classmethod
    def from_paths(cls, graphs: Graphs, paths: Paths, topology: Topology) -> "Alignments":
        arcs = paths.arcs.values
        nodes, transitions = graphs.entered()[arcs], graphs.arcs.transition[arcs]
        entries = paths.arcs.with_values(np.arange(len(arcs))).where(
            (transitions >= 0) & (topology.cells[transitions, 1] == 0)
        )
        at = entries.values
        frames_before = offsets_of(graphs.nodes.pdf[nodes] >= 0)
        table = np.column_stack(
            [
                np.diff(frames_before[np.append(at, len(arcs))]),
                topology.cells[transitions[at], 0],
                np.maximum(graphs.nodes.position[nodes[at]], 0),
                graphs.arcs.word[arcs[at]],
            ]
        )
        emitted = emitted_nodes(graphs, paths)
        states = emitted.with_values(graphs.nodes.state[emitted.values])
        return cls(states, entries.with_values(table.astype(np.int32)))

    @property
    def aligned(self) -> np.ndarray:
        return self.states.lengths > 0

    def completed(self, units: Sequence[Sequence[int]], topology: Topology) -> "Alignments":
        """Return a copy in which unaligned utterances have one frame per state of their units."""
        states, segments = list(self.states), list(self.segments)
        for item in np.flatnonzero(~self.aligned).tolist():
            phones, positions = np.divmod(units[item], POSITIONS)
            sizes = topology.sizes[phones]
            states[item] = ranges(topology.first_state[phones], sizes)
            segments[item] = np.column_stack([sizes, phones, positions, np.zeros_like(phones)])
        return Alignments(Ragged.of(states, np.int32), Ragged.of(segments, np.int32))

    def contexts(self, shard: range, topology: Topology) -> tuple[np.ndarray, ...]:
        """Return the state, (left, right, position) context and frames of each stay in a state."""
        segments, states = self.segments.part(shard), self.states.part(shard).values
        table, edge = segments.values, edge_context(topology)
        left, right = np.roll(table[:, PHONE], 1), np.roll(table[:, PHONE], -1)
        some = segments.lengths > 0
        left[segments.offsets[:-1][some]] = right[segments.offsets[1:][some] - 1] = edge
        contexts = np.column_stack([left, right, table[:, POSITION]])
        segment = np.repeat(np.arange(len(table)), table[:, FRAMES])
        starts = np.flatnonzero(np.diff(states, prepend=-1) | np.diff(segment, prepend=-1))
        return states[starts], contexts[segment[starts]], np.diff(starts, append=len(states))

    def frame_pdfs(self, shard: range, topology: Topology, tree: Tree) -> np.ndarray:
        """Return the pdf of each of a shard's aligned frames."""
        states, contexts, frames = self.contexts(shard, topology)
        return np.repeat(tree.lookup(states, contexts), frames)

    def occupancy(self, shard: range, dataset: Dataset, columns: np.ndarray) -> Occupancy:
        """Return the occupancy that puts each aligned frame of the shard wholly in its column."""
        aligned = self.states.part(shard).lengths > 0
        frames = np.flatnonzero(np.repeat(aligned, dataset.lengths[shard.start : shard.stop]))
        return Occupancy(frames.astype("i"), columns.astype("i"), np.ones(len(frames), "f"))

    def pdfs(self, dataset: Dataset, model: Model, shard: range) -> Occupancy:
        """Return the occupancy of the model's pdfs in a shard."""
        return self.occupancy(shard, dataset, self.frame_pdfs(shard, model.topology, model.tree))

    def write(self, directory: Path, dataset: Dataset, words: list[str]) -> None:
        arrays = {
            "utterances": np.array([utterance.id for utterance in dataset.utterances]),
            "words": np.array(words),
            "states": self.states.values,
            "state_offsets": self.states.offsets,
            "segments": self.segments.values,
            "segment_offsets": self.segments.offsets,
        }
        write_arrays(directory / "ali.npz", arrays)

    @classmethod
    def read(
        cls, directory: Path, dataset: Dataset, frame_shift: float = 0.0
    ) -> tuple["Alignments", list[str]]:
        """Return the alignments of the data set's utterances, in its order, and the word list.

        If their ``frame_shift`` is given, in seconds, they may be of other features of the audio.
        """
        if not (directory / "ali.npz").is_file():
            raise UserError(f"{directory} holds no alignments. Run steps/align_si.sh.")
        arrays = read_arrays(directory / "ali.npz")
        places = {name: place for place, name in enumerate(arrays["utterances"].tolist())}
        ids = [utterance.id for utterance in dataset.utterances]
        mismatch = f"{directory} does not fit {dataset.directory}. Align that again. Different:"
        refuse([name for name in ids if name not in places], mismatch)
        order = np.array([places[name] for name in ids])
        states = Ragged(arrays["states"], arrays["state_offsets"]).take(order)
        gap = states.lengths * (frame_shift / dataset.kind.frame_shift or 1) - dataset.lengths
        allowed = LONGEST_WINDOW / dataset.kind.frame_shift if frame_shift else 0
        differing = (states.lengths > 0) & (np.abs(gap) > allowed)
        refuse([ids[item] for item in np.flatnonzero(differing)], mismatch)
        segments = Ragged(arrays["segments"], arrays["segment_offsets"]).take(order)
        return cls(states, segments), arrays["words"].tolist()


def align(
    data: TrainingData, model: Model, boost_silence: float = 1.0, fmllr: FmllrOptions | None = None
) -> Alignments:
    """Align the transcripts. With ``fmllr``, a first pass estimates the speakers' transforms."""
    aligner, topology = with_fillers(data, model).aligner(model), model.topology
    frames = Frames(data.dataset, model.pipeline)
    gmm = (model.unadapted or model.gmm).boosted(model.silence_pdfs, boost_silence)

    def best_paths(shard: range) -> tuple[Graphs, Paths, np.ndarray]:
        features = frames[shard]
        return *aligner.viterbi(shard, features, topology, gmm.score), features.offsets

    def occupancy(shard: range) -> Occupancy:
        return as_posteriors(*best_paths(shard)).occupancy

    if fmllr:
        frames.adapt(estimate_adaptation(frames, model, occupancy, fmllr))
        gmm = model.gmm.boosted(model.silence_pdfs, boost_silence)
    parts = frames.map(lambda s: Alignments.from_paths(*best_paths(s)[:2], topology), "aligning")
    states, segments = zip(*((part.states, part.segments) for part in parts), strict=True)
    alignments = Alignments(Ragged.joined(states), Ragged.joined(segments))
    require_some_aligned(alignments.aligned, data.dataset)
    return alignments


def list_unaligned(aligned: np.ndarray, dataset: Dataset, out: Path) -> None:
    names = sorted(dataset.utterances[item].id for item in np.flatnonzero(~aligned))
    write_lines(out / UNALIGNED, names)
