"""BayesianCC: the posterior of the prevalences, given the counts of predicted labels."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from priorbench.core.kernels.quantify.hamiltonian import sample_posterior
from priorbench.core.kernels.runtime.threads import for_each_range
from priorbench.core.quantifiers.base.inputs import check_choice, check_count, check_flag, is_number, whole_bag
from priorbench.core.quantifiers.base.kinds import CrispQuantifier, Decisions
from priorbench.errors import InputError

from quapy.method.confidence import WithConfidenceABC  # isort: skip (after the guarded import in `quapy_import`)


@dataclass(eq=False, repr=False)
class BayesianCC(CrispQuantifier, WithConfidenceABC):
    """Bayesian classify and count (Ziegler and Czyż 2024).

    The prevalences have a Dirichlet prior, and each class's rates of predicted labels a uniform one. Given the
    validation confusion matrix and the bag's predicted labels, the estimate is the posterior mean. The sampler is
    Hamiltonian Monte Carlo.

    `predict_conf` gives the published credible region, which never holds a share of 0. `predict_interval` is rehearsed
    on validation rows, as for the other quantifiers.

    Parameters
    ----------
    classifier : estimator or None, default=None
        A scikit-learn classifier. None means QuaPy's default, logistic regression.
    fit_classifier : bool, default=True
        If False, `classifier` is already fitted, and the rows given to `fit` serve for validation.
    val_split : int, float, tuple, splitter, list or None, default=5
        The validation data: a number of folds, a fraction to hold out, a pair (X, y), a splitter or a list of folds.
    num_warmup : int, default=500
        The number of draws that tune the sampler, and are then dropped.
    num_samples : int, default=1000
        The number of draws that are kept.
    mcmc_seed : int, default=0
        The seed from which every bag's chain starts.
    confidence_level : float, default=0.95
        The default level of `predict_conf`.
    region : {"intervals", "ellipse", "ellipse-clr", "ellipse-ilr"}, default="intervals"
        The kind of QuaPy's region that `predict_conf` returns.
    bonferroni : bool, default=False
        Whether the intervals of `predict_conf` hold for all classes at once.
    temperature : float, default=1.0
        What the log-likelihood is divided by.
    prior : "uniform", float or array-like of shape (n_classes,), default="uniform"
        The α of the prevalences' Dirichlet prior. "uniform" is 1.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the split when `val_split` is a fraction.
    """

    classifier: Any = None
    fit_classifier: bool = True
    val_split: Any = 5
    num_warmup: int = 500
    num_samples: int = 1000
    mcmc_seed: int = 0
    confidence_level: float = 0.95
    region: str = "intervals"
    bonferroni: bool = False
    temperature: float = 1.0
    prior: Any = "uniform"
    _: KW_ONLY
    random_state: Any = None

    def sample_from_posterior(self, classif_predictions: ArrayLike) -> np.ndarray:
        """Return draws (num_samples, n_classes) of one bag's prevalences, from its rows' `classif_predictions`."""
        prepared = self.prepare(classif_predictions)
        return self._summarise(prepared.state, whole_bag(prepared.size), np.asarray, (self.num_samples, -1))[0]

    def predict_conf(self, instances: Any, confidence_level: float | None = None) -> tuple[np.ndarray, Any]:
        """Return the estimate for the rows `instances`, and QuaPy's region around it at `confidence_level`."""
        level = _checked_level(self.confidence_level if confidence_level is None else confidence_level)
        draws = self.sample_from_posterior(self.classify(instances))
        return draws.mean(axis=0), self.construct_region(draws, level, self.region, bonferroni=self.bonferroni)

    def check_parameters(self) -> None:
        super().check_parameters()
        check_count("num_warmup", self.num_warmup, least=1)
        check_count("num_samples", self.num_samples, least=1)
        check_count("mcmc_seed", self.mcmc_seed, least=0)
        check_choice("region", self.region, ("intervals", "ellipse", "ellipse-clr", "ellipse-ilr"))
        check_flag("bonferroni", self.bonferroni)
        _checked_level(self.confidence_level)
        if not (is_number(self.temperature) and 0 < self.temperature < np.inf):
            raise InputError(f"temperature must be a positive number, not {self.temperature!r}")

    def fit_correction(self, validation: Decisions, labels: np.ndarray) -> None:
        n_classes = len(self.classes_)
        confusion = np.bincount(labels * n_classes + validation.top, minlength=n_classes**2).reshape(n_classes, -1)
        self._temperature = float(self.temperature)
        self._shapes = np.vstack([1 + confusion / self._temperature, self._alphas(n_classes)])

    def _alphas(self, n_classes: int) -> np.ndarray:
        given = np.asarray(1.0 if isinstance(self.prior, str) and self.prior == "uniform" else self.prior)
        is_numbers = given.dtype.kind in "iuf" and given.shape in ((), (n_classes,))
        if not (is_numbers and ((given > 0) & (given < np.inf)).all()):
            raise InputError(f"prior must be 'uniform', a positive number or {n_classes} of them, not {self.prior!r}")
        return np.broadcast_to(given, n_classes)

    def estimate_bags(self, state: Decisions, bags: np.ndarray) -> np.ndarray:
        return self._summarise(state, bags, lambda draws: draws.mean(axis=0), (-1,))

    def _summarise(
        self, state: Decisions, bags: np.ndarray, summary: Callable[[np.ndarray], np.ndarray], shape: tuple[int, ...]
    ) -> np.ndarray:
        """A `summary` of each bag's draws. In its `shape`, -1 stands for the classes."""
        n_classes = len(self.classes_)
        found = np.empty((len(bags), *(n_classes if length < 0 else length for length in shape)))

        def run(start: int, stop: int) -> None:
            draws = np.empty((self.num_samples, n_classes))
            for bag in range(start, stop):
                counts = np.bincount(state.top[bags[bag]], minlength=n_classes) / self._temperature
                rng = np.random.default_rng(self.mcmc_seed)
                sample_posterior(self._shapes, counts, int(self.num_warmup), rng, draws)
                found[bag] = summary(draws)

        for_each_range(run, len(bags), 4)
        return found


def _checked_level(level: Any) -> float:
    if not (is_number(level) and 0 < level < 1):
        raise InputError(f"level must be above 0 and below 1, such as 0.95, not {level!r}")
    return float(level)
