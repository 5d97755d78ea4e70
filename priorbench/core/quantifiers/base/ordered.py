"""What the quantifiers for ordered classes share."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from priorbench.core.classifiers.order import categorical_order, ranked_columns
from priorbench.core.quantifiers.base.quantifier import Quantifier


class Ordered(Quantifier):
    """Base class of quantifiers that can use an order of the classes. Estimates keep the order of `classes_`."""

    takes_order = True
    order: Any = None
    _order_of_labels: list | None = None

    def _adopt(self, fitted: Any, y: ArrayLike, role: str) -> None:
        super()._adopt(fitted, y, role)
        self._order_of_labels = categorical_order(y)

    @property
    def _declared_order(self) -> Any:
        return self._order_of_labels if self.order is None else self.order

    def _ranked_columns(self) -> np.ndarray:
        """The positions in `classes_`, from the lowest class to the highest."""
        return ranked_columns(self._classes, self._declared_order, type(self).__name__)
