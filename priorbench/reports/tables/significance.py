"""Tests of rival methods against one of them, over paired values. Arrays are methods by splits, bags or rows."""

import numpy as np
from scipy import special, stats

LEVEL = 0.05
VAST_RATIO = 10.0
_LEAST_BIAS_SHARE = 0.1  # a dataset's luck also sets how noisy an unbiased method is


def across_splits(
    values: np.ndarray,
    reference: int,
    overlap: float | np.ndarray,
    *,
    as_ratios: bool = False,
    vast: float = VAST_RATIO,
) -> np.ndarray:
    """Two-sided p-values of paired t-tests of each method's mean against that of the method at `reference`.

    `overlap` is Nadeau and Bengio's (2003) term, for all methods or for each. With `as_ratios`, the means are
    compared as logarithms. Two that differ by the factor `vast` get a z-test with the shared variance: with three
    splits, nearly all of Student's margin is doubt about the variance, and that must not hide such a gap.
    """
    n_splits = values.shape[1]
    centres, residuals = _log_means(values) if as_ratios else (values.mean(axis=1), _centred(values))
    gaps = np.abs(centres - centres[reference])
    variance, freedom, shared = _variances_of_differences(residuals, reference)
    weights = (residuals**2).sum(axis=1) + 1e-300
    weighted = weights * overlap
    of_pair = (weighted + weighted[reference]) / (weights + weights[reference])
    p_values = 2 * special.stdtr(freedom, -gaps / np.sqrt(variance * (1 / n_splits + of_pair) + 1e-300))
    # Accuracy on few rows can differ by the same step on every split. That is no certainty: use the sign test.
    p_values[variance <= (1e-9 * gaps) ** 2] = 2.0 ** (1 - n_splits)
    if as_ratios:
        means = values.mean(axis=1)
        is_vast = np.maximum(means, means[reference]) >= vast * np.minimum(means, means[reference])
        p_values[is_vast] = 2 * special.ndtr(-gaps[is_vast] / np.sqrt(shared / n_splits + 1e-300))
    p_values[np.isclose(values, values[reference], rtol=1e-9, atol=1e-12).all(axis=1)] = 1.0
    return p_values


def _centred(values: np.ndarray) -> np.ndarray:
    return values - values.mean(axis=1, keepdims=True)


def _log_means(errors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The logarithm of each method's mean, and the jackknife's residual of each split."""
    errors = errors.clip(errors.min(where=errors > 0, initial=1.0) / 10)  # 0 has no logarithm
    n_splits = errors.shape[1]
    without_one = np.log(errors @ (1 - np.eye(n_splits)))
    return np.log(errors.mean(axis=1)), (1 - n_splits) * _centred(without_one)


def _variances_of_differences(residuals: np.ndarray, reference: int) -> tuple[np.ndarray, np.ndarray, float]:
    """The variance of each method's difference from the reference, its degrees of freedom, and the shared variance.

    All pairs share their mean variance, with Huynh and Feldt's (1976) degrees of freedom, which fall as the methods
    are more unlike. A pair that varies more keeps its excess, with its own degrees of freedom (Satterthwaite, 1946).
    """
    n_methods, n_splits = residuals.shape
    of_one = n_splits - 1
    own = ((residuals - residuals[reference]) ** 2).sum(axis=1) / of_one
    interactions = residuals - residuals.mean(axis=0)
    products = interactions.T @ interactions
    total = np.trace(products)
    if total < 1e-100:
        return own, np.full(n_methods, float(of_one)), 0.0
    shared = 2 * total / (of_one * (n_methods - 1))
    concentration = ((products / total) ** 2).sum()
    # Few splits can make unlike methods look alike, which the last term allows for.
    independent = (n_splits - 2 * concentration) / (of_one * concentration - 1 + 1 / of_one)
    of_shared = of_one * np.clip(independent, 1, n_methods - 1)
    variance = np.maximum(own, shared)
    share = shared / variance
    return variance, np.minimum(of_shared, 1 / (share**2 / of_shared + (1 - share) ** 2 / of_one)), shared


def bias_share(true: np.ndarray, estimated: np.ndarray) -> float:
    """How much of a quantifier's variance over splits can repeat as the luck of the whole dataset, from 0.1 to 1.

    The shares are splits by bags by classes. Splits overlap, but an error whose sign
    changes from split to split is that split's own luck. With a signed error b + σz, the part of its square that is
    linear in z has 2b² / (2b² + σ²) of the variance, and only that part follows the rows that the splits share.
    """
    n_splits, n_bags, n_classes = true.shape
    errors = estimated - true
    moments = true.swapaxes(1, 2) @ true
    inverses = np.linalg.pinv(moments, rcond=1e-10, hermitian=True)
    slopes = inverses @ (
        true.swapaxes(1, 2) @ errors
    )  # each split's signed error, as a linear function of the true shares
    metric = moments.mean(axis=0) / n_bags
    mean = slopes.mean(axis=0)
    variance = ((metric @ (slopes - mean)) * (slopes - mean)).sum() / (n_splits - 1)
    unexplained = ((errors - true @ slopes) ** 2).sum() / (n_splits * max(n_bags - n_classes, 1))
    of_bags = unexplained * (metric * inverses.mean(axis=0)).sum()  # the part of `variance` that is no row's luck
    squared_bias = ((metric @ mean) * mean).sum() - variance / n_splits
    if squared_bias <= 0:
        return _LEAST_BIAS_SHARE
    return max(_LEAST_BIAS_SHARE, float(2 * squared_bias / (2 * squared_bias + max(variance - of_bags, 0))))


def within_a_split(values: np.ndarray, reference: int) -> np.ndarray:
    """Two-sided p-values over bags or test rows. Ranks that lean against the means confirm nothing."""
    p_values = np.ones(len(values))
    for at, row in enumerate((values - values[reference]).round(12)):
        differences = row[row != 0]
        if (np.sign(differences) @ stats.rankdata(np.abs(differences))) * differences.sum() > 0:
            p_values[at] = signed_rank_p_value(differences)
    return p_values


def signed_rank_p_value(differences: np.ndarray) -> float:
    """Wilcoxon's two-sided test. Where all differences are of one size, as for right and wrong, the exact sign test."""
    differences = differences.round(12)
    differences = differences[differences != 0]
    if not differences.size:
        return 1.0
    if np.ptp(np.abs(differences)) == 0:
        return float(stats.binomtest(int(np.sum(differences > 0)), len(differences)).pvalue)
    return float(stats.wilcoxon(differences).pvalue)


def adjusted(p_values: np.ndarray, reference: int, *, is_picked: bool) -> np.ndarray:
    """Step-down p-values, so that the chance of any false difference is at most the level. NaN at `reference`.

    Against a method that was named beforehand, this is Holm's correction. One that `is_picked` as the best could have
    been any, so each step counts all pairs of the methods that are left. Those that are never told from it form a
    model confidence set (Hansen, Lunde and Nason, 2011).
    """
    order = [at for at in np.argsort(p_values, kind="stable") if at != reference]
    left = np.arange(len(p_values), 1, -1)
    comparisons = left * (left - 1) / 2 if is_picked else left - 1
    found = np.full(len(p_values), np.nan)
    found[order] = np.maximum.accumulate(p_values[order] * comparisons).clip(max=1)
    return found
