"""The figures of the analyses."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache

import numpy as np
import pandas as pd

from icefall_ext.analysis.confusions import INFORMATION_NOTE
from icefall_ext.analysis.correlations import CONFUSIONS, SCORES
from icefall_ext.analysis.decibels import Curve
from icefall_ext.analysis.distances import MASKER
from icefall_ext.analysis.findings import Findings
from icefall_ext.analysis.names import ALL, plural, with_unit
from icefall_ext.analysis.resampling import same_tokens
from icefall_ext.analysis.study import Condition
from icefall_ext.report.canvas import COLOURS, Canvas, Picture, panels
from icefall_ext.report.plots import (
    MOST_PANELS,
    MOST_SYSTEMS,
    MOST_WHISKERS,
    WHISKERS,
    Estimates,
    cut_note,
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
    every = list(dict.fromkeys(condition.system for condition in study.conditions))
    systems = every[: 2 * MOST_SYSTEMS]
    curves = [series for series in study.series if len(Curve.of(series).snrs) > 1]
    settings = list(dict.fromkeys(series[0].setting for series in curves))
    has_intervals = any(np.isfinite(low) for _, low, _ in scores.values())
    caption = f"The share of {study.noun}s that were identified correctly."
    if settings:
        if len(systems) > MOST_WHISKERS:
            scores, has_intervals = {key: own[:1] for key, own in scores.items()}, False
        figure, all_axes = panels(min(len(settings), MOST_PANELS), (5.8, 3.2))
        for axes, setting in zip(all_axes, settings, strict=False):
            shown = [s for s in study.series if s[0].setting == setting]
            noisy = {series[0].system for series in shown}
            quiet_only = [c for c in study.conditions if c.system not in noisy and c.is_quiet]
            shown += [[c] for c in quiet_only if c.setting == setting or c.setting not in settings]
            quiet = snr_axis(axes, [condition.snr for series in shown for condition in series])
            for series in (s for s in shown if s[0].system in systems):
                name, values = series[0].system, {c.snr: scores[c.labels] for c in series}
                plot_over_snr(axes, values, quiet, name, **canvas.style(name))
            axes.set_title(setting)
        caption += cut_note(len(settings), MOST_PANELS, "noises")
    else:
        values_of: dict[str, Estimates] = defaultdict(dict)
        for condition in study.conditions:
            if condition.system in systems:
                values_of[condition.system][condition.name] = scores[condition.labels]
        figure, all_axes = panels(1, (min(3.5 + 0.6 * max(map(len, values_of.values())), 9), 3.2))
        plot_side_by_side(all_axes[0], canvas, values_of)
    for axes in all_axes:
        if (place := axes.get_subplotspec()) and place.is_first_col():
            axes.set_ylabel("Accuracy (%)")
    caption += f" {WHISKERS}" if has_intervals else ""
    caption += f"{cut_note(len(every), len(systems), 'systems')} {study.unequal_tokens}"
    yield canvas.save(figure, "accuracy", caption.strip(), all_axes)


def information(canvas: Canvas, findings: Findings) -> Iterator[Picture]:
    bars: dict[str, Estimates] = {}
    colours = []
    for condition in findings.study.focus[:MOST_SYSTEMS]:
        if rows := [
            r for r in findings.rows("information", condition) if np.isfinite(r["relative"])
        ]:
            bars[condition.title] = {row["feature"]: [row["relative"]] for row in rows}
            colours.append(canvas.style(condition.system)["color"])
    if not (features := {name for own in bars.values() for name in own}):
        return
    caption = f"{INFORMATION_NOTE}{cut_note(len(findings.study.focus), MOST_SYSTEMS, 'systems')}"
    caption = f"{caption} {findings.study.unequal_tokens}".strip()
    figure, (axes,) = panels(1, (2.5 + len(features) * (0.45 + 0.08 * len(bars)), 2.7))
    plot_bars(axes, bars, colours)
    axes.set(ylabel="Transmitted information (%)", ylim=(0, 100))
    yield canvas.save(figure, "information", caption, [axes])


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
    caption = (
        f"How often each {study.noun} was missed. Bars show all noises together and quiet, and "
        f"points show each noise.{cut_note(len(noises), len(COLOURS), 'noises')}"
    )
    yield canvas.save(figure, "errors_in_noise", caption, all_axes)


def correlations(canvas: Canvas, findings: Findings) -> Iterator[Picture]:
    study = findings.study
    if len(pair := study.subjects) < 2 or not all(len(one.itemised) for one in pair):
        return
    human, machine = pair
    kind = ALL if len(study.symbols) > 1 else next(iter(study.symbols), ALL)
    rows = findings.tables["correlations"].where(
        listeners=human.system, heard=human.name, kind=kind
    )
    both = same_tokens(human.itemised, machine.itemised)[:2]
    theirs, ours = (part.accuracy_by("presented").to_dict() for part in both)
    points = [
        (ours[symbol], theirs[symbol], symbol, own_kind)
        for own_kind, symbols in study.symbols.items()
        for symbol in symbols
        if symbol in ours and symbol in theirs
    ]
    if not (rows and points):
        return
    figure, all_axes = panels(3, (3, 2.9), share=False)
    scatter(all_axes[0], points)
    all_axes[0].set(
        xlabel=f"{machine.title} (%)",
        ylabel=f"{human.title} (%)",
        title=f"Accuracy by {study.noun}",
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
    caption = (
        f"Do machines err where people do? The first panel has a point for each {study.noun}. The "
        f"others correlate each machine with '{human.title}', on the tokens that both heard: by "
        f"the {study.noun}s' accuracies (scores), and by the rates of each wrong answer "
        f"(confusions). {WHISKERS}"
    )
    yield canvas.save(figure, "correlations", caption, all_axes)


def durations(canvas: Canvas, findings: Findings) -> Iterator[Picture]:
    curves = {}
    for condition in findings.study.subjects:
        if len(rows := pd.DataFrame(findings.rows("durations", condition))):
            # Vowels are drawn by their length, and each other kind as a whole.
            by_length = rows["kind"].isin(rows["kind"][rows["phonemes"] == "short vowels"])
            lengths = rows["phonemes"].isin(["short vowels", "long vowels"])
            own = rows[lengths.where(by_length, rows["phonemes"].str.startswith("all "))]
            if own["phonemes"].duplicated().any():  # One point alone is no curve.
                curves[condition] = own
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
            axes.axvline(row["boundary"], color="grey", linestyle=":", label="boundary")
        axes.set(title=condition.title, xlabel="Duration (ms)")
        axes.grid(axis="y")
    all_axes[0].set_ylabel("Accuracy (%)")
    caption = f"Accuracy by how long the {findings.study.noun} lasted."
    if any(findings.rows("boundaries", condition) for condition in curves):
        caption += " At the dotted line, long vowels become easier than short ones."
    elif "long vowels" in names:
        caption += " There is no boundary, as long vowels nowhere overtake the short ones."
    yield canvas.save(figure, "durations", caption, all_axes)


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
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize=7.5, ncols=columns)
        axes.set_xticks(ticks, [bands[tick] for tick in ticks])
        axes.set(title=plural(study.noun_of(kind)), xlabel="Band (Hz)")
    all_axes[0].set_ylabel("Level in the band (dB)")
    caption = f"The long-term spectrum of each {study.noun}'s whole recordings, all at one level."
    yield canvas.save(figure, "spectra", caption)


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
        noun = findings.study.noun
        caption = f"Do spectra explain the errors of '{condition.title}'? "
        if masked:
            caption += f"A {noun} whose spectrum stands out from the masker's should be easier. "
        caption += (
            f"Two {noun}s with close spectra should be confused more often: each unnamed point "
            "is such a pair. A distance is the mean squared difference in level over the bands."
        )
        yield canvas.save(figure, "distances", caption, all_axes)
