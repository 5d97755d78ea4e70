"""Timings that leave compilation out, and the account of a task's time."""

import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from numba.core import event

Value = TypeVar("Value")

COMPILER_EVENT = "numba:compiler_lock"  # held while a kernel is compiled, or loaded from the cache
_WORTH_REPEATING_SECONDS = 0.2  # in a longer call, what a warm-up costs beside compilation is lost


class Account:
    """Seconds by purpose. Each moment goes to the innermost purpose alone, so they add up to the whole."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)
        self._purposes: list[str] = []
        self._since = time.perf_counter()

    def enter(self, purpose: str) -> None:
        self._book()
        self._purposes.append(purpose)

    def leave(self) -> None:
        self._book()
        self._purposes.pop()

    def _book(self) -> None:
        now = time.perf_counter()
        if self._purposes:
            self.seconds[self._purposes[-1]] += now - self._since
        self._since = now


account: ContextVar[Account] = ContextVar("account")


@contextmanager
def spent_on(purpose: str) -> Iterator[None]:
    current = account.get(Account())
    current.enter(purpose)
    try:
        yield
    finally:
        current.leave()


def timed(work: Callable[[], Value], purpose: str = "method") -> tuple[Value, float]:
    """The result and its seconds. A short call that compiled something was the warm-up, and is repeated."""
    compilations: list[float] = []
    with spent_on(purpose):
        start = time.perf_counter()
        with event.install_timer(COMPILER_EVENT, compilations.append):
            value = work()
        seconds = time.perf_counter() - start - sum(compilations)
        if compilations and seconds < _WORTH_REPEATING_SECONDS:
            start = time.perf_counter()
            value = work()
            seconds = time.perf_counter() - start
    return value, seconds


def interleaved_medians(contenders: Sequence[Callable[[], object]], budget_seconds: float = 1.0) -> list[float]:
    """Median seconds of each contender, taking turns for 3 to 25 rounds. The caller has warmed them up."""
    rounds: list[list[float]] = []
    while len(rounds) < 3 or (len(rounds) < 25 and sum(map(sum, rounds)) < budget_seconds):
        rounds.append([timed(contender)[1] for contender in contenders])
    return [statistics.median(seconds) for seconds in zip(*rounds, strict=True)]
