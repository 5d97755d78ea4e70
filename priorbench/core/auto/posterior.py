"""From rows' class likelihoods to a bag's prevalence, averaged over three priors on the shift."""

import numpy as np
from scipy.special import gammaln, softmax

from priorbench.core.kernels.auto_posterior import find_peaks
from priorbench.core.kernels.jit import as_input
from priorbench.core.kernels.threads import for_each_range

# Any prevalence; a few classes dominate; little has changed since training.
_PRIOR_ODDS = np.array([0.6, 0.3, 0.1])
_SPARSE_ALPHA = 0.1
_UNCHANGED_ROWS_PER_CLASS = 10
_SMALLEST_LIKELIHOOD = 1e-100
_WORK_PER_CALL = 5_000_000  # rows times classes squared


def _log_gamma_integral(shape: np.ndarray) -> np.ndarray:
    """log ∫ exp(shape (t - eᵗ + 1)) dt. Laplace's √(2π / shape) is far off for the small shapes of absent classes."""
    return gammaln(shape) + shape - shape * np.log(shape)


class PrevalencePosterior:
    """The posterior of the class shares among a bag's own rows, given likelihoods learnt from `class_sizes` rows."""

    def __init__(self, class_sizes: np.ndarray, train_prevalence: np.ndarray) -> None:
        n_classes = len(class_sizes)
        self.class_sizes = class_sizes
        unchanged = np.maximum(_UNCHANGED_ROWS_PER_CLASS * n_classes * train_prevalence, _SPARSE_ALPHA)
        self.alphas = np.array([np.ones(n_classes), np.full(n_classes, _SPARSE_ALPHA), unchanged])

    def mean(self, likelihoods: np.ndarray, bags: np.ndarray) -> np.ndarray:
        counts, weights = self._by_prior(likelihoods, bags)
        return np.einsum("bp,bpk->bk", weights, counts) / bags.shape[1]

    def mean_and_deviation(
        self, likelihoods: np.ndarray, bags: np.ndarray, repeats: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """`repeats` has the shape of `bags` and says how often each row is in its bag."""
        counts, weights = self._by_prior(likelihoods, bags)
        mean = np.einsum("bp,bpk->bk", weights, counts)
        variance = np.einsum("bp,bpk->bk", weights, (counts - mean[:, None]) ** 2)
        for b, prior in np.argwhere(weights > 1e-3):
            rows = np.maximum(likelihoods[bags[b]], _SMALLEST_LIKELIHOOD)
            variance[b] += weights[b, prior] * self._count_variance(rows, repeats[b], counts[b, prior], prior)
        return mean / bags.shape[1], np.sqrt(variance) / bags.shape[1]

    def _discount(self, bag_size: int) -> float:
        """Rows that are worth one row of evidence: no bag can tell more than the validation rows behind it."""
        return 1 + bag_size * float(np.mean(1 / self.class_sizes)) / len(self.class_sizes)

    def _by_prior(self, likelihoods: np.ndarray, bags: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Expected class counts (bags, priors, classes) and the priors' posterior weights (bags, priors)."""
        (n_bags, bag_size), (n_priors, n_classes) = bags.shape, self.alphas.shape
        discount = self._discount(bag_size)
        pseudo_counts = self.alphas * discount
        rows, bags = as_input(np.maximum(likelihoods, _SMALLEST_LIKELIHOOD), np.float64), as_input(bags, np.intp)
        counts, pivots = np.empty((2, n_bags, n_priors, n_classes))
        heights = np.empty((n_bags, n_priors))
        for_each_range(
            lambda a, b: find_peaks(rows, bags[a:b], pseudo_counts, counts[a:b], heights[a:b], pivots[a:b]),
            n_bags,
            max(1, _WORK_PER_CALL // (bag_size * (n_classes + 8) ** 2)),
        )
        # The curvature is that of unnormalised shares, whose scale integrates to a Gamma function of its own.
        scale = _log_gamma_integral(bag_size / discount + self.alphas.sum(axis=1))
        normaliser = gammaln(self.alphas.sum(axis=1)) - gammaln(self.alphas).sum(axis=1)
        evidence = heights / discount + _log_gamma_integral(pivots / discount).sum(axis=2) - scale + normaliser
        return counts, softmax(evidence + np.log(_PRIOR_ODDS), axis=1)

    def _count_variance(self, rows: np.ndarray, repeats: np.ndarray, counts: np.ndarray, prior: int) -> np.ndarray:
        soft = rows * (counts + self.alphas[prior] * self._discount(len(rows)))
        soft /= soft.sum(axis=1, keepdims=True)
        overlap = soft.T @ soft
        confusion = overlap - np.diag(np.diag(overlap))
        doubt = np.diag(confusion.sum(axis=1)) - confusion  # the counts' covariance if the shares were known
        # Errors are shared by the copies of a row, and by all rows that rest on the same few validation rows.
        own = repeats @ soft / soft.sum(axis=0) + counts / self.class_sizes
        inflation = (own + (confusion @ own + 1e-12 * own) / (confusion.sum(axis=1) + 1e-12)) / 2
        through_shares = doubt @ np.linalg.solve(overlap + np.diag(self.alphas[prior] * inflation), doubt)
        return inflation * np.maximum(np.diag(doubt + through_shares), 0)
