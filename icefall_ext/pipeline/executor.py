"""Parallel work whose results never depend on the number of jobs."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from icefall_ext.pipeline.console import progress
from icefall_ext.pipeline.options import Limits
from icefall_ext.pipeline.queues import Queue

T = TypeVar("T")
R = TypeVar("R")


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@dataclass(frozen=True)
class Executor:
    nj: Annotated[int, "Run this many jobs at once; 0 uses all cores.", Limits(0, 100_000)] = 0
    cmd: Annotated[str, "Run the jobs with run.pl, slurm.pl, queue.pl or a Dask scheduler."] = (
        "run.pl"
    )

    def __post_init__(self) -> None:
        Queue.parse(self.cmd)

    @property
    def is_local(self) -> bool:
        return Queue.parse(self.cmd).kind == "local"

    @property
    def threads(self) -> int:
        """Return the number of local threads. More than the cores would only add memory."""
        return min(self.nj or available_cores(), available_cores())

    def map(self, work: Callable[[T], R], items: Sequence[T], label: str = "") -> Iterator[R]:
        """Yield ``work(item)`` in the order of the items, with few results waiting at a time.

        The work may run in a thread or on another machine, and more than once. So it must do its
        computing without the GIL, name files by absolute paths, and only return its result.
        A label asks for a progress bar.
        """
        results = self._in_threads(work, items) if self.is_local else self._on_dask(work, items)
        return iter(progress(results, len(items), label)) if label else results

    def _in_threads(self, work: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
        from concurrent.futures import Future, ThreadPoolExecutor

        threads = min(self.threads, len(items))
        if threads <= 1:
            yield from map(work, items)
            return
        pool = ThreadPoolExecutor(threads)
        try:
            yield from _in_order(
                lambda item: pool.submit(work, item), Future.result, items, lambda: threads
            )
        finally:
            pool.shutdown(cancel_futures=True)

    def _on_dask(self, work: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
        from icefall_ext.pipeline.extras import require_extra

        queue = Queue.parse(self.cmd)
        submits = [] if queue.kind == "scheduler" else ["dask_jobqueue"]
        require_extra("cluster", "this --cmd", "dask", "distributed", *submits)
        from icefall_ext.pipeline.cluster import connect

        cluster = connect(queue, self.nj)
        return _in_order(cluster.submitter(work), cluster.result, items, lambda: cluster.width)


def _in_order(
    submit: Callable[[T], Any],
    result: Callable[[Any], R],
    items: Sequence[T],
    width: Callable[[], int],
) -> Iterator[R]:
    waiting: deque[Any] = deque()
    for item in items:
        waiting.append(submit(item))
        if len(waiting) > 2 * width():
            yield result(waiting.popleft())
    while waiting:
        yield result(waiting.popleft())


def split_by_size(sizes: Sequence[int], limit: int) -> list[range]:
    """Return runs of consecutive items of at most ``limit`` in all. A larger one stands alone."""
    runs, start, total = [], 0, 0
    for index, size in enumerate(sizes):
        if total + size > limit and index > start:
            runs.append(range(start, index))
            start, total = index, 0
        total += size
    return [*runs, range(start, len(sizes))] if len(sizes) else []
