"""The published matching methods, with QuaPy's arguments."""

from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from priorbench.core.quantifiers.base import SoftQuantifier, TwoClasses, quapy
from priorbench.core.quantifiers.features import FeatureQuantifier
from priorbench.core.quantifiers.inputs import check_choice
from priorbench.core.quantifiers.matching.composed import Composed, Pair
from priorbench.core.quantifiers.matching.gaussians import ProbedDensity, Similarities
from priorbench.core.quantifiers.matching.losses import (
    CauchySchwarz,
    Energy,
    Function,
    Hellinger,
    LeastSquares,
    Loss,
    Topsoe,
)
from priorbench.core.quantifiers.matching.representations import Distances, Histograms, Representation
from priorbench.core.traits import Traits
from priorbench.errors import InputError

_HISTORICAL_BINS = tuple(range(10, 111, 10))
_COMPILED = {"HD": Hellinger, "topsoe": Topsoe}


def _divergence(divergence: Any, search: str, tol: float = 1e-5) -> Loss:
    if not callable(divergence):
        check_choice("divergence, unless it is a function,", divergence, (*_COMPILED, "aitchison"))
        if divergence in _COMPILED:
            return _COMPILED[divergence](search, tol)
    return Function(quapy.functional.get_divergence(divergence), search)


def _each(nbins: Any) -> list[Any]:
    counts = list(nbins) if np.ndim(nbins) else [nbins]
    if not counts:
        raise InputError("nbins is empty; give a number of bins, or several to take the median over")
    return counts


@dataclass(eq=False, repr=False)
class _OnPosteriors(Composed, SoftQuantifier):
    classifier: Any = None
    fit_classifier: bool = True
    val_split: Any = 5
    _: KW_ONLY
    calib: str | None = None
    random_state: Any = None


class _OnSecondPosterior(_OnPosteriors, TwoClasses):
    traits = Composed.traits._replace(two_classes=True)


class HDy(_OnSecondPosterior):
    """The median over 10, 20, ..., 110 bins of the best of 100 shares by Hellinger distance (González-Castro 2013)."""

    def _pairs(self) -> list[Pair]:
        return [(Histograms(n_bins, columns=(1,)), Hellinger("linear_search")) for n_bins in _HISTORICAL_BINS]


def _of_densities(function: Any, n_bins: int, bag: np.ndarray, mixture: np.ndarray) -> Any:
    return function(mixture * n_bins, bag * n_bins)


@dataclass(eq=False, repr=False)
class DyS(_OnSecondPosterior):
    """Matches one histogram of the second class's posterior, by ternary search (Maletzke et al. 2019)."""

    n_bins: int = 8
    divergence: Any = "HD"
    tol: float = 1e-5
    n_jobs: int | None = None

    def _pairs(self) -> list[Pair]:
        # QuaPy's DyS calls a user's function on densities, and with the mixture first.
        own = partial(_of_densities, self.divergence, self.n_bins) if callable(self.divergence) else self.divergence
        return [(Histograms(self.n_bins, columns=(1,)), _divergence(own, "ternary_search", self.tol))]


class _SecondColumn(Representation):
    def transform(self, points: np.ndarray) -> np.ndarray:
        return super().transform(points[:, 1:])


class SMM(_OnSecondPosterior):
    """Matches the mean of the second class's posterior (Hassan, Maletzke and Batista 2020)."""

    def _pairs(self) -> list[Pair]:
        return [(_SecondColumn(), LeastSquares())]


class _PosteriorHistograms(Histograms):
    """Of two classes' posteriors, the second says nothing new."""

    def fit(self, points: np.ndarray, labels: np.ndarray) -> None:
        super().fit(points[:, :1] if points.shape[1] == 2 else points, labels)


@dataclass(eq=False, repr=False)
class DMy(_OnPosteriors):
    """Matches a histogram of each class's posterior. With several `nbins`, it takes the median of their estimates."""

    nbins: Any = 8
    divergence: Any = "HD"
    cdf: bool = False
    search: str = "optim_minimize"
    n_jobs: int | None = None

    @classmethod
    def HDy(
        cls, classifier: Any = None, fit_classifier: bool = True, val_split: Any = 5, n_jobs: int | None = None
    ) -> Self:
        """HDy as a setting of DMy, which bins the first class's posterior."""
        return cls(classifier, fit_classifier, val_split, _HISTORICAL_BINS, search="linear_search", n_jobs=n_jobs)

    def _pairs(self) -> list[Pair]:
        loss = partial(_divergence, self.divergence, self.search)
        return [(_PosteriorHistograms(n_bins, self.cdf), loss()) for n_bins in _each(self.nbins)]


@dataclass(eq=False, repr=False)
class EDy(_OnPosteriors):
    """The mixture of the classes' posteriors at the least energy distance from the bag's."""

    distance: Any = "manhattan"
    n_jobs: int | None = None

    def _pairs(self) -> list[Pair]:
        return [(Distances(self.distance), Energy())]


@dataclass(eq=False, repr=False)
class KDEyHD(Composed, SoftQuantifier):
    """Matches kernel densities of the posteriors by a Monte Carlo estimate of their Hellinger distance."""

    classifier: Any = None
    fit_classifier: bool = True
    val_split: Any = 5
    divergence: str = "HD"
    bandwidth: Any = 0.1
    random_state: Any = None
    montecarlo_trials: int = 10_000
    _: KW_ONLY
    calib: str | None = None

    def _pairs(self) -> list[Pair]:
        check_choice("divergence", self.divergence, ("HD", "hd"))
        return [(ProbedDensity(self.bandwidth, self.montecarlo_trials, self.random_state), Hellinger())]


@dataclass(eq=False, repr=False)
class KDEyCS(_OnPosteriors):
    """Matches kernel densities of the posteriors by their Cauchy-Schwarz divergence."""

    bandwidth: float = 0.1

    def _pairs(self) -> list[Pair]:
        return [(Similarities(self.bandwidth), CauchySchwarz())]


class _OnFeatures(Composed, FeatureQuantifier):
    traits = Traits(needs="features", offers=("intervals",))


@dataclass(eq=False, repr=False)
class DMx(_OnFeatures):
    """Matches a histogram of each feature, over its range in training. It needs no classifier."""

    nbins: Any = 8
    divergence: Any = "HD"
    cdf: bool = False
    search: str = "optim_minimize"
    n_jobs: int | None = None

    @classmethod
    def HDx(cls, n_jobs: int | None = None) -> Self:
        """For two classes, the median over 10, 20, ..., 110 bins of the best of 100 shares."""
        return cls(_HISTORICAL_BINS, search="linear_search", n_jobs=n_jobs)

    def _pairs(self) -> list[Pair]:
        loss = partial(_divergence, self.divergence, self.search)
        return [(Histograms(n_bins, self.cdf, limits=None), loss()) for n_bins in _each(self.nbins)]


@dataclass(eq=False, repr=False)
class EDx(_OnFeatures):
    """The mixture of the classes' rows at the least energy distance from the bag's. It needs no classifier."""

    distance: Any = "manhattan"
    n_jobs: int | None = None

    def _pairs(self) -> list[Pair]:
        return [(Distances(self.distance), Energy())]
