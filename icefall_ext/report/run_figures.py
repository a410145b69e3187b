"""The figures that need no trials: word accuracy, and the course of training."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from matplotlib import colormaps

from icefall_ext.analysis.names import snr_order, train_name, with_unit
from icefall_ext.models.options import LIKELIHOODS
from icefall_ext.pipeline.tables import read_rows
from icefall_ext.report.canvas import Canvas, Picture, panels
from icefall_ext.report.plots import MOST_PANELS, Estimates, plot_by_condition
from icefall_ext.report.results import Result


def _accuracies(result: Result, seed: int) -> Estimates:
    """Return the accuracy and its interval at each SNR, over all test sets."""
    snrs = sorted(result.counts.snrs, key=snr_order)
    return {snr: result.counts.where("snr", snr).accuracy_with_interval(seed) for snr in snrs}


def word_accuracy(canvas: Canvas, results: Sequence[Result], seed: int) -> Picture:
    """Plot accuracy against SNR, with a panel for each training set and masker."""
    curves: dict[tuple[str, str], dict[str, Estimates]] = defaultdict(dict)
    for result in results:
        found = _accuracies(result, seed)
        panel = train_name(result.train, found), result.noise
        curves[panel].setdefault(_name(result, results), {}).update(found)
    several_trains = len({train for train, _ in curves}) > 1
    figure, all_axes = panels(min(len(curves), MOST_PANELS), (4.2, 3))
    for axes, ((train, noise), own) in zip(all_axes, curves.items(), strict=False):
        plot_by_condition(axes, canvas, own)
        axes.set_title(f"{train} training {noise}".strip() if several_trains else noise)
    all_axes[0].set_ylabel(f"{results[0].unit.capitalize()} accuracy (%)")
    caption = "Accuracy over all test sets, with 95% intervals."
    return canvas.save(figure, "accuracy", caption, all_axes)


def training_curves(canvas: Canvas, results: Sequence[Result]) -> Iterator[Picture]:
    """Plot the log likelihood of each training pass, for each result's first fold."""
    curves: dict[str, dict[str, list[float]]] = defaultdict(dict)
    for result in results:
        path = result.decode_dirs[0].absolute().parent / LIKELIHOODS
        if path.is_file() and len(path.read_bytes().split()) > 2:
            passes = [row.number("log_likelihood") for row in read_rows(path, ["log_likelihood"])]
            curves[f"{_name(result, results)} {result.noise}".strip()][result.train] = passes
    if not curves:
        return
    trains = list(dict.fromkeys(train for own in curves.values() for train in own))
    figure, all_axes = panels(min(len(curves), MOST_PANELS), (2.9, 2.3), share=False)
    for axes, (name, own) in zip(all_axes, curves.items(), strict=False):
        for train, values in own.items():
            shade = colormaps["viridis"](0.8 * trains.index(train) / max(len(trains) - 1, 1))
            label = f"trained on {with_unit(train)}" if len(trains) > 1 else ""
            axes.plot(range(1, len(values) + 1), values, color=shade, label=label)
        axes.set(title=name, xlabel="Pass")
        axes.locator_params(nbins=4, integer=True)
    all_axes[0].set_ylabel("Log likelihood per frame")
    caption = "The likelihood of the training data. Other features give other scales."
    yield canvas.save(figure, "training", caption, all_axes)


def _name(result: Result, results: Sequence[Result]) -> str:
    """Return the system's name with its process, and its features if it has several."""
    several = len({(r.system, r.features) for r in results}) > len({r.system for r in results})
    name = f"{result.system} {result.features}" if several else result.system
    return f"{name} {result.process}".strip()
