"""The half of every quantifier that fits: its classifier, its validation rows and its arguments."""

import copy
import warnings
from abc import abstractmethod
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import NotFittedError

from priorbench.common.wording import name_classes
from priorbench.core.folds import is_pairwise
from priorbench.core.precomputed import PrecomputedPosteriors
from priorbench.core.quantifiers.classifier_attribute import ClassifierAttribute
from priorbench.core.quantifiers.feature_cuts import FeatureCuts
from priorbench.core.quantifiers.held_out import (
    DEFAULT_FOLDS,
    check_val_split,
    cross_validate,
    fit_and_predict,
    is_pair,
)
from priorbench.core.quantifiers.inputs import (
    as_labels,
    check_flag,
    check_present,
    class_columns,
)
from priorbench.core.quapy_import import import_quapy
from priorbench.core.traits import Traits
from priorbench.errors import InputError

quapy = import_quapy()

from quapy.method import aggregative  # noqa: E402 (the first import of QuaPy must be the guarded one)


class Fitting(aggregative.AggregativeQuantifier):
    """Fits the classifier and passes its validation predictions to `_fit_correction`. `Quantifier` builds on it."""

    classifier: Any = ClassifierAttribute()
    # For subclasses that do not take these arguments.
    val_split: Any = None
    n_jobs: int | None = None
    random_state: Any = None
    traits = Traits()
    train_prevalence_: np.ndarray
    validation_posteriors_: Any
    validation_labels_: Any

    def __init__(self, classifier: Any = None, fit_classifier: bool = True) -> None:
        self.classifier = classifier
        self.fit_classifier = fit_classifier

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        if vars(cls).get("classifier", ...) is None:  # a dataclass field, which would hide the descriptor
            cls.classifier = ClassifierAttribute()

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Fit the classifier to rows `X` and labels `y`, unless `fit_classifier` is False, and then the correction."""
        return self.aggregation_fit(*self.classifier_fit_predict(X, y))

    def fit_posteriors(
        self, posteriors: ArrayLike, labels: ArrayLike, classes: ArrayLike | None = None, *, features: Any = None
    ) -> Self:
        """Fit only the correction, on validation posteriors. `predict` then takes posteriors in place of features.

        Parameters
        ----------
        posteriors : array-like of shape (n_rows, n_classes)
            The posteriors of rows that their classifier was not trained on.
        labels : array-like of shape (n_rows,)
            The labels of those rows.
        classes : array-like of shape (n_classes,) or None, default=None
            The class of each column. None means the sorted labels.
        features : array-like or None, default=None
            The features of those rows, which only the shift test uses.
        """
        labels = check_present(labels, "validation")
        self._adopt(PrecomputedPosteriors(classes).fit(posteriors, labels), labels, "validation")
        self._keep_cuts(features, labels, are_features=True)
        return self.aggregation_fit(self.classify(posteriors), labels)

    def classifier_fit_predict(self, X: Any, y: ArrayLike) -> tuple[Any, np.ndarray | None]:
        """Do the first half of `fit`: fit the classifier to the rows `X` and labels `y`.

        Returns the validation predictions and their labels, or (None, None) if there is no validation data.
        """
        self._check_init_parameters()
        y = check_present(y, "training")
        split = self._validation_split()
        method = self._classifier_method()
        if self.fit_classifier:
            if split is None and self._needs_validation():
                raise self._no_validation_error()
            classifier = self._unfitted()
            fitted, predictions, labels = fit_and_predict(
                classifier, method, X, y, split, self.random_state, self._jobs()
            )
        else:
            fitted = self._prefitted()
            X_held, y_held = split if is_pair(split) else (X, y)
            predictions = getattr(fitted, method)(X_held)
            labels = as_labels(y_held, "validation")
        self._adopt(fitted, y, "training")
        if predictions is None:
            self._training = classifier, X, y
        else:
            self._keep_cuts(X, y)
        return predictions, labels

    def aggregation_fit(self, classif_predictions: Any, labels: ArrayLike | None) -> Self:
        """Do the second half of `fit`: learn the correction from validation `classif_predictions` and `labels`."""
        self._check_init_parameters()
        if "classifier_" not in vars(self):
            if self.fit_classifier or labels is None:
                raise NotFittedError(f"this {type(self).__name__} has no fitted classifier yet; call fit")
            self._adopt(self._prefitted(), labels, "validation")
        self.__dict__.pop("_fit", None)  # a fit that fails must not leave half of the previous one in use
        self.__dict__.pop("_derived", None)
        # GridSearchQ fits the classifier before it sets the arguments that call for validation rows.
        if (classif_predictions is None or labels is None) and self._needs_validation():
            classif_predictions, labels = self._cross_validate(self._no_validation_error())
        if classif_predictions is None or labels is None:
            predictions = labels = columns = None
        else:
            predictions = np.array(classif_predictions)
            labels = np.array(check_present(labels, "validation"))
            columns = class_columns(labels, self.classes_, "validation")
            if predictions.shape[:1] != labels.shape:
                raise InputError(
                    f"there are {len(labels)} validation labels for predictions of shape {predictions.shape}"
                )
        self._fit_validation(predictions, columns)
        self.validation_posteriors_ = predictions
        self.validation_labels_ = labels
        self._fit = object()
        return self

    def classify(self, X: Any) -> np.ndarray:
        """Return the classifier's uncalibrated output for the rows `X`, in the form that `aggregate` takes."""
        if "classifier_" not in vars(self):
            raise self._not_fitted_error()
        return getattr(self.classifier_, self._classifier_method())(X)

    @property
    def train_prevalence(self) -> np.ndarray:
        """QuaPy's name for `train_prevalence_`, the source prior of a quantifier that has one."""
        return self.train_prevalence_

    @property
    def classes_(self) -> np.ndarray:
        if "classifier_" in vars(self):
            return self._classes
        if self.fit_classifier:
            raise self._not_fitted_error()
        return np.asarray(self._prefitted().classes_)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the arguments as they were given, with those of `classifier` if `deep`."""
        unfitted = copy.copy(self)
        unfitted.__dict__.pop("classifier_", None)
        return super(Fitting, unfitted).get_params(deep)

    def set_params(self, **params: Any) -> Self:
        """Set `params` as scikit-learn does. Names such as `classifier__C` also reach the default classifier."""
        sets_nested = any(key.startswith("classifier__") for key in params)
        if sets_nested and params.get("classifier", self._given) is None:
            params["classifier"] = clone(quapy.environ["DEFAULT_CLS"])
        return super().set_params(**params)

    def __sklearn_clone__(self) -> Self:
        shared = {"val_split"} if self.fit_classifier else {"val_split", "classifier"}
        params = self.get_params(deep=False)
        copies = {name: value if name in shared else clone(value, safe=False) for name, value in params.items()}
        return type(self)(**copies)

    def __getstate__(self) -> dict[str, Any]:
        """A fitted quantifier is stored without its training rows, and without what it can work out again."""
        left_out = ("_training", "_derived") if "_fit" in vars(self) else ()
        return {name: value for name, value in super().__getstate__().items() if name not in left_out}

    def __sklearn_is_fitted__(self) -> bool:
        return "_fit" in vars(self)

    def _check_init_parameters(self) -> None:
        check_flag("fit_classifier", self.fit_classifier)
        check_val_split(self.val_split, self.fit_classifier)

    def _needs_validation(self) -> bool:
        return True

    def _validation_split(self) -> Any:
        return self.val_split

    @abstractmethod
    def _fit_validation(self, predictions: np.ndarray | None, labels: np.ndarray | None) -> None:
        """Check the validation predictions and pass them to `_fit_correction`."""

    def _fit_correction(self, validation: Any, labels: Any) -> None:
        """Learn from the checked validation predictions and their labels' columns; both None if there are none."""

    def _once(self, key: Any, make: Callable[[], Any]) -> Any:
        """Return what `make` derives from this fit, and keep it until the next."""
        derived = self.__dict__.setdefault("_derived", {})
        if key not in derived:
            derived[key] = make()
        return derived[key]

    def _validation_columns(self, purpose: str) -> np.ndarray:
        """Return the validation labels as columns. A fit that needed no validation rows is cross-validated now."""
        if self.validation_labels_ is None:
            lack = InputError(f"{purpose} needs validation rows, but this fit has none; fit again with val_split=5")
            self.validation_posteriors_, self.validation_labels_ = self._cross_validate(lack)
        return class_columns(self.validation_labels_, self._classes, "validation")

    def _cross_validate(self, otherwise: InputError) -> tuple[Any, np.ndarray]:
        if "_training" not in vars(self):
            raise otherwise
        classifier, X, y = self._training
        self._keep_cuts(X, y)
        return cross_validate(classifier, self.classifier_, self._classifier_method(), X, y, self._jobs()), y

    def _jobs(self) -> int | None:
        return quapy.environ["N_JOBS"] if self.n_jobs is None else self.n_jobs

    @property
    def _given(self) -> Any:
        """The argument `classifier`."""
        return vars(self).get("classifier")

    def _unfitted(self) -> Any:
        classifier = quapy.environ["DEFAULT_CLS"] if self._given is None else self._given
        if isinstance(classifier, type) or not hasattr(classifier, "fit"):
            raise InputError(f"classifier must be an estimator such as LogisticRegression(), not {classifier!r:.80}")
        if hasattr(classifier, self._classifier_method()):
            return classifier
        name = type(classifier).__name__
        warnings.warn(f"{name} has no predict_proba, so it is wrapped in CalibratedClassifierCV", stacklevel=4)
        return CalibratedClassifierCV(classifier, cv=DEFAULT_FOLDS)

    def _prefitted(self) -> Any:
        if not hasattr(self._given, "classes_"):
            raise NotFittedError("fit_classifier=False needs a fitted classifier, one that has classes_; fit it first")
        if not hasattr(self._given, self._classifier_method()):
            raise InputError(
                f"{type(self._given).__name__} has no {self._classifier_method()}; wrap it in "
                "CalibratedClassifierCV, or set fit_classifier=True"
            )
        return self._given

    def _adopt(self, fitted: Any, y: ArrayLike, role: str) -> None:
        """Take `fitted` as the classifier, record the prevalence of the labels `y`, and forget any earlier fit."""
        classes = np.array(fitted.classes_)
        counts = np.bincount(class_columns(y, classes, role), minlength=len(classes))
        for name in ("_fit", "_feature_cuts", "_training", "_is_replaced"):
            self.__dict__.pop(name, None)
        self.classifier_ = fitted
        self._classes = classes
        self._label_prevalence = counts / counts.sum()

    def _keep_cuts(self, X: Any, y: ArrayLike, *, are_features: bool = False) -> None:
        reads_features = not (isinstance(self.classifier_, PrecomputedPosteriors) or is_pairwise(self.classifier_))
        if X is not None and (are_features or reads_features) and "shift_test" in self.traits.offers:
            self._feature_cuts = FeatureCuts.of(X, class_columns(y, self._classes, "training"), len(self._classes))

    def _require_every_class(self, labels: np.ndarray) -> None:
        absent = self._absent_classes(labels)
        if absent:
            name = type(self).__name__
            raise InputError(f"{name} needs validation rows of every class, but has none of {name_classes(absent)}")

    def _absent_classes(self, labels: np.ndarray) -> list:
        return self._classes[np.bincount(labels, minlength=len(self._classes)) == 0].tolist()

    def _require_fit(self) -> None:
        if "_fit" not in self.__dict__:
            raise self._not_fitted_error()

    def _not_fitted_error(self) -> NotFittedError:
        return NotFittedError(f"this {type(self).__name__} is not fitted yet; call fit")

    def _no_validation_error(self) -> InputError:
        return InputError(
            f"with these settings {type(self).__name__} needs validation predictions, but there are none; set "
            "val_split to a number of folds, a fraction or a pair (X, y), not None"
        )
