"""Kaldi's programs and sclite on what we write, and we on what they write."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile

from icefall_ext.data.data_dir import read_data_dir
from icefall_ext.data.loading import load_samples
from icefall_ext.scoring.edits import Edits
from tests.support import cli, table, write
from tests.test_aurora2 import prepare, write_copy
from tests.test_data_dirs import features

pytestmark = pytest.mark.peers


def run(command):
    return subprocess.run(
        ["bash", "-eo", "pipefail", "-c", command], check=True, stdout=subprocess.PIPE, text=True
    ).stdout


@pytest.mark.parametrize("order", [">i2", "<i2"])
def test_kaldi_reads_an_exported_aurora_directory(order):
    prepare(write_copy("the corpus", order=order))
    cli("export-data-dir", "data/train_multi", "kaldi")
    run("wav-to-duration scp:kaldi/wav.scp ark,t:durations")
    assert list(table("durations").values()) == ["0.375"] * 20
    for name in ("wav.scp", "text", "utt2spk", "spk2utt"):
        run(f"LC_ALL=C sort -c kaldi/{name}")


@pytest.mark.parametrize("snr", [10, -30])
def test_kaldi_reads_exported_mixtures_without_clipping(toy, snr):
    cli("subset-data-dir", toy / "test", 1, "one")
    cli("add-noise", "--snrs", snr, "--noise-seconds", 3, "one", "noisy")
    cli("export-data-dir", "noisy", "kaldi")
    (copy,) = read_data_dir(Path("kaldi"))
    run(f"wav-copy {shlex.quote(table('kaldi/wav.scp')[copy.id])} theirs.wav")
    ours = load_samples(copy)
    gain = min(32767 / np.abs(ours).max(), 1)
    assert copy.audio.mixture and (gain < 1) == (snr < 0)
    np.testing.assert_allclose(
        soundfile.read("theirs.wav", dtype="int16")[0], gain * ours, atol=0.51
    )


def test_features_agree_with_kaldis_and_go_both_ways(toy):
    cli("export-data-dir", toy / "test", "ours")
    cli("make-mfcc", "--dither", 0, "ours")
    cli("compute-cmvn-stats", "ours")
    shutil.copytree("ours", "theirs", ignore=shutil.ignore_patterns("feats*", ".steps"))
    out = "ark,scp:theirs/feats.ark,theirs/feats.scp"
    commands = {
        f"compute-mfcc-feats --sample-frequency=8000 --dither=0 scp:ours/wav.scp {out}": 2e-3,
        f"copy-feats scp:ours/feats.scp {out}": 0,
        f"copy-feats --compress=true scp:ours/feats.scp {out}": 1.0,  # 8 bits a value
    }
    for command, tolerance in commands.items():
        run(command)
        for name, matrix in features("theirs").items():
            np.testing.assert_allclose(matrix, features("ours")[name], atol=tolerance)
    run(f"apply-cmvn --utt2spk=ark:ours/utt2spk scp:ours/cmvn.scp scp:ours/feats.scp {out}")
    own = np.vstack([matrix for name, matrix in features("theirs").items() if "spk20" in name])
    np.testing.assert_allclose(own.mean(axis=0), 0, atol=1e-3)


def test_openfst_composes_our_lexicon_and_grammar(toy):
    info = run(
        f"fsttablecompose {toy}/lang/L_disambig.fst {toy}/lang/G.fst | fstdeterminizestar | fstinfo"
    )
    assert int(re.search(r"# of final states +(\d+)", info)[1]) > 0


def test_sclite_agrees_with_our_counts():
    rng = np.random.default_rng(0)
    sides = [
        [rng.choice(list("abcd"), rng.integers(least, 9)).tolist() for _ in range(500)]
        for least in (1, 0)
    ]
    for name, side in zip(("ref", "hyp"), sides, strict=True):
        write(name, "".join(f"{' '.join(words)} (s-{n:03d})\n" for n, words in enumerate(side)))
    run("sclite -r ref trn -h hyp trn -i rm -o pra")
    scores = re.findall(
        r"Scores: \(#C #S #D #I\) (\d+) (\d+) (\d+) (\d+)", Path("hyp.pra").read_text()
    )
    np.testing.assert_array_equal(
        np.array(scores, int)[:, 1:], Edits.between(*sides, "nist").counts[:, 1:]
    )


def test_sclite_reads_a_decodes_ctm_and_its_confidences(toy):
    cli("decode", "--model", toy / "tri1", toy / "tri1/graph", toy / "test", "decode")
    texts = table("decode/hyp.txt") | {"spk20-0": "wrong"}
    write("stm", "".join(f"{name} 1 all 0 99 {text}\n" for name, text in texts.items()))
    report = run("sclite -r stm stm -h decode/ctm ctm -s -o rsum stdout")
    cells = re.findall(r"[-\d.]+", next(line for line in report.splitlines() if "| Sum" in line))
    assert "NCE" in report and int(cells[2]) == int(cells[1]) - 1
