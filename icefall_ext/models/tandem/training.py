"""A tandem network's training: phone classification by cross-entropy, then a PCA."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from icefall_ext.features.dataset import Dataset, Frames
from icefall_ext.features.tandem import NetworkInput, Perceptron, Tandem, softmax
from icefall_ext.features.transforms import FeaturePipeline
from icefall_ext.kernels.jit import reducing_kernel
from icefall_ext.kernels.ragged import Ragged
from icefall_ext.models.gmm.mixtures import SMALLEST_VARIANCE, unpack_moments
from icefall_ext.models.gmm.projections import with_fixed_signs
from icefall_ext.models.labels import MOST_CLASSES, UNLABELLED, frame_classes, sampled
from icefall_ext.models.options import TandemOptions
from icefall_ext.models.trainer import global_moments
from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import UserError

BATCH = 256  # frames
FEWEST_UPDATES = 400  # a small corpus gets more epochs
MEASURED_FRAMES = 50_000  # for the PCA and the accuracy
MOMENTUM, SQUARES_MOMENTUM = 0.9, 0.999


class LabelledFrames(NamedTuple):
    inputs: np.ndarray  # (frames, dim) float32
    classes: np.ndarray


def train_network(
    dataset: Dataset, ctm: Path, options: TandemOptions
) -> tuple[Tandem, dict[str, Any]]:
    """The network, and what its directory says about it."""
    rng = np.random.default_rng(options.seed)
    classes, names = frame_classes(ctm, dataset, options.parts)
    if len(names) > MOST_CLASSES:
        raise UserError(f"{ctm} makes {len(names)} classes; the limit is {MOST_CLASSES}.")
    frames = Frames(dataset, FeaturePipeline())
    _, mean, variance = unpack_moments(global_moments(frames))
    prepare = NetworkInput(
        mean.astype(np.float32),
        np.maximum(variance, SMALLEST_VARIANCE).astype(np.float32),
        np.array(min(dataset.kind.frame_shift / options.time_constant, 1.0)),
        np.array(options.delta_windows, int),
    )
    data = _gathered(frames, prepare, sampled(classes, options.max_frames, rng))
    network = _trained(data, len(names), options, rng)
    some = rng.permutation(len(data.classes))[:MEASURED_FRAMES]
    softening = np.array([options.temperature, options.posterior_floor])
    tandem = Tandem(prepare, network, softening, np.eye(len(names), dtype=np.float32))
    outputs = tandem.log_posteriors(data.inputs[some])
    facts = {
        "classes": names,
        "frames": len(data.classes),
        "training_accuracy": float(100 * np.mean(outputs.argmax(axis=1) == data.classes[some])),
    }
    return replace(tandem, components=_principal_components(outputs)), facts


def _gathered(frames: Frames, prepare: NetworkInput, classes: Ragged) -> LabelledFrames:
    labels = classes.values[classes.values != UNLABELLED]
    inputs = np.empty((len(labels), frames.dim * (1 + len(prepare.delta_windows))), np.float32)
    filled = 0
    for part in frames.map(
        lambda shard: prepare(frames[shard]).values[classes.part(shard).values != UNLABELLED]
    ):
        inputs[filled : filled + len(part)] = part
        filled += len(part)
    return LabelledFrames(inputs, labels)


def gradients(network: Perceptron, batch: LabelledFrames) -> tuple[float, Perceptron]:
    """The mean cross-entropy, and its derivatives."""
    units = network.activations(batch.inputs)
    errors = softmax(units @ network.output + network.output_bias)
    right = np.arange(len(errors)), batch.classes
    loss = -float(np.log(errors[right]).mean())
    errors[right] -= 1
    errors /= len(errors)
    inner = errors @ network.output.T
    inner *= units > 0
    return loss, Perceptron(batch.inputs.T @ inner, inner.sum(0), units.T @ errors, errors.sum(0))


def _trained(
    data: LabelledFrames, classes: int, options: TandemOptions, rng: np.random.Generator
) -> Perceptron:
    """By Adam with weight decay (Loshchilov and Hutter 2019), at a rate that falls to zero."""
    (count, dim), units = data.inputs.shape, options.hidden_units
    network = Perceptron(
        rng.standard_normal((dim, units), np.float32) / np.float32(np.sqrt(dim)),
        np.zeros(units, np.float32),
        rng.standard_normal((units, classes), np.float32) / np.float32(np.sqrt(units)),
        np.zeros(classes, np.float32),
    )
    averages = [np.zeros((2, weights.size), np.float32) for weights in vars(network).values()]
    batches = -(-count // BATCH)
    epochs = max(options.num_epochs, -(-FEWEST_UPDATES // batches))
    for epoch in console.progress(range(epochs), epochs, "training"):
        losses = []
        for step, rows in enumerate(
            np.array_split(rng.permutation(count), batches), epoch * batches
        ):
            loss, slopes = gradients(network, LabelledFrames(data.inputs[rows], data.classes[rows]))
            losses.append(loss)
            rate = options.learning_rate * (1 - step / (epochs * batches))
            unbiased = np.sqrt(1 - SQUARES_MOMENTUM ** (step + 1)) / (1 - MOMENTUM ** (step + 1))
            factors = np.float32(rate * unbiased), np.float32(1 - rate * options.weight_decay)
            for weights, slope, own in zip(
                vars(network).values(), vars(slopes).values(), averages, strict=True
            ):
                _adam_step(weights.ravel(), slope.ravel(), own[0], own[1], *factors)
        console.log(f"epoch {epoch + 1}: cross-entropy {np.mean(losses):.4f}")
    return network


@reducing_kernel
def _adam_step(
    weights: np.ndarray,
    slopes: np.ndarray,
    means: np.ndarray,
    squares: np.ndarray,
    rate: np.float32,
    shrinking: np.float32,
) -> None:
    tiny = np.float32(1e-16)  # keeps the averages of an idle unit from turning subnormal
    for n in range(len(weights)):
        slope = slopes[n] + tiny
        means[n] += np.float32(1 - MOMENTUM) * (slope - means[n])
        squares[n] += np.float32(1 - SQUARES_MOMENTUM) * (slope * slope + tiny - squares[n])
        weights[n] = shrinking * weights[n] - rate * means[n] / np.sqrt(squares[n])


def _principal_components(values: np.ndarray) -> np.ndarray:
    """As columns, the largest first."""
    directions = np.linalg.eigh(np.cov(values.T))[1].T[::-1]
    return np.ascontiguousarray(with_fixed_signs(directions).T, np.float32)
