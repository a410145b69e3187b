"""The curves, bars and points that the figures draw into their axes."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from icefall_ext.analysis.names import snr_order, with_unit
from icefall_ext.report.canvas import COLOURS, Canvas

Estimates = dict[str, Sequence[float]]  # by name, a value with its interval
MOST_PANELS = 24
MOST_SYSTEMS = 12  # in one figure
MOST_WHISKERS = 6  # curves in a panel, beyond which their intervals would hide them
WHISKERS = "Vertical lines are 95% intervals."
SLANTED: dict[str, Any] = {"rotation": 25, "ha": "right", "rotation_mode": "anchor"}
POINT_LABEL: dict[str, Any] = {"ha": "center", "va": "center", "fontsize": 7.5}


def cut_note(count: int, most: int, things: str) -> str:
    """Return a sentence for the caption of a figure that has no room for all."""
    return f" Only the first {most} of {count} {things} are drawn." if count > most else ""


def snr_axis(axes: Axes, snrs: Sequence[float]) -> float:
    """Label the axis, and return the place of quiet on it, a step past the highest SNR."""
    noisy = sorted({snr for snr in snrs if np.isfinite(snr)})
    quiet = noisy[-1] + max(np.ptp(noisy) / 4, 2) if noisy else 0.0
    ticks = noisy[:1]
    for snr in noisy:
        if snr - ticks[-1] > np.ptp(noisy) / 9:
            ticks.append(snr)
    labels = {tick: f"{tick:g}".replace("-", "\N{MINUS SIGN}") for tick in ticks}
    labels |= {quiet: "clean"} if np.inf in snrs else {}
    axes.set_xticks(list(labels), list(labels.values()))
    axes.set_xlabel("SNR (dB)")
    axes.grid(axis="y")
    return float(quiet)


def plot_over_snr(
    axes: Axes, values: Mapping[float, Sequence[float]], quiet: float, label: str, **style: Any
) -> None:
    """Plot values, with or without intervals, against SNR. No line leads to quiet."""
    if not values:
        return
    snrs = np.array(sorted(values))
    middle, *ends = np.array([values[snr] for snr in snrs]).T
    places, noisy = np.minimum(snrs, quiet), np.isfinite(snrs)
    axes.plot(places[noisy], middle[noisy], label=label, **style)
    axes.plot(places[~noisy], middle[~noisy], **style)
    if ends:
        axes.vlines(places, ends[0], ends[1], colors=style["color"], linewidth=0.8)


def plot_side_by_side(axes: Axes, canvas: Canvas, values: Mapping[str, Estimates]) -> None:
    """Plot each system's value and interval in each condition, as points side by side."""
    conditions = list(dict.fromkeys(name for own in values.values() for name in own))
    several = len(conditions) > 1
    ticks = list(map(with_unit, conditions) if several else values)
    for number, (system, own) in enumerate(values.items()):
        places = np.array([conditions.index(name) for name in own], float)
        places += 0.6 * ((number + 0.5) / len(values) - 0.5)
        places, label = (places, system) if several else (np.array([number]), "")
        middle, low, high = np.array(list(own.values())).T
        style = canvas.style(system)
        axes.plot(places, middle, linestyle="", label=label, **style)
        axes.vlines(places, low, high, colors=style["color"], linewidth=0.9)
    axes.set_xticks(range(len(ticks)), ticks, **SLANTED if len("".join(ticks)) > 28 else {})
    axes.set(xlim=(-0.5, len(ticks) - 0.5), xlabel="" if several else with_unit(conditions[0]))
    axes.grid(axis="y")


def plot_by_condition(axes: Axes, canvas: Canvas, values: Mapping[str, Estimates]) -> None:
    """Plot each system as a curve if the conditions have several SNRs, or else side by side."""
    snrs = {name: snr_order(name.split(" ")[-1])[0] for own in values.values() for name in own}
    if len(set(snrs.values()) - {np.inf}) < 2:
        plot_side_by_side(axes, canvas, values)
        return
    quiet = snr_axis(axes, list(snrs.values()))
    for system, own in values.items():
        kept = 3 if len(values) <= MOST_WHISKERS else 1
        points = {snrs[name]: value[:kept] for name, value in own.items()}
        plot_over_snr(axes, points, quiet, system, **canvas.style(system))


def plot_bars(axes: Axes, bars: Mapping[str, Estimates], colours: Iterable[str]) -> None:
    """Plot a bar for each label in each group. A value may come without an interval."""
    groups = list(dict.fromkeys(name for own in bars.values() for name in own))
    width = 0.8 / len(bars)
    for number, ((label, own), colour) in enumerate(zip(bars.items(), colours, strict=False)):
        places = [groups.index(name) - 0.4 + width * (number + 0.5) for name in own]
        heights, *ends = zip(*own.values(), strict=True)
        axes.bar(places, heights, 0.92 * width, color=colour, label=label)
        if ends:
            axes.vlines(places, ends[0], ends[1], colors="#404040", linewidth=0.8)
    is_crowded = len(groups) * max(map(len, groups)) > 10 * axes.figure.bbox.width / axes.figure.dpi
    axes.set_xticks(range(len(groups)), groups, **SLANTED if is_crowded else {})
    axes.grid(axis="y")


def series_style(number: int) -> dict[str, Any]:
    """Return a marker and a colour for a series that is not a system."""
    return {"marker": "os^"[number % 3], "color": COLOURS[number % len(COLOURS)]}


def scatter(axes: Axes, points: Sequence[tuple[float, float, str, str]]) -> None:
    """Plot points of (x, y, name, kind). A name that would cover another moves around its point."""
    kinds = list(dict.fromkeys(point[3] for point in points))
    for number, kind in enumerate(kinds):
        x, y = zip(*(point[:2] for point in points if point[3] == kind), strict=True)
        label = kind if len(kinds) > 1 else ""
        axes.plot(x, y, linestyle="", label=label, markersize=3.5, **series_style(number))
    places = np.array([point[:2] for point in points])
    places = places / np.maximum(np.ptp(places, axis=0), 1e-9) * 140  # roughly in points
    taken, around = list(places), np.array([(0, 7), (8, 0), (-8, 0), (0, -8), (7, 7), (-7, -7)])
    for place, (x, y, name, _) in zip(places, points, strict=True):
        room = np.linalg.norm((place + around)[:, None] - np.array(taken), axis=-1).min(axis=1)
        if name and room.max() > 4:
            offset = around[np.minimum(room, 7).argmax()]
            taken.append(place + offset)
            axes.annotate(name, (x, y), offset, textcoords="offset points", **POINT_LABEL)
    axes.margins(0.08)
    axes.locator_params(nbins=5)
