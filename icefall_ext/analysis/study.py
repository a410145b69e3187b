"""A table of trials, divided into systems and conditions."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from icefall_ext.analysis.bootstrap import TOKEN
from icefall_ext.analysis.options import AnalysisOptions
from icefall_ext.analysis.phonetics import Phonetics
from icefall_ext.analysis.reading import POOLED, UNKNOWN, snr_label
from icefall_ext.analysis.trials import Trials
from icefall_ext.audio.options import CLEAN
from icefall_ext.scoring.trials import LISTENER, PERCEPTUAL, Trial, token_of

# Headings are read in lower case, so these cannot be a user's.
SYSTEM, CONDITION, KIND = "System", "Condition", "Kind"
ALL = "all"
ORIGINAL = "original"
MOST_SYMBOLS = 64  # of one kind, for anything that needs a confusion matrix


def snr_order(snr: str) -> tuple[float, str]:
    try:
        return float(snr), ""
    except ValueError:
        return float("inf"), snr


def with_unit(condition: str) -> str:
    """A condition's name for a caption."""
    *names, snr = condition.replace("_", " ").split(" ")
    if not np.isfinite(snr_order(snr)[0]):
        return " ".join([*names, snr])
    return " ".join([*names, snr.replace("-", "\N{MINUS SIGN}"), "dB"])


@dataclass(frozen=True, eq=False)
class Cell:
    """One machine, or all listeners, in one condition."""

    system: str
    condition: str
    setting: str  # the condition without its SNR
    snr: float  # inf in quiet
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
    def is_resynthesised(self) -> bool:
        return self.trials.first("signal").startswith("resynthes")


class Study:
    def __init__(self, trials: Sequence[Trial], options: AnalysisOptions) -> None:
        self.options = options
        self.phonetics = Phonetics.choose(options, {t["presented"] for t in trials} - {UNKNOWN})
        systems, settings = _system_names(trials), _setting_names(trials)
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
        for kind, symbols in self.symbols.items():
            if len(part := trials.where(KIND, kind).without("presented", UNKNOWN)):
                yield kind, symbols, part

    @cached_property
    def series(self) -> list[list[Cell]]:
        """For each system and noise, its cells by rising SNR, with that in quiet at the end."""
        found = []
        for system in dict.fromkeys(cell.system for cell in self.cells):
            own = [cell for cell in self.cells if cell.system == system]
            quiet = [cell for cell in own if cell.trials.first("snr") == CLEAN][:1]
            noisy = [cell for cell in own if np.isfinite(cell.snr)]
            for setting in dict.fromkeys(cell.setting for cell in noisy):
                found.append([cell for cell in noisy if cell.setting == setting] + quiet)
        return found

    @cached_property
    def focus(self) -> list[Cell]:
        """A cell of each system, for the figures that have room for only one.

        The first sets the condition. Where it is the listeners', the others are at the SNR at
        which they come nearest to its accuracy.
        """
        cells = [cell for cell in self.cells if len(cell.itemised)]
        if not cells:
            return []
        heard = [cell for cell in cells if cell.human and not cell.is_resynthesised]
        # Confusions say most well away from both chance and the ceiling.
        anchor = min(
            heard or cells, key=lambda c: (c.trials.right.all(), abs(c.trials.accuracy - 70))
        )

        def distance(cell: Cell) -> tuple[bool, float]:
            apart = cell.setting != anchor.setting if heard else cell.condition != anchor.condition
            return apart, abs(cell.trials.accuracy - anchor.trials.accuracy)

        systems = dict.fromkeys(cell.system for cell in cells)
        return [min((c for c in cells if c.system == name), key=distance) for name in systems]


def _system_names(trials: Sequence[Trial]) -> list[str]:
    """Listeners are pooled. Models that were each tested only at their training SNR are too."""
    columns = ("role", "responder", "features", "train", "labels", "signal", "source")
    keys = [tuple(trial.get(name, "") for name in columns) for trial in trials]
    tested = defaultdict(set)
    for key, trial in zip(keys, trials, strict=True):
        tested[key].add(trial["snr"])
    trains = {k: "matched" if snrs == {snr_label(k[3])} else k[3] for k, snrs in tested.items()}
    machines = [key for key in tested if key[0] != LISTENER]
    several_features = len({key[2] for key in machines}) > 1
    several_trains = len({trains[key] for key in machines}) > 1
    names = {}
    for key in tested:
        role, responder, features, _, labels, signal, source = key
        parts = [POOLED if role == LISTENER else responder]
        if role != LISTENER:
            parts += [features] * several_features
            parts += [f"train {trains[key]}"] * (several_trains and bool(trains[key]))
            parts += [PERCEPTUAL] * (labels == PERCEPTUAL)
        remarks = filter(None, [signal * (signal != ORIGINAL), "published" * bool(source)])
        parts += [f"({text})"] if (text := ", ".join(remarks)) else []
        names[key] = " ".join(filter(None, parts))
    return [names[key] for key in keys]


def _setting_names(trials: Sequence[Trial]) -> list[str]:
    """The noise if there are several, and the test set if that tells more conditions apart."""
    keys = [(t.get("test", ""), t.get("noise", "") * (t["snr"] != CLEAN), t["snr"]) for t in trials]
    distinct = set(keys)
    by_noise = len({noise for _, noise, _ in distinct} - {""}) > 1
    named = [key for key in distinct if key[0]]
    by_test = len(named) > len({key[1:] for key in named})
    return [f"{test * by_test} {noise * by_noise}".strip() for test, noise, _ in keys]
