"""These steps train on listeners' answers."""

from pathlib import Path
from typing import Annotated

from icefall_ext.analysis.options import Listeners, listed_files
from icefall_ext.commands.decoding import say_skipped
from icefall_ext.commands.inputs import dataset_files, training_inputs
from icefall_ext.commands.scoring import names_of
from icefall_ext.lang.options import grammar_files
from icefall_ext.models.kinds import kind_of
from icefall_ext.models.options import model_files
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.executor import Executor
from icefall_ext.pipeline.files import existing
from icefall_ext.pipeline.options import Limits, Seed
from icefall_ext.pipeline.step import Step
from icefall_ext.scoring.trials import (
    LISTENER,
    MASKER,
    PERCEPTUAL,
    PROCESS,
    TRIALS,
    Trial,
    write_trial_table,
)
from icefall_ext.search.options import BeamOptions


def split_listeners(dest: Path, *, listeners: Listeners = "", seed: Seed = 0) -> None:
    """Write <dest>/trials.tsv: the trials of --listeners, with the column 'panel'."""
    if not (files := listed_files(listeners)):
        raise UserError("perceptual training needs listeners' answers. Give --listeners FILE.")
    step = Step("panels", dest, files, seed)
    if step.is_due():
        from icefall_ext.analysis.panels import split_panels
        from icefall_ext.analysis.reading import read_trials

        with step.running() as out:
            trials = [t for t in read_trials(files, LISTENER) if t["role"] == LISTENER]
            write_trial_table(out / TRIALS, split_panels(trials, seed))


def train_perceptual(
    panels: Path,
    data: Path,
    lang: Path,
    model: Path,
    *tests: Path,
    system: Annotated[str, "Name the system. The default is SYSTEM of exp/SYSTEM_TRAIN."] = "",
    features: Annotated[str, "Name the features in the trials. The default is the front end."] = "",
    train: Annotated[str, "Name the training set. The default is TRAIN of exp/SYSTEM_TRAIN."] = "",
    noise: Annotated[tuple[str, ...], "Name the maskers of the tests in the trials."] = (),
    process: Annotated[str, "Name the processing of the audio in the trials."] = "",
    most_models: Annotated[int, "Train on at most this many listeners.", Limits(1, 1000)] = 20,
    seed: Seed = 0,
    search: BeamOptions = BeamOptions(),
    executor: Executor = Executor(),
) -> None:
    """Repeat <model>'s training on each listener's answers, and let each such model take the tests.

    <panels> is split-listeners' table. The answers go to <model>/perceptual/trials.tsv. A model
    that is not a GMM is skipped.
    """
    if (kind := kind_of(model)) not in ("gmm", ""):
        say_skipped(f"perceptual training is for GMMs, and {model} is of the kind '{kind}'")
        return
    inputs = [*existing([panels]), *training_inputs(data, lang)]
    inputs += [*grammar_files(lang), *model_files(model)]
    inputs += [path for test in tests for path in dataset_files(test)]
    own_system, own_train = names_of(model)
    names = {"responder": system or own_system, "features": features, "train": train or own_train}
    if process:
        names[PROCESS] = process
    step = Step("trials", model / PERCEPTUAL, inputs, [names, noise, most_models, seed, search])
    if step.is_due():
        from icefall_ext.analysis.perceptual import perceptual_trials
        from icefall_ext.analysis.reading import read_trials
        from icefall_ext.models.directories import read_data_for
        from icefall_ext.models.gmm.model import Model

        with step.running() as out:
            trained = Model.read(model)
            training, *tested = (
                read_data_for(trained, model, path, lang, search, executor)
                for path in (data, *tests)
            )
            names["features"] = features or trained.features.front_end
            answers = read_trials([panels], LISTENER)
            trials = perceptual_trials(trained, training, tested, answers, most_models, seed)
            named = [one | names for trial in trials for one in _in_series(trial, noise)]
            write_trial_table(out / TRIALS, named)


def _in_series(trial: Trial, maskers: tuple[str, ...]) -> list[Trial]:
    """Return a trial under its masker's name. One of clean speech belongs to every masker."""
    own = [trial["noise"]] if trial.get("noise") in maskers else maskers
    return [trial | {MASKER: masker} for masker in own] or [trial]
