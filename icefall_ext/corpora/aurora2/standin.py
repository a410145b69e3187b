"""Synthetic digit strings in synthetic noises, with every folder of AURORA 2."""

from pathlib import Path
from string import ascii_uppercase

import numpy as np

from icefall_ext.audio.filters import g712, mirs
from icefall_ext.audio.noise import coloured_noise
from icefall_ext.corpora.aurora2.layout import DIGITS, FOLDERS, RATE
from icefall_ext.data.espeak import CHATTER, VARIANTS, Synthesiser, Voice, synthesiser
from icefall_ext.pipeline.console import progress
from icefall_ext.pipeline.tables import Row, read_rows

TRAINING_SPEAKERS, TEST_SPEAKERS = 30, 10
TRAINING_STRINGS, STRINGS_PER_TEST_FOLDER = 600, 20
SPEECH_LEVEL = 0.03  # RMS
NOISE_SAMPLES = 20 * RATE
NOISE_TABLE = Path(__file__).with_name("standin_noises.tsv")


def synthesise_aurora2(root: Path, seed: int) -> None:
    """Write synthetic digit strings as headerless files into all of AURORA 2's folders."""
    rng = np.random.default_rng(seed)
    speakers = [_speaker(index, rng) for index in range(TRAINING_SPEAKERS + TEST_SPEAKERS)]
    with synthesiser(seed) as speech:
        train = _strings(speech, speakers[:TRAINING_SPEAKERS], TRAINING_STRINGS, rng)
        test = _strings(speech, speakers[TRAINING_SPEAKERS:], 4 * STRINGS_PER_TEST_FOLDER, rng)
        chatter = [speech.say(CHATTER, _speaker(index, rng)[1], RATE) for index in range(12)]
    noises = {row["noise"]: _noise(row, chatter, rng) for row in read_rows(NOISE_TABLE, ["noise"])}
    multi = [name for name, folder in FOLDERS.items() if folder.part == "train_multi"]
    for name, folder in progress(FOLDERS.items(), len(FOLDERS), "mixing"):
        if folder.part == "test":
            strings = test[folder.number - 1 :: 4]
        else:
            strings = train[multi.index(name) :: len(multi)] if name in multi else train
        (directory := root / "SPEECHDATA" / name).mkdir(parents=True)
        for stem, samples in strings:
            if folder.snr != "clean":
                noise = noises[folder.noise]
                piece = noise.take(rng.integers(len(noise)) + np.arange(len(samples)), mode="wrap")
                samples = samples + piece / 10 ** (int(folder.snr) / 20)
            samples = mirs(samples) if folder.test_set == "C" else g712(samples)
            samples = samples / max(1.0, np.abs(samples).max())
            np.round(32767 * samples).astype(">i2").tofile(directory / f"{stem}.08")


def _speaker(index: int, rng: np.random.Generator) -> tuple[str, Voice]:
    gender = "MF"[index % 2]
    name = f"en-us+{rng.choice(VARIANTS[gender.lower()])}"
    voice = Voice(name, *map(int, rng.integers([130, 30, 30], [190, 70, 80])))
    return gender + ascii_uppercase[index // 26] + ascii_uppercase[index % 26], voice


def _strings(
    speech: Synthesiser, speakers: list[tuple[str, Voice]], count: int, rng: np.random.Generator
) -> list[tuple[str, np.ndarray]]:
    strings: dict[str, np.ndarray] = {}
    while len(strings) < count:
        speaker, voice = speakers[rng.integers(len(speakers))]
        codes = rng.choice(list(DIGITS), rng.choice([1, 1, 2, 3, 4, 5, 7]))
        text = " ".join(DIGITS[code] + ("," if rng.random() < 0.15 else "") for code in codes)
        samples = speech.say(text, voice, RATE)
        samples = np.pad(samples * SPEECH_LEVEL / samples.std(), rng.integers(1200, 2400, 2))
        samples += rng.normal(0, SPEECH_LEVEL / 150, len(samples))
        strings[f"{speaker}_{''.join(codes)}{rng.choice(['A', 'B'])}"] = samples
    return list(strings.items())


def _noise(row: Row, chatter: list[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    """Return the coloured and modulated noise that a row describes, with talkers mixed in."""
    times = np.arange(NOISE_SAMPLES)
    noise = coloured_noise(NOISE_SAMPLES, RATE, row.number("db_per_octave"), rng)
    noise *= 1 + 0.5 * np.sin(2 * np.pi * row.number("modulation_hz") * times / RATE)
    for talker in chatter[: int(row["talkers"])]:
        noise += talker.take(times + rng.integers(len(talker)), mode="wrap") / talker.std()
    return noise * SPEECH_LEVEL / g712(noise).std()
