"""Steps, options and the recipe machinery, on steps that do next to nothing."""

import os
import pty
import subprocess
import threading
from pathlib import Path

import pytest

from icefall_ext.commands.arguments import parse
from icefall_ext.experiment.recipe import Recipe
from icefall_ext.features.index import FeatureKind
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.executor import Executor, split_by_size
from icefall_ext.pipeline.installation import link_scripts
from icefall_ext.pipeline.options import read_config
from icefall_ext.pipeline.step import Step, invocation
from tests.support import ENVIRONMENT, ROOT, cli, redone, refused, shell, write
from tests.toy import write_toy_data, write_toy_dictionary


def shout(suffix="!", names=("loud",)):
    """A step. Returns whether it ran."""
    invocation.force, invocation.checked_stage = False, ""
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
        if os.access(script, os.X_OK):
            name = script.stem.replace("_", "-")
            assert f'icefall-ext" {name} "$@"' in script.read_text()
            assert cli(name, "--help").startswith(f"usage: icefall-ext {name} ")


RECIPE = """#!/usr/bin/env bash
# A tiny recipe.
systems=a # of {a,b}
count=3   # utterances
. "$(dirname -- "$0")/path.sh"
. "$ICEFALL_EXT_ROOT/utils/recipe.sh"
if stage 0 "Check"; then utils/copy_data_dir.sh "$corpus" data/all; fi
if stage 1 "Choose"; then utils/subset_data_dir.sh data/all "$count" data/some; fi
if stage 3 "Lexicon"; then utils/prepare_lang.sh "$conf" "" tmp data/lang; fi
if stage 4 "Wait"; then if wants b; then echo waiting; read -r; fi; fi
"""


@pytest.fixture
def recipe():
    script = write("my récipe/run.sh", RECIPE).absolute()
    script.chmod(0o755)
    write("my récipe/path.sh", f". '{ROOT}/path.sh'\n")
    write_toy_dictionary("my récipe/conf")
    write_toy_data("the corpus", [0], each=5)
    return script


def test_a_work_directory_remembers_its_corpus_and_options(recipe):
    assert len(redone(shell(recipe, "--corpus", "the corpus", "--count=2", "--work_dir", "w"))) == 3
    again = shell(recipe, "--work-dir", "w", "--stage", 1, "--force", "true", "--stop_stage=1")
    assert redone(again) == ["data in data/some"]
    assert "Keeping --count 2" in again
    assert len(Path("w/data/some/text").read_text().splitlines()) == 2
    assert redone(shell(recipe, "--work-dir", "w")) == []
    assert redone(shell(recipe, "--work-dir", "w", "--count", 4)) == ["data in data/some"]


def test_a_missing_or_stale_stage_is_named_and_nothing_is_remembered(recipe):
    shell(recipe, "--corpus", "the corpus", "--stop-stage", 0)
    assert "stage 1 (Choose) has to run first" in shell(recipe, "--stage", 3, ok=False)
    shell(recipe)
    assert "Run again with --stage 1" in shell(recipe, "--stage", 3, "--count", 1, ok=False)
    Path("empty").mkdir()
    assert "not a data directory" in shell(recipe, "--corpus", "empty", ok=False)
    assert "does not exist" in shell(recipe, "--corpus", "nowhere", ok=False)
    assert redone(shell(recipe)) == []


def test_a_second_run_in_one_work_directory_refuses(recipe):
    command = [recipe, "--corpus", "the corpus", "--systems", "b"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=ENVIRONMENT, **pipes) as first:
        assert "waiting\n" in iter(first.stdout.readline, "")
        assert "another run is using" in shell(recipe, ok=False)
        first.communicate("\n")
    assert first.returncode == 0


def test_help_lists_options_and_stages_and_creates_nothing(recipe):
    text = shell(recipe, "--help")
    assert all(
        part in text for part in ("A tiny recipe.", "--count", "{a,b}", "3  Lexicon", "--nj")
    )
    assert "'c' is not one of a, b" in shell(recipe, "--systems", "a,c", ok=False)
    assert not (recipe.parent / "exp").exists()


def test_kaldis_own_script_folders_are_left_alone(recipe):
    write("w/steps/train_mono.sh", "Kaldi's")
    assert "is not icefall-ext's" in shell(recipe, "--work-dir", "w", ok=False)
    assert Path("w/steps/train_mono.sh").read_text() == "Kaldi's"


def test_a_log_starts_with_the_command_that_repeats_the_step(recipe):
    shell(recipe, "--corpus", "the corpus")
    (recipe.parent / "data/some/text").unlink()
    command = (recipe.parent / "data/some/log/data.log").read_text().splitlines()[0]
    subprocess.run(["bash", "-c", command], check=True, env=ENVIRONMENT)
    assert redone(shell(recipe)) == []


def test_progress_bars_appear_on_a_terminal_only():
    data = write_toy_data("data", [0])
    assert "%|" not in shell("steps/make_mfcc.sh", data)
    reader, terminal = pty.openpty()
    subprocess.run(["stty", "cols", "80", "rows", "24"], stdin=terminal, check=True)
    subprocess.run([ROOT / "steps/make_mfcc.sh", "--force", data], stderr=terminal, env=ENVIRONMENT)
    assert b"features:   0%|" in os.read(reader, 10_000)


def test_a_networks_own_options_come_after_those_of_all_networks():
    for name in ("networks", "ctc"):
        write(f"conf/{name}.conf", "")
    Path("steps").symlink_to(ROOT / "steps")
    code = "conf=conf; . steps/ladder.sh; _as ctc echo"
    printed = subprocess.check_output(["bash", "-c", code], text=True)
    assert printed == "--config conf/networks.conf --config conf/ctc.conf\n"


def test_a_recipe_has_the_options_of_the_scripts_that_it_sources():
    text = "snrs=5\nprocess='sox - -'\nother=1\n. path.sh\n. steps/grid.sh\n"
    recipe = Recipe.read(write("run.sh", text))
    defaults = [recipe.options[name][1] for name in ("snrs", "process", "snr_rule")]
    assert defaults == [("5",), "sox - -", "speech"]
    assert "other" not in recipe.options
    given, _ = parse(["--snrs", "0 5, clean,0"], recipe.options)
    assert recipe.checked(given) == {"snrs": ("0", "5", "clean")}


@pytest.mark.parametrize(
    ("name", "text", "front_end"),
    [
        ("fbank", "num_mel_bins=20", "fbank"),
        ("test", "num_mel_bins=20", "mfcc"),
        ("mfcc", "--front-end=fbank", "fbank"),
    ],
)
def test_a_front_ends_file_defines_it_or_gives_it_options(name, text, front_end):
    write(f"conf/features/{name}.conf", text)
    write_toy_data("data", [0], each=1)
    link_scripts(Path())
    code = f"conf=conf; . steps/ladder.sh; make_front_end {name} data"
    subprocess.run(["bash", "-c", code], check=True, env=ENVIRONMENT)
    assert FeatureKind.read(Path("data")).front_end == front_end


def test_perceptual_training_gives_a_robust_system_its_own_features_and_skips_networks():
    link_scripts(Path())
    code = """. steps/ladder.sh; . steps/listeners.sh; icefall-ext() { echo "${@:5}"; }
        for name in gabor best; do train_perceptual $name _0 data/plp/train data/plp/test; done"""
    printed = subprocess.check_output(["bash", "-c", code], text=True)
    assert printed == "data/gabor/train data/lang exp/gabor_0 data/gabor/test\n"
