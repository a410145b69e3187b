"""Predict listeners' thresholds with FADE and with the thresholds recipe, and time one of them.

usage: python -m benchmarks.fade CORPUS WORK_DIR
CORPUS is what icefall-ext import-fastaci wrote. fade, octave and HTK's programs must be on PATH.
"""

import argparse
import shlex
import shutil
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.timing import Cost, measured, ours, print_table, run
from icefall_ext.audio import noise
from icefall_ext.pipeline.files import numbered_fields
from icefall_ext.pipeline.installation import ROOT
from icefall_ext.pipeline.tables import read_rows

RATE, TARGET = 16_000, 0.707
LEVEL = 10 ** (-65 / 20)  # FADE's calibration: 65 dB SPL, where full scale is 130
# FADE's defaults are 96 training stimuli for each word, 600 decisions, and these SNRs.
SIZES, ALL_SNRS = (192, 600), ("-24:3:6", "-24:3:6")
# The tasks that are not timed need only the training and test SNRs around their result.
FEW_SNRS = ("-15:3:-6", "-18:3:-12")
TASKS = [("white", "aba_ada")]
TASKS += [("bump", pair) for pair in "aba_ada aba_apa ada_aga ada_ata apa_ata".split()]
ACTIONS = "corpus-generate corpus-format features training recognition evaluation".split()


def write_calibrated(path: Path, samples: np.ndarray) -> None:
    soundfile.write(path, LEVEL * samples / np.sqrt(np.mean(samples**2)), RATE, "PCM_32")


def run_fade(corpus: Path, project: Path, masker: str, pair: str, snrs: tuple[str, str]) -> Cost:
    """Run FADE on our stimuli: the same words, masker, and 75 ms of noise on either side."""
    shutil.rmtree(project, ignore_errors=True)
    run(["fade", project, "corpus-matrix", *SIZES, snrs[0], "[0.075 0.075]"])
    with (project / "config/corpus/generate.cfg").open("a") as settings:
        settings.write(f"TEST_SNRS={snrs[1]}\n")
    for number, word in enumerate(pair.split("_")):  # FADE takes each character for a word.
        samples = soundfile.read(corpus / f"{word}.wav")[0]
        write_calibrated(project / f"source/speech/{number}.wav", samples)
    count, rng = 120 * RATE, np.random.default_rng(0)
    samples = noise.white(count, rng) if masker == "white" else noise.bump(count, RATE, rng)
    write_calibrated(project / f"source/noise/{masker}.wav", samples)
    cost = measured("; ".join(f"fade . {action}" for action in ACTIONS), project)
    shutil.rmtree(project / "features")
    return cost


def fade_threshold(project: Path) -> tuple[float, float]:
    """Return the threshold and the training SNR that FADE's own function picks for its figures."""
    lines = [fields for _, fields in numbered_fields(project / "evaluation/summary")]
    counts = sorted([int(f[0][-3:]), int(f[1][-3:]), int(f[2]), int(f[3])] for f in lines)
    matrix = ";".join(" ".join(map(str, row)) for row in counts)
    code = (
        f"m = [{matrix}]; trains = unique(m(:,1)); tests = unique(m(:,2)); rand('seed', 0);"
        "n = reshape(m(:,3), numel(tests), [])'; k = reshape(m(:,4), numel(tests), [])';"
        f"[v, best] = lowest_psy(tests, trains, k ./ n, arrayfun(@estd, n, k), {TARGET});"
        "printf('threshold %f %d\\n', v(best,1), trains(best))"
    )
    helpers = Path(shutil.which("fade") or "").resolve().parent / "scripts/run-matlab.d/helper"
    printed = run(["octave", "-q", "--path", helpers, "--eval", code])
    snr, train = printed.rpartition("threshold ")[2].split()[:2]
    return float(snr), float(train)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("corpus", "work_dir"):
        parser.add_argument(name, type=lambda text: Path(text).resolve())
    corpus, work = vars(parser.parse_args()).values()
    work.mkdir(parents=True, exist_ok=True)
    flags = ["--corpus", corpus, "--listeners", corpus / "trials.tsv", "--work-dir", work / "all"]
    ours("egs/thresholds/run.sh", *flags, "--noise", "white,bump")
    found = {
        (row["system"], row["noise"], row["closed_set"]): row.number("snr")
        for row in read_rows(work / "all/exp/thresholds.tsv", ["snr"])
    }
    shutil.rmtree(work / "one", ignore_errors=True)
    one = [ROOT / "egs/thresholds/run.sh", "--corpus", corpus, "--closed-sets", TASKS[0][1]]
    own = measured(shlex.join(map(str, [*one, "--nj", 1, "--work-dir", "one"])), work)
    costs: list[Cost] = []
    snrs, table = [], [["noise", "pair", "listeners", "ours", "FADE", "its training"]]
    for task in TASKS:
        project = work / "_".join(task)
        costs.append(run_fade(corpus, project, *task, FEW_SNRS if costs else ALL_SNRS))
        snr, train = fade_threshold(project)
        snrs.append([*(found[(system, *task)] for system in ("listeners", "baseline")), snr])
        table.append([*task, *(f"{value:.1f}" for value in snrs[-1]), f"{train:g}"])
    distances = np.abs(np.array(snrs) - np.array(snrs)[:, :1]).mean(axis=0)
    print_table([*table, ["mean distance", "", *(f"{value:.2f}" for value in distances), ""]])
    print(
        f"One threshold takes FADE {costs[0].cpu_seconds:.0f} s of CPU time and us "
        f"{own.cpu_seconds:.1f} s: a ratio of {costs[0].cpu_seconds / own.cpu_seconds:.1f}."
    )


if __name__ == "__main__":
    main()
