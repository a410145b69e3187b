"""Nothing of a test set reaches training, and an SNR is true. The speech here is synthetic."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile

from icefall_ext.audio.filters import resampled
from icefall_ext.data.data_dir import read_data_dir, write_data_dir
from icefall_ext.data.facts import CorpusFacts
from icefall_ext.data.task_files import write_dictionary
from icefall_ext.data.utterance import Recording, Utterance
from icefall_ext.experiment.grid import Grid, Layout
from icefall_ext.experiment.plan import Plan
from icefall_ext.experiment.recipe import Recipe
from icefall_ext.experiment.systems import System
from icefall_ext.features.store import FeatureStore
from icefall_ext.lang.grammar import estimated_grammar
from icefall_ext.lang.lang_dir import Lang
from tests.support import cli, refused, shell, write
from tests.test_noise import audio, decibels, parts
from tests.test_plans import planned
from tests.toy import whistle

RATE = 8000
SPEAKERS = ("ann", "bob", "cy", "di")
KINDS = ("icra1", "speech-shaped", "modulated", "talker", "babble", "hiss.wav")
SHORT = ("--noise-seconds", 1, "--talkers", 2)


def hiss(seconds, seed=0, rate=RATE):
    return np.random.default_rng(seed).normal(0, 0.05, round(seconds * rate))


def utterance(name, samples, rate=RATE, text="a", **conditions):
    path = Path(f"{name}.wav").resolve()
    soundfile.write(path, samples, rate, "FLOAT")
    recording = Recording(name, "file", str(path), rate, len(samples))
    return Utterance(name, recording, name.partition("-")[0], text, conditions=conditions)


def corpus(split="loso", changed=()):
    """Write a corpus and its folds. The ``changed`` speakers have other audio and words."""
    soundfile.write("hiss.wav", hiss(1, 99), RATE)
    utterances = []
    for number, name in enumerate(f"{s}-{take}" for s in SPEAKERS for take in range(2)):
        other = name.partition("-")[0] in changed
        samples = hiss(0.4 + other / 10, number + 50 * other)
        utterances.append(utterance(name, samples, text="ab"[other]))
    if split == "given":
        write_data_dir(Path("data/train"), utterances[:6])
        write_data_dir(Path("data/test"), utterances[6:])
    else:
        write_data_dir(Path("data/all"), utterances)
    cli("make-folds", "--split", split, "data", "data/split")
    write_data_dir(Path("data/split/pool"), utterances)
    return Path("data/split/folds").read_text().split()


def plan_of(kind):
    grid = Grid(Layout(), maskers={"n": kind}, plain_masker="n", snrs=["0"], training=["matched"])
    systems = {"mono": System("mono", "mono")}
    return Plan(Recipe(str(Path("run.sh").absolute()), ".", grid, systems, ["mono"], {}, {}))


def make_sets(kind, fold):
    """Make a fold's noisy sets from the rows that a recipe plans, and return their paths."""
    plan, sets = plan_of(kind), [f"data/mfcc/{fold}/{part}_0" for part in ("train", "test")]
    mixtures = {row["data"]: row for row in plan.rows("mixtures")}
    for subset in (row for row in plan.rows("subsets") if row["data"] in sets):
        row = mixtures[subset["source"]]
        flags = ["--noise", kind, "--train-data", row["train"], "--part", row["part"]]
        padding = ["--onsets", "0,0.05", "--balance-onsets", "true"]
        cli("add-noise", *flags, *padding, *SHORT, row["source"], row["data"])
        cli("subset-data-dir", "--like", subset["like"], row["data"], subset["data"])
    return sets


def stretches(data, clean="data/split/pool"):
    """Each run of 50 rises and falls of the noise as a number, which no gain or offset changes."""
    rises = (np.diff(noise) > 0 for _, _, noise in parts(data, clean))
    windows = (np.lib.stride_tricks.sliding_window_view(own, 50) for own in rises)
    return np.concatenate([own @ (1 << np.arange(50)) for own in windows])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "split",
    ["loso", *(pytest.param(s, marks=pytest.mark.slow) for s in ("given", "speakers", "2"))],
)
def test_training_mixtures_owe_nothing_to_the_test_set(split, kind):
    fold = corpus(split)[-1]
    train, test = make_sets(kind, fold)
    assert not np.isin(stretches(test), stretches(train)).any()
    before, tested = audio(train), {u.speaker for u in read_data_dir(Path(test))}
    assert len(before) == 8 - 2 * len(tested)
    corpus(split, changed=tested)
    after = audio(make_sets(kind, fold)[0])
    assert before.keys() == after.keys()
    assert all(np.array_equal(before[name], after[name]) for name in before)


def trained_bytes(split, changed=()):
    """Run a new recipe in all maskers. Return one fold's products, and its test speakers."""
    for folder in ("r", "c"):
        shutil.rmtree(folder, ignore_errors=True)
    Path("c").mkdir()
    lines = ["file,text,speaker" + (",split" if split == "given" else "")]
    for number, speaker in enumerate(SPEAKERS):
        other = speaker in changed
        rng = np.random.default_rng(number + 10 * other)
        for take in range(2):
            words = [["sa", "Si"], ["Si"], ["usi", "aSa"]][2 if other else take % 2]
            soundfile.write(f"c/{speaker}{take}.wav", whistle(words, 1, rng)[0], RATE)
            part = [["train", "test"][number == 1]] if split == "given" else []
            lines.append(",".join([f"{speaker}{take}.wav", " ".join(words), speaker, *part]))
    write("c/table.csv", "\n".join(lines))
    cli("init", "r")
    write("r/conf/mono.conf", "num_iters=2\nmax_iter_inc=1\nrealign_iters=1\n")
    write("r/conf/noise.conf", "noise_seconds=2\ntalkers=2\n")
    noises = ",".join(KINDS).replace("hiss.wav", str(Path("hiss.wav").absolute()))
    flags = ["--corpus", "c", "--units", "words", "--split", split, "--noise", noises, "--snrs", 5]
    shell(Path("r/run.sh").absolute(), *flags, "--nj", 1, "--stop-stage", 4)
    fold = Path("r/data/split/folds").read_text().split()[1 if split == "loso" else -1]
    models = list(Path("r/exp").glob("mono_*" + ("" if fold == "1" else f"_{fold}")))
    files = [path for own in (*models, Path("r/data/lang", fold)) for path in own.glob("[!.]*")]
    files = [path for path in files if path.name != "perplexity.tsv"]  # It is the test set's.
    assert len(models) == len(KINDS)
    tested = {u.speaker for u in read_data_dir(Path("r/data/split", fold, "test"))}
    return {path: path.read_bytes() for path in files if path.is_file()}, tested


@pytest.mark.slow
@pytest.mark.parametrize("split", ["given", "speakers", "loso", "2"])
def test_no_trained_byte_depends_on_the_test_speakers_audio_or_words(split):
    soundfile.write("hiss.wav", hiss(4, 99), RATE)
    before, tested = trained_bytes(split)
    after, _ = trained_bytes(split, changed=tested)
    assert {"model.npz", "G.fst", "topology"} <= {path.name for path in before}
    assert [path for path in before | after if before.get(path) != after.get(path)] == []


def test_a_speakers_features_owe_no_bit_to_another_speaker():
    found = set()
    for seconds in (0.3, 0.35, 0.4):
        write_data_dir(Path("d"), [utterance("ann-0", hiss(seconds)), utterance("bob-0", hiss(1))])
        cli("make-feats", "--speakers-apart", "true", "d")
        found.add(FeatureStore(Path("d"), ["bob-0"]).read([0]).values.tobytes())
    assert len(found) == 1


def test_folds_share_two_pools_unless_the_masker_is_speech():
    corpus("loso")
    pools = [[row["data"] for row in plan_of(k).rows("mixtures")] for k in ("icra1", "talker")]
    assert pools[0] == ["data/mfcc/all_0", "data/mfcc/all_0_for_test"]
    assert pools[1] == [f"data/mfcc/all_0_fold_{speaker}" for speaker in SPEAKERS]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["TEMPLATE", "hillenbrand", "ollo"])
def test_the_recipes_pass_on_the_split_and_the_rate(name):
    commands = planned(f"egs/{name}/run.sh", "--snrs=0", "--systems=mono")
    (line,) = (" ".join(words) for words in commands if words[0] == "steps/add_noise.sh")
    assert "--rate 0 --train-data data/split/1/train --part auto" in line


def test_mixtures_are_made_at_the_rate_of_their_front_end():
    write("conf/mfcc.conf", "--sample-frequency=8000\n--resample=true\n")
    assert [row["rate"] for row in plan_of("icra1").rows("mixtures")] == ["8000"]


@pytest.mark.parametrize("kind", ["icra1", "babble", "hiss.wav"])
def test_directories_named_train_and_test_get_different_noise(kind):
    corpus("given")
    for part in ("train", "test"):
        flags = ["--noise", kind, "--masker-data", "data/train", *SHORT]
        cli("add-noise", *flags, f"data/{part}", part)
    assert not np.isin(stretches("test"), stretches("train")).any()


@pytest.mark.parametrize("kind", ["icra1", "babble", "hiss.wav"])
def test_directories_whose_names_tell_no_part_do_not_share_noise(kind):
    corpus("given")
    for part, name in (("train", "si84"), ("test", "heldout")):
        cli("copy-data-dir", f"data/{part}", name)
    flags = ["add-noise", "--noise", kind, "--masker-data", "si84", *SHORT]
    cli(*flags, "si84", "a")
    assert "--part train or --part test" in refused(*flags, "heldout", "b")
    cli(*flags, "--part", "train", "si84", "a")
    cli(*flags, "--part", "test", "heldout", "b")
    assert not np.isin(stretches("a"), stretches("b")).any()


@pytest.mark.parametrize("flags", [["--sample-frequency", 16000], ["--front-end", "encoder"]])
def test_features_are_not_computed_below_the_rate_of_their_snr(flags):
    write_data_dir(Path("wide"), [utterance("ann-0", hiss(0.4, rate=48000), 48000)])
    cli("add-noise", *SHORT, "wide", "noisy")
    assert "Give --rate 16000" in refused("make-feats", "--resample", *flags, "noisy")
    cli("add-noise", "--rate", 16000, *SHORT, "wide", "noisy")
    cli("make-feats", "--sample-frequency", 16000, "noisy")


def test_masker_data_loses_its_test_speakers():
    corpus("given")
    flags = ["add-noise", "--noise", "talker", "--train-data", "data/train", *SHORT]
    cli(*flags, "data/split/pool", "plain")
    cli(*flags, "--masker-data", "data/split/pool", "data/split/pool", "pooled")
    assert all(map(np.array_equal, audio("plain").values(), audio("pooled").values()))
    assert "only test speakers" in refused(*flags, "--masker-data=data/test", "data/test", "x")


@pytest.mark.parametrize("kind", ["speech-shaped", "talker", "white.wav"])
def test_exported_audio_has_its_snr_at_mixed_rates_and_despite_offsets(kind):
    soundfile.write("white.wav", hiss(2, rate=48000) + 0.3, 48000)
    rates = dict(zip(SPEAKERS, (8000, 16000, 44100, 48000), strict=True))
    speech = [utterance(f"{s}-0", hiss(0.4, r, r) + 0.1, r) for s, r in rates.items()]
    write_data_dir(Path("mixed"), speech)
    flags = ["--noise", kind, "--rate", RATE, "--snrs", "-5,10", "--snr-rule", "file", *SHORT]
    cli("add-noise", *flags, "mixed", "noisy")
    cli("export-wavs", "noisy", "stimuli")
    for copy in read_data_dir(Path("stimuli")):
        mixture, rate = soundfile.read(copy.audio.source)
        clean = resampled(*soundfile.read(f"{copy.conditions['source_id']}.wav"), RATE)
        assert rate == RATE and abs(np.mean(mixture - clean)) < 0.2 * np.std(mixture - clean)
        snr = decibels(clean.var() / (mixture - clean).var())
        assert snr == pytest.approx(float(copy.snr), abs=0.05)


@pytest.mark.parametrize("floor", [0, 1e-4])
def test_silence_in_a_noise_leaves_no_speech_clean(floor):
    corpus("given")
    gap = floor * hiss(2, 1)
    soundfile.write("gaps.wav", np.r_[gap, hiss(0.5), gap, hiss(0.5, 2), gap, gap], RATE, "FLOAT")
    flags = ["--noise", "gaps.wav", "--snrs", "0,1,2", "--train-data", "data/train"]
    assert "8.00 s of silence" in cli("add-noise", *flags, "data/split/pool", "noisy")
    for _, _, noise in parts("noisy", "data/split/pool"):
        powers = noise.reshape(-1, 400).var(axis=1)
        assert powers.min() > powers.mean() / 2


def test_an_interrupted_noise_keeps_its_gaps():
    corpus("given")
    soundfile.write("gated.wav", hiss(4.1) * (np.arange(32800) % 1600 < 800), RATE)
    assert "silence" not in cli("add-noise", "--noise", "gated.wav", "data/train", "noisy")
    for _, _, noise in parts("noisy", "data/train"):
        assert np.mean(np.diff(noise).round(6) == 0) == pytest.approx(0.5, abs=0.02)


def test_a_speed_copy_keeps_its_conditions_with_their_times_scaled():
    write_data_dir(Path("one"), [utterance("ann-0", hiss(1), style="loud", speech="0.2-0.8")])
    cli("add-noise", "--onsets", "0.2", "--snrs", "-20", *SHORT, "one", "noisy")
    cli("perturb-data-dir-speed", "2", "noisy", "fast")
    cli("perturb-data-dir-speed", "0.8", "fast", "slower")
    assert read_data_dir(Path("slower"))[0].conditions == {
        **{"source_id": "ann-0", "style": "loud", "snr": "-20", "noise": "icra1", "speed": "1.6"},
        **{"speech": "0.25000-0.62500", "onset": "0.12500"},
    }
    assert np.mean(np.abs(*audio("fast").values()) > 0.999) < 1e-3


def test_speed_copies_without_their_originals_survive_noise_and_subsets():
    corpus("given")
    cli("perturb-data-dir-speed", "0.9,1.1", "data/split/pool", "speeds")
    cli("subset-data-dir", "--where", "speed=0.9", "speeds", "slow")
    cli("add-noise", "--snrs", "0,clean", *SHORT, "speeds", "noisy")
    cli("subset-data-dir", "--like", "slow", "noisy", "chosen")
    assert [u.conditions["speed"] for u in read_data_dir(Path("chosen"))] == ["0.9"] * 16


def test_an_estimated_grammar_has_only_the_words_of_its_transcripts():
    write_dictionary(Path("dict"), [(word, [word]) for word in "abc"])
    cli("prepare-lang", "dict", "", "tmp", "lang")
    lang = Lang.read(Path("lang"))
    arcs = [line.split() for line in str(estimated_grammar(lang, [["a", "b"]], 2)).splitlines()]
    assert {int(arc[3]) for arc in arcs if arc[3:]} - {0} == {lang.word_ids[w] for w in "ab"}


def notes_of(split, **sets):
    for name, utterances in sets.items():
        write_data_dir(Path("data", name), utterances)
    cli("make-folds", "--split", split, "data", "split")
    return " ".join(CorpusFacts.read(Path("split")).notes)


def test_the_results_say_what_a_given_split_shares():
    ann, bob, cy = (utterance(f"{s}-0", hiss(0.1), text=s[0]) for s in SPEAKERS[:3])
    assert notes_of("given", train=[ann], test=[replace(bob, text="a")]) == ""
    notes = notes_of("given", train=[ann, bob], test=[replace(ann, id="again"), cy])
    assert "1 test speakers are also in training: ann" in notes
    assert "1 test utterances are also in training" in notes and "training set: c" in notes


def test_the_results_say_that_speakers_are_unknown():
    nameless = [utterance(name, hiss(0.1)) for name in SPEAKERS]
    assert "4 utterances have no speaker label" in notes_of("speakers", all=nameless)


def test_kaldis_speed_copies_stay_in_their_speakers_fold():
    own = [utterance(f"{speaker}-0", hiss(0.1)) for speaker in SPEAKERS[:2]]
    copies = [replace(u, id=f"sp0.9-{u.id}", speaker=f"sp0.9-{u.speaker}") for u in own]
    assert notes_of("loso", all=own + copies) == ""
    assert {u.speaker for u in read_data_dir(Path("split/ann/train"))} == {"bob", "sp0.9-bob"}
