"""Learns class likelihoods from validation posteriors, as a weighted sum of several views' scores."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from priorbench.core.auto.views import Classifier, Density, Ellipsoids, KernelRidge, LogitSpace, View
from priorbench.core.kernels.runtime.blas import one_blas_thread
from priorbench.core.kernels.runtime.threads import for_each_range

MAX_ROWS = 20_000
_SCALE_PENALTY = 3.0
_WEIGHT_PENALTY = 15.0
_BIAS_PENALTY = 1.0
_NEGLIGIBLE_LOGITS = 0.02
_SMALLEST_LIKELIHOOD = 1e-100
_ROWS_PER_CALL = 512


def _rows_by_class(labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """At most MAX_ROWS row numbers, sorted by class and shuffled within it. The largest classes are cut first."""
    order = rng.permutation(len(labels))
    order = order[np.argsort(labels[order], kind="stable")]
    rank_in_class = np.arange(len(labels)) - np.searchsorted(labels[order], labels[order])
    return order[np.sort(np.argsort(rank_in_class, kind="stable")[:MAX_ROWS])]


def fit_weights(scores: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Weights for the views in `scores` (views, rows, classes), and class biases, that give log-likelihoods.

    Three models are averaged by Akaike's weights: the first view as it is, that view rescaled, and all views.
    """
    n_views, _, n_classes = scores.shape
    rescaled, rescaled_gain = _minimise_log_loss(scores[:1], labels)
    blended, blended_gain = _minimise_log_loss(scores, labels)
    models = np.eye(1, n_views + n_classes)[0], np.insert(rescaled, 1, np.zeros(n_views - 1)), blended
    n_free = np.array([0, n_classes, np.count_nonzero(blended[1:n_views]) + n_classes])
    weights, biases = np.split(softmax([0, rescaled_gain, blended_gain] - n_free) @ models, [n_views])
    effects = weights * np.sqrt(scores.var(axis=2).mean(axis=1))
    return np.where(effects < _NEGLIGIBLE_LOGITS, 0.0, weights), biases


def _minimise_log_loss(scores: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, float]:
    """The weights and then the biases, both pulled towards the first view alone, and the loss saved against that."""
    n_views, n_rows, n_classes = scores.shape
    # Halfway to balanced classes: a rare class matters after a shift, but its few rows must not steer the fit.
    row_weights = np.bincount(labels)[labels] ** -0.5
    row_weights /= row_weights.mean()
    log_prior = np.log(np.bincount(labels, row_weights))
    # Classes come first, because NumPy is slow to reduce along a short last axis.
    flat, own = scores.transpose(0, 2, 1).reshape(n_views, -1), (labels, np.arange(n_rows))
    start = np.eye(1, n_views + n_classes)[0]
    penalty = np.repeat([_SCALE_PENALTY, _WEIGHT_PENALTY, _BIAS_PENALTY], [1, n_views - 1, n_classes])

    def loss_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        logits = (parameters[:n_views] @ flat).reshape(n_classes, n_rows)
        logits += (parameters[n_views:] + log_prior)[:, None]
        logits -= logits.max(axis=0)
        errors = np.exp(logits)
        totals = errors.sum(axis=0)
        errors *= row_weights / totals
        errors[own] -= row_weights
        pull = penalty * (parameters - start)
        loss = row_weights @ (np.log(totals) - logits[own]) + pull @ (parameters - start) / 2
        return loss, np.append(flat @ errors.ravel(), errors.sum(axis=1)) + pull

    bounds = [(0, None)] * n_views + [(None, None)] * n_classes
    best = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxcor": 30})
    return best.x, loss_and_gradient(start)[0] - best.fun


class Blend:
    """A fitted map from posteriors to class likelihoods. `labels` are column numbers, and cover every column."""

    def __init__(
        self, posteriors: np.ndarray, labels: np.ndarray, train_prevalence: np.ndarray, rng: np.random.Generator
    ) -> None:
        rows = _rows_by_class(labels, rng)
        posteriors, labels = posteriors[rows], labels[rows]
        self.class_sizes = np.bincount(labels)
        on_simplex: dict[str, View] = {
            "classifier": Classifier(train_prevalence),
            "simplex density": Density(floor=1e-4, bandwidth=0.1),
        }
        on_logits: dict[str, View] = {
            "neighbours": Density(floor=1e-3),
            "ellipsoids": Ellipsoids(),
            "kernel ridge": KernelRidge(),
        }
        with one_blas_thread():
            self.space = LogitSpace(posteriors, labels)
            logits = self.space(posteriors)
            scores = [view.fit(posteriors, labels) for view in on_simplex.values()]
            scores += [view.fit(logits, labels) for view in on_logits.values()]
            weights, self.biases = fit_weights(np.array(scores), labels)
        self.weights = dict(zip([*on_simplex, *on_logits], weights.tolist(), strict=True))
        self.on_simplex, self.on_logits = (
            [(self.weights[name], view) for name, view in views.items() if self.weights[name]]
            for views in (on_simplex, on_logits)
        )

    def likelihoods(self, posteriors: np.ndarray) -> np.ndarray:
        """Each row's likelihood under each class, scaled to sum to 1."""
        result = np.empty(posteriors.shape)

        def fill(start: int, stop: int) -> None:
            rows = posteriors[start:stop]
            scores = np.tile(self.biases, (len(rows), 1))
            for points, views in ((rows, self.on_simplex), (self.space(rows), self.on_logits)):
                for weight, view in views:
                    scores += weight * view.score(points)
            result[start:stop] = np.maximum(softmax(scores, axis=1), _SMALLEST_LIKELIHOOD)

        with one_blas_thread():
            for_each_range(fill, len(posteriors), _ROWS_PER_CALL)
        return result
