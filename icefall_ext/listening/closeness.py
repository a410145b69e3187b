"""The comparison of two sets of features of the same utterances."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from icefall_ext.features.store import FeatureStore
from icefall_ext.pipeline.errors import UserError, refuse


def closeness(reference: Path, data: Path, ids: Sequence[str]) -> pd.DataFrame:
    """Return each dimension's standard deviation, RMS error, their ratio, and correlation."""
    ours, theirs = FeatureStore(reference, ids), FeatureStore(data, ids)
    ours.kind.require_same(theirs.kind, reference, data)
    if ours.dim != theirs.dim:
        raise UserError(f"{reference} has {ours.dim} dimensions, and {data} has {theirs.dim}.")
    apart = np.flatnonzero(np.abs(ours.lengths - theirs.lengths) > 1).tolist()
    refuse([ids[item] for item in apart], f"these differ in length in {reference} and {data}:")
    sums = np.zeros((5, ours.dim))
    counts = np.minimum(ours.lengths, theirs.lengths)
    for item, count in enumerate(counts):
        x, y = (store.read([item]).values[:count].astype(float) for store in (ours, theirs))
        sums += np.sum([x, y, x * x, y * y, x * y], axis=1)
    x, y, xx, yy, xy = sums / counts.sum()
    spread, error = np.sqrt(np.maximum([xx - x * x, xx - 2 * xy + yy], 0))
    with np.errstate(divide="ignore", invalid="ignore"):
        r = (xy - x * y) / (spread * np.sqrt(yy - y * y))
        return pd.DataFrame({"sd": spread, "error": error, "error/sd": error / spread, "r": r})
