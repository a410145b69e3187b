"""The saving of figures in one style, for the page and as PDF."""

import base64
import io
import math
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.text import Text

from icefall_ext.data.facts import STAND_IN
from icefall_ext.report.files import Picture

# Okabe and Ito's colours, then further dark ones. Listeners are black or grey.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#7B5EA7"]
COLOURS += ["#882255", "#999933", "#332288", "#8C510A", "#44AA99"]
GREYS = ["#000000", "#808080", "#B8B8B8"]
MARKERS = "osD^vPX"  # With the colours, they repeat after 84 systems.
PAGE_DPI = 112  # CSS pixels to the inch
NARROW = 3.5  # inches, the width of a figure on a phone
LEAST_TEXT = 10.1  # CSS pixels, below which a figure scrolls and shrinks no further
STYLE: Any = {
    "font.size": 8.5,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#E4E4E4",
    "grid.linewidth": 0.6,
    "legend.frameon": False,
    "lines.linewidth": 1.3,
    "lines.markersize": 4.5,
    "text.parse_math": False,  # A $ in a name stays a $.
    "svg.fonttype": "none",
    "svg.hashsalt": "icefall-ext",
    "pdf.fonttype": 42,
}


def data_uri(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


@contextmanager
def styled() -> Iterator[None]:
    """Draw in our style, whatever the user's matplotlibrc says.

    Warnings of missing glyphs are hidden, as the browser has those that our font lacks.
    """
    with matplotlib.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|constrained_layout")
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(STYLE)
        yield


class Panels(Figure):
    """A figure whose axes are equal panels, which a phone shows one below another."""


def panels(
    count: int, size: tuple[float, float] = (3.7, 2.8), across: int = 3, share: bool = True
) -> tuple[Figure, list[Axes]]:
    """Return a figure with ``count`` axes. ``size`` is one panel's width and height in inches."""
    across = 2 if count == 4 else min(count, across)
    down = -(-count // across)
    figure = Panels((max(min(size[0] * across, 9), 4.6), size[1] * down), layout="constrained")
    axes: list[Axes] = []
    for number in range(count):
        first = axes[0] if axes and share else None
        axes.append(figure.add_subplot(down, across, number + 1, sharey=first))
    return figure, axes


def _add_legend(figure: Figure, entries: dict[str, Any], width: float) -> tuple[Legend, float]:
    """Put a legend below the panels. Return it, and its height in inches."""
    across = max(1, min(int(width / (0.55 + 0.068 * max(map(len, entries)))), len(entries)))
    legend = figure.legend(entries.values(), entries, loc="outside lower center", ncols=across)
    return legend, 0.1 + 0.18 * -(-len(entries) // across)


def _lay_out(figure: Figure, width: float, height: float) -> None:
    """Lay a figure out once, and not again for each format."""
    figure.set_size_inches(width, height)
    if engine := figure.get_layout_engine():
        engine.execute(figure)
        figure.set_layout_engine(None)


def _stack(figure: Figure) -> None:
    """Rearrange panels into one narrow column."""
    grid, label = figure.add_gridspec(len(figure.axes), 1), figure.axes[0].get_ylabel()
    for place, axes in enumerate(figure.axes):
        axes.set_subplotspec(grid[place])
        axes.set(ylabel=axes.get_ylabel() or label, title=textwrap.fill(axes.get_title(), 40))
        ticks = axes.get_xticklabels()
        if sum(len(tick.get_text()) + 1 for tick in ticks) > 42:
            for tick in ticks:
                tick.set(rotation=90, ha="center", va="top", rotation_mode="default")
    figure.set_layout_engine("constrained")


def _svg(figure: Figure) -> str:
    figure.savefig(svg := io.BytesIO(), format="svg", metadata={"Date": None})
    return data_uri("image/svg+xml", svg.getvalue())


class Canvas:
    """Saves figures, and gives each system one colour in all of them."""

    def __init__(self, folder: Path, synthetic: bool) -> None:
        self._folder, self._synthetic = folder, synthetic
        self._styles: dict[str, dict[str, Any]] = {}
        self._counts = [0, 0]  # of machines and of listeners

    def style(self, system: str, human: bool = False) -> dict[str, Any]:
        if system not in self._styles:
            palette, number = GREYS if human else COLOURS, self._counts[human]
            self._counts[human] += 1
            colour, marker = palette[number % len(palette)], MARKERS[number % len(MARKERS)]
            self._styles[system] = {"color": colour, "marker": "*" if human else marker}
            self._styles[system]["markersize"] = 9 if human else 4.5
        return self._styles[system]

    def save(
        self,
        figure: Figure,
        name: str,
        caption: str,
        legend: Sequence[Axes] = (),
        shown: bool = True,
    ) -> Picture:
        """Write a figure as PDF and return it for the page. One legend joins the given axes'."""
        entries = {
            label: handle
            for axes in legend
            for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
        }
        width, height = figure.get_size_inches()
        box, below = _add_legend(figure, entries, width) if entries else (None, 0.0)
        above = 0.2 if self._synthetic else 0.0
        if self._synthetic:
            figure.suptitle(STAND_IN, x=0.99, ha="right", color="#9A3412", fontsize=8)
        _lay_out(figure, width, height + above + below)
        self._folder.mkdir(parents=True, exist_ok=True)
        # Through memory: on a full disk, matplotlib's own writing hides the cause.
        figure.savefig(pdf := io.BytesIO(), format="pdf", metadata={"CreationDate": None})
        (self._folder / f"{name}.pdf").write_bytes(pdf.getvalue())
        picture = Picture(name, caption, _svg(figure) if shown else "", round(width * PAGE_DPI))
        if shown and isinstance(figure, Panels):
            if box:
                box.remove()
                below = _add_legend(figure, entries, NARROW)[1]
            _stack(figure)
            _lay_out(figure, width := NARROW, 2.7 * len(figure.axes) + above + below)
            picture = picture._replace(narrow=_svg(figure))
        points = [float(text.get_fontsize()) for text in figure.findobj(Text) if text.get_text()]
        return picture._replace(least=math.ceil(72 * width * LEAST_TEXT / min(points, default=9)))
