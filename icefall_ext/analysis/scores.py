"""Accuracy with its interval, and the differences between machines and from listeners."""

from itertools import combinations, product

import numpy as np

from icefall_ext.analysis.comparison import accuracy_estimate, mean_accuracy, paired_difference
from icefall_ext.analysis.names import ALL, condition_names
from icefall_ext.analysis.resampling import counts_of, same_tokens
from icefall_ext.analysis.statistics import mcnemar_p
from icefall_ext.analysis.study import KIND, Condition, Study
from icefall_ext.analysis.table import Table
from icefall_ext.analysis.trials import Trials
from icefall_ext.scoring.counts import Counts
from icefall_ext.scoring.trials import PERCEPTUAL


def _counts(trials: Trials) -> Counts:
    return counts_of({("", ""): trials})


def unit_of(counts: Counts) -> str:
    """Return what the intervals of trials' counts resample, and their tests pair."""
    return "speakers" if counts.unit == "speaker" else "tokens"


def accuracy_table(study: Study) -> Table:
    header = ["system", "condition", "kind", "trials", "accuracy", "low", "high", "resampled"]
    table = Table(
        "accuracy",
        "Accuracy in percent, with intervals",
        [*header, "standard_error"],
        notes=["Accuracy is the share of the trials that were answered correctly."],
        digits={"trials": 0, "standard_error": 2},
    )
    for condition in study.conditions:
        kinds = {part.first(KIND): part for part in condition.itemised.groups(KIND)}
        for kind, part in {**(kinds if len(kinds) > 1 else {}), ALL: condition.trials}.items():
            total = part.total if part.is_counted else np.nan
            accuracy = accuracy_estimate(counts := _counts(part), study.options.seed)
            resampled = unit_of(counts) if np.isfinite(accuracy[1]) else ""
            error = part.accuracy_by("responder").sem() if condition.human else np.nan
            table.add(*condition.labels, kind, total, *accuracy, resampled, error)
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
        "Differences between each two machines, condition by condition",
        "condition first second only_first only_second p difference low high".split(),
        notes=[
            "Only first counts the utterances that only the first got right. McNemar's exact test "
            "takes the utterances as independent, whoever spoke them, and is not corrected for "
            "the number of pairs. The difference is the first's lead in percentage points."
        ],
        headings={"p": "McNemar's p"},
    )
    counts = {c: _counts(c.trials) for c in study.machines if _answers_once(c)}
    for first, second in combinations(counts, 2):
        if first.name != second.name:
            continue
        names = [condition.trials.codes("utterance") for condition in (first, second)]
        _, ours, theirs = np.intersect1d(names[0], names[1], return_indices=True)
        if len(ours):
            a, b = first.trials.take(ours), second.trials.take(theirs)
            only = int((a.correct & ~b.correct).sum()), int((b.correct & ~a.correct).sum())
            is_whole = len(ours) == len(names[0]) == len(names[1])
            both = (counts[first], counts[second]) if is_whole else (_counts(a), _counts(b))
            difference = paired_difference(*both)[:3]
            table.add(first.name, first.system, second.system, *only, mcnemar_p(*only), *difference)
    return table


def machine_counts(study: Study) -> dict[str, Counts]:
    """Return each machine's counts. Models that learned from listeners' answers are no rivals."""
    parts: dict[str, dict[tuple[str, str], Trials]] = {}
    for one in study.machines:
        if one.trials.first("labels") != PERCEPTUAL:
            parts.setdefault(one.system, {})[one.setting, one.snr_name] = one.trials
    return {system: counts_of(own) for system, own in parts.items()}


def listener_table(study: Study) -> Table:
    """Compare each group of listeners with each machine, in the conditions of both."""
    header = "listeners system tested_in tokens listeners_accuracy accuracy lead low high p"
    table = Table(
        "listeners",
        "Listeners and machines on the same tokens, in percent",
        [*header.split(), "pairs", "paired"],
        notes=[
            "Accuracies are means over the conditions in which both were tested. The lead is the "
            "listeners' over the machine, in percentage points, and p is from a paired t test. "
            "Without a number of tokens, the two are not known to have heard the same ones."
        ],
        digits={"tokens": 0, "pairs": 0},
        headings={"listeners_accuracy": "listeners' accuracy", "accuracy": "machine's accuracy"},
    )
    found: dict[tuple[str, str], dict[tuple[str, str], tuple[Trials, Trials, int]]] = {}
    for human, machine in product(study.listeners, study.machines):
        if human.shares_setting(machine) and human.snr_name == machine.snr_name:
            own = found.setdefault((human.system, machine.system), {})
            own.setdefault(
                (human.setting, human.snr_name), same_tokens(human.trials, machine.trials)
            )
    for names, own in found.items():
        own = {condition: both for condition, both in own.items() if both[2]} or own
        heard = counts_of({condition: both[0] for condition, both in own.items()})
        tested = counts_of({condition: both[1] for condition, both in own.items()})
        tokens = float(sum(both[2] for both in own.values())) or np.nan
        lead, low, high, p, pairs = paired_difference(heard, tested)
        test = [low, high, p, float(pairs), unit_of(heard)]
        if not (pairs and tokens > 0):
            test = [np.nan, np.nan, np.nan, np.nan, ""]
        table.add(
            *names,
            condition_names(own),
            tokens,
            mean_accuracy(heard),
            mean_accuracy(tested),
            lead,
            *test,
        )
    return table
