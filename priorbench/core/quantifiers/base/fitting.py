"""Chooses and checks the classifier that a quantifier fits or is given."""

import warnings
from typing import Any

from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import NotFittedError

from priorbench.core.quantifiers.base.quapy_import import quapy
from priorbench.core.quantifiers.base.validation import DEFAULT_FOLDS
from priorbench.errors import InputError


class ClassifierAttribute:
    """Lets `classifier` be both what QuaPy expects, the fitted classifier, and what scikit-learn does, the argument.

    It reads as the fitted classifier from a fit until it is set again. The argument stays in the instance's `__dict__`.
    """

    def __get__(self, quantifier: Any, owner: type | None = None) -> Any:
        if quantifier is None:
            return None  # a dataclass takes this as the field's default
        shows_fitted = not quantifier._is_replaced and hasattr(quantifier.classifier_, "fit")
        return quantifier.classifier_ if shows_fitted else vars(quantifier).get("classifier")

    def __set__(self, quantifier: Any, classifier: Any) -> None:
        vars(quantifier)["classifier"] = classifier
        if quantifier.classifier_ is not None:
            quantifier._is_replaced = True


def unfitted(given: Any, method: str) -> Any:
    """Return the classifier to fit, which has the `method` that gives its outputs."""
    classifier = quapy.environ["DEFAULT_CLS"] if given is None else given
    if isinstance(classifier, type) or not hasattr(classifier, "fit"):
        raise InputError(f"classifier must be an estimator such as LogisticRegression(), not {classifier!r:.80}")
    if hasattr(classifier, method):
        return classifier
    name = type(classifier).__name__
    warnings.warn(f"{name} has no predict_proba, so it is wrapped in CalibratedClassifierCV", stacklevel=4)
    return CalibratedClassifierCV(classifier, cv=DEFAULT_FOLDS)


def prefitted(given: Any, method: str) -> Any:
    """Return the classifier that was given, if it is fitted and has the `method` that gives its outputs."""
    if not hasattr(given, "classes_"):
        raise NotFittedError("fit_classifier=False needs a fitted classifier, one that has classes_; fit it first")
    if not hasattr(given, method):
        raise InputError(
            f"{type(given).__name__} has no {method}; wrap it in CalibratedClassifierCV, or set fit_classifier=True"
        )
    return given
