"""The times, confidences and posteriors of decoded words."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

from icefall_ext import Recognizer, UserError, align, load_ctm
from icefall_ext.decoding import confidence
from icefall_ext.decoding.decode_dir import read_model_and_graph
from icefall_ext.decoding.options import Weights
from icefall_ext.decoding.recognition import Decoder
from icefall_ext.features.dataset import Dataset
from icefall_ext.pipeline.executor import Executor
from icefall_ext.search import trellis
from icefall_ext.search.options import SearchOptions
from tests.support import ROOT, cli, refused, rows, table, write
from tests.test_alignment import errors, spoken
from tests.toy import QUICK, RATE


def decoder(toy, graph, **options):
    model, compiled = read_model_and_graph(toy / "tri1", Path(graph))
    return Decoder(
        model, compiled, Dataset.read(toy / "test", Executor()), SearchOptions(**options)
    )


def closed_graph(toy, name, alternatives):
    lang = shutil.copytree(toy / "lang", Path(name))
    cli("make-grammar", "--closed-set", write(f"{name}.txt", "\n".join(alternatives)), lang)
    cli("mkgraph", lang, toy / "tri1", lang / "graph")
    return lang / "graph"


def check_times(decode, data, model):
    """Check that a decode's ctm and an alignment have their words where the whistles are."""
    ctm, truth = load_ctm(decode), load_ctm(data / "phones.ctm").groupby("utterance")
    hyp = {name: text for name, text in table(f"{decode}/hyp.txt").items() if text}
    assert ctm.groupby("utterance").word.agg(" ".join).to_dict() == hyp
    assert ctm.confidence.between(0.01, 0.999).all() and ctm.confidence.median() > 0.7
    assert (ctm.groupby("utterance").end.max() - truth.end.max()).abs().median() < 0.25
    name, text = max(table(data / "text").items(), key=lambda item: len(item[1]))
    words = align(model, data / f"wav/{name}.wav", text).said
    assert len(words) == len(text.split())
    assert words[-1].end == pytest.approx(truth.end.max()[name], abs=0.3)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["vts", "gender", "fused"])
def test_other_kinds_of_model_give_times_and_confidences(toy, kind):
    data, lang, plain = toy / "test", toy / "lang", ("--use-energy", "false")
    if kind == "gender":
        cli("train-gender", toy / "train", lang, toy / "tri1_ali", kind)
    elif kind == "vts":
        for part in ("train", "test"):
            cli("copy-data-dir", toy / part, part)
            cli("make-mfcc", *plain, part)
        cli("train-mono", *QUICK, "--totgauss", 60, "--cmvn", "none", "train", lang, "gmm")
        cli("train-vts", "--gaussians", 16, "train", "gmm", kind)
    else:
        shutil.copytree(ROOT / "tests/data/networks_v1/fused", kind)
        cli("copy-data-dir", data, "test")
        cli("make-fbank", "test")
    cli("mkgraph", lang, kind, f"{kind}/graph")
    cli("decode", f"{kind}/graph", data if kind == "gender" else "test", f"{kind}/decode")
    check_times(f"{kind}/decode", data, kind)


@pytest.mark.slow
def test_dropped_frames_give_words_and_no_times(toy):
    cli("copy-data-dir", toy / "test", "data")
    cli("make-feats", "--front-end", "afe", "--drop-frames", "true", "data")
    cli("train-mono", *QUICK, "--totgauss", 30, "data", toy / "lang", "m")
    cli("mkgraph", toy / "lang", "m", "m/graph")
    cli("decode", "m/graph", "data", "m/decode")
    cli("find-bad-utts", "data", toy / "lang", "m")
    assert not any(Path("m", name).exists() for name in ("decode/ctm", "doubtful.tsv"))
    assert cli("recognize", "m", toy / "test/wav/spk20-1.wav").split()[1:]
    assert "dropped" in refused("recognize", "--output=ctm", "m", toy / "test/wav/spk20-1.wav")
    with pytest.raises(UserError, match="dropped"):
        align("m", toy / "test/wav/spk20-1.wav", "sa")


@pytest.mark.parametrize("beam", [0, 13])
def test_details_change_no_hypothesis_even_in_blocks(toy, monkeypatch, beam):
    own = decoder(toy, toy / "tri1/graph", beam=beam)
    plain, whole = own.recognise(Weights())[0], own.recognise(Weights(), detailed=True)[0]
    monkeypatch.setattr(trellis, "MOST_TOKENS", 100)
    blocks = own.recognise(Weights(), detailed=True)[0]
    for found in (whole, blocks):
        assert np.array_equal(found.totals, plain.totals)
        assert np.array_equal(found.words.values, plain.words.values)
    assert np.array_equal(whole.details.marks.values, blocks.details.marks.values)


@pytest.mark.parametrize("positions", ["true", "false"])
def test_words_have_their_true_times_wherever_their_labels_lie(toy, positions):
    lexicon = (toy / "dict/lexicon.txt").read_text() + "usa u s a\naSi a S i\n"
    write(shutil.copytree(toy / "dict", Path("dict")) / "lexicon.txt", lexicon)
    cli("prepare-lang", "--position-dependent-phones", positions, "dict", "<UNK>", "tmp", "lang")
    cli("make-grammar", "--loop", "lang")
    cli("mkgraph", "lang", toy / "mono", "graph")
    words = ["aSa", "sa", "usi", "Si", "aSa"]
    samples, times = spoken(words)
    found = Recognizer(toy / "mono", "graph").transcribe(samples, RATE)
    assert found.text.split() == words and errors(found.words, times).max() < 0.05


@pytest.mark.slow
def test_a_word_with_a_homophone_is_less_sure(toy):
    lexicon = (toy / "dict/lexicon.txt").read_text() + "sah s a\n"
    write(shutil.copytree(toy / "dict", Path("dict")) / "lexicon.txt", lexicon)
    cli("prepare-lang", "dict", "<UNK>", "tmp", "lang")
    cli("make-grammar", "--loop", "lang")
    cli("mkgraph", "lang", toy / "tri1", "graph")
    cli("decode", "--model", toy / "tri1", "graph", toy / "test", "decode")
    ctm = load_ctm("decode")
    assert ctm.groupby("utterance").word.agg(" ".join).to_dict() == table("decode/hyp.txt")
    assert ctm.query("word == 'sa'").confidence.between(0.35, 0.65).all()
    assert ctm.query("word != 'sa'").confidence.median() > 0.9


@pytest.mark.slow
def test_posteriors_are_those_of_each_alternative_searched_alone(toy, monkeypatch):
    monkeypatch.setattr(confidence, "SCALE", 1 / 500)  # Whistles are rarely in doubt.
    alternatives = ["sa", "Si", "sa Si", "Si Si", "usi", "NA Si", "aSa sa Si"]
    graph = closed_graph(toy, "all", alternatives)
    cli("decode", "--model", toy / "tri1", "--skip-scoring", graph, toy / "test", "decode")
    alone = [decoder(toy, closed_graph(toy, f"a{n}", [a])) for n, a in enumerate(alternatives)]
    totals = np.array([own.recognise(Weights())[0].totals for own in alone]).T
    shares = np.exp(confidence.SCALE * (totals - totals.max(axis=1, keepdims=True)))
    found = {(r["utterance"], r["words"]): r["posterior"] for r in rows("decode/posteriors.tsv")}
    written = [
        [float(found.get((u.id, text), 0)) for text in alternatives]
        for u in alone[0].dataset.utterances
    ]
    assert written == pytest.approx(shares / shares.sum(axis=1, keepdims=True), abs=1e-3)
    assert len(found) > len(written) + 5
    soundfile.write("a.wav", spoken(["sa", "Si"])[0], RATE)
    printed = cli("recognize", "--output", "posteriors", "--graph", graph, toy / "tri1", "a.wav")
    assert printed.startswith("a.wav\tsa Si\t") and len(printed.splitlines()) == len(alternatives)
    assert "only a closed set" in refused("recognize", "--output=posteriors", toy / "tri1", "a.wav")


def test_recognize_prints_a_ctm_and_says_what_holds_no_speech(toy):
    noise = np.random.default_rng(0).normal(0, 0.1, 5 * RATE)
    quiet = {"zeros": 0 * noise, "noise": noise, "hum": np.sin(np.arange(RATE) / 20) / 4}
    for name, samples in {**quiet, "word": spoken(["usi"])[0]}.items():
        soundfile.write(f"{name}.wav", samples, RATE)
    files = [f"{name}.wav" for name in (*quiet, "word")]
    *warnings, line = cli("recognize", "--output", "ctm", toy / "tri1", *files).splitlines()
    assert warnings == [f"warning: {name}.wav holds no speech." for name in quiet]
    assert line.split()[::4] == ["word", "usi"] and 0.5 < float(line.split()[5]) < 1
