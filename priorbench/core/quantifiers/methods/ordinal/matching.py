"""Matching methods for ordered classes."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from priorbench.core.quantifiers.base.inputs import check_choice, check_count
from priorbench.core.quantifiers.methods.matching.composed import Pair, Smoothed
from priorbench.core.quantifiers.methods.matching.losses import Energy, LeastSquares, Manhattan
from priorbench.core.quantifiers.methods.matching.representations import Distances, Histograms, Representation

_PUBLISHED_BINS = {"emd": 32, "l2": 4}


@dataclass(eq=False, repr=False)
class _Ordinal(Smoothed):
    needs_order = True

    classifier: Any = None
    fit_classifier: bool = True
    val_split: Any = 5
    _: KW_ONLY
    smoothness: float | str | None = "auto"
    order: Any = None
    calib: str | None = None
    random_state: Any = None

    def fit_correction(self, validation: Any, labels: np.ndarray) -> None:
        self._ranked = self._ranked_columns()
        super().fit_correction(validation, labels)


class OPACC(_Ordinal):
    """PACC with a penalty on jagged shares (Bunse, Moreo, Sebastiani and Senz 2022).

    It minimises ‖pM − q‖² + τ/2 Σ (p[k−1] − 2 p[k] + p[k+1])² over the prevalences p. q is the bag's mean posterior,
    and row k of M that of validation class k.

    Parameters
    ----------
    classifier : estimator or None, default=None
        A scikit-learn classifier. None means QuaPy's default, logistic regression.
    fit_classifier : bool, default=True
        If False, `classifier` is already fitted, and the rows given to `fit` serve for validation.
    val_split : int, float, tuple, splitter, list or None, default=5
        The validation data: a number of folds, a fraction to hold out, a pair (X, y), a splitter or a list of folds.
    smoothness : float, "auto" or None, default="auto"
        The penalty's strength τ. "auto" chooses it by NMD on bags of validation rows, and `smoothness_` says which.
    order : sequence or None, default=None
        The classes, lowest first. None takes the order of an ordered Categorical, or of labels that are numbers.
    calib : {"ts", "bcts", "nbvs", "vs"} or None, default=None
        How to recalibrate the posteriors on the validation data. None leaves them as they are.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the split when `val_split` is a fraction.
    """

    def _pairs(self) -> list[Pair]:
        return [(Representation(), LeastSquares())]


class OEDy(_Ordinal):
    """EDy with the earth mover's distance between posteriors (Castaño et al. 2022), and the penalty of `OPACC`.

    Parameters
    ----------
    classifier : estimator or None, default=None
        A scikit-learn classifier. None means QuaPy's default, logistic regression.
    fit_classifier : bool, default=True
        If False, `classifier` is already fitted, and the rows given to `fit` serve for validation.
    val_split : int, float, tuple, splitter, list or None, default=5
        The validation data: a number of folds, a fraction to hold out, a pair (X, y), a splitter or a list of folds.
    smoothness : float, "auto" or None, default="auto"
        The penalty's strength τ. "auto" chooses it by NMD on bags of validation rows, and `smoothness_` says which.
        0 gives the method of Castaño et al.
    order : sequence or None, default=None
        The classes, lowest first. None takes the order of an ordered Categorical, or of labels that are numbers.
    calib : {"ts", "bcts", "nbvs", "vs"} or None, default=None
        How to recalibrate the posteriors on the validation data. None leaves them as they are.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the split when `val_split` is a fraction.
    """

    def _points(self, checked: Any) -> np.ndarray:
        return checked[:, self._ranked].cumsum(axis=1)

    def _pairs(self) -> list[Pair]:
        return [(Distances("manhattan"), Energy())]


@dataclass(eq=False, repr=False, kw_only=True)
class PDF(_Ordinal):
    """Matches histograms of each row's expected class number (Castaño, González, Alonso and del Coz 2022).

    Parameters
    ----------
    classifier : estimator or None, default=None
        A scikit-learn classifier. None means QuaPy's default, logistic regression.
    fit_classifier : bool, default=True
        If False, `classifier` is already fitted, and the rows given to `fit` serve for validation.
    val_split : int, float, tuple, splitter, list or None, default=5
        The validation data: a number of folds, a fraction to hold out, a pair (X, y), a splitter or a list of folds.
    smoothness : float, "auto" or None, default=None
        The strength τ of the penalty of `OPACC`. The published method has none.
    order : sequence or None, default=None
        The classes, lowest first. None takes the order of an ordered Categorical, or of labels that are numbers.
    calib : {"ts", "bcts", "nbvs", "vs"} or None, default=None
        How to recalibrate the posteriors on the validation data. None leaves them as they are.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the split when `val_split` is a fraction.
    distance : {"emd", "l2"}, default="emd"
        "emd" is the sum of the absolute differences of cumulative histograms, and "l2" the squared error of plain ones.
    n_bins : int or None, default=None
        The number of bins from one class to the next. None means 32 for "emd" and 4 for "l2", as published.
    """

    smoothness: float | str | None = None
    distance: str = "emd"
    n_bins: int | None = None

    def _points(self, checked: Any) -> np.ndarray:
        """The expected class number, on a scale from 0 to 1."""
        places = np.linspace(0, 1, len(self._ranked))
        return (checked[:, self._ranked] * places).sum(axis=1, keepdims=True).clip(0, 1)

    def _pairs(self) -> list[Pair]:
        check_choice("distance", self.distance, tuple(_PUBLISHED_BINS))
        per_class = _PUBLISHED_BINS[self.distance] if self.n_bins is None else self.n_bins
        check_count("n_bins", per_class, least=1)
        if self.distance == "emd":
            return [(_ClassHistogram(per_class, cumulative=True), Manhattan())]
        return [(_ClassHistogram(per_class), LeastSquares())]


class _ClassHistogram(Histograms):
    """Its `n_bins` is for each step from one class to the next, until it is fitted."""

    def fit(self, points: np.ndarray, labels: np.ndarray) -> None:
        self.n_bins *= max(int(labels.max()), 1)
        super().fit(points, labels)
