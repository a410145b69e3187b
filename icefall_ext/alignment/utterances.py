"""Align utterances to transcripts that may be wrong, and score how well each word fits."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from icefall_ext.alignment.free_loop import graph_of_all_pdfs, loop_scores
from icefall_ext.alignment.graphs import GAP, GAP_COST, SKIP, SKIP_COST, UNKNOWN, TranscriptGraphs
from icefall_ext.alignment.results import NOT_SAID, POOR_FIT, AlignedWord, Alignment
from icefall_ext.alignment.vocabulary import Token, Vocabulary
from icefall_ext.data.phone_labels import Segment
from icefall_ext.features.dataset import Dataset, Frames
from icefall_ext.kernels.ragged import Ragged
from icefall_ext.lang.lang_dir import END, INSIDE
from icefall_ext.models.acoustic import AcousticModel, Scorer, shard_frames_for
from icefall_ext.models.alignment import Alignments
from icefall_ext.models.gmm.fmllr import estimate_adaptation
from icefall_ext.models.gmm.model import Model
from icefall_ext.models.options import FmllrChanges
from icefall_ext.search.interface import Occupancy, Scores, emitted_nodes
from icefall_ext.search.native import NativeSearch
from icefall_ext.search.options import LARGEST_EXACT_TRELLIS, NATS_PER_BEAM, SearchOptions
from icefall_ext.search.windows import computed

# These are in nats per frame, and were chosen on held-out training speakers.
FILLER_COST = 5.0  # by which untranscribed speech scores below the free loop
LEAST_WORD_SCORE, LEAST_SCORE = -10.0, -2.5  # of a word and of an utterance that are not doubted

LEAST_FRAMES = 20  # over which a score is averaged
WIDE_BEAM = 100.0  # for graphs too large for an exact search: a path may pass over 900 words
SHORTEST_GAP = 0.15  # seconds of untranscribed speech; less is a click or a breath
SPOKEN_NOISE = "spn"  # among the phones, for such a noise or a word without a pronunciation


class Spoken(NamedTuple):
    """This is an utterance's transcript, and its place in its recording."""

    words: Sequence[Token]
    start: float  # seconds
    end: float


class _Path(NamedTuple):
    segments: np.ndarray  # as in ``Alignments``, with each word's place from 1
    pdfs: np.ndarray  # (frames,)
    fits: np.ndarray  # (frames,) log likelihoods, less the free loop's


def align_utterances(
    model: AcousticModel, vocabulary: Vocabulary, dataset: Dataset, spoken: Sequence[Spoken]
) -> list[Alignment]:
    """Align a data set. A speaker-adapted model takes a first pass for its transforms."""
    lang, pdfs = vocabulary.lang, model.tree.num_pdfs
    transcripts = [vocabulary.numbered(one.words) for one in spoken]
    compiler = TranscriptGraphs(lang, vocabulary.tree, {w for own in transcripts for w in own})
    every_pdf, is_speech = graph_of_all_pdfs(pdfs), np.append(~model.silence_pdfs, True)
    frames = Frames(dataset, model.pipeline, shard_frames_for(every_pdf))

    def best_paths(shard: range) -> list[_Path]:
        features, number = frames[shard], np.arange(len(shard))
        scorer = _scorer(model, adapted=bool(frames.adaptation))
        full = computed(scorer.score(features, every_pdf, 0 * number), every_pdf)
        loop = Ragged(loop_scores(full, pdfs), full.frame_offsets)
        graphs = compiler.compile(transcripts[shard.start : shard.stop])
        scores, used = (
            Scores.empty(graphs, number, loop.offsets),
            Ragged(graphs.pdfs, graphs.pdf_offsets),
        )
        for item, own in enumerate(used):
            scores.rows(item)[:-1] = full.rows(item)[own[:-1]] - loop[item]
            scores.rows(item)[-1] = -FILLER_COST
        search = NativeSearch(graphs.weighted(lang.topology.probabilities), _Pruning())
        paths = search.viterbi(scores)
        segments = Alignments.from_paths(graphs, paths, lang.topology).segments
        return [
            _Path(
                segments[item],
                graphs.nodes.pdf[nodes],
                scores.rows(item)[graphs.column[nodes], np.arange(len(nodes))],
            )
            for item, nodes in enumerate(emitted_nodes(graphs, paths))
        ]

    def occupancy(shard: range) -> Occupancy:
        states = np.concatenate([path.pdfs for path in best_paths(shard)])
        known = np.flatnonzero(states < pdfs)
        return Occupancy(known.astype("i"), states[known], np.ones(len(known), "f"))

    def work(shard: range) -> list[Alignment]:
        seconds = (dataset.lengths[shard.start : shard.stop] * dataset.kind.frame_shift).tolist()
        return [
            _alignment(path, spoken[item], length, lang.topology.phones, is_speech)
            for item, length, path in zip(shard, seconds, best_paths(shard), strict=True)
        ]

    if isinstance(model, Model) and model.is_speaker_adapted:
        options = replace(FmllrChanges().for_model(model.history), adapt_by=("speaker",))
        frames.adapt(estimate_adaptation(frames, model, occupancy, options))
    return [alignment for part in frames.map(work) for alignment in part]


class _Pruning(SearchOptions):
    def beams(self, nodes: np.ndarray, frames: np.ndarray) -> np.ndarray:
        return np.where(nodes * frames > LARGEST_EXACT_TRELLIS, NATS_PER_BEAM * WIDE_BEAM, 0.0)


def _scorer(model: AcousticModel, adapted: bool) -> Scorer:
    """Return the model's scorer, which for a gender-dependent model is the pooled one."""
    if isinstance(model, Model) and model.variants:
        return model.gmm
    return model.scorers(adapted)[""]


def _alignment(
    path: _Path, spoken: Spoken, seconds: float, names: Sequence[str], is_speech: np.ndarray
) -> Alignment:
    """Turn a path into times. A network's path may have fewer frames than the features."""
    step = seconds / max(len(path.pdfs), 1)

    def time(frame: int) -> float:
        return min(round(spoken.start + frame * step, 3), spoken.end)

    speech = is_speech[path.pdfs]
    spans: dict[int, list[int]] = {}  # the first frame and the end of each word, by its place
    phones, gaps, place, t, cost = [], [], -1, 0, 0.0
    for length, phone, position, label in path.segments.tolist():
        name, t, first = names[phone], t + length, t
        if label:
            place = label - 1
            spans[place] = [first, t]
        elif position in (INSIDE, END):
            spans[place][1] = t
        if name == UNKNOWN:
            path.fits[first:t] = 0  # Nothing is known of such a word, so nothing is doubted.
        if name == GAP and length * step >= SHORTEST_GAP:
            gaps.append((time(first), time(t)))
            cost += GAP_COST
        elif name == SKIP:
            cost += SKIP_COST
        elif time(t) > time(first):
            phones.append(
                Segment(time(first), time(t), SPOKEN_NOISE if name in (GAP, UNKNOWN) else name)
            )
    counted = max(int(speech.sum()), LEAST_FRAMES)
    score = (float(path.fits[speech].sum()) - cost) / counted
    words, last = [], 0
    for place, (word, spelling) in enumerate(spoken.words):
        first, last = spans.get(place, (last, last))
        # Silence and CTC's blanks at a word's edges are no part of it.
        if len(inner := np.flatnonzero(speech[first:last])):
            first, last = first + int(inner[0]), first + int(inner[-1]) + 1
        if time(last) <= time(first):
            words.append(AlignedWord(spelling, time(last), time(last), math.nan, NOT_SAID, word))
            continue
        fit = float(path.fits[first:last].mean())
        is_poor = fit < LEAST_WORD_SCORE or (score < LEAST_SCORE and fit < LEAST_SCORE)
        doubt = POOR_FIT if is_poor else ""
        words.append(AlignedWord(spelling, time(first), time(last), round(fit, 3), doubt, word))
    speech_seconds = counted * (step or 0.01)
    return Alignment(words, phones, gaps, round(score, 3), speech_seconds, spoken.end)
