"""``icefall-ext COMMAND``: find the command, parse its arguments, and report its errors."""

import ctypes
import gc
import os
import signal
import sys
from importlib import import_module
from pathlib import Path
from typing import Annotated

from icefall_ext import __version__
from icefall_ext.commands.arguments import Signature, describe, parse, wants_help
from icefall_ext.commands.table import COMMANDS
from icefall_ext.pipeline.errors import UserError


def main() -> None:
    # Jobs are threads with one BLAS thread each, which also fixes the order of every sum.
    for variable in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS"):
        os.environ[variable] = "1"
    # Manifests make millions of small objects without cycles; collecting would triple the time.
    gc.set_threshold(1_000_000)
    if sys.platform == "linux":
        library = ctypes.CDLL(None)
        _reuse_freed_memory(library)
        if "ICEFALL_EXT_SEED" in os.environ:
            _die_with_the_recipe(library)
    try:
        dispatch(sys.argv[1:])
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
    gc.freeze()  # spares the collection at exit


def _reuse_freed_memory(library: ctypes.CDLL) -> None:
    """Or glibc would hand each shard's arrays back, and the next one fault them in page by page."""
    trim_threshold, mmap_threshold = -1, -3
    if hasattr(library, "mallopt"):
        library.mallopt(trim_threshold, 64 << 20)
        library.mallopt(mmap_threshold, 32 << 20)


def _die_with_the_recipe(library: ctypes.CDLL) -> None:
    """Or a step would go on, and hold the work directory, after a kill of run.sh alone."""
    set_parent_death_signal = 1
    library.prctl(set_parent_death_signal, signal.SIGKILL)


def dispatch(arguments: list[str]) -> None:
    name, *rest = arguments or ["--help"]
    name = name.replace("_", "-") if name[:1] != "-" else name
    if name in ("--help", "-h"):
        lines = [f"  {command:<32}{entry.summary}" for command, entry in COMMANDS.items()]
        print("\n".join(["usage: icefall-ext COMMAND [--help]", "", *lines]))
    elif name == "--version":
        print(__version__)
    elif name == "recipe":
        from icefall_ext.commands import recipe

        recipe.run(rest[0], Path(rest[1]), rest[2:])
    elif name in COMMANDS:
        _run_command(name, rest)
    else:
        raise UserError(f"there is no command '{name}'. See icefall-ext --help.")


def _run_command(name: str, arguments: list[str]) -> None:
    from icefall_ext.pipeline.installation import ROOT
    from icefall_ext.pipeline.step import invocation

    function = getattr(
        import_module(f"icefall_ext.{COMMANDS[name].module}"), name.replace("-", "_")
    )
    signature = Signature(function, arguments)
    program = f"icefall-ext {name}"
    declared = {**signature.options, "force": (Annotated[bool, "run even if up to date"], False)}
    if wants_help(arguments):
        import inspect

        print(signature.usage(program), inspect.getdoc(function), describe(declared), sep="\n\n")
        return
    # A recipe hands these to all of its steps.
    inherited = [
        f"--{option}={value}"
        for option in ("nj", "cmd", "seed", "engine", "force")
        if option in declared and (value := os.environ.get(f"ICEFALL_EXT_{option.upper()}"))
    ]
    values, positionals = parse([*inherited, *arguments], declared)
    invocation.command = [str(ROOT / "utils/icefall-ext"), name, *inherited, *arguments]
    invocation.force = values.pop("force", False)
    invocation.checked_stage = os.environ.get("ICEFALL_EXT_CHECKED_STAGE", "")
    signature.call(program, values, positionals)
