"""Recognition against the duration of the presented phoneme (Meyer 2009, section 3.3.3)."""

import numpy as np

from icefall_ext.analysis.names import plural
from icefall_ext.analysis.statistics import ratio
from icefall_ext.analysis.study import KIND, Study
from icefall_ext.analysis.table import Table

LENGTHS = ("short", "long")  # the values of the phonetic feature 'length'


def boundary(durations: np.ndarray, short: np.ndarray, long: np.ndarray) -> float:
    """Return the duration at which the long vowels' accuracy overtakes the short ones', or NaN.

    Of several such crossings, it takes the one that best separates where each curve leads.
    """
    both = np.isfinite(long - short)
    durations, lead = durations[both], (long - short)[both]
    crossings = np.flatnonzero((lead[:-1] < 0) & (lead[1:] >= 0))
    if not len(crossings):
        return np.nan
    left = crossings[np.cumsum(lead)[crossings].argmin()]
    return float(np.interp(0, lead[left : left + 2], durations[left : left + 2]))


def duration_tables(study: Study) -> list[Table]:
    options = study.options
    curves = Table(
        "durations",
        f"Accuracy in percent by the {study.noun}'s duration in ms",
        "system condition kind phonemes duration trials accuracy".split(),
        notes=[
            "A duration is the centre of a bin. Bins with fewer than "
            f"{options.fewest_trials} trials are left out."
        ],
        headings={"phonemes": f"{study.noun}s"},
        digits={"duration": 0, "trials": 0},
    )
    boundaries = Table(
        "boundaries",
        "The boundary between short and long vowels in ms",
        ["system", "condition", "boundary"],
        notes=[
            "Short vowels are recognised better below this duration, and long ones above it. A "
            "system whose curves do not cross in that way has no row."
        ],
        digits={"boundary": 0},
    )
    for kind, symbols, timed in study.by_kind(study.trials.without("duration", "")):
        span = np.percentile(1000 * timed.numbers("duration"), [0.5, 99.5])
        edges = np.histogram_bin_edges(span, options.duration_bins)
        centres = (edges[1:] + edges[:-1]) / 2
        classes = {f"all {plural(study.noun_of(kind))}": symbols}
        for length in LENGTHS:
            if members := [s for s in symbols if study.phonetics.value(s, "length") == length]:
                classes[f"{length} vowels"] = members
        for condition in study.conditions:
            own = condition.itemised.where(KIND, kind).without("duration", "")
            found = {}
            for name, members in (classes | {s: [s] for s in symbols}).items() if len(own) else ():
                part = own.where("presented", *members)
                lengths = 1000 * part.numbers("duration")
                totals, _ = np.histogram(lengths, edges, weights=part.counts)
                correct, _ = np.histogram(lengths, edges, weights=part.counts * part.correct)
                found[name] = 100 * ratio(correct, totals * (totals >= options.fewest_trials))
                for k in np.flatnonzero(np.isfinite(found[name])):
                    curves.add(*condition.labels, kind, name, centres[k], totals[k], found[name][k])
            if "short vowels" in found and "long vowels" in found:
                crossing = boundary(centres, found["short vowels"], found["long vowels"])
                if np.isfinite(crossing):
                    boundaries.add(*condition.labels, crossing)
    return [curves, boundaries]
