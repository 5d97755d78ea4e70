"""EMQ: expectation maximisation of the class prior (Saerens, Latinne and Decaestecker 2002)."""

import warnings
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from priorbench.common.tolerances import FILE_SUM_TOLERANCE
from priorbench.core.kernels.quantify.emq import MIN_PASSES, run_passes
from priorbench.core.kernels.quantify.tiles import empty_tiles
from priorbench.core.kernels.runtime.threads import for_each_range
from priorbench.core.quantifiers.base.inputs import (
    check_flag,
    check_posteriors,
    is_number,
    range_length,
    whole_bag,
)
from priorbench.core.quantifiers.base.quantifier import LabelledEstimates
from priorbench.core.quantifiers.base.soft import SoftQuantifier
from priorbench.core.quantifiers.methods.counting import corrected_labels
from priorbench.errors import InputError

_EPSILON = 1e-4
_MAX_PASSES = 1000
_VALUES_PER_CALL = 1 << 29  # a kernel call ends after reading about this many, so that Ctrl-C is heard


@dataclass(eq=False, repr=False)
class EMQ(SoftQuantifier):
    """Expectation maximisation of the class prior (Saerens, Latinne and Decaestecker 2002).

    Starting from the source prior s, it repeats p ← m. Here m is the bag's mean posterior after each row has been
    multiplied by p / s and normalised. Below, K is the number of classes and N the size of the bag.

    Parameters
    ----------
    classifier : estimator or None, default=None
        A scikit-learn classifier. None means QuaPy's default, logistic regression.
    fit_classifier : bool, default=True
        If False, `classifier` is already fitted, and the rows given to `fit` serve for validation.
    val_split : int, float, tuple, splitter, list or None, default=None
        The validation data: a number of folds, a fraction to hold out, a pair (X, y), a splitter or a list of folds.
        None means 5 folds if other settings need validation data.
    exact_train_prev : bool, default=True
        If True, s is the prevalence of the training labels. If False, it is the mean validation posterior.
    calib : {"ts", "bcts", "nbvs", "vs"} or None, default=None
        How to recalibrate the posteriors on the validation data. None leaves them as they are.
    on_calib_error : {"raise", "backup"}, default="raise"
        If the calibration fails, "backup" warns and uses the uncalibrated posteriors.
    n_jobs : int or None, default=None
        The number of processes that fit the folds.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the split when `val_split` is a fraction.
    smoothing : float, default=0.0
        ε in the update p ← (m + ε) / (1 + Kε).
    damping : float, default=1.0
        λ in the update p ← λm + (1 − λ)p, which applies after the first pass.
    prior_count : float, default=1.0
        The α of a Dirichlet prior, which gives the update p ← (Nm + α − 1) / (N + K(α − 1)).

    Attributes
    ----------
    train_prevalence_ : ndarray of shape (n_classes,)
        The source prior s.
    """

    folds_on_demand = True

    classifier: Any = None
    fit_classifier: bool = True
    val_split: Any = None
    exact_train_prev: bool = True
    calib: str | None = None
    on_calib_error: str = "raise"
    n_jobs: int | None = None
    _: KW_ONLY
    random_state: Any = None
    smoothing: float = 0.0
    damping: float = 1.0
    prior_count: float = 1.0

    @classmethod
    def EMQ_BCTS(
        cls,
        classifier: Any = None,
        fit_classifier: bool = True,
        val_split: Any = 5,
        on_calib_error: str = "raise",
        n_jobs: int | None = None,
    ) -> Self:
        """Return EMQ with bias-corrected temperature scaling (Alexandari, Kundaje and Shrikumar 2020).

        `classifier`, `fit_classifier`, `val_split`, `on_calib_error` and `n_jobs` are as in the constructor.
        """
        return cls(classifier, fit_classifier, val_split, False, "bcts", on_calib_error, n_jobs)

    @classmethod
    def EM(cls, tr_prev: ArrayLike, posterior_probabilities: ArrayLike, epsilon: float = _EPSILON) -> tuple[Any, Any]:
        """Run EM on one bag without a fitted quantifier, as QuaPy's method of this name does.

        Parameters
        ----------
        tr_prev : array-like of shape (n_classes,)
            The source prior.
        posterior_probabilities : array-like of shape (n_rows, n_classes)
            The posteriors of the bag's rows.
        epsilon : float, default=0.0001
            EM stops when the mean absolute change of the prevalences is below this.

        Returns
        -------
        prevalences : ndarray of shape (n_classes,)
            The estimate.
        posteriors : ndarray of shape (n_rows, n_classes)
            The corrected posteriors.
        """
        source = np.array(tr_prev, dtype=np.float64)
        if source.ndim != 1 or not ((source >= 0).all() and abs(source.sum() - 1) <= FILE_SUM_TOLERANCE):
            raise InputError(f"tr_prev must be one share for each class, summing to 1, not {source.tolist()}")
        posteriors = check_posteriors(posterior_probabilities, len(source)).posteriors
        priors, weights = maximise_priors(posteriors, whole_bag(len(posteriors)), source, epsilon)
        return priors[0], _corrected(posteriors, weights[0])

    def aggregate(self, classif_posteriors: ArrayLike, epsilon: float = _EPSILON) -> np.ndarray:
        """Estimate one bag's prevalences from `classif_posteriors`, until their mean change is below `epsilon`."""
        return self._one_bag(classif_posteriors, epsilon)[0]

    def predict_proba(self, instances: Any, epsilon: float = _EPSILON) -> np.ndarray:
        """Return the posteriors of the rows `instances`, corrected to their prior. `epsilon` is as in `aggregate`."""
        _, pool, weights = self._one_bag(self.classify(instances), epsilon)
        return _corrected(pool, weights)

    def check_parameters(self) -> None:
        super().check_parameters()
        check_flag("exact_train_prev", self.exact_train_prev)
        self._check_regularisation()

    def _check_regularisation(self) -> None:
        for name, least in (("smoothing", 0), ("prior_count", 1)):
            value = getattr(self, name)
            if not (is_number(value) and least <= value < np.inf):
                raise InputError(f"{name} must be a finite number, {least} or more, not {value!r}")
        if not (is_number(self.damping) and 0 < self.damping <= 1):
            raise InputError(f"damping must be above 0 and at most 1, not {self.damping!r}")

    def _maximise(self, pool: np.ndarray, bags: np.ndarray, epsilon: float = _EPSILON) -> tuple[np.ndarray, np.ndarray]:
        self._check_regularisation()  # they take effect without a refit
        added = self.smoothing + (self.prior_count - 1) / bags.shape[1]
        return maximise_priors(pool, bags, self.train_prevalence_, epsilon, added, self.damping)

    def needs_validation(self) -> bool:
        return self.calib is not None or not self.exact_train_prev

    def fit_correction(self, validation: np.ndarray, labels: np.ndarray) -> None:
        if self.exact_train_prev:
            self.train_prevalence_ = self.label_prevalence_
        else:
            mean = validation.mean(axis=0)
            self.train_prevalence_ = mean / mean.sum()

    def _one_bag(self, posteriors: ArrayLike, epsilon: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        self._require_fit()
        size, pool = self._read(posteriors)
        priors, weights = self._maximise(pool, whole_bag(size), epsilon)
        return priors[0], pool, weights[0]

    def estimate_bags(self, state: np.ndarray, bags: np.ndarray) -> np.ndarray:
        return self._maximise(state, bags)[0]

    def estimate_and_label(self, state: np.ndarray, bags: np.ndarray) -> LabelledEstimates:
        priors, weights = self._maximise(state, bags)
        return priors, lambda: corrected_labels(check_posteriors(state, len(self.classes_)), bags, weights)


def _corrected(posteriors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    corrected = posteriors * weights
    return corrected / corrected.sum(axis=1, keepdims=True)


def maximise_priors(
    posteriors: np.ndarray,
    bags: np.ndarray,
    source: np.ndarray,
    epsilon: float = _EPSILON,
    added: float = 0.0,
    damping: float = 1.0,
) -> tuple[np.ndarray, np.ndarray]:
    """Each bag's prior and the class weights of its last pass, for checked posteriors and bags."""
    if not (is_number(epsilon) and 0 < epsilon < np.inf):
        raise InputError(f"epsilon must be a positive number, not {epsilon!r}")
    if source.min() < np.finfo(np.float64).tiny:
        source = (source + epsilon) / (source + epsilon).sum()
    n_bags, size = bags.shape
    n_classes = len(source)
    priors, weights = np.empty((2, n_bags, n_classes))
    priors[:] = source
    converged = np.zeros(n_bags, np.bool_)
    settings = (float(epsilon), float(added), float(damping))
    work = size * (n_classes + 8)
    passes_per_call = max(MIN_PASSES, _VALUES_PER_CALL // work)

    def run(start: int, stop: int) -> None:
        tiles = empty_tiles(len(posteriors), size, n_classes)
        results = priors[start:stop], weights[start:stop], converged[start:stop]
        for first in range(0, _MAX_PASSES, passes_per_call):
            last = min(first + passes_per_call, _MAX_PASSES)
            run_passes(posteriors, bags[start:stop], source, *settings, first, last, *results, tiles)

    for_each_range(run, n_bags, range_length(work))
    unfinished = n_bags - np.count_nonzero(converged)
    if unfinished:
        message = f"EMQ reached the maximum of {_MAX_PASSES} iterations in {unfinished} of {n_bags} bags"
        warnings.warn(f"{message}; the classes may be hard to tell apart", ConvergenceWarning, stacklevel=5)
    return priors, weights
