"""The Lombard recipe: its corpus, the simulated style, its analyses, and whole runs."""

import json
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import soundfile
from scipy.signal import lfilter
from scipy.stats import binomtest

from icefall_ext.audio.lombard import Sound, simulate_lombard
from icefall_ext.audio.options import LombardStyle
from icefall_ext.audio.vocoder import pulse_train
from icefall_ext.corpora.lombard.an4 import choose_speakers
from icefall_ext.corpora.lombard.reader import split_teams
from icefall_ext.corpora.lombard.styles import by_system_and_style, class_tables, confusion_tests
from icefall_ext.corpora.lombard.words import CLASS_OF
from icefall_ext.data.data_dir import read_data_dir
from icefall_ext.data.facts import CorpusFacts
from icefall_ext.data.utterance import Utterance
from icefall_ext.pipeline.errors import UserError
from tests.support import cli, refused, rows, shell, write

RATE = 16000
HEADER = "file,word,speaker,gender,style\n"
NEUTRAL = {"pitch": 1, "first_formant": 0, "tilt": 0, "lengthening": 1}


def vowel(pitch=110):
    """0.4 s, with formants at 500 and 2000 Hz."""
    samples = pulse_train(RATE * 2 // 5, RATE, pitch)
    for hertz in (500, 2000):
        samples = lfilter([1], [1, -2 * 0.97 * np.cos(2 * np.pi * hertz / RATE), 0.97**2], samples)
    return (0.1 * samples / samples.std()).astype(np.float32)


def measured(samples):
    """Seconds, pitch, the centres of the two formants, and the second's level against the first."""
    power = np.abs(np.fft.rfft(samples * np.hanning(len(samples)), RATE)) ** 2
    bands = [np.arange(200, 1000), np.arange(1600, 2400)]
    centres = [band @ power[band] / power[band].sum() for band in bands]
    period = 80 + np.argmax(np.fft.irfft(power)[80:200])
    balance = 10 * np.log10(power[bands[1]].sum() / power[bands[0]].sum())
    return np.array([len(samples) / RATE, RATE / period, *centres, balance])


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, [0, 0, 0, 0, 0]),
        ({"lengthening": 1.25}, [0.1, 0, 0, 0, 0]),
        ({"pitch": 1.25}, [0, 27.5, 0, 0, 0]),
        ({"first_formant": 80}, [0, 0, 80, 0, 0]),
        ({"tilt": 2}, [0, 0, 0, 0, 4]),
    ],
)
def test_each_change_of_the_simulation_changes_only_its_own_measure(change, expected):
    style = LombardStyle(**NEUTRAL | change)
    simulated = simulate_lombard(vowel(), RATE, [(0.4, Sound.LONG_VOWEL)], style)
    differences = measured(simulated) - measured(vowel())
    assert np.all(np.abs(differences - expected) < [0.001, 1.5, 25, 25, 1.3]), differences
    assert simulated.std() == pytest.approx(0.1)


@pytest.mark.parametrize("samples", [np.zeros(800, "f"), vowel()[:160]])
def test_silence_and_a_single_frame_can_be_simulated(samples):
    simulated = simulate_lombard(samples, RATE, [(0.05, Sound.OBSTRUENT)], LombardStyle())
    assert np.isfinite(simulated).all() and 0.9 * len(samples) < len(simulated) < len(samples)


def test_an4s_words_keep_their_pauses_but_not_their_neighbours():
    soundfile.write("a.wav", np.tile(vowel(), 3), RATE)
    for name, text in {"wav.scp": "a.wav", "text": "O H GO", "utt2spk": "f"}.items():
        write(f"an4/{name}", f"u {text}")
    write("an4/spk2gender", "f f")
    write("ali/ctm", "u 1 0.3 0.2 O\nu 1 0.5 0.2 H\nu 1 0.74 0.3 GO")
    phones = "0 0.3 SIL,0.3 0.2 OW,0.5 0.2 CH,0.7 0.04 SIL,0.74 0.1 G,0.84 0.2 OW"
    write("ali/phones.ctm", "".join(f"u 1 {line}\n" for line in phones.split(",")))
    cli("cut-an4-words", "--spread", 0, "an4", "ali", "words")
    seconds = {
        (row["word"], row["style"]): soundfile.info(f"words/{row['file']}").duration
        for row in rows("words/words.tsv")
    }
    longer = {("oh", "simulated_lombard"): 0.35, ("go", "simulated_lombard"): 0.3856}
    expected = {("oh", "normal"): 0.3, ("go", "normal"): 0.34, **longer}
    assert seconds == pytest.approx(expected, abs=0.001)
    assert "none of the 21" in refused("cut-an4-words", "--speakers", "spare", "an4", "ali", "no")


def test_an4s_spare_speakers_are_in_no_team():
    genders = "f" * 24 + "m" * 30
    everyone = [
        Utterance("", None, f"{gender}{n}", "B GO" if n > 29 else "B YES", gender=gender)
        for n, gender in enumerate(genders)
    ]
    assert Counter(name[0] for name in choose_speakers(everyone, "balanced")) == {"f": 24, "m": 24}
    assert choose_speakers(everyone, "spare") == {f"m{n}" for n in range(24, 30)}


def own_corpus():
    """Six speakers with two repetitions of two words, and the lines of their table."""
    lines = []
    for speaker, word, style, take in np.ndindex(6, 2, 2, 2):
        file, gender = f"my words/é/{speaker}{word}{style}{take}.wav", "fm"[speaker > 3]
        Path(file).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(file, np.full(1000, 0.1), RATE)
        said = ["no", "three"][word], f"s{speaker}", gender, ["normal", "lombard"][style]
        lines.append(",".join([file.partition("/")[2], *said]) + "\n")
    return lines


def test_teams_are_balanced_disjoint_and_train_on_normal_speech():
    write("my words/t.csv", HEADER + "".join(own_corpus()))
    assert "not offered: b c d" in cli("check-lombard", "my words", "data")
    cli("prepare-lombard", "data")
    teams = Counter((row["team"], row["gender"]) for row in rows("data/teams.tsv"))
    assert teams == {("a", "f"): 2, ("b", "f"): 2, ("a", "m"): 1, ("b", "m"): 1}
    for team, other in ("ab", "ba"):
        train, test = (
            read_data_dir(Path("data/split", team, "train")),
            read_data_dir(Path("data/split", team, "test")),
        )
        assert {u.field("style") for u in train} == {"normal"} and len(test) == 2 * len(train) == 24
        assert {u.speaker for u in train}.isdisjoint(u.speaker for u in test)
        theirs = read_data_dir(Path("data/split", other, "train"))
        assert {u.speaker for u in theirs} == {u.speaker for u in test}
    assert not CorpusFacts.read(Path("data")).published_counts


def test_a_spreadsheets_table_gives_the_same_tokens():
    lines = own_corpus()
    write("my words/t.csv", HEADER + "".join(lines))
    cli("check-lombard", "my words", "clean")
    text = "My words\n\n" + HEADER.title() + "".join([*reversed(lines), lines[0]])
    for old, new in {"three": "3", "no,": "NO,", ",f,": ",Female,", "lom": "Lom", ",": ";"}.items():
        text = text.replace(old, new)
    write("my words/t.csv", "\ufeff" + text.replace("/", "\\").replace("\n", "\r\n"))
    cli("check-lombard", "my words", "saved")
    assert read_data_dir(Path("saved/all")) == read_data_dir(Path("clean/all"))


def test_every_problem_of_a_corpus_is_listed_at_once():
    lines = own_corpus()
    assert "needs one table" in refused("check-lombard", "my words", "data")
    soundfile.write("my words/long.wav", np.full(11 * RATE, 0.1), RATE)
    soundfile.write("my words/slow.wav", np.full(800, 0.1), 8000)
    faults = {
        "long.wav,b,s0,f,normal": "limit for a word is 10 s",
        "slow.wav,no,s0,m,normal": "s0 has two genders",
        "gone.wav,no,s0,f,normal": "no such file",
        "slow.wav,q,s0,f,normal": "'q' is not one of b c",
        "slow.wav,no,s0,x,normal": "gender is 'x'",
        "slow.wav,no,s0,f,loud": "style is 'loud'",
        "é/0000.wav,no,s1,f,normal": "t.csv:2 describes the same audio",
    }
    write("my words/t.csv", HEADER + "".join(lines) + "\n".join(faults))
    message = refused("check-lombard", "my words", "data")
    for text in [*faults.values(), "8000 Hz", "'b' needs normal speech of two"]:
        assert text in message
    assert not Path("data/all").exists()


def test_a_rare_word_goes_to_both_teams_or_is_named():
    def tokens(pairs):
        conditions = {"style": "normal"}
        return [Utterance("", None, s, w, gender="f", conditions=conditions) for s, w in pairs]

    common = [(speaker, "b") for speaker in "12345678"]
    for seed in range(10):
        teams = split_teams(tokens([*common, "1g", "2g"]), seed)
        assert teams["1"] != teams["2"]
    with pytest.raises(UserError, match="leave out"):
        split_teams(tokens([*common, "1g", "2g", "2j", "3j", "1k", "3k"]), 0)


def test_classes_and_mcnemars_test_by_hand():
    answers = {"lombard": "jjjjjjjjgbj", "normal": "gggggggjjb"}
    trials = [
        {"responder": "m", "presented": "g", "response": answer, "style": style}
        | {"speaker": str(n // 2), "repetition": str(n % 2)}
        for style, own in answers.items()
        for n, answer in enumerate(own)
    ]
    groups = by_system_and_style(trials)
    shares, matrix = class_tables(groups, CLASS_OF)
    assert [row[1:5] for row in shares.rows] == [("normal", 3, 1, 2), ("lombard", 10, 1, 9)]
    assert shares.rows[1][-1] == pytest.approx(100 * (9 / 11 - 0.2) / (10 / 11 - 0.3))
    assert matrix.rows[4] == ("m", "lombard", "IY", 1, 0, 9, 0)
    p = pytest.approx(binomtest(1, 8).pvalue)
    assert confusion_tests(groups).rows == [("m", "lombard", "g", "j", 10, 1, 7, p)]


@pytest.mark.slow
def test_the_recipe_on_a_small_stand_in():
    cli("synthesise-lombard", "--speakers", 10, "my words")
    options = ("--corpus", "my words", "--systems", "baseline,rctc", "--mean-removal", "--rasta")
    options += ("--mel-scale",)
    assert "synthetic stand-in" in shell("egs/lombard/run.sh", "--work-dir", "work", *options)
    results = rows("work/exp/results.tsv")
    assert [(r["system"], r["features"].split()[0], r["test"], r["N"]) for r in results] == [
        (system, f"rasta-{features}-cmn", style, "210")
        for system, features in (("baseline", "plp"), ("rctc", "mel-lpcc"))
        for style in ("lombard", "normal")
    ]
    assert min(float(row["accuracy"]) for row in results) > 40
    tables = Path("work/exp/report/tables")
    assert "paper: normal" not in rows(tables / "styles.tsv")[0]
    assert rows(tables / "parameters.tsv")[0]["per word"] == "1920"
    targets = {(row["prototype"], row["phoneme"]) for row in rows(tables / "targets.tsv")}
    assert len(dict(targets)) == 4 and {("normal 'j'", "JH"), ("normal 'j'", "EY")} <= targets
    assert Path("work/exp/report/figures/targets.pdf").is_file()
    folders = ("work/data", "out", "work/exp/rctc_a/decode_test")
    mine = Path("mine/decode")
    shutil.copytree(next(Path("work/exp").glob("*/decode*")), mine)
    labels = json.loads((mine / "scores.json").read_text())
    write(mine / "scores.json", json.dumps({**labels, "system": "mine"}))
    cli("analyse-lombard", "work/data", "sections", mine)
    assert '"mine"' in Path("sections/additions.json").read_text()
    assert "and not:\n  q" in refused("analyse-lombard", "--targets", "g,q", *folders)
