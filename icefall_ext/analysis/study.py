"""A table of trials, divided into systems and test conditions."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import groupby

import numpy as np
import pandas as pd

from icefall_ext.analysis.names import (
    ALL,
    is_resynthesised,
    setting_names,
    snr_order,
    system_names,
    with_unit,
)
from icefall_ext.analysis.options import AnalysisOptions
from icefall_ext.analysis.phonetics import Phonetics
from icefall_ext.analysis.reading import UNKNOWN
from icefall_ext.analysis.resampling import TOKEN
from icefall_ext.analysis.trials import Trials
from icefall_ext.audio.options import CLEAN
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.tables import column_name
from icefall_ext.scoring.trials import LISTENER, MASKER, Trial, token_of

# Headings are read in lower case, so these cannot be a user's.
SYSTEM, CONDITION, KIND = "System", "Condition", "Kind"
USUAL_REFERENCES = {"style": "normal", "dialect": "NO"}
MOST_SYMBOLS = 64  # of one kind, for anything that needs a confusion matrix


class Condition:
    """The trials of one system in one test condition. All listeners together are one system."""

    def __init__(self, trials: Trials, name: str, setting: str, snr: float) -> None:
        self.trials, self.name = trials, name
        self.setting = setting  # the name without its SNR: the noise and the test set, if they vary
        self.snr = snr  # inf in quiet, and where the SNR is a name
        self.system = trials.first(SYSTEM)
        self.labels = self.system, name
        self.title = f"{self.system}, {with_unit(name)}"
        self.human = trials.first("role") == LISTENER
        self.snr_name = trials.first("snr")
        self.is_quiet = trials.first("snr") == CLEAN
        self.is_resynthesised = is_resynthesised(trials.first("signal"))
        # The trials that say what was presented, unlike those that stand for a mere score.
        self.itemised = trials.without("presented", UNKNOWN)

    def shares_setting(self, other: "Condition") -> bool:
        """Return whether both are in the same noise. Plain quiet belongs to every masker."""
        is_plain = self.is_quiet and not self.setting
        return self.setting == other.setting or (is_plain and bool(other.trials.first(MASKER)))


class Study:
    """A table of trials, with the divisions of it that the analyses and figures share."""

    def __init__(self, trials: Sequence[Trial], options: AnalysisOptions, unit: str = "") -> None:
        """``unit`` is 'word' or 'phone', if scoring has said which the responses are."""
        self.options, self._unit = options, unit
        self.phonetics = Phonetics(options, {t["presented"] for t in trials} - {UNKNOWN})
        kinds = {t["presented"]: t["kind"] for t in trials if t.get("kind")}
        systems, settings = system_names(trials), setting_names(trials)
        for trial, system, setting in zip(trials, systems, settings, strict=True):
            trial[SYSTEM], trial[TOKEN], presented = system, token_of(trial), trial["presented"]
            trial[CONDITION] = f"{setting} {trial['snr']}".strip()
            trial[KIND] = kinds.get(presented) or self.phonetics.value(presented, "kind") or ALL
        self.trials = Trials.of(trials)
        found = []
        for part in self.trials.groups("role", SYSTEM, CONDITION):
            name, snr = part.first(CONDITION), part.first("snr")
            found.append(Condition(part, name, name.removesuffix(snr).strip(), snr_order(snr)[0]))
        order = self.trials.values(SYSTEM)
        found.sort(key=lambda c: (not c.human, order.index(c.system), c.setting, c.snr))
        self.conditions = found
        self.listeners = [condition for condition in found if condition.human]
        self.machines = [condition for condition in found if not condition.human]

    @cached_property
    def symbols(self) -> dict[str, list[str]]:
        """The rows and columns of each kind's confusion matrices, in the feature table's order."""
        places = {symbol: place for place, symbol in enumerate(self.phonetics.phonemes)}
        found = {}
        for part in self.trials.without("presented", UNKNOWN).groups(KIND):
            presented = set(part.values("presented"))
            both = presented | set(part.values("response")) - {""}
            if len(presented) <= MOST_SYMBOLS:
                symbols = both if len(both) <= MOST_SYMBOLS else presented
                found[part.first(KIND)] = sorted(symbols, key=lambda s: (places.get(s, np.inf), s))
        return dict(sorted(found.items()))

    @cached_property
    def noun(self) -> str:
        """What one of the presented symbols is called, such as 'vowel' or 'word'."""
        kinds = self.trials.without("presented", UNKNOWN).values(KIND)
        if len(kinds) == 1 and kinds != [ALL]:
            return kinds[0]
        if self._unit:
            return "word" if self._unit == "word" else "phoneme"
        return "phoneme" if self.phonetics.name or {"vowel", "consonant"} & set(kinds) else "item"

    def noun_of(self, kind: str) -> str:
        return self.noun if kind == ALL else kind

    @cached_property
    def unequal_tokens(self) -> str:
        """A sentence for figures in which listeners heard fewer tokens than the machines, or ''."""
        heard, tested = (
            len({token for c in own for token in c.trials.values(TOKEN)} - {""})
            for own in (self.listeners, self.machines)
        )
        if not 0 < heard < tested:
            return ""
        return (
            f"Listeners heard only {heard} tokens and the machines {tested}, so compare the two by "
            "the table of both on the same tokens."
        )

    def by_kind(self, trials: Trials) -> Iterator[tuple[str, list[str], Trials]]:
        """Yield each kind that has confusion matrices, with its symbols and its trials."""
        itemised = trials.without("presented", UNKNOWN)
        for kind, symbols in self.symbols.items():
            if len(part := itemised.where(KIND, kind)):
                yield kind, symbols, part

    @cached_property
    def references(self) -> list[tuple[str, str]]:
        """The columns that vary, each with the value to which its others are compared."""
        given = [text.partition("=") for text in self.options.references]
        pairs = {column_name(name): value for name, _, value in given}
        if len(pairs) < len(given):
            raise UserError("--references: a column has only one reference.")
        found = []
        for column, wanted in (pairs or USUAL_REFERENCES).items():
            values = list(filter(None, self.trials.values(column)))
            alike = [value for value in values if value.lower() == wanted.lower()]
            if pairs and not alike:
                raise UserError(f"--references: no trial has {column}={wanted}.")
            if alike and len(values) > 1:
                found.append((column, wanted if wanted in alike else alike[0]))
        return found

    @cached_property
    def timed_tokens(self) -> Trials:
        """One trial of each token that has a duration."""
        timed = self.trials.without("duration", "")
        has_tokens = len(timed) and timed.first(TOKEN)
        return timed.take(~pd.Index(timed[TOKEN]).duplicated()) if has_tokens else timed

    @cached_property
    def series(self) -> list[list[Condition]]:
        """For each system and setting, its conditions by rising SNR, and then the one in quiet."""
        found = []
        for own in _by_system(self.conditions):
            noisy = [condition for condition in own if np.isfinite(condition.snr)]
            for _, run in groupby(noisy, lambda condition: condition.setting):
                series = list(run)
                masker, test = series[0].trials.first(MASKER), series[0].trials.first("test")
                quiet = [c for c in own if c.is_quiet and c.trials.first(MASKER) in ("", masker)]
                same_test = [c for c in quiet if c.trials.first("test") == test]
                found.append(series + (same_test or quiet)[:1])
        return found

    @cached_property
    def pooled(self) -> dict[Condition, list[Condition]]:
        """For each system with several noises: all those as one condition, and its conditions.

        This is for a corpus's own noises. Maskers that a run added are never pooled.
        """
        found = {}
        usable = [c for c in self.conditions if len(c.itemised) and not c.trials.first(MASKER)]
        for own in _by_system(usable):
            noisy = [condition for condition in own if not condition.is_quiet]
            if len({condition.trials.first("noise") for condition in noisy}) > 1:
                trials = Trials.joined([condition.itemised for condition in noisy])
                name = f"{len(noisy)} noisy conditions"
                found[Condition(trials, name, name, np.nan)] = own
        return found

    def beside_quiet(self, pooled: Condition) -> list[Condition]:
        """Return that system's condition in quiet, if it has one, and then the pooled one."""
        return [*[condition for condition in self.pooled[pooled] if condition.is_quiet][:1], pooled]

    @cached_property
    def focus(self) -> list[Condition]:
        """One condition of each system, for the figures that have room for only one.

        The listeners' condition nearest to 70% correct is chosen, or without listeners a machine's.
        Beside listeners, each machine is at the SNR at which it comes nearest to their accuracy.
        """
        usable = [c for c in self.conditions if len(c.itemised)] or self.conditions
        listeners = [c for c in usable if c.human and not c.is_resynthesised]
        # Confusions say most well away from both chance and the ceiling.
        anchor = min(
            listeners or usable, key=lambda c: (c.trials.correct.all(), abs(c.trials.accuracy - 70))
        )

        def distance(other: Condition) -> tuple[bool, float]:
            apart = other.setting != anchor.setting if listeners else other.name != anchor.name
            return apart, abs(other.trials.accuracy - anchor.trials.accuracy)

        return [min(own, key=distance) for own in _by_system(usable)]

    @cached_property
    def subjects(self) -> list[Condition]:
        """The listeners' and the best machine's conditions in ``focus``, where there are any."""
        listeners = [condition for condition in self.focus if condition.human]
        machines = [condition for condition in self.focus if not condition.human]
        means = {
            own[0].system: np.mean([condition.trials.accuracy for condition in own])
            for own in _by_system(self.machines)
        }
        return listeners[:1] + sorted(machines, key=lambda c: -means[c.system])[:1]


def _by_system(conditions: Sequence[Condition]) -> list[list[Condition]]:
    return [list(own) for _, own in groupby(conditions, lambda condition: condition.system)]
