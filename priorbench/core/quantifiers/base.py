"""The base class of all quantifiers: estimates and intervals for many bags at once."""

from abc import abstractmethod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri
from sklearn.utils.metaestimators import available_if

from priorbench.common.wording import name_classes
from priorbench.core.quantifiers.copies import Instances, count_repeats, posterior_codes
from priorbench.core.quantifiers.fitting import Fitting
from priorbench.core.quantifiers.inputs import (
    Posteriors,
    check_bags,
    class_columns,
    is_number,
    whole_bag,
)
from priorbench.core.quantifiers.intervals import Rehearsals, rehearsed_bounds
from priorbench.errors import InputError


class Prepared(NamedTuple):
    """A pool after the work that does not depend on the bags."""

    posteriors: Any  # as they were given
    size: int
    state: Any  # what the quantifier's `_prepare` returned
    fit: object  # identifies the fit that `state` belongs to


class Quantifier(Fitting):
    """Base class of all quantifiers. It is a QuaPy aggregative quantifier that can also estimate many bags at once.

    A subclass stores its arguments, declares its `traits`, and implements three steps. `_fit_correction` learns from
    the validation data, `_prepare` does the work that all bags of a pool share, and `_estimate` returns the prevalences
    of bags. `_fit_correction` must rebind attributes and never change them in place, so that a shallow copy can be
    refitted.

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
    validation_posteriors_, validation_labels_ : ndarray or None
        The classifier's output for the validation rows, and their labels.
    """

    def aggregate(self, classif_predictions: ArrayLike) -> np.ndarray:
        """Estimate one bag's prevalences from `classif_predictions`, the output of `classify` for its rows."""
        prepared = self.prepare(classif_predictions)
        return self._estimate(prepared.state, whole_bag(prepared.size))[0]

    def prepare(self, posteriors: ArrayLike | Prepared) -> Prepared:
        """Check a pool's `posteriors` and do the work that all its bags share.

        The methods that take bags accept the result in place of the posteriors.
        """
        self._require_fit()
        if isinstance(posteriors, Prepared):
            if posteriors.fit is self._fit:
                return posteriors
            posteriors = posteriors.posteriors
        size, checked = self._read(posteriors)
        return Prepared(posteriors, size, self._prepare(checked), self._fit)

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
        state, rows = self._state_and_bags(posteriors, bags)
        return self._estimate_and_label(state, rows) if return_labels else self._estimate(state, rows)

    @available_if(lambda self: "intervals" in self.traits.offers)
    def predict_interval(self, X: Any, level: float = 0.95) -> np.ndarray:
        """Return bounds (n_classes, 2) on each class's prevalence among the rows `X`, at the confidence `level`."""
        prepared = self.prepare(self.classify(X))
        return self.interval_bags(prepared, whole_bag(prepared.size), level)[0]

    @available_if(lambda self: "intervals" in self.traits.offers)
    def interval_bags(self, posteriors: ArrayLike | Prepared, bags: ArrayLike, level: float = 0.95) -> np.ndarray:
        """Compute a prevalence interval for each class in each bag.

        Parameters
        ----------
        posteriors : array-like of shape (n_rows, n_classes) or Prepared
            The output of `classify` for the pool, or the result of `prepare`.
        bags : array-like of shape (n_bags, bag_size)
            Row numbers in the pool.
        level : float, default=0.95
            The confidence level.

        Returns
        -------
        ndarray of shape (n_bags, n_classes, 2)
            The lower and upper bounds.
        """
        if not (is_number(level) and 0 < level < 1):
            raise InputError(f"level must be a number between 0 and 1, such as 0.95, not {level!r}")
        prepared = self.prepare(posteriors)
        rows = check_bags(bags, prepared.size)
        labels = self._validation_columns("an interval")
        absent = self._absent_classes(labels)
        if absent:
            raise InputError(f"intervals need validation rows of every class; add some of {name_classes(absent)}")
        repeats = self._repeats(prepared.posteriors, rows)
        class_sizes = self._instances().class_sizes
        return self._bounds(prepared.state, rows, class_sizes, repeats, -ndtri((1 - level) / 2)).clip(0, 1)

    @abstractmethod
    def _read(self, predictions: Any) -> tuple[int, Any]:
        """The number of rows, and the checked predictions."""

    def _prepare(self, pool: Any) -> Any:
        return pool

    @abstractmethod
    def _estimate(self, state: Any, bags: np.ndarray) -> np.ndarray:
        """Prevalences from the result of `_prepare` and checked bags."""

    def _estimate_and_label(self, state: Any, bags: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return prevalences and corrected labels. A quantifier that offers `corrected_labels` overrides this."""
        raise InputError(f"{type(self).__name__} corrects no labels; for return_labels use EMQ, LEIP or BBSE")

    def _bounds(
        self, state: Any, bags: np.ndarray, class_sizes: np.ndarray, repeats: np.ndarray, z: float
    ) -> np.ndarray:
        """Return each bag's intervals, for the normal quantile `z`. `repeats` counts each row's copies in its bag."""
        # Some settings, such as LEIP's tau, take effect without a refit.
        settings = [value for value in self.get_params(deep=False).values() if np.isscalar(value)]
        rehearsals = self._once(("rehearsals", *settings), lambda: Rehearsals(self))
        return rehearsed_bounds(
            rehearsals, self._estimate(state, bags), class_sizes, bags.shape[1], repeats.mean(axis=1), z
        )

    def _instances(self) -> Instances:
        """Return what the validation rows show of copies."""

        def find() -> Instances:
            labels = class_columns(self.validation_labels_, self._classes, "validation")
            return Instances.of_outputs(self.validation_posteriors_, labels, len(self._classes))

        return self._once("instances", find)

    def _repeats(self, predictions: Any, bags: np.ndarray) -> np.ndarray:
        """Count each row's copies in its bag: by row number, and by equal outputs where those mark copies."""
        outputs = np.asarray(predictions)
        by_value = outputs.ndim == self.validation_posteriors_.ndim and self._instances().by_value
        return count_repeats(bags, (lambda rows: posterior_codes(outputs[rows])) if by_value else None)

    def _state_and_bags(self, posteriors: ArrayLike | Prepared, bags: ArrayLike) -> tuple[Any, np.ndarray]:
        prepared = self.prepare(posteriors)
        return prepared.state, check_bags(bags, prepared.size)


class Decisions(NamedTuple):
    """Predicted classes as column numbers, and the posteriors behind them if those were given."""

    top: np.ndarray
    pool: Posteriors | None
