"""Real processes: starting them, waiting for them, and making sure that none is left."""

import contextlib
import os
import subprocess
import time

import psutil

# Each fit notes its process in the folder `log`, and fit number `gate` waits while the file `hold` is there.
GATED = """
import os, time, uuid
from pathlib import Path
from sklearn.linear_model import LogisticRegression

class Gated(LogisticRegression):
    def fit(self, X, y):
        log = Path(LOG)
        (log / f"{os.getpid()}-{uuid.uuid4().hex}.fit").touch()
        if len(list(log.glob("*.fit"))) >= GATE:
            while (log / "hold").exists():
                (log / f"{os.getpid()}.waiting").touch()
                time.sleep(0.02)
        return super().fit(X, y)
"""


class Gate:
    def __init__(self, folder, fit_number):
        self.log = folder / "log"
        self.log.mkdir()
        (folder / "gated.py").write_text(f"LOG, GATE = {str(self.log)!r}, {fit_number}\n{GATED}")

    def close(self):
        (self.log / "hold").touch()

    def open(self):
        (self.log / "hold").unlink()

    def fits(self):
        return len(list(self.log.glob("*.fit")))

    def waiting_worker(self):
        return psutil.Process(int(wait_for(lambda: next(self.log.glob("*.waiting"), None)).stem))


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return found


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@contextlib.contextmanager
def started(*command, **options):
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "text": True} | options
    with subprocess.Popen([os.fspath(word) for word in command], **options) as process:
        try:
            yield process
        finally:
            process.kill()
