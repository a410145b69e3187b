"""Adaptation by a vector Taylor series, on synthetic whistles."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile
from scipy import special, stats

from icefall_ext.features.dataset import Dataset, Frames
from icefall_ext.kernels.ragged import Ragged
from icefall_ext.lang.graph_dir import DecodingGraph
from icefall_ext.models.acoustic import AcousticModel
from icefall_ext.models.gmm.vts import Distortion
from icefall_ext.pipeline.executor import Executor
from icefall_ext.pipeline.files import read_json, write_json
from tests.support import cli, refused, wer
from tests.toy import QUICK, RATE, write_toy_data


@pytest.fixture
def model(toy):
    cli("copy-data-dir", toy / "train", "train")
    cli("make-mfcc", "--use-energy", "false", "train")
    cli("train-mono", *QUICK, "--totgauss", 40, "--cmvn", "none", "train", toy / "lang", "gmm")
    cli("train-vts", "--gaussians", 16, "train", "gmm", "vts")
    return AcousticModel.read(Path("vts"))


def test_the_jacobian_is_that_of_the_means_and_silence_changes_nothing(model):
    gmm, variances = model.gmm, np.ones((1, 13, 3), "f")
    noise, channel = gmm.means[:1, :13].astype("f"), np.zeros((1, 13), "f")
    means, _, by_noise = model._distorted(gmm, Distortion(noise, channel, variances))
    step = np.eye(13, dtype="f")[[4]] / 10
    moved = model._distorted(gmm, Distortion(noise + step, channel, variances))[0]
    np.testing.assert_allclose(10 * (moved - means)[..., 0], by_noise[..., 4], atol=0.02)
    noise[0, 0] -= 500
    means, spread, _ = model._distorted(gmm, Distortion(noise, channel, variances))
    np.testing.assert_allclose(means[0].swapaxes(1, 2).reshape(-1, 39), gmm.means, atol=1e-3)
    np.testing.assert_allclose(spread[0].swapaxes(1, 2).reshape(-1, 39), gmm.variances, rtol=1e-3)


def test_each_utterance_is_estimated_alone_however_short(model):
    frames = Frames(Dataset.read(Path("train"), Executor(1)), model.pipeline)[range(2)]
    together = model.distortion(Ragged.of([frames[0], frames[1][:1], frames[1][:0]]))
    alone = model.distortion(frames.part(range(1)))
    for batch, single in zip(together, alone, strict=True):
        assert np.isfinite(batch).all()
        np.testing.assert_allclose(batch[0], single[0], rtol=1e-2, atol=1e-2)


@pytest.mark.parametrize("freedom", [0, 5, 30])
def test_scores_are_those_of_students_t_up_to_a_constant_or_else_of_gaussians(model, toy, freedom):
    cli("mkgraph", toy / "lang", "vts", "graph")
    graphs, gmm = DecodingGraph.read(Path("graph")).graphs, model.gmm
    frames = Frames(Dataset.read(Path("train"), Executor(1)), model.pipeline)[range(2)]
    frames = Ragged.of([frames[0][:0], frames[0][:1], frames[1]])
    scores = replace(model, degrees_of_freedom=freedom).score(frames, graphs, np.zeros(3, int))
    adapted = model._distorted(gmm, model.distortion(frames))
    means, variances = (array[2].swapaxes(1, 2).reshape(-1, 39) for array in adapted[:2])
    each = np.log(gmm.weights)[:, None] + [
        stats.multivariate_t.logpdf(frames[2], mean, np.diag(variance), freedom or np.inf)
        for mean, variance in zip(means, variances, strict=True)
    ]
    expected = [special.logsumexp(each[gmm.pdf_of == pdf], axis=0) for pdf in graphs.pdfs]
    constant = np.mean(scores.rows(2) - expected) if freedom else 0
    np.testing.assert_allclose(scores.rows(2) - constant, expected, rtol=1e-3)


def test_normalised_models_adapt_to_noise_in_quiet_audio_without_pauses(toy):
    test, rng = write_toy_data("test", range(20, 26), 5), np.random.default_rng(0)
    for path in test.glob("wav/*"):
        speech = soundfile.read(path)[0][800:-800]
        soundfile.write(path, (speech + rng.normal(0, 0.1, len(speech))) / 20, RATE)
    cli("copy-data-dir", toy / "train", "train")
    for data in ("train", test):
        cli("make-mfcc", "--use-energy", "false", data)
    cli("train-mono", *QUICK, "--totgauss", 40, "train", toy / "lang", "gmm")
    cli("train-vts", "--gaussians", 16, "train", "gmm", "vts")
    cli("mkgraph", toy / "lang", "gmm", "gmm/graph")
    for name in ("gmm", "vts"):
        cli("decode", "gmm/graph", test, f"{name}/decode")
    assert wer("vts/decode") < wer("gmm/decode") / 2


def test_a_model_stored_without_the_later_settings_keeps_its_behaviour(model):
    stored = read_json(Path("vts/model.json"))
    del stored["edge_frames"], stored["variance_scale"], stored["degrees_of_freedom"]
    write_json(Path("vts/model.json"), stored)
    earlier = AcousticModel.read(Path("vts"))
    assert (earlier.edge_frames, earlier.variance_scale, earlier.degrees_of_freedom) == (20, 1, 0)


def test_models_that_the_series_does_not_describe_are_refused(toy):
    assert "--use-energy false" in refused("train-vts", toy / "train", toy / "mono", "vts")
