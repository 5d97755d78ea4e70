"""Starts worker processes. It imports nothing heavy, so that they can get ready while this process plans."""

import contextlib
import os
import pickle
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from typing import Any

from priorbench.suites.environment import THREAD_VARIABLES, usable_cores
from priorbench.suites.execution import worker


def spawn(*arguments: str, **options: Any) -> subprocess.Popen[bytes]:
    threads = dict.fromkeys((*THREAD_VARIABLES, "NUMBA_NUM_THREADS"), str(usable_cores()))
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE} | options
    return subprocess.Popen(
        [sys.executable, "-P", worker.__file__, *arguments],
        env=os.environ | threads | {"VECLIB_MAXIMUM_THREADS": "1"},  # Apple's BLAS cannot be limited later
        # Ctrl-C goes to the parent alone, which decides. Each platform ignores the other's way to say so.
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        **options,
    )


class Launcher:
    """Starts each worker as a new interpreter."""

    def prepare(self, *modules: str) -> None:
        """Says what workers will import."""

    def start(self) -> Any:
        """A worker's process, which waits for `sys.path` and the environment."""
        return spawn()

    def close(self) -> None:
        pass


class Template(Launcher):
    """Forks workers from a process that has done the imports. It has run none of the caller's code, nor any task."""

    def __init__(self) -> None:
        self._control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._lock = threading.Lock()
        with theirs:
            quiet = dict.fromkeys(("stdin", "stdout"), subprocess.DEVNULL)
            self._process = spawn(str(theirs.fileno()), pass_fds=[theirs.fileno()], **quiet)

    def prepare(self, *modules: str) -> None:
        self._control.send(pickle.dumps(("import", sys.path, modules)))

    def ask(self, *request: object, pipes: tuple[int, ...] = ()) -> Any:
        with self._lock:
            socket.send_fds(self._control, [pickle.dumps(request)], pipes)
            answer = self._control.recv(worker.MAX_MESSAGE_BYTES)
            if not answer:
                raise ConnectionError("the process that starts the workers has ended")
        return pickle.loads(answer)

    def start(self) -> "_Forked":
        return _Forked(self)

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        with self._lock:
            self._control.close()


class _Forked:
    """As much of Popen as a supervisor uses."""

    def __init__(self, template: Template) -> None:
        self._template = template
        self._code: int | None = None
        theirs_in, ours_out = os.pipe()
        ours_in, theirs_out = os.pipe()
        self.stdin = os.fdopen(ours_out, "wb")
        self.stdout = os.fdopen(ours_in, "rb")
        try:
            self.pid = template.ask("fork", pipes=(theirs_in, theirs_out))
        finally:
            os.close(theirs_in)
            os.close(theirs_out)
        self._lock = threading.Lock()

    def poll(self) -> int | None:
        with self._lock:
            if self._code is None:
                self._code = self._template.ask("poll", self.pid)
            return self._code

    def kill(self) -> None:
        if self.poll() is None:
            os.kill(self.pid, signal.SIGKILL)

    def wait(self, timeout: float = float("inf")) -> int:
        deadline = time.monotonic() + timeout
        while (code := self.poll()) is None:
            if time.monotonic() > deadline:
                raise subprocess.TimeoutExpired("worker", timeout)
            time.sleep(0.005)
        return code


@contextlib.contextmanager
def launching() -> Iterator[Launcher]:
    """macOS's own libraries do not survive a fork, and Windows has none."""
    with contextlib.closing(Template() if sys.platform == "linux" else Launcher()) as launcher:
        launcher.prepare("priorbench.suites.execution.task_runner")
        yield launcher
