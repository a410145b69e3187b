"""Train and align beside the Montreal Forced Aligner, both with their default options and 2 jobs.

usage: python -m benchmarks.alignment AN4 HILLENBRAND WORK_DIR
mfa must be on PATH. Each side trains on the training speakers and aligns them, and then aligns the
test speakers. The MFA's results are kept in WORK_DIR/CORPUS/mfa: remove that to run it again.
"""

import argparse
import shlex
import shutil
from pathlib import Path

import numpy as np
from praatio import textgrid

from benchmarks.alignment_corpora import PARTS, lay_out
from benchmarks.timing import Cost, measured, print_table
from icefall_ext.data.ctm import read_ctm
from icefall_ext.pipeline.installation import ROOT

ALIGN = f"{shlex.quote(str(ROOT / 'utils/icefall-ext'))} align --nj 2"
# With more BLAS threads than one, the MFA's jobs spend most of their time waiting for each other.
MFA = "OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 MFA_ROOT_DIR=$PWD/mfa/root mfa"
LINES = {
    "mfa": [
        f"{MFA} train --num_jobs 2 --output_directory mfa/train train lexicon.txt mfa/model.zip",
        f"{MFA} align --num_jobs 2 test lexicon.txt mfa/model.zip mfa/test",
    ],
    "ours": [
        f"{ALIGN} --train true --lexicon lexicon.txt ours/model train ours/train",
        f"{ALIGN} ours/model test ours/test",
    ],
}


def cost_of(side: str, work: Path) -> np.ndarray:
    """Return the wall-clock and the CPU seconds of both commands."""
    if side == "ours":
        shutil.rmtree(work / side, ignore_errors=True)
    (work / side).mkdir(exist_ok=True)
    costs = []
    for part, line in zip(PARTS, LINES[side], strict=True):
        if not (kept := work / side / f"{part}.cost").exists():
            kept.write_text(" ".join(map(str, measured(line, work))))
        costs.append(Cost(*map(float, kept.read_text().split()))[:2])
    return np.asarray(np.sum(costs, axis=0))


def vowel_errors(work: Path, side: str, part: str) -> dict[str, tuple[float, float]]:
    """Return by how many ms each aligned vowel starts and ends later than was measured."""
    measured_vowels, errors = read_ctm(work / "recipe/data/local/phones.ctm"), {}
    for path in (work / side / part).rglob("*.TextGrid"):
        (vowel,) = measured_vowels[path.stem]
        for start, end, phone in textgrid.openTextgrid(str(path), False).getTier("phones").entries:
            if phone == vowel.phone:
                errors[path.stem] = 1000 * (start - vowel.start), 1000 * (end - vowel.end)
    return errors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("an4", "hillenbrand", "work_dir"):
        parser.add_argument(name, type=Path)
    given = parser.parse_args()
    table = [["corpus", "MFA s", "ours s", "ratio", "MFA CPU s", "ours CPU s", "ratio"]]
    for name in ("an4", "hillenbrand"):
        lay_out(name, getattr(given, name), work := given.work_dir / name)
        pairs = zip(cost_of("mfa", work), cost_of("ours", work), strict=True)
        table.append([name, *(f"{value:.1f}" for a, b in pairs for value in (a, b, a / b))])
    print_table(table)
    errors = {side: vowel_errors(work, side, "test") for side in LINES}
    both = sorted(errors["mfa"].keys() & errors["ours"].keys())
    table = [["test vowels", "aligned", "of both: mean error ms", "start", "end"]]
    for side, own in errors.items():
        sizes = np.abs([own[name] for name in both])
        means = (f"{value:.1f}" for value in (sizes.mean(), *sizes.mean(axis=0)))
        table.append([side, str(len(own)), *means])
    print_table(table)


if __name__ == "__main__":
    main()
