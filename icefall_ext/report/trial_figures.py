"""The figures of the analyses."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache

import numpy as np
import pandas as pd

from icefall_ext.analysis.correlations import CONFUSIONS, SCORES
from icefall_ext.analysis.decibels import Curve, psychometric
from icefall_ext.analysis.distances import MASKER
from icefall_ext.analysis.findings import Findings
from icefall_ext.analysis.names import ALL, plural, with_unit
from icefall_ext.analysis.study import Condition
from icefall_ext.report.canvas import COLOURS, Canvas, Picture, panels
from icefall_ext.report.plots import (
    MOST_PANELS,
    MOST_SYSTEMS,
    Estimates,
    plot_bars,
    plot_by_condition,
    plot_over_snr,
    plot_side_by_side,
    scatter,
    series_style,
    snr_axis,
)


def accuracy(canvas: Canvas, findings: Findings) -> Iterator[Picture]:
    study = findings.study
    scores = {
        (row["system"], row["condition"]): (row["accuracy"], row["low"], row["high"])
        for row in findings.tables["accuracy"].where(kind=ALL)
    }
    systems = list(dict.fromkeys(c.system for c in study.conditions))[: 2 * MOST_SYSTEMS]
    curves = [series for series in study.series if len(Curve.of(series).snrs) > 1]
    settings = list(dict.fromkeys(series[0].setting for series in curves))
    has_intervals = np.isfinite([low for _, low, _ in scores.values()]).any()
    caption = "Accuracy, with 95% intervals." if has_intervals else "Accuracy."
    if settings:
        figure, all_axes = panels(min(len(settings), MOST_PANELS), (5.8, 3.2))
        for axes, setting in zip(all_axes, settings, strict=False):
            shown = [s for s in study.series if s[0].setting == setting]
            noisy = {series[0].system for series in shown}
            quiet_only = [c for c in study.conditions if c.system not in noisy and c.is_quiet]
            shown += [[c] for c in quiet_only if c.setting == setting or c.setting not in settings]
            quiet = snr_axis(axes, [condition.snr for series in shown for condition in series])
            for series in (s for s in shown if s[0].system in systems):
                name, snrs = series[0].system, np.array([condition.snr for condition in series])
                style, values = canvas.style(name), {c.snr: scores[c.labels] for c in series}
                fit = psychometric(series) if series in curves else None
                joined = "-" if series in curves and not fit else ""
                plot_over_snr(axes, values, quiet, name, linestyle=joined, **style)
                if fit:
                    grid = np.linspace(snrs[0], snrs[np.isfinite(snrs)][-1], 50)
                    axes.plot(grid, fit(grid), color=style["color"])
            axes.set_title(setting)
        caption += " Curves are the fitted psychometric functions; straight lines have no fit."
    else:
        values_of: dict[str, Estimates] = defaultdict(dict)
        for condition in study.conditions:
            if condition.system in systems:
                values_of[condition.system][condition.name] = scores[condition.labels]
        figure, all_axes = panels(1, (min(3.5 + 0.6 * max(map(len, values_of.values())), 9), 3.2))
        plot_side_by_side(all_axes[0], canvas, values_of)
    all_axes[0].set_ylabel("Accuracy (%)")
    yield canvas.save(figure, "accuracy", caption, all_axes)


def information(canvas: Canvas, findings: Findings) -> Iterator[Picture]:
    bars: dict[str, Estimates] = {}
    colours = []
    for condition in findings.study.focus[:MOST_SYSTEMS]:
        if rows := findings.rows("information", condition):
            bars[condition.title] = {row["feature"]: [row["relative"]] for row in rows}
            colours.append(canvas.style(condition.system)["color"])
    if not (features := {name for own in bars.values() for name in own}):
        return
    figure, (axes,) = panels(1, (2.5 + len(features) * (0.45 + 0.08 * len(bars)), 2.7))
    plot_bars(axes, bars, colours)
    axes.set(ylabel="Transmitted information (%)", ylim=(0, 100))
    yield canvas.save(figure, "information", "Relative transmitted information.", [axes])


def errors_in_noise(canvas: Canvas, findings: Findings) -> Iterator[Picture]:
    """Plot each phoneme's errors by noise, as in figure 2 of Cooke and Scharenborg (2008)."""
    study = findings.study

    @cache
    def errors(condition: Condition) -> dict[str, float]:
        return {r["phoneme"]: 100 - r["accuracy"] for r in findings.rows("phonemes", condition)}

    systems = [condition.system for condition in study.subjects]
    if not (shown := [c for c in study.pooled if c.system in systems and errors(c)]):
        return
    figure, all_axes = panels(len(shown), (9, 2.6), across=1)
    noises = list(dict.fromkeys(c.name for p in shown for c in study.pooled[p] if not c.is_quiet))
    for axes, pooled in zip(all_axes, shown, strict=True):
        phonemes = list(errors(pooled))
        bars: dict[str, Estimates] = {
            with_unit(c.name): {name: [errors(c).get(name, np.nan)] for name in phonemes}
            for c in study.beside_quiet(pooled)[::-1]
        }
        plot_bars(axes, bars, ["#C8C8C8", "#000000"])
        places = np.arange(len(phonemes)) - (0.2 if len(bars) > 1 else 0)
        for condition in study.pooled[pooled]:
            if condition.name in noises[: len(COLOURS)]:
                style, label = series_style(noises.index(condition.name)), with_unit(condition.name)
                rates = [errors(condition).get(name, np.nan) for name in phonemes]
                axes.plot(places, rates, linestyle="", markersize=3, label=label, **style)
        axes.set(title=pooled.system, ylabel="Errors (%)", xlim=(-0.6, len(phonemes) - 0.4))
    caption = "Errors by phoneme: in all noises together, in quiet, and in each noise."
    yield canvas.save(figure, "errors_in_noise", caption, all_axes)


def correlations(canvas: Canvas, findings: Findings) -> Iterator[Picture]:
    study = findings.study
    if len(pair := study.subjects) < 2:
        return
    human, machine = pair
    kind = ALL if len(study.symbols) > 1 else next(iter(study.symbols), ALL)
    rows = findings.tables["correlations"].where(
        listeners=human.system, heard=human.name, kind=kind
    )
    theirs = {row["phoneme"]: row["accuracy"] for row in findings.rows("phonemes", human)}
    points = [
        (row["accuracy"], theirs[row["phoneme"]], row["phoneme"], row["kind"])
        for row in findings.rows("phonemes", machine)
        if row["phoneme"] in theirs
    ]
    if not (rows and points):
        return
    figure, all_axes = panels(3, (3, 2.9), share=False)
    scatter(all_axes[0], points)
    all_axes[0].set(
        xlabel=f"{machine.title} (%)", ylabel=f"{human.title} (%)", title="Accuracy by phoneme"
    )
    for axes, measure in zip(all_axes[1:], (SCORES, CONFUSIONS), strict=True):
        values: dict[str, Estimates] = defaultdict(dict)
        for row in (row for row in rows if row["measure"] == measure):
            setting = row["condition"].rpartition(" ")[0]
            name = row["system"] if setting == human.setting else f"{row['system']} {setting}"
            values[name][row["condition"]] = row["r"], row["low"], row["high"]
        plot_by_condition(axes, canvas, values)
        axes.set(title=f"Correlation of {measure}", ylabel="Pearson's r")
        axes.set_ylim(min(axes.get_ylim()[0], 0), 1.03)
    caption = f"Machines against {human.title}, with 95% intervals."
    yield canvas.save(figure, "correlations", caption, all_axes)


def durations(canvas: Canvas, findings: Findings) -> Iterator[Picture]:
    curves = {}
    for condition in findings.study.subjects:
        if len(rows := pd.DataFrame(findings.rows("durations", condition))):
            # Vowels are drawn by their length, and each other kind as a whole.
            by_length = rows["kind"].isin(rows["kind"][rows["phonemes"] == "short vowels"])
            lengths = rows["phonemes"].isin(["short vowels", "long vowels"])
            curves[condition] = rows[
                lengths.where(by_length, rows["phonemes"].str.startswith("all "))
            ]
    if not curves:
        return
    figure, all_axes = panels(len(curves))
    names = list(dict.fromkeys(name for own in curves.values() for name in own["phonemes"]))
    for axes, (condition, own) in zip(all_axes, curves.items(), strict=True):
        if axes is not all_axes[0]:
            axes.sharex(all_axes[0])
        for name, points in own.groupby("phonemes", sort=False):
            style = series_style(names.index(name))
            axes.plot(points["duration"], points["accuracy"], label=name, **style)
        for row in findings.rows("boundaries", condition):
            if np.isfinite(row["boundary"]):
                axes.axvline(row["boundary"], color="grey", linestyle=":", label="boundary")
        axes.set(title=condition.title, xlabel="Duration (ms)")
        axes.grid(axis="y")
    all_axes[0].set_ylabel("Accuracy (%)")
    yield canvas.save(figure, "durations", "Accuracy by the phoneme's duration.", all_axes)


def spectra(canvas: Canvas, findings: Findings) -> Iterator[Picture]:
    """Plot the long-term spectra, as in figure 2.1 of Meyer (2009)."""
    (bands, levels), study = findings.spectra, findings.study
    measured = {kind: [s for s in own if s in levels] for kind, own in study.symbols.items()}
    kinds = {kind: symbols for kind, symbols in measured.items() if symbols}
    if not kinds or len(bands) < 2:
        return
    figure, all_axes = panels(min(len(kinds), MOST_PANELS), (6.4, 3.3), across=2)
    ticks = range(0, len(bands), -(-len(bands) // 7))
    for axes, (kind, symbols) in zip(all_axes, kinds.items(), strict=False):
        for number, symbol in enumerate(symbols[: 4 * len(COLOURS)]):
            line, colour = divmod(number, len(COLOURS))
            style = ("-", "--", ":", "-.")[line]
            axes.plot(levels[symbol], style, color=COLOURS[colour], linewidth=0.9, label=symbol)
        if MASKER in levels:
            axes.plot(levels[MASKER], color="black", linewidth=2.2, label="masker")
        columns = 1 + len(symbols) // 16
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize=7, ncols=columns)
        axes.set_xticks(ticks, [bands[tick] for tick in ticks])
        axes.set(title=plural(kind), xlabel="Band (Hz)")
    all_axes[0].set_ylabel("Level in the band (dB)")
    yield canvas.save(figure, "spectra", "Long-term spectra of each phoneme's whole tokens.")


def distances(canvas: Canvas, findings: Findings) -> Iterator[Picture]:
    for condition in findings.study.subjects[:1]:
        if not (rows := findings.rows("distances", condition)):
            return
        masked = [row for row in rows if row["rank"] == 1 and np.isfinite(row["to_masker"])]
        figure, all_axes = panels(2 if masked else 1, share=False)
        if masked:
            points = [(r["to_masker"], r["accuracy"], r["phoneme"], r["kind"]) for r in masked]
            scatter(all_axes[0], points)
            all_axes[0].set(xlabel="Distance to the masker (dB²)", ylabel="Accuracy (%)")
        scatter(all_axes[-1], [(r["to_neighbour"], r["confused"], "", r["kind"]) for r in rows])
        all_axes[-1].set(xlabel="Distance to a spectral neighbour (dB²)", ylabel="Confused (%)")
        yield canvas.save(figure, "distances", f"Spectral distance: {condition.title}.", all_axes)
