"""Keeps one worker process, and replaces it when a task hangs or kills it.

A process pool cannot do this: it has no time limit for a task, and one crash breaks all its tasks. Nor may Dask's
workers, which are daemons, start `multiprocessing` children.
"""

import contextlib
import dataclasses
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from typing import Any

from priorbench.results import Record, Status
from priorbench.suites.execution import worker
from priorbench.suites.execution.workbench import Finished, finish
from priorbench.suites.tasks import Batch, Task

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")


class Stopped(Exception):
    """The run was interrupted, and the task in hand has no outcome."""


class _Child:
    def __init__(self, threads: int) -> None:
        self.process: Any = subprocess.Popen(
            [sys.executable, "-P", worker.__file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | dict.fromkeys(_THREAD_VARIABLES, str(threads)),
            start_new_session=True,  # Ctrl-C goes to the parent alone, which decides
        )
        self.messages: queue.SimpleQueue = queue.SimpleQueue()
        self.batch: Batch | None = None
        threading.Thread(target=self._listen, daemon=True).start()
        self.send(sys.path)

    def _listen(self) -> None:
        with self.process.stdout as stream, contextlib.suppress(EOFError):
            while True:
                self.messages.put(worker.receive(stream))

    def send(self, message: Any) -> None:
        with contextlib.suppress(OSError, ValueError):  # a dead child is noticed while waiting for its answer
            worker.send(self.process.stdin, message)

    def kill(self) -> None:
        with contextlib.suppress(OSError):
            worker.kill_with_children(self.process.pid)
        self.process.wait()
        with contextlib.suppress(OSError):
            self.process.stdin.close()


class Supervisor:
    def __init__(self, threads: int, timeout: float | None) -> None:
        self.threads, self.timeout = threads, timeout
        self._child: _Child | None = None
        self._lock = threading.Lock()
        self._stopped = False

    def run(self, batch: Batch) -> Iterator[Finished]:
        for task in batch.tasks:
            with self._lock:
                if self._stopped:
                    raise Stopped
                child = self._child = self._child or _Child(self.threads)
            new_batch = None if child.batch is batch else dataclasses.replace(batch, tasks=())
            child.batch = batch
            child.send(pickle.dumps((new_batch, task, self.threads), pickle.HIGHEST_PROTOCOL))
            yield self._await(child, batch, task)

    def _await(self, child: _Child, batch: Batch, task: Task) -> Finished:
        used, clock_runs, last = 0.0, False, time.monotonic()
        while True:
            try:
                message = child.messages.get(timeout=0.05)
            except queue.Empty:
                message = None
            now = time.monotonic()
            used, last = used + clock_runs * (now - last), now
            if isinstance(message, Finished):
                return message
            if message is not None:
                clock_runs = message
            elif (code := child.process.poll()) is not None:
                cause = (
                    f"was killed by signal {-code} ({signal.strsignal(-code)})"
                    if code < 0
                    else f"exited with status {code}"
                )
                record = Record(status=Status.CRASHED, reason=f"crashed: the worker process {cause}")
                break
            if self.timeout is not None and used > self.timeout:
                record = Record(status=Status.TIMEOUT, reason=f"timeout: no result within {self.timeout:g} s")
                break
        with self._lock:
            if self._stopped:
                raise Stopped
            child.kill()
            self._child = None
        return finish(batch, task, record, {})

    def stop(self, *, idle: bool) -> None:
        """End the worker for good. Safe to call from another thread. An idle one may exit in its own way."""
        with self._lock:
            self._stopped = True
            child, self._child = self._child, None
        if child is None:
            return
        try:
            if idle:
                child.send(None)
                with contextlib.suppress(subprocess.TimeoutExpired):
                    child.process.wait(5)
        finally:
            child.kill()
