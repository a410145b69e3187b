"""A picture of Gabor filters."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from icefall_ext.features.gabor import template_of
from icefall_ext.features.gabor_set import BANDS, FRAME_RATE, GaborFilter
from icefall_ext.report.canvas import styled

ACROSS = 8
PANEL = (1.3, 0.8)  # inches
MARGIN = 0.6  # inches, for the caption


def draw_filters(filters: Sequence[GaborFilter], folder: Path) -> None:
    """Write filters.pdf and filters.png, with all panels on the same axes.

    A filter whose magnitude is the feature is shown by its real part.
    """
    waves = list(map(template_of, filters))
    longest, down = max(map(len, waves)), -(-len(filters) // ACROSS)
    height = PANEL[1] * down + MARGIN
    with styled():
        figure = Figure((PANEL[0] * ACROSS, height))
        figure.subplots_adjust(0.01, 0.4 / height, 0.99, 1 - 0.2 / height, 0.06, 0.36)
        for number, (one, wave) in enumerate(zip(filters, waves, strict=True), 1):
            part = wave.imag if one.part == "imaginary" else wave.real
            image = np.pad(part, (((longest - len(part)) // 2,) * 2, (0, 0))).T
            peak = max(np.abs(image).max(), 1e-12)
            axes = figure.add_subplot(down, ACROSS, number, xticks=[], yticks=[])
            axes.imshow(image, "RdBu_r", aspect="auto", vmin=-peak, vmax=peak, origin="lower")
            axes.spines[:].set_visible(False)
            axes.set_title(f"{number}: {one.temporal_hz:.3g} Hz, {one.part}", fontsize=7, pad=2)
        figure.supxlabel(
            f"Each panel is {longest / FRAME_RATE:.2f} s wide and {BANDS} mel bands high. "
            "Red weights are positive and blue ones negative.",
            y=0.1 / height,
            fontsize=8,
        )
        for kind, metadata in (("pdf", {"CreationDate": None}), ("png", {"Software": None})):
            figure.savefig(content := io.BytesIO(), format=kind, metadata=metadata, dpi=100)
            (folder / f"filters.{kind}").write_bytes(content.getvalue())
