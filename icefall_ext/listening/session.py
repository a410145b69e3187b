"""One listener's progress through a test, which follows from the plan and the events so far."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeVar

from icefall_ext.listening.plan import PRACTICE, Button, Plan

T = TypeVar("T")
Event = dict[str, Any]
Phase = Literal["practice", "failed", "test", "done"]


class Place(NamedTuple):
    """A stimulus's place in one listener's order. The block and the trial in it count from 1."""

    stimulus: int
    block: int
    trial: int
    trials: int


@dataclass
class Sound:
    """The sound that was played last, which is the only one that can be answered."""

    stimulus: int
    turn: int
    buttons: list[Button]
    page: str | None  # the page that asked for it
    answer: Event | None = None


class Session:
    def __init__(self, plan: Plan, listener: str) -> None:
        self.plan, self.listener = plan, listener
        members = defaultdict(list)
        for number, stimulus in enumerate(plan.stimuli):
            members[stimulus.block].append(number)
        self._practice = members[PRACTICE]
        blocks = list(range(1, len(plan.blocks) + 1))
        if first := plan.procedure.shuffle_blocks_from:
            blocks[first - 1 :] = self._shuffled(blocks[first - 1 :], "blocks")
        self.order = [
            place
            for position, block in enumerate(blocks, 1)
            for place in self._places(members[block], position, "stimuli")
        ]
        self.answers: list[Event] = []  # to the test's trials, in their order
        self.scores: list[float] = []  # of all finished practice rounds, in percent
        self.turn = 0  # changes whenever the current trial does
        self._played: set[int] = set()  # and not answered
        self.last_sound: Sound | None = None
        self._round: list[Place] = []  # what is left of a practice round
        self._correct = self._attempts = self._scored_at = 0
        self._passed = True
        self._demand_practice()

    def _shuffled(self, items: Iterable[T], *purpose: object, key: Callable = str) -> list[T]:
        """Shuffle by a hash, as stored responses need an order that ``random`` does not promise."""
        prefix = "\n".join(map(str, [self.plan.procedure.seed, self.listener, *purpose]))
        return sorted(items, key=lambda x: hashlib.sha256(f"{prefix}\n{key(x)}".encode()).digest())

    def _places(self, stimuli: list[int], block: int, *purpose: object) -> list[Place]:
        ordered = self._shuffled(stimuli, *purpose)
        return [Place(number, block, n, len(ordered)) for n, number in enumerate(ordered, 1)]

    def _demand_practice(self) -> None:
        if self._practice:
            self._attempts, self._passed = 0, False
            self._start_round()

    def _start_round(self) -> None:
        self._round = self._places(self._practice, PRACTICE, "practice", self.turn)
        self._played -= set(self._practice)
        self._correct = 0

    @property
    def phase(self) -> Phase:
        if len(self.answers) == len(self.order):
            return "done"
        return "test" if self._passed else "practice" if self._round else "failed"

    @property
    def place(self) -> Place | None:
        """The place of the current trial, if there is one."""
        if self.phase == "test":
            return self.order[len(self.answers)]
        return self._round[0] if self.phase == "practice" else None

    @property
    def is_played(self) -> bool:
        return self.place is not None and self.place.stimulus in self._played

    @property
    def open_trial(self) -> int | None:
        """The test's stimulus that was played and not answered, even if practice has come since."""
        if self.phase == "done":
            return None
        stimulus = self.order[len(self.answers)].stimulus
        return stimulus if stimulus in self._played else None

    @property
    def attempts_left(self) -> int:
        return self.plan.procedure.practice_attempts - self._attempts

    @property
    def fresh_score(self) -> float | None:
        """The score of the practice round that has just ended, until the next response."""
        return self.scores[-1] if self._attempts and self._scored_at == self.turn else None

    @property
    def buttons(self) -> list[Button]:
        """The buttons as shown. Their order depends on the turn, and never on the stimulus."""
        if self.place is None:
            return []
        buttons = self.plan.screen.buttons[self.plan.stimuli[self.place.stimulus].closed_set]
        if self.plan.screen.shuffled:
            return self._shuffled(buttons, "buttons", self.turn, key=lambda b: b.response)
        return buttons

    def allows(self, event: Event) -> bool:
        if event["event"] == "practice":
            return bool(self._practice)
        if event["event"] == "response" and event["stimulus"] == self.open_trial:
            return True
        if self.place is None or event["stimulus"] != self.place.stimulus:
            return False
        return event["event"] == ("response" if self.is_played else "play")

    def apply(self, event: Event) -> None:
        """Advance by an event that ``allows`` has accepted."""
        if event["event"] == "play":
            self._played.add(event["stimulus"])
            self.last_sound = Sound(event["stimulus"], self.turn, self.buttons, event.get("page"))
            return
        if event["event"] == "practice":
            self.turn += 1
            self._demand_practice()
            return
        is_of_test = event["stimulus"] == self.open_trial
        self._played.remove(event["stimulus"])
        if self.last_sound and self.last_sound.stimulus == event["stimulus"]:
            self.last_sound.answer = event
        else:  # Other sounds came between, so this can be no answer to it.
            event = {**event, "response": None, "button": None, "seconds": None}
        if is_of_test:
            self.answers.append(event)
            if self._passed:  # A late answer leaves the practice round's trial as it is.
                self.turn += 1
            return
        self.turn += 1
        self._correct += event["response"] == self.plan.stimuli[event["stimulus"]].presented
        del self._round[0]
        if not self._round:
            self._score_round()

    def _score_round(self) -> None:
        self.scores.append(100 * self._correct / len(self._practice))
        self._scored_at = self.turn
        self._attempts += 1
        self._passed = self.scores[-1] >= self.plan.procedure.pass_mark
        if not self._passed and self.attempts_left:
            self._start_round()
