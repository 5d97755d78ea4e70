"""The scikit-learn interface of the adaptive model: input checks, units and predictions."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from scipy.special import expit, ndtri, softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_scalar, gen_batches
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from priorbench.core.classifiers.adaptive.arguments import checked_level, class_factors, covariate_numbers
from priorbench.core.classifiers.adaptive.design import clipped
from priorbench.core.classifiers.adaptive.model import fit_model
from priorbench.core.classifiers.adaptive.problem import moderation
from priorbench.core.classifiers.adaptive.rows import Rows
from priorbench.core.classifiers.adaptive.selection import CredibleSet, Deferred, Selection, select, stored_selection
from priorbench.core.classifiers.adaptive.stand_ins import near_copies
from priorbench.core.classifiers.bayesian import BayesianClassifier
from priorbench.core.sampling.units import group_codes
from priorbench.errors import InputError

_BATCH_ENTRIES = 1 << 20
_FAR_FROM_ZERO = 100.0  # standard deviations


class AdaptiveARDClassifier(BayesianClassifier):
    """Bayesian logistic regression with feature selection and nothing to tune.

    A sparse (spike-and-slab) and a dense (Gaussian) model each learn their prior from all features together, and are
    weighed by how well they predict rows left out. With more features than rows, a third model lies between them.
    The fit is deterministic, the features' units do not matter, and outlying cells are clipped.

    Which features matter is worked out when it is first asked for, or when the model is pickled. Until then the model
    holds a copy of its training rows.

    Parameters
    ----------
    adjust : list of str or int, or None, default=None
        Covariates, by column name or number. They stay in the model unshrunk and are never selected, so a feature is
        selected only for what it adds to them.
    class_weight : dict, "balanced" or None, default=None
        Multiplies the weight of each class's rows in predictions. It adds no evidence for a feature.
    max_iter : int, default=500
        Most iterations for each of the two models.
    tol : float, default=1e-3
        Smaller values make both convergence tests stricter.

    Attributes
    ----------
    coef_, coef_sigma2_ : ndarray of shape (n_features,) or (n_classes, n_features)
        Posterior means and variances of the weights, in the features' own units.
    intercept_ : float or ndarray of shape (n_classes,)
    inclusion_probability_ : ndarray, shaped like `coef_`
        The probability, if the signal is sparse, that a weight is not 0. Features that could replace each other share
        it. A covariate has 1.
    conditional_coef_ : ndarray, shaped like `coef_`
        Each weight if the signal is sparse and its feature is in the model. See `credible_interval`.
    is_spread_ : bool
        Whether many features predict better than a few explain. The credible sets then mark the signal, and need not
        hold its causes.
    covariates_ : ndarray of int
        The numbers of the columns in `adjust`.
    feature_importances_, alpha_ : ndarray, shaped like `coef_`
        The posterior mean of the squared weight of each standardised feature, and its reciprocal.
    dense_share_ : float or ndarray of shape (n_classes,)
        The share of the predictions that does not come from the sparse model.
    feature_bounds_ : ndarray of shape (n_features, 2)
        What each feature is clipped to, in `fit` and in predictions. Infinite where no training cell was outlying.
    n_iter_ : int
        Sweeps of the sparse model; with more than two classes, the most that any class took.
    elbo_history_ : ndarray of shape (n_iter_,), or a list with an array per class
        The sparse model's evidence lower bound after each sweep. It never falls.
    classes_, n_features_in_, feature_names_in_
        As everywhere in scikit-learn.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "adjust": ["array-like", str, None],
        "class_weight": [dict, StrOptions({"balanced"}), None],
        "max_iter": [Interval(Integral, 1, None, closed="left")],
        "tol": [Interval(Real, 0, None, closed="left")],
    }

    def __init__(
        self,
        *,
        adjust: Sequence[str | int] | None = None,
        class_weight: dict | str | None = None,
        max_iter: int = 500,
        tol: float = 1e-3,
    ) -> None:
        self.adjust = adjust
        self.class_weight = class_weight
        self.max_iter = max_iter
        self.tol = tol

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit the posterior.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
            The rows.
        y : array-like of shape (n_rows,)
            The labels.
        sample_weight : array-like of shape (n_rows,) or None, default=None
            A row of weight 3 counts as three copies of that row: it matters more, but is no more evidence.
        groups : array-like of shape (n_rows,) or None, default=None
            Each row's patient, site or other unit. Its rows count for what they are worth, by their design effect.
            By default, the copies of a row are a unit.
        """
        self._validate_params()
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64)
        check_classification_targets(y)
        weights = _check_sample_weight(sample_weight, X, dtype=np.float64, ensure_non_negative=True)
        covariates = covariate_numbers(self.adjust, getattr(self, "feature_names_in_", ()), X.shape[1])
        units = None if groups is None else group_codes(groups, len(y))
        factors = class_factors(self.class_weight, y, weights)
        kept = np.flatnonzero(weights * factors)
        if len(kept) < len(y):
            X = X[kept]
            y = y[kept]
            units = None if units is None else units[kept]
        classes, labels = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise InputError(
                f"y holds only one class ({classes[0]}) among the rows of positive weight; "
                "AdaptiveARDClassifier needs rows of at least two."
            )

        rows = Rows.of(_without_duplicates(X), labels, weights[kept], factors[kept], units)
        is_covariate = np.isin(rows.design.features, covariates)
        design = rows.design.take(np.argsort(~is_covariate, kind="stable"))
        rows = replace(rows, design=design)
        n_covariates = int(is_covariate.sum())
        model = fit_model(rows, n_covariates, int(self.max_iter), float(self.tol))
        self.classes_ = classes
        self.covariates_ = covariates
        self._deferred = Deferred(partial(select, rows, n_covariates, model))
        self._model = model
        self._features = design.features
        self._scales = design.scales
        self._centres = design.origins + design.scales * design.moments(rows.weights)[0]

        self.feature_bounds_ = design.bounds
        mean = model.marginals.mean
        variance = model.marginals.variance
        self.coef_ = self._by_feature(mean / self._scales)
        self.coef_sigma2_ = self._by_feature(variance / self._scales / self._scales)
        self.intercept_ = (model.intercept - mean @ (self._centres / self._scales))[self._reported]
        self.feature_importances_ = self._by_feature(mean**2 + variance)
        self.alpha_ = 1.0 / np.maximum(self.feature_importances_, 1e-10)
        self.dense_share_ = model.dense_share[self._reported]
        self.elbo_history_ = model.elbos[self._reported]
        self.n_iter_ = max(map(len, model.elbos))
        if not model.converged:
            warnings.warn(
                f"AdaptiveARDClassifier did not converge within max_iter={self.max_iter}. Raise max_iter or tol.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self

    def __setstate__(self, state: dict[str, Any]) -> None:
        state.setdefault("adjust", None)
        if "_model" in state and "_deferred" not in state:
            state.setdefault("feature_bounds_", np.tile([-np.inf, np.inf], (state["n_features_in_"], 1)))
            state.pop("inclusion_probability_")
            state["covariates_"] = np.zeros(0, np.intp)
            state["_deferred"] = Deferred(stored_selection(state["_model"]))
        super().__setstate__(state)

    @property
    def _selection(self) -> Selection:
        check_is_fitted(self)
        return self._deferred.get()

    @property
    def inclusion_probability_(self) -> np.ndarray:
        """The probability, if the signal is sparse, that each weight is not 0."""
        return self._by_feature(self._selection.inclusion)

    @property
    def conditional_coef_(self) -> np.ndarray:
        """Each weight if the signal is sparse and its feature is in the model."""
        return self._by_feature(self._selection.means / self._scales)

    @property
    def is_spread_(self) -> bool:
        """Whether the signal is spread over many features."""
        return self._selection.is_spread

    def decision_function(self, X: Any) -> np.ndarray:
        """Return the logits of the rows `X`: `X @ coef_.T + intercept_`, shrunk towards 0 where the model is unsure."""
        means, variances = self._logits(X)
        return (means * moderation(variances))[:, self._reported]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the class probabilities of the rows `X`, averaged over the posterior, of shape (n_rows, n_classes)."""
        logits = self.decision_function(X)
        return expit(np.column_stack([-logits, logits])) if logits.ndim == 1 else softmax(logits, axis=1)

    def predict_with_uncertainty(self, X: Any, n_samples: int = 100) -> tuple[np.ndarray, np.ndarray]:
        """Return the mean and standard deviation of the class probabilities under the posterior.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
            The rows.
        n_samples : int, default=100
            The number of evenly spaced quantiles of the logit over which the deviation is taken. Nothing is drawn.

        Returns
        -------
        mean, std : ndarray
            Each is shaped like `decision_function(X)`. With two classes they describe the probability of `classes_[1]`.
        """
        means, variances = self._logits(X)
        check_scalar(n_samples, "n_samples", Integral, min_val=2)
        moderated = means * moderation(variances)
        probabilities = expit(moderated) if len(self.classes_) == 2 else softmax(moderated, axis=1)
        if len(self.classes_) > 2:
            plain = np.clip(softmax(means, axis=1), 1e-300, 1.0 - 1e-16)
            means = np.log(plain) - np.log1p(-plain)
        first, second = np.zeros((2, *means.shape))
        for quantile in ndtri((np.arange(n_samples) + 0.5) / n_samples):
            surprise = expit(means + quantile * np.sqrt(variances)) - probabilities
            first += surprise / n_samples
            second += surprise**2 / n_samples
        return probabilities[:, self._reported], np.sqrt(np.maximum(second - first**2, 0.0))[:, self._reported]

    def get_support(self, indices: bool = False) -> np.ndarray:
        """Select the features that, for some class, probably carry a signal and have a weight of clear sign.

        One of several near-copies, which correlate above 0.95, is selected for them all. A signal that has no such
        favourite selects nothing, and shows only in `credible_sets`.

        Parameters
        ----------
        indices : bool, default=False
            If True, return the features' indices in place of a boolean mask.
        """
        selected = self._selection.selected.any(axis=0)
        mask = np.zeros(self.n_features_in_, dtype=bool)
        mask[self._features] = selected
        return np.flatnonzero(mask) if indices else mask

    def credible_sets(self, level: float = 0.95) -> list[np.ndarray]:
        """Return, for each signal, the fewest features that hold its true one with the probability `level`.

        Parameters
        ----------
        level : float, default=0.95
            The credibility level, strictly between 0 and 1. A signal whose existence is less sure has no set.

        Returns
        -------
        list of ndarray
            Column numbers, the most probable first. The strongest signal comes first.
        """
        return [one.features for one in self.describe_sets(level)]

    def describe_sets(self, level: float = 0.95) -> list[CredibleSet]:
        """Return the sets of `credible_sets`, with their members' probabilities and the class that each tells apart.

        Parameters
        ----------
        level : float, default=0.95
            The credibility level, strictly between 0 and 1.

        Returns
        -------
        list of CredibleSet
            Named tuples of `features`, `probabilities` and `label`, which is one of `classes_`.
        """
        found = self._selection.credible_sets(checked_level(level))
        labels = self.classes_[1:] if len(self.classes_) == 2 else self.classes_
        return [CredibleSet(self._features[one.features], one.probabilities, labels[one.label]) for one in found]

    def get_stand_ins(self, X: Any, min_correlation: float = 0.8) -> dict[Any, dict[Any, float]]:
        """Find the features that are strongly correlated with each selected feature, and so could stand in for it.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
            The rows.
        min_correlation : float, default=0.8
            The smallest absolute correlation in `X` to report.

        Returns
        -------
        dict
            For each selected feature, a dict from its stand-ins to their correlations, strongest first. The keys are
            names if the model was fitted on named columns, and otherwise indices.
        """
        selected = self.get_support(indices=True)
        if not (isinstance(min_correlation, Real) and 0.0 < min_correlation <= 1.0):
            raise InputError(f"min_correlation must be above 0 and at most 1, such as 0.8; got {min_correlation!r}.")
        X = validate_data(self, X, accept_sparse="csr", dtype=np.float64, reset=False, ensure_min_samples=3)
        names = getattr(self, "feature_names_in_", range(self.n_features_in_))
        found = near_copies(_without_duplicates(X), selected, float(min_correlation))
        return {names[j]: {names[k]: value for k, value in copies.items()} for j, copies in found.items()}

    def credible_interval(self, level: float = 0.95) -> np.ndarray:
        """Return a credible interval for each weight.

        It is the posterior interval, by Laplace's approximation, given that the signal is sparse and that this feature
        is in the model, beside the covariates and the best feature of each other signal. Its centre is
        `conditional_coef_`. An unselected feature may well be out of the model, so its interval is extended to 0. With
        more than two classes, a weight is of one class against the rest.

        Parameters
        ----------
        level : float, default=0.95
            The credibility level, strictly between 0 and 1.

        Returns
        -------
        ndarray of shape (n_features, 2) or (n_classes, n_features, 2)
            The lower and upper bounds.
        """
        bounds = self._selection.interval(checked_level(level))
        return self._by_feature(bounds / self._scales[:, None])

    @property
    def _reported(self) -> Any:
        """Index that drops the class axis when there are two classes."""
        return 0 if len(self.classes_) == 2 else slice(None)

    def _by_feature(self, values: np.ndarray) -> np.ndarray:
        """Values for the design's columns, with 0 for the constant features that it left out."""
        full = np.zeros((len(values), self.n_features_in_, *values.shape[2:]))
        full[:, self._features] = values
        return full[self._reported]

    def _logits(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        """The logits' means, a column for each fitted class, and one column of variances."""
        check_is_fitted(self)
        X = validate_data(self, X, accept_sparse="csr", dtype=np.float64, reset=False)
        X = clipped(_without_duplicates(X), self.feature_bounds_)
        model = self._model
        coef = self._model.marginals.mean.T
        centres = self._centres
        scales = self._scales
        means = np.tile(model.intercept, (X.shape[0], 1))
        variances = np.full(X.shape[0], model.intercept_variance)
        explicit = np.ones(len(scales), dtype=bool)
        if sparse.issparse(X):
            # Zeros stay implicit, except in columns so far from 0 that expanding the square would lose its digits.
            X = sparse.csr_array(_without_duplicates(X))
            explicit = np.abs(centres) > _FAR_FROM_ZERO * scales
            rest = ~explicit
            zeros = -centres[~explicit] / scales[~explicit]
            block = X[:, self._features[rest]]
            block.data /= scales[rest][block.indices]
            means += block @ coef[rest] + zeros @ coef[rest]
            block.data *= block.data + 2.0 * zeros[block.indices]
            variances += np.maximum(block @ model.spread[rest] + zeros**2 @ model.spread[rest], 0.0)
        for rows in gen_batches(X.shape[0], max(_BATCH_ENTRIES // max(int(explicit.sum()), 1), 1)):
            block = X[rows][:, self._features[explicit]]
            block = ((block.toarray() if sparse.issparse(block) else block) - centres[explicit]) / scales[explicit]
            means[rows] += block @ coef[explicit]
            variances[rows] += block**2 @ model.spread[explicit]
        return means, variances[:, None]


def _without_duplicates(X: Any) -> Any:
    """CSR may store one position several times, meaning the sum. The caller's matrix is left alone."""
    if sparse.issparse(X) and not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X
