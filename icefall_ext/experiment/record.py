"""The record of how a recipe was called, from which the report says how it was made.

It names no folder of this machine, as the report is made to be passed on.
"""

import hashlib
import os
import re
import shlex
from contextlib import suppress
from pathlib import Path

from icefall_ext.experiment.options import PER_RUN, split_paths
from icefall_ext.experiment.recipe import Recipe
from icefall_ext.experiment.script import read_lines, read_stages
from icefall_ext.experiment.systems import System
from icefall_ext.experiment.workdir import WorkDir
from icefall_ext.pipeline.files import write_json
from icefall_ext.pipeline.installation import ROOT
from icefall_ext.pipeline.options import as_text

LONGEST_LISTING = 20_000  # bytes of a file whose text is recorded
LARGEST_SUMMED = 50_000_000  # bytes of a file whose checksum is recorded


def write_record(recipe: Recipe, work_dir: WorkDir) -> None:
    """Write the record, if this run goes through a stage that reports."""
    from icefall_ext.report.files import RUN  # It would slow every for_each.

    script, values = Path(recipe.script), work_dir.values
    stages = read_stages(script).items()
    run = [own for number, own in stages if values["stage"] <= number <= values["stop_stage"]]
    if not any("report" in line for stage in run for line in stage.lines):
        return
    checksums: dict[str, str] = {}
    shown = {
        name: _without_folders(as_text(value), checksums)
        for name, value in values.items()
        if name not in (*PER_RUN, "corpus")
    } | {"corpus": "CORPUS" if values["corpus"] else ""}
    # Beside a preset, even a default value is a choice.
    has_preset = values.get("preset", "") not in ("", "none")
    given = work_dir.settings.options
    listings = {script.name: "\n".join(read_lines(script))}
    for folder in ("conf", "local"):
        for path in sorted(filter(Path.is_file, recipe.directory.glob(f"{folder}/**/[!.]*"))):
            name = str(path.relative_to(recipe.directory))
            if folder == "conf" and path.stat().st_size <= LONGEST_LISTING:
                listings[name] = path.read_text(encoding="utf-8-sig", errors="replace").strip()
            elif path.suffix != ".pyc":
                checksums[name] = _checksum(path)
    is_ours = recipe.directory.resolve().parent == ROOT / "egs"
    record = {
        "script": f"egs/{recipe.directory.name}/{script.name}" if is_ours else f"./{script.name}",
        "values": shown,
        "changed": [
            name
            for name in shown
            if name in given and (has_preset or shown[name] != as_text(work_dir.defaults[name]))
        ],
        "systems": {name: _about(recipe.systems[name]) for name in recipe.chosen},
        "listings": listings,
        "checksums": checksums,
    }
    write_json(work_dir.path / "exp" / RUN, record)


def _about(system: System) -> str:
    if system.recogniser:
        return f"The outside recogniser {_without_folders(system.recogniser, {})}, as it is."
    return system.about


def _checksum(path: Path) -> str:
    if (size := path.stat().st_size) > LARGEST_SUMMED:
        return f"{size} bytes"
    return f"SHA-256 {hashlib.sha256(path.read_bytes()).hexdigest()}"


def _without_folders(text: str, checksums: dict[str, str]) -> str:
    """Write each absolute path in an option's value as path/to/NAME, and note its checksum."""

    def shortened(item: str) -> str:
        if prefix := re.match(r"[\w-]+[:=](?=/)", item):  # as in hf:FOLDER or --model=FILE
            return prefix[0] + shortened(item[prefix.end() :])
        file = item.rpartition(".py:")[0] + ".py" if ".py:" in item else item
        if file.startswith("/") and os.path.exists(file):  # noqa: PTH110 (Path raises on long names)
            name = f"path/to/{Path(file).name}"
            if Path(file).is_file():
                checksums[name] = _checksum(Path(file))
            return name + item.removeprefix(file)
        with suppress(ValueError):
            words = shlex.split(item)
            if words != [item] and (short := list(map(shortened, words))) != words:
                return shlex.join(short)
        return item

    return ",".join(map(shortened, split_paths(text))) if "/" in text else text
