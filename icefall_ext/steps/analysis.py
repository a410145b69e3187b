"""The steps that set machines beside listeners."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from icefall_ext.analysis.options import (
    SPECTRA,
    AnalysisOptions,
    Listeners,
    Phones,
    existing,
    listed_files,
)
from icefall_ext.corpora.data_dir import description_files, read_data_dir
from icefall_ext.lang.options import grammar_files
from icefall_ext.models.options import model_files
from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.executor import Executor
from icefall_ext.pipeline.options import Limits, Seed
from icefall_ext.pipeline.step import Step
from icefall_ext.report.files import PAGE, TrialFiles
from icefall_ext.scoring.trials import LISTENER, PERCEPTUAL, TRIALS, write_trial_table
from icefall_ext.search.options import BeamOptions
from icefall_ext.steps.inputs import dataset_files, training_inputs
from icefall_ext.steps.scoring import names_of


def analyse(
    dest: Path,
    *tables: Path,
    role: Annotated[
        Literal["machine", "listener"], "of the <tables>: machine or listener"
    ] = "machine",
    listeners: Listeners = "",
    phones: Phones = None,
    spectra: Annotated[Path | None, f"icefall-ext measure-spectra's {SPECTRA}"] = None,
    audio: Annotated[Path | None, "a data directory with the utterances, to play the worst"] = None,
    title: Annotated[str, "of the page"] = "Analysis of trials",
    options: AnalysisOptions = AnalysisOptions(),
) -> None:
    """Write <dest>/report.html, with its figures and tables in <dest>/report.

    Each table has trials, votes, confusions or scores. Its own column 'role' goes before --role.
    """
    if dest.is_file():
        raise UserError(f"{dest} is a file. The folder for the report comes before the tables.")
    given, heard = existing(list(tables)), listed_files(listeners)
    files = (
        TrialFiles(given, heard, phones)
        if role != LISTENER
        else TrialFiles([], existing(given + heard), phones)
    )
    inputs = [*files.paths, *options.feature_files(), *existing([*filter(None, [spectra, phones])])]
    inputs += description_files(audio) if audio else []
    names = [path.stem for path in files.machines]
    step = Step("page", dest, inputs, [names, title, replace(options, phonetic_features="")])
    if step.is_due():
        from icefall_ext.report.page import write_trials_page

        with step.running() as out:
            write_trials_page(files, title, spectra, [audio] if audio else [], options, out)
    console.say(f"Figures and analyses: {(dest / PAGE).absolute()}")


def measure_spectra(
    data: Path,
    dest: Path,
    *,
    noise: Annotated[Path | None, "the masker's audio (default: that of the noisy copies)"] = None,
) -> None:
    """Write <dest>/spectra.tsv: the long-term spectra of each target and of the masker."""
    step = Step("spectra", dest, [*description_files(data), *existing([noise] if noise else [])])
    if step.is_due():
        from icefall_ext.analysis.spectra import write_spectra

        with step.running() as out:
            step.watch(write_spectra(read_data_dir(data, need_text=True), noise, out / SPECTRA))


def export_published(dest: Path) -> None:
    """Write the papers' scores and confusions, with their sources, as tables for analyse."""
    from icefall_ext.report.published_trials import published_tables

    tables = list(published_tables())
    step = Step("published", dest, options=tables)
    if step.is_due():
        with step.running() as out:
            for table in tables:
                table.write(out)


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
    system: Annotated[str, "its name in the trials (default: SYSTEM of exp/SYSTEM_TRAIN)"] = "",
    features: Annotated[str, "the features' (default: the front end's)"] = "",
    train: Annotated[str, "the training set's (default: TRAIN of that, or train)"] = "",
    most_models: Annotated[int, "listeners to train on, at most", Limits(1, 1000)] = 20,
    seed: Seed = 0,
    search: BeamOptions = BeamOptions(),
    executor: Executor = Executor(),
) -> None:
    """Repeat <model>'s training on each listener's answers, and let each such model take the tests.

    <panels> is split-listeners' table. The answers go to <model>/perceptual/trials.tsv.
    """
    inputs = [
        *existing([panels]),
        *training_inputs(data, lang),
        *grammar_files(lang),
        *model_files(model),
    ]
    inputs += [path for test in tests for path in dataset_files(test)]
    own_system, own_train = names_of(model)
    names = {"responder": system or own_system, "features": features, "train": train or own_train}
    step = Step("trials", model / PERCEPTUAL, inputs, [names, most_models, seed, search])
    if step.is_due():
        from icefall_ext.analysis.perceptual import perceptual_trials
        from icefall_ext.analysis.reading import read_trials
        from icefall_ext.models.directories import read_data_for
        from icefall_ext.models.model import Model

        with step.running() as out:
            trained = Model.read(model)
            parts = [
                read_data_for(trained, model, path, lang, search, executor)
                for path in (data, *tests)
            ]
            names["features"] = features or trained.features.front_end
            heard = read_trials([panels], LISTENER)
            trials = perceptual_trials(trained, lang, parts[0], parts[1:], heard, most_models, seed)
            write_trial_table(out / TRIALS, [trial | names for trial in trials])
