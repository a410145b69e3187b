"""Draw words and phones over their spectrogram."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from numpy.lib.stride_tricks import sliding_window_view

from icefall_ext.alignment.results import Alignment
from icefall_ext.data.phone_labels import Segment, within
from icefall_ext.data.sounds import Audio, Sound
from icefall_ext.pipeline.errors import UserError

WINDOW, HOP = 0.006, 0.002  # seconds: a wide-band spectrogram, which shows formants and bursts
DYNAMIC_RANGE, HIGHEST_HZ = 60.0, 8000.0
INCHES_PER_SECOND, LINE = 3.5, "#D55E00"
USUAL_SECONDS, MOST_SECONDS = 10.0, 60.0  # in a picture


def plot_alignment(
    audio: Audio,
    alignment: Alignment,
    sample_rate: int = 0,
    start: float = 0.0,
    end: float = 0.0,
    channel: str = "",
) -> Figure:
    """Return a figure of an alignment over its spectrogram. Without ``end``, it shows 10 s."""
    sound = Sound.of(audio, sample_rate, channel)
    return picture_of(sound, alignment.word_marks, alignment.phones, start, end)


def picture_of(
    sound: Sound, words: Sequence[Segment], phones: Sequence[Segment], start: float, end: float
) -> Figure:
    end = min(end or start + USUAL_SECONDS, sound.seconds)
    if not 0 <= start < end <= start + MOST_SECONDS:
        raise UserError(
            f"a picture shows up to {MOST_SECONDS:.0f} s of the {sound.seconds:.1f} s of "
            f"{sound.name}. Give another start and end."
        )
    tiers = {"words": words, "phones": phones}
    return _drawn(sound.read(start, end), sound.rate, start, tiers, sound.name)


def _drawn(
    samples: np.ndarray, rate: int, start: float, tiers: Mapping[str, Sequence[Segment]], title: str
) -> Figure:
    """Return a figure of samples that begin ``start`` seconds into the tiers' time."""
    seconds, size, hop = len(samples) / rate, round(WINDOW * rate), round(HOP * rate)
    width = max(INCHES_PER_SECOND * seconds, 6)
    figure = Figure((width, 3 + 0.35 * len(tiers)), layout="constrained")
    ratios = [*[1] * len(tiers), 8]
    *rows, below = figure.subplots(len(ratios), sharex=True, height_ratios=ratios)
    signal = np.pad(samples.astype(np.float32), size // 2 + 1)
    frames = sliding_window_view(signal[1:] - 0.97 * signal[:-1], size)[::hop] * np.hanning(size)
    levels = 20 * np.log10(np.abs(np.fft.rfft(frames, 4 * size)) + 1e-12)
    extent = (start, start + seconds, 0, rate / 2000)
    least = levels.max() - DYNAMIC_RANGE
    below.imshow(levels.T, "Greys", aspect="auto", origin="lower", extent=extent, vmin=least)
    below.set(xlabel="seconds", ylabel="kHz", ylim=(0, min(rate / 2, HIGHEST_HZ) / 1000))
    for axes, (name, marks) in zip(rows, tiers.items(), strict=True):
        own = within(marks, start, start + seconds)
        edges = [start + time for mark in own for time in mark[:2]]
        axes.vlines(edges, 0, 1, LINE, linewidth=0.8)
        below.vlines(edges, 0, rate / 2000, LINE, linewidth=0.4)
        for first, last, label in own:
            middle = start + (first + last) / 2
            axes.text(middle, 0.5, label, ha="center", va="center", size=8, parse_math=False)
        axes.set(yticks=[], ylim=(0, 1))
        axes.set_ylabel(name, rotation=0, ha="right", va="center")
        axes.tick_params(bottom=False)
    below.set_xlim(extent[:2])
    rows[0].set_title(title, parse_math=False)
    return figure
