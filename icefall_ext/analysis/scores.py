"""Accuracy with its interval, and the differences between machines."""

from itertools import combinations

import numpy as np

from icefall_ext.analysis.names import ALL
from icefall_ext.analysis.resampling import Resampler, estimate
from icefall_ext.analysis.statistics import mcnemar_p
from icefall_ext.analysis.study import KIND, Condition, Study
from icefall_ext.analysis.table import Table


def accuracy_table(study: Study) -> Table:
    header = ["system", "condition", "kind", "trials", "accuracy", "low", "high", "resampled"]
    table = Table(
        "accuracy",
        "Accuracy in percent",
        [*header, "standard_error"],
        notes=["Low and high, in any table, bound a 95% interval."],
        digits={"trials": 0, "standard_error": 2},
    )
    for condition in study.conditions:
        kinds = {part.first(KIND): part for part in condition.itemised.groups(KIND)}
        for kind, part in {**(kinds if len(kinds) > 1 else {}), ALL: condition.trials}.items():
            resampler = Resampler([part], study.options.seed)
            # A matrix or a score may be in percent, and then its number of trials is unknown.
            is_counted = bool(part.first("utterance")) or (part.counts == 1).all()
            total = part.total if is_counted else np.nan
            accuracy, error = resampler.accuracy(part), part.accuracy_by("responder").sem()
            table.add(*condition.labels, kind, total, *estimate(accuracy), resampler.unit, error)
    if any(np.isfinite(row[-1]) for row in table.rows):
        table.notes.append("The standard error is that over the listeners.")
    return table


def _answers_once(condition: Condition) -> bool:
    """Return whether the system answered each utterance once, as McNemar's test needs."""
    trials = condition.trials
    utterances = len(trials["utterance"].unique())
    return bool(trials.first("utterance")) and utterances == len(trials) == trials.total


def difference_table(study: Study) -> Table:
    table = Table(
        "mcnemar",
        "Differences between machines on the same utterances",
        "condition first second only_first only_second p difference low high".split(),
        notes=[
            "Only first: the utterances that only the first got right. p is McNemar's exact "
            "test, uncorrected for the number of pairs. The difference is in percentage points."
        ],
    )
    for first, second in combinations(filter(_answers_once, study.machines), 2):
        if first.name != second.name:
            continue
        names = [condition.trials.codes("utterance") for condition in (first, second)]
        _, ours, theirs = np.intersect1d(names[0], names[1], return_indices=True)
        if len(ours):
            a, b = first.trials.take(ours), second.trials.take(theirs)
            only = int((a.correct & ~b.correct).sum()), int((b.correct & ~a.correct).sum())
            resampler = Resampler([a, b], study.options.seed)
            difference = estimate(resampler.accuracy(a) - resampler.accuracy(b))
            table.add(first.name, first.system, second.system, *only, mcnemar_p(*only), *difference)
    return table
