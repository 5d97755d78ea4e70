"""Sampling protocols, which draw bags of rows with varying class prevalences from a labelled pool."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from priorbench.core.sampling.drawing import (
    MAX_ROWS_AT_ONCE,
    SLACK,
    FewRowsWarning,
    Protocol,
    check_integer,
    check_share,
)
from priorbench.core.sampling.prevalences import bag_prevalences, bags_from_quapy, shift_training

__all__ = [
    "APP",
    "MAX_ROWS_AT_ONCE",
    "NPP",
    "UPP",
    "Dirichlet",
    "FewRowsWarning",
    "Protocol",
    "SmoothUPP",
    "TweakOne",
    "bag_prevalences",
    "bags_from_quapy",
    "shift_training",
]

MAX_BAGS = 1_000_000

_BLOCK = 1024  # class counts are drawn for this many bags at a time; changing it changes every seed's bags
_MAX_DRAWS_PER_BAG = 1000
_LEAST_SMOOTH_SHARE = 0.001


@dataclass(frozen=True)
class APP(Protocol):
    """Artificial prevalence protocol: bags at every point of a regular grid on the simplex.

    Grid points outside the prevalence limits are skipped. The grid grows quickly with the classes; for many, use `UPP`.

    Parameters
    ----------
    bag_size : int
        The number of rows in each bag.
    n_prevalences : int, default=21
        The number of evenly spaced prevalences, from 0 to 1, that a class can take.
    repeats : int, default=10
        The number of bags at each grid point.
    replace : bool, default=True
        Whether a row can occur in one bag more than once.
    min_prevalence : float, default=0.0
        The lowest prevalence that any class may have.
    max_prevalence : float, default=1.0
        The highest prevalence that any class may have.
    random_state : int, default=0
        The seed. The same seed and labels always give the same bags.
    """

    n_prevalences: int = 21
    repeats: int = 10

    def __post_init__(self) -> None:
        super().__post_init__()
        check_integer("n_prevalences", self.n_prevalences, 2, MAX_BAGS)
        check_integer("repeats", self.repeats, 1, MAX_BAGS)

    def count(self, n_classes: int) -> int:
        steps = int(self.n_prevalences) - 1
        low, high = self._limits(n_classes, steps, "grid steps")
        n_classes = int(n_classes)
        spare = steps - n_classes * low
        width = high - low + 1
        # Inclusion and exclusion over the classes that exceed the upper limit.
        points = sum(
            (-1) ** over * math.comb(n_classes, over) * math.comb(spare - over * width + n_classes - 1, n_classes - 1)
            for over in range(min(n_classes, spare // width) + 1)
        )
        n_bags = points * int(self.repeats)
        if n_bags > MAX_BAGS:
            size = f"{n_bags:,}" if n_bags < 10**30 else f"about 1e{math.log10(n_bags):.0f}"
            raise ValueError(
                f"APP with {self.n_prevalences} points and {self.repeats} repeats on {n_classes} classes makes {size} "
                f"bags, above the limit of {MAX_BAGS:,}; use UPP, which samples the same simplex, or a coarser grid"
            )
        return n_bags

    def _class_counts(self, class_sizes: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
        steps = int(self.n_prevalences) - 1
        low, high = self._limits(len(class_sizes), steps, "grid steps")
        grid = _compositions(steps, len(class_sizes), low, high)
        points = (point for point in grid for _ in range(self.repeats))
        while block := list(islice(points, _BLOCK)):
            yield self._round(np.array(block, np.int64) * self.bag_size / steps, rng)


def _compositions(total: int, parts: int, low: int, high: int) -> Iterator[tuple[int, ...]]:
    """Every way to write `total` as `parts` integers from `low` to `high`, in lexicographic order."""
    point = [0] * parts
    kept = 0
    rest = total
    while True:
        for k in range(kept, parts):
            point[k] = max(low, rest - high * (parts - 1 - k))
            rest -= point[k]
        yield tuple(point)
        for kept in range(parts - 1, 0, -1):
            rest += point[kept]
            if point[kept - 1] < high and rest > low * (parts - kept):
                point[kept - 1] += 1
                rest -= 1
                break
        else:
            return


@dataclass(frozen=True)
class _Sampled(Protocol):
    """A protocol whose bags are independent draws."""

    n_bags: int = 1000

    def __post_init__(self) -> None:
        super().__post_init__()
        check_integer("n_bags", self.n_bags, 1, MAX_BAGS)

    def count(self, n_classes: int) -> int:
        self._limits(n_classes, self.bag_size, "rows")
        return int(self.n_bags)

    def _within_limits(self, draw: Callable[[], np.ndarray], n_classes: int) -> Iterator[np.ndarray]:
        """Call `draw` for blocks of class counts, and yield those within the limits, until there are `n_bags`."""
        low, high = self._limits(n_classes, self.bag_size, "rows")
        pending: list[np.ndarray] = []
        accepted = 0
        drawn = 0
        while accepted < self.n_bags:
            if drawn > _MAX_DRAWS_PER_BAG * (accepted + 100):
                raise ValueError(
                    f"fewer than 1 in {_MAX_DRAWS_PER_BAG} draws of {self} keep the limits on {n_classes} classes; "
                    "widen min_prevalence and max_prevalence"
                )
            block = draw()
            drawn += len(block)
            is_within = ((block >= low) & (block <= high)).all(axis=1)
            pending.append(block[is_within][: self.n_bags - accepted])
            accepted += len(pending[-1])
            if accepted == self.n_bags or sum(map(len, pending)) >= _BLOCK:
                yield np.concatenate(pending)
                pending = []


@dataclass(frozen=True)
class UPP(_Sampled):
    """Uniform prevalence protocol: prevalences drawn uniformly from the part of the simplex within the limits.

    Parameters
    ----------
    bag_size : int
        The number of rows in each bag.
    n_bags : int, default=1000
        The number of bags.
    replace : bool, default=True
        Whether a row can occur in one bag more than once.
    min_prevalence : float, default=0.0
        The lowest prevalence that any class may have.
    max_prevalence : float, default=1.0
        The highest prevalence that any class may have.
    random_state : int, default=0
        The seed. The same seed and labels always give the same bags.
    """

    def _class_counts(self, class_sizes: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
        n_classes = len(class_sizes)
        low, high = self._limits(n_classes, self.bag_size, "rows")
        # Each limit alone leaves a simplex. Sampling the smaller one wastes the fewest draws.
        corner = min(low, high, key=lambda limit: abs(self.bag_size - n_classes * limit))
        spare = self.bag_size - n_classes * corner

        def draw() -> np.ndarray:
            prevalences = rng.dirichlet(np.ones(n_classes), _BLOCK)
            return self._round(corner + spare * prevalences, rng)

        return self._within_limits(draw, n_classes)


@dataclass(frozen=True)
class SmoothUPP(_Sampled):
    """The smoothest of uniform prevalences, for ordered classes (Bunse, Moreo, Sebastiani and Senz 2022).

    Prevalences p are ranked by Σ (p[k−1] − 2 p[k] + p[k+1])², with the classes in the sorted labels' order.

    Parameters
    ----------
    bag_size : int
        The number of rows in each bag.
    n_bags : int, default=1000
        The number of bags.
    share : float, default=0.05
        The share of the uniform draws that is kept, from 0.001 to 1.
    replace : bool, default=True
        Whether a row can occur in one bag more than once.
    min_prevalence : float, default=0.0
        The lowest prevalence that any class may have.
    max_prevalence : float, default=1.0
        The highest prevalence that any class may have.
    random_state : int, default=0
        The seed. The same seed and labels always give the same bags.
    """

    share: float = 0.05

    def __post_init__(self) -> None:
        super().__post_init__()
        check_share("share", self.share)
        if self.share < _LEAST_SMOOTH_SHARE:
            raise ValueError(f"share must be at least {_LEAST_SMOOTH_SHARE}, got {self.share!r}")

    def _class_counts(self, class_sizes: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
        def draw() -> np.ndarray:
            shares = rng.dirichlet(np.ones(len(class_sizes)), round(_BLOCK / self.share))
            jaggedness = np.square(np.diff(shares, n=2, axis=1)).sum(axis=1)
            smoothest = np.sort(jaggedness.argsort(kind="stable")[:_BLOCK])
            return self._round(shares[smoothest] * self.bag_size, rng)

        return self._within_limits(draw, len(class_sizes))


@dataclass(frozen=True)
class NPP(_Sampled):
    """Natural prevalence protocol: rows drawn without regard to their class.

    Parameters
    ----------
    bag_size : int
        The number of rows in each bag.
    n_bags : int, default=1000
        The number of bags.
    replace : bool, default=True
        Whether a row can occur in one bag more than once.
    min_prevalence : float, default=0.0
        The lowest prevalence that any class may have.
    max_prevalence : float, default=1.0
        The highest prevalence that any class may have.
    random_state : int, default=0
        The seed. The same seed and labels always give the same bags.
    """

    def _class_counts(self, class_sizes: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
        def draw() -> np.ndarray:
            if self.replace:
                return rng.multinomial(self.bag_size, class_sizes / class_sizes.sum(), _BLOCK)
            return rng.multivariate_hypergeometric(class_sizes, self.bag_size, _BLOCK)

        return self._within_limits(draw, len(class_sizes))


@dataclass(frozen=True)
class Dirichlet(_Sampled):
    """A protocol whose prevalences are drawn from Dirichlet(α).

    Parameters
    ----------
    bag_size : int
        The number of rows in each bag.
    n_bags : int, default=1000
        The number of bags.
    alpha : float or sequence of float, default=1.0
        The concentration α: one number, or one for each class. Smaller values give more uneven prevalences.
    replace : bool, default=True
        Whether a row can occur in one bag more than once.
    min_prevalence : float, default=0.0
        The lowest prevalence that any class may have.
    max_prevalence : float, default=1.0
        The highest prevalence that any class may have.
    random_state : int, default=0
        The seed. The same seed and labels always give the same bags.
    """

    alpha: float | Sequence[float] = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        alpha = np.asarray(self.alpha)
        if (
            alpha.dtype.kind not in "iuf"
            or alpha.ndim > 1
            or not alpha.size
            or not np.all((alpha > 0) & (alpha < 1e300))
        ):
            raise ValueError(f"alpha must be a positive number, or one for each class, got {self.alpha!r}")
        object.__setattr__(self, "alpha", tuple(alpha.astype(float).tolist()) if alpha.ndim else float(alpha))

    def count(self, n_classes: int) -> int:
        if isinstance(self.alpha, tuple) and len(self.alpha) != n_classes:
            raise ValueError(f"alpha has {len(self.alpha)} values for {n_classes} classes; give one, or one for each")
        return super().count(n_classes)

    def _class_counts(self, class_sizes: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
        alpha = np.broadcast_to(self.alpha, len(class_sizes))

        def draw() -> np.ndarray:
            return self._round(self.bag_size * rng.dirichlet(alpha, _BLOCK), rng)

        return self._within_limits(draw, len(alpha))


@dataclass(frozen=True)
class TweakOne(_Sampled):
    """A protocol in which one class has the prevalence ρ, and each of the other K − 1 has (1 − ρ) / (K − 1).

    Parameters
    ----------
    bag_size : int
        The number of rows in each bag.
    n_bags : int, default=1000
        The number of bags.
    rho : float, default=0.9
        The prevalence ρ of the tweaked class.
    tweaked_class : int, default=0
        The position of the tweaked class among the sorted classes.
    replace : bool, default=True
        Whether a row can occur in one bag more than once.
    min_prevalence : float, default=0.0
        The lowest prevalence that any class may have.
    max_prevalence : float, default=1.0
        The highest prevalence that any class may have.
    random_state : int, default=0
        The seed. The same seed and labels always give the same bags.
    """

    rho: float = 0.9
    tweaked_class: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        check_share("rho", self.rho)
        check_integer("tweaked_class (a position among the sorted classes)", self.tweaked_class, 0)

    def count(self, n_classes: int) -> int:
        n_bags = super().count(n_classes)
        check_integer("tweaked_class (a position among the sorted classes)", self.tweaked_class, 0, n_classes - 1)
        shares = self._shares(n_classes)
        if shares.min() < self.min_prevalence - SLACK or shares.max() > self.max_prevalence + SLACK:
            raise ValueError(
                f"rho={self.rho} on {n_classes} classes gives prevalences from {shares.min():.4g} to "
                f"{shares.max():.4g}; change rho, or widen min_prevalence and max_prevalence"
            )
        return n_bags

    def _shares(self, n_classes: int) -> np.ndarray:
        return np.where(np.arange(n_classes) == self.tweaked_class, self.rho, (1 - self.rho) / (n_classes - 1))

    def _class_counts(self, class_sizes: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
        wanted = np.tile(self.bag_size * self._shares(len(class_sizes)), (_BLOCK, 1))
        return self._within_limits(lambda: self._round(wanted, rng), len(class_sizes))
