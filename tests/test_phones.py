"""Phone recognition, queries by way of it, and training data at other speeds."""

import json
import math
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

from icefall_ext.data.data_dir import read_data_dir
from icefall_ext.lang.lang_dir import Lang
from icefall_ext.lang.phone_loop import phone_decoding_graph
from icefall_ext.models.structure import read_structure
from icefall_ext.scoring.phones import read_confusions
from icefall_ext.search.interface import Scores, make_search
from icefall_ext.search.options import SearchOptions
from tests.support import cli, refused, rows, table, write
from tests.test_retrieval import make_index, write_queries
from tests.toy import LEXICON, QUICK


@pytest.fixture(scope="module")
def phone_model(toy, tmp_path_factory):
    """The toy triphones, with the graph and the tuning of phone recognition."""
    model = shutil.copytree(toy / "tri1", tmp_path_factory.mktemp("phones") / "tri1")
    text, lang = model / "text", toy / "lang"
    cli("get-phone-text", toy / "train", lang, toy / "mono", text)
    cli("make-phone-graph", text, lang, model, model / "graph_phones")
    cli("tune-phones", toy / "train", text, lang, model, model / "tuning_phones")
    return model


def true_phones(data):
    phones = {}
    for name, *_, phone in map(str.split, (data / "phones.ctm").read_text().splitlines()):
        phones[name] = f"{phones.get(name, '')} {phone}".strip()
    return phones


def test_without_tuning_the_default_weights_replace_the_tuned_ones(toy, phone_model):
    tuning = shutil.copytree(phone_model, Path("model")) / "tuning_phones"
    data, lang = toy / "train", toy / "lang"
    cli("tune-phones", "--tune", "false", data, "model/text", lang, "model", tuning)
    cli("tune-weights", "--tune", "false", data, lang, "model", "tuning")
    for folder in (tuning, tuning / "loop", Path("tuning")):
        weights = json.loads((folder / "weights.json").read_text())
        assert weights == {"lm_weight": 12, "word_penalty": 0}
        assert not list(folder.glob("*.tsv"))
    make_index()
    query = ("model", "index", write_queries()[0])
    assert "sa.wav\t1\tsa\t" in cli("query", "--method", "dp", *query)
    assert "--tune true" in refused("query", "--method", "learned", *query)


def test_the_audio_chooses_among_pronunciations(toy):
    cli("get-phone-text", toy / "test", toy / "lang", toy / "mono", "phones")
    assert table("phones/text") == true_phones(toy / "test")
    arguments = (toy / "test", toy / "lang", toy / "mono", "graph")
    assert "are no phones:\n  NA" in refused("make-phone-graph", *arguments)


def test_a_path_pays_the_bigram(toy):
    lang, (topology, tree) = Lang.read(toy / "lang"), read_structure(toy / "mono")
    said = [topology.first_state[topology.phones.index(p)] + k for p in "sa" for k in range(3)]
    frames = np.where(np.arange(tree.num_pdfs) == tree.pdf[tree.root[said]][:, None], 0, -1e4)
    totals = []
    for order in (0, 2):
        graph = phone_decoding_graph(lang, [["s", "a"]], order, topology, tree)
        search = make_search(graph.graphs, SearchOptions())
        totals.append(search.viterbi(Scores.of(graph.graphs, np.zeros(1, int), [frames])).totals[0])
    # Witten-Bell, for five phones and the end: each of the three steps was seen once.
    unigram = 0.5 / 3 + 0.5 / 6
    assert totals == pytest.approx([3 * math.log(1 / 6), 3 * math.log(0.5 + 0.5 * unigram)], 1e-4)


def test_phones_are_recognised_scored_and_reported(toy, phone_model):
    shutil.copytree(phone_model, "exp/tri1")
    cli("get-phone-text", toy / "test", toy / "lang", toy / "mono", "phones")
    cli("make-phone-graph", "--order", 0, "phones", toy / "lang", "exp/tri1", "loop")
    tuning = Path("exp/tri1/tuning_phones")
    held_out = json.loads((tuning / "weights.json").read_text())
    confusions = read_confusions(tuning / "confusions.tsv")
    assert (
        sum(n for (said, _), n in confusions.items() if said != "<eps>")
        == (held_out["held_out_phones"])
    )
    for graph, weights, name in (("exp/tri1/graph_phones", "", "d"), ("loop", "loop", "d_loop")):
        options = ("--skip-scoring", "--weights", tuning / weights)
        cli("decode", *options, graph, toy / "test", f"exp/tri1/{name}")
    hypotheses, truth = table("exp/tri1/d/hyp.txt"), true_phones(toy / "test")
    assert np.mean([hypotheses[name] == truth[name] for name in truth]) > 0.7

    # One utterance gains a phone, and every S is heard as s.
    lines = [f"{name} {phones.replace('S', 's')}" for name, phones in truth.items()]
    write("exp/tri1/d/hyp.txt", "\n".join(lines) + " a a a a")
    write("exp/tri1/d_loop/hyp.txt", "\n".join(truth))
    for name in ("d", "d_loop"):
        cli("score", "--unit", "phone", "phones", "graph", f"exp/tri1/{name}")
    cli("report-phones", "--merge", write("merge", "s S # hiss\r\n"), ".", "exp", "exp/tri1/d")
    (row,), spoken = rows("exp/phones.tsv"), " ".join(truth.values()).split()
    count, wrong = len(spoken), spoken.count("S")
    expected = [count - wrong, count - wrong - 4, 0, count - wrong - 4, count - 4]
    figures = [float(row[name]) for name in ("correct", "accuracy", "loop", "gain", "merged")]
    assert figures == pytest.approx([100 * value / count for value in expected], abs=1e-3)
    pairs = {(r["said"], r["heard"]): int(r["count"]) for r in rows("exp/phone_confusions.tsv")}
    assert (pairs["S", "s"], pairs["<eps>", "a"]) == (wrong, 4)
    for text, message in (
        ("s,S", "two or more"),
        ("s S\na S", "already"),
    ):
        assert message in refused(
            "report-phones", "--merge", write("m", text), ".", "e", "exp/tri1/d"
        )


@pytest.mark.parametrize("method", ["graph", "learned", "dp", "trigram"])
def test_a_file_is_answered_with_ranked_terms(phone_model, method):
    make_index()
    options = ("--method", method, "--top", 3, *(["--beam", 1000] if method == "graph" else []))
    printed = cli("query", *options, phone_model, "index", *write_queries())
    lines = [line.split("\t") for line in printed.splitlines()]
    assert [line[1] for line in lines] == ["1", "2", "3"] * len(LEXICON)
    assert [line[2] for line in lines[::3]] == list(LEXICON)


@pytest.mark.slow
def test_a_network_recognises_phones_and_answers_queries(toy):
    from tests.test_networks import train  # needs torch

    make_index()
    cli("copy-data-dir", toy / "train", "banks")
    cli("make-fbank", "banks")
    train("nnet", "banks", toy / "lang", toy, "net", "--epochs", 16)
    cli("get-phone-text", toy / "train", toy / "lang", toy / "mono", "text")
    cli("make-phone-graph", "text", toy / "lang", "net", "net/graph_phones")
    cli("tune-phones", "banks", "text", toy / "lang", "net", "net/tuning_phones")
    for method in ("graph", "learned"):
        printed = cli("query", "--method", method, "--top", 1, "net", "index", *write_queries())
        found = [line.split("\t")[2] for line in printed.splitlines()]
        assert np.mean(np.equal(found, list(LEXICON))) >= 0.8


def test_a_copy_at_another_speed_keeps_its_speaker_and_labels(toy):
    cli("subset-data-dir", toy / "train", 24, "few")
    cli("perturb-data-dir-speed", "0.5,1", "few", "both")
    original, slow = read_data_dir(Path("both"))[:2]
    sizes = [soundfile.info(u.recording.source).frames for u in (original, slow)]
    assert (slow.speaker, slow.text, sizes[1]) == (original.speaker, original.text, 2 * sizes[0])
    cli("make-mfcc", "both")
    cli("perturb-data-dir-speed", "2,1", "few", "both")
    assert not Path("both/feats.scp").exists()
    assert "outside 0.5 to 2" in refused("perturb-data-dir-speed", "90", "few", "x")

    cli("perturb-data-dir-speed", "0.5", "few", "slow")
    cli("make-mfcc", "slow")
    start = ("--init-segments", toy / "train/phones.ctm", "--flat-iters", 0, "--num-iters", 2)
    cli("train-mono", *QUICK, *start, "slow", toy / "lang", "mono")
    cli("align-si", "slow", toy / "lang", "mono", "ali")
    cli("get-train-ctm", "--textgrids", "false", "slow", toy / "lang", "ali")
    firsts = {line.split()[0]: line for line in Path("ali/ctm").read_text().splitlines()[::-1]}
    assert np.median([float(line.split()[2]) for line in firsts.values()]) == pytest.approx(
        0.3, abs=0.05
    )
