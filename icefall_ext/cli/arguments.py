"""Kaldi-style command lines: ``--name value`` or ``--name=value``, then the positionals.

argparse would take the value in ``--snrs -5,0`` for a flag, and knows neither ``--config`` nor
underscores in flags.
"""

import dataclasses
import inspect
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin

from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.options import (
    as_text,
    convert,
    flag_of,
    help_text,
    option_name,
    read_config,
)
from icefall_ext.pipeline.recipe import Declared

CONFIG: Declared = {
    "config": (Annotated[Path, "file of name=value lines; later files and flags win"], None)
}


def wants_help(arguments: Sequence[str]) -> bool:
    return "--help" in arguments or "-h" in arguments


def parse(arguments: Sequence[str], declared: Declared) -> tuple[dict[str, Any], list[str]]:
    """The options that were given, converted, and the positional arguments."""
    texts: dict[str, tuple[str, str]] = {}
    configured: dict[str, tuple[str, str]] = {}
    positionals = []
    rest = list(arguments)
    while rest:
        argument = rest.pop(0)
        if not argument.startswith("--"):
            positionals.append(argument)
            continue
        flag, equals, attached = argument.partition("=")
        _require_known(option_name(flag), flag, {**declared, **CONFIG})
        is_switch = isinstance({**declared, **CONFIG}[option_name(flag)][1], bool)
        if is_switch and not equals and (not rest or rest[0].lower() not in ("true", "false")):
            rest.insert(0, "true")
        value = attached if equals else rest.pop(0) if rest else None
        if value is None or (not equals and value.startswith("--") and "=" not in value):
            raise UserError(f"{flag} needs a value.")
        if option_name(flag) in CONFIG:
            configured |= read_config(convert(value, Path, flag))
        else:
            texts[option_name(flag)] = (value, flag)
    texts = configured | texts
    for name, (_, where) in texts.items():
        _require_known(name, where, declared)
    values = {
        name: convert(text, declared[name][0], where) for name, (text, where) in texts.items()
    }
    return values, positionals


def _given(name: str, arguments: Sequence[str]) -> str | None:
    """An option's last value, found before the others are declared."""
    value = configured = None
    for argument, following in zip(arguments, [*arguments[1:], "--"], strict=False):
        flag, equals, attached = argument.partition("=")
        given = attached if equals else None if following.startswith("--") else following
        if flag.startswith("--") and option_name(flag) == name:
            value = given
        elif flag == "--config" and given:
            configured = read_config(convert(given, Path, flag)).get(name, (configured, ""))[0]
    return configured if value is None else value


def _require_known(name: str, where: str, declared: Declared) -> None:
    if name not in declared:
        from difflib import get_close_matches

        close = get_close_matches(name, list(declared), n=1)
        hint = f"Did you mean {flag_of(close[0])}?" if close else "See --help."
        raise UserError(f"{where}: there is no option '{name}'. {hint}")


def describe(declared: Declared) -> str:
    lines = ["options:"]
    for name, (annotation, default) in {**declared, **CONFIG}.items():
        shown = "" if default in (None, "", ()) else f" (default: {as_text(default)})"
        lines.append(f"  {flag_of(name):<25} {help_text(annotation)}{shown}")
    return "\n".join(lines)


class Signature:
    """A function as a command.

    Its keyword-only parameters are options. One whose default is a dataclass stands for that
    dataclass's fields, except the keyword-only ones. If it is ``Annotated[type, "help", choose]``,
    it is an option itself, and ``choose(value)`` gives the dataclass.
    """

    def __init__(self, function: Callable[..., None], arguments: Sequence[str] = ()) -> None:
        self.function = function
        parameters = inspect.signature(function).parameters.values()
        self.positionals = [p for p in parameters if p.kind is not p.KEYWORD_ONLY]
        self.keywords = [p for p in parameters if p.kind is p.KEYWORD_ONLY]
        self.options: Declared = {}
        self.groups: dict[str, Any] = {}
        for keyword in self.keywords:
            default = keyword.default
            if not dataclasses.is_dataclass(default):
                self.options[keyword.name] = (keyword.annotation, default)
                continue
            if get_origin(keyword.annotation) is Annotated:
                _, text, choose = get_args(keyword.annotation)
                self.options[keyword.name] = (Annotated[str, text], keyword.default.name)
                if (choice := _given(keyword.name, arguments)) is not None:
                    default = choose(choice)
            self.groups[keyword.name] = default
            for field in dataclasses.fields(default):
                if not field.kw_only:
                    self.options[field.name] = (field.type, getattr(default, field.name))

    def usage(self, program: str) -> str:
        def shown(p: inspect.Parameter) -> str:
            if p.kind is p.VAR_POSITIONAL:
                return f"<{p.name}>..."
            return f"<{p.name}>" if p.default is p.empty else f"[<{p.name}>]"

        return " ".join([f"usage: {program} [options]", *map(shown, self.positionals)])

    def call(self, program: str, values: dict[str, Any], texts: list[str]) -> None:
        expected = self.positionals
        if expected and expected[-1].kind is inspect.Parameter.VAR_POSITIONAL:
            expected = expected + expected[-1:] * (len(texts) - len(expected))
        if not sum(p.default is p.empty for p in expected) <= len(texts) <= len(expected):
            raise UserError(f"wrong number of arguments ({len(texts)}).\n{self.usage(program)}")
        positionals = [
            convert(text, p.annotation, f"<{p.name}>")
            for text, p in zip(texts, expected, strict=False)
        ]
        keywords = {}
        for keyword in self.keywords:
            if keyword.name in self.groups:
                default = self.groups[keyword.name]
                names = [f.name for f in dataclasses.fields(default) if f.name in values]
                keywords[keyword.name] = dataclasses.replace(
                    default, **{name: values[name] for name in names}
                )
            elif keyword.name in values:
                keywords[keyword.name] = values[keyword.name]
        self.function(*positionals, **keywords)
