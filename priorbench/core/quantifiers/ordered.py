"""What the quantifiers for ordered classes share."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from priorbench.core.order import categorical_order, ranked_columns
from priorbench.core.quantifiers.base import Quantifier


class Ordered(Quantifier):
    """Base class of quantifiers that can use an order of the classes. Estimates keep the order of `classes_`."""

    order: Any = None
    _order_of_labels: list | None = None

    def classifier_fit_predict(self, X: Any, y: ArrayLike) -> tuple[Any, np.ndarray | None]:
        """Do the first half of `fit`: fit the classifier to the rows `X` and labels `y`."""
        self._order_of_labels = categorical_order(y)
        return super().classifier_fit_predict(X, y)

    def fit_posteriors(self, posteriors: ArrayLike, labels: ArrayLike, classes: Any = None, **more: Any) -> Self:
        """Fit only the correction, on validation `posteriors` and their `labels`. `classes` names the columns."""
        self._order_of_labels = categorical_order(labels)
        return super().fit_posteriors(posteriors, labels, classes, **more)

    @property
    def _declared_order(self) -> Any:
        return self._order_of_labels if self.order is None else self.order

    def _ranked_columns(self) -> np.ndarray:
        """The positions in `classes_`, from the lowest class to the highest."""
        return ranked_columns(self._classes, self._declared_order, type(self).__name__)
