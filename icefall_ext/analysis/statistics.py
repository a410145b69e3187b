"""Ratios, correlation, McNemar's test and the analysis of variance, on arrays."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import scipy  # scipy.stats loads on first use, so reports without trials do not wait for it


def ratio(numerator: np.ndarray | float, denominator: np.ndarray | float) -> np.ndarray:
    """Divide, with NaN where the denominator is 0."""
    return np.asarray(numerator / np.where(denominator == 0, np.nan, denominator))


def percentages(matrix: np.ndarray) -> np.ndarray:
    """Return a matrix in percent of its rows' sums, with NaN for a symbol never presented."""
    return 100 * ratio(matrix, matrix.sum(axis=-1, keepdims=True))


def pearson(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return r along the last axis, of the pairs without NaN. It is NaN if one side is constant."""
    both = np.isfinite(x + y)
    count = both.sum(axis=-1, keepdims=True)
    x, y = (np.where(both, side, 0) for side in (x, y))
    x, y = ((side - ratio(side.sum(axis=-1, keepdims=True), count)) * both for side in (x, y))
    spread = np.sqrt((x * x).sum(axis=-1) * (y * y).sum(axis=-1))
    return ratio((x * y).sum(axis=-1), spread * (spread > 1e-12) * (count[..., 0] > 2))


def pearson_p(r: float, count: int) -> float:
    """Return the two-sided p of a correlation of so many points."""
    return float(scipy.stats.beta.cdf(1 - r * r, count / 2 - 1, 0.5))


def mcnemar_p(only_first: int, only_second: int) -> float:
    """Return the exact two-sided p, from the tokens that only one of two systems got right."""
    total = only_first + only_second
    return float(scipy.stats.binomtest(only_first, total).pvalue) if total else 1.0


class Effect(NamedTuple):
    term: str
    df: int
    explained: float  # percent of the variance
    f: float
    p: float


def indicators(codes: np.ndarray) -> np.ndarray:
    """Return the one-hot coding (observations, levels) of a factor."""
    return codes[:, None] == np.unique(codes)


def anova(values: np.ndarray, terms: Mapping[str, np.ndarray]) -> list[Effect]:
    """Return each term's sequential (type I) effect, and then the residual.

    A term is its columns (observations, any) of the design matrix. A factor may come before one
    nested in it, as dialect before speaker. A term that leaves no degree of freedom is the
    residual. Constant values give no effects.
    """
    centred = values - values.mean()
    total = float(centred @ centred)
    if total < 1e-12:
        return []
    design = np.hstack(
        [np.reshape(term, (len(values), -1)) for term in terms.values()], dtype=float
    )
    design -= design.mean(axis=0)
    design /= np.maximum(np.linalg.norm(design, axis=0), 1e-9)
    gram, moments = design.T @ design, design.T @ centred
    steps, width, rank, explained = [], 0, 0, 0.0
    for name, term in terms.items():
        width += term.size // len(values)
        fit, _, new_rank, _ = np.linalg.lstsq(gram[:width, :width], moments[:width], rcond=1e-9)
        if new_rank >= len(values) - 1:
            break
        squares = max(float(fit @ moments[:width]), explained)
        if new_rank > rank:
            steps.append((name, int(new_rank - rank), squares - explained))
        rank, explained = int(new_rank), squares
    left, residual = len(values) - 1 - rank, max(total - explained, 0.0)
    effects = []
    for name, df, squares in steps:
        f = float(ratio(squares / df, residual / left))
        p = float(scipy.stats.f.sf(f, df, left))
        effects.append(Effect(name, df, 100 * squares / total, f, p))
    rest = Effect("residual", left, 100 * residual / total, np.nan, np.nan)
    return [*effects, rest] if effects else []
