"""The figures of the analyses."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from icefall_ext.analysis.correlations import CONFUSIONS, SCORES
from icefall_ext.analysis.decibels import psychometric
from icefall_ext.analysis.durations import LENGTHS
from icefall_ext.analysis.findings import Findings
from icefall_ext.analysis.names import ALL
from icefall_ext.analysis.study import Cell
from icefall_ext.report.canvas import Canvas, Picture, panels
from icefall_ext.report.plots import (
    MOST_PANELS,
    Estimates,
    plot_by_condition,
    plot_over_snr,
    plot_side_by_side,
    scatter,
    series_style,
    snr_axis,
)

MOST_SYSTEMS = 12  # in one figure


def accuracy(canvas: Canvas, findings: Findings) -> Iterator[Picture]:
    study = findings.study
    scores = {
        (row["system"], row["condition"]): (row["accuracy"], row["low"], row["high"])
        for row in findings.tables["accuracy"].where(kind=ALL)
    }
    systems = list(dict.fromkeys(cell.system for cell in study.cells))[: 2 * MOST_SYSTEMS]
    settings = list(
        {s[0].setting: None for s in study.series if np.isfinite([c.snr for c in s]).sum() > 1}
    )
    has_intervals = np.isfinite([low for _, low, _ in scores.values()]).any()
    caption = "Accuracy, with 95% intervals." if has_intervals else "Accuracy."
    if settings:
        figure, all_axes = panels(min(len(settings), MOST_PANELS), (5.8, 3.2))
        for axes, setting in zip(all_axes, settings, strict=False):
            shown = [s for s in study.series if s[0].setting == setting]
            noisy = {series[0].system for series in shown}
            shown += [[c] for c in study.cells if c.system not in noisy and c.is_quiet]
            quiet = snr_axis(axes, [cell.snr for series in shown for cell in series])
            for series in (s for s in shown if s[0].system in systems):
                name, snrs = series[0].system, np.array([cell.snr for cell in series])
                style, values = canvas.style(name), np.array([scores[c.labels] for c in series])
                fit = psychometric(series) if np.isfinite(snrs).sum() > 1 else None
                joined = "-" if not fit and np.isfinite(snrs).sum() > 1 else ""
                plot_over_snr(axes, snrs, values, quiet, name, linestyle=joined, **style)
                if fit:
                    grid = np.linspace(snrs[0], snrs[np.isfinite(snrs)][-1], 50)
                    axes.plot(grid, fit(grid), color=style["color"])
            axes.set_title(setting)
        caption += " Curves are the fitted psychometric functions; straight lines have no fit."
    else:
        values_of: dict[str, Estimates] = defaultdict(dict)
        for cell in (cell for cell in study.cells if cell.system in systems):
            values_of[cell.system][cell.condition] = scores[cell.labels]
        figure, all_axes = panels(1, (min(3.5 + 0.6 * max(map(len, values_of.values())), 9), 3.2))
        plot_side_by_side(all_axes[0], canvas, values_of)
    all_axes[0].set_ylabel("Accuracy (%)")
    yield canvas.save(figure, "accuracy", caption, all_axes)


def information(canvas: Canvas, findings: Findings) -> Iterator[Picture]:
    bars = {
        cell: {row["feature"]: row["relative"] for row in findings.rows("information", cell)}
        for cell in findings.study.focus[:MOST_SYSTEMS]
    }
    if not (features := list(dict.fromkeys(name for own in bars.values() for name in own))):
        return
    figure, (axes,) = panels(1, (2.5 + len(features) * (0.45 + 0.08 * len(bars)), 2.7))
    width = 0.8 / len(bars)
    for number, (cell, own) in enumerate(bars.items()):
        places = [features.index(name) - 0.4 + width * (number + 0.5) for name in own]
        colour = canvas.style(cell.system)["color"]
        axes.bar(places, list(own.values()), 0.92 * width, color=colour, label=cell.title)
    axes.set_xticks(range(len(features)), features)
    axes.set(ylabel="Transmitted information (%)", ylim=(0, 100))
    axes.grid(axis="y")
    yield canvas.save(figure, "information", "Relative transmitted information.", [axes])


def correlations(canvas: Canvas, findings: Findings) -> Iterator[Picture]:
    study = findings.study
    if len(pair := study.subjects) < 2:
        return
    human, machine = pair
    kind = ALL if len(study.symbols) > 1 else next(iter(study.symbols), ALL)
    rows = findings.tables["correlations"].where(
        listeners=human.system, heard=human.condition, kind=kind
    )
    heard = {row["phoneme"]: row["accuracy"] for row in findings.rows("phonemes", human)}
    points = [
        (row["accuracy"], heard[row["phoneme"]], row["phoneme"], row["kind"])
        for row in findings.rows("phonemes", machine)
        if row["phoneme"] in heard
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
            values[row["system"]][row["condition"]] = row["r"], row["low"], row["high"]
        plot_by_condition(axes, canvas, values)
        axes.set(title=f"Correlation of {measure}", ylabel="Pearson's r")
        axes.set_ylim(min(axes.get_ylim()[0], 0), 1.03)
    caption = f"Machines against {human.title}, with 95% intervals."
    yield canvas.save(figure, "correlations", caption, all_axes)


def durations(canvas: Canvas, findings: Findings) -> Iterator[Picture]:
    curves: dict[Cell, dict[str, list[tuple[float, float]]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for cell in findings.study.subjects:
        rows = findings.rows("durations", cell)
        split = {row["kind"] for row in rows if row["phonemes"] == f"{LENGTHS[0]} vowels"}
        for row in rows:
            if row["phonemes"].startswith(
                tuple(f"{n} " for n in LENGTHS) if row["kind"] in split else "all "
            ):
                curves[cell][row["phonemes"]].append((row["duration"], row["accuracy"]))
    if not curves:
        return
    figure, all_axes = panels(len(curves))
    names = list(dict.fromkeys(name for own in curves.values() for name in own))
    for axes, (cell, own) in zip(all_axes, curves.items(), strict=True):
        if axes is not all_axes[0]:
            axes.sharex(all_axes[0])
        for name, points in own.items():
            axes.plot(*zip(*points, strict=True), label=name, **series_style(names.index(name)))
        for row in findings.rows("boundaries", cell):
            if np.isfinite(row["boundary"]):
                axes.axvline(row["boundary"], color="grey", linestyle=":", label="boundary")
        axes.set(title=cell.title, xlabel="Duration (ms)")
        axes.grid(axis="y")
    all_axes[0].set_ylabel("Accuracy (%)")
    yield canvas.save(figure, "durations", "Accuracy by the phoneme's duration.", all_axes)


def distances(canvas: Canvas, findings: Findings) -> Iterator[Picture]:
    for cell in findings.study.subjects[:1]:
        if not (rows := findings.rows("distances", cell)):
            return
        masked = [row for row in rows if row["rank"] == 1 and np.isfinite(row["to_masker"])]
        figure, all_axes = panels(1 + bool(masked), share=False)
        if masked:
            scatter(
                all_axes[0],
                [(r["to_masker"], r["accuracy"], r["phoneme"], r["kind"]) for r in masked],
            )
            all_axes[0].set(xlabel="Distance to the masker (dB²)", ylabel="Accuracy (%)")
        scatter(all_axes[-1], [(r["to_neighbour"], r["confused"], "", r["kind"]) for r in rows])
        all_axes[-1].set(xlabel="Distance to a spectral neighbour (dB²)", ylabel="Confused (%)")
        yield canvas.save(figure, "distances", f"Spectral distance: {cell.title}.", all_axes)
