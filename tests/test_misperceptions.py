"""The recipe for misperceptions, on synthetic whistles with made-up listeners."""

from itertools import product
from pathlib import Path

import numpy as np
import pytest
import soundfile
from scipy.special import softmax

from icefall_ext.corpora.misperceptions.answers import Answers
from icefall_ext.corpora.misperceptions.predictions import Fold, Scored, fit_weights
from icefall_ext.corpora.misperceptions.report import phone_confusions
from icefall_ext.retrieval.index import Index
from tests.support import cli, redone, refused, rows, shell, write
from tests.toy import RATE, whistle

WORDS = "sa s a\nsah s a\nsi S i\nusi u s i\nasa a S a\nna i u\nsu s u\n"
# The listeners hear 'sa' as 'su' and 'si' as 'na', and one of them knows a word of their own.
HEARD = {"sa": "su|sa|zz", "Si": "na|si|zz", "usi": "usi|si|zz", "aSa": "asa|sah|zz"}


def write_corpus(takes):
    rng, lines = np.random.default_rng(0), ["ID,Length,Masker,SNR,Speaker,Target,Responses,Counts"]
    Path("ccc").mkdir()
    for talker, word, take in product(["s1", "s2", "s3"], HEARD, range(takes)):
        clean, number = whistle([word], 1, rng)[0], len(lines)
        stereo = np.stack([np.pad(clean, 800), rng.normal(0, 0.02, len(clean) + 1600)], axis=1)
        soundfile.write(f"ccc/T_{number}.wav", stereo, RATE)
        masker = ["SSN", "BAB4"][take % 2]
        lines.append(f"{number},{len(clean)},{masker},9.6,{talker},{word},{HEARD[word]},9 5 1")
    write("words.dict", WORDS)
    return write("ccc/confusionCorpus_v1.2.csv", "\n".join(lines))


def answers_of(lines):
    words = [line.split()[0] for line in WORDS.splitlines()]
    cli("make-index", write("terms", "\n".join(words)), write("lexicon", WORDS), "index")
    table = ["utterance speaker noise presented response count", *lines]
    path = write("answers.tsv", "\n".join(table).replace(" ", "\t"))
    return Answers.read(path, Index.read(Path("index")))


def test_the_commonest_answer_may_be_tied_a_homophone_or_unknown():
    lines = ["1 a N si sa 9", "1 a N si na 2", "2 a N sa su 4", "2 a N sa si 4", "3 a N si zz 9"]
    answers = answers_of([*lines, "3 a N si sa 1", "4 a N si na 3"])
    order = np.array([-5.0, 0, -1, -2, -3, -3, -9])  # sa sah si usi asa na su
    assert answers.ranks(np.arange(4), np.tile(order, (4, 1))).tolist() == [1, 2, np.inf, 5]
    said, answered = np.array([0, 3, -1]), np.array([6, 2, 0])
    counts = phone_confusions(answers, said, answered, np.array([2, 1, 1]))
    assert counts == {("s", "s"): 2, ("a", "u"): 2, ("u", "-"): 1, ("s", "S"): 1, ("i", "i"): 1}


def test_the_weights_are_those_that_made_the_answers():
    rng = np.random.default_rng(0)
    features = (rng.normal(size=(2, 200, 30)) * [[[1]], [[20]]]).astype("f")
    counts = rng.multinomial(100, softmax(1.5 * features[0] - 0.02 * features[1].astype(float), 1))
    assert fit_weights(features, counts.astype("f")) == pytest.approx([1.5, -0.02], rel=0.05)


def test_no_prediction_depends_on_the_answers_to_its_own_talker():
    scores, found = np.random.default_rng(0).normal(size=(6, 7)).astype("f"), []
    for own, other in (("na", "na"), ("usi", "na"), ("na", "usi")):
        heard = [own, own, other, other, other, "su"]
        lines = [f"{n} {'aabbcc'[n]} N sa {word} 9" for n, word in enumerate(heard)]
        scored = Scored(np.arange(6), scores)
        fold = Fold(answers_of(lines), scored.take([0, 1]), scored.take([2, 3, 4, 5]), 0)
        found.append(np.array([fold.perceptual(), fold.same_word(), fold.commonest_answers()]))
    assert np.exp(found[0]).sum(axis=2) == pytest.approx(np.ones((3, 2)))
    assert np.array_equal(found[0], found[1])
    assert (abs(found[0] - found[2]).max(axis=(1, 2)) > 0.1).all()


def test_every_fault_of_the_table_is_named():
    table = write_corpus(1)
    table.write_text(table.read_text().replace("9 5 1", "9 5", 1).replace("9.6,s2", "loud,s2", 1))
    soundfile.write("ccc/T_12.wav", np.zeros(RATE), RATE)
    error = refused("check-misperceptions", "ccc", "data")
    assert "csv:2: Responses must" in error and "'loud'" in error and "T_12.wav: needs" in error


@pytest.mark.slow
def test_the_recipe_learns_what_listeners_mishear():
    write_corpus(4)
    cli("init", "misperceptions", "r")
    write("r/conf/mono.conf", "num_iters=8\nmax_iter_inc=4\nrealign_iters=2,4,6\ntotgauss=30\n")
    write("r/conf/tri1.conf", "num_iters=8\nmax_iter_inc=4\nrealign_iters=4\nsplit_threshold=10\n")
    write("f.py", "def f(samples, rate, alternatives):\n    return 'Usi!'\n")
    script, flags = Path("r/run.sh").absolute(), ("--corpus", "ccc", "--lexicon", "words.dict")
    printed = shell(script, *flags, "--systems", "tri1,f.py:f", "--stimuli", 45)
    assert "lacks 6.7% of the answers" in printed and "The gain from training" in printed
    found = [row for row in rows("r/exp/misperceptions.tsv") if row["noise"] == "all"]
    first = {(row["system"], row["training"]): float(row["first"]) for row in found}
    assert {row["N"] for row in found} == {"45"}
    assert first["answers to the same word", ""] == 100
    assert 40 < first["the word said", ""] < 60 and 20 < first["f", "none"] < 30
    assert first["tri1", "labels"] > first["tri1", "none"] + 15
    fit = {r["training"]: float(r["log_likelihood"]) for r in found if r["system"] == "f"}
    assert fit["perceptual"] > fit["none"]
    assert "mishears most as people do" in printed.partition("In plain recognition")[0]
    assert "Phone confusions" in Path("r/exp/report.html").read_text()
    assert redone(shell(script, "--stage", 7)) == []
