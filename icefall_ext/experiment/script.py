"""What can be read from a shell script without running it: its stages and their commands."""

import re
from collections.abc import Container
from dataclasses import dataclass, field
from pathlib import Path

from icefall_ext.pipeline.files import decode_text

_STAGE = r"""(?:^|if |&& )stage +(\d+)(?: +"([^"]*)"| +'([^']*)'| +([^\s;]+))?"""
_CALL = r"(?:^|[\s;(\"/])(?:for_each|for_all|icefall-ext|(?:steps|utils|local)/[\w./-]+)\"?(?:\s|$)"


@dataclass
class Stage:
    """The blocks ``if stage NUMBER TITLE`` of a recipe that have one number."""

    titles: list[str] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)


def read_lines(path: Path) -> list[str]:
    """Return a script's lines without comments, and with continued lines joined."""
    text = decode_text(path.read_bytes(), path)
    quoted = r"""('[^']*'|"(?:\\.|[^"\\])*"|\\.)"""
    text = re.sub(rf"{quoted}|(?<!\S)#[^\n]*", lambda match: match[1] or "", text, flags=re.DOTALL)
    lines = re.sub(r"\s*\\\n\s*", " ", text).splitlines()
    return [line.rstrip() for line in lines if line.strip()]


def read_stages(script: Path, false: Container[str] = ()) -> dict[int, Stage]:
    """Return a recipe's stages by number.

    The lines under ``if $NAME`` are left out if ``false`` holds that name.
    """
    stages: dict[int, Stage] = {}
    stage, closing = None, ""
    skipping: list[str] = []  # the lines that would end it
    for line in read_lines(script):
        indent, text = line[: -len(line.lstrip())], line.strip()
        if opening := re.search(_STAGE, text):
            stage, closing = stages.setdefault(int(opening[1]), Stage()), f"{indent}fi"
            stage.titles.append("".join(filter(None, opening.groups()[1:])))
            text = re.sub(r"^[\s;]*(then)?\s*", "", text[opening.end() :])
        guard = re.match(r'\s*if "?\$(\w+)"?(?:;| &&)', line)
        if guard and guard[1] in false and not skipping:
            skipping = [f"{indent}fi", f"{indent}else"]
        if stage and text and not skipping:
            stage.lines.append(text)
        is_whole = line.endswith("; fi")
        if line in skipping or (guard and is_whole):
            skipping = []
        if line == closing or (opening and is_whole):
            stage = None
    return stages


def calls_step(line: str) -> bool:
    return bool(re.search(_CALL, line))


def group_in(line: str) -> str:
    """Return the rows of the plan that a line's ``for_each`` or ``for_all`` names, if any."""
    match = re.match(r"for_(?:each|all) +([\w.,:-]+) ", line)
    return match[1] if match else ""


def variables_in(lines: list[str]) -> set[str]:
    return {name for line in lines for name in re.findall(r"\$\{?([a-z]\w*)", line)}


def conf_files_in(lines: list[str]) -> set[str]:
    """Return the files and folders of conf/ that the lines name."""
    return {name for line in lines for name in re.findall(r"conf/[\w./-]*\w(?![\w./{$-])", line)}
