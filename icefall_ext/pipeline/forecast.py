"""An early word on how long a job will take, and how much it will write."""

import time
from collections.abc import Callable

from icefall_ext.pipeline import console

SAMPLE_SECONDS = 4.0
LONG_SECONDS = 30.0


class Forecast:
    """It extrapolates a job of equal parts. The first is not timed, as it includes compiling."""

    def __init__(self, parts: int, clock: Callable[[], float] = time.monotonic) -> None:
        self._parts, self._clock = parts, clock
        self._done = self._bytes = 0
        self._started, self._said = 0.0, False

    def advance(self, written: int = 0) -> None:
        self._done += 1
        self._bytes += written
        if self._done == 1:
            self._started = self._clock()
        elapsed = self._clock() - self._started
        if self._said or self._done == 1 or elapsed < SAMPLE_SECONDS:
            return
        self._said = True
        remaining = elapsed / (self._done - 1) * (self._parts - self._done)
        megabytes = self._bytes / self._done * self._parts / 1e6
        if remaining > LONG_SECONDS:
            disk = f", and write {megabytes:.0f} MB" if self._bytes else ""
            console.say(f"  this will take about {remaining / 60:.1f} minutes more{disk}")
