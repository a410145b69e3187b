"""Confusion matrices: as coloured tables for the page, and as PDF."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import PowerNorm, to_hex
from matplotlib.figure import Figure

from icefall_ext.analysis.names import plural
from icefall_ext.analysis.statistics import percentages
from icefall_ext.analysis.table import rounded
from icefall_ext.report.canvas import Canvas, Picture

if TYPE_CHECKING:  # These load pandas, which a page without trials does not need.
    from icefall_ext.analysis.study import Condition, Study
    from icefall_ext.analysis.trials import Trials
    from icefall_ext.analysis.variations import Match

LEVELS = 20
# The scale is a square root, so that the confusions show beside the diagonal.
SHADES = [to_hex(colormaps["Blues"](level / LEVELS)) for level in range(LEVELS + 1)]
DARK = 0.62  # of the scale, from which figures are white
SCALE = [0, 5, 25, 50, 100]  # the percentages on the colour bar
HOW_TO_READ = (
    "A row is what was presented and a column is what was answered, in percent of the row. The "
    "diagonal is correct. Cells up to 0.5% are blank."
)


def _shaded(percent: float) -> tuple[str, int]:
    return (f"{percent:.0f}", round(LEVELS * (percent / 100) ** 0.5)) if percent > 0.5 else ("", 0)


class HeatMap(NamedTuple):
    kind: str
    symbols: list[str]
    percent: np.ndarray  # (symbols, symbols + 1)
    heading: str = ""
    rest: str = "other"  # the name of the last column

    @property
    def responses(self) -> list[str]:
        return [*self.symbols, self.rest] if np.nansum(self.percent[:, -1]) else self.symbols

    @property
    def rows(self) -> list[tuple[str, list[tuple[str, int]]]]:
        """Each symbol, with the text and the shade of each of its table cells."""
        return [
            (symbol, [_shaded(value) for value in row[: len(self.responses)]])
            for symbol, row in zip(self.symbols, self.percent.tolist(), strict=True)
        ]


class Choice(NamedTuple):
    title: str
    maps: list[HeatMap]
    group: str = ""  # of the menu


class Comparison(NamedTuple):
    """Two heat maps side by side, each of which the reader can choose from a menu."""

    choices: list[Choice]
    shown: list[int]  # at first, on each side
    picture: Picture


def _heading(study: "Study", kind: str, accuracy: float) -> str:
    return f"{plural(study.noun_of(kind)).capitalize()}: {rounded(accuracy)}% correct"


def _choice(study: "Study", condition: "Condition", trials: "Trials | None" = None) -> Choice:
    maps = [
        HeatMap(kind, own, percentages(part.confusions(own)), _heading(study, kind, part.accuracy))
        for kind, own, part in study.by_kind(trials or condition.trials)
    ]
    return Choice(condition.title, maps, condition.system)


def of_systems(canvas: Canvas, study: "Study") -> list[Comparison]:
    """Set listeners beside the machine nearest to them, or the weakest machine beside the best."""
    from icefall_ext.analysis.resampling import same_tokens

    if not (study.symbols and study.focus):
        return []
    machines = sorted((c for c in study.focus if not c.human), key=lambda c: c.trials.accuracy)
    listeners = [condition for condition in study.focus if condition.human]
    if listeners:
        machines.sort(key=lambda c: -abs(c.trials.accuracy - listeners[0].trials.accuracy))
    ends = listeners[:1] + machines if machines else listeners
    pair = list(dict.fromkeys([ends[0], ends[-1]]))
    conditions = [condition for condition in study.conditions if len(condition.itemised)]
    choices = [_choice(study, condition) for condition in conditions]
    shown = [conditions.index(condition) for condition in pair if condition in conditions]
    for machine in machines if listeners and study.unequal_tokens else ():
        part, _, tokens = same_tokens(machine.itemised, listeners[0].itemised)
        if tokens:
            title = f"{machine.title}, on the listeners' {tokens} tokens"
            choices.append(_choice(study, machine, part)._replace(title=title))
            shown[-1] = len(choices) - 1
    if len(shown) == 1 < len(conditions):
        shown.append((shown[0] + 1) % len(conditions))
    caption = f"Which {study.noun}s are taken for which. {HOW_TO_READ}"
    picture = drawn(canvas, "confusions", caption, [choices[number] for number in shown])
    return [Comparison(choices, shown, picture)]


def of_noises(canvas: Canvas, study: "Study") -> list[Comparison]:
    """Set quiet beside all noises, as in figure 3 of Cooke and Scharenborg (2008).

    The listeners' confusions are shown first, or without listeners the best machine's.
    """
    if not (study.symbols and study.pooled):
        return []
    pooled = sorted(study.pooled, key=lambda c: (not c.human, -c.trials.accuracy))
    choices = [_choice(study, condition) for one in pooled for condition in study.beside_quiet(one)]
    caption = f"Confusions in quiet, and with the answers in all noises pooled. {HOW_TO_READ}"
    picture = drawn(canvas, "confusions_in_noise", caption, choices[:2])
    return [Comparison(choices, [0, 1][: len(choices)], picture)]


def of_match(canvas: Canvas, study: "Study", matches: Sequence["Match"]) -> list[Comparison]:
    choices = []
    for match in matches:
        for side, title in enumerate(match.titles):
            maps = []
            for kind, pair in match.matrices.items():
                heading = _heading(study, kind, 100 * np.trace(pair[side]) / pair[side].sum())
                maps.append(HeatMap(kind, study.symbols[kind], percentages(pair[side]), heading))
            if maps:
                choices.append(Choice(f"{match.system}: {title}", maps, match.system))
    if not choices:
        return []
    caption = (
        "Does a speaking style cause the same confusions as noise? One side has the other styles "
        "or dialects in the least noise. The other has the reference, in so much more noise that "
        f"its overall accuracy is the same. {HOW_TO_READ}"
    )
    return [Comparison(choices, [0, 1], drawn(canvas, "style_against_noise", caption, choices[:2]))]


def drawn(
    canvas: Canvas, name: str, caption: str, sides: Sequence[Choice], shown: bool = False
) -> Picture:
    """Draw heat maps as a figure, with the page's numbers and a colour bar.

    Symbols are plain text, as ticks take far longer to draw.
    """
    maps = [(row, column) for column, side in enumerate(sides) for row in range(len(side.maps))]
    symbols = [one.responses for side in sides for one in side.maps]
    longest = max(len(symbol) for own in symbols for symbol in own[:-1] or own)
    inches = max(0.21 * max(map(len, symbols)), 3) + 0.07 * longest + 0.7
    down = max(row for row, _ in maps) + 1
    figure = Figure((inches * len(sides) + 0.8, inches * down), layout="constrained")
    grid = figure.add_gridspec(down, len(sides))
    for row, column in maps:
        axes, one = figure.add_subplot(grid[row, column]), sides[column].maps[row]
        percent = np.where(one.percent > 0.5, one.percent, np.nan)[:, : len(one.responses)]
        mesh = axes.pcolormesh(percent, cmap="Blues", norm=PowerNorm(0.5, 0, 100))
        style = {"fontsize": 7.5, "va": "center", "in_layout": False}
        for place, symbol in enumerate(one.responses):
            turn = 90 if len(symbol) > 2 else 0
            axes.text(
                place + 0.5, len(percent) + 0.2, symbol, style, ha="center", va="top", rotation=turn
            )
        for y, (symbol, cells) in enumerate(one.rows):
            axes.text(-0.2, y + 0.5, symbol, style, ha="right")
            for x, (text, level) in enumerate(cells):
                if text:
                    colour = "white" if level > DARK * LEVELS else "black"
                    axes.text(x + 0.5, y + 0.5, text, style, ha="center", color=colour)
        title = "\n".join(filter(None, [sides[column].title, one.heading]))
        axes.set(xticks=[], yticks=[], ylim=(len(percent), 0), title=title)
        axes.set_xlabel("Answered", labelpad=10 + 5 * longest)
        axes.set_ylabel("Presented", labelpad=10 + 5 * longest)
        axes.spines[:].set(visible=True, color="#BBBBBB")
    bar = figure.colorbar(
        mesh, ax=figure.axes, ticks=SCALE, shrink=min(2.6 / inches / down, 1), pad=0.02
    )
    bar.set_label("Percent of the row")
    return canvas.save(figure, name, caption, shown=shown)
