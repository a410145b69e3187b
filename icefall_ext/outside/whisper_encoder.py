"""Whisper's encoder, which pads every signal to 30 s, and a way to spare most of that padding.

Cutting the padding off changes Whisper's answers, as its attention relies on it. But many frames
of padding are alike. So they are clustered once, one frame of each cluster is kept, and attention
weights it by the size of its cluster.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch

SAMPLES_PER_FRAME = 320
MARGIN = 20  # frames after the signal, which are never thinned


class Encoded(NamedTuple):
    states: torch.Tensor  # (frames, dimensions)
    counts: torch.Tensor  # (frames,) how many of the 1500 frames each stands for

    @property
    def attention_bias(self) -> torch.Tensor:
        return self.counts.log().view(1, 1, 1, -1)


class WhisperEncoder:
    def __init__(self, encoder: Any, extractor: Any, padding_frames: int) -> None:
        self._encoder, self._extractor, self._padding_frames = encoder, extractor, padding_frames

    def __call__(self, waves: Sequence[np.ndarray]) -> list[Encoded]:
        """Encode signals of up to 30 s, at the extractor's rate."""
        mels = self._mels(waves)
        if self._padding_frames:
            return [self._thinned(mel, len(wave)) for mel, wave in zip(mels, waves, strict=True)]
        found = self._encoder(mels).last_hidden_state
        return [
            Encoded(states, torch.ones_like(states[:, 0], dtype=torch.long)) for states in found
        ]

    def _mels(self, waves: Sequence[np.ndarray]) -> torch.Tensor:
        rate = self._extractor.sampling_rate
        inputs = self._extractor(list(waves), sampling_rate=rate, return_tensors="pt")
        return inputs.input_features.to(self._encoder.device)

    @cached_property
    def _clusters(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the frames from the most to the least typical of its cluster, and their clusters.

        They are compared by their states in all layers, after half a second of noise.
        """
        from scipy.cluster.hierarchy import fcluster, linkage

        noise = np.random.default_rng(0).normal(0, 0.05, self._extractor.sampling_rate // 2)
        layers = self._encoder(self._mels([noise]), output_hidden_states=True).hidden_states
        states = torch.cat([own[0] / own[0].norm(dim=1).median() for own in layers], dim=1)
        first = len(noise) // SAMPLES_PER_FRAME + MARGIN
        distances = torch.cdist(states[first:], states[first:]).cpu().numpy()
        merges = linkage(distances[np.triu_indices(len(distances), 1)], "ward")
        clusters = fcluster(merges, self._padding_frames, "maxclust")
        spread = np.mean(distances, axis=1, where=clusters[:, None] == clusters)
        order = np.argsort(spread, kind="stable")
        return first + order, clusters[order]

    def _thinned(self, mel: torch.Tensor, samples: int) -> Encoded:
        encoder, (frames, clusters) = self._encoder, self._clusters
        end = int(np.clip(samples // SAMPLES_PER_FRAME + MARGIN, frames.min(), frames.max()))
        frames, clusters = frames[frames >= end], clusters[frames >= end]
        _, typical, sizes = np.unique(clusters, return_index=True, return_counts=True)
        kept = np.concatenate([np.arange(end), frames[typical]])
        counts = torch.as_tensor(np.concatenate([np.ones(end, int), sizes]), device=mel.device)
        # The convolutions give the same output for all frames of padding.
        gelu = torch.nn.functional.gelu
        states = gelu(encoder.conv2(gelu(encoder.conv1(mel[:, : 2 * end + 6])))).T
        states = states[np.minimum(kept, end)] + encoder.embed_positions.weight[kept]
        bias = Encoded(states, counts).attention_bias
        for layer in encoder.layers:
            states = layer(states[None], bias)[0]
        return Encoded(encoder.layer_norm(states), counts)
