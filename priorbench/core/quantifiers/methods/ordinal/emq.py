"""EMQ for ordered classes."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from priorbench.core.classifiers.order import POLYNOMIAL_WEIGHTS
from priorbench.core.kernels.quantify.smoothed_em import run_smoothed_passes
from priorbench.core.kernels.quantify.tiles import empty_tiles
from priorbench.core.kernels.runtime.threads import for_each_range
from priorbench.core.quantifiers.base.inputs import check_count, is_number, range_length
from priorbench.core.quantifiers.base.smoothness import Smoothing
from priorbench.errors import InputError

_LEAST_SHARE = 1e-4  # for a class without training rows, as in EMQ


@dataclass(eq=False, repr=False)
class OEMQ(Smoothing):
    """EMQ whose prior is smoothed between the passes: o-SLD of Bunse, Moreo, Sebastiani and Senz (2022).

    The next pass's prior is (1 − i) p + i s. Here p is the estimate, and s the least-squares polynomial through it,
    clipped at 0 and normalised. There are at most 100 passes, and the last estimate is returned unsmoothed.

    Parameters
    ----------
    classifier : estimator or None, default=None
        A scikit-learn classifier. None means QuaPy's default, logistic regression.
    fit_classifier : bool, default=True
        If False, `classifier` is already fitted, and the rows given to `fit` serve for validation.
    val_split : int, float, tuple, splitter, list or None, default=None
        The validation data: a number of folds, a fraction to hold out, a pair (X, y), a splitter or a list of folds.
        None means 5 folds if `calib` or `smoothness` needs validation data.
    smoothness : float or "auto", default="auto"
        The polynomial's weight i, from 0 to 1. "auto" chooses it by NMD on bags of validation rows.
    degree : int, default=1
        The polynomial's degree.
    order : sequence or None, default=None
        The classes, lowest first. None takes the order of an ordered Categorical, or of labels that are numbers.
    calib : {"ts", "bcts", "nbvs", "vs"} or None, default=None
        How to recalibrate the posteriors on the validation data. None leaves them as they are.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the split when `val_split` is a fraction.

    Attributes
    ----------
    train_prevalence_ : ndarray of shape (n_classes,)
        The source prior: the prevalence of the training labels.
    smoothness_ : float
        The weight in use.
    """

    needs_order = True
    folds_on_demand = True
    _smoothness_grid = POLYNOMIAL_WEIGHTS

    classifier: Any = None
    fit_classifier: bool = True
    val_split: Any = None
    _: KW_ONLY
    smoothness: float | str = "auto"
    degree: int = 1
    order: Any = None
    calib: str | None = None
    random_state: Any = None

    def check_parameters(self) -> None:
        super().check_parameters()
        check_count("degree", self.degree, least=0)
        if not (self._chooses_smoothness or (is_number(self.smoothness) and 0 <= float(self.smoothness) <= 1)):
            raise InputError(f"smoothness must be 'auto' or from 0 to 1, not {self.smoothness!r}")

    def needs_validation(self) -> bool:
        return self.calib is not None or self._chooses_smoothness

    def fit_correction(self, validation: Any, labels: Any) -> None:
        source = self.label_prevalence_ + (0 if self.label_prevalence_.all() else _LEAST_SHARE)
        self.train_prevalence_ = source / source.sum()
        places = np.linspace(-1, 1, len(source))[self._ranked_columns().argsort()]
        basis = np.linalg.qr(np.vander(places, min(self.degree + 1, len(source))))[0]
        self._to_polynomial = np.ascontiguousarray(basis @ basis.T)
        self._weight = float(self.smoothness_)

    def estimate_bags(self, state: np.ndarray, bags: np.ndarray) -> np.ndarray:
        n_bags, size = bags.shape
        n_classes = len(self.classes_)
        estimates = np.empty((n_bags, n_classes))
        settings = self.train_prevalence_, self._to_polynomial, self._weight

        def run(start: int, stop: int) -> None:
            tiles = empty_tiles(len(state), size, n_classes)
            run_smoothed_passes(state, bags[start:stop], *settings, estimates[start:stop], tiles)

        for_each_range(run, n_bags, range_length(size * (n_classes + 8)))
        return estimates
