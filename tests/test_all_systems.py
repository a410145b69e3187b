"""Every system that a recipe offers runs through one, tiny, on synthetic speech."""

from pathlib import Path

import pytest

from icefall_ext.features.gabor_set import SHIPPED
from tests.support import ROOT, cli, offered, redone, rows, shell, write
from tests.test_retrieval import write_corpus
from tests.test_robust import write_whistled_digits

pytestmark = pytest.mark.slow
TINY_NETWORK = "channels=4\nwidth=32\nblocks=1\npieces=1\nlearning_rate=0.02\nepochs=8\n"
FEW_PASSES = "num_iters=6\nmax_iter_inc=4\nrealign_iters=2,4\n"
# Between them, the three tests below run these recipes' systems.
RECIPES = ("aurora2", "lombard", "spoken_query")


def tiny(recipe):
    cli("init", recipe, "r")
    for name in ("best", "nnet", "pretrained"):
        Path(f"r/conf/{name}.conf").unlink(missing_ok=True)
    for name in ("mono", "tri1", "tri2", "tri3"):
        write(f"r/conf/{name}.conf", FEW_PASSES)
    write("r/conf/networks.conf", TINY_NETWORK + "warp=0.02\nband_mask=0\nleast_snr=10\n")
    write("r/conf/tuning.conf", "lm_weights=1,10\npenalties=0\n")
    return Path("r/run.sh").absolute()


def best_accuracies():
    best = {}
    for row in rows("r/exp/results.tsv"):
        best[row["system"]] = max(best.get(row["system"], -1000), float(row["accuracy"]))
    return best


def test_no_recipe_offers_a_system_that_is_not_run():
    """tests/test_closed_sets.py runs ratemap in the Consonant Challenge."""
    systems = {path.parent.name: offered(path) for path in ROOT.glob("egs/*/run.sh")}
    run = {system for recipe in RECIPES for system in systems[recipe]}
    assert {system for own in systems.values() for system in own} - run == {"ratemap"}


def test_aurora2():
    import transformers

    script = tiny("aurora2")
    sizes = {"encoder_layers": 1, "decoder_layers": 1, "encoder_ffn_dim": 8, "decoder_ffn_dim": 8}
    encoder = transformers.WhisperModel(transformers.WhisperConfig(d_model=24, **sizes))
    for part in (encoder, transformers.WhisperFeatureExtractor()):
        part.save_pretrained("encoder")
    write("r/conf/net-encoder.conf", f"model={Path('encoder').absolute()}\nlayer=-1\n")
    write("r/conf/tandem.conf", "hidden_units=50\n")
    write_whistled_digits("corpus")
    filters = write("my filters.tsv", "".join(SHIPPED.read_text().splitlines(True)[:31]))
    systems = offered(script)
    flags = ("--corpus", "corpus", "--training", "clean", "--filters", filters)
    printed = shell(script, *flags, "--systems", ",".join(systems))
    best = best_accuracies()
    assert list(best) == systems
    # The encoder is random, and a few epochs teach the other networks little.
    trained = [system for system in systems if not system.startswith(("ctc", "lfmmi", "pre"))]
    assert all(best[system] > 80 for system in trained), best
    assert "The oracle of two systems" in printed
    assert redone(shell(script, "--stage", 7)) == []


def test_lombard():
    script = tiny("lombard")
    write("r/conf/mono.conf", FEW_PASSES + "cmvn=none\n")
    cli("synthesise-lombard", "--speakers", 6, "words")
    systems = offered(script)
    shell(script, "--corpus", "words", "--systems", ",".join(systems))
    best = best_accuracies()
    assert list(best) == systems and min(best.values()) > 15, best


def test_spoken_query():
    """The networks that it shares with aurora2 are left to that, but for one."""
    script = tiny("spoken_query")
    write("r/conf/tuning_phones.conf", "folds=2\nlm_weights=6\nloop_weights=4\npenalties=0\n")
    write_corpus(["s1", "s2", "s3"], 6)
    systems = ["baseline", "skip", "gender", "tri3", "trigender", "best"]
    flags = ("--corpus", "ccc", "--lexicon", "words.dict", "--terms", 40, "--speeds", 1)
    shell(script, *flags, "--systems", ",".join(systems))
    assert list(best_accuracies()) == systems
    found = [row for row in rows("r/exp/retrieval.tsv") if row["method"] == "graph"]
    assert {row["system"] for row in found} == set(systems)
    assert min(float(row["top1"]) for row in found) > 40, found
