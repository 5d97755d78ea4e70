"""Spreads work over worker processes of this machine."""

import collections
import queue
import threading
from collections.abc import Callable, Generator, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from priorbench.suites.environment import usable_cores
from priorbench.suites.execution.launching import Launcher
from priorbench.suites.execution.supervisor import Supervisor
from priorbench.suites.execution.task_runner import Finished
from priorbench.suites.tasks import Batch

Item = TypeVar("Item")
Value = TypeVar("Value")
_DONE = object()


def run_locally(
    batches: Sequence[Batch], jobs: int, launcher: Launcher, timeout: float | None, posteriors: Path | None
) -> Generator[Finished, None, None]:
    """Each task as it finishes. The cores are divided among the workers that still have work."""
    supervisors = [Supervisor(launcher, timeout, posteriors) for _ in range(min(jobs, len(batches)))]
    busy = set(supervisors)
    cores = usable_cores()

    def run(supervisor: Supervisor, batch: Batch) -> Iterable[Finished]:
        return supervisor.run(batch, lambda: max(1, cores // len(busy)))

    return _spread(batches, supervisors, run, busy.discard)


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
