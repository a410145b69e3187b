"""This module runs training stages from their descriptions, so that a model's can be repeated."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from icefall_ext.models import options
from icefall_ext.models.acoustic import AcousticModel, TrainingStage
from icefall_ext.models.alignment import align
from icefall_ext.models.gmm import ladder, mmi, variants, whole_word
from icefall_ext.models.gmm.model import Model
from icefall_ext.models.trainer import Trainer, TrainingData
from icefall_ext.pipeline.errors import UserError

# The function, and the type of its last argument.
METHODS: dict[str, tuple[Callable[..., Trainer], type]] = {
    "words": (whole_word.train_words, options.WordOptions),
    "mono": (ladder.train_mono, options.MonoOptions),
    "deltas": (ladder.train_deltas, options.DeltasOptions),
    "lda_mllt": (ladder.train_lda_mllt, options.LdaOptions),
    "sat": (ladder.train_sat, options.SatOptions),
    "mmi": (mmi.train_mmi, options.MmiOptions),
    "variants": (variants.train_variants, options.VariantOptions),
}
LADDER = ("mono", "deltas", "lda_mllt", "sat")
FLAT_STARTS = ("words", "mono")
FILE_OPTIONS = ("init_segments", "questions", "tandem")


def _options_of(stage: TrainingStage) -> Any:
    values = {
        name: Path(value) if value and name in FILE_OPTIONS else value
        for name, value in stage["options"].items()
    }
    kind = METHODS[stage["method"]][1]
    return kind(**{k: tuple(v) if isinstance(v, list) else v for k, v in values.items()})


def train_stage(
    stage: TrainingStage, data: TrainingData, source: ladder.Source | Model | None
) -> Trainer:
    """Run one stage from a flat start, from a model's alignments, or for MMI from a model alone."""
    inputs = [data, source] if source else [data]
    trainer = METHODS[stage["method"]][0](*inputs, *stage["arguments"], _options_of(stage))
    previous = source[0] if isinstance(source, tuple) else source
    history = [*previous.history, stage] if previous else [stage]
    trainer.model = replace(trainer.model, history=history)
    return trainer


def require_repeatable(model: AcousticModel, remedy: str = "") -> None:
    """Refuse a model that ``retrain`` cannot repeat: it must be a GMM that began flat."""
    if not isinstance(model, Model):
        raise UserError(f"a {model.kind} model cannot be trained again.{remedy}")
    if not model.history or model.history[0]["method"] not in FLAT_STARTS:
        raise UserError(
            f"an imported model cannot be trained again, nor one that started from it.{remedy}"
        )


def retrain(history: list[TrainingStage], data: TrainingData) -> Model:
    """Repeat all of a model's training stages on other data, and return the last model."""
    return _continued(train_stage(history[0], data, None).model, history[1:], data)


def refit(model: Model, data: TrainingData) -> Model:
    """Return a model like this one, whose Gaussians have seen only this data.

    The last stage of Kaldi's ladder keeps its tree and projection, and the stages before it are
    spared. Whole-word models, and stages after that one, are trained again.
    """
    history = model.history
    ladder_stages = [n for n, stage in enumerate(history) if stage["method"] in LADDER]
    if not ladder_stages:
        return retrain(history, data)
    last, later = history[ladder_stages[-1]], history[ladder_stages[-1] + 1 :]
    settings = _options_of(last)
    gaussians = settings.totgauss if last["method"] == "mono" else last["arguments"][0][1]
    earlier = replace(model, history=history[: ladder_stages[-1] + 1])
    return _continued(ladder.refit(earlier, data, gaussians, settings).model, later, data)


def _continued(model: Model, stages: list[TrainingStage], data: TrainingData) -> Model:
    for stage in stages:
        source = model if stage["method"] == "mmi" else (model, align(data, model))
        model = train_stage(stage, data, source).model
    return model
