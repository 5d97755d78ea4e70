"""Intervals and tests: across splits, across one split's bags or rows, and across datasets."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike
from scipy import special, stats

LEVEL = 0.05
MIN_SPLITS = 3
MIN_DATASETS = 3
MIN_DATASETS_FOR_A_LEAD = 6  # with fewer, even a lead on all of them has p above 5%


def standard_error(values: np.ndarray, overlap: float) -> float:
    """Of a mean over splits (Nadeau and Bengio, 2003). `overlap` is test over training rows; 0 for fresh data."""
    return float(np.sqrt((1 / len(values) + overlap) * np.var(values, ddof=1)))


def interval(values: np.ndarray, overlap: float, ceiling: float = np.inf) -> tuple[float, float] | None:
    """The 95% interval of a mean that lies between 0 and `ceiling`. None where the values show no spread.

    It is Student's on the scale of log(mean), or of logit(mean / ceiling), with the delta method's standard error.
    """
    if len(values) < MIN_SPLITS or not np.isfinite(values).all() or np.ptp(values) <= 1e-12 * values.max():
        return None
    mean = values.mean()
    if not 0 < mean < ceiling:
        return None
    reach = special.stdtrit(len(values) - 1, 1 - LEVEL / 2) * standard_error(values, overlap) / mean
    if np.isinf(ceiling):
        low, high = mean * np.exp([-reach, reach])
    else:
        share = mean / ceiling
        low, high = ceiling * special.expit(special.logit(share) + np.array([-reach, reach]) / (1 - share))
    return float(low), float(high)


def logarithms(errors: np.ndarray) -> np.ndarray:
    """An error of 0 counts as half the smallest of the others, so that it does not swamp the variance."""
    return np.log(errors.clip(errors.min(where=errors > 0, initial=1.0) / 2))


def paired_p_value(first: np.ndarray, second: np.ndarray, overlap: float) -> float:
    differences = first - second
    if np.allclose(first, second, rtol=1e-9, atol=1e-12):
        return 1.0
    if np.ptp(differences) <= 1e-9 * np.abs(differences).max():
        # Accuracy on few rows can differ by the same step on every split. That is no certainty: use the sign test.
        return 2.0 ** (1 - len(differences))
    t = differences.mean() / standard_error(differences, overlap)
    return float(2 * special.stdtr(len(differences) - 1, -abs(t)))


def holm(p_values: ArrayLike) -> np.ndarray:
    p = np.asarray(p_values, dtype=float)
    order = np.argsort(p)
    adjusted = np.empty_like(p)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)).clip(max=1)
    return adjusted


def distinguishable(scores: np.ndarray, reference: int, overlap: float, *, log: bool = False) -> np.ndarray:
    """Which rows of `scores` (methods by splits) differ from the reference row, by corrected paired t-tests."""
    tested = logarithms(scores) if log else scores
    p_values = [paired_p_value(tested[reference], row, overlap) for row in tested]
    return _confirmed(scores, reference, p_values, (tested - tested[reference]).mean(axis=1))


def distinguishable_by_ranks(scores: np.ndarray, reference: int) -> np.ndarray:
    """The same for methods by the bags or rows of a split, by Wilcoxon's signed ranks."""
    differences = (scores - scores[reference]).round(12)
    leanings = [np.sign(row[row != 0]) @ stats.rankdata(np.abs(row[row != 0])) for row in differences]
    return _confirmed(scores, reference, [lead_p_value(row) for row in differences], np.array(leanings))


def _confirmed(scores: np.ndarray, reference: int, p_values: list[float], leanings: np.ndarray) -> np.ndarray:
    """Holm's correction. A test that leans against the difference of the means does not confirm that difference."""
    others = np.arange(len(scores)) != reference
    differs = np.zeros(len(scores), dtype=bool)
    differs[others] = holm(np.array(p_values)[others]) < LEVEL
    return differs & (leanings * (scores - scores[reference]).mean(axis=1) > 0)


def lead_p_value(leads: np.ndarray) -> float:
    """Wilcoxon's two-sided signed-rank test of one method's lead over another, with a value for each dataset."""
    leads = leads.round(12)
    return float(stats.wilcoxon(leads[leads != 0]).pvalue) if leads.any() else 1.0


@dataclass(frozen=True)
class Ranking:
    """The test and the critical difference are None when there are too few datasets."""

    average_ranks: dict[str, float]
    n_datasets: int
    p_value: float | None
    critical_difference: float | None


@cache
def _studentized_range(n_methods: int) -> float:
    return float(stats.studentized_range.ppf(1 - LEVEL, n_methods, np.inf))


def rank_methods(losses: np.ndarray, methods: Sequence[str]) -> Ranking:
    """Average ranks, Friedman's test and Nemenyi's critical difference (Demšar, 2006), from datasets by methods."""
    ranks = stats.rankdata(losses.round(12), axis=1)
    n, k = ranks.shape
    average = dict(zip(methods, ranks.mean(axis=0).tolist(), strict=True))
    if n < MIN_DATASETS:
        return Ranking(average, n, None, None)
    if np.ptp(ranks) == 0:
        p_value = 1.0
    elif k == 2:  # Friedman's test is then the sign test, which is exact
        p_value = stats.binomtest(int(np.sum(ranks[:, 0] == 1)), int(np.sum(ranks[:, 0] != 1.5))).pvalue
    else:
        p_value = stats.friedmanchisquare(*ranks.T).pvalue
    critical = _studentized_range(k) * np.sqrt(k * (k + 1) / (12 * n))
    return Ranking(average, n, float(p_value), float(critical))


def mean_jaccard(selections: Sequence[np.ndarray]) -> float:
    """The overlap of two splits' selections, averaged over the pairs in which anything was selected."""
    sets = [set(selection.tolist()) for selection in selections]
    overlaps = [len(a & b) / len(a | b) for a, b in combinations(sets, 2) if a | b]
    return float(np.mean(overlaps)) if overlaps else np.nan
