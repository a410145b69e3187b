"""Make DigitBench: real spoken digits in real noise, in AURORA 2's layout.

Strings are joined from the digits of AN4 and the Free Spoken Digit Dataset. Two thirds of the
speakers train, and the others test. Any change to the order of the random draws changes the corpus.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from string import ascii_uppercase
from typing import NamedTuple

import numpy as np
from scipy import signal

from icefall_ext.audio.filters import g712, mirs
from icefall_ext.corpora.aurora2.layout import DIGITS, RATE, TEST_SNRS, TRAINING_SNRS, folder_name
from icefall_ext.data.audio_files import opened
from icefall_ext.data.ctm import read_ctm
from icefall_ext.data.file_tree import FileTree
from icefall_ext.data.utterance import Recording
from icefall_ext.pipeline.console import progress
from icefall_ext.pipeline.errors import UserError, refuse

SPEECH_RMS = 0.03
STRING_LENGTHS = {1: 1144, 2: 559, 3: 606, 4: 566, 5: 544, 7: 585}  # AURORA 2's test counts
# The strings for training in each mode, and in each test folder.
SIZES = {"tiny": (400, 15), "small": (2000, 100), "full": (8440, 1001)}
NOISES = {
    "A": ["train", "babble", "boat", "bike"],
    "B": ["cafe", "city", "dishes", "rain"],
    "C": ["train", "city"],
}
# Of the corpora on which our figures were measured.
CHECKSUMS = {"small": "d4ee95dc5c5b808e"}
CODES = {word.upper(): code for code, word in DIGITS.items()}
Takes = dict[str, list[np.ndarray]]  # one speaker's recordings, by the digit's code
String = tuple[str, np.ndarray]  # the file's stem, and its clean samples


class Sources(NamedTuple):
    """These are the audio files by their stems, and the CTM file with the times of AN4's words."""

    an4: dict[str, str]
    fsdd: dict[str, str]
    noise: dict[str, str]
    word_times: Path

    @classmethod
    def find(cls, an4: Path, word_times: Path, fsdd: Path, noise: Path) -> "Sources":
        files = [
            {f.stem: f.path for f in FileTree(folder).files if f.is_a(".wav", ".flac", ".sph")}
            for folder in (an4, fsdd, noise)
        ]
        digits = {s: p for s, p in files[1].items() if s.count("_") == 2 and s[0].isdecimal()}
        if not digits:
            raise UserError(f"{fsdd} has no recordings named like 7_jackson_32.wav.")
        needed = NOISES["A"] + NOISES["B"]
        refuse([name for name in needed if name not in files[2]], f"{noise} has no recording of:")
        return cls(files[0], digits, files[2], word_times)

    @property
    def files(self) -> list[str]:
        return [*self.an4.values(), *self.fsdd.values(), *self.noise.values()]


def write_digit_bench(sources: Sources, size: str, out: Path) -> str:
    """Write the corpus into out/SPEECHDATA, and return the checksum of its files."""
    train_count, test_count = SIZES[size]
    rng, checksum = np.random.default_rng(2000), hashlib.sha256()
    noises = {name: _read(sources.noise[name]) for name in NOISES["A"] + NOISES["B"]}
    speakers = list(_speakers(sources).items())
    train = _draw_strings({s: t for n, (s, t) in enumerate(speakers) if n % 3}, train_count, rng)
    test = _draw_strings(dict(speakers[::3]), 4 * test_count, rng)
    folders = list(_folders(train, test))
    for name, strings, noise, snr in progress(folders, len(folders), "mixing"):
        (folder := out / "SPEECHDATA" / name).mkdir(parents=True)
        for stem, clean in strings:
            samples = clean if snr == "clean" else _mixed(clean, noises[noise], int(snr), rng)
            samples = mirs(samples) if name.startswith("TESTC") else g712(samples)
            samples = samples / max(1.0, np.abs(samples).max())
            content = np.round(samples * 32767).astype(">i2").tobytes()
            (folder / f"{stem}.08").write_bytes(content)
            checksum.update(f"{name}/{stem}".encode() + content)
    return checksum.hexdigest()[:16]


def _folders(
    train: Sequence[String], test: Sequence[String]
) -> Iterator[tuple[str, Sequence[String], str, str]]:
    """Yield each folder's name, strings, noise and SNR."""
    yield "TRAIN/CLEAN", train, "", "clean"
    for n, noise in enumerate(NOISES["A"]):
        for k, snr in enumerate(TRAINING_SNRS):
            yield folder_name("TRAIN/MULTI", n + 1, snr), train[4 * k + n :: 20], noise, snr
    for test_set, noises in NOISES.items():
        for n, noise in enumerate(noises):
            for snr in TEST_SNRS:
                yield folder_name(f"TEST{test_set}", n + 1, snr), test[n::4], noise, snr


def _mixed(clean: np.ndarray, noise: np.ndarray, snr: int, rng: np.random.Generator) -> np.ndarray:
    piece = noise.take(rng.integers(len(noise)) + np.arange(len(clean)), mode="wrap")
    return np.asarray(clean + piece * SPEECH_RMS / g712(piece).std() / 10 ** (snr / 20))


def _read(path: str) -> np.ndarray:
    with opened(Recording("", "file", path)) as sound:
        samples = sound.read(always_2d=True).mean(axis=1)
        return np.asarray(signal.resample_poly(samples, RATE, sound.samplerate))


def _an4_digits(sources: Sources) -> Iterator[tuple[str, str, np.ndarray]]:
    """Yield each digit's speaker, code and samples."""
    times = read_ctm(sources.word_times)
    unknown = [name for name in times if name not in sources.an4 or name.count("-") != 2]
    refuse(unknown, f"{sources.word_times} names these, which are no files of AN4:")
    for name, words in times.items():
        if digits := [word for word in words if word.phone.upper() in CODES]:
            samples = _read(sources.an4[name])
            for start, end, word in digits:
                take = samples[round(start * RATE) :][: round((end - start) * RATE)]
                yield name.split("-")[1], CODES[word.upper()], take


def _speakers(sources: Sources) -> dict[str, Takes]:
    """Return the speakers by an id like AURORA 2's, each brought to the same speech level."""
    found: dict[str, Takes] = defaultdict(lambda: defaultdict(list))
    for name, code, take in _an4_digits(sources):
        found[name][code].append(take)
    if not found:
        raise UserError(f"{sources.word_times} has no digits. It must hold words, and not phones.")
    for stem, path in sorted(sources.fsdd.items()):
        digit, name, _ = stem.split("_")
        found[f"mzz{name}"][digit.replace("0", "Z")].append(_read(path))
    speakers = {}
    for index, (name, own) in enumerate(sorted(found.items())):
        level = np.concatenate([take for takes in own.values() for take in takes]).std()
        speaker = name[0].upper() + ascii_uppercase[index // 26] + ascii_uppercase[index % 26]
        speakers[speaker] = {
            code: [(take - take.mean()) * SPEECH_RMS / level for take in takes]
            for code, takes in sorted(own.items())
        }
    return speakers


def _draw_strings(speakers: dict[str, Takes], count: int, rng: np.random.Generator) -> list[String]:
    """Join takes of one speaker, between 0.15 to 0.3 s of silence, over a faint hiss."""
    weights = np.array(list(STRING_LENGTHS.values())) / sum(STRING_LENGTHS.values())
    strings: dict[str, np.ndarray] = {}
    while len(strings) < count:
        speaker = rng.choice(list(speakers))
        digits = rng.choice(list(speakers[speaker]), rng.choice(list(STRING_LENGTHS), p=weights))
        name = f"{speaker}_{''.join(digits)}{rng.choice(['A', 'B'])}"
        parts = [np.zeros(rng.integers(1200, 2400))]
        for digit in digits:
            takes = speakers[speaker][digit]
            take = takes[rng.integers(len(takes))]
            pause = rng.integers(800) if rng.random() < 0.3 else 0
            parts += [take * signal.windows.tukey(len(take), 80 / len(take)), np.zeros(pause)]
        joined = np.concatenate([*parts, np.zeros(rng.integers(1200, 2400))])
        strings.setdefault(name, joined + rng.normal(0, SPEECH_RMS / 150, len(joined)))
    return list(strings.items())
