"""A quantifier for two classes, run once for each of many."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from priorbench.core.classifiers.precomputed import PrecomputedPosteriors
from priorbench.core.quantifiers.base.features import KnownClasses
from priorbench.core.quantifiers.base.inputs import as_labels, check_choice, check_posteriors, check_present
from priorbench.core.quantifiers.base.quantifier import Quantifier
from priorbench.core.quantifiers.base.validation import check_training, is_pair
from priorbench.core.quantifiers.methods.adjusted import PACC
from priorbench.core.quantifiers.methods.linear_system import normalise
from priorbench.core.quantifiers.methods.matching import SMM, DyS, HDy
from priorbench.core.quantifiers.methods.thresholds import MAX, MS, MS2, T50, X
from priorbench.core.sampling.folds import fit_with_units
from priorbench.core.sampling.units import units_of
from priorbench.errors import InputError

_NAMED = {"hdy": HDy, "dys": DyS, "smm": SMM, "t50": T50, "max": MAX, "x": X, "ms": MS, "ms2": MS2}


@dataclass(eq=False, repr=False)
class OneVsAll(Quantifier):
    """Extends a two-class quantifier to any number of classes.

    A copy with its own classifier estimates each class against the rest, and the estimates are normalised to sum to 1.
    Precomputed posteriors are split into each column and the sum of the others.

    Parameters
    ----------
    binary_quantifier : quantifier, str or None, default=None
        A priorbench quantifier, or the name of a two-class method such as "hdy" or "ms". None means `PACC()`.
    n_jobs : int or None, default=None
        If given, it replaces the `n_jobs` of `binary_quantifier`.
    classifier : estimator or None, default=None
        If given, it replaces the `classifier` of `binary_quantifier`.
    random_state : int, RandomState, Generator or None, default=None
        If given, it replaces the `random_state` of `binary_quantifier`.

    Attributes
    ----------
    quantifiers_ : list
        The fitted copy for each class.
    """

    gives_intervals = False

    binary_quantifier: Any = None
    n_jobs: int | None = None
    _: KW_ONLY
    classifier: Any = None
    random_state: Any = None

    def classifier_fit_predict(self, X: Any, y: ArrayLike) -> tuple[Any, np.ndarray]:
        """Return `X` and `y` without fitting, since GridSearchQ repeats only `aggregation_fit` for nested arguments."""
        return X, check_present(y, "training")

    def aggregation_fit(self, classif_predictions: Any, labels: Any) -> Self:
        """Fit a copy for each class. Here `classif_predictions` are the training rows, with their `labels`."""
        return self._fit_each(self._prototype(), classif_predictions, check_present(labels, "training"), self._groups)

    def fit_posteriors(
        self,
        posteriors: ArrayLike,
        labels: ArrayLike,
        classes: ArrayLike | None = None,
        *,
        features: Any = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        prototype = self._prototype().set_params(classifier=PrecomputedPosteriors(classes))
        return self._fit_each(prototype, posteriors, check_present(labels, "validation"), groups)

    def classify(self, X: Any) -> np.ndarray:
        """Return the output of each class's classifier for the rows `X`, stacked along the second axis."""
        self._require_fit()
        return np.stack([one.classify(rows) for one, rows in zip(self.quantifiers_, self._views(X), strict=True)], 1)

    def check_parameters(self) -> None:
        self._prototype().check_parameters()

    def _prototype(self) -> Any:
        given = PACC() if self.binary_quantifier is None else self.binary_quantifier
        if not isinstance(given, Quantifier):
            check_choice("binary_quantifier, unless it is a quantifier of priorbench,", given, tuple(_NAMED))
            given = _NAMED[given]()
        prototype = clone(given)
        for name in ("classifier", "random_state", "n_jobs"):
            if getattr(self, name) is not None:
                setattr(prototype, name, getattr(self, name))
        return prototype

    def _fit_each(self, prototype: Any, X: Any, y: np.ndarray, groups: Any) -> Self:
        check_training(X, y)
        classes = np.unique(y)
        self._splits_posteriors = isinstance(prototype.classifier, PrecomputedPosteriors)
        if self._splits_posteriors:
            classes = prototype.classifier.classes if prototype.classifier.classes is not None else classes
            prototype.classifier = PrecomputedPosteriors().fit(np.eye(2), [0, 1])
            prototype.fit_classifier = False
        elif not prototype.fit_classifier:
            raise InputError("OneVsAll fits a classifier for each class; set fit_classifier=True in its quantifier")
        self._adopt(KnownClasses(np.asarray(classes)), y, "training")
        self.quantifiers_ = [clone(prototype) for _ in self.classes_]
        split = prototype.val_split
        if is_pair(split):
            for one, label, rows in zip(self.quantifiers_, self.classes_, self._views(split[0]), strict=True):
                one.val_split = rows, (as_labels(split[1], "validation") == label).astype(int)
        units = units_of(X, y, groups, are_posteriors=self._splits_posteriors)
        for one, label, rows in zip(self.quantifiers_, self.classes_, self._views(X), strict=True):
            fit_with_units(one, rows, (y == label).astype(int), units)
        self._derived = {}
        return self

    def _views(self, X: Any) -> list[Any]:
        """Return the input of each class's quantifier: X itself, or that class's posterior against the rest."""
        if not self._splits_posteriors:
            return [X] * len(self.classes_)
        posteriors = check_posteriors(X, len(self.classes_)).posteriors
        totals = posteriors.sum(axis=1)
        return [np.column_stack([totals - column, column]) for column in posteriors.T]

    def _read(self, predictions: Any) -> tuple[int, np.ndarray]:
        outputs = np.asarray(predictions)
        if outputs.shape[1:2] != self.classes_.shape:
            raise InputError(f"OneVsAll takes the output of its classify, not an array of shape {outputs.shape}")
        return len(outputs), outputs

    def prepare_pool(self, pool: np.ndarray) -> list[Any]:
        return [one.prepare(pool[:, k]) for k, one in enumerate(self.quantifiers_)]

    def estimate_bags(self, state: list[Any], bags: np.ndarray) -> np.ndarray:
        shares = [one.aggregate_bags(own, bags)[:, 1] for one, own in zip(self.quantifiers_, state, strict=True)]
        return normalise(np.column_stack(shares), "clip")
