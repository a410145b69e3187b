"""The interface between a test and its page, which never learns which stimulus a trial has."""

import secrets
import threading
from pathlib import Path
from typing import Any

import xxhash

from icefall_ext.data.facts import STAND_IN
from icefall_ext.listening.collection import Tables
from icefall_ext.listening.journal import Journal
from icefall_ext.listening.plan import CALIBRATION, audio_name
from icefall_ext.listening.provenance import CORPUS
from icefall_ext.listening.session import Event
from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import UserError, refuse

LONGEST_RESPONSE = 1e7  # seconds


class Outdated(Exception):
    """The page asks for what the trial no longer allows: a replay, or a second response."""


class Booth:
    def __init__(self, directory: Path, journal: Journal) -> None:
        self._directory, self._journal = directory, journal
        self._session = journal.session
        self._plan = plan = journal.session.plan
        self._synthetic = any(s.conditions.get(CORPUS) == STAND_IN for s in plan.stimuli)
        self._tables = Tables(directory, plan)
        self._tables.rebuild()
        self._lock = threading.RLock()
        # A tab left open from another listener or test must not answer for this one.
        self._token = secrets.token_hex(8)

    def view(self) -> dict[str, Any]:
        """Return the state that the page shows."""
        with self._lock:
            session, procedure = self._session, self._plan.procedure
            place, typed = session.place, self._plan.screen.typed
            view = {
                "ticket": self._ticket,
                "listener": session.listener,
                "instructions": self._plan.screen.instructions,
                "synthetic": self._synthetic,
                "phase": session.phase,
                "score": session.fresh_score,
                "passMark": procedure.pass_mark,
                "attemptsLeft": session.attempts_left,
            }
            if place is None:
                return view
            every = procedure.break_every
            return view | {
                "block": place.block,
                "blocks": len(self._plan.blocks),
                "trial": place.trial,
                "trials": place.trials,
                "rest": place.trial == 1 or bool(every and (place.trial - 1) % every == 0),
                "played": session.is_played,
                "gap": procedure.gap,
                "typed": typed,
                "buttons": [
                    {"label": b.label, "example": b.example, "key": b.label if typed else str(n)}
                    for n, b in enumerate(session.buttons, 1)
                ],
            }

    def calibration(self) -> bytes:
        return (self._directory / CALIBRATION).read_bytes()

    def play(self, ticket: object) -> bytes:
        """Return the current trial's audio. Each trial can be played only once."""
        with self._lock:
            event = self._event("play", ticket)
            path = self._directory / audio_name(event["stimulus"])
            audio = path.read_bytes()
            if xxhash.xxh3_128_hexdigest(audio) != self._plan.stimuli[event["stimulus"]].digest:
                raise UserError(f"{path} has changed since the test was prepared. Restore it.")
            self._journal.record(event)
            return audio

    def respond(self, ticket: object, choice: object, seconds: object) -> dict[str, Any]:
        """Store a response, and return the next view.

        ``choice`` is a button's index. An interrupted trial has no response time, and no choice if
        the listener did not hear it.
        """
        with self._lock:
            event, buttons = self._event("response", ticket), self._session.buttons
            timed = isinstance(seconds, int | float) and 0 <= seconds < LONGEST_RESPONSE
            if type(choice) is int and 0 <= choice < len(buttons) and (timed or seconds is None):
                event |= {"response": buttons[choice].response, "button": choice + 1}
            elif choice is None and seconds is None:
                event |= {"response": None, "button": None}
            else:
                raise ValueError("no such choice or time")
            self._journal.record({**event, "seconds": seconds})
            try:
                self._tables.update(self._session)
            except (OSError, UserError) as error:
                console.warn(f"the response is saved, but the table lags behind: {error}")
            if self._session.phase in ("done", "failed"):
                outcome = "finished" if self._session.phase == "done" else "missed the pass mark"
                console.say(f"{self._session.listener} has {outcome}. Ctrl-C stops the server.")
            return self.view()

    def close(self) -> None:
        """Wait for a response that is being saved, and take no other."""
        with self._lock:
            self._token = secrets.token_hex(8)

    @property
    def _ticket(self) -> str:
        return f"{self._token}-{self._session.turn}"

    def _event(self, name: str, ticket: object) -> Event:
        place = self._session.place
        if ticket != self._ticket or place is None:
            raise Outdated
        utterance = self._plan.stimuli[place.stimulus].utterance
        event = {"event": name, "stimulus": place.stimulus, "utterance": utterance}
        if not self._session.allows(event):
            raise Outdated
        return event


def require_audio(directory: Path, stimuli: int) -> None:
    names = [CALIBRATION, *map(audio_name, range(stimuli))]
    refuse([name for name in names if not (directory / name).is_file()], f"{directory} lacks:")
