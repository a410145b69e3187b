"""A tandem uses a phone classifier's outputs as features (Hermansky, Ellis and Sharma 2000)."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from icefall_ext.features.deltas import add_deltas
from icefall_ext.kernels.jit import kernel
from icefall_ext.kernels.ragged import Ragged

BLOCK = 256  # frames at a time, so that the hidden layer stays in the cache
LEAST_VARIANCE = 0.01  # as a share of the training data's


@dataclass(frozen=True)
class NetworkInput:
    """The network's input is normalised online, and then gets deltas."""

    mean: np.ndarray  # (inputs,) of the training data, from which each utterance starts
    variance: np.ndarray
    forgetting: np.ndarray  # () the weight of a new frame in both
    delta_windows: np.ndarray

    def __call__(self, features: Ragged) -> Ragged:
        values = np.ascontiguousarray(features.values[:, : len(self.mean)])
        normalised = _normalise_online(
            values, features.offsets, self.mean, self.variance, np.float32(self.forgetting)
        )
        return add_deltas(features.with_values(normalised), self.delta_windows.tolist())


@dataclass(frozen=True)
class Perceptron:
    """This network has one hidden layer of rectifiers, and returns logits. All is float32."""

    hidden: np.ndarray  # (inputs, units)
    hidden_bias: np.ndarray
    output: np.ndarray  # (units, outputs)
    output_bias: np.ndarray

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        out = np.empty((len(inputs), len(self.output_bias)), np.float32)
        for first in range(0, len(inputs), BLOCK):
            block = slice(first, first + BLOCK)
            units = inputs[block] @ self.hidden
            units += self.hidden_bias
            np.matmul(np.maximum(units, 0, out=units), self.output, out=out[block])
        return out + self.output_bias


@dataclass(frozen=True)
class Tandem:
    """A tandem replaces the first columns of the features. Any others stay as they are."""

    input: NetworkInput
    network: Perceptron
    softening: np.ndarray  # the temperature of the softmax, and the floor added to its posteriors
    components: np.ndarray  # (classes, dim) float32: the PCA, the largest component first

    @property
    def dims(self) -> tuple[int, int]:
        """Return how many columns the tandem takes, and how many it gives."""
        return len(self.input.mean), self.components.shape[1]

    def log_posteriors(self, inputs: np.ndarray) -> np.ndarray:
        """Return (frames, classes) log posteriors, floored as noise changes the smallest most."""
        temperature, floor = self.softening.astype(np.float32)
        return np.log(softmax(self.network(inputs) / temperature) + floor)

    def __call__(self, features: Ragged) -> Ragged:
        outputs = self.log_posteriors(self.input(features).values) @ self.components
        return features.with_values(np.hstack([outputs, features.values[:, self.dims[0] :]]))

    def first(self, dim: int) -> "Tandem":
        return replace(self, components=np.ascontiguousarray(self.components[:, :dim]))

    def to_arrays(self) -> dict[str, np.ndarray]:
        own = {"softening": self.softening, "components": self.components}
        return {f"tandem.{k}": v for k, v in (vars(self.input) | vars(self.network) | own).items()}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> "Tandem":
        def read(part: type) -> Any:
            return part(*(arrays[f"tandem.{field.name}"] for field in fields(part)))

        softening, components = arrays["tandem.softening"], arrays["tandem.components"]
        return cls(read(NetworkInput), read(Perceptron), softening, components)


def softmax(outputs: np.ndarray) -> np.ndarray:
    """Return the softmax of each row. No value is subnormal, as that would be slow."""
    shares = np.exp(np.maximum(outputs - outputs.max(axis=1, keepdims=True), -30))
    return shares / shares.sum(axis=1, keepdims=True)


@kernel
def _normalise_online(
    values: np.ndarray,
    offsets: np.ndarray,
    first_mean: np.ndarray,
    first_variance: np.ndarray,
    forgetting: np.float32,
) -> np.ndarray:
    out = np.empty_like(values)
    floor = first_variance * np.float32(LEAST_VARIANCE)
    for item in range(len(offsets) - 1):
        mean, variance = first_mean.copy(), first_variance.copy()
        for t in range(offsets[item], offsets[item + 1]):
            x, y = values[t], out[t]
            for d in range(len(mean)):
                mean[d] += forgetting * (x[d] - mean[d])
                gap = x[d] - mean[d]
                variance[d] = max(variance[d] + forgetting * (gap * gap - variance[d]), floor[d])
                y[d] = gap / np.sqrt(variance[d])
    return out
