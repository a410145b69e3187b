"""Choosing the decoder's weights by their errors on held-out speakers."""

from pathlib import Path
from typing import Any

import numpy as np

from icefall_ext.models.model import Model
from icefall_ext.models.options import TuningOptions
from icefall_ext.models.trainer import TrainingData
from icefall_ext.models.tuning import best_setting, decode_with_twin, held_out_parts, weight_grid
from icefall_ext.pipeline import console
from icefall_ext.scoring.counts import error_rate
from icefall_ext.scoring.decode_dir import edits_of


def choose_weights(
    model: Model, data: TrainingData, lang_dir: Path, options: TuningOptions
) -> dict[str, Any]:
    """The content of ``weights.json``."""
    grid = weight_grid(options)
    counts = np.zeros((len(grid), 4), int)
    speakers: list[str] = []
    for rest, held_out in held_out_parts(data, options):
        speakers += held_out.dataset.speakers[1]
        for row, hypotheses in zip(
            counts, decode_with_twin(model, lang_dir, rest, held_out, grid), strict=True
        ):
            edits = edits_of(held_out.dataset.utterances, hypotheses, data.lang.silent_words)
            row += edits.counts.sum(axis=0)
    rates = error_rate(counts)
    for weights, rate in zip(grid, rates, strict=True):
        console.log(f"{weights}: {rate:.2f}% errors")
    best = best_setting(counts[:, 1:].sum(axis=1), options)
    return {
        **grid[best]._asdict(),
        "held_out_wer": float(rates[best]),
        "held_out_words": int(counts[best, 0]),
        "speakers": sorted(speakers),
    }
