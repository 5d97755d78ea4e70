"""KDEy-ML: the most likely mixture of the classes' posterior densities (Moreo, González and del Coz 2025)."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from priorbench.core.quantifiers.base.inputs import check_choice, is_number
from priorbench.core.quantifiers.base.soft import SoftQuantifier
from priorbench.core.quantifiers.methods.density import class_log_densities
from priorbench.core.quantifiers.methods.mixture import maximise_mixture, scaled_likelihoods
from priorbench.errors import InputError

_EPSILON = 1e-12
_BANDWIDTH_RULES = ("scott", "silverman")


@dataclass(eq=False, repr=False)
class KDEyML(SoftQuantifier):
    """Maximum-likelihood mixture of kernel densities (Moreo, González and del Coz 2025).

    It maximises Σ log Σₖ p(k) fₖ(x) over the prevalences p. The outer sum runs over the posteriors x of the bag's rows,
    and fₖ is a kernel density of the validation posteriors of class k.

    Parameters
    ----------
    classifier : estimator or None, default=None
        A scikit-learn classifier. None means QuaPy's default, logistic regression.
    fit_classifier : bool, default=True
        If False, `classifier` is already fitted, and the rows given to `fit` serve for validation.
    val_split : int, float, tuple, splitter, list or None, default=5
        The validation data: a number of folds, a fraction to hold out, a pair (X, y), a splitter or a list of folds.
    bandwidth : float or {"scott", "silverman"}, default=0.1
        The bandwidth of the kernel, or the rule that sets it for each class.
    kernel : {"gaussian", "aitchison", "ilr"}, default="gaussian"
        The last two measure distances between the log-ratios of the posteriors.
    shrinkage : float, default=0.0
        How far the posteriors are moved towards the uniform distribution before log-ratios are taken, from 0 to below
        1.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the split when `val_split` is a fraction.
    calib : {"ts", "bcts", "nbvs", "vs"} or None, default=None
        How to recalibrate the posteriors on the validation data. None leaves them as they are.
    """

    classifier: Any = None
    fit_classifier: bool = True
    val_split: Any = 5
    bandwidth: Any = 0.1
    kernel: str = "gaussian"
    shrinkage: float = 0.0
    random_state: Any = None
    _: KW_ONLY
    calib: str | None = None

    def check_parameters(self) -> None:
        super().check_parameters()
        is_rule = isinstance(self.bandwidth, str) and self.bandwidth in _BANDWIDTH_RULES
        if not (is_rule or (is_number(self.bandwidth) and 1e-100 < self.bandwidth < 1e100)):
            raise InputError(f"bandwidth must be a positive number, 'scott' or 'silverman', not {self.bandwidth!r}")
        check_choice("kernel", self.kernel, ("gaussian", "aitchison", "ilr"))
        if not (is_number(self.shrinkage) and 0 <= self.shrinkage < 1):
            raise InputError(f"shrinkage must be at least 0 and below 1, not {self.shrinkage!r}")
        if self.shrinkage and self.kernel == "gaussian":
            raise InputError("shrinkage applies only to kernel='aitchison' or 'ilr'; set it to 0 or change the kernel")

    def fit_correction(self, validation: np.ndarray, labels: np.ndarray) -> None:
        self.require_every_class(labels)
        sizes = np.bincount(labels)
        self._log_ratio_shrinkage = None if self.kernel == "gaussian" else float(self.shrinkage)
        # ILR coordinates are the centred log-ratios turned into one dimension fewer: the distances are the same.
        self._dimension = len(sizes) - (self.kernel == "ilr")
        if isinstance(self.bandwidth, str):
            effective = sizes * ((self._dimension + 2) / 4 if self.bandwidth == "silverman" else 1.0)
            self._bandwidths = effective ** (-1 / (self._dimension + 4))
        else:
            self._bandwidths = np.full(len(sizes), (1.0 - self.shrinkage) * float(self.bandwidth))
        self._centres = self._coordinates(validation)
        self._centre_labels = labels

    def _coordinates(self, posteriors: np.ndarray) -> np.ndarray:
        shrinkage = self._log_ratio_shrinkage
        if shrinkage is None:
            return posteriors
        logs = np.log((1.0 - shrinkage) * posteriors + shrinkage / posteriors.shape[1] + _EPSILON)
        return logs - logs.mean(axis=1, keepdims=True)

    def prepare_pool(self, pool: np.ndarray) -> np.ndarray:
        points = self._coordinates(pool)
        logs = class_log_densities(points, self._centres, self._centre_labels, self._bandwidths, self._dimension)
        # QuaPy adds 1e-12 to the mixture's density, except with many classes, where all densities may be smaller.
        if len(self.classes_) < (30 if self._log_ratio_shrinkage is None else 20):
            logs = np.logaddexp(logs, math.log(_EPSILON))
        return scaled_likelihoods(logs)

    def estimate_bags(self, state: np.ndarray, bags: np.ndarray) -> np.ndarray:
        return maximise_mixture(state, bags)
