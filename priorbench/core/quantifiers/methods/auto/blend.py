"""Learns class likelihoods from validation posteriors, as a weighted sum of several views' scores.

A row's log-likelihood under a class is the weighted sum of the views' scores plus a bias for the class, fitted by
log-loss. The weights act as inverse temperatures, and need not sum to 1. A classifier that knows nothing gives "the
prior alone". With more than 200 classes, `simplex density` and `ellipsoids` are left out. An order of the classes adds
`grades`, which regresses the class's rank.

Two extremes get their own care. Where the classifier removes under 5% of the blind log-loss, its scale is fitted almost
freely, because a faint signal comes with much overfitting. Where the blend gets every validation row right, it is
sharpened by its narrowest margin, up to five times.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import softmax

from priorbench.core.classifiers.log_linear import LogLoss
from priorbench.core.kernels.runtime.blas import one_blas_thread
from priorbench.core.kernels.runtime.threads import for_each_range
from priorbench.core.quantifiers.methods.auto.order import Grades
from priorbench.core.quantifiers.methods.auto.views import (
    Classifier,
    Density,
    Ellipsoids,
    KernelRidge,
    LogitSpace,
    View,
)
from priorbench.core.sampling.folds import Fold
from priorbench.core.sampling.thinning import cut_largest_classes
from priorbench.core.sampling.worth import effective_sizes, unit_correlation

MAX_ROWS = 20_000
MANY_CLASSES = 200  # with more, the views whose work for a pair of rows grows with the classes are left out
# Each penalty is a constant plus a share of the loss. It must not fade as the rows grow, because the validation
# posteriors come from the folds' classifiers, which differ from the final one.
_SCALE_PENALTY = 0.5, 0.01
_WEIGHT_PENALTY = 15.0, 0.05
_BIAS_PENALTY = 3.0, 0.0
_COST_OF_A_VIEW = 2  # in nats, and twice a bias's, since neighbouring rows' scores are not independent
_CLEAR_GAIN = 0.05  # the share of the blind loss that a classifier must remove to be trusted in full
_SHARPEST = 5.0
_NEARLY_INDEPENDENT = 0.8  # a row's worth, above which leaving out the row alone will do
_NEGLIGIBLE_LOGITS = 0.02
_SMALLEST_LIKELIHOOD = 1e-100
_ROWS_PER_CALL = 512
_FOLDS = 5


def fit_weights(
    scores: Sequence[np.ndarray], labels: np.ndarray, worth: float = 1.0
) -> tuple[np.ndarray, np.ndarray, float]:
    """Weights for the views' `scores` (rows, classes) and class biases, which give log-likelihoods.

    Four models are averaged by Akaike's weights: no view at all, the first view as it is, that view rescaled, and all
    views. The last result, from 0 to 1, says how good a second opinion the first view is: it is the weight of the two
    learnt models, times the share of that view's loss that remains. A row counts as `worth` independent ones.
    """
    n_views = len(scores)
    n_classes = scores[0].shape[1]
    # Halfway to balanced classes: a rare class matters after a shift, but its few rows must not steer the fit.
    row_weights = np.bincount(labels)[labels] ** -0.5
    row_weights *= worth / row_weights.mean()
    loss = LogLoss(scores, labels, row_weights, np.log(np.bincount(labels, row_weights)))
    nothing, first = np.outer([0, 1], np.eye(1, n_views + n_classes))
    blind_loss = loss(nothing)[0]
    first_loss = loss(first)[0]
    strengths = np.array([_SCALE_PENALTY, _WEIGHT_PENALTY, _BIAS_PENALTY]) @ [1, min(blind_loss, first_loss)]

    def fit(n_used: int, clarity: float) -> tuple[np.ndarray, float]:
        centre = np.eye(1, n_used + n_classes)[0]
        penalties = np.repeat(strengths, [1, n_used - 1, n_classes])
        penalties[0] = _SCALE_PENALTY[0] + clarity * (penalties[0] - _SCALE_PENALTY[0])
        found, value = loss.minimise(centre, penalties)
        of_first = clarity * bool(found[0])  # a scale is cheap: few classifiers have the right one
        cost = of_first + _COST_OF_A_VIEW * np.count_nonzero(found[1:n_used]) + n_classes - 2
        return np.insert(found, n_used, np.zeros(n_views - n_used)), value + cost

    # A classifier with a faint signal is far too sure. The fainter the signal, the less its rescaling is penalised.
    clarity = 1.0
    if first_loss > (1 - _CLEAR_GAIN) * blind_loss:
        clarity = float(np.clip((1 - loss(fit(1, 0.0)[0])[0] / blind_loss) / _CLEAR_GAIN, 0, 1))
    fixed = (nothing, blind_loss - clarity * _COST_OF_A_VIEW), (first, first_loss)
    models, costs = zip(*fixed, fit(1, clarity), fit(n_views, clarity), strict=True)
    support = softmax(-np.array(costs))
    average = support @ np.array(models)
    second_opinion = float(support[2:].sum() * min(loss(average)[0] / (first_loss + 1e-12), 1))
    weights, biases = np.split(average, [n_views])
    effects = weights * np.sqrt([view.var(axis=1).mean() for view in scores])
    weights = np.where(effects < _NEGLIGIBLE_LOGITS, 0.0, weights)
    # Where no row is wrong, only the penalty keeps the scale finite, and the doubt that it leaves biases the shares.
    sharpening = float(np.clip(1 + _least_margin(scores, labels, weights, biases), 1, _SHARPEST))
    return sharpening * weights, sharpening * biases, second_opinion / sharpening**2


def _least_margin(scores: Sequence[np.ndarray], labels: np.ndarray, weights: np.ndarray, biases: np.ndarray) -> float:
    """The least lead of a row's own class over the next, in nats. It is negative if a row is wrong."""
    logits = np.tile(biases.astype(np.float32), (len(labels), 1))
    for weight, view in zip(weights.tolist(), scores, strict=True):
        logits += weight * view
    own = np.arange(len(labels)), labels
    leads = logits[own]
    logits[own] = -np.inf
    return float(np.min(leads - logits.max(axis=1)))


def _group_folds(groups: np.ndarray, labels: np.ndarray) -> Iterator[Fold]:
    """Folds of whole groups, dealt in turn by size. A class that lies in one fold alone is kept too."""
    _, places, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    folds = (sizes.argsort(kind="stable").argsort() % _FOLDS)[places]
    for fold in np.unique(folds):
        is_held = folds == fold
        is_lost = np.bincount(labels, ~is_held) == 0
        yield np.flatnonzero(~is_held | is_lost[labels]), np.flatnonzero(is_held)


class _Views:
    """The views, fitted on rows that are sorted by class. `left_out` has their scores for those rows."""

    def __init__(
        self,
        posteriors: np.ndarray,
        logits: np.ndarray,
        labels: np.ndarray,
        prior: np.ndarray,
        ranks: np.ndarray | None,
    ) -> None:
        self.classifier = Classifier(prior)
        ridge = KernelRidge()
        self.on_simplex: dict[str, View] = {
            "classifier": self.classifier,
            "simplex density": Density(floor=1e-4, bandwidth=0.1),
        }
        self.on_logits: dict[str, View] = {
            "neighbours": Density(floor=1e-3),
            "ellipsoids": Ellipsoids(),
            "kernel ridge": ridge,
        }
        self.names = [*self.on_simplex, *self.on_logits]
        if len(prior) > MANY_CLASSES:
            del self.on_simplex["simplex density"], self.on_logits["ellipsoids"]
        self.left_out = [view.fit(posteriors, labels).astype(np.float32) for view in self.on_simplex.values()]
        self.left_out += [view.fit(logits, labels).astype(np.float32) for view in self.on_logits.values()]
        if ranks is not None:
            self.on_logits["grades"] = Grades(ridge, self.left_out[-1], ranks)
            self.left_out.append(self.on_logits["grades"].fit(logits, labels).astype(np.float32))

    def scores(self, posteriors: np.ndarray, logits: np.ndarray) -> list[np.ndarray]:
        on_simplex = [view.score(posteriors) for view in self.on_simplex.values()]
        return on_simplex + [view.score(logits) for view in self.on_logits.values()]


class Blend:
    """A fitted map from posteriors to class likelihoods. `labels` are column numbers, and cover every column.

    `ranks` gives each column's place in the order of the classes, if that is to be used. If the rows of one of the
    `groups` are alike, each is scored without its group, and counts for less.
    """

    def __init__(
        self,
        posteriors: np.ndarray,
        labels: np.ndarray,
        train_prevalence: np.ndarray,
        rng: np.random.Generator,
        ranks: np.ndarray | None = None,
        groups: np.ndarray | None = None,
    ) -> None:
        rows = cut_largest_classes(labels, MAX_ROWS, rng)
        posteriors = posteriors[rows]
        labels = labels[rows]
        sizes = np.bincount(labels)
        self.class_sizes = sizes
        with one_blas_thread():
            self.space = LogitSpace(posteriors, labels)
            logits = self.space(posteriors)
            views = _Views(posteriors, logits, labels, train_prevalence, ranks)
            if groups is not None:
                correlation = unit_correlation(logits, labels, groups[rows])
                self.class_sizes = effective_sizes(labels, groups[rows], len(sizes), correlation)
            worth = self.class_sizes.sum() / len(labels)
            if groups is not None and worth < _NEARLY_INDEPENDENT:
                for kept, held in _group_folds(groups[rows], labels):
                    others = _Views(posteriors[kept], logits[kept], labels[kept], train_prevalence, ranks)
                    for left_out, scores in zip(
                        views.left_out, others.scores(posteriors[held], logits[held]), strict=True
                    ):
                        left_out[held] = scores
            del posteriors  # with a thousand classes, each such table is large
            weights, self.biases, self.second_opinion = fit_weights(views.left_out, labels, worth)
        self.classifier = views.classifier
        self.weights = dict.fromkeys(views.names, 0.0)
        self.weights.update(zip(views.on_simplex | views.on_logits, weights.tolist(), strict=True))
        self.on_simplex = self._with_weights(views.on_simplex)
        self.on_logits = self._with_weights(views.on_logits)

    def _with_weights(self, views: dict[str, View]) -> list[tuple[float, View]]:
        """Pair each view with its weight, and drop those whose weight is 0."""
        return [(self.weights[name], view) for name, view in views.items() if self.weights[name]]

    def plain_likelihoods(self, posteriors: np.ndarray) -> np.ndarray:
        """As `likelihoods`, by the classifier alone."""
        return softmax(self.classifier.score(posteriors), axis=1)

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
