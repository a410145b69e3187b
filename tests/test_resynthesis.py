"""From features back to sound, on synthetic vowels."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
from scipy import signal

from icefall_ext.audio.vocoder import Stft, pulse_train
from icefall_ext.data.data_dir import read_data_dir
from icefall_ext.features.store import FeatureStore
from tests.listening_support import prepare, serving
from tests.support import cli, redone, refused, rows, write

RATE = 8000
FORMANTS = {"a": (700, 1200), "i": (300, 2300), "u": (350, 800)}


def write_vowels(name, count, seed):
    """Synthetic vowels at pitches from 170 to 240 Hz, which fade in and out of a little noise."""
    rng, lines = np.random.default_rng(seed), {"wav.scp": "", "text": "", "utt2spk": ""}
    for number in range(count):
        key, vowel = f"{name}{number:02}", list(FORMANTS)[number % 3]
        samples = pulse_train(int(rng.integers(2400, 3200)), RATE, rng.uniform(170, 240))
        for formant in FORMANTS[vowel]:
            peak = signal.iirpeak(formant * rng.uniform(0.9, 1.1), 4, fs=RATE)
            samples = signal.lfilter(*peak, samples)
        samples *= 0.05 / samples.std() * np.hanning(len(samples))
        path = write(f"{name}/{key}.wav", b"")
        soundfile.write(path, samples + rng.normal(0, 0.005, len(samples)), RATE)
        for file, value in zip(lines, (path, vowel, name), strict=True):
            lines[file] += f"{key} {value}\n"
    for file, text in lines.items():
        write(f"{name}/{file}", text)


def analysed(*front_end):
    for name, count in [("train", 24), ("heard", 3)]:
        write_vowels(name, count, seed=count)
        cli("make-feats", *front_end, name)
    cli("train-resynthesis", "train", "model")


def distance(*options, front_end=()):
    """Return the mean error, in standard deviations, of the features of the resynthesis."""
    cli("resynthesise", *options, "model", "heard", "made")
    cli("make-feats", *front_end, "made")
    return float(cli("compare-feats", "heard", "made").split()[-2])


def test_griffin_lim_converges_and_keeps_a_signal_that_fits():
    stft, rng = Stft(200, 80), np.random.default_rng(0)
    samples = pulse_train(stft.span(30), RATE, 170)
    target = np.abs(stft(samples))
    assert np.allclose(stft.griffin_lim(target, samples, 1)[200:-200], samples[200:-200], atol=1e-4)
    start = rng.standard_normal(len(samples), np.float32)
    errors = [
        np.linalg.norm(np.abs(stft(stft.griffin_lim(target, start, n))) - target)
        for n in (1, 10, 100)
    ]
    assert errors[2] < errors[1] < errors[0] and errors[2] < 0.25 * np.linalg.norm(target)


def test_the_pulse_train_has_only_equal_harmonics():
    spectrum = np.abs(np.fft.rfft(pulse_train(RATE, RATE, 130))) / RATE
    assert np.flatnonzero(spectrum > 1e-4).tolist() == list(range(130, 4000, 130))
    assert np.allclose(spectrum[130::130], np.sqrt(0.5 / 30))


@pytest.mark.parametrize(
    "front_end",
    [
        "mfcc",
        "mfcc --frame-shift 12.5 --window-type hanning",
        "mfcc --snip-edges false --use-energy false",
        "htk-mfcc",
        "rastamat-mfcc",
        "wi007",
        "fbank",
        "htk-plp",
        "bark-plp",
    ],
)
def test_features_survive_resynthesis(front_end):
    front_end = ["--front-end", *front_end.split()]
    analysed(*front_end)
    assert distance(front_end=front_end) < 0.25
    frames = [Path(data, "utt2num_frames").read_text() for data in ("heard", "made")]
    assert frames[0] == frames[1]


def test_frames_that_hardly_overlap_still_come_near():
    analysed("--frame-shift", 20)
    assert distance(front_end=["--frame-shift", 20]) < 0.5


def test_gain_brings_loud_files_under_full_scale():
    analysed()
    assert "pass full scale" in cli("resynthesise", "--gain", 40, "model", "heard", "loud")
    assert "full scale" not in cli("resynthesise", "model", "heard", "made")
    loud, made = (soundfile.read(f"{name}/wav/heard00.wav")[0] for name in ("loud", "made"))
    assert np.allclose(loud, 100 * made, atol=1e-4)


def test_corrections_help_with_either_excitation():
    analysed()
    for excitation in ("pulses", "noise"):
        plain = distance("--excitation", excitation, "--corrections", 0)
        assert distance("--excitation", excitation) < 0.7 * plain


@pytest.mark.parametrize("pitch", [130, 100])
def test_the_pitch_is_the_excitations_and_the_audio_is_not_read(pitch):
    analysed()
    for path in Path("heard").glob("*.wav"):
        path.unlink()
    cli("resynthesise", *(["--pitch", pitch] if pitch != 130 else []), "model", "heard", "made")
    samples = soundfile.read("made/wav/heard00.wav")[0]
    lags = signal.correlate(samples, samples)[len(samples) - 1 :]
    assert RATE / (30 + lags[30:100].argmax()) == pytest.approx(pitch, abs=2)


def test_resynthesis_is_a_step_that_others_take():
    analysed()
    command = ("resynthesise", "--excitation", "noise", "model", "heard")
    assert redone(cli(*command, "made", "--nj", 1)) and not redone(cli(*command, "made"))
    cli(*command, "again", "--nj", 2)
    assert Path("made/wav/heard01.wav").read_bytes() == Path("again/wav/heard01.wav").read_bytes()
    cli("make-mfcc", "made")
    write_vowels("train", 24, seed=1)
    cli("make-mfcc", "train")
    cli("train-resynthesis", "train", "model")
    assert redone(cli(*command, "made")) and not Path("made/feats.scp").exists()

    write("sets.tsv", "closed_set,word,response\nv,a,a\nv,i,i\nv,u,u\n")
    prepare("made", "heard")
    with serving() as client:
        for _ in range(6):
            client.send("/play")
            client.send("/respond", choice=0, seconds=1)
    table = rows("test/trials.tsv")
    assert [row["signal"] for row in table] == ["resynthesised"] * 3 + ["original"] * 3
    assert len({row["utterance"] for row in table}) == 3


def test_digital_silence_stays_quiet():
    write_vowels("train", 24, seed=0)
    soundfile.write("train/train00.wav", np.zeros(2000), RATE)
    cli("make-mfcc", "--dither", 0, "train")
    cli("train-resynthesis", "train", "model")
    cli("resynthesise", "model", "train", "made")
    assert np.abs(soundfile.read("made/wav/train00.wav")[0]).max() < 1e-3
    assert soundfile.read("made/wav/train01.wav")[0].std() == pytest.approx(0.03, rel=0.2)


def test_compare_feats_agrees_with_numpy():
    analysed()
    distance("--corrections", 0)
    ids = [utterance.id for utterance in read_data_dir(Path("heard"))]
    x, y = (FeatureStore(Path(d), ids).read(range(3)).values[:, 1] for d in ("heard", "made"))
    error = np.sqrt(np.mean((x - y) ** 2))
    printed = cli("compare-feats", "heard", "made").splitlines()[2].split()
    expected = [1, x.std(), error, error / x.std(), np.corrcoef(x, y)[0, 1]]
    assert list(map(float, printed)) == pytest.approx(expected, abs=1e-3)


def test_bad_input_is_refused():
    analysed()
    assert "train_resynthesis.sh" in refused("resynthesise", "train", "heard", "made")
    assert "both read and written" in refused("resynthesise", "model", "heard", "heard")
    assert "has no features" in refused("compare-feats", "heard", "model")
    assert "heard00 has no features" in refused("compare-feats", "train", "heard")
    soundfile.write("heard/heard00.wav", np.ones(50) / 10, RATE)
    cli("make-mfcc", "heard")
    assert "too short for a frame" in refused("resynthesise", "model", "heard", "made")
    assert "too few to learn from" in refused("train-resynthesis", "heard", "other")
    cli("make-mfcc", "--num-ceps", 10, "heard")
    assert "num_ceps is 13" in refused("resynthesise", "model", "heard", "made")
    shutil.copy("train/train00.wav", "heard/heard00.wav")
    cli("make-feats", "--front-end", "ratemap", "heard")
    assert "ratemap cannot be resynthesised" in refused("train-resynthesis", "heard", "other")
