"""These steps train discrete HMMs, and train and decode templates of phoneme similarities."""

from pathlib import Path
from typing import Annotated

from icefall_ext.commands import scoring
from icefall_ext.commands.inputs import dataset_files, training_inputs
from icefall_ext.data.data_dir import description_files
from icefall_ext.features.index import feature_files
from icefall_ext.models.discrete.options import DiscreteOptions
from icefall_ext.models.options import DECODE_FACTS, HYPOTHESES
from icefall_ext.models.templates.options import (
    PHONEMES,
    TEMPLATES,
    PhonemeOptions,
    TemplateOptions,
    files_of,
)
from icefall_ext.models.unaligned import warn_of_unaligned
from icefall_ext.pipeline.executor import Executor
from icefall_ext.pipeline.files import write_json
from icefall_ext.pipeline.step import Step, invocation
from icefall_ext.search.options import SearchOptions

ModelDir = Annotated[Path | None, "Use the model in this directory, not the one above the output."]
SkipScoring = Annotated[bool, "Write the hypotheses, and do not score them."]


def train_discrete(
    data: Path,
    lang: Path,
    exp: Path,
    *,
    options: DiscreteOptions = DiscreteOptions(),
    executor: Executor = Executor(),
) -> None:
    """Train HMMs with discrete densities, on the static features and each of their regressions."""
    step = Step("model", exp, training_inputs(data, lang), ["discrete", options])
    if step.is_due():
        from icefall_ext.models.directories import write_trained
        from icefall_ext.models.discrete import training as discrete_training
        from icefall_ext.models.trainer import TrainingData

        with step.running() as out:
            training = TrainingData.read(data, lang, SearchOptions(), executor)
            model, log_likelihoods, aligned = discrete_training.train_discrete(training, options)
            write_trained(model, log_likelihoods, aligned, training.dataset, out)
    warn_of_unaligned(exp)


def train_phonemes(
    data: Path,
    ctm: Path,
    exp: Path,
    *,
    options: PhonemeOptions = PhonemeOptions(),
    executor: Executor = Executor(),
) -> None:
    """Train the models that give phoneme similarities, on the phones that <ctm> labels."""
    step = Step("phonemes", exp, [*dataset_files(data), ctm], options)
    if step.is_due():
        from icefall_ext.features.dataset import Dataset
        from icefall_ext.models.templates import phonemes

        with step.running() as out:
            phonemes.train_phonemes(Dataset.read(data, executor), ctm, options).write(out)


def train_templates(
    data: Path,
    phonemes: Path,
    exp: Path,
    *,
    options: TemplateOptions = TemplateOptions(),
    executor: Executor = Executor(),
) -> None:
    """Make a template of each word from its phoneme similarities: MSM, RC, TC or RC-TC."""
    inputs = [*dataset_files(data), *files_of(phonemes, PHONEMES)]
    step = Step("templates", exp, inputs, options)
    if step.is_due():
        from icefall_ext.features.dataset import Dataset
        from icefall_ext.models.templates.model import Templates
        from icefall_ext.models.templates.phonemes import PhonemeModels

        with step.running() as out:
            models = PhonemeModels.read(phonemes)
            dataset = Dataset.read(data, executor, need_text=True)
            dataset.require_kind(models.features, models.stored_dim, phonemes)
            Templates.train(dataset, models, options).write(out)


def decode_templates(
    data: Path,
    decode_dir: Path,
    *,
    model: ModelDir = None,
    skip_scoring: SkipScoring = False,
    executor: Executor = Executor(),
) -> None:
    """Choose each token's word by steps/train_templates.sh's templates, and score."""
    model = model or decode_dir.absolute().parent
    inputs = [*files_of(model, PHONEMES), *files_of(model, TEMPLATES), *feature_files(data)]
    step = Step("hypotheses", decode_dir, [*inputs, *description_files(data)])
    if step.is_due():
        from icefall_ext.data.kaldi_dir import write_table
        from icefall_ext.decoding.time_marks import write_whole_tokens
        from icefall_ext.features.dataset import Dataset
        from icefall_ext.models.templates.model import Templates

        with step.running() as out:
            templates, dataset = Templates.read(model), Dataset.read(data, executor)
            dataset.require_kind(templates.phonemes.features, templates.phonemes.stored_dim, model)
            ids = [utterance.id for utterance in dataset.utterances]
            words = dict(zip(ids, templates.recognise(dataset), strict=True))
            write_table(out / HYPOTHESES, words)
            write_whole_tokens(words, dataset, out)
            closed_sets = {"words": {word: word for word in templates.words}}
            facts = {"features": dataset.kind.front_end, "closed_sets": closed_sets}
            write_json(out / DECODE_FACTS, facts)
            Step("scores", decode_dir).discard()
    if not (skip_scoring or invocation.only_checks):
        scoring.score(data, model, decode_dir)
