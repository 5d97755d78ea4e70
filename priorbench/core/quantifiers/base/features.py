"""Quantifiers that have no classifier."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse

from priorbench.core.quantifiers.base.inputs import check_present
from priorbench.core.quantifiers.base.quantifier import Quantifier
from priorbench.core.quantifiers.base.validation import Validation, check_training
from priorbench.core.sampling.units import units_of
from priorbench.errors import InputError


class KnownClasses(NamedTuple):
    """Stands in for a fitted classifier."""

    classes_: np.ndarray


class FeatureQuantifier(Quantifier):
    """Base class of quantifiers without a classifier.

    `classify` returns the rows themselves, and the training rows also serve as the validation rows.
    """

    has_classifier = False

    def classifier_fit_predict(self, X: Any, y: ArrayLike) -> tuple[Any, np.ndarray]:
        self.check_parameters()
        y = check_present(y, "training")
        check_training(X, y)
        self._adopt(KnownClasses(np.unique(y)), y, "training")
        self._columns = list(X.columns) if hasattr(X, "columns") else None
        self._keep(Validation(self.classify(X), y, units_of(X, y, self._groups)))
        return self.validation_posteriors_, y

    def fit_posteriors(
        self,
        posteriors: ArrayLike,
        labels: ArrayLike,
        classes: ArrayLike | None = None,
        *,
        features: Any = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Call `fit` with `posteriors` as the rows and their `labels` and `groups`.

        `classes` must be None or the sorted labels, and `features` is ignored.
        """
        if classes is not None and not np.array_equal(classes, np.unique(labels)):
            raise InputError(f"the classes of {type(self).__name__} are the sorted labels; leave `classes` out")
        return self.fit(posteriors, labels, groups)

    def classify(self, X: Any) -> np.ndarray:
        """Return the rows `X` as a dense table of numbers, which is the form that `aggregate` takes."""
        self._require_classifier()
        if self._columns is not None and list(getattr(X, "columns", self._columns)) != self._columns:
            raise InputError("the columns differ from those in training, in name or order; pass the same ones")
        try:
            rows = np.asarray(X.toarray() if issparse(X) else X, dtype=np.float64)
        except (TypeError, ValueError) as error:
            raise InputError(f"{type(self).__name__} needs a table of numbers; encode the rest: {error}") from error
        if rows.ndim != 2 or not rows.size:
            raise InputError(f"{type(self).__name__} needs a table of one or more rows, not shape {rows.shape}")
        finite = np.isfinite(rows).all(axis=1)
        if not finite.all():
            raise InputError(f"row {finite.argmin()} holds NaN or infinity; impute the value or drop the row")
        return rows

    def _fit_validation(self, predictions: Any, labels: np.ndarray | None) -> None:
        rows = self.classify(predictions)
        self.n_features_in_ = rows.shape[1]
        self.fit_correction(rows, labels)

    def _read(self, predictions: Any) -> tuple[int, np.ndarray]:
        rows = self.classify(predictions)
        if rows.shape[1] != self.n_features_in_:
            raise InputError(f"the rows have {rows.shape[1]} features, but {self.n_features_in_} in training")
        return len(rows), rows
