"""Options of Kaldi's scripts and configs do the same here, cannot matter, or are refused."""

import subprocess
from functools import partial
from pathlib import Path

import pytest

from icefall_ext.commands.arguments import Signature
from icefall_ext.commands.dispatch import function_of
from icefall_ext.commands.kaldi_options import FRONT_ENDS, KALDI_OPTIONS
from icefall_ext.commands.translation import Ignored, Refused
from icefall_ext.decoding.options import DecodeOptions, Weights
from icefall_ext.pipeline.step import invocation
from tests.support import ROOT, cli, refused, write

TABLES = KALDI_OPTIONS | {f"make-{name}": rules for name, rules in FRONT_ENDS.items()}


@pytest.fixture
def parsed(monkeypatch):
    """A function that returns the option values and the positional arguments of a call."""
    calls = []
    monkeypatch.setattr(Signature, "call", lambda _, program, *given: calls.append(given))

    def parse(*arguments):
        cli(*arguments, "first", "second")
        values, positionals = calls.pop()
        assert positionals == ["first", "second"]
        return values

    yield parse
    invocation.notes.clear()


@pytest.mark.parametrize(
    ("command", "kaldi", "ours"),
    [
        (
            "train-lda-mllt",
            ["--splice-opts", "--left-context=3 --right-context 5"],
            "--left-context 3 --right-context 5",
        ),
        ("train-mono", ["--cmvn-opts=--norm-means=false"], "--cmvn none"),
        ("train-deltas", ["--cmvn_opts", "--norm-vars"], "--norm-vars true"),
        ("train-deltas", ["--delta-opts", "--delta-window=3 --delta-order=1"], "--delta-windows 3"),
        ("train-mono", ["--delta-opts", "--delta-order=0"], "--delta-windows="),
        ("train-mono", ["--regular-beam", "8", "--cmvn-opts", ""], "--beam 8"),
        ("train-sat", ["--context-opts", "--context-width=3", "--cluster-thresh", "-1"], ""),
        ("align-si", ["--scale-opts", "--transition-scale=1.0 --self-loop-scale=0.10"], ""),
        ("train-mmi", ["--acwt", "0.1"], "--acoustic-scale 0.1 --lm-weight 10"),
        ("decode", ["--acwt", "0.083333", "--iter", "3"], "--lm-weight 12 --iteration 3"),
        ("decode", ["--iter", "final", "--model", "exp/a/final.mdl"], "--model exp/a"),
        ("decode", ["--model", "exp/a/2.mdl"], "--model exp/a --iteration 2"),
        ("decode", ["--model", "exp/a/final.alimdl"], "--model exp/a --adapt false"),
        ("decode-fmllr", ["--first-beam", "8"], "--adapt-beam 8"),
        (
            "decode",
            ["--scoring-opts", "--min-lmwt 2 --max-lmwt 9"],
            "--oracle --oracle-min-weight 2 --oracle-max-weight 9",
        ),
        ("lmrescore", ["--scoring-opts", "--word-ins-penalty 0.5"], "--word-ins-penalty 0.5"),
        ("make-mfcc", ["--allow-downsample"], "--resample true --sample-frequency 16000"),
        (
            "make-feats",
            ["--allow-upsample=true", "--sample-frequency=8000"],
            "--resample --sample-frequency 8000",
        ),
        ("make-fbank", ["--htk-compat=true", "--allow-upsample=false"], ""),
    ],
)
def test_an_option_becomes_ours(parsed, command, kaldi, ours):
    words = ours.split()
    assert parsed(command, *kaldi, "--force=false") == parsed(command, *words, "--force=false")


@pytest.mark.parametrize("command", TABLES)
def test_every_other_option_is_ignored_aloud_or_refused_and_none_is_in_help(parsed, command):
    declared = Signature(function_of(command)).options
    assert TABLES[command].keys() & declared.keys() <= {"model"}
    for name, rule in TABLES[command].items():
        flag = "--" + name.replace("_", "-")
        words = [flag] if getattr(rule, "is_switch", False) else [flag, "7"]
        if isinstance(rule, Ignored):
            assert parsed(command, *words) == {}
            assert invocation.notes == [f"Kaldi's {flag} is ignored, as {rule.reason}."]
        elif isinstance(rule, Refused):
            message = refused(command, *words, "first")
            assert flag in message and rule.remedy in message
            assert all(parsed(command, f"{flag}={usual}") == {} for usual in rule.usual)


def test_files_are_translated_too_and_flags_win(parsed):
    lines = "\ufefffirst_beam=8.0;\r\nacwt=0.1 # pruning\r\nnum_threads=4\r\nlatbeam=9\r\n"
    config = write("decode.config", lines + 'scoring_opts="--min-lmwt 2 --max-lmwt 10";\r\n')
    sweep = {"oracle": True, "oracle_min_weight": 2, "oracle_max_weight": 10}
    values = parsed("decode", "--config", config, "--adapt-beam", 9)
    assert values == {"adapt_beam": 9, "lm_weight": 10, **sweep}
    assert any(note.startswith("decode.config:3: ") for note in invocation.notes)
    write("conf/mfcc.conf", "--num-ceps=20\n--low-freq=40\n")
    hires = write("hires.conf", "--num-ceps=40\n--allow_downsample=true\n--sample-frequency=8000")
    values = parsed("make-mfcc", "--mfcc-config", hires)
    assert values == {"num_ceps": 40, "resample": True, "sample_frequency": 8000}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["make-fbank", "--htk-compat=true", "--use-energy=true"], "energy always comes first"),
        (["train-deltas", "--context-opts", "--context-width=5"], "--context-width 5 is not"),
        (["train-lda-mllt", "--splice-opts", "--left=3"], "not one of --left-context"),
        (["train-lda-mllt", "--splice-opts", "--left-context=x"], "--splice-opts: expected a"),
        (["decode", "--scoring-opts", "--min-lmwt '"], "--scoring-opts: No closing quotation"),
        (["decode", "--scoring-opts", "--min-lmwt 20"], "no weight from 20 to 17"),
        (["decode", "--acwt", "0"], "--acwt 0: an acoustic scale is above 0"),
        (["decode", "--iter", "--nj", "1"], "--iter needs a value"),
        (["train-mono", "--first-beam", "8"], "there is no option"),
    ],
)
def test_what_cannot_be_done_is_named(arguments, cause):
    assert cause in refused(*arguments, "a", "b", "c")
    invocation.notes.clear()


def test_kaldis_warp_factors_are_not_passed_over():
    write("data/spk2warp", "ann 0.9\n")
    assert "no VTLN" in refused("make-mfcc", "data")


def test_a_sweep_is_scored_at_its_middle_and_not_at_its_best():
    assert DecodeOptions(oracle=True).chosen_weights() == Weights()
    options = DecodeOptions(oracle=True, oracle_min_weight=20, oracle_max_weight=30)
    assert options.chosen_weights() == Weights(25, 0) and len(options.sweep) == 33


def test_parse_options_sets_a_scripts_variables():
    script = f"set -eu; stage=0; use_x=true; name=; . '{ROOT}/utils/parse_options.sh'; "
    script += 'printf "%s|" "$stage" "$use_x" "$name" "$@"'
    run = partial(subprocess.run, capture_output=True, text=True)
    write("conf", "stage=2\nuse_x=false\n")
    words = ["--stage", "3", "--config", "conf", "--name", '$(touch made) "b', "x", "--y"]
    assert run(["bash", "-c", script, "s", *words]).stdout == '3|false|$(touch made) "b|x|--y|'
    for wrong, cause in {
        "--stag 1": "no option --stag",
        "--a[$(touch${IFS}made)] 1": "no option",
        "--use-x 1": "true or false",
        "--stage=1": "write --stage=1 as --stage 1",
        "--stage": "needs a value",
        "--config absent": "cannot read",
    }.items():
        done = run(["bash", "-c", script, "s", *wrong.split()])
        assert done.returncode == 1 and cause in done.stderr
    assert not Path("made").exists()
