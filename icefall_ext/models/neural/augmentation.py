"""This module augments log mel spectrograms with another voice, another channel, and noise.

It works on stored features, so an epoch reads no audio. Arrays are (batch, frames, bands).
"""

from collections.abc import Callable

import numpy as np

from icefall_ext.features.front_ends import Fbank, band_limits
from icefall_ext.features.index import FeatureKind
from icefall_ext.features.spectrum import hertz_to_mel, mel_points
from icefall_ext.kernels.ragged import Ragged
from icefall_ext.models.neural.options import Augmentation

NATS_PER_DB = np.log(10) / 10
WHITE_SECONDS = 60
BABBLE_TALKERS = 5
QUIET_SHARE = 0.3  # of an utterance's frames, taken to be its background
Rng = np.random.Generator


def warpings(kind: FeatureKind, factors: np.ndarray) -> np.ndarray:
    """Return (factors, bands, bands) matrices that read each band at its warped frequency."""
    bank = Fbank(**kind.options)
    count, limits = bank.num_mel_bins, band_limits(bank.low_freq, bank.high_freq, kind.sample_rate)
    centres = mel_points(*limits, count + 2)[1:-1]
    mels = hertz_to_mel(centres)
    places = (hertz_to_mel(centres * factors[:, None]) - mels[0]) / (mels[1] - mels[0])
    distances = np.abs(np.clip(places, 0, count - 1)[..., None, :] - np.arange(count)[:, None])
    return np.asarray(np.maximum(1 - distances, 0), np.float32)


def _smooth(rng: Rng, leading: tuple[int, ...], count: int, knots: int) -> np.ndarray:
    """Return (*leading, count) values that interpolate linearly between standard normal knots."""
    values = rng.standard_normal((*leading, knots + 1), np.float32)
    places = np.linspace(0, knots, count, endpoint=False, dtype=np.float32)
    below = places.astype(int)
    share = places - below.astype(np.float32)
    return np.asarray(values[..., below] * (1 - share) + values[..., below + 1] * share)


def _unit(power: np.ndarray) -> np.ndarray:
    return np.asarray(power / power.mean(axis=(-2, -1), keepdims=True))


def _stretches(rng: Rng, source: np.ndarray, batch: int, frames: int) -> np.ndarray:
    rows = rng.integers(len(source), size=(batch, 1)) + np.arange(frames)
    return np.asarray(source[rows % len(source)])


class SpectralAugmenter:
    """``speech`` is a sample of the training utterances, and ``noise`` the user's recordings."""

    def __init__(
        self, kind: FeatureKind, speech: Ragged, noise: Ragged | None, options: Augmentation
    ) -> None:
        self._options, self._kind = options, kind
        bank, rate = Fbank(**kind.options), kind.sample_rate
        self._shift, self._bands = kind.frame_shift, bank.num_mel_bins
        hiss = np.random.default_rng(0).normal(0, 1000, (2, WHITE_SECONDS * rate))
        white, other, both = map(np.exp, bank.extractor(rate)(Ragged.of([*hiss, hiss.sum(0)])))
        self._white = white / white.mean(axis=0)
        # Twice the cosine of the phase between two unrelated sounds, as each band averages it.
        self._phases = np.maximum((both - white - other) / np.sqrt(white * other), -1.99)
        powers = [_unit(np.exp(matrix)) for matrix in speech]
        # Played backwards, the talkers of the babble say no word of the task.
        self._speech = np.concatenate(powers)[::-1].copy()
        self._spectrum = self._speech.mean(axis=0)
        self._backgrounds = Ragged.of([_background(power) for power in powers])
        self._makers: list[Callable[[Rng, int, int], np.ndarray]] = [
            *[self._synthetic] * 3,
            self._babble,
            self._background,
        ]
        if noise:
            self._recorded = np.concatenate([_unit(np.exp(m)) for m in noise if len(m)])
            self._makers += [self._recording] * len(self._makers)

    def __call__(self, features: np.ndarray, lengths: np.ndarray, rng: Rng) -> np.ndarray:
        options, (batch, frames, _) = self._options, features.shape
        factors = (1 + options.warp) ** rng.uniform(-1, 1, batch)
        power = np.exp(features @ warpings(self._kind, factors))
        noisy = np.flatnonzero(rng.random(batch) < options.noise_share)
        chosen = rng.integers(len(self._makers), size=len(noisy))
        for number in np.unique(chosen):
            items = noisy[chosen == number]
            noise = self._makers[number](rng, len(items), frames)
            snrs = rng.uniform(options.least_snr, options.most_snr, len(items))
            levels = np.array([power[item, : lengths[item]].mean() for item in items])
            gains = (levels / 10 ** (snrs / 10)).astype(np.float32)
            noise = _unit(noise * self._response(rng, len(items), 4)) * gains[:, None, None]
            phases = _stretches(rng, self._phases, len(items), frames)
            power[items] += noise + phases * np.sqrt(power[items]) * np.sqrt(noise)
        return np.asarray(np.log(power * self._response(rng, batch, options.colour)))

    def _response(self, rng: Rng, batch: int, decibels: float, knots: int = 4) -> np.ndarray:
        curves = _smooth(rng, (batch, 1), self._bands, knots)
        return np.asarray(np.exp(curves * np.float32(decibels * NATS_PER_DB)))

    def _synthetic(self, rng: Rng, batch: int, frames: int) -> np.ndarray:
        """Return coloured noise whose level and spectrum wander, now and then with a clatter."""
        seconds, bands = frames * self._shift, self._bands
        spectra = self._spectrum ** rng.uniform(0, 1, (batch, 1, 1)).astype(np.float32)
        spectra = spectra * self._response(rng, batch, 6, int(rng.integers(2, 16)))
        courses = _smooth(rng, (batch, 3), frames, 1 + int(seconds * rng.uniform(1, 12)))
        shapes = _smooth(rng, (batch, 3), bands, int(rng.integers(1, 12)))
        depths = rng.uniform(0, 0.8, (batch, 1, 1)).astype(np.float32)
        steady = _unit(spectra * np.exp(courses.transpose(0, 2, 1) @ shapes * depths))
        since = (np.arange(frames) - rng.integers(frames, size=(batch, 4, 1))) * self._shift
        decays = np.exp(-np.abs(since) / rng.uniform(0.01, 0.06, (batch, 4, 1))) * (since >= 0)
        strengths = rng.exponential(10, (batch, 4, 1)) * (rng.random((batch, 1, 1)) < 0.3)
        rings = np.exp(1.5 * _smooth(rng, (batch, 4), bands, int(rng.integers(2, 20))))
        rings /= rings.mean(axis=-1, keepdims=True)
        clatter = (decays * strengths).astype(np.float32).transpose(0, 2, 1) @ rings
        return np.asarray((steady + clatter) * _stretches(rng, self._white, batch, frames))

    def _babble(self, rng: Rng, batch: int, frames: int) -> np.ndarray:
        talkers = _stretches(rng, self._speech, batch * BABBLE_TALKERS, frames)
        return np.asarray(talkers.reshape(batch, BABBLE_TALKERS, frames, -1).sum(axis=1))

    def _background(self, rng: Rng, batch: int, frames: int) -> np.ndarray:
        """Return the pauses of other utterances, repeated to the given length."""
        pauses = self._backgrounds.take(rng.integers(len(self._backgrounds), size=batch))
        rows = (rng.integers(1000, size=(batch, 1)) + np.arange(frames)) % pauses.lengths[:, None]
        return np.asarray(pauses.values[pauses.offsets[:-1, None] + rows])

    def _recording(self, rng: Rng, batch: int, frames: int) -> np.ndarray:
        return _stretches(rng, self._recorded, batch, frames)


def _background(power: np.ndarray) -> np.ndarray:
    loudness = power.sum(axis=1)
    return np.asarray(power[loudness <= np.quantile(loudness, QUIET_SHARE)])


def spec_augment_mask(
    shape: tuple[int, ...], shift: float, options: Augmentation, rng: Rng
) -> np.ndarray:
    """Return SpecAugment's mask, which is false in two bands and in one stretch of each second."""
    batch, frames, bands = shape

    def unmasked(count: int, masks: int, widest: float) -> np.ndarray:
        distances = np.abs(np.arange(count) - rng.uniform(0, count, (batch, masks, 1)))
        return np.asarray((distances >= rng.uniform(0, widest / 2, (batch, masks, 1))).all(axis=1))

    # Whole seconds at a time, so that the cost does not grow with the square of the length.
    second = round(1 / shift)
    times = [unmasked(second, 1, options.time_mask / shift) for _ in range(-(-frames // second))]
    in_time = np.hstack(times)[:, :frames, None]
    return np.asarray(in_time & unmasked(bands, 2, options.band_mask * bands)[:, None])
