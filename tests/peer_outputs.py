"""Record what HTK's and Kaldi's programs give for small synthetic inputs.

usage: python -m tests.peer_outputs      The programs must be on PATH.

tests/data/peer_outputs has the inputs, and the outputs of HTK 3.4.1 and Kaldi 5.5.
"""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.htk import definition
from icefall_ext.features.store import write_archive
from tests.support import ROOT, write

OUTPUTS = ROOT / "tests/data/peer_outputs"
HTK_KINDS = ("MFCC_0_Z_D_A", "MFCC_E_D_A", "PLP_0_D_A")
HCOPY = "SOURCEFORMAT=WAV TARGETRATE=100000 WINDOWSIZE=250000 NUMCHANS=26 SAVEWITHCRC=T"
MODELS = ("a", "b", "sil")


def run(command):
    return subprocess.check_output(["bash", "-eo", "pipefail", "-c", command], text=True)


def write_inputs(rng):
    """Write a swelling sawtooth in noise, and 30 strings of two words in two dimensions."""
    times = np.arange(3200)
    wave = (times % 131 - 65) * 80 * np.sin(times / 900) ** 2 + rng.normal(200, 100, len(times))
    soundfile.write("signal.wav", wave.astype(np.int16), 16000)
    means = {name: rng.normal(0, 1.5, (3, 2)) for name in MODELS}
    texts = {f"u{n:02d}": rng.choice(["a", "b"], rng.integers(1, 5)).tolist() for n in range(30)}
    matrices = {}
    for name, words in texts.items():
        states = np.vstack([means[word] for word in ("sil", *words, "sil")])
        frames = np.repeat(states, rng.integers(1, 5, len(states)), axis=0)
        matrices[name] = rng.normal(frames, 1.6).astype(np.float32)
    write_archive(matrices.items(), Path("feats.ark"), Path("feats.ark"), Path("feats.scp"))
    write("feats.scp", Path("feats.scp").read_text().replace(f"{Path.cwd()}/", ""))
    write("text", "".join(f"{name} {' '.join(words)}\n" for name, words in texts.items()))
    return texts


def run_kaldi():
    write("wav.scp", "signal signal.wav\n")
    run("compute-mfcc-feats --dither=0 scp:wav.scp ark,t:mfcc.txt")
    run("compute-fbank-feats --dither=0 scp:wav.scp ark,t:fbank.txt")
    run("copy-feats --compress=true ark:mfcc.txt ark:compressed.ark")
    run("copy-feats ark:compressed.ark ark,t:decompressed.txt")
    run(
        "compute-cmvn-stats ark:mfcc.txt ark:- | "
        "apply-cmvn --norm-vars=true ark:- ark:mfcc.txt ark:- | add-deltas ark:- ark,t:deltas.txt"
    )


def run_hcopy():
    for kind in HTK_KINDS:
        extra = "SAVECOMPRESSED=T" if "_E" in kind else "USEPOWER=T" if "PLP" in kind else ""
        write("config", f"{HCOPY} TARGETKIND={kind} {extra}\n".replace(" ", "\n"))
        run(f"HCopy -C config signal.wav {kind}.htk")


def run_htk_recogniser(texts):
    """Train as tests/test_peer_outputs.py's schedule says, decode the same data, and score it."""
    run("copy-feats-to-htk --output-dir=. --output-ext=fea ark:feats.ark")
    write("scp", "".join(f"{name}.fea\n" for name in texts))
    labels = ("\n".join([f'"*{n}.lab"', "sil", *words, "sil", ".\n"]) for n, words in texts.items())
    write("mlf", "#!MLF!#\n" + "".join(labels))
    write("config", "TARGETKIND=USER_D\n")
    header, unit = "~o <VECSIZE> 4 <USER_D>\n", "<MEAN> 4 0 0 0 0 <VARIANCE> 4 1 1 1 1"
    write("proto", header + definition("proto", [0.5], unit))
    run("HCompV -C config -m -f 0.01 -S scp -M . proto")
    density = re.findall(r"<MEAN>.*(?=<TRANSP>)", Path("proto").read_text(), re.S)[0]
    models = "\n".join(definition(name, [0.6] * 3, density) for name in MODELS)
    write("models.mmf", f"{header}{Path('vFloors').read_text()}{models}\n")
    write("list", "\n".join(MODELS) + "\n")
    write("edits", "AT 2 4 0.2 {sil.transP}\nMU 2 {*.state[2-4].mix}\n")
    herest = "HERest -C config -T 1 -H models.mmf -M . -t 250 150 1000 -I mlf -S scp list; "
    printed = run(f"{herest * 4} HHEd -H models.mmf -M . edits list; {herest * 3}")
    write("log_likelihoods.txt", "".join(re.findall(r"log prob per frame = (\S+\n)", printed)))
    write("grammar", "( sil < a | b > sil )\n")
    write("dict", "a a\nb b\nsil [] sil\n")
    run("HParse grammar net; HVite -C config -H models.mmf -w net -o ST -S scp -i rec dict list")
    found = re.findall(r'(\w+)\.rec"\n([^.]*)\.', Path("rec").read_text())
    write("hyp.txt", "".join(f"{name} {' '.join(words.split())}\n" for name, words in found))
    write("hresults.txt", re.findall(r"WORD:.*\n", run("HResults -e '???' sil -I mlf list rec"))[0])


def main():
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        texts = write_inputs(np.random.default_rng(0))
        run_kaldi()
        run_hcopy()
        run_htk_recogniser(texts)
        run("compute-wer --text ark:text ark:hyp.txt >compute_wer.txt")
        OUTPUTS.mkdir(exist_ok=True)
        for pattern in ("*.wav", "*.ark", "*.txt", "*.htk", "*.mmf", "feats.scp", "text"):
            for path in Path().glob(pattern):
                shutil.copy(path, OUTPUTS)


if __name__ == "__main__":
    main()
