"""Intervals for the class shares among a bag's own rows, by Neyman's construction.

A quantifier is rehearsed on bags of known shares, drawn from validation rows that it was not fitted on. For each class
and true share, that gives a band in which the estimates fall, bias included. A new estimate's interval is the range
of true shares whose bands hold it.
"""

import warnings
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from priorbench.common.wording import name_classes
from priorbench.core.kernels.quantify.urn import draw_from_urns
from priorbench.core.quantifiers.base.inputs import is_number
from priorbench.core.quantifiers.uncertainty.evidence import evidence_of
from priorbench.core.sampling.parts import class_halves
from priorbench.errors import InputError

# The true shares at which the bands are measured. They are dense near 0 and 1, where errors change fastest.
_KNOTS = np.sin(np.linspace(0, np.pi / 2, 17)) ** 2
_RARE_KNOTS = 4  # the shares up to 8%
_MOST_BAGS = 400  # for each half of the validation rows
_FEWEST_BAGS = 100
_VALUES_PER_REHEARSAL = 6_000_000  # bags times rows times classes
_LARGEST_BAG = 16_384
_BORROWED_BAGS = 2  # the weight of all classes' mean at a knot, for a class that has few bags there
_UNSEEN_MISTAKES = 2


def bag_intervals(quantifier: Any, prepared: Any, bags: np.ndarray, level: float) -> np.ndarray:
    """Return the bounds (n_bags, n_classes, 2) of a fitted quantifier, for a prepared pool and checked bags."""
    if not (is_number(level) and 0 < level < 1):
        raise InputError(f"level must be a number between 0 and 1, such as 0.95, not {level!r}")
    absent = quantifier.absent_classes(quantifier.validation_columns("an interval"))
    if absent:
        raise InputError(f"intervals need validation rows of every class; add some of {name_classes(absent)}")
    evidence = evidence_of(quantifier)
    repeats = evidence.repeats(prepared.posteriors, prepared.units, bags)
    return quantifier.bound_bags(prepared, bags, repeats, -stdtrit(evidence.freedom, (1 - level) / 2)).clip(0, 1)


class Bands(NamedTuple):
    """The estimates' means and their variances below and above those, each of shape (n_classes, n_knots)."""

    centres: np.ndarray
    below: np.ndarray
    above: np.ndarray


class _Rehearsal:
    """A copy of a quantifier that is fitted on the `kept` validation rows of each class, and tried on the `held`."""

    def __init__(self, quantifier: Any, kept: list[np.ndarray], held: list[np.ndarray]) -> None:
        self.quantifier = quantifier.refitted(np.concatenate(kept))
        self.pool = self.quantifier.prepare(quantifier.validation_posteriors_[np.concatenate(held)])
        self.starts = np.cumsum([0, *map(len, held)])
        self.class_sizes = evidence_of(quantifier).class_sizes

    def bands(self, size: int, rng: np.random.Generator) -> Bands:
        """Estimate bags of `size` rows. The urns add the chance in the validation rows to that in a bag."""
        n_classes = len(self.class_sizes)
        n_bags = int(np.clip(_VALUES_PER_REHEARSAL // (size * n_classes), _FEWEST_BAGS, _MOST_BAGS))
        counts = _class_counts(n_bags, n_classes, size, rng)
        bags = np.empty((n_bags, size), np.uint64)
        draw_from_urns(self.starts, counts, self.class_sizes, rng.random(bags.shape), bags)
        return fit_bands(counts / size, self.quantifier.aggregate_bags(self.pool, bags))


class Rehearsals:
    """A fitted quantifier's bands for each size of bag, measured when they are first asked for."""

    def __init__(self, quantifier: Any) -> None:
        even, odd = class_halves(quantifier.validation_units_, quantifier.validation_columns())
        with warnings.catch_warnings(action="ignore"):  # they would be about half of the rows
            self._halves = [_Rehearsal(quantifier, even, odd), _Rehearsal(quantifier, odd, even)]
        self._bands: dict[int, Bands] = {}

    def bands(self, size: int) -> Bands:
        if size not in self._bands:
            rng = np.random.default_rng(0)
            with warnings.catch_warnings(action="ignore"):  # they would be about made-up bags
                found = [half.bands(size, rng) for half in self._halves]
            # The halves differ by chance, which moves their centres in opposite ways. Only the bias stays in the mean.
            self._bands[size] = Bands(*np.mean(found, axis=0))
        return self._bands[size]


def _class_counts(n_bags: int, n_classes: int, size: int, rng: np.random.Generator) -> np.ndarray:
    """The classes take turns at a share that sweeps from 0 to 1. The others divide the rest at random."""
    turns = np.arange(n_bags), np.arange(n_bags) % n_classes
    swept = np.sin(np.linspace(-0.1, 1.1, n_bags).clip(0, 1) * np.pi / 2) ** 2
    concentrations = rng.choice([0.3, 1, 1], (n_bags, 1))
    shares = rng.gamma(concentrations, size=(n_bags, n_classes)) + 1e-12
    shares[turns] = 0
    shares *= ((1 - swept) / shares.sum(axis=1))[:, None]
    shares[turns] = swept
    ends = np.floor(shares.cumsum(axis=1) * size + rng.uniform(0.001, 0.999, (n_bags, 1)))
    return np.diff(ends.astype(np.intp), prepend=0)


def fit_bands(true: np.ndarray, estimated: np.ndarray) -> Bands:
    """Average the errors of bags at the knots. A bag counts for the two knots around its share, by their nearness."""
    n_classes = true.shape[1]
    places = np.interp(true, _KNOTS, np.arange(len(_KNOTS)))
    left = np.minimum(places.astype(np.intp), len(_KNOTS) - 2)
    cells = np.stack([left, left + 1]) + len(_KNOTS) * np.arange(n_classes)
    weights = np.stack([left + 1 - places, places - left])

    def sums(values: Any) -> np.ndarray:
        return np.bincount(cells.ravel(), (weights * values).ravel(), n_classes * len(_KNOTS)).reshape(n_classes, -1)

    totals = sums(1)
    seen = totals.any(axis=0)  # tiny bags have few possible shares

    def means(values: np.ndarray) -> np.ndarray:
        own = sums(values)
        pooled = np.interp(_KNOTS, _KNOTS[seen], own.sum(axis=0)[seen] / totals.sum(axis=0)[seen])
        return (own + _BORROWED_BAGS * pooled) / (totals + _BORROWED_BAGS)

    errors = estimated - true
    biases = means(errors)
    gaps = errors - (weights * biases.ravel()[cells]).sum(axis=0)
    return Bands(_KNOTS + biases, 2 * means(gaps.clip(None, 0) ** 2), 2 * means(gaps.clip(0, None) ** 2))


def rehearsed_bounds(quantifier: Any, estimates: np.ndarray, repeats: np.ndarray, z: float) -> np.ndarray:
    """Return the bounds (n_bags, n_classes, 2) around `estimates`, for bags with these `repeats`.

    Bands reach `z` deviations to each side. They are measured at the next power of two, and widened from there.
    """
    # Some settings, such as LEIP's tau, take effect without a refit.
    settings = [value for value in quantifier.get_params(deep=False).values() if np.isscalar(value)]
    rehearsals = quantifier.once(("rehearsals", *settings), lambda: Rehearsals(quantifier))
    class_sizes = evidence_of(quantifier).class_sizes
    size = repeats.shape[1]
    copies = repeats.mean(axis=1)
    # Far more rows than the validation data has would add next to nothing.
    rehearsed = min(1 << int(min(size, 4 * class_sizes.sum()) - 1).bit_length(), _LARGEST_BAG)
    bands = rehearsals.bands(rehearsed)
    estimates = estimates.clip(0, 1)
    of_validation = (np.square(estimates) / class_sizes).sum(axis=1)
    widening = np.maximum((copies / size + of_validation) / (1 / rehearsed + of_validation), 1)[:, None, None]
    unseen = unseen_variances(estimates, class_sizes, size, copies)[..., None]
    lowest = bands.centres - z * np.sqrt(widening * bands.below + unseen)
    highest = bands.centres + z * np.sqrt(widening * bands.above + unseen)
    # An estimate beyond all centres counts as the nearest. It would else get a narrow interval for being unlikely.
    usual = estimates.clip(bands.centres.min(axis=1), bands.centres.max(axis=1))
    low = _least_share(highest, usual)
    high = 1 - _least_share(1 - lowest[..., ::-1], 1 - usual)  # the knots are symmetric
    return np.stack([np.minimum(low, estimates), np.maximum(high, estimates)], axis=-1)


def _as_hard_near_zero(edges: np.ndarray) -> np.ndarray:
    """Return upper edges whose errors do not shrink towards a share of 0, over the first knots.

    Most rehearsed bags that lack a class lack others too. That makes them easier than a bag which lacks it alone.
    """
    errors = edges[..., :_RARE_KNOTS] - _KNOTS[:_RARE_KNOTS]
    largest_from_here = np.maximum.accumulate(errors[..., ::-1], axis=-1)[..., ::-1]
    return np.concatenate([_KNOTS[:_RARE_KNOTS] + largest_from_here, edges[..., _RARE_KNOTS:]], axis=-1)


def _least_share(edges: np.ndarray, estimates: np.ndarray) -> np.ndarray:
    """Return the least true share at which a band's upper edge reaches the estimate, or 1."""
    edges = _as_hard_near_zero(edges)
    reaches = edges >= estimates[..., None]
    right = np.where(reaches.any(axis=-1), reaches.argmax(axis=-1), len(_KNOTS) - 1).clip(1)
    before = np.take_along_axis(edges, right[..., None] - 1, -1)[..., 0]
    after = np.take_along_axis(edges, right[..., None], -1)[..., 0]
    part = ((estimates - before) / np.maximum(after - before, 1e-12)).clip(0, 1)
    return np.where(reaches[..., 0], 0, _KNOTS[right - 1] + part * (_KNOTS[right] - _KNOTS[right - 1]))


def unseen_variances(estimates: np.ndarray, class_sizes: np.ndarray, size: int, copies: np.ndarray) -> np.ndarray:
    """Return the variance from mistakes that are too rare to be seen, among the validation rows and in the bag.

    A mistake weighs one part in a class's validation rows, or in the pool that the bag's copies show it to come from.
    """
    lost = estimates / (class_sizes + 1)
    gained = (lost.sum(axis=1, keepdims=True) - lost) / (len(class_sizes) - 1)
    validation_per_pool = (copies - 1) / size / ((estimates * lost).sum(axis=1) + 1e-12)
    return (lost**2 + gained**2) * (1 + _UNSEEN_MISTAKES * validation_per_pool[:, None] ** 2) + (0.5 / size) ** 2
