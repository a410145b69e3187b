"""Messages to the console and to the running step's log, and its progress."""

import os
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO, TypeVar

T = TypeVar("T")
NO_BARS = "ICEFALL_EXT_NO_BARS"  # set for all but one of the jobs that share a console
FIRST_REPORT, LONGEST_SILENCE = 5.0, 60.0  # seconds; the time between reports doubles
_logs: list[TextIO] = []


@dataclass(eq=False, slots=True)
class _Loop:
    label: str
    total: int
    started: float
    done: int = 0


_loops: list[_Loop] = []  # those under way, from the outermost
_asides: list[str] = []


def log(message: str) -> None:
    """Write a detail to the running step's log, and not to the console."""
    for stream in _logs[-1:]:
        stream.write(f"{message}\n")
        stream.flush()


def say(message: str) -> None:
    log(message)
    _show(message, sys.stdout)


def warn(message: str) -> None:
    log(f"warning: {message}")
    _show(f"warning: {message}", sys.stderr)


def _show(message: str, stream: TextIO) -> None:
    """Print in one write, and over any progress bar, as other jobs may share the console."""
    clear_line = "\r\033[K" if stream.isatty() else ""
    stream.write(f"{clear_line}{message}\n")
    stream.flush()


@contextmanager
def logging_to(path: Path) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", errors="backslashreplace") as stream:
        _logs.append(stream)
        try:
            yield
        finally:
            _logs.pop()


def progress(items: Iterable[T], total: int, label: str) -> Iterable[T]:
    """Pass the items through, and count them for the step's reports and for a terminal's bar."""
    items = _counted(items, total, label)
    if not _has_bars():
        return items
    from tqdm import tqdm

    bar: Iterable[T] = tqdm(items, desc=f"  {label}", total=total, leave=False)
    return bar


def _has_bars() -> bool:
    return sys.stderr.isatty() and not os.environ.get(NO_BARS)


def _counted(items: Iterable[T], total: int, label: str) -> Iterator[T]:
    _loops.append(loop := _Loop(label, total, time.monotonic()))
    try:
        for item in items:
            yield item
            loop.done += 1
    finally:
        _loops.remove(loop)


@contextmanager
def aside(activity: str) -> Iterator[None]:
    """Name the block in the step's reports, and leave its time out of their estimate."""
    started = time.monotonic()
    _asides.append(activity)
    try:
        yield
    finally:
        _asides.remove(activity)
        for loop in _loops:
            loop.started += time.monotonic() - max(started, loop.started)


@contextmanager
def reporting_progress(name: str) -> Iterator[None]:
    """Say now and then how far the block has come: in the log, and where no bar shows it."""
    started, ended = time.monotonic(), threading.Event()

    def report() -> None:
        while not ended.wait(min(max(time.monotonic() - started, FIRST_REPORT), LONGEST_SILENCE)):
            line = f"  {name}: {_state(started)}"
            log(line)
            if _asides or not (_has_bars() and _loops):
                _show(line, sys.stderr)

    (reporter := threading.Thread(target=report, daemon=True)).start()
    try:
        yield
    finally:
        ended.set()
        reporter.join()


def _state(started: float) -> str:
    """Return the time so far, each loop's count, and an estimate for the outermost loop."""
    now, loops, share = time.monotonic(), list(_loops), 0.0
    parts = [f"{_duration(now - started)} so far"]
    parts += [f"{loop.label} {loop.done} of {loop.total}" for loop in loops]
    for loop in reversed(loops):
        share = (loop.done + share) / max(loop.total, 1)
    if 0 < share < 1 and not _asides:
        parts.append(f"about {_duration((now - loops[0].started) * (1 - share) / share)} more")
    return ", ".join(parts + _asides)


def _duration(seconds: float) -> str:
    return f"{max(seconds, 1):.0f} s" if seconds < 100 else f"{seconds / 60:.0f} min"
