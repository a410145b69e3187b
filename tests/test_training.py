"""Training, alignment and decoding through their commands, on the toy language."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile
from praatio import textgrid

from icefall_ext import Recognizer, align, load_ctm
from icefall_ext.decoding import cross_validation
from icefall_ext.decoding.decode_dir import read_model_and_graph
from icefall_ext.decoding.options import Weights
from icefall_ext.decoding.recognition import Decoder
from icefall_ext.decoding.tuning import cautious_minimum
from icefall_ext.features import dataset
from icefall_ext.features.dataset import Dataset
from icefall_ext.features.store import HeldFeatures
from icefall_ext.lang.tree import LEAF, POSITION
from icefall_ext.models import aligner
from icefall_ext.models.gmm.model import Model
from icefall_ext.models.labels import read_segments
from icefall_ext.models.options import FmllrOptions
from icefall_ext.pipeline.executor import Executor
from icefall_ext.pipeline.step import invocation
from icefall_ext.search.options import SearchOptions
from tests.support import cli, redone, refused, rows, table, wer, write
from tests.toy import LEXICON, QUICK, RATE, write_toy_data


def decode(toy, model, *options, command="decode", data=None, out="decode"):
    cli("mkgraph", toy / "lang", model, "graph")
    cli(command, "--model", model, *options, "graph", data or toy / "test", out)
    return wer(out)


def likelihoods(model):
    return [float(row["log_likelihood"]) for row in rows(Path(model) / "log_likelihood.tsv")]


@pytest.mark.parametrize("system", ["mono", "tri1", "tri2", "tri3"])
def test_each_training_stage_learns_the_language(toy, system):
    assert decode(toy, toy / system) < 5
    assert decode(toy, toy / system, "--beam", 20, out="pruned") < 5
    assert decode(toy, toy / system, command="decode-fmllr", out="adapted") < 5
    model = Model.read(toy / system)
    assert model.tree.uses_context == (system != "mono")
    assert model.tree.num_pdfs <= 40 and len(model.gmm.weights) <= 100


def test_the_model_decides_whether_to_adapt(toy):
    def steps(command, system, *options):
        """Return the steps that ran. Equal recorded options leave the hypotheses up to date."""
        model = toy / system
        return redone(
            cli(command, "--model", model, *options, model / "graph", toy / "test", system)
        )

    assert steps("decode-fmllr", "tri3", "--fmllr-prior", 30)
    assert not steps("decode", "tri3", "--fmllr-prior", 30)
    assert steps("decode", "tri3", "--adapt", "false")
    assert steps("decode", "tri2", "--adapt", "false")
    assert not steps("decode", "tri2", "--fmllr-prior", 30, "--adapt-by", "absent")
    assert steps("decode", "tri2", "--adapt", "true")
    assert not steps("decode-fmllr", "tri2")


def test_remembered_options_reach_the_recognizer(toy, monkeypatch):
    shutil.copytree(toy / "tri3", "model")
    step = ("decode", "model/graph", toy / "test", "model/decode", "--word-ins-penalty", -900)
    step += ("--beam", 5000, "--fmllr-prior", 30, "--adapt-by", "speaker,gender")
    samples, rate = soundfile.read(audio := toy / "test/wav/spk20-0.wav")
    plain = Recognizer("model").recognize(samples, rate)
    cli(*step, "--skip-scoring", "true")
    with monkeypatch.context() as patch:
        patch.setattr(invocation, "only_checks", True)
        before = set(Path("model").rglob("*"))
        assert cli(*step, "--remember", "true") == ""
        assert set(Path("model").rglob("*")) == before
    assert redone(cli(*step, "--remember", "true")) == ["scores in model/decode"]
    assert redone(cli(*step)) == []
    seen = []
    monkeypatch.setattr(
        Decoder, "adapt", lambda self, _, fmllr: seen.append((self.options.beam, fmllr))
    )
    words = Recognizer("model").recognize(samples, rate)
    assert len(words) > len(plain) and seen == [(5000, FmllrOptions(("speaker",), 30))]
    assert cli("recognize", "model", audio).split()[1:] == words


def test_baum_welch_never_loses_likelihood(toy):
    schedule = write("schedule", "train 6\n")
    cli("train-words", schedule, toy / "train", toy / "lang", "words")
    assert (np.diff(likelihoods("words")) > 0).all()
    sizes = (40, 100, toy / "train", toy / "lang", toy / "mono_ali")
    cli("train-deltas", *QUICK, "--training", "baum-welch", *sizes, "soft")
    assert likelihoods("soft")[-1] > likelihoods("soft")[1]
    assert decode(toy, "soft") < 5


def test_whole_words_are_aligned_with_the_pauses_of_their_schedule(toy):
    write("dict/lexicon.txt", "".join(f"{w} {w}\n" for w in (*LEXICON, "sil")))
    write("dict/silence_phones.txt", "sil\n")
    cli("prepare-lang", "dict", "", "tmp", "lang")
    schedule = write("schedule", "boundary sil\ntrain 6\n")
    cli("train-words", schedule, toy / "train", "lang", "words")
    cli("align-si", toy / "train", "lang", "words", "ali")
    cli("get-train-ctm", "--textgrids", "false", toy / "train", "lang", "ali")
    marks = map(str.split, Path("ali/ctm").read_text().splitlines())
    words = [fields for fields in marks if fields[4] != "sil"]
    assert {fields[4] for fields in words} == set(LEXICON)
    assert min(float(fields[2]) for fields in words) > 0.08  # 0.15 s of silence come first


def test_models_depend_neither_on_jobs_nor_on_caches(toy, monkeypatch):
    monkeypatch.setattr(dataset.Frames.__init__, "__defaults__", (1500, False))
    arguments = (*QUICK, 40, 100, toy / "train", toy / "lang", toy / "tri2_ali")
    cli("train-sat", "--nj", 1, *arguments, "one")
    monkeypatch.setattr(dataset, "CACHE_BYTES", 0)
    monkeypatch.setattr(aligner, "CACHE_BYTES", 0)
    cli("train-sat", "--nj", 700, *arguments, "many")
    assert Path("one/model.npz").read_bytes() == Path("many/model.npz").read_bytes()


def test_alignments_find_the_true_phones(toy):
    cli("align-fmllr", toy / "test", toy / "lang", toy / "tri3", "ali")
    cli("get-train-ctm", toy / "test", toy / "lang", "ali")
    truth = [line.split() for line in (toy / "test/phones.ctm").read_text().splitlines()]
    found = [line.split() for line in Path("ali/phones.ctm").read_text().splitlines()]
    found = [mark for mark in found if mark[4] != "SIL"]
    assert np.mean([a[4] == b[4] for a, b in zip(truth, found, strict=True)]) > 0.97
    assert (
        np.median([abs(float(a[2]) - float(b[2])) for a, b in zip(truth, found, strict=True)])
        < 0.035
    )
    marks = map(str.split, Path("ali/ctm").read_text().splitlines())
    words = [fields for fields in marks if fields[4] != "sil"]
    assert [mark[4] for mark in words] == " ".join(table(toy / "test/text").values()).split()
    grid = textgrid.openTextgrid("ali/textgrids/spk20-0.TextGrid", includeEmptyIntervals=False)
    first = grid.getTier("words").entries[0]
    assert (first.label, first.start) == (words[0][4], float(words[0][2]))
    assert first.end in [phone.end for phone in grid.getTier("phones").entries]


def test_a_few_labelled_segments_are_a_start(toy):
    labels = write("few.ctm", "".join((toy / "train/phones.ctm").read_text().splitlines(True)[:60]))
    options = ("--num-iters", 1, "--totgauss", 1, "--flat-iters", 0, toy / "train", toy / "lang")
    cli("train-mono", *options, "flat")
    cli("train-mono", "--init-segments", labels, *options, "seeded")
    assert decode(toy, "seeded") < 3 < decode(toy, "flat")
    assert "labels no frame" in refused(
        "train-mono", "--init-segments", write("x", "a 1 0 1 s"), *options, "m"
    )


def test_given_questions_are_the_only_ones_asked(toy):
    arguments = (40, 40, toy / "train", toy / "lang", toy / "mono_ali", "tri")
    cli(
        "train-deltas",
        "--num-iters",
        2,
        "--questions",
        write("questions", "a u\nSIL\n"),
        *arguments,
    )
    model = Model.read(Path("tri"))
    asked = model.tree.question[(model.tree.key != LEAF) & (model.tree.key != POSITION)]
    sets = {frozenset(np.array(model.topology.phones)[mask[:-1]]) for mask in asked}
    assert sets and sets <= {frozenset(["a", "u"]), frozenset(["SIL"])}


def test_a_word_with_unseen_contexts_can_be_added_after_training(toy):
    shutil.copytree(toy / "dict", "dict")
    write(
        "dict/lexicon.txt",
        (toy / "dict/lexicon.txt").read_text().replace("aSa a S a", "aSaSu a S a S u\nA a\nSa S a"),
    )
    cli("prepare-lang", "dict", "", "tmp", "lang")
    cli("make-grammar", "--loop", "lang")
    cli("mkgraph", "lang", toy / "tri1", "graph")
    cli("decode", "--model", toy / "tri1", "graph", toy / "test", "decode")
    assert "A Sa" in Path("decode/hyp.txt").read_text()


def test_a_phone_that_training_never_heard_keeps_a_sound_model(toy):
    shutil.copytree(toy / "dict", "dict")
    write("dict/lexicon.txt", (toy / "dict/lexicon.txt").read_text() + "so s o\n")
    cli("prepare-lang", "dict", "", "tmp", "lang")
    cli("make-grammar", "--loop", "lang")
    cli("train-mono", *QUICK, toy / "train", "lang", "mono")
    cli("align-si", toy / "train", "lang", "mono", "ali")
    cli("train-lda-mllt", *QUICK, 40, 100, toy / "train", "lang", "ali", "tri")
    cli("mkgraph", "lang", "tri", "graph")
    cli("decode", "graph", toy / "test", "tri/decode")
    assert (
        np.isfinite(Model.read(Path("tri")).gmm.densities.constant).all() and wer("tri/decode") < 10
    )


def test_gender_dependent_models_tell_the_gender(toy):
    cli("train-gender", toy / "train", toy / "lang", toy / "tri1_ali", "gd")
    genders, speakers = table(toy / "test/spk2gender"), table(toy / "test/utt2spk")
    for variant, least in (("likeliest", 0.9), ("known", 1)):
        assert decode(toy, "gd", "--variant", variant) < 5
        chosen = table("decode/utt2variant")
        assert np.mean([chosen[name] == genders[speakers[name]] for name in chosen]) >= least


def test_adaptation_undoes_a_distortion_of_the_features(toy):
    model, graph = read_model_and_graph(toy / "tri1", toy / "tri1/graph")
    near = Dataset.read(toy / "test", Executor(1))
    stored = near.stored(range(len(near.utterances)))
    distorted = stored.with_values(stored.values * np.float32(0.95))
    far = replace(near, store=HeldFeatures(distorted, near.kind))
    decoders = [Decoder(model, graph, dataset, SearchOptions()) for dataset in (near, far)]

    def lost_likelihood():
        return np.subtract(*(own.recognise(Weights())[0].totals.sum() for own in decoders))

    before = lost_likelihood()
    for decoder in decoders:
        decoder.adapt(Weights(), FmllrOptions(fmllr_prior=20, silence_weight=1))
    assert abs(lost_likelihood()) < 0.3 * before


def test_a_few_lucky_words_do_not_choose_an_extreme_weight():
    errors = np.full((7, 3), 8)
    errors[0, 0] = 6
    assert cautious_minimum(errors) == 10
    assert cautious_minimum(100 * errors) == 0


def test_weights_come_from_speakers_that_were_held_out_of_training(toy, monkeypatch):
    trained_on, refit = set(), cross_validation.refit

    def spying(model, data):
        trained_on.update(utterance.speaker for utterance in data.dataset.utterances)
        return refit(model, data)

    monkeypatch.setattr(cross_validation, "refit", spying)
    grid = ("--lm-weights", "10,20", "--penalties", "-90,0,0.5,1,90")
    cli("tune-weights", *grid, toy / "train", toy / "lang", toy / "tri3", "tuning")
    choice = json.loads(Path("tuning/weights.json").read_text())
    assert len(trained_on) == 9 and len(trained_on | set(choice["speakers"])) == 12
    assert choice["word_penalty"] == 0.5
    decode(toy, toy / "tri3", "--weights", "tuning", "--oracle")
    assert [path.name for path in Path("decode").glob("wer*")] == [
        f"wer_{choice['lm_weight']:g}_0.5"
    ]
    assert len(list(Path("decode/oracle").glob("wer_*"))) == 33


@pytest.mark.parametrize("beam", [0, 1000])
def test_the_sweep_says_what_the_decoder_says(toy, beam):
    weights = ("--lm-weight", 17, "--word-ins-penalty", 1)
    decode(toy, toy / "tri1", *weights, "--oracle", "--beam", beam)
    assert table("decode/oracle/hyp_17_1.0.txt") == table("decode/hyp.txt")
    assert any(" " in words for words in table("decode/hyp.txt").values())


def test_short_silent_and_clipped_utterances(toy):
    data = write_toy_data("data", range(4))
    soundfile.write(data / "wav/spk00-0.wav", np.zeros(100), 8000)
    soundfile.write(data / "wav/spk00-1.wav", np.zeros(400), 8000)
    soundfile.write(data / "wav/spk00-2.wav", np.zeros(16000), 8000)
    soundfile.write(data / "wav/spk00-3.wav", np.sign(np.sin(np.arange(16000))), 8000)
    cli("make-mfcc", "--dither", 0, data)
    assert "2 utterances are too short" in cli("train-mono", *QUICK, data, toy / "lang", "mono")
    assert Path("mono/unaligned.txt").read_text() == "spk00-0\nspk00-1\n"
    cli("align-si", data, toy / "lang", "mono", "ali")
    cli("train-sat", *QUICK, 10**5, 10**6, data, toy / "lang", "ali", "sat")
    assert "reached" in Path("sat/log/model.log").read_text()
    gmm = Model.read(Path("sat")).gmm
    assert np.isfinite(gmm.means).all() and gmm.variances.min() > 0 and len(gmm.weights) < 500
    decode(toy, "sat", data=data, command="decode-fmllr")
    assert table("decode/hyp.txt")["spk00-0"] == ""
    words = len(" ".join(table(data / "text").values()).split())
    assert sum(int(row["N"]) for row in rows("decode/counts.tsv")) == words


def test_words_outside_the_lexicon_are_listed_with_counts(toy):
    shutil.copytree(toy / "train", "data")
    write("data/text", (toy / "train/text").read_text().replace("-0 ", "-0 oops "))
    assert "12 oops" in cli("train-mono", "--num-iters", 2, "data", toy / "lang", "mono")
    cli("prepare-lang", toy / "dict", "", "tmp", "strict")
    assert "12 oops" in refused("train-mono", "data", "strict", "mono")


def test_things_that_do_not_belong_together_are_refused(toy):
    other = ("--model", toy / "tri1", toy / "tri2/graph", toy / "test", "decode")
    assert "made for another model" in refused("decode", *other)
    data = write_toy_data("data", [40])
    arguments = ("decode", "--model", toy / "mono", toy / "mono/graph", data, "decode")
    assert "has no features" in refused(*arguments)
    cli("make-mfcc", "--sample-frequency", 16000, "--resample", data)
    assert "the sample rate is 8000 in" in refused(*arguments)
    assert "does not fit" in refused(
        "train-deltas", 9, 9, data, toy / "lang", toy / "mono_ali", "tri"
    )
    shutil.copytree(toy / "mono", "future")
    write("future/model.json", '{"format_version": 99}')
    assert "Upgrade icefall-ext" in refused("mkgraph", toy / "lang", "future", "graph")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("train 2\nsplit 2 x\n", "schedule:2: 'x' is not a phone"),
        ("pause sp\ntrain 1", "not in the lexicon"),
        ("MU 2", "expected 'train N'"),
        ("split 2 a", "no line 'train N'"),
    ],
)
def test_bad_schedules(toy, text, message):
    assert message in refused(
        "train-words", write("schedule", text), toy / "train", toy / "lang", "exp"
    )


def test_preferred_labels_are_read_as_any_ctm(toy):
    step = ("get-train-ctm", "--textgrids", "false", "--prefer", "own.ctm")
    folders = (toy / "train", toy / "lang", toy / "mono_ali", "marks")
    write("own.ctm", ";; by hand\nspk00-0 1 0.00 0.5 a\n")
    cli(*step, *folders)
    origins = table("marks/origins.txt")
    assert origins.keys() == table(toy / "train/text").keys() and origins["spk00-0"] == "corpus"
    assert Path("marks/phones.ctm").read_text().startswith("spk00-0 1 0.00 0.5 a\nspk00-1 ")
    write("own.ctm", "spk00-0 0.00 a\n")
    assert "own.ctm:1: expected" in refused(*step, *folders)


def test_labels_find_an_id_with_a_combining_accent(toy):
    dataset = Dataset.read(toy / "test", Executor())
    dataset.utterances[2].id = name = "ze\N{COMBINING ACUTE ACCENT}ro"
    (segment,) = read_segments(write("own.ctm", f"{name} 1 0.1 0.1 a\n"), dataset)
    assert segment[:4] == (2, 10, 20, "a")


def test_long_pauses_around_the_speech_become_silence(toy):
    data, rng = write_toy_data("paused", range(6)), np.random.default_rng(0)
    for path in sorted(data.glob("wav/*")):
        before, after = (rng.normal(0, 0.01, rng.integers(1600, 6 * RATE)) for _ in range(2))
        before[:1600] = after[-1600:] = 0  # as a recorder starts and stops
        soundfile.write(path, np.r_[before, soundfile.read(path)[0], after], RATE)
    cli("make-mfcc", data)
    cli("train-mono", *QUICK, "--totgauss", 40, data, toy / "lang", "mono")
    cli("align-si", data, toy / "lang", "mono", "ali")
    cli("get-train-ctm", data, toy / "lang", "ali")
    words = load_ctm("ali")
    assert (words.end - words.start).max() < 0.6


def test_joined_recordings_with_a_recorders_marks_align_without_doubts(toy):
    data, rng = write_toy_data("marked", range(6)), np.random.default_rng(0)
    for path in sorted(data.glob("wav/*")):
        soundfile.write(
            path, np.r_[np.zeros(1600), soundfile.read(path)[0], rng.normal(0, 0.2, 1600)], RATE
        )
    cli("make-mfcc", data)
    in_a_row = write("topology", "hmm 5 0.75 <silence>\n")
    cli("prepare-lang", "--topology", in_a_row, toy / "dict", "<UNK>", "tmp", "lang")
    cli("train-mono", *QUICK, "--totgauss", 20, "--cmvn", "none", data, "lang", "mono")
    texts = dict(list(table(data / "text").items())[:8])
    joined = np.concatenate([soundfile.read(data / f"wav/{name}.wav")[0] for name in texts])
    assert not align("mono", joined, " ".join(texts.values()), RATE).doubts
