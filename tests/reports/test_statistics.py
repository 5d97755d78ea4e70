import numpy as np
import pytest
from scipy import stats

from priorbench.reports import statistics


def test_without_overlap_the_tests_are_students():
    first, second = np.random.default_rng(0).normal(size=(2, 8))
    assert statistics.paired_p_value(first, second, 0) == pytest.approx(stats.ttest_rel(first, second).pvalue)
    low, high = stats.ttest_1samp(first, 0).confidence_interval()
    assert statistics.half_width(first, 0) == pytest.approx((high - low) / 2)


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
