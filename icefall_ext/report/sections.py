"""The sections of the page, and which tables and figures go into each."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from icefall_ext.analysis.distances import read_spectra, require_spectra
from icefall_ext.analysis.findings import Findings
from icefall_ext.analysis.names import with_unit
from icefall_ext.analysis.options import AnalysisOptions
from icefall_ext.analysis.reading import UNKNOWN
from icefall_ext.analysis.study import CONDITION, KIND, MOST_SYMBOLS, Study
from icefall_ext.analysis.table import Table
from icefall_ext.analysis.trials import Trials
from icefall_ext.report import heat_maps, trial_figures, variation_figures, worst
from icefall_ext.report.canvas import Canvas
from icefall_ext.report.rendering import Section
from icefall_ext.scoring.trials import LISTENER, MASKER, PERCEPTUAL, PROCESS, Trial


def trial_sections(
    canvas: Canvas,
    trials: Sequence[Trial],
    options: AnalysisOptions,
    spectra: Path | None,
    audio: Sequence[Path],
    need_all_spectra: bool = False,
) -> Iterator[Section]:
    """Yield the sections on a table of trials. ``audio`` has the utterances' data directories."""
    study, measured = Study(trials, options), read_spectra(spectra)
    if spectra and need_all_spectra:
        require_spectra(study, measured.levels, spectra)
    findings = Findings(study, measured)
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
    worst.add_audio(examples := _worst_trials(study), audio)
    text = ["The utterances that were missed most often in the easiest conditions."]
    yield Section("Worst errors", examples=examples, text=text)


def _answers(trials: Trials) -> str:
    """List the four commonest responses with their counts."""
    counts = trials.by("response")["count"].sum().nlargest(4)
    return ", ".join(f"{name or 'nothing'} ({round(count)})" for name, count in counts.items())


def _worst_trials(study: Study) -> list[worst.Example]:
    """Return what most machines miss and most listeners get right, in the easiest conditions."""
    trials = study.trials.without("utterance", "").without("labels", PERCEPTUAL)
    listeners = trials.where("role", LISTENER)
    machines = trials.without("role", LISTENER)
    # Processed audio keeps its utterance ids, so only the first process can be played.
    ranked = next((machines or listeners).groups(PROCESS), trials)
    conditions = sorted(ranked.groups(CONDITION), key=lambda part: -part.accuracy)[:3]
    understood = listeners.accuracy_by("utterance").to_dict()
    examples = []
    for part in conditions:
        missed = 100 - part.accuracy_by("utterance")
        badness = missed + [understood.get(name, 0) / 2 for name in missed.index]
        order = badness[missed > 0].sort_values(ascending=False, kind="stable").index
        presented = part.by("utterance")["presented"].first().loc[list(order)].drop_duplicates()
        for name, phoneme in presented.head(worst.EXAMPLES // len(conditions)).items():
            facts = [("presented", phoneme)]
            if len(machines):
                facts.append(("machines", _answers(part.where("utterance", name))))
            if len(theirs := listeners.where("utterance", name)):
                facts.append(("listeners", _answers(theirs)))
            examples.append(worst.Example(name, with_unit(part.first(CONDITION)), facts))
    return examples
