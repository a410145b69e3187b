"""What earlier releases stored. Never change the files in tests/data; add a folder per format."""

import gzip
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from icefall_ext.data.data_dir import read_data_dir
from icefall_ext.data.loading import load_samples
from icefall_ext.features.dataset import Dataset
from icefall_ext.models.gmm.model import Model
from icefall_ext.pipeline.executor import Executor
from icefall_ext.pipeline.files import read_json
from tests.support import ROOT, cli, refused, table, write

KINDS = ["words", "mono", "tri1", "tri2", "tri3", "gender"]


@pytest.fixture
def manifests():
    """Headerless files and mixtures of format 1, as ``cuts`` and ``kaldi``, and their samples."""
    shutil.copytree(ROOT / "tests/data/manifests_v1", ".", dirs_exist_ok=True)

    def located(name):
        text = Path(name).read_text().replace("/WORK", str(Path.cwd()))
        return text.replace("/ROOT", str(ROOT)).replace("/PYTHON", sys.executable)

    write("cuts/cuts.jsonl.gz", gzip.compress(located("cuts.jsonl").encode()))
    write("kaldi/wav.scp", located("kaldi/wav.scp"))
    return dict(np.load("samples.npz"))


@pytest.mark.parametrize("data", ["cuts", "kaldi"])
def test_commands_of_format_1_are_read_without_being_run(manifests, data, monkeypatch):
    monkeypatch.delattr("subprocess.run")
    utterances = read_data_dir(Path(data))
    assert [utterance.id for utterance in utterances] == list(manifests)
    for utterance in utterances:
        assert load_samples(utterance) == pytest.approx(manifests[utterance.id], abs=0.02)


def test_lhotse_runs_the_commands_of_format_1_and_we_derive_the_same(manifests):
    from lhotse import load_manifest

    cli("export-data-dir", "--format", "lhotse", "cuts", "again")
    old, new = (list(load_manifest(f"{data}/cuts.jsonl.gz")) for data in ("cuts", "again"))
    assert [cut.recording for cut in new] == [cut.recording for cut in old]
    for cut in old:
        assert 32768 * cut.load_audio()[0] == pytest.approx(manifests[cut.id], abs=0.02)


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
    found = [line.split("\t")[1] for line in printed.splitlines() if "\t" in line]
    assert found == list(expected.values())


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
