"""Discrete HMMs, the recognisers of phoneme similarities, and a network fused with its GMM."""

import shutil
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import soundfile
from scipy.signal import lfilter

from icefall_ext.decoding.decode_dir import read_model_and_graph
from icefall_ext.decoding.recognition import Decoder
from icefall_ext.features.dataset import Dataset
from icefall_ext.features.front_ends import LpcCepstra
from icefall_ext.kernels.ragged import Ragged
from icefall_ext.models.discrete.model import nearest, regression
from icefall_ext.models.discrete.training import train_codebook
from icefall_ext.models.templates.model_speech import WARPING_COST, ModelSpeech
from icefall_ext.models.templates.options import TemplateOptions
from icefall_ext.models.templates.phonemes import word_span
from icefall_ext.models.templates.regions import Regions, TargetCongruence
from icefall_ext.pipeline.executor import Executor
from icefall_ext.search.options import SearchOptions
from icefall_ext.search.windows import computed
from tests.support import ROOT, cli, redone, refused, rows, table, wer, write


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    """Team a of a synthetic stand-in, with features and phoneme models. Only read it."""
    folder = tmp_path_factory.mktemp("isolated_words")
    cli("synthesise-lombard", "--speakers", 12, folder / "words")
    cli("check-lombard", folder / "words", folder)
    cli("prepare-lombard", folder)
    train, lang, mono = folder / "split/a/train", folder / "lang", folder / "mono"
    cli("subset-data-dir", "--where", "style=normal", folder / "split/a/test", folder / "test")
    for data in (train, folder / "test"):
        cli("make-feats", "--front-end", "lpcc", data)
    for name in ("", "_words"):
        cli("prepare-lang", folder / f"local/dict{name}", "", folder / "tmp", f"{lang}{name}")
    cli("make-grammar", "--closed-set", folder / "local/words.txt", folder / "lang_words")
    cli("train-mono", "--num-iters", 12, "--totgauss", 100, "--cmvn", "none", train, lang, mono)
    cli("align-si", train, lang, mono, mono)
    cli("get-train-ctm", "--textgrids", "false", train, lang, mono)
    cli("train-phonemes", train, mono / "phones.ctm", folder / "phonemes")
    return folder


def test_regressions_are_a_polynomials_coefficients_within_each_token():
    times = np.arange(30.0)[:, None]
    features = Ragged.of([3 * times**2 + 2 * times, np.full((4, 1), 7)])
    assert regression(features, 1, 10)[15, 0] == pytest.approx(6 * 15 + 2, rel=1e-4)
    assert regression(features, 2, 12)[15, 0] == pytest.approx(3, rel=1e-4)
    assert regression(features, 2, 12)[30:] == pytest.approx(0, abs=1e-6)


def test_a_codebook_finds_clusters_and_survives_too_few_frames():
    rng = np.random.default_rng(0)
    centres = np.array([[0, 0], [9, 0], [30, 9]], "f")
    vectors = np.repeat(centres, 50, axis=0) + rng.normal(0, 0.1, (150, 2)).astype("f")
    codebook = train_codebook(vectors, 3)
    assert codebook[nearest(centres, codebook)] == pytest.approx(centres, abs=0.1)
    codebook = train_codebook(centres, 8)
    assert codebook.shape == (8, 2) and np.array_equal(
        codebook[nearest(centres, codebook)], centres
    )


def test_derivatives_help_a_discrete_hmm_and_jobs_change_nothing(work):
    for name, options in {"one": ["--regressions="], "three": [], "jobs": ["--nj", 1]}.items():
        cli("train-discrete", *options, work / "split/a/train", work / "lang_words", name)
    assert Path("jobs/model.npz").read_bytes() == Path("three/model.npz").read_bytes()
    cli("mkgraph", work / "lang_words", "three", "three/graph")
    for name in ("one", "three"):
        cli("decode", "three/graph", work / "test", f"{name}/decode")
    assert wer("three/decode") < 25 and wer("three/decode") < wer("one/decode") < 60
    likelihoods = [float(row["log_likelihood"]) for row in rows("three/log_likelihood.tsv")]
    assert likelihoods[:6] == sorted(likelihoods[:6])
    assert cli("recognize", "three", work / "words/normal/f01-x.wav").split()[-1] == "x"
    short = ("train-discrete", "--regressions", 10, work / "split/a/train", work / "lang_words")
    assert "too short" in refused(*short, "short")


def test_warping_finds_the_best_path():
    rng = np.random.default_rng(0)
    token, values = rng.random((7, 3)).astype("f"), rng.random((9, 3)).astype("f")
    model = ModelSpeech(np.tile([0, 1, 2], (9, 1)), values, np.array([0, 1, 4, 9]))

    def best(likeness):
        @cache
        def total(i, j):
            if min(i, j) < 0:
                return 0 if i == j else -np.inf
            aside = max(total(i - 1, j), total(i, j - 1)) - WARPING_COST
            return likeness[i, j] + max(total(i - 1, j - 1) + likeness[i, j], aside)

        return total(len(likeness) - 1, likeness.shape[1] - 1) / sum(likeness.shape)

    expected = [best(token @ own.T) for own in Ragged(values, model.offsets)]
    assert model.scores(token) == pytest.approx(expected, rel=1e-5)


def test_regions_their_counts_and_their_targets():
    token = np.array([[0.6, 0.9, 0.1, 0, 0, 0.7], [0, 0, 0.5, 0.8, 0.6, 0.2]]).T
    regions = Regions.of(token, 0.45)
    expected = [[0, 0.9, 0, 2 / 6], [0, 0.7, 5 / 6, 1], [1, 0.8, 2 / 6, 5 / 6]]
    assert np.transpose(regions) == pytest.approx(np.array(expected))
    assert regions.counts(2) == pytest.approx([1, 0, 1, 0, 2 / 3, 1 / 3])
    others = [Regions.of(token * [0, 1], 0.45), Regions.of(0 * token, 0.45)]
    options = TemplateOptions(targets_per_second=4)
    model = TargetCongruence.train([[regions, regions, *others]], np.array([0.5]), options)
    assert (model.unit.tolist(), model.probability.tolist()) == ([1, 0], [0.75, 0.5])
    assert model.parameters.tolist() == [12]
    assert model.scores(regions) > model.scores(others[0]) > model.scores(others[1]) == 0


def test_a_words_span_bridges_a_closure_and_leaves_out_a_click():
    assert word_span(np.array([-2, 2, -2, -2, 2, 2, -1, 2, -2])) == slice(4, 8)
    assert word_span(np.array([-1.0, -2])) == slice(None)


@pytest.mark.parametrize("method", ["msm", "rc", "tc", "rctc"])
def test_templates_recognise_new_talkers_and_answer_any_token(work, method):
    cli("train-templates", "--method", method, work / "split/a/train", work / "phonemes", "exp")
    cli("decode-templates", work / "test", "exp/decode")
    assert wer("exp/decode") < 25 and len(rows("exp/decode/trials.tsv")) == 126
    assert redone(cli("decode-templates", work / "test", "exp/decode")) == []
    for name, length in (("empty", 20), ("silent", 3000)):
        soundfile.write(f"{name}.wav", np.zeros(length), 10000)
    write("odd/wav.scp", "empty empty.wav\nsilent silent.wav")
    cli("make-feats", "--front-end", "lpcc", "odd")
    cli("decode-templates", "--skip-scoring", "true", "odd", "exp/odd")
    assert [bool(word) for word in table("exp/odd/hyp.txt").values()] == [True, True]
    cli("make-mfcc", "odd")
    assert "front end is lpcc" in refused("decode-templates", "odd", "exp/odd")


def test_the_general_steps_take_templates(work):
    cli("train-templates", "--method", "rc", work / "split/a/train", work / "phonemes", "exp")
    tuning = cli("tune-weights", work / "test", "no_lang", "exp", "exp/tuning")
    perceptual = cli("train-perceptual", "no_panels", work / "test", "no_lang", "exp", "no_test")
    assert all(
        line.endswith("skipped\n") and line.count("\n") == 1 for line in (tuning, perceptual)
    )
    assert not Path("exp/tuning").exists() and not Path("exp/perceptual").exists()
    step = ("decode", "--weights", "exp/tuning", "exp/no_graph", work / "test", "exp/decode")
    cli(*step)
    assert wer("exp/decode") < 25
    assert redone(cli("decode-templates", work / "test", "exp/decode")) == []
    assert "cannot adapt" in refused(*step, "--adapt", "true")


def test_labels_that_fit_nothing_are_refused(work):
    for text, message in (("other 1 0 1 B", "labels no frame"), ("u 1 0 B", "labels.ctm:1")):
        assert message in refused("train-phonemes", work / "test", write("labels.ctm", text), "exp")


def test_lpc_cepstra_are_those_of_the_filter_that_made_the_sound():
    noise = np.random.default_rng(0).normal(0, 1000, 80000)
    signals = Ragged.of([lfilter([1], [1, -0.6], noise)])
    plain, rasta = (
        LpcCepstra(preemphasis_coefficient=0, rasta_pole=pole).extractor(8000)(signals).values
        for pole in (0, 0.94)
    )
    assert plain.mean(axis=0)[1:4] == pytest.approx([0.6, 0.6**2 / 2, 0.6**3 / 3], abs=0.03)
    assert rasta.mean(axis=0) == pytest.approx(0, abs=0.03)


def test_models_of_format_1_decode_as_they_did():
    for folder in ("models_v1", "isolated_words_v1"):
        shutil.copytree(ROOT / "tests/data" / folder, ".", dirs_exist_ok=True)
    cli("make-grammar", "--loop", "lang")
    cli("mkgraph", "lang", "discrete", "graph")
    cli("decode", "graph", "data", "discrete/again")
    assert "a discrete model" in refused("tune-weights", "data", "lang", "discrete", "tuning")
    for method in ("msm", "rctc"):
        cli("decode-templates", "data", f"{method}/again")
    for name in ("discrete", "msm", "rctc"):
        assert table(f"{name}/again/hyp.txt") == table(f"{name}/hyp.txt")


@pytest.mark.slow
def test_a_fused_model_scores_as_its_network_and_gmm_together(work):
    from icefall_ext.models.neural.objectives import AlignedStates  # loads torch

    lang = work / "lang"
    for name in ("mfcc", "fbank"):
        cli("copy-data-dir", work / "split/a/train", name)
        cli(f"make-{name}", "--config", ROOT / "egs/lombard/conf/mfcc.conf", name)
    cli("train-mono", "--num-iters", 8, "--cmvn", "utterance", "mfcc", lang, "gmm")
    cli("align-si", "mfcc", lang, "gmm", "gmm")
    small = ("--epochs", 1, "--width", 16, "--channels", 4, "--blocks", 0)
    cli("train-nnet", *small, "fbank", lang, "gmm", "nnet")
    assert "the GMM on mfcc" in refused("fuse-models", "nnet", work / "mono", "fused")
    assert "both read and written" in refused("fuse-models", "nnet", "gmm", "gmm")
    cli("fuse-models", "--gmm-weight", 0.25, "nnet", "gmm", "fused")
    shutil.copytree(lang, "lang")
    cli("make-grammar", "--closed-set", work / "local/words.txt", "lang")
    cli("mkgraph", "lang", "fused", "fused/graph")

    def scores(name, data):
        model, graph = read_model_and_graph(Path(name), Path("fused/graph"))
        decoder = Decoder(model, graph, Dataset.read(Path(data), Executor()), SearchOptions())
        found = decoder.scores(range(3), decoder.frames[range(3)], decoder.scorers()[""])
        return computed(found, graph.graphs).rows(2)

    expected = scores("nnet", "fbank") + 0.25 * AlignedStates.scale * scores("gmm", "mfcc")
    assert scores("fused", "fbank") == pytest.approx(expected, abs=0.01)
    assert cli("recognize", "fused", work / "words/normal/f01-x.wav").split()[-1] == "x"
