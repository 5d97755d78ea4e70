"""All that must be guessed about QuaPy's classes, which do not say what they need."""

from typing import Any

import numpy as np

from priorbench.core.classifiers.precomputed import PrecomputedPosteriors


def inherits(estimator: Any, class_name: str) -> bool:
    """isinstance, without the seconds that importing QuaPy takes."""
    return any(base.__name__ == class_name for base in type(estimator).__mro__)


def keeps_steps(quantifier: Any, *steps: str) -> bool:
    """Whether these methods are QuaPy's own, which classify the rows and then aggregate the outputs."""
    modules = (getattr(getattr(type(quantifier), step, None), "__module__", "") for step in steps)
    return inherits(quantifier, "AggregativeQuantifier") and all(module.startswith("quapy.") for module in modules)


def shares_classifier(quantifier: Any) -> bool:
    """Whether a classifier's outputs are all that it needs."""
    steps = ("fit", "classifier_fit_predict", "classify", "predict")
    return keeps_steps(quantifier, *steps) and hasattr(quantifier, "val_split")


def check_parameters(quantifier: Any) -> None:
    if inherits(quantifier, "AggregativeQuantifier"):
        quantifier._check_init_parameters()


def fit_on_posteriors(quantifier: Any, posteriors: np.ndarray, labels: np.ndarray) -> Any:
    """Fit the correction alone. `classify` then takes posteriors."""
    # The methods that need no validation rows warn when they are given some.
    needs_rows = getattr(quantifier, "calib", None) or not getattr(quantifier, "exact_train_prev", True)
    uses_rows = quantifier.val_split is not None and getattr(quantifier, "tau", None) is None
    quantifier.classifier = PrecomputedPosteriors(np.arange(posteriors.shape[1])).fit(posteriors, labels)
    quantifier.fit_classifier = False
    quantifier.val_split = (posteriors, labels) if needs_rows or uses_rows else None
    quantifier.fit(posteriors, labels)
    return quantifier
