"""The sections of the page, and which tables and figures go into each."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from icefall_ext.analysis.distances import read_spectra, require_spectra
from icefall_ext.analysis.findings import Findings
from icefall_ext.analysis.names import listed, with_unit
from icefall_ext.analysis.reading import UNKNOWN
from icefall_ext.analysis.resampling import TOKEN
from icefall_ext.analysis.study import CONDITION, KIND, MOST_SYMBOLS, SYSTEM, Study
from icefall_ext.analysis.table import Table
from icefall_ext.analysis.trials import Trials
from icefall_ext.audio.options import CLEAN
from icefall_ext.report import heat_maps, trial_figures, variation_figures, worst
from icefall_ext.report.canvas import Canvas
from icefall_ext.report.rendering import Section
from icefall_ext.report.tables import grid_table
from icefall_ext.scoring.trials import LISTENER, MASKER, PERCEPTUAL, PROCESS


def trial_sections(
    canvas: Canvas,
    study: Study,
    spectra: Path | None,
    audio: Sequence[Path],
    need_all_spectra: bool = False,
) -> Iterator[Section]:
    """Yield the sections on a table of trials. ``audio`` has the utterances' data directories."""
    measured = read_spectra(spectra)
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
    if maskers := listed(list(filter(None, study.trials.values(MASKER)))):
        text.append(f"The machines were tested with the noise {maskers}.")
    if set(study.trials.without("presented", UNKNOWN).values(KIND)) - set(study.symbols):
        text.append(f"Sets of over {MOST_SYMBOLS} {study.noun}s get no confusion matrices.")
    cells = {(c.system, c.setting, c.snr_name): c.trials.accuracy for c in study.conditions}
    note = f"The share of {study.noun}s that were identified correctly. {study.unequal_tokens}"
    grid = grid_table(cells, note.strip())
    yield Section(
        "Accuracy",
        trial_figures.accuracy(canvas, findings),
        [grid] if grid.rows else tables("accuracy"),
        tables(*["accuracy"] if grid.rows else [], "mcnemar", "machine_correlations"),
        text=text,
    )
    yield Section("Thresholds and gaps", tables=tables("thresholds", "gaps", "gap_split"))
    yield Section(
        "Confusions",
        folded=tables("phonemes", "errors"),
        files=tables("confusions"),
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
        tables("listeners", "perceptual"),
        tables("correlations"),
    )
    yield Section(
        "Style and dialect",
        variation_figures.of_errors(canvas, findings),
        tables("costs"),
        tables("rises", "information_by_style", "style_against_noise"),
        comparisons=heat_maps.of_match(canvas, study, findings.matches),
    )
    yield Section("Variance", tables=tables("anova"))
    curves = list(variation_figures.of_durations(canvas, findings))
    if curves := [*curves, *trial_figures.durations(canvas, findings)]:
        folded = tables("durations_by_style", "boundaries", "durations")
        yield Section("Duration", curves, folded=folded)
    yield Section(
        "Spectral distance",
        [*trial_figures.spectra(canvas, findings), *trial_figures.distances(canvas, findings)],
        folded=tables("distance_correlations", "distance_anova", "distances"),
    )
    worst.add_audio(examples := _worst_trials(study), audio)
    text = ["These recordings were missed most often in the easiest conditions."]
    yield Section("Worst errors", examples=examples, text=text)


def _answers(trials: Trials) -> str:
    """List the four commonest responses with their counts."""
    counts = trials.by("response")["count"].sum().nlargest(4)
    return ", ".join(f"{name or 'nothing'} ({round(count)})" for name, count in counts.items())


def _who_answered(trials: Trials) -> Iterator[tuple[str, str]]:
    """Yield each response of the machines, with the systems that gave it."""
    for part in trials.groups("response"):
        label = "correct" if part.correct[0] else f"taken for {part.first('response') or 'nothing'}"
        yield label, ", ".join(part.values(SYSTEM))


def _worst_trials(study: Study) -> list[worst.Example]:
    """Return what most machines miss and most listeners get right, in the easiest conditions."""
    trials = study.trials.without("utterance", "").without("labels", PERCEPTUAL)
    listeners = trials.where("role", LISTENER)
    machines = trials.without("role", LISTENER)
    # Processed audio keeps its utterance ids, so only the first process can be played.
    ranked = next((machines or listeners).groups(PROCESS), trials)
    conditions = sorted(ranked.groups(CONDITION), key=lambda part: -part.accuracy)[:3]
    understood = listeners.accuracy_by("utterance").to_dict()
    examples, shown = [], set()
    for part in conditions:
        missed = 100 - part.accuracy_by("utterance")
        badness = missed + [understood.get(name, 0) / 2 for name in missed.index]
        symbols: set[str] = set()
        for name in badness[missed > 0].sort_values(ascending=False, kind="stable").index:
            own = part.where("utterance", name)
            if own.first(TOKEN) in shown or own.first("presented") in symbols:
                continue
            shown.add(own.first(TOKEN))
            symbols.add(own.first("presented"))
            facts = [("presented", own.first("presented"))]
            facts += _who_answered(own) if len(machines) else []
            if len(theirs := listeners.where("utterance", name)):
                facts.append(("listeners", _answers(theirs)))
            noise = "" if own.first("snr") == CLEAN else own.first(MASKER) or own.first("noise")
            condition = f"{noise} {own.first('snr')}".strip() if noise else own.first(CONDITION)
            examples.append(worst.Example(name, with_unit(condition), facts))
            if len(symbols) == worst.EXAMPLES // len(conditions):
                break
    return examples
