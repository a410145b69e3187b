"""What the benchmarks share: whole processes, timed by the wall clock."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from icefall_ext.pipeline.installation import ROOT
from icefall_ext.report.text import aligned

Command = Sequence[object]


def run(*commands: Command, cwd: Path | None = None, env: dict[str, str] | None = None) -> str:
    """Run the commands side by side, and return what the last one printed."""
    processes = [
        subprocess.Popen(
            list(map(str, command)),
            cwd=cwd,
            env={**os.environ, **(env or {})},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        for command in commands
    ]
    for command, process in zip(commands, processes, strict=True):
        output = process.communicate()[0]
        if process.returncode:
            sys.exit(f"{' '.join(map(str, command))} failed:\n{output[-3000:]}")
    return output


def ours(script: str, *arguments: str | Path | int, cwd: Path | None = None) -> str:
    return run([ROOT / script, *arguments], cwd=cwd)


def seconds(work: Callable[..., object], *arguments: object, **keywords: object) -> float:
    start = time.perf_counter()
    work(*arguments, **keywords)
    return time.perf_counter() - start


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float  # of the largest process


def measured(line: str, folder: Path) -> Cost:
    timed = ["/usr/bin/time", "-f", "%e %U %S %M", "bash", "-c", f"set -e; {line}"]
    clock, user, system, kilobytes = map(float, run(timed, cwd=folder).split()[-4:])
    return Cost(clock, user + system, kilobytes / 1024)


def print_table(table: list[list[str]]) -> None:
    print("\n".join(aligned(table)), flush=True)


def print_ratios(peer: str, rows: Sequence[tuple[str, float, float]]) -> None:
    table = [["job", f"{peer} s", "icefall-ext s", "ratio"]]
    table += [[job, f"{a:.1f}", f"{b:.2f}", f"{a / b:.1f}"] for job, a, b in rows]
    print_table(table)
