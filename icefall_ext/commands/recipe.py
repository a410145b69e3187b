"""The calls that ``utils/recipe.sh`` makes. The first three print shell code for it to evaluate.

``parse`` and ``plan`` write nothing and need only the standard library, so that help, mistakes and
a dry run come before any installation.
"""

import json
import os
import shlex
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any

from icefall_ext.commands.arguments import FILES, describe, parse, wants_help
from icefall_ext.commands.for_each import (
    LOOPS,
    RECIPE,
    check_call,
    check_step,
    current_plan,
    run_loop,
)
from icefall_ext.experiment import conf, own_decodes, stages
from icefall_ext.experiment.options import Options
from icefall_ext.experiment.plan import Plan
from icefall_ext.experiment.recipe import Declarations, Recipe
from icefall_ext.experiment.record import write_record
from icefall_ext.experiment.script import read_lines, read_stages
from icefall_ext.experiment.workdir import WorkDir
from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.files import lines_of_words
from icefall_ext.pipeline.installation import command_of
from icefall_ext.pipeline.options import as_text

LOCK_DESCRIPTOR = 9


def run_phase(phase: str, *words: str) -> None:
    if phase == "serve":
        from icefall_ext.commands.checker import serve

        serve(run_phase)
        return
    if phase in LOOPS:
        run_loop(phase, list(words))
        return
    if phase == "step":
        check_step(list(words))
        return
    if phase == "review":
        _review(current_plan(), is_scoring=words[0] == "true")
        return
    script, lines = Path(words[0]), _declarations(words[1:])
    options, (arguments,) = Options(script.parent), lines["arguments"]
    for line in lines["option"]:
        options.declare(line)
    asks_for_help = wants_help(arguments)
    given, extra = parse([] if asks_for_help else arguments, options.declared)
    if extra:
        raise UserError(f"unexpected argument '{extra[0]}'. See --help.")
    work_dir = WorkDir.find(options, options.checked(given))
    if phase == "parse":
        _assign(work_dir.values)
        return
    recipe = Recipe.declared(script, lines, work_dir)
    if asks_for_help:
        print(f"printf '%s\\n' {shlex.quote(_help(recipe, options, lines))}; exit 0")
    elif phase == "plan":
        plan = Plan(recipe)
        _check(plan, work_dir)
        _assign({RECIPE: recipe.to_json(), "_idle": " ".join(stages.idle_groups(plan))})
    else:
        _open(recipe, work_dir)


def _declarations(words: tuple[str, ...]) -> Declarations:
    lines: Declarations = defaultdict(list)
    for first, *rest in lines_of_words(words):
        lines[first].append(rest)
    return lines


def _assign(values: dict[str, Any]) -> None:
    print("\n".join(f"{name}={shlex.quote(as_text(value))}" for name, value in values.items()))


def _help(recipe: Recipe, options: Options, lines: Declarations) -> str:
    systems = [f"  {name:<14} {recipe.systems[name].about}".rstrip() for name in recipe.offered]
    numbered = read_stages(Path(recipe.script)).items()
    titles = [f"  {number}  {title}" for number, stage in numbered for title in stage.titles]
    parts = [
        "usage: run.sh [options]",
        "\n".join(" ".join(line) for line in lines["about"]),
        describe({**options.declared, "config": FILES["config"]}),
        "\n".join(["systems:", *systems]),
        "\n".join(["stages:", *titles]),
    ]
    return "\n\n".join(parts)


def _check(plan: Plan, work_dir: WorkDir) -> None:
    """Refuse what would fail in a later stage, and warn of files that nothing can read."""
    last = max(stages.active_stages(plan), default=0)
    if work_dir.values["stage"] > last:
        raise UserError(f"--stage: the last stage is {last}.")
    lines = " ".join(read_lines(Path(plan.recipe.script)))
    if plan.rows("outside") and "{recogniser}" not in lines:
        raise UserError(
            "this run.sh has no line for outside recognisers. Add this one to its stage 7:\n"
            "  for_each outside steps/decode_outside.sh --settings {conf} --skip-scoring "
            "--train {train} {recogniser} {lang} {test} {decode}"
        )
    conf.refuse_options_in_noise_conf(plan.recipe)
    for name in conf.never_read(plan.recipe):
        console.warn(f"nothing reads {name}: no step, system or front end has that name.")


def _open(recipe: Recipe, work_dir: WorkDir) -> None:
    work_dir.open(recipe.directory, LOCK_DESCRIPTOR)
    if work_dir.settings.unrecorded is not None:
        own_decodes.note_unrecorded(work_dir.path, recipe.offered)
    os.chdir(work_dir.path)
    plan = Plan(recipe)
    stages.check_earlier_stages(plan, work_dir, partial(check_call, plan))
    write_record(recipe, work_dir)
    for number, stage in stages.written_stages(plan).items():
        _assign({f"_headings[{number}]": json.dumps(stages.heading(stage, recipe.variables))})
    named = set(" ".join(read_lines(Path(recipe.script))).split())
    for program in ["icefall-ext", *filter(command_of, named)]:
        print(f'{program}() {{ _check step {program} "$@" || command {program} "$@"; }}')


def _review(plan: Plan, is_scoring: bool) -> None:
    fresh = {row["decode"] for row in plan.rows("planned")} if is_scoring else set()
    own_decodes.discard_stale_scores(Path(plan.recipe.work_dir), fresh)
    if is_scoring and (unread := conf.not_read(plan)):
        names = ", ".join(name.removeprefix("conf/") for name in unread)
        console.say(f"  With these systems and options, nothing reads these in conf/: {names}")
