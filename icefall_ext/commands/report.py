"""The step that reports a run's results."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from icefall_ext.alignment.options import DOUBTS
from icefall_ext.analysis.options import SPECTRA, AnalysisOptions, Listeners, Phones, listed_files
from icefall_ext.corpora import NAMES
from icefall_ext.corpora.definition import built_in
from icefall_ext.data.data_dir import description_files
from icefall_ext.data.facts import FACTS, LISTENERS, CorpusFacts
from icefall_ext.models.options import LIKELIHOODS
from icefall_ext.models.unaligned import UNALIGNED
from icefall_ext.pipeline.files import existing
from icefall_ext.pipeline.step import Step
from icefall_ext.report.files import (
    ADDITIONS,
    PAGE,
    RUN,
    SUMMARY,
    TrialFiles,
    published_folder,
    scored_data,
)
from icefall_ext.scoring.options import COUNTS, LABELS, WORST
from icefall_ext.scoring.trials import PERCEPTUAL, TRIALS


def report(
    data: Path,
    exp: Path,
    *decode_dirs: Path,
    preset: Annotated[str, "The preset whose published scores are shown beside ours."] = "",
    listeners: Listeners = "",
    perceptual: Annotated[bool, "Add the trials in each model's folder 'perceptual'."] = False,
    phones: Phones = None,
    spectra: Annotated[Path | None, "The folder that measure-spectra wrote."] = None,
    additions: Annotated[Path | None, "The folder with a recipe's own sections."] = None,
    options: AnalysisOptions = AnalysisOptions(),
) -> None:
    """Write <exp>/results.tsv, report.txt, report.html and, for closed sets, trials.tsv.

    <data> is the folder with corpus.json. Scores with the same names, such as folds, are pooled.
    """
    facts, corpus_tables = CorpusFacts.read(data), None
    if facts.name in NAMES:
        corpus = built_in(facts.name)
        facts = replace(facts, title=corpus.title, credit=corpus.credit)
        corpus_tables = corpus.report_tables
    machines = [path / TRIALS for path in decode_dirs]
    if perceptual:
        # Networks have no such trials, so they are an error only if all are missing.
        tables = [path.parent / PERCEPTUAL / TRIALS for path in decode_dirs]
        machines += existing([path for path in tables if path.is_file()] or tables)
    files = TrialFiles(machines, listed_files(listeners), phones)
    inputs = [path / name for path in decode_dirs for name in (COUNTS, LABELS)]
    inputs += [path.parent / name for path in decode_dirs for name in (UNALIGNED, DOUBTS)]
    added = [additions / ADDITIONS] if additions else []
    inputs += [data / FACTS, data / LISTENERS, *files.paths, *added, *options.feature_files()]
    inputs += sorted(published_folder(data).glob("published*.tsv"))
    step = Step(
        "report", exp, inputs, [preset, options.seed, len(files.listeners), options.rank_snrs]
    )
    if step.is_due():
        from icefall_ext.report.run import write_report

        with step.running() as out:
            write_report(data, decode_dirs, files, corpus_tables, additions, preset, options, out)
            Step("page", exp).discard()
    spectra = spectra and spectra / SPECTRA
    inputs = [data / FACTS, exp / "results.tsv", exp / SUMMARY, exp / TRIALS, exp / RUN]
    inputs += [*filter(None, [spectra]), *added]
    inputs += [path / name for path in decode_dirs for name in (LABELS, WORST)]
    inputs += [path.parent / LIKELIHOODS for path in decode_dirs] + options.feature_files()
    inputs += [path for folder in scored_data(decode_dirs) for path in description_files(folder)]
    step = Step("page", exp, inputs, replace(options, phonetic_features=""))
    if step.is_due():
        from icefall_ext.report.page import write_recipe_page

        with step.running() as out:
            write_recipe_page(facts, exp, decode_dirs, spectra, additions, options, out)
    print("\n" + (exp / "report.txt").read_text(encoding="utf-8"), end="")
    print(f"Figures and analyses: {(exp / PAGE).absolute()}")
