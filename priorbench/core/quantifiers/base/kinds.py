"""Base classes for quantifiers that work on predicted labels, or on two classes only."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from priorbench.core.quantifiers.base.inputs import (
    Posteriors,
    check_posteriors,
    class_columns,
    holds_labels,
)
from priorbench.core.quantifiers.base.quantifier import Quantifier
from priorbench.core.quantifiers.base.quapy_import import aggregative
from priorbench.errors import InputError


class Decisions(NamedTuple):
    """Predicted classes as column numbers, and the posteriors behind them if those were given."""

    top: np.ndarray
    pool: Posteriors | None


class TwoClasses(Quantifier, aggregative.BinaryQuantifier):
    """Base class of quantifiers that handle exactly two classes."""

    @property
    def pos_label(self) -> Any:
        """QuaPy's name for the second class."""
        return self.classes_[1]

    @property
    def neg_label(self) -> Any:
        """QuaPy's name for the first class."""
        return self.classes_[0]

    def _adopt(self, fitted: Any, y: ArrayLike, role: str) -> None:
        if len(fitted.classes_) != 2:
            name = type(self).__name__
            raise InputError(f"{name} handles two classes, not {len(fitted.classes_)}; use OneVsAll({name}())")
        super()._adopt(fitted, y, role)


class CrispQuantifier(Quantifier, aggregative.AggregativeCrispQuantifier):
    """Base class of quantifiers that work on predicted labels, or on the top classes of posteriors.

    `fit_correction` and `prepare_pool` receive `Decisions`.
    """

    reads_labels = True

    def _read(self, predictions: Any) -> tuple[int, Decisions]:
        if holds_labels(predictions):
            top = class_columns(predictions, self._classes, "predicted").astype(np.uint32)
            return len(top), Decisions(top, None)
        pool = check_posteriors(predictions, len(self._classes))
        return len(pool.top), Decisions(pool.top, pool)
