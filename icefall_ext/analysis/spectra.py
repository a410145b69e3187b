"""Compute long-term spectra of each phoneme and of the masker (Meyer 2009, section 2.3.3)."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from icefall_ext.analysis.distances import MASKER
from icefall_ext.audio.options import CLEAN
from icefall_ext.data.loading import all_files_read, load_samples, probe
from icefall_ext.data.utterance import Recording, Utterance
from icefall_ext.features.spectrum import mel_points, triangles
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.sheets import write_sheet

BANDS = 45
WINDOW = 0.064  # seconds: 1024 points at 16 kHz
LOWEST = 50.0  # Hz
MOST_TOKENS = 60  # of a phoneme, spread over the data
MOST_NOISES = 8


def _density(utterance: Utterance) -> tuple[np.ndarray, np.ndarray]:
    """Return frequencies in Hz, and the power spectral density there, normalised to a sum of 1."""
    samples = load_samples(utterance, "sum")
    rate = utterance.audio.rate
    size = round(WINDOW * rate)
    frames = sliding_window_view(np.pad(samples, size // 2 + 1), size)[:: size // 2]
    power = (np.abs(np.fft.rfft(frames * np.hanning(size))) ** 2).sum(axis=0)
    return np.fft.rfftfreq(size, 1 / rate), power / max(power.sum(), 1e-30) * size / rate


def write_spectra(utterances: Sequence[Utterance], noise: Path | None, path: Path) -> list[str]:
    """Write the spectra in dB, all at one overall level, and return the files that were read.

    The speech and the noise of a noisy copy are measured apart, and before any processing. Audio
    that came with its noise already in it is left out.
    """
    tokens, noises = defaultdict(list), []
    for utterance in sorted(utterances, key=lambda u: u.id):
        speech, added = utterance, []
        while speech.recording and (mixture := speech.recording.mixture):
            speech = mixture.speech
            added += [mixture.noise] if mixture.noise else []
        if added or utterance.snr == CLEAN:
            tokens[utterance.conditions.get("target") or utterance.text or ""].append(speech)
            noises += added
    rng = np.random.default_rng(0)
    chosen = {
        phoneme: [own[item] for item in rng.permutation(len(own))[:MOST_TOKENS]]
        for phoneme, own in sorted(tokens.items())
    }
    if not chosen:
        raise UserError("the spectra need speech in quiet, or noisy copies by steps/add_noise.sh.")
    if files := [str(noise)] if noise else list(dict.fromkeys(noises))[:MOST_NOISES]:
        chosen[MASKER] = [_start_of(file) for file in files]
    densities = {name: list(map(_density, own)) for name, own in chosen.items()}
    top = min(frequencies[-1] for own in densities.values() for frequencies, _ in own)
    grid, corners = np.arange(0, top, 0.5 / WINDOW), mel_points(LOWEST, top, BANDS + 2)
    bank = triangles(grid, corners)
    rows = []
    for name, own in densities.items():
        mean = np.mean([np.interp(grid, *density) for density in own], axis=0)
        levels = 10 * np.log10(np.maximum(mean @ bank / max(mean.sum(), 1e-30), 1e-12))
        rows.append([name, *(f"{level:.2f}" for level in levels)])
    write_sheet(path, ["phoneme", *(f"{hertz:.0f}" for hertz in corners[1:-1])], rows)
    return list(all_files_read(u for own in chosen.values() for u in own))


def _start_of(file: str, seconds: float = 30.0) -> Utterance:
    probe(recording := Recording("", "file", file))
    duration = min(seconds, recording.num_samples / recording.rate)
    return Utterance("", recording, "", duration=duration)
