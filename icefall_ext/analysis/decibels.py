"""Answers in dB: thresholds, and the gap between listeners and machines."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from icefall_ext.analysis.curves import (
    EXTRAPOLATED,
    INTERPOLATED,
    REACH,
    Psychometric,
    basis,
    least_rms_shift,
    snr_at,
)
from icefall_ext.analysis.resampling import Resampler, estimate
from icefall_ext.analysis.study import KIND, Cell, Study
from icefall_ext.analysis.table import Table
from icefall_ext.analysis.trials import Trials

BASIS_NOTE = f"An extrapolated value extends the curve's last segment, by {REACH:g} dB at most."


class Curve(NamedTuple):
    snrs: np.ndarray
    parts: list[Trials]

    @classmethod
    def of(cls, cells: Sequence[Cell]) -> "Curve":
        noisy = [cell for cell in cells if np.isfinite(cell.snr)]
        return cls(np.array([cell.snr for cell in noisy]), [cell.trials for cell in noisy])

    def where(self, column: str, value: str) -> "Curve":
        parts = [part.where(column, value) for part in self.parts]
        return Curve(self.snrs[[len(part) > 0 for part in parts]], list(filter(len, parts)))

    @property
    def accuracies(self) -> np.ndarray:
        return np.array([part.accuracy for part in self.parts])

    def reaches(self, target: Trials | float, seed: int) -> tuple[np.ndarray, str]:
        """The SNR of an accuracy, or of that of other trials, in each resample; and its basis."""
        resampler = Resampler(self.parts + ([target] if isinstance(target, Trials) else []), seed)
        curves = np.stack(np.broadcast_arrays(*map(resampler.accuracy, self.parts)), axis=-1)
        level = resampler.accuracy(target) if isinstance(target, Trials) else target
        found = snr_at(self.snrs, curves, level)
        rests_on, (_, *ends) = basis(self.snrs, found[0]), estimate(found)
        if rests_on == INTERPOLATED and EXTRAPOLATED in (basis(self.snrs, end) for end in ends):
            rests_on += f", interval {EXTRAPOLATED}"
        return found, rests_on


def _chance(cell: Cell) -> float:
    """In percent. Unknown for mere scores, and then 0."""
    sets = list(cell.itemised.groups("closed_set", KIND))
    return (
        100 * sum(part.total / len(part.values("presented")) for part in sets) / cell.trials.total
    )


def psychometric(series: Sequence[Cell]) -> Psychometric | None:
    points = np.array([(cell.snr, cell.trials.accuracy, cell.trials.total) for cell in series]).T
    return Psychometric.fit(points[0], points[1], points[2], _chance(series[0]))


def threshold_table(study: Study) -> Table:
    level = study.options.threshold
    table = Table(
        "thresholds",
        f"Speech reception threshold: the SNR in dB for {level:g}% correct",
        "system noise srt low high basis fitted_srt fitted_basis slope ceiling chance".split(),
        notes=[
            "The SRT joins the measured points by straight lines. The fitted one is on a "
            "logistic function from chance to a ceiling, with its slope in points per dB.",
            BASIS_NOTE,
        ],
    )
    for series in study.series:
        if len((curve := Curve.of(series)).snrs) > 1:
            found, rests_on = curve.reaches(level, study.options.seed)
            fit = psychometric(series)
            srt = fit.snr_at(level) if fit else np.nan
            shape = (fit.slope, fit.ceiling, fit.chance) if fit else [np.nan] * 3
            names = series[0].system, series[0].setting
            table.add(*names, *estimate(found), rests_on, srt, basis(curve.snrs, srt), *shape)
    return table


def gap_tables(study: Study) -> list[Table]:
    gaps = Table(
        "gaps",
        "The gap between listeners and machines in dB",
        "listeners system noise method snr accuracy gap low high basis".split(),
        notes=["The gap is how much more SNR the machine needs for the same accuracy.", BASIS_NOTE],
    )
    seed = study.options.seed
    for heard, decoded in product(study.series, repeat=2):
        if not heard[0].human or decoded[0].human or heard[0].setting != decoded[0].setting:
            continue
        names = heard[0].system, decoded[0].system, heard[0].setting
        human, machine = Curve.of(heard), Curve.of(decoded)
        points, curve, sign = (human, machine, 1) if machine.parts[1:] else (machine, human, -1)
        for snr, part in zip(*points, strict=True) if curve.parts[1:] else ():
            found, rests_on = curve.reaches(part, seed)
            gap = estimate(sign * (found - snr))
            gaps.add(*names, "equal accuracy", float(snr), part.accuracy, *gap, rests_on)
        if human.parts[1:] and machine.parts[1:]:
            shift, rms = least_rms_shift(
                human.snrs, human.accuracies, machine.snrs, machine.accuracies
            )
            rests_on = f"{rms:.1f} points RMS" if np.isfinite(rms) else "out of reach"
            gaps.add(*names, "least RMS", np.nan, np.nan, shift, np.nan, np.nan, rests_on)
    return [gaps, _split_table(study, gaps)]


def _split_table(study: Study, gaps: Table) -> Table:
    table = Table(
        "gap_split",
        "The gap in dB, split into front end and classifier",
        "system noise accuracy total front_end classifier basis".split(),
        notes=[
            "Listeners who hear resynthesised features have what the classifier has, so their lead "
            "over the machine is the classifier's part. The rest is lost in the front end."
        ],
    )
    resynthesised = {cell.system for cell in study.listeners if cell.is_resynthesised}
    rows = [row for row in gaps.where(method="equal accuracy") if np.isfinite(row["gap"])]
    for part in (row for row in rows if row["listeners"] in resynthesised):
        wholes = [
            row
            for row in rows
            if row["listeners"] not in resynthesised
            and (row["system"], row["noise"]) == (part["system"], part["noise"])
        ]
        if wholes:
            whole = wholes[int(np.argmin([abs(w["accuracy"] - part["accuracy"]) for w in wholes]))]
            rests_on = (
                EXTRAPOLATED if EXTRAPOLATED in (whole["basis"], part["basis"]) else INTERPOLATED
            )
            shares = whole["gap"], whole["gap"] - part["gap"], part["gap"]
            table.add(part["system"], part["noise"], part["accuracy"], *shares, rests_on)
    return table
