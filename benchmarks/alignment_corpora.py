"""Lay out AN4 and Hillenbrand's vowels as aligners read them: a folder for each speaker."""

from pathlib import Path

import soundfile

from benchmarks.timing import ours
from icefall_ext.data.data_dir import read_data_dir
from icefall_ext.data.loading import load_samples
from icefall_ext.lang.dictionary import Dictionary
from icefall_ext.pipeline.files import write_lines

PARTS = ("train", "test")


def lay_out(recipe: str, corpus: Path, work: Path) -> None:
    """Write train/ and test/, with a .wav and a .lab file for each utterance, and lexicon.txt."""
    if (work / "lexicon.txt").exists():
        return
    data = work / "recipe/data"
    ours(f"egs/{recipe}/run.sh", "--corpus", corpus, "--work-dir", data.parent, "--stop-stage", 1)
    for part in PARTS:
        for utterance in read_data_dir(data / part):
            (folder := work / part / utterance.speaker).mkdir(parents=True, exist_ok=True)
            samples = load_samples(utterance).astype("int16")
            soundfile.write(folder / f"{utterance.id}.wav", samples, utterance.audio.rate)
            write_lines(folder / f"{utterance.id}.lab", [" ".join(utterance.words)])
    entries = [e for e in Dictionary.read(data / "local/dict").entries if e.word != "<UNK>"]
    write_lines(work / "lexicon.txt", (f"{e.word}\t{' '.join(e.phones)}" for e in entries))
