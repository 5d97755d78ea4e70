"""Base classes for quantifiers that work on posteriors, on predicted labels, or on two classes only."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from priorbench.common.wording import name_classes
from priorbench.core.calibration import CALIBRATIONS, Calibration, CalibrationError, fit_calibration
from priorbench.core.quantifiers.base import Decisions, Prepared, Quantifier
from priorbench.core.quantifiers.fitting import aggregative
from priorbench.core.quantifiers.inputs import (
    Posteriors,
    check_bags,
    check_choice,
    check_posteriors,
    class_columns,
    holds_labels,
    whole_bag,
)
from priorbench.core.quantifiers.shift import ShiftTest, run_shift_test
from priorbench.core.traits import Traits
from priorbench.errors import InputError


class SoftQuantifier(Quantifier, aggregative.AggregativeSoftQuantifier):
    """Base class of quantifiers that work on posteriors.

    `_fit_correction` and `_prepare` receive checked `Posteriors`, which are calibrated if `calib` is set.
    """

    traits = Traits(offers=("shift_test",))
    calib: str | None = None
    on_calib_error: str = "raise"

    def shift_test(self, X: Any) -> ShiftTest:
        """Test whether the rows `X` are a mixture of the classes as they were in validation.

        A small `pvalue` in the result means that more than the class prevalences has changed.
        """
        posteriors = self.classify(X)
        tests = self.shift_test_bags(posteriors, whole_bag(len(posteriors)), features=X)
        return ShiftTest(*(float(one[0]) for one in tests))

    def shift_test_bags(self, posteriors: ArrayLike | Prepared, bags: ArrayLike, *, features: Any = None) -> ShiftTest:
        """Run `shift_test` on many bags from one pool.

        Parameters
        ----------
        posteriors : array-like of shape (n_rows, n_classes) or Prepared
            The output of `classify` for the pool, or the result of `prepare`.
        bags : array-like of shape (n_bags, bag_size)
            Row numbers in the pool.
        features : array-like or None, default=None
            The features of the pool's rows. If given, they are tested too.

        Returns
        -------
        ShiftTest
            Arrays `pvalue` and `statistic`, with an entry for each bag.
        """
        self._require_fit()
        given = posteriors.posteriors if isinstance(posteriors, Prepared) else posteriors
        checked = check_posteriors(given, len(self._classes)).posteriors
        return run_shift_test(self, checked, check_bags(bags, len(checked)), features)

    def calibrate(self, posteriors: ArrayLike) -> np.ndarray:
        """Return `posteriors` after the fitted calibration, or unchanged if `calib` is None."""
        self._require_fit()
        return np.array(self._read(posteriors)[1].posteriors)

    def _check_init_parameters(self) -> None:
        super()._check_init_parameters()
        check_choice("calib", self.calib, (None, *CALIBRATIONS))
        check_choice("on_calib_error", self.on_calib_error, ("raise", "backup"))

    def _fit_validation(self, predictions: np.ndarray | None, labels: np.ndarray | None) -> None:
        self.calibration_: Calibration | None = None
        if predictions is None or labels is None:
            self._fit_correction(None, None)
            return
        if self.calib is not None:
            try:
                self.calibration_ = self._fit_calibration(self.calib, self._read(predictions)[1], labels)
            except CalibrationError as error:
                if self.on_calib_error == "raise":
                    raise
                warnings.warn(f"using uncalibrated posteriors, because {error}", RuntimeWarning, stacklevel=4)
        self._fit_correction(self._read(predictions)[1], labels)

    def _fit_calibration(self, method: str, validation: Posteriors, labels: np.ndarray) -> Calibration:
        absent = self._absent_classes(labels)
        if method != "ts" and absent:
            raise CalibrationError(
                f"calib={method!r} would rule out {name_classes(absent)}, of which the validation data has no row; "
                "add such rows or use calib='ts'"
            )
        return fit_calibration(method, validation.posteriors, labels)

    def _read(self, predictions: Any) -> tuple[int, Posteriors]:
        pool = check_posteriors(predictions, len(self._classes))
        if self.calibration_ is not None:
            pool = check_posteriors(self.calibration_(pool.posteriors), len(self._classes))
        return len(pool.top), pool


class TwoClasses(Quantifier, aggregative.BinaryQuantifier):
    """Base class of quantifiers that handle exactly two classes."""

    traits = Traits(two_classes=True, offers=("intervals",))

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

    `_fit_correction` and `_prepare` receive `Decisions`.
    """

    def _fit_validation(self, predictions: np.ndarray | None, labels: np.ndarray | None) -> None:
        self._fit_correction(None if predictions is None else self._read(predictions)[1], labels)

    def _read(self, predictions: Any) -> tuple[int, Decisions]:
        if holds_labels(predictions):
            top = class_columns(predictions, self._classes, "predicted").astype(np.uint32)
            return len(top), Decisions(top, None)
        pool = check_posteriors(predictions, len(self._classes))
        return len(pool.top), Decisions(pool.top, pool)
