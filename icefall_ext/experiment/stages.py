"""The check of the stages before ``--stage``, without running their shell.

A stage that finishes leaves ``exp/.stages/NUMBER``: a line with its commands and variables, and a
line for each step or ``for_each`` that it called. Those calls are repeated here as checks.
"""

import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from icefall_ext import __version__
from icefall_ext.experiment.options import PER_RUN
from icefall_ext.experiment.plan import LATE_GROUPS, Plan
from icefall_ext.experiment.script import Stage, calls_step, group_in, read_stages, variables_in
from icefall_ext.experiment.workdir import WorkDir
from icefall_ext.pipeline.errors import StaleError, UserError
from icefall_ext.pipeline.files import lines_of_words
from icefall_ext.pipeline.fingerprints import FIRST_VERSION
from icefall_ext.pipeline.options import as_text
from icefall_ext.pipeline.staleness import Staleness
from icefall_ext.pipeline.step import invocation

JOURNALS = Path("exp/.stages")
# These leave nothing behind that could be stale.
_ONLY_CHECKS = ("check-listeners", "validate_data_dir.sh")


def written_stages(plan: Plan) -> dict[int, Stage]:
    false = [name for name, value in plan.recipe.variables.items() if value == "false"]
    return read_stages(Path(plan.recipe.script), false)


def active_stages(plan: Plan) -> dict[int, Stage]:
    """Return the stages without the lines that have nothing to make in this run."""
    stages = written_stages(plan)
    for stage in stages.values():
        stage.lines = [
            line
            for line in stage.lines
            if not any(name in line for name in _ONLY_CHECKS)
            and (not group_in(line) or plan.rows(group_in(line)))
        ]
    return stages


def idle_groups(plan: Plan) -> set[str]:
    """Return the groups that have no rows in this run, whatever its stages go on to make."""
    groups = {group_in(line) for stage in written_stages(plan).values() for line in stage.lines}
    return {g for g in groups if g and not g.startswith(LATE_GROUPS) and not plan.rows(g)}


def heading(stage: Stage, variables: dict[str, str]) -> dict[str, Any]:
    """Return the first line of a stage's journal."""
    names = (variables_in(stage.lines) & variables.keys()) - PER_RUN.keys()
    commands = [" ".join(line.split()) for line in stage.lines if calls_step(line)]
    return {"commands": commands, "variables": {name: variables[name] for name in sorted(names)}}


def read_journal(path: Path) -> list[list[str]]:
    """Return its lines. A call is the folder in which it ran, its command and its arguments."""
    return lines_of_words(os.fsdecode(path.read_bytes()).split("\0"))


def check_earlier_stages(
    plan: Plan, work_dir: WorkDir, repeat: Callable[[list[str]], None]
) -> None:
    """Name the first stage before --stage that is missing or stale. ``repeat`` checks one call."""
    for number, stage in sorted(active_stages(plan).items()):
        if number >= work_dir.values["stage"]:
            break
        now, journal = heading(stage, plan.recipe.variables), JOURNALS / str(number)
        try:
            if journal.exists():
                (then,), *calls = read_journal(journal)
                _compare(now, json.loads(then) if then else now)
                for call in calls:
                    repeat(call)
            elif work_dir.settings.unrecorded is not None:
                options = {**work_dir.defaults, **work_dir.settings.unrecorded}
                _compare(now, {**now, "variables": {n: as_text(v) for n, v in options.items()}})
                _check_products(plan, stage)
                invocation.other_versions.add(FIRST_VERSION)
            elif now["commands"]:
                raise StaleError("it has not run yet")
        except StaleError as error:
            raise UserError(
                f"stage {number} ({stage.titles[0]}) has to run first: {error}. "
                f"Run again with --stage {number}."
            ) from None
    if versions := sorted(invocation.other_versions):
        makers = [f"{v} before an edit to its code" if v == __version__ else v for v in versions]
        print(  # The shell evaluates what this process writes to its standard output.
            f"Products before stage {work_dir.values['stage']} that were made by icefall-ext "
            f"{' and '.join(makers)} are used as they are. This is version {__version__}.",
            file=sys.stderr,
        )


def _compare(now: dict[str, Any], then: dict[str, Any]) -> None:
    for command in now["commands"]:
        if command not in then["commands"]:
            raise StaleError(f"this line of it has not run yet: {command}")
    for name, value in now["variables"].items():
        if (before := then["variables"].get(name, value)) != value:
            raise StaleError(f"it ran with {name}='{before}', which is now '{value}'")


def _check_products(plan: Plan, stage: Stage) -> None:
    """Check a stage that an earlier release ran, by what the plan expects of it."""
    staleness = Staleness(Path.cwd())
    for line in stage.lines:
        for row in plan.rows(group_in(line)) if group_in(line) else ():
            column = next((name for name in ("decode", "exp", "data") if f"{{{name}}}" in line), "")
            if column and not Path(row[column]).is_dir():
                raise StaleError(f"{row[column]} is missing")
            if column and (reason := staleness.of(Path(row[column]))):
                raise StaleError(reason)
