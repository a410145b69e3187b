"""Indexes, the four ways to rank their terms, and the recipe."""

import functools
import shutil
import threading
from collections import Counter
from http.server import HTTPServer, SimpleHTTPRequestHandler
from itertools import product
from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from icefall_ext.data.data_dir import read_data_dir
from icefall_ext.data.loading import load_samples
from icefall_ext.lang.expansion import expand
from icefall_ext.lang.lang_dir import Lang
from icefall_ext.lang.phone_graph import WordGraphs
from icefall_ext.models.structure import read_structure
from icefall_ext.pipeline.errors import UserError
from icefall_ext.retrieval.api import Retriever
from icefall_ext.retrieval.endpoints import speech_span
from icefall_ext.retrieval.index import Index, best_first
from icefall_ext.retrieval.matching import EditMatcher, TrigramMatcher
from icefall_ext.retrieval.ranking import GraphMatcher
from icefall_ext.scoring.edits import Edits
from icefall_ext.search.interface import Scores, make_search
from icefall_ext.search.options import SearchOptions
from tests.support import ROOT, cli, redone, refused, rows, shell, write
from tests.toy import LEXICON, RATE, TONES, whistle

# The toy language's words, and every other string of two or three phones.
SPOKEN = {phones for ways in LEXICON.values() for phones in ways}
STRINGS = [" ".join(phones) for n in (2, 3) for phones in product(TONES, repeat=n)]
WORDS = LEXICON | {f"x{s.replace(' ', '')}": [s] for s in STRINGS if s not in SPOKEN}


def make_index(words=WORDS):
    lines = (f"{word} {phones}\n" for word, ways in words.items() for phones in ways)
    cli("make-index", write("terms", "\n".join(words)), write("lexicon", "".join(lines)), "index")
    return Index.read(Path("index"))


def pronounced(index):
    names = [" ".join(index.phones[phone] for phone in string) for string in index.strings]
    return {term: names[index.first[n] : index.first[n + 1]] for n, term in enumerate(index.terms)}


def test_an_index_in_any_language_from_files_as_they_come():
    lexicon = (
        "\ufeff;;; a header\r\nSTRASSE\tʃ t ʁ a: s ə\r\nneue 0.99 1.0 n ɔʏ ə # new\r\n\r\n"
        "neue(2) 1e-05 n ɔʏ\r\ncafé k a f e\r\nNA @ {\r\nna n a"
    )
    terms = write("terms", "\ufeffNeue  Straße\r\n\r\ncafe\u0301\r\nNA\r\nNA\r\nna")
    cli("make-index", terms, write("lexicon", lexicon), "index")
    expected = {
        "Neue Straße": ["n ɔʏ ə ʃ t ʁ a: s ə", "n ɔʏ ʃ t ʁ a: s ə"],
        "café": ["k a f e"],
        "NA": ["@ {"],
        "na": ["n a"],
    }
    assert pronounced(Index.read(Path("index"))) == expected
    assert pronounced(Index.read(ROOT / "tests/data/index_v1")) == expected


def test_missing_words_and_stress():
    files = write("terms", "a\nb c\n"), write("lexicon", "a AH0\na(2) AH1\nb B IY1\n"), "index"
    assert "--skip-missing true:\n  terms:2: c" in refused("make-index", *files)
    assert "terms:2: c" in cli("make-index", "--skip-missing", "--strip-stress", *files)
    assert pronounced(Index.read(Path("index"))) == {"a": ["AH"]}
    write("lexicon", "a,AH0\n")
    assert "lexicon:1: 'a,AH0' has no phones" in refused("make-index", *files)


def test_matchers_agree_with_their_definitions():
    index, merged = make_index(), {"S": "s", "s": "s"}
    strings = [[w.replace("S", "s").split() for w in ways] for ways in pronounced(index).values()]
    by_edits, by_trigrams = EditMatcher.plain(index, merged), TrigramMatcher(index, merged)

    def trigrams(phones):
        padded = ["#", "#", *phones, "#", "#"]
        return set(zip(padded, padded[1:], padded[2:], strict=False))

    def dice(a, b):
        return 2 * len(a & b) / (len(a) + len(b)) or -np.inf

    @settings(max_examples=20)
    @given(st.lists(st.sampled_from([*TONES, "other"]), min_size=1, max_size=6))
    def check(heard):
        same = [merged.get(phone, phone) for phone in heard]
        edits = (Edits.between(ways, [same] * len(ways), "levenshtein") for ways in strings)
        assert (-by_edits(heard)).tolist() == [e.counts[:, 1:].sum(axis=1).min() for e in edits]
        scores = [max(dice(trigrams(way), trigrams(same)) for way in ways) for ways in strings]
        assert by_trigrams(heard).tolist() == pytest.approx(scores)

    check()


def test_learned_costs_prefer_the_recognisers_own_mistakes():
    index = make_index({"ua": ["u a"], "Sa": ["S a"], "sau": ["s a u"], "sai": ["s a i"]})
    right = Counter({(phone, phone): 100 for phone in TONES})
    assert len(set(EditMatcher.plain(index, {})(["s", "a"]))) == 1
    for mistake, term in ((("S", "s"), "Sa"), (("i", "<eps>"), "sai")):
        scores = EditMatcher.learned(index, right + Counter({mistake: 40}))(["s", "a"])
        assert index.terms[scores.argmax()] == term


def test_ties_go_to_the_earlier_term():
    scores = np.array([1, 3, -np.inf, 1, 3, 1])
    assert [best_first(scores, n).tolist() for n in (3, 9)] == [[1, 4, 0], [1, 4, 0, 3, 5]]


@pytest.mark.parametrize("system", ["mono", "tri1"])
def test_the_tree_gives_each_term_the_score_of_its_own_graph(toy, system):
    index, (topology, tree) = make_index(), read_structure(toy / system)
    shutil.copytree(toy / "dict", "dict")
    shutil.copy("lexicon", "dict/lexicon.txt")
    cli("prepare-lang", "dict", "", "tmp", "lang")
    lang = Lang.read(Path("lang")).for_model(topology)
    own = [[lang.word_ids[term]] for term in index.terms]
    phones = WordGraphs.of(lang, lang.word_ids.values()).transcripts(own)
    graphs = expand(phones, topology, tree).weighted(topology.probabilities)
    frames = np.random.default_rng(0).normal(0, 3, (30, tree.num_pdfs))
    scores = Scores.of(graphs, np.arange(len(own)), [frames] * len(own))
    expected = make_search(graphs, SearchOptions()).viterbi(scores).totals - 2 * np.log(0.5)
    matcher = GraphMatcher(index, topology, tree, SearchOptions(beam=1000, max_active=10**6))
    found = matcher(Scores.of(matcher.graph.graphs, np.zeros(1, int), [frames]), 0)
    np.testing.assert_allclose(found, expected, atol=1e-3)


def write_queries():
    rng = np.random.default_rng(1)
    for word in LEXICON:
        soundfile.write(f"{word}.wav", whistle([word], 1, rng)[0], RATE)
    return [f"{word}.wav" for word in LEXICON]


def test_queries_from_python_and_bad_ones(toy):
    make_index()
    retriever, samples = Retriever(toy / "tri3", "index"), soundfile.read(write_queries()[0])[0]
    hits = retriever.query(np.pad(samples, 9000), RATE)
    assert hits[0].term == "sa" and hits == retriever.query(samples, RATE)
    assert retriever.query(np.zeros(RATE), RATE) == retriever.query(samples[:50], RATE) == []
    for bad, rate, message in (
        (samples, 16000, "--resample"),
        (np.zeros(31 * RATE), RATE, "at most 30 s"),
        (samples * np.nan, RATE, "finite"),
        (np.zeros((9, 2)), RATE, "one channel"),
    ):
        with pytest.raises(UserError, match=message):
            retriever.query(bad, rate)
    assert "--phones true" in refused("query", "--method", "dp", toy / "mono", "index", "sa.wav")
    make_index({"so": ["s o"]})
    assert "The model lacks:\n  o" in refused("query", toy / "mono", "index", "sa.wav")


def test_background_noise_is_trimmed():
    rng = np.random.default_rng(0)
    samples = rng.normal(0, 0.003, 3 * RATE)
    samples[RATE : 2 * RATE] += rng.normal(0, 0.1, RATE)
    span = speech_span(samples, RATE)
    assert 0.9 * RATE < span.start < RATE and 2 * RATE < span.stop < 2.1 * RATE


def write_corpus(talkers, takes):
    """In the English confusion corpus's layout, with each recording in two rows."""
    rng, lines = np.random.default_rng(0), ["ID,Length,Masker,Speaker,Target"]
    Path("ccc/confusionWavs").mkdir(parents=True)
    for talker, word, _ in product(talkers, LEXICON, range(takes)):
        clean = whistle([word], 1, rng)[0]
        stereo = np.stack([np.pad(clean, 800), rng.normal(0, 0.2, len(clean) + 1600)], axis=1)
        for masker in ("SSN", "BAB4"):
            soundfile.write(f"ccc/confusionWavs/T_{len(lines)}.wav", stereo, RATE)
            lines.append(f"{len(lines)},{len(clean)},{masker},{talker},{word}")
    write("ccc/confusionCorpus_v1.2.csv", "\n".join(lines))
    spelled = {
        word.replace("S", "z").lower() if word[0] == "x" else word: w for word, w in WORDS.items()
    }
    write("words.dict", "".join(f"{w} {p}\n" for w, ways in spelled.items() for p in ways))
    return lines


def test_the_corpus_is_downloaded_and_its_clean_words_taken_once():
    lines = write_corpus(["s1", "s3"], 1)
    shutil.make_archive("served", "zip", ".", "ccc")
    handler = functools.partial(SimpleHTTPRequestHandler, directory=Path.cwd())
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        cli("download-english-ccc", "--url", f"{url}/served.zip", "download")
        cli("download-cmudict", "--url", f"{url}/words.dict", "cmu")
        server.shutdown()
    assert "This copy has 20 rows" in cli("check-english-ccc", "download", "data")
    arguments = ("download", "cmu/cmudict.dict", "data")
    assert "--terms must be from 5" in refused("prepare-english-ccc", *arguments)
    cli("prepare-english-ccc", "--terms", 40, *arguments)
    terms, utterances = (
        Path("data/local/terms.txt").read_text().split(),
        read_data_dir(Path("data/all")),
    )
    assert len(set(terms)) == 40 and {u.text for u in utterances} < set(terms)
    assert Counter((u.speaker, u.gender) for u in utterances) == {("s1", "m"): 5, ("s3", "f"): 5}
    clean = soundfile.read("ccc/confusionWavs/T_1.wav", dtype="int16")[0][800:-800, 0]
    assert load_samples(utterances[0]).tolist() == clean.tolist()

    Path("ccc/confusionWavs/T_3.wav").unlink()
    write("ccc/confusionCorpus_v1.2.csv", "\n".join([*lines, "1,99999,SSN,s1,sa"]))
    message = refused("check-english-ccc", "ccc", "other")
    assert "csv:4: there is no T_3.wav" in message and "shorter than the 99999" in message
    assert "is not the English" in refused("check-english-ccc", "cmu", "other")


@pytest.mark.slow
def test_the_recipe():
    _, *lines = write_corpus(["s1", "s2", "s3"], 6)
    recordings = {line.partition(",")[2] for line in lines if "SSN" in line}
    options = ("--lexicon", "words.dict", "--terms", 100, "--systems", "skip", "--work-dir", "w")
    printed = shell("egs/spoken_query/run.sh", "--corpus", "ccc", "--speeds", 1, *options)
    found = {(row["method"], row["words"]): row for row in rows("w/exp/retrieval.tsv")}
    assert set(found) == set(product(("trigram", "dp", "learned", "graph"), ("all", "heard")))
    assert {row["N"] for row in found.values()} == {str(len(recordings))}
    assert float(found["graph", "all"]["top1"]) > 80 and "Beun" not in printed
    assert [row["unit"] for row in rows("w/exp/results.tsv")] == ["phone"]
    assert "Spoken terms found" in Path("w/exp/report.html").read_text()
    assert redone(shell("egs/spoken_query/run.sh", "--work-dir", "w", "--stop-stage", 1)) == []
