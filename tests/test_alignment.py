"""``align``: folders, long recordings, wrong transcripts, and the commands that show things."""

import random
import shutil
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import soundfile
from praatio import textgrid

import icefall_ext
from icefall_ext.alignment.anchors import LONGEST, cuts_of, matches
from icefall_ext.data.ctm import read_ctm
from tests.support import ROOT, cli, redone, refused, rows, table, wer, write
from tests.toy import LEXICON, RATE, whistle


def spoken(words, seed=0):
    """The samples, and each word's true start and end."""
    samples, marks = whistle(words, 1.0, np.random.default_rng(seed))
    last = np.cumsum([len(LEXICON[word][0].split()) for word in words])
    return samples, [(marks[a][0], sum(marks[b - 1][:2])) for a, b in pairwise([0, *last])]


def record(stem, words, text=None, seed=0):
    samples, times = spoken(words, seed)
    write(f"{stem}.lab", " ".join(words) if text is None else text)
    soundfile.write(f"{stem}.wav", samples, RATE, "PCM_16")
    return times


def random_words(count, seed=0):
    return random.Random(seed).choices(list(LEXICON), k=count)


def errors(words, times):
    return np.abs(np.subtract([word[1:3] for word in words], times)).max(axis=1)


def test_a_folder_gets_times_with_the_users_spelling(toy):
    text = "\ufeff“SA, usi-aSa — Zork!”\r\nna"
    times = record("in/ann/one two", ["sa", "usi", "aSa", "Si", "NA"], text)
    record("in/wrong", ["sa", "sa", "Si"], "aSa usi NA")
    soundfile.write("in/lonely.wav", np.zeros(800), RATE)
    printed = cli("align", toy / "tri1", "in", "out")
    assert "1 zork" in printed and "lonely.wav" in printed and "1 transcripts may not" in printed
    grid = textgrid.openTextgrid("out/ann/one two.TextGrid", False)
    marks = grid.getTier("words").entries
    assert [mark.label for mark in marks] == ["“SA,", "usi-", "aSa", "Zork!”", "na"]
    assert np.abs(np.subtract([mark[:2] for mark in marks], times)).max() < 0.08
    assert [m.phone for m in read_ctm(Path("out/ctm"))["ann_one_two"]] == [m.label for m in marks]
    verdicts = [(row["file"], row["doubtful"]) for row in rows("out/scores.tsv")]
    assert verdicts == [("wrong", "true"), ("ann/one two", "false")]
    assert list(table("out/data/text").values()) == ["sa usi aSa zork NA"]
    assert "Zork!”  spn" in cli("show-alignments", "in", "out", "ann/one two")
    assert not redone(cli("align", toy / "tri1", "in", "out"))
    write("in/wrong.lab", "sa sa Si")
    assert "may not match" not in cli("align", toy / "tri1", "in", "out")


@pytest.mark.parametrize("system", ["mono", "tri2", "tri3"])
def test_faults_in_a_transcript_stay_local_and_are_marked(toy, system):
    words = ["sa", "usi", "Si", "aSa", "aSa", "NA", "sa", "Si", "usi"]
    samples, times = spoken(words)
    aligner = icefall_ext.Aligner(str(toy / system))
    right = aligner.align(samples, " ".join(words), RATE)
    assert not right.doubtful and errors(right.words, times).max() < 0.06
    text = " ".join([*words[:3], *words[5:7], "usi", "usi", "usi", *words[7:]])
    wrong = aligner.align(samples, text, RATE)
    assert wrong.score < right.score
    assert [doubt[2:] for doubt in wrong.doubts] == [
        ("not transcribed", ""),
        ("not said", "usi usi usi"),
    ]
    assert wrong.doubts[0][:2] == pytest.approx((times[3][0], times[4][1]), abs=0.15)
    assert errors(wrong.said, times[:3] + times[5:]).max() < 0.1


def test_odd_input_is_aligned_or_named(toy):
    aligner = icefall_ext.Aligner(toy / "tri1")
    assert [word.doubt for word in aligner.align(np.zeros(9), "sa Si", RATE).words] == [
        "not said"
    ] * 2
    assert aligner.align(spoken(["usi", "aSa"])[0], "", RATE).doubts[0].problem == "not transcribed"
    write("in/a.txt", "sa")
    assert "no audio file with a .lab or .txt" in refused("align", toy / "tri1", "in", "out")
    write("in/a.wav", "no audio")
    for name, samples, rate in (("b", np.zeros((800, 2)), RATE), ("c", np.zeros(800), 16000)):
        soundfile.write(write(f"in/{name}.txt", "sa").with_suffix(".wav"), samples, rate)
    message = refused("align", toy / "tri1", "in", "out")
    assert all(part in message for part in ("not readable", "--channel", "--resample"))
    assert "would replace the model" in refused("align", "--train", toy / "tri1", "in", "out")
    assert "Give --lexicon" in refused("align", ROOT / "tests/data/models_v1/mono", "in", "out")
    with pytest.raises(icefall_ext.UserError, match="the limit is 3"):
        aligner.align(np.broadcast_to(np.int16(0), 4 * 3600 * 10), "sa", 10)


@pytest.mark.parametrize("vocabulary", [1, 2, 50])
def test_cuts_run_forward_and_leave_no_long_piece(vocabulary):
    rng = random.Random(vocabulary)
    said = [str(rng.randrange(vocabulary)) for _ in range(1500)]
    hyp = [(w if rng.random() < 0.95 else "x", k / 2, k / 2 + 0.4) for k, w in enumerate(said)]
    ref = [*said[:300], *said[700:1200], *["y"] * 200, *said[1200:]]
    cuts = cuts_of(ref, hyp, 1000.0)
    assert all(0 < b.time - a.time <= LONGEST and a.word <= b.word for a, b in pairwise(cuts))
    assert all(hyp[k][0] == ref[place] for k, place in matches(ref, [h[0] for h in hyp]).items())
    if vocabulary == 50:
        assert all(word == round(2 * time) for time, word in cuts if time < 150)
        assert all(word == round(2 * time) - 200 for time, word in cuts if 605 < time < 745)


@pytest.mark.slow
def test_a_long_recording_is_aligned_cut_and_recognised(toy):
    words = random_words(2200)
    text = [*words[:600], *words[900:1500], *["aSa"] * 1200, *words[1500:]]
    times = record("in/long", words, " ".join(text))
    assert times[-1][1] > 600
    cli("align", toy / "tri1", "in", "out")
    found = [(r["word"], float(r["start"]), float(r["end"])) for r in rows("out/words.tsv")]
    assert [word for word, _, _ in found] == text
    for first, last, shift in ((0, 585, 0), (615, 1185, 300), (2415, 2900, -900)):
        off = errors(found[first:last], times[first + shift : last + shift])
        # Where a word ends in the phone that starts the next, as in 'Si NA', there is no boundary.
        assert np.median(off) < 0.03 and off.max() < 0.12
    doubts = rows("out/doubtful.tsv")
    lacking = [float(r["end"]) - float(r["start"]) for r in doubts if not r["words"]]
    assert sum(lacking) > 0.9 * (times[899][1] - times[600][0])
    assert sum(len(r["words"].split()) for r in doubts) == pytest.approx(1200, abs=10)

    cli("make-mfcc", "out/data")
    cli("validate-data-dir", "out/data")
    cli("decode", "--model", toy / "tri1", toy / "tri1/graph", "out/data", "decode")
    assert wer("decode") < 5
    assert sum(len(line.split()) for line in table("out/data/text").values()) > 1650

    heard = icefall_ext.Recognizer(toy / "tri1").transcribe("in/long.wav").words
    assert len(heard) == pytest.approx(2200, abs=20) and heard[-1].word == words[-1]
    assert heard[-1].end == pytest.approx(times[-1][1], abs=0.05)


@pytest.mark.slow
@pytest.mark.parametrize("lengths", [[3] * 60, [200, 220]])
def test_a_folder_alone_trains_its_model(toy, lengths):
    truth = {
        f"f{n}": record(f"in/f{n}", random_words(length, n), seed=n)
        for n, length in enumerate(lengths)
    }
    shutil.copy(toy / "dict/lexicon.txt", "in")
    cli("align", "--train", "true", "in", "out")
    found = read_ctm(Path("out/ctm"))
    gaps = np.concatenate([np.subtract([m[:2] for m in found[n]], truth[n]) for n in truth])
    assert np.median(np.abs(gaps)) < 0.02 and np.mean(np.abs(gaps) < 0.06) > 0.95
    assert not redone(cli("align", "--train", "true", "in", "out"))
    assert icefall_ext.align("out/model", spoken(["Si"])[0], "Si", RATE).words[0].doubt == ""


@pytest.mark.slow
@pytest.mark.parametrize("options", [(), ("--espeak", "de")])
def test_without_a_lexicon_new_words_are_pronounced_as_in_training(options):
    names = {"sa": "Sa", "Si": "Schi", "usi": "Ussi", "aSa": "Ascha", "NA": "Ju"}
    for n in range(30):
        words = random_words(3, n)
        record(f"in/f{n}", words, " ".join(map(names.get, words)), n)
    cli("align", "--train", "true", *options, "model", "in", "out")
    found = icefall_ext.align("model", spoken(["sa", "sa"])[0], "Sassa.", RATE)
    assert found.words[0].word == "Sassa." and "spn" not in [mark.phone for mark in found.phones]


def test_wrong_training_transcripts_are_listed_on_every_run(toy):
    data = shutil.copytree(toy / "test", Path("data"))
    texts = table(data / "text") | {"spk21-2": "aSa aSa usi NA Si"}
    write(data / "text", "".join(f"{name} {text}\n" for name, text in texts.items()))
    for _ in range(2):
        assert "spk21-2" in cli("find-bad-utts", data, toy / "lang", toy / "mono", "checked")
    # The toy's doubled phones, as in 'usi NA usi', can hide a whole word.
    doubted = [row["utterance"] for row in rows("checked/scores.tsv") if row["doubtful"] == "true"]
    assert doubted[0] == "spk21-2" and len(doubted) <= 2


def test_a_model_its_tree_and_its_alignments_are_shown(toy):
    model = icefall_ext.load_model(str(toy / "tri1"))
    lines = [line.split() for line in cli("show-model", "--phones", toy / "tri1").splitlines()]
    assert ["number", "of", "pdfs", str(model.tree.num_pdfs)] in lines
    assert 70 < float(next(line for line in lines if line[:1] == ["a"])[-1]) < 140
    # Answering the printed questions leads to the pdf that the model uses.
    phones, tree = model.topology.phones, cli("show-tree", toy / "tri1", "a").splitlines()
    for left, right, position in np.ndindex(len(phones), len(phones), 4):
        place = ("alone", "first", "last", "inside")[position]
        context, at, depth = {"left": phones[left], "right": phones[right], "place": place}, 0, 0
        while "?" in tree[at]:
            subject, values = tree[at].partition(": ")[2][:-1].split(" is ")
            depth += 2
            answer = " " * depth + (
                "yes" if context[subject.split()[0]] in values.split() else "no"
            )
            at = next(k for k in range(at, len(tree)) if tree[k].startswith(answer))
        state = model.topology.first_state[[phones.index("a")]]
        pdf = model.tree.lookup(state, np.array([[left, right, position]]))[0]
        assert tree[at].endswith(f"pdf {pdf}")
    assert cli("show-tree", "--format", "dot", toy / "tri1", "a").count("->") == len(tree)
    assert set(tree) < set(cli("show-tree", toy / "tri1").splitlines())
    assert "spk01-0" in cli("show-alignments", toy / "train", toy / "tri1_ali")
    shown = cli("show-alignments", toy / "train", toy / "tri1_ali", "spk00-1")
    assert [w for w in shown.split() if w in LEXICON] == table(toy / "train/text")[
        "spk00-1"
    ].split()
    assert "lacks these" in refused("show-alignments", toy / "train", toy / "tri1_ali", "x")


@pytest.mark.slow
def test_pictures_show_the_words_over_the_spectrogram(toy):
    cli("show-alignments", "--picture", "a.png", toy / "train", toy / "tri1_ali", "spk00-1")
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")
    samples, times = spoken(["sa", "usi"])
    found = icefall_ext.align(toy / "tri1", samples, "sa usi", RATE)
    words, _, below = icefall_ext.plot_alignment(samples, found, RATE).axes
    assert [text.get_text() for text in words.texts] == ["sa", "usi"] and below.images
    assert words.texts[1].get_position()[0] == pytest.approx(np.mean(times[1]), abs=0.05)


@pytest.mark.slow
def test_the_python_api_is_listed_documented_and_takes_strings(toy):
    manual = (ROOT / "docs/python.md").read_text()
    assert [name for name in icefall_ext.__all__ if f"`{name}" not in manual] == []
    assert all(getattr(icefall_ext, name).__doc__ for name in dir(icefall_ext))
    data, model = str(toy / "test"), str(toy / "mono")
    icefall_ext.run_step("steps/decode.sh", f"{model}/graph", data, "d", model=model, lm_weight=9)
    assert Path("d/wer_9_0.0").exists()
    assert (
        " ".join(icefall_ext.load_ctm("d").query("utterance == 'spk20-1'").word)
        == (table("d/hyp.txt")["spk20-1"])
    )
    plain, final = (icefall_ext.load_features(data, m)["spk20-1"] for m in (None, model))
    assert final.shape == (len(plain), 39) and np.array_equal(final[:, :13], plain)
    write("exp/results.tsv", "system\tsnr\tN\taccuracy\nNA\t05\t10\t90.0\n")
    assert icefall_ext.load_results(".").values.tolist() == [["NA", "05", 10, 90.0]]
