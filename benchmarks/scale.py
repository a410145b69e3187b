"""Train the ladder on ten times a corpus, and compare the time per frame with the corpus's own.

usage: python -m benchmarks.scale LADDER_DIR
LADDER_DIR is the WORK_DIR of benchmarks.kaldi on a task. The copies differ in speed.
"""

import argparse
from pathlib import Path

from benchmarks.kaldi import TASK_CEILINGS, jobs
from benchmarks.timing import measured, ours, print_table
from icefall_ext.data.kaldi_dir import read_table
from icefall_ext.pipeline.installation import ROOT

SPEEDS = "0.9,0.92,0.94,0.96,0.98,1,1.02,1.05,1.08,1.1"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ladder", type=lambda text: Path(text).resolve())
    work = parser.parse_args().ladder
    ours("utils/perturb_data_dir_speed.sh", SPEEDS, "data/train", "data/tenfold", cwd=work)
    ours("steps/make_mfcc.sh", "--config", "kaldi/conf/mfcc.conf", "data/tenfold", cwd=work)
    frames = {
        part: sum(map(int, read_table(work / "data" / part / "utt2num_frames", []).values()))
        for part in ("train", "tenfold")
    }
    table = [["step", *(f"{n} frames: {x}" for n in frames.values() for x in ("µs each", "MB"))]]
    for name, _, (line, *_) in jobs(TASK_CEILINGS):
        if name.startswith("ladder"):
            table.append([name])
            for part, count in frames.items():
                own = line.replace("data/train", f"data/{part}").replace("exp/", f"exp_{part}/")
                cost = measured(f"'{ROOT}'/{own} --force", work)
                table[-1] += [f"{1e6 * cost.seconds / count:.1f}", f"{cost.megabytes:.0f}"]
    print_table(table)


if __name__ == "__main__":
    main()
