"""In a discrete HMM, each stream of a frame is quantised and looked up in a table."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from icefall_ext.kernels.ragged import Ragged, row_ids
from icefall_ext.lang.graph import Graphs
from icefall_ext.models.acoustic import AcousticModel, Arrays
from icefall_ext.search.interface import Scores


def regression(features: Ragged, order: int, reach: int) -> np.ndarray:
    """Return the highest coefficient of a polynomial fitted over ``reach`` frames on each side.

    The end frames are repeated.
    """
    lags = np.arange(-reach, reach + 1)
    weights = np.linalg.pinv(np.vander(lags, order + 1))[0].astype(np.float32)
    item, times = row_ids(features.offsets), np.arange(len(features.values))
    first, last = features.offsets[item], features.offsets[item + 1] - 1
    total = np.zeros_like(features.values)
    for lag, weight in zip(lags, weights, strict=True):
        total += weight * features.values[np.clip(times + lag, first, last)]
    return total


def nearest(vectors: np.ndarray, codebook: np.ndarray) -> np.ndarray:
    return np.asarray(np.argmax(vectors @ codebook.T - (codebook**2).sum(axis=1) / 2, axis=1))


@dataclass(frozen=True)
class Streams:
    """The static features are one stream, and each derivative is another."""

    reaches: tuple[int, ...]  # frames on each side, for the first, second, ... derivative
    use_c0: bool

    def of(self, features: Ragged) -> list[np.ndarray]:
        derivatives = [regression(features, *pair) for pair in enumerate(self.reaches, 1)]
        return [features.values[:, 0 if self.use_c0 else 1 :], *derivatives]


@dataclass(frozen=True)
class DiscreteModel(AcousticModel):
    kind = "discrete"
    streams: Streams
    codebooks: list[np.ndarray]  # for each stream, (codewords, its dimensions)
    log_probabilities: np.ndarray  # (streams, codewords, pdfs)

    @property
    def dim(self) -> int:
        static = int(self.codebooks[0].shape[1])
        return static if self.streams.use_c0 else static + 1

    def quantised(self, features: Ragged) -> Ragged:
        """Return the indexes of the nearest codewords, as (frames, streams)."""
        codes = list(map(nearest, self.streams.of(features), self.codebooks))
        return features.with_values(np.column_stack(codes))

    def score_quantised(self, codes: Ragged, graphs: Graphs, graph: np.ndarray) -> Scores:
        streams = zip(self.log_probabilities, codes.values.T, strict=True)
        total = np.asarray(sum(table[own] for table, own in streams))
        return Scores.of(graphs, graph, list(codes.with_values(total)))

    def score(self, features: Ragged, graphs: Graphs, graph: np.ndarray) -> Scores:
        return self.score_quantised(self.quantised(features), graphs, graph)

    @property
    def size(self) -> str:
        streams, codewords, pdfs = self.log_probabilities.shape
        return f"{pdfs} pdfs, {streams} streams of {codewords} codewords"

    def own_parts(self) -> tuple[dict[str, Any], Arrays]:
        arrays = {f"codebook{n}": book for n, book in enumerate(self.codebooks)}
        arrays["log_probabilities"] = self.log_probabilities
        return {"streams": vars(self.streams)}, arrays

    @classmethod
    def own_fields(cls, stored: dict[str, Any], arrays: Arrays) -> dict[str, Any]:
        streams = Streams(tuple(stored["streams"]["reaches"]), stored["streams"]["use_c0"])
        tables = arrays["log_probabilities"]
        codebooks = [arrays[f"codebook{n}"] for n in range(len(tables))]
        return {"streams": streams, "codebooks": codebooks, "log_probabilities": tables}
