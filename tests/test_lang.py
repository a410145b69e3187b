"""Lexicons, topologies, grammars, and the graphs made of them."""

import gzip
import math
import shutil
from itertools import product
from pathlib import Path

import numpy as np
import pytest

from icefall_ext.lang.contexts import with_context
from icefall_ext.lang.defaults import Language
from icefall_ext.lang.dictionary import Entry
from icefall_ext.lang.expansion import expand
from icefall_ext.lang.fst import compose_lexicon
from icefall_ext.lang.grammar import read_grammars
from icefall_ext.lang.graph_dir import DecodingGraph
from icefall_ext.lang.lang_dir import POSITIONS, Lang
from icefall_ext.lang.phone_graph import EPSILON, JoinedGraphs, WordGraphs
from icefall_ext.lang.tree import Tree
from icefall_ext.models.structure import read_structure
from icefall_ext.pipeline.options import read_config
from icefall_ext.search.interface import Scores, make_search
from icefall_ext.search.options import SearchOptions
from tests.support import ROOT, cli, refused, write

ARPA = """a header that mentions \\data\\ in passing
\\data\\
ngram 1=5
ngram 2=3

\\1-grams:
-0.6 </s>
-99 <s> -0.2
-0.5 to -0.3
-0.7 two -0.1
-0.9 stranger

\\2-grams:
-0.1 <s> two
-0.2 to to
-0.3 to stranger
\\end\\
"""


def make_lang(*options, lexicon="to t u\ntwo t u\ntoo t u\ntot t u t\nu u\nu a:\n", topology=""):
    write("dict/lexicon.txt", lexicon)
    write("dict/silence_phones.txt", "SIL\n")
    write("dict/optional_silence.txt", "SIL\n")
    write("dict/topology", topology)
    cli("prepare-lang", *options, "dict", "", "tmp", "lang")
    return Lang.read(Path("lang"))


def paths(graph, most_phones):
    """(phone arcs, words, log weight) of every path."""
    table = graph.arcs.tolist()

    def onwards(state, arcs, words, weight):
        if graph.final[state] > -1e9:
            yield arcs, words, weight + graph.final[state]
        for arc in table:
            spoken = arcs + (arc,) * (arc[2] != EPSILON)
            if arc[0] == state and len(spoken) <= most_phones:
                yield from onwards(
                    arc[1], spoken, words + (arc[3],) * (arc[3] > 0), weight + arc[4]
                )

    return list(onwards(0, (), (), 0.0))


def language(lang, most_phones=4):
    """Each word sequence of lang's grammar, with the weight of its best path."""
    graph = JoinedGraphs.of(compose_lexicon(lang, read_grammars(Path("lang"), lang)[0]))
    best = {}
    for _, words, weight in sorted(paths(graph, most_phones), key=lambda path: path[2]):
        best[" ".join(lang.words[word] for word in words)] = weight
    return best


def test_a_loop_keeps_homophones_and_prefixes_apart():
    lang = make_lang("--sil-prob", 0)
    cli("make-grammar", "--loop", "lang")
    sizes = {"to": 2, "two": 2, "too": 2, "tot": 3, "u": 1}
    strings = [words for n in (1, 2, 3, 4) for words in product(sizes, repeat=n)]
    expected = {
        " ".join(w): -(len(w) + 1) * math.log(6) for w in strings if sum(map(sizes.get, w)) <= 4
    }
    found = language(lang)
    assert found == pytest.approx(expected, abs=1e-3)
    first, second, third = (found[word] for word in lang.words if word in ("to", "two", "too"))
    assert first > second > third


def test_a_closed_set_holds_its_lines_and_nothing_else():
    lang = make_lang()
    cli("make-grammar", "--closed-set", write("set", "to\r\nto u\n\ntot"), "lang")
    assert set(language(lang)) == {"to", "to u", "tot"}
    assert "set:2: three" in refused(
        "make-grammar", "--closed-set", write("set", "to\nthree\n"), "lang"
    )


@pytest.mark.parametrize(
    "text",
    [
        "5 1 to 0.5\n5 2 <eps>\n2 1 u 1\n1 0.25\n",
        "5\t1\tto\tto\t0.5\n5\t2\t<eps>\t<eps>\n2\t1\tu\tu\t1\n1\t0.25\n",
        "5 1 to 0.5\n5 2 <eps>\n2 5 <eps>\n2 1 u 1\n2 1 u 3\n1 0.25\n",
    ],
)
def test_openfst_text_grammars(text):
    lang = make_lang("--sil-prob", 0)
    cli("make-grammar", "--fst", write("G.txt", text), "lang")
    assert language(lang) == pytest.approx({"to": -0.75, "u": -1.25}, abs=1e-3)


@pytest.mark.parametrize("last_back_off", ["", "\t-0.4"])
def test_an_arpa_model_backs_off(last_back_off):
    lang = make_lang("--sil-prob", 0)
    text = ARPA.replace("to to", f"to to{last_back_off}").replace("\n", "\r\n")
    write("lm.gz", gzip.compress(text.encode()))
    assert "stranger" in cli("format-lm", "lang", "lm.gz", "dict/lexicon.txt", "lang")
    found = {words: weight / math.log(10) for words, weight in language(lang).items()}
    assert found["two"] == pytest.approx(-0.1 - 0.1 - 0.6, abs=1e-3)
    assert found["to to"] == pytest.approx(-0.2 - 0.5 - 0.2 - 0.3 - 0.6, abs=1e-3)
    assert "too" not in found


@pytest.mark.parametrize(
    ("option", "text", "message"),
    [
        ("--arpa", ARPA[:-8], "truncated"),
        ("--arpa", ARPA.replace("-0.5", "-0,5"), "bad:9: expected a number"),
        ("--arpa", "to two", "not an ARPA model"),
        ("--fst", "0 1 to\n", "accepts nothing"),
        ("--fst", "0 1 three\n1\n", "bad:1: three"),
        ("--fst", "zero 1 to\n1\n", "bad:1: expected a whole number"),
    ],
)
def test_bad_grammars(option, text, message):
    make_lang()
    assert message in refused("make-grammar", option, write("bad", text), "lang")


def test_the_grammars_options_keep_an_apostrophe_in_a_path():
    Language([Entry("a", 1.0, ("a",))], 3, "closed", ["a"], []).write(
        Path("local"), Path("Ann's data")
    )
    assert read_config(Path("local/grammar.conf"))["closed_set"][0] == "Ann's data/closed_set.txt"


def test_a_grammar_from_before_a_lexicon_edit_is_refused(toy):
    make_lang(lexicon="sa s a\n")
    cli("make-grammar", "--loop", "lang")
    make_lang(lexicon="as a s\nsa s a\n")
    assert "made for another lexicon" in refused("mkgraph", "lang", toy / "mono", "graph")
    make_lang(lexicon="so s o\n")
    cli("make-grammar", "--loop", "lang")
    assert "lacks these phones of the lexicon:\n  o" in refused(
        "mkgraph", "lang", toy / "mono", "graph"
    )


@pytest.mark.parametrize("kind", ["transcript", "grammar"])
def test_contexts_are_the_true_neighbours_across_words(kind):
    lang = make_lang()
    cli("make-grammar", "--arpa", write("lm", ARPA), "lang")
    words = [lang.word_ids[word] for word in ("to", "u", "u")]
    graph = WordGraphs.of(lang, words).transcripts([words])
    if kind == "grammar":
        graph = JoinedGraphs.of(compose_lexicon(lang, read_grammars(Path("lang"), lang)[0]))
    plain, expanded = paths(graph, 6), paths(with_context(graph, lang.topology), 6)

    def summary(found):
        return sorted(
            ([arc[2] for arc in arcs], words, round(weight, 6)) for arcs, words, weight in found
        )

    assert summary(expanded) == summary(plain) != []
    silence = lang.topology.phones.index("SIL")
    for arcs, _, _ in expanded:
        phones = [silence, *(arc[2] // POSITIONS for arc in arcs), silence]
        for arc, left, phone, right in zip(arcs, phones, phones[1:], phones[2:], strict=False):
            assert phone == silence or arc[5:] == (left, right)


@pytest.mark.parametrize("system", ["mono", "tri1"])
def test_large_graphs_are_built_another_way_and_score_the_same(toy, system, monkeypatch):
    shutil.copytree(toy / "lang", "lang")
    cli("make-grammar", "--order", 3, "--text", toy / "train", "lang")
    lang, (topology, tree) = Lang.read(Path("lang")), read_structure(toy / system)
    frames = list(np.random.default_rng(0).normal(0, 3, (5, 60, tree.num_pdfs)))
    totals = []
    for largest, links in ((10**6, 10**6), (0, 7)):
        monkeypatch.setattr("icefall_ext.lang.fst.LARGEST_MINIMISED", largest)
        monkeypatch.setattr("icefall_ext.lang.expansion.LARGEST_MINIMISED", largest)
        monkeypatch.setattr("icefall_ext.lang.expansion.LINKS_PER_PART", links)
        graphs = DecodingGraph.compile(lang, Path("lang"), topology, tree).graphs
        search = make_search(graphs.weighted(topology.probabilities), SearchOptions(beam=1000))
        totals.append(search.viterbi(Scores.of(graphs, np.zeros(5, int), frames)).totals)
    assert np.isfinite(totals).all()
    np.testing.assert_allclose(*totals, atol=1e-2)


def test_skips_ties_and_a_skippable_phone():
    topology = "hmm 3 0.5 a\narc 1 3 0.2 a # a skip\nhmm 1 0.5 b\narc 0 2 0.3 b\ntie 1 a 2 b\n"
    lang = make_lang("--sil-prob", 0, lexicon="w a b\n", topology=topology)
    tree = Tree.context_independent(lang.topology)
    assert tree.pdf[tree.root].tolist() == [0, 1, 2, 3, 4, 5, 6, 7, 6]
    graphs = expand(WordGraphs.of(lang, [1]).transcripts([[1]]), lang.topology, tree).weighted(
        lang.topology.probabilities
    )
    scores = Scores.of(graphs, np.zeros(3, int), [np.zeros((n, 8)) for n in (1, 2, 3)])
    totals = make_search(graphs, SearchOptions()).forward_backward(scores).totals
    three_frames = (0.4 * 0.2 + 0.4 * 0.5 + 0.2 * 0.5) * 0.5 * 0.3 + 0.2 * 0.5 * 0.7 * 0.5
    np.testing.assert_allclose(np.exp(totals), [0, 0.2 * 0.5 * 0.3, three_frames], rtol=1e-5)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("lexicon.txt", "to t u\nlonely\n", "lexicon.txt:2: 'lonely' has no phones"),
        ("lexicon.txt", "<s> t u\n", "reserved"),
        ("nonsilence_phones.txt", "t\nu\n", "'a:' is in neither list"),
        ("lexiconp.txt", "to 1 t u\n", "differ"),
        ("optional_silence.txt", "t\n", "must name one phone of silence_phones.txt"),
        ("topology", "hmm 3 1.5 t\n", "topology:1: a probability"),
        ("topology", "arc 1 9 0.1 t\n", "from 1 to 4"),
        ("topology", "arc 3 4 0 t\n", "no way out"),
        ("topology", "hmm 3 0.5 x\n", "'x' is not a phone"),
    ],
)
def test_bad_dictionaries(name, text, message):
    make_lang()
    write(f"dict/{name}", text)
    assert message in refused("prepare-lang", "dict", "", "tmp", "lang")


def test_symbols_stay_what_they_are():
    lang = make_lang(lexicon='\ufeffnull\tS s @ {\r\n\r\nNA a: ʃ\ncafe\u0301 "a\nNA a: ʃ')
    assert lang.words == ["<eps>", "NA", "café", "null"]
    assert [" ".join(entry.phones) for entry in lang.entries] == ["a: ʃ", '"a', "S s @ {"]


def test_pronunciation_probabilities():
    write("dict/lexiconp.txt", "to 0.25 t u\n")
    cli("prepare-lang", "dict", "", "tmp", "lang")
    cli("make-grammar", "--closed-set", write("set", "to"), "lang")
    assert language(Lang.read(Path("lang"))) == pytest.approx({"to": math.log(0.25)}, abs=1e-3)


def test_word_templates_need_no_graph():
    printed = cli("mkgraph", "lang", ROOT / "tests/data/isolated_words_v1/rctc", "graph")
    assert printed.endswith("which need no graph\n") and printed.count("\n") == 1
    assert not Path("graph").exists()
