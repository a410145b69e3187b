"""The two calls that ``utils/recipe.sh`` makes. Each prints shell code for it to evaluate.

The first needs only the standard library, so help and mistakes in the options come before any
installation.
"""

import shlex
from pathlib import Path

from icefall_ext.commands.arguments import describe, parse, wants_help
from icefall_ext.experiment import workdir
from icefall_ext.experiment.recipe import Recipe, shell_assignments
from icefall_ext.pipeline.errors import UserError

LOCK_DESCRIPTOR = 9


def run(phase: str, script: Path, arguments: list[str]) -> None:
    recipe = Recipe.read(script)
    if wants_help(arguments):
        stages = "\n".join(f"  {number}  {title}" for number, title in recipe.stages)
        parts = ["usage: run.sh [options]", recipe.description, describe(recipe.options)]
        text = "\n\n".join([*parts, f"stages:\n{stages}"])
        print(f"printf '%s\\n' {shlex.quote(text)}; exit 0")
        return
    given, extra = parse(arguments, recipe.options)
    if extra:
        raise UserError(f"unexpected argument '{extra[0]}'. See --help.")
    given = recipe.checked(given)
    if phase == "locate":
        print(shell_assignments({"work_dir": workdir.location(recipe, given)}))
    else:
        values = workdir.open_work_dir(recipe, given, LOCK_DESCRIPTOR)
        print(shell_assignments({**values, "_options": " ".join(values)}))
