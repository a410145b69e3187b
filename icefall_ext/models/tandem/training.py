"""This module trains a tandem network to classify phones, and then a PCA of its outputs."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from torch.nn.functional import cross_entropy
from torch.optim import AdamW
from torch.optim.lr_scheduler import LambdaLR

from icefall_ext.features.dataset import Dataset, Frames
from icefall_ext.features.tandem import NetworkInput, Perceptron, Tandem
from icefall_ext.features.transforms import FeaturePipeline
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


def train_network(
    dataset: Dataset, ctm: Path, options: TandemOptions
) -> tuple[Tandem, dict[str, Any]]:
    """Return the trained network, and the facts about it that go into tandem.json."""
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
    labelled = classes.with_values(sampled(classes, options.max_frames, rng).values != UNLABELLED)
    inputs, targets = _labelled_inputs(frames, prepare, labelled), classes.values[labelled.values]
    torch.set_flush_denormal(True)  # subnormal gradients and moments would slow every update
    try:
        network = _trained(inputs, targets, len(names), options, rng)
    finally:
        torch.set_flush_denormal(False)
    some = rng.permutation(len(targets))[:MEASURED_FRAMES]
    softening = np.array([options.temperature, options.posterior_floor])
    tandem = Tandem(prepare, network, softening, np.eye(len(names), dtype=np.float32))
    outputs = tandem.log_posteriors(inputs[some])
    facts = {
        "classes": names,
        "frames": len(targets),
        "training_accuracy": float(100 * np.mean(outputs.argmax(axis=1) == targets[some])),
    }
    return replace(tandem, components=_principal_components(outputs)), facts


def _labelled_inputs(frames: Frames, prepare: NetworkInput, labelled: Ragged) -> np.ndarray:
    """Return the network's (frames, dim) float32 inputs for the frames of a mask."""
    dim, filled = frames.dim * (1 + len(prepare.delta_windows)), 0
    inputs = np.empty((labelled.values.sum(), dim), np.float32)
    for part in frames.map(lambda s: prepare(frames[s]).values[labelled.part(s).values]):
        inputs[filled : filled + len(part)] = part
        filled += len(part)
    return inputs


def _trained(
    inputs: np.ndarray, targets: np.ndarray, classes: int, options: TandemOptions, rng: Generator
) -> Perceptron:
    """Train by AdamW (Loshchilov and Hutter 2019), at a rate that falls linearly to zero."""
    (count, dim), units = inputs.shape, options.hidden_units
    network = Perceptron(
        rng.standard_normal((dim, units), np.float32) / np.float32(np.sqrt(dim)),
        np.zeros(units, np.float32),
        rng.standard_normal((units, classes), np.float32) / np.float32(np.sqrt(units)),
        np.zeros(classes, np.float32),
    )
    # The tensors share the arrays' memory, so the optimiser updates the network in place.
    parameters = [torch.from_numpy(array).requires_grad_() for array in vars(network).values()]
    hidden, hidden_bias, output, output_bias = parameters
    batches = math.ceil(count / BATCH)
    epochs = max(options.num_epochs, math.ceil(FEWEST_UPDATES / batches))
    optimiser = AdamW(parameters, options.learning_rate, weight_decay=options.weight_decay)
    schedule = LambdaLR(optimiser, lambda step: 1 - step / (epochs * batches))
    for epoch in console.progress(range(epochs), epochs, "training"):
        losses = []
        for rows in np.array_split(rng.permutation(count), batches):
            activations = (torch.from_numpy(inputs[rows]) @ hidden + hidden_bias).relu()
            logits = activations @ output + output_bias
            loss = cross_entropy(logits, torch.from_numpy(targets[rows]))
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
            losses.append(loss.item())
        console.log(f"epoch {epoch + 1}: cross-entropy {np.mean(losses):.4f}")
    return network


def _principal_components(values: np.ndarray) -> np.ndarray:
    """Return the principal components of (frames, dim) values as columns, the largest first."""
    directions = np.linalg.eigh(np.cov(values.T))[1].T[::-1]
    return np.ascontiguousarray(with_fixed_signs(directions).T, np.float32)
