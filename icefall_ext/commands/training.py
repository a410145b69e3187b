"""These steps train GMMs."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from icefall_ext.commands.inputs import (
    alignment_files,
    dataset_files,
    require_apart,
    training_inputs,
)
from icefall_ext.commands.unused import say_unused
from icefall_ext.lang.options import grammar_files, lang_files, store_lang
from icefall_ext.models.kinds import iteration_dir
from icefall_ext.models.options import (
    Count,
    DeltasOptions,
    LdaOptions,
    MmiOptions,
    MonoOptions,
    SatOptions,
    VariantOptions,
    VtsOptions,
    WordOptions,
    model_files,
    tandem_files,
)
from icefall_ext.models.unaligned import UNALIGNED, unaligned_in, warn_of_unaligned
from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.executor import Executor
from icefall_ext.pipeline.files import numbered_fields, write_lines
from icefall_ext.pipeline.fingerprints import input_digest
from icefall_ext.pipeline.step import Step
from icefall_ext.search.options import BeamOptions, SearchOptions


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
    if getattr(options, "training", "") == "baum-welch":
        say_unused("with --training baum-welch", options, "realign_iters", "boost_silence")
    if not getattr(options, "tandem", None):
        say_unused("without --tandem", options, "tandem_dim")
    inputs = training_inputs(data, lang)
    if ali and method == "mmi":
        inputs += model_files(ali) + grammar_files(lang)
    elif ali:
        inputs += alignment_files(ali)
    for name, value in vars(options).items():
        if isinstance(value, Path):
            inputs += tandem_files(value) if name == "tandem" else [value]
    step = Step("model", exp, inputs, [method, arguments, options, search])
    if step.is_due():
        from icefall_ext.models.acoustic import training_stage
        from icefall_ext.models.directories import read_alignments, write_trained
        from icefall_ext.models.gmm.ladder import Source
        from icefall_ext.models.gmm.model import Model
        from icefall_ext.models.gmm.stages import train_stage
        from icefall_ext.models.trainer import TrainingData

        with step.running() as out:
            training = TrainingData.read(data, lang, SearchOptions(**vars(search)), executor)
            if getattr(options, "delta_windows", ()) and training.dataset.kind.has_deltas:
                console.log("The features hold their own derivatives, so none are added.")
                options = replace(options, delta_windows=())
            source: Source | Model | None = Model.read(ali) if ali else None
            if ali and isinstance(source, Model) and method != "mmi":
                source = source, read_alignments(ali, source, training)[0]
            trainer = train_stage(training_stage(method, options, *arguments), training, source)
            write_trained(
                trainer.model, trainer.log_likelihoods, trainer.aligned, training.dataset, out
            )
            for number, earlier in enumerate(trainer.earlier, 1):
                iteration_dir(out, number).mkdir()
                earlier.write(iteration_dir(out, number))
            store_lang(lang, out)
            console.log(f"reached {trainer.model.size}")
    warn_of_unaligned(exp)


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
    if not options.lda_dim:
        say_unused("without --lda-dim", options, "lda_context")
    if all(fields[0] != "grow" for _, fields in lines):
        say_unused(f"as {schedule} has no line 'grow'", options, "gaussians_per_state")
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


def train_mmi(
    data: Path,
    lang: Path,
    src: Path,
    *denlats_and_exp: Path,
    options: MmiOptions = MmiOptions(),
    search: BeamOptions = BeamOptions(),
    executor: Executor = Executor(),
) -> None:
    """Train the model in <src> further by boosted MMI, against all paths of a grammar.

    The arguments are <data> <lang> <src> [<denlats>] <exp>. The grammar is that of <lang>, or the
    one that steps/make_denlats.sh wrote into <denlats>.
    """
    if len(denlats_and_exp) not in (1, 2):
        raise UserError("give <data> <lang> <src> [<denlats>] <exp>.")
    *denlats, exp = denlats_and_exp
    if denlats:
        given, lang = lang, denlats[0] / "lang"
        if [*map(input_digest, lang_files(given))] != [*map(input_digest, lang_files(lang))]:
            raise UserError(f"{denlats[0]} was not made from {given}. Run steps/make_denlats.sh.")
    run_training("mmi", data, lang, src, exp, [], options, search, executor)


def train_vts(
    data: Path,
    src: Path,
    exp: Path,
    *,
    options: VtsOptions = VtsOptions(),
    executor: Executor = Executor(),
) -> None:
    """Make the GMM in <src> adapt to each utterance's noise and channel, by a vector Taylor series.

    It must be trained on the clean MFCCs of <data>, with c0 and with --norm-vars false.
    """
    require_apart(exp, src)
    step = Step("model", exp, [*dataset_files(data), *model_files(src)], ["vts", options])
    if step.is_due():
        from icefall_ext.features.dataset import Dataset
        from icefall_ext.models.gmm.model import Model
        from icefall_ext.models.gmm.vts import VtsModel

        with step.running() as out:
            source, dataset = Model.read(src), Dataset.read(data, executor)
            dataset.require_kind(source.features, source.stored_dim, src)
            VtsModel.of(source, dataset, options).write(out)
            write_lines(out / UNALIGNED, sorted(unaligned_in(src)))
