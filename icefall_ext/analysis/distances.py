"""The spectral-distance model of scores and confusions (Meyer 2009, equations 2.2 and 2.3)."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from icefall_ext.analysis.names import ALL
from icefall_ext.analysis.phonetics import read_by_phoneme
from icefall_ext.analysis.statistics import (
    Effect,
    anova,
    indicators,
    pearson,
    pearson_p,
    percentages,
)
from icefall_ext.analysis.study import Condition, Study
from icefall_ext.analysis.table import Table
from icefall_ext.analysis.variance import EFFECT_DIGITS
from icefall_ext.pipeline.errors import UserError, refuse

MASKER = "(masker)"
NEIGHBOURS = 3
Levels = dict[str, np.ndarray]  # by phoneme, in dB


class Spectra(NamedTuple):
    bands: list[str]  # their headings, which measure-spectra gives in Hz
    levels: Levels


def read_spectra(path: Path | None) -> Spectra:
    if path is None:
        return Spectra([], {})
    rows = read_by_phoneme(path)
    if not (bands := [name for name in next(iter(rows.values())).cells if name != "phoneme"]):
        raise UserError(f"{path} needs a column of levels in dB for each band.")
    levels = {name: np.array(list(map(row.number, bands))) for name, row in rows.items()}
    return Spectra(bands, levels)


def masker_distance(phoneme: np.ndarray, masker: np.ndarray, margin: float) -> float:
    """Return the distance in dB squared over the bands that pass the masker (equation 2.2)."""
    return float(np.mean((phoneme - masker) ** 2 * (phoneme > masker + margin)))


def phoneme_distance(first: np.ndarray, second: np.ndarray) -> float:
    """Return the distance between two spectra in dB squared (equation 2.3)."""
    return float(np.mean((first - second) ** 2))


def require_spectra(study: Study, spectra: Levels, path: Path) -> None:
    presented = {s for _, _, part in study.by_kind(study.trials) for s in part.values("presented")}
    refuse(sorted(presented - set(spectra)), f"{path} has no spectrum for:")


def _points(study: Study, condition: Condition, spectra: Levels, table: Table) -> None:
    """Add a row for each phoneme and each of its nearest spectral neighbours."""
    for kind, symbols, part in study.by_kind(condition.trials):
        shares = percentages(part.confusions(symbols))[:, :-1]
        mutual = (shares + shares.T) / 2
        known = [k for k, s in enumerate(symbols) if s in spectra and np.isfinite(shares[k, k])]
        for k in known:
            own, to_masker = spectra[symbols[k]], np.nan
            if MASKER in spectra:
                to_masker = masker_distance(own, spectra[MASKER], study.options.margin)
            phoneme = [*condition.labels, kind, symbols[k], shares[k, k], to_masker]
            apart = sorted((phoneme_distance(own, spectra[symbols[n]]), n) for n in known if n != k)
            for rank, (distance, n) in enumerate(apart[:NEIGHBOURS], 1):
                table.add(*phoneme, rank, symbols[n], distance, mutual[k, n])


def distance_tables(study: Study, spectra: Levels) -> list[Table]:
    labels = ["system", "condition"]
    points = Table(
        "distances",
        "Spectral distances",
        [*labels, *"kind phoneme accuracy to_masker rank neighbour to_neighbour confused".split()],
        notes=[
            f"Each {study.noun} has a row for each of its {NEIGHBOURS} nearest neighbours in "
            "spectrum. 'Confused' is how often either is taken for the other, in percent."
        ],
        headings={"phoneme": study.noun},
    )
    fits = Table(
        "distance_correlations",
        "Correlation with spectral distance",
        [*labels, "kind", "measure", "distance", "points", "r", "p"],
        notes=[
            f"'Confused' is with each {study.noun}'s {NEIGHBOURS} nearest neighbours, in both "
            "directions. A pair can count twice, so those rows' p is too small."
        ],
        digits={"r": 2},
    )
    effects = Table(
        "distance_anova",
        "Variance explained by spectral distance",
        [*labels, "measure", *Effect._fields],
        notes=[f"Each {study.noun} is one observation, with its nearest neighbour."],
        digits=EFFECT_DIGITS,
    )
    for condition in study.conditions:
        _points(study, condition, spectra, points)
    for names, rows in pd.DataFrame(points.rows, columns=points.header).groupby(labels, sort=False):
        kinds = list(rows.groupby("kind", sort=False))
        for kind, own in [*kinds, (ALL, rows)] if len(kinds) > 1 else kinds:
            for measure, distance, chosen in (
                ("accuracy", "to_masker", own[own["rank"] == 1]),
                ("confused", "to_neighbour", own),
            ):
                r, count = float(pearson(*chosen[[measure, distance]].to_numpy().T)), len(chosen)
                if np.isfinite(r):
                    fits.add(*names, kind, measure, distance, count, r, pearson_p(r, count))
        nearest = {name: own.to_numpy() for name, own in rows[rows["rank"] == 1].items()}
        terms = {"to_masker": nearest["to_masker"]} if MASKER in spectra else {}
        terms |= {"to_neighbour": nearest["to_neighbour"], "kind": indicators(nearest["kind"])}
        for measure in ("accuracy", "confused"):
            effects.rows += [(*names, measure, *e) for e in anova(nearest[measure], terms)]
    return [points, fits, effects]
