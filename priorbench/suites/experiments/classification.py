"""Fits one classifier on one split, and measures it."""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.utils import _safe_indexing

from priorbench.core.kernels.runtime.threads import thread_limit
from priorbench.core.metrics import reliability_bins
from priorbench.core.sampling.folds import fit_with_units
from priorbench.datasets import make_preprocessor
from priorbench.results import Record
from priorbench.results.measures import Predictions, measured
from priorbench.suites.experiments import adapter
from priorbench.suites.experiments.experiment import Experiment, Output
from priorbench.suites.experiments.grouping import with_group_folds
from priorbench.suites.experiments.split import Split
from priorbench.suites.experiments.timing import interleaved_medians, timed

PROTOCOL = "holdout"
_ZERO_WEIGHT = 1e-6
_MAX_STORED_WEIGHTS = 200_000
_NAMED_WEIGHTS = 30
_MAX_NAMED_SUPPORT = 1000  # on few features, a method that selects may keep them all
_WEIGHT_ARRAYS = {"coef": "coef_", "variance": "coef_sigma2_", "importance": "feature_importances_"}


@dataclass(frozen=True)
class ClassifierRecipe:
    """A classifier, and the one that its fit is timed against, if any."""

    estimator: Any
    timed_against: Any = None

    @property
    def outputs(self) -> list[str]:
        return ["predictions"]

    def run(self, experiment: Experiment) -> Output:
        split = experiment.split
        if split.dataset.is_posteriors:
            raise adapter.NotApplicable("the dataset holds posteriors, not features")
        X_train, X_test, y_train = adapter.private_copy(split.X_train, split.X_test, split.y_train)

        def fit(prototype: Any) -> Any:
            return _fitted(prototype, X_train, y_train, split.units, split)

        model, seconds = timed(lambda: fit(self.estimator))
        metrics = {"fit_seconds": seconds}
        if self.timed_against is not None:
            with thread_limit(1):
                fit(self.timed_against)
                seconds, baseline = interleaved_medians([lambda: fit(self.estimator), lambda: fit(self.timed_against)])
            metrics = {"fit_seconds": seconds, "baseline_fit_seconds": baseline}
        answers = _predict(model, X_test, split)
        arrays = {"test_rows": split.test_rows, "labels": split.y_test, "predicted": answers.predicted}
        splitter = split.setting.splitter
        if splitter.group is not None:
            arrays["test_groups"] = np.asarray(splitter.declared_groups(split.dataset))[split.test_rows]
        if answers.posteriors is not None:
            arrays |= {
                "posteriors": answers.posteriors,
                "reliability": reliability_bins(split.y_test, answers.posteriors),
            }
        elif answers.scores is not None:
            arrays["scores"] = answers.scores
        metrics |= measured(answers, set(self.outputs)) | _score_weights(model, split, arrays)
        details: dict[str, float] = {
            "train_rows": len(y_train),
            "test_rows": len(split.y_test),
            "features": X_train.shape[1],
        }
        details["majority_accuracy"] = _majority_accuracy(split)
        if "support" in arrays and split.dataset.true_coef is None and self.timed_against is None:
            selects = "selected_ids" in arrays
            metrics["selected_accuracy"] = _accuracy_of(arrays["support"], split) if selects else metrics["accuracy"]
            if selects and split.seeds.split == 0:
                arrays |= _fit_on_all_rows(self.estimator, split)
        return Record(values={PROTOCOL: metrics | split.noted_size}, details=details), arrays


def _fitted(prototype: Any, X: Any, y: np.ndarray, units: np.ndarray, split: Split) -> Any:
    classifier = adapter.for_classes(prototype, split.n_classes, split.seeds("classifier"))
    return fit_with_units(with_group_folds(classifier, y, units), X, y, units)


def _majority_accuracy(split: Split) -> float:
    return float(np.mean(split.y_test == split.train_prevalence.argmax()))


def _accuracy_of(support: np.ndarray, split: Split) -> float:
    """The test accuracy of these features alone. One plain classifier judges every method's selection."""
    if not support.any():
        return _majority_accuracy(split)
    X_train, X_test = (_safe_indexing(X, support, axis=1) for X in (split.X_train, split.X_test))
    return float(np.mean(LogisticRegression(max_iter=1000).fit(X_train, split.y_train).predict(X_test) == split.y_test))


def _fit_on_all_rows(prototype: Any, split: Split) -> dict[str, np.ndarray]:
    """The columns of features.csv. With more than two classes, a feature has those of its weightiest class."""
    dataset = split.dataset
    preprocessor = make_preprocessor(dataset, scale=split.setting.scale)
    X, y = adapter.private_copy(preprocessor.fit_transform(dataset.X), dataset.y)
    model = _fitted(prototype, X, y, split.setting.splitter.units(dataset), split)
    columns = {"name": np.asarray(preprocessor.get_feature_names_out(), dtype=str), "selected": _support(model)}
    weights = _weights(model)
    if weights is not None and weights.shape[1] == X.shape[1]:
        at = np.abs(weights).argmax(axis=0), np.arange(X.shape[1])
        columns |= {"weight": weights[at], "class": at[0] + (len(weights) == 1)}
        interval = _interval(model)
        if interval is not None:
            columns["low"], columns["high"] = interval.reshape(*weights.shape, 2)[at].T
        if hasattr(model, "inclusion_probability_"):
            columns["inclusion_probability"] = np.atleast_2d(model.inclusion_probability_)[at]
    if split.n_classes == 2 and hasattr(model, "get_stand_ins"):
        columns["stand_ins"] = _stand_ins(model, X, np.asarray(columns["name"]))
    return {f"all_rows_{name}": np.asarray(column) for name, column in columns.items()}


def _predict(model: Any, X_test: Any, split: Split) -> Predictions:
    y = split.y_test
    shape = (len(split.y_test), split.n_classes)
    predicted = np.asarray(model.predict(X_test))
    posteriors = None
    scores = None
    if predicted.shape != y.shape or not np.isin(predicted, np.arange(split.n_classes)).all():
        raise ValueError("invalid predictions: predict must return one of the training labels for each row")
    if hasattr(model, "predict_proba"):
        posteriors = adapter.checked_distributions(model.predict_proba(X_test), shape, "posteriors").clip(0, 1)
        scores = posteriors
    elif hasattr(model, "decision_function"):
        scores = np.asarray(model.decision_function(X_test))
        if np.isnan(scores).any():
            raise ValueError("invalid scores: decision_function returned NaN")
        scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
        scores = scores if scores.shape == shape else None
    return Predictions(y, predicted.astype(np.int64), posteriors, scores)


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


def _weights(model: Any) -> np.ndarray | None:
    """Classes by features, with one row for two classes."""
    parts = model.estimators_ if isinstance(model, OneVsRestClassifier) else [model]
    return np.vstack([part.coef_ for part in parts]) if all(hasattr(part, "coef_") for part in parts) else None


def _interval(model: Any) -> np.ndarray | None:
    """The bounds of the weights, along a last axis: its own 95% interval, or else about two standard deviations."""
    if hasattr(model, "credible_interval"):
        return np.asarray(model.credible_interval(0.95))
    if hasattr(model, "coef_sigma2_") and hasattr(model, "coef_"):
        reach = 1.959964 * np.sqrt(model.coef_sigma2_)
        return np.stack([model.coef_ - reach, model.coef_ + reach], axis=-1)
    return None


def _selects(model: Any, split: Split) -> bool:
    """Whether its support is a choice. A dense model also gives a constant feature the weight 0."""
    weights = _weights(model)
    if hasattr(model, "get_support") or weights is None:
        return True
    unused = _safe_indexing(split.X_train, np.flatnonzero(~weights.any(axis=0)), axis=1)
    return bool(unused.shape[1] and (unused.max(axis=0) - unused.min(axis=0)).max() > 0)


def _score_weights(model: Any, split: Split, arrays: dict[str, np.ndarray]) -> dict[str, float]:
    support = _support(model)
    if support is None or support.shape != (split.X_train.shape[1],):
        return {}
    metrics = {"n_selected": float(support.sum())}
    arrays["support"] = support
    if _selects(model, split):
        # A vocabulary differs between splits, so selections are compared by the features' hashed names.
        hashes = [hashlib.sha256(str(name).encode()).digest()[:8] for name in split.feature_names[support]]
        arrays["selected_ids"] = np.frombuffer(b"".join(hashes), dtype="<u8")
    if split.n_classes == 2 and len(support) <= _MAX_STORED_WEIGHTS:
        arrays |= {
            name: np.ravel(getattr(model, source)) for name, source in _WEIGHT_ARRAYS.items() if hasattr(model, source)
        }
        if hasattr(model, "elbo_history_"):
            arrays["elbo"] = np.asarray(model.elbo_history_, dtype=np.float64)
        interval = _interval(model)
        if interval is not None:
            arrays["interval"] = interval.reshape(-1, 2)
        if hasattr(model, "get_stand_ins"):
            arrays["stand_ins"] = _stand_ins(model, split.X_train, split.feature_names)
    arrays |= _names_to_show(arrays, split)
    if "importance" in arrays:
        metrics["n_top_fifth"] = float(np.sum(arrays["importance"] > np.percentile(arrays["importance"], 80)))
    if split.dataset.true_coef is not None:
        arrays["true_coef"] = split.true_coef
        metrics |= _score_recovery(split.true_coef, support, arrays.get("interval"))
    return metrics


def _names_to_show(arrays: dict[str, np.ndarray], split: Split) -> dict[str, np.ndarray]:
    """The names of the selected and the weightiest features. A whole vocabulary would outweigh the record."""
    shown = arrays["support"] & ("selected_ids" in arrays or len(arrays["support"]) <= _MAX_NAMED_SUPPORT)
    for weights in (arrays[name] for name in ("coef", "importance") if name in arrays):
        if weights.shape == shown.shape:
            shown[np.argsort(-np.abs(weights), kind="stable")[:_NAMED_WEIGHTS]] = True
    return {"named": np.flatnonzero(shown), "names": np.array([str(name) for name in split.feature_names[shown]], str)}


def _stand_ins(model: Any, X: Any, names: np.ndarray) -> np.ndarray:
    """Pairs of names: a selected feature, and one of its closest near-copies."""
    found = model.get_stand_ins(X)
    pairs = [(feature, copy) for feature, copies in found.items() for copy in list(copies)[:_NAMED_WEIGHTS]]
    return names[np.array(pairs, dtype=np.intp).reshape(-1, 2)].astype(str)


def _score_recovery(truth: np.ndarray, support: np.ndarray, interval: np.ndarray | None) -> dict[str, float]:
    relevant = truth != 0
    metrics = {"n_false_selected": float(np.sum(support & ~relevant))}
    if relevant.any():
        metrics["support_f1"] = 2 * np.sum(support & relevant) / (support.sum() + relevant.sum())
        if interval is not None:
            metrics["weight_coverage"] = np.mean(((interval[:, 0] <= truth) & (truth <= interval[:, 1]))[relevant])
    return metrics
