"""``for_each`` and ``for_all``: a line of ``run.sh``, filled in from the rows of the plan."""

import contextlib
import hashlib
import io
import os
import shlex
import shutil
import sys
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from icefall_ext.commands.dispatch import (
    JOURNAL,
    die_with_parent,
    errors_reported,
    function_of,
    run_command,
)
from icefall_ext.experiment.plan import Plan
from icefall_ext.experiment.recipe import Recipe
from icefall_ext.experiment.script import read_lines
from icefall_ext.experiment.stages import JOURNALS, read_journal
from icefall_ext.experiment.table import write_plan
from icefall_ext.pipeline.errors import StaleError, UserError
from icefall_ext.pipeline.executor import Executor
from icefall_ext.pipeline.files import append_words
from icefall_ext.pipeline.installation import command_of
from icefall_ext.pipeline.jobs import Call, side_by_side
from icefall_ext.pipeline.step import invocation

RECIPE = "ICEFALL_EXT_RECIPE"
LOOPS = ("for_each", "for_all")
LIBRARIES = ("numpy", "llvmlite.binding", "concurrent.futures.thread")  # Most steps import these.


def current_plan() -> Plan:
    return Plan(Recipe.from_json(os.environ[RECIPE]))


def _jobs(plan: Plan, loop: str, arguments: list[str]) -> list[list[list[str]]]:
    if len(arguments) < 2:
        raise UserError(f"run.sh: {loop} needs a system or a group of rows, and a command.")
    if loop == "for_each":
        return plan.commands(arguments[0], arguments[1:])
    command = plan.joint_command(arguments[0], arguments[1:])
    return [[command]] if command else []


def _as_step(words: list[str]) -> list[str]:
    """Return a call of one of our commands as its name and arguments, and any other as []."""
    if words[0] == "icefall-ext":
        return words[1:]
    return [name, *words[1:]] if (name := command_of(words[0])) else []


def _journal_of(words: list[str]) -> Path:
    """A script has a journal of its own, for as long as it and its arguments stay the same."""
    script = Path(words[0])
    is_ours = script.parts[0] in ("local", "steps") and script.is_file()
    identity = repr([words, read_lines(script) if is_ours and script.suffix else []])
    return JOURNALS / hashlib.sha256(identity.encode(errors="replace")).hexdigest()[:16]


def run_loop(loop: str, arguments: list[str]) -> None:
    plan = current_plan()
    jobs = _jobs(plan, loop, arguments)
    if os.environ.get("ICEFALL_EXT_DRY_RUN") == "true":
        print("".join(f"{shlex.join(words)}\n" for job in jobs for words in job), end="")
        return
    write_plan(plan)
    if not jobs:
        return
    steps = [_as_step(words) for job in jobs for words in job]
    if not invocation.may_work:
        for step in steps:
            if not step or step[0] == "run-jobs":
                raise StaleError("only running a script tells what it does")
            os.environ[JOURNAL] = ""
            run_command(step[0], step[1:])
        return
    journals = {shlex.join(w): _journal_of(w) for job in jobs for w in job if not _as_step(w)}
    for journal in journals.values():
        journal.with_suffix(".partial").write_bytes(b"")

    def call(words: list[str]) -> Call:
        journal = journals.get(shlex.join(words))
        return Call(words, {JOURNAL: f"{journal.absolute()}.partial" if journal else ""})

    executor = Executor(int(os.environ["ICEFALL_EXT_NJ"]), os.environ["ICEFALL_EXT_CMD"])
    if all(steps) and len({step[0] for step in steps}) == 1:
        function_of(steps[0][0])  # The forks inherit its module, which each would load.
        if len(jobs) > executor.threads:
            for name in LIBRARIES:
                import_module(name)
    if failed := side_by_side([list(map(call, job)) for job in jobs], executor, _become):
        if _as_step(failed.words):
            sys.exit(1)  # The step has said why.
        raise UserError(f"this failed: {shlex.join(failed.words)}")
    for journal in journals.values():
        journal.with_suffix(".partial").replace(journal)


def check_step(words: list[str]) -> None:
    """Run a plain call in the checker, if the last run of its stage has shown that it is a step."""
    journal, step = Path(os.environ[JOURNAL]), _as_step(words)
    is_known = [".", *step] in read_journal(journal.with_suffix(""))
    if not (is_known and Path.cwd().samefile(journal.parents[2])):
        raise StaleError("this call is new")
    os.environ[JOURNAL] = ""
    run_command(step[0], step[1:])
    append_words(journal, [".", *step])


def _become(call: Call) -> NoReturn:
    die_with_parent()
    with errors_reported():
        if not (step := _as_step(call.words)):
            if not shutil.which(call.words[0]):
                raise UserError(f"{call.words[0]} does not exist, or is not executable.")
            os.execvp(call.words[0], call.words)
        sys.argv[1:] = step  # A step that needs k2 starts itself again from these.
        run_command(step[0], step[1:])
    sys.exit(0)


def check_call(plan: Plan, entry: list[str]) -> None:
    """Repeat a call of a journal, as a check that all that it made is up to date."""
    folder, name, *arguments = entry
    invocation.only_checks, here = True, Path.cwd()
    if name not in LOOPS:
        os.chdir(here / folder)
        try:
            with contextlib.redirect_stdout(io.StringIO()):
                run_command(name, arguments)
        finally:
            os.chdir(here)
        return
    for words in (words for job in _jobs(plan, name, arguments) for words in job):
        if step := _as_step(words):
            check_call(plan, [".", *step])
        elif _journal_of(words).exists():
            for inner in read_journal(_journal_of(words)):
                check_call(plan, inner)
        else:
            raise StaleError(f"this has not run yet in its present form: {shlex.join(words)}")


def show(name: str, arguments: list[str]) -> None:
    """Print a step's call in a dry run, by its script's name if it has one."""
    scripts = [f"{folder}/{name.replace('-', '_')}.sh" for folder in ("steps", "utils")]
    program = next(([script] for script in scripts if command_of(script)), ["icefall-ext", name])
    print(shlex.join([*program, *arguments]))
