"""The base class of all quantifiers: its public calls, and the hooks that a method fills in."""

import copy
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.metaestimators import available_if

from priorbench.common.bag_errors import each_bag
from priorbench.common.wording import name_classes
from priorbench.core.classifiers.precomputed import PrecomputedPosteriors
from priorbench.core.quantifiers.base.fitting import ClassifierAttribute, prefitted, unfitted
from priorbench.core.quantifiers.base.inputs import (
    check_bags,
    check_flag,
    check_present,
    class_columns,
    is_number,
    whole_bag,
)
from priorbench.core.quantifiers.base.quapy_import import aggregative, quapy
from priorbench.core.quantifiers.base.validation import DEFAULT_FOLDS, Training, Validation, check_val_split, held_out
from priorbench.core.quantifiers.uncertainty.intervals import bag_intervals, rehearsed_bounds
from priorbench.core.quantifiers.uncertainty.joint import level_of_each, within_simplex
from priorbench.core.releases import upgraded_quantifier
from priorbench.core.sampling.units import group_codes, units_of
from priorbench.errors import InputError

LabelledEstimates = tuple[np.ndarray, Callable[[], np.ndarray]]  # labels cost time that estimates should not bear


class Prepared(NamedTuple):
    """A pool after the work that does not depend on the bags."""

    posteriors: Any  # as they were given
    size: int
    state: Any  # what the quantifier's `prepare_pool` returned
    fit: object  # identifies the fit that `state` belongs to
    units: np.ndarray | None = None


class Quantifier(aggregative.AggregativeQuantifier):
    """Base class of all quantifiers. It is a QuaPy aggregative quantifier that can also estimate many bags at once.

    `SoftQuantifier` describes the hooks that a subclass fills in.

    Parameters
    ----------
    classifier : estimator or None, default=None
        A scikit-learn classifier. None means QuaPy's default, logistic regression.
    fit_classifier : bool, default=True
        If False, `classifier` is already fitted, and the rows given to `fit` serve for validation.

    Attributes
    ----------
    classifier_ : estimator
        The fitted classifier. `classifier` then reads as this too, as in QuaPy, and `get_params` has the argument.
    classes_ : ndarray of shape (n_classes,)
        The classes, in the order of every estimate.
    label_prevalence_ : ndarray of shape (n_classes,)
        The prevalence of the training labels.
    validation_posteriors_, validation_labels_, validation_units_ : ndarray or None
        The classifier's output for the validation rows, their labels, and the unit of each.
    """

    gives_intervals = True
    has_classifier = True
    reads_labels = False  # whether `classify` gives predicted labels
    folds_on_demand = False  # whether val_split=None means five folds where the settings need validation rows
    estimate_and_label: Any  # an optional hook, from a pool's state and bags to `LabelledEstimates`
    loops_over_aggregate = False  # whether a subclass has replaced `aggregate`, and no hook

    # For subclasses that do not take these arguments.
    classifier: Any = ClassifierAttribute()
    fit_classifier: bool = True
    val_split: Any = None
    n_jobs: int | None = None
    random_state: Any = None

    # The state of a fit.
    classifier_: Any = None
    train_prevalence_: np.ndarray
    validation_posteriors_: Any = None
    validation_labels_: Any = None
    validation_units_: Any = None
    _is_replaced = False  # whether `classifier` was set after the fit
    _groups: Any = None  # set only during `fit`
    _training: Training | None = None  # kept only by a fit without validation rows
    _derived: dict[Any, Any] | None = None  # what `once` has worked out; None until the correction is fitted

    def __init__(self, classifier: Any = None, fit_classifier: bool = True) -> None:
        self.classifier = classifier
        self.fit_classifier = fit_classifier

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        own = vars(cls)
        if own.get("classifier", ...) is None:  # a dataclass field, which would hide the descriptor
            cls.classifier = ClassifierAttribute()
        # `predict` and `aggregate_bags` must agree, whichever of their steps a subclass replaces.
        if own.keys() & {"prepare_pool", "estimate_bag", "estimate_bags"}:
            cls.loops_over_aggregate = False
            cls.aggregate = own.get("aggregate", Quantifier.aggregate)  # type: ignore[method-assign]
        elif "aggregate" in own:
            cls.loops_over_aggregate = True
        if own.keys() & {"estimate_bag", "estimate_bags"} and hasattr(cls, "estimate_and_label"):
            cls.estimate_and_label = own.get("estimate_and_label")  # a parent's would give the parent's estimates
        if "estimate_bag" in own:
            cls.estimate_bags = own.get("estimate_bags", Quantifier.estimate_bags)  # type: ignore[method-assign]

    def fit(self, X: Any, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit the classifier, unless `fit_classifier` is False, and then the correction.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The rows, in any form that the classifier takes.
        y : array-like of shape (n_rows,)
            The labels.
        groups : array-like of shape (n_rows,) or None, default=None
            Each row's unit, such as its patient. A unit stays in one fold, and its rows count for what they are worth.
            None takes the copies of a row for a unit.
        """
        self._groups = groups  # `classifier_fit_predict` is QuaPy's, and has no place for them
        try:
            return self._fit_aggregation(*self.classifier_fit_predict(X, y))
        finally:
            del self._groups

    def fit_posteriors(
        self,
        posteriors: ArrayLike,
        labels: ArrayLike,
        classes: ArrayLike | None = None,
        *,
        features: Any = None,
        groups: ArrayLike | None = None,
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
            The features of those rows, for the shift test and to find copies.
        groups : array-like of shape (n_rows,) or None, default=None
            Each row's unit, as in `fit`.
        """
        y = check_present(labels, "validation")
        self._adopt(PrecomputedPosteriors(classes).fit(posteriors, y), labels, "validation")
        outputs = self.classify(posteriors)
        rows = outputs if features is None else features
        self._keep(Validation(outputs, y, units_of(rows, y, groups, are_posteriors=features is None), features))
        return self._fit_aggregation(outputs, y)

    def classifier_fit_predict(self, X: Any, y: ArrayLike) -> tuple[Any, np.ndarray | None]:
        """Do the first half of `fit`: fit the classifier to the rows `X` and labels `y`.

        Returns the validation predictions and their labels, or (None, None) if there is no validation data.
        """
        self.check_parameters()
        split = self._validation_split()
        if self.fit_classifier and split is None and self.needs_validation():
            raise self._no_validation_error()
        method = self._classifier_method()
        classifier = (unfitted if self.fit_classifier else prefitted)(self._given, method)
        jobs = quapy.environ["N_JOBS"] if self.n_jobs is None else self.n_jobs
        training = Training(classifier, method, X, check_present(y, "training"), self._groups, jobs)
        if self.fit_classifier:
            fitted, validation = training.fit_and_predict(split, self.random_state)
        else:
            fitted, validation = classifier, held_out(classifier, training, split)
        self._adopt(fitted, y, "training")
        if validation is None:
            self._training = training
        else:
            self._keep(validation)
        return self.validation_posteriors_, self.validation_labels_

    def aggregation_fit(self, classif_predictions: Any, labels: ArrayLike | None) -> Self:
        """Do the second half of `fit`: learn the correction from validation `classif_predictions` and `labels`."""
        self.check_parameters()
        if self.classifier_ is None:
            if self.fit_classifier or labels is None:
                raise NotFittedError(f"this {type(self).__name__} has no fitted classifier yet; call fit")
            self._adopt(prefitted(self._given, self._classifier_method()), labels, "validation")
        self._derived = None  # a fit that fails must not leave half of the previous one in use
        if classif_predictions is not None and labels is not None:
            self._take_validation(np.array(classif_predictions), np.array(check_present(labels, "validation")))
        elif not self.needs_validation():
            self._keep(Validation(None, None, None))
        else:
            # GridSearchQ fits the classifier before it sets the arguments that call for validation rows.
            self._cross_validate(self._no_validation_error())
        has_rows = self.validation_labels_ is not None
        self._fit_validation(self.validation_posteriors_, self.validation_columns() if has_rows else None)
        self._derived = {}
        return self

    def classify(self, X: Any) -> np.ndarray:
        """Return the classifier's uncalibrated output for the rows `X`, in the form that `aggregate` takes."""
        self._require_classifier()
        return getattr(self.classifier_, self._output_method(self.classifier_))(X)

    def aggregate(self, classif_predictions: ArrayLike) -> np.ndarray:
        """Estimate one bag's prevalences from `classif_predictions`, the output of `classify` for its rows."""
        prepared = self.prepare(classif_predictions)
        return self.estimate_bags(prepared.state, whole_bag(prepared.size))[0]

    def prepare(self, posteriors: ArrayLike | Prepared, *, groups: ArrayLike | None = None) -> Prepared:
        """Check a pool's `posteriors` and do the work that all its bags share.

        The methods that take bags accept the result in place of the posteriors. `groups` gives each row's unit, for
        intervals and the shift test.
        """
        self._require_fit()
        if isinstance(posteriors, Prepared):
            if posteriors.fit is self._derived and groups is None:
                return posteriors
            groups = posteriors.units if groups is None else groups
            posteriors = posteriors.posteriors
        size, checked = self._read(posteriors)
        units = None if groups is None else group_codes(groups, size)
        return Prepared(posteriors, size, self.prepare_pool(checked), self._derived, units)

    def aggregate_bags(self, posteriors: ArrayLike | Prepared, bags: ArrayLike, *, return_labels: bool = False) -> Any:
        """Estimate the prevalences of many bags from one pool.

        Parameters
        ----------
        posteriors : array-like of shape (n_rows, n_classes) or Prepared
            The output of `classify` for the pool, or the result of `prepare`.
        bags : array-like of shape (n_bags, bag_size)
            Row numbers in the pool.
        return_labels : bool, default=False
            Whether to return corrected labels too. EMQ, LEIP and BBSE offer them.

        Returns
        -------
        prevalences : ndarray of shape (n_bags, n_classes)
            The estimates.
        labels : ndarray of shape (n_bags, bag_size)
            Only with `return_labels`: each row's top class after prior correction, as a position in `classes_`.
        """
        if return_labels:
            estimates, labels = self.aggregate_and_label(posteriors, bags)
            return estimates, labels()
        prepared = self.prepare(posteriors)
        rows = check_bags(bags, prepared.size)
        if self.loops_over_aggregate:
            outputs = np.asarray(prepared.posteriors)
            return self._each_bag(lambda bag: self.aggregate(outputs[bag]), rows)
        return self.estimate_bags(prepared.state, rows)

    def aggregate_and_label(self, posteriors: ArrayLike | Prepared, bags: ArrayLike) -> LabelledEstimates:
        """As `aggregate_bags` with `return_labels`, but the labels come as a function that works them out."""
        prepared = self.prepare(posteriors)
        if not self.corrects_labels:
            raise InputError(f"{type(self).__name__} corrects no labels; for return_labels use EMQ, LEIP or BBSE")
        return self.estimate_and_label(prepared.state, check_bags(bags, prepared.size))

    @available_if(lambda self: self.gives_intervals)
    def predict_interval(
        self, X: Any, level: float = 0.95, *, groups: ArrayLike | None = None, joint: bool = False
    ) -> np.ndarray:
        """Return bounds (n_classes, 2) on each class's prevalence among the rows `X`, at the confidence `level`.

        `groups` gives each row's unit, as in `fit`. With `joint`, the level holds for all classes at once.
        """
        prepared = self._prepare_rows(X, groups)
        return self.interval_bags(prepared, whole_bag(prepared.size), level, joint=joint)[0]

    @available_if(lambda self: self.gives_intervals)
    def interval_bags(
        self, posteriors: ArrayLike | Prepared, bags: ArrayLike, level: float = 0.95, *, joint: bool = False
    ) -> np.ndarray:
        """Compute a prevalence interval for each class in each bag.

        Parameters
        ----------
        posteriors : array-like of shape (n_rows, n_classes) or Prepared
            The output of `classify` for the pool, or the result of `prepare`.
        bags : array-like of shape (n_bags, bag_size)
            Row numbers in the pool.
        level : float, default=0.95
            The confidence level.
        joint : bool, default=False
            Whether the level holds for all classes at once, and not just for each.

        Returns
        -------
        ndarray of shape (n_bags, n_classes, 2)
            The lower and upper bounds.
        """
        check_flag("joint", joint)
        prepared = self.prepare(posteriors)
        if joint and is_number(level) and 0 < level < 1:
            level = level_of_each(level, len(self._classes))
        bounds = bag_intervals(self, prepared, check_bags(bags, prepared.size), level)
        return within_simplex(bounds) if joint else bounds

    def check_parameters(self) -> None:
        """Hook: raise an error if an argument is wrong. It is called before each fit."""
        check_flag("fit_classifier", self.fit_classifier)
        check_val_split(self.val_split, self.fit_classifier)

    def needs_validation(self) -> bool:
        """Hook: return whether the estimates need validation rows, under the present arguments."""
        return True

    def fit_correction(self, validation: Any, labels: Any) -> None:
        """Hook: learn from the `validation` rows' outputs and their `labels`, as positions in `classes_`."""

    def prepare_pool(self, pool: Any) -> Any:
        """Hook: return what all bags share, from the checked outputs of the `pool`'s rows."""
        return pool

    def estimate_bag(self, rows: Any) -> ArrayLike:
        """Hook: return one bag's prevalences, from its `rows` of what `prepare_pool` returned."""
        raise NotImplementedError(f"{type(self).__name__} must define estimate_bag, or else estimate_bags")

    def estimate_bags(self, state: Any, bags: np.ndarray) -> np.ndarray:
        """Hook: return the prevalences of all `bags` of row numbers, from the `state` that `prepare_pool` returned."""
        return self._each_bag(lambda bag: self.estimate_bag(state[bag]), bags)

    def bound_bags(self, prepared: Prepared, bags: np.ndarray, repeats: np.ndarray, z: float) -> np.ndarray:
        """Hook: return the intervals of the `bags` of a `prepared` pool, for the normal quantile `z`.

        `repeats` counts, for each place in a bag, the rows that share its error.
        """
        return rehearsed_bounds(self, self.aggregate_bags(prepared, bags), repeats, z)

    @property
    def corrects_labels(self) -> bool:
        """Whether `aggregate_bags` can return labels, through a hook `estimate_and_label(state, bags)`."""
        return getattr(self, "estimate_and_label", None) is not None and not self.loops_over_aggregate

    @property
    def shares_classifier(self) -> bool:
        """Whether a classifier's outputs are all that it needs. A subclass with its own way to them needs the rows."""
        steps = ("fit", "classifier_fit_predict", "classify", "predict")
        return all(getattr(type(self), step) is getattr(Quantifier, step) for step in steps)

    @property
    def train_prevalence(self) -> np.ndarray:
        """QuaPy's name for `train_prevalence_`, the source prior of a quantifier that has one."""
        return self.train_prevalence_

    @property
    def classes_(self) -> np.ndarray:
        if self.classifier_ is not None:
            return self._classes
        if self.fit_classifier:
            raise self._not_fitted_error()
        return np.asarray(prefitted(self._given, self._classifier_method()).classes_)

    def validation_columns(self, purpose: str = "this") -> np.ndarray:
        """Return the validation labels as positions in `classes_`. A fit without any is cross-validated now.

        `purpose` names what needs them, for an error.
        """
        if self.validation_labels_ is None:
            lack = f"{purpose} needs validation rows, but this fit has none; fit again with val_split=5"
            self._cross_validate(InputError(lack))
        return class_columns(self.validation_labels_, self._classes, "validation")

    def absent_classes(self, labels: np.ndarray) -> list:
        """Return the classes that `labels`, which are positions in `classes_`, lack."""
        return self._classes[np.bincount(labels, minlength=len(self._classes)) == 0].tolist()

    def require_every_class(self, labels: np.ndarray) -> None:
        """Raise an error that names the classes which the validation `labels` lack."""
        absent = self.absent_classes(labels)
        if absent:
            name = type(self).__name__
            raise InputError(f"{name} needs validation rows of every class, but has none of {name_classes(absent)}")

    def once(self, key: Any, make: Callable[[], Any]) -> Any:
        """Return what `make` derives from this fit, and keep it under `key` until the next."""
        self._require_fit()
        assert self._derived is not None
        if key not in self._derived:
            self._derived[key] = make()
        return self._derived[key]

    def refitted(self, rows: np.ndarray) -> Self:
        """Return a copy whose correction is fitted on these validation `rows` alone. A calibration stays as it is."""
        state: dict[str, Any] = vars(self) | {"_derived": {}, "_training": None}
        shared = (self.classifier_, self._given, self.val_split, self.validation_posteriors_)
        other = object.__new__(type(self))
        other.__dict__.update(copy.deepcopy(state, {id(one): one for one in shared}))
        other.validation_posteriors_ = self.validation_posteriors_[rows]
        other.validation_labels_ = self.validation_labels_[rows]
        other.validation_units_ = self.validation_units_[rows]
        if type(self).aggregation_fit is not Quantifier.aggregation_fit:
            return other._fit_aggregation(other.validation_posteriors_, other.validation_labels_)
        other.fit_correction(other._read(other.validation_posteriors_)[1], other.validation_columns())
        return other

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the arguments as they were given, with those of `classifier` if `deep`."""
        as_given = object.__new__(type(self))
        as_given.__dict__.update(vars(self), classifier_=None)
        return super(Quantifier, as_given).get_params(deep)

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

    def __sklearn_is_fitted__(self) -> bool:
        return self._derived is not None

    def __getstate__(self) -> dict[str, Any]:
        """A fitted quantifier is stored without its training rows, and without what it can work out again."""
        state = dict(super().__getstate__())
        return state if self._derived is None else state | {"_training": None, "_derived": {}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(upgraded_quantifier(state))

    def _check_init_parameters(self) -> None:
        """QuaPy's name for `check_parameters`."""
        self.check_parameters()

    @property
    def _given(self) -> Any:
        """The argument `classifier`."""
        return vars(self).get("classifier")

    def _output_method(self, classifier: Any) -> str:
        return self._classifier_method()

    def _validation_split(self) -> Any:
        is_demanded = self.val_split is None and self.folds_on_demand and self.needs_validation()
        return DEFAULT_FOLDS if is_demanded else self.val_split

    def _read(self, predictions: Any) -> tuple[int, Any]:
        """Return the number of rows, and the classifier's outputs in the form that the hooks take."""
        raise NotImplementedError

    def _fit_validation(self, predictions: Any, labels: Any) -> None:
        self.fit_correction(None if predictions is None else self._read(predictions)[1], labels)

    def _fit_aggregation(self, predictions: Any, labels: Any) -> Self:
        self.aggregation_fit(predictions, labels)
        self._derived = {}  # also after a subclass's own `aggregation_fit`
        return self

    def _adopt(self, fitted: Any, y: ArrayLike, role: str) -> None:
        """Take `fitted` as the classifier, record the prevalence of the labels `y`, and forget any earlier fit."""
        classes = np.array(fitted.classes_)
        counts = np.bincount(class_columns(y, classes, role), minlength=len(classes))
        self.classifier_ = fitted
        self.label_prevalence_ = counts / counts.sum()
        self._classes = classes
        self._is_replaced = False
        self._derived = None
        self._training = None
        self._keep(Validation(None, None, None))

    def _keep(self, validation: Validation) -> None:
        self.validation_posteriors_ = validation.outputs
        self.validation_labels_ = validation.labels
        self.validation_units_ = validation.units

    def _take_validation(self, outputs: np.ndarray, labels: np.ndarray) -> None:
        """Keep what `aggregation_fit` was given. Rows other than those of the first half of the fit have no units."""
        if outputs.shape[:1] != labels.shape:
            raise InputError(f"there are {len(labels)} validation labels for predictions of shape {outputs.shape}")
        if not np.array_equal(labels, self.validation_labels_):
            is_fine = outputs.dtype.kind == "f"
            self.validation_units_ = units_of(outputs, labels, are_posteriors=is_fine)
        self.validation_posteriors_ = outputs
        self.validation_labels_ = labels

    def _cross_validate(self, otherwise: InputError) -> None:
        if self._training is None:
            raise otherwise
        self._keep(self._training.cross_validated(self.classifier_))

    def _prepare_rows(self, X: Any, groups: ArrayLike | None) -> Prepared:
        outputs = self.classify(X)
        if groups is None and not isinstance(self.classifier_, PrecomputedPosteriors):
            groups = units_of(X)
        return self.prepare(outputs, groups=groups)

    def _each_bag(self, estimate: Callable[[np.ndarray], ArrayLike], bags: np.ndarray) -> np.ndarray:
        n_classes = len(self._classes)

        def checked(bag: np.ndarray) -> np.ndarray:
            answer = estimate(bag)
            if np.shape(answer) != (n_classes,):
                raise ValueError(
                    f"invalid prevalence vector {answer!r:.80}: the method must return one share for each of the "
                    f"{n_classes} classes"
                )
            return np.array(answer, dtype=np.float64)

        return np.reshape(each_bag(checked, bags), (len(bags), n_classes))

    def _require_classifier(self) -> None:
        if self.classifier_ is None:
            raise self._not_fitted_error()

    def _require_fit(self) -> None:
        if self._derived is None:
            raise self._not_fitted_error()

    def _not_fitted_error(self) -> NotFittedError:
        return NotFittedError(f"this {type(self).__name__} is not fitted yet; call fit")

    def _no_validation_error(self) -> InputError:
        return InputError(
            f"with these settings {type(self).__name__} needs validation predictions, but there are none; set "
            "val_split to a number of folds, a fraction or a pair (X, y), not None"
        )
