"""The sections of the page, and which tables and figures go into each."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from icefall_ext.analysis.distances import Spectra
from icefall_ext.analysis.findings import Findings
from icefall_ext.analysis.reading import UNKNOWN
from icefall_ext.analysis.study import KIND, MOST_SYMBOLS, Study
from icefall_ext.analysis.table import Table
from icefall_ext.report import heat_maps, trial_figures, variation_figures, worst
from icefall_ext.report.canvas import Canvas, Picture
from icefall_ext.scoring.trials import MASKER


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


def trial_sections(
    canvas: Canvas, study: Study, spectra: Spectra, audio: Sequence[Path]
) -> Iterator[Section]:
    """Yield the sections on a table of trials. ``audio`` has the utterances' data directories."""
    findings = Findings.of(study, spectra)
    for condition in study.conditions:
        canvas.style(condition.system, condition.human)

    def tables(*names: str) -> list[Table]:
        return [findings.tables[name] for name in names]

    text = []
    if sources := "; ".join(filter(None, study.trials.values("source"))):
        text.append(f"Published figures are from {sources}.")
    if maskers := ", ".join(filter(None, study.trials.values(MASKER))):
        text.append(f"The machines were tested with the noise {maskers}.")
    if set(study.trials.without("presented", UNKNOWN).values(KIND)) - set(study.symbols):
        text.append(f"Kinds of over {MOST_SYMBOLS} symbols get no confusion matrices.")
    yield Section(
        "Accuracy",
        trial_figures.accuracy(canvas, findings),
        tables("accuracy"),
        tables("mcnemar", "machine_correlations"),
        text=text,
    )
    yield Section("Thresholds and gaps", tables=tables("thresholds", "gaps", "gap_split"))
    yield Section(
        "Confusions",
        folded=tables("phonemes", "confusions"),
        comparisons=heat_maps.of_systems(canvas, study),
    )
    yield Section(
        "All noises",
        trial_figures.errors_in_noise(canvas, findings),
        comparisons=heat_maps.of_noises(canvas, study),
    )
    bars = trial_figures.information(canvas, findings)
    yield Section("Information", bars, folded=tables("information"))
    yield Section(
        "Machines and listeners",
        trial_figures.correlations(canvas, findings),
        tables("correlations", "perceptual"),
    )
    yield Section(
        "Style and dialect",
        variation_figures.of_errors(canvas, findings),
        tables("costs"),
        tables("rises", "information_by_style", "style_against_noise"),
        comparisons=heat_maps.of_match(canvas, study, findings.matches),
    )
    yield Section("Variance", tables=tables("anova"))
    yield Section(
        "Duration",
        [
            *variation_figures.of_durations(canvas, findings),
            *trial_figures.durations(canvas, findings),
        ],
        folded=tables("durations_by_style", "boundaries", "durations"),
    )
    yield Section(
        "Spectral distance",
        [*trial_figures.spectra(canvas, findings), *trial_figures.distances(canvas, findings)],
        folded=tables("distance_correlations", "distance_anova", "distances"),
    )
    worst.add_audio(examples := worst.closed_set_examples(study), audio)
    text = ["The utterances that were missed most often in the easiest conditions."]
    yield Section("Worst errors", examples=examples, text=text)
