"""The tables, figures and page that end a run of the thresholds recipe."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from icefall_ext.analysis.names import LISTENERS
from icefall_ext.analysis.snr_search import crossing
from icefall_ext.analysis.table import Table
from icefall_ext.analysis.thresholds import curve, grouped, mean_of
from icefall_ext.corpora.recorded_words.results import Result, Results
from icefall_ext.data.facts import STAND_IN, CorpusFacts
from icefall_ext.pipeline.files import write_lines
from icefall_ext.report import making
from icefall_ext.report.answer import Answer
from icefall_ext.report.canvas import Canvas, Picture, panels, styled
from icefall_ext.report.files import FIGURES, SYNTHETIC_WARNING
from icefall_ext.report.rendering import Section, write_page
from icefall_ext.report.text import as_text
from icefall_ext.scoring.trials import TRIALS, write_trial_table

MOST_TASKS, MOST_PANELS = 40, 6
IDEA = (
    "A threshold is the signal-to-noise ratio (SNR) at which {target:g}% of the answers are right, "
    "so a lower one means better hearing in noise. A recogniser learnt the recordings in noise, "
    "and then chose among the words of a closed set, on the same recordings in other noise."
)
METHOD = (
    "Speech reception thresholds were simulated after Schädler et al. (2016). Recognisers were "
    "trained and tested on the same recordings, in different parts of the noise. The training SNR "
    "with the lowest threshold was chosen on development stimuli. Several independent runs were "
    "then trained at that SNR and tested on further stimuli, and their mean accuracy was "
    "interpolated linearly to {target:g}% correct. The 95% intervals are from the jackknife over "
    "the runs. A listener's threshold, where there is one, is from a logistic fit."
)
FADE = (
    "M. R. Schädler, A. Warzybok, S. D. Ewert and B. Kollmeier (2016). A simulation framework for "
    "auditory discrimination experiments: Revealing the importance of across-frequency processing "
    "in speech perception. Journal of the Acoustical Society of America 139, 2708-2723."
)


def write_threshold_report(
    corpus: CorpusFacts, searches: Sequence[Path], listeners: Sequence[Path], exp: Path, out: Path
) -> None:
    results = Results.read(searches, listeners)
    everything, shown = results.all_thresholds(), [results.side_by_side()]
    everything.marked(corpus.synthetic).write(out)
    if (benefits := results.benefits()).rows:
        benefits.marked(corpus.synthetic).write(out)
        shown.append(benefits)
    mark = {"corpus": STAND_IN} if corpus.synthetic else {}
    write_trial_table(out / TRIALS, [t | mark for r in results.machines for t in r.tests])
    answer = Answer(list(results.sentences()), shown[0], [*corpus.notes, *results.notes])
    lines = [line for table in shown for line in [*as_text(table), ""]]
    lines += [*answer.sentences, *answer.notes, *[SYNTHETIC_WARNING] * corpus.synthetic]
    write_lines(out / "report.txt", lines)
    canvas, text = Canvas(out / FIGURES, corpus.synthetic), [IDEA.format(target=results.target)]
    with styled():
        figures = _thresholds(canvas, results), _curves(canvas, results)
    sections = [
        Section("Thresholds", figures[:1], shown[1:], files=[everything], text=text),
        Section("The search", figures[1:], folded=[_trainings(results)]),
        making.of_own_method(corpus, exp, [METHOD.format(target=results.target), FADE]),
    ]
    write_page(corpus.title, answer, corpus.synthetic, sections, out, corpus.name)


def _name(recogniser: str, process: str) -> str:
    return f"{recogniser} ({process})" if process else recogniser


def _by_place(results: Results) -> dict[tuple[str, str], list[Result]]:
    """Group the results by noise and closed set, with those that listeners heard first."""
    places = defaultdict(list)
    for result in sorted(results.machines, key=lambda r: r.task not in results.listeners):
        places[result.task[:2]].append(result)
    return places


def _thresholds(canvas: Canvas, results: Results) -> Picture:
    places = list(_by_place(results))[:MOST_TASKS]
    series = defaultdict(list)
    for r in results.machines:
        series[_name(r.recogniser, r.task.process), False].append((r.task[:2], r.threshold))
    for task, own in results.listeners.items():
        series[_name(LISTENERS, task.process), True].append((task[:2], mean_of(own)))
    figure = Figure((6, 0.8 + len(places) * (0.15 + 0.1 * len(series))), layout="constrained")
    axes = figure.add_subplot()
    for number, ((name, is_human), points) in enumerate(series.items()):
        shift = 0.7 * ((number + 0.5) / len(series) - 0.5)
        rows = [(places.index(place) + shift, *found) for place, found in points if place in places]
        y, snr, low, high = np.array(rows).reshape(-1, 4).T
        style = canvas.style(name, is_human)
        axes.errorbar(snr, y, xerr=[snr - low, high - snr], linestyle="", label=name, **style)
    axes.set_yticks(range(len(places)), [", ".join(place) for place in places])
    axes.set(xlabel="Threshold (dB SNR)", ylim=(len(places) - 0.5, -0.5))
    axes.grid(axis="x")
    caption = (
        "The threshold in each noise and closed set. Further left is better. A bar is a 95% "
        "interval: over repeated training and testing for a recogniser, and over people for "
        f"listeners. At most {MOST_TASKS} rows are drawn."
    )
    return canvas.save(figure, "thresholds", caption, [axes])


def _curves(canvas: Canvas, results: Results) -> Picture:
    places = list(_by_place(results).items())[:MOST_PANELS]
    figure, grid = panels(len(places), (3, 2.3))
    for axes, (place, own) in zip(grid, places, strict=True):
        for result in own:
            style = canvas.style(name := _name(result.recogniser, result.task.process))
            searched = grouped(result.search, "train")[result.train,]
            axes.plot(*curve(searched)[:2], color=style["color"], linewidth=0.7, alpha=0.6)
            axes.plot(*curve(result.tests)[:2], label=name, **style)
        axes.axhline(results.target, color="grey", linestyle=":")
        axes.set(title=", ".join(place), xlabel="SNR (dB)")
    grid[0].set_ylabel("Correct (%)")
    caption = (
        "Right answers against the SNR. A thin line is from the search for the best training SNR. "
        "The marked points are the test that followed, in other noise, and the threshold lies "
        f"where they cross the dotted line. At most {MOST_PANELS} tasks are drawn."
    )
    return canvas.save(figure, "curves", caption, grid)


def _trainings(results: Results) -> Table:
    table = Table(
        "training_snrs",
        "The search: the threshold in dB after training at each SNR",
        "system features process noise closed_set train_snr snr".split(),
        notes=[
            "These are on development stimuli. An empty one lies above the SNRs that were tried."
        ],
        left=5,
    )
    for r in (result for result in results.machines if result.train):
        for (train,), own in sorted(grouped(r.search, "train").items(), key=lambda i: int(i[0][0])):
            snrs, accuracies, _ = curve(own)
            found = crossing(snrs.tolist(), accuracies.tolist(), results.target)
            if len(snrs) > 1:  # The others only served to find the range.
                table.add(r.system, r.features, r.task.process, *r.task[:2], train, found)
    return table
