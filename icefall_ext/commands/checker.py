"""One process that lives as long as ``run.sh``, and deals with its calls that have nothing to do.

Starting Python for each would take most of a re-run. The checker calls a line's steps itself, and
gives up at the first that has work. The shell then runs that line in the ordinary way.
"""

import contextlib
import io
import os
import shlex
import sys
from collections.abc import Callable, Iterator

from icefall_ext.pipeline.files import END_OF_WORDS
from icefall_ext.pipeline.step import invocation


class _Echo(io.StringIO):
    """This turns all that is written into shell code that prints it."""

    def __init__(self, code: list[str], descriptor: int) -> None:
        super().__init__()
        self._code, self._descriptor = code, descriptor

    def write(self, text: str) -> int:
        self._code.append(f"printf %s {shlex.quote(text)} >&{self._descriptor}")
        return len(text)


def serve(run: Callable[..., None]) -> None:
    """Answer each request with shell code, which fails if ``run`` cannot do without real work.

    A request is a line with the shell's environment, and a line with its folder and the words.
    """
    sys.modules["numpy"] = None  # type: ignore[assignment]  # Only real work imports it.
    invocation.may_work = invocation.may_install = False
    lines, sys.stdin = _lines(sys.stdin.fileno()), io.StringIO()
    for environment, (folder, *words) in zip(lines, lines, strict=False):
        code = ["true"]
        try:
            os.environ.clear()
            os.environ.update(entry.split("=", 1) for entry in environment)
            os.chdir(folder)
            with (
                contextlib.redirect_stdout(_Echo(code, 1)),
                contextlib.redirect_stderr(_Echo(code, 2)),
            ):
                run(*words)
        except (Exception, SystemExit):  # The ordinary run will report an error.
            code = ["false"]
        sys.stdout.buffer.write(os.fsencode("\n".join(code).replace("\0", "")) + b"\0")
        sys.stdout.flush()


def _lines(descriptor: int) -> Iterator[list[str]]:
    pending, end = b"", f"\0{END_OF_WORDS}\0".encode()
    while block := os.read(descriptor, 1 << 16):
        *lines, pending = (pending + block).split(end)
        yield from (os.fsdecode(line).split("\0") for line in lines)
