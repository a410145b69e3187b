"""ETSI's Advanced Front-End, PNCC, MVA and histogram equalisation."""

import numpy as np
import pytest
import soundfile
from scipy.signal import lfilter
from scipy.stats import spearmanr

from icefall_ext import Recognizer
from icefall_ext.features.afe_dropping import detectors
from icefall_ext.features.afe_wiener import LEAD, WienerFilters
from icefall_ext.features.front_ends import Afe, Pncc, Wi007, front_end_named
from icefall_ext.kernels.ragged import Ragged
from tests.support import SHARED, cli, refused, table, write
from tests.toy import write_toy_data


def features(front_end, samples, rate=8000):
    return front_end.extractor(rate)(Ragged.of([samples])).values


def word(noise=30.0, rate=8000):
    """A buzz with a resonance swells and fades in the middle of 2.4 s of white noise."""
    pulses = np.arange(8 * rate // 10) % (rate // 125) == 0
    voiced = lfilter([9000], [1, -1.3, 0.8], pulses) * np.hanning(len(pulses))
    return np.pad(voiced, len(voiced)) + np.random.default_rng(0).normal(0, noise, 3 * len(voiced))


@pytest.mark.shared
@pytest.mark.parametrize("name", ["clean", "snr10", "snr0"])
def test_afe_meets_the_check_vectors(name):
    stem = SHARED / "reference/front_ends/afe" / name
    samples = soundfile.read(f"{stem}.wav", dtype="int16")[0]
    denoised, static, fired, speech, final = (
        np.load(f"{stem}_{part}.npy")
        for part in ("denoised", "static", "detectors", "vad", "final")
    )
    signals, *blocks = WienerFilters()(Ragged.of([np.pad(samples[:11280], (LEAD, 0))]))
    np.testing.assert_allclose(signals.values[LEAD:], denoised, atol=3e-3)
    np.testing.assert_allclose(Afe().extractor(8000).cepstra(signals).values, static, atol=1e-3)
    np.testing.assert_array_equal(detectors(*(part.values for part in blocks)), fired)
    np.testing.assert_allclose(features(Afe(), samples), final, atol=1e-3)
    kept = features(Afe(drop_frames=True), samples)
    np.testing.assert_allclose(kept, final[speech == 1], atol=1e-3)


def test_afe_lowers_noise_and_drops_it_but_keeps_the_speech():
    every, kept = (features(Afe(drop_frames=drop), word()) for drop in (False, True))
    assert every.shape == features(Afe(), word(rate=25000), 25000).shape == (240 - 6, 39)
    assert 60 < len(kept) < 160 and {*map(bytes, every[95:145])} <= {*map(bytes, kept)}
    denoised = WienerFilters()(Ragged.of([np.pad(word(), (LEAD, 0))])).signals.values
    assert denoised[3000:6000].std() < 0.2 * 30
    assert denoised[9000:10000].std() == pytest.approx(word()[9000:10000].std(), rel=0.1)


def test_afe_gives_zeros_for_leading_digital_silence():
    padded = features(Afe(deltas=False), np.pad(word(), (800, 0)))
    assert not padded[:10].any()
    np.testing.assert_allclose(padded[10:], features(Afe(deltas=False), word()), atol=1e-3)


def test_pncc_ignores_the_level_and_moves_less_in_noise_than_mfccs():
    np.testing.assert_allclose(features(Pncc(), word() / 20), features(Pncc(), word()), atol=1e-3)

    def distortion(front_end):
        quiet, noisy = (features(front_end, word(noise)) for noise in (3, 300))
        quiet, noisy = quiet - quiet.mean(axis=0), noisy - noisy.mean(axis=0)
        return np.linalg.norm(noisy - quiet) / np.linalg.norm(quiet)

    assert distortion(Pncc()) < distortion(Wi007())


def test_mva_is_its_three_steps():
    plain = features(Wi007(), word()).astype(float)
    expected = (plain - plain.mean(axis=0)) / plain.std(axis=0)
    inputs = expected.copy()
    for t in range(2, len(inputs) - 2):
        expected[t] = (expected[t - 2 : t].sum(axis=0) + inputs[t : t + 3].sum(axis=0)) / 5
    np.testing.assert_allclose(features(front_end_named("wi007+mva"), word()), expected, atol=1e-4)


def test_heq_keeps_the_order_and_gives_a_gaussian():
    plain, equalised = (features(front_end_named(name), word()) for name in ("afe", "afe+heq"))
    assert spearmanr(plain[:, 12], equalised[:, 12])[0] == pytest.approx(1)
    quartiles = np.percentile(equalised, [25, 50, 75], axis=0).T
    assert np.allclose(quartiles, np.array([-0.6745, 0, 0.6745]) / 2**0.5, atol=0.03)


def test_a_model_takes_a_front_ends_own_deltas_and_recognises_as_in_its_test(toy):
    data = write_toy_data("data", range(2))
    cli("make-feats", "--front-end", "afe+mva", "--drop-frames", "true", data)
    schedule = write("schedule", "train 2\n")
    cli("train-words", "--delta-windows", "3,2", schedule, data, toy / "lang", "m")
    cli("decode", "--skip-scoring", "--model", "m", toy / "mono/graph", data, "m/decode")
    recognizer, found = Recognizer("m", toy / "mono/graph"), table("m/decode/hyp.txt")
    assert recognizer._model.gmm.dim == 39
    for name, path in list(table(data / "wav.scp").items())[:3]:
        assert recognizer.recognize(*soundfile.read(path)) == found[name].split()
    cli("align-si", data, toy / "lang", "m", "ali")
    assert "frames were dropped" in refused("get-train-ctm", data, toy / "lang", "ali")
    cli("make-feats", "--front-end", "afe", "--drop-frames", "true", data)
    step = ("decode", "--model", "m", toy / "mono/graph", data, "m/decode")
    assert "the front end is afe+mva" in refused(*step)
