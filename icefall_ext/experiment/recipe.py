"""What a ``run.sh`` declares: its description, its options and its stages.

Above the line that sources ``path.sh`` it has a comment, and then one ``name=default  # help`` per
option. ``{a,b}`` in the help makes the option a list of those choices, and "a list of" one of any
words. A script of ``steps/`` that it sources adds its own, as ``: "${name=default}"  # help``, and
the recipe may give those another default or help.
"""

import os
import re
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from icefall_ext.pipeline.errors import UserError, refuse
from icefall_ext.pipeline.executor import Executor
from icefall_ext.pipeline.installation import ROOT
from icefall_ext.pipeline.options import (
    Declared,
    Limits,
    Seed,
    as_text,
    convert,
    help_text,
    read_config,
)

LAST_STAGE = 8
Stage = Limits(0, 100)

# These hold for one run. The work directory remembers every other option.
PER_RUN: Declared = {
    "stage": (Annotated[int, "first stage to run", Limits(0, LAST_STAGE)], 0),
    "stop_stage": (Annotated[int, "last stage to run", Stage], LAST_STAGE),
    "force": (Annotated[bool, "redo the chosen stages even where up to date"], False),
    "download": (Annotated[bool, "fetch the corpus, if it is open"], False),
    "work_dir": (Annotated[Path, "where data/ and exp/ go (default: the recipe's folder)"], None),
    "nj": (Executor.__annotations__["nj"], Executor.nj),
    "cmd": (Annotated[str, "where jobs run, in place of what cmd.sh says"], ""),
}
REMEMBERED: Declared = {
    "corpus": (Annotated[str, "the corpus as published; 'default' forgets the last one"], ""),
    "engine": (Annotated[Literal["native", "k2"], "the search engine: native or k2"], "native"),
    "seed": (Seed, 0),
}
# A preset gives these as defaults, and fixes all else that it names.
FREE_IN_PRESETS = ("systems", "features", "snrs")


@dataclass(frozen=True)
class Recipe:
    directory: Path
    description: str
    options: Declared
    stages: list[tuple[str, str]]

    @classmethod
    def read(cls, script: Path) -> "Recipe":
        text = script.read_text(encoding="utf-8")
        header = text.partition("path.sh")[0]
        comment = re.match(r"#!.*\n((?:#.*\n)*)", header)
        options = {**PER_RUN, **REMEMBERED}
        shared = _shared_options(text)
        own = re.findall(r"""(?m)^(\w+)=(".*?"|'.*?'|\S*)(?: +# *(.*)| *$)""", header)
        declared = {name: (default, note) for name, default, note in own if note or name in shared}
        for name in declared | shared:
            default, note = declared.get(name) or shared[name]
            usual, meaning = shared.get(name, (default, note))
            kind = _kind(usual, meaning)
            value = convert("".join(shlex.split(default)), kind, f"{script}: {name}")
            options[name] = (Annotated[kind, note or meaning], value)
        return cls(
            directory=script.absolute().parent,
            description=re.sub(r"(?m)^# ?", "", comment[1]).strip() if comment else "",
            options=options,
            stages=re.findall(r'^if (?:.* && )?stage (\d+) "(.*)"', text, re.MULTILINE),
        )

    def checked(self, given: dict[str, Any]) -> dict[str, Any]:
        """The options of a command line, with the corpus as an absolute path."""
        given = dict(given)
        if given.get("stage", 0) > given.get("stop_stage", LAST_STAGE):
            raise UserError("--stop-stage lies before --stage, so nothing would run.")
        Executor(cmd=given.get("cmd", ""))
        for name, value in given.items():
            if value == ():
                raise UserError(f"--{name} is empty. See --help for the choices.")
            if name not in PER_RUN and name not in REMEMBERED and isinstance(value, str):
                given[name] = _with_whole_paths(value, help_text(self.options[name][0]))
            if isinstance(value, tuple):
                given[name] = tuple(dict.fromkeys(value))
        if given.get("download"):
            if "corpus" in given:
                raise UserError("give --corpus or --download, not both: a corpus is only read.")
            given["corpus"] = ""
        elif given.get("corpus") == "default":
            given["corpus"] = ""
        elif "corpus" in given:
            corpus = convert(given["corpus"], Path, "--corpus")
            if not corpus.is_dir():
                state = "is not a folder. Unpack it first" if corpus.exists() else "does not exist"
                raise UserError(f"--corpus: {corpus} {state}.")
            given["corpus"] = str(corpus.resolve())
        return given

    def preset(self, name: str) -> dict[str, Any]:
        """The options that ``conf/presets/NAME.conf`` sets."""
        presets = {path.stem: path for path in self.directory.glob("conf/presets/*.conf")}
        if name in ("", "none"):
            return {}
        if name not in presets:
            raise UserError(f"--preset: '{name}' is not one of none, {', '.join(sorted(presets))}.")
        lines = read_config(presets[name])
        refuse([f"{lines[n][1]}: {n}" for n in lines if n not in self.options], "unknown options:")
        return {n: convert(text, self.options[n][0], where) for n, (text, where) in lines.items()}


def _shared_options(recipe: str) -> dict[str, tuple[str, str]]:
    """The default and help of each option of the scripts that a recipe sources."""
    scripts = (ROOT / name for name in re.findall(r"(?m)^\. (steps/\w+\.sh)", recipe))
    text = "".join(script.read_text(encoding="utf-8") for script in scripts)
    found = re.findall(r'(?m)^: "\${(\w+)=(\S*)}" +# *(.*)', text)
    return {name: (default, note) for name, default, note in found}


def _kind(default: str, note: str) -> Any:
    if choices := re.search(r"\{(.*)\}", note):
        return tuple[Literal[tuple(choices[1].split(","))], ...]  # type: ignore[misc]
    if note.startswith("a list of"):
        return tuple[str, ...]
    return int if default.isdigit() else bool if default in ("true", "false") else str


def _with_whole_paths(value: str, meaning: str) -> str:
    """A recipe runs in its work directory, so paths (``file.py:function`` too) become whole.

    A bare word is a path only if the option takes files, and its help does not offer that word.
    """
    takes_words = re.search(r"\b(table|lexicon|file|folder)", meaning) and "names" not in meaning

    def whole(text: str) -> str:
        script, _, function = text.rpartition(".py:")
        path = Path(f"{script}.py" if script else text).expanduser()
        is_path = re.search(r"[./]", text) or (takes_words and text and text not in meaning)
        if is_path and os.path.exists(path):  # noqa: PTH110 (Path raises on a name too long)
            return f"{path.absolute()}:{function}" if script else str(path.absolute())
        return text

    return whole(value) if whole(value) != value else ",".join(map(whole, value.split(",")))


def shell_assignments(values: dict[str, Any]) -> str:
    return "\n".join(f"{name}={shlex.quote(as_text(value))}" for name, value in values.items())
