"""BayesianCC: the posterior of the prevalences, given the counts of predicted labels."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from priorbench.core.kernels.quantify.hamiltonian import Noise, draw_noise, empty_chains, sample_posterior
from priorbench.core.kernels.runtime.jit import as_input
from priorbench.core.kernels.runtime.simd import LANES, aligned_zeros
from priorbench.core.kernels.runtime.threads import for_each_range
from priorbench.core.quantifiers.base.inputs import check_choice, check_count, check_flag, is_number, whole_bag
from priorbench.core.quantifiers.base.kinds import CrispQuantifier, Decisions
from priorbench.core.quantifiers.base.quantifier import Quantifier
from priorbench.core.quantifiers.methods.adjusted import confusion_of
from priorbench.core.quantifiers.methods.counting import class_shares
from priorbench.errors import InputError

from quapy.method.confidence import WithConfidenceABC  # isort: skip (after the guarded import in `quapy_import`)

_MOST_ROWS = 1e6  # float32 cannot weigh more, and they would add under 0.001 to a share


@dataclass(eq=False, repr=False)
class BayesianCC(CrispQuantifier, WithConfidenceABC):
    """Bayesian classify and count (Ziegler and Czyż 2024).

    The prevalences have a Dirichlet prior, and each class's rates of predicted labels a uniform one. Given the
    validation confusion matrix and the bag's predicted labels, the estimate is the posterior mean. The sampler is
    Hamiltonian Monte Carlo, in float32. A bag of over a million rows counts as a million.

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
        The number of draws that are kept. An estimate takes only as many as are worth an eighth of this number of
        independent ones, so by default its Monte Carlo error is about a tenth of the posterior's standard deviation.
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

    _samples = None  # of the last single bag
    # Suites score the intervals of the most derived class. The posterior of `predict_conf` promises no coverage.
    interval_bags = Quantifier.interval_bags

    def sample_from_posterior(self, classif_predictions: ArrayLike) -> dict[str, np.ndarray]:
        """Return `num_samples` draws from the posterior of one bag, given its rows' `classif_predictions`.

        The keys are QuaPy's: "P_test(Y)" for the prevalences, "P(C|Y)" for each class's rates of predicted labels, and
        "P_test(C)" for the shares of predicted labels that these imply.
        """
        prepared = self.prepare(classif_predictions)
        n_classes = len(self.classes_)
        states = np.empty((self.num_samples, n_classes + 1, n_classes))
        counts = self._counts(prepared.state, whole_bag(prepared.size))
        [self._mean] = self._sample(counts, self._noise(), states.reshape(len(states), -1))
        states /= states.sum(axis=2, keepdims=True)
        shares = states[:, -1]
        rates = states[:, :-1]
        self._samples = {"P_test(Y)": shares, "P(C|Y)": rates, "P_test(C)": np.einsum("dy,dyc->dc", shares, rates)}
        return self._samples

    def get_prevalence_samples(self) -> np.ndarray:
        """Return the draws (num_samples, n_classes) of the last single bag's prevalences."""
        return self._last_samples()["P_test(Y)"]

    def get_conditional_probability_samples(self) -> np.ndarray:
        """Return the last single bag's draws of P(predicted | class), as (num_samples, classes, predicted)."""
        return self._last_samples()["P(C|Y)"]

    def aggregate(self, classif_predictions: ArrayLike) -> np.ndarray:
        """Estimate one bag's prevalences from `classif_predictions`, and keep its draws."""
        self.sample_from_posterior(classif_predictions)
        return self._mean

    def predict_conf(self, instances: Any, confidence_level: float | None = None) -> tuple[np.ndarray, Any]:
        """Return the estimate for the rows `instances`, and QuaPy's region around it at `confidence_level`."""
        level = _checked_level(self.confidence_level if confidence_level is None else confidence_level)
        draws = self.sample_from_posterior(self.classify(instances))["P_test(Y)"]
        return self._mean, self.construct_region(draws, level, self.region, bonferroni=self.bonferroni)

    def _last_samples(self) -> dict[str, np.ndarray]:
        if self._samples is None:
            raise InputError("there are no draws yet; call predict, aggregate or sample_from_posterior first")
        return self._samples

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
        confusion = confusion_of(validation, labels, n_classes).T
        self._samples = None
        self._temperature = float(self.temperature)
        self._shapes = np.vstack([1 + confusion / self._temperature, self._alphas(n_classes)])

    def _alphas(self, n_classes: int) -> np.ndarray:
        given = np.asarray(1.0 if isinstance(self.prior, str) and self.prior == "uniform" else self.prior)
        is_numbers = given.dtype.kind in "iuf" and given.shape in ((), (n_classes,))
        if not (is_numbers and ((given > 0) & (given < np.inf)).all()):
            raise InputError(f"prior must be 'uniform', a positive number or {n_classes} of them, not {self.prior!r}")
        return np.broadcast_to(given, n_classes)

    def estimate_bags(self, state: Decisions, bags: np.ndarray) -> np.ndarray:
        counts, places = np.unique(self._counts(state, bags), axis=0, return_inverse=True)
        means = np.empty(counts.shape)
        noise = self._noise()

        def run(start: int, stop: int) -> None:
            means[start:stop] = self._sample(counts[start:stop], noise, np.empty((0, 0)))

        if len(bags):
            for_each_range(run, len(counts), LANES)
        return means[places.ravel()]

    def _counts(self, state: Decisions, bags: np.ndarray) -> np.ndarray:
        """Return each bag's tempered counts of predicted labels."""
        return class_shares(state.top, bags, len(self.classes_)) * min(bags.shape[1] / self._temperature, _MOST_ROWS)

    def _noise(self) -> Noise:
        return draw_noise(len(self.classes_), self.num_warmup + self.num_samples, self.mcmc_seed)

    def _sample(self, counts: np.ndarray, noise: Noise, first_states: np.ndarray) -> np.ndarray:
        """Return the posterior means of up to LANES bags. `first_states` gets the first one's draws, if it has rows."""
        n_bags, n_classes = counts.shape
        lanes = aligned_zeros(n_classes, LANES)
        lanes[:] = counts[np.arange(LANES) % n_bags].T
        shares = aligned_zeros(self.num_samples, n_classes * LANES)
        shapes = as_input(self._shapes.ravel(), np.float32)
        enough = np.empty(LANES, np.int64)
        chains = empty_chains(n_classes)
        sample_posterior(shapes, lanes.ravel(), int(self.num_warmup), noise, chains, shares, enough, first_states)
        draws = shares.reshape(-1, n_classes, LANES)
        sums = np.array([draws[: enough[bag], :, bag].sum(axis=0, dtype=np.float64) for bag in range(n_bags)])
        return sums / sums.sum(axis=1, keepdims=True)


def _checked_level(level: Any) -> float:
    if not (is_number(level) and 0 < level < 1):
        raise InputError(f"level must be above 0 and below 1, such as 0.95, not {level!r}")
    return float(level)
