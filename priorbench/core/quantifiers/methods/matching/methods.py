"""The published matching methods, with QuaPy's arguments."""

from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from priorbench.core.quantifiers.base.features import FeatureQuantifier
from priorbench.core.quantifiers.base.inputs import check_choice
from priorbench.core.quantifiers.base.kinds import TwoClasses
from priorbench.core.quantifiers.base.quapy_import import quapy
from priorbench.core.quantifiers.base.soft import SoftQuantifier
from priorbench.core.quantifiers.methods.matching.composed import Composed, Pair
from priorbench.core.quantifiers.methods.matching.gaussians import ProbedDensity, Similarities
from priorbench.core.quantifiers.methods.matching.losses import (
    CauchySchwarz,
    Energy,
    Function,
    Hellinger,
    LeastSquares,
    Loss,
    Topsoe,
)
from priorbench.core.quantifiers.methods.matching.representations import Distances, Histograms, Representation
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


class HDy(_OnPosteriors, TwoClasses):
    """Hellinger distance matching of posteriors, for two classes (González-Castro et al. 2013).

    Among 100 prevalences p, it picks the one that minimises ‖√(p h₁ + (1 − p) h₀) − √h‖. h₀, h₁ and h are histograms of
    the second class's posterior in each validation class and in the bag. The estimate is the median over 10, 20, ...,
    110 bins.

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

    def _pairs(self) -> list[Pair]:
        return [(Histograms(n_bins, columns=(1,)), Hellinger("linear_search")) for n_bins in _HISTORICAL_BINS]


def _of_densities(function: Any, n_bins: int, bag: np.ndarray, mixture: np.ndarray) -> Any:
    return function(mixture * n_bins, bag * n_bins)


@dataclass(eq=False, repr=False)
class DyS(_OnPosteriors, TwoClasses):
    """Distribution y-similarity, for two classes (Maletzke et al. 2019).

    It minimises divergence(p h₁ + (1 − p) h₀, h) over the prevalence p, by ternary search. h₀, h₁ and h are histograms
    of the second class's posterior in each validation class and in the bag.

    Parameters
    ----------
    classifier : estimator or None, default=None
        A scikit-learn classifier. None means QuaPy's default, logistic regression.
    fit_classifier : bool, default=True
        If False, `classifier` is already fitted, and the rows given to `fit` serve for validation.
    val_split : int, float, tuple, splitter, list or None, default=5
        The validation data: a number of folds, a fraction to hold out, a pair (X, y), a splitter or a list of folds.
    n_bins : int, default=8
        The number of bins.
    divergence : {"HD", "topsoe", "aitchison"} or callable, default="HD"
        The divergence between two histograms. "HD" is the Hellinger distance.
    tol : float, default=1e-05
        The width of the range at which the search stops.
    n_jobs : int or None, default=None
        The number of processes that fit the folds.
    calib : {"ts", "bcts", "nbvs", "vs"} or None, default=None
        How to recalibrate the posteriors on the validation data. None leaves them as they are.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the split when `val_split` is a fraction.
    """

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


class SMM(_OnPosteriors, TwoClasses):
    """Sample mean matching, for two classes (Hassan, Maletzke and Batista 2020).

    The estimate is (m − m₀) / (m₁ − m₀), clipped to [0, 1]. m₀, m₁ and m are the means of the second class's posterior
    in each validation class and in the bag.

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

    def _pairs(self) -> list[Pair]:
        return [(_SecondColumn(), LeastSquares())]


class _AbovePrior(Representation):
    def fit(self, points: np.ndarray, labels: np.ndarray) -> None:
        self._prior = np.bincount(labels) / len(labels)

    def transform(self, points: np.ndarray) -> np.ndarray:
        return super().transform(points >= self._prior)


class FM(_OnPosteriors):
    """Friedman's method (2014).

    It minimises ‖pM − q‖² over the prevalences p. q(k) is the share of the bag's rows whose posterior of class k
    reaches that class's share of the validation rows, and row j of M holds the same for validation class j.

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

    def _pairs(self) -> list[Pair]:
        return [(_AbovePrior(), LeastSquares())]


class _PosteriorHistograms(Histograms):
    """Histograms of the posteriors. With two classes only the first is binned, since it determines the second."""

    def fit(self, points: np.ndarray, labels: np.ndarray) -> None:
        super().fit(points[:, :1] if points.shape[1] == 2 else points, labels)


@dataclass(eq=False, repr=False)
class DMy(_OnPosteriors):
    """Distribution matching on histograms of the posteriors.

    It minimises divergence(Σₖ p(k) hₖ, h) over the prevalences p, averaged over the columns of the posteriors. hₖ is a
    column's histogram in validation class k, and h its histogram in the bag.

    Parameters
    ----------
    classifier : estimator or None, default=None
        A scikit-learn classifier. None means QuaPy's default, logistic regression.
    fit_classifier : bool, default=True
        If False, `classifier` is already fitted, and the rows given to `fit` serve for validation.
    val_split : int, float, tuple, splitter, list or None, default=5
        The validation data: a number of folds, a fraction to hold out, a pair (X, y), a splitter or a list of folds.
    nbins : int or sequence of int, default=8
        The number of bins. With several, the estimate is the median of their estimates.
    divergence : {"HD", "topsoe", "aitchison"} or callable, default="HD"
        The divergence between two histograms. "HD" is the Hellinger distance.
    cdf : bool, default=False
        Whether to compare cumulative histograms.
    search : {"optim_minimize", "linear_search", "ternary_search"}, default="optim_minimize"
        How the divergence is minimised. The last two need two classes.
    n_jobs : int or None, default=None
        The number of processes that fit the folds.
    calib : {"ts", "bcts", "nbvs", "vs"} or None, default=None
        How to recalibrate the posteriors on the validation data. None leaves them as they are.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the split when `val_split` is a fraction.
    """

    nbins: Any = 8
    divergence: Any = "HD"
    cdf: bool = False
    search: str = "optim_minimize"
    n_jobs: int | None = None

    @classmethod
    def HDy(
        cls, classifier: Any = None, fit_classifier: bool = True, val_split: Any = 5, n_jobs: int | None = None
    ) -> Self:
        """Return the DMy that corresponds to HDy. Unlike the class `HDy`, it bins the first class's posterior.

        `classifier`, `fit_classifier`, `val_split` and `n_jobs` are as in the constructor.
        """
        return cls(classifier, fit_classifier, val_split, _HISTORICAL_BINS, search="linear_search", n_jobs=n_jobs)

    def _pairs(self) -> list[Pair]:
        loss = partial(_divergence, self.divergence, self.search)
        return [(_PosteriorHistograms(n_bins, self.cdf), loss()) for n_bins in _each(self.nbins)]


@dataclass(eq=False, repr=False)
class EDy(_OnPosteriors):
    """Energy distance matching of posteriors.

    It minimises 2 p·q − pᵀMp over the prevalences p. q(k) is the mean distance between the bag's posteriors and those
    of validation class k, and M[j, k] the mean distance between those of classes j and k.

    Parameters
    ----------
    classifier : estimator or None, default=None
        A scikit-learn classifier. None means QuaPy's default, logistic regression.
    fit_classifier : bool, default=True
        If False, `classifier` is already fitted, and the rows given to `fit` serve for validation.
    val_split : int, float, tuple, splitter, list or None, default=5
        The validation data: a number of folds, a fraction to hold out, a pair (X, y), a splitter or a list of folds.
    distance : {"manhattan", "euclidean"} or callable, default="manhattan"
        The distance between rows. A function takes two tables and returns the matrix of distances between their rows.
    n_jobs : int or None, default=None
        The number of processes that fit the folds.
    calib : {"ts", "bcts", "nbvs", "vs"} or None, default=None
        How to recalibrate the posteriors on the validation data. None leaves them as they are.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the split when `val_split` is a fraction.
    """

    distance: Any = "manhattan"
    n_jobs: int | None = None

    def _pairs(self) -> list[Pair]:
        return [(Distances(self.distance), Energy())]


@dataclass(eq=False, repr=False)
class KDEyHD(Composed, SoftQuantifier):
    """Kernel density matching by the Hellinger distance (Moreo, González and del Coz 2025).

    It minimises a Monte Carlo estimate of ∫ (√(Σₖ p(k) fₖ) − √f)² over the prevalences p. fₖ and f are kernel densities
    of the posteriors in validation class k and in the bag.

    Parameters
    ----------
    classifier : estimator or None, default=None
        A scikit-learn classifier. None means QuaPy's default, logistic regression.
    fit_classifier : bool, default=True
        If False, `classifier` is already fitted, and the rows given to `fit` serve for validation.
    val_split : int, float, tuple, splitter, list or None, default=5
        The validation data: a number of folds, a fraction to hold out, a pair (X, y), a splitter or a list of folds.
    divergence : {"HD"}, default="HD"
        The Hellinger distance is the only choice.
    bandwidth : float or {"scott", "silverman"}, default=0.1
        The bandwidth of the Gaussian kernel, or the rule that sets it.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the Monte Carlo points, and the split when `val_split` is a fraction.
    montecarlo_trials : int, default=10000
        The number of Monte Carlo points.
    calib : {"ts", "bcts", "nbvs", "vs"} or None, default=None
        How to recalibrate the posteriors on the validation data. None leaves them as they are.
    """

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
    """Kernel density matching by the Cauchy-Schwarz divergence (Moreo, González and del Coz 2025).

    It minimises −log(∫ g f / √(∫ g² ∫ f²)) over the prevalences p, where g = Σₖ p(k) fₖ. fₖ and f are kernel densities
    of the posteriors in validation class k and in the bag.

    Parameters
    ----------
    classifier : estimator or None, default=None
        A scikit-learn classifier. None means QuaPy's default, logistic regression.
    fit_classifier : bool, default=True
        If False, `classifier` is already fitted, and the rows given to `fit` serve for validation.
    val_split : int, float, tuple, splitter, list or None, default=5
        The validation data: a number of folds, a fraction to hold out, a pair (X, y), a splitter or a list of folds.
    bandwidth : float, default=0.1
        The bandwidth of the Gaussian kernel.
    calib : {"ts", "bcts", "nbvs", "vs"} or None, default=None
        How to recalibrate the posteriors on the validation data. None leaves them as they are.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the split when `val_split` is a fraction.
    """

    bandwidth: float = 0.1

    def _pairs(self) -> list[Pair]:
        return [(Similarities(self.bandwidth), CauchySchwarz())]


@dataclass(eq=False, repr=False)
class DMx(Composed, FeatureQuantifier):
    """Distribution matching on histograms of the features, without a classifier.

    It minimises divergence(Σₖ p(k) hₖ, h) over the prevalences p, averaged over the features. hₖ is a feature's
    histogram in training class k, and h its histogram in the bag. The bins span the feature's range in training.

    Parameters
    ----------
    nbins : int or sequence of int, default=8
        The number of bins. With several, the estimate is the median of their estimates.
    divergence : {"HD", "topsoe", "aitchison"} or callable, default="HD"
        The divergence between two histograms. "HD" is the Hellinger distance.
    cdf : bool, default=False
        Whether to compare cumulative histograms.
    search : {"optim_minimize", "linear_search", "ternary_search"}, default="optim_minimize"
        How the divergence is minimised. The last two need two classes.
    n_jobs : int or None, default=None
        Accepted for compatibility with QuaPy, and unused.
    """

    nbins: Any = 8
    divergence: Any = "HD"
    cdf: bool = False
    search: str = "optim_minimize"
    n_jobs: int | None = None

    @classmethod
    def HDx(cls, n_jobs: int | None = None) -> Self:
        """Return HDx, for two classes: a linear search with 10, 20, ..., 110 bins. `n_jobs` is unused."""
        return cls(_HISTORICAL_BINS, search="linear_search", n_jobs=n_jobs)

    def _pairs(self) -> list[Pair]:
        loss = partial(_divergence, self.divergence, self.search)
        return [(Histograms(n_bins, self.cdf, limits=None), loss()) for n_bins in _each(self.nbins)]


@dataclass(eq=False, repr=False)
class EDx(Composed, FeatureQuantifier):
    """Energy distance matching of features, without a classifier.

    It minimises 2 p·q − pᵀMp over the prevalences p. q(k) is the mean distance between the bag's rows and those of
    training class k, and M[j, k] the mean distance between those of classes j and k.

    Parameters
    ----------
    distance : {"manhattan", "euclidean"} or callable, default="manhattan"
        The distance between rows. A function takes two tables and returns the matrix of distances between their rows.
    n_jobs : int or None, default=None
        Accepted for compatibility with QuaPy, and unused.
    """

    distance: Any = "manhattan"
    n_jobs: int | None = None

    def _pairs(self) -> list[Pair]:
        return [(Distances(self.distance), Energy())]
