"""Intervals for the class shares among a bag's own rows, from watching a quantifier on bags of known prevalence.

They count chance, in the bag and in the validation rows. They do not count bias: a biased method under-covers.
"""

import copy
import warnings
from typing import Any

import numpy as np
from scipy.special import ndtri

from priorbench.common.wording import name_classes
from priorbench.core.kernels.quantify.urn import draw_from_urns
from priorbench.core.kernels.runtime.jit import as_input
from priorbench.core.quantifiers.inputs import class_columns, is_number
from priorbench.errors import InputError

# in each of two rehearsals
_FEWEST_BAGS = 24
_MOST_BAGS = 100
_VALUES_PER_REHEARSAL = 80_000  # bags times rows times classes
_ROWS_PER_CALL = 1 << 18  # several bags are rehearsed in one call, as many as stay in cache
_LARGEST_REHEARSED_BAG = 20_000
# a bag for each class costs the cube of their number, or more
_MOST_LONE_CLASSES = 128
_GROUPS = 8
_GOLDEN_RATIO = (1 + 5**0.5) / 2


class _Rehearsal:
    """A fitted quantifier, and prepared `rows` that it was not fitted on. Class k's begin at `starts[k]`."""

    def __init__(self, quantifier: Any, state: Any, rows: np.ndarray, starts: np.ndarray) -> None:
        self.quantifier = quantifier
        self.state = state
        self.rows = rows
        self.starts = starts
        self.slopes = self._slopes()

    def gaps(self, shares: np.ndarray, sizes: np.ndarray, uniforms: np.ndarray) -> np.ndarray:
        """For each row of `shares` and `sizes`, how far the estimates of such bags lie from their median."""
        bags = np.concatenate([self._draw(*one, uniforms) for one in zip(shares, sizes, strict=True)])
        estimates = self._estimate(bags).reshape(len(shares), len(uniforms), -1)
        return estimates - np.median(estimates, axis=1, keepdims=True)

    def _slopes(self) -> np.ndarray:
        """How far each estimate rises with its class's share, from an even bag to one half given over to that class.

        Many classes rise in groups. Neighbours, which tend to be alike, are in different ones.
        """
        n_classes = len(self.starts) - 1
        evenly = np.arange(max(1000, 8 * n_classes))[None] * _GOLDEN_RATIO % 1
        classes = np.arange(n_classes)
        groups = classes if n_classes <= _MOST_LONE_CLASSES else classes % _GROUPS
        raised = np.eye(groups.max() + 1)[:, groups] / np.bincount(groups)[:, None]
        shares = np.vstack([np.full(n_classes, 1 / n_classes), (raised + 1 / n_classes) / 2])
        estimates = self._estimate(np.vstack([self._draw(one, np.full(n_classes, 1e12), evenly) for one in shares]))
        return (estimates[1:] - estimates[0])[groups, classes] / (shares[1:] - shares[0])[groups, classes]

    def _draw(self, shares: np.ndarray, sizes: np.ndarray, uniforms: np.ndarray) -> np.ndarray:
        counts = np.diff((shares.cumsum() * uniforms.shape[1]).round().astype(np.intp), prepend=0)
        bags = np.empty(uniforms.shape, np.uint64)
        draw_from_urns(self.rows, self.starts, counts, sizes, uniforms, bags)
        return bags

    def _estimate(self, bags: np.ndarray) -> np.ndarray:
        return self.quantifier._estimate(self.state, as_input(bags, np.uint64))


def interval_bounds(quantifier: Any, prepared: Any, bags: np.ndarray, level: float) -> np.ndarray:
    """estimate ± z √(variance + unseen²), clipped to [0, 1], where z is the normal quantile for `level`."""
    if not (is_number(level) and 0 < level < 1):
        raise InputError(f"level must be a number between 0 and 1, such as 0.95, not {level!r}")
    posteriors = quantifier._as_posteriors(prepared.posteriors)
    sizes = _class_sizes(quantifier)
    validation = quantifier.validation_posteriors_
    repeats = count_repeats(posteriors, bags, None if validation is None else quantifier._as_posteriors(validation))
    estimates, variances = quantifier._estimates_and_variances(prepared.state, posteriors, bags, repeats)
    margins = -ndtri((1 - float(level)) / 2) * np.sqrt(variances + _unseen(estimates, sizes, bags.shape[1]) ** 2)
    return np.stack([estimates - margins, estimates + margins], axis=-1).clip(0, 1)


def _class_sizes(quantifier: Any) -> np.ndarray:
    """How many labelled rows of each class the correction rests on."""
    if quantifier.validation_labels_ is None:
        return np.maximum(quantifier._label_prevalence * quantifier._n_labels, 1.0)
    labels = class_columns(quantifier.validation_labels_, quantifier._classes, "validation")
    absent = quantifier._absent_classes(labels)
    if absent:
        raise InputError(f"intervals need validation rows of every class; add some of {name_classes(absent)}")
    return np.bincount(labels).astype(np.float64)


def rehearsed_variances(
    quantifier: Any, state: Any, posteriors: np.ndarray, bags: np.ndarray, repeats: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each bag's estimate, and its variance over made-up bags of that prevalence, divided by the squared slope."""
    estimates = quantifier._estimate(state, bags)
    class_sizes = _class_sizes(quantifier)
    size = min(bags.shape[1], _LARGEST_REHEARSED_BAG)
    fewest = _FEWEST_BAGS if len(class_sizes) <= _MOST_LONE_CLASSES else _FEWEST_BAGS // 2
    n_bags = int(np.clip(_VALUES_PER_REHEARSAL // (size * len(class_sizes)), fewest, _MOST_BAGS))
    # Every bag gets the same draws, so that its interval does not depend on the others in the call.
    uniforms = np.random.default_rng(0).random((2, n_bags, size))
    variances, sizes = np.empty((2, *estimates.shape))
    shares = estimates.clip(0, None) + 0.5 / bags.shape[1]
    shares /= shares.sum(axis=1, keepdims=True)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # they would be about made-up bags
        held_out = None if quantifier.validation_labels_ is None else _held_out_rehearsals(quantifier)
        step = max(1, _ROWS_PER_CALL // (n_bags * size)) if held_out else 1
        for first in range(0, len(bags), step):
            some = slice(first, first + step)
            for b, bag in enumerate(bags[some], first):
                members = posteriors[bag]
                members *= shares[b] / class_sizes
                members += 1e-100
                members /= members.sum(axis=1, keepdims=True)
                # Copies of a row share their error, as if the bag had been drawn from few rows.
                copying = (repeats[b] - 1) @ members / (members.sum(axis=0) + 1) ** 2
                sizes[b] = 1 / (1 / class_sizes + copying)
            rehearsals = held_out or [_rehearsal_on_bag(quantifier, state, bags[first], members)] * 2
            variances[some] = _error_variances(rehearsals, shares[some], sizes[some], uniforms)
    return estimates, variances


def _held_out_rehearsals(quantifier: Any) -> list[_Rehearsal]:
    """Two copies of the quantifier, each fitted on half of the validation rows and holding the other half."""
    # Some settings, such as LEIP's tau, take effect without a refit.
    settings = {name: value for name, value in quantifier.get_params(deep=False).items() if np.isscalar(value)}
    key, rehearsals = vars(quantifier).get("_rehearsals", (None, None))
    if key != (quantifier._fit, settings):
        labels = class_columns(np.asarray(quantifier.validation_labels_), quantifier._classes, "validation")
        by_class = [np.flatnonzero(labels == k) for k in range(len(quantifier._classes))]
        halves = [rows[::2] for rows in by_class], [rows[1::2] if len(rows) > 1 else rows for rows in by_class]
        rehearsals = [_refitted(quantifier, labels, *halves), _refitted(quantifier, labels, *halves[::-1])]
        quantifier._rehearsals = (quantifier._fit, settings), rehearsals
    return rehearsals


def _refitted(quantifier: Any, labels: np.ndarray, kept: list[np.ndarray], held: list[np.ndarray]) -> _Rehearsal:
    twin = copy.copy(quantifier)
    kept_rows = np.concatenate(kept)
    held_rows = np.concatenate(held)
    twin.__dict__.pop("_rehearsals", None)
    validation = np.asarray(quantifier.validation_posteriors_)
    twin._fit_correction(quantifier._read(validation[kept_rows])[1], labels[kept_rows])
    state = twin._prepare(quantifier._read(validation[held_rows])[1])
    return _Rehearsal(twin, state, np.arange(len(held_rows)), np.cumsum([0, *map(len, held)]))


def _rehearsal_on_bag(quantifier: Any, state: Any, bag: np.ndarray, members: np.ndarray) -> _Rehearsal:
    """Without validation rows, a class is stood for by the bag's own rows, as far as each is likely to be of it."""
    size = min(len(bag), _LARGEST_REHEARSED_BAG)
    steps = (np.arange(size) + 0.5) / size
    picked = np.concatenate([totals.searchsorted(steps * totals[-1]) for totals in members.cumsum(axis=0).T])
    return _Rehearsal(quantifier, state, bag[picked].astype(np.intp), np.arange(members.shape[1] + 1) * size)


def _error_variances(
    rehearsals: list[_Rehearsal], shares: np.ndarray, sizes: np.ndarray, uniforms: np.ndarray
) -> np.ndarray:
    """Σ gap² / (n − 4) / slope², over the n rehearsed bags. At a border, twice the sum on the free side."""
    gaps = np.hstack([one.gaps(shares, sizes, draws) for one, draws in zip(rehearsals, uniforms, strict=True)])
    # Near 0 or 1 the estimates can stray to one side only, and that side shows the true spread.
    sides = np.square([gaps.clip(0, None), gaps.clip(None, 0)]).sum(axis=2)
    sides /= gaps.shape[1] - 4  # Student's allowance
    free = np.minimum(shares, 1 - shares) ** 2 > 8 * sides.max(axis=0)
    spread = np.where(free, sides.sum(axis=0), 2 * sides.max(axis=0))
    # An estimate that is steady because it ignores the truth tells nothing.
    slopes = np.mean([one.slopes for one in rehearsals], axis=0).clip(0, 1)
    return (spread + 1e-8) / (slopes**2 + 1e-12)


def count_repeats(posteriors: np.ndarray, bags: np.ndarray, validation: np.ndarray | None) -> np.ndarray:
    """For each place in `bags`, how many copies of that instance the bag holds.

    Equal posteriors mark copies too, if the validation rows show that the classifier seldom gives two instances the
    same ones. Trees and nearest neighbours often do.
    """
    instances = bags
    if validation is not None and np.square(np.bincount(_value_numbers(validation))).sum() <= 2 * len(validation):
        used, places = np.unique(bags, return_inverse=True)
        instances = _value_numbers(posteriors[used])[places.reshape(bags.shape)]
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
