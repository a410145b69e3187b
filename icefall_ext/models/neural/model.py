"""This module makes an acoustic model of a network. Only scoring imports torch."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from icefall_ext.kernels.ragged import Ragged
from icefall_ext.lang.graph import Graphs
from icefall_ext.models.acoustic import AcousticModel, Arrays
from icefall_ext.models.neural.augmentation import warpings
from icefall_ext.models.neural.micro_batches import micro_batches_of, padded_length, stretched
from icefall_ext.models.neural.shape import Shape
from icefall_ext.search.interface import Scores

if TYPE_CHECKING:
    from icefall_ext.models.neural.network import Network

PLAIN_FIELDS = ("scale", "warps", "held_out")  # which model.json holds as they are


@dataclass(frozen=True)
class NetworkModel(AcousticModel):
    """A pdf's score is ``scale`` times its log posterior less its log prior.

    A filter bank is scored once with each frequency warp in ``warps``, and the logits are averaged.
    """

    kind = "network"
    shape: Shape
    weights: Arrays
    log_priors: np.ndarray
    scale: float
    warps: list[float]
    held_out: list[str]  # the speakers of the training data that it was not trained on

    @property
    def held_out_speakers(self) -> list[str]:
        return self.held_out

    @property
    def size(self) -> str:
        parameters = sum(array.size for array in self.weights.values())
        return f"{self.tree.num_pdfs} pdfs, {parameters} parameters"

    @property
    def dim(self) -> int:
        return self.shape.inputs

    @cached_property
    def _network(self) -> "Network":
        from icefall_ext.models.neural.network import Network

        return Network.trained(self.shape, self.weights)

    @cached_property
    def _warpings(self) -> np.ndarray:
        return warpings(self.features, np.array(self.warps))

    def __getstate__(self) -> dict[str, Any]:
        """Leave the network out, so that a worker builds its own on its own device."""
        return {name: value for name, value in vars(self).items() if name != "_network"}

    def score(self, features: Ragged, graphs: Graphs, graph: np.ndarray) -> Scores:
        return Scores.of(graphs, graph, self.frame_scores(features))

    def frame_scores(self, features: Ragged) -> list[np.ndarray]:
        """Return (output frames, pdfs) scores for each utterance."""
        network, lengths, stride = self._network, features.lengths, self.shape.stride
        matrices = [np.zeros((0, self.shape.outputs), np.float32)] * len(lengths)
        order = np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)]
        for items in micro_batches_of(lengths, order, stride):
            own = lengths[items]
            frames = stretched(features.take(items), own, padded_length(own[0], stride))
            views = list(frames @ self._warpings[:, None]) if self.warps else [frames]
            scores = (network.log_posteriors(views, own) - self.log_priors) * np.float32(self.scale)
            ends = self.shape.output_lengths(own)
            for item, matrix, end in zip(items, scores, ends, strict=True):
                matrices[item] = matrix[:end]
        return matrices

    def own_parts(self) -> tuple[dict[str, Any], Arrays]:
        described = {"shape": asdict(self.shape)} | {n: getattr(self, n) for n in PLAIN_FIELDS}
        arrays = {f"network.{name}": array for name, array in self.weights.items()}
        return described, {**arrays, "log_priors": self.log_priors}

    @classmethod
    def own_fields(cls, stored: dict[str, Any], arrays: Arrays) -> dict[str, Any]:
        names = [name for name in arrays if name.startswith("network.")]
        return {
            "shape": Shape(**stored["shape"]),
            "weights": {name.removeprefix("network."): arrays[name] for name in names},
            "log_priors": arrays["log_priors"],
            **{name: stored[name] for name in PLAIN_FIELDS},
        }
