"""Keep the bytecode of dataclasses' methods, as Python keeps that of modules.

Python writes and compiles six methods for each class at every import, which is a tenth of the
time that a step takes to start.
"""

import atexit
import dataclasses
import marshal
import sys
from contextlib import suppress
from typing import Any

from icefall_ext.pipeline.files import replace_bytes
from icefall_ext.pipeline.installation import PACKAGE

_PATH = PACKAGE / f"__pycache__/dataclasses.{sys.implementation.cache_tag}.marshal"


def cache_dataclass_methods() -> None:
    """Make ``dataclasses`` look each source text up before it compiles that."""
    known: dict[str, bytes] = {}
    with suppress(OSError, EOFError, ValueError):
        known = marshal.loads(_PATH.read_bytes())
    stored = len(known)

    def execute(source: str, *namespaces: Any) -> None:
        if source not in known:
            known[source] = marshal.dumps(compile(source, "<string>", "exec"))
        exec(marshal.loads(known[source]), *namespaces)

    @atexit.register
    def store() -> None:
        if len(known) > stored:
            with suppress(OSError):
                replace_bytes(_PATH, marshal.dumps(known))

    vars(dataclasses)["exec"] = execute
