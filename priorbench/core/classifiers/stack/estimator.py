"""StackedClassifier: four different learners, weighted by their out-of-fold log-loss."""

import copy
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import Tags, check_array, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from priorbench.common.wording import name_classes
from priorbench.core.classifiers.stack.features import Scaler, as_table, learns_words, table_encoder
from priorbench.core.classifiers.stack.folds import assign_folds
from priorbench.core.classifiers.stack.members import LEARNERS, Member
from priorbench.core.classifiers.stack.weights import fit_weights
from priorbench.core.kernels.runtime.blas import one_blas_thread
from priorbench.core.kernels.runtime.threads import for_each_range
from priorbench.core.sampling.units import require_two_units, units_of
from priorbench.errors import InputError

_VALUES_PER_CALL = 4_000_000
_NUMBERS: dict[str, Any] = {"accept_sparse": "csr", "dtype": np.float64, "ensure_all_finite": "allow-nan"}

FoldFeatures = Callable[[np.ndarray], Any]


class StackedClassifier(ClassifierMixin, BaseEstimator):
    """A blend of logistic regression, extra trees, a small neural network and boosting, with nothing to tune.

    Its posteriors are softmax(Σₘ wₘ log Pₘ + b), where Pₘ are the posteriors of learner m. The weights w ≥ 0 and the
    class biases b minimise a penalised out-of-fold log-loss.

    Parameters
    ----------
    random_state : int, RandomState or None, default=None
        Seeds the folds and the learners. None acts as 0.

    Attributes
    ----------
    weights_, member_log_loss_ : dict
        Each learner's weight and its out-of-fold log-loss, by name.
    folds_ : ndarray of shape (n_rows,)
        The fold of each training row.
    out_of_fold_proba_ : ndarray of shape (n_rows, n_classes)
        Each training row's posteriors, from learners and weights that were fitted without its fold.
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.

    Notes
    -----
    Each learner is fitted on five folds, and new rows get the mean of the five fits. Boosting alone is refitted on all
    rows, because it is slow to predict, and it is left out above 40 classes. Trees and network see at most 300 columns
    and boosting 100, chosen by an F-test within the fold. Beyond 50,000 rows the largest classes are cut, and the
    posteriors are corrected for that. The fit runs on one thread, and prediction on all.

    In a DataFrame, a column that averages three words or more is text, dates are numbers, and other columns that are
    not numbers are categories. The medians and scales of a table of numbers come from all training rows.
    """

    gives_out_of_fold = True  # so a quantifier need not cross-validate it

    def __init__(self, random_state: Any = None) -> None:
        self.random_state = random_state

    def fit(
        self, X: Any, y: ArrayLike, groups: ArrayLike | None = None, *, fold_features: FoldFeatures | None = None
    ) -> Self:
        """Cross-validate the learners and fit their weights.

        Parameters
        ----------
        X : array-like, sparse matrix, DataFrame or sequence of str
            The rows. A DataFrame may hold text, categories, dates and missing values.
        y : array-like of shape (n_rows,)
            The labels.
        groups : array-like of shape (n_rows,) or None, default=None
            Each row's unit, whose rows stay in one fold. None takes the copies of a row for a unit.
        fold_features : callable or None, default=None
            For an `X` whose columns were learnt from these rows, as a vocabulary is. Given the positions of a fold's
            training rows, it returns the features of all rows as learnt from those alone.
        """
        given = X
        table = as_table(X)
        self._encoder = None if table is None else table_encoder(table, all_text=table is not X)
        if self._encoder is not None:
            X = self._encoder.fit_transform(table)
            if learns_words(self._encoder):
                fold_features = partial(_encoded, self._encoder, table)
        X, y = validate_data(self, X, y, **_NUMBERS)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError(f"the labels hold one class only, {name_classes(self.classes_.tolist())}; two are needed")
        rng = check_random_state(0 if self.random_state is None else self.random_state)
        self._scaler = Scaler(X)
        X = self._scaler(X)
        units = units_of(given, labels, groups)
        require_two_units(units)
        self.folds_ = assign_folds(units, labels, rng)
        names = [name for name, learner in LEARNERS.items() if len(self.classes_) <= learner.most_classes]
        self._members: dict[str, list[Member]] = {name: [] for name in names}
        with one_blas_thread():
            self._blend(self._cross_validate(X, labels, fold_features, rng), labels)
            for name, weight in self.weights_.items():
                if not weight:
                    self._members[name] = []
                elif LEARNERS[name].refit:
                    self._members[name] = [Member(LEARNERS[name], X, labels, len(self.classes_), rng)]
                elif fold_features is not None:  # the folds' learners read other columns than new rows have
                    self._members[name] = [self._member(name, X, labels, held, rng) for held in self._held_out()]
        return self

    def _cross_validate(
        self, X: Any, labels: np.ndarray, fold_features: FoldFeatures | None, rng: np.random.RandomState
    ) -> np.ndarray:
        """Return the learners' out-of-fold scores, of shape (learners, rows, classes)."""
        folds = self._held_out()
        features = [X] * len(folds)
        if fold_features is not None:
            for at, held in enumerate(folds):
                learnt = check_array(fold_features(np.flatnonzero(~held)), **_NUMBERS)
                features[at] = Scaler(learnt[~held])(learnt)
        scores = np.empty((len(self._members), len(labels), len(self.classes_)), np.float32)
        for own, (name, members) in zip(scores, self._members.items(), strict=True):
            for held, rows in zip(folds, features, strict=True):
                members.append(self._member(name, rows, labels, held, rng))
                own[held] = members[-1].scores(rows[held])
        return scores

    def _member(self, name: str, X: Any, labels: np.ndarray, held: np.ndarray, rng: np.random.RandomState) -> Member:
        return Member(LEARNERS[name], X[~held], labels[~held], len(self.classes_), rng)

    def _held_out(self) -> np.ndarray:
        return self.folds_ == np.unique(self.folds_)[:, None]

    def _blend(self, scores: np.ndarray, labels: np.ndarray) -> None:
        log_prior = np.log(np.bincount(labels) / len(labels))
        self.out_of_fold_proba_ = np.empty(scores.shape[1:])
        # A row says nothing about learners that never saw its class.
        known = np.sum([np.isin(labels, labels[held]) for held in self._held_out()], axis=0) > 1
        for held in self._held_out():
            weights = fit_weights(scores[:, known & ~held], labels[known & ~held], log_prior)
            self.out_of_fold_proba_[held] = weights.posteriors(scores[:, held])
        self._weights = fit_weights(scores[:, known], labels[known], log_prior)
        self.weights_ = dict(zip(self._members, self._weights.learners.tolist(), strict=True))
        losses = -scores[:, np.arange(len(labels)), labels].mean(axis=1)
        self.member_log_loss_ = dict(zip(self._members, losses.tolist(), strict=True))

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the posteriors of the rows `X`, with the columns in the order of `classes_`."""
        check_is_fitted(self)
        X = self._numbers(X)
        result = np.empty((X.shape[0], len(self.classes_)))

        def fill(start: int, stop: int) -> None:
            rows = self._scaler(X[start:stop])
            scores = np.zeros((len(self._members), *result[start:stop].shape))
            for mean, members in zip(scores, self._members.values(), strict=True):
                for member in members:
                    mean += member.scores(rows) / len(members)
            result[start:stop] = self._weights.posteriors(scores)

        # scikit-learn saves and restores the warning filters, and threads that overlap could leave the wrong ones.
        with one_blas_thread(), warnings.catch_warnings():
            for_each_range(fill, len(result), _VALUES_PER_CALL // (200 + 4 * len(self.classes_)))
        return result

    def fold_fits(self, X: Any, y: ArrayLike) -> list[Self]:
        """Return for each fold a classifier whose learners have not seen it. `X` and `y` are those given to `fit`."""
        check_is_fitted(self)
        rows = self._scaler(self._numbers(X))
        labels = np.unique(y, return_inverse=True)[1]
        rng = check_random_state(0 if self.random_state is None else self.random_state)
        fits = []
        for at, held in enumerate(self._held_out()):
            fit = copy.copy(self)
            fit._members = {name: members[at : at + 1] for name, members in self._members.items()}
            for name in (name for name, weight in self.weights_.items() if weight and LEARNERS[name].refit):
                with one_blas_thread():
                    fit._members[name] = [self._member(name, rows, labels, held, rng)]
            fits.append(fit)
        return fits

    def _numbers(self, X: Any) -> Any:
        if self._encoder is not None:
            table = as_table(X)
            X = self._encoder.transform(X if table is None else table)
        return validate_data(self, X, reset=False, **_NUMBERS)

    def predict(self, X: Any) -> np.ndarray:
        """Return the most probable class of each row of `X`."""
        top = self.predict_proba(X).argmax(axis=1)
        return self.classes_[top]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "weights_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = True
        return tags


def _encoded(encoder: Any, table: Any, kept: np.ndarray) -> Any:
    return clone(encoder).fit(table.iloc[kept]).transform(table)
