"""Confusion matrices: as coloured tables for the page, and as PDF."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import PowerNorm, to_hex

from icefall_ext.analysis.confusions import percentages
from icefall_ext.analysis.study import Cell, Study
from icefall_ext.analysis.variations import Match
from icefall_ext.report.canvas import Canvas, Picture, panels

MOST_CHOICES = 48
LEVELS = 20
# A square root, so that the confusions show beside the diagonal.
SHADES = [to_hex(colormaps["Blues"](level / LEVELS)) for level in range(LEVELS + 1)]
DARK = 0.62  # of the scale, from which figures are white


class HeatMap(NamedTuple):
    kind: str
    symbols: list[str]
    percent: np.ndarray  # (symbols, symbols + 1)

    @property
    def responses(self) -> list[str]:
        return self.symbols + ["other"] * bool(np.nansum(self.percent[:, -1]))

    @property
    def rows(self) -> list[tuple[str, list[tuple[str, int]]]]:
        """Of those presented: the symbol, and each cell's figure and level."""
        return [
            (symbol, [(f"{v:.0f}" * (v > 0.5), round(LEVELS * (v / 100) ** 0.5)) for v in row])
            for symbol, row in zip(
                self.symbols, self.percent[:, : len(self.responses)].tolist(), strict=True
            )
            if np.isfinite(row[0])
        ]


class Choice(NamedTuple):
    title: str
    maps: list[HeatMap]


class Comparison(NamedTuple):
    """Two sides, on each of which the reader can choose."""

    choices: list[Choice]
    shown: list[int]  # at first, on each side
    picture: Picture


def _choice(study: Study, cell: Cell) -> Choice:
    maps = [HeatMap(k, s, percentages(p.confusions(s))) for k, s, p in study.by_kind(cell.trials)]
    return Choice(f"{cell.title}: {cell.trials.accuracy:.1f}%", maps)


def _comparison(
    canvas: Canvas, name: str, caption: str, choices: list[Choice], shown: list[int]
) -> list[Comparison]:
    return [Comparison(choices, shown, drawn(canvas, name, caption, [choices[n] for n in shown]))]


def of_systems(canvas: Canvas, study: Study) -> list[Comparison]:
    """Listeners beside the machine nearest to them, or else the weakest machine beside the best."""
    if not (study.symbols and study.focus):
        return []
    machines = sorted((c for c in study.focus if not c.human), key=lambda c: c.trials.accuracy)
    heard = [cell for cell in study.focus if cell.human]
    if heard:
        machines.sort(key=lambda cell: -abs(cell.trials.accuracy - heard[0].trials.accuracy))
    ends = heard[:1] + machines if machines else heard
    pair = list(dict.fromkeys([ends[0], ends[-1]]))
    kept = list(dict.fromkeys([*pair, *study.focus, *study.cells]))[:MOST_CHOICES]
    cells = [cell for cell in study.cells if cell in kept and len(cell.itemised)]
    choices = [_choice(study, cell) for cell in cells]
    shown = [cells.index(cell) for cell in pair]
    shown += [(shown[0] + 1) % len(cells)] * (len(shown) == 1 < len(cells))
    caption = "Responses in percent of each presented phoneme."
    return _comparison(canvas, "confusions", caption, choices, shown)


def of_noises(canvas: Canvas, study: Study) -> list[Comparison]:
    """Figure 3 of Cooke and Scharenborg: at first the listeners', or else the best machine's."""
    if not (study.symbols and study.pooled):
        return []
    pooled = sorted(study.pooled, key=lambda cell: (not cell.human, -cell.trials.accuracy))
    cells = [cell for one in pooled for cell in study.beside_quiet(one)][:MOST_CHOICES]
    choices = [_choice(study, cell) for cell in cells]
    caption = "Responses in percent, with all noises pooled."
    return _comparison(canvas, "confusions_in_noise", caption, choices, [0, 1][: len(cells)])


def of_match(canvas: Canvas, study: Study, matches: Sequence[Match]) -> list[Comparison]:
    choices = [
        Choice(
            f"{match.system}: {title}",
            [
                HeatMap(k, study.symbols[k], percentages(pair[side]))
                for k, pair in match.matrices.items()
            ],
        )
        for match in matches[: MOST_CHOICES // 2]
        for side, title in enumerate(match.titles)
        if match.matrices
    ]
    if not choices:
        return []
    caption = "The confusions of other styles or dialects, beside those of noise at equal accuracy."
    return _comparison(canvas, "style_against_noise", caption, choices, [0, 1])


def drawn(
    canvas: Canvas, name: str, caption: str, sides: Sequence[Choice], shown: bool = False
) -> Picture:
    """Symbols are plain text and not ticks, which would take most of a report's time."""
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
