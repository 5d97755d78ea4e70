"""Intervals for the class shares among a bag's own rows."""

import copy
import warnings
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from priorbench.core.kernels.auto_urn import draw_from_urns
from priorbench.core.kernels.jit import as_input
from priorbench.core.quantifiers.base import Prepared, SoftQuantifier
from priorbench.core.quantifiers.inputs import as_matrix, class_columns, is_number, name_classes, whole_bag
from priorbench.errors import InputError

_BAGS_PER_REHEARSAL = 24
_LARGEST_REHEARSED_BAG = 20_000


class _Rehearsal(NamedTuple):
    """A fitted quantifier, and prepared rows of known class that it was not fitted on."""

    quantifier: SoftQuantifier
    state: Any
    rows: np.ndarray  # sorted by class
    starts: np.ndarray

    def gaps(self, counts: np.ndarray, sizes: np.ndarray, uniforms: np.ndarray) -> np.ndarray:
        """How far the estimates of bags with these class counts lie from their median."""
        bags = np.empty(uniforms.shape, np.uint64)
        draw_from_urns(self.rows, self.starts, counts, sizes, uniforms, bags)
        estimates = self.quantifier._estimate(self.state, as_input(bags, np.uint64))
        return estimates - np.median(estimates, axis=0)


class IntervalMixin(SoftQuantifier):
    """Adds intervals around a quantifier's estimates, by watching it estimate bags of known prevalence.

    They count chance, in the bag and in the validation rows. They do not count bias: a biased method under-covers.
    """

    def predict_interval(self, X: Any, level: float = 0.95) -> np.ndarray:
        """Lower and upper bounds (n_classes, 2) on each class's share of the rows of `X`."""
        posteriors = self.classify(X)
        return self.interval_bags(posteriors, whole_bag(len(posteriors)), level)[0]

    def interval_bags(self, posteriors: ArrayLike | Prepared, bags: ArrayLike, level: float = 0.95) -> np.ndarray:
        """Bounds (n_bags, n_classes, 2) for `bags`, an integer array (n_bags, bag_size) of rows of `posteriors`."""
        if not (is_number(level) and 0 < level < 1):
            raise InputError(f"level must be a number between 0 and 1, such as 0.95, not {level!r}")
        prepared = self.prepare(posteriors)
        state, rows = self._state_and_bags(prepared, bags)
        matrix, sizes = as_matrix(prepared.posteriors, len(self._classes)), self._class_sizes()
        repeats = count_repeats(matrix, rows, self.validation_posteriors_)
        estimates, variances = self._estimates_and_variances(state, matrix, rows, repeats)
        margins = -ndtri((1 - float(level)) / 2) * np.sqrt(variances + _unseen(estimates, sizes, rows.shape[1]) ** 2)
        return np.stack([estimates - margins, estimates + margins], axis=-1).clip(0, 1)

    def _adopt(self, fitted: Any, y: ArrayLike, role: str) -> None:
        super()._adopt(fitted, y, role)
        self._n_labels = len(np.asarray(y))

    def _class_sizes(self) -> np.ndarray:
        """How many labelled rows of each class the correction rests on."""
        if self.validation_labels_ is None:
            return np.maximum(self._label_prevalence * self._n_labels, 1.0)
        labels = class_columns(self.validation_labels_, self._classes, "validation")
        if absent := self._absent_classes(labels):
            raise InputError(f"intervals need validation rows of every class; add some of {name_classes(absent)}")
        return np.bincount(labels).astype(np.float64)

    def _estimates_and_variances(
        self, state: Any, posteriors: np.ndarray, bags: np.ndarray, repeats: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        estimates, class_sizes = self._estimate(state, bags), self._class_sizes()
        size = min(bags.shape[1], _LARGEST_REHEARSED_BAG)
        # Every bag gets the same draws, so that its interval does not depend on the others in the call.
        uniforms = np.random.default_rng(0).random((2, _BAGS_PER_REHEARSAL, size))
        variances = np.empty(estimates.shape)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # they would be about made-up bags
            held_out = None if self.validation_labels_ is None else self._held_out_rehearsals()
            for b, bag in enumerate(bags):
                shares = estimates[b].clip(0, None) + 0.5 / len(bag)
                shares /= shares.sum()
                members = posteriors[bag] * (shares / class_sizes) + 1e-100
                members /= members.sum(axis=1, keepdims=True)
                # Copies of a row share their error, as if the bag had been drawn from few rows.
                copying = (repeats[b] - 1) @ members / (members.sum(axis=0) + 1) ** 2
                sizes = 1 / (1 / class_sizes + copying)
                counts = np.diff((shares.cumsum() * size).round().astype(np.intp), prepend=0)
                rehearsals = held_out or [self._rehearsal_on_bag(state, bag, members)] * 2
                gaps = np.concatenate([one.gaps(counts, sizes, u) for one, u in zip(rehearsals, uniforms, strict=True)])
                # Near 0 or 1 the estimates can stray to one side only, and that side shows the true spread.
                sides = np.square([gaps.clip(0, None), gaps.clip(None, 0)]).mean(axis=1)
                free = np.minimum(shares, 1 - shares) ** 2 > 8 * sides.max(axis=0)
                variances[b] = np.where(free, sides.sum(axis=0), 2 * sides.max(axis=0))
        return estimates, variances * len(gaps) / (len(gaps) - 4)  # Student's allowance for so few bags

    def _held_out_rehearsals(self) -> list[_Rehearsal]:
        """Two copies of this quantifier, each fitted on half of the validation rows and holding the other half."""
        # Some settings, such as LEIP's tau, take effect without a refit.
        settings = {name: value for name, value in self.get_params(deep=False).items() if np.isscalar(value)}
        key, rehearsals = vars(self).get("_rehearsals", (None, None))
        if key != (self._fit, settings):
            labels = class_columns(np.asarray(self.validation_labels_), self._classes, "validation")
            by_class = [np.flatnonzero(labels == k) for k in range(len(self._classes))]
            halves = [rows[::2] for rows in by_class], [rows[1::2] if len(rows) > 1 else rows for rows in by_class]
            rehearsals = [self._refitted(labels, *halves), self._refitted(labels, *halves[::-1])]
            self._rehearsals = (self._fit, settings), rehearsals
        return rehearsals

    def _refitted(self, labels: np.ndarray, kept: list[np.ndarray], held: list[np.ndarray]) -> _Rehearsal:
        twin, kept_rows, held_rows = copy.copy(self), np.concatenate(kept), np.concatenate(held)
        twin.__dict__.pop("_rehearsals", None)
        validation = np.asarray(self.validation_posteriors_)
        twin._fit_correction(self._read(validation[kept_rows])[1], labels[kept_rows])
        state = twin._prepare(self._read(validation[held_rows])[1])
        return _Rehearsal(twin, state, np.arange(len(held_rows)), np.cumsum([0, *map(len, held)]))

    def _rehearsal_on_bag(self, state: Any, bag: np.ndarray, members: np.ndarray) -> _Rehearsal:
        """Without validation rows, a class is stood for by the bag's own rows, as far as each is likely to be of it."""
        size = min(len(bag), _LARGEST_REHEARSED_BAG)
        steps = (np.arange(size) + 0.5) / size
        picked = np.concatenate([totals.searchsorted(steps * totals[-1]) for totals in members.cumsum(axis=0).T])
        return _Rehearsal(self, state, bag[picked].astype(np.intp), np.arange(members.shape[1] + 1) * size)


def count_repeats(posteriors: np.ndarray, bags: np.ndarray, validation: np.ndarray | None) -> np.ndarray:
    """For each place in `bags`, how many copies of that instance the bag holds.

    Rows with equal posteriors count as copies, unless the classifier is seen to give those values to other instances
    too, as forests and nearest neighbours do.
    """
    used, places = np.unique(bags, return_inverse=True)
    if validation is None:  # only a row with no round value is unlikely to be shared by chance
        shared = (posteriors[used] == posteriors[used].round(6)).any(axis=1)
        values = _value_numbers(posteriors[used])
    else:
        values, seen = np.split(_value_numbers(np.concatenate([posteriors[used], validation])), [len(used)])
        shared = np.isin(values, seen)
    instances = np.where(shared, -1 - np.arange(len(used)), values)[places.reshape(bags.shape)]
    repeats = np.empty(bags.shape)
    for b, bag in enumerate(instances):
        _, which, copies = np.unique(bag, return_inverse=True, return_counts=True)
        repeats[b] = copies[which]
    return repeats


def _value_numbers(posteriors: np.ndarray) -> np.ndarray:
    """Equal numbers for equal rows. Single precision hides that BLAS rounds a row by its place in the batch."""
    rows = np.ascontiguousarray(posteriors, np.float32)
    return np.unique(rows.view(f"V{rows.strides[0]}").ravel(), return_inverse=True)[1]


def _unseen(estimates: np.ndarray, class_sizes: np.ndarray, bag_size: int) -> np.ndarray:
    """The effect of one mistake in each class's labelled rows, and of half a row of the bag: too rare to be seen."""
    lost = estimates.clip(0, 1) / (class_sizes + 1)
    gained = (lost.sum(axis=1, keepdims=True) - lost) / max(len(class_sizes) - 1, 1)
    return np.sqrt(lost**2 + gained**2 + (0.5 / bag_size) ** 2)
