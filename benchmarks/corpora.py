"""A Common Voice folder against one decoding of its MP3s, and noisy cuts against plain ones."""

import io
import random
import shutil
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.timing import measured, ours, print_table
from icefall_ext.audio.filters import resampled
from icefall_ext.pipeline.files import write_lines

RATE = 48000
DISTINCT = 100  # clips that are encoded; the others are copies
CLIPS_PER_SPEAKER = 20
COLUMNS = "client_id path sentence_id sentence up_votes down_votes age gender accents locale"
ID3_TAG = b"ID3\4\0\0\0\0\0\x23" + bytes(35)


def write_common_voice(speech: list[Path], clips: int, folder: Path) -> float:
    """Write MP3s as Common Voice's are, without a stated length. Return their mean seconds."""
    rng, encoded, seconds = random.Random(0), [], []
    for path in rng.sample(speech, DISTINCT):
        samples, rate = soundfile.read(path)
        stream, options = io.BytesIO(), {"bitrate_mode": "CONSTANT", "compression_level": 0.9}
        soundfile.write(stream, resampled(samples, rate, RATE), RATE, format="MP3", **options)
        encoded.append(ID3_TAG + stream.getvalue().replace(b"Info", bytes(4), 1))
        seconds.append(len(samples) / rate)
    (folder / "clips").mkdir(parents=True)
    words = ["".join(rng.choices("aeiouklmnst", k=6)) for _ in range(5000)]
    tables = {name: [COLUMNS.replace(" ", "\t")] for name in ("train", "dev", "test")}
    for number in range(clips):
        name, speaker = f"common_voice_en_{number}.mp3", number // CLIPS_PER_SPEAKER
        (folder / "clips" / name).write_bytes(encoded[number % DISTINCT])
        client = random.Random(speaker).randbytes(64).hex()
        text = " ".join(rng.choices(words, k=6)).capitalize()
        part = {0: "dev", 1: "test"}.get(speaker % 10, "train")
        tables[part].append(f"{client}\t{name}\t{number}\t{text}.\t2\t0\ttwenties\t\t\ten")
    for part, lines in tables.items():
        write_lines(folder / f"{part}.tsv", lines)
    return float(np.mean(seconds))


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def common_voice(an4: Path, work: Path, clips: int = 20_000) -> None:
    """Print the CPU seconds of stages 0 to 2, with AN4's speech under random transcripts."""
    shutil.rmtree(work := work.absolute() / "common_voice", ignore_errors=True)
    speech = [path for path in sorted(an4.rglob("*")) if path.suffix in (".wav", ".flac", ".sph")]
    mean = write_common_voice(speech, clips, work / "corpus")
    files = sorted((work / "corpus/clips").iterdir())
    once = cpu_seconds(lambda: sum(len(soundfile.read(f, dtype="float32")[0]) for f in files))
    ours("local/new_recipe.sh", work / "recipe")
    table = [[f"{clips} clips of {mean:.1f} s", "CPU s", "ratio", "MB"]]
    table.append(["decoding once", f"{once:.1f}", "1.00", ""])
    for first, last in ((0, 1), (2, 2)):
        stages = f"--stage {first} --stop-stage {last}"
        cost = measured(f"recipe/run.sh --corpus corpus --rate 16000 --nj 1 {stages}", work)
        figures = f"{cost.cpu_seconds:.1f} {cost.cpu_seconds / once:.2f} {cost.megabytes:.0f}"
        table.append([stages, *figures.split()])
    print_table(table)


def dataloader(an4: Path, work: Path) -> None:
    """Print the CPU milliseconds for each of AN4's test cuts in lhotse's DataLoader."""
    from lhotse import load_manifest
    from lhotse.dataset import AudioSamples, K2SpeechRecognitionDataset, SimpleCutSampler
    from torch.utils.data import DataLoader

    shutil.rmtree(data := work.absolute() / "dataloader", ignore_errors=True)
    for command in ("check-an4", "prepare-an4"):
        ours("utils/icefall-ext", command, an4, data)
    ours("steps/add_noise.sh", data / "test", data / "mixed")
    ours("steps/add_noise.sh", "--filter", "g712", data / "test", data / "stored")

    def each(name: str) -> float:
        cuts = load_manifest(data / name / "cuts.jsonl.gz")
        dataset = K2SpeechRecognitionDataset(input_strategy=AudioSamples())
        loader = DataLoader(dataset, sampler=SimpleCutSampler(cuts, max_cuts=16), batch_size=None)
        return 1000 * min(cpu_seconds(lambda: list(loader)) for _ in range(3)) / len(cuts)

    costs = {name: each(name) for name in ("test", "mixed", "stored")}
    rows = [[name, f"{ms:.2f}", f"{ms / costs['test']:.2f}"] for name, ms in costs.items()]
    print_table([["cuts", "CPU ms", "ratio"], *rows])


if __name__ == "__main__":
    for benchmark in (dataloader, common_voice):
        benchmark(*map(Path, sys.argv[1:3]))
