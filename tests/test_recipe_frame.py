"""What utils/recipe.sh gives every run.sh, tried on a recipe that does next to nothing."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import ENVIRONMENT, ROOT, redone, shell, write
from tests.toy import write_toy_data, write_toy_dictionary

RECIPE = """#!/usr/bin/env bash
# This comment mentions path.sh, and isn't run: if stage 2 "Ghost"; then option x int 1 "No."
source "$(dirname -- "$0")/path.sh"
source "$ICEFALL_EXT_ROOT/utils/recipe.sh"
about "A tiny recipe."
option count int 3 "Take this many utterances."
option wait bool false "Wait for a line."
option note text "" "This is a file name, a folder or a table, and yet only text."
option list path "" "This is a word."
parse_options "$@"
make_plan
if stage 0 "Check"; then utils/copy_data_dir.sh "$corpus" data/all; fi
if stage 1 "Choose"; then
  echo "ran $note $list" >>marker
  for name in some; do utils/subset_data_dir.sh data/all "$count" "data/$name"; done
fi
if stage 3 "Lexicon"; then
  utils/prepare_lang.sh --settings conf/lang.conf conf/dict "<UNK>" tmp data/lang
fi
if $wait && stage 4 "Wait"; then
  utils/make_grammar.sh --loop true data/lang
  echo waiting
  head -n 1
fi
if stage 9 "Own"; then touch last; fi
"""
CORPUS = ("--corpus", "the corpus")


@pytest.fixture
def recipe():
    script = write("my récipe/run.sh", RECIPE).absolute()
    script.chmod(0o755)
    write("my récipe/path.sh", f". '{ROOT}/path.sh'\n")
    write_toy_dictionary("my récipe/conf/dict")
    write_toy_data("the corpus", [0], each=5)
    return script


def edit(script, old, new):
    assert old in script.read_text()
    script.write_text(script.read_text().replace(old, new))


def test_a_work_directory_remembers_its_corpus_and_options(recipe):
    assert len(redone(shell(recipe, *CORPUS, "--count=2", "--work_dir", "w"))) == 3
    again = shell(recipe, "--work-dir", "w", "--stage", 1, "--force", "true", "--stop_stage=1")
    assert redone(again) == ["data in data/some"]
    assert "Keeping --count 2" in again
    assert len(Path("w/data/some/text").read_text().splitlines()) == 2
    assert redone(shell(recipe, "--work-dir", "w")) == []
    assert redone(shell(recipe, "--work-dir", "w", "--count", 4)) == ["data in data/some"]
    assert Path("w/last").exists()


def test_a_line_starts_python_only_if_it_has_work(recipe):
    loop = "for_each folds utils/subset_data_dir.sh data/all 1 data/{}"
    lines = [
        f"  [[ -z $note ]] || rm data/b/text\n  {loop.format('b')} >printed",
        f"  ICEFALL_EXT_FORCE=$wait {loop.format('c')}\n  wait\n  exit\n  echo",
    ]
    edit(recipe, "  echo", "\n".join(lines))
    calls = Path("calls").absolute()
    python = f'#!/bin/sh\necho "$3 $4" >>"{calls}"\nexec "{sys.executable}" "$@"\n'
    write("python", python).chmod(0o755)
    noting = {**ENVIRONMENT, "ICEFALL_EXT_PYTHON": str(Path("python").absolute())}

    def run(*flags):
        write(calls, "")
        printed = shell(recipe, *CORPUS, *flags, env=noting, timeout=100)
        return printed, (recipe.parent / "printed").read_text(), calls.read_text().count("for_each")

    assert run()[2] == 2
    printed, redirected, starts = run()
    assert starts == 0 and redirected == "  data in data/b: up to date\n"
    assert "copy-data-dir" not in calls.read_text() and "data in data/all: up to date" in printed
    assert "data in data/c: up to date" in printed and "data/b" not in printed
    printed, redirected, starts = run("--note", "remove", "--wait")
    assert starts == 2 and redone(printed + redirected) == ["data in data/c", "data in data/b"]


def test_no_shell_of_an_earlier_stage_runs(recipe):
    shell(recipe, *CORPUS)
    edit(recipe, "  echo", "  rm -rf data # added later\n  echo")
    assert "Stage 1" not in shell(recipe, "--stage", 3)
    assert (recipe.parent / "marker").read_text().count("ran") == 1
    assert (recipe.parent / "data/all").is_dir()


def test_a_missing_or_stale_stage_is_named_and_nothing_is_remembered(recipe):
    shell(recipe, *CORPUS, "--stop-stage", 0)
    assert "stage 1 (Choose) has to run first" in shell(recipe, "--stage", 3, ok=False)
    shell(recipe)
    refusal = shell(recipe, "--stage", 3, "--count", 1, ok=False)
    assert "count='3'" in refusal and "Run again with --stage 1" in refusal
    Path("empty").mkdir()
    assert "not a data directory" in shell(recipe, "--corpus", "empty", ok=False)
    assert "does not exist" in shell(recipe, "--corpus", "nowhere", ok=False)
    assert redone(shell(recipe)) == []


@pytest.mark.parametrize(
    ("change", "stage"),
    [
        (lambda run: (run.parent / "data/some/text").unlink(), 1),
        (lambda run: write(run.parent / "conf/lang.conf", "sil_prob=0.2"), 3),
        (lambda run: edit(run, '"<UNK>"', '""'), 3),
        (lambda run: write("the corpus/spk2gender", "spk00 f\n"), 0),
    ],
)
def test_any_change_to_an_earlier_stage_is_found(recipe, change, stage):
    shell(recipe, *CORPUS, "--stop-stage", 3)
    shell(recipe, "--stage", 9)
    change(recipe)
    assert f"Run again with --stage {stage}." in shell(recipe, "--stage", 9, ok=False)


def test_a_second_run_refuses_and_a_stage_that_a_signal_ends_does_not_count(recipe):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = [recipe, *CORPUS, "--wait"]
    with subprocess.Popen(command, env=ENVIRONMENT, start_new_session=True, **pipes) as first:
        assert "waiting\n" in iter(first.stdout.readline, "")
        assert "another run is using" in shell(recipe, ok=False)
        os.killpg(first.pid, signal.SIGTERM)
    assert "stage 4 (Wait) has to run first" in shell(recipe, "--stage", 9, ok=False)


def test_a_dry_run_prints_the_commands_and_changes_nothing(recipe):
    edit(recipe, "  echo", '  x=$(touch a) FOO=1 rm -rf "$corpus"\n  y=$(touch b)\n  echo')
    before = sorted(Path().rglob("*"))
    printed = shell(recipe, *CORPUS, "--dry-run", "true", "--count", 2).splitlines()
    assert sorted(Path().rglob("*")) == before
    assert not any((ROOT / name).exists() for name in ("a", "b", "marker", "last"))
    assert printed[:2] == [
        "# Stage 0: Check",
        f"utils/copy_data_dir.sh '{Path.cwd()}/the corpus' data/all",
    ]
    assert "utils/subset_data_dir.sh data/all 2 data/some" in printed
    assert (
        "utils/prepare_lang.sh --settings conf/lang.conf conf/dict '<UNK>' tmp data/lang" in printed
    )
    assert printed[-1] == "touch last"


def test_only_an_options_type_makes_it_a_path(recipe):
    write("a.txt", "")
    shell(recipe, *CORPUS, "--note", "a.txt", "--list", "a.txt", "--stop-stage", 1)
    assert (recipe.parent / "marker").read_text() == f"ran a.txt {Path.cwd()}/a.txt\n"


def test_help_lists_options_and_stages_and_creates_nothing(recipe):
    text = shell(recipe, "--help")
    assert all(part in text for part in ("A tiny recipe.", "--count", "3  Lexicon", "--nj"))
    assert "Ghost" not in text
    assert not (recipe.parent / "exp").exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--cuont 2", "Did you mean --count?"),
        ("--count many", "expected a number"),
        ("--stage 12", "the last stage is 9"),
        ("extra", "unexpected argument"),
    ],
)
def test_a_refused_flag_gets_one_line(recipe, flags, message):
    (line,) = shell(recipe, *flags.split(), ok=False).splitlines()
    assert message in line
    assert not (recipe.parent / "exp").exists()


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("steps/train_mono.sh", "Kaldi's", "is not icefall-ext's"),
        ("exp/settings.json", '{"theme": "dark"}', "is not icefall-ext's"),
        ("exp/settings.json", "[1]", "is not icefall-ext's"),
        ("conf/lang.conf", "sil_prob=0.1", "nothing would read"),
    ],
)
def test_foreign_files_in_a_work_directory_are_named_and_left_alone(recipe, name, text, message):
    write(f"w/{name}", text)
    assert message in shell(recipe, "--work-dir", "w", ok=False)
    assert Path("w", name).read_text() == text


@pytest.mark.parametrize("place", ["data", "data/some", "."])
def test_a_corpus_in_the_work_directory_is_never_written(recipe, place):
    corpus = write_toy_data(f"w/{place}", [0], each=5)
    before = {path: path.read_bytes() for path in corpus.rglob("*") if path.is_file()}
    assert "is only read" in shell(recipe, "--corpus", corpus, "--work-dir", "w", ok=False)
    assert {path: path.read_bytes() for path in corpus.rglob("*") if path.is_file()} == before


def test_a_run_sh_of_an_earlier_release_gets_one_line(recipe):
    edit(recipe, 'about "A', '. steps/ladder.sh\nabout "A')
    (line,) = shell(recipe, ok=False).splitlines()
    assert "icefall-ext init" in line


def test_a_log_starts_with_the_command_that_repeats_the_step(recipe):
    shell(recipe, *CORPUS)
    (recipe.parent / "data/some/text").unlink()
    command = (recipe.parent / "data/some/log/data.log").read_text().splitlines()[0]
    subprocess.run(["bash", "-c", command], check=True, env=ENVIRONMENT)
    assert redone(shell(recipe)) == []
