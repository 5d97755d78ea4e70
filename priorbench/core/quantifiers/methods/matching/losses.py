"""Losses: how far a mixture of the classes' mean features is from a bag's, and the shares that make it least."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from priorbench.core.kernels.matching.manhattan import minimise_absolute
from priorbench.core.kernels.quantify import divergence, wide_hellinger
from priorbench.core.kernels.quantify.quadratic import quadratic_scratch
from priorbench.core.kernels.runtime.jit import as_input
from priorbench.core.kernels.runtime.threads import for_each_range
from priorbench.core.quantifiers.base.inputs import check_choice, is_number, range_length
from priorbench.core.quantifiers.base.quapy_import import quapy
from priorbench.core.quantifiers.methods.linear_system import RIDGE, minimise_quadratics, multiply
from priorbench.errors import InputError

SEARCHES = ("optim_minimize", "linear_search", "ternary_search")
_MANY_CELLS = 1000  # from here on, float32 is precise enough and much faster
_WIDE_BAGS_AT_ONCE = 8


class Loss(ABC):
    """Base class of losses between a bag and a mixture of the classes.

    In the subclasses' formulas, M holds the classes' mean features, q a bag's mean features, and p its prevalences.
    """

    pairing: ClassVar[str | None] = None  # what it requires of the representation
    penalty: np.ndarray | None = None  # set before `fit`: the P of a term ½ pᵀPp to add, whose rows sum to 0

    @abstractmethod
    def fit(self, classes: np.ndarray, n_histograms: int) -> None:
        """Work out what does not depend on the bags. `classes` is M, a row for each class."""

    @abstractmethod
    def solve(self, observed: np.ndarray) -> np.ndarray:
        """The best shares for each row of `observed`."""

    def _penalty_of(self, classes: np.ndarray) -> np.ndarray:
        return np.zeros((len(classes), len(classes))) if self.penalty is None else self.penalty


class _Quadratic(Loss):
    """½ pᵀHp − pᵀ·projection·(q − centre), where H and the projection ignore a constant added to p."""

    def _set(self, hessian: np.ndarray, projection: np.ndarray, centre: np.ndarray) -> None:
        hessian = hessian + self._penalty_of(hessian) / 2  # the subclasses' losses are twice the form above
        scale = hessian.diagonal().max() or 1.0
        self._hessian = hessian / scale + 1 / len(hessian) + RIDGE * np.eye(len(hessian))
        self._projection = np.ascontiguousarray(projection / scale)
        self._centre = centre

    def solve(self, observed: np.ndarray) -> np.ndarray:
        even = np.full(len(self._hessian), 1 / len(self._hessian))
        shares = minimise_quadratics(self._hessian, multiply(self._projection, observed - self._centre), even, True)
        return shares / shares.sum(axis=1, keepdims=True)


class LeastSquares(_Quadratic):
    """The squared error ‖pM − q‖²."""

    def fit(self, classes: np.ndarray, n_histograms: int) -> None:
        centred = np.ascontiguousarray(classes - classes.mean(axis=0))
        self._set(multiply(centred, centred), centred, classes.mean(axis=0))


class Energy(_Quadratic):
    """2 p·q − pᵀMp, the energy distance but for a constant, where the features are mean distances to the classes."""

    pairing = "distance"

    def fit(self, classes: np.ndarray, n_histograms: int) -> None:
        centring = np.eye(len(classes)) - 1 / len(classes)
        symmetric = (classes + classes.T) / 2
        # Only rounding, or a distance of the user's own, can make a curvature negative.
        curvatures, axes = np.linalg.eigh(-centring @ symmetric @ centring)
        self._set(axes * curvatures.clip(0) @ axes.T, -centring, symmetric.mean(axis=0))


class Manhattan(Loss):
    """Σ |pM − q|. On cumulative histograms it is the earth mover's distance."""

    def fit(self, classes: np.ndarray, n_histograms: int) -> None:
        self._centre = classes.mean(axis=0)
        self._scale = np.abs(classes - self._centre).max() or 1.0  # the kernel's tolerances are for features up to 1
        self._classes = np.ascontiguousarray((classes - self._centre) / self._scale)

    def solve(self, observed: np.ndarray) -> np.ndarray:
        n_classes, n_cells = self._classes.shape
        penalty = self._penalty_of(self._classes) / self._scale
        shares = np.empty((len(observed), n_classes))

        def run(start: int, stop: int) -> None:
            targets = np.ascontiguousarray((observed[start:stop] - self._centre) / self._scale)
            minimise_absolute(self._classes, penalty, targets, shares[start:stop])

        for_each_range(run, len(observed), range_length(1000 + n_cells * (n_classes + 8) ** 2))
        return shares / shares.sum(axis=1, keepdims=True)


class CauchySchwarz(Loss):
    """½ log(pᵀMp) − log(p·q), where the features are mean similarities to the classes.

    It ignores the scale of p, and at the best scale it falls with ½ pᵀMp − p·q: one quadratic programme over p ≥ 0.
    To keep it one, a penalty is added to M, after M is scaled to a largest entry of 1.
    """

    pairing = "similarity"

    def fit(self, classes: np.ndarray, n_histograms: int) -> None:
        similarities = (classes + classes.T) / (2 * classes.max())
        self._hessian = similarities + self._penalty_of(classes) + RIDGE * np.eye(len(classes))

    def solve(self, observed: np.ndarray) -> np.ndarray:
        linears = observed + np.finfo(np.float64).tiny  # a bag that is like no class is equally like all
        linears /= linears.max(axis=1, keepdims=True)
        weights = minimise_quadratics(self._hessian, linears, np.ones(len(self._hessian)), False)
        return weights / weights.sum(axis=1, keepdims=True)


@dataclass
class _Searched(Loss):
    """A loss that is minimised by a `search`, which is one of SEARCHES.

    The linear search tries 100 prevalences, and the ternary search stops at a width of `tol`. Both need two classes.
    """

    search: str = "optim_minimize"
    tol: float = 1e-5

    def __post_init__(self) -> None:
        check_choice("search", self.search, SEARCHES)
        if not (is_number(self.tol) and 1e-15 <= self.tol < np.inf):
            raise InputError(f"tol must be a number of at least 1e-15, not {self.tol!r}")

    def fit(self, classes: np.ndarray, n_histograms: int) -> None:
        if self.search != "optim_minimize" and len(classes) != 2:
            raise InputError(f"search={self.search!r} is for two classes, not {len(classes)}; use 'optim_minimize'")
        self._classes = classes
        self._n_histograms = n_histograms


class _Divergence(_Searched):
    kind: ClassVar[int]

    def fit(self, classes: np.ndarray, n_histograms: int) -> None:
        self._check_signs(classes)
        self._mass = classes.sum() / (len(classes) * n_histograms) or 1.0  # the kernel's tolerances are for a mass of 1
        super().fit(classes / self._mass, n_histograms)

    def _check_signs(self, features: np.ndarray) -> None:
        if features.min(initial=0.0) < 0:
            raise InputError(f"the {type(self).__name__} loss needs non-negative features; use loss='least-squares'")

    def solve(self, observed: np.ndarray) -> np.ndarray:
        self._check_signs(observed)
        return self._search(observed)

    def _search(self, observed: np.ndarray) -> np.ndarray:
        n_classes, n_cells = self._classes.shape
        problem = self.kind, as_input(self._classes, np.float64), self._n_histograms
        shares = np.full((len(observed), n_classes), 1 / n_classes)
        # The kernel sums over histograms of mass 1, where the loss is a mean over those of their own mass.
        unit = np.sqrt(self._mass) if self.kind == divergence.HELLINGER else self._mass
        penalty = np.empty((0, 0)) if self.penalty is None else self.penalty * self._n_histograms / unit
        unfinished = []

        def run(start: int, stop: int) -> None:
            targets = np.divide(observed[start:stop], self._mass, dtype=np.float64, order="C")
            second = np.empty(stop - start)
            if self.kind == divergence.HELLINGER:
                np.sqrt(targets, out=targets)
            if self.search == "optim_minimize":
                scratch = quadratic_scratch(n_classes)
                unfinished.append(divergence.descend(*problem, penalty, targets, shares[start:stop], scratch))
                return
            if self.search == "linear_search":
                divergence.search_grid(*problem, targets, second)
            else:
                divergence.search_thirds(*problem, targets, float(self.tol), second)
            shares[start:stop, 0] = 1 - second
            shares[start:stop, 1] = second

        for_each_range(run, len(observed), range_length(1000 + n_cells * (n_classes + 8) ** 2 // 8))
        if sum(unfinished):
            message = f"the divergence was still falling after {divergence.MAX_STEPS} steps in {sum(unfinished)} bags"
            warnings.warn(message, ConvergenceWarning, stacklevel=5)
        return shares / shares.sum(axis=1, keepdims=True)


class Hellinger(_Divergence):
    """‖√(pM) − √q‖, averaged over the histograms."""

    kind = divergence.HELLINGER

    def _search(self, observed: np.ndarray) -> np.ndarray:
        n_classes, n_cells = self._classes.shape
        is_plain = self.search == "optim_minimize" and self._n_histograms == 1 and self.penalty is None
        if not is_plain or n_cells < _MANY_CELLS:
            return super()._search(observed)
        blocks = wide_hellinger.in_blocks(self._classes)
        masses = self._classes.sum(axis=1)
        shares = np.full((len(observed), n_classes), 1 / n_classes)
        settled = np.empty(len(observed), np.bool_)

        def run(start: int, stop: int) -> None:
            roots = np.divide(observed[start:stop], self._mass, dtype=np.float32, order="C")
            np.sqrt(roots, out=roots)
            scratch = wide_hellinger.wide_scratch(blocks), quadratic_scratch(n_classes)
            settled[start:stop] = wide_hellinger.settle(blocks, masses, roots, shares[start:stop], *scratch)

        for_each_range(run, len(observed), _WIDE_BAGS_AT_ONCE)
        if not settled.all():
            shares[~settled] = super()._search(observed[~settled])
        return shares


class Topsoe(_Divergence):
    """KL(pM ‖ a) + KL(q ‖ a), where a is the mean of pM and q."""

    kind = divergence.TOPSOE


class Likelihood(_Divergence):
    """Σ pM − q·log(pM): the features as counts, by their Poisson or multinomial likelihood."""

    kind = divergence.LIKELIHOOD


class Function(_Searched):
    """The mean over the histograms of `function(q, pM)`. QuaPy's own searches minimise it, one bag at a time."""

    def __init__(self, function: Callable[[np.ndarray, np.ndarray], Any], search: str = "optim_minimize") -> None:
        super().__init__(search)
        self.function = function

    def solve(self, observed: np.ndarray) -> np.ndarray:
        shares = np.array([self._solve_one(bag) for bag in observed]).reshape(-1, len(self._classes)).clip(0)
        return shares / shares.sum(axis=1, keepdims=True)

    def _solve_one(self, bag: np.ndarray) -> np.ndarray:
        def loss(shares: np.ndarray) -> float:
            observed, mixture = np.stack([bag, shares @ self._classes]).reshape(2, self._n_histograms, -1)
            losses = list(map(self.function, observed, mixture))
            return float(np.mean(losses) + shares @ self._penalty_of(self._classes) @ shares / 2)

        shares = quapy.functional.argmin_prevalence(loss, len(self._classes), self.search)
        if not np.isfinite(loss(shares)):
            raise InputError("the loss is NaN or infinite where its search ended; make it finite, for empty bins too")
        return shares
