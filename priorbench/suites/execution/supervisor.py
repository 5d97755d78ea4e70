"""Keeps one worker process, and replaces it when a task hangs or kills it.

A process pool cannot do this: it has no time limit for a task, and one crash breaks all its tasks. Nor may Dask's
workers, which are daemons, start `multiprocessing` children.
"""

import contextlib
import dataclasses
import os
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import cloudpickle

from priorbench.results import Record, Status
from priorbench.suites.execution import worker
from priorbench.suites.execution.launching import Launcher
from priorbench.suites.execution.task_runner import Finished, WorkerState, finish
from priorbench.suites.tasks import Batch


class Stopped(Exception):
    """The run was interrupted, and the task in hand has no outcome."""


class Lost(Exception):
    """The worker gave no answer, for the status and the reason in `args`."""


class _Child:
    def __init__(self, process: Any) -> None:
        self.process = process
        self.messages: queue.SimpleQueue = queue.SimpleQueue()
        self.batch: Batch | None = None
        self.folder: str | None = None  # whose modules it may have imported
        threading.Thread(target=self._listen, daemon=True).start()
        self.send((sys.path, dict(os.environ)))

    def _listen(self) -> None:
        with self.process.stdout as stream, contextlib.suppress(EOFError):
            while True:
                self.messages.put(worker.receive(stream))

    def send(self, message: Any) -> None:
        with contextlib.suppress(OSError, ValueError):  # a dead child is noticed while waiting for its answer
            worker.send(self.process.stdin, message)

    def kill(self) -> None:
        # The second reaches a child that is too young to lead its own group.
        for step in (partial(worker.kill_with_children, self.process.pid), self.process.kill, self.process.wait):
            with contextlib.suppress(OSError):
                step()
        with contextlib.suppress(OSError):
            self.process.stdin.close()


class Supervisor:
    """Hands tasks to one worker process, and keeps their time limit."""

    def __init__(self, launcher: Launcher, timeout: float | None = None, posteriors: Path | None = None) -> None:
        self.launcher = launcher
        self.timeout = timeout
        self.posteriors = posteriors
        self._child: _Child | None = None
        self._lock = threading.Lock()
        self._stopped = False

    def run(self, batch: Batch, threads: Callable[[], int]) -> Iterator[Finished]:
        for task in batch.tasks:
            child = self._living_child()
            if task.method.is_foreign:
                if child.folder not in (None, task.method.folder):  # two folders may each have a helper.py
                    self._replace(child)
                    child = self._living_child()
                child.folder = task.method.folder
            new_batch = None if child.batch is batch else dataclasses.replace(batch, tasks=())
            child.batch = batch
            request = partial(
                WorkerState.run, batch=new_batch, task=task, threads=threads(), posteriors=self.posteriors
            )
            try:
                yield self._ask(child, cloudpickle.dumps(request))
            except Lost as lost:
                yield finish(batch, task, Record(status=lost.args[0], reason=lost.args[1]), {})

    def _living_child(self) -> _Child:
        child = self._child or _Child(self.launcher.start())  # outside the lock: a stop must not wait for imports
        with self._lock:
            if not self._stopped:
                self._child = child
                return child
        child.kill()
        raise Stopped

    def _ask(self, child: _Child, request: bytes) -> Any:
        child.send(request)
        used = 0.0
        clock_runs = False
        last = time.monotonic()
        while True:
            try:
                message = child.messages.get(timeout=0.05)
            except queue.Empty:
                message = None
            now = time.monotonic()
            used += clock_runs * (now - last)
            last = now
            if isinstance(message, bool):
                clock_runs = message
            elif message is not None:
                return message
            elif (code := child.process.poll()) is not None:
                cause = (
                    f"was killed by signal {-code} ({signal.strsignal(-code)})"
                    if code < 0
                    else f"exited with status {code}"
                )
                advice = ". If memory ran out, try fewer jobs" if code == -9 else ""
                lost = Lost(Status.CRASHED, f"crashed: the worker process {cause}{advice}")
                break
            if self.timeout is not None and used > self.timeout:
                lost = Lost(Status.TIMEOUT, f"timeout: no result within {self.timeout:g} s")
                break
        self._replace(child)
        raise lost

    def _replace(self, child: _Child) -> None:
        with self._lock:
            if self._stopped:
                raise Stopped
            child.kill()
            self._child = None

    def stop(self, *, idle: bool) -> None:
        """End the worker for good. Safe to call from another thread. An idle one may exit in its own way."""
        with self._lock:
            self._stopped = True
            child = self._child
            self._child = None
        if child is None:
            return
        try:
            if idle:
                child.send(None)
                with contextlib.suppress(subprocess.TimeoutExpired, OSError):
                    child.process.wait(5)
        finally:
            child.kill()
