"""This module decodes training speakers with a model and a grammar not trained on them.

A GMM is trained on every training speaker, so its Gaussians are grown again without some of
them. A network takes too long for that, and holds some speakers out from the start.
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from icefall_ext.data.folds import held_out_mask, speaker_folds
from icefall_ext.decoding.options import Passes, Weights
from icefall_ext.decoding.recognition import Decoder, usual_passes
from icefall_ext.lang.grammar import estimated_grammar, write_grammar
from icefall_ext.lang.graph_dir import DecodingGraph
from icefall_ext.lang.options import ESTIMATED, GRAMMAR
from icefall_ext.models.acoustic import AcousticModel
from icefall_ext.models.gmm.model import Model
from icefall_ext.models.gmm.stages import refit, require_repeatable
from icefall_ext.models.options import TuningOptions
from icefall_ext.models.trainer import TrainingData
from icefall_ext.pipeline.console import progress
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.files import read_json


def cross_validation_runs(
    model: AcousticModel, data: TrainingData, options: TuningOptions
) -> Iterator[tuple[AcousticModel, TrainingData, TrainingData]]:
    """Yield, for each run, a model like this one, its training data, and its held-out data."""
    if (speakers := model.held_out_speakers) is not None:
        mask = np.array(held_out_mask(data.dataset.utterances, speakers))
        if not mask.any():
            raise UserError(
                f"the network held out no speaker of {data.dataset.directory}. "
                "Train it with --held-out, or give the decoder --lm-weight."
            )
        yield model, data.subset(~mask), data.subset(mask)
        return
    require_repeatable(model, " Give the decoder --lm-weight.")
    assert isinstance(model, Model)
    rng, lengths = np.random.default_rng(options.seed), data.dataset.lengths
    order = rng.permutation(len(lengths))
    hours = np.cumsum(lengths[order]) * data.dataset.kind.frame_shift / 3600
    chosen = order[hours <= max(options.max_hours, hours[0])]
    data = data.subset(np.isin(np.arange(len(order)), chosen))
    if len(names := data.dataset.speakers[1]) < 2:
        raise UserError("tuning needs two training speakers. Give the decoder --lm-weight instead.")
    shuffled = [names[k] for k in np.argsort(rng.permutation(len(names)))]
    folds = speaker_folds(shuffled, options.folds)[: options.runs]
    for fold in progress(folds, len(folds), "cross-validation"):
        mask = np.array(held_out_mask(data.dataset.utterances, set(fold)))
        training = data.subset(~mask)
        yield refit(model, training), training, data.subset(mask)


def decode_words(
    model: AcousticModel,
    training: TrainingData,
    held_out: TrainingData,
    grid: list[Weights],
    passes: Passes | None = None,
) -> list[list[list[str]]]:
    """Return the words of each held-out utterance, for each setting of the weights.

    A language model that was estimated from transcripts is estimated again from ``training``.
    """
    lang, lang_dir = training.lang, training.lang_dir
    with tempfile.TemporaryDirectory() as folder:
        if (lang_dir / ESTIMATED).exists():
            order, lang_dir = read_json(lang_dir / ESTIMATED)["order"], Path(folder)
            transcripts = [utterance.words for utterance in training.dataset.utterances]
            write_grammar(estimated_grammar(lang, transcripts, order), lang, lang_dir / GRAMMAR)
        graph = DecodingGraph.compile(lang, lang_dir, model.topology, model.tree)
    passes = passes or usual_passes(model, training.search)
    return Decoder.prepared(model, graph, held_out.dataset, passes, Weights()).sweep(grid)
