"""A listener's stored responses: ``responses/NAME.jsonl``, which only ever grows.

The first line says whose they are and to which test. Every other line is an event.
"""

import fcntl
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timezone
from io import FileIO
from pathlib import Path

import xxhash

from icefall_ext.listening.options import PLAN, RESPONSES
from icefall_ext.listening.plan import Plan
from icefall_ext.listening.session import Event, Session
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.files import to_nfc

FORMAT_VERSION = 1


def journals(directory: Path) -> list[Path]:
    return sorted((directory / RESPONSES).glob("[!.]*.jsonl"))


def _whole_lines(content: bytes) -> bytes:
    """Drop a last line that a crash cut off, before the page was told that it is saved."""
    return content[: content.rfind(b"\n") + 1]


def replay(path: Path, plan: Plan) -> Session:
    """Return the session that follows from a journal's events."""
    session = Session(plan, to_nfc(path.stem))
    for number, line in enumerate(_whole_lines(path.read_bytes()).splitlines(), 1):
        try:
            entry = json.loads(line)
            if number == 1:
                _check_header(entry, path, session)
            elif session.allows(entry):
                session.apply(entry)
            else:
                raise ValueError("it does not follow from the lines before it")
        except (ValueError, KeyError, TypeError) as error:
            raise UserError(
                f"{path}:{number}: the line is damaged ({error}). Restore it."
            ) from None
    return session


def _check_header(header: Event, path: Path, session: Session) -> None:
    if header["format_version"] != FORMAT_VERSION:
        raise UserError(
            f"{path} has format version {header['format_version']}, and this release reads "
            f"version {FORMAT_VERSION}. Upgrade icefall-ext."
        )
    if header["test"] != session.plan.digest:
        raise UserError(f"{path} answers another test. Put it beside the {PLAN} that it had.")
    if header["listener"] != session.listener:
        raise UserError(f"{path} was renamed. Name it {header['listener']}.jsonl again.")


class Journal:
    """A session whose events reach the disk before they count."""

    def __init__(self, path: Path, stream: FileIO, plan: Plan) -> None:
        self.path, self._stream = path, stream
        self.session = replay(path, plan)
        self._size = len(_whole_lines(path.read_bytes()))
        if not self._size:
            listener = self.session.listener
            self._append(
                {"format_version": FORMAT_VERSION, "listener": listener, "test": plan.digest}
            )
            for folder in path.parents[:2]:
                descriptor = os.open(folder, os.O_RDONLY)
                os.fsync(descriptor)
                os.close(descriptor)
        # The first line has the listener, the test and the time at which they began.
        self.identity = xxhash.xxh3_64_hexdigest(path.read_bytes().partition(b"\n")[0])

    def record(self, event: Event) -> None:
        self.session.apply(self._append(event))

    def _append(self, entry: Event) -> Event:
        entry = {**entry, "time": datetime.now(timezone.utc).isoformat(timespec="milliseconds")}
        line = unwritten = json.dumps(entry, ensure_ascii=False).encode() + b"\n"
        self._stream.truncate(self._size)  # what a failed write left
        while unwritten:
            unwritten = unwritten[self._stream.write(unwritten) :]
        os.fsync(self._stream.fileno())
        self._size += len(line)
        return entry


@contextmanager
def open_journal(directory: Path, plan: Plan, listener: str) -> Iterator[Journal]:
    listener = to_nfc(listener)
    if not re.fullmatch(r"\w([\w .-]{0,48}\w)?", listener):
        raise UserError(
            f"'{listener}' cannot name a listener. Use up to 50 letters and digits, "
            "with spaces, dots or hyphens only between them."
        )
    path = directory / RESPONSES / f"{listener}.jsonl"
    for other in journals(directory):
        if (name := to_nfc(other.stem)) != listener and name.lower() == listener.lower():
            raise UserError(f"there is a listener '{name}'. Spell it so, or choose another name.")
    path.parent.mkdir(exist_ok=True)
    with path.open("ab", buffering=0) as stream:
        try:
            fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(f"another process is serving {listener}. Use its page.") from None
        yield Journal(path, stream, plan)
