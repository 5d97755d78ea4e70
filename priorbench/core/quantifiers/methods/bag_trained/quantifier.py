"""BagTrained: a regression from simple estimates to the true shares, learnt on labelled bags."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from priorbench.common.tolerances import FILE_SUM_TOLERANCE
from priorbench.core.quantifiers.base.inputs import check_bags
from priorbench.core.quantifiers.methods.auto import AutoQuantifier
from priorbench.core.quantifiers.methods.bag_trained.label_shift import Agreement, Shrinkage
from priorbench.core.quantifiers.methods.bag_trained.regression import Regression
from priorbench.core.quantifiers.methods.bag_trained.views import VIEWS, Rows, views_of
from priorbench.errors import InputError

_FEWEST_ROWS = 5  # a smaller group says little about shares
_FEWEST_BAGS = 2


class _State(NamedTuple):
    """What the regression and `auto` each need of a pool, or None for the one that is not in use."""

    rows: Rows | None
    likelihoods: Any


@dataclass(eq=False, repr=False)
class BagTrained(AutoQuantifier):
    """A quantifier that learns from labelled bags how far real bags need adjusting, with nothing to tune.

    It regresses the bags' true shares on five simple estimates: PCC, CC, EM after 2 and after 8 passes, and a PCC that
    ignores drift which moves all rows alike. The bags are the `groups` of `fit`, or those given to `fit_bags`. If they
    bear out label shift, it starts from `AutoQuantifier`'s estimate. Without bags it gives that estimate. It has no
    intervals, since none kept their level on real bags.

    Parameters
    ----------
    classifier : estimator or None, default=None
        A scikit-learn classifier. None means QuaPy's default, logistic regression.
    fit_classifier : bool, default=True
        If False, `classifier` is already fitted, and the rows given to `fit` serve for validation.
    val_split : int, float, tuple, splitter, list or None, default=5
        The validation data: a number of folds, a fraction to hold out, a pair (X, y), a splitter or a list of folds.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the choice among validation rows, and the split when `val_split` is a fraction.
    order : sequence, False or None, default=None
        The classes, lowest first, as for `AutoQuantifier`.

    Attributes
    ----------
    slopes_ : dict
        How far the estimate moves from PCC towards each of the other estimates, by name. It is empty without bags.
    assumes_label_shift_ : bool
        Whether there were no bags, or they bore out label shift.
    choice_ : str
        What was learnt, in words.
    """

    gives_intervals = False

    classifier: Any = None
    fit_classifier: bool = True
    val_split: Any = 5
    random_state: Any = None
    _: KW_ONLY
    order: Any = None

    def fit_correction(self, validation: np.ndarray, labels: np.ndarray) -> None:
        self.require_every_class(labels)
        source = self.label_prevalence_ if self.label_prevalence_.all() else np.bincount(labels) / len(labels)
        self._source = np.array(source)
        self._mean_logs = Rows.of(validation).logs.mean(axis=0)
        self._has_auto = False
        groups = _groups_as_bags(self.validation_units_, validation)
        true = [np.bincount(labels[rows], minlength=len(source)) / len(rows) for rows in groups]
        self._learn([validation[rows] for rows in groups], np.array(true))

    def fit_bags(self, bags: Sequence[Any], prevalences: ArrayLike) -> Self:
        """Learn from these bags, in place of the groups. Call it after `fit`.

        Parameters
        ----------
        bags : sequence of array-like
            Each bag's rows, as `predict` takes them. The classifier should not have been trained on them.
        prevalences : array-like of shape (n_bags, n_classes)
            Their true shares, in the order of `classes_`.
        """
        self._require_fit()
        true = np.asarray(prevalences, dtype=np.float64)
        if len(bags) < _FEWEST_BAGS:
            raise InputError(f"fit_bags needs {_FEWEST_BAGS} bags or more, not {len(bags)}")
        if true.shape != (len(bags), len(self.classes_)):
            raise InputError(
                f"prevalences needs a row for each of the {len(bags)} bags and a column for each of the "
                f"{len(self.classes_)} classes, but its shape is {true.shape}"
            )
        is_valid = (true >= 0).all(axis=1) & (abs(true.sum(axis=1) - 1) <= FILE_SUM_TOLERANCE)
        if not is_valid.all():
            raise InputError(f"the prevalences of bag {is_valid.argmin()} must be shares that sum to 1; normalise them")
        self._learn([self._read(self.classify(bag))[1] for bag in bags], true)
        self._derived = {}  # pools that were prepared belong to the earlier fit
        return self

    def _learn(self, bags: list[np.ndarray], true: np.ndarray) -> None:
        self._regression = None
        self._shrinkage = None
        self.assumes_label_shift_ = True
        self.slopes_ = {}
        if not bags:
            self._fit_auto()
            self.choice_ = "auto, for want of labelled bags"
            return
        sizes = np.array([len(bag) for bag in bags])
        pool = np.vstack(bags)
        rows = Rows.of(pool)
        views = _by_size(sizes, lambda bags: views_of(rows, bags, self._source, self._mean_logs))
        self._regression = Regression.fit(views, true, sizes)
        self.slopes_ = dict(zip(VIEWS[1:], self._regression.slopes.tolist(), strict=True))
        self.choice_ = "pcc" + "".join(f" {slope:+.2f} {name}" for name, slope in self.slopes_.items())
        agreement = Agreement.of(views[0], true, sizes, *self._validation())
        self.assumes_label_shift_ = agreement.holds
        if agreement.holds:
            self._fit_auto()
            likelihoods = super().prepare_pool(pool)
            adjusted = _by_size(sizes, lambda bags: AutoQuantifier.estimate_bags(self, likelihoods, bags))
            self._shrinkage = Shrinkage.fit(
                adjusted, self._regression.shares(views), true, sizes, agreement.reliability
            )
            self.choice_ = f"auto, with up to {self._shrinkage.weight:.0%} of what the bags taught"

    def _validation(self) -> tuple[np.ndarray, np.ndarray]:
        return self._read(self.validation_posteriors_)[1], self.validation_columns()

    def _fit_auto(self) -> None:
        """It is the slow part, and drifting bags never need it."""
        if not self._has_auto:
            super().fit_correction(*self._validation())
            self._has_auto = True

    def prepare_pool(self, pool: np.ndarray) -> _State:  # type: ignore[override]
        rows = None if self._regression is None else Rows.of(pool)
        return _State(rows, super().prepare_pool(pool) if self.assumes_label_shift_ else None)

    def estimate_bags(self, state: _State, bags: np.ndarray) -> np.ndarray:  # type: ignore[override]
        if self._regression is None or state.rows is None:
            return super().estimate_bags(state.likelihoods, bags)
        learnt = self._regression.shares(views_of(state.rows, bags, self._source, self._mean_logs))
        if self._shrinkage is None:
            return learnt
        return self._shrinkage.shares(super().estimate_bags(state.likelihoods, bags), learnt, bags.shape[1])


def _groups_as_bags(units: np.ndarray, posteriors: np.ndarray) -> list[np.ndarray]:
    """The rows of each unit that is large enough and more than copies of one row. None, unless those are most rows."""
    large = np.flatnonzero(np.bincount(units)[units] >= _FEWEST_ROWS)
    groups = [large[at] for at in pd.Series(large).groupby(units[large]).indices.values()]
    groups = [rows for rows in groups if np.ptp(posteriors[rows], axis=0).any()]
    return groups if len(groups) >= _FEWEST_BAGS and 2 * sum(map(len, groups)) >= len(units) else []


def _by_size(sizes: np.ndarray, estimate: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Estimate bags that follow each other in a pool, with one call for each size. Bags are the last axis but one."""
    starts = sizes.cumsum() - sizes
    found = [
        estimate(check_bags(starts[sizes == size, None] + np.arange(size), sizes.sum())) for size in np.unique(sizes)
    ]
    return np.concatenate(found, axis=-2)[..., sizes.argsort(kind="stable").argsort(), :]
