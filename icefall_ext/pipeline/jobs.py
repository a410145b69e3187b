"""Shell jobs side by side, such as the cells of a recipe's grid."""

import os
import subprocess
import sys
from pathlib import Path

from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.executor import Executor, available_cores


def run_jobs(script: str, *items: str, executor: Executor = Executor()) -> None:
    """Run bash code once for each item, which it gets as $1. The output comes in order."""
    folder = Path.cwd()
    passed = {k: v for k, v in os.environ.items() if k.startswith("ICEFALL_EXT_") or k == "PATH"}
    # A job keeps to its machine, and to its share of the cores.
    cores = max((executor.nj or available_cores()) // len(items), 1) if executor.is_local else 1
    passed |= {"ICEFALL_EXT_CMD": "run.pl", "ICEFALL_EXT_NJ": str(cores)}

    def run(item: str) -> tuple[int, bytes]:
        done = subprocess.run(
            ["bash", "-c", script, "job", item],
            cwd=folder,
            close_fds=not executor.is_local,  # a local job shares the lock on the work directory
            env={**os.environ, **passed},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        return done.returncode, done.stdout

    for item, (status, output) in zip(items, executor.map(run, items, "cells"), strict=True):
        if sys.stderr.isatty():
            print("\r\033[K", end="", file=sys.stderr)  # the progress bar's line
        print(
            output.decode(errors="replace"),
            end="",
            file=sys.stderr if status else sys.stdout,
            flush=True,
        )
        if status:
            raise UserError(f"the job for '{item}' failed, as it says above.")
