"""Runs GIL-free kernels on several cores.

Numba's own threading layers are not used: OpenMP does not survive a fork, and the work queue aborts when two Python
threads call at once. Plain threads have neither fault, compile faster and leave room for Ctrl-C between pieces.
"""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

import numba

_limit: ContextVar[int | None] = ContextVar("thread_limit", default=None)


def thread_count() -> int:
    """Threads that a kernel may use: NUMBA_NUM_THREADS, lowered by `numba.set_num_threads` or `thread_limit`."""
    try:
        numba.threading_layer()
    except ValueError:  # nobody has called set_num_threads, and asking Numba would start its thread pool
        available = numba.config.NUMBA_NUM_THREADS
    else:
        available = numba.get_num_threads()
    return min(available, _limit.get() or available)


@contextmanager
def thread_limit(count: int) -> Iterator[None]:
    """Cap the threads of the kernels that are called from this thread."""
    token = _limit.set(count)
    try:
        yield
    finally:
        _limit.reset(token)


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS, thread_name_prefix="priorbench")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def for_each_range(work: Callable[[int, int], object], total: int, step: int) -> None:
    """Call `work(start, stop)` on consecutive ranges of `step` items, on all threads.

    The ranges do not depend on the number of threads, so neither does the result.
    """
    if total <= step:
        work(0, total)
        return
    starts = iter(range(0, total, step))
    lock = threading.Lock()
    abandoned = threading.Event()

    def drain() -> None:
        try:
            while not abandoned.is_set():
                with lock:
                    start = next(starts, None)
                if start is None:
                    return
                work(start, min(start + step, total))
        except BaseException:
            abandoned.set()
            raise

    helpers: list[Future[None]] = []
    try:
        try:
            for _ in range(min(thread_count(), -(-total // step)) - 1):
                helpers.append(_pool().submit(drain))
        except RuntimeError as error:  # pools close when the main thread ends; a thread that outlives it works alone
            if "shutdown" not in str(error):
                raise
        drain()
    finally:
        for helper in helpers:
            if not helper.cancel():  # still queued behind another caller's work, and no longer needed
                helper.result()
