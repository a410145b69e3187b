"""The figures of the analyses."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes

from icefall_ext.analysis.correlations import CONFUSIONS, SCORES
from icefall_ext.analysis.decibels import psychometric
from icefall_ext.analysis.durations import LENGTHS
from icefall_ext.analysis.findings import Findings
from icefall_ext.analysis.study import ALL, Cell, Study, with_unit
from icefall_ext.report.canvas import COLOURS, Canvas, Picture, panels
from icefall_ext.report.run_figures import MOST_PANELS, plot_over_snr, plot_side_by_side, snr_axis

MOST_SYSTEMS = 12  # in one figure


def _rows(findings: Findings, table: str, cell: Cell, **values: object) -> list[dict]:
    return findings.tables[table].where(system=cell.system, condition=cell.condition, **values)


def _subject(study: Study) -> list[Cell]:
    """The listeners and the best machine in focus, as far as there are any."""
    heard = [cell for cell in study.focus if cell.human][:1]
    machines = [cell for cell in study.focus if not cell.human]
    return heard + sorted(machines, key=lambda cell: -cell.trials.accuracy)[:1]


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
            shown += [[c] for c in study.cells if c.system not in noisy and c.snr == np.inf]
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
        values_of: dict[str, dict[str, Sequence[float]]] = defaultdict(dict)
        for cell in (cell for cell in study.cells if cell.system in systems):
            values_of[cell.system][with_unit(cell.condition)] = scores[cell.labels]
        figure, all_axes = panels(1, (min(3.5 + 0.6 * max(map(len, values_of.values())), 9), 3.2))
        plot_side_by_side(all_axes[0], canvas, values_of)
    all_axes[0].set_ylabel("Accuracy (%)")
    yield canvas.save(figure, "accuracy", caption, all_axes)


def information(canvas: Canvas, findings: Findings) -> Iterator[Picture]:
    bars = {
        cell: {row["feature"]: row["relative"] for row in _rows(findings, "information", cell)}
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


def _scatter(axes: Axes, points: Sequence[tuple[float, float, str, str]]) -> None:
    """Each point with its name and its kind. A name that would cover another moves around it."""
    kinds = list(dict.fromkeys(point[3] for point in points))
    for number, kind in enumerate(kinds):
        x, y = zip(*(point[:2] for point in points if point[3] == kind), strict=True)
        marker = "os^"[number % 3]
        axes.plot(
            x, y, marker, color=COLOURS[number % 7], label=kind * (len(kinds) > 1), markersize=3.5
        )
    places = np.array([point[:2] for point in points])
    places = places / np.maximum(np.ptp(places, axis=0), 1e-9) * 140  # roughly in points
    taken, around = list(places), np.array([(0, 7), (8, 0), (-8, 0), (0, -8), (7, 7), (-7, -7)])
    for place, (x, y, name, _) in zip(places, points, strict=True):
        room = np.linalg.norm((place + around)[:, None] - np.array(taken), axis=-1).min(axis=1)
        if name and room.max() > 4:
            offset = around[np.minimum(room, 7).argmax()]
            taken.append(place + offset)
            axes.annotate(
                name,
                (x, y),
                offset,
                textcoords="offset points",
                ha="center",
                va="center",
                fontsize=7,
            )
    axes.margins(0.08)
    axes.locator_params(nbins=5)


def correlations(canvas: Canvas, findings: Findings) -> Iterator[Picture]:
    study = findings.study
    if len(pair := _subject(study)) < 2:
        return
    human, machine = pair
    kind = ALL if len(study.symbols) > 1 else next(iter(study.symbols), ALL)
    rows = findings.tables["correlations"].where(
        listeners=human.system, heard=human.condition, kind=kind
    )
    heard = {row["phoneme"]: row["accuracy"] for row in _rows(findings, "phonemes", human)}
    points = [
        (row["accuracy"], heard[row["phoneme"]], row["phoneme"], row["kind"])
        for row in _rows(findings, "phonemes", machine)
        if row["phoneme"] in heard
    ]
    if not (rows and points):
        return
    figure, all_axes = panels(3, (3, 2.9), share=False)
    _scatter(all_axes[0], points)
    all_axes[0].set(
        xlabel=f"{machine.title} (%)", ylabel=f"{human.title} (%)", title="Accuracy by phoneme"
    )
    snrs = {cell.labels: cell.snr for cell in study.machines}
    for axes, measure in zip(all_axes[1:], (SCORES, CONFUSIONS), strict=True):
        values: dict[str, dict[str, Sequence[float]]] = defaultdict(dict)
        for row in (row for row in rows if row["measure"] == measure):
            values[row["system"]][row["condition"]] = row["r"], row["low"], row["high"]
        used = [snrs[system, condition] for system, own in values.items() for condition in own]
        if len(set(used) - {np.inf}) > 1:
            quiet = snr_axis(axes, used)
            for system, own in values.items():
                places = np.array([snrs[system, condition] for condition in own])
                plot_over_snr(
                    axes, places, np.array([*own.values()]), quiet, system, **canvas.style(system)
                )
        else:
            named = {s: {with_unit(c): v for c, v in own.items()} for s, own in values.items()}
            plot_side_by_side(axes, canvas, named)
        axes.set(title=f"Correlation of {measure}", ylabel="Pearson's r")
        axes.set_ylim(min(axes.get_ylim()[0], 0), 1.03)
    caption = f"Machines against {human.title}, with 95% intervals."
    yield canvas.save(figure, "correlations", caption, all_axes)


def durations(canvas: Canvas, findings: Findings) -> Iterator[Picture]:
    curves: dict[Cell, dict[str, list[tuple[float, float]]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for cell in _subject(findings.study):
        rows = _rows(findings, "durations", cell)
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
            number = names.index(name)
            axes.plot(
                *zip(*points, strict=True),
                marker="os^"[number % 3],
                color=COLOURS[number % 7],
                label=name,
            )
        for row in _rows(findings, "boundaries", cell):
            if np.isfinite(row["boundary"]):
                axes.axvline(row["boundary"], color="grey", linestyle=":", label="boundary")
        axes.set(title=cell.title, xlabel="Duration (ms)")
        axes.grid(axis="y")
    all_axes[0].set_ylabel("Accuracy (%)")
    yield canvas.save(figure, "durations", "Accuracy by the phoneme's duration.", all_axes)


def distances(canvas: Canvas, findings: Findings) -> Iterator[Picture]:
    for cell in _subject(findings.study)[:1]:
        if not (rows := _rows(findings, "distances", cell)):
            return
        masked = [row for row in rows if row["rank"] == 1 and np.isfinite(row["to_masker"])]
        figure, all_axes = panels(1 + bool(masked), share=False)
        if masked:
            _scatter(
                all_axes[0],
                [(r["to_masker"], r["accuracy"], r["phoneme"], r["kind"]) for r in masked],
            )
            all_axes[0].set(xlabel="Distance to the masker (dB²)", ylabel="Accuracy (%)")
        _scatter(all_axes[-1], [(r["to_neighbour"], r["confused"], "", r["kind"]) for r in rows])
        all_axes[-1].set(xlabel="Distance to a spectral neighbour (dB²)", ylabel="Confused (%)")
        yield canvas.save(figure, "distances", f"Spectral distance: {cell.title}.", all_axes)
