"""Time the steps on the same speech in other shapes, to find any that grows faster than its job.

usage: python -m benchmarks.shapes AN4 WORK_DIR
"""

import argparse
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile
import soxr

from benchmarks.timing import measured, ours, print_table
from icefall_ext.corpora.data_dir import read_data_dir, write_data_dir
from icefall_ext.corpora.loading import FULL_SCALE, load_samples
from icefall_ext.corpora.utterance import Recording, Utterance
from icefall_ext.pipeline.installation import ROOT

RATE = 16_000
# Utterances used, how many are joined into one, how many of those share a speaker, and the rate.
SHAPES = {
    "tiny": (8, 1, 4, RATE),
    "usual": (480, 1, 12, RATE),
    "44.1 kHz": (480, 1, 12, 44_100),
    "8 long ones": (480, 60, 1, RATE),
    "480 speakers": (480, 1, 1, RATE),
}
FEW = "--num-iters 8 --max-iter-inc 6 --realign-iters 4,6"
STEPS = [
    "utils/validate_data_dir.sh data",
    "steps/add_noise.sh --noise speech-shaped data noisy",
    "steps/make_feats.sh --front-end gabor noisy",
    "steps/make_mfcc.sh data",
    f"steps/train_mono.sh {FEW} data ../lang mono",
    "steps/align_si.sh data ../lang mono ali",
    "steps/get_train_ctm.sh data ../lang ali",
    f"steps/train_deltas.sh {FEW} 500 4000 data ../lang ali tri1",
    f"steps/train_lda_mllt.sh {FEW} 500 4000 data ../lang ali tri2",
    f"steps/train_sat.sh {FEW} 500 4000 data ../lang ali tri3",
    "steps/train_nnet.sh --epochs 1 data ../lang ali nnet",
    "steps/train_ctc.sh --epochs 1 data ../lang ctc",
    "utils/mkgraph.sh ../lang tri3 tri3/graph",
    "steps/decode_fmllr.sh --skip-scoring true tri3/graph data tri3/decode",
    "steps/score.sh data tri3/graph tri3/decode",
    "steps/report.sh data report tri3/decode",
]


def reshaped(
    source: list[Utterance], folder: Path, used: int, joined: int, per_speaker: int, rate: int
) -> Iterator[Utterance]:
    folder.mkdir(parents=True, exist_ok=True)
    for number, first in enumerate(range(0, used, joined)):
        parts, speaker = source[first : first + joined], f"s{number // per_speaker:03}"
        samples = np.concatenate([load_samples(part) for part in parts]) / FULL_SCALE
        name = f"{speaker}-{number:03}"
        soundfile.write(path := folder / f"{name}.wav", soxr.resample(samples, RATE, rate), rate)
        text = " ".join(word for part in parts for word in part.words)
        yield Utterance(name, Recording(name, "file", str(path)), speaker, text)


def timed_steps(source: list[Utterance], folder: Path, shape: tuple[int, ...]) -> Iterator[str]:
    write_data_dir(folder / "data", list(reshaped(source, folder / "wav", *shape)), lhotse=False)
    for step in STEPS:
        force = "" if "validate" in step else " --force true"
        line = f"{shlex.quote(str(ROOT))}/{step}{force}"
        cost = measured(line, folder)
        yield f"{cost.seconds:.1f} s, {cost.megabytes:.0f} MB"


def benchmark(an4: Path, work: Path) -> None:
    ours("egs/an4/run.sh", "--corpus", an4, "--work-dir", work / "an4", "--stop-stage", "3")
    shutil.copytree(work / "an4/data/lang", work / "lang", dirs_exist_ok=True)
    source = sorted(read_data_dir(work / "an4/data/train"), key=lambda u: u.speaker)
    list(timed_steps(source, work / "warm-up", SHAPES["tiny"]))  # compiles the kernels
    columns = [timed_steps(source, work / str(n), s) for n, s in enumerate(SHAPES.values())]
    names = (Path(step.split()[0]).stem for step in STEPS)
    print_table([["step", *SHAPES], *map(list, zip(names, *columns, strict=True))])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for argument in ("an4", "work"):
        parser.add_argument(argument, type=lambda text: Path(text).resolve())
    benchmark(**vars(parser.parse_args()))
