import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from priorbench.reports.tables import statistics


def test_without_overlap_the_tests_are_students():
    first, second = np.random.default_rng(0).normal(size=(2, 8))
    assert statistics.paired_p_value(first, second, 0) == pytest.approx(stats.ttest_rel(first, second).pvalue)
    expected = stats.ttest_1samp(first + 1e4, 0).confidence_interval()  # far from 0, the log scale is linear
    assert statistics.interval(first + 1e4, 0) == pytest.approx(expected, abs=1e-3)


@given(st.lists(st.floats(0, 1), min_size=3, max_size=6), st.sampled_from([1.0, 0.02, np.inf]))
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


def test_wilcoxon_over_bags_is_scipys_with_holms_correction():
    rng = np.random.default_rng(0)
    errors = rng.exponential(size=(1, 200)) * rng.lognormal(np.linspace(0, 0.3, 8)[:, None], 0.5, (8, 200))
    expected = statistics.holm([stats.wilcoxon(errors[0], other).pvalue for other in errors[1:]]) < 0.05
    assert 0 < expected.sum() < 7
    assert statistics.distinguishable_by_ranks(errors, 0).tolist() == [False, *expected]


def test_a_test_that_leans_against_the_means_confirms_nothing():
    steady, spiky = np.full(100, 0.1), np.r_[np.full(99, 0.09), 5.0]
    assert not statistics.distinguishable_by_ranks(np.array([steady, spiky]), 0).any()


def test_overlap_widens_the_error_as_nadeau_and_bengio_have_it():
    assert statistics.standard_error(np.array([1.0, 2.0, 3.0]), 0.5) == pytest.approx(np.sqrt(1 / 3 + 0.5))


def test_the_same_step_on_every_split_is_no_certainty():
    scores = np.array([0.5, 0.6, 0.7, 0.8, 0.9])
    assert statistics.paired_p_value(scores, scores, 0.4) == 1
    assert statistics.paired_p_value(scores, scores + 0.05, 0.4) == 1 / 16


def test_holm():
    assert statistics.holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert statistics.holm([0.9, 0.8]).tolist() == [1, 1]


def accuracies_of_equals(rng, n_methods, n_splits, rows=200):
    """Nearest-mean classifiers on overlapping splits of one dataset, each on its own, equally useful, features."""
    y = np.arange(rows) % 2
    X = rng.normal(size=(n_methods, rows, 3)) + 0.8 * y[:, None]
    scores = np.empty((n_methods, n_splits))
    for split in range(n_splits):
        test, train = np.split(rng.permutation(rows), [int(0.3 * rows)])
        low, high = (X[:, train[y[train] == label]].mean(axis=1, keepdims=True) for label in (0, 1))
        scores[:, split] = ((((X[:, test] - (low + high) / 2) * (high - low)).sum(axis=2) > 0) == y[test]).mean(axis=1)
    return scores


@pytest.mark.parametrize(("n_methods", "n_splits"), [(2, 5), (2, 10), (5, 5)])
def test_equally_good_methods_are_called_different_about_one_time_in_twenty(n_methods, n_splits):
    rng = np.random.default_rng(0)
    studies = [accuracies_of_equals(rng, n_methods, n_splits) for _ in range(600)]
    corrected, naive = (
        np.mean([statistics.distinguishable(one, one.mean(axis=1).argmax(), overlap).sum() for one in studies])
        / (n_methods - 1)
        for overlap in (3 / 7, 0)
    )
    assert corrected < 0.07
    assert naive > 2 * corrected  # what ignoring the overlap would do


def errors_of_equals(rng, n_methods, n_splits, rows=500):
    """MAEs of adjusted counts on overlapping splits of one dataset, each from its own, equally good, classifier."""
    y = np.arange(rows) % 2
    says_one = rng.random((n_methods, 1, rows)) < 0.15 + 0.7 * y
    is_test = rng.random((n_splits, rows)) < 0.4
    (fpr, tpr), (pool_fpr, pool_tpr) = (
        [((says_one & part & (y == k)).sum(axis=2) / (part & (y == k)).sum(axis=1))[..., None] for k in (0, 1)]
        for part in (~is_test, is_test)
    )
    true = np.linspace(0, 1, 21)
    counted = rng.binomial(500, pool_fpr + true * (pool_tpr - pool_fpr)) / 500
    return np.abs(((counted - fpr) / (tpr - fpr)).clip(0, 1) - true).mean(axis=2)


@pytest.mark.parametrize(("n_methods", "n_splits", "least_power"), [(2, 5, 0.45), (2, 10, 0.65), (6, 10, 0.4)])
def test_errors_on_a_log_scale_keep_the_level_and_gain_power(n_methods, n_splits, least_power):
    rng = np.random.default_rng(0)
    studies = [errors_of_equals(rng, n_methods, n_splits) for _ in range(300)]

    def told(factor, log):
        scaled = [one * np.r_[1, np.full(n_methods - 1, factor)][:, None] for one in studies]
        found = [statistics.distinguishable(one, one.mean(axis=1).argmin(), 2 / 3, log=log).sum() for one in scaled]
        return np.mean(found) / (n_methods - 1)

    assert told(1, log=True) < 0.06
    assert told(4, log=True) > max(least_power, 1.5 * told(4, log=False))


def test_a_lead_across_datasets():
    assert statistics.lead_p_value(np.arange(1.0, 7.0)) == 2 / 2**6
    assert statistics.lead_p_value(np.array([0.0, 0.0, 1.0, 2.0])) == 2 / 2**2
    assert statistics.lead_p_value(np.zeros(8)) == 1


def test_a_real_difference_is_found():
    scores = accuracies_of_equals(np.random.default_rng(1), 3, 10) + np.array([[0.3], [0], [0]])
    assert statistics.distinguishable(scores, 0, 3 / 7).tolist() == [False, True, True]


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


def test_jaccard():
    assert statistics.mean_jaccard([np.array([1, 2]), np.array([2, 3]), np.array([1, 2])]) == pytest.approx(5 / 9)
    assert np.isnan(statistics.mean_jaccard([np.array([]), np.array([])]))
