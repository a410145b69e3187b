"""The learned linear map from features to log spectral envelopes (Meyer 2009, section 3.2.2)."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import numpy as np
from scipy.ndimage import convolve1d

from icefall_ext.audio.filters import fitted, resampled
from icefall_ext.audio.vocoder import Stft
from icefall_ext.data.loading import anchor_paths, load_samples
from icefall_ext.data.utterance import Utterance
from icefall_ext.features.front_ends import FRONT_ENDS, Framed, Wi007
from icefall_ext.features.index import FeatureKind
from icefall_ext.features.store import FeatureStore
from icefall_ext.listening.options import INVERSE_FILES
from icefall_ext.pipeline.arrays import read_arrays, write_arrays
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.executor import Executor, split_by_size
from icefall_ext.pipeline.files import read_versioned, write_json

FORMAT_VERSION = 1
BATCH_FRAMES = 4000
SMOOTHING = 60.0  # Hz to each side. Less biases the level, and more blurs the narrow mel bands
POWER_FLOOR = 1e-3  # in 16-bit steps squared, well below rounding noise
LOUDEST = 30.0  # log power far beyond full scale, so that no features overflow
DECIBELS = 10 / np.log(10)  # per unit of log power
Batch = list[tuple[Utterance, np.ndarray]]  # with features


class Framing:
    """The places in the signal of the frames of a kind of features."""

    def __init__(self, kind: FeatureKind) -> None:
        known = [n for n, made in FRONT_ENDS.items() if issubclass(made, Framed | Wi007)]
        if kind.front_end not in known:
            raise UserError(
                f"the front end {kind.front_end} cannot be resynthesised. Use {', '.join(known)}."
            )
        shift = round(kind.frame_shift * kind.sample_rate)
        length = int(kind.options.get("frame_length", Framed.frame_length) * kind.sample_rate / 1e3)
        snipped = kind.options.get("snip_edges", True)
        width = max(length, 2 * shift)
        self.rate, self.stft = kind.sample_rate, Stft(width, shift)
        # The STFT's first window starts so many samples before the signal.
        self.lead = width // 2 - (length if snipped else shift) // 2
        # A signal of up to frames * shift + reach samples has that many frames.
        self.reach = length - 1 if snipped else (shift - 1) // 2
        self.front_end = FRONT_ENDS[kind.front_end](**kind.options)

    def envelopes(self, samples: np.ndarray, frames: int) -> np.ndarray:
        """Return smoothed power spectra (frames, bins)."""
        aligned = fitted(np.pad(samples, (self.lead, 0)), self.stft.span(frames))
        kernel = np.hanning(2 * round(SMOOTHING * self.stft.size / self.rate) + 3)
        power = np.abs(self.stft(aligned)) ** 2
        return np.asarray(convolve1d(power, kernel / kernel.sum(), mode="mirror"))


class Batches(Sequence):
    """Utterances with their features, which are read as each batch is asked for."""

    def __init__(self, utterances: Sequence[Utterance], store: FeatureStore) -> None:
        self._utterances, self._store = utterances, store
        self._runs = split_by_size(store.lengths.tolist(), BATCH_FRAMES)

    def __len__(self) -> int:
        return len(self._runs)

    def __getitem__(self, number: int) -> Batch:  # type: ignore[override]
        run = self._runs[number]
        return list(zip((self._utterances[i] for i in run), self._store.read(run), strict=True))


@dataclass(frozen=True)
class Inverse:
    kind: FeatureKind
    weights: np.ndarray  # (features + 1, bins); the last row is the bias
    error: float  # RMS in dB, on the training frames

    def magnitudes(self, features: np.ndarray) -> np.ndarray:
        """Return the envelopes (frames, bins) of features (frames, dim), on the 16-bit scale."""
        log_power = features @ self.weights[:-1] + self.weights[-1]
        return np.asarray(np.exp(np.minimum(log_power, LOUDEST) / 2), np.float32)

    def require_fitting(self, store: FeatureStore, model: Path, data: Path) -> None:
        self.kind.require_same(store.kind, model, data)
        Framing(store.kind)  # refuses other tools' features, which that comparison lets pass

    def write(self, directory: Path) -> None:
        description = {"features": asdict(self.kind), "error": self.error}
        write_json(directory / INVERSE_FILES[0], {"format_version": FORMAT_VERSION, **description})
        write_arrays(directory / INVERSE_FILES[1], {"weights": self.weights})

    @classmethod
    def read(cls, directory: Path) -> "Inverse":
        remedy = "Run steps/train_resynthesis.sh."
        stored = read_versioned(directory / INVERSE_FILES[0], "inverse", FORMAT_VERSION, remedy)
        weights = read_arrays(directory / INVERSE_FILES[1])["weights"]
        return cls(FeatureKind(**stored["features"]), weights, stored["error"])


def train_inverse(
    utterances: Sequence[Utterance], store: FeatureStore, channel: str, executor: Executor
) -> Inverse:
    """Fit the map by least squares, which is where training a linear network converges."""
    framing = Framing(store.kind)
    if not executor.is_local:
        anchor_paths(utterances)
    work = partial(_moments, framing, channel, store.dim)
    inputs, cross, squares = work([])
    for part in executor.map(work, Batches(utterances, store), "envelopes"):
        inputs, cross, squares = inputs + part[0], cross + part[1], squares + part[2]
    frames = inputs[-1, -1]
    if frames < 10 * store.dim:
        raise UserError(f"{frames:.0f} frames of sound are too few to learn from. Give more data.")
    weights = np.linalg.lstsq(inputs, cross, rcond=1e-12)[0]
    residual = max(squares - np.sum(weights * cross), 0) / frames / weights.shape[1]
    return Inverse(store.kind, weights.astype(np.float32), float(DECIBELS * np.sqrt(residual)))


def _moments(
    framing: Framing, channel: str, dim: int, batch: Batch
) -> tuple[np.ndarray, np.ndarray, float]:
    """Return X'X, X'Y and the sum of Y's squares, for features X and log power spectra Y."""
    xs, ys = [np.empty((0, dim))], [np.empty((0, framing.stft.size // 2 + 1))]
    for utterance, features in batch:
        if not len(features):
            continue
        try:
            samples = load_samples(utterance, channel)
        except UserError as error:
            raise UserError(f"{utterance.id}: {error}") from None
        samples = resampled(samples, utterance.audio.rate, framing.rate)
        power = framing.envelopes(samples, len(features))
        # In digital silence features rest on their floors, far off the line that speech follows.
        sounding = power.mean(axis=1) > POWER_FLOOR
        xs.append(features[sounding])
        ys.append(np.log(power[sounding] + POWER_FLOOR))
    x, y = np.pad(np.vstack(xs), ((0, 0), (0, 1)), constant_values=1), np.vstack(ys)
    return x.T @ x, x.T @ y, float(np.sum(y * y))
