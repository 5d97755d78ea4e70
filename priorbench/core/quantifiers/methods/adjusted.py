"""ACC, PACC and BBSE: counts adjusted by the classifier's confusion on validation data."""

import warnings
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from priorbench.common.wording import name_classes
from priorbench.core.quantifiers.base.inputs import as_matrix, check_choice, check_posteriors, class_columns, whole_bag
from priorbench.core.quantifiers.base.kinds import CrispQuantifier, Decisions
from priorbench.core.quantifiers.base.quantifier import LabelledEstimates, Quantifier
from priorbench.core.quantifiers.base.quapy_import import aggregative
from priorbench.core.quantifiers.base.soft import SoftQuantifier
from priorbench.core.quantifiers.methods.counting import class_shares, corrected_labels, mean_posteriors
from priorbench.core.quantifiers.methods.linear_system import NORMS, SOLVERS, LinearSystem, normalise
from priorbench.errors import InputError


def _soft_confusion(posteriors: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the matrix whose entry (i, j) sums the posterior of class i over the rows of class j."""
    members = csr_array((np.ones(len(labels)), (labels, np.arange(len(labels)))), posteriors.shape[::-1])
    return np.ascontiguousarray((members @ posteriors).T)


def _rates(confusion: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Divide each column of `confusion` by its class's size. A class without rows counts as never confused."""
    sizes = np.bincount(labels, minlength=len(confusion))
    return np.where(sizes > 0, confusion / np.maximum(sizes, 1), np.eye(len(confusion)))


def confusion_of(validation: Decisions | np.ndarray, labels: np.ndarray, n_classes: int) -> np.ndarray:
    """Entry (i, j) is how much of the validation rows of class j was predicted as class i."""
    if not isinstance(validation, Decisions):
        return _soft_confusion(validation, labels)
    cells = validation.top.astype(np.int64) * n_classes + labels
    return np.bincount(cells, minlength=n_classes**2).reshape(n_classes, n_classes).astype(float)


def unadjusted(pool: Decisions | np.ndarray, bags: np.ndarray, n_classes: int) -> np.ndarray:
    """Return each bag's CC estimate from predicted labels, or its PCC estimate from posteriors."""
    return class_shares(pool.top, bags, n_classes) if isinstance(pool, Decisions) else mean_posteriors(pool, bags)


def _check_solver(solver: str, norm: str | None) -> None:
    check_choice("solver", solver, SOLVERS)
    check_choice("norm", norm, NORMS)


def _solve(system: LinearSystem, solver: str, observed: np.ndarray) -> np.ndarray:
    return system.least_squares(observed) if solver == "minimize" else system.solve(observed)


def _warn_of_gaps(quantifier: Quantifier, system: LinearSystem, confusion: np.ndarray, labels: np.ndarray) -> None:
    faults = []
    if system.singular:
        faults.append("the confusion matrix is singular, so different prevalences explain a bag equally well")
        unpredicted = quantifier.classes_[~confusion.any(axis=1)].tolist()
        if unpredicted:
            faults.append(f"no validation row was predicted as {name_classes(unpredicted)}")
    absent = quantifier.absent_classes(labels)
    if absent:
        faults.append(f"the validation data has no row of {name_classes(absent)}")
    if faults:
        message = f"{type(quantifier).__name__}: {'; '.join(faults)}; use more validation rows or a better classifier"
        warnings.warn(message, RuntimeWarning, stacklevel=7)


class _AdjustedCount(Quantifier):
    """What ACC and PACC share: solving `rates @ prevalence = observed` on the simplex."""

    solver: str
    method: str
    norm: str | None

    def check_parameters(self) -> None:
        super().check_parameters()
        self._check_settings()

    def _check_settings(self) -> None:
        _check_solver(self.solver, self.norm)
        check_choice("method", self.method, ("inversion", "invariant-ratio"))

    def fit_correction(self, validation: Any, labels: np.ndarray) -> None:
        confusion = confusion_of(validation, labels, len(self.classes_))
        n_classes = len(confusion)
        self.Pte_cond_estim_ = _rates(confusion, labels)
        rates = self.Pte_cond_estim_.copy()
        self._last_equation_is_sum = self.method == "invariant-ratio"
        if self._last_equation_is_sum:
            rates[-1] = 1.0
        self._system = LinearSystem(rates, np.full(n_classes, 1 / n_classes), on_simplex=True)
        _warn_of_gaps(self, self._system, confusion, labels)

    def estimate_bags(self, state: Any, bags: np.ndarray) -> np.ndarray:
        self._check_settings()
        observed = unadjusted(state, bags, len(self.classes_))
        if self.solver == "exact-cc" and self._system.singular:
            return normalise(observed, self.norm)
        if self._last_equation_is_sum:
            observed[:, -1] = 1.0
        return normalise(_solve(self._system, self.solver, observed), self.norm)


@dataclass(eq=False, repr=False)
class ACC(_AdjustedCount, CrispQuantifier):
    """Adjusted classify and count (Forman 2008).

    It solves M p = q for the prevalences p. q is the bag's `CC` estimate, and M[i, j] is the fraction of the validation
    rows of class j that are predicted as class i.

    Parameters
    ----------
    classifier : estimator or None, default=None
        A scikit-learn classifier. None means QuaPy's default, logistic regression.
    fit_classifier : bool, default=True
        If False, `classifier` is already fitted, and the rows given to `fit` serve for validation.
    val_split : int, float, tuple, splitter, list or None, default=5
        The validation data: a number of folds, a fraction to hold out, a pair (X, y), a splitter or a list of folds.
    solver : {"minimize", "exact-raise", "exact-cc"}, default="minimize"
        "minimize" is constrained least squares. The others invert the matrix; if it is singular, "exact-raise" raises
        an error and "exact-cc" makes no adjustment.
    method : {"inversion", "invariant-ratio"}, default="inversion"
        "invariant-ratio" replaces the last equation by Σ p = 1.
    norm : {"clip", "mapsimplex", "condsoftmax"} or None, default="clip"
        How a solution is mapped to the simplex: by clipping and rescaling, by Euclidean projection, or by a softmax if
        it lies outside.
    n_jobs : int or None, default=None
        The number of processes that fit the folds.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the split when `val_split` is a fraction.

    Attributes
    ----------
    Pte_cond_estim_ : ndarray of shape (n_classes, n_classes)
        The matrix M.
    """

    classifier: Any = None
    fit_classifier: bool = True
    val_split: Any = 5
    solver: str = "minimize"
    method: str = "inversion"
    norm: str | None = "clip"
    n_jobs: int | None = None
    _: KW_ONLY
    random_state: Any = None

    @classmethod
    def getPteCondEstim(cls, classes: ArrayLike, y: ArrayLike, y_: ArrayLike) -> np.ndarray:
        """Compute the matrix M from true labels `y` and predicted labels `y_`, in the order of `classes`."""
        classes = np.asarray(classes)
        return PACC.getPteCondEstim(classes, y, np.eye(len(classes))[class_columns(y_, classes, "predicted")])

    @classmethod
    def newInvariantRatioEstimation(
        cls, classifier: Any = None, fit_classifier: bool = True, val_split: Any = 5, n_jobs: int | None = None
    ) -> Self:
        """Return the invariant ratio estimator of Vaz, Izbicki and Stern.

        `classifier`, `fit_classifier`, `val_split` and `n_jobs` are as in the constructor.
        """
        return cls(classifier, fit_classifier, val_split, method="invariant-ratio", norm="mapsimplex", n_jobs=n_jobs)


@dataclass(eq=False, repr=False)
class PACC(_AdjustedCount, SoftQuantifier):
    """Probabilistic adjusted classify and count (Bella et al. 2010).

    It solves M p = q for the prevalences p. q is the bag's mean posterior, and M[i, j] is the mean posterior of class i
    over the validation rows of class j.

    Parameters
    ----------
    classifier : estimator or None, default=None
        A scikit-learn classifier. None means QuaPy's default, logistic regression.
    fit_classifier : bool, default=True
        If False, `classifier` is already fitted, and the rows given to `fit` serve for validation.
    val_split : int, float, tuple, splitter, list or None, default=5
        The validation data: a number of folds, a fraction to hold out, a pair (X, y), a splitter or a list of folds.
    solver : {"minimize", "exact-raise", "exact-cc"}, default="minimize"
        "minimize" is constrained least squares. The others invert the matrix; if it is singular, "exact-raise" raises
        an error and "exact-cc" makes no adjustment.
    method : {"inversion", "invariant-ratio"}, default="inversion"
        "invariant-ratio" replaces the last equation by Σ p = 1.
    norm : {"clip", "mapsimplex", "condsoftmax"} or None, default="clip"
        How a solution is mapped to the simplex: by clipping and rescaling, by Euclidean projection, or by a softmax if
        it lies outside.
    n_jobs : int or None, default=None
        The number of processes that fit the folds.
    calib : {"ts", "bcts", "nbvs", "vs"} or None, default=None
        How to recalibrate the posteriors on the validation data. None leaves them as they are.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the split when `val_split` is a fraction.

    Attributes
    ----------
    Pte_cond_estim_ : ndarray of shape (n_classes, n_classes)
        The matrix M.
    """

    classifier: Any = None
    fit_classifier: bool = True
    val_split: Any = 5
    solver: str = "minimize"
    method: str = "inversion"
    norm: str | None = "clip"
    n_jobs: int | None = None
    _: KW_ONLY
    calib: str | None = None
    random_state: Any = None

    @classmethod
    def getPteCondEstim(cls, classes: ArrayLike, y: ArrayLike, y_: ArrayLike) -> np.ndarray:
        """Compute the matrix M from true labels `y` and posteriors `y_`, in the order of `classes`."""
        classes = np.asarray(classes)
        labels = class_columns(y, classes, "validation")
        confusion = _soft_confusion(as_matrix(y_, len(classes)), labels)
        return _rates(confusion, labels)


class BBSE(Quantifier, aggregative.ImportanceWeightQuantifier):
    """What both forms of BBSE share. It solves for weight × source prior, which stays well scaled with rare classes."""

    solver: str
    norm: str | None

    def check_parameters(self) -> None:
        super().check_parameters()
        self._check_settings()

    def _check_settings(self) -> None:
        _check_solver(self.solver, self.norm)

    def fit_correction(self, validation: Any, labels: np.ndarray) -> None:
        confusion = confusion_of(validation, labels, len(self.classes_))
        self.train_prevalence_ = np.bincount(labels, minlength=len(confusion)) / len(labels)
        rates = self._per_source(confusion / confusion.sum(), absent=0.0)
        self._system = LinearSystem(rates, self.train_prevalence_, on_simplex=False)
        _warn_of_gaps(self, self._system, confusion, labels)

    def _per_source(self, values: np.ndarray, absent: float) -> np.ndarray:
        source = self.train_prevalence_
        return np.divide(values, source, out=np.full_like(values, absent), where=source > 0)

    def _reweighted_prior(self, state: Any, bags: np.ndarray) -> np.ndarray:
        self._check_settings()
        if self.solver == "exact-cc" and self._system.singular:
            return np.tile(self.train_prevalence_, (len(bags), 1))
        return np.maximum(_solve(self._system, self.solver, unadjusted(state, bags, len(self.classes_))), 0.0)

    def estimate_bags(self, state: Any, bags: np.ndarray) -> np.ndarray:
        return normalise(self._reweighted_prior(state, bags), self.norm)

    def estimate_and_label(self, state: Any, bags: np.ndarray) -> LabelledEstimates:
        priors = self._reweighted_prior(state, bags)

        def labels() -> np.ndarray:
            pool = state.pool if isinstance(state, Decisions) else check_posteriors(state, len(self.classes_))
            if pool is None:
                raise InputError("return_labels needs posteriors to correct; pass those in place of predicted labels")
            return corrected_labels(pool, bags, self._per_source(priors, absent=1.0))

        return normalise(priors, self.norm), labels

    def _weights_from_predictions(self, classif_predictions: Any) -> np.ndarray:
        """The hook behind QuaPy's `get_importance_weights` and `quantify_and_weigh`."""
        prepared = self.prepare(classif_predictions)
        return self._per_source(self._reweighted_prior(prepared.state, whole_bag(prepared.size))[0], absent=1.0)

    def _prevalence_from_weights(self, weights: np.ndarray) -> np.ndarray:
        return normalise((weights * self.train_prevalence_)[None], self.norm)[0]


@dataclass(eq=False, repr=False)
class BBSEhard(BBSE, CrispQuantifier):
    """Black box shift estimation from predicted labels (Lipton, Wang and Smola 2018).

    It solves C w = q for class weights w ≥ 0, and estimates the prevalences as w · s. q is the bag's `CC` estimate, and
    C[i, j] is the fraction of all validation rows that are of class j and predicted as class i.

    Parameters
    ----------
    classifier : estimator or None, default=None
        A scikit-learn classifier. None means QuaPy's default, logistic regression.
    fit_classifier : bool, default=True
        If False, `classifier` is already fitted, and the rows given to `fit` serve for validation.
    val_split : int, float, tuple, splitter, list or None, default=5
        The validation data: a number of folds, a fraction to hold out, a pair (X, y), a splitter or a list of folds.
    solver : {"minimize", "exact-raise", "exact-cc"}, default="minimize"
        "minimize" is constrained least squares. The others invert the matrix; if it is singular, "exact-raise" raises
        an error and "exact-cc" makes no adjustment.
    norm : {"clip", "mapsimplex", "condsoftmax"} or None, default="clip"
        How a solution is mapped to the simplex: by clipping and rescaling, by Euclidean projection, or by a softmax if
        it lies outside.
    n_jobs : int or None, default=None
        The number of processes that fit the folds.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the split when `val_split` is a fraction.

    Attributes
    ----------
    train_prevalence_ : ndarray of shape (n_classes,)
        The source prior s: the prevalence of the validation labels.
    """

    classifier: Any = None
    fit_classifier: bool = True
    val_split: Any = 5
    solver: str = "minimize"
    norm: str | None = "clip"
    n_jobs: int | None = None
    _: KW_ONLY
    random_state: Any = None


@dataclass(eq=False, repr=False)
class BBSEsoft(BBSE, SoftQuantifier):
    """Black box shift estimation from posteriors (Lipton, Wang and Smola 2018).

    It solves C w = q for class weights w ≥ 0, and estimates the prevalences as w · s. q is the bag's mean posterior,
    and C[i, j] is the summed posterior of class i over the validation rows of class j, divided by the number of all
    validation rows.

    Parameters
    ----------
    classifier : estimator or None, default=None
        A scikit-learn classifier. None means QuaPy's default, logistic regression.
    fit_classifier : bool, default=True
        If False, `classifier` is already fitted, and the rows given to `fit` serve for validation.
    val_split : int, float, tuple, splitter, list or None, default=5
        The validation data: a number of folds, a fraction to hold out, a pair (X, y), a splitter or a list of folds.
    solver : {"minimize", "exact-raise", "exact-cc"}, default="minimize"
        "minimize" is constrained least squares. The others invert the matrix; if it is singular, "exact-raise" raises
        an error and "exact-cc" makes no adjustment.
    norm : {"clip", "mapsimplex", "condsoftmax"} or None, default="clip"
        How a solution is mapped to the simplex: by clipping and rescaling, by Euclidean projection, or by a softmax if
        it lies outside.
    n_jobs : int or None, default=None
        The number of processes that fit the folds.
    calib : {"ts", "bcts", "nbvs", "vs"} or None, default=None
        How to recalibrate the posteriors on the validation data. None leaves them as they are.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the split when `val_split` is a fraction.

    Attributes
    ----------
    train_prevalence_ : ndarray of shape (n_classes,)
        The source prior s: the prevalence of the validation labels.
    """

    classifier: Any = None
    fit_classifier: bool = True
    val_split: Any = 5
    solver: str = "minimize"
    norm: str | None = "clip"
    n_jobs: int | None = None
    _: KW_ONLY
    calib: str | None = None
    random_state: Any = None
