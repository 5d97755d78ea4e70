"""All that must be guessed about QuaPy's classes, which do not say what they need."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
from joblib import parallel_config

from priorbench.core.classifiers.precomputed import PrecomputedPosteriors


def inherits(estimator: Any, class_name: str) -> bool:
    """isinstance, without the seconds that importing QuaPy takes."""
    return any(base.__name__ == class_name for base in type(estimator).__mro__)


def is_aggregative(quantifier: Any) -> bool:
    return inherits(quantifier, "AggregativeQuantifier")


def keeps_steps(quantifier: Any, *steps: str) -> bool:
    """Whether these methods are QuaPy's own, which classify the rows and then aggregate the outputs."""
    modules = (getattr(getattr(type(quantifier), step, None), "__module__", "") for step in steps)
    return is_aggregative(quantifier) and all(module.startswith("quapy.") for module in modules)


def unwrapped(quantifier: Any) -> Any:
    """The quantifier that has the classifier and the `val_split`: itself, or the one that a bootstrap resamples."""
    return quantifier.quantifier if inherits(quantifier, "AggregativeBootstrap") else quantifier


def shares_classifier(quantifier: Any) -> bool:
    """Whether a classifier's outputs are all that it needs."""
    inner = unwrapped(quantifier)
    steps = ("fit", "classifier_fit_predict", "classify", "predict")
    is_plain = getattr(inner, "shares_classifier", keeps_steps(inner, *steps))
    return keeps_steps(quantifier, *steps) and is_plain and hasattr(inner, "val_split")


def reads_features_alone(quantifier: Any) -> bool:
    return type(quantifier).__module__ == "quapy.method.non_aggregative"


def in_this_process(quantifier: Any) -> AbstractContextManager[Any]:
    """A bootstrap would start a process on every core, and draw there without its seed."""
    return nullcontext() if unwrapped(quantifier) is quantifier else parallel_config(backend="sequential")


def check_parameters(quantifier: Any) -> None:
    if is_aggregative(quantifier):
        quantifier._check_init_parameters()


def fit_on_posteriors(quantifier: Any, posteriors: np.ndarray, labels: np.ndarray) -> Any:
    """Fit the correction alone. `classify` then takes posteriors."""
    inner = unwrapped(quantifier)
    # The methods that need no validation rows warn when they are given some.
    needs_rows = getattr(inner, "calib", None) or not getattr(inner, "exact_train_prev", True)
    uses_rows = inner.val_split is not None and getattr(inner, "tau", None) is None
    inner.classifier = PrecomputedPosteriors(np.arange(posteriors.shape[1])).fit(posteriors, labels)
    inner.fit_classifier = False
    inner.val_split = (posteriors, labels) if needs_rows or uses_rows else None
    quantifier.fit(posteriors, labels)
    return quantifier


def region_bounds(region: Any) -> np.ndarray:
    """The least and the greatest share of each class in a confidence region, as (classes, 2)."""
    if is_box(region):
        return np.column_stack([region.I_low, region.I_high])
    if hasattr(region, "chi2_critical_"):
        reach = np.sqrt(region.chi2_critical_ * np.diag(region.cov_))
        return np.column_stack([region.mean_ - reach, region.mean_ + reach]).clip(0, 1)
    # A region of log-ratios has no such formula, so its own draws stand for it.
    inside = np.array([region.point_estimate(), *(draw for draw in region.samples if holds(region, draw))])
    return np.column_stack([inside.min(axis=0), inside.max(axis=0)])


def is_box(region: Any) -> bool:
    """Whether it is just an interval for each class."""
    return hasattr(region, "I_low")


def holds(region: Any, shares: np.ndarray) -> bool:
    return bool(np.isfinite(shares).all() and region.coverage(shares) == 1)
