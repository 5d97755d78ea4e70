"""Spreads work over worker processes of this machine."""

import collections
import contextlib
import queue
import threading
from collections.abc import Callable, Generator, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import cloudpickle

from priorbench.suites.environment import usable_cores
from priorbench.suites.execution.launching import Launcher
from priorbench.suites.execution.supervisor import Lost, Stopped, Supervisor
from priorbench.suites.execution.workbench import Finished
from priorbench.suites.tasks import Batch

Item = TypeVar("Item")
Value = TypeVar("Value")
_DONE = object()


def run_locally(
    batches: Sequence[Batch], jobs: int, launcher: Launcher, timeout: float | None, shelf: Path | None
) -> Generator[Finished, None, None]:
    """Each task as it finishes. The cores are divided among the workers that still have work."""
    supervisors = [Supervisor(launcher, timeout, shelf) for _ in range(min(jobs, len(batches)))]
    busy = set(supervisors)
    cores = usable_cores()

    def run(supervisor: Supervisor, batch: Batch) -> Iterable[Finished]:
        return supervisor.run(batch, lambda: max(1, cores // len(busy)))

    return _spread(batches, supervisors, run, busy.discard)


def call_all(calls: Sequence[Callable[[], Value]], jobs: int, launcher: Launcher) -> list[Value]:
    """The calls' values in order. This process is one of the jobs, and repeats what fails elsewhere, to raise here."""
    waiting = collections.deque(range(len(calls)))
    values = {}
    supervisors = [Supervisor(launcher) for _ in range(min(jobs, len(calls)) - 1)]
    packed = cloudpickle.dumps(calls) if supervisors else b""

    def drain(call: Callable[[int], Value]) -> None:
        while (position := _next(waiting)) is not _DONE:
            values[position] = call(position)

    def assist(supervisor: Supervisor) -> None:
        with contextlib.suppress(Lost, Stopped, OSError):
            drain(partial(supervisor.call, packed))
        supervisor.stop(idle=True)

    threads = [threading.Thread(target=assist, args=(one,), daemon=True) for one in supervisors]
    try:
        for thread in threads:
            thread.start()
        drain(lambda position: calls[position]())
        for thread in threads:
            while thread.is_alive():
                thread.join(0.2)  # a wait without a time-out can miss Ctrl-C
    finally:
        for supervisor in supervisors:
            supervisor.stop(idle=False)
    return [values[position] if position in values else call() for position, call in enumerate(calls)]


def _next(waiting: collections.deque[Any]) -> Any:
    try:
        return waiting.popleft()
    except IndexError:
        return _DONE


def _spread(
    items: Sequence[Item],
    supervisors: list[Supervisor],
    work: Callable[[Supervisor, Item], Iterable[Value]],
    on_idle: Callable[[Supervisor], None],
) -> Generator[Value, None, None]:
    """Closing the generator ends the workers at once."""
    waiting = collections.deque(items)
    finished: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def feed(supervisor: Supervisor) -> None:
        try:
            while (item := _next(waiting)) is not _DONE:
                for value in work(supervisor, item):
                    finished.put(value)
            on_idle(supervisor)
            supervisor.stop(idle=True)
            finished.put(_DONE)
        except BaseException as error:
            finished.put(error)

    remaining = len(supervisors)
    try:
        for supervisor in supervisors:
            threading.Thread(target=feed, args=(supervisor,), daemon=True).start()
        while remaining:
            try:
                outcome = finished.get(timeout=0.2)  # a wait without a time-out can miss Ctrl-C
            except queue.Empty:
                continue
            if isinstance(outcome, BaseException):
                raise outcome
            if outcome is _DONE:
                remaining -= 1
            else:
                yield outcome
    finally:
        for supervisor in supervisors:
            supervisor.stop(idle=False)
