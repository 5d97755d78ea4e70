"""Limits BLAS to one thread, because its rounding depends on the number of threads and our results must not."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_libraries = cache(ThreadpoolController)
_locks = [threading.RLock()]

if hasattr(os, "register_at_fork"):  # the thread that held the lock does not live on in the child
    os.register_at_fork(after_in_child=lambda: _locks.append(threading.RLock()))


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Limit BLAS to one thread. The limit holds for the whole process, so concurrent callers wait for a lock."""
    with _locks[-1], _libraries().limit(limits=1, user_api="blas"):
        yield
