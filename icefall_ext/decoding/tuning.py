"""The language weight and insertion penalty, chosen on training speakers that were held out.

A GMM has heard every training speaker. So its whole ladder is trained again without some of them,
and that twin decodes them. A network takes too long for that, and holds some out from the start.
"""

import tempfile
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from icefall_ext.decoding.recognition import Decoder, Weights
from icefall_ext.lang.grammar import estimated_grammar, write_grammar
from icefall_ext.lang.graph_dir import DecodingGraph
from icefall_ext.lang.options import ESTIMATED, GRAMMAR
from icefall_ext.models.acoustic import AcousticModel
from icefall_ext.models.gmm.stages import require_repeatable, retrain
from icefall_ext.models.options import FmllrOptions, TuningOptions
from icefall_ext.models.trainer import TrainingData
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.files import read_json


def held_out_parts(
    data: TrainingData, options: TuningOptions
) -> list[tuple[TrainingData, TrainingData]]:
    """For each run, what is trained on and what is held out. They share no speaker."""
    dataset = data.dataset
    rng = np.random.default_rng(options.seed)
    order = rng.permutation(len(dataset.lengths))
    hours = np.cumsum(dataset.lengths[order]) * dataset.kind.frame_shift / 3600
    data = data.subset(
        np.isin(np.arange(len(order)), order[hours <= max(options.max_hours, hours[0])])
    )
    numbers, names = data.dataset.speakers
    if len(names) < 2:
        raise UserError("tuning needs two training speakers. Give the decoder --lm-weight instead.")
    fold = (rng.permutation(len(names)) % options.folds)[numbers]
    runs = range(min(options.runs, options.folds, len(names)))
    return [(data.subset(fold != run), data.subset(fold == run)) for run in runs]


def weight_grid(options: TuningOptions) -> list[Weights]:
    return [
        Weights(*pair) for pair in product(sorted(options.lm_weights), sorted(options.penalties))
    ]


def twins(
    model: AcousticModel, data: TrainingData, options: TuningOptions
) -> Iterator[tuple[AcousticModel, TrainingData, TrainingData]]:
    """For each run: a model like this one, what it was trained on, and speakers that it was not."""
    if (speakers := model.unheard_speakers) is not None:
        unheard = np.isin([utterance.speaker for utterance in data.dataset.utterances], speakers)
        if not unheard.any():
            raise UserError(
                f"the network held out no speaker of {data.dataset.directory}. "
                "Train it with --held-out, or give the decoder --lm-weight."
            )
        yield model, data.subset(~unheard), data.subset(unheard)
        return
    require_repeatable(model, " Give the decoder --lm-weight.")
    for rest, held_out in held_out_parts(data, options):
        yield retrain(model.history, rest), rest, held_out


def decode_held_out(
    twin: AcousticModel,
    lang_dir: Path,
    rest: TrainingData,
    held_out: TrainingData,
    grid: list[Weights],
) -> list[list[list[str]]]:
    """The words of each held-out utterance under each setting."""
    with tempfile.TemporaryDirectory() as folder:
        if (lang_dir / ESTIMATED).exists():  # the language model must not know them either
            order = read_json(lang_dir / ESTIMATED)["order"]
            transcripts = [utterance.words for utterance in rest.dataset.utterances]
            lang_dir = Path(folder)
            write_grammar(
                estimated_grammar(rest.lang, transcripts, order), rest.lang, lang_dir / GRAMMAR
            )
        graph = DecodingGraph.compile(rest.lang, lang_dir, twin.topology, twin.tree)
    decoder = Decoder(twin, graph, held_out.dataset, rest.search)
    if twin.is_speaker_adapted:
        settings: dict[str, Any] = twin.history[-1]["options"]
        fmllr = FmllrOptions(**{name: settings[name] for name in FmllrOptions.__dataclass_fields__})
        decoder.adapt(Weights(), fmllr)
    return [found.spelled(graph.words) for found in decoder.sweep(grid)]


def best_setting(errors: np.ndarray, options: TuningOptions) -> int:
    """The place in the grid with the fewest errors around it: one cell alone is mostly noise."""
    table = np.pad(errors.reshape(len(options.lm_weights), -1), 1, mode="edge").astype(float)
    table = table[:-2] + 2 * table[1:-1] + table[2:]
    table = table[:, :-2] + 2 * table[:, 1:-1] + table[:, 2:]
    tied = np.flatnonzero(table == table.min())
    return int(tied[len(tied) // 2])
