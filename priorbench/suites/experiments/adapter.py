"""What any estimator or function needs to run in a suite: telling its kind, seeds, and checks of its answers."""

import copy
import inspect
import warnings
from collections.abc import Collection
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.utils import get_tags

from priorbench.common.tolerances import ANSWER_SUM_TOLERANCE
from priorbench.suites.experiments import quapy_classes
from priorbench.suites.experiments.contract import is_quantifier


class NotApplicable(Exception):
    """The method is not meant for this dataset, which is no failure."""


def is_classifier(estimator: Any) -> bool:
    return not is_quantifier(estimator) and hasattr(estimator, "score")


def is_function(method: Any) -> bool:
    return callable(method) and not inspect.isclass(method) and not hasattr(method, "fit")


def takes_posteriors(imported: Any, given: Collection[str]) -> bool:
    """Whether it is a function of posteriors. One that makes an estimator gets all its arguments from the suite."""
    if not is_function(imported):
        return False
    first = next(iter(inspect.signature(imported).parameters.values()), None)
    if first is None or first.kind not in (first.POSITIONAL_ONLY, first.POSITIONAL_OR_KEYWORD):
        return False
    return first.default is first.empty and first.name not in {"classifier", *given}


def needs_order(*estimators: Any) -> bool:
    """Whether one of them, or an estimator inside one, takes the classes for ordered."""
    inner = [part for one in estimators for part in _parameters(one).values()]
    return any(getattr(one, "needs_order", False) is True for one in (*estimators, *inner))


def _parameters(estimator: Any) -> dict[str, Any]:
    """Empty for one that does not follow scikit-learn's conventions, such as QuaPy's Ensemble."""
    try:
        return dict(estimator.get_params())
    except (AttributeError, NotImplementedError):
        return {}


def check_parameters(estimator: Any) -> None:
    if hasattr(estimator, "_parameter_constraints"):
        estimator._validate_params()
    quapy_classes.check_parameters(estimator)


def private_copy(*arrays: Any) -> tuple[Any, ...]:
    """Arrays that a method may overwrite without harm to the next task."""
    return copy.deepcopy(arrays)


def with_seed(estimator: Any, seed: int) -> Any:
    """Set every random_state that is still None, also inside a pipeline."""
    unset = [
        key for key, value in _parameters(estimator).items() if key.split("__")[-1] == "random_state" and value is None
    ]
    if unset:
        estimator.set_params(**dict.fromkeys(unset, seed))
    return estimator


def for_classes(prototype: Any, n_classes: int, seed: int) -> Any:
    """A seeded copy of a classifier that can take this many classes."""
    classifier = with_seed(clone(prototype, safe=False), seed)
    if n_classes > 2:
        if getattr(classifier, "solver", None) == "liblinear":
            return OneVsRestClassifier(classifier)
        tags = get_tags(classifier).classifier_tags if isinstance(classifier, BaseEstimator) else None
        if tags is not None and not tags.multi_class:
            raise NotApplicable(f"{type(classifier).__name__} handles two classes, not {n_classes}")
    return classifier


def with_posteriors(classifier: Any) -> Any:
    if hasattr(classifier, "predict_proba"):
        return classifier
    warnings.warn(f"{type(classifier).__name__} has no predict_proba: Platt scaling is added", stacklevel=1)
    return CalibratedClassifierCV(classifier)


def checked_distributions(values: Any, shape: tuple[int, ...], what: str) -> np.ndarray:
    """`values` as rows on the simplex. Raises ValueError on anything else, since its error would look like a result."""
    rows = np.asarray(values, dtype=np.float64)
    if rows.shape != shape:
        raise ValueError(f"invalid {what}: shape {rows.shape}, expected {shape}")
    valid = (rows >= -1e-6).all(axis=1) & (np.abs(rows.sum(axis=1) - 1) <= ANSWER_SUM_TOLERANCE)
    if not valid.all():
        example = np.array2string(rows[np.argmin(valid)], precision=4, threshold=12)
        raise ValueError(f"invalid {what} {example}: the entries must be non-negative and sum to 1")
    return rows
