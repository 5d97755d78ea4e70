"""Intervals of means, and ranks across datasets."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np
from scipy import special, stats

from priorbench.reports.tables.significance import LEVEL, signed_rank_p_value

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


@dataclass(frozen=True)
class Ranking:
    """Average ranks across datasets, and whether they differ. There is no p-value with too few datasets.

    There is a critical difference only where the ranks of three or more methods differ significantly.
    """

    average_ranks: dict[str, float]
    n_datasets: int
    p_value: float | None
    critical_difference: float | None

    @property
    def test(self) -> str:
        return "Sign test" if len(self.average_ranks) == 2 else "Friedman test"

    @property
    def differs(self) -> bool:
        return self.p_value is not None and self.p_value < LEVEL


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
    if k == 2 or np.ptp(ranks) == 0:  # Friedman's test is then the sign test, which is exact
        return Ranking(average, n, signed_rank_p_value(ranks[:, 0] - ranks[:, 1]), None)
    p_value = float(stats.friedmanchisquare(*ranks.T).pvalue)
    critical = float(_studentized_range(k) * np.sqrt(k * (k + 1) / (12 * n)))
    return Ranking(average, n, p_value, critical if p_value < LEVEL else None)


def mean_jaccard(selections: Sequence[np.ndarray]) -> float:
    """The overlap of two splits' selections, averaged over the pairs in which anything was selected."""
    sets = [set(selection.tolist()) for selection in selections]
    overlaps = [len(a & b) / len(a | b) for a, b in combinations(sets, 2) if a | b]
    return float(np.mean(overlaps)) if overlaps else np.nan
