"""A user's own recipe with further systems, stages and maskers, on synthetic whistles."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support import cli, offered, redone, rows, shell, write
from tests.toy import write_toy_corpus

SYSTEM = """#!/usr/bin/env bash
system_about="An adapted system under another name."
system_from=mono
set -euo pipefail
steps/align_si.sh "$6" "$2" "$5" "$5_ali"
steps/train_sat.sh --settings "$4" --num-iters 4 --max-iter-inc 2 30 40 "$1" "$2" "$5_ali" "$3"
"""
OWN_STAGE = """if stage 7 "Decode with a narrow beam, and with a model of my own"; then
  for_each tests:mono steps/decode.sh --beam 3 {exp}/graph {test} {exp}/decode_narrow
  steps/train_mono.sh --config conf/mono.conf --totgauss 30 \\
    data/mfcc/1/train_clean data/lang/1 exp/my_own
  utils/mkgraph.sh data/lang/1 exp/my_own exp/my_own/graph
  steps/decode.sh --skip-scoring true exp/my_own/graph data/mfcc/1/test_clean exp/my_own/decode
fi

"""
FEW_PASSES = "num_iters=6\nmax_iter_inc=4\nrealign_iters=2,4\n"


@pytest.fixture
def run():
    cli("init", "r")
    write("r/conf/mono.conf", FEW_PASSES + "totgauss=40\n")
    write("r/conf/tri1.conf", FEW_PASSES + "gaussians=60\nmin_count=20\n")
    write("r/conf/tuning.conf", "lm_weights=10\npenalties=0\n")
    write_toy_corpus("corpus", range(6), each=5)
    script = Path("r/run.sh").absolute()
    return lambda *flags, **options: shell(script, "--corpus", "corpus", *flags, **options)


def results(*columns):
    return [tuple(row[name] for name in columns) for row in rows("r/exp/results.tsv")]


def history(model):
    return json.loads(Path(f"r/exp/{model}_mfcc_clean/model.json").read_text())["history"][-1]


def decode_record(model):
    path = Path(f"r/exp/{model}_mfcc_clean/decode_test_clean/.steps/hypotheses.json")
    return json.loads(path.read_text())["options"]


def test_one_new_file_is_a_system_and_a_stage_of_ones_own_joins_the_results(run):
    write("r/conf/tri1b.conf", "gaussians=45\n")
    write("r/local/systems/mine.sh", SYSTEM).chmod(0o755)
    write("r/conf/decode.conf", "beam=30\n")
    write("r/conf/decode/tri1.conf", "beam=25\n")
    write("r/conf/mfcc.conf", "--num-ceps=10\n")
    write("r/conf/tri3.conf", "num_iters=2\n")
    script = Path("r/run.sh").absolute()
    last = "if $phones && stage 8"
    script.write_text(script.read_text().replace(last, OWN_STAGE + last))
    assert {"tri1b", "mine"} <= set(offered(script))
    assert "An adapted system under another name." in run("--help")

    printed = run("--systems", "mono,tri1,tri1b,mine")
    names = ["mono", "tri1", "tri1b", "mine", "mono-narrow", "my_own"]
    assert results("system") == [(name,) for name in names]
    assert len(set(results("N"))) == 1
    assert all(name in Path("r/exp/report.html").read_text() for name in names)
    assert "nothing reads these in conf/: tri3.conf\n" in printed
    assert [history(name)["arguments"][0][1] for name in ("tri1", "tri1b")] == [60, 45]
    assert history("tri1b")["options"]["num_iters"] == 6
    features = json.loads(Path("r/data/mfcc/1/test_clean/feats.json").read_text())
    assert features["options"]["num_ceps"] == 10
    # The model, and not its name, says that it is decoded with fMLLR.
    assert [bool(decode_record(name)[1]) for name in ("tri1", "mine")] == [False, True]
    beams = [decode_record(name)[2]["beam"] for name in ("mono", "tri1", "tri1b", "mine")]
    assert beams == [30, 25, 25, 30]

    assert redone(run("--stage", 8)) == []
    assert "stage 5 (Train triphones)" in run("--stage", 7, "--systems", "tri2", ok=False)
    write("r/conf/mine.conf", "min_count=30\n")
    assert "Run again with --stage 6" in run("--stage", 7, ok=False)


@pytest.mark.slow
def test_a_removed_systems_score_stays_until_it_is_stale(run):
    run("--systems", "mono,tri1", "--stop-stage", 5)
    run("--stage", 7)  # Stage 6 has nothing to do.
    run("--systems", "mono")
    assert results("system") == [("mono",)]
    assert len(list(Path("r/exp").glob("*/decode*/wer_*"))) == 2
    write("r/conf/mfcc.conf", "num_ceps=9\n")
    assert "the scores in exp/tri1_mfcc_clean/decode_test_clean are removed" in run()
    assert [path.parts[2] for path in Path("r/exp").glob("*/decode*/wer_*")] == ["mono_mfcc_clean"]


@pytest.mark.slow
def test_maskers_and_processes_are_named_and_never_overwrite_each_other(run):
    write("aid.sh", "#!/bin/sh\nexec cat\n").chmod(0o755)
    run("--snrs", 5, "--noise", "speech-shaped")
    first, model = results("noise", "process", "accuracy"), Path("r/exp/mono_mfcc_5/model.npz")
    trained = model.read_bytes()
    run("--noise", "talker")
    assert results("noise", "process") == [("talker", "")]
    run("--process", "./aid.sh")
    assert results("noise", "process") == [("talker", "aid")]
    printed = run("--noise", "speech-shaped,talker", "--process", "")
    assert not [step for step in redone(printed) if step.startswith(("model", "hypotheses"))]
    assert results("noise", "process", "accuracy")[0] == first[0] and model.read_bytes() == trained
    assert results("noise") == [("speech-shaped",), ("talker",)]
    assert all(name in printed for name in ("speech-shaped", "talker"))


@pytest.mark.slow
def test_a_work_directory_without_journals_is_checked_by_its_products(run):
    """The first release left no record of its stages, and only these two keys."""
    run("--systems", "mono,tri1")
    shutil.rmtree("r/exp/.stages")
    settings = json.loads(Path("r/exp/settings.json").read_text())
    write("r/exp/settings.json", json.dumps({k: settings[k] for k in ("location", "options")}))
    assert "Run again with --stage 5" in run("--stage", 7, "--systems", "tri2", ok=False)
    assert "Run again with --stage 5" in run("--stage", 7, "--leaves", 50, ok=False)
    assert not [step for step in redone(run("--stage", 7, "--systems", "mono")) if "mono" in step]
    assert results("system") == [("mono",)]
