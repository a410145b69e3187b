"""Both engines against the enumeration of all paths."""

from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logsumexp

from icefall_ext.lang.graph import IMPOSSIBLE, NULL, Arcs, Graphs, Nodes
from icefall_ext.pipeline.errors import UserError
from icefall_ext.search.interface import Scores, make_search
from icefall_ext.search.options import SearchOptions
from icefall_ext.search.sweep import Sweep, median_setting

PDFS = 4
ENGINES = [
    pytest.param(SearchOptions(), id="exact"),
    pytest.param(SearchOptions(beam=1e5), id="tokens"),
    pytest.param(SearchOptions(engine="k2"), id="k2", marks=pytest.mark.k2),
]


def random_graphs(rng, count, emitting=4, nulls=3, arcs=12):
    """With parallel arcs, rows of null nodes, dead ends and unreachable nodes."""
    size = emitting + nulls
    pdf = np.tile([*[NULL] * nulls, *[0] * emitting], count)
    pdf[pdf == 0] = rng.integers(PDFS, size=count * emitting)
    final = np.where(rng.random(len(pdf)) < 0.4, rng.normal(size=len(pdf)), IMPOSSIBLE)
    source, target = rng.integers(size, size=(2, count * arcs))
    keep = (source >= nulls) | (target > source)
    base = np.repeat(np.arange(count) * size, arcs)[keep]
    words, weights = rng.integers(3, size=keep.sum()), rng.normal(size=keep.sum())
    links = Arcs(source[keep] + base, target[keep] + base, weights, words, np.full(keep.sum(), -1))
    owner = np.repeat(np.arange(count), size)
    return Graphs.build(owner, np.arange(count) * size, Nodes(pdf, final, pdf, pdf), links)


def all_paths(graphs, number, frames):
    """(score, arcs, the pdf of each frame) of every path."""
    base, entered = graphs.node_offsets[number], graphs.entered()
    own = np.flatnonzero((entered >= base) & (entered < graphs.node_offsets[number + 1]))

    def onwards(node, score, arcs, pdfs):
        if len(pdfs) == len(frames) and graphs.nodes.final[base + node] > IMPOSSIBLE / 2:
            yield score + graphs.nodes.final[base + node], arcs, pdfs
        for arc in own[graphs.arcs.source[own] == node]:
            pdf, gain = graphs.nodes.pdf[entered[arc]], float(graphs.arcs.weight[arc])
            if pdf == NULL:
                yield from onwards(entered[arc] - base, score + gain, [*arcs, arc], pdfs)
            elif len(pdfs) < len(frames):
                gain += frames[len(pdfs), pdf]
                yield from onwards(entered[arc] - base, score + gain, [*arcs, arc], [*pdfs, pdf])

    return list(onwards(graphs.start[number], 0.0, [], []))


def random_case(seed, spread):
    rng = np.random.default_rng(seed)
    graphs, which = random_graphs(rng, 2), rng.integers(2, size=3)
    matrices = [rng.normal(-20, spread, (rng.integers(1, 5), PDFS)) for _ in which]
    expected = [
        all_paths(graphs, number, frames) for number, frames in zip(which, matrices, strict=True)
    ]
    return graphs, Scores.of(graphs, which, matrices), expected


CASES = given(seed=st.integers(0, 10**6), spread=st.sampled_from([0.5, 5.0, 500.0]))


@pytest.mark.parametrize("options", ENGINES)
@settings(max_examples=150)
@CASES
def test_viterbi_finds_the_best_of_all_paths(options, seed, spread):
    graphs, scores, expected = random_case(seed, spread)
    found = make_search(graphs, options).viterbi(scores)
    for paths, total, arcs in zip(expected, found.totals, found.arcs, strict=True):
        best = max((score for score, _, _ in paths), default=-np.inf)
        assert total == pytest.approx(best, abs=2e-3)
        tied = [route for score, route, _ in paths if score > best - 2e-3]
        assert arcs.tolist() in (tied or [[]])


@pytest.mark.parametrize("options", ENGINES)
@settings(max_examples=150)
@CASES
def test_forward_backward_sums_all_paths(options, seed, spread):
    graphs, scores, expected = random_case(seed, spread)
    found = make_search(graphs, options).forward_backward(scores, floor=0.0)
    occupancy, counts = np.zeros((scores.frame_offsets[-1], PDFS)), np.zeros(len(graphs.arcs.word))
    for paths, total, first in zip(expected, found.totals, scores.frame_offsets, strict=False):
        whole = logsumexp([score for score, _, _ in paths]) if paths else -np.inf
        assert total == pytest.approx(whole, abs=2e-3)
        for score, arcs, pdfs in paths:
            np.add.at(counts, arcs, np.exp(score - whole))
            occupancy[first + np.arange(len(pdfs)), pdfs] += np.exp(score - whole)
    dense = np.zeros_like(occupancy)
    np.add.at(dense, found.occupancy[:2], found.occupancy.weight)
    np.testing.assert_allclose(dense, occupancy, atol=1e-3)
    np.testing.assert_allclose(found.arc_counts, counts, atol=3e-3)


@pytest.mark.parametrize("options", ENGINES[1:])
@pytest.mark.parametrize("seed", range(4))
def test_engines_agree_on_graphs_wider_than_a_vector(options, seed):
    rng = np.random.default_rng(seed)
    graphs = random_graphs(rng, 2, emitting=150, nulls=70, arcs=700)
    scores = Scores.of(
        graphs, np.array([0, 1, 1]), [rng.normal(-50, 4, (n, PDFS)) for n in (200, 33, 64)]
    )
    exact, other = make_search(graphs, SearchOptions()), make_search(graphs, options)
    assert np.isfinite(exact.viterbi(scores).totals).any()
    np.testing.assert_allclose(
        other.viterbi(scores).totals, exact.viterbi(scores).totals, atol=0.02
    )
    ours, theirs = exact.forward_backward(scores), other.forward_backward(scores)
    np.testing.assert_allclose(theirs.totals, ours.totals, atol=0.02)
    np.testing.assert_allclose(theirs.arc_counts, ours.arc_counts, atol=0.03)


def garden_path(other_can_end):
    """Two loops. Pdf 1 starts 50 nats worse than pdf 0, and ends far better."""
    pdf, final = (
        np.array([NULL, 0, 1]),
        np.array([IMPOSSIBLE, 0 if other_can_end else IMPOSSIBLE, 0]),
    )
    arcs = Arcs(np.array([0, 0, 1, 2]), np.array([1, 2, 1, 2]), *np.zeros((3, 4), int))
    graphs = Graphs.build(np.zeros(3, int), np.array([0]), Nodes(pdf, final, pdf, pdf), arcs)
    return graphs, Scores.of(graphs, np.array([0]), [np.array([[0, -50], [-200, 0.0]])])


@pytest.mark.parametrize(("beam", "total"), [(1, -200), (6, -50), (0, -50)])
def test_a_beam_prunes_in_kaldis_units(beam, total):
    graphs, scores = garden_path(other_can_end=True)
    assert make_search(graphs, SearchOptions(beam=beam)).viterbi(scores).totals == [total]


def test_a_beam_widens_where_it_leaves_no_path():
    graphs, scores = garden_path(other_can_end=False)
    assert make_search(graphs, SearchOptions(beam=0.1)).viterbi(scores).totals == [-50]


def test_a_loop_of_null_nodes_is_refused():
    pdf = np.array([NULL, NULL, 0])
    arcs = Arcs(np.array([0, 1, 1]), np.array([1, 0, 2]), *np.zeros((3, 3), int))
    with pytest.raises(UserError, match="takes no time"):
        Graphs.build(np.zeros(3, int), np.array([0]), Nodes(pdf, np.zeros(3), pdf, pdf), arcs)


@pytest.mark.parametrize("options", ENGINES[:2])
@settings(max_examples=100)
@CASES
def test_a_sweep_finds_what_each_of_its_settings_does(options, seed, spread):
    rng = np.random.default_rng(seed)
    graphs, transitions = random_graphs(rng, 1, arcs=20), rng.random(3)
    numbers = rng.integers(-1, 3, len(graphs.arcs.word), np.int32)
    graphs = graphs._replace(arcs=graphs.arcs._replace(transition=numbers))
    matrices = [rng.normal(-20, spread, (frames, PDFS)) for frames in (0, 1, 6)]
    scores = Scores.of(graphs, np.zeros(3, int), matrices)
    weights = rng.uniform([0.5, -2], [20, 2], (35, 2)).tolist()
    search = make_search(graphs.weighted(transitions, *median_setting(weights)), options)
    with mock.patch("icefall_ext.search.sweep.LEAST_LATTICE_BEAM", 1e4):
        found = Sweep(graphs, search, weights).best_words(scores)
    for setting, (totals, words) in zip(weights, found, strict=True):
        weighted = graphs.weighted(transitions, *setting)
        expected = make_search(weighted, SearchOptions()).viterbi(scores)
        np.testing.assert_allclose(totals, expected.totals, atol=0.01)
        for own, path in zip(words, expected.arcs, strict=True):
            # Loops may be taken in any order for the same score.
            assert sorted(own) == sorted(filter(None, graphs.arcs.word[path]))


def test_a_sweep_takes_the_homophone_that_the_search_takes():
    pdf, final = np.array([NULL, 0, 0, NULL]), np.array([IMPOSSIBLE] * 3 + [0])
    ends, nothing = np.array([[0, 0, 1, 2], [1, 2, 3, 3]]), np.zeros(4, int)
    arcs = Arcs(*ends, nothing - 1.0, np.array([1, 2, 0, 0]), nothing - 1)
    graphs = Graphs.build(nothing, np.array([0]), Nodes(pdf, final, pdf, pdf), arcs)
    scores, weights = Scores.of(graphs, np.array([0]), [np.zeros((1, 1))]), [(5, 0), (9, 1)]
    search = make_search(graphs.weighted(np.ones(1), *median_setting(weights)), SearchOptions())
    (word,) = filter(None, graphs.arcs.word[search.viterbi(scores).arcs[0]])
    for _, words in Sweep(graphs, search, weights).best_words(scores):
        assert words[0].tolist() == [word]
