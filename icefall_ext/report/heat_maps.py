"""Confusion matrices: as coloured tables for the page, and as PDF."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import PowerNorm, to_hex

from icefall_ext.analysis.statistics import percentages
from icefall_ext.report.canvas import Canvas, Picture, panels

if TYPE_CHECKING:  # These load pandas, which a page without trials does not need.
    from icefall_ext.analysis.study import Condition, Study
    from icefall_ext.analysis.variations import Match

MOST_CHOICES = 48
LEVELS = 20
# The scale is a square root, so that the confusions show beside the diagonal.
SHADES = [to_hex(colormaps["Blues"](level / LEVELS)) for level in range(LEVELS + 1)]
DARK = 0.62  # of the scale, from which figures are white


def _shaded(percent: float) -> tuple[str, int]:
    return f"{percent:.0f}" if percent > 0.5 else "", round(LEVELS * (percent / 100) ** 0.5)


class HeatMap(NamedTuple):
    kind: str
    symbols: list[str]
    percent: np.ndarray  # (symbols, symbols + 1)

    @property
    def responses(self) -> list[str]:
        return [*self.symbols, "other"] if np.nansum(self.percent[:, -1]) else self.symbols

    @property
    def rows(self) -> list[tuple[str, list[tuple[str, int]]]]:
        """Each presented symbol, with the text and the shade of each of its table cells."""
        return [
            (symbol, [_shaded(value) for value in row[: len(self.responses)]])
            for symbol, row in zip(self.symbols, self.percent.tolist(), strict=True)
            if np.isfinite(row[0])
        ]


class Choice(NamedTuple):
    title: str
    maps: list[HeatMap]


class Comparison(NamedTuple):
    """Two heat maps side by side, each of which the reader can choose from a menu."""

    choices: list[Choice]
    shown: list[int]  # at first, on each side
    picture: Picture


def _choice(study: "Study", condition: "Condition") -> Choice:
    kinds = study.by_kind(condition.trials)
    maps = [HeatMap(kind, own, percentages(part.confusions(own))) for kind, own, part in kinds]
    return Choice(f"{condition.title}: {condition.trials.accuracy:.1f}%", maps)


def of_systems(canvas: Canvas, study: "Study") -> list[Comparison]:
    """Set listeners beside the machine nearest to them, or the weakest machine beside the best."""
    if not (study.symbols and study.focus):
        return []
    machines = sorted((c for c in study.focus if not c.human), key=lambda c: c.trials.accuracy)
    listeners = [condition for condition in study.focus if condition.human]
    if listeners:
        machines.sort(key=lambda c: -abs(c.trials.accuracy - listeners[0].trials.accuracy))
    ends = listeners[:1] + machines if machines else listeners
    pair = list(dict.fromkeys([ends[0], ends[-1]]))
    offered = list(dict.fromkeys([*pair, *study.focus, *study.conditions]))[:MOST_CHOICES]
    conditions = [c for c in study.conditions if c in offered and len(c.itemised)]
    choices = [_choice(study, condition) for condition in conditions]
    shown = [conditions.index(condition) for condition in pair]
    if len(shown) == 1 < len(conditions):
        shown.append((shown[0] + 1) % len(conditions))
    caption = "Responses in percent of each presented phoneme."
    picture = drawn(canvas, "confusions", caption, [choices[number] for number in shown])
    return [Comparison(choices, shown, picture)]


def of_noises(canvas: Canvas, study: "Study") -> list[Comparison]:
    """Set quiet beside all noises, as in figure 3 of Cooke and Scharenborg (2008).

    The listeners' confusions are shown first, or without listeners the best machine's.
    """
    if not (study.symbols and study.pooled):
        return []
    pooled = sorted(study.pooled, key=lambda c: (not c.human, -c.trials.accuracy))
    conditions = [c for one in pooled for c in study.beside_quiet(one)][:MOST_CHOICES]
    choices = [_choice(study, condition) for condition in conditions]
    caption = "Responses in percent, with all noises pooled."
    picture = drawn(canvas, "confusions_in_noise", caption, choices[:2])
    return [Comparison(choices, [0, 1][: len(choices)], picture)]


def of_match(canvas: Canvas, study: "Study", matches: Sequence["Match"]) -> list[Comparison]:
    choices = []
    for match in matches[: MOST_CHOICES // 2]:
        for side, title in enumerate(match.titles):
            pairs = match.matrices.items()
            if maps := [HeatMap(k, study.symbols[k], percentages(pair[side])) for k, pair in pairs]:
                choices.append(Choice(f"{match.system}: {title}", maps))
    if not choices:
        return []
    caption = "The confusions of other styles or dialects, beside those of noise at equal accuracy."
    return [Comparison(choices, [0, 1], drawn(canvas, "style_against_noise", caption, choices[:2]))]


def drawn(
    canvas: Canvas, name: str, caption: str, sides: Sequence[Choice], shown: bool = False
) -> Picture:
    """Draw heat maps as a figure. Symbols are plain text, as ticks take far longer to draw."""
    maps = [(side.title, one) for side in sides for one in side.maps]
    maps.sort(key=lambda pair: pair[1].kind)
    figure, all_axes = panels(len(maps), (4.5, 4.3), len(sides), share=False)
    for axes, (title, one) in zip(all_axes, maps, strict=True):
        columns, size = len(one.responses), min(8, 130 / len(one.symbols))
        axes.pcolormesh(one.percent[:, :columns], cmap="Blues", norm=PowerNorm(0.5, 0, 100))
        style = {"fontsize": size, "va": "center", "in_layout": False}
        for place, symbol in enumerate(one.responses):
            axes.text(place + 0.5, len(one.symbols) + 0.5, symbol, style, ha="center")
        for row, symbol in enumerate(one.symbols):
            axes.text(-0.2, row + 0.5, symbol, style, ha="right")
        for row, column in np.argwhere(one.percent > 4.5):
            value = one.percent[row, column]
            colour = "white" if (value / 100) ** 0.5 > DARK else "black"
            axes.text(column + 0.5, row + 0.5, f"{value:.0f}", style, ha="center", color=colour)
        axes.set(xticks=[], yticks=[], ylim=(len(one.symbols), 0), title=title)
        axes.set_xlabel("Response", labelpad=20)
        axes.set_ylabel("Presented", labelpad=20)
        axes.spines[:].set(visible=True, color="#BBBBBB")
    return canvas.save(figure, name, caption, shown=shown)
