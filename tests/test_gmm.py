"""The arithmetic of mixtures and transforms, against plain numpy and scipy."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import logsumexp
from scipy.stats import norm

from icefall_ext.features.transforms import FeaturePipeline
from icefall_ext.kernels.ragged import Ragged, offsets_of
from icefall_ext.lang.graph import NULL, Arcs, Graphs, Nodes
from icefall_ext.models.gmm.kernels import by_pdf
from icefall_ext.models.gmm.mixtures import (
    GaussianMoments,
    Gmm,
    allocate_gaussians,
    sum_moments,
    unpack_moments,
)
from icefall_ext.models.gmm.pool import sampled
from icefall_ext.models.gmm.row_updates import optimise_rows, weighted_scatters
from icefall_ext.models.gmm.tree_gains import split_gains
from icefall_ext.search.interface import Occupancy
from icefall_ext.search.windows import computed


def random_gmm(rng, sizes, dim):
    weights = np.concatenate([rng.dirichlet(np.ones(size)) for size in sizes])
    shape = (len(weights), dim)
    return Gmm(offsets_of(sizes), weights, rng.normal(10, 1, shape), rng.uniform(0.2, 3, shape))


def components(gmm, frames):
    densities = norm.logpdf(frames[:, None], gmm.means, np.sqrt(gmm.variances))
    return densities.sum(axis=2) + np.log(gmm.weights)


@pytest.mark.parametrize("dim", [1, 2, 8, 39, 48])
def test_scores_and_shares(dim):
    rng = np.random.default_rng(dim)
    gmm = random_gmm(rng, [1, 3, 40], dim)
    features = Ragged.of([rng.normal(10, 2, (frames, dim)) for frames in (1, 0, 32, 70)])
    parts = components(gmm, features.values)
    expected = np.array([logsumexp(parts[:, gmm.pdf_of == pdf], axis=1) for pdf in range(3)])
    pdf = np.array([NULL, 0, 1, 2])
    graphs = Graphs.build(
        0 * pdf, np.array([0]), Nodes(pdf, 0.0 * pdf, pdf, pdf), Arcs(*np.zeros((5, 0), int))
    )
    scores = computed(gmm.score(features, graphs, np.zeros(4, int)), graphs)
    np.testing.assert_allclose(
        np.hstack([scores.rows(item) for item in range(4)]), expected, atol=1e-3
    )

    frames = rng.integers(103, size=300).astype("i")
    occupancy = Occupancy(
        frames, rng.integers(3, size=300).astype("i"), rng.random(300).astype("f")
    )
    shares, likelihood = gmm.posteriors(features.values, occupancy)
    own = expected[occupancy.column, frames]
    dense = np.exp(parts[frames] - own[:, None]) * (gmm.pdf_of == occupancy.column[:, None])
    x = features.values[frames].astype(float)
    moments = (dense.T * occupancy.weight) @ np.column_stack([np.ones(300), x, x**2])
    assert likelihood == pytest.approx(own @ occupancy.weight, rel=1e-5)
    np.testing.assert_allclose(
        sum_moments(features.values, shares, 44), moments, rtol=1e-3, atol=0.05
    )
    twice = GaussianMoments(gmm).add(features.values, occupancy).add(features.values, occupancy)
    np.testing.assert_allclose(twice.sums, 2 * sum_moments(features.values, shares, 44), rtol=1e-4)
    assert twice.log_likelihoods.sum() == pytest.approx(2 * likelihood)
    other, found = rng.normal(size=(103, 5)).astype("f"), GaussianMoments(gmm, 5)
    found.add_sorted(features.values, other, by_pdf(*occupancy, 3), range(3))
    np.testing.assert_allclose(found.sums, sum_moments(other, shares, 44), atol=1e-3)


def test_moments_keep_a_small_variance_beside_a_large_mean():
    values = np.random.default_rng(0).normal(1000, 0.1, (5000, 9)).astype("f")
    gmm = Gmm(np.arange(2), np.ones(1), np.full((1, 9), 1000.0), np.ones((1, 9)))
    every = Occupancy(np.arange(5000, dtype="i"), np.zeros(5000, "i"), np.ones(5000, "f"))
    variances = unpack_moments(GaussianMoments(gmm).add(values, every).sums)[2]
    np.testing.assert_allclose(variances[0], values.var(axis=0, dtype=float), rtol=1e-4)


def test_a_sample_stands_for_all_frames_of_each_pdf():
    pdfs = np.repeat(np.random.default_rng(0).integers(3, size=2000), 7).astype("i")
    every = Occupancy(np.arange(len(pdfs), dtype="i"), pdfs, np.ones(len(pdfs), "f"))
    sample, counts = sampled(every, np.array([1, 0.1, 0])), np.bincount(pdfs)
    np.testing.assert_allclose(np.bincount(sample.column), counts[:2] * [1, 0.1], rtol=0.05)
    np.testing.assert_allclose(np.bincount(sample.column, sample.weight), counts[:2], rtol=0.05)


def test_the_gain_of_a_split_is_that_of_two_gaussians_over_one():
    rng = np.random.default_rng(0)
    rows, contexts = rng.integers(20, size=900).astype("i"), rng.integers(4, size=(20, 3))
    values = (rng.normal(size=(900, 19)) + contexts[rows, 1:2]).astype("f")
    every = Occupancy(np.arange(900, dtype="i"), rows, np.ones(900, "f"))
    questions, keys = (
        np.array([[1, 0, 1, 0], [1, 1, 0, 0], [1, 1, 1, 1]], bool),
        np.array([0, 1, 1]),
    )
    asking = questions, keys, np.full(19, 1e-3), 5.0
    gains = split_gains(sum_moments(values, every, 20), contexts, np.arange(20), *asking)

    def likelihood(frames):
        return norm.logpdf(frames, frames.mean(0, float), frames.std(0, float)).sum()

    for gain, question, key in zip(gains[:2], questions, keys, strict=False):
        yes = question[contexts[rows, key]]
        both = likelihood(values[yes]) + likelihood(values[~yes])
        assert gain == pytest.approx(both - likelihood(values), rel=1e-4)
    assert gains[2] == -np.inf


def test_reestimation_floors_removes_and_spares_unseen_pdfs():
    gmm = random_gmm(np.random.default_rng(0), [3, 2], 1)
    moments = np.array([[30, 60, 120], [10, 0, 50], [1, 5, 25], [0, 0, 0], [0, 0, 0.0]])
    new = gmm.reestimated(moments, np.array([0.1]), min_occupancy=3)
    assert new.sizes.tolist() == [2, 2]
    np.testing.assert_allclose(new.weights, [0.75, 0.25, *gmm.weights[3:]])
    np.testing.assert_allclose(new.means[:, 0], [2, 0, *gmm.means[3:, 0]])
    np.testing.assert_allclose(new.variances[:, 0], [0.1, 5, *gmm.variances[3:, 0]])


def test_splitting_takes_the_heaviest_and_none_twice_before_all_once():
    gmm = Gmm(
        np.array([0, 2]), np.array([0.1, 0.9]), np.array([[0.0], [10.0]]), np.array([[1.0], [4.0]])
    )
    np.testing.assert_allclose(gmm.split(np.array([3])).means[:, 0], [0, 10.4, 9.6])
    np.testing.assert_allclose(gmm.split(np.array([4])).weights, [0.05, 0.05, 0.45, 0.45])
    assert gmm.split(np.array([1])).sizes == [2]


def test_sizes_are_ceilings():
    occupancy, ones = np.array([1600.0, 100, 0]), np.ones(3, int)
    assert allocate_gaussians(occupancy, ones, 7, 0.25, 20).tolist() == [4, 2, 1]
    assert allocate_gaussians(occupancy, ones, 10_000, 0.25, 20).tolist() == [80, 5, 1]


@pytest.mark.parametrize("offset", [0, 1])
def test_row_updates_reach_the_optimum(offset):
    rng = np.random.default_rng(1)
    vectors = rng.normal(size=(600, 3 + offset)).astype("f")
    weights = rng.uniform(0.5, 2, (600, 3)).astype("f")
    quadratic = weighted_scatters(vectors, weights)
    np.testing.assert_allclose(
        quadratic, np.einsum("tk,ta,tb->kab", weights, vectors, vectors), atol=0.01
    )
    linear = 600 * (np.eye(3, 3 + offset) + rng.normal(0, 0.2, (3, 3 + offset)))

    def loss(flat):
        matrix = flat.reshape(linear.shape)
        penalty = np.einsum("ia,iab,ib", matrix, quadratic, matrix) / 2 - (matrix * linear).sum()
        return penalty / 600 - np.linalg.slogdet(matrix[:, :3])[1]

    best = minimize(loss, np.eye(3, 3 + offset).ravel())
    np.testing.assert_allclose(optimise_rows(quadratic, linear, 600.0).ravel(), best.x, atol=1e-3)


@pytest.mark.parametrize("frames", [1, 2, 5, 40])
def test_deltas_normalisation_and_splicing_stay_within_each_utterance(frames):
    rng = np.random.default_rng(frames)
    features = Ragged.of([rng.normal(3, 2, (n, 2)) for n in (7, frames, 0, 3)])
    own = features[1]

    def shifted(values, by):
        return values[np.clip(np.arange(frames) + by, 0, frames - 1)]

    def slopes(values, window):
        offsets = np.arange(-window, window + 1)
        return sum(k * shifted(values, k) for k in offsets) / (offsets**2).sum()

    expected = {
        FeaturePipeline(delta_windows=(3, 2)): np.hstack(
            [own, slopes(own, 3), slopes(slopes(own, 3), 2)]
        ),
        FeaturePipeline(splice=(2, 1)): np.hstack([shifted(own, k) for k in (-2, -1, 0, 1)]),
        FeaturePipeline("utterance"): own - own.mean(axis=0),
        FeaturePipeline("utterance", True): (own - own.mean(axis=0)) / (own.std(axis=0) + 1e-9),
    }
    for pipeline, values in expected.items():
        np.testing.assert_allclose(pipeline.apply(features)[1], values, atol=1e-4)
