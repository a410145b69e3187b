"""Time the AURORA 2 baseline beside HTK's, on the same features and cores.

usage: python -m benchmarks.htk CORPUS WORK_DIR      HTK's programs must be on PATH.
"""

import argparse
import re
import shutil
from pathlib import Path

from benchmarks.timing import ours, print_ratios, run, seconds
from icefall_ext.corpora.aurora2.layout import AVERAGED_SNRS, DIGITS
from icefall_ext.data.data_dir import read_data_dir
from icefall_ext.data.kaldi_dir import read_table
from icefall_ext.pipeline.executor import available_cores
from icefall_ext.pipeline.files import write_lines
from icefall_ext.pipeline.installation import ROOT
from icefall_ext.scoring.counts import error_rate
from icefall_ext.scoring.edits import Edits

WORDS = list(DIGITS.values())
JOBS = range(available_cores())
ALL_WORDS = f"({','.join(WORDS)})"
# HHEd's edits before each round, and its passes.
ROUNDS = [
    ([], 3),
    (["AT 2 4 0.2 {sil.transP}", "AT 4 2 0.2 {sil.transP}", "AT 1 3 0.3 {sp.transP}",
      "TI silst {sil.state[3],sp.state[2]}", "MU 2 {sil.state[2-4].mix}"], 3),
    ([f"MU 2 {{{ALL_WORDS}.state[2-17].mix}}", "MU 3 {sil.state[2-4].mix}"], 3),
    ([f"MU 3 {{{ALL_WORDS}.state[2-17].mix}}", "MU 6 {sil.state[2-4].mix}"], 7),
]  # fmt: skip


def export(work: Path, part: str) -> None:
    """HTK's feature files, a script for each job, and transcripts without and with sp."""
    data, folder = work / "data/wi007" / part, work / "htk" / part
    ours("steps/export_htk_feats.sh", "--delta-windows", "3,2", data, folder)
    files = (folder / "htk.scp").read_text().splitlines()
    for job in JOBS:
        write_lines(folder / f"{job}.scp", files[job :: len(JOBS)])
    utterances = read_data_dir(data)
    for name, gap in (("plain", "\n"), ("paused", "\nsp\n")):
        labels = (f'"*/{u.id}.lab"\nsil\n{gap.join(u.words)}\nsil\n.' for u in utterances)
        write_lines(folder / f"{name}.mlf", ["#!MLF!#", *labels])


def definition(name: str, stays: list[float], density: str) -> str:
    size = len(stays) + 2
    rows = [[0.0] * size for _ in range(size)]
    for state, stay in enumerate([0.0, *stays]):
        rows[state][state], rows[state][state + 1] = stay, 1 - stay
    states = "".join(f"<STATE> {state}\n{density}\n" for state in range(2, size))
    matrix = "\n".join(" ".join(map(str, row)) for row in rows)
    return (
        f'~h "{name}"\n<BEGINHMM> <NUMSTATES> {size}\n{states}<TRANSP> {size}\n{matrix}\n<ENDHMM>'
    )


def seed_pause(path: Path) -> None:
    """Copy the middle of sil to sp. HHEd would tie the two to the broader, untrained one."""
    text = path.read_text()
    middle = re.findall(r'~h "sil".*?<STATE> 3\n(.*?)<STATE> 4', text, re.S)[0]
    pause = re.compile(r'(~h "sp".*?<STATE> 2\n).*?(?=<TRANSP>)', re.S)
    path.write_text(pause.sub(lambda match: match[1] + middle, text))


def train(data: Path, exp: Path) -> list[float]:
    """Return each pass's log likelihood per frame. The model is left in exp/models."""
    exp.mkdir(exist_ok=True)
    header = "~o <VECSIZE> 39 <MFCC_E_D_A>"
    unit = f"<MEAN> 39 {'0 ' * 39} <VARIANCE> 39 {'1 ' * 39}"
    write_lines(exp / "proto", [header, definition("proto", [0.5], unit)])
    run(["HCompV", "-m", "-f", "0.01", "-S", data / "htk.scp", "-M", ".", "proto"], cwd=exp)
    density = re.findall(r"<MEAN>.*(?=<TRANSP>)", (exp / "proto").read_text(), re.S)[0]
    shapes = {**{word: [0.6] * 15 + [0.9] for word in WORDS}, "sil": [0.6, 0.6, 0.7], "sp": [0.5]}
    models = [definition(name, stays, density) for name, stays in shapes.items()]
    write_lines(exp / "models", [header, (exp / "vFloors").read_text(), *models])
    write_lines(exp / "list", shapes)
    likelihoods = []
    for edits, passes in ROUNDS:
        if edits is ROUNDS[1][0]:
            seed_pause(exp / "models")
        if edits:
            write_lines(exp / "edits", edits)
            run(["HHEd", "-H", "models", "-M", ".", "edits", "list"], cwd=exp)
        labels = data / ("paused.mlf" if edits else "plain.mlf")
        herest = ["HERest", "-H", "models", "-M", ".", "-t", "250", "150", "1000"]
        for _ in range(passes):
            halves = [["-I", labels, "-S", data / f"{job}.scp", "-p", job + 1] for job in JOBS]
            run(*([*herest, *half, "list"] for half in halves), cwd=exp)
            parts = [f"HER{job + 1}.acc" for job in JOBS]
            output = run([*herest, "-T", "1", "-p", "0", "list", *parts], cwd=exp)
            likelihoods.append(float(re.findall(r"log prob per frame = (\S+)", output)[0]))
    return likelihoods


def decode(data: Path, exp: Path) -> None:
    write_lines(
        exp / "grammar", [f"$digit = {' | '.join(WORDS)};", "( [sil] < $digit [sp] > [sil] )"]
    )
    write_lines(exp / "dict", sorted([*(f"{w} {w}" for w in WORDS), "sil [] sil", "sp [] sp"]))
    run(["HParse", "grammar", "net"], cwd=exp)
    hvite = ["HVite", "-H", "models", "-w", "net", "-p", "0", "-s", "0", "-o", "ST"]
    run(
        *([*hvite, "-S", data / f"{job}.scp", "-i", f"{job}.mlf", "dict", "list"] for job in JOBS),
        cwd=exp,
    )


def hvites_words(exp: Path) -> dict[str, list[str]]:
    labels = "".join((exp / f"{job}.mlf").read_text() for job in JOBS)
    return {name: words.split() for name, words in re.findall(r'([^/"]+)\.rec"\n([^.]*)\.', labels)}


def accuracy(work: Path, found: dict[str, list[str]]) -> float:
    """The word accuracy over all test strings from 0 to 20 dB."""
    averaged = set(map(str, AVERAGED_SNRS))
    noisy = [u for u in read_data_dir(work / "data/wi007/test") if u.field("snr") in averaged]
    edits = Edits.between([u.words for u in noisy], [found.get(u.id, []) for u in noisy])
    return float(100 - error_rate(edits.counts.sum(axis=0)))


def agreement(work: Path, exp: Path) -> float:
    """The share of utterances on which we find HVite's words with HTK's model."""
    model = exp / "imported"
    ours("steps/import_htk.sh", "--delta-windows", "3,2", exp / "models", model)
    ours("utils/mkgraph.sh", work / "data/lang_words", model, model / "graph")
    ours("steps/decode.sh", model / "graph", work / "data/wi007/test", model / "decode")
    found = read_table(model / "decode/hyp.txt", [])
    return sum(found[name].split() == words for name, words in hvites_words(exp).items()) / len(
        found
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("work_dir", type=Path)
    arguments = parser.parse_args()
    work, recipe = arguments.work_dir.resolve(), ["egs/aurora2/run.sh", "--systems", "baseline"]
    # The stand-in compiles our kernels, which is part of installing, as compiling HTK is.
    ours(*recipe, "--work-dir", work.with_name(f"{work.name}_stand_in"))
    shutil.rmtree(work / "data", ignore_errors=True)
    shutil.rmtree(work / "exp", ignore_errors=True)
    whole = seconds(ours, *recipe, "--corpus", arguments.corpus, "--work-dir", work)
    export(work, "test")
    rows = []
    for mode in ("clean", "multi"):
        part, theirs, mine = f"train_{mode}", work / "htk" / mode, work / f"exp/baseline_{mode}"
        export(work, part)
        likelihoods: list[float] = []
        training = [
            ROOT / "egs/aurora2/conf/baseline.schedule",
            f"data/wi007/{part}",
            "data/lang_words",
        ]
        # Ours goes first, while the export has left both sides' features in the page cache.
        own = seconds(
            ours,
            "steps/train_words.sh",
            "--force",
            "--delta-windows=3,2",
            *training,
            mine,
            cwd=work,
        )
        peer = seconds(
            lambda p=part, t=theirs, out=likelihoods: out.extend(train(work / "htk" / p, t))
        )
        rows.append((f"training, {mode}", peer, own))
        peer = seconds(decode, work / "htk/test", theirs)
        own = seconds(
            ours, "utils/mkgraph.sh", "--force", "data/lang_words", mine, mine / "graph", cwd=work
        )
        decoding = [
            "--force",
            "--skip-scoring",
            mine / "graph",
            "data/wi007/test",
            mine / "decode_test",
        ]
        own += seconds(ours, "steps/decode.sh", *decoding, cwd=work)
        rows.append((f"decoding, {mode}", peer, own))
        passes = (mine / "log_likelihood.tsv").read_text().split()[3::2]
        gap = max(abs(float(a) - b) for a, b in zip(passes, likelihoods, strict=True))
        theirs_found = hvites_words(theirs)
        mine_found = {k: v.split() for k, v in read_table(mine / "decode_test/hyp.txt", []).items()}
        peers, ours_too = (accuracy(work, found) for found in (theirs_found, mine_found))
        print(
            f"{mode}: log likelihoods differ by at most {gap:.4f}; accuracy from 0 to 20 dB is "
            f"{peers:.2f} for HTK and {ours_too:.2f} for us; with HTK's model, "
            f"{100 * agreement(work, theirs):.2f}% of the utterances get HVite's words",
            flush=True,
        )
    print_ratios("HTK", [*rows, ("all four; our whole recipe", sum(row[1] for row in rows), whole)])


if __name__ == "__main__":
    main()
