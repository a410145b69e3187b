import hashlib
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile
from scipy.io import savemat

from icefall_ext.corpora.consonant_challenge import commands, layout
from icefall_ext.corpora.consonant_challenge.corpus import URL
from icefall_ext.corpora.consonant_challenge.files import group_of
from icefall_ext.data.data_dir import read_data_dir
from icefall_ext.data.facts import CorpusFacts, mark_stand_in
from icefall_ext.data.loading import load_samples
from icefall_ext.data.task_files import write_parts
from icefall_ext.data.tokens import Token
from icefall_ext.data.utterance import Recording, Utterance
from icefall_ext.lang.dictionary import Dictionary
from icefall_ext.report.published import read_scores
from tests.corpus_support import by_id, contents, lines, serving, tone, wav, zipped
from tests.support import ROOT, cli, refused, write

RATE = layout.RATE
STEMS = [f"m9a{consonant}u2" for consonant in layout.CONSONANTS[:8]]
ONSETS = np.array([0.0, 0.4, 0.2, 0.3, 0.0, 0.4, 0.1, 0.3])
LAST = "m09-m9ahu2-test2"  # from 0.3 to 0.8 s


def write_corpus(stems=STEMS):
    write("corpus/train/f6aka1.wav", tone(0.5, RATE))
    for group in layout.GROUPS[1:]:
        for stem in stems if group.name == "test2" else ["f9ithi1"]:
            write(f"corpus/{group.part}/set{group.number}/{stem}.wav", tone(1.2, RATE))


def write_mlf(path, stems, onsets):
    text = "#!MLF!#\n"
    for stem, named, onset in zip(stems, STEMS, onsets, strict=False):
        times = [round((onset + t) * 1e7) for t in (0, 0.02, 0.2, 0.3, 0.52)]
        phones = ["sil", "aa1", named[3:-2], "uw2"]
        rows = map("{} {} {}\n".format, times, times[1:], phones)
        text += f'"*/{stem}.lab"\n{"".join(rows)}.\n'
    write(path, text)


def write_two_channels():
    for stem, onset in zip(STEMS, ONSETS, strict=True):
        samples = np.tile([0.25, 0], (30000, 1))
        samples[round(onset * RATE) :][:12500, 1] = 0.5
        write(f"corpus/test_binaural/set2/{stem}.wav", wav(samples, RATE))


def prepare(*options, corpus="corpus", preparing=()):
    printed = cli("check-consonant-challenge", *options, corpus, "data")
    return printed + cli("prepare-consonant-challenge", *preparing, corpus, "data")


def span(name=LAST):
    utterance = by_id("data/test")[name]
    return round(utterance.start, 3), round(utterance.start + utterance.seconds, 3)


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("train", "train"),
        ("copy2/train/wav", "train"),
        ("test/testset3", "test3"),
        ("dev/TestSet_07/2channel", "dev7"),
        ("train_and_test/test/4/wav25k", "test4"),
        ("test", None),
    ],
)
def test_sets_are_found_by_their_folders(path, name):
    group = group_of(path.split("/"))
    assert (group and group.name) == name


def test_manifests_and_dictionaries():
    write_corpus()
    write("corpus/test/set1/Practice/m9aba1.wav", tone(0.5, RATE))
    write_mlf("corpus/segmentation_training.mlf.txt", ["f6aka1"], [0])
    assert "Tokens without offsets, which keep all their noise: test2 8," in prepare()
    (trained,) = by_id("data/train").values()
    assert (trained.speaker, trained.gender, trained.text) == ("f06", "f", "aka")
    assert trained.conditions["speech"] == "0.0200-0.5000"
    assert lines("data/local/phones.ctm")[-1] == "f06-f6aka1-train 1 0.3000 0.2000 uw"
    assert (len(by_id("data/test")), len(by_id("data/dev"))) == (14, 7)
    assert by_id("data/test")[LAST].conditions == {
        **{"closed_set": "vcv", "target": "h", "kind": "consonant", "stress": "end"},
        **{"test": "test2", "noise": "competing_talker", "snr": "-6"},
    }
    rows = [line.split("\t") for line in lines("data/local/closed_sets.tsv")[1:]]
    assert [len(set(column)) for column in zip(*rows, strict=True)] == [1, 216, 24]
    baseline = Dictionary.read(Path("data/local/dict_baseline"))
    assert (len(baseline.nonsilence), baseline.silence) == (30, [])
    assert len(Dictionary.read(Path("data/local/dict")).nonsilence) == 27
    cli("prepare-lang", "data/local/dict_baseline", "", "tmp", "lang")
    prepare(preparing=["--known-vowels", "true"])
    assert by_id("data/test")[LAST].conditions["closed_set"] == "a_u"


@pytest.mark.parametrize(
    "variables",
    [
        {"x": np.column_stack([ONSETS, ONSETS + 0.5]) * RATE},
        {"stop": ONSETS * 1000 + 500, "start": ONSETS * 1000},
        {"files": np.array(STEMS[::-1], object), "x": np.array([ONSETS, ONSETS + 0.5])[:, ::-1]},
        {
            "tokens": np.array(
                [(f"a/{s}.wav", t, t + 0.5) for s, t in zip(STEMS, ONSETS, strict=True)][::-1],
                [("name", object), ("on", float), ("off", float)],
            )
        },
    ],
)
def test_offsets_from_matlab(variables):
    write_corpus()
    savemat("corpus/test/offsets2.mat", variables)
    prepare()
    assert span() == (0.3, 0.8)
    prepare(preparing=["--cut", "false"])
    assert span() == (0, 1.2)
    assert by_id("data/test")[LAST].conditions["speech"] == "0.3000-0.8000"


def test_labels_outvote_offsets_in_another_order():
    write_corpus()
    savemat("corpus/test/offsets2.mat", {"x": np.array([ONSETS, ONSETS + 0.5])[:, ::-1]})
    write("corpus/test/offsets3.mat", "not MATLAB's")
    write_mlf("corpus/segmentation_testsets/testset2.mlf", STEMS, ONSETS)
    printed = prepare()
    assert "offsets2.mat disagrees" in printed and "offsets3.mat is not a MATLAB" in printed
    assert span() == (0.32, 0.82)
    assert f"{LAST} 1 0.1800 0.1000 h" in lines("data/local/phones.ctm")


def test_labels_that_count_from_the_onset_are_shifted():
    write_corpus()
    write_mlf("corpus/segmentation_testsets/testset2.mlf", STEMS, [0] * 8)
    prepare()
    assert span() == (0, 1.2)
    savemat("corpus/test/offsets2.mat", {"onsets": ONSETS * RATE})
    prepare()
    assert span() == (0.32, 0.82)


def test_two_channels_give_the_sum_and_the_offsets():
    write_corpus()
    write_two_channels()
    prepare()
    assert by_id("data/test")[LAST].recording.num_channels == 1
    prepare("--channels", "2")
    assert span() == (0.3, 0.8)
    assert set(load_samples(by_id("data/test")[LAST], "sum")) == {0.75 * 32768}


def test_numbered_files_take_labels_from_the_segmentation():
    write_corpus(range(1, 9))
    message = refused("check-consonant-challenge", "corpus", "data")
    assert "test2: 8 files have no name like" in message
    assert "test/set2: 8 files, from 1.wav" in message and "--table" in message
    write_mlf("corpus/segmentation_testsets/testset2.mlf", range(1, 9), ONSETS)
    prepare()
    assert by_id("data/test")["8-test2"].text == "ahu"


def test_table_stands_in_for_unknown_folders():
    write_corpus(["x", "y", "z"])
    shutil.move("corpus/test/set2", "corpus/other")
    assert "test2: no files" in refused("check-consonant-challenge", "corpus", "data")
    rows = (
        "File;Set;Label;Start;End\nx.wav;2;ICHU;0,1;0,6\nother\\y.wav;test 2;ng\nz.wav;practice\n"
    )
    prepare("--table", write("table.csv", rows))
    tokens = by_id("data/test")
    assert (tokens["x-test2"].text, span("x-test2")) == ("ichu", (0.1, 0.6))
    assert (tokens["y-test2"].text, tokens["y-test2"].conditions["closed_set"]) == ("VngV", "V_V")
    assert sum(line.startswith("VngV ") for line in lines("data/local/dict/lexicon.txt")) == 9
    rows = "file,set,label\nx.wav,8,b\nw.wav,2,b\ny.wav,2,q\nf9ithi1.wav,2,b\n"
    message = refused(
        "check-consonant-challenge", "--table", write("t.csv", rows), "corpus", "data"
    )
    for expected in (":2: the set '8'", ":3: the corpus has no w.wav", ":4: the label", "may be"):
        assert expected in message


def test_copies_count_once_and_namesakes_are_refused():
    write_corpus()
    write("corpus/test/set2/again/m9ahu2.wav", tone(1.2, RATE))
    prepare()
    assert len(by_id("data/test")) == 14
    write("corpus/test/set2/again/m9ahu2.wav", wav(np.full(30000, 0.1), RATE))
    assert f"would have the id {LAST}" in refused("check-consonant-challenge", "corpus", "data")


def test_counts(monkeypatch):
    write_corpus(STEMS[:1])
    for part in layout.PUBLISHED_COUNTS:
        monkeypatch.setitem(layout.PUBLISHED_COUNTS, part, 1)
    prepare()
    assert CorpusFacts.read(Path("data")).published_counts
    write("corpus/test/set4/m9aba1.wav", tone(1.2, RATE))
    assert "practice items may be" in refused("check-consonant-challenge", "corpus", "data")


def test_download_checks_sums_and_archives_are_read(monkeypatch):
    write_corpus()
    sums = {}
    for part in ("train", "test", "dev"):
        content = zipped(f"served/{part}.zip", contents(f"corpus/{part}"))
        sums[f"{part}.zip"] = hashlib.md5(content).hexdigest()
    with serving("served") as url:
        assert "wrong checksum" in refused("download-consonant-challenge", "--url", url, "zips")
        files = {name: (f"{URL}/{name}", md5) for name, md5 in sums.items()}
        files["test_binaural.zip"] = (f"{URL}/absent", "")
        monkeypatch.setattr(commands, "CHALLENGE", replace(commands.CHALLENGE, downloads=files))
        cli("download-consonant-challenge", "--url", url, "zips")
    before = contents("zips")
    prepare(corpus="zips")
    assert len(by_id("data/test")) == 14
    assert contents("zips") == before
    shutil.rmtree("data/unpacked")
    prepare(corpus="zips")
    assert len(load_samples(by_id("data/test")[LAST])) == 30000


def test_stand_in():
    code = (
        "import sys, pathlib, icefall_ext.corpora.consonant_challenge.standin as c;"
        "c.TOKENS_PER_CONSONANT = dict(train=2, test=1, dev=1); "
        "c.synthesise_challenge(pathlib.Path(sys.argv[1]), 0)"
    )
    for name in ("corpus", "again"):
        subprocess.run([sys.executable, "-c", code, Path(name).resolve()], cwd=ROOT, check=True)
    assert contents("corpus") == contents("again")
    mark_stand_in(Path("corpus"), "the Consonant Challenge")
    assert "synthetic stand-in" in prepare("--channels", "2")
    facts = CorpusFacts.read(Path("data"))
    assert (facts.published_counts, facts.notes) == (False, [])
    tokens = by_id("data/test").values()
    assert len({(u.conditions["noise"], u.conditions["target"]) for u in tokens}) == 7 * 24
    for u in (u for u in tokens if u.conditions["snr"] != "clean"):
        both = soundfile.read(u.recording.source)[0][round(u.start * RATE) :]
        noise, speech = np.mean(both[: round(u.seconds * RATE)] ** 2, axis=0)
        assert 10 * np.log10(speech / noise) == pytest.approx(int(u.conditions["snr"]), abs=0.05)
    subsets = {score.subset for score in read_scores(Path(layout.__file__).parent)}
    assert subsets == {f"test={u.conditions['test']}" for u in tokens}


@pytest.mark.parametrize("cut", ["true", "false"])
def test_multi_condition_training_has_all_maskers_and_only_the_noise_of_dev(cut):
    rng, times = np.random.default_rng(0), np.arange(30000) / RATE
    hum, speech = 0.1 * np.sin(2000 * np.pi * times), rng.normal(0, 0.1, 30000)
    speech[(times < 0.3) | (times >= 0.7)] = 0
    soundfile.write("dev.wav", hum + speech, RATE)
    soundfile.write("train.wav", speech[7500:17500], RATE)
    recording = Recording("d", "file", "dev.wav", RATE, 30000)
    token = Token(
        "dev", Utterance("d", recording, "d", conditions={"noise": "factory"}), (0.3, 0.7)
    )
    tokens = [token.cut_to_speech() if cut == "true" else token]
    for name in "abc":
        recording = Recording(name, "file", "train.wav", RATE, 10000)
        tokens.append(Token("train", Utterance(name, recording, name, "aba")))
    write_parts(tokens, Path("data"))
    cli("mix-consonant-challenge", "data/train", "data/dev", "data/multi")
    copies = read_data_dir(Path("data/multi"))
    assert len(copies) == 3 * 7
    assert {(u.conditions.get("noise", "none"), u.snr) for u in copies} == {*layout.SETS.values()}
    clean = load_samples(copies[0])
    for u in copies[1:7]:
        noise = load_samples(u) - clean
        assert 10 * np.log10(clean.var() / noise.var()) == pytest.approx(int(u.snr), abs=0.05)
        power = np.abs(np.fft.rfft(noise)) ** 2
        assert (power[380:420].sum() > 0.98 * power.sum()) == (u.conditions["noise"] == "factory")
