"""``report.html``: one file that needs no network, with its figures and tables beside it."""

import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from icefall_ext.analysis.comparison import mean_accuracy
from icefall_ext.analysis.joining import add_durations, is_synthetic, joined
from icefall_ext.analysis.options import AnalysisOptions
from icefall_ext.analysis.reading import read_trials
from icefall_ext.analysis.table import Table
from icefall_ext.data.facts import CorpusFacts
from icefall_ext.pipeline.files import read_json, write_lines
from icefall_ext.report import answer, making, run_figures, worst
from icefall_ext.report.additions import read_additions
from icefall_ext.report.canvas import Canvas, styled
from icefall_ext.report.files import (
    ANSWER,
    FIGURES,
    SUMMARY,
    SYNTHETIC_WARNING,
    TrialFiles,
    scored_data,
)
from icefall_ext.report.rendering import Section, write_page
from icefall_ext.report.results import of_first_unit, read_results
from icefall_ext.scoring.trials import LISTENER, TRIALS

LONGEST_OPEN = 18  # rows of the results, beyond which they are folded


def write_recipe_page(
    corpus: CorpusFacts,
    exp: Path,
    decode_dirs: Sequence[Path],
    spectra: Path | None,
    additions: Path | None,
    options: AnalysisOptions,
    out: Path,
) -> None:
    """Write a run's report.html, with its figures and tables, from the report step's files."""
    results = of_first_unit(read_results(decode_dirs))
    summary, canvas = read_json(exp / SUMMARY), Canvas(out / FIGURES, corpus.synthetic)
    *details, overall = (Table(**table) for table in summary["tables"])
    with styled():
        if is_closed := any((decode / TRIALS).exists() for decode in decode_dirs):
            from icefall_ext.analysis.study import Study  # It loads pandas.
            from icefall_ext.report.sections import trial_sections

            study = Study(read_trials([exp / TRIALS]), options, results[0].unit)
            # Front ends share their audio, so the first one's directories are enough.
            wanted = (results[0].features, results[0].process)
            same = [result for result in results if (result.features, result.process) == wanted]
            own = [path for result in same for path in result.decode_dirs]
            audio = scored_data([*reversed(own), *decode_dirs])
            first, *sections = trial_sections(canvas, study, spectra, audio)
            first.folded = [overall, *details, *first.folded]
        else:
            figure, grid = run_figures.word_accuracy(canvas, results, options.seed)
            shown = [overall] if len(overall.rows) <= LONGEST_OPEN or not grid.rows else []
            folded = details if shown else [overall, *details]
            first = Section("Accuracy", [figure], [grid, *shown], folded)
            best = max(results, key=lambda result: mean_accuracy(result.tests))
            examples = list(worst.word_examples(best))
            worst.add_audio(examples, scored_data(best.decode_dirs))
            name = run_figures.name_of(best, results)
            trained = f", trained on {best.train}" if len({r.train for r in results}) > 1 else ""
            text = (
                f"The utterances with most errors for '{name}'{trained}. What was said stands "
                "above what was recognised, and a dash stands for nothing."
            )
            sections = [Section("Worst errors", examples=examples, text=[text])]
        sections.append(Section("Training", run_figures.training_curves(canvas, results)))
    sections = [
        *_added_sections(additions, out, answering=True),
        first,
        *_added_sections(additions, out, answering=False),
        *sections,
        making.of_run(corpus, exp, results, is_closed, options.seed),
    ]
    title = corpus.title or (f"Results on {corpus.display_name}" if corpus.name else "Results")
    found = answer.Answer.stored(summary["answer"])
    credit = "" if corpus.synthetic else corpus.credit
    write_page(title, found, corpus.synthetic, sections, out, corpus.name, credit)


def _added_sections(folder: Path | None, out: Path, answering: bool) -> Iterator[Section]:
    """Yield the recipe's own sections that have a part in the answer, or else the others."""
    for part in read_additions(folder):
        if not folder or bool(part.answer) != answering:
            continue
        (out / FIGURES).mkdir(parents=True, exist_ok=True)
        for name in (f"{FIGURES}/{picture.name}.pdf" for picture in part.pictures):
            shutil.copyfile(folder / name, out / name)
        yield Section(part.title, part.pictures, part.tables, part.folded, text=part.text)


def write_trials_page(
    files: TrialFiles,
    title: str,
    spectra: Path | None,
    audio: Sequence[Path],
    options: AnalysisOptions,
    out: Path,
) -> None:
    """Write report.html, with its figures and tables, for any tables of trials."""
    from icefall_ext.analysis.study import Study
    from icefall_ext.report.sections import trial_sections

    trials = read_trials(files.machines) + read_trials(files.listeners, LISTENER)
    trials, notes = joined(trials)
    if files.phones:
        add_durations(trials, files.phones)
    synthetic = any(map(is_synthetic, trials))
    canvas = Canvas(out / FIGURES, synthetic)
    study = Study(trials, options)
    found = answer.of_study(study)
    found.notes += notes
    with styled():
        sections = list(trial_sections(canvas, study, spectra, audio, need_all_spectra=True))
    write_page(title, found, synthetic, [*sections, making.of_analysis(options.seed)], out)
    write_lines(out / ANSWER, [*found.lines(), *([SYNTHETIC_WARNING] if synthetic else [])])
