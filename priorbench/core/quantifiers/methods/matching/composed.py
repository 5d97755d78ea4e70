"""A quantifier from a representation and a loss, as qunfold composes them."""

import copy
from abc import abstractmethod
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from priorbench.core.quantifiers.base.inputs import check_choice, is_number
from priorbench.core.quantifiers.base.quantifier import Quantifier
from priorbench.core.quantifiers.base.smoothness import Smoothing
from priorbench.core.quantifiers.methods.linear_system import normalise
from priorbench.core.quantifiers.methods.matching import losses
from priorbench.core.quantifiers.methods.matching.gaussians import Similarities
from priorbench.core.quantifiers.methods.matching.losses import Loss
from priorbench.core.quantifiers.methods.matching.representations import (
    Distances,
    Histograms,
    Representation,
    TopClass,
    Transformed,
)
from priorbench.errors import InputError

Pair = tuple[Representation, Loss]

REPRESENTATIONS: dict[str, type[Representation]] = {
    "posteriors": Representation,
    "labels": TopClass,
    "histograms": Histograms,
    "distances": Distances,
    "similarities": Similarities,
}
LOSSES: dict[str, type[Loss]] = {
    "least-squares": losses.LeastSquares,
    "manhattan": losses.Manhattan,
    "hellinger": losses.Hellinger,
    "topsoe": losses.Topsoe,
    "likelihood": losses.Likelihood,
    "energy": losses.Energy,
    "cauchy-schwarz": losses.CauchySchwarz,
}
_MEANS_AT_ONCE = 10_000_000


class Composed(Quantifier):
    """Base class of the matching methods. A subclass lists its (representation, loss) pairs in `_pairs`.

    With several pairs, the estimate is the median of their estimates.
    """

    @abstractmethod
    def _pairs(self) -> list[Pair]:
        """Return new, unfitted (representation, loss) pairs. Creating them checks the arguments."""

    def _points(self, checked: Any) -> np.ndarray:
        return checked

    def _penalty(self) -> np.ndarray | None:
        """The matrix P of a term ½ pᵀPp that is added to every loss."""
        return None

    def check_parameters(self) -> None:
        super().check_parameters()
        for representation, loss in self._pairs():
            if loss.pairing not in (None, representation.pairing):
                names = [name for name, kind in REPRESENTATIONS.items() if kind.pairing == loss.pairing]
                raise InputError(f"the {type(loss).__name__} loss needs representation={names[0]!r}")

    def fit_correction(self, validation: Any, labels: np.ndarray) -> None:
        self.require_every_class(labels)
        points = self._points(validation)
        pairs = self._pairs()
        n_features = 1
        for representation, loss in pairs:
            representation.fit(points, labels)
            classes = representation.class_means(points, labels)
            loss.penalty = self._penalty()
            loss.fit(classes, representation.n_histograms)
            n_features = max(n_features, classes.shape[1])
        self._fitted_pairs = pairs
        self._bags_at_once = max(1, _MEANS_AT_ONCE // n_features)

    def prepare_pool(self, pool: Any) -> list[Any]:
        return [representation.transform(self._points(pool)) for representation, _ in self._fitted_pairs]

    def estimate_bags(self, state: list[Any], bags: np.ndarray) -> np.ndarray:
        estimates = np.empty((len(state), len(bags), len(self.classes_)))
        for first in range(0, len(bags), self._bags_at_once):
            some = slice(first, first + self._bags_at_once)
            for found, rows, (representation, loss) in zip(estimates, state, self._fitted_pairs, strict=True):
                found[some] = loss.solve(representation.means(rows, bags[some]))
        return estimates[0] if len(state) == 1 else normalise(np.median(estimates, axis=0), "clip")


class Smoothed(Composed, Smoothing):
    """Adds smoothness/2 · Σ (p[k−1] − 2 p[k] + p[k+1])² to the loss, which favours smooth shares of ordered classes."""

    def check_parameters(self) -> None:
        super().check_parameters()
        is_strength = is_number(self.smoothness) and 0 <= self.smoothness < np.inf
        if not (self.smoothness is None or self._chooses_smoothness or is_strength):
            raise InputError(f"smoothness must be None, 'auto' or a finite number, 0 or more, not {self.smoothness!r}")

    def _penalty(self) -> np.ndarray | None:
        if not self.smoothness_:
            return None
        bends = np.diff(np.eye(len(self.classes_))[self._ranked_columns()], n=2, axis=0)
        return self.smoothness_ * bends.T @ bends if len(bends) else None


@dataclass(eq=False, repr=False)
class Matching(Smoothed):
    """A quantifier composed of a representation and a loss.

    It minimises loss(q, pM) over the prevalences p. The representation maps each row's posteriors to features. q holds
    their mean over the bag, and row k of M their mean over validation class k.

    Parameters
    ----------
    classifier : estimator or None, default=None
        A scikit-learn classifier. None means QuaPy's default, logistic regression.
    fit_classifier : bool, default=True
        If False, `classifier` is already fitted, and the rows given to `fit` serve for validation.
    val_split : int, float, tuple, splitter, list or None, default=5
        The validation data: a number of folds, a fraction to hold out, a pair (X, y), a splitter or a list of folds.
    representation : str, callable or object, default="posteriors"
        One of "posteriors", "labels", "histograms", "distances" and "similarities"; a `Representation`; a function from
        posteriors (rows, classes) to features (rows, any); or an object with such a `transform` and, optionally,
        `fit(posteriors, labels)`.
    loss : str, callable or Loss, default="least-squares"
        One of "least-squares", "manhattan", "hellinger", "topsoe", "likelihood", "energy" and "cauchy-schwarz"; a
        `Loss`; or a function of q and pM. A function is slower, because it is not compiled.
    smoothness : float, "auto" or None, default=None
        For ordered classes, the τ of a penalty τ/2 Σ (p[k−1] − 2 p[k] + p[k+1])² that is added to the loss. "auto"
        chooses it by NMD on bags of validation rows.
    order : sequence or None, default=None
        The classes, lowest first. None takes the order of an ordered Categorical, or of labels that are numbers.
    calib : {"ts", "bcts", "nbvs", "vs"} or None, default=None
        How to recalibrate the posteriors on the validation data. None leaves them as they are.
    n_jobs : int or None, default=None
        The number of processes that fit the folds.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the split when `val_split` is a fraction.

    Notes
    -----
    With least squares, "posteriors" gives PACC and "labels" gives ACC. "histograms", "distances" and "similarities" are
    the features of `DMy`, `EDy` and `KDEyCS`; for other settings pass `Histograms`, `Distances` or `Similarities`, from
    `priorbench.core.quantifiers.methods.matching`. "hellinger", "topsoe" and "likelihood" need non-negative features,
    "energy" needs distances, and "cauchy-schwarz" similarities. The module `losses` has their formulas.

    A row's features must not depend on the other rows. An object is fitted on a copy, with labels that count from 0.
    If it has an attribute `n_histograms`, a divergence is averaged over that many equal parts of the features.
    """

    classifier: Any = None
    fit_classifier: bool = True
    val_split: Any = 5
    _: KW_ONLY
    representation: Any = "posteriors"
    loss: Any = "least-squares"
    smoothness: float | str | None = None
    order: Any = None
    calib: str | None = None
    n_jobs: int | None = None
    random_state: Any = None

    @property
    def needs_order(self) -> bool:
        """Whether it takes the classes for ordered."""
        return self.smoothness is not None

    def _pairs(self) -> list[Pair]:
        representation = _part("representation", self.representation, REPRESENTATIONS, Representation, Transformed)
        return [(representation, _part("loss", self.loss, LOSSES, Loss, losses.Function))]


def _part(name: str, given: Any, named: dict[str, Any], kind: type, wrap: Any) -> Any:
    if isinstance(given, type):
        raise InputError(f"{name} must be an object, not a class; pass {given.__name__}()")
    # A table of features goes to the kernels unchecked, so one that a user may have made is wrapped.
    if isinstance(given, kind) and getattr(type(given), "means", None) is not Representation.means:
        return copy.deepcopy(given)
    if callable(given) or (kind is Representation and hasattr(given, "transform")):
        return wrap(given)
    check_choice(f"{name}, unless it is your own function or object,", given, tuple(named))
    return named[given]()
