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
class Tables:
    """These tables score quantised frames, which are (frames, streams) indexes of codewords."""

    log_probabilities: np.ndarray  # (streams, codewords, pdfs)

    @property
    def dim(self) -> int:
        return len(self.log_probabilities)

    def score(self, features: Ragged, graphs: Graphs, graph: np.ndarray) -> Scores:
        streams = zip(self.log_probabilities, features.values.T, strict=True)
        total = np.asarray(sum(table[codes] for table, codes in streams))
        return Scores.of(graphs, graph, list(features.with_values(total)))


@dataclass(frozen=True)
class Quantiser:
    streams: Streams
    codebooks: list[np.ndarray]  # for each stream, (codewords, its dimensions)

    def __call__(self, features: Ragged) -> Ragged:
        codes = list(map(nearest, self.streams.of(features), self.codebooks))
        return features.with_values(np.column_stack(codes))


@dataclass(frozen=True)
class DiscreteModel(AcousticModel):
    kind = "discrete"
    quantiser: Quantiser
    tables: Tables

    @property
    def dim(self) -> int:
        static = int(self.quantiser.codebooks[0].shape[1])
        return static if self.quantiser.streams.use_c0 else static + 1

    def score(self, features: Ragged, graphs: Graphs, graph: np.ndarray) -> Scores:
        return self.tables.score(self.quantiser(features), graphs, graph)

    @property
    def size(self) -> str:
        streams, codewords, pdfs = self.tables.log_probabilities.shape
        return f"{pdfs} pdfs, {streams} streams of {codewords} codewords"

    def own_parts(self) -> tuple[dict[str, Any], Arrays]:
        arrays = {f"codebook{n}": book for n, book in enumerate(self.quantiser.codebooks)}
        arrays["log_probabilities"] = self.tables.log_probabilities
        return {"streams": vars(self.quantiser.streams)}, arrays

    @classmethod
    def own_fields(cls, stored: dict[str, Any], arrays: Arrays) -> dict[str, Any]:
        streams = Streams(tuple(stored["streams"]["reaches"]), stored["streams"]["use_c0"])
        tables = Tables(arrays["log_probabilities"])
        codebooks = [arrays[f"codebook{n}"] for n in range(tables.dim)]
        return {"quantiser": Quantiser(streams, codebooks), "tables": tables}
