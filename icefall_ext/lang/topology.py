"""A topology holds the HMM of each phone. Three commands define and edit it.

As in HTK, an HMM with N emitting states has an entry 0 and an exit N + 1 that emit nothing.

    hmm N STAY PHONE...          N states in a row, each kept with probability STAY
    arc FROM TO P PHONE...       set a transition to P, scaling the others that leave FROM
    tie STATE OTHER K PHONE...   STATE shares the density of state K of the phone OTHER

``<silence>`` and ``<nonsilence>`` stand for all phones of their kind.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from icefall_ext.kernels.ragged import Ragged, offsets_of
from icefall_ext.pipeline.errors import UserError, refuse
from icefall_ext.pipeline.files import parse_count, parse_number

MOST_STATES = 200
ARGUMENTS = {"hmm": 2, "arc": 3, "tie": 3}
State = tuple[int, int]  # phone, emitting state from 1


@dataclass(frozen=True)
class Topology:
    """Emitting states are numbered through all phones, and so are the transition matrices' entries.

    The number of such an entry is called a transition id.
    """

    phones: tuple[str, ...]
    silence: tuple[str, ...]
    matrices: tuple[np.ndarray, ...]  # (N + 2, N + 2) probabilities
    ties: tuple[tuple[State, State], ...] = ()

    @classmethod
    def define(
        cls, phones: Sequence[str], silence: Sequence[str], lines: Iterable[tuple[str, list[str]]]
    ) -> "Topology":
        topology = cls(tuple(phones), tuple(silence), (np.zeros((2, 2)),) * len(phones))
        for where, fields in lines:
            topology = topology.edited(fields, where)
        topology.validate()
        return topology

    def validate(self) -> None:
        stuck = []
        for phone, matrix in zip(self.phones, self.matrices, strict=True):
            reaches_exit = np.arange(len(matrix)) == len(matrix) - 1
            for _ in matrix:
                reaches_exit |= (matrix[:, reaches_exit] > 0).any(axis=1)
            if len(matrix) < 3 or not reaches_exit.all():
                stuck.append(phone)
        refuse(stuck, "the topology gives these phones no HMM, or a state with no way out:")

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.array([len(matrix) - 2 for matrix in self.matrices])

    @cached_property
    def first_state(self) -> np.ndarray:
        return offsets_of(self.sizes)

    @cached_property
    def phone_of_state(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.phones)), self.sizes)

    @cached_property
    def is_silence(self) -> np.ndarray:
        return np.array([phone in self.silence for phone in self.phones])

    @cached_property
    def probabilities(self) -> np.ndarray:
        """Return the transition probabilities by transition id."""
        return np.concatenate([matrix.ravel() for matrix in self.matrices])

    @cached_property
    def cells(self) -> np.ndarray:
        """Return the phone, the row and the column of each transition id, as (transitions, 3)."""
        places = [np.divmod(np.arange(matrix.size), len(matrix)) for matrix in self.matrices]
        phones = np.repeat(np.arange(len(self.phones)), (self.sizes + 2) ** 2)
        return np.column_stack([phones, *np.concatenate(places, axis=1)])

    @cached_property
    def arcs(self) -> Ragged:
        """Return, for each phone, the ids of its possible transitions."""
        everything = Ragged(np.arange(len(self.cells)), offsets_of((self.sizes + 2) ** 2))
        return everything.where(self.probabilities > 0)

    @cached_property
    def shared_state(self) -> np.ndarray:
        """Return, for each state, the lowest state that it is tied to."""
        group = np.arange(self.first_state[-1])
        for pair in self.ties:
            low, high = sorted(group[self.first_state[phone] + k - 1] for phone, k in pair)
            group[group == high] = low
        return group

    def reestimated(self, counts: np.ndarray, floor: float) -> "Topology":
        """Re-estimate the transitions. Rows without data stay, and no transition disappears."""
        rows = np.cumsum(self.cells[:, 2] == 0) - 1
        totals = np.bincount(rows, counts)[rows]
        seen = np.maximum(counts / np.maximum(totals, 1e-30), floor) * (self.probabilities > 0)
        values = np.where(totals > 1e-3, seen, self.probabilities)
        values /= np.maximum(np.bincount(rows, values)[rows], 1e-30)
        parts = Ragged(values, offsets_of((self.sizes + 2) ** 2))
        shaped = zip(parts, self.matrices, strict=True)
        return replace(self, matrices=tuple(part.reshape(old.shape) for part, old in shaped))

    def select(self, names: Sequence[str], where: str) -> list[int]:
        groups = {
            "<silence>": self.silence,
            "<nonsilence>": [phone for phone in self.phones if phone not in self.silence],
        }
        chosen = [phone for name in names for phone in groups.get(name, [name])]
        if unknown := [phone for phone in chosen if phone not in self.phones]:
            raise UserError(f"{where}: '{unknown[0]}' is not a phone of this lexicon.")
        return [self.phones.index(phone) for phone in chosen]

    def edited(self, fields: Sequence[str], where: str) -> "Topology":
        command, *rest = fields
        if command not in ARGUMENTS:
            raise UserError(f"{where}: '{command}' is not one of {', '.join(ARGUMENTS)}.")
        count = ARGUMENTS[command]
        if len(rest) <= count:
            raise UserError(f"{where}: '{command}' takes {count} values and then phones.")
        matrices, ties = list(self.matrices), list(self.ties)
        for phone in self.select(rest[count:], where):
            if command == "hmm":
                size = parse_count(rest[0], where, 1, MOST_STATES)
                matrices[phone] = _left_to_right(size, _probability(rest[1], where))
                ties = [tie for tie in ties if phone not in (tie[0][0], tie[1][0])]
            elif command == "arc":
                matrices[phone] = _with_arc(matrices[phone], rest, where)
            else:
                other = self.select(rest[1:2], where)[0]
                mine = parse_count(rest[0], where, 1, self.sizes[phone])
                theirs = parse_count(rest[2], where, 1, self.sizes[other])
                ties.append(((phone, mine), (other, theirs)))
        return replace(self, matrices=tuple(matrices), ties=tuple(ties))

    def to_json(self) -> dict[str, Any]:
        return {
            "phones": self.phones,
            "silence": self.silence,
            "states": self.sizes.tolist(),
            "ties": self.ties,
        }

    @classmethod
    def from_json(cls, value: dict[str, Any], probabilities: np.ndarray) -> "Topology":
        sides = np.array(value["states"]) + 2
        parts = Ragged(probabilities, offsets_of(sides**2))
        return cls(
            tuple(value["phones"]),
            tuple(value["silence"]),
            tuple(part.reshape(side, side) for part, side in zip(parts, sides, strict=True)),
            tuple(((a[0], a[1]), (b[0], b[1])) for a, b in value["ties"]),
        )


def default_commands(nonsilence_states: int, silence_states: int) -> list[str]:
    """Return Kaldi's topology: left to right for speech, and almost ergodic for silence."""
    lines = [f"hmm {nonsilence_states} 0.75 <nonsilence>", f"hmm {silence_states} 0.75 <silence>"]
    for source in range(1, silence_states):
        last = silence_states if source > 1 else silence_states - 1
        for target in range(2, last + 1):
            if target - source not in (0, 1):
                lines.append(f"arc {source} {target} {1 / silence_states:.3g} <silence>")
    return lines


def _probability(text: str, where: str) -> float:
    value = parse_number(text, where)
    if not 0 <= value < 1:
        raise UserError(f"{where}: a probability must be at least 0 and below 1, not {text}.")
    return value


def _left_to_right(size: int, stay: float) -> np.ndarray:
    stays = np.array([0, *[stay] * size, 0])
    return np.diag(stays) + np.diag(1 - stays[:-1], 1)


def _with_arc(matrix: np.ndarray, values: Sequence[str], where: str) -> np.ndarray:
    source = parse_count(values[0], where, 0, len(matrix) - 2)
    target = parse_count(values[1], where, 1, len(matrix) - 1)
    probability = _probability(values[2], where)
    matrix = matrix.copy()
    matrix[source, target] = 0
    if not matrix[source].any():
        raise UserError(f"{where}: state {source} needs another arc for the remaining probability.")
    matrix[source] *= (1 - probability) / matrix[source].sum()
    matrix[source, target] = probability
    return matrix
