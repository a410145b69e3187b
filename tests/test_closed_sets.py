"""Closed sets: their graphs and trials, and the recipes built on them."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

from tests.support import SHARED, cli, redone, refused, rows, shell, table, write
from tests.toy import RATE, whistle

SETS = "closed_set,word,response\ns_,sa,a\ns_,Si,i\nvcv,usi,s\nvcv,aSa,S\n"


@pytest.fixture
def task(toy):
    """Every word is also presented with the wrong set, which must still confine the answer."""
    shutil.copytree(toy / "lang", "lang")
    cli("make-grammar", "--closed-sets", write("sets.csv", SETS), "lang")
    cli("mkgraph", "lang", toy / "tri1", "graph")
    rng = np.random.default_rng(0)
    tokens = {
        word: (word, "s_" if len(word) == 2 else "vcv", whistle([word], 1, rng)[0])
        for word in ("sa", "Si", "usi", "aSa")
    }
    tokens["wrong"] = ("sa", "s_", tokens["usi"][2])
    tokens |= {
        "short": ("usi", "vcv", tokens["usi"][2][1500:1900]),
        "empty": ("sa", "s_", np.zeros(9)),
    }
    for name, (_, _, samples) in tokens.items():
        soundfile.write(f"{name}.wav", samples, RATE)
    write("test/wav.scp", "".join(f"{name} {name}.wav\n" for name in tokens))
    for column, file in enumerate(("text", "utt2closed_set")):
        write(
            f"test/{file}", "".join(f"{name} {token[column]}\n" for name, token in tokens.items())
        )
    cli("make-mfcc", "test")
    return ("--model", toy / "tri1", "graph", "test", "exp/tri1/decode")


def test_every_token_gets_an_answer_from_its_own_set(task):
    cli("decode", *task)
    trials = {row["utterance"]: row for row in rows("exp/tri1/decode/trials.tsv")}
    assert [trials[name]["response"] for name in ("sa", "Si", "usi", "aSa")] == list("aisS")
    assert all(
        row["response"] in {"s_": ("a", "i"), "vcv": ("s", "S")}[row["closed_set"]]
        for row in trials.values()
    )
    cli("report", ".", "exp", "exp/tri1/decode")
    (result,) = rows("exp/results.tsv")
    assert [result[name] for name in ("unit", "N", "D", "I")] == ["phone", "7", "0", "0"]
    assert (
        cli("recognize", "--graph", "graph", "--closed-set", "vcv", task[1], "aSa.wav")
        == "aSa.wav\taSa\n"
    )
    assert "s_, vcv" in refused("recognize", "--graph", "graph", task[1], "aSa.wav")


def test_tokens_that_do_not_fit_their_set_are_refused(task):
    sets = Path("test/utt2closed_set").read_text()
    write("test/utt2closed_set", sets.replace("aSa vcv", "aSa s_"))
    assert "aSa: the transcript 'aSa'" in refused("decode", *task)
    write("test/utt2closed_set", sets.replace("aSa vcv", "aSa cvc"))
    assert "lacks these closed sets:\n  cvc" in refused("decode", *task)
    assert "sets.csv:6: so" in refused(
        "make-grammar", "--closed-sets", write("sets.csv", SETS + "s_,so,o"), "lang"
    )


def accuracy(trials, **conditions):
    chosen = [row for row in trials if conditions.items() <= row.items()]
    return 100 * np.mean([row["presented"] == row["response"] for row in chosen])


def assert_confined(trials):
    allowed = {(row["closed_set"], row["response"]) for row in rows("data/local/closed_sets.tsv")}
    assert {(row["closed_set"], row["response"]) for row in trials} <= allowed


@pytest.mark.slow
def test_ollo_on_its_stand_in():
    run = ("egs/ollo/run.sh", "--work-dir", ".")
    printed = shell(*run, "--systems", "baseline,tri1", "--snrs", "-25,0,clean")
    assert (
        all(part in printed for part in ("synthetic stand-in", "by style"))
        and "published" not in printed
    )
    trials = rows("exp/trials.tsv")
    assert len(trials) == 2 * 3 * 1800
    assert_confined(trials)
    for system in ("baseline", "tri1"):
        low, middle, clean = (
            accuracy(trials, responder=system, snr=snr) for snr in ("-25", "0", "clean")
        )
        assert low < 20 < middle < clean and clean > 85
    assert set(table("exp/labels_ali/origins.txt").values()) == {"corpus", "model-labelled"}

    crossed = (
        "--systems",
        "baseline",
        "--features",
        "mfcc,plp",
        "--snrs",
        "0,clean",
        "--training",
        "crossed",
    )
    assert not any(
        step.split("/")[-1] == "baseline_mfcc_0" for step in redone(shell(*run, *crossed))
    )
    trials = rows("exp/trials.tsv")
    assert len({(row["features"], row["train"], row["snr"]) for row in trials}) == 8
    assert accuracy(trials, train="clean", snr="0") < accuracy(trials, train="0", snr="0")

    assert "fixes --split set_v" in shell(*run, "--preset", "thesis3", "--split", "si", ok=False)
    shell(*run, "--preset", "thesis4", "--snrs", "5")
    assert {(row["responder"], row["features"], row["snr"]) for row in rows("exp/trials.tsv")} == {
        ("baseline", "rastamat-mfcc", "5")
    }

    facts = Path("data/split/corpus.json")
    write(
        "real/corpus.json",
        facts.read_text()
        .replace('"synthetic": true', '"synthetic": false')
        .replace('counts": false', 'counts": true'),
    )
    printed = cli(
        "report",
        "--preset",
        "thesis4",
        "real",
        "real",
        "exp/baseline_rastamat-mfcc_5/decode_test_5",
    )
    assert "published all 5 62.7 54.3 76.2 56.2 72.1 59.1" in " ".join(printed.split())


@pytest.mark.slow
def test_the_consonant_challenge_on_its_stand_in():
    systems = ("baseline", "ratemap", "gender", "trigender")
    shell(
        "egs/consonant_challenge/run.sh",
        "--work-dir",
        ".",
        "--systems",
        ",".join(systems),
        "--channels",
        2,
    )
    trials = rows("exp/trials.tsv")
    assert len(trials) == 4 * 7 * 96
    assert_confined(trials)
    for system in systems:
        assert (
            accuracy(trials, responder=system, test="test1")
            > 85
            > 40
            > accuracy(trials, responder=system, test="test4")
        )
    write("real/corpus.json", '{"name": "consonant_challenge", "published_counts": true}')
    printed = cli("report", "real", "real", "exp/baseline/decode_test")
    assert next(line for line in printed.splitlines() if "test1" in line).split()[-2:] == [
        "88.5",
        "93.8",
    ]


@pytest.mark.slow
@pytest.mark.shared
def test_hillenbrand_reaches_kaldi():
    printed = shell(
        "egs/hillenbrand/run.sh", "--work-dir", ".", "--corpus", SHARED / "data/hillenbrand"
    )
    results = {row["system"]: row for row in rows("exp/results.tsv")}
    assert (results["tri2"]["test"], results["tri2"]["N"]) == ("test", "516")
    right = 516 - sum(int(results["tri2"][kind]) for kind in "SDI")
    assert right >= 490  # This is Kaldi's 95.0%: no other count of 516 rounds to it.
    assert "95.5" in printed
