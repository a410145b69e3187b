"""``report.html``: one file that needs no network, with its figures and tables beside it."""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import jinja2

from icefall_ext import __version__
from icefall_ext.analysis.distances import read_spectra, require_spectra
from icefall_ext.analysis.findings import Findings
from icefall_ext.analysis.joining import add_durations, is_synthetic, joined
from icefall_ext.analysis.options import AnalysisOptions
from icefall_ext.analysis.reading import read_trials
from icefall_ext.analysis.study import MOST_SYMBOLS, Study, with_unit
from icefall_ext.analysis.table import Table
from icefall_ext.corpora.facts import CorpusFacts
from icefall_ext.pipeline.files import read_json
from icefall_ext.report import heat_maps, run_figures, trial_figures, worst
from icefall_ext.report.additions import read_additions
from icefall_ext.report.canvas import Canvas, Picture, styled
from icefall_ext.report.files import (
    FIGURES,
    PAGE,
    SUMMARY,
    SYNTHETIC_WARNING,
    TABLES,
    TrialFiles,
    scored_data,
)
from icefall_ext.report.results import of_first_unit, read_results
from icefall_ext.scoring.trials import LISTENER, TRIALS, Trial

MOST_ROWS = 400  # of a table on the page
TITLES = {
    "an4": "AN4",
    "aurora2": "AURORA 2",
    "ollo": "OLLO",
    "lombard": "Normal and Lombard speech",
    "hillenbrand": "Hillenbrand's vowels",
    "english_ccc": "Spoken queries",
    "consonant_challenge": "The Consonant Challenge",
}
CREDITS = {
    "hillenbrand": "Recordings and votes: Hillenbrand, Getty, Clark and Wheeler (1995).",
    "english_ccc": "Recordings: Marxer, Barker, Cooke and Garcia Lecumberri (2016), CC BY 4.0.",
}


@dataclass
class Section:
    title: str
    pictures: Iterable[Picture] = ()
    tables: Sequence[Table] = ()
    folded: Sequence[Table] = ()  # until the reader opens them
    comparisons: Sequence[heat_maps.Comparison] = ()
    examples: Sequence[worst.Example] = ()
    text: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.pictures = list(self.pictures)
        self.tables = [table for table in self.tables if table.rows]
        self.folded = [table for table in self.folded if table.rows]

    def __bool__(self) -> bool:
        return any([self.pictures, self.tables, self.folded, self.comparisons, self.examples])


def _trial_sections(
    canvas: Canvas, study: Study, spectra: Path | None, audio: Sequence[Path]
) -> Iterator[Section]:
    measured = read_spectra(spectra) if spectra else {}
    findings = Findings.of(study, measured)
    for cell in study.cells:
        canvas.style(cell.system, cell.human)

    def tables(*names: str) -> list[Table]:
        return [findings.tables[name] for name in names]

    sources = "; ".join(filter(None, study.trials.values("source")))
    text = [f"Published figures are from {sources}."] * bool(sources)
    if sum(map(len, study.symbols.values())) < len(study.trials.values("presented")) - 1:
        text.append(f"Kinds of over {MOST_SYMBOLS} symbols get no confusion matrices.")
    yield Section(
        "Accuracy",
        trial_figures.accuracy(canvas, findings),
        tables("accuracy"),
        tables("mcnemar"),
        text=text,
    )
    yield Section("Thresholds and gaps", (), tables("thresholds", "gaps", "gap_split"))
    yield Section(
        "Confusions",
        folded=tables("phonemes", "confusions"),
        comparisons=heat_maps.of_systems(canvas, study),
    )
    yield Section(
        "Information", trial_figures.information(canvas, findings), (), tables("information")
    )
    yield Section(
        "Machines and listeners",
        trial_figures.correlations(canvas, findings),
        tables("correlations", "perceptual"),
    )
    yield Section(
        "Style and dialect",
        tables=tables("costs"),
        folded=tables("style_against_noise"),
        comparisons=heat_maps.of_match(canvas, study, findings.matches),
    )
    yield Section("Variance", tables=tables("anova"))
    yield Section(
        "Duration", trial_figures.durations(canvas, findings), (), tables("boundaries", "durations")
    )
    yield Section(
        "Spectral distance",
        trial_figures.distances(canvas, findings),
        folded=tables("distance_correlations", "distance_anova", "distances"),
    )
    worst.add_audio(examples := worst.closed_set_examples(study), audio)
    text = ["The utterances that were missed most often in the easiest conditions."]
    yield Section("Worst errors", examples=examples, text=text)


def write_recipe_page(
    data: Path,
    exp: Path,
    decode_dirs: Sequence[Path],
    spectra: Path | None,
    additions: Path | None,
    options: AnalysisOptions,
    out: Path,
) -> None:
    corpus, results = CorpusFacts.read(data), of_first_unit(read_results(decode_dirs))
    summary, canvas = read_json(exp / SUMMARY), Canvas(out / FIGURES, corpus.synthetic)
    *details, overall = (Table(**table) for table in summary["tables"])
    with styled():
        if any((decode / TRIALS).exists() for decode in decode_dirs):
            study = Study(read_trials([exp / TRIALS]), options)
            # Front ends share their audio, so the first one's directories are enough.
            own = [
                path for r in results if r.features == results[0].features for path in r.decode_dirs
            ]
            audio = scored_data([*reversed(own), *decode_dirs])
            first, *sections = _trial_sections(canvas, study, spectra, audio)
            first.folded = [overall, *details, *first.folded]
        else:
            figure = run_figures.word_accuracy(canvas, results, options.seed)
            first = Section("Accuracy", [figure], [overall], details)
            best = max(results, key=lambda result: result.counts.accuracy)
            worst.add_audio(
                examples := list(worst.word_examples(best)), scored_data(best.decode_dirs)
            )
            text = [f"What was said, above what the best system ({', '.join(best.labels)}) heard."]
            sections = [Section("Worst errors", examples=examples, text=text)]
        sections.append(Section("Training", run_figures.training_curves(canvas, results)))
    title = TITLES.get(corpus.name, corpus.name or "Results")
    notes = [*filter(None, [CREDITS.get(corpus.name)]), *summary["notes"]]
    added = list(_added_sections(additions, out)) if additions else []
    _write(title, notes, corpus.synthetic, [first, *added, *sections], out)


def _added_sections(folder: Path, out: Path) -> Iterator[Section]:
    (out / FIGURES).mkdir(parents=True, exist_ok=True)
    for part in read_additions(folder):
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
    trials: list[Trial] = read_trials(files.machines) + read_trials(files.listeners, LISTENER)
    trials, notes = joined(trials)
    if files.phones:
        add_durations(trials, files.phones)
    study, synthetic = Study(trials, options), any(map(is_synthetic, trials))
    if spectra:
        require_spectra(study, read_spectra(spectra), spectra)
    with styled():
        sections = list(_trial_sections(Canvas(out / FIGURES, synthetic), study, spectra, audio))
    _write(title, notes, synthetic, sections, out)


def _heading(column: str) -> str:
    return " ".join(
        word.upper() if word in ("snr", "srt", "f") else word for word in column.split("_")
    )


def _typeset(cell: str, column: str, is_figure: bool) -> str:
    if column in ("condition", "heard"):
        return with_unit(cell)
    return cell.replace("-", "\N{MINUS SIGN}") if is_figure else cell


def _write(
    title: str, notes: list[str], synthetic: bool, sections: list[Section], out: Path
) -> None:
    (out / TABLES).mkdir(parents=True)
    for table in (table for section in sections for table in (*section.tables, *section.folded)):
        table.marked(synthetic).write(out / TABLES)
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"typeset": _typeset, "heading": _heading}
    page = environment.get_template(PAGE).render(
        title=title,
        notes=notes,
        warning=SYNTHETIC_WARNING * synthetic,
        sections=list(filter(None, sections)),
        figures=FIGURES,
        tables=TABLES,
        most_rows=MOST_ROWS,
        shades=heat_maps.SHADES,
        dark=heat_maps.DARK * heat_maps.LEVELS,
        version=__version__,
    )
    (out / PAGE).write_text(page, encoding="utf-8")
