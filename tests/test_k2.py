"""k2 on trained models: the same paths, lattices, n-best lists, and exports for icefall."""

import gzip
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from icefall_ext.decoding.options import Weights
from icefall_ext.decoding.recognition import Decoder
from icefall_ext.features.dataset import Dataset
from icefall_ext.lang.graph_dir import DecodingGraph
from icefall_ext.models.gmm.model import Model
from icefall_ext.pipeline import k2_environment
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.executor import Executor
from icefall_ext.search.options import SearchOptions
from icefall_ext.search.windows import computed
from tests.support import cli, rows, shell, table, write


def decoder(toy, system, **options):
    graph, dataset = (
        DecodingGraph.read(toy / system / "graph"),
        Dataset.read(toy / "test", Executor()),
    )
    return Decoder(Model.read(toy / system), graph, dataset, SearchOptions(**options))


@pytest.mark.k2
@pytest.mark.parametrize("system", ["mono", "tri2"])
def test_both_engines_give_the_same_paths_and_totals(toy, system):
    native, other = decoder(toy, system), decoder(toy, system, engine="k2")
    shard = native.frames.shards[0]
    scores = native.scores(shard, native.frames[shard], native.model.gmm)
    ours, theirs = native.search(Weights()), other.search(Weights())
    np.testing.assert_array_equal(
        theirs.viterbi(scores).arcs.values, ours.viterbi(scores).arcs.values
    )
    for method in ("viterbi", "forward_backward"):
        totals = [getattr(search, method)(scores).totals for search in (ours, theirs)]
        np.testing.assert_allclose(*totals, atol=0.02)
    for engine in ("native", "k2"):
        cli("align-si", "--engine", engine, toy / "test", toy / "lang", toy / system, engine)
    assert Path("k2/ali.npz").read_bytes() == Path("native/ali.npz").read_bytes()


@pytest.mark.k2
@pytest.mark.parametrize("beam", [0, 20])
def test_lattices_and_n_best_lists(toy, beam):
    arguments = (
        "--model",
        toy / "tri1",
        "--word-ins-penalty",
        0.5,
        toy / "tri1/graph",
        toy / "test",
    )
    cli("decode", *arguments, "native")
    cli(
        "decode",
        "--engine",
        "k2",
        "--beam",
        beam,
        "--nbest",
        4,
        "--lattice-beam",
        15,
        *arguments,
        "k2",
    )
    best, lists = table("native/hyp.txt"), rows("k2/nbest.tsv")
    assert (
        table("k2/hyp.txt")
        == best
        == {r["utterance"]: r["words"] for r in lists if r["rank"] == "1"}
    )
    assert len({(row["utterance"], row["words"]) for row in lists}) == len(lists) > len(best)
    totals = decoder(toy, "tri1").recognise(Weights(12, 0.5))[0].totals
    np.testing.assert_allclose(
        [float(r["score"]) for r in lists if r["rank"] == "1"], totals, atol=0.1
    )
    assert gzip.decompress(Path("k2/lat.1.gz").read_bytes()).count(b"\n\n") == len(best)

    command = "gunzip -c k2/lat.1.gz | lattice-add-penalty --word-ins-penalty=0.5 ark:- ark:- | "
    command += "lattice-best-path --lm-scale=12 ark:- ark,t:kaldi.txt"
    if not shutil.which("lattice-best-path"):
        pytest.skip("Kaldi's programs are not on PATH")
    subprocess.run(command, shell=True, check=True)
    words = list(table(toy / "tri1/graph/words.txt"))
    assert {
        k: " ".join(words[int(n)] for n in v.split()) for k, v in table("kaldi.txt").items()
    } == best


def icefall_decode(folder, log_probabilities):
    import k2
    import torch

    stored = torch.load(Path(folder, "HLG.pt"), weights_only=False)
    graph = k2.create_fsa_vec([k2.Fsa.from_dict(stored)])
    frames = torch.tensor(log_probabilities, dtype=torch.float32)[None]
    dense = k2.DenseFsaVec(frames, torch.tensor([[0, 0, frames.shape[1]]], dtype=torch.int32))
    best = k2.shortest_path(k2.intersect_dense_pruned(graph, dense, 500, 8, 30, 10000), True)
    assert best.lm_scores.sum() < 0
    words = {int(number): word for word, number in table(Path(folder, "words.txt")).items()}
    return " ".join(words[number] for number in best.aux_labels.values.tolist() if number > 0)


@pytest.mark.k2
def test_exports_decode_as_icefall_does(toy):
    import k2
    import torch

    cli("export-icefall", toy / "lang", "ctc")
    tokens = {name: int(number) for name, number in table("ctc/tokens.txt").items()}
    spoken = [tokens[name] for name in "<eps> u u S <eps> i SIL s a a <eps>".split()]
    assert icefall_decode("ctc", -30.0 * (1 - np.eye(7)[spoken])) == "usi sa"
    lexicon = k2.arc_sort(k2.Fsa.from_dict(torch.load("ctc/L.pt")).invert())
    word = k2.add_epsilon_self_loops(k2.linear_fsa([int(table("ctc/words.txt")["aSa"])]))
    spelled = k2.connect(k2.intersect(lexicon, word, treat_epsilons_specially=False))
    assert set(spelled.aux_labels.tolist()) == {-1, 0, tokens["a"], tokens["S"], tokens["SIL"]}

    cli("export-icefall", "--model", toy / "tri1", toy / "lang", "hmm")
    native = decoder(toy, "tri1")
    shard, pdfs = native.frames.shards[0], native.graph.graphs.pdfs
    scores = native.scores(shard, native.frames[shard], native.model.gmm)
    scores = computed(scores, native.graph.graphs).rows(0)
    dense = np.full((scores.shape[1], native.model.tree.num_pdfs), -1e4)
    dense[:, pdfs] = scores.T
    assert (
        icefall_decode("hmm", dense).split()
        == native.recognise(Weights(1, 0))[0].spelled(native.graph.words)[0]
    )


@pytest.mark.k2
@pytest.mark.parametrize(
    ("recipe", "options"),
    [
        ("aurora2", "--systems baseline --training multi"),
        ("ollo", "--systems baseline,tri1 --snrs 0 --split set_s --labels false"),
        ("consonant_challenge", "--systems baseline --sets dev"),
    ],
)
def test_a_recipe_moves_to_k2s_environment_and_finds_the_same_words(recipe, options):
    plain = dict(os.environ)
    if plain.get("ICEFALL_EXT_PYTHON") != sys.executable:  # or else the user's own k2 is on trial
        plain.pop("ICEFALL_EXT_PYTHON", None)
    run = (f"egs/{recipe}/run.sh", "--work-dir", ".", "--stop-stage", 7, *options.split())
    shell(*run, env=plain)
    native = {path: table(path) for path in Path("exp").glob("*/decode*/hyp.txt")}
    shell(*run, "--engine", "k2", env=plain)
    assert {path: table(path) for path in native} == native != {}
    assert all(len(rows(path.with_name("nbest.tsv"))) >= len(native[path]) for path in native)


def test_k2_for_another_torch_is_named_before_it_is_imported(monkeypatch):
    import torch

    write("site/k2/__init__.py", "raise SystemExit('imported')")
    write("site/k2/torch_version.py", "k2_torch_version = '1.7.1'")
    monkeypatch.syspath_prepend("site")
    with pytest.raises(UserError, match=f"torch 1.7.1, .* is {torch.__version__.split('+')[0]}"):
        k2_environment.require_k2()
