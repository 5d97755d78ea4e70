"""ARD logistic regression by stochastic variational inference, as published.

Each weight has the prior N(0, 1/αⱼ) and the approximate posterior N(μⱼ, σⱼ²). The intercept's α stays at 10⁻⁶. With
λ = `lambda_init`, the fit maximises

    ELBO = E[log p(y | X, w)] − ½ Σ [α(μ² + σ²) − log α − log σ² − 1] − λ Σ μ²

Each step draws w = μ + σε with standard normal ε, and takes an Adam step on μ and log σ². Every tenth step sets
αⱼ = 1/(μⱼ² + σⱼ²). The fit starts near μ = 0 with log σ² = −2.3, and log σ² never falls below −10.

The sources that ard-classifier names are Tipping (2001), "Sparse Bayesian Learning and the Relevance Vector Machine";
Kingma and Welling (2013), "Auto-Encoding Variational Bayes"; and Bishop (2006), "Pattern Recognition and Machine
Learning".
"""

import warnings
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import expit, log_expit, softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state, check_scalar
from sklearn.utils._param_validation import Interval, validate_parameter_constraints
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from priorbench.core.classifiers.ard.matrix import prepare
from priorbench.core.classifiers.ard.solver import Settings, fit_posteriors
from priorbench.core.classifiers.ard.units import Units
from priorbench.core.classifiers.bayesian import BayesianClassifier
from priorbench.errors import InputError

_SUPPORT_DEVIATIONS = 2.0
_FEW_CLASSES = 10  # with more, scikit-learn may have to warn that the labels look like a regression's


class ARDClassifier(BayesianClassifier):
    """Bayesian logistic regression with one prior precision per feature (automatic relevance determination).

    The model is P(y = 1 | x) = sigmoid(w · x + b), with the prior wⱼ ~ N(0, 1 / αⱼ) and a learnt precision αⱼ.
    A factorised Gaussian posterior is fitted by Adam on a Monte Carlo estimate of the evidence lower bound (ELBO).
    More than two classes are fitted one against the rest.

    Parameters
    ----------
    alpha_init : float, default=1.0
        Prior precision of every feature at the first step.
    lambda_init : float, default=1.0
        Constant ridge on the posterior means, the intercept's included.
    n_mc_samples : int, default=1
        Draws of the weights for each gradient and each ELBO estimate.
    learning_rate : float, default=0.01
        Adam's step size. With more than two classes the first 450 steps are longer.
    max_iter : int, default=1000
        Most steps to take.
    tol : float, default=1e-4
        Stop once the ELBO's mean over a window of steps gains less than `100 * tol` of its size, beyond what its noise
        explains. 0 runs all `max_iter` steps.
    verbose : int, default=0
        If positive, print the ELBO as the fit goes.
    random_state : int, RandomState, Generator or None, default=None
        An integer or a RandomState gives the draws of `RandomState.randn`.
    standardize : bool, default=True
        Fit on features with a mean of 0 and a variance of 1, so that their units change no prediction. Sparse input
        is scaled but not centred. False runs the published algorithm on the features as they are.

    Attributes
    ----------
    coef_, coef_sigma2_ : ndarray of shape (n_features,) or (n_classes, n_features)
        Posterior means and variances of the weights, in the units of X.
    intercept_, intercept_sigma2_ : float or ndarray of shape (n_classes,)
        The same for the intercept.
    alpha_, feature_importances_ : ndarray, shaped like `coef_`
        Prior precisions and their reciprocals, for the features as they were fitted, so that they can be compared.
    n_iter_ : int
        Steps taken; with more than two classes, the most that any class took.
    elbo_history_ : ndarray of shape (n_iter_,), or a list with an array per class
        The ELBO estimate after each step.
    classes_, n_features_in_, feature_names_in_
        As everywhere in scikit-learn.

    Notes
    -----
    A fit that stops early gives the same result as asking for that many steps. Reaching `max_iter` first gives a
    ConvergenceWarning, unless `tol` is 0. A fit that diverges raises ValueError. A column that is far from unit scale,
    as it is fitted, gives a `FeatureScaleWarning`. There is no `sample_weight`.

    A RandomState is left in the state that its `randn` would leave. A Generator, or NumPy's global state for None,
    seeds a new stream. A seed gives the same bits on any number of threads. Another processor, or the same matrix in
    sparse form, rounds differently, and a long fit on wide data amplifies that.

    With more than two classes, all use the same draws and each stops by itself. The intercept starts at the class's
    log-odds. The step size starts at 10 × `learning_rate`, but is never raised above 0.1, and falls by one
    `learning_rate` every 50 steps. `predict_proba` scales the sigmoids to sum to 1.

    The arithmetic is float32, and the attributes are float64. A fit holds one float32 copy of X, and one more if X is
    not yet standardised. It needs none of a large, C-ordered float32 array of over 128 columns. Sparse input is never
    made dense, and a large array whose columns are nearly all at one value each is held as sparse.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "alpha_init": [Interval(Real, 1e-10, 1e10, closed="both")],
        "lambda_init": [Interval(Real, 0, 1e10, closed="both")],
        "n_mc_samples": [Interval(Integral, 1, None, closed="left")],
        "learning_rate": [Interval(Real, 0, None, closed="neither")],
        "max_iter": [Interval(Integral, 1, None, closed="left")],
        "tol": [Interval(Real, 0, None, closed="left")],
        "verbose": ["verbose"],
        "random_state": ["random_state", np.random.Generator],
        "standardize": ["boolean"],
    }

    def __init__(
        self,
        alpha_init: float = 1.0,
        lambda_init: float = 1.0,
        n_mc_samples: int = 1,
        learning_rate: float = 0.01,
        max_iter: int = 1000,
        tol: float = 1e-4,
        verbose: int = 0,
        random_state: int | np.random.RandomState | np.random.Generator | None = None,
        standardize: bool = True,
    ) -> None:
        self.alpha_init = alpha_init
        self.lambda_init = lambda_init
        self.n_mc_samples = n_mc_samples
        self.learning_rate = learning_rate
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state
        self.standardize = standardize

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({"standardize": False, "_centre": None} | state)  # earlier releases did not standardise

    def fit(self, X: Any, y: Any) -> Self:
        """Fit the posterior to a dense or sparse `X` and labels `y`."""
        # Not _validate_params, which refuses a subclass whose constructor takes *args.
        given = {name: getattr(self, name) for name in self._parameter_constraints}
        validate_parameter_constraints(self._parameter_constraints, given, caller_name=type(self).__name__)
        # For plain arrays scikit-learn's checks find nothing, and take a quarter of a small fit. prepare() finds NaN.
        is_plain = type(X) is type(y) is np.ndarray and X.dtype.kind + y.dtype.kind == "fi" and X.ndim == 2
        is_plain = is_plain and X.size > 0 and y.shape == X.shape[:1] and np.ptp(y) < _FEW_CLASSES
        X, y = validate_data(self, X, y, accept_sparse="csr", ensure_all_finite=False, skip_check_array=is_plain)
        if not is_plain:
            check_classification_targets(y)
        classes, labels = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise InputError(f"y holds only one class ({classes[0]}); ARDClassifier needs rows of at least two.")
        settings = Settings(
            alpha_init=float(self.alpha_init),
            ridge=float(self.lambda_init),
            n_draws=int(self.n_mc_samples),
            learning_rate=float(self.learning_rate),
            max_iter=int(self.max_iter),
            tol=float(self.tol),
            verbose=bool(self.verbose),
        )
        matrix = prepare(X, standardize=self.standardize)
        fits = fit_posteriors(matrix, labels, settings, self.random_state)

        rows = 0 if len(classes) == 2 else slice(None)
        mean = np.array([fit.mean for fit in fits])
        variance = np.array([fit.variance for fit in fits])
        self.classes_ = classes
        self.intercept_ = mean[rows, 0]
        self.coef_ = mean[rows, 1:]
        self.intercept_sigma2_ = variance[rows, 0]
        self.coef_sigma2_ = variance[rows, 1:]
        self._centre: tuple[np.ndarray, Any] | None = None
        if matrix.units is not None:
            self._to_units_of_input(matrix.units)
        self.alpha_ = np.array([fit.precision for fit in fits])[rows, 1:]
        self.elbo_history_ = [fit.elbo for fit in fits][rows]
        self.n_iter_ = max(len(fit.elbo) for fit in fits)
        if self.tol > 0 and not all(fit.converged for fit in fits):
            warnings.warn(
                f"ARDClassifier reached max_iter={self.max_iter} before the ELBO levelled off. Raise max_iter or tol.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self

    def _to_units_of_input(self, units: Units) -> None:
        self.coef_ = self.coef_ / units.scale
        self.coef_sigma2_ = self.coef_sigma2_ / units.scale**2
        # The posterior is independent of the weights at the features' centre, and not at 0.
        self._centre = units.centre, self.intercept_sigma2_
        self.intercept_ = self.intercept_ - self.coef_ @ units.centre
        self.intercept_sigma2_ = self.intercept_sigma2_ + self.coef_sigma2_ @ units.centre**2

    def decision_function(self, X: Any) -> np.ndarray:
        """Return the log-odds of the rows `X` at the posterior mean: of `classes_[1]`, or of each class if over two."""
        return self._validated(X) @ self.coef_.T + self.intercept_

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the class probabilities of the rows `X` at the posterior mean, of shape (n_rows, n_classes)."""
        logits = self.decision_function(X)
        return expit(np.column_stack([-logits, logits])) if logits.ndim == 1 else _probabilities(logits)

    def predict_with_uncertainty(self, X: Any, n_samples: int = 100) -> tuple[np.ndarray, np.ndarray]:
        """Return the mean and standard deviation of the class probabilities over draws of the weights.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
            The rows.
        n_samples : int, default=100
            The number of draws.

        Returns
        -------
        mean, std : ndarray
            Each is shaped like `decision_function(X)`. With two classes they describe the probability of `classes_[1]`.
        """
        X = self._validated(X).astype(np.float64, copy=False)
        check_scalar(n_samples, "n_samples", Integral, min_val=2)
        seed = self.random_state
        rng = seed if isinstance(seed, np.random.Generator) else check_random_state(seed)
        spread = np.sqrt(self.coef_sigma2_)
        centre, centre_sigma2 = self._centre or (np.zeros(X.shape[1]), self.intercept_sigma2_)
        mean, squares = np.zeros((2, X.shape[0], *self.coef_.shape[:-1]))
        for count in range(1, n_samples + 1):  # Welford's update: memory does not grow with n_samples
            weights = rng.normal(self.coef_, spread)
            intercept = rng.normal(self.intercept_, np.sqrt(centre_sigma2)) - (weights - self.coef_) @ centre
            logits = X @ weights.T + intercept
            probability = expit(logits) if logits.ndim == 1 else _probabilities(logits)
            surprise = probability - mean
            mean += surprise / count
            squares += surprise * (probability - mean)
        return mean, np.sqrt(squares / n_samples)

    @property
    def feature_importances_(self) -> np.ndarray:
        """The learnt prior variance of each weight, 1 / `alpha_`."""
        check_is_fitted(self)
        return 1.0 / self.alpha_

    def get_support(self, indices: bool = False) -> np.ndarray:
        """Select the features whose weight, for any class, is more than two standard deviations from 0.

        Parameters
        ----------
        indices : bool, default=False
            If True, return the features' indices in place of a boolean mask.
        """
        check_is_fitted(self)
        mask = np.atleast_2d(np.abs(self.coef_) > _SUPPORT_DEVIATIONS * np.sqrt(self.coef_sigma2_)).any(axis=0)
        return np.flatnonzero(mask) if indices else np.asarray(mask)

    def _validated(self, X: Any) -> Any:
        check_is_fitted(self)
        return validate_data(self, X, accept_sparse="csr", reset=False)


def _probabilities(logits: np.ndarray) -> np.ndarray:
    """Sigmoids scaled to sum to 1, through logarithms so that a row which every class rejects is not 0 / 0."""
    return softmax(log_expit(logits), axis=1)
