"""Align three hours in one piece, and transcripts with faults, on AN4.

usage: python -m benchmarks.transcripts AN4 WORK_DIR
"""

import argparse
import random
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile

from benchmarks.alignment_corpora import lay_out
from benchmarks.timing import measured
from icefall_ext.pipeline.installation import ROOT

ALIGN = f"{shlex.quote(str(ROOT / 'utils/icefall-ext'))} align --nj 2"
SECONDS, GAP, NEAR, TOLERANCE, SWAPPED = 3 * 3600, 60.0, 5.0, 0.05, 0.05


def table_of(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, sep="\t", keep_default_na=False)


def swapped_transcripts(work: Path) -> None:
    """Train on AN4 with some transcripts passed on to another file, and count what is marked."""
    shutil.rmtree(folder := work / "swapped", ignore_errors=True)
    for part in ("train", "test"):
        shutil.copytree(work / part, folder, dirs_exist_ok=True)
    files = sorted(folder.rglob("*.lab"))
    chosen = random.Random(0).sample(files, round(SWAPPED * len(files)))
    texts, wrong = [path.read_text() for path in chosen], []
    for path, own, other in zip(chosen, texts, [*texts[1:], texts[0]], strict=True):
        path.write_text(other)
        if other != own:
            wrong.append(str(path.relative_to(folder).with_suffix("")))
    measured(f"{ALIGN} --train true --lexicon lexicon.txt swapped swapped_out", work)
    scores = table_of(work / "swapped_out/scores.tsv")
    for is_wrong, rows in scores.groupby(scores["file"].isin(wrong)):
        kind = "swapped" if is_wrong else "right"
        print(f"{rows['doubtful'].sum()} of {len(rows)} {kind} transcripts are marked")


def joined(work: Path, folder: Path, seconds: float) -> pd.DataFrame:
    """Join the utterances in ever new orders. Return the words, as they were aligned singly."""
    single = dict(list(table_of(work / "single/words.tsv").groupby("file")))
    rng, parts, elapsed = random.Random(0), [], 0.0
    folder.mkdir(exist_ok=True)
    with soundfile.SoundFile(folder / "all.wav", "w", 16000, 1) as sound:
        while elapsed < seconds:
            for name in rng.sample(sorted(single), len(single)):
                if elapsed < seconds:
                    samples = soundfile.read(work / "train" / f"{name}.wav", dtype="int16")[0]
                    sound.write(samples)
                    words = single[name]
                    parts.append(words.assign(start=words.start + elapsed, end=words.end + elapsed))
                    elapsed += len(samples) / 16000
    return pd.concat(parts, ignore_index=True)


def aligned(words: pd.DataFrame, work: Path, model: str) -> pd.DataFrame:
    (work / "long/all.txt").write_text(" ".join(words.word))
    cost = measured(f"{ALIGN} {model} long long_out", work)
    print("{:.1f} s, {:.1f} s of CPU time, {:.0f} MB".format(*cost))
    return table_of(work / "long_out/words.tsv").set_index(words.index)


def distances(first: pd.DataFrame, second: pd.DataFrame) -> np.ndarray:
    """Return how far each word's start or end differs, whichever is more."""
    return np.asarray((first[["start", "end"]] - second[["start", "end"]]).abs().max(axis=1))


def long_recording(work: Path, seconds: float = SECONDS, model: str = "single/model") -> None:
    singly = joined(work, work / "long", seconds)
    whole = aligned(singly, work, model)
    near = distances(whole, singly) <= TOLERANCE + 1e-6
    print(f"{near.mean():.2%} of {len(near)} words lie within 50 ms of their places when alone")
    start, end = seconds / 2, seconds / 2 + GAP
    kept = singly[(singly.end < start) | (singly.start > end)]
    lacking = aligned(kept, work, model)
    far = np.asarray((kept.end < start - NEAR) | (kept.start > end + NEAR))
    moved = distances(lacking, whole.loc[kept.index])[far]
    print(
        f"With {GAP:.0f} s of text left out, {(moved > 1e-6).sum()} of the {far.sum()} words over "
        f"{NEAR:.0f} s from the gap move, by at most {1000 * moved.max():.0f} ms"
    )
    doubts = table_of(work / "long_out/doubtful.tsv")
    inside = (doubts.end.clip(start, end) - doubts.start.clip(start, end)).sum()
    print(f"{inside:.1f} s of the gap are marked")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("an4", type=Path)
    parser.add_argument("work_dir", type=Path)
    given = parser.parse_args()
    lay_out("an4", given.an4, work := given.work_dir / "an4")
    swapped_transcripts(work)
    measured(f"{ALIGN} --train true --lexicon lexicon.txt train single", work)
    long_recording(work)


if __name__ == "__main__":
    main()
