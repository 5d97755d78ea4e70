"""Fits one classifier on one split, and measures it."""

import hashlib
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.utils import get_tags

from priorbench.core.metrics import calibration_error
from priorbench.results import Record
from priorbench.suites.splitting import Split, with_seed
from priorbench.suites.tasks import NotApplicable, Output
from priorbench.suites.timing import interleaved_medians, timed

PROTOCOL = "holdout"
_RELIABILITY_BINS = 10
_ZERO_WEIGHT = 1e-6
_MAX_STORED_WEIGHTS = 200_000
_WEIGHT_ARRAYS = {"coef": "coef_", "variance": "coef_sigma2_", "importance": "feature_importances_"}


def for_classes(prototype: Any, split: Split) -> Any:
    """A seeded copy that can take the split's classes."""
    classifier = with_seed(clone(prototype, safe=False), split.setting.seed_for("classifier"))
    if split.n_classes > 2:
        if getattr(classifier, "solver", None) == "liblinear":
            return OneVsRestClassifier(classifier)
        tags = get_tags(classifier).classifier_tags if isinstance(classifier, BaseEstimator) else None
        if tags is not None and not tags.multi_class:
            raise NotApplicable(f"{type(classifier).__name__} handles two classes, not {split.n_classes}")
    return classifier


def checked_distributions(values: Any, shape: tuple[int, ...], what: str) -> np.ndarray:
    """`values` as rows on the simplex. Raises ValueError on anything else, since its error would look like a result."""
    rows = np.asarray(values, dtype=np.float64)
    if rows.shape != shape:
        raise ValueError(f"invalid {what}: shape {rows.shape}, expected {shape}")
    flat = rows.reshape(-1, shape[-1])
    valid = (flat >= -1e-6).all(axis=1) & (np.abs(flat.sum(axis=1) - 1) <= 1e-3)
    if not valid.all():
        example = np.array2string(flat[np.argmin(valid)], precision=4, threshold=12)
        raise ValueError(f"invalid {what} {example}: the entries must be non-negative and sum to 1")
    return rows


def reliability_bins(posteriors: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """For each bin of confidence: its rows, their summed confidence, and how many are classified right."""
    confidence = posteriors.max(axis=1)
    bins = np.minimum((confidence * _RELIABILITY_BINS).astype(int), _RELIABILITY_BINS - 1)
    weights = (np.ones(len(labels)), confidence, posteriors.argmax(axis=1) == labels)
    return np.column_stack([np.bincount(bins, weight, _RELIABILITY_BINS) for weight in weights])


def run_classifier(prototype: Any, split: Split, timed_against: Any = None) -> Output:
    if split.dataset.is_posteriors:
        raise NotApplicable("the dataset holds posteriors, not features")
    X_train, X_test, y_train, _ = split.private_copy(prototype)

    def fit(what: Any) -> Any:
        classifier = for_classes(what, split)
        classifier.fit(X_train, y_train)
        return classifier

    model, seconds = timed(lambda: fit(prototype))
    metrics = {"fit_seconds": seconds}
    if timed_against is not None:
        fit(timed_against)
        seconds, baseline = interleaved_medians([lambda: fit(prototype), lambda: fit(timed_against)])
        metrics = {"fit_seconds": seconds, "baseline_fit_seconds": baseline}
    arrays = {"test_rows": split.test_rows, "labels": split.y_test}
    metrics |= _score_predictions(model, X_test, split, arrays)
    metrics |= _score_weights(model, split, arrays)
    details = {"train_rows": len(y_train), "test_rows": len(split.y_test), "features": X_train.shape[1]}
    return Record(values={PROTOCOL: metrics}, details=details), arrays


def _score_predictions(model: Any, X_test: Any, split: Split, arrays: dict[str, np.ndarray]) -> dict[str, float]:
    y, classes = split.y_test, np.arange(split.n_classes)
    predicted = np.asarray(model.predict(X_test))
    if predicted.shape != y.shape or not np.isin(predicted, classes).all():
        raise ValueError("invalid predictions: predict must return one of the training labels for each row")
    arrays["predicted"] = predicted.astype(np.int64)
    metrics = {"accuracy": float(np.mean(predicted == y))}
    if hasattr(model, "predict_proba"):
        scores = checked_distributions(model.predict_proba(X_test), (len(y), len(classes)), "posteriors").clip(0, 1)
        arrays |= {"posteriors": scores, "reliability": reliability_bins(scores, y)}
        metrics["log_loss"] = log_loss(y, scores / scores.sum(axis=1, keepdims=True), labels=classes)
        metrics["calibration_error"] = calibration_error(y, scores)
    elif hasattr(model, "decision_function"):
        scores = np.asarray(model.decision_function(X_test))
        scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
    else:
        return metrics
    present = np.unique(y)
    if len(present) > 1 and scores.shape[1] == len(classes):
        scored = present[1:] if len(classes) == 2 else present
        metrics["auc"] = float(np.mean([roc_auc_score(y == k, scores[:, k]) for k in scored]))
    return metrics


def _support(model: Any) -> np.ndarray | None:
    """The features that the model keeps, or None when it has no such notion."""
    if isinstance(model, OneVsRestClassifier):
        parts = [part for part in map(_support, model.estimators_) if part is not None]
        return np.any(parts, axis=0) if parts else None
    if hasattr(model, "get_support"):
        return np.asarray(model.get_support())
    if hasattr(model, "coef_"):
        return (np.abs(np.atleast_2d(model.coef_)) > _ZERO_WEIGHT).any(axis=0)
    return None


def _score_weights(model: Any, split: Split, arrays: dict[str, np.ndarray]) -> dict[str, float]:
    support = _support(model)
    if support is None or support.shape != (split.X_train.shape[1],):
        return {}
    metrics = {"n_selected": float(support.sum())}
    arrays["support"] = support
    if not support.all():
        # A vocabulary differs between splits, so selections are compared by the features' hashed names.
        hashes = [hashlib.sha256(str(name).encode()).digest()[:8] for name in split.feature_names[support]]
        arrays["selected_ids"] = np.frombuffer(b"".join(hashes), dtype="<u8")
    if split.n_classes == 2 and len(support) <= _MAX_STORED_WEIGHTS:
        arrays |= {
            name: np.ravel(getattr(model, source)) for name, source in _WEIGHT_ARRAYS.items() if hasattr(model, source)
        }
        if hasattr(model, "elbo_history_"):
            arrays["elbo"] = np.asarray(model.elbo_history_, dtype=np.float64)
        if hasattr(model, "credible_interval"):
            arrays["interval"] = model.credible_interval(0.95)
        elif "variance" in arrays and "coef" in arrays:
            arrays["interval"] = arrays["coef"][:, None] + np.outer(np.sqrt(arrays["variance"]), [-1.959964, 1.959964])
    if "importance" in arrays:
        metrics["n_top_fifth"] = float(np.sum(arrays["importance"] > np.percentile(arrays["importance"], 80)))
    if split.dataset.true_coef is not None:
        arrays["true_coef"] = split.true_coef
        metrics |= _score_recovery(split.true_coef, support, arrays.get("interval"))
    return metrics


def _score_recovery(truth: np.ndarray, support: np.ndarray, interval: np.ndarray | None) -> dict[str, float]:
    relevant = truth != 0
    metrics = {"n_false_selected": float(np.sum(support & ~relevant))}
    if relevant.any():
        metrics["support_f1"] = 2 * np.sum(support & relevant) / (support.sum() + relevant.sum())
        if interval is not None:
            metrics["weight_coverage"] = np.mean(((interval[:, 0] <= truth) & (truth <= interval[:, 1]))[relevant])
    return metrics
