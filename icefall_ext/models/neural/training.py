"""This module trains a network.

Every random choice follows from the seed, the epoch and the micro-batch, and the gradients of
micro-batches are summed in order. So neither the number of jobs nor an interruption changes the
result.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from tensorboardX import SummaryWriter

from icefall_ext.data.folds import held_out_mask
from icefall_ext.features.dataset import Dataset
from icefall_ext.features.transforms import FeaturePipeline
from icefall_ext.kernels.devices import device_named, has_fast_bfloat16
from icefall_ext.kernels.ragged import Ragged
from icefall_ext.models.acoustic import training_stage
from icefall_ext.models.neural.augmentation import SpectralAugmenter, spec_augment_mask
from icefall_ext.models.neural.checkpoints import Checkpoint
from icefall_ext.models.neural.micro_batches import micro_batches_of, padded_length, stretched
from icefall_ext.models.neural.model import NetworkModel
from icefall_ext.models.neural.network import SPECTRAL_STRIDE, Network, PlainFront
from icefall_ext.models.neural.objectives import Objective
from icefall_ext.models.neural.optimiser import Moments
from icefall_ext.models.neural.options import NetworkOptions
from icefall_ext.models.neural.shape import Shape
from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import UserError

STEP_SECONDS = 0.04
COLUMNS = ("steps", "learning_rate", "loss", "held_out_loss")  # losses are per second of speech
EPOCHS = (8, 150)  # unless they are given
WARM_UP = 0.05  # of the training
SAMPLE_VALUES = 6_000_000  # of features held in memory, for noise and for normalisation


class MicroBatch(NamedTuple):
    items: np.ndarray
    lengths: np.ndarray  # in input frames, after the change of tempo
    seed: list[int] | None  # None for no augmentation


def sample_of(dataset: Dataset, items: np.ndarray, rng: np.random.Generator) -> Ragged:
    order = rng.permutation(items)
    count = np.searchsorted(np.cumsum(dataset.lengths[order]) * dataset.store.dim, SAMPLE_VALUES)
    return dataset.store.read(dataset.positions[order[: count + 1]].tolist())


class NetworkTrainer:
    def __init__(
        self, dataset: Dataset, objective: Objective, held_out: float, options: NetworkOptions
    ) -> None:
        self._dataset, self._objective, self._options = dataset, objective, options
        rng, kind = np.random.default_rng(options.seed), dataset.kind
        names = dataset.speakers[1]
        count = min(int(np.ceil(held_out * len(names))), len(names) - 1)
        self._held_out_names = sorted(names[k] for k in rng.permutation(len(names))[:count])
        mask = np.array(held_out_mask(dataset.utterances, self._held_out_names))
        self._training = np.flatnonzero(~mask & (dataset.lengths > 0))
        self._held_out = np.flatnonzero(mask & (dataset.lengths > 0))
        if not len(self._training):
            raise UserError(f"{dataset.directory} leaves nothing to train on. Lower --held-out.")
        hours = dataset.lengths[self._training].sum() * kind.frame_shift / 3600
        self._epochs = options.epochs or int(np.clip(round(options.hours / hours), *EPOCHS))

        spectral = kind.is_spectral
        if options.noise_data and not spectral:
            raise UserError("--noise-data needs the front end fbank, without --use-energy.")
        stride = SPECTRAL_STRIDE if spectral else max(round(STEP_SECONDS / kind.frame_shift), 1)
        self._shape = Shape(
            inputs=dataset.store.dim,
            spectral=spectral,
            stride=stride,
            subframes=max(round(stride * kind.frame_shift / objective.frame_shift), 1),
            outputs=objective.tree.num_pdfs,
            channels=options.channels,
            width=options.width,
            blocks=options.blocks,
        )
        torch.manual_seed(options.seed)
        self._network = Network(self._shape)
        sample = sample_of(dataset, self._training, rng)
        self._augmenter = self._spectral_augmenter(sample, rng) if spectral else None
        if isinstance(front := self._network.front, PlainFront):
            front.mean[:] = torch.from_numpy(sample.values.mean(axis=0))
            front.scale[:] = torch.from_numpy(1 / (sample.values.std(axis=0) + 1e-5))
        self._device = device_named(options.device)
        self._network.to(self._device, memory_format=torch.channels_last)
        self._bf16 = has_fast_bfloat16(self._device)
        self._parameters = list(self._network.parameters())
        precision = torch.bfloat16 if self._bf16 else torch.float32
        # Not the first convolution, the filters of single channels, or the output.
        output = self._network.output.weight
        hidden = [p.ndim > 1 and p.shape[1] > 2 and p is not output for p in self._parameters]
        self._moments = [
            Moments(*pair, precision) for pair in zip(self._parameters, hidden, strict=True)
        ]

    def _spectral_augmenter(self, sample: Ragged, rng: np.random.Generator) -> SpectralAugmenter:
        dataset, noise = self._dataset, None
        if self._options.noise_data:
            recordings = Dataset.read(self._options.noise_data, dataset.executor)
            recordings.require_kind(dataset.kind, dataset.store.dim, dataset.directory)
            noise = sample_of(recordings, np.flatnonzero(recordings.lengths), rng)
        return SpectralAugmenter(dataset.kind, sample, noise, self._options)

    def _micro_batches(self, items: np.ndarray, epoch: int | None) -> list[MicroBatch]:
        """Return shuffled micro-batches, which are augmented if an epoch is given.

        An utterance with too few frames for its transcript is slowed to fit.
        """
        shape, seed = self._shape, [self._options.seed, epoch or 0]
        rng, lengths = np.random.default_rng(seed), self._dataset.lengths
        if epoch is not None:
            lengths = lengths * (1 + self._options.tempo) ** rng.uniform(-1, 1, len(lengths))
        needed = self._objective.least_frames * shape.stride / shape.subframes
        lengths = np.ceil(np.maximum(lengths, needed)).astype(int)
        items = rng.permutation(items)
        order = items[np.argsort(-padded_length(lengths[items], shape.stride), kind="stable")]
        runs = list(micro_batches_of(lengths, order, shape.stride))
        return [
            MicroBatch(runs[k], lengths[runs[k]], None if epoch is None else [*seed, k + 1])
            for k in rng.permutation(len(runs)).tolist()
        ]

    def _loss(self, micro: MicroBatch) -> torch.Tensor:
        dataset, shape, options = self._dataset, self._shape, self._options
        stored = dataset.store.read(dataset.positions[micro.items].tolist())
        count = padded_length(micro.lengths.max(), shape.stride)
        features, masks = stretched(stored, micro.lengths, count), []
        if micro.seed:
            rng = np.random.default_rng(micro.seed)
            if self._augmenter:
                features = self._augmenter(features, micro.lengths, rng)
            feature_mask = spec_augment_mask(features.shape, dataset.kind.frame_shift, options, rng)
            keep = rng.random((shape.blocks + 1, len(stored), 1, shape.width)) >= options.dropout
            masks = [feature_mask, keep / np.float32(1 - options.dropout)]
        tensors = [torch.from_numpy(a).to(self._device) for a in (features, micro.lengths, *masks)]
        with torch.autocast(self._device.type, torch.bfloat16, enabled=self._bf16):
            logits = self._network(*tensors)
        lengths = torch.from_numpy(shape.output_lengths(micro.lengths)).to(self._device)
        return self._objective.loss(logits.float(), lengths, micro.items)

    def _gradients(self, micro: MicroBatch) -> tuple[float, tuple[torch.Tensor, ...]]:
        loss = self._loss(micro)
        if not loss.isfinite():
            raise UserError("the network's loss is no longer finite. Lower --learning-rate.")
        return loss.item(), torch.autograd.grad(loss, self._parameters)

    @torch.no_grad()
    def _held_out_loss(self, micro: MicroBatch) -> float:
        return self._loss(micro).item()

    def _per_second(self, loss: float, micro_batches: list[MicroBatch]) -> float:
        frames = sum(micro.lengths.sum() for micro in micro_batches)
        return float(loss / frames / self._dataset.kind.frame_shift) if frames else np.nan

    def _epoch(self, epoch: int, steps: int, each: Callable[..., Iterator]) -> list[float]:
        """Train for one epoch, and return the values of COLUMNS at its end."""
        options, total = self._options, 0.0
        micro_batches = self._micro_batches(self._training, epoch)
        for start in range(0, len(micro_batches), options.pieces):
            batch = micro_batches[start : start + options.pieces]
            losses, gradients = zip(*each(self._gradients, batch), strict=True)
            total, steps = total + sum(losses), steps + 1
            done = (epoch + (start + len(batch) / 2) / len(micro_batches)) / self._epochs
            rate = options.learning_rate * min(done / WARM_UP, (1 - done) / (1 - WARM_UP))
            update = partial(Moments.update, step=steps, rate=rate, decay=options.weight_decay)
            list(each(update, self._moments, zip(*gradients, strict=True)))
        validation = self._micro_batches(self._held_out, None)
        held_out = self._per_second(sum(each(self._held_out_loss, validation)), validation)
        return [steps, rate, self._per_second(total, micro_batches), held_out]

    def train(self, checkpoint: Checkpoint, events: Path) -> list[list[float]]:
        """Train the network, and return a row of COLUMNS for each epoch."""
        tensors = [*self._parameters, *(t for moments in self._moments for t in moments.state)]
        rows = checkpoint.restore(tensors)
        epochs = range(len(rows), self._epochs)
        threads = self._dataset.executor.threads
        for outdated in events.glob("events.out.tfevents.*"):
            outdated.unlink()
        with (
            ThreadPoolExecutor(threads if self._device.type == "cpu" else 1) as pool,
            SummaryWriter(str(events.absolute())) as board,
        ):
            for number, row in enumerate(rows, 1):
                _log(number, row, board)
            for epoch in console.progress(epochs, len(epochs), "epochs"):
                rows.append(self._epoch(epoch, int(rows[-1][0]) if rows else 0, pool.map))
                checkpoint.save(tensors, rows)
                _log(len(rows), rows[-1], board)
        return rows

    def model(self) -> NetworkModel:
        objective = self._objective
        return NetworkModel(
            features=self._dataset.kind,
            pipeline=FeaturePipeline(),
            topology=objective.topology,
            tree=objective.tree,
            shape=self._shape,
            weights={
                n: t.cpu().contiguous().numpy() for n, t in self._network.state_dict().items()
            },
            log_priors=objective.log_priors,
            scale=objective.scale,
            warps=list(self._options.test_warps) if self._shape.spectral else [],
            held_out=self._held_out_names,
            history=[training_stage(objective.name, self._options)],
        )


def _log(epoch: int, row: list[float], board: SummaryWriter) -> None:
    known = [pair for pair in zip(COLUMNS[1:], row[1:], strict=True) if np.isfinite(pair[1])]
    for name, value in known:
        board.add_scalar(name, value, epoch)
    board.flush()
    console.log(f"epoch {epoch}: " + ", ".join(f"{name} {value:.4g}" for name, value in known))
