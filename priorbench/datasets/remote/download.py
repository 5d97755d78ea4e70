"""Downloads with a checksum, a progress bar, a time limit and a few retries."""

import re
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Any, TypeVar

from priorbench.datasets import limits

ATTEMPTS = 3
PAUSE_SECONDS = 1.0
STALL_SECONDS = 20.0
TOTAL_SECONDS = 900.0
LONGEST_WAIT_SECONDS = 120.0

T = TypeVar("T")


class DownloadError(Exception):
    """A download failed. The message gives the reason."""


def bounded(work: Callable[[], T], seconds: float) -> T:
    """Return `work()`, or raise DownloadError if it takes longer than `seconds`.

    A thread that is blocked on a socket cannot be stopped, so it is left running as a daemon.
    """
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    try:
        return outcome.result(seconds)
    except TimeoutError:
        raise DownloadError(f"timed out after {seconds:.0f} s") from None


def explain(error: Exception) -> str:
    """Describe an error in one line, without any HTML page that the server sent with it."""
    status = _http_status(error)
    if status:
        return f"HTTP {status}"
    before_html = re.split(r"<[!a-zA-Z?]", str(error))[0]
    text = " ".join(before_html.split())[:200]
    return text if isinstance(error, DownloadError) else f"{type(error).__name__}: {text}"


def _http_status(error: Exception) -> int | None:
    response = getattr(error, "response", None)
    return getattr(response, "status_code", None)


def _asked_wait(error: Exception) -> float:
    """Return the seconds that the server's Retry-After header asks for, or 0."""
    from urllib3.exceptions import InvalidHeader
    from urllib3.util import Retry

    response = getattr(error, "response", None)
    try:
        return 0.0 if response is None else Retry().parse_retry_after(response.headers.get("Retry-After", "0"))
    except InvalidHeader:
        return 0.0


class _ProgressBar:
    """The progress bar that pooch updates. It also stops a download that is too large or past its deadline."""

    def __init__(self, show: Callable[..., None]) -> None:
        self.show = show
        self.total = 0
        self.received = 0
        self.deadline = time.monotonic() + TOTAL_SECONDS

    def update(self, size: int) -> None:
        self.received += size
        if (self.total or self.received) > limits.MAX_FILE_BYTES or time.monotonic() > self.deadline:
            raise DownloadError(f"it exceeds the limit of {limits.MAX_FILE_BYTES:,} bytes, or of time")
        self.show(completed=self.received, total=self.total or None)

    def reset(self) -> None:
        self.received = 0

    def close(self) -> None:
        pass


def download(addresses: Sequence[str], checksum: str | None, path: Path, label: str) -> None:
    """Download to `path` from the first address that gives a file with the right checksum.

    `checksum` is a SHA-256, or "md5:" and an MD5, or None for no check. `label` is shown beside the progress bar.
    """
    for url in addresses:
        wait = 0.0
        for attempt in range(ATTEMPTS):
            time.sleep(max(wait, PAUSE_SECONDS * attempt))
            try:
                return _retrieve(url, checksum, path, label)
            except (OSError, ValueError, DownloadError) as error:
                if isinstance(error, OSError) and error.errno:  # the disk, not the network
                    raise
                reason = "the file has a wrong checksum" if type(error) is ValueError else explain(error)
                status = _http_status(error)
                is_refused = status is not None and status < 500 and status != 429
                if isinstance(error, DownloadError) or is_refused:  # another attempt would fail in the same way
                    break
                wait = _asked_wait(error)
                if wait > LONGEST_WAIT_SECONDS:
                    reason += f", and the server asks to wait {wait:,.0f} s"
                    break
    raise DownloadError(f"{reason}, at {url}")


def _retrieve(url: str, checksum: str | None, path: Path, label: str) -> None:
    import pooch
    from rich.console import Console
    from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn

    pooch.get_logger().setLevel("WARNING")
    columns = TextColumn("Downloading {task.description}", markup=False), BarColumn(), DownloadColumn()
    with Progress(*columns, console=Console(stderr=True), redirect_stdout=False, redirect_stderr=False) as progress:
        task = progress.add_task(label, total=None)
        bar: Any = _ProgressBar(lambda **state: progress.update(task, **state))
        client = pooch.HTTPDownloader(progressbar=bar, timeout=STALL_SECONDS, chunk_size=2**14)
        bounded(lambda: pooch.retrieve(url, checksum, path.name, path.parent, downloader=client), TOTAL_SECONDS)
