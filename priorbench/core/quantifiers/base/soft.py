"""The base class of quantifiers that work on posteriors, which is the one to subclass."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from priorbench.common.wording import name_classes
from priorbench.core.classifiers.calibration import CALIBRATIONS, Calibration, CalibrationError, fit_calibration
from priorbench.core.classifiers.precomputed import PrecomputedPosteriors
from priorbench.core.quantifiers.base.inputs import (
    Posteriors,
    check_bags,
    check_choice,
    check_posteriors,
    class_columns,
    whole_bag,
)
from priorbench.core.quantifiers.base.quantifier import Prepared, Quantifier
from priorbench.core.quantifiers.base.quapy_import import aggregative
from priorbench.core.quantifiers.base.validation import DEFAULT_FOLDS, Validation
from priorbench.core.quantifiers.uncertainty.feature_cuts import LabelledFeatures
from priorbench.core.quantifiers.uncertainty.shift import ShiftTest, run_shift_test
from priorbench.core.sampling.folds import is_pairwise
from priorbench.core.sampling.units import group_codes


class SoftQuantifier(Quantifier, aggregative.AggregativeSoftQuantifier):
    """Base class of quantifiers that work on posteriors. A subclass gets intervals and the shift test with no more.

    It defines two hooks. `fit_correction(posteriors, labels)` learns from the validation rows, whose labels are
    positions in `classes_`. `estimate_bag(posteriors)` returns one bag's prevalences. Posteriors are checked, are
    calibrated if `calib` is set, and have a column for each class.

    For speed it may define `prepare_pool(posteriors)`, the work that all bags of a pool share, and
    `estimate_bags(state, bags)` in place of `estimate_bag`. QuaPy's `aggregation_fit` and `aggregate` also serve.

    Parameters
    ----------
    classifier : estimator or None, default=None
        A scikit-learn classifier. None means QuaPy's default, logistic regression.
    fit_classifier : bool, default=True
        If False, `classifier` is already fitted, and the rows given to `fit` serve for validation.
    val_split : int, float, tuple, splitter, list or None, default=5
        The validation data: a number of folds, a fraction to hold out, a pair (X, y), a splitter or a list of folds.
    calib : {"ts", "bcts", "nbvs", "vs"} or None, default=None
        How to recalibrate the posteriors on the validation data. None leaves them as they are.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the split when `val_split` is a fraction.
    """

    val_split: Any = DEFAULT_FOLDS
    calib: str | None = None
    on_calib_error: str = "raise"
    calibration_: Calibration | None = None
    _features: LabelledFeatures | None = None

    def __init__(
        self,
        classifier: Any = None,
        fit_classifier: bool = True,
        val_split: Any = DEFAULT_FOLDS,
        *,
        calib: str | None = None,
        random_state: Any = None,
    ) -> None:
        super().__init__(classifier, fit_classifier)
        self.val_split = val_split
        self.calib = calib
        self.random_state = random_state

    def shift_test(self, X: Any, *, groups: ArrayLike | None = None) -> ShiftTest:
        """Test whether the rows `X` are a mixture of the classes as they were in validation.

        A small `pvalue` in the result means that more than the class prevalences has changed. `groups` gives each
        row's unit, as in `fit`.
        """
        posteriors = self.classify(X)
        features = None if isinstance(self.classifier_, PrecomputedPosteriors) else X
        tests = self.shift_test_bags(posteriors, whole_bag(len(posteriors)), features=features, groups=groups)
        return ShiftTest(*(float(one[0]) for one in tests))

    def shift_test_bags(
        self,
        posteriors: ArrayLike | Prepared,
        bags: Any,
        *,
        features: Any = None,
        groups: ArrayLike | None = None,
    ) -> ShiftTest:
        """Run `shift_test` on many bags from one pool.

        Parameters
        ----------
        posteriors : array-like of shape (n_rows, n_classes) or Prepared
            The output of `classify` for the pool, or the result of `prepare`.
        bags : array-like of shape (n_bags, bag_size) or list of arrays
            Row numbers in the pool. The bags of a list may differ in size.
        features : array-like or None, default=None
            The features of the pool's rows. If given, they are tested too.
        groups : array-like of shape (n_rows,) or None, default=None
            The unit of each row of the pool. None takes those given to `prepare`, or else the copies of a row.

        Returns
        -------
        ShiftTest
            Arrays `pvalue` and `statistic`, with an entry for each bag.
        """
        self._require_fit()
        if isinstance(posteriors, Prepared):
            groups = posteriors.units if groups is None else groups
            posteriors = posteriors.posteriors
        checked = check_posteriors(posteriors, len(self._classes)).posteriors
        is_ragged = isinstance(bags, list) and len({np.size(bag) for bag in bags}) > 1
        rows = [check_bags([bag], len(checked))[0] for bag in bags] if is_ragged else check_bags(bags, len(checked))
        labels = self.validation_columns("the shift test")
        units = None if groups is None else group_codes(groups, len(checked))
        cuts = None if self._features is None or features is None else self._features.cuts
        return run_shift_test(self, labels, checked, rows, units, cuts, features)

    def calibrate(self, posteriors: ArrayLike) -> np.ndarray:
        """Return `posteriors` after the fitted calibration, or unchanged if `calib` is None."""
        self._require_fit()
        return np.array(self._read(posteriors)[1])

    def check_parameters(self) -> None:
        super().check_parameters()
        check_choice("calib", self.calib, (None, *CALIBRATIONS))
        check_choice("on_calib_error", self.on_calib_error, ("raise", "backup"))

    def _fit_validation(self, predictions: np.ndarray | None, labels: np.ndarray | None) -> None:
        self.calibration_ = None
        if predictions is None or labels is None:
            self.fit_correction(None, None)
            return
        if self.calib is not None:
            try:
                self.calibration_ = self._fit_calibration(self.calib, self._read(predictions)[1], labels)
            except CalibrationError as error:
                if self.on_calib_error == "raise":
                    raise
                warnings.warn(f"using uncalibrated posteriors, because {error}", RuntimeWarning, stacklevel=4)
        self.fit_correction(self._read(predictions)[1], labels)

    def _fit_calibration(self, method: str, validation: np.ndarray, labels: np.ndarray) -> Calibration:
        absent = self.absent_classes(labels)
        if method != "ts" and absent:
            raise CalibrationError(
                f"calib={method!r} would rule out {name_classes(absent)}, of which the validation data has no row; "
                "add such rows or use calib='ts'"
            )
        return fit_calibration(method, validation, labels)

    def _keep(self, validation: Validation) -> None:
        super()._keep(validation)
        training = validation.training
        self._features = None
        if validation.features is not None:
            self._keep_features(validation.features, validation.labels, validation.units)
        elif training and not (isinstance(self.classifier_, PrecomputedPosteriors) or is_pairwise(self.classifier_)):
            self._keep_features(training.X, training.y, training.units)

    def _keep_features(self, X: Any, y: np.ndarray, units: np.ndarray) -> None:
        self._features = LabelledFeatures(X, class_columns(y, self._classes, "training"), units, len(self._classes))

    def _summarise(self, predictions: Any) -> Posteriors:
        """Return the checked and calibrated posteriors, with each row's top class and confidence."""
        pool = check_posteriors(predictions, len(self._classes))
        if self.calibration_ is not None:
            pool = check_posteriors(self.calibration_(pool.posteriors), len(self._classes))
        return pool

    def _read(self, predictions: Any) -> tuple[int, np.ndarray]:
        posteriors = self._summarise(predictions).posteriors
        return len(posteriors), posteriors
