"""The times, confidences and posteriors of decoded words."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

from icefall_ext import Recognizer, load_ctm
from icefall_ext.decoding import confidence
from icefall_ext.decoding.decode_dir import read_model_and_graph
from icefall_ext.decoding.options import Weights
from icefall_ext.decoding.recognition import Decoder
from icefall_ext.features.dataset import Dataset
from icefall_ext.pipeline.executor import Executor
from icefall_ext.search import trellis
from icefall_ext.search.options import SearchOptions
from tests.support import cli, refused, rows, table, write
from tests.test_alignment import errors, spoken
from tests.toy import RATE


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
