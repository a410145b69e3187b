"""The commands that the recipes plan, as --dry-run prints them."""

import re
import shlex
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from icefall_ext.commands.arguments import Signature, parse
from icefall_ext.commands.dispatch import function_of
from icefall_ext.experiment.plan import Plan
from icefall_ext.experiment.recipe import Recipe
from icefall_ext.experiment.stages import read_journal
from icefall_ext.pipeline.installation import command_of
from tests.support import ENVIRONMENT, ROOT, cli, offered, shell, write

# The recipe for thresholds trains and decodes within one step. test_thresholds.py runs it.
RECIPES = sorted({path.parent.name for path in ROOT.glob("egs/*/run.sh")} - {"thresholds"})


def planned(script, *flags):
    printed = shell(script, "--dry-run", "--work-dir", "w", "--stage", 2, *flags)
    return [shlex.split(line) for line in printed.splitlines() if not line.startswith("#")]


def outputs(commands, script):
    return [words[-1] for words in commands if Path(words[0]).name == script]


def assert_sound(commands):
    """Each step takes its arguments, and each model, lang and set is made before it is read."""
    made = set()
    for program, *words in commands:
        name = words.pop(0) if program == "icefall-ext" else command_of(program)
        if name:
            signature = Signature(function_of(name), words)
            words = parse(
                [w for w in words if w != "--config" and "grammar.conf" not in w], signature.options
            )[1]
        paths = [word for word in words if re.fullmatch(r"(exp|data)/[^.]*", word)]
        if not name or name.startswith(("train-", "align-", "fuse-", "mkgraph", "tune-", "decode")):
            products = paths[2:3] if "systems/" in program else paths[-1:] if name else paths[-2:]
            inputs = {path for path in paths if path not in products and "split" not in path}
            assert inputs - {"data/all", "data/train_multi"} <= made, [program, *words]
        made.update(paths if not name or name.startswith(("combine", "make-")) else paths[-1:])


def lines_of(script, systems):
    """The recipe and its calls with their placeholders, from a Python that only notes them."""
    text = f"""#!/usr/bin/env bash
        [[ ! $4 =~ ^(parse|plan)$ ]] || exec {shlex.quote(sys.executable)} "$@"
        printf %s "$ICEFALL_EXT_RECIPE" >{Path.cwd()}/recipe.json
        printf '%s\\0' "${{@:3}}" $'\\036' >>{Path.cwd()}/calls"""
    write("python", text).chmod(0o755)
    noting = {**ENVIRONMENT, "ICEFALL_EXT_PYTHON": str(Path("python").absolute())}
    shell(script, "--dry-run", "--work-dir=w", "--stage=2", "--systems", systems, env=noting)
    return Recipe.from_json(Path("recipe.json").read_text()), read_journal(Path("calls"))


def filled_in(lines, plan):
    for name, *words in lines:
        if name != "recipe":
            yield ["icefall-ext", name, *words]
        elif words[0] == "for_each":
            yield from (command for job in plan.commands(words[1], words[2:]) for command in job)
        elif command := plan.joint_command(words[1], words[2:]):
            yield command


@pytest.mark.slow
@pytest.mark.parametrize("name", RECIPES)
def test_an_outside_recogniser_is_decoded_scored_and_reported_in_every_recipe(name):
    recipe, lines = lines_of(ROOT / "egs" / name / "run.sh", "hf:openai/whisper-tiny")
    commands = list(filled_in(lines, Plan(recipe)))
    decodes = outputs(commands, "decode_outside.sh")
    assert decodes and decodes == outputs(commands, "score.sh")
    assert set(decodes) <= set(next(words for words in commands if words[0] == "steps/report.sh"))


@pytest.mark.parametrize("name", RECIPES)
def test_every_system_that_help_offers_is_planned(name):
    script = ROOT / "egs" / name / "run.sh"
    systems = offered(script)
    recipe, lines = lines_of(script, ",".join(systems))
    assert len(systems) >= 7
    for system in systems:
        commands = list(filled_in(lines, Plan(replace(recipe, chosen=[system]))))
        assert_sound(commands)
        scored = [words for words in commands if words[0] == "steps/score.sh"]
        assert scored and all(f"--system={system}" in words for words in scored)
        decodes = {words[-1] for words in scored}
        own = {words[-1] for words in commands if words[1].startswith("decode-")}
        assert decodes == {*outputs(commands, "decode.sh"), *own}
        report = next(words for words in commands if words[0] == "steps/report.sh")
        assert {decode.removesuffix("_loop") for decode in decodes} <= set(report)


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_recipe_shows_its_steps_and_sources_two_short_files(recipe):
    text = (ROOT / "egs" / recipe / "run.sh").read_text()
    steps = ("make_feats", "prepare_lang", "train_mono", "train_deltas", "score")
    assert all(f"/{step}.sh" in text for step in steps)
    assert "steps/decode.sh" in text or "icefall-ext decode-" in text
    assert len(re.findall(r"(?m)^(?:\.|source) ", text)) == 2 and text.count("\n") <= 130
    sourced = ("path.sh", "utils/recipe.sh", f"egs/{recipe}/path.sh", f"egs/{recipe}/cmd.sh")
    assert sum((ROOT / name).read_text().count("\n") for name in sourced) <= 150


def test_a_dry_run_needs_only_the_standard_library():
    python = write("python", f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -S "$@"\n')
    python.chmod(0o755)
    bare = {**ENVIRONMENT, "ICEFALL_EXT_PYTHON": str(python.absolute())}
    assert "train_deltas" in shell("egs/aurora2/run.sh", "--dry-run", "--work-dir", "w", env=bare)


def test_the_grid_shares_clean_speech_between_maskers_and_names_the_second():
    flags = ("--systems=mono", "--snrs=5,clean", "--training=clean,multi", "--noise=babble,talker")
    commands = planned("egs/TEMPLATE/run.sh", *flags)
    assert outputs(commands, "train_mono.sh") == [
        "exp/mono_mfcc_clean",
        "exp/mono_mfcc_multi",
        "exp/mono_mfcc_multi_talker",
    ]
    assert len(set(outputs(commands, "decode.sh"))) == 8
    assert_sound(commands)


def test_front_ends_with_one_file_name_are_told_apart():
    for folder in ("good", "junk"):
        write(f"{folder}/fe.py", "")
    commands = planned("egs/TEMPLATE/run.sh", "--features", "good/fe.py:f,junk/fe.py:f")
    made = {words[-2]: words[-1] for words in commands if words[0] == "steps/make_feats.sh"}
    assert made == {
        f"{Path.cwd()}/good/fe.py:f": "data/fe.py-f/all_clean",
        f"{Path.cwd()}/junk/fe.py:f": "data/junk-fe.py-f/all_clean",
    }


@pytest.mark.parametrize(
    ("recipe", "flags", "models"),
    [
        ("aurora2", "--features wi007,htk-plp", "baseline_multi baseline_htk-plp_multi"),
        ("aurora2", "--process ./aid.sh", "baseline_wi007+aid_multi baseline_multi"),
        ("consonant_challenge", "--features default,fbank", "baseline baseline_fbank"),
        ("an4", "--features mfcc,fbank", "mono mono_fbank"),
        ("an4", "--process none,enhance.py:wiener", "mono mono_mfcc+wiener"),
    ],
)
def test_the_recipes_own_front_end_keeps_its_name(recipe, flags, models):
    write("aid.sh", "")
    write("enhance.py", "")
    system = models.split()[0].partition("_")[0]
    more = ("--training", "multi") if recipe == "aurora2" else ()
    commands = planned(f"egs/{recipe}/run.sh", "--systems", system, *flags.split(), *more)
    trained = outputs(commands, "train_words.sh") + outputs(commands, "train_mono.sh")
    assert trained == [f"exp/{model}" for model in models.split()]
    processes = [words[2] for words in commands if words[0] == "steps/process_audio.sh"]
    assert bool(processes) == ("process" in flags)
    assert all(process.startswith(f"{Path.cwd()}/") for process in processes)
    assert_sound(commands)


@pytest.mark.parametrize(
    ("name", "text", "arguments"),
    [
        ("features/fbank", "num_mel_bins=20", ["--front-end", "fbank"]),
        ("features/test", "num_mel_bins=20", []),
        ("plp", "front_end=htk-plp", []),
    ],
)
def test_a_front_ends_file_defines_it_or_gives_it_options(name, text, arguments):
    cli("init", "r")
    write(f"r/conf/{name}.conf", text)
    commands = planned(Path("r/run.sh").absolute(), "--features", Path(name).name)
    (words,) = (words for words in commands if words[0] == "steps/make_feats.sh")
    assert f"conf/{name}.conf" in words[2].split(",") and words[7:-1] == arguments


@pytest.mark.parametrize(
    ("name", "text", "flags", "message"),
    [
        ("conf/noise.conf", "snr_rule=file", "", "noise.conf:1: give run.sh --snr-rule instead"),
        ("conf/x.conf", "system_like=tri9", "", "'tri9' is not one of baseline, mono"),
        ("conf/tri1b.conf", "system_form=mono", "", "a system has no 'form'"),
        ("conf/tri1b.conf", "system_from=tri2", "--systems tri1b", "cannot start from tri2"),
        ("conf/tuning.conf", "system_from=mono", "", "is no system's"),
        ("local/systems/mono.sh", "", "", "has a system 'mono' already"),
        ("local/systems/mine.sh", "", "--systems mine", "chmod +x"),
        ("conf/mono.conf", "", "--systems nonesuch", "write local/systems/nonesuch.sh"),
        ("conf/mono.conf", "", "--snrs 5 --noise bable", "'bable' is no file or folder"),
    ],
)
def test_mistakes_are_refused_before_anything_runs(name, text, flags, message):
    cli("init", "r")
    write(f"r/{name}", text)
    assert message in shell(Path("r/run.sh").absolute(), *flags.split(), ok=False)
    assert not Path("r/exp").exists()


@pytest.mark.parametrize("recipe", [*RECIPES, "thresholds"])
def test_every_shipped_conf_file_can_be_read_and_a_stray_one_is_named(recipe):
    cli("init", *([] if recipe == "TEMPLATE" else [recipe]), "r")
    write("r/conf/decoder.conf", "beam=1")
    printed = shell(Path("r/run.sh").absolute(), "--dry-run", "--stop-stage", 0)
    assert re.findall(r"nothing reads (\S+):", printed) == ["conf/decoder.conf"]
