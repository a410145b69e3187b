"""This module tells the user of options that were given and have no effect."""

from dataclasses import fields
from typing import Any

from icefall_ext.pipeline import console
from icefall_ext.pipeline.options import flag_of
from icefall_ext.pipeline.step import invocation


def say_unused(reason: str, options: Any, *names: str) -> None:
    """Name those of a dataclass's options, or of ``names``, that differ from their defaults."""
    flags = [
        flag_of(field.name)
        for field in fields(options)
        if (field.name in names or not names) and getattr(options, field.name) != field.default
    ]
    if flags and not invocation.only_checks:
        verb = "have" if flags[1:] else "has"
        console.warn(f"{' and '.join(flags)} {verb} no effect {reason}.")
