"""Messages to the console and to the running step's log, and progress bars."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO, TypeVar

T = TypeVar("T")
NO_BARS = "ICEFALL_EXT_NO_BARS"  # set for all but one of the jobs that share a console
_logs: list[TextIO] = []


def log(message: str) -> None:
    """Write a detail to the running step's log, and not to the console."""
    for stream in _logs[-1:]:
        print(message, file=stream, flush=True)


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
    """Pass the items through, with a bar if a person is watching."""
    if not sys.stderr.isatty() or os.environ.get(NO_BARS):
        return items
    from tqdm import tqdm

    bar: Iterable[T] = tqdm(items, desc=f"  {label}", total=total, leave=False)
    return bar
