"""Synthetic English VCVs in the Consonant Challenge's seven conditions.

The training folder is laid out as the real one. The names of the others are a guess.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.io import savemat

from icefall_ext.audio import noise
from icefall_ext.audio.mixing import mix
from icefall_ext.audio.options import Settings
from icefall_ext.audio.wav import write_wav
from icefall_ext.corpora.consonant_challenge.layout import (
    CONSONANTS,
    ITEMS,
    LATEST_ONSET,
    NOISE_SECONDS,
    ONSETS,
    RATE,
    SETS,
    VOWELS,
    Item,
)
from icefall_ext.data.espeak import CHATTER, Synthesiser, Voice, synthesiser
from icefall_ext.data.phone_labels import SILENCE, Segment
from icefall_ext.data.syllables import Manner, Talker, label_lines
from icefall_ext.pipeline.console import progress
from icefall_ext.pipeline.files import write_lines

SPEAKERS = {
    "train": [f"{gender}{number}" for gender in "fm" for number in range(1, 9)],
    "test": [f"{gender}{number}" for gender in "fm" for number in range(9, 13)],
    "dev": [f"m{number}" for number in range(13, 17)],
}
TOKENS_PER_CONSONANT = {"train": 112, "test": 4, "dev": 2}  # in test and dev, per set
SPEECH_LEVEL = 0.05  # RMS
NOISE_SAMPLES = 10 * RATE
LEAD = 0.01  # seconds of silence that the end-pointing left
ESPEAK = {"ch": "tS", "dh": "D", "dj": "dZ", "ng": "N", "sh": "S", "th": "T", "y": "j", "zh": "Z"}
ESPEAK |= {"i": "i:", "u": "u:"}


class Spoken(NamedTuple):
    """A synthesised token with its file's stem and its phone times."""

    stem: str
    samples: np.ndarray
    phones: list[Segment]


def synthesise_challenge(root: Path, seed: int) -> None:
    """Write the training set, and the test and development sets in their noises."""
    rng = np.random.default_rng(seed)
    talkers = {
        part: {name: Talker("en", name[0], rng) for name in names}
        for part, names in SPEAKERS.items()
    }
    with synthesiser(seed) as speech:
        train = _tokens(speech, talkers["train"], TOKENS_PER_CONSONANT["train"], rng)
        for token in train:
            write_wav(root / f"train/{token.stem}.wav", token.samples, RATE)
        _write_mlf(root / "segmentation_training.mlf.txt", train, [0] * len(train))
        noises = _noises(speech, rng)
        for part in ("test", "dev"):
            for number in progress(SETS, len(SETS), "mixing"):
                tokens = _tokens(speech, talkers[part], TOKENS_PER_CONSONANT[part], rng)
                _write_set(root, part, number, tokens, noises.get(SETS[number][0]), rng)
        for token in _tokens(speech, talkers["test"], 1, rng):
            write_wav(root / f"test/testset1/practice/{token.stem}.wav", token.samples, RATE)


def _tokens(
    speech: Synthesiser, talkers: dict[str, Talker], count: int, rng: np.random.Generator
) -> list[Spoken]:
    """Synthesise ``count`` tokens of each consonant, in which the talkers take turns."""
    tokens = []
    for place, consonant in enumerate(CONSONANTS):
        ways = [(item, stress) for item in ITEMS if item.consonant == consonant for stress in "12"]
        orders = {name: list(rng.permutation(len(ways))) for name in talkers}
        for turn in range(place * count, (place + 1) * count):
            name = list(talkers)[turn % len(talkers)]
            item, stress = ways[orders[name].pop()]
            samples, phones = _say(speech, item, stress, talkers[name], rng)
            tokens.append(Spoken(name + item.word + stress, samples, phones))
    return tokens


def _say(
    speech: Synthesiser, item: Item, stress: str, talker: Talker, rng: np.random.Generator
) -> tuple[np.ndarray, list[Segment]]:
    first, consonant, last = (ESPEAK.get(sound, sound) for sound in item)
    marks = "'," if stress == "1" else ",'"
    text = f"[[{marks[0]}{first}{consonant}{marks[1]}{last}]]"
    names = [f"{VOWELS[item.first]}1", item.consonant, f"{VOWELS[item.last]}2"]
    samples, phones = talker.utter(speech, text, names, Manner(breath=0.003), RATE)
    samples = np.concatenate([rng.normal(0, 0.003, round(LEAD * RATE)), samples])
    samples = samples[: round((NOISE_SECONDS - LATEST_ONSET) * RATE)]
    shifted = [Segment(start + LEAD, end + LEAD, phone) for start, end, phone in phones]
    return SPEECH_LEVEL * samples / samples.std(), shifted and [Segment(0, LEAD, SILENCE), *shifted]


def _noises(speech: Synthesiser, rng: np.random.Generator) -> dict[str, np.ndarray]:
    voices = [Voice(Talker("en", gender, rng).voice) for gender in "mf" * 4]
    talk = [noise.running_speech(speech.say(CHATTER, voice, RATE), RATE) for voice in voices]
    # A machine's hum with three blows a second, bright as the real factory noise is.
    blows = 1 + 3 * np.exp(-30 * (np.arange(NOISE_SAMPLES) / RATE % (1 / 3)))
    return {
        "competing_talker": talk[0],
        "babble8": noise.babble(NOISE_SAMPLES, talk, rng),
        "speech_shaped": noise.speech_shaped(NOISE_SAMPLES, RATE, np.concatenate(talk), rng),
        "factory": noise.coloured_noise(NOISE_SAMPLES, RATE, -3, rng) * blows,
        "speech_modulated": noise.speech_modulated(NOISE_SAMPLES, RATE, talk[1], rng),
        "babble3": noise.babble(NOISE_SAMPLES, talk[:3], rng),
    }


def _write_set(
    root: Path,
    part: str,
    number: int,
    tokens: Sequence[Spoken],
    masker: np.ndarray | None,
    rng: np.random.Generator,
) -> None:
    folder = f"{part}set{number}"
    onsets = [0] * len(tokens)
    if masker is None:
        for token in tokens:
            write_wav(root / part / folder / f"{token.stem}.wav", token.samples, RATE)
    else:
        spaced = np.linspace(0, LATEST_ONSET * RATE, ONSETS).astype(int)
        onsets = rng.permutation(np.resize(spaced, len(tokens))).tolist()
        ends = [onset + len(token.samples) for onset, token in zip(onsets, tokens, strict=True)]
        for token, onset, end in zip(tokens, onsets, ends, strict=True):
            tail = round(NOISE_SECONDS * RATE) - end
            snr, start = float(SETS[number][1]), int(rng.integers(len(masker)))
            settings = Settings(
                RATE, snr=snr, rule="overlap", noise_start=start, onset=onset, tail=tail
            )
            clean, scaled = mix(token.samples, masker, settings)
            apart = np.column_stack([scaled, clean])
            apart /= max(1.0, np.abs(apart).sum(axis=1).max())
            write_wav(root / part / folder / f"{token.stem}.wav", apart.sum(axis=1), RATE)
            write_wav(root / f"{part}_binaural" / folder / f"{token.stem}.wav", apart, RATE)
        names = np.array([token.stem for token in tokens], object)
        path = root / part / f"offsets_{folder}.mat"
        savemat(path, {"names": names, "offsets": np.column_stack([onsets, ends])})
        # In place of the header's text, which has the time of writing.
        path.write_bytes(b"MATLAB 5.0 MAT-file".ljust(116) + path.read_bytes()[116:])
    if part == "test":
        _write_mlf(root / f"segmentation_testsets/{folder}.mlf", tokens, onsets)


def _write_mlf(path: Path, tokens: Sequence[Spoken], onsets: Sequence[int]) -> None:
    lines = ["#!MLF!#"]
    for token, onset in zip(tokens, onsets, strict=True):
        if token.phones:
            lines += [f'"*/{token.stem}.lab"', *label_lines(token.phones, onset / RATE), "."]
    path.parent.mkdir(exist_ok=True)
    write_lines(path, lines)
