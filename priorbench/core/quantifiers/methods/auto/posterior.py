"""From rows' class likelihoods to a bag's prevalence, averaged over three priors on the shift.

The posterior comes from Laplace's method, without sampling, and the classes' medians are adjusted to sum to 1. A bag
counts for fewer rows than it has when it holds copies of a row, or is large beside the validation set, whose error all
its rows share. Weak evidence thus moves the estimate little from the prior.

With three classes or more, `AutoQuantifier` then moves the estimate up to half of the way towards the one from the
classifier alone, which does not share the blend's learning errors. It moves less when the blend had a much lower
log-loss, or when the gap exceeds the blend's own spread.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import gammaln, softmax

from priorbench.core.kernels.auto.posterior import empty_scratch, find_peaks
from priorbench.core.kernels.runtime.blas import one_blas_thread
from priorbench.core.kernels.runtime.jit import as_input
from priorbench.core.kernels.runtime.threads import for_each_range

# The weights of the three priors: any prevalence, a few dominant classes, and little change since training.
_PRIOR_ODDS = np.array([0.6, 0.3, 0.1])
_SPARSE_ALPHA = 0.1
_UNCHANGED_ROWS_PER_CLASS = 10
_VALUES_AT_ONCE = 1 << 16
_WORK_PER_CALL = 10_000_000  # rows times classes squared


def _log_gamma_integral(shape: np.ndarray) -> np.ndarray:
    """log ∫ exp(shape (t - eᵗ + 1)) dt. Laplace's √(2π / shape) is far off for the small shapes of absent classes."""
    return gammaln(shape) + shape - shape * np.log(shape)


class Mixture(NamedTuple):
    """The class counts' means and variances (bags, priors, classes), and the priors' weights (bags, priors)."""

    counts: np.ndarray
    variances: np.ndarray
    weights: np.ndarray

    def average(self, values: np.ndarray) -> np.ndarray:
        return (self.weights[..., None] * values).sum(axis=1)

    def variance_about(self, counts: np.ndarray) -> np.ndarray:
        return self.average(self.variances + (self.counts - counts[:, None]) ** 2) + 1e-12

    def median_counts(self) -> np.ndarray:
        """Return the median class counts, which minimise absolute error and stay near 0 for an absent class."""
        mean = self.average(self.counts)
        variance = self.variance_about(mean)
        shape = mean**2 / variance
        median = mean * (1 - 1 / np.maximum(9 * shape, 1)) ** 3  # of a Gamma, by Wilson and Hilferty
        # Medians sum to less than the bag. The rest goes to the classes that are surely present, by their variance.
        claims = variance * np.minimum(shape, 10)
        return median + (mean - median).sum(axis=1, keepdims=True) * claims / claims.sum(axis=1, keepdims=True)


class PrevalencePosterior:
    """The posterior of the class shares among a bag's own rows, given likelihoods learnt from `class_sizes` rows.

    Each row of likelihoods must sum to 1.
    """

    def __init__(self, class_sizes: np.ndarray, train_prevalence: np.ndarray) -> None:
        n_classes = len(class_sizes)
        self.class_sizes = class_sizes
        self.unevenness = 2 * n_classes / (n_classes + 1)  # K Σ share², on average over all prevalences
        unchanged = np.maximum(_UNCHANGED_ROWS_PER_CLASS * n_classes * train_prevalence, _SPARSE_ALPHA)
        self.alphas = np.array([np.ones(n_classes), np.full(n_classes, _SPARSE_ALPHA), unchanged])

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"unevenness": 1.0} | state)

    def discounts(self, bag_size: int, copies: np.ndarray) -> np.ndarray:
        """Return, for each bag, how many of its rows count as one independent observation.

        `copies` is each bag's mean number of copies of a row. Copies add no evidence, and a bag cannot tell more than
        the validation rows from which the likelihoods were learnt.
        """
        return copies + self.unevenness * bag_size * np.mean(1 / self.class_sizes) / len(self.class_sizes)

    def mixture(self, likelihoods: np.ndarray, bags: np.ndarray, discounts: np.ndarray) -> Mixture:
        n_bags, bag_size = bags.shape
        n_priors, n_classes = self.alphas.shape
        rows = as_input(likelihoods, np.float64)
        bags = as_input(bags, np.uint64)
        counts, variances, pivots = np.empty((3, n_bags, n_priors, n_classes))
        heights = np.empty((n_bags, n_priors))

        def find(start: int, stop: int) -> None:
            results = (array[start:stop] for array in (counts, variances, heights, pivots))
            scratch = empty_scratch(bag_size, n_classes)
            find_peaks(rows, bags[start:stop], self.alphas, discounts[start:stop], scratch, *results)

        for_each_range(find, n_bags, max(1, _WORK_PER_CALL // (bag_size * (n_classes + 8) ** 2)))
        discount = discounts[:, None]
        # The curvature is that of unnormalised shares, whose scale integrates to a Gamma function of its own.
        scale = _log_gamma_integral(bag_size / discount + self.alphas.sum(axis=1))
        normaliser = gammaln(self.alphas.sum(axis=1)) - gammaln(self.alphas).sum(axis=1)
        evidence = (
            heights / discount + _log_gamma_integral(pivots / discount[..., None]).sum(axis=2) - scale + normaliser
        )
        return Mixture(counts, variances * discount[..., None], softmax(evidence + np.log(_PRIOR_ODDS), axis=1))

    def squared_errors(
        self, mixture: Mixture, likelihoods: np.ndarray, bags: np.ndarray, discounts: np.ndarray, repeats: np.ndarray
    ) -> np.ndarray:
        """Return the expected squared errors of the median counts. `repeats` counts each row's copies in its bag."""
        errors = mixture.average((mixture.counts - mixture.median_counts()[:, None]) ** 2)
        step = max(1, _VALUES_AT_ONCE // ((bags.shape[1] + len(self.class_sizes)) * len(self.class_sizes)))
        with one_blas_thread():
            for prior, alphas in enumerate(self.alphas):
                weighted = np.flatnonzero(mixture.weights[:, prior] > 1e-3)
                for first in range(0, len(weighted), step):
                    some = weighted[first : first + step]
                    rows = likelihoods.take(bags[some].astype(np.intp), axis=0)
                    variances = self._count_variances(
                        rows, repeats[some], mixture.counts[some, prior], alphas, discounts[some]
                    )
                    errors[some] += mixture.weights[some, prior, None] * variances
        return errors

    def _count_variances(
        self, rows: np.ndarray, repeats: np.ndarray, counts: np.ndarray, alphas: np.ndarray, discounts: np.ndarray
    ) -> np.ndarray:
        """f · diag(D + D (SᵀS + diag(αf))⁻¹ D) for each bag, from its soft labels S and the prior's pseudo-counts α.

        D is the counts' covariance given the shares, the second term what the shares' uncertainty adds, and f the
        inflation of each class for errors that rows have in common.
        """
        identity = np.eye(len(alphas))
        shares = counts + alphas * discounts[:, None]
        ratios = rows / (rows @ shares[..., None])  # S, but for a factor for each class
        overlap = ratios.swapaxes(1, 2) @ ratios * shares[:, None] * shares[..., None]
        confusion = overlap * (1 - identity)
        confused = confusion.sum(axis=2)
        covariance = confused[:, None] * identity - confusion  # of the counts, if the shares were known
        # Errors are shared by the copies of a row, and by all rows that rest on the same few validation rows.
        own = (repeats[:, None] @ ratios)[:, 0] * shares / overlap.sum(axis=2) + counts / self.class_sizes
        inflation = (own + (np.einsum("bjk,bk->bj", confusion, own) + 1e-12 * own) / (confused + 1e-12)) / 2
        through_shares = covariance @ np.linalg.solve(overlap + (alphas * inflation)[:, None] * identity, covariance)
        return inflation * np.maximum(np.einsum("bkk->bk", covariance + through_shares), 0)
