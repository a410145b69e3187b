"""``icefall-ext COMMAND``: set the process up, and find the command."""

import ctypes
import gc
import os
import sys

from icefall_ext import __version__
from icefall_ext.commands.dispatch import die_with_parent, errors_reported, function_of, run_command
from icefall_ext.commands.table import COMMANDS
from icefall_ext.pipeline.step import invocation


def main() -> None:
    # Jobs are threads with one BLAS thread each, which also fixes the order of every sum.
    for variable in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS"):
        os.environ[variable] = "1"
    # Manifests make millions of small objects without cycles; collecting would triple the time.
    gc.set_threshold(1_000_000)
    if sys.platform == "linux":
        _reuse_freed_memory(ctypes.CDLL(None))
    if "ICEFALL_EXT_RECIPE" in os.environ:
        die_with_parent()
    invocation.may_install = True
    with errors_reported():
        dispatch(sys.argv[1:])


def _reuse_freed_memory(library: ctypes.CDLL) -> None:
    """Keep glibc from handing each shard's arrays back, for the next to fault in page by page."""
    trim_threshold, mmap_threshold = -1, -3
    if hasattr(library, "mallopt"):
        library.mallopt(trim_threshold, 64 << 20)
        library.mallopt(mmap_threshold, 32 << 20)


def dispatch(arguments: list[str]) -> None:
    name, *rest = arguments or ["--help"]
    if name in ("--help", "-h"):
        summaries = {c: str(function_of(c).__doc__).partition("\n")[0] for c in COMMANDS}
        lines = [f"  {command:<32}{summary}" for command, summary in summaries.items()]
        print("\n".join(["usage: icefall-ext COMMAND [--help]", "", *lines]))
    elif name == "--version":
        print(__version__)
    elif name == "recipe":
        from icefall_ext.commands.recipe import run_phase

        run_phase(*rest)
    elif os.environ.get("ICEFALL_EXT_DRY_RUN") == "true":
        from icefall_ext.commands.for_each import show

        show(name, rest)
    else:
        run_command(name.replace("_", "-"), rest)
