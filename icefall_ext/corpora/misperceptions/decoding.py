"""One of our models scores every word of the vocabulary, for test and for held-out stimuli."""

from pathlib import Path

import numpy as np

from icefall_ext.corpora.misperceptions.corpus import HELD_OUT
from icefall_ext.data.kaldi_dir import write_table
from icefall_ext.decoding.cross_validation import cross_validation_runs
from icefall_ext.features.dataset import Dataset
from icefall_ext.models.acoustic import AcousticModel
from icefall_ext.models.options import DECODE_FACTS, HYPOTHESES, TuningOptions
from icefall_ext.models.trainer import TrainingData
from icefall_ext.pipeline.files import write_json
from icefall_ext.retrieval.index import Index
from icefall_ext.retrieval.ranking import GraphMatcher
from icefall_ext.scoring.alternatives import AlternativeScores
from icefall_ext.scoring.options import ALTERNATIVES
from icefall_ext.search.options import SearchOptions


def write_scores(
    model: AcousticModel,
    index: Index,
    training: TrainingData,
    test: Dataset,
    search: SearchOptions,
    seed: int,
    out: Path,
) -> None:
    """Write a decode directory, and the scores for a training talker whom the model is denied."""

    def scored(model: AcousticModel, dataset: Dataset) -> AlternativeScores:
        matcher = GraphMatcher(index, model.topology, model.tree, search)
        rows = matcher.each(model, dataset, lambda row: np.asarray(row, np.float32))
        return AlternativeScores.of([u.id for u in dataset.utterances], index.terms, rows)

    found = scored(model, test)
    found.write(out / ALTERNATIVES)
    best = (index.terms[row.argmax()] if row.max() > -np.inf else "" for row in found.scores)
    write_table(out / HYPOTHESES, dict(zip(found.utterances, best, strict=True)))
    write_json(out / DECODE_FACTS, {"features": test.kind.front_end})

    options = TuningOptions(folds=len(training.dataset.speakers[1]), runs=1, seed=seed)
    ((twin, _, held_out),) = cross_validation_runs(model, training, options)
    is_noisy = ["noise" in utterance.conditions for utterance in held_out.dataset.utterances]
    scored(twin, held_out.dataset.subset(is_noisy)).write(out / HELD_OUT)
