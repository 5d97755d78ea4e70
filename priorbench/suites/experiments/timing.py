"""Timings that leave compilation out."""

import statistics
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from numba.core import event

Value = TypeVar("Value")

COMPILER_EVENT = "numba:compiler_lock"  # held while a kernel is compiled, or loaded from the cache


def timed(work: Callable[[], Value]) -> tuple[Value, float]:
    """The result and its seconds. A call that compiled something was the warm-up, and is repeated."""
    compilations: list[float] = []
    start = time.perf_counter()
    with event.install_timer(COMPILER_EVENT, compilations.append):
        value = work()
    if compilations:
        start = time.perf_counter()
        value = work()
    return value, time.perf_counter() - start


def interleaved_medians(contenders: Sequence[Callable[[], object]], budget_seconds: float = 1.0) -> list[float]:
    """Median seconds of each contender, taking turns for 3 to 25 rounds. The caller has warmed them up."""
    rounds: list[list[float]] = []
    while len(rounds) < 3 or (len(rounds) < 25 and sum(map(sum, rounds)) < budget_seconds):
        rounds.append([timed(contender)[1] for contender in contenders])
    return [statistics.median(seconds) for seconds in zip(*rounds, strict=True)]
