"""Runs batches on worker processes of this machine."""

import contextlib
import queue
import threading
from collections.abc import Generator, Sequence

from priorbench.suites.environment import usable_cores
from priorbench.suites.execution.supervisor import Stopped, Supervisor
from priorbench.suites.execution.workbench import Finished
from priorbench.suites.tasks import Batch


def run_locally(batches: Sequence[Batch], jobs: int, timeout: float | None) -> Generator[Finished, None, None]:
    """Each task as it finishes. Closing the generator ends the workers at once."""
    jobs = min(jobs, len(batches))
    supervisors = [Supervisor(max(1, usable_cores() // jobs), timeout) for _ in range(jobs)]
    waiting: queue.SimpleQueue[Batch] = queue.SimpleQueue()
    finished: queue.SimpleQueue[Finished | BaseException] = queue.SimpleQueue()
    for batch in batches:
        waiting.put(batch)

    def feed(supervisor: Supervisor) -> None:
        try:
            with contextlib.suppress(queue.Empty, Stopped):
                while True:
                    for outcome in supervisor.run(waiting.get_nowait()):
                        finished.put(outcome)
        except BaseException as error:
            finished.put(error)

    remaining = sum(len(batch.tasks) for batch in batches)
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
            remaining -= 1
            yield outcome
    finally:
        for supervisor in supervisors:
            supervisor.stop(idle=not remaining)
