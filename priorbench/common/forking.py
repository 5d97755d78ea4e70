"""Spreads Python work over copies of this process. Unlike a new interpreter, a copy has nothing to import or load."""

import contextlib
import os
import pickle
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import BinaryIO, TypeVar

Value = TypeVar("Value")


def call_all(calls: Sequence[Callable[[], Value]], processes: int) -> list[Value]:
    """Return each call's value. The calls must have no other effect, since a copy's are lost.

    This process does all the work where a copy is unsafe: outside Linux, or while another thread may hold a lock. It
    also repeats the calls of a copy that failed, so an error is raised here, as it would be without copies.
    """
    if sys.platform != "linux" or threading.active_count() > 1:
        processes = 1
    processes = max(1, min(processes, len(calls)))
    turns = [range(first, len(calls), processes) for first in range(processes)]
    with contextlib.ExitStack() as copies:
        answers = [copies.enter_context(_copy(calls, turn)) for turn in turns[1:]]
        values = {at: calls[at]() for at in turns[0]}
        for answer in answers:
            with contextlib.suppress(EOFError, pickle.UnpicklingError):
                values |= pickle.load(answer)
    return [values[at] if at in values else call() for at, call in enumerate(calls)]


@contextlib.contextmanager
def _copy(calls: Sequence[Callable[[], Value]], turn: range) -> Iterator[BinaryIO]:
    """A pipe from a copy of this process, which pickles the values of its calls into it."""
    reading, writing = os.pipe()
    with warnings.catch_warnings(action="ignore"):  # of BLAS's idle threads, which it renews itself
        pid = os.fork()
    if not pid:
        try:
            os.close(reading)
            with os.fdopen(writing, "wb") as pipe:
                pickle.dump({at: calls[at]() for at in turn}, pipe)
        finally:
            os._exit(0)
    os.close(writing)
    try:
        with os.fdopen(reading, "rb") as pipe:
            yield pipe
    finally:
        with contextlib.suppress(ProcessLookupError, ChildProcessError):  # a caller may ignore SIGCHLD
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
