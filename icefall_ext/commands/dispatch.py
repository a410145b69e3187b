"""Run one command of the table: parse its arguments, call it, and report its errors."""

import ctypes
import gc
import inspect
import os
import re
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Annotated

from icefall_ext.commands.arguments import FILES, Signature, describe, parse, wants_help
from icefall_ext.commands.kaldi_options import FRONT_ENDS, KALDI_OPTIONS
from icefall_ext.commands.table import COMMANDS
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.installation import ROOT
from icefall_ext.pipeline.step import invocation

JOURNAL = "ICEFALL_EXT_JOURNAL"
# Kaldi's scripts read these files unless they are given another, and its recipes rely on that.
DEFAULT_CONFIGS = {"make-mfcc": "conf/mfcc.conf", "make-fbank": "conf/fbank.conf"}


@contextmanager
def errors_reported() -> Iterator[None]:
    """End the process with one line for any error that is not the program's own."""
    try:
        yield
        sys.stdout.flush()
    except UserError as error:
        sys.exit(f"error: {error}")
    except BrokenPipeError:
        os._exit(141)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        sys.exit(f"error: {place}{error.strerror or error}.")
    except KeyboardInterrupt:
        print("\ninterrupted; run the same command to go on", file=sys.stderr)
        sys.exit(130)
    gc.freeze()  # This spares the collection at exit.


def die_with_parent() -> None:
    """Without this, a step would go on, and hold the work directory, after a kill of run.sh."""
    set_parent_death_signal = 1
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(set_parent_death_signal, signal.SIGKILL)


def function_of(name: str) -> Callable[..., None]:
    if name not in COMMANDS:
        raise UserError(f"there is no command '{name}'. See icefall-ext --help.")
    module = import_module(f"icefall_ext.{COMMANDS[name]}")
    return getattr(module, name.replace("-", "_"))


def run_command(name: str, arguments: list[str]) -> None:
    function = function_of(name)
    signature = Signature(function, arguments)
    program = f"icefall-ext {name}"
    force = Annotated[bool, "Run even if the output is up to date."]
    declared = {**signature.options, "force": (force, False)}
    if wants_help(arguments):
        options = describe(declared | FILES)
        print(signature.usage(program), inspect.getdoc(function), options, sep="\n\n")
        return
    # A recipe hands these to all of its steps.
    inherited = [
        f"--{option}={value}"
        for option in ("nj", "cmd", "seed", "engine", "force")
        if option in declared and (value := os.environ.get(f"ICEFALL_EXT_{option.upper()}"))
    ]
    has_file = any(re.match("--((mfcc|fbank)[-_])?config|--settings", word) for word in arguments)
    if not has_file and Path(DEFAULT_CONFIGS.get(name, "")).is_file():
        inherited.append(f"--config={DEFAULT_CONFIGS[name]}")
    front_end = getattr(signature.groups.get("front_end"), "name", "")
    kaldi = FRONT_ENDS.get(front_end) or KALDI_OPTIONS.get(name)
    values, positionals = parse([*inherited, *arguments], declared | signature.settable, kaldi)
    invocation.command = [str(ROOT / "utils/icefall-ext"), name, *inherited, *arguments]
    invocation.force = values.pop("force", False)
    if journal := os.environ.get(JOURNAL):
        folder = os.path.relpath(Path.cwd(), Path(journal).parents[2])
        invocation.journal = Path(journal), [folder, name, *arguments]
    signature.call(program, values, positionals)
