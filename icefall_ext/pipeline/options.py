"""Typed options, from command lines and from Kaldi-style configuration files.

An option is a parameter or a dataclass field annotated as ``Annotated[type, "help", Limits]``.
"""

import re
import shlex
import types
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin

from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.files import numbered_lines, parse_number


class Limits(NamedTuple):
    least: float
    most: float


Declared = dict[str, tuple[Any, Any]]  # name -> (annotation, default)
SYSTEM_PREFIX = "system_"  # Such settings describe a system to the recipe, and are no step's.
Seed = Annotated[int, "All random choices follow from this seed.", Limits(0, 2**32 - 1)]


def help_text(annotation: Any) -> str:
    return str(get_args(annotation)[1]) if get_origin(annotation) is Annotated else ""


def convert(text: str, annotation: Any, where: str) -> Any:
    """Return the value that ``text`` means for an option of this type."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        value = convert(text, arguments[0], where)
        for least, most in arguments[2:]:
            values = value if isinstance(value, tuple) else [value]
            if not all(least <= number <= most for number in values):
                raise UserError(f"{where}: '{text}' is outside {least} to {most}.")
        return value
    if origin in (Union, types.UnionType):
        return convert(text, arguments[0], where) if text else None
    if origin is tuple:
        return tuple(convert(part, arguments[0], where) for part in split_list(text))
    if origin is Literal:
        if text not in arguments:
            raise UserError(f"{where}: '{text}' is not one of {', '.join(arguments)}.")
        return text
    if annotation is bool:
        return convert(text.lower(), Literal["true", "false"], where) == "true"
    if annotation in (int, float):
        number = parse_number(text, where)
        if annotation is int and not number.is_integer():
            raise UserError(f"{where}: expected a whole number, found '{text}'.")
        return annotation(number)
    if annotation is Path:
        if not text:
            raise UserError(f"{where}: the path is empty.")
        return Path(text).expanduser()
    return text


def split_list(text: str) -> list[str]:
    return text.replace(",", " ").split()


def as_text(value: Any) -> str:
    """Return a value as it is typed on a command line."""
    if isinstance(value, tuple):
        return ",".join(map(as_text, value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def option_name(flag: str) -> str:
    return flag.lstrip("-").replace("-", "_")


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def read_config(path: Path) -> dict[str, tuple[str, str]]:
    """Return each option's value and place from lines of ``name=value`` or ``--name=value``."""
    options = {}
    for number, line in numbered_lines(path):
        where = f"{path}:{number}"
        if line.startswith("#"):
            continue
        match = re.fullmatch(r"(?:--)?([A-Za-z][\w-]*)(?:\s*=\s*|\s+|$)(.*)", line)
        try:
            value = re.sub(r"(^|\s)#[^'\"]*$|\s# .*", "", match[2]) if match else ""
            words = shlex.split(re.sub(r"(?<!\\);\s*$", "", value))  # Kaldi's files are shell code.
        except ValueError:
            words = None
        if match is None or words is None:
            raise UserError(f"{where}: expected name=value, found '{line}'.")
        bare = not words and "=" not in line
        options[option_name(match[1])] = ("true" if bare else " ".join(words), where)
    return options
