"""Fits one classifier on one split, and measures it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.utils import _safe_indexing

from priorbench.core.kernels.runtime.threads import thread_limit
from priorbench.core.metrics import reliability_bins
from priorbench.core.sampling.folds import fit_with_units
from priorbench.datasets import make_preprocessor
from priorbench.datasets.gaps import Gaps
from priorbench.results import Record
from priorbench.results.measures import Predictions, measured
from priorbench.suites.experiments import adapter
from priorbench.suites.experiments.adjusting import adjusted, covariate_columns, own_covariates
from priorbench.suites.experiments.experiment import Experiment, Output
from priorbench.suites.experiments.features import feature_columns, score_features
from priorbench.suites.experiments.grouping import with_group_folds
from priorbench.suites.experiments.split import Split
from priorbench.suites.experiments.timing import interleaved_medians, timed

PROTOCOL = "holdout"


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
            return _fitted(prototype, X_train, y_train, split.kept_whole, split, lambda: split.feature_names)

        model, seconds = timed(lambda: fit(self.estimator))
        metrics = {"fit_seconds": seconds}
        if self.timed_against is not None:
            with thread_limit(1):
                fit(self.timed_against)
                seconds, baseline = interleaved_medians([lambda: fit(self.estimator), lambda: fit(self.timed_against)])
            metrics = {"fit_seconds": seconds, "baseline_fit_seconds": baseline}
        answers = Predictions(split.y_test, *_predict(model, X_test, split.n_classes))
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
        covariates = _covariates(model, split, lambda: split.feature_names)
        metrics |= measured(answers, set(self.outputs)) | score_features(model, split, covariates, arrays)
        details: dict[str, float] = {
            "train_rows": len(y_train),
            "test_rows": len(split.y_test),
            "features": X_train.shape[1],
        }
        details["majority_accuracy"] = _majority_accuracy(split)
        lists_features = "support" in arrays and split.dataset.true_coef is None and self.timed_against is None
        selects = lists_features and "selected_ids" in arrays
        if lists_features:
            kept = np.union1d(np.flatnonzero(arrays["support"]), covariates)
            metrics["selected_accuracy"] = _accuracy_of(kept, split) if selects else metrics["accuracy"]
        if split.seeds.split == 0 and (selects or split.data.new_rows is not None):
            arrays |= _fit_on_all_rows(self.estimator, split, selects)
        if "new_ids" in arrays:
            details["new_rows"] = len(arrays["new_ids"])
        return Record(values={PROTOCOL: metrics | split.noted_size}, details=details), arrays


def _fitted(
    prototype: Any, X: Any, y: np.ndarray, units: np.ndarray, split: Split, names: Callable[[], np.ndarray]
) -> Any:
    """`names` gives those of the columns of X, which take time to make and are seldom needed."""
    classifier = adapter.for_classes(prototype, split.n_classes, split.seeds("classifier"))
    if split.data.covariates or own_covariates(classifier):
        classifier = adjusted(classifier, split.dataset, split.data.covariates, names())
    return fit_with_units(with_group_folds(classifier, y, units), X, y, units)


def _covariates(model: Any, split: Split, names: Callable[[], np.ndarray]) -> np.ndarray:
    """The columns that the model was adjusted for, or would have been if it could."""
    own = own_covariates(model)
    if own or not split.data.covariates:
        return np.array(own or [], dtype=np.intp)
    return covariate_columns(split.dataset, split.data.covariates, names())


def _majority_accuracy(split: Split) -> float:
    return float(np.mean(split.y_test == split.train_prevalence.argmax()))


def _accuracy_of(columns: np.ndarray, split: Split) -> float:
    """The test accuracy of these features alone. One plain classifier judges every method's selection."""
    if not len(columns):
        return _majority_accuracy(split)
    X_train, X_test = (_safe_indexing(X, columns, axis=1) for X in (split.X_train, split.X_test))
    return float(np.mean(LogisticRegression(max_iter=1000).fit(X_train, split.y_train).predict(X_test) == split.y_test))


def _fit_on_all_rows(prototype: Any, split: Split, selects: bool) -> dict[str, np.ndarray]:
    """The content of features.csv if the classifier `selects`, and of predictions.csv if there are new rows."""
    dataset = split.dataset
    preprocessor = make_preprocessor(dataset, scale=split.setting.scale)
    X, y = adapter.private_copy(preprocessor.fit_transform(dataset.X), dataset.y)
    names = np.asarray(preprocessor.get_feature_names_out(), dtype=object)
    model = _fitted(prototype, X, y, split.setting.splitter.kept_whole(dataset), split, lambda: names)
    columns = feature_columns(model, X, names, _covariates(model, split, lambda: names)) if selects else {}
    arrays = {f"all_rows_{name}": column for name, column in columns.items()}
    new = split.data.new_rows
    if new is not None:
        predicted, posteriors, _ = _predict(model, preprocessor.transform(Gaps(dataset).filled(new.X)), split.n_classes)
        arrays |= {"new_id_name": np.array(new.id_name), "new_ids": new.ids, "new_predicted": predicted}
        if posteriors is not None:
            arrays["new_posteriors"] = posteriors
    return arrays


def _predict(model: Any, X_test: Any, n_classes: int) -> tuple[np.ndarray, np.ndarray | None, np.ndarray | None]:
    """The rows' classes, and their posteriors and scores if the model gives any."""
    shape = (X_test.shape[0], n_classes)
    predicted = np.asarray(model.predict(X_test))
    posteriors = None
    scores = None
    if predicted.shape != shape[:1] or not np.isin(predicted, np.arange(n_classes)).all():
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
    return predicted.astype(np.int64), posteriors, scores
