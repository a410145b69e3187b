"""Make a multi-condition training set in the Challenge's kinds of masker, without its test sets."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise, product
from pathlib import Path

import numpy as np

from icefall_ext.audio.options import MixingOptions
from icefall_ext.audio.wav import float_wav
from icefall_ext.corpora.consonant_challenge.layout import SETS
from icefall_ext.data.loading import FULL_SCALE, load_samples
from icefall_ext.data.maskers import FOLDER, Masker, Maskers
from icefall_ext.data.noisy_copies import NoisyCopies
from icefall_ext.data.speech_times import parse_spans
from icefall_ext.data.stimuli import WavFolder
from icefall_ext.data.utterance import Utterance
from icefall_ext.pipeline import console

FACTORY = "factory"
# The other maskers are made from speech: their kind, and their number of talkers.
FROM_SPEECH = {
    "competing_talker": ("talker", 1),
    "babble8": ("babble", 8),
    "speech_shaped": ("speech-shaped", 1),
    "speech_modulated": ("modulated", 1),
    "babble3": ("babble", 3),
}
MARGIN, FADE, SHORTEST = 0.03, 0.01, 0.1  # seconds: from the speech, of a joint, and of a piece


def multi_condition(
    train: Sequence[Utterance],
    dev: Sequence[Utterance],
    steps: Sequence[float],
    seed: int,
    folders: tuple[Path, Path],
) -> list[Utterance]:
    """Return each token in quiet and in each masker, at each of ``steps`` dB above its set's SNR.

    The maskers are written into the first of ``folders``, which will move to the second.
    """
    copies, rate = list(train), train[0].audio.rate
    speakers = {utterance.speaker for utterance in train}
    noisy_sets = [SETS[number] for number in SETS if number > 1]
    for (turn, step), (name, usual) in product(enumerate(dict.fromkeys(steps)), noisy_sets):
        snr = f"{float(usual) + step:g}"
        kind, talkers = FROM_SPEECH.get(name, ("", 1))
        options = MixingOptions("overlap", talkers=talkers, channel="sum", seed=seed + turn)
        out, dest = (folder / FOLDER / f"{name}_{snr}" for folder in folders)
        out.mkdir(parents=True)
        maker = Maskers(rate, options, "all", out, dest)
        maskers = maker.generated(kind, train, speakers) if kind else _factory(dev, maker)
        if maskers:
            copier = NoisyCopies(name, {rate: maskers}, [snr], options, ())
            copies += copier.of(train, WavFolder(*folders))
    return sorted(copies, key=lambda copy: copy.id)


def _factory(dev: Sequence[Utterance], maker: Maskers) -> list[Masker]:
    """Join the factory noise that lies before and after the speech of the development tokens."""
    pieces = [
        piece for u in dev if u.conditions.get("noise") == FACTORY for piece in _around_speech(u)
    ]
    if not pieces:
        console.warn("no development token has factory noise and offsets, so training has none.")
        return []
    overlap = round(FADE * maker.rate)
    fade = np.sin(np.linspace(0, np.pi / 2, overlap))  # Two of these keep the power constant.
    parts = [pieces[0][:-overlap]]
    for before, piece in pairwise(pieces):
        parts += [before[-overlap:] * fade[::-1] + piece[:overlap] * fade, piece[overlap:-overlap]]
    path = maker.out / f"{FACTORY}.wav"
    path.write_bytes(float_wav(np.concatenate(parts) / FULL_SCALE, maker.rate))
    (masker,) = maker.recorded([path])
    is_copy = masker.path != masker.current_path
    return [masker if is_copy else masker._replace(path=str(maker.dest.resolve() / path.name))]


def _around_speech(token: Utterance) -> Iterator[np.ndarray]:
    if "speech" not in token.conditions:
        return
    samples, rate = load_samples(replace(token, start=0.0, duration=None), "sum"), token.audio.rate
    spans, first = parse_spans(token.conditions["speech"], rate, len(samples)), token.start * rate
    start, end = (round(first + n) for n in (spans[0][0], spans[-1][1]))
    margin = round(MARGIN * rate)
    for piece in (samples[: max(start - margin, 0)], samples[end + margin :]):
        if len(piece) >= SHORTEST * rate:
            yield piece
