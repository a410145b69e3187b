"""The interface between a test and its page, which never learns which stimulus a trial has."""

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


class Closed(Exception):
    """The server is stopping, so the page must keep its response for the next one."""


class Booth:
    def __init__(self, directory: Path, journal: Journal) -> None:
        self._directory, self._journal = directory, journal
        self._session = journal.session
        self._plan = plan = journal.session.plan
        self._synthetic = any(s.conditions.get(CORPUS) == STAND_IN for s in plan.stimuli)
        sound = self._session.last_sound
        if sound and sound.stimulus != self._session.open_trial:
            self._skip_open_trial()
        self._tables = Tables(directory, plan)
        self._tables.rebuild()
        self._lock = threading.RLock()
        self._is_closed = False

    def view(self) -> dict[str, Any]:
        """Return the state that the page shows."""
        with self._lock:
            session, procedure = self._session, self._plan.procedure
            place, typed = session.place, self._plan.screen.typed
            view = {
                "ticket": self._ticket(session.turn),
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

    def play(self, ticket: object, page: object = None) -> bytes:
        """Return the current trial's audio, which only one page gets.

        That page may ask again, as it does if the sound never reached it.
        """
        with self._lock:
            self._require_open()
            session, sound = self._session, self._session.last_sound
            if ticket != self._ticket(session.turn):
                raise Outdated
            if session.phase == "practice":
                self._skip_open_trial()
            is_repeat = session.is_played
            if session.place is None or (is_repeat and not (page and sound and sound.page == page)):
                raise Outdated
            stimulus = session.place.stimulus
            path = self._directory / audio_name(stimulus)
            audio = path.read_bytes()
            if xxhash.xxh3_128_hexdigest(audio) != self._plan.stimuli[stimulus].digest:
                raise UserError(f"{path} has changed since the test was prepared. Restore it.")
            if not is_repeat:
                self._journal.record({**self._event("play", stimulus), "page": page})
            return audio

    def respond(self, ticket: object, choice: object, seconds: object) -> dict[str, Any]:
        """Store a response to the last sound, and return the next view.

        ``choice`` is a button's index. An interrupted trial has no response time, and no choice if
        the listener did not hear it. A response that is sent twice is stored once.
        """
        with self._lock:
            self._require_open()
            sound = self._session.last_sound
            if sound is None or ticket != self._ticket(sound.turn):
                raise Outdated
            event, buttons = self._event("response", sound.stimulus), sound.buttons
            timed = isinstance(seconds, int | float) and 0 <= seconds < LONGEST_RESPONSE
            if type(choice) is int and 0 <= choice < len(buttons) and (timed or seconds is None):
                event |= {"response": buttons[choice].response, "button": choice + 1}
            elif choice is None and seconds is None:
                event |= {"response": None, "button": None}
            else:
                raise ValueError("no such choice or time")
            if sound.answer and sound.answer["button"] == event["button"]:
                return self.view()
            if not self._session.allows(event):
                raise Outdated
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
            self._is_closed = True

    def _require_open(self) -> None:
        if self._is_closed:
            raise Closed

    def _ticket(self, turn: int) -> str:
        """Name a trial in a way that outlasts a restart, and fits no other listener or test."""
        return f"{self._journal.identity}-{turn}"

    def _event(self, name: str, stimulus: int) -> Event:
        utterance = self._plan.stimuli[stimulus].utterance
        return {"event": name, "stimulus": stimulus, "utterance": utterance}

    def _skip_open_trial(self) -> None:
        """Count the test's unanswered trial as unheard, since practice comes between."""
        if (stimulus := self._session.open_trial) is not None:
            unheard = dict.fromkeys(["response", "button", "seconds"])
            self._journal.record(self._event("response", stimulus) | unheard)


def require_audio(directory: Path, stimuli: int) -> None:
    names = [CALIBRATION, *map(audio_name, range(stimuli))]
    refuse([name for name in names if not (directory / name).is_file()], f"{directory} lacks:")
