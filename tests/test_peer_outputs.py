"""We agree with outputs of HTK and Kaldi on synthetic inputs, which peer_outputs.py recorded."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from icefall_ext.features.htk import read_htk
from icefall_ext.features.store import FeatureStore
from icefall_ext.features.transforms import FeaturePipeline
from icefall_ext.models.gmm.htk import read_mmf
from tests.peer_outputs import OUTPUTS
from tests.support import cli, rows, table, write

SCHEDULE = """boundary sil
prune 250 400 550 700 850 1000
train 4
arc 1 3 0.2 sil
split 2 a b sil
train 3
"""


@pytest.fixture(autouse=True)
def outputs(in_scratch_directory):
    shutil.copytree(OUTPUTS, ".", dirs_exist_ok=True)
    write("signal/wav.scp", "signal signal.wav\n")


def stored():
    return FeatureStore(Path("signal"), ["signal"]).read([0])


def kaldis(name):
    return np.loadtxt(Path(f"{name}.txt").read_text().rstrip("] \n").splitlines()[1:])


@pytest.mark.parametrize("name", ["mfcc", "fbank"])
def test_kaldis_features(name):
    cli(f"make-{name}", "--dither", 0, "signal")
    np.testing.assert_allclose(stored().values, kaldis(name), atol=2e-3)


def test_kaldis_normalisation_and_deltas_but_for_the_edges():
    cli("make-mfcc", "--dither", 0, "signal")
    values = FeaturePipeline("utterance", norm_vars=True, delta_windows=(2, 2)).apply(stored())
    np.testing.assert_allclose(values.values[2:-2], kaldis("deltas")[2:-2], atol=2e-3)


def test_kaldis_compressed_archive():
    write("signal/feats.scp", "signal compressed.ark:7\n")
    np.testing.assert_allclose(stored().values, kaldis("decompressed"), atol=1e-4)


@pytest.mark.parametrize(
    ("kind", "flags", "cmvn"),
    [
        ("MFCC_0_Z_D_A", ["htk-mfcc"], "utterance"),
        ("MFCC_E_D_A", ["htk-mfcc", "--energy", "log"], "none"),  # It is stored compressed.
        ("PLP_0_D_A", ["htk-plp"], "none"),
    ],
)
def test_hcopys_features(kind, flags, cmvn):
    cli("make-feats", "--front-end", *flags, "signal")
    ours = FeaturePipeline(cmvn, delta_windows=(2, 2)).apply(stored())
    np.testing.assert_allclose(ours.values, read_htk(Path(f"{kind}.htk"))[0], atol=1e-3)


def write_task():
    Path("data").mkdir()
    for name in ("feats.scp", "text"):
        shutil.copy(name, "data")
    write("dict/lexicon.txt", "a a\nb b\nsil sil\n")
    write("dict/silence_phones.txt", "sil\n")
    write("dict/topology", "hmm 3 0.6 a b sil\n")
    cli("prepare-lang", "--position-dependent-phones", "false", "dict", "", "tmp", "lang")


def test_herests_likelihoods_and_model():
    write_task()
    cli("train-words", "--delta-windows", 2, write("schedule", SCHEDULE), "data", "lang", "exp")
    passes = [float(row["log_likelihood"]) for row in rows("exp/log_likelihood.tsv")]
    np.testing.assert_allclose(passes, np.loadtxt("log_likelihoods.txt"), atol=1e-4)
    cli("export-htk", "exp", "htk")
    found = []
    for path in ("htk/models.mmf", "models.mmf"):
        model = read_mmf([Path(path)], ())
        gaussians = np.column_stack([model.gmm.means, model.gmm.variances, model.gmm.weights])
        transitions = dict(zip(model.topology.phones, model.topology.matrices, strict=True))
        found.append(
            (gaussians[gaussians[:, 0].argsort()], [transitions[p] for p in sorted(transitions)])
        )
    for ours, theirs in zip(*found, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=2e-3)


def test_hvites_words_with_htks_model():
    write_task()
    cli("make-grammar", "--fst", write("g", "0 1 sil\n1 2 a\n1 2 b\n2 1 <eps>\n2 3 sil\n3"), "lang")
    cli("import-htk", "models.mmf", "exp")
    cli("mkgraph", "lang", "exp", "exp/graph")
    cli("decode", "exp/graph", "data", "exp/decode")
    assert table("exp/decode/hyp.txt") == table("hyp.txt") != table("text")

    def counts():
        return [sum(int(row[kind]) for row in rows("exp/decode/counts.tsv")) for kind in "NSDI"]

    hresults = dict(re.findall(r"\b([NSDI])=(\d+)", Path("hresults.txt").read_text()))
    assert counts() == [int(hresults[kind]) for kind in "NSDI"]
    cli("score", "--costs", "levenshtein", "data", "exp/graph", "exp/decode")
    words, *errors = counts()
    assert f"[ {sum(errors)} / {words}," in Path("compute_wer.txt").read_text()
