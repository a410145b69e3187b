"""The answer that starts the page and ends the console: who is best, and by how much."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from icefall_ext.analysis.comparison import (
    Difference,
    accuracy_estimate,
    mean_accuracy,
    paired_difference,
    renamed,
)
from icefall_ext.analysis.names import (
    condition_names,
    listed,
    snr_label,
    snr_order,
    system_names,
    with_unit,
)
from icefall_ext.analysis.options import AnalysisOptions
from icefall_ext.analysis.table import Table, in_prose, p_text, rounded
from icefall_ext.pipeline.errors import UserError
from icefall_ext.report.results import Result
from icefall_ext.report.text import as_text
from icefall_ext.scoring.counts import Counts
from icefall_ext.scoring.trials import MACHINE, PROCESS

if TYPE_CHECKING:  # It loads pandas, which a run without trials does not need.
    from icefall_ext.analysis.study import Study

SIGNIFICANT = 0.05
RANKING = "system accuracy low high behind behind_low behind_high p".split()


@dataclass
class Answer:
    sentences: list[str]
    ranking: Table
    notes: list[str] = field(default_factory=list)  # on what was left out or shared

    @classmethod
    def stored(cls, fields: Mapping[str, Any]) -> "Answer":
        return cls(fields["sentences"], Table(**fields["ranking"]), fields["notes"])

    def lines(self) -> list[str]:
        """Return it for the console."""
        ranking = replace(self.ranking, notes=[])
        table = [*as_text(ranking), ""] if len(self.ranking.rows) > 1 else []
        return [*table, *self.sentences, *self.notes]


def of_results(results: Sequence[Result], options: AnalysisOptions) -> Answer:
    """Rank the results of any run, by their counts of errors."""
    snrs = [(result, snr) for result in results for snr in result.counts.snrs]
    labels = [
        {"role": MACHINE, "responder": r.system, "features": r.features, "train": r.train}
        | {PROCESS: r.process, "snr": snr}
        for r, snr in snrs
    ]
    parts = defaultdict(list)
    for (result, snr), name in zip(snrs, system_names(labels), strict=True):
        parts[name].append(renamed(result.tests.where("snr", snr), result.noise))
    systems = {name: Counts.pooled(own) for name, own in parts.items()}
    return _ranked(systems, f"{results[0].unit} accuracy", "utterances", options)


def of_study(study: "Study") -> Answer:
    """Rank the machines of a table of trials, and set the best beside the listeners."""
    from icefall_ext.analysis.resampling import counts_of
    from icefall_ext.analysis.scores import machine_counts

    measure = f"{study.noun} accuracy" if study.noun != "item" else "accuracy"
    if machines := machine_counts(study):
        answer = _ranked(machines, measure, "tokens", study.options)
        answer.sentences += _beside_listeners(study, answer.ranking.rows[0][0])
        return answer
    groups: dict[str, dict[tuple[str, str], Any]] = defaultdict(dict)
    for one in study.conditions:
        groups[one.system][one.setting, one.snr_name] = one.trials
    return _ranked(
        {n: counts_of(own) for n, own in groups.items()}, measure, "tokens", study.options
    )


def _common_ground(
    systems: Mapping[str, Counts], snrs: Sequence[str]
) -> tuple[dict[str, Counts], list[str]]:
    """Return the systems in the conditions that all have, and notes on what that leaves out.

    Where they share none, the systems are those with the commonest set of conditions.
    """
    wanted, notes = set(map(snr_label, snrs)), []
    tested = {
        name: frozenset(c for c in counts.conditions if not wanted or snr_label(c[1]) in wanted)
        for name, counts in systems.items()
    }
    if not any(tested.values()):
        raise UserError(f"--rank-snrs: nothing was tested at {', '.join(snrs)}.")
    if not (shared := frozenset.intersection(*tested.values())):
        shared = Counter(filter(None, tested.values())).most_common(1)[0][0]
        others = [name for name, own in tested.items() if not own >= shared]
        notes.append(f"Tested in other conditions, and so not ranked: {listed(others)}.")
    ranked = [name for name, own in tested.items() if own >= shared]
    if rest := frozenset.union(*(tested[name] for name in ranked)) - shared:
        notes.append(
            f"The ranking leaves out what not all were tested in: {condition_names(rest)}."
        )
    rows = {n: [k for k, key in enumerate(systems[n].keys) if key[:2] in shared] for n in ranked}
    return {name: systems[name].rows(own) for name, own in rows.items()}, notes


def _ranked(
    systems: Mapping[str, Counts], measure: str, tokens: str, options: AnalysisOptions
) -> Answer:
    systems, notes = _common_ground(systems, options.rank_snrs)
    order = sorted(systems, key=lambda name: -round(mean_accuracy(systems[name]), 9))
    best = systems[order[0]]
    unit = "speakers" if best.unit == "speaker" else tokens
    table = Table(
        "ranking",
        f"The systems in order of {measure}, in percent",
        RANKING,
        notes=["'Behind' is the distance from the best in percentage points, and p tests it."],
    )
    leads = [paired_difference(best, systems[name]) for name in order[1:]]
    for name, lead in zip(order, [(math.nan,) * 4, *leads], strict=True):
        table.add(name, *accuracy_estimate(systems[name], options.seed), *lead[:4])
    _, accuracy, low, high, *_ = table.rows[0]
    verb = "is best, with" if leads and leads[0].lead > 1e-9 else "ties for best, with"
    score = f"{in_prose(accuracy)}% {measure}{_interval(low, high)}"
    sentences = [f"{_name(order[0])} {verb if leads else 'has'} {score}."]
    if leads:
        sentences.append(f"It leads {_name(order[1])} by {_tested(leads[0], unit)}")
    if (count := len(best.conditions)) > 1:
        names = condition_names(best.conditions)
        sentences.append(f"Scores are means over {count} conditions: {names}.")
    elif not snr_order(snr := best.conditions[0][1])[1]:
        sentences.append(f"Scores are at {with_unit(snr)}.")
    if any(" train " in name for name in order):
        table.notes.append("In a name, 'train' is followed by the training set.")
    return Answer(sentences, table, notes)


def _name(system: str) -> str:
    return f"'{system}'" if " " in system else system


def _interval(low: float, high: float) -> str:
    return f" (95% interval {in_prose(low)} to {in_prose(high)})" if low < high else ""


def _tested(difference: Difference, unit: str) -> str:
    """Return a lead with its test, as the end of a sentence."""
    lead, low, high, p, pairs = difference
    points = f"{rounded(lead)} points{_interval(low, high)}"
    if not math.isfinite(p):
        return f"{points}. A paired test needs both on the same five or more speakers or tokens."
    verdict = "significant" if p < SIGNIFICANT else "not significant"
    value = p_text(p).replace("<", "< ") if p < 0.001 else f"= {p_text(p)}"
    return f"{points}, which is {verdict}: p {value} in a paired t test over {pairs:.0f} {unit}."


def _beside_listeners(study: "Study", best: str) -> list[str]:
    """Return the gap between the listeners and the best machine, in points and in dB."""
    from icefall_ext.analysis.decibels import EQUAL_ACCURACY, gap_tables
    from icefall_ext.analysis.scores import listener_table

    if not study.listeners:
        return []
    group = min(study.listeners, key=lambda condition: condition.is_resynthesised).system
    who, sentences = group[0].upper() + group[1:], []
    for row in listener_table(study).where(listeners=group, system=best):
        where = "On tokens that may differ"
        if math.isfinite(row["tokens"]):
            where = f"On the same {row['tokens']:.0f} tokens"
        where += f" ({row['tested_in']})"
        lead = Difference(*(row[name] for name in Difference._fields))
        leader = f"{who} lead"
        if lead.lead < 0:
            lead = lead._replace(lead=-lead.lead, low=-lead.high, high=-lead.low)
            leader = "The machine leads"
        scores = (
            f"{rounded(row['listeners_accuracy'])}% and {_name(best)} {rounded(row['accuracy'])}%"
        )
        sentences.append(
            f"{where}, {group} score {scores}. {leader} by {_tested(lead, row['paired'])}"
        )
    if not sentences:
        sentences.append(f"{who} and {_name(best)} were not tested in the same condition.")
    rows = gap_tables(study)[0].where(listeners=group, system=best, method=EQUAL_ACCURACY)
    if not (found := [row for row in rows if math.isfinite(row["gap"])]):
        reason = "it needs both in the same noise, and one of them at several SNRs"
        reason = "it lies too far beyond the tested SNRs" if rows else reason
        return [*sentences, f"There is no gap in dB, as {reason}."]
    row = min(found, key=lambda r: (r["basis"].startswith("extra"), abs(r["accuracy"] - 70)))
    gap = f"{in_prose(row['gap'])} dB{_interval(row['low'], row['high'])}"
    where = f" in {row['noise']}" if row["noise"] else ""
    return [
        *sentences,
        f"The gap is {gap}: the SNR that {_name(best)} needs for {rounded(row['accuracy'])}% "
        f"correct{where}, less the SNR that the listeners need ({row['basis']}).",
    ]
