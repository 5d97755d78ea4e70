"""Tests across splits and across datasets. Bags from one pool are not independent, so no test is across bags."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

LEVEL = 0.05
MIN_SPLITS = 3
MIN_DATASETS = 3
MIN_DATASETS_FOR_A_LEAD = 6  # with fewer, even a lead on all of them has p above 5%


def standard_error(values: np.ndarray, overlap: float) -> float:
    """Of a mean over splits (Nadeau and Bengio, 2003). `overlap` is test over training rows; 0 for fresh data."""
    return float(np.sqrt((1 / len(values) + overlap) * np.var(values, ddof=1)))


def half_width(values: np.ndarray, overlap: float) -> float:
    """Half of the 95% interval of a mean over splits."""
    return float(stats.t.ppf(1 - LEVEL / 2, len(values) - 1)) * standard_error(values, overlap)


def paired_p_value(first: np.ndarray, second: np.ndarray, overlap: float) -> float:
    differences = first - second
    if np.allclose(first, second, rtol=1e-9, atol=1e-12):
        return 1.0
    if np.ptp(differences) <= 1e-9 * np.abs(differences).max():
        # Accuracy on few rows can differ by the same step on every split. That is no certainty: use the sign test.
        return 2.0 ** (1 - len(differences))
    return float(2 * stats.t.sf(abs(differences.mean()) / standard_error(differences, overlap), len(differences) - 1))


def holm(p_values: ArrayLike) -> np.ndarray:
    p = np.asarray(p_values, dtype=float)
    order = np.argsort(p)
    adjusted = np.empty_like(p)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)).clip(max=1)
    return adjusted


def distinguishable(scores: np.ndarray, reference: int, overlap: float) -> np.ndarray:
    """Which rows of `scores` (methods by splits) differ from the reference row, with Holm's correction."""
    others = np.delete(np.arange(len(scores)), reference)
    differs = np.zeros(len(scores), dtype=bool)
    differs[others] = holm([paired_p_value(scores[reference], scores[other], overlap) for other in others]) < LEVEL
    return differs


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
    critical = stats.studentized_range.ppf(1 - LEVEL, k, np.inf) * np.sqrt(k * (k + 1) / (12 * n))
    return Ranking(average, n, float(p_value), float(critical))


def mean_jaccard(selections: Sequence[np.ndarray]) -> float:
    """The overlap of two splits' selections, averaged over the pairs in which anything was selected."""
    sets = [set(selection.tolist()) for selection in selections]
    overlaps = [len(a & b) / len(a | b) for a, b in combinations(sets, 2) if a | b]
    return float(np.mean(overlaps)) if overlaps else np.nan
