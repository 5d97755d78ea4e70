"""Lets threads share the passes over a matrix without leaving compiled code.

A pass can take less time than waking a Python thread. So the first thread to arrive leads: it announces each pass on a
board, and all who are present claim its parts. The leader waits only for parts that were claimed, so a helper that
comes late, or never, holds nothing up.
"""

import sys
import threading
import time
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import types

from priorbench.core.kernels.runtime.jit import kernel, subroutine
from priorbench.core.kernels.runtime.simd import call, compiled_as

_LINE = 8  # each counter has a cache line to itself
ARRIVALS, PASS, PARTS_DONE, _CLAIMS = range(0, 4 * _LINE, _LINE)
DISMISSED = -1  # in the place of a pass's number

_interpreter_lock = threading.Lock()
_YIELD = "SwitchToThread" if sys.platform == "win32" else "sched_yield"


def new_board(n_parts: int) -> np.ndarray:
    return np.zeros(_CLAIMS + _LINE * n_parts, np.int64)


@compiled_as(lambda builder, at: builder.load_atomic(at, "acquire", 8), types.int64)
def read(board: np.ndarray, index: int) -> int:
    return int(board[index])


@compiled_as(lambda builder, at, amount: builder.atomic_rmw("add", at, amount, "acq_rel"), types.int64)
def add(board: np.ndarray, index: int, amount: int) -> int:
    """Add atomically, and return the value before."""
    with _interpreter_lock:
        board[index] += amount
        return int(board[index]) - amount


@compiled_as(lambda builder, at, value: builder.atomic_rmw("max", at, value, "acq_rel"), types.int64)
def _raise_to(board: np.ndarray, index: int, value: int) -> int:
    with _interpreter_lock:
        before = int(board[index])
        board[index] = max(before, value)
        return before


def _emit_yield(builder: ir.IRBuilder) -> Any:
    return call(builder, _YIELD, ir.IntType(32))


@compiled_as(_emit_yield, types.none)
def give_way() -> None:
    """Let another thread have the core: it may be the one that is being waited for."""
    time.sleep(0)


@kernel(inline=True)
def claim(board: np.ndarray, part: int, number: int) -> bool:
    """True for exactly one of the threads that ask for this part of pass `number` (counted from 1)."""
    index = _CLAIMS + _LINE * part
    return read(board, index) < number and _raise_to(board, index, number) < number


@subroutine
def preferred_part(choice: int, n_parts: int, rank: int, n_threads: int, backwards: bool) -> int:
    """A thread's own parts first, then the others' from the end that their owners reach last.

    Going backwards in every other pass begins with the rows that are still in this core's cache.
    """
    start, stop = rank * n_parts // n_threads, (rank + 1) * n_parts // n_threads
    if choice < stop - start:
        return stop - 1 - choice if backwards else start + choice
    return (start + choice if backwards else stop - 1 - choice) % n_parts
