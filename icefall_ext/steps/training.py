"""The steps that train and align."""

from pathlib import Path
from typing import Annotated, Any

from icefall_ext.lang.options import grammar_files
from icefall_ext.models.options import (
    BoostSilence,
    Count,
    DeltasOptions,
    FmllrOptions,
    LdaOptions,
    MonoOptions,
    SatOptions,
    VariantOptions,
    WordOptions,
    model_files,
    tandem_files,
)
from icefall_ext.pipeline import console
from icefall_ext.pipeline.executor import Executor
from icefall_ext.pipeline.files import numbered_fields
from icefall_ext.pipeline.step import Step
from icefall_ext.search.options import BeamOptions, SearchOptions, require_engine
from icefall_ext.steps.inputs import alignment_files, dataset_files, require_apart, training_inputs


def run_training(
    method: str,
    data: Path,
    lang: Path,
    ali: Path | None,
    exp: Path,
    arguments: list[Any],
    options: Any,
    search: BeamOptions,
    executor: Executor,
) -> None:
    require_apart(exp, ali)
    inputs = training_inputs(data, lang)
    if ali:
        inputs += (
            model_files(ali) + grammar_files(lang) if method == "mmi" else alignment_files(ali)
        )
    for name, value in vars(options).items():
        if isinstance(value, Path):
            inputs += tandem_files(value) if name == "tandem" else [value]
    step = Step("model", exp, inputs, [method, arguments, options, search])
    if step.is_due():
        from icefall_ext.models.alignment import Alignments
        from icefall_ext.models.directories import write_trained
        from icefall_ext.models.ladder import Source
        from icefall_ext.models.model import Model
        from icefall_ext.models.rungs import climb, make_rung
        from icefall_ext.models.trainer import TrainingData

        with step.running() as out:
            training = TrainingData.read(data, lang, SearchOptions(**vars(search)), executor)
            source: Source | Model | None = Model.read(ali) if ali else None
            if ali and isinstance(source, Model) and method != "mmi":
                source = source, Alignments.read(ali, training.dataset)[0]
            trainer = climb(make_rung(method, options, *arguments), training, source)
            write_trained(
                trainer.model, trainer.log_likelihoods, trainer.aligned, training.dataset, out
            )
            console.log(f"reached {trainer.model.size}")


def train_words(
    schedule: Path,
    data: Path,
    lang: Path,
    exp: Path,
    *,
    options: WordOptions = WordOptions(),
    search: BeamOptions = BeamOptions(),
    executor: Executor = Executor(),
) -> None:
    """Train whole-word (or any context-free) models from a flat start, as HERest and HHEd do."""
    commands = numbered_fields(schedule, comments=True)
    lines = [(where.rpartition("/")[2], fields) for where, fields in commands]
    run_training("words", data, lang, None, exp, [lines], options, search, executor)


def train_mono(
    data: Path,
    lang: Path,
    exp: Path,
    *,
    options: MonoOptions = MonoOptions(),
    search: BeamOptions = BeamOptions(),
    executor: Executor = Executor(),
) -> None:
    """Train monophones, from a flat start or from a few labelled segments."""
    run_training("mono", data, lang, None, exp, [], options, search, executor)


def train_deltas(
    leaves: Count,
    gaussians: Count,
    data: Path,
    lang: Path,
    ali: Path,
    exp: Path,
    *,
    options: DeltasOptions = DeltasOptions(),
    search: BeamOptions = BeamOptions(),
    executor: Executor = Executor(),
) -> None:
    """Train tied-state triphones on features with deltas. The two sizes are ceilings."""
    run_training("deltas", data, lang, ali, exp, [(leaves, gaussians)], options, search, executor)


def train_lda_mllt(
    leaves: Count,
    gaussians: Count,
    data: Path,
    lang: Path,
    ali: Path,
    exp: Path,
    *,
    options: LdaOptions = LdaOptions(),
    search: BeamOptions = BeamOptions(),
    executor: Executor = Executor(),
) -> None:
    """Train triphones on spliced frames, projected by LDA and rotated by MLLT."""
    run_training("lda_mllt", data, lang, ali, exp, [(leaves, gaussians)], options, search, executor)


def train_sat(
    leaves: Count,
    gaussians: Count,
    data: Path,
    lang: Path,
    ali: Path,
    exp: Path,
    *,
    options: SatOptions = SatOptions(),
    search: BeamOptions = BeamOptions(),
    executor: Executor = Executor(),
) -> None:
    """Train triphones on the aligner's features, adapted to each speaker by fMLLR."""
    run_training("sat", data, lang, ali, exp, [(leaves, gaussians)], options, search, executor)


def train_gender(
    data: Path,
    lang: Path,
    ali: Path,
    exp: Path,
    *,
    options: VariantOptions = VariantOptions(),
    executor: Executor = Executor(),
) -> None:
    """Give the model that made the alignments its own Gaussians for each gender."""
    run_training("variants", data, lang, ali, exp, [], options, BeamOptions(), executor)


def _align(
    data: Path,
    lang: Path,
    src: Path,
    ali: Path,
    boost_silence: float,
    fmllr: FmllrOptions | None,
    search: SearchOptions,
    executor: Executor,
) -> None:
    inputs = [*training_inputs(data, lang), *model_files(src)]
    step = Step("alignments", ali, inputs, [boost_silence, fmllr, search])
    if step.is_due():
        require_engine(search)
        from icefall_ext.models.alignment import align, list_unaligned
        from icefall_ext.models.directories import read_data_for
        from icefall_ext.models.model import Model

        with step.running() as out:
            model = Model.read(src)
            training = read_data_for(model, src, data, lang, search, executor)
            alignments = align(training, model, boost_silence, fmllr)
            alignments.write(out, training.dataset, training.lang.words)
            if ali.resolve() != src.resolve():
                model.write(out)
                list_unaligned(alignments.aligned, training.dataset, out)


def align_si(
    data: Path,
    lang: Path,
    src: Path,
    ali: Path,
    *,
    boost_silence: BoostSilence = 1.0,
    search: SearchOptions = SearchOptions(),
    executor: Executor = Executor(),
) -> None:
    """Align the transcripts with the model in <src>, without adapting to speakers."""
    _align(data, lang, src, ali, boost_silence, None, search, executor)


def align_fmllr(
    data: Path,
    lang: Path,
    src: Path,
    ali: Path,
    *,
    boost_silence: BoostSilence = 1.0,
    fmllr: FmllrOptions = FmllrOptions(),
    search: SearchOptions = SearchOptions(),
    executor: Executor = Executor(),
) -> None:
    """Align the transcripts in two passes, adapting to each speaker between them."""
    _align(data, lang, src, ali, boost_silence, fmllr, search, executor)


def get_train_ctm(
    data: Path,
    lang: Path,
    ali: Path,
    dest: Path | None = None,
    *,
    textgrids: Annotated[bool, "also write a Praat TextGrid per utterance"] = True,
    prefer: Annotated[Path | None, "a CTM whose utterances keep their phones in phones.ctm"] = None,
) -> None:
    """Write alignments with times: ctm (words), phones.ctm and textgrids/, in <dest> or <ali>."""
    inputs = [*dataset_files(data), *alignment_files(ali)]
    step = Step("time_marks", dest or ali, [*inputs, *filter(None, [prefer])], textgrids)
    if step.is_due():
        from icefall_ext.features.dataset import Dataset
        from icefall_ext.models.alignment import Alignments
        from icefall_ext.models.structure import read_structure
        from icefall_ext.models.time_marks import prefer_labels, write_time_marks

        with step.running() as out:
            dataset = Dataset.read(data, Executor())
            alignments, words = Alignments.read(ali, dataset)
            write_time_marks(alignments, words, dataset, read_structure(ali)[0], textgrids, out)
            if prefer and prefer.exists():
                prefer_labels(out / "phones.ctm", prefer)
