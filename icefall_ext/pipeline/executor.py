"""Parallel work whose results never depend on the number of jobs."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal, TypeVar

from icefall_ext.pipeline.console import progress
from icefall_ext.pipeline.options import Limits

T = TypeVar("T")
R = TypeVar("R")


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@dataclass(frozen=True)
class Executor:
    nj: Annotated[int, "parallel jobs; 0 means the cores available", Limits(0, 100_000)] = 0
    cmd: Annotated[Literal["run.pl"], "where jobs run: run.pl is this machine"] = "run.pl"

    def map(self, work: Callable[[T], R], items: Sequence[T], label: str = "") -> Iterator[R]:
        """``work(item)`` in the order of the items, with few results waiting at a time.

        Jobs are threads, so the work should be in kernels or libraries that release the GIL.
        A label asks for a progress bar.
        """
        results = self._ordered(work, items)
        return iter(progress(results, len(items), label)) if label else results

    def _ordered(self, work: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
        from concurrent.futures import Future, ThreadPoolExecutor

        # Jobs beyond the cores would add memory and no speed.
        threads = min(self.nj or available_cores(), available_cores(), len(items))
        if threads <= 1:
            yield from map(work, items)
            return
        pool = ThreadPoolExecutor(threads)
        waiting: deque[Future[R]] = deque()
        try:
            for item in items:
                waiting.append(pool.submit(work, item))
                if len(waiting) > 2 * threads:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)


def split_by_size(sizes: Sequence[int], limit: int) -> list[range]:
    """Runs of consecutive items of at most ``limit`` in all; a larger item stands alone."""
    runs, start, total = [], 0, 0
    for index, size in enumerate(sizes):
        if total + size > limit and index > start:
            runs.append(range(start, index))
            start, total = index, 0
        total += size
    return [*runs, range(start, len(sizes))] if len(sizes) else []
