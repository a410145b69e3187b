"""The collection of the listeners' stored responses into the table of trials."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from icefall_ext.data.utterance import Utterance
from icefall_ext.listening.journal import journals, replay
from icefall_ext.listening.options import RESPONSES
from icefall_ext.listening.plan import Plan
from icefall_ext.listening.session import Session
from icefall_ext.pipeline.files import replace_bytes
from icefall_ext.scoring.trials import (
    ORIGINAL,
    SIGNAL,
    TRIAL_COLUMNS,
    TRIALS,
    trials_of,
    write_trial_table,
)

OWN_COLUMNS = ("block", "trial", "response_time", "interrupted", "time")


class Tables:
    """Writes trials.tsv from one part per listener, so that a response rewrites only that part."""

    def __init__(self, directory: Path, plan: Plan) -> None:
        self._directory, self._plan = directory, plan
        names = dict.fromkeys(name for stimulus in plan.stimuli for name in stimulus.conditions)
        self._defaults = dict.fromkeys(names, "") | {SIGNAL: ORIGINAL, "snr": "clean"}
        self._conditions: dict[int, dict[str, str]] = {}

    def rebuild(self) -> list[Session]:
        with self._locked():
            sessions = [replay(path, self._plan) for path in journals(self._directory)]
            for session in sessions:
                self._write_part(session)
            self._join()
        return sessions

    def update(self, session: Session) -> None:
        with self._locked():
            self._write_part(session)
            self._join()

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """Hold a lock against the servers of other listeners."""
        (self._directory / RESPONSES).mkdir(exist_ok=True)
        with (self._directory / RESPONSES / ".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def _part(self, listener: str) -> Path:
        return self._directory / RESPONSES / f".{listener}.tsv"

    def _conditions_of(self, number: int) -> dict[str, str]:
        """Return a stimulus's conditions, with the same columns for all stimuli."""
        if number not in self._conditions:
            conditions = self._defaults | self._plan.stimuli[number].conditions
            self._conditions[number] = {
                f"stimulus_{name}" if name in OWN_COLUMNS else name: value
                for name, value in conditions.items()
            }
        return self._conditions[number]

    def _write_part(self, session: Session) -> None:
        utterances, presented, answered = [], [], []
        for trial, event in enumerate(session.answers, 1):
            if event["response"] is None:
                continue
            stimulus, seconds = self._plan.stimuli[event["stimulus"]], event["seconds"]
            own = (
                self._plan.blocks[stimulus.block - 1],
                str(trial),
                "" if seconds is None else f"{seconds:.3f}",
                "true" if seconds is None else "false",
                event["time"],
            )
            utterance = Utterance(stimulus.utterance, None, stimulus.speaker)
            utterance.gender = stimulus.gender or ""
            utterance.conditions = self._conditions_of(event["stimulus"]).copy()
            utterance.conditions.update(zip(OWN_COLUMNS, own, strict=True))
            utterances.append(utterance)
            presented.append(stimulus.presented)
            answered.append(event["response"])
        part = self._part(session.listener)
        partial = part.with_suffix(".partial")
        write_trial_table(partial, trials_of(session.listener, {}, utterances, presented, answered))
        partial.replace(part)

    def _join(self) -> None:
        header, bodies = "\t".join(TRIAL_COLUMNS).encode(), []
        for journal in journals(self._directory):
            if not (part := self._part(journal.stem)).exists():
                self._write_part(replay(journal, self._plan))
            first, _, body = part.read_bytes().partition(b"\n")
            if body:
                header = first
                bodies.append(body)
        replace_bytes(self._directory / TRIALS, b"".join([header, b"\n", *bodies]))


def progress_rows(sessions: list[Session]) -> list[list[str]]:
    rows = [["listener", "phase", "practice", "answered", "unheard", "of", "correct"]]
    for session in sessions:
        answered = [event for event in session.answers if event["response"] is not None]
        stimuli = session.plan.stimuli
        correct = sum(e["response"] == stimuli[e["stimulus"]].presented for e in answered)
        rounds = [f"{score:.1f}%" for score in session.scores]
        if session.phase == "practice" and (place := session.place):
            rounds.append(f"{place.trial - 1} of {place.trials} answered")
        practice = ", ".join(rounds)
        counts = len(answered), len(session.answers) - len(answered), len(session.order)
        accuracy = f"{100 * correct / len(answered):.1f}%" if answered else ""
        rows.append([session.listener, session.phase, practice, *map(str, counts), accuracy])
    return rows
