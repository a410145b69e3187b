"""Kaldi's programs get the true word times from our lattices."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from tests.support import cli, table


@pytest.mark.k2
@pytest.mark.parametrize("system", ["mono", "tri1"])
def test_kaldi_times_the_words_as_a_forced_alignment_does(toy, system):
    if not shutil.which("lattice-to-ctm-conf"):
        pytest.skip("Kaldi's programs are not on PATH")
    model, data = toy / system, toy / "test"
    cli("decode", "--engine", "k2", "--model", model, model / "graph", data, "k2")
    command = "gunzip -c k2/lat.1.gz | lattice-to-ctm-conf --inv-acoustic-scale=12 ark:- kaldi.ctm"
    subprocess.run(command, shell=True, check=True)
    cli("align-si", data, toy / "lang", model, "ali")
    cli("get-train-ctm", "--textgrids", "false", data, toy / "lang", "ali")
    text, words = table(data / "text"), list(table(model / "graph/words.txt"))
    right = {name for name, found in table("k2/hyp.txt").items() if found == text[name]}
    theirs, ours = (
        [row for row in map(str.split, Path(ctm).read_text().splitlines()) if row[0] in right]
        for ctm in ("kaldi.ctm", "ali/ctm")
    )
    assert len(ours) > 40 and [words[int(row[4])] for row in theirs] == [row[4] for row in ours]
    times = [np.array([row[2:4] for row in rows], float) for rows in (theirs, ours)]
    assert np.mean(np.abs(times[0] - times[1]) < 0.025) > 0.95
