"""Speech reception thresholds: the stimuli, the search, the estimates, and the recipe."""

import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import soundfile
from scipy.io import savemat
from scipy.signal import spectrogram
from scipy.special import expit, logit, ndtri

from icefall_ext.analysis.snr_search import best_training
from icefall_ext.analysis.thresholds import jackknife, listener_threshold, simulated
from icefall_ext.audio import noise
from icefall_ext.corpora.recorded_words.results import Results
from icefall_ext.data.data_dir import read_data_dir
from icefall_ext.data.loading import FULL_SCALE, load_samples
from icefall_ext.data.repetitions import Stimuli, at_snr
from icefall_ext.pipeline.errors import UserError
from icefall_ext.scoring.trials import write_trial_table
from tests.support import SHARED, cli, redone, refused, rows, shell, write

RATE, SIZE = 8000, 2400
PITCHES = {"low": 500, "mid": 900, "high": 1500}
FEW = ("--training-stimuli", 2, "--dev-trials", 10, "--runs", 5, "--test-trials", 10)


def tone(word, size=SIZE):
    return 0.1 * np.sin(2 * np.pi * PITCHES[word] * np.arange(size) / RATE)


def write_words(*names):
    for name in names or ("low.wav", "high.wav"):
        Path("words", name).parent.mkdir(parents=True, exist_ok=True)
        word = next((word for word in PITCHES if word in name), "low")
        soundfile.write(Path("words", name), tone(word), RATE)


def found_words(*flags):
    cli("check-words", *flags, "words", "data")
    return sorted((u.text, u.speaker) for u in read_data_dir(Path("data/all")))


def closed_sets(*flags):
    cli("prepare-words", *FEW, *flags, "data")
    return [f"{row['closed_set']}:{row['word']}" for row in rows("data/local/closed_sets.tsv")]


def answers(snr, right, total, **labels):
    """Counted trials of a choice between low and high."""
    outcomes = [("low", "low", right), ("high", "low", total - right)]
    return [
        {"snr": str(snr), "presented": ref, "response": hyp, "count": str(count), **labels}
        for ref, hyp, count in outcomes
        if count
    ]


def test_white_noise_is_flat_and_bumps_rise_above_it():
    rng, levels = np.random.default_rng(0), {}
    for kind, samples in {
        "white": noise.white(320_000, rng),
        "bump": noise.bump(320_000, 16_000, rng),
    }.items():
        assert np.mean(samples**2) == pytest.approx(1)
        powers = spectrogram(samples, 16_000, "hann", 320)[2][20:140]  # 1 to 7 kHz
        bands = 10 * np.log10(powers.reshape(12, 10, -1).mean(axis=1))
        assert np.ptp(np.median(bands, axis=1)) < 0.7
        levels[kind] = np.percentile(bands, 99.5) - np.median(bands)
    assert levels["white"] < 5 and 7 < levels["bump"] < 11


def test_neither_length_nor_noise_level_tells_the_word():
    Path("words").mkdir()
    soundfile.write("words/low.wav", tone("low"), RATE)
    soundfile.write("words/high.wav", tone("high", 1000) / 8, RATE)
    found_words()
    closed_sets()
    flags = ("--same-length", "--noise-level", 35, "--onsets", 0.1, "--snr-rule", "overlap")
    flags += ("--noise", "white", "--noise-seconds", 4, "--train-data", "data/train")
    cli("add-noise", *flags, "data/stimuli", "noisy")
    stimuli = Stimuli.of(read_data_dir(Path("noisy")), "pair", ["low", "high"])
    assert [Counter(u.text for u in run) for run in stimuli.tests] == [{"low": 5, "high": 5}] * 5
    assert {u.audio.mixture.noise for u in stimuli.training[1]}.isdisjoint(
        u.audio.mixture.noise for u in stimuli.tests[0] + stimuli.dev
    )
    for stimulus in stimuli.tests[0]:
        masker, mixture = (load_samples(at_snr([stimulus], s)[0]) / FULL_SCALE for s in (-100, -7))
        spoken = slice(800, 800 + stimulus.audio.mixture.settings.size)
        assert len(mixture) == 800 + SIZE
        assert 10 * np.log10(np.mean(masker**2)) == pytest.approx(-35, abs=0.01)
        ratio = np.sum((mixture - masker)[spoken] ** 2) / np.sum(masker[spoken] ** 2)
        assert 10 * np.log10(ratio) == pytest.approx(-7, abs=0.01)


def test_words_come_from_file_names_or_a_table():
    write_words("low.wav", "low_2.WAV", "Ann Lee/high (1).flac", "._low.wav")
    write("words/trials.tsv", "presented\tresponse\nlow\tlow\n")
    assert found_words() == [("high", "Ann_Lee"), ("low", "talker"), ("low", "talker")]
    write("words/list.csv", "\ufeffFile;Word\r\nlow.wav;NA\r\nlow_2.WAV;two words\r\n")
    assert found_words() == [("NA", "talker"), ("two words", "talker")]


def test_unusable_words_are_named():
    write_words("low.wav")
    soundfile.write("words/low_2.wav", np.zeros(SIZE), RATE)
    soundfile.write("words/low_3.wav", tone("low", 11 * RATE), RATE)
    message = refused("check-words", "words", "data")
    assert all(part in message for part in ("is silent", "limit is 10 s", "two different words"))


def test_closed_sets_are_named_or_are_the_listeners():
    write_words("low.wav", "mid.wav", "high.wav")
    found_words()
    assert closed_sets() == ["all:high", "all:low", "all:mid"]
    assert len(closed_sets("--closed-sets", "pairs,all")) == 9
    assert closed_sets("--closed-sets", "mid_low") == ["mid_low:low", "mid_low:mid"]
    write("sets.csv", "closed_set,word\nx,mid\nx,high\n")
    assert closed_sets("--closed-sets", "sets.csv") == ["x:high", "x:mid"]
    write_trial_table(Path("heard.tsv"), answers(0, 3, 4, closed_set="theirs"))
    assert closed_sets("--listeners", "heard.tsv") == ["theirs:high", "theirs:low"]
    assert "no recording of 'top'" in refused("prepare-words", "--closed-sets", "low_top", "data")


@pytest.mark.parametrize(("best", "threshold"), [(-12, -14), (-39, -45), (21, 10), (-3, -20)])
def test_the_search_finds_the_best_training_snr_wherever_it_lies(best, threshold):
    def accuracy(train, snr):
        return 100 * expit((snr - threshold - 0.2 * abs(train - best)) / 3)

    assert best_training(accuracy, 50) == (best, pytest.approx(threshold, abs=0.1))


@pytest.mark.parametrize(("accuracy", "threshold"), [(50, np.inf), (100, -np.inf)])
def test_the_search_ends_where_there_is_no_threshold(accuracy, threshold):
    assert best_training(lambda *_: accuracy, 70)[1] == threshold


def test_the_interval_covers_the_threshold_when_runs_differ():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(200):
        tests = [
            trial
            for run, shift in enumerate(rng.normal(0, 0.7, 10))
            for snr in (-2, 1)
            for trial in answers(snr, rng.binomial(100, 0.7 + 0.04 * (snr - shift)), 100, run=run)
        ]
        _, low, high = jackknife(simulated(tests, 70))
        covered += low < 0 < high
    assert 180 <= covered < 199


def test_a_listeners_threshold_is_found_from_an_adaptive_track():
    rng, snr, streak, trials = np.random.default_rng(0), 0, 0, []
    for _ in range(2000):
        is_right = rng.random() < 0.5 + 0.5 * expit((snr + 12) / 2)
        trials += answers(snr, int(is_right), 1)
        streak = (streak + 1) * is_right
        snr += 1 if not is_right else -1 if streak % 2 == 0 else 0
    assert listener_threshold(trials, 70.7, 50) == pytest.approx(-12 + 2 * logit(0.414), abs=0.4)
    assert np.isnan(listener_threshold(answers(0, 9, 10) + answers(3, 10, 10), 70.7, 50))


def test_listeners_join_by_noise_and_words():
    write("search/search.json", '{"target": 75, "closed_sets": {"ours": ["high", "low"]}}')
    labels = {"responder": "hmm", "closed_set": "ours", "train": "0"}
    machine = [
        trial
        for masker in ("white", "bump")
        for use, run in (("dev", "0"), ("test", "1"), ("test", "2"))
        for snr, right in ((-9, 60), (-6, 90))
        for trial in answers(snr, right, 100, use=use, run=run, noise=masker, **labels)
    ]
    write_trial_table(Path("search/trials.tsv"), machine)

    def comparison(**labels):
        heard = answers(-12, 60, 100, **labels) + answers(-8, 90, 100, **labels)
        write_trial_table(Path("heard.tsv"), heard)
        return Results.read([Path("search")], [Path("heard.tsv")]).side_by_side()

    table = comparison(noise="Bump", closed_set="theirs")
    assert table.where(noise="bump")[0]["difference"] == pytest.approx(2.5, abs=0.01)
    assert np.isnan(table.where(noise="white")[0]["listeners"])
    with pytest.raises(UserError, match="need the columns noise"):
        comparison()


def test_fastaci_sessions_become_counted_trials():
    for word in ("ab_ba", "ad_da", "ag_ga", "ap_pa", "at_ta"):
        write(f"aci/Stimuli/Logatome/S43M_{word}_eq.wav", word)
    assert "publ_osses2022b" in refused("import-fastaci", "aci", "words")
    session = {"expvar": [-9.8, -10.2, 0], "n_targets": [1, 1, 2], "n_responses": [2, 2, 2]}
    name = "savegame_2023_S01_speechACI_Logatome-apta-S43M_bumpv1p2_10dB.mat"
    for study in ("publ_osses2022b", "publ_carranante2023"):
        savemat(
            write(f"aci/Publications/{study}/data_S01/1/{name}", ""), {"data_passation": session}
        )
    cli("import-fastaci", "aci", "words")
    assert Path("words/aga.wav").read_text() == "ag_ga"
    assert [" ".join(row.values()) for row in rows("words/trials.tsv")] == [
        "S01 bump apa_ata -10 apa ata 2",
        "S01 bump apa_ata 0 ata ata 1",
    ]


OWN_CODE = f"""
import numpy as np
PITCHES, rng = {PITCHES}, np.random.default_rng(0)

def ideal(samples, rate, alternatives):
    times = np.arange({SIZE}) / rate
    heard = samples[600 : 600 + {SIZE}]
    return [heard @ np.sin(2 * np.pi * PITCHES[word] * times) for word in alternatives]

def deaf(samples, rate, alternatives):
    return "Low."

def hiss(samples, rate):
    return samples + rng.normal(0, 3**0.5 * 10 ** (-35 / 20), len(samples))
"""


@pytest.mark.slow
def test_an_ideal_detector_has_the_threshold_and_the_loss_that_theory_gives():
    write_words()
    write("own.py", OWN_CODE)
    flags = ("--corpus", "words", "--work-dir", "w", "--target", 80, "--process", "own.py:hiss")
    shell("egs/thresholds/run.sh", *flags, "--systems", "own.py:ideal")
    plain, _ = rows("w/exp/thresholds.tsv")
    theory = 10 * np.log10(2 * ndtri(0.8) ** 2 / SIZE)
    assert float(plain["snr"]) == pytest.approx(theory, abs=1)
    assert 0.3 < float(plain["high"]) - float(plain["low"]) < 3
    (benefit,) = rows("w/exp/benefit.tsv")
    assert float(benefit["benefit"]) == pytest.approx(-6, abs=1.5)


@pytest.mark.slow
def test_the_stand_in_with_a_variant_a_script_and_a_recogniser_without_a_threshold():
    cli("init", "thresholds", "r")
    write("r/conf/stimuli.conf", "training_stimuli=10\ndev_trials=20\nruns=5\ntest_trials=10\n")
    write("r/conf/noise.conf", "same_length=true\nnoise_level=35\nnoise_seconds=10\n")
    write("r/conf/baseline2.conf", "gaussians_per_state=2\n")
    copying = '#!/bin/sh\nset -e\ntest -s "$1/feats.scp"\ncp -r "$5" "$3"\n'
    write("r/local/systems/copy.sh", copying).chmod(0o755)
    write("own.py", OWN_CODE.replace("Low.", "Aba."))
    script, systems = Path("r/run.sh").absolute(), "baseline,baseline2,copy,own.py:deaf"
    printed = shell(script, "--closed-sets", "aba_ata", "--noise", "bump", "--systems", systems)
    found = {row["system"]: row for row in rows("r/exp/thresholds.tsv")}
    assert list(found["baseline"])[:6] == "system noise closed_set snr low high".split()
    assert -25 < float(found["baseline"]["snr"]) < 0 and -25 < float(found["baseline2"]["snr"]) < 0
    assert found["copy"]["snr"] == found["baseline"]["snr"]
    assert found["deaf"]["snr"] == "" and "has no threshold" in printed
    assert found["baseline"]["corpus"] == "synthetic stand-in"
    assert "synthetic stand-in" in Path("r/exp/report.html").read_text()
    assert redone(shell(script, "--stage", 4)) == []
    assert "above guessing" in shell(script, "--target", 50, ok=False)


@pytest.mark.slow
@pytest.mark.shared
def test_the_threshold_of_aba_and_ada_is_near_the_listeners():
    source = SHARED / "data/ollo_in_noise"
    Path("words").mkdir()
    for name in ("aba.wav", "ada.wav"):
        shutil.copyfile(source / name, f"words/{name}")
    flags = ("--corpus", "words", "--work-dir", "w", "--listeners", source / "trials.tsv")
    assert "CC BY-NC" in shell("egs/thresholds/run.sh", *flags)
    ours, theirs = (float(row["snr"]) for row in rows("w/exp/thresholds.tsv"))
    assert theirs == pytest.approx(-13.8, abs=0.2) and ours == pytest.approx(theirs, abs=1.5)
