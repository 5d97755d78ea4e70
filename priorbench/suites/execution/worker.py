"""The child process that runs tasks, so that a hang or a crash costs one task.

Its standard input and output carry pickled messages from and to its own parent, and nothing else.
"""

import os
import pickle
import queue
import signal
import sys
import threading
from typing import Any, BinaryIO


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


def _listen(stream: BinaryIO, requests: queue.SimpleQueue) -> None:
    try:
        while (request := receive(stream)) is not None:
            requests.put(request)
        requests.put(None)
    except EOFError:  # the parent was killed
        kill_with_children(os.getpid())


def main() -> None:
    inbound, outbound = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what a method prints must not end up among the messages
    sys.path[:] = receive(inbound)
    requests: queue.SimpleQueue = queue.SimpleQueue()
    # Requests are bytes, so that this thread imports nothing and notices a dead parent from the first moment.
    threading.Thread(target=_listen, args=(inbound, requests), daemon=True).start()

    from priorbench.suites.execution.workbench import Workbench

    for request in iter(requests.get, None):
        batch, task, threads = pickle.loads(request)
        if batch is not None:
            bench = Workbench(batch)
        send(outbound, bench.run(task, threads, lambda running: send(outbound, running)))


if __name__ == "__main__":
    main()
