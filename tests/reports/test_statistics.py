from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from priorbench.reports.tables import significance, statistics
from tests.reports import simulations


def test_without_overlap_the_tests_are_students():
    first, second = np.random.default_rng(0).normal(size=(2, 8))
    assert significance.across_splits(np.array([first, second]), 0, 0)[1] == pytest.approx(
        stats.ttest_rel(first, second).pvalue
    )
    expected = stats.ttest_1samp(first + 1e4, 0).confidence_interval()  # far from 0, the log scale is linear
    assert statistics.interval(first + 1e4, 0) == pytest.approx(expected, abs=1e-3)


@given(st.lists(st.floats(0, 1, allow_subnormal=False), min_size=3, max_size=6), st.sampled_from([1.0, 0.02, np.inf]))
def test_an_interval_holds_the_mean_and_stays_in_range(shares, ceiling):
    values = np.array(shares) * min(ceiling, 50)
    if bounds := statistics.interval(values, 4.0, ceiling):
        assert 0 <= bounds[0] <= values.mean() * (1 + 1e-9)
        assert values.mean() * (1 - 1e-9) <= bounds[1] <= ceiling


@pytest.mark.parametrize("n_splits", [5, 10])
def test_intervals_cover_the_mean_of_skewed_errors(n_splits):
    studies = np.random.default_rng(0).lognormal(-4, 0.5, (1000, n_splits))
    low, high = np.transpose([statistics.interval(one, 0, 1.0) for one in studies])
    assert 0.92 < np.mean((low < np.exp(-4 + 0.125)) & (np.exp(-4 + 0.125) < high)) < 0.97


def test_wilcoxon_over_bags_is_scipys():
    rng = np.random.default_rng(0)
    errors = rng.exponential(size=(1, 200)) * rng.lognormal(np.array([[0], [0.2], [0.3]]), 0.5, (3, 200))
    expected = [stats.wilcoxon(errors[0], other).pvalue for other in errors[1:]]
    assert significance.within_a_split(errors, 0) == pytest.approx([1, *expected])


def test_right_and_wrong_rows_are_tested_exactly():
    first = np.r_[np.ones(11), np.zeros(3), np.ones(50)]
    second = np.r_[np.zeros(11), np.ones(3), np.ones(50)]
    assert significance.within_a_split(np.array([first, second]), 0)[1] == pytest.approx(2 * 470 / 2**14)


def test_a_test_that_leans_against_the_means_confirms_nothing():
    steady, spiky = np.full(100, 0.1), np.r_[np.full(99, 0.09), 5.0]
    assert significance.within_a_split(np.array([steady, spiky]), 0)[1] == 1


def test_overlap_widens_the_error_as_nadeau_and_bengio_have_it():
    assert statistics.standard_error(np.array([1.0, 2.0, 3.0]), 0.5) == pytest.approx(np.sqrt(1 / 3 + 0.5))


def test_the_same_step_on_every_split_is_no_certainty():
    scores = np.array([0.5, 0.6, 0.7, 0.8, 0.9])
    assert significance.across_splits(np.array([scores, scores, scores + 0.05]), 0, 0.4).tolist() == [1, 1, 1 / 16]


def test_a_named_method_has_holms_correction_and_the_best_counts_all_pairs():
    p_values = np.array([1, 0.01, 0.04, 0.03, 0.005])
    assert significance.adjusted(p_values, 0, is_picked=False)[1:] == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert significance.adjusted(p_values, 0, is_picked=True)[1:] == pytest.approx([0.06, 0.09, 0.09, 0.05])


def bags(rng, n_methods, n_splits):
    return rng.exponential(size=40) * rng.lognormal(size=(n_methods, 40)), None


def rows(rng, n_methods, n_splits):
    return (rng.random((n_methods, 100)) < 0.2).astype(float), None


@pytest.mark.parametrize("size", [(2, 3), (2, 10), (40, 3), (12, 10)])
@pytest.mark.parametrize(
    ("study", "as_ratios"),
    [
        (simulations.classifiers, False),
        (simulations.fresh_draws, False),
        (simulations.counts, True),
        (partial(simulations.counts, adjust=False), True),
    ],
)
@pytest.mark.no_cover
def test_equally_good_methods_show_a_difference_one_time_in_twenty_at_most(study, as_ratios, size):
    rng = np.random.default_rng(0)
    n_studies = 300 if size[0] == 2 else 60
    share = simulations.falsely_marked((study(rng, *size) for _ in range(n_studies)), as_ratios=as_ratios)
    assert share * n_studies <= stats.binom.ppf(0.99, n_studies, 0.05)


@pytest.mark.parametrize(("n_methods", "n_studies"), [(2, 100), (12, 30)])
@pytest.mark.parametrize("study", [bags, rows])
@pytest.mark.no_cover
def test_the_level_holds_within_a_split(study, n_methods, n_studies):
    rng = np.random.default_rng(0)
    share = simulations.falsely_marked(study(rng, n_methods, 1) for _ in range(n_studies))
    assert share * n_studies <= stats.binom.ppf(0.99, n_studies, 0.05)


def test_a_biased_quantifier_needs_the_correction_for_overlap_and_an_unbiased_one_hardly():
    rng = np.random.default_rng(0)
    biased = [simulations.counts(rng, 2, 10, adjust=False) for _ in range(200)]
    assert np.mean([overlap for _, overlap in biased]) > 0.9 * 2 / 3
    assert simulations.falsely_marked([(errors, 0) for errors, _ in biased], as_ratios=True) > 0.2
    assert np.mean([simulations.counts(rng, 2, 10)[1] for _ in range(50)]) < 0.25 * 2 / 3


def test_twice_the_error_is_found_half_of_the_time_with_ten_splits():
    rng = np.random.default_rng(0)
    assert simulations.found([simulations.counts(rng, 2, 10) for _ in range(200)], 2) > 0.5


@pytest.mark.parametrize("n_methods", [2, 6, 40])
def test_a_tenfold_error_is_no_tie_with_three_splits(n_methods):
    rng = np.random.default_rng(0)
    for _ in range(50):
        errors, overlap = simulations.counts(rng, n_methods, 3)
        means = errors.mean(axis=1)
        errors[-1] *= 10.01 * means[:-1].min() / means[-1]
        assert simulations.told_from_the_best(errors, overlap, as_ratios=True)[-1]


def test_a_lead_across_datasets():
    assert significance.signed_rank_p_value(np.arange(1.0, 7.0)) == 2 / 2**6
    assert significance.signed_rank_p_value(np.array([0.0, 0.0, 1.0, 2.0])) == 2 / 2**2
    assert significance.signed_rank_p_value(np.zeros(8)) == 1


def test_ranks_friedman_and_the_critical_difference():
    losses = np.random.default_rng(0).random((14, 4)) + np.array([0, 0.2, 0.4, 0.6])
    ranking = statistics.rank_methods(losses, "abcd")
    assert list(ranking.average_ranks.values()) == pytest.approx((losses.argsort().argsort() + 1).mean(axis=0))
    assert ranking.p_value == pytest.approx(stats.friedmanchisquare(*losses.T).pvalue)
    assert ranking.critical_difference == pytest.approx(2.569 * np.sqrt(4 * 5 / (6 * 14)), abs=1e-3)


def test_ranking_two_methods_all_ties_and_too_few_datasets():
    assert statistics.rank_methods(np.tile([1.0, 2.0], (6, 1)), "ab").p_value == pytest.approx(2 / 64)
    assert statistics.rank_methods(np.ones((5, 3)), "abc").p_value == 1
    assert statistics.rank_methods(np.eye(2), "ab").p_value is None


def test_there_is_no_critical_difference_without_a_significant_test():
    two_on_four = statistics.rank_methods(np.tile([1.0, 2.0], (4, 1)), "ab")
    assert (two_on_four.p_value, two_on_four.critical_difference) == (0.125, None)
    assert statistics.rank_methods(np.eye(3), "abc").critical_difference is None


def test_jaccard():
    assert statistics.mean_jaccard([np.array([1, 2]), np.array([2, 3]), np.array([1, 2])]) == pytest.approx(5 / 9)
    assert np.isnan(statistics.mean_jaccard([np.array([]), np.array([])]))
