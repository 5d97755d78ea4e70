"""Checks what a quantifier says of bags, and finds the bag that it failed on."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from priorbench.common.bag_errors import blame, each_bag, failed_bag
from priorbench.suites.experiments.adapter import checked_distributions
from priorbench.suites.experiments.bags import Bags

_WHAT = "prevalence vector"


def checked_estimates(answer: Any, bags: Bags) -> np.ndarray:
    """The answer as (bags, classes). Raises ValueError for the first bag whose estimate is not a distribution."""
    try:
        return checked_distributions(answer, bags.true.shape, _WHAT)
    except (TypeError, ValueError) as error:
        whole = error
    each = list(answer) if np.iterable(answer) else []
    if len(each) == len(bags.rows):
        estimates = iter(each)
        each_bag(lambda bag: _check_estimate(next(estimates), bags.true.shape[1]), bags.rows)
    raise whole


def _check_estimate(estimate: Any, n_classes: int) -> None:
    if np.shape(estimate) != (n_classes,):
        raise ValueError(f"invalid {_WHAT}: shape {np.shape(estimate)}, expected ({n_classes},)")
    checked_distributions([estimate], (1, n_classes), _WHAT)


def checked_bounds(answer: Any, shape: tuple[int, ...]) -> np.ndarray:
    bounds = np.array(answer, dtype=np.float64)
    if bounds.shape != shape:
        raise ValueError(f"invalid intervals: shape {bounds.shape}, expected {shape}, with two bounds for each class")
    if not (np.isfinite(bounds).all() and (bounds[..., 0] <= bounds[..., 1] + 1e-9).all()):
        raise ValueError("invalid intervals: each class needs two finite bounds, with the lower one first")
    return bounds


def find_failing_bag(error: Exception, estimate: Callable[[np.ndarray], Any], bags: np.ndarray) -> None:
    """After one call for all bags has failed, blame the first that fails alone."""
    if failed_bag(error) is None and len(bags) > 1:
        try:
            each_bag(lambda bag: estimate(bag[None]), bags)
        except Exception as again:
            blame(error, failed_bag(again))


@contextmanager
def naming_the_bag(bags: Bags, start: int, name: Callable[[int], str]) -> Iterator[None]:
    """Give an error a note on its bag. `start` is the position of the first of these bags among all."""
    try:
        yield
    except Exception as error:
        failed = bags.rows[0] if len(bags.rows) == 1 else failed_bag(error)
        with suppress(StopIteration):  # it was a bag of the method's own making, or none
            at = next(at for at, rows in enumerate(bags.rows) if np.array_equal(rows, failed))
            shares = np.array2string(bags.true[at], precision=3, threshold=12, separator=", ", max_line_width=200)
            known = "" if np.isnan(bags.true[at]).any() else f", true shares {shares}"
            error.add_note(f"in {name(start + at)}, with {bags.rows.shape[1]:,} rows{known}")
        raise
