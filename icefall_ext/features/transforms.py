"""This module applies a model's tandem network, CMVN, deltas, splicing and projection."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from icefall_ext.data.data_dir import groups_of
from icefall_ext.data.utterance import Utterance
from icefall_ext.features.deltas import add_deltas
from icefall_ext.features.tandem import Tandem
from icefall_ext.kernels.jit import kernel
from icefall_ext.kernels.ragged import Ragged

VARIANCE_FLOOR = 1e-10
NOISE_CONDITIONS = ("noise", "snr")


@dataclass(frozen=True)
class FeaturePipeline:
    cmvn: str = "none"  # speaker, utterance or none
    norm_vars: bool = False
    delta_windows: tuple[int, ...] = ()
    splice: tuple[int, int] = (0, 0)  # frames to the left and right
    matrix: np.ndarray | None = None  # (output, input), such as LDA and MLLT
    tandem: Tandem | None = None  # applied first; its outputs get no deltas

    @property
    def _tandem_dims(self) -> tuple[int, int]:
        return self.tandem.dims if self.tandem else (0, 0)

    def output_dim(self, stored_dim: int) -> int:
        if self.matrix is not None:
            return len(self.matrix)
        taken, given = self._tandem_dims
        frame = given + (stored_dim - taken) * (1 + len(self.delta_windows))
        return frame * (1 + sum(self.splice))

    def stored_dim(self, output_dim: int) -> int:
        taken, given = self._tandem_dims
        width = output_dim if self.matrix is None else int(self.matrix.shape[1])
        return taken + (width // (1 + sum(self.splice)) - given) // (1 + len(self.delta_windows))

    def to_stored(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """Return the pipeline's part of model.json and of model.npz."""
        settings = dict(vars(self))
        matrix, tandem = settings.pop("matrix"), settings.pop("tandem")
        arrays = {} if matrix is None else {"matrix": matrix}
        return settings, arrays | (tandem.to_arrays() if tandem else {})

    @classmethod
    def from_stored(
        cls, settings: dict[str, Any], arrays: dict[str, np.ndarray]
    ) -> "FeaturePipeline":
        given: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in settings.items()
        }
        if "tandem.hidden" in arrays:
            given["tandem"] = Tandem.from_arrays(arrays)
        return cls(**given, matrix=arrays.get("matrix"))

    def apply(self, features: Ragged, moments: np.ndarray | None = None) -> Ragged:
        """Transform features. CMVN uses the ``moments`` of each item's speaker, or else its own."""
        if self.tandem:
            features = self.tandem(features)
        if self.cmvn != "none":
            moments = moments_of(features) if moments is None else moments
            features = normalise(features, moments, self.norm_vars)
        if self.delta_windows:
            features = add_deltas(features, self.delta_windows, self._tandem_dims[1])
        if any(self.splice):
            spliced = _splice(features.values, features.offsets, *self.splice)
            features = features.with_values(spliced)
        if self.matrix is not None:
            features = features.with_values(features.values @ self.matrix.T.astype(np.float32))
        return features


def transform_groups(utterances: Sequence[Utterance], fields: Sequence[str]) -> np.ndarray:
    """Number the groups of utterances that share a mean or an fMLLR transform.

    A group never spans noises or SNRs, so it is the same whether or not a data set pools those.
    """
    others = [name for name in fields if name not in NOISE_CONDITIONS]
    groups = groups_of(utterances, others)[0] if others else [0] * len(utterances)
    keys = [
        (group, *map(utterance.conditions.get, NOISE_CONDITIONS))
        for group, utterance in zip(groups, utterances, strict=True)
    ]
    numbers = {key: number for number, key in enumerate(dict.fromkeys(keys))}
    return np.array([numbers[key] for key in keys])


def moments_of(features: Ragged) -> np.ndarray:
    """Return Kaldi's CMVN statistics, (items, 2, dim + 1): sums and count, then squares and 0."""
    return _moments(features.values, features.offsets)


def normalise(features: Ragged, moments: np.ndarray, variance: bool) -> Ragged:
    counts = np.maximum(moments[:, 0, -1:], 1)
    means = moments[:, 0, :-1] / counts
    values = features.values - np.repeat(means.astype(np.float32), features.lengths, axis=0)
    if variance:
        spread = np.sqrt(np.maximum(moments[:, 1, :-1] / counts - means**2, VARIANCE_FLOOR))
        values /= np.repeat(spread.astype(np.float32), features.lengths, axis=0)
    return features.with_values(values)


@kernel
def _moments(values: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    dim = values.shape[1]
    out = np.zeros((len(offsets) - 1, 2, dim + 1))
    for item in range(len(out)):
        out[item, 0, dim] = offsets[item + 1] - offsets[item]
        for t in range(offsets[item], offsets[item + 1]):
            frame = values[t]
            for d in range(dim):
                out[item, 0, d] += frame[d]
                out[item, 1, d] += np.float64(frame[d]) ** 2
    return out


@kernel
def _splice(values: np.ndarray, offsets: np.ndarray, left: int, right: int) -> np.ndarray:
    dim = values.shape[1]
    out = np.empty((len(values), left + 1 + right, dim), np.float32)
    for item in range(len(offsets) - 1):
        start, end = offsets[item], offsets[item + 1]
        for t in range(start, end):
            for k in range(left + 1 + right):
                source, target = values[min(max(t + k - left, start), end - 1)], out[t, k]
                for d in range(dim):
                    target[d] = source[d]
    return out.reshape(len(values), (left + 1 + right) * dim)
