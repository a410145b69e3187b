"""The figures of speaking styles and dialects, after Meyer (2009)."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from icefall_ext.analysis.confusions import INFORMATION_NOTE
from icefall_ext.analysis.findings import Findings
from icefall_ext.analysis.study import Study
from icefall_ext.analysis.variations import OTHERS, OTHERS_NOTE, by_value, durations_by_value
from icefall_ext.data.utterance import file_name
from icefall_ext.report.canvas import COLOURS, Canvas, Picture, panels
from icefall_ext.report.plots import (
    MOST_SYSTEMS,
    WHISKERS,
    Estimates,
    cut_note,
    plot_bars,
    plot_over_snr,
    snr_axis,
)

MOST_CURVES = 3  # panels against SNR
MOST_BINS = 50


class Factor(NamedTuple):
    column: str
    reference: str
    colours: dict[str, str]  # of the values that are drawn
    note: str  # on those that are not

    def file(self, figure: str) -> str:
        return f"{figure}_by_{file_name(self.column)}"


def _factors(study: Study) -> Iterator[Factor]:
    for column, reference in study.references:
        values = by_value(study.trials, column, reference)
        colours = dict(zip(values, ["#707070", *COLOURS], strict=False))
        yield Factor(column, reference, colours, cut_note(len(values), len(colours), "values"))


def of_errors(canvas: Canvas, findings: Findings) -> Iterator[Picture]:
    for factor in _factors(findings.study):
        for figure in (_rises, _rises_over_snr, _information):
            yield from figure(canvas, findings, factor)


def _rises(canvas: Canvas, findings: Findings, factor: Factor) -> Iterator[Picture]:
    """Plot the rise in errors for each style, as in figure 3.2."""
    bars: dict[str, Estimates] = defaultdict(dict)
    colours = {}
    for condition in findings.study.focus[:MOST_SYSTEMS]:
        for row in findings.rows("rises", condition, factor=factor.column):
            if np.isfinite(row["rise"]) and row["value"] in (*factor.colours, OTHERS):
                bars[condition.title][row["value"]] = row["rise"], row["low"], row["high"]
                colours[condition] = canvas.style(condition.system)["color"]
    if not bars:
        return
    figure, (axes,) = panels(1, (2.5 + len(factor.colours) * (0.45 + 0.08 * len(bars)), 2.7))
    plot_bars(axes, bars, colours.values())
    axes.set_ylabel("Rise in errors (%)")
    caption = (
        f"How many more errors each {factor.column} causes than '{factor.reference}' does, in the "
        f"same noise: 100% means twice as many. {WHISKERS}"
        + (f" {OTHERS_NOTE}" if len(factor.colours) > 2 else "")
        + factor.note
        + cut_note(len(findings.study.focus), MOST_SYSTEMS, "systems")
    )
    yield canvas.save(figure, factor.file("rises"), caption, [axes])


def _rises_over_snr(canvas: Canvas, findings: Findings, factor: Factor) -> Iterator[Picture]:
    """Plot the rise in errors against SNR, as in figure 4.5."""
    found = []
    for series in findings.study.series:
        curves: dict[str, dict[float, list[float]]] = defaultdict(dict)
        for condition in series:
            for row in findings.rows("rises", condition, factor=factor.column):
                if np.isfinite(row["over_best"]):
                    curves[row["value"]][condition.snr] = [row["over_best"]]
        if len(curves) > 1:
            found.append((series, curves))
    if not found:
        return
    figure, all_axes = panels(min(len(found), MOST_CURVES), (4.2, 2.8))
    for axes, (series, curves) in zip(all_axes, found, strict=False):
        quiet = snr_axis(axes, [condition.snr for condition in series])
        for value, colour in factor.colours.items():
            plot_over_snr(axes, curves[value], quiet, value, color=colour, marker="o", markersize=3)
        for average in curves[OTHERS].get(series[-1].snr, ()):
            axes.axhline(average, color="black", linestyle="--", linewidth=0.8)
        axes.set_title(f"{series[0].system} {series[0].setting}".strip())
    all_axes[0].set_ylabel("Rise in errors (%)")
    caption = (
        f"How noise and {factor.column} add errors, relative to '{factor.reference}' in the least "
        "noise: 100% means twice as many."
    )
    if len(factor.colours) > 2:
        caption += (
            f" The dashed line is the rise that the other {factor.column}s together cause in the "
            "least noise. Where the grey curve crosses it, noise alone does as much harm."
        )
    caption += factor.note + cut_note(len(found), MOST_CURVES, "systems and noises")
    yield canvas.save(figure, factor.file("rises_over_snr"), caption, all_axes)


def _information(canvas: Canvas, findings: Findings, factor: Factor) -> Iterator[Picture]:
    """Plot the transmitted information for each style, as in figure 2.5."""
    for condition in findings.study.subjects[:1]:
        bars: dict[str, Estimates] = defaultdict(dict)
        for row in findings.rows("information_by_style", condition, factor=factor.column):
            if row["value"] in factor.colours:
                error = row["standard_error"]
                mean = row["mean" if np.isfinite(error) else "pooled"]
                if np.isfinite(mean):
                    bars[row["value"]][row["feature"]] = mean, mean - error, mean + error
        if not bars:
            return
        features = max(map(len, bars.values()))
        figure, (axes,) = panels(1, (2.5 + features * (0.35 + 0.08 * len(bars)), 2.7))
        plot_bars(axes, bars, map(factor.colours.__getitem__, bars))
        axes.set(ylabel="Transmitted information (%)", ylim=(0, 100), title=condition.title)
        caption = f"Information by {factor.column}. {INFORMATION_NOTE}{factor.note}"
        if any(np.isfinite(bar[1]) for own in bars.values() for bar in own.values()):
            caption += (
                " Bars are means over the listeners, and vertical lines their standard errors."
            )
        yield canvas.save(figure, factor.file("information"), caption, [axes])


def of_durations(canvas: Canvas, findings: Findings) -> Iterator[Picture]:
    """Plot the distributions of durations up to their 99.5th percentile, as in figure 3.4."""
    study = findings.study
    for factor in _factors(study):
        if not (durations := durations_by_value(study, factor.column, factor.reference)):
            continue
        every = np.concatenate(list(durations.values()))
        bins = int(np.clip((len(every) / len(durations)) ** 0.5, 2, MOST_BINS))
        edges = np.histogram_bin_edges(np.percentile(every, [0, 99.5]), bins)
        centres = (edges[1:] + edges[:-1]) / 2
        figure, (axes,) = panels(1, (6.4, 2.8))
        for value, own in durations.items():
            if value in factor.colours:
                shares = 100 * np.histogram(own, edges)[0] / len(own)
                axes.plot(centres, shares, color=factor.colours[value], label=value)
        axes.set(xlabel="Duration (ms)", ylabel="Tokens (%)", ylim=(0, None))
        caption = f"How long the {study.noun}s lasted in each {factor.column}, in {bins} bins."
        caption += factor.note
        yield canvas.save(figure, factor.file("durations"), caption, [axes])
