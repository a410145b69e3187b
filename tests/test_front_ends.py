"""Every front end against its reference, and the step that runs them by name."""

import sys
from pathlib import Path

import kaldi_native_fbank as knf
import numpy as np
import pytest
import soundfile
from scipy.signal import lfilter

from icefall_ext.features.front_ends import (
    FRONT_ENDS,
    Fbank,
    HtkMfcc,
    LpcCepstra,
    Mfcc,
    Ratemap,
    Wi007,
)
from icefall_ext.features.htk import read_htk
from icefall_ext.features.index import FeatureKind
from icefall_ext.features.store import FeatureStore
from icefall_ext.features.transforms import FeaturePipeline, add_deltas
from icefall_ext.kernels.ragged import Ragged
from tests.support import SHARED, cli, refused, shell, write

REFERENCE = SHARED / "reference/front_ends"
BUILT_IN = [name for name in FRONT_ENDS if name != "encoder"]  # that one downloads a model


def features(front_end, samples, rate=16000):
    return front_end.extractor(rate)(Ragged.of([samples]))


def speech(name):
    return soundfile.read(REFERENCE / f"input/speech{name}.wav", dtype="int16")


def buzz(count=9000, seed=0):
    """A swelling sawtooth over noise, with an offset, on the 16-bit scale."""
    times = np.arange(count)
    noise = np.random.default_rng(seed).normal(200, 100, count)
    return np.round((times % 131 - 65) * 80 * np.sin(times / 900) ** 2 + noise).astype(np.float32)


def assert_close(values, expected, tolerance=1e-3):
    """Relative for values above 1."""
    assert values.shape == expected.shape
    assert (np.abs(values - expected) / np.maximum(np.abs(expected), 1)).max() < tolerance


@pytest.fixture
def data():
    for name, count in (("a", 16000), ("b", 9000)):
        soundfile.write(f"{name}.wav", buzz(count).astype(np.int16), 16000)
    return write("data/wav.scp", "a a.wav\nb b.wav\n").parent


def stored(data):
    return FeatureStore(data, ["a", "b"]).read([0, 1])


@pytest.mark.shared
@pytest.mark.parametrize(
    ("name", "options", "file"),
    [
        ("htk-mfcc", {"num_mel_bins": 20}, "htk_features/mfcc_0_20band_16k"),
        ("rastamat-mfcc", {}, "rastamat/mfcc_htklike_16k"),
        ("rastamat-plp", {}, "rastamat/plp_htklike_16k"),
        ("bark-plp", {}, "rastamat/barkplp12_16k"),
        ("bark-plp", {}, "rastamat/barkplp12_8k"),
        ("rasta-plp", {}, "rastamat/rastaplp12_16k"),
        ("rasta-plp", {}, "rastamat/rastaplp12_8k"),
        ("gbfb", {}, "gbfb/gbfb_8k"),
        ("gbfb", {}, "gbfb/gbfb_16k"),
        ("gbfb", {"heq": True}, "gbfb/gbfb_heq_8k"),
        ("sgbfb", {}, "gbfb/sgbfb_8k"),
        ("sgbfb", {"heq": True}, "gbfb/sgbfb_heq_8k"),
        ("ratemap", {}, "ratemap/ratemap64_16k"),
        ("ratemap", {"num_channels": 32}, "ratemap/ratemap32_8k"),
    ],
)
def test_reference_vectors(name, options, file):
    values = features(FRONT_ENDS[name](**options), *speech(file.rpartition("_")[2])).values
    assert_close(values, np.load(REFERENCE / f"{file}.npy"))


@pytest.mark.shared
def test_linear_ratemap_is_right_even_in_its_smallest_values():
    values = features(Ratemap(compression="none"), *speech("16k")).values
    assert np.abs(values / np.load(REFERENCE / "ratemap/ratemap64_linear_16k.npy") - 1).max() < 1e-3


@pytest.mark.shared
@pytest.mark.parametrize(
    ("name", "cmvn", "file"),
    [("htk-mfcc", "utterance", "mfcc_0_z_d_a_16k"), ("htk-plp", "none", "plp_0_d_a_16k")],
)
def test_transforms_give_htks_qualifiers(name, cmvn, file):
    statics = features(FRONT_ENDS[name](), *speech("16k"))
    values = FeaturePipeline(cmvn, delta_windows=(2, 2)).apply(statics).values
    assert_close(values, np.load(REFERENCE / f"htk_features/{file}.npy"))


@pytest.mark.shared
@pytest.mark.parametrize(
    ("windows", "scale", "file"), [([4], 60, "9"), ([2], 10, "5"), ([2, 2], 100, "5_delta5")]
)
def test_rastamats_deltas_are_ours_scaled(windows, scale, file):
    statics = features(FRONT_ENDS["rastamat-mfcc"](), *speech("16k"))
    expected = np.load(REFERENCE / f"rastamat/mfcc_htklike_delta{file}_16k.npy")
    assert_close(add_deltas(statics, windows).values[:, -13:], expected / scale)


@pytest.mark.shared
def test_wi007_passes_etsis_installation_check():
    samples = np.fromfile(REFERENCE / "wi007/instchk_8kHz.raw", ">i2")
    expected, _, kind = read_htk(REFERENCE / "wi007/instchk_8kHz.fea")
    assert Wi007(energy="both").htk_kind == kind
    assert_close(features(Wi007(energy="both"), samples, 8000).values, expected)


@pytest.mark.parametrize("kind", [Mfcc, Fbank])
@pytest.mark.parametrize(
    ("rate", "options"),
    [
        (16000, {}),
        (16000, {"snip_edges": False}),
        (25000, {"snip_edges": False, "frame_shift": 12.5, "window_type": "hamming"}),
        (8000, {"use_energy": False, "low_freq": 64, "high_freq": -200, "window_type": "sine"}),
        (16000, {"use_energy": True, "energy_floor": 1e8, "remove_dc_offset": False}),
        (22050, {"num_mel_bins": 40, "frame_length": 32, "window_type": "blackman"}),
        (16000, {"preemphasis_coefficient": 0, "window_type": "rectangular"}),
        (11025, {"snip_edges": False, "frame_length": 8, "window_type": "hanning"}),
    ],
)
def test_kaldis_features(kind, rate, options):
    ours = kind(**options)
    theirs = knf.MfccOptions() if kind is Mfcc else knf.FbankOptions()
    theirs.use_energy, theirs.energy_floor = ours.use_energy, ours.energy_floor
    framing, mel = theirs.frame_opts, theirs.mel_opts
    framing.samp_freq, framing.dither, framing.snip_edges = rate, 0, ours.snip_edges
    framing.frame_length_ms, framing.frame_shift_ms = ours.frame_length, ours.frame_shift
    framing.preemph_coeff, framing.window_type = ours.preemphasis_coefficient, ours.window_type
    framing.remove_dc_offset = ours.remove_dc_offset
    mel.num_bins, mel.low_freq, mel.high_freq = ours.num_mel_bins, ours.low_freq, ours.high_freq
    for samples in (buzz(), buzz(1120), buzz(100)):
        online = (knf.OnlineMfcc if kind is Mfcc else knf.OnlineFbank)(theirs)
        online.accept_waveform(rate, samples.tolist())
        online.input_finished()
        expected = np.array([online.get_frame(t) for t in range(online.num_frames_ready)])
        values = features(ours, samples, rate).values
        assert len(values) == len(expected)
        if len(values):
            assert_close(values, expected)


def test_htks_energy_and_layout():
    samples = np.pad(buzz(), 2000)
    both, plain = (features(HtkMfcc(energy=e), samples).values for e in ("both", "none"))
    assert np.array_equal(both[:, :12], plain)
    assert (both[:, 13].min(), both[:, 13].max()) == pytest.approx((1 - 0.5 * np.log(10), 1))
    raw = features(HtkMfcc(energy="log", normalise_energy=False), samples).values
    assert raw[20, 12] == pytest.approx(np.log(np.sum(samples[3200:3600] ** 2)))


@pytest.mark.parametrize("rate", [8000, 16000])
@pytest.mark.parametrize("name", BUILT_IN)
def test_silence_is_finite_and_neighbours_do_not_matter(name, rate):
    extractor = FRONT_ENDS[name]().extractor(rate)
    signals = [buzz(), np.zeros(4000), buzz(3), np.pad(buzz(2000, 1), 20000), np.full(900, 32767)]
    together = extractor(Ragged.of(signals))
    assert together.values.dtype == np.float32 and np.isfinite(together.values).all()
    for signal, values in zip(signals, together, strict=True):
        assert np.allclose(extractor(Ragged.of([signal])).values, values, atol=1e-3)


@pytest.mark.parametrize("name", BUILT_IN)
def test_the_step_runs_each_by_name(name, data):
    cli("make-feats", "--dither", 0, "--front-end", name, data)
    assert FeatureKind.read(data).front_end == name
    assert_close(stored(data)[1], features(FRONT_ENDS[name](), buzz()).values)


def test_equalisation_gives_gaussians_and_leaves_silence_at_zero():
    signals = Ragged.of([buzz(32000), np.zeros(4000), buzz(3), buzz(400), buzz(600)])
    speech, silence, *short = FRONT_ENDS["gbfb"](heq=True).extractor(16000)(signals)
    assert np.allclose(speech.mean(axis=0), 0, atol=0.05)
    assert np.allclose(speech.var(axis=0), 0.5, atol=0.05)
    assert not silence.any() and all(np.isfinite(values).all() for values in short)


@pytest.mark.parametrize(("name", "option"), [("mfcc", "num-ceps"), ("fbank", "num-mel-bins")])
def test_kaldis_conf_file_is_read_unless_another_is_given(name, option, data):
    write(f"conf/{name}.conf", f"--{option}=20\n")
    other = write("other.conf", "--dither=0\n")
    for flags, is_read in (([], True), (["--config", other], False)):
        cli(f"make-{name}", *flags, data)
        assert (FeatureKind.read(Path(data)).options[option.replace("-", "_")] == 20) == is_read


def test_the_options_are_those_of_the_front_end(data):
    assert "--lpc-order" in shell("steps/make_feats.sh", "--front-end", "htk-plp", "--help")
    assert "no option 'lpc_order'" in refused("make-feats", "--lpc-order", 8, data)
    write("plp.conf", "--front-end=htk-plp\n--energy=both\n")
    cli("make-feats", "--config", "plp.conf", "--num-ceps", 8, data)
    assert (FeatureKind.read(data).htk_kind, stored(data).values.shape[1]) == ("PLP_E_0", 10)
    cli("make-feats", "--config", "plp.conf", "--front_end=htk-mfcc", data)
    assert FeatureKind.read(data).htk_kind == "MFCC_E_0"
    cli("make-mfcc", data)
    assert "done" not in cli("make-feats", "--front-end", "mfcc", data)


FUNCTION = "def peaks(x, rate):\n    return x[: len(x) // 160 * 160].reshape(-1, 160)[:, :{}]\n"
PROGRAM = """import io, sys, numpy, soundfile
x, rate = soundfile.read(io.BytesIO(sys.stdin.buffer.read()))
numpy.savetxt(sys.stdout, x[: len(x) // 160 * 160].reshape(-1, 160)[:, :{}])
"""


@pytest.mark.parametrize(
    ("source", "name"),
    [(FUNCTION, "peaks.py:peaks"), (PROGRAM, f"'{sys.executable}' peaks.py")],
    ids=["function", "command"],
)
def test_a_users_front_end_rebuilds_when_edited(source, name, data):
    for dim in (2, 11):
        write("peaks.py", source.format(dim))
        cli("make-feats", "--front-end", name, data)
        assert np.array_equal(stored(data)[1], buzz(9000)[:8960].reshape(-1, 160)[:, :dim] / 32768)
        assert "done" not in cli("make-feats", "--front-end", name, data)
    assert FeatureKind.read(data).front_end == "user-peaks"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["mfc"], "The front ends are wi007, afe"),
        (["--dither", "0"], "needs a value"),
        (["htk-mfcc", "--high-freq", 9000], "does not have"),
        (["htk-mfcc", "--num-mel-bins", 300], "leaves bands empty"),
        (["rastamat-mfcc", "--num-ceps", 21], "more cepstra"),
        (["rasta-plp", "--lpc-order", 30], "too high"),
        (["ratemap", "--low-freq", 7600], "does not have"),
        (["own.py:flat"], "not (frames, dimensions)"),
        (["own.py:turned"], "a row per frame"),
        (["own.py:ragged"], "always of one length"),
        (["own.py:nothing"], "returned nothing"),
        (["echo words"], "could not convert"),
    ],
)
def test_bad_front_ends_are_refused(options, message, data):
    bodies = {
        "flat": "x[::160]",
        "turned": "x[None, ::160]",
        "ragged": "x[::160, None].repeat(len(x) // 4000, 1)",
        "nothing": "None",
    }
    write("own.py", "".join(f"def {n}(x, rate): return {v}\n" for n, v in bodies.items()))
    assert message in refused("make-feats", "--front-end", *options, data)
    assert not Path("data/feats.scp").exists()


@pytest.mark.parametrize(("mel_scale", "place"), [(False, 1000 / 4000), (True, 1000 / 2146)])
def test_lpc_cepstra_put_a_resonance_where_their_scale_has_it(mel_scale, place):
    """1000 Hz is 1000 mel, and 4000 Hz is 2146."""
    poles = [1, -2 * 0.9 * np.cos(np.pi / 4), 0.81]
    samples = lfilter([1000], poles, np.random.default_rng(0).normal(size=40_000))
    front_end = LpcCepstra(preemphasis_coefficient=0, mel_scale=mel_scale)
    cepstrum = features(front_end, samples, 8000).values.mean(axis=0)
    places = np.linspace(0, 1, 1000)
    spectrum = cepstrum[0] + 2 * np.cos(np.pi * np.outer(places, range(1, 13))) @ cepstrum[1:]
    assert places[spectrum.argmax()] == pytest.approx(place, abs=0.015)
    gain = 1000**2 * (np.hamming(160) ** 2).sum() / abs(sum(poles[::2]) - poles[1]) ** 2
    assert spectrum[-1] == pytest.approx(np.log(gain), abs=0.5)
