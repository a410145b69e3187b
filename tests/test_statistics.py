"""Statistics against scipy and statsmodels, and measures against worked examples."""

import numpy as np
import pytest
from scipy import optimize, stats

from icefall_ext.analysis.confusions import information, transmitted
from icefall_ext.analysis.curves import Psychometric, basis, least_rms_shift, snr_at
from icefall_ext.analysis.distances import masker_distance, phoneme_distance
from icefall_ext.analysis.durations import boundary
from icefall_ext.analysis.options import AnalysisOptions
from icefall_ext.analysis.phonetics import Phonetics
from icefall_ext.analysis.resampling import TOKEN, Resampler, estimate
from icefall_ext.analysis.statistics import anova, indicators, mcnemar_p, pearson, pearson_p
from icefall_ext.analysis.trials import Trials


def test_correlation_is_scipys_and_skips_missing_points():
    x, y = np.random.default_rng(0).normal(size=(2, 24))
    expected = stats.pearsonr(x, y + x / 2)
    r = pearson(np.append(x, np.nan), np.append(y + x / 2, 9))
    assert (r, pearson_p(r, 24)) == pytest.approx(tuple(expected))
    assert np.isnan(pearson(x, np.full(24, 0.1)))
    assert np.isnan(pearson(x[:2], y[:2]))


@pytest.mark.parametrize("only", [(0, 0), (3, 3), (2, 9), (140, 101)])
def test_mcnemar_is_statsmodels(only):
    from statsmodels.stats.contingency_tables import mcnemar

    assert mcnemar_p(*only) == pytest.approx(mcnemar([[50, only[0]], [only[1], 7]]).pvalue)


def test_unbalanced_anova_with_interaction_and_covariate_is_statsmodels():
    from pandas import DataFrame
    from statsmodels.formula.api import ols
    from statsmodels.stats.anova import anova_lm

    rng = np.random.default_rng(1)
    a, b, x = rng.integers(0, 3, 90), rng.integers(0, 4, 90), rng.normal(500, 100, 90)
    y = a + (a == b) + x / 200 + rng.normal(size=90)
    terms = {"a": indicators(a), "b": indicators(b), "a:b": indicators(4 * a + b), "x": x}
    frame = DataFrame({"y": y, "a": a, "b": b, "x": x})
    expected = anova_lm(ols("y ~ C(a) * C(b) + x", frame).fit(), typ=1)
    expected["sum_sq"] *= 100 / expected["sum_sq"].sum()
    ours = [effect[1:] for effect in anova(y, terms)]
    np.testing.assert_allclose(ours, expected[["df", "sum_sq", "F", "PR(>F)"]], rtol=1e-6)


def test_a_nested_factor_with_one_score_each_is_the_residual():
    scores, group = np.array([1.0, 2, 4, 7, 8, 6]), np.array([0, 0, 0, 1, 1, 1])
    first, rest = anova(scores, {"group": indicators(group), "speaker": indicators(np.arange(6))})
    assert (first.f, first.p) == pytest.approx(tuple(stats.f_oneway(scores[:3], scores[3:])))
    assert (rest.term, rest.df) == ("residual", 4)


def test_the_interval_is_scipys_bootstrap_over_speakers():
    right = np.random.default_rng(2).integers(20, 50, 30)
    rows = [
        {"presented": "a", "response": "ab"[int(k >= n)], "speaker": f"s{s}", TOKEN: f"{s}-{k}"}
        for s, n in enumerate(right)
        for k in range(50)
    ]
    resampler = Resampler([trials := Trials.of(rows)], 0)
    expected = stats.bootstrap([2.0 * right], np.mean, method="percentile", random_state=0)
    assert resampler.unit == "speakers"
    assert estimate(resampler.accuracy(trials)) == pytest.approx(
        (2 * right.mean(), *expected.confidence_interval), abs=0.6
    )
    tokens = Resampler([alone := Trials.of([{**row, "speaker": "s"} for row in rows])], 0)
    binomial = stats.binomtest(right.sum(), 1500).proportion_ci()
    assert estimate(tokens.accuracy(alone))[1:] == pytest.approx(100 * np.array(binomial), abs=0.5)


def test_information_of_worked_examples():
    assert transmitted(np.eye(8)) == pytest.approx((3, 3))
    assert transmitted(np.array([[90, 10], [90, 10]])) == pytest.approx((0, 1))  # bias alone
    # Binary symmetric channel: 1 - H(0.1). Erasure channel: 1 - 0.25.
    assert transmitted(np.array([[9, 1], [1, 9]]))[0] == pytest.approx(0.531004)
    assert transmitted(np.array([[3, 0, 1], [0, 3, 1]]))[0] == pytest.approx(0.75)


def test_confusions_of_voicing_alone_leave_place_intact():
    symbols = "p b t d".split()
    matrix = np.array([[1, 1, 0, 0, 0], [1, 1, 0, 0, 0], [0, 0, 1, 1, 0], [0, 0, 1, 1, 0]])
    found = information(matrix, "consonant", symbols, Phonetics(AnalysisOptions(), symbols))
    assert {row.feature: row.uncorrected for row in found} == pytest.approx(
        {"consonants": 50, "voicing": 0, "place": 100}
    )


@pytest.mark.parametrize(
    ("target", "snr", "rests_on"),
    [
        (30, -5, "interpolated"),
        (80, 10, "interpolated"),
        (90, 12.5, "extrapolated"),
        (10, -15, "extrapolated"),
        (-20, np.nan, "out of reach"),
    ],
)
def test_interpolation_says_when_it_extrapolates(target, snr, rests_on):
    snrs = np.array([-10.0, 0, 10])
    found = float(snr_at(snrs, np.array([20.0, 40, 80]), target))
    assert (found, basis(snrs, found)) == (pytest.approx(snr, nan_ok=True), rests_on)


def test_a_shift_is_found_only_where_curves_overlap():
    snrs, scores = np.array([-10.0, -5, 0, 5]), np.array([20.0, 45, 75, 90])
    assert least_rms_shift(snrs, scores, snrs + 11.8, scores) == pytest.approx((11.8, 0), abs=0.03)
    assert np.isnan(least_rms_shift(snrs, scores / 10, snrs, 90 + scores / 10)[0])


def test_the_psychometric_fit_recovers_its_curve():
    true, snrs = Psychometric(-4, 2.5, 92, 10), np.array([-12, -8, -4, 0, 5, np.inf])
    fit = Psychometric.fit(snrs, true(snrs), np.full(6, 300), 10)
    assert fit == pytest.approx(true, abs=0.02)
    assert fit.snr_at(70) == pytest.approx(optimize.brentq(lambda s: true(s) - 70, -9, 9), abs=0.02)
    assert np.isnan(fit.snr_at(95))
    assert Psychometric.fit(snrs, np.full(6, 99.0), np.full(6, 300), 10) is None


def test_spectral_distances_and_the_vowel_boundary_by_hand():
    phoneme, masker = np.array([20.0, 5, -5, -20]), np.zeros(4)
    assert [masker_distance(phoneme, masker, margin) for margin in (10, -10)] == [100, 112.5]
    assert phoneme_distance(phoneme, masker) == 212.5
    durations, short = np.array([100.0, 150, 200]), np.array([90.0, 80, 50])
    assert boundary(durations, short, np.array([np.nan, 60, 80])) == pytest.approx(170)
    assert np.isnan(boundary(durations, short, short - 5))
