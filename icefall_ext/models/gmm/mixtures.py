"""This module scores, re-estimates and splits diagonal Gaussian mixtures, one for each pdf."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from icefall_ext.kernels.gaussians import Densities
from icefall_ext.kernels.ragged import Ragged, offsets_of, row_ids
from icefall_ext.lang.graph import Graphs
from icefall_ext.models.gmm import kernels as gmm_kernels
from icefall_ext.search.interface import Occupancy, Scores

SMALLEST_VARIANCE = 1e-6
SMALLEST_WEIGHT = 1e-5
SPLIT_DEVIATIONS = 0.2
MOST_ABOVE_SHARE = 1.3


def every_frame(columns: np.ndarray) -> Occupancy:
    """Return the occupancy that puts each frame wholly in its column."""
    count = len(columns)
    return Occupancy(np.arange(count, dtype="i"), columns.astype("i"), np.ones(count, "f"))


def sum_moments(features: np.ndarray, occupancy: Occupancy, count: int) -> np.ndarray:
    """Return each column's occupancy, weighted sum and sum of squares, as (count, 1 + 2 dim)."""
    return gmm_kernels.sum_moments(features, *occupancy, count)


def unpack_moments(moments: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the occupancy, mean and variance of each row, with zeros where there is no data."""
    rows = np.ascontiguousarray(moments.reshape(-1, moments.shape[-1]), np.float64)
    shape = (*moments.shape[:-1], moments.shape[-1] // 2)
    means, variances = gmm_kernels.means_and_variances(rows)
    return moments[..., 0], means.reshape(shape), variances.reshape(shape)


@dataclass(frozen=True)
class Gmm:
    offsets: np.ndarray  # (pdfs + 1,) each pdf's Gaussians
    weights: np.ndarray  # (Gaussians,)
    means: np.ndarray  # (Gaussians, dim)
    variances: np.ndarray

    @classmethod
    def flat(cls, num_pdfs: int, moments: np.ndarray) -> "Gmm":
        """Return one Gaussian per pdf, all with the mean and variance of one row of moments."""
        _, mean, variance = unpack_moments(moments)
        return cls(
            np.arange(num_pdfs + 1),
            np.ones(num_pdfs),
            np.tile(mean, (num_pdfs, 1)),
            np.tile(np.maximum(variance, SMALLEST_VARIANCE), (num_pdfs, 1)),
        )

    @property
    def sizes(self) -> np.ndarray:
        return np.diff(self.offsets)

    @property
    def dim(self) -> int:
        return int(self.means.shape[1])

    @cached_property
    def pdf_of(self) -> np.ndarray:
        return row_ids(self.offsets)

    @cached_property
    def densities(self) -> Densities:
        given = self.weights, self.means, self.variances
        arrays = (np.require(array, float, ["C", "W"]) for array in given)
        return Densities(self.offsets, *gmm_kernels.densities(*arrays), int(self.sizes.max()))

    def score(self, features: Ragged, graphs: Graphs, graph: np.ndarray) -> Scores:
        """Return each utterance's log likelihoods, which the search computes as it needs them."""
        assert features.values.shape[1] == self.dim and graphs.pdfs.max(initial=0) < len(self.sizes)
        return Scores.on_demand(self.densities, features, graph)

    def posteriors(self, features: np.ndarray, occupancy: Occupancy) -> tuple[Occupancy, float]:
        """Return the Gaussians' occupancy, given that of the pdfs, and the log likelihood."""
        entries = gmm_kernels.by_pdf(*occupancy, len(self.sizes))
        *shares, likelihood = gmm_kernels.posteriors(self.densities, features, entries)
        return Occupancy(*shares), likelihood

    def per_pdf(self, values: np.ndarray) -> np.ndarray:
        """Return the sum of the values of each pdf's Gaussians."""
        return np.add.reduceat(values, self.offsets[:-1])

    def own_moments(self, counts: np.ndarray) -> np.ndarray:
        """Return the moments that ``counts`` frames of each Gaussian are expected to have."""
        squares = self.means**2 + self.variances
        return counts[:, None] * np.column_stack([np.ones_like(counts), self.means, squares])

    def reestimated(
        self,
        moments: np.ndarray,
        variance_floor: np.ndarray,
        min_occupancy: float,
        smoothing: float = 0.0,
    ) -> "Gmm":
        """Return the maximum likelihood estimate, without Gaussians below ``min_occupancy``.

        A pdf keeps its best Gaussian, and stays as it is if it has less than a frame in all.
        ``smoothing`` frames with the average variance of all Gaussians are added to each.
        """
        counts, means, variances = unpack_moments(moments)
        if smoothing:
            average = counts @ variances / counts.sum()
            variances += (average - variances) * (smoothing / (counts + smoothing))[:, None]
        np.maximum(variances, np.maximum(variance_floor, SMALLEST_VARIANCE), out=variances)
        empty = (self.per_pdf(counts) < 1)[self.pdf_of]
        means[empty], variances[empty] = self.means[empty], self.variances[empty]
        best = counts == np.maximum.reduceat(counts, self.offsets[:-1])[self.pdf_of]
        keep = empty | best | (counts >= min_occupancy)
        weights = np.where(empty, self.weights, counts * keep)
        weights = np.maximum(weights / self.per_pdf(weights)[self.pdf_of], SMALLEST_WEIGHT)
        sizes = self.per_pdf(keep.astype(int))
        return Gmm(offsets_of(sizes), weights[keep], means[keep], variances[keep])

    def split(self, sizes: np.ndarray) -> "Gmm":
        """Grow each pdf to at least its size, as HTK does.

        A split halves the weight and moves the means apart. The heaviest go first, and none is
        split twice before all are split once.
        """
        gmm = self
        while (missing := sizes - gmm.sizes).max() > 0:
            heaviest_first = np.lexsort((-gmm.weights, gmm.pdf_of))
            rank = np.arange(len(gmm.weights)) - gmm.offsets[gmm.pdf_of]
            copies = np.ones(len(rank), int)
            copies[heaviest_first[rank < missing[gmm.pdf_of]]] = 2
            origin = np.repeat(np.arange(len(rank)), copies)
            direction = (copies[origin] - 1) * np.where(np.diff(origin, prepend=-1), 1, -1)
            variances = gmm.variances[origin]
            gmm = Gmm(
                offsets_of(gmm.per_pdf(copies)),
                (gmm.weights / copies)[origin],
                gmm.means[origin] + SPLIT_DEVIATIONS * direction[:, None] * np.sqrt(variances),
                variances,
            )
        return gmm

    def boosted(self, pdfs: np.ndarray, factor: float) -> "Gmm":
        """Return a copy with the likelihoods of the masked pdfs multiplied by ``factor``."""
        if factor == 1:
            return self
        return replace(self, weights=self.weights * np.where(pdfs, factor, 1.0)[self.pdf_of])

    def to_arrays(self, prefix: str) -> dict[str, np.ndarray]:
        return {f"{prefix}.{name}": getattr(self, name) for name in self.__dataclass_fields__}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray], prefix: str) -> "Gmm":
        return cls(*(arrays[f"{prefix}.{name}"] for name in cls.__dataclass_fields__))


class GaussianMoments:
    """This accumulator sums each Gaussian's moments, as ``sum_moments`` lays them out."""

    def __init__(self, gmm: Gmm, dim: int = 0) -> None:
        self._densities = gmm.densities
        self.sums = np.zeros((len(gmm.weights), 1 + 2 * (dim or gmm.dim)))
        self.log_likelihoods = np.zeros(len(gmm.sizes))  # of each pdf's frames

    def add(self, features: np.ndarray, occupancy: Occupancy) -> "GaussianMoments":
        count = len(self.log_likelihoods)
        self.add_sorted(features, features, gmm_kernels.by_pdf(*occupancy, count), range(count))
        return self

    def add_sorted(
        self, features: np.ndarray, summed: np.ndarray, entries: gmm_kernels.Entries, pdfs: range
    ) -> None:
        """Add the moments of ``summed``, under the posteriors that the features give.

        Threads may do this at once for different pdfs.
        """
        assert 1 + 2 * summed.shape[1] == self.sums.shape[1]
        totals = self.sums, self.log_likelihoods
        gmm_kernels.add_moments(
            self._densities, features, summed, entries, pdfs.start, pdfs.stop, *totals
        )


def allocate_gaussians(
    occupancy: np.ndarray, present: np.ndarray, total: int, power: float, frames_each: float
) -> np.ndarray:
    """Return each pdf's number of Gaussians, in proportion to occupancy**power.

    They add up to at most ``total``, but no pdf gets fewer than are present.
    """
    shares = np.maximum(occupancy, 1) ** power
    # Or silence would get hundreds that the other pdfs have too few frames for, and slow all down.
    fair = np.ceil(MOST_ABOVE_SHARE * total * shares / shares.sum())
    most = np.maximum(np.minimum(occupancy // frames_each, fair), present)
    low, high = 0.0, float(total)
    for _ in range(40):
        middle = (low + high) / 2
        fits = np.minimum(np.maximum(np.ceil(middle * shares), present), most).sum() <= total
        low, high = (middle, high) if fits else (low, middle)
    return np.clip(np.ceil(low * shares), present, most).astype(int)
