"""The steps that compare recognisers with listeners."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from icefall_ext.analysis.options import (
    SPECTRA,
    STAND_IN_ALONE,
    AnalysisOptions,
    Listeners,
    Phones,
    listed_files,
)
from icefall_ext.data.data_dir import description_files, read_data_dir
from icefall_ext.data.facts import CorpusFacts
from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.files import existing
from icefall_ext.pipeline.step import Step
from icefall_ext.report.files import ANSWER, PAGE, TrialFiles
from icefall_ext.scoring.trials import LISTENER


def check_listeners(data: Path, *, listeners: Listeners = "") -> None:
    """Find faults in --listeners before any training. <data> is the folder with corpus.json."""
    if files := listed_files(listeners):
        if CorpusFacts.read(data).synthetic:
            raise UserError(STAND_IN_ALONE)
        from icefall_ext.analysis.reading import read_trials

        read_trials(files, LISTENER)


def analyse(
    dest: Path,
    *tables: Path,
    role: Annotated[
        Literal["machine", "listener"], "Who answered in the <tables>: machine or listener."
    ] = "machine",
    listeners: Listeners = "",
    phones: Phones = None,
    spectra: Annotated[Path | None, f"The {SPECTRA} that measure-spectra wrote."] = None,
    audio: Annotated[Path | None, "A data directory from which to play the worst errors."] = None,
    title: Annotated[str, "The title of the page."] = "Analysis of trials",
    options: AnalysisOptions = AnalysisOptions(),
) -> None:
    """Write <dest>/report.html, with its figures and tables in <dest>/report.

    Each table has trials, votes, confusions or scores. Its own column 'role' goes before --role.
    """
    if dest.is_file():
        raise UserError(f"{dest} is a file. The folder for the report comes before the tables.")
    files = TrialFiles(existing(list(tables)), listed_files(listeners), phones)
    if role == LISTENER:
        files = TrialFiles([], existing(files.machines + files.listeners), phones)
    inputs = [*files.paths, *options.feature_files(), *existing([*filter(None, [spectra, phones])])]
    inputs += description_files(audio) if audio else []
    names = [path.stem for path in files.machines]
    step = Step("page", dest, inputs, [names, title, replace(options, phonetic_features="")])
    if step.is_due():
        from icefall_ext.report.page import write_trials_page

        with step.running() as out:
            write_trials_page(files, title, spectra, [audio] if audio else [], options, out)
    console.say((dest / ANSWER).read_text(encoding="utf-8").rstrip())
    console.say(f"Figures and analyses: {(dest / PAGE).absolute()}")


def measure_spectra(
    data: Path,
    dest: Path,
    *,
    noise: Annotated[Path | None, "The masker's audio, if not that of the noisy copies."] = None,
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
