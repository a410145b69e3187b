"""The AN4 recipe on the real corpus."""

import shutil
from pathlib import Path

import pytest

from tests.support import SHARED, redone, rows, shell, write

RUN = "egs/an4/run.sh"
pytestmark = [pytest.mark.slow, pytest.mark.shared]


def test_the_ladder_reaches_kaldis_accuracy():
    shutil.copytree(SHARED / "data/an4", "an4", copy_function=shutil.copyfile)
    shell(
        RUN,
        "--corpus",
        "an4",
        "--work-dir",
        "w",
        "--systems",
        "mono,tri1,tri2,tri3",
        "--oracle",
        "true",
    )
    results = rows("w/exp/results.tsv")
    assert {(row["test"], row["N"]) for row in results} == {("test", "773")}
    limits = {"mono": 14, "tri1": 11.5, "tri2": 11, "tri3": 6}
    assert [row for row in results if 100 - float(row["accuracy"]) > limits[row["system"]]] == []
    sweeps = [Path("w/exp", system, "decode_test/oracle").glob("wer_*") for system in limits]
    best = [min(float(path.read_text().split()[1]) for path in sweep) for sweep in sweeps]
    assert sum(best) <= 13.84 + 10.61 + 9.44 + 4.79

    lexicon = Path("an4/etc/an4.dic")
    write(lexicon, lexicon.read_text() + "YES(2) Y AE S\n")
    steps = redone(shell(RUN, "--work-dir", "w", "--stop-stage", 4))
    assert "model in exp/mono" in steps and not any("features" in step for step in steps)


def test_the_lombard_recipe_cuts_its_words_from_an4():
    corpus = SHARED / "data/an4"
    shell("egs/lombard/run.sh", "--corpus", corpus, "--work-dir", ".", "--stop-stage", 0)
    assert len(list(Path("data").rglob("*.wav"))) > 3000
