"""The figures that need no trials: word accuracy, and the course of training."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from matplotlib import colormaps

from icefall_ext.analysis.comparison import accuracy_estimate
from icefall_ext.analysis.names import snr_order, train_name, with_unit
from icefall_ext.analysis.table import Table
from icefall_ext.models.options import LIKELIHOODS
from icefall_ext.outside.options import TRAINING
from icefall_ext.pipeline.tables import read_rows
from icefall_ext.report.canvas import Canvas, Picture, panels
from icefall_ext.report.plots import MOST_PANELS, WHISKERS, Estimates, cut_note, plot_by_condition
from icefall_ext.report.results import Result
from icefall_ext.report.tables import grid_table

MOST_TRAINED = 9  # panels of training curves


def _accuracies(results: Sequence[Result], seed: int) -> dict[tuple[str, str, str], Estimates]:
    """Return the accuracy and its interval at each SNR, by training set, masker and system.

    Each test set counts equally, as in the tables' averages.
    """
    found: dict[tuple[str, str, str], Estimates] = defaultdict(dict)
    for result in results:
        snrs, tests = sorted(result.counts.snrs, key=snr_order), result.tests
        own = found[train_name(result.train, snrs), result.noise, name_of(result, results)]
        own.update({snr: accuracy_estimate(tests.where("snr", snr), seed) for snr in snrs})
    return found


def word_accuracy(canvas: Canvas, results: Sequence[Result], seed: int) -> tuple[Picture, Table]:
    """Plot accuracy against SNR, with a panel for each training set and masker, and tabulate it."""
    found = _accuracies(results, seed)
    trains = list(dict.fromkeys(train for train, _, _ in found if train != TRAINING))
    several_trains = len(trains) > 1
    curves: dict[str, dict[str, Estimates]] = defaultdict(dict)
    cells: dict[tuple[str, str, str], float] = {}
    for (train, noise, system), own in found.items():
        # An outside recogniser was trained on none of the sets, and stands in the panel of each.
        for panel in trains if train == TRAINING and trains else [train]:
            curves[f"{panel} training {noise}".strip() if several_trains else noise][system] = own
        name = f"{system} train {train}" if several_trains and train in trains else system
        cells |= {(name, noise, snr): values[0] for snr, values in own.items()}
    figure, all_axes = panels(min(len(curves), MOST_PANELS), (4.2, 3))
    for axes, (title, systems) in zip(all_axes, curves.items(), strict=False):
        plot_by_condition(axes, canvas, systems)
        axes.set_title(title)
    unit = results[0].unit
    all_axes[0].set_ylabel(f"{unit.capitalize()} accuracy (%)")
    note = f"Accuracy is 100% less the {unit} error rate, which counts insertions too."
    if any(len(r.tests.conditions) > len(r.tests.snrs) for r in results):
        note += " Each value is the mean of the test sets at that SNR."
    caption = f"{note} {WHISKERS}{cut_note(len(curves), MOST_PANELS, 'panels')}"
    return canvas.save(figure, "accuracy", caption, all_axes), grid_table(cells, note)


def training_curves(canvas: Canvas, results: Sequence[Result]) -> Iterator[Picture]:
    """Plot the log likelihood of each training pass, for each result's first fold."""
    curves: dict[str, dict[str, list[float]]] = defaultdict(dict)
    for result in results:
        path = result.decode_dirs[0].absolute().parent / LIKELIHOODS
        if path.is_file() and len(path.read_bytes().split()) > 2:
            passes = [row.number("log_likelihood") for row in read_rows(path, ["log_likelihood"])]
            curves[f"{name_of(result, results)} {result.noise}".strip()][result.train] = passes
    if not curves:
        return
    trains = list(dict.fromkeys(train for own in curves.values() for train in own))
    figure, all_axes = panels(min(len(curves), MOST_TRAINED), (2.9, 2.3), share=False)
    for axes, (name, own) in zip(all_axes, curves.items(), strict=False):
        for train, values in own.items():
            shade = colormaps["viridis"](0.8 * trains.index(train) / max(len(trains) - 1, 1))
            label = f"trained on {with_unit(train)}" if len(trains) > 1 else ""
            axes.plot(range(1, len(values) + 1), values, color=shade, label=label)
        axes.set(title=name, xlabel="Pass")
        axes.locator_params(nbins=4, integer=True)
    all_axes[0].set_ylabel("Log likelihood per frame")
    caption = (
        "How well each model fitted its training data, pass by pass. A curve should rise and level "
        "off. Systems cannot be compared by it, as other features give other scales."
    ) + cut_note(len(curves), MOST_TRAINED, "systems")
    yield canvas.save(figure, "training", caption, all_axes)


def name_of(result: Result, results: Sequence[Result]) -> str:
    """Return the system's name with its process, and its features if it has several."""
    several = len({(r.system, r.features) for r in results}) > len({r.system for r in results})
    name = f"{result.system} {result.features}" if several else result.system
    return f"{name} {result.process}".strip()
