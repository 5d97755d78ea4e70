"""RLLS: BBSE whose class weights are shrunk towards 1."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from priorbench.core.kernels.quantify.quadratic import quadratic_scratch
from priorbench.core.kernels.quantify.regularised import regularised_weights
from priorbench.core.kernels.runtime.threads import for_each_range
from priorbench.core.quantifiers.base.inputs import check_choice, check_flag, check_posteriors, is_number, range_length
from priorbench.core.quantifiers.base.kinds import Decisions
from priorbench.core.quantifiers.base.soft import SoftQuantifier
from priorbench.core.quantifiers.methods.adjusted import BBSE, confusion_of, unadjusted
from priorbench.core.quantifiers.methods.linear_system import NORMS, multiply
from priorbench.errors import InputError


@dataclass(eq=False, repr=False)
class RLLS(BBSE, SoftQuantifier):
    """Regularised learning under label shift (Azizzadenesheli, Liu, Yang and Anandkumar 2019).

    It minimises ‖Cw − q‖ + αρ ‖w − 1‖ over class weights w ≥ 0, and estimates the prevalences as w · s. C and q are
    those of `BBSEsoft`. With n validation rows and b = 2 log(2K / δ) / n, ρ is b + 3√b.

    Parameters
    ----------
    classifier : estimator or None, default=None
        A scikit-learn classifier. None means QuaPy's default, logistic regression.
    fit_classifier : bool, default=True
        If False, `classifier` is already fitted, and the rows given to `fit` serve for validation.
    val_split : int, float, tuple, splitter, list or None, default=5
        The validation data: a number of folds, a fraction to hold out, a pair (X, y), a splitter or a list of folds.
    mode : {"soft", "hard"}, default="soft"
        Whether C and q average posteriors or count top classes.
    alpha : float, default=0.01
        The factor α of the penalty.
    delta : float, default=0.05
        The probability δ in ρ.
    clip_weights : bool, default=True
        Accepted for compatibility with QuaPy. The weights here are never negative.
    norm : {"clip", "mapsimplex", "condsoftmax"} or None, default="clip"
        How a solution is mapped to the simplex: by clipping and rescaling, by Euclidean projection, or by a softmax if
        it lies outside.
    calib : {"ts", "bcts", "nbvs", "vs"} or None, default=None
        How to recalibrate the posteriors on the validation data. None leaves them as they are.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the split when `val_split` is a fraction.

    Attributes
    ----------
    train_prevalence_ : ndarray of shape (n_classes,)
        The source prior s: the prevalence of the validation labels.
    C_zy_ : ndarray of shape (n_classes, n_classes)
        The matrix C.
    rho_ : float
        The bound ρ.
    """

    classifier: Any = None
    fit_classifier: bool = True
    val_split: Any = 5
    mode: str = "soft"
    alpha: float = 0.01
    delta: float = 0.05
    clip_weights: bool = True
    norm: str | None = "clip"
    _: KW_ONLY
    calib: str | None = None
    random_state: Any = None

    def _check_settings(self) -> None:
        check_choice("mode", self.mode, ("soft", "hard"))
        check_choice("norm", self.norm, NORMS)
        check_flag("clip_weights", self.clip_weights)
        if not (is_number(self.alpha) and 0 <= self.alpha < np.inf):
            raise InputError(f"alpha must be a finite number, 0 or more, not {self.alpha!r}")
        if not (is_number(self.delta) and 0 < self.delta < 1):
            raise InputError(f"delta must be above 0 and below 1, not {self.delta!r}")

    def fit_correction(self, validation: np.ndarray, labels: np.ndarray) -> None:
        self.require_every_class(labels)
        n_classes = len(self.classes_)
        self._counts_labels = self.mode == "hard"
        self.C_zy_ = confusion_of(self._counted(validation), labels, n_classes) / len(labels)
        self.train_prevalence_ = np.bincount(labels) / len(labels)
        bound = 2 * np.log(2 * n_classes / self.delta) / len(labels)
        self.rho_ = float(bound + 3 * np.sqrt(bound))

    def _counted(self, posteriors: np.ndarray) -> Decisions | np.ndarray:
        if not self._counts_labels:
            return posteriors
        return Decisions(check_posteriors(posteriors, len(self.classes_)).top, None)

    def _reweighted_prior(self, state: np.ndarray, bags: np.ndarray) -> np.ndarray:
        self._check_settings()
        scale = np.linalg.norm(self.C_zy_, axis=0).max()
        joint = self.C_zy_ / scale
        problem = joint, multiply(joint.T, joint.T), float(self.alpha * self.rho_ / scale)
        observed = unadjusted(self._counted(state), bags, len(self.classes_)) / scale
        projected = multiply(joint.T, observed)
        weights = np.empty_like(observed)

        def solve(start: int, stop: int) -> None:
            some = slice(start, stop)
            regularised_weights(*problem, observed[some], projected[some], weights[some], quadratic_scratch(len(joint)))

        for_each_range(solve, len(bags), range_length(4000 + len(joint) ** 3))
        return weights * self.train_prevalence_
