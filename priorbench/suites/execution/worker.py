"""The child process that runs tasks, so that a hang or a crash costs one task.

Its standard input and output carry pickled messages from and to its own parent, and nothing else. Started with the
number of a socket, it is a template instead: it imports what tasks need once, and forks workers that have it all.
"""

import contextlib
import gc
import importlib
import os
import pickle
import queue
import signal
import socket
import sys
import threading
import warnings
from collections.abc import Iterator
from typing import Any, BinaryIO

MAX_MESSAGE_BYTES = 1 << 16  # to or from the template


def send(stream: BinaryIO, message: Any) -> None:
    pickle.dump(message, stream, protocol=pickle.HIGHEST_PROTOCOL)
    stream.flush()


def receive(stream: BinaryIO) -> Any:
    """The next message. Raises EOFError when the other side has gone."""
    try:
        return pickle.load(stream)
    except (pickle.UnpicklingError, ValueError) as error:  # cut short, or closed under us
        raise EOFError from error


def kill_with_children(pid: int) -> None:
    if hasattr(os, "killpg"):
        os.killpg(pid, signal.SIGKILL)
    else:
        os.kill(pid, signal.SIGTERM)


@contextlib.contextmanager
def importing() -> Iterator[None]:
    """Imports make many objects and little garbage, and searching those again and again takes a fifth of their time."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _listen(stream: BinaryIO, requests: queue.SimpleQueue) -> None:
    try:
        while (request := receive(stream)) is not None:
            requests.put(request)
        requests.put(None)
    except EOFError:  # the parent was killed
        kill_with_children(os.getpid())


def _work(inbound: BinaryIO, outbound: BinaryIO) -> None:
    sys.path[:], variables = receive(inbound)  # as they are after planning, which has run the user's modules
    os.environ.update({name: value for name, value in variables.items() if not name.endswith("_THREADS")})
    requests: queue.SimpleQueue = queue.SimpleQueue()
    # Requests are bytes, so that this thread imports nothing and notices a dead parent from the first moment.
    threading.Thread(target=_listen, args=(inbound, requests), daemon=True).start()
    with importing():
        from priorbench.suites.execution.task_runner import WorkerState

    state = WorkerState(lambda running: send(outbound, running))
    for request in iter(requests.get, None):
        send(outbound, pickle.loads(request)(state))
    gc.freeze()  # or the exit would search it all once more


def _warm_up() -> None:
    """What Numba sets up before it loads its first kernel."""
    from numba.core.registry import cpu_target

    cpu_target.target_context.refresh()


def _serve(control: socket.socket) -> list[int]:
    """Returns only in a forked worker, with its two pipes."""
    while True:
        message, pipes, _, _ = socket.recv_fds(control, MAX_MESSAGE_BYTES, 2)
        match pickle.loads(message) if message else None:
            case ("import", path, modules):
                sys.path[:] = path
                with importing(), contextlib.suppress(Exception):  # the task that needs it will say what is wrong
                    for module in modules:
                        importlib.import_module(module)
                    _warm_up()
            case ("fork",):
                with warnings.catch_warnings(action="ignore"):  # of BLAS's idle threads, which it renews itself
                    pid = os.fork()
                if not pid:
                    control.close()
                    os.setsid()
                    return pipes
                for pipe in pipes:
                    os.close(pipe)
                control.send(pickle.dumps(pid))
            case ("poll", pid):
                ended, status = os.waitpid(pid, os.WNOHANG)
                control.send(pickle.dumps(os.waitstatus_to_exitcode(status) if ended else None))
            case _:
                os._exit(0)


def main() -> None:
    pipes = [] if sys.argv[1:] else [os.dup(0), os.dup(1)]
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what a method prints must not end up among the messages
    inbound, outbound = pipes or _serve(socket.socket(fileno=int(sys.argv[1])))
    for pipe in (inbound, outbound):
        os.set_inheritable(pipe, False)
    _work(os.fdopen(inbound, "rb"), os.fdopen(outbound, "wb"))


if __name__ == "__main__":
    main()
