"""Kaldi-style command lines: ``--name value`` or ``--name=value``, then the positionals.

argparse would take the value in ``--snrs -5,0`` for a flag, and knows neither ``--config`` nor
underscores in flags.
"""

import dataclasses
import inspect
from collections.abc import Callable, Container, Sequence
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin

from icefall_ext.commands.kaldi_options import CONFIG
from icefall_ext.commands.translation import Placed, Rules, Translation
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.options import (
    SYSTEM_PREFIX,
    Declared,
    as_text,
    convert,
    flag_of,
    help_text,
    option_name,
    read_config,
)
from icefall_ext.pipeline.step import invocation

FILES: Declared = {
    "config": (Annotated[Path, "Read name=value lines from this file. Flags win over it."], None),
    "settings": (
        Annotated[str, "Read those of these files that exist. They win over the flags."],
        None,
    ),
}
# The positional arguments that a file may replace.
SETTABLE = ("leaves", "gaussians", "schedule")


def wants_help(arguments: Sequence[str]) -> bool:
    return "--help" in arguments or "-h" in arguments


def _scan(
    arguments: Sequence[str], switches: Container[str] = (), kaldi: Rules | None = None
) -> tuple[Placed, list[str]]:
    """Return each option's text (None if it lacks one) and place, and the positional arguments."""
    texts: Placed = {}
    configured: Placed = {}
    settings: Placed = {}
    positionals, kaldi = [], kaldi or {}
    rest = list(arguments)
    while rest:
        argument = rest.pop(0)
        if not argument.startswith("--"):
            positionals.append(argument)
            continue
        flag, equals, attached = argument.partition("=")
        name, following = option_name(flag), rest[0] if rest else "--"
        if equals:
            value: str | None = attached
        elif name in switches and following.lower() not in ("true", "false"):
            value = "true"
        elif name in kaldi and name.endswith("_opts") and rest:
            value = rest.pop(0)  # It is a string of further options.
        else:
            value = None if following.startswith("--") else rest.pop(0)
        if (name == "config" or kaldi.get(name) is CONFIG) and value is not None:
            configured |= read_config(convert(value, Path, flag))
        elif name == "settings" and value is not None:
            for path in filter(Path.is_file, map(Path, value.split(","))):
                settings |= read_config(path)
        else:
            texts[name] = (value, flag)
    settings = {n: line for n, line in settings.items() if not n.startswith(SYSTEM_PREFIX)}
    ours = Translation(kaldi, configured, texts, settings)
    configured, texts, settings = ours(configured), ours(texts), ours(settings)
    invocation.notes = ours.notes + [
        f"{where} sets {flag_of(name)} {text}, in place of {texts[name][0]}."
        for name, (text, where) in settings.items()
        if texts.get(name, (None,))[0] not in (None, "", text)
    ]
    return {**ours.implied, **configured, **texts, **settings}, positionals


def parse(
    arguments: Sequence[str], declared: Declared, kaldi: Rules | None = None
) -> tuple[dict[str, Any], list[str]]:
    """Return the values of the options that were given, and the positional arguments.

    ``kaldi`` has the rules for the further options of Kaldi's script of the same name.
    """
    switches = [name for name, (_, default) in declared.items() if isinstance(default, bool)]
    switches += [name for name, rule in (kaldi or {}).items() if getattr(rule, "is_switch", False)]
    texts, positionals = _scan(arguments, switches, kaldi)
    values = {}
    for name, (text, where) in texts.items():
        _require_known(name, where, declared | FILES if where.startswith("--") else declared)
        if text is None:
            raise UserError(f"{where} needs a value.")
        values[name] = convert(text, declared[name][0], where)
    return values, positionals


def _require_known(name: str, where: str, declared: Declared) -> None:
    if name not in declared:
        from difflib import get_close_matches

        close = get_close_matches(name, list(declared), n=1)
        hint = f"Did you mean {flag_of(close[0])}?" if close else "See --help."
        raise UserError(f"{where}: there is no option '{name}'. {hint}")


def describe(declared: Declared) -> str:
    lines = ["options:"]
    for name, (annotation, default) in declared.items():
        shown = "" if default in (None, "", ()) else f" (default: {as_text(default)})"
        lines.append(f"  {flag_of(name):<25} {help_text(annotation)}{shown}")
    return "\n".join(lines)


AnyNames = Annotated[str, "Unlike other repeated arguments, these may be left out."]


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
        self.settable = {
            p.name: (p.annotation, None) for p in self.positionals if p.name in SETTABLE
        }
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
                choice, _ = _scan(arguments)[0].get(keyword.name, (None, ""))
                if choice is not None:
                    default = choose(choice)
            self.groups[keyword.name] = default
            for field in dataclasses.fields(default):
                if not field.kw_only:
                    self.options[field.name] = (field.type, getattr(default, field.name))

    def usage(self, program: str) -> str:
        def shown(p: inspect.Parameter) -> str:
            if p.kind is p.VAR_POSITIONAL:
                return f"[<{p.name}>...]" if p.annotation is AnyNames else f"<{p.name}>..."
            return f"<{p.name}>" if p.default is p.empty else f"[<{p.name}>]"

        return " ".join([f"usage: {program} [options]", *map(shown, self.positionals)])

    def call(self, program: str, values: dict[str, Any], texts: list[str]) -> None:
        expected = self.positionals
        if expected and expected[-1].kind is inspect.Parameter.VAR_POSITIONAL:
            expected = expected + expected[-1:] * (len(texts) - len(expected))
        least = sum(p.default is p.empty and p.annotation is not AnyNames for p in expected)
        if not least <= len(texts) <= len(expected):
            raise UserError(f"wrong number of arguments ({len(texts)}).\n{self.usage(program)}")
        positionals = [
            values[p.name]
            if p.name in self.settable and p.name in values
            else convert(text, p.annotation, f"<{p.name}>")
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
