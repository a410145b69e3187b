"""The Lombard paper's words from synthetic talkers, in a normal and in a raised voice."""

from itertools import product
from pathlib import Path

import numpy as np

from icefall_ext.audio.wav import write_wav
from icefall_ext.corpora.lombard.words import (
    CLASS_OF,
    COLUMNS,
    LOMBARD,
    NORMAL,
    PRONUNCIATIONS,
    TABLE,
)
from icefall_ext.data.espeak import synthesiser
from icefall_ext.data.syllables import Manner, Talker
from icefall_ext.pipeline.console import progress
from icefall_ext.pipeline.tables import write_rows

RATE = 10_000  # the paper's
MANNERS = {NORMAL: Manner(), LOMBARD: Manner(tempo=0.8, pitch=1.35, formants=1.05, brightness=0.5)}
TEXTS = {"a": "[['eI]]", "z": "[[z'i:]]"}
SILENCE = 0.15  # the most seconds before and after
PEAK, NOISE_FLOOR = 0.5, 0.01  # the floor is relative to the speech's RMS


def synthesise_lombard(root: Path, seed: int, speakers: int = 24) -> None:
    """Write the 21 words of each talker in both styles, and their table."""
    rng = np.random.default_rng(seed)
    names = [f"{'fm'[number % 2]}{number // 2 + 1:02d}" for number in range(speakers)]
    talkers = {name: Talker("en-us", name[0], rng) for name in names}
    takes, rows = list(product(names, MANNERS, CLASS_OF)), []
    with synthesiser(seed) as speech:
        for name, style, word in progress(takes, len(takes), "speaking"):
            text, phones = TEXTS.get(word, word), PRONUNCIATIONS[word]
            samples, _ = talkers[name].utter(speech, text, phones, MANNERS[style], RATE)
            samples = np.pad(samples, (rng.uniform(0.5, 1, 2) * SILENCE * RATE).astype(int))
            samples += rng.normal(0, NOISE_FLOOR, len(samples))
            file = f"{style}/{name}-{word}.wav"
            write_wav(root / file, PEAK * samples / np.abs(samples).max(), RATE)
            rows.append([file, word, name, name[0], style])
    write_rows(root / TABLE, COLUMNS, rows)
