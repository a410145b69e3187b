"""Choosing the decoder's weights by their errors on held-out speakers."""

from pathlib import Path
from typing import Any

import numpy as np

from icefall_ext.decoding.tuning import best_setting, decode_held_out, twins, weight_grid
from icefall_ext.models.acoustic import AcousticModel
from icefall_ext.models.options import TuningOptions
from icefall_ext.models.trainer import TrainingData
from icefall_ext.pipeline import console
from icefall_ext.scoring.counts import error_rate
from icefall_ext.scoring.decode_dir import edits_of


def best_weights(counts: np.ndarray, options: TuningOptions, label: str = "") -> tuple[int, float]:
    """Their place in the grid and their error rate, from each setting's N, S, D and I."""
    rates = error_rate(counts)
    for weights, rate in zip(weight_grid(options), rates, strict=True):
        console.log(f"{label}{weights}: {rate:.2f}% errors")
    best = best_setting(counts[:, 1:].sum(axis=1), options)
    return best, float(rates[best])


def choose_weights(
    model: AcousticModel, data: TrainingData, lang_dir: Path, options: TuningOptions
) -> dict[str, Any]:
    """The content of ``weights.json``."""
    grid = weight_grid(options)
    counts = np.zeros((len(grid), 4), int)
    speakers: list[str] = []
    for twin, rest, held_out in twins(model, data, options):
        speakers += held_out.dataset.speakers[1]
        for row, hypotheses in zip(
            counts, decode_held_out(twin, lang_dir, rest, held_out, grid), strict=True
        ):
            edits = edits_of(held_out.dataset.utterances, hypotheses, data.lang.silent_words)
            row += edits.counts.sum(axis=0)
    best, rate = best_weights(counts, options)
    return {
        **grid[best]._asdict(),
        "held_out_wer": rate,
        "held_out_words": int(counts[best, 0]),
        "speakers": sorted(speakers),
    }
