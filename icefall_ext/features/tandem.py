"""A phone classifier's outputs as features: the tandem of Hermansky, Ellis and Sharma (2000)."""

from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from icefall_ext.features.index import FeatureKind
from icefall_ext.features.transforms import FeaturePipeline
from icefall_ext.kernels.jit import kernel
from icefall_ext.kernels.ragged import Ragged
from icefall_ext.pipeline.arrays import read_arrays
from icefall_ext.pipeline.files import read_versioned

FORMAT_VERSION = 1
BLOCK = 256  # frames at a time, so that the hidden layer stays in the cache
LEAST_VARIANCE = 0.01  # as a share of the training data's


@dataclass(frozen=True)
class NetworkInput:
    """Online normalisation, then deltas."""

    mean: np.ndarray  # (inputs,) of the training data, from which each utterance starts
    variance: np.ndarray
    forgetting: np.ndarray  # () the weight of a new frame in both
    delta_windows: np.ndarray

    def __call__(self, features: Ragged) -> Ragged:
        values = np.ascontiguousarray(features.values[:, : len(self.mean)])
        normalised = _normalise_online(
            values, features.offsets, self.mean, self.variance, np.float32(self.forgetting)
        )
        deltas = FeaturePipeline(delta_windows=tuple(self.delta_windows.tolist()))
        return deltas.apply(features.with_values(normalised))


@dataclass(frozen=True)
class Perceptron:
    """One hidden layer of rectifiers. The outputs are those before the softmax. All float32."""

    hidden: np.ndarray  # (inputs, units)
    hidden_bias: np.ndarray
    output: np.ndarray  # (units, outputs)
    output_bias: np.ndarray

    def activations(self, inputs: np.ndarray) -> np.ndarray:
        units = inputs @ self.hidden
        units += self.hidden_bias
        return np.maximum(units, 0, out=units)

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        out = np.empty((len(inputs), len(self.output_bias)), np.float32)
        for first in range(0, len(inputs), BLOCK):
            block = slice(first, first + BLOCK)
            np.matmul(self.activations(inputs[block]), self.output, out=out[block])
        return out + self.output_bias


@dataclass(frozen=True)
class Tandem:
    """Replaces the first columns of the features. Any others, a second stream, stay as they are."""

    input: NetworkInput
    network: Perceptron  # with the PCA in its last layer, the largest component first

    @property
    def added_dim(self) -> int:
        return len(self.network.output_bias) - len(self.input.mean)

    def __call__(self, features: Ragged) -> Ragged:
        outputs = self.network(self.input(features).values)
        return features.with_values(
            np.hstack([outputs, features.values[:, len(self.input.mean) :]])
        )

    def first(self, components: int) -> "Tandem":
        hidden, hidden_bias, output, output_bias = vars(self.network).values()
        kept = np.ascontiguousarray(output[:, :components]), output_bias[:components]
        return Tandem(self.input, Perceptron(hidden, hidden_bias, *kept))

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {f"tandem.{k}": v for k, v in (vars(self.input) | vars(self.network)).items()}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> "Tandem":
        def values(part: type) -> list[np.ndarray]:
            return [arrays[f"tandem.{field.name}"] for field in fields(part)]

        return cls(NetworkInput(*values(NetworkInput)), Perceptron(*values(Perceptron)))


def read_tandem(directory: Path) -> tuple[Tandem, FeatureKind]:
    """A network's directory, and the features that it takes."""
    remedy = "Run steps/train_tandem.sh."
    stored = read_versioned(directory / "tandem.json", "tandem network", FORMAT_VERSION, remedy)
    arrays = read_arrays(directory / "tandem.npz")
    return Tandem.from_arrays(arrays), FeatureKind(**stored["features"])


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
