"""Time each front end through its step, and mixing plus MFCCs, on synthetic tokens.

usage: python -m benchmarks.front_ends WORK_DIR [--tokens 27000] [--front-ends gabor,gbfb]
"""

import argparse
import os
import resource
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.timing import ours, print_table, seconds
from icefall_ext.audio.noise import coloured_noise
from icefall_ext.data.data_dir import write_data_dir
from icefall_ext.data.utterance import Recording, Utterance
from icefall_ext.features.front_ends import FRONT_ENDS, Gbfb

RATE = 16_000
FILES = 2_000  # which the tokens take turns to read
WARM_UP_TOKENS = 10
BUILT_IN = [name for name in FRONT_ENDS if name != "encoder"]  # that one downloads a model


def write_corpus(work: Path, tokens: int) -> None:
    """Write bursts of noise as 16-bit WAV files of 1 s, and data directories of them."""
    rng = np.random.default_rng(0)
    paths = [work / f"wav/{number}.wav" for number in range(min(FILES, tokens))]
    paths[0].parent.mkdir(parents=True, exist_ok=True)
    for path in paths:
        soundfile.write(path, 0.1 * coloured_noise(RATE, RATE, -6, rng) * np.hanning(RATE), RATE)
    utterances = []
    for number in range(tokens):
        speaker = f"s{number * 20 // tokens:02}"
        name = f"{speaker}-{number:06}"
        recording = Recording(name, "file", str(paths[number % FILES]), RATE, RATE)
        utterances.append(Utterance(name, recording, speaker, "aba"))
    write_data_dir(work / "clean", utterances)
    write_data_dir(work / "few", utterances[:WARM_UP_TOKENS])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--tokens", type=int, default=27_000)
    parser.add_argument("--front-ends", default=",".join(BUILT_IN))
    arguments = parser.parse_args()
    names = arguments.front_ends.split(",")
    work, tokens = arguments.work.resolve(), arguments.tokens
    write_corpus(work, tokens)
    table = [["job", "s", "times real time", "CPU s", "times real time per core"]]

    def measure(job: str, script: str, *rest: str | Path) -> None:
        before = sum(os.times()[2:4])
        taken = seconds(ours, script, "--force", "true", *rest), sum(os.times()[2:4]) - before
        table.append([job, *(cell for t in taken for cell in (f"{t:.1f}", f"{tokens / t:.0f}"))])

    for name in names:  # compiles the kernels
        ours("steps/make_feats.sh", "--front-end", name, work / "few")
    measure("add_noise", "steps/add_noise.sh", work / "clean", work / "noisy")
    measure("mixing and mfcc", "steps/make_feats.sh", work / "noisy")
    for name in names:
        measure(name, "steps/make_feats.sh", "--front-end", name, work / "clean")
        if issubclass(FRONT_ENDS[name], Gbfb):
            options = ("--front-end", name, "--heq", "true")
            measure(f"{name} --heq", "steps/make_feats.sh", *options, work / "clean")
    print_table(table)
    print(f"largest process: {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10} MB")


if __name__ == "__main__":
    main()
