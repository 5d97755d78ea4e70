"""Runs batches on a Dask cluster. Data and code travel with each batch, and records come back as bytes."""

import contextlib
import threading
import time
import uuid
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import Any

from priorbench.errors import InputError
from priorbench.results import Record, Status
from priorbench.suites.environment import library_versions, usable_cores
from priorbench.suites.execution.launching import Launcher
from priorbench.suites.execution.shipping import Packer, Parcel, Unpacker
from priorbench.suites.execution.supervisor import Supervisor
from priorbench.suites.execution.task_runner import Finished, finish
from priorbench.suites.identity import own_source_digest
from priorbench.suites.tasks import Batch

_CONNECT_SECONDS = 5
_BATCHES_PER_THREAD = 2  # bounds the data that waits in the scheduler


class _Workplace:
    """What a Dask worker keeps for one run. A child process outlives a batch, since starting one takes seconds."""

    def __init__(self) -> None:
        self.supervisors: dict[int, Supervisor] = {}  # by thread
        self.unpacker = Unpacker()

    def close(self) -> None:
        for supervisor in list(self.supervisors.values()):
            supervisor.stop(idle=False)
        self.unpacker.close()


_workplaces: dict[str, _Workplace] = {}  # by run
_opening = threading.Lock()


@contextlib.contextmanager
def connect(address: str) -> Iterator[Any]:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("--scheduler needs Dask. Install priorbench with its extra 'dask'.") from error
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address} ({error}). Start one with `dask scheduler`, and give its "
            "address as tcp://HOST:PORT."
        ) from error
    with client:
        yield client


def _installation() -> dict[str, str]:
    return library_versions() | {"priorbench's source": own_source_digest()}


def _run_batch(parcel: Parcel, run: str, timeout: float | None, expected: dict[str, str]) -> list[Finished]:
    from distributed import get_worker

    # A task's key names the client's versions, so a record made with others would lie.
    different = [name for name, version in _installation().items() if version != expected.get(name)]
    if different:
        raise RuntimeError(f"a Dask worker has another version of {', '.join(different)}; install the same everywhere")
    threads = max(1, usable_cores() // get_worker().state.nthreads)
    with _opening:
        workplace = _workplaces[run] = _workplaces.get(run) or _Workplace()
    supervisor = workplace.supervisors.setdefault(threading.get_ident(), Supervisor(Launcher(), timeout))
    return list(supervisor.run(workplace.unpacker.unpack(parcel), lambda: threads))


def _close_workplace(run: str) -> None:
    if run in _workplaces:
        _workplaces.pop(run).close()


def run_on_cluster(
    client: Any, batches: Sequence[Batch], timeout: float | None, notify: Callable[[str], None]
) -> Generator[Finished, None, None]:
    run = uuid.uuid4().hex
    packer = Packer()
    waiting = list(reversed(batches))
    running: dict[Any, Batch] = {}
    had_workers = True
    try:
        while waiting or running:
            if client.status != "running":
                raise ConnectionError("the connection to the Dask scheduler was lost")
            threads = sum(client.nthreads().values())
            if had_workers and not threads:
                notify("The scheduler has no workers; waiting for one. Start them with `dask worker ADDRESS`.")
            had_workers = threads > 0
            while waiting and len(running) < _BATCHES_PER_THREAD * threads:
                batch = waiting.pop()
                running[client.submit(_run_batch, packer.pack(batch), run, timeout, _installation(), pure=False)] = (
                    batch
                )
            done = [future for future in running if future.done()]
            if not done:
                time.sleep(0.1)
            for future in done:
                yield from _collect(future, running.pop(future))
    finally:
        if client.status == "running":
            client.cancel(list(running))
            with contextlib.suppress(Exception):  # a worker that has gone took its children along
                client.run(_close_workplace, run, on_error="ignore")


def _collect(future: Any, batch: Batch) -> list[Finished]:
    try:
        return future.result()
    except Exception as error:
        record = Record(status=Status.FAILED, reason=f"on the cluster: {type(error).__name__}: {error}")
        return [finish(batch, task, record, {}) for task in batch.tasks]
