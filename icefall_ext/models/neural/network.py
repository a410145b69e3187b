"""The network has convolutions over frequency and time, and then residual blocks over time."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from icefall_ext.kernels.devices import device_named
from icefall_ext.models.neural.micro_batches import LONG_STEPS, MICRO_BATCH_STEPS
from icefall_ext.models.neural.shape import Shape

SPECTRAL_STRIDE = 4
FRONT_CONTEXT = 3  # steps to each side on which the front's output depends
KERNEL = 9  # steps of a block's context
LEVEL_RANGE = 12.0  # nats below an utterance's mean power at which its spectrum is floored


def within(lengths: Tensor, count: int, stride: int = 1) -> Tensor:
    """Return a (batch, count) mask of the steps that begin inside their utterance."""
    return torch.arange(count, device=lengths.device) * stride < lengths[:, None]


class SpectralFront(nn.Module):
    """Four 2-D convolutions find local patterns at every frequency. Noise spoils only some."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        narrow, wide = shape.channels, 2 * shape.channels
        self.layers = nn.ModuleList(
            [
                nn.Conv2d(2, narrow, 5, 2, 2),
                nn.Conv2d(narrow, narrow, 3, 1, 1),
                nn.Conv2d(narrow, wide, 3, 2, 1),
                nn.Conv2d(wide, wide, 3, 1, 1),
            ]
        )
        for layer in self.layers:
            nn.init.kaiming_normal_(layer.weight)
        self.projection = nn.Linear(wide * -(-shape.inputs // 4), shape.width)

    def normalised(self, features: Tensor, lengths: Tensor) -> Tensor:
        """Return the input as (batch, frames, bands, 2).

        Its two channels are the log mel spectrogram minus its overall level, and minus each band's
        mean.
        """
        inside = within(lengths, features.shape[1])[:, :, None]
        count = lengths[:, None, None]
        power = features.exp() * inside
        level = power.sum((1, 2), keepdim=True) / (count * features.shape[2])
        logs = (power / level + torch.e**-LEVEL_RANGE).log() * inside
        centred = logs - logs.sum(1, keepdim=True) / count
        return torch.stack([logs / 3 + 1, centred / 2], -1) * inside[..., None]

    def forward(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        maps, stride = inputs.permute(0, 3, 1, 2), 1
        for layer in self.layers:
            stride *= layer.stride[0]
            maps = layer(maps)
            maps = maps.mul_(within(lengths, maps.shape[2], stride)[:, None, :, None]).relu_()
        return self.projection(maps.permute(0, 2, 3, 1).flatten(2))


class PlainFront(nn.Module):
    """For features other than a filter bank, one linear layer takes a step's stacked frames."""

    mean: Tensor
    scale: Tensor

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(shape.inputs))
        self.register_buffer("scale", torch.ones(shape.inputs))
        self.projection = nn.Linear(shape.stride * shape.inputs, shape.width)

    def normalised(self, features: Tensor, lengths: Tensor) -> Tensor:
        inside = within(lengths, features.shape[1])[:, :, None]
        return ((features - self.mean) * self.scale * inside)[..., None]

    def forward(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        return self.projection(inputs.reshape(len(inputs), -1, self.projection.in_features))


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.context = nn.Conv2d(width, width, (KERNEL, 1), 1, (KERNEL // 2, 0), groups=width)
        self.norm = nn.LayerNorm(width)
        self.expansion, self.reduction = nn.Linear(width, 2 * width), nn.Linear(2 * width, width)

    def forward(self, states: Tensor) -> Tensor:
        context = self.context(states[:, :, None].permute(0, 3, 1, 2)).permute(0, 2, 3, 1)[:, :, 0]
        return self.reduction(functional.gelu(self.expansion(self.norm(context))))


class Network(nn.Module):
    """An utterance's output does not depend on the others in its batch, or on the padding."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        self.front = SpectralFront(shape) if shape.spectral else PlainFront(shape)
        self.first_norm, self.last_norm = nn.LayerNorm(shape.width), nn.LayerNorm(shape.width)
        self.blocks = nn.ModuleList(Block(shape.width) for _ in range(shape.blocks))
        self.output = nn.Linear(shape.width, shape.subframes * shape.outputs)

    @classmethod
    def trained(cls, shape: Shape, weights: Mapping[str, np.ndarray]) -> "Network":
        network = cls(shape)
        network.load_state_dict({name: torch.tensor(w) for name, w in weights.items()})
        return network.to(device_named(), memory_format=torch.channels_last)

    @torch.inference_mode()
    def log_posteriors(self, views: Sequence[np.ndarray], lengths: np.ndarray) -> np.ndarray:
        """Return log posteriors from the mean logits of several views of the same features."""
        device = self.output.weight.device
        counts, *inputs = (torch.from_numpy(array).to(device) for array in (lengths, *views))
        logits = torch.stack([self(view, counts) for view in inputs])
        return logits.mean(0).log_softmax(-1).cpu().numpy()

    def forward(
        self,
        features: Tensor,
        lengths: Tensor,
        feature_mask: Tensor | None = None,
        dropout_mask: Tensor | None = None,
    ) -> Tensor:
        """Return logits (batch, output frames, outputs) for features (batch, frames, inputs).

        The frames are padded to whole steps. In training, ``feature_mask`` is SpecAugment's mask,
        and ``dropout_mask`` (blocks + 1, batch, 1, width) scales the channels of the front and of
        each block.
        """
        inputs = self.front.normalised(features, lengths)
        if feature_mask is not None:
            inputs = inputs * feature_mask[..., None]
        is_long = torch.is_grad_enabled() and inputs.shape[1] > LONG_STEPS * self.shape.stride
        logits = self._in_windows if is_long else self._logits
        return logits(inputs, lengths, dropout_mask)

    def _in_windows(self, inputs: Tensor, lengths: Tensor, dropout_mask: Tensor | None) -> Tensor:
        """Return the same logits, but keep no activations: the backward pass computes them anew."""
        stride, subframes = self.shape.stride, self.shape.subframes
        margin = FRONT_CONTEXT + len(self.blocks) * (KERNEL // 2)
        parts = []
        for start in range(0, inputs.shape[1] // stride, MICRO_BATCH_STEPS):
            first, end = max(start - margin, 0), start + MICRO_BATCH_STEPS + margin
            window = inputs[:, first * stride : end * stride], lengths - first * stride
            logits = checkpoint(self._logits, *window, dropout_mask, use_reentrant=False)
            parts.append(
                logits[:, (start - first) * subframes :][:, : MICRO_BATCH_STEPS * subframes]
            )
        return torch.cat(parts, 1)

    def _logits(self, inputs: Tensor, lengths: Tensor, dropout_mask: Tensor | None) -> Tensor:
        states = self.first_norm(self.front(inputs, lengths)).float()
        inside = within(lengths, states.shape[1], self.shape.stride)[:, :, None]
        states = states if dropout_mask is None else states * dropout_mask[0]
        for number, block in enumerate(self.blocks, 1):
            change = block(states * inside)
            states = states + (change if dropout_mask is None else change * dropout_mask[number])
        return self.output(self.last_norm(states)).view(len(states), -1, self.shape.outputs)
