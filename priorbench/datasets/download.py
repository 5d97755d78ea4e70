"""Downloads that show progress, end in bounded time, and are tried a bounded number of times."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from priorbench.datasets import limits

ATTEMPTS = 3
PAUSE_SECONDS = 1.0
STALL_SECONDS = 20.0
TOTAL_SECONDS = 900.0

T = TypeVar("T")


class DownloadError(Exception):
    """The message is the reason. `retry` is False where trying again cannot help."""

    def __init__(self, reason: str, *, retry: bool = True) -> None:
        super().__init__(reason)
        self.retry = retry


def with_retries(attempt: Callable[[], T]) -> T:
    for number in range(1, ATTEMPTS):
        try:
            return attempt()
        except DownloadError as error:
            if not error.retry:
                raise
        time.sleep(PAUSE_SECONDS * number)
    return attempt()


@contextmanager
def _progress(label: str) -> Iterator[Callable[..., None]]:
    from rich.console import Console
    from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn

    columns = TextColumn("Downloading {task.description}", markup=False), BarColumn(), DownloadColumn()
    with Progress(*columns, console=Console(stderr=True), redirect_stdout=False, redirect_stderr=False) as progress:
        task = progress.add_task(label, total=None)
        yield lambda **state: progress.update(task, **state)


def bounded(work: Callable[[], T], received: Callable[[], object] = lambda: 0) -> T:
    """Run another library's network call, which has no time-out, and give up when `received` stops changing.

    A thread that is blocked on a socket cannot be stopped, so it is left behind as a daemon.
    """
    outcome: dict[str, Any] = {}

    def run() -> None:
        try:
            outcome["value"] = work()
        except Exception as error:
            outcome["error"] = error

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    started = changed = time.monotonic()
    last = received()
    while thread.is_alive():
        thread.join(0.1)
        now, current = time.monotonic(), received()
        if current != last:
            last, changed = current, now
        if thread.is_alive() and (now - changed > STALL_SECONDS or now - started > TOTAL_SECONDS):
            raise DownloadError(f"timed out after {now - started:.0f} s", retry=False)
    if "error" in outcome:
        error = outcome["error"]
        raise DownloadError(f"{type(error).__name__}: {' '.join(str(error).split())[:300]}", retry=False) from error
    return outcome["value"]


def bounded_into(folder: Path, label: str, work: Callable[[], T]) -> T:
    """`bounded`, for a library that writes into `folder`: the growth of its files is the progress."""
    with _progress(label) as show:

        def received() -> tuple[float, int]:
            try:
                sizes = [path.stat().st_size for path in folder.rglob("*")]
            except OSError:  # files are being moved, which is progress too
                return time.monotonic(), 0
            show(completed=sum(sizes))
            return sum(sizes), len(sizes)

        return bounded(work, received)


def download(url: str, path: Path, label: str) -> None:
    """One attempt. The caller verifies the content."""
    import requests
    import urllib3

    deadline = time.monotonic() + TOTAL_SECONDS
    try:
        with requests.get(url, stream=True, timeout=STALL_SECONDS) as response:
            if status := 0 if response.ok else response.status_code:
                raise DownloadError(f"HTTP {status} from {url}", retry=status >= 500 or status == 429)
            length = response.headers.get("Content-Length", "")
            total = int(length) if length.isdecimal() else None
            with path.open("wb") as file, _progress(label) as show:
                # read1 returns what has arrived, so a trickle of bytes cannot outlast the deadline.
                while block := response.raw.read1(2**16, decode_content=True):
                    if max(total or 0, file.tell() + len(block)) > limits.MAX_FILE_BYTES:
                        raise DownloadError(f"{url} exceeds the limit of {limits.MAX_FILE_BYTES:,} bytes", retry=False)
                    if time.monotonic() > deadline:
                        raise DownloadError(f"timed out after {TOTAL_SECONDS:.0f} s on {url}", retry=False)
                    file.write(block)
                    show(completed=response.raw.tell(), total=total)
    except (requests.Timeout, urllib3.exceptions.ReadTimeoutError) as error:
        raise DownloadError(f"timed out: no data from {url} for {STALL_SECONDS:.0f} s", retry=False) from error
    except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
        raise DownloadError(f"the connection to {url} failed or broke off ({type(error).__name__})") from error
