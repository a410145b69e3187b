"""Commands side by side, such as those of one ``for_each`` in a recipe."""

import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, NoReturn

from icefall_ext.pipeline.console import NO_BARS, say
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.executor import Executor
from icefall_ext.pipeline.queues import DEFAULT_JOBS


class Call(NamedTuple):
    words: list[str]
    environment: dict[str, str]


Job = Sequence[Call]  # They run in turn.


def run_jobs(script: str, *items: str, executor: Executor = Executor()) -> None:
    """Run bash code once for each item, which it gets as $1, side by side."""
    jobs = [[Call(["bash", "-c", script, "job", item], {})] for item in items]
    if failed := side_by_side(jobs, executor, lambda call: os.execvp("bash", call.words)):
        raise UserError(f"the job for '{failed.words[-1]}' failed, as it says above.")


def side_by_side(
    jobs: Sequence[Job], executor: Executor, become: Callable[[Call], NoReturn]
) -> Call | None:
    """Run the jobs, and return the first call that failed. ``become`` runs one in a fork.

    On a cluster, fewer jobs than workers run in turn, so that each can use all the workers.
    """
    if executor.is_local:
        width = min(executor.threads, len(jobs))
        # Twice a job's share of the cores keeps them busy when its neighbours finish first.
        threads = min(executor.threads, max(2 * executor.threads // len(jobs), 1))
        return _in_forks(jobs, width, {"ICEFALL_EXT_NJ": str(threads)}, become)
    if len(jobs) < (executor.nj or DEFAULT_JOBS):
        return _in_forks(jobs, 1, {}, become)
    return _on_workers(jobs, executor)


def _in_forks(
    jobs: Sequence[Job], width: int, shared: dict[str, str], become: Callable[[Call], NoReturn]
) -> Call | None:
    """A fork spares each step the start of Python, which is most of an up-to-date step's time."""
    waiting, free = list(jobs), list(range(width))
    running: dict[int, tuple[Job, int]] = {}
    failed = None
    while running or (waiting and not failed):
        while waiting and free and not failed:
            job, lane = waiting.pop(0), free.pop()
            sys.stdout.flush()
            if not (process := os.fork()):
                os.environ.update(shared | job[0].environment | ({NO_BARS: "1"} if lane else {}))
                become(job[0])
            running[process] = job, lane
        process, status = os.wait()
        job, lane = running.pop(process)
        free.append(lane)
        if status:
            failed = failed or job[0]
        elif job[1:]:
            waiting.insert(0, job[1:])
    return failed


def _on_workers(jobs: Sequence[Job], executor: Executor) -> Call | None:
    folder = Path.cwd()
    passed = {k: v for k, v in os.environ.items() if k.startswith("ICEFALL_EXT_") or k == "PATH"}
    passed |= {"ICEFALL_EXT_CMD": "run.pl", "ICEFALL_EXT_NJ": "1"}

    def run(job: Job) -> tuple[Call | None, bytes]:
        output = b""
        for call in job:
            done = subprocess.run(
                call.words,
                cwd=folder,
                env={**os.environ, **passed, **call.environment},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
            )
            output += done.stdout
            if done.returncode:
                return call, output
        return None, output

    for failed, output in executor.map(run, jobs, "jobs"):
        if output:
            say(output.decode(errors="replace").rstrip())
        if failed:
            return failed
    return None
