"""What all benchmarks share: thread settings, the check of answers, and a result's form."""

import tracemalloc
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib import import_module, metadata
from types import ModuleType
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from priorbench.core.kernels.runtime.threads import thread_count, thread_limit
from priorbench.suites.tasks import PeerUnavailable


@dataclass(frozen=True)
class Row:
    label: str
    values: dict[str, float]
    details: dict[str, Any]


@dataclass(frozen=True)
class Check:
    difference: float
    tolerance: float
    of: str


def largest_difference(ours: ArrayLike, theirs: ArrayLike, tolerance: float, of: str) -> Check:
    return Check(float(np.max(np.abs(np.asarray(ours) - np.asarray(theirs)))), tolerance, of)


def compared(
    threads: int,
    seconds: list[float],
    peer: str,
    check: Check,
    *,
    shown_as: Literal["speed-up", "cost"] = "speed-up",
    variant: str = "",
    note: str = "",
    **more: float,
) -> Row:
    """`seconds` are ours and the peer's. A speed-up is the peer's time over ours, and a cost the reverse."""
    agrees = check.difference <= check.tolerance
    if not agrees:
        warnings.warn(
            f"the answers differ from {peer}'s by {check.difference:.3g} in {check.of}, above {check.tolerance:g}, "
            "so no ratio is shown",
            stacklevel=1,
        )
    values = {"ours_seconds": seconds[0], "peer_seconds": seconds[1], "agrees": float(agrees), **more}
    details = {"threads": threads, "peer": peer, "shown_as": shown_as, "variant": variant, "note": note, **vars(check)}
    return Row(f"{variant} threads={threads}".strip(), values, details)


def each_thread_count() -> Iterator[int]:
    """One thread and then all, for our kernels and for BLAS alike."""
    for threads in sorted({1, thread_count()}):
        with thread_limit(threads), threadpool_limits(threads):
            yield threads


def import_peer(module: str, distribution: str) -> tuple[ModuleType, str]:
    """The module, and its distribution's name with the version."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return import_module(module), f"{distribution} {metadata.version(distribution)}"
    except ImportError as error:
        raise PeerUnavailable(f"{distribution} is not installed. Install priorbench with its extra 'peers'.") from error


def peak_bytes(work: Callable[[], object]) -> float:
    """The most memory that Python, NumPy and the kernels held at once, beyond what they held before."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
