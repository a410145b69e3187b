"""AURORA 2: every kind of copy, the report, and the recipe."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from icefall_ext.corpora.aurora2 import reader as aurora2
from icefall_ext.corpora.aurora2.layout import FOLDERS
from icefall_ext.corpora.source import Source
from icefall_ext.data.data_dir import read_data_dir
from icefall_ext.data.facts import CorpusFacts
from icefall_ext.data.loading import load_samples
from icefall_ext.scoring.counts import Counts, Key
from tests.support import SHARED, cli, redone, refused, rows, shell, table, write

SAMPLES = np.round(900 * np.sin(np.arange(3000) / 7) * np.hanning(3000))
RUN = "egs/aurora2/run.sh"


def write_copy(root, spell=str, order=">i2"):
    for folder in FOLDERS:
        speaker = "FAK" if folder.startswith("TEST") else "MBB"
        write(
            Path(root) / spell(f"SPEECHDATA/{folder}/{speaker}_3Z82OA.08"),
            SAMPLES.astype(order).tobytes(),
        )
    return Path(root)


def prepare(corpus):
    printed = cli("check-aurora2", corpus, "data")
    cli("prepare-aurora2", corpus, "data")
    return printed, {
        part: read_data_dir(Path("data", part)) for part in ("train_clean", "train_multi", "test")
    }


@pytest.mark.parametrize(
    ("spell", "order", "below"),
    [
        (str, ">i2", ""),
        (str, "<i2", "SPEECHDATA"),
        (str.lower, ">i2", ""),
        (lambda path: path.replace("MULTI/", ""), "<i2", ""),
        (lambda path: path.replace("SPEECHDATA/", "").title(), ">i2", ""),
    ],
)
def test_every_kind_of_copy_gives_the_same_cuts_to_us_and_to_lhotse(spell, order, below):
    from lhotse import load_manifest

    corpus = write_copy("it's $HOME, ö 100%", spell, order)
    for folder in {path.parent for path in corpus.rglob("*.08")}:
        write(folder / "._FAK_1A.08", b"resource fork")
        write(folder / ".DS_Store", b"x")
    printed, parts = prepare(corpus / below)
    assert ("byte-swapped" in printed) == (order == "<i2")
    assert [len(part) for part in parts.values()] == [1, 20, 70]
    cut = next(u for u in parts["test"] if u.id == "FAK_3Z82OA-TESTB-N2_SNR-5")
    assert (cut.text, cut.speaker, cut.gender) == ("three zero eight two oh", "FAK", "f")
    assert cut.conditions == {"noise": "street", "snr": "-5", "test": "TESTB/N2_SNR-5"}
    np.testing.assert_array_equal(load_samples(cut), SAMPLES)
    np.testing.assert_array_equal(
        load_manifest("data/test/cuts.jsonl.gz")[cut.id].load_audio()[0] * 32768, SAMPLES
    )


def test_byte_order_is_found_per_file_and_through_links():
    corpus = write_copy("corpus")
    write(corpus / "SPEECHDATA/TRAIN/CLEAN/MBB_1A.08", SAMPLES.astype("<i2").tobytes())
    write(corpus / "SPEECHDATA/TRAIN/CLEAN/MBB_2A.08", bytes(4000))
    (corpus / "SPEECHDATA/TESTA").rename("cd2")
    (corpus / "SPEECHDATA/TESTA").symlink_to(Path("cd2").absolute())
    _, parts = prepare(corpus)
    assert [np.abs(load_samples(u)).max() for u in parts["train_clean"]] == [
        SAMPLES.max(),
        0,
        SAMPLES.max(),
    ]
    write("cd2/CLEAN1/FAK_9B.08", bytes(4000))
    assert len(prepare(corpus)[1]["test"]) == 71


def test_a_wrong_or_damaged_copy_gets_one_message_and_loses_nothing():
    corpus = write_copy("corpus")
    prepare(corpus)
    before = Path("data/inventory.tsv").read_bytes()
    assert "is not AURORA 2" in refused("check-aurora2", write("other/README", "").parent, "data")
    folder = corpus / "SPEECHDATA/TESTA/CLEAN1"
    for name, content in {
        "FAK_1A": b"",
        "FAK_2A": b"odd",
        "notes": b"xx",
        "FAK_3A": b"RIFFxxxx",
    }.items():
        write(folder / f"{name}.08", content)
    write(corpus / "SPEECHDATA/TESTA/CLEAN2/FAK_3Z82OA.08", np.random.default_rng(0).bytes(9000))
    (corpus / "SPEECHDATA/TESTA/CLEAN3/FAK_3Z82OA.08").unlink()
    message = refused("check-aurora2", corpus, "data")
    causes = (
        "1A.08: empty",
        "odd number",
        "no transcript",
        "has a header",
        "either byte",
        "no .08 files",
    )
    assert [cause for cause in causes if cause not in message] == []
    shutil.rmtree(corpus / "SPEECHDATA/TESTC")
    assert "lacks 14 of AURORA 2's 91 folders" in refused("check-aurora2", corpus, "data")
    assert Path("data/inventory.tsv").read_bytes() == before


def test_published_counts_and_shared_speakers_are_recognised():
    def facts(extra_words):
        files = []
        for name, folder in FOLDERS.items():
            for n in range(
                1001 if folder.part == "test" else 8440 if folder.part == "train_clean" else 422
            ):
                digits = (
                    "123" + "4" * (n < 286) + "5" * (extra_words * (n == 0 and folder.number == 1))
                )
                files.append(aurora2.token_of(name, f"x/MAA_{digits}A.08", 1))
        source = Source(Path.cwd(), Path("data"), Path("out"))
        aurora2.compare_counts(source, files)
        return source

    assert facts(3).published_counts
    assert facts(3).notes == ["1 test speakers are also in training: MAA"]
    assert not facts(4).published_counts and "13160 test words" in facts(4).notes[1]


def scored(name="decode", folders=FOLDERS, **labels):
    """Write a decode directory with 90, 80 and 50% accuracy in the sets A, B and C."""
    tests = [(name, FOLDERS[name]) for name in folders if FOLDERS[name].part == "test"]
    errors = [
        90 if f.snr in ("clean", "-5") else {"A": 10, "B": 20, "C": 50}[f.test_set]
        for _, f in tests
    ]
    labels = {"system": "baseline", "features": "wi007", "train": "multi", **labels}
    decode = write(f"{name}/scores.json", json.dumps({**labels, "unit": "word", "by": []})).parent
    values = np.array([[100, n, 0, 0] for n in errors])
    keys = [Key(name, f.snr, f"s{speaker}", "") for speaker in range(5) for name, f in tests]
    Counts.gather(keys, np.tile(values, (5, 1))).write(decode)
    return decode


def reported(*decode_dirs):
    return [" ".join(line.split()) for line in cli("report", ".", "exp", *decode_dirs).splitlines()]


def test_other_front_ends_and_partial_results_are_told_apart():
    CorpusFacts("aurora2", published_counts=True).write(Path())
    partial = scored("partial", ["TESTA/N1_SNR5"], system="mine")
    lines = reported(partial, scored(), scored("plp", features="plp"))
    assert "baseline wi007 multi 90.00 80.00 50.00 78.00 78.0 to 78.0 87.0" in lines
    assert "baseline plp multi 90.00 80.00 50.00 78.00 78.0 to 78.0" in lines
    assert sum(line.startswith("Meyer (2009) 89.1") for line in lines) == 1
    (row,) = rows("exp/report/tables/results_other.tsv")
    assert (row["system"], row["test"], row["accuracy"]) == ("mine", "TESTA/N1_SNR5", "90.00")
    assert any(line.startswith("mine wi007 multi TESTA/N1_SNR5") for line in reported(partial))


def test_a_processed_result_has_its_own_row_without_published_scores():
    CorpusFacts("aurora2", published_counts=True).write(Path())
    lines = reported(scored(), scored("aided", process="aid"))
    assert "baseline multi 90.00 80.00 50.00 78.00 78.0 to 78.0 87.0" in lines
    assert "baseline multi aid 90.00 80.00 50.00 78.00 78.0 to 78.0" in lines
    assert Path("exp/report/tables/results_baseline_wi007_multi_aid.tsv").exists()


@pytest.mark.parametrize("real", [True, False])
def test_the_table_weights_the_sets_and_cites_only_beside_the_real_corpus(real):
    CorpusFacts("aurora2", synthetic=not real, published_counts=real).write(Path())
    lines = reported(scored())
    assert "baseline multi 90.00 80.00 50.00 78.00 78.0 to 78.0" + " 87.0" * real in lines
    assert any("Meyer (2009)" in line for line in lines) == real
    for name in ("results.tsv", "report.txt"):
        assert ("synthetic stand-in" in Path("exp", name).read_text()) != real


@pytest.mark.slow
def test_the_recipe_on_its_stand_in():
    from lhotse import load_manifest

    assert "licensed by ELRA" in shell(
        RUN, "--work-dir", "first wörk", "--download", "true", ok=False
    )
    assert "synthetic stand-in" in shell(RUN, "--work-dir", "first wörk")
    expected = rows("first wörk/exp/results.tsv")
    assert len(expected) == 3 * 2 * 70
    for system in ("baseline", "mono", "tri1"):
        own = [row for row in expected if (row["system"], row["train"]) == (system, "multi")]
        means = [
            np.mean([float(r["accuracy"]) for r in own if r["snr"] == snr])
            for snr in ("20", "5", "-5")
        ]
        assert means[0] > 90 and means == sorted(means, reverse=True)
    Path("first wörk").rename("it's moved")
    assert redone(shell(RUN, "--work-dir", "it's moved")) == []
    cut = next(iter(load_manifest("it's moved/data/wi007/test/cuts_with_feats.jsonl.gz")))
    assert cut.load_audio().any() and cut.load_features().shape[1] == 13
    again = shell(
        RUN,
        "--work-dir",
        "it's moved",
        "--stage",
        3,
        "--force",
        "true",
        "--nj",
        1,
        "--training",
        "multi",
    )
    assert not any(step.startswith("features") for step in redone(again))
    assert rows("it's moved/exp/results.tsv") == [
        row for row in expected if row["train"] == "multi"
    ]
    shell(
        RUN,
        "--work-dir",
        "second",
        "--systems",
        "complex,baseline",
        "--training",
        "clean",
        "--nj",
        7,
    )
    assert rows("second/exp/results.tsv")[70:] == expected[:70]


@pytest.mark.slow
@pytest.mark.shared
def test_htks_results_on_digit_bench(digit_bench):
    reference = SHARED / "reference/htk_digitbench"
    shell(RUN, "--corpus", digit_bench, "--work-dir", ".", "--systems", "baseline")
    for mode, accuracy in (("clean", 52.89), ("multi", 78.99)):
        ours = [
            float(row["log_likelihood"]) for row in rows(f"exp/baseline_{mode}/log_likelihood.tsv")
        ]
        assert ours == pytest.approx(
            [float(row[mode]) for row in rows(reference / "loglike_small.tsv")], abs=0.05
        )
        assert average_accuracy("baseline", mode) == pytest.approx(accuracy, abs=0.5)

    cli("import-htk", "--delta-windows", "3,2", reference / "multi_small.mmf", "exp/htk")
    cli("mkgraph", "data/lang_words", "exp/htk", "graph")
    cli("decode", "graph", "data/wi007/test", "exp/htk/decode")
    found = table("exp/htk/decode/hyp.txt")
    hvite = {
        f"{r['file']}-{r['test'].replace('/', '-')}": r["hypothesis"]
        for r in rows(reference / "hypotheses_multi_small.tsv")
    }
    assert (
        len(hvite) == 7000
        and np.mean([found[name] == words for name, words in hvite.items()]) >= 0.998
    )

    write("exp/hvite/decode/hyp.txt", "".join(f"{name} {words}\n" for name, words in hvite.items()))
    cli("score", "data/test", "graph", "exp/hvite/decode")
    counts = Counts.read(Path("exp/hvite/decode"))
    theirs = {
        r["test"]: [int(r[c]) for c in "NSDI"]
        for r in rows(reference / "scores_small.tsv")
        if r["train"] == "multi"
    }
    assert (
        dict(zip([test for test, _ in counts.conditions], counts.totals().tolist(), strict=True))
        == theirs
    )


@pytest.mark.slow
@pytest.mark.shared
def test_tri2_matches_kaldi_on_digit_bench(digit_bench):
    shell(
        RUN, "--corpus", digit_bench, "--work-dir", ".", "--systems", "tri2", "--training", "multi"
    )
    assert average_accuracy("tri2", "multi") >= 80.6


def average_accuracy(system, mode):
    own = [
        row for row in rows("exp/results.tsv") if (row["system"], row["train"]) == (system, mode)
    ]
    return np.mean([float(row["accuracy"]) for row in own if row["snr"] not in ("clean", "-5")])
