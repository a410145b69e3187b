"""The meaning of ``--cmd``: this machine, a Slurm or Grid Engine queue, or a Dask scheduler."""

import re
import shlex
from dataclasses import dataclass
from pathlib import PurePath

from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.files import parse_count

DEFAULT_JOBS = 4
QUEUES = {"slurm.pl": "slurm", "queue.pl": "sge"}
# Kaldi's options, and ours for the address at which workers reach the recipe's machine.
OPTIONS = ("--mem", "--num-threads", "--time", "--gpu", "--max-jobs-run", "--interface", "--host")


@dataclass(frozen=True)
class Queue:
    kind: str  # local, scheduler, slurm or sge
    address: str = ""
    memory: str = "4G"
    threads: int = 1
    time: str = "04:00:00"
    gpus: int = 0
    most_jobs: int = 0
    interface: str | None = None
    host: str | None = None
    directives: tuple[str, ...] = ()  # passed on to sbatch or qsub

    @classmethod
    def parse(cls, cmd: str) -> "Queue":
        try:
            program, *words = shlex.split(cmd) or ["run.pl"]
        except ValueError as error:
            raise UserError(f"--cmd '{cmd}': {error}.") from None
        if re.fullmatch(r"(tcp|tls)://\S+:\d+", program) and not words:
            return cls("scheduler", program)
        name = PurePath(program).name
        if name == "run.pl":
            return cls("local")
        if name not in QUEUES:
            raise UserError(
                f"--cmd '{cmd}': expected run.pl, slurm.pl or queue.pl with their options, "
                "or a scheduler's address such as tcp://head:8786."
            )
        values, directives = {}, []
        for option in _options(words, cmd):
            flag, _, attached = option[0].partition("=")
            if flag == "--config":
                raise UserError(
                    "--cmd: Kaldi's queue configuration files are not read. Give their options "
                    "directly, as in 'slurm.pl --mem 4G -p long'."
                )
            if flag in OPTIONS:
                values[flag] = attached or " ".join(option[1:])
            else:
                directives.append(shlex.join(option))
        if not re.fullmatch(
            r"\d+(\.\d+)?[MGT]B?", memory := values.get("--mem", cls.memory).upper()
        ):
            raise UserError(f"--cmd: --mem takes a size such as 500M or 4G, not '{memory}'.")
        return cls(
            QUEUES[name],
            memory=memory,
            threads=parse_count(values.get("--num-threads", "1"), "--cmd: --num-threads", 1, 1024),
            time=values.get("--time", cls.time),
            gpus=parse_count(values.get("--gpu", "0"), "--cmd: --gpu"),
            most_jobs=parse_count(values.get("--max-jobs-run", "0"), "--cmd: --max-jobs-run"),
            interface=values.get("--interface"),
            host=values.get("--host"),
            directives=tuple(directives),
        )


def _options(words: list[str], cmd: str) -> list[list[str]]:
    """Return each flag with the values that follow it."""
    options: list[list[str]] = []
    for word in words:
        if word.startswith("-"):
            options.append([word])
        elif options:
            options[-1].append(word)
        else:
            raise UserError(f"--cmd '{cmd}': expected an option, found '{word}'.")
    return options
