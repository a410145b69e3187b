"""What earlier releases stored. Never change the files in tests/data; add a folder per format."""

import shutil
import sys
from pathlib import Path

import pytest

from icefall_ext.features.dataset import Dataset
from icefall_ext.models.gmm.model import Model
from icefall_ext.pipeline.executor import Executor
from icefall_ext.pipeline.files import read_json
from tests.support import ROOT, cli, refused, table, write

KINDS = ["words", "mono", "tri1", "tri2", "tri3", "gender"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_model_of_format_1_decodes_as_it_did(kind):
    shutil.copytree(ROOT / "tests/data/models_v1", ".", dirs_exist_ok=True)
    expected = table(f"{kind}/hyp.txt")
    cli("decode-fmllr" if kind == "tri3" else "decode", f"{kind}/graph", "data", f"{kind}/stored")
    assert table(f"{kind}/stored/hyp.txt") == expected
    cli("make-grammar", "--loop", "lang")
    cli("mkgraph", "lang", kind, "graph")
    files = sorted(Path("data/wav").iterdir())
    printed = cli("recognize", "--graph", "graph", "--same-speaker", kind, *files)
    assert [line.split("\t")[1] for line in printed.splitlines()] == list(expected.values())


@pytest.fixture
def networks():
    for folder in ("models_v1", "networks_v1"):
        shutil.copytree(ROOT / "tests/data" / folder, ".", dirs_exist_ok=True)
    cli("make-grammar", "--loop", "lang")


@pytest.mark.parametrize("kind", ["nnet", "ctc", "fused", "tandem"])
def test_a_model_with_a_network_of_format_1_decodes_as_it_did(networks, kind):
    cli("mkgraph", "lang", kind, f"{kind}/graph")
    printed = cli("recognize", kind, *sorted(Path("data/wav").iterdir()))
    heard = [line.split("\t")[1] for line in printed.splitlines()]
    assert heard == list(table(f"{kind}/hyp.txt").values())


def test_a_tandem_network_of_format_1_is_trained_through(networks):
    cli("make-feats", "--front-end", "gabor", "--filter-set", "filters.tsv", "data")
    tandem = ("--tandem", "tandem_network", "--tandem-dim", 5)
    cli("train-mono", "--num-iters", 1, "--cmvn", "none", *tandem, "data", "lang", "exp")
    features = Dataset.read(Path("data"), Executor()).stored(range(3))
    new, old = (Model.read(Path(name)).pipeline.apply(features) for name in ("exp", "tandem"))
    assert new.values == pytest.approx(old.values, abs=1e-3)


def test_a_fused_model_is_tuned_on_the_speakers_that_its_network_held_out(networks):
    cli("make-fbank", "data")
    assert "held out no speaker" in refused("tune-weights", "data", "lang", "fused", "tuning")
    speaker = read_json(Path("fused/model.json"))["held_out"][0]
    write("data/utt2spk", f"spk20-0 {speaker}\nspk20-1 spk20\nspk20-2 spk20\n")
    cli("tune-weights", "data", "lang", "fused", "tuning")
    assert read_json(Path("tuning/weights.json"))["speakers"] == [speaker]


def test_a_network_without_torch_names_the_extra(networks, monkeypatch):
    cli("mkgraph", "lang", "nnet", "nnet/graph")
    monkeypatch.setitem(sys.modules, "torch", None)
    assert "the extra [neural]" in refused("recognize", "nnet", "data/wav/spk20-0.wav")
