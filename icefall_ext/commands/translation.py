"""Turn options that only Kaldi has into ours, by the rules of ``kaldi_options.py``."""

import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.options import flag_of, option_name

Texts = Mapping[str, str]  # each option's value, as it was typed
Placed = dict[str, tuple[str | None, str]]  # each option's value, if it has one, and its place


@dataclass(frozen=True)
class Same:
    """Options of ours do what this one does.

    ``ours`` is the name of one, or a function from the value and all other options to several.
    ``implied`` are further options, which hold unless the user gives them.
    """

    ours: str | Callable[[str, Texts], Texts]
    implied: Texts = field(default_factory=dict)
    is_switch: bool = False


@dataclass(frozen=True)
class Ignored:
    """The option cannot matter here. The reason follows the word "as" in a sentence."""

    reason: str
    is_switch: bool = False


@dataclass(frozen=True)
class Refused:
    """The option asks for what is not done here, unless it has one of the ``usual`` values."""

    remedy: str
    usual: tuple[str, ...] = ()
    is_switch: bool = False


@dataclass(frozen=True)
class Nested:
    """The value is a string of further options, which Kaldi passes on to a program."""

    rules: "Rules"


Rules = Mapping[str, Same | Ignored | Refused | Nested]


class Translation:
    """This translates the options of one call, which may come from flags and from files."""

    def __init__(self, rules: Rules, *sources: Mapping[str, tuple[str | None, str]]) -> None:
        self._rules = rules
        self._given = {n: text or "" for source in sources for n, (text, _) in source.items()}
        self.implied: Placed = {}
        self.notes: list[str] = []

    def __call__(self, options: Mapping[str, tuple[str | None, str]]) -> Placed:
        """Return the options with ours in place of Kaldi's."""
        ours: Placed = {}
        for name, (text, where) in options.items():
            if text is None and name in self._rules:
                raise UserError(f"{where} needs a value.")
            if name not in self._rules:
                ours[name] = text, where
            elif text:  # Kaldi's scripts take an empty value for none.
                ours |= self._applied(name, text, where)
        return ours

    def _applied(self, name: str, text: str, where: str) -> Placed:
        rule, flag = self._rules[name], flag_of(name)
        place = "" if option_name(where) == name else f"{where}: "
        if isinstance(rule, Ignored):
            self.notes.append(f"{place}Kaldi's {flag} is ignored, as {rule.reason}.")
            return {}
        if isinstance(rule, Refused):
            if any(_is_same_value(text, usual) for usual in rule.usual):
                return {}
            shown = flag if rule.is_switch else f"{flag} {text}"
            raise UserError(f"{place}Kaldi's {shown} is not supported. {rule.remedy}")
        if isinstance(rule, Nested):
            return self._nested(rule.rules, text, where)
        try:
            ours = {rule.ours: text} if isinstance(rule.ours, str) else rule.ours(text, self._given)
        except UserError as error:
            raise UserError(f"{place}{flag} {text}: {error}") from None
        if ours and ours != {name: text}:
            implied = {n: value for n, value in rule.implied.items() if n not in self._given}
            self.implied |= {n: (value, where) for n, value in implied.items()}
            words = (
                f"{flag_of(n)} {shlex.quote(value)}" for n, value in {**ours, **implied}.items()
            )
            self.notes.append(f"{place}Kaldi's {flag} {text} is {' '.join(words)} here.")
        return {n: (value, where) for n, value in ours.items()}

    def _nested(self, rules: Rules, text: str, where: str) -> Placed:
        try:
            words = shlex.split(text)
        except ValueError as error:
            raise UserError(f"{where}: {error}.") from None
        options: Placed = {}
        while words:
            flag, equals, value = words.pop(0).partition("=")
            if not flag.startswith("--") or option_name(flag) not in rules:
                raise UserError(
                    f"{where}: '{flag}' is not one of {', '.join(map(flag_of, rules))}."
                )
            if not equals:
                value = words.pop(0) if words and not words[0].startswith("--") else "true"
            options[option_name(flag)] = value, where
        inner = Translation(rules, options)
        ours = inner(options)
        self.implied |= inner.implied
        self.notes += inner.notes
        return ours


def _is_same_value(text: str, usual: str) -> bool:
    try:
        return float(text) == float(usual)
    except ValueError:
        return text.lower() == usual
