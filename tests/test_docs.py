"""The manual's links resolve, and it names every command and script."""

import re
from pathlib import Path
from urllib.parse import unquote

from icefall_ext.commands.table import COMMANDS
from tests.support import ROOT

MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
PAGES = [*MANUAL, ROOT / "CHANGELOG.md", *sorted(ROOT.glob("egs/*/RESULTS.md"))]
SCRIPTS = sorted(p for name in ("steps", "utils", "local") for p in (ROOT / name).glob("*.sh"))
SCRIPTS += sorted(ROOT.glob("utils/*.pl"))  # These are shell too, under Kaldi's names.


def read(path: Path) -> str:
    return path.read_text(encoding="utf-8")


def anchors(page: Path) -> set[str]:
    """As GitHub makes them from the headings."""
    headings = re.findall(r"(?m)^#+ (.+)$", read(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page: Path) -> list[tuple[Path, str]]:
    """The file and the anchor of each link within the project."""
    found = re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", read(page))
    return [((page.parent / unquote(to)).resolve() if to else page, at) for to, at in found]


def words(paths: list[Path]) -> set[str]:
    return {word for path in paths for word in re.findall(r"[\w-]+(?:\.sh\b|\.pl\b)?", read(path))}


def test_links_and_anchors_resolve():
    broken = [
        f"{page.relative_to(ROOT)}: {target}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_links_every_page():
    assert set(MANUAL[1:]) - {target for target, _ in links(MANUAL[0])} == set()


def test_every_script_is_named():
    assert {script.name for script in SCRIPTS} - words(MANUAL) == set()


def test_every_command_is_named_itself_or_by_its_script():
    wrapped = {
        command
        for script in SCRIPTS
        for command in re.findall(r'(?m)^exec .*icefall-ext"? ([\w-]+)', read(script))
    }
    assert set(COMMANDS) - wrapped - words(MANUAL) == set()


def test_the_scripts_and_commands_that_are_named_exist():
    text = "\n".join(map(read, PAGES))
    scripts = re.findall(r"(?<![\w/])(?:steps|utils|local)/\w+\.sh", text)
    assert {script for script in scripts if not (ROOT / script).exists()} == set()
    assert set(re.findall(r"(?:`|    )icefall-ext ([a-z][\w-]+)", text)) - set(COMMANDS) == set()
