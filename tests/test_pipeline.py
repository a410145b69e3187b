"""Steps and their options, on steps that do next to nothing."""

import json
import os
import pty
import subprocess
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.executor import Executor, split_by_size
from icefall_ext.pipeline.installation import command_of
from icefall_ext.pipeline.options import read_config
from icefall_ext.pipeline.step import Step, invocation
from tests.support import ENVIRONMENT, ROOT, cli, refused, shell, write
from tests.toy import write_toy_data


def shout(suffix="!", names=("loud",)):
    """A step. Returns whether it ran."""
    invocation.force, invocation.only_checks = False, False
    step = Step("shout", Path("out"), [Path("in")], [suffix, names])
    if due := step.is_due():
        with step.running() as out:
            for name in names:
                write(out / name, Path("in").read_text().upper() + suffix)
    return due


def test_a_step_runs_again_only_if_something_changed():
    write("in", "a")
    assert [shout(), shout()] == [True, False]
    os.utime(write("in", "a"), (1, 1))
    assert not shout()
    write("in", "b")
    assert [shout(), shout("?"), shout("?")] == [True, True, False]
    Path("out/loud").unlink()
    assert shout("?")
    assert Path("out/loud").read_text() == "B?"


def test_a_failed_step_leaves_the_earlier_output():
    write("in", "a")
    shout()
    with pytest.raises(OSError, match="full"), Step("shout", Path("out")).running() as out:
        write(out / "loud", "half")
        raise OSError("full")
    assert Path("out/loud").read_text() == "A!"
    assert not shout()


@pytest.mark.parametrize("moves", range(1, 5))
def test_a_step_that_dies_while_publishing_does_not_count_as_done(monkeypatch, moves):
    write("in", "a")
    shout(names=("x", "y"))
    write("in", "b")
    replace, allowed = Path.replace, iter(range(moves))

    def dying(self, target):
        if next(allowed, None) is None:
            raise KeyboardInterrupt
        return replace(self, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", dying)
        shout(names=("x", "y"))
    with pytest.raises(UserError, match="interrupted"):
        Step("next", Path("later"), [Path("out/x")])
    assert shout(names=("x", "y"))
    assert [Path("out", name).read_text() for name in "xy"] == ["B!", "B!"]
    assert not Path("out/.backup").exists()


def test_the_users_files_are_never_lost():
    write("in", "a")
    write("out/notes", "mine")
    write("out/loud", "mine too")
    shout(names=("loud", "edited", "old"))
    write("out/edited", "my edit")
    shout()
    assert sorted(path.name for path in Path("out").glob("[a-z]*")) == [
        "edited",
        "log",
        "loud",
        "notes",
    ]
    assert Path("out/.backup/loud.1").read_text() == "mine too"
    assert Path("out/edited").read_text() == "my edit"


def test_results_come_in_order_whatever_finishes_first():
    second_done = threading.Event()

    def work(item):
        second_done.wait(1) if item == 0 else second_done.set()
        return item

    assert list(Executor(nj=7).map(work, range(20))) == list(range(20))
    assert split_by_size([2, 2, 9, 1, 1], 4) == [range(2), range(2, 3), range(3, 5)]


def test_config_files_in_both_of_kaldis_styles():
    text = "\ufeff# a comment\r\n--use-energy=false  # it's off\r\n\r\n"
    text += 'realign_iters="1 2 3"\nbeam = 8\n--norm-vars'
    values = {name: value for name, (value, _) in read_config(write("conf", text)).items()}
    assert values == {
        "use_energy": "false",
        "realign_iters": "1 2 3",
        "beam": "8",
        "norm_vars": "true",
    }


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--num-iter 3 a b c", "Did you mean --num-iters?"),
        ("--num_iters=many a b c", "expected a number"),
        ("--num-iters 0 a b c", "outside 1 to 1000"),
        ("--cmvn global a b c", "not one of speaker, utterance, none"),
        ("--norm-vars=maybe a b c", "not one of true, false"),
        ("a b c --totgauss", "needs a value"),
        ("--totgauss --nj=1 a b c", "--totgauss needs a value"),
        ("a b", "usage: icefall-ext train-mono [options] <data> <lang> <exp>"),
        ("a b c", "a is not a data directory"),
    ],
)
def test_mistakes_on_the_command_line(arguments, message):
    assert message in refused("train-mono", *arguments.split())


def test_every_script_is_a_command_with_help():
    for script in [*ROOT.glob("steps/*.sh"), *ROOT.glob("utils/*.sh")]:
        assert os.access(script, os.X_OK) or script.name in ("recipe.sh", "parse_options.sh")
        if name := command_of(str(script.relative_to(ROOT))):
            assert cli(name, "--help").startswith(f"usage: icefall-ext {name} ")


def test_progress_bars_appear_on_a_terminal_only():
    data = write_toy_data("data", [0])
    assert "%|" not in shell("steps/make_mfcc.sh", data)
    reader, terminal = pty.openpty()
    subprocess.run(["stty", "cols", "80", "rows", "24"], stdin=terminal, check=True)
    subprocess.run([ROOT / "steps/make_mfcc.sh", "--force", data], stderr=terminal, env=ENVIRONMENT)
    assert b"features:   0%|" in os.read(reader, 10_000)


def test_a_long_step_reports_its_progress_in_its_log_and_on_standard_error(monkeypatch, capsys):
    now, log = [0.0], Path("out/log/long.log")
    monkeypatch.setattr(console, "time", SimpleNamespace(monotonic=lambda: now[0]))
    monkeypatch.setattr(console, "LONGEST_SILENCE", 0.001)

    def await_report(text):
        for _ in range(20_000):
            if f"  long in out: {text}\n" in log.read_text():
                return
            time.sleep(0.001)
        pytest.fail(log.read_text())

    with Step("long", Path("out")).running():
        for fold in console.progress(range(2), 2, "folds"):
            for number in console.progress(range(10), 10, "passes"):
                if (fold, number) == (0, 1):
                    with console.aside("compiling"):
                        now[0] += 40
                        await_report("50 s so far, folds 0 of 2, passes 1 of 10, compiling")
                if (fold, number) == (0, 5):
                    await_report("90 s so far, folds 0 of 2, passes 5 of 10, about 2 min more")
                if (fold, number) == (1, 5):
                    await_report("3 min so far, folds 1 of 2, passes 5 of 10, about 50 s more")
                now[0] += 10
    printed = capsys.readouterr()
    assert "about 50 s more" in printed.err and "so far" not in printed.out


def test_settings_win_over_flags_and_sizes_and_say_so(toy):
    write("tri1.conf", "gaussians=45\nnum_iters=3\nmax_iter_inc=2\nsystem_from=mono")
    flags = ("--settings", "absent.conf,tri1.conf", "--num-iters", 30, 40, 5000)
    printed = cli("train-deltas", *flags, toy / "train", toy / "lang", toy / "mono_ali", "tri1")
    assert "tri1.conf:2 sets --num-iters 3, in place of 30" in printed
    last = json.loads(Path("tri1/model.json").read_text())["history"][-1]
    assert (last["arguments"], last["options"]["num_iters"]) == ([[40, 45]], 3)


def test_a_users_own_log_is_kept():
    write("in", "a")
    write("out/log/shout.log", "my notes")
    shout()
    shout("?")
    assert [path.read_text() for path in Path("out/log/.backup").iterdir()] == ["my notes"]


def test_shell_jobs_run_for_each_item_and_a_failure_is_named():
    shell("utils/icefall-ext", "run-jobs", 'touch "made $1"', "a", "b c", "d")
    assert sorted(path.name for path in Path().iterdir()) == ["made a", "made b c", "made d"]
    assert "job for '1' failed" in shell("utils/icefall-ext", "run-jobs", "exit $1", 0, 1, ok=False)
