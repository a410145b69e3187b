"""The worst errors, each with its spectrogram and its audio."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.image import imsave
from numpy.lib.stride_tricks import sliding_window_view

from icefall_ext.analysis.names import snr_order, with_unit
from icefall_ext.audio.options import CLEAN
from icefall_ext.audio.wav import pcm_wav
from icefall_ext.data.data_dir import read_data_dir
from icefall_ext.data.loading import load_samples
from icefall_ext.data.utterance import Utterance
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.files import read_json
from icefall_ext.report.canvas import data_uri
from icefall_ext.report.results import Result
from icefall_ext.scoring.options import WORST

EXAMPLES = 6
MOST_SAMPLES = 160_000  # of each, which bounds the page's size
DYNAMIC_RANGE = 55  # dB


@dataclass
class Example:
    utterance: str
    condition: str
    facts: list[tuple[str, str]] = field(default_factory=list)
    words: list[list[str]] = field(default_factory=list)  # pairs of reference and hypothesis
    audio: str = ""
    spectrogram: str = ""
    extent: str = ""  # of the spectrogram, or why there is none


def word_examples(result: Result) -> Iterator[Example]:
    """Yield the utterances with most errors, at each SNR in turn from the highest."""
    by_snr: dict[str, list] = {}
    for path in (decode / WORST for decode in result.decode_dirs):
        for snr, found in (read_json(path) if path.exists() else {}).items():
            by_snr.setdefault(snr, []).extend(found)
    ranked = []
    for snr, found in by_snr.items():
        found.sort(key=lambda entry: -sum(ref != hyp for ref, hyp in entry[1]))
        for rank, (name, pairs) in enumerate(found):
            ranked.append((rank, -snr_order(snr)[0], name, pairs, snr))
    shown: set[tuple[str, ...]] = set()  # Copies of a recording in other noise have its words.
    for _, _, name, pairs, snr in sorted(ranked):
        if len(shown) < EXAMPLES and (words := tuple(ref for ref, _ in pairs if ref)) not in shown:
            shown.add(words)
            yield Example(name, with_unit(snr), words=pairs)


def add_audio(examples: Sequence[Example], data_dirs: Sequence[Path]) -> None:
    """Add each example's audio and spectrogram, if its audio can still be read."""
    wanted = {example.utterance: example for example in examples}
    for folder in data_dirs:
        for utterance in read_data_dir(folder) if wanted else ():
            if example := wanted.pop(utterance.id, None):
                try:
                    _render(example, utterance)
                except UserError:
                    example.extent = "Its audio could not be read."


def _render(example: Example, utterance: Utterance) -> None:
    if example.facts and utterance.text and utterance.text != example.facts[0][1]:
        example.facts[0] = example.facts[0][0], f"{example.facts[0][1]} in '{utterance.text}'"
    if not example.facts and utterance.snr != CLEAN and (noise := utterance.field("noise")):
        example.condition = with_unit(f"{noise} {utterance.snr}")
    samples = load_samples(utterance, "sum")[:MOST_SAMPLES]
    rate = utterance.audio.rate
    samples = 0.7 * samples / max(np.abs(samples).max(), 1e-9)
    width = max(rate // 100, 4)
    emphasised = np.pad(samples[1:] - 0.95 * samples[:-1], width)
    frames = sliding_window_view(emphasised, width)[:: max(len(samples) // 500, 1)]
    levels = 20 * np.log10(np.abs(np.fft.rfft(frames * np.hanning(width), 2 * width)).T + 1e-9)
    top = float(levels.max())
    metadata: Any = {"Software": None}  # By default it holds a web address.
    png = io.BytesIO()
    imsave(png, levels, top - DYNAMIC_RANGE, top, cmap="gray_r", origin="lower", metadata=metadata)
    example.audio = data_uri("audio/wav", pcm_wav(samples, rate))
    example.spectrogram = data_uri("image/png", png.getvalue())
    example.extent = f"spectrogram of 0 to {len(samples) / rate:.2f} s, 0 to {rate / 2000:g} kHz"
