"""The figures that need no trials: word accuracy, and the course of training."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes

from icefall_ext.analysis.study import snr_order, with_unit
from icefall_ext.models.options import LIKELIHOODS
from icefall_ext.pipeline.tables import read_rows
from icefall_ext.report.canvas import Canvas, Picture, panels
from icefall_ext.report.results import Result

MOST_PANELS = 9


def snr_axis(axes: Axes, snrs: Sequence[float]) -> float:
    """Label the axis, and return the place of quiet on it: a step past the highest SNR."""
    noisy = sorted({snr for snr in snrs if np.isfinite(snr)})
    quiet = noisy[-1] + max(np.ptp(noisy) / 4, 2) if noisy else 0.0
    ticks = noisy[:1]
    for snr in noisy:
        ticks += [snr] * int(snr - ticks[-1] > np.ptp(noisy) / 9)
    labels = {tick: f"{tick:g}".replace("-", "\N{MINUS SIGN}") for tick in ticks}
    labels |= {quiet: "clean"} if np.inf in snrs else {}
    axes.set_xticks(list(labels), list(labels.values()))
    axes.set_xlabel("SNR (dB)")
    axes.grid(axis="y")
    return float(quiet)


def plot_over_snr(
    axes: Axes, snrs: np.ndarray, values: np.ndarray, quiet: float, label: str, **style: object
) -> None:
    """``values`` are (SNRs, 3): each with its interval. No line leads to quiet."""
    places, noisy = np.minimum(snrs, quiet), np.isfinite(snrs)
    axes.plot(places[noisy], values[noisy, 0], label=label, **style)  # type: ignore[arg-type]
    axes.plot(places[~noisy], values[~noisy, 0], **style)  # type: ignore[arg-type]
    axes.vlines(places, values[:, 1], values[:, 2], colors=str(style["color"]), linewidth=0.8)


def plot_side_by_side(
    axes: Axes, canvas: Canvas, values: dict[str, dict[str, Sequence[float]]]
) -> None:
    """By system and condition, a value with its interval."""
    conditions = list(dict.fromkeys(name for own in values.values() for name in own))
    ticks = conditions if conditions[1:] else list(values)
    for number, (system, own) in enumerate(values.items()):
        places = np.array([conditions.index(name) for name in own], float)
        places += 0.6 * ((number + 0.5) / len(values) - 0.5)
        places, label = (places, system) if conditions[1:] else (np.array([number]), "")
        middle, low, high = np.array(list(own.values())).T
        style = canvas.style(system)
        axes.plot(places, middle, linestyle="", label=label, **style)
        axes.vlines(places, low, high, colors=style["color"], linewidth=0.9)
    slant = (
        {"rotation": 25, "ha": "right", "rotation_mode": "anchor"}
        if len("".join(ticks)) > 28
        else {}
    )
    axes.set_xticks(range(len(ticks)), ticks, **slant)  # type: ignore[arg-type]
    axes.set(xlim=(-0.5, len(ticks) - 0.5), xlabel="" if conditions[1:] else "".join(conditions))
    axes.grid(axis="y")


def _accuracies(result: Result, seed: int) -> dict[str, tuple[float, float, float]]:
    """By SNR, over all tests."""
    snrs = sorted(dict.fromkeys(key.snr for key in result.counts.keys), key=snr_order)
    return {snr: result.counts.where("snr", snr).accuracy_with_interval(seed) for snr in snrs}


def word_accuracy(canvas: Canvas, results: Sequence[Result], seed: int) -> Picture:
    several = _needs_features(results)
    by_train: dict[str, dict[str, dict[str, Sequence[float]]]] = defaultdict(dict)
    for result in results:
        found = _accuracies(result, seed)
        train = "matched" if list(found) == [result.train] else result.train
        name = f"{result.system} {result.features}" if several else result.system
        by_train[train].setdefault(name, {}).update(found)
    figure, all_axes = panels(min(len(by_train), MOST_PANELS), (4.2, 3))
    for axes, (train, own) in zip(all_axes, by_train.items(), strict=False):
        snrs = [snr_order(snr)[0] for found in own.values() for snr in found]
        if len(set(snrs) - {np.inf}) > 1:
            quiet = snr_axis(axes, snrs)
            for name, curve in own.items():
                order = sorted(curve, key=snr_order)
                points = np.array([snr_order(snr)[0] for snr in order])
                values = np.array([curve[snr] for snr in order])
                plot_over_snr(axes, points, values, quiet, name, **canvas.style(name))
        else:
            plot_side_by_side(axes, canvas, own)
        axes.set_title(f"{train} training" if len(by_train) > 1 else "")
    all_axes[0].set_ylabel(f"{results[0].unit.capitalize()} accuracy (%)")
    return canvas.save(
        figure, "accuracy", "Accuracy over all test sets, with 95% intervals.", all_axes
    )


def training_curves(canvas: Canvas, results: Sequence[Result]) -> Iterator[Picture]:
    """Of each result's first fold."""
    curves: dict[str, dict[str, list[float]]] = defaultdict(dict)
    several = _needs_features(results)
    for result in results:
        path = result.decode_dirs[0].absolute().parent / LIKELIHOODS
        if path.is_file() and len(path.read_bytes().split()) > 2:
            name = f"{result.system} {result.features}" if several else result.system
            passes = [row.number("log_likelihood") for row in read_rows(path, ["log_likelihood"])]
            curves[name][result.train] = passes
    if not curves:
        return
    trains = list(dict.fromkeys(train for own in curves.values() for train in own))
    figure, all_axes = panels(min(len(curves), MOST_PANELS), (2.9, 2.3), share=False)
    for axes, (name, own) in zip(all_axes, curves.items(), strict=False):
        for train, values in own.items():
            shade = colormaps["viridis"](0.8 * trains.index(train) / max(len(trains) - 1, 1))
            label = f"trained on {with_unit(train)}" if trains[1:] else ""
            axes.plot(range(1, len(values) + 1), values, color=shade, label=label)
        axes.set(title=name, xlabel="Pass")
        axes.locator_params(nbins=4, integer=True)
    all_axes[0].set_ylabel("Log likelihood per frame")
    caption = "The likelihood of the training data. Other features give other scales."
    yield canvas.save(figure, "training", caption, all_axes)


def _needs_features(results: Sequence[Result]) -> bool:
    """To tell the systems apart."""
    return len({(r.system, r.features) for r in results}) > len({r.system for r in results})
