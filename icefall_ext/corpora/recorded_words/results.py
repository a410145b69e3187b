"""The thresholds of a run, with those of the listeners and the benefit of each process."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from icefall_ext.analysis.names import LISTENERS
from icefall_ext.analysis.options import HIGHEST_SNR, LOWEST_SNR, SEARCH
from icefall_ext.analysis.reading import read_trials
from icefall_ext.analysis.table import Table, in_prose
from icefall_ext.analysis.thresholds import (
    Estimate,
    closed_sets_of,
    grouped,
    jackknife,
    listener_threshold,
    mean_of,
    simulated,
)
from icefall_ext.data.repetitions import DEV, TEST, USE
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.files import read_json
from icefall_ext.scoring.trials import LISTENER, MASKER, PROCESS, TRIALS, Trial


class Task(NamedTuple):
    """What is heard. Listeners and machines are compared on the same task."""

    noise: str
    closed_set: str
    process: str

    def __str__(self) -> str:
        return ", ".join(filter(None, self))


class Result(NamedTuple):
    """One system's simulated experiment on one task."""

    system: str
    features: str
    task: Task
    search: list[Trial]
    tests: list[Trial]
    values: np.ndarray  # the threshold, and then that without each run

    @property
    def threshold(self) -> Estimate:
        return jackknife(self.values)

    @property
    def recogniser(self) -> str:
        return f"{self.system} {self.features}".strip()

    @property
    def train(self) -> str:
        """The SNR of its training, or '' for a recogniser that is used as it is."""
        return self.tests[0].get("train", "")


def _in_decibels(rows: Sequence[dict[str, Any]], column: str) -> str:
    """Return one row's value with its interval, or the range of several, or '' for none."""
    known = sorted((row for row in rows if np.isfinite(row[column])), key=lambda row: row[column])
    if len(known) == 1:
        value, low, high = (in_prose(known[0][name]) for name in (column, "low", "high"))
        return f"{value} dB (95% interval {low} to {high})"
    return f"{in_prose(known[0][column])} to {in_prose(known[-1][column])} dB" if known else ""


@dataclass
class Results:
    target: float
    machines: list[Result]
    listeners: dict[Task, list[float]]  # each listener's threshold
    notes: list[str]

    @classmethod
    def read(cls, searches: Sequence[Path], listeners: Sequence[Path]) -> "Results":
        described = [read_json(search / SEARCH) for search in searches]
        if any(one != described[0] for one in described):
            raise UserError("these searches differ in their target or their closed sets.")
        target, machines = described[0]["target"], []
        trials = read_trials([search / TRIALS for search in dict.fromkeys(searches)])
        columns = "responder", "features", "noise", "closed_set", PROCESS
        for (system, features, *task), own in grouped(trials, *columns).items():
            search, tests = (grouped(own, USE)[use,] for use in (DEV, TEST))
            values = simulated(tests, target)
            machines.append(Result(system, features, Task(*task), search, tests, values))
        results = cls(target, machines, {}, [])
        for result in machines:
            if np.isinf(snr := result.values[0]):
                side = f"below {LOWEST_SNR}" if snr < 0 else f"above {HIGHEST_SNR}"
                results.notes.append(
                    f"{result.recogniser} ({result.task}) has no threshold, or one {side} dB."
                )
        results._add_listeners(read_trials(listeners, LISTENER), described[0]["closed_sets"])
        return results

    def _add_listeners(self, trials: Sequence[Trial], closed_sets: dict[str, list[str]]) -> None:
        """Join listeners to our tasks. Closed sets match by their words, whatever their names."""
        tasks = {result.task for result in self.machines}
        heard: dict[Task, list[Trial]] = defaultdict(list)
        left_out = set()
        columns = MASKER, "noise", "closed_set", PROCESS
        for (masker, noise, name, process), own in grouped(trials, *columns).items():
            words = closed_sets_of(own)[name]
            theirs = Task(masker or noise, name or "_".join(words), process)
            fitting = [
                task
                for task in tasks
                if theirs.noise.lower() in ("", task.noise.lower())
                and process in (task.process, task.process or "none")
                and (words == closed_sets[task.closed_set] if words else name in ("", task[1]))
            ]
            if len({task.noise for task in fitting}) > 1 or (fitting[1:] and not words):
                raise UserError(
                    "the listeners' trials need the columns noise and closed_set, as this run has "
                    "several."
                )
            for task in fitting:
                heard[task] += own
            if not fitting:
                left_out.add(" in ".join(filter(None, [theirs.closed_set, theirs.noise])))
        for task, own in heard.items():
            chance = 100 / len(closed_sets[task.closed_set])
            people = grouped(own, "responder").values()
            found = [listener_threshold(person, self.target, chance) for person in people]
            if known := [snr for snr in found if np.isfinite(snr)]:
                self.listeners[task] = known
            if len(known) < len(found):
                self.notes.append(
                    f"{len(found) - len(known)} of {len(found)} listeners ({task}) are left out, "
                    f"as their answers do not rise through {self.target:g}% with the SNR."
                )
        if left_out:
            named = ", ".join(sorted(left_out))
            self.notes.append(f"This run lacks these tasks of the listeners: {named}.")

    def all_thresholds(self) -> Table:
        """Return thresholds.tsv, in which the listeners are a system like the others."""
        header = "system noise closed_set snr low high features process train_snr listeners target"
        table = Table("thresholds", "Thresholds", header.split())
        for r in self.machines:
            rest = r.features, r.task.process, r.train, "", self.target
            table.add(r.system, *r.task[:2], *r.threshold, *rest)
        for task, own in self.listeners.items():
            table.add(
                LISTENERS, *task[:2], *mean_of(own), "", task.process, "", len(own), self.target
            )
        return table

    def side_by_side(self) -> Table:
        header = "system features process noise closed_set snr low high train_snr".split()
        table = Table(
            "comparison",
            f"Speech reception threshold: the SNR in dB for {self.target:g}% correct",
            [*header, "listeners", "difference"] if self.listeners else header,
            notes=["Lower is better. The difference is the recogniser's less the listeners'."]
            if self.listeners
            else ["Lower is better."],
            left=5,
        )
        for r in self.machines:
            row = [r.system, r.features, r.task.process, *r.task[:2], *r.threshold, r.train]
            if self.listeners:
                human = mean_of(self.listeners.get(r.task, [])).value
                row += [human, r.threshold.value - human]
            table.add(*row)
        return table

    def sentences(self) -> Iterator[str]:
        """Yield each recogniser's thresholds, distance from the listeners, and benefits."""
        compared, benefits = self.side_by_side(), self.benefits()
        for system, features in dict.fromkeys((r.system, r.features) for r in self.machines):
            name, labels = f"{system} on {features}", {"system": system, "features": features}
            if snrs := _in_decibels(compared.where(**labels, process=""), "snr"):
                yield f"For {self.target:g}% correct, {name} needs an SNR of {snrs}."
            apart = np.array([row.get("difference", np.nan) for row in compared.where(**labels)])
            if len(apart := apart[np.isfinite(apart)]):
                yield (
                    f"On average {name} lies {in_prose(np.abs(apart).mean())} dB from the "
                    f"listeners, and its mean difference is {in_prose(apart.mean())} dB."
                )
            for process in dict.fromkeys(row["process"] for row in benefits.where(**labels)):
                if gains := _in_decibels(benefits.where(**labels, process=process), "benefit"):
                    yield f"For {name}, the benefit of {process} is {gains}."

    def benefits(self) -> Table:
        table = Table(
            "benefit",
            "Benefit in dB: how much a process lowers the threshold",
            "system features process noise closed_set benefit low high".split(),
            notes=["Positive is better. Both thresholds come from the same pieces of noise."],
            left=5,
        )
        plain = {(r.recogniser, r.task): r for r in self.machines}
        for r in self.machines:
            before = plain.get((r.recogniser, r.task._replace(process="")))
            if r.task.process and before and len(before.values) == len(r.values):
                with np.errstate(invalid="ignore"):  # Both may be infinite.
                    benefit = jackknife(before.values - r.values)
                table.add(r.system, r.features, r.task.process, *r.task[:2], *benefit)
        return table
