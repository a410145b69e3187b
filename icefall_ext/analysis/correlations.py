"""How well machines predict listeners and each other, by phoneme and by confusion."""

from collections.abc import Collection, Iterator, Sequence
from itertools import combinations, product

import numpy as np

from icefall_ext.analysis.names import ALL
from icefall_ext.analysis.resampling import Resampler, estimate, same_tokens
from icefall_ext.analysis.statistics import pearson, pearson_p, percentages
from icefall_ext.analysis.study import Condition, Study
from icefall_ext.analysis.table import Table
from icefall_ext.analysis.trials import Trials
from icefall_ext.scoring.trials import EVALUATION, PERCEPTUAL

SCORES, CONFUSIONS = "scores", "confusions"
Profiles = dict[tuple[str, str], np.ndarray]  # by kind and measure: (1 + resamples, points)
_DIGITS = dict.fromkeys(["r", "low", "high", "change", "change_low", "change_high"], 2)


def _scores(resampler: Resampler, part: Trials, symbols: Sequence[str]) -> np.ndarray:
    """Return the diagonal of the confusion matrix in percent: (1 + resamples, symbols)."""
    bins = 2 * part.places("presented", symbols) + part.correct
    sums = resampler.sums(part, bins, 2 * len(symbols))
    return percentages(sums.reshape(len(sums), -1, 2))[..., 1]


def _confusions(resampler: Resampler, part: Trials, symbols: Sequence[str]) -> np.ndarray:
    """Return the entries off the diagonal in percent: (1 + resamples, pairs of symbols)."""
    size = len(symbols)
    sums = resampler.sums(part, part.confusion_indices(symbols), size * (size + 1))
    return percentages(sums.reshape(-1, size, size + 1))[..., :size][:, ~np.eye(size, dtype=bool)]


_MEASURES = {SCORES: _scores, CONFUSIONS: _confusions}


def _profiles(
    study: Study, trials: Trials, resampler: Resampler, measures: Collection[str]
) -> Profiles:
    found = {
        (kind, measure): _MEASURES[measure](resampler, part, symbols)
        for kind, symbols, part in study.by_kind(trials)
        for measure in measures
    }
    if len(found) == len(measures) * len(study.symbols) > len(measures):
        for measure in measures:
            parts = [found[kind, measure] for kind in study.symbols]
            rows = max(map(len, parts))
            found[ALL, measure] = np.hstack([np.broadcast_to(p, (rows, p.shape[1])) for p in parts])
    return found


def _centred(r: np.ndarray) -> np.ndarray:
    """Centre the resampled r on the sample's, in Fisher's z.

    Resampling adds noise to both sides, which lowers r.
    """
    z = np.arctanh(np.clip(r, -0.999999, 0.999999))
    if not len(drawn := z[1:][np.isfinite(z[1:])]):
        return r
    return np.append(r[0], np.tanh(z[1:] + z[0] - np.median(drawn)))


def _resampled(
    study: Study, parts: Sequence[Trials], measures: Collection[str] = _MEASURES
) -> list[Profiles]:
    """Return the profiles of several sets of trials, all in the same resamples."""
    resampler = Resampler(parts, study.options.seed)
    return [_profiles(study, part, resampler, measures) for part in parts]


def _correlations(
    first: Profiles, *others: Profiles
) -> Iterator[tuple[str, str, int, list[np.ndarray]]]:
    """Yield the kind, the measure, the number of points, and each other's r with the first."""
    for key, values in first.items():
        if all(key in other for other in others):
            points = int(np.isfinite(values[0] + others[0][key][0]).sum())
            yield *key, points, [_centred(pearson(values, other[key])) for other in others]


def _pairs(study: Study) -> Iterator[tuple[Condition, Condition]]:
    """Yield each pair of a listeners' and a machine's condition in the same noise.

    Their SNRs may differ, as a machine may be most like listeners at another one.
    """
    for human, machine in product(study.listeners, study.machines):
        if human.shares_setting(machine) and len(human.itemised) and len(machine.itemised):
            yield human, machine


def _is_perceptual(condition: Condition) -> bool:
    return condition.trials.first("labels") == PERCEPTUAL


def correlation_table(study: Study) -> Table:
    table = Table(
        "correlations",
        "Correlation of machines with listeners",
        "listeners heard system condition kind measure points r low high p".split(),
        headings={"heard": "listeners' condition", "condition": "machine's condition"},
        notes=[
            f"'Scores' correlates the accuracies of the {study.noun}s, and 'confusions' the rates "
            "of each wrong answer to each of them, on the tokens that both heard. Confusions are "
            "not independent, so they have an interval and no p."
        ],
        digits=_DIGITS,
    )
    for human, machine in _pairs(study):
        if _is_perceptual(machine):
            continue
        profiles = _resampled(study, same_tokens(human.itemised, machine.itemised)[:2])
        for kind, measure, points, (r,) in _correlations(*profiles):
            p = pearson_p(r[0], points) if measure == SCORES else np.nan
            table.add(*human.labels, *machine.labels, kind, measure, points, *estimate(r), p)
    return table


def machine_table(study: Study) -> Table:
    table = Table(
        "machine_correlations",
        f"Correlation of two machines' accuracies, {study.noun} by {study.noun}",
        "condition first second kind points r low high p".split(),
        notes=[f"A high r means that both find the same {study.noun}s hard."],
        digits=_DIGITS,
    )
    machines = [c for c in study.machines if len(c.itemised) and not _is_perceptual(c)]
    for name in dict.fromkeys(machine.name for machine in machines):
        own = {machine.system: machine.itemised for machine in machines if machine.name == name}
        profiles = dict(zip(own, _resampled(study, list(own.values()), [SCORES]), strict=True))
        for pair in combinations(own, 2):
            for kind, _, points, (r,) in _correlations(*(profiles[system] for system in pair)):
                if np.isfinite(r[0]):
                    table.add(name, *pair, kind, points, *estimate(r), pearson_p(r[0], points))
    return table


def perceptual_table(study: Study) -> Table:
    table = Table(
        "perceptual",
        "Correlation with listeners, without and with perceptual training",
        ["heard", "system", "condition", "kind", "measure", "labels", *_DIGITS],
        notes=[
            "All are held against the evaluation panel alone, from which no model has learned. "
            "Perceptual rows average the listeners' models, or singly take the mean of their own "
            "correlations. The change is from the intended labels, in the same resamples."
        ],
        digits=_DIGITS,
    )
    conditions = {condition.labels: condition for condition in study.machines}
    for human, machine in _pairs(study):
        plain = conditions.get((machine.system.replace(f" {PERCEPTUAL}", ""), machine.name))
        panel = human.itemised.where("panel", EVALUATION)
        if not (_is_perceptual(machine) and plain and len(panel)) or human.is_resynthesised:
            continue
        models = [plain.itemised, machine.itemised, *machine.itemised.groups("member")]
        profiles = _resampled(study, [panel, *(same_tokens(own, panel)[0] for own in models)])
        for kind, measure, _, (before, averaged, *each) in _correlations(*profiles):
            labels = (human.name, *plain.labels, kind, measure)
            table.add(*labels, "intended", *estimate(before), *[np.nan] * 3)
            singly = np.mean(each, axis=0)
            for name, after in (("perceptual, singly", singly), (PERCEPTUAL, averaged)):
                table.add(*labels, name, *estimate(after), *estimate(after - before))
    return table
