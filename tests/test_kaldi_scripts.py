"""The further scripts that Kaldi's GMM recipes call, called as those recipes do."""

import gzip
import json
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from icefall_ext.data.data_dir import read_data_dir
from icefall_ext.decoding import recognition
from icefall_ext.lang.dictionary import Entry, read_lexicon
from icefall_ext.lang.pron_probs import count_pronunciations
from tests.support import ENVIRONMENT, ROOT, cli, redone, refused, table, wer, write
from tests.test_data_dirs import features


def arpa(path, *words, count=None):
    lines = ["\\data\\", f"ngram 1={count or len(words) + 2}", "", "\\1-grams:", "-99 <s>"]
    lines += [*(f"-1 {word}" for word in ("</s>", *words)), "", "\\end\\", ""]
    return write(path, gzip.compress("\n".join(lines).encode()))


def same(first, second):
    return Path(first).read_bytes() == Path(second).read_bytes()


def test_only_an_optional_silence_is_left_out_of_a_pronunciation():
    entries = [Entry("a", 1, ("x",)), Entry("a", 1, ("x", "y")), Entry("!SIL", 1, ("SIL",))]
    phones = "SIL x SIL x y SIL SIL SIL x".split()
    words = ["", "a", "", "a", "", "!SIL", "", "!SIL", "a"]
    counts = count_pronunciations([list(zip(words, phones, strict=True))], entries)
    assert counts == {("a", "x"): 2, ("a", "x", "y"): 1, ("!SIL", "SIL"): 2}


@pytest.mark.parametrize(("most", "expected"), [("true", [1, 0.25, 1]), ("false", [0.8, 0.2, 1])])
def test_pronunciations_are_weighted_as_in_kaldi(most, expected):
    write("dict/lexicon.txt", "a x\na y\nb x y\n")
    write("dict/silence_phones.txt", "SIL\n")
    counts = write("counts", "9 <eps> SIL\n3 a x\n")
    cli("dict-dir-add-pronprobs", "--max-normalize", most, "dict", counts, "new")
    assert [e.probability for e in read_lexicon(Path("new/lexiconp.txt"))] == expected
    assert same("dict/silence_phones.txt", "new/silence_phones.txt")
    assert "a x_S" in refused("dict-dir-add-pronprobs", "dict", write(counts, "3 a x_S\n"), "new")


@pytest.mark.slow
def test_pronunciations_are_counted_from_a_model_or_its_alignments(toy):
    data, lang = toy / "train", toy / "lang"
    for name in ("tri2", "tri2_ali"):
        cli("get-prons", "--cmd", "run.pl", data, lang, shutil.copytree(toy / name, name))
    assert same("tri2/pron_counts_nowb.txt", "tri2_ali/pron_counts_nowb.txt")
    lines = [line.split() for line in Path("tri2/pron_counts_nowb.txt").read_text().splitlines()]
    found = Counter()
    for count, word, *_ in lines:
        found[word] += int(count)
    assert found == Counter(" ".join(table(data / "text").values()).split())
    spoken = "".join(line.split()[-1] for line in (data / "phones.ctm").read_text().splitlines())
    assert ["usi", "u", "S", "i"] in [line[1:] for line in lines] and "uSi" in spoken
    counts = ["tri2/pron_counts_nowb.txt", "tri2/sil_counts_nowb.txt", "tri2/bigrams.txt"]
    assert "no probabilities of silence" in cli(
        "dict-dir-add-pronprobs", toy / "dict", *counts, "d"
    )
    cli("prepare-lang", "d", "<UNK>", "tmp", "lang")
    assert "is valid" in cli("validate-lang", "--skip-determinization-check", "lang")
    write("lang/words.txt", "<eps> 0\n")
    assert "words.txt" in refused("validate-lang", "lang")


@pytest.mark.slow
def test_training_takes_a_models_directory_for_its_alignments(toy):
    for ali in ("mono", "mono_ali"):
        cli("train-deltas", "--num-iters", 2, 30, 40, toy / "train", toy / "lang", toy / ali, ali)
    assert same("mono/model.npz", "mono_ali/model.npz")


@pytest.mark.slow
def test_rescoring_keeps_all_of_the_first_decode_but_its_grammar(toy, monkeypatch):
    data, lang = toy / "test", toy / "lang"
    first = ("--model", toy / "tri3", "--acwt", 0.1, "--beam", 30, "--num-threads", 4)
    cli("decode-fmllr", *first, toy / "tri3/graph", data, "first")
    assert "--num-threads is ignored" in Path("first/log/hypotheses.log").read_text()
    monkeypatch.delattr(recognition.Decoder, "adapt")
    cli("lmrescore", "--mode", 1, lang, lang, data, "first", "same")
    for name in ("hyp.txt", "transforms.npz", "search.json", "wer_10_0.0"):
        assert same(f"first/{name}", f"same/{name}")
    cli("build-const-arpa-lm", arpa("lm.gz", "sa", "Si"), lang, "lang")
    sweep = ("--scoring-opts", "--min-lmwt 2 --max-lmwt 4")
    step = ("lmrescore-const-arpa", *sweep, lang, "lang", data, "first", "second")
    assert redone(cli(*step)) and not redone(cli(*step))
    assert set(" ".join(table("second/hyp.txt").values()).split()) == {"sa", "Si"}
    assert Path("second/wer_3_0.0").exists() and len([*Path("second/oracle").glob("wer_*")]) == 9
    said = cli("build-const-arpa-lm", arpa("lm.gz", "sa", count=2 * 10**8), lang, "lang")
    assert "200,000,000 n-grams" in said and "prune it" in refused(*step)


@pytest.mark.slow
def test_mmi_on_a_sat_model_is_decoded_at_each_iteration_with_its_transforms(toy):
    train, test, lang, graph = toy / "train", toy / "test", toy / "lang", toy / "tri3/graph"
    cli("decode-fmllr", "--model", toy / "tri3", graph, test, "sat")
    cli("align-fmllr", train, lang, toy / "tri3", "ali")
    shutil.copytree(lang, "lang", ignore=shutil.ignore_patterns("G.fst"))
    assert "make_denlats.sh" in refused("train-mmi", train, "lang", "ali", "den", "mmi")
    cli("make-denlats", "--sub-split", 4, "--transform-dir", "ali", train, "lang", "ali", "den")
    for count in (2, 3):
        options = ("--num-iters", count, "--acoustic-scale", 0.01, "--boost", 0.3)
        cli("train-mmi", *options, train, "lang", "ali", "den", f"mmi{count}")
    for name in ("model.npz", "model.json"):
        assert same(f"mmi2/{name}", f"mmi3/iteration_2/{name}")
    assert not same("mmi2/model.npz", "mmi3/model.npz")
    for count, model in ((2, "../iteration_2"), (3, "..")):
        cli("decode", "--iter", count, "--transform-dir", "sat", graph, test, "mmi3/decode")
        assert json.loads(Path("mmi3/decode/search.json").read_text())["model"] == model
        assert same("sat/transforms.npz", "mmi3/decode/transforms.npz") and wer("mmi3/decode") < 10
    cli("decode", graph, test, "mmi3/decode")
    assert not same("sat/transforms.npz", "mmi3/decode/transforms.npz") and wer("mmi3/decode") < 10
    cli("decode-si", graph, test, "mmi3/decode")
    assert not Path("mmi3/decode/transforms.npz").exists()
    assert "no model of iteration 4" in refused("decode", "--iter", 4, graph, test, "mmi3/decode")
    given = ("decode", "--transform-dir", "sat", "--model")
    assert "other features" in refused(*given, toy / "tri1", toy / "tri1/graph", test, "x")
    assert "no transform for" in refused(*given, "mmi3", graph, train, "x")


@pytest.mark.slow
def test_the_first_beam_prunes_only_the_passes_that_adapt(toy, monkeypatch):
    seen, make_search = [], recognition.make_search

    def noted(graphs, options):
        seen.append((options.beam, options.max_active))
        return make_search(graphs, options)

    monkeypatch.setattr(recognition, "make_search", noted)
    shutil.copytree(toy / "tri3", "model")
    config = write("decode.config", "first_beam=8\nfirst_max_active=70\nbeam=11\nacwt=0.1\n")
    cli("decode", "--config", config, "--remember", "model/graph", toy / "test", "model/decode")
    cli("recognize", "model", toy / "test/wav/spk20-0.wav")
    assert seen == [(8, 70), (11, 2000)] * 2


@pytest.mark.slow
@pytest.mark.parametrize("form", ["kaldi", "lhotse"])
def test_a_renamed_copy_keeps_its_features_and_joins_its_original(toy, form):
    cli("export-data-dir", "--format", form, toy / "test", "data")
    cli(
        "copy-data-dir",
        "--utt-prefix",
        "a-",
        "--utt-suffix=-b",
        "--spk-prefix",
        "a-",
        "data",
        "new",
    )
    pairs = zip(read_data_dir(Path("data")), read_data_dir(Path("new")), strict=True)
    assert all(
        (b.id, b.speaker, b.text, b.gender) == (f"a-{a.id}-b", f"a-{a.speaker}", a.text, a.gender)
        for a, b in pairs
    )
    np.testing.assert_array_equal(features("new")["a-spk21-3-b"], features("data")["spk21-3"])
    cli("combine-data", "both", "data", "new")
    assert "60 utterances of 12 speakers" in cli("validate-data-dir", "--non-print", "both")


@pytest.mark.slow
def test_the_scripts_work_as_links_in_a_folder_of_kaldis():
    Path("utils").mkdir()
    for script in (ROOT / "utils").iterdir():
        Path("utils", script.name).symlink_to(script)
    environment = {name: value for name, value in ENVIRONMENT.items() if name != "PYTHONPATH"}
    printed = subprocess.check_output(
        "utils/utt2spk_to_spk2utt.pl", input="1 bo\n2 añn\n3 bo\n".encode(), env=environment
    )
    assert printed.decode() == "bo 1 3\nañn 2\n"
