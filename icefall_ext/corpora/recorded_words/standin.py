"""Five syllables from one synthetic talker."""

from pathlib import Path

import numpy as np

from icefall_ext.audio.wav import write_wav
from icefall_ext.data.espeak import Voice, synthesiser

RATE, PEAK = 16_000, 0.5
CONSONANTS = "bdgpt"


def synthesise_words(root: Path, seed: int) -> None:
    """Write aba.wav, ada.wav, aga.wav, apa.wav and ata.wav."""
    with synthesiser(seed) as speech:
        for consonant in CONSONANTS:
            samples = speech.say(f"[[a{consonant}'a]]", Voice("de+m3", 130), RATE)
            write_wav(root / f"a{consonant}a.wav", PEAK * samples / np.abs(samples).max(), RATE)
