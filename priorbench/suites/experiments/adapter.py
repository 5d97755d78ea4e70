"""All that must be guessed about other packages' estimators, and about users' subclasses of ours."""

import copy
import inspect
import warnings
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.utils import get_tags

from priorbench.common.tolerances import ANSWER_SUM_TOLERANCE
from priorbench.core.folds import Fold
from priorbench.core.precomputed import PrecomputedPosteriors
from priorbench.core.traits import Traits
from priorbench.datasets import Dataset, take_rows

_LIBRARIES = ("quapy", "priorbench")


class NotApplicable(Exception):
    """The method is not meant for this dataset, which is no failure."""


def _inherits(estimator: Any, class_name: str) -> bool:
    """isinstance, without the seconds that importing QuaPy takes."""
    return any(base.__name__ == class_name for base in type(estimator).__mro__)


def _package(code: Any) -> str:
    return str(getattr(code, "__module__", "")).partition(".")[0]


def is_quantifier(estimator: Any) -> bool:
    return _inherits(estimator, "BaseQuantifier")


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


def is_ours(estimator: Any) -> bool:
    return _package(type(estimator)) == "priorbench"


def keep_groups_whole(quantifier: Any, folds: Callable[[int], list[Fold]]) -> None:
    """Give a quantifier that makes its own validation rows these folds, or warn where it cannot take them."""
    if is_ours(quantifier) and hasattr(quantifier, "binary_quantifier"):
        quantifier.binary_quantifier = quantifier._prototype()
        quantifier = quantifier.binary_quantifier
    val_split = getattr(quantifier, "val_split", None)
    if val_split is None:
        return
    if is_ours(quantifier) and isinstance(val_split, int):
        quantifier.val_split = folds(val_split)
    else:
        warnings.warn(
            f"{type(quantifier).__name__} makes its own validation split, which does not keep groups whole; "
            "remove val_split to use the suite's folds",
            stacklevel=1,
        )


def needs_validation(quantifier: Any) -> bool:
    """Only our own classes are trusted to say that their estimates need no validation rows."""
    return not is_ours(quantifier) or quantifier._needs_validation()


def may_hold_out(quantifier: Any) -> bool:
    """Whether it may validate a classifier on a part of the rows that it is fitted on."""
    return needs_validation(quantifier) and not _inherits(quantifier, "FeatureQuantifier")


def traits_of(quantifier: Any) -> Traits:
    """A subclass with its own way from features to predictions must see the features."""
    declared = getattr(quantifier, "traits", None)
    traits = declared if isinstance(declared, Traits) else Traits(two_classes=_inherits(quantifier, "BinaryQuantifier"))
    steps = (getattr(type(quantifier), step, None) for step in ("fit", "classifier_fit_predict", "classify", "predict"))
    is_usual = all(_package(step) in _LIBRARIES for step in steps) and hasattr(quantifier, "val_split")
    return traits if is_usual else traits._replace(needs="features")


def needs_order(*estimators: Any) -> bool:
    """Whether one of them, or an estimator inside one, takes the classes for ordered."""
    inner = [part for one in estimators if hasattr(one, "get_params") for part in one.get_params().values()]
    return any(getattr(one, "needs_order", False) is True for one in (*estimators, *inner))


def brings_fitted_parts(quantifier: Any) -> bool:
    return getattr(quantifier, "fit_classifier", True) is False or isinstance(
        getattr(quantifier, "val_split", 0), tuple
    )


def shares_folds(quantifier: Any) -> bool:
    """Whether an object as a caller built it can work from the suite's cross-validated posteriors."""
    return traits_of(quantifier).needs == "predictions" and quantifier.val_split in (None, 5)


def check_parameters(estimator: Any) -> None:
    if hasattr(estimator, "_parameter_constraints"):
        estimator._validate_params()
    if _inherits(estimator, "AggregativeQuantifier"):
        estimator._check_init_parameters()


def private_copy(estimator: Any, *arrays: Any) -> tuple[Any, ...]:
    """Arrays that `estimator` may overwrite without harm to the next task."""
    return arrays if is_ours(estimator) else copy.deepcopy(arrays)


def with_seed(estimator: Any, seed: int) -> Any:
    """Set every random_state that is still None, also inside a pipeline."""
    params = estimator.get_params() if hasattr(estimator, "get_params") else {}
    unset = [key for key, value in params.items() if key.split("__")[-1] == "random_state" and value is None]
    if unset:
        estimator.set_params(**dict.fromkeys(unset, seed))
    return estimator


def with_order(quantifier: Any, dataset: Dataset) -> Any:
    """Say what the class codes mean to one of ours that takes an `order`, since it would take any numbers for one."""
    if _inherits(quantifier, "Ordered") and quantifier.order is not False:
        if quantifier.order is not None:
            codes = {name: code for code, name in enumerate(dataset.classes)}
            quantifier.order = [codes.get(str(name), name) for name in quantifier.order]
        elif not dataset.is_ordered:
            quantifier.order = False
    return quantifier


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


@dataclass(frozen=True)
class Fitted:
    """Any fitted quantifier as the runner calls it: `prepare` once for a pool, then `estimate` on bags of its rows."""

    quantifier: Any
    prepare: Callable[[Any], Any]
    estimate: Callable[[Any, np.ndarray], Any]
    offers: tuple[str, ...] = ()

    def details(self) -> dict[str, str]:
        found = {"calib": getattr(self.quantifier, "calib", None), "choice": getattr(self.quantifier, "choice_", None)}
        return {key: str(value) for key, value in found.items() if value}

    def calibrate(self, posteriors: np.ndarray) -> np.ndarray:
        return getattr(self.quantifier, "calibrate", np.asarray)(posteriors)


def fit_on_posteriors(quantifier: Any, posteriors: np.ndarray, labels: np.ndarray, **more: Any) -> Fitted:
    """Fit an aggregative quantifier's correction alone. Its pools are posteriors too. `more` is for ours."""
    classes = np.arange(posteriors.shape[1])
    if hasattr(quantifier, "fit_posteriors"):
        return _aggregating(quantifier.fit_posteriors(posteriors, labels, classes, **more), lambda given: given)
    # QuaPy's methods that need no validation rows warn when they are given some.
    needs_rows = getattr(quantifier, "calib", None) or not getattr(quantifier, "exact_train_prev", True)
    uses_rows = quantifier.val_split is not None and getattr(quantifier, "tau", None) is None
    quantifier.classifier = PrecomputedPosteriors(classes).fit(posteriors, labels)
    quantifier.fit_classifier = False
    quantifier.val_split = (posteriors, labels) if needs_rows or uses_rows else None
    quantifier.fit(posteriors, labels)
    return _aggregating(quantifier, quantifier.classify)


def fit_on_labels(quantifier: Any, labels: np.ndarray, n_classes: int) -> Fitted:
    """Fit a quantifier that needs no validation rows. Its pools are posteriors."""
    quantifier.classifier = PrecomputedPosteriors(np.arange(n_classes))
    quantifier.val_split = None
    unread = np.broadcast_to(1 / n_classes, (len(labels), n_classes))
    return _aggregating(quantifier.fit(unread, labels), lambda given: given)


def fit_on_features(quantifier: Any, X: Any, y: np.ndarray, *, are_posteriors: bool) -> Fitted:
    if are_posteriors and hasattr(quantifier, "classifier"):
        quantifier.classifier = PrecomputedPosteriors(np.arange(X.shape[1]))
    quantifier.fit(X, y)
    return as_fitted(quantifier)


def as_fitted(quantifier: Any) -> Fitted:
    """A quantifier that has been fitted. Its pools are what its `predict` takes."""
    # The pool is classified once only where predict is known to be aggregate after classify.
    if _inherits(quantifier, "AggregativeQuantifier") and _package(quantifier.predict) in _LIBRARIES:
        return _aggregating(quantifier, quantifier.classify)
    return Fitted(quantifier, lambda X: X, lambda X, bags: [quantifier.predict(take_rows(X, bag)) for bag in bags])


def _aggregating(quantifier: Any, classify: Callable[[Any], Any]) -> Fitted:
    """All bags in one call, unless that would pass by a subclass's own `aggregate`."""
    offers = traits_of(quantifier).offers
    if hasattr(quantifier, "aggregate_bags") and _package(quantifier.aggregate) == "priorbench":
        return Fitted(quantifier, lambda X: quantifier.prepare(classify(X)), quantifier.aggregate_bags, offers)
    offers = tuple(offer for offer in offers if offer == "intervals")
    return Fitted(
        quantifier, quantifier.classify, lambda pool, bags: [quantifier.aggregate(pool[b]) for b in bags], offers
    )
