"""A table of trials, divided into systems and conditions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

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


@dataclass(frozen=True, eq=False)
class Cell:
    """One machine, or all listeners, in one condition."""

    system: str
    condition: str
    setting: str  # the condition without its SNR
    snr: float  # inf in quiet, and where it is a name
    human: bool
    trials: Trials

    @property
    def labels(self) -> tuple[str, str]:
        return self.system, self.condition

    @property
    def title(self) -> str:
        return f"{self.system}, {with_unit(self.condition)}"

    @cached_property
    def itemised(self) -> Trials:
        """Without the trials that stand for a score."""
        return self.trials.without("presented", UNKNOWN)

    @property
    def is_quiet(self) -> bool:
        return self.trials.first("snr") == CLEAN

    def shares_setting(self, other: "Cell") -> bool:
        """Return whether both are in the same noise. Plain quiet belongs to every masker."""
        if self.is_quiet and not self.setting and other.trials.first(MASKER):
            return True
        return self.setting == other.setting

    @property
    def is_resynthesised(self) -> bool:
        return is_resynthesised(self.trials.first("signal"))


class Study:
    def __init__(self, trials: Sequence[Trial], options: AnalysisOptions) -> None:
        self.options = options
        self.phonetics = Phonetics.choose(options, {t["presented"] for t in trials} - {UNKNOWN})
        systems, settings = system_names(trials), setting_names(trials)
        for trial, system, setting in zip(trials, systems, settings, strict=True):
            trial[SYSTEM], trial[TOKEN] = system, token_of(trial)
            trial[CONDITION] = f"{setting} {trial['snr']}".strip()
        kinds = {t["presented"]: t["kind"] for t in trials if t.get("kind")}
        for trial in trials:
            said = trial["presented"]
            trial[KIND] = kinds.get(said) or self.phonetics.value(said, "kind") or ALL
        self.trials = Trials.of(trials)
        cells = [
            Cell(
                part.first(SYSTEM),
                part.first(CONDITION),
                part.first(CONDITION).removesuffix(part.first("snr")).strip(),
                snr_order(part.first("snr"))[0],
                part.first("role") == LISTENER,
                part,
            )
            for part in self.trials.groups("role", SYSTEM, CONDITION)
        ]
        order = self.trials.values(SYSTEM)
        self.cells = sorted(
            cells, key=lambda c: (not c.human, order.index(c.system), c.setting, c.snr)
        )
        self.listeners = [cell for cell in self.cells if cell.human]
        self.machines = [cell for cell in self.cells if not cell.human]

    @cached_property
    def symbols(self) -> dict[str, list[str]]:
        """By kind, the rows and columns of its confusion matrices, in the feature table's order."""
        known = list(self.phonetics.phonemes)
        found = {}
        for part in self.trials.without("presented", UNKNOWN).groups(KIND):
            presented = set(part.values("presented"))
            both = presented | set(part.values("response")) - {""}
            if len(presented) <= MOST_SYMBOLS:
                symbols = both if len(both) <= MOST_SYMBOLS else presented
                found[part.first(KIND)] = [s for s in known if s in symbols] + sorted(
                    symbols - {*known}
                )
        return dict(sorted(found.items()))

    def by_kind(self, trials: Trials) -> Iterator[tuple[str, list[str], Trials]]:
        """The kinds that have confusion matrices, with their symbols and their trials."""
        itemised = trials.without("presented", UNKNOWN)
        for kind, symbols in self.symbols.items():
            if len(part := itemised.where(KIND, kind)):
                yield kind, symbols, part

    @cached_property
    def references(self) -> list[tuple[str, str]]:
        """Columns that vary, each with the value that its others are held against."""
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
            if alike and values[1:]:
                found.append((column, wanted if wanted in alike else alike[0]))
        return found

    @cached_property
    def timed_tokens(self) -> Trials:
        """A trial of each token that has a duration."""
        timed = self.trials.without("duration", "")
        has_tokens = len(timed) and timed.first(TOKEN)
        return Trials(timed.frame.drop_duplicates(TOKEN)) if has_tokens else timed

    @cached_property
    def series(self) -> list[list[Cell]]:
        """For each system and noise, its cells by rising SNR, with that in quiet at the end."""
        found = []
        for system in dict.fromkeys(cell.system for cell in self.cells):
            own = [cell for cell in self.cells if cell.system == system]
            quiet = [cell for cell in own if cell.is_quiet]
            noisy = [cell for cell in own if np.isfinite(cell.snr)]
            for setting in dict.fromkeys(cell.setting for cell in noisy):
                cells = [cell for cell in noisy if cell.setting == setting]
                test = cells[0].trials.first("test")
                maskers = ("", cells[0].trials.first(MASKER))
                fitting = [cell for cell in quiet if cell.trials.first(MASKER) in maskers]
                same = [cell for cell in fitting if cell.trials.first("test") == test]
                found.append(cells + (same or fitting)[:1])
        return found

    @cached_property
    def pooled(self) -> dict[Cell, list[Cell]]:
        """For each system that was tested in several noises: all of those as one, and its cells."""
        found = {}
        for system in dict.fromkeys(cell.system for cell in self.cells):
            own = [cell for cell in self.cells if cell.system == system and len(cell.itemised)]
            own = [cell for cell in own if not cell.trials.first(MASKER)]
            noisy = [cell for cell in own if not cell.is_quiet]
            if len({cell.trials.first("noise") for cell in noisy}) > 1:
                trials = Trials(pd.concat([cell.itemised.frame for cell in noisy]))
                name = f"{len(noisy)} noisy conditions"
                found[Cell(system, name, name, np.nan, own[0].human, trials)] = own
        return found

    def beside_quiet(self, pooled: Cell) -> list[Cell]:
        """After that system's cell in quiet, if it has one."""
        return [*[cell for cell in self.pooled[pooled] if cell.is_quiet][:1], pooled]

    @cached_property
    def focus(self) -> list[Cell]:
        """A cell of each system, for the figures that have room for only one.

        The first sets the condition. Where it is the listeners', the others are at the SNR at
        which they come nearest to its accuracy.
        """
        cells = [cell for cell in self.cells if len(cell.itemised)] or self.cells
        heard = [cell for cell in cells if cell.human and not cell.is_resynthesised]
        # Confusions say most well away from both chance and the ceiling.
        anchor = min(
            heard or cells, key=lambda c: (c.trials.correct.all(), abs(c.trials.accuracy - 70))
        )

        def distance(cell: Cell) -> tuple[bool, float]:
            apart = cell.setting != anchor.setting if heard else cell.condition != anchor.condition
            return apart, abs(cell.trials.accuracy - anchor.trials.accuracy)

        systems = dict.fromkeys(cell.system for cell in cells)
        return [min((c for c in cells if c.system == name), key=distance) for name in systems]

    @cached_property
    def subjects(self) -> list[Cell]:
        """The listeners and the best machine in focus, as far as there are any."""
        heard = [cell for cell in self.focus if cell.human][:1]
        machines = [cell for cell in self.focus if not cell.human]
        return heard + sorted(machines, key=lambda cell: -cell.trials.accuracy)[:1]
