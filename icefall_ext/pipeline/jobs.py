"""Shell jobs side by side, such as the cells of a recipe's grid."""

import os
import subprocess
from pathlib import Path

from icefall_ext.pipeline.console import NO_BARS, say
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.executor import Executor


def run_jobs(script: str, *items: str, executor: Executor = Executor()) -> None:
    """Run bash code once for each item, which it gets as $1."""
    folder, local = Path.cwd(), executor.is_local
    passed = {k: v for k, v in os.environ.items() if k.startswith("ICEFALL_EXT_") or k == "PATH"}
    # A job keeps to its machine, and to its share of the cores.
    cores = executor.threads if local else 1
    passed |= {"ICEFALL_EXT_CMD": "run.pl", "ICEFALL_EXT_NJ": str(max(cores // len(items), 1))}

    def run(job: tuple[int, str]) -> tuple[int, bytes]:
        done = subprocess.run(
            ["bash", "-c", script, "job", job[1]],
            cwd=folder,
            env={**os.environ, **passed, NO_BARS: "1" * bool(job[0] % cores)},
            stdin=subprocess.DEVNULL,
            # A local job shares our console, and our lock on the work directory.
            stdout=None if local else subprocess.PIPE,
            stderr=None if local else subprocess.STDOUT,
            close_fds=not local,
        )
        return done.returncode, done.stdout or b""

    results = executor.map(run, list(enumerate(items)), "" if local else "jobs")
    for item, (status, output) in zip(items, results, strict=True):
        if output:
            say(output.decode(errors="replace").rstrip())
        if status:
            raise UserError(f"the job for '{item}' failed, as it says above.")
