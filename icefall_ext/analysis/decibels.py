"""Results in dB: speech reception thresholds, and the gap between listeners and machines."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from icefall_ext.analysis.curves import (
    EXTRAPOLATED,
    INTERPOLATED,
    REACH,
    Psychometric,
    basis,
    least_rms_shift,
    snr_at,
)
from icefall_ext.analysis.resampling import Resampler, estimate, same_tokens
from icefall_ext.analysis.study import KIND, Condition, Study
from icefall_ext.analysis.table import Table
from icefall_ext.analysis.trials import Trials

EQUAL_ACCURACY = "equal accuracy"
BASIS_NOTE = f"An extrapolated value extends the curve's last segment, by {REACH:g} dB at most."


class Curve(NamedTuple):
    """A system's trials at each of its finite SNRs, in rising order."""

    snrs: np.ndarray
    parts: list[Trials]

    @classmethod
    def of(cls, conditions: Sequence[Condition]) -> "Curve":
        noisy = [condition for condition in conditions if np.isfinite(condition.snr)]
        return cls(np.array([c.snr for c in noisy]), [c.trials for c in noisy])

    def where(self, column: str, value: str) -> "Curve":
        parts = [part.where(column, value) for part in self.parts]
        return Curve(self.snrs[[len(part) > 0 for part in parts]], list(filter(len, parts)))

    def among(self, others: Sequence[Trials]) -> "Curve":
        """Return the curve on the tokens of these trials, as far as it has any of them."""
        joined = Trials.joined(others)
        return Curve(self.snrs, [same_tokens(part, joined)[0] for part in self.parts])

    @property
    def points(self) -> tuple[np.ndarray, np.ndarray]:
        return self.snrs, np.array([part.accuracy for part in self.parts])

    def reaches(self, target: Trials | float, seed: int) -> tuple[np.ndarray, str]:
        """Return the SNR of an accuracy in the sample and each resample, and its ``basis``.

        The target is a percentage, or other trials whose accuracy is resampled with the curve.
        """
        resampler = Resampler(self.parts + ([target] if isinstance(target, Trials) else []), seed)
        curves = np.stack(np.broadcast_arrays(*map(resampler.accuracy, self.parts)), axis=-1)
        level = resampler.accuracy(target) if isinstance(target, Trials) else target
        found = snr_at(self.snrs, curves, level)
        rests_on, (_, *ends) = basis(self.snrs, found[0]), estimate(found)
        if rests_on == INTERPOLATED and EXTRAPOLATED in (basis(self.snrs, end) for end in ends):
            rests_on += f", interval {EXTRAPOLATED}"
        return found, rests_on


def _chance(condition: Condition) -> float:
    """Return the chance level in percent, or 0 where only scores are known."""
    sets = condition.itemised.by("closed_set", KIND)
    guessed = (sets["count"].sum() / sets["presented"].nunique()).sum()
    return 100 * float(guessed) / condition.trials.total


def psychometric(series: Sequence[Condition]) -> Psychometric | None:
    points = np.array([(c.snr, c.trials.accuracy, c.trials.total) for c in series]).T
    return Psychometric.fit(points[0], points[1], points[2], _chance(series[0]))


def threshold_table(study: Study) -> Table:
    level = study.options.threshold
    table = Table(
        "thresholds",
        f"Speech reception threshold: the SNR in dB for {level:g}% correct",
        "system noise srt low high basis fitted_srt fitted_basis slope ceiling chance".split(),
        notes=[
            "Lower is better. The SRT joins the measured points by straight lines. The fitted one "
            "is on a logistic function from chance to a ceiling, both in percent, whose slope is "
            "in percentage points per dB.",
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
        notes=[
            "The gap is how much more SNR the machine needs for the same accuracy, on the tokens "
            "that the listeners heard. 'Least RMS' shifts one whole curve onto the other.",
            BASIS_NOTE,
        ],
    )
    seed = study.options.seed
    for humans, machines in product(study.series, repeat=2):
        if not humans[0].human or machines[0].human or humans[0].setting != machines[0].setting:
            continue
        names = humans[0].system, machines[0].system, humans[0].setting
        human = Curve.of(humans)
        machine = Curve.of(machines).among(human.parts)
        points, curve, sign = (human, machine, 1) if machine.parts[1:] else (machine, human, -1)
        for snr, part in zip(*points, strict=True) if curve.parts[1:] else ():
            found, rests_on = curve.among([part]).reaches(part, seed)
            gap = estimate(sign * (found - snr))
            gaps.add(*names, EQUAL_ACCURACY, float(snr), part.accuracy, *gap, rests_on)
        if human.parts[1:] and machine.parts[1:]:
            shift, rms = least_rms_shift(*human.points, *machine.points)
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
    resynthesised = {
        condition.system for condition in study.listeners if condition.is_resynthesised
    }
    rows = pd.DataFrame(gaps.where(method=EQUAL_ACCURACY), columns=gaps.header)
    rows = rows.dropna(subset="gap")
    is_part = rows["listeners"].isin(resynthesised)
    for part in rows[is_part].itertuples():
        wholes = rows[~is_part & (rows["system"] == part.system) & (rows["noise"] == part.noise)]
        if len(wholes):
            whole = wholes.loc[(wholes["accuracy"] - part.accuracy).abs().idxmin()]
            rests_on = EXTRAPOLATED if EXTRAPOLATED in (whole.basis, part.basis) else INTERPOLATED
            shares = whole.gap, whole.gap - part.gap, part.gap
            table.add(part.system, part.noise, part.accuracy, *shares, rests_on)
    return table
