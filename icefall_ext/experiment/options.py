"""The options of a recipe: those that all have, and those that its ``run.sh`` declares."""

import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from icefall_ext.audio.hooks import as_folder
from icefall_ext.features.front_end import NAMED_FRONT_ENDS, split_normalisation
from icefall_ext.outside.options import HUB, is_outside, located
from icefall_ext.pipeline.errors import UserError, refuse
from icefall_ext.pipeline.executor import Executor
from icefall_ext.pipeline.options import Declared, Limits, Seed, convert, read_config

Stage = Limits(0, 100)

# These hold for one run. The work directory remembers every other option.
PER_RUN: Declared = {
    "stage": (Annotated[int, "Start at this stage, and only check the earlier ones.", Stage], 0),
    "stop_stage": (Annotated[int, "Stop after this stage.", Stage], Stage.most),
    "force": (Annotated[bool, "Redo the chosen stages even where they are up to date."], False),
    "dry_run": (Annotated[bool, "Print the stages' commands, and change nothing."], False),
    "download": (Annotated[bool, "Fetch the corpus, if it is open."], False),
    "work_dir": (Annotated[Path, "Put data/ and exp/ here, not in the recipe's folder."], None),
    "nj": (Annotated[int, "Run this many jobs at once; 0 uses all cores.", Limits(0, 100_000)], 0),
    "cmd": (Annotated[str, "Run the jobs with this command, in place of cmd.sh's."], ""),
}
REMEMBERED: Declared = {
    "corpus": (Annotated[str, "Read the corpus in this folder. 'default' forgets the last."], ""),
    "engine": (Annotated[Literal["native", "k2"], "Search with native or k2."], "native"),
    "seed": (Seed, 0),
}
# A preset gives these as defaults, and fixes all else that it names.
FREE_IN_PRESETS = ("systems", "features", "snrs")
TYPES: dict[str, Any] = {
    "int": int,
    "float": float,
    "bool": bool,
    "text": str,
    "list": tuple[str, ...],
    "path": str,
    "code": str,
}


@dataclass
class Options:
    """The options of the recipe in ``directory``."""

    directory: Path
    declared: Declared = field(default_factory=lambda: {**PER_RUN, **REMEMBERED})
    types: dict[str, str] = field(default_factory=dict)

    def declare(self, words: Sequence[str]) -> None:
        """Add the option of a line ``option NAME TYPE DEFAULT HELP``."""
        where = f"run.sh: option {shlex.join(words[:2])}"
        if len(words) != 4 or not re.fullmatch(r"[a-z][a-z0-9_]*", words[0]):
            raise UserError(f"{where}: expected a lower_case name, a type, a default and a help.")
        name, self.types[name], default, text = words
        kind, _, choices = self.types[name].partition(":")
        if name in self.declared:
            raise UserError(f"{where}: the recipe has this option already.")
        if kind in ("one", "some"):
            one: Any = Literal[tuple(choices.split(","))]
            annotation = one if kind == "one" else tuple[one, ...]
            text += f" Choose {kind} of {{{choices}}}."
        elif name == "systems":
            annotation = str  # A list would be split at the spaces in a path.
            text += " hf:ORG/MODEL and file.py:function name outside recognisers."
        elif kind in TYPES:
            annotation = TYPES[kind]
        else:
            raise UserError(f"{where}: the types are {', '.join(TYPES)}, one:A,B and some:A,B.")
        self.declared[name] = (Annotated[annotation, text], convert(default, annotation, where))

    @property
    def defaults(self) -> dict[str, Any]:
        return {name: default for name, (_, default) in self.declared.items()}

    def checked(self, given: dict[str, Any]) -> dict[str, Any]:
        """Return the options of a command line with absolute paths, or refuse a contradiction."""
        if given.get("stage", 0) > given.get("stop_stage", Stage.most):
            raise UserError("--stop-stage lies before --stage, so nothing would run.")
        Executor(cmd=given.get("cmd", ""))
        given = {name: self._checked_value(name, value) for name, value in given.items()}
        if given.get("download") and "corpus" in given:
            raise UserError("give --corpus or --download, not both: a corpus is only read.")
        if given.get("download") or given.get("corpus") == "default":
            given["corpus"] = ""
        elif "corpus" in given:
            corpus = convert(given["corpus"], Path, "--corpus")
            if not corpus.is_dir():
                state = "is not a folder. Unpack it first" if corpus.exists() else "does not exist"
                raise UserError(f"--corpus: {corpus} {state}.")
            given["corpus"] = str(corpus.resolve())
        return given

    def _checked_value(self, name: str, value: Any) -> Any:
        kind, _, keywords = self.types.get(name, "").partition(":")
        if name == "systems":
            value = tuple(located(s) if is_outside(s) else s for s in split_systems(value))
        if value == ():
            raise UserError(f"--{name} is empty. See --help for the choices.")
        if isinstance(value, tuple):
            return tuple(dict.fromkeys(value))
        if kind == "path":
            parts = split_paths(value)
            return ",".join(p if p in keywords.split(",") else _absolute(p) for p in parts)
        if kind == "code":
            return _with_absolute_files(value, self.directory)
        return value

    def preset(self, name: str) -> dict[str, Any]:
        """Return the options that ``conf/presets/NAME.conf`` sets."""
        presets = {path.stem: path for path in self.directory.glob("conf/presets/*.conf")}
        if name in ("", "none"):
            return {}
        if name not in presets:
            raise UserError(f"--preset: '{name}' is not one of none, {', '.join(sorted(presets))}.")
        lines, known = read_config(presets[name]), self.declared
        refuse([f"{lines[n][1]}: {n}" for n in lines if n not in known], "unknown options:")
        return {n: convert(text, known[n][0], where) for n, (text, where) in lines.items()}


def split_systems(text: str) -> list[str]:
    """Split --systems at commas, and at spaces other than those in the path of a recogniser."""
    systems = []
    for item in map(str.strip, text.split(",")):
        path = item.removeprefix(HUB) if item.startswith(HUB) else item.rpartition(":")[0]
        systems += [item] if is_outside(item) and _exists(path) else item.split()
    return systems


def split_paths(text: str) -> list[str]:
    """Split a list at its commas, unless it is the name of one file."""
    if _exists(text):
        return [text]
    return list(dict.fromkeys(filter(None, map(str.strip, text.split(",")))))


def _exists(text: str) -> bool:
    return os.path.exists(os.path.expanduser(text))  # noqa: PTH110, PTH111 (Path raises on long names)


def _absolute(text: str) -> str:
    """A recipe runs in its work directory, so a path from the user's own is made absolute."""
    return str(Path(text).expanduser().absolute()) if _exists(text) else text


def _is_ours(word: str, recipe: Path) -> bool:
    """Tell whether a word means a front end or none, whatever folders of that name there are."""
    from icefall_ext.features.front_ends import FRONT_ENDS

    is_configured = (recipe / f"conf/features/{word}.conf").exists()
    return is_configured or word in (*FRONT_ENDS, *NAMED_FRONT_ENDS, "default", "none")


def _with_absolute_files(code: str, recipe: Path) -> str:
    """Make the paths absolute in a list of names, ``file.py:function``, commands and folders."""

    def absolute(word: str) -> str:
        script, colon, function = word.rpartition(".py:")
        if colon:
            return f"{_absolute(script + '.py')}:{function}"
        return _absolute(word) if re.search(r"[./]\w", word) else word

    def item(text: str) -> str:
        plain, method = split_normalisation(text.strip())
        if method != "none":
            return f"{item(plain)}+{method}"
        whole = absolute(plain)
        if as_folder(plain) and not _is_ours(plain, recipe):
            whole = _absolute(plain)
        if whole != text.strip() or re.search(r"\.py:\w+$", text):
            return whole if ".py:" in whole else shlex.quote(whole)
        try:
            words = shlex.split(text)
        except ValueError:
            return text  # The step that runs it names the fault.
        moved = list(map(absolute, words))
        return text if moved == words else shlex.join(moved)

    return ",".join(map(item, code.split(",")))
