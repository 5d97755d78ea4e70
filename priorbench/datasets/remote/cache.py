"""The download cache. Each entry is a data file and a manifest that holds its hash and a description."""

import json
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from priorbench.common.atomic import replacing, write_atomically
from priorbench.datasets.dataset import file_sha256
from priorbench.datasets.remote import download

FORMAT_VERSION = 1


class Cached(NamedTuple):
    """A cached file whose hash has been verified. `about` is what `Remote.produce` returned for it."""

    path: Path
    sha256: str
    about: dict[str, Any]


class Cache:
    """The cached files under `root`, in a folder that is named after the format's version."""

    def __init__(self, root: Path) -> None:
        self.folder = root / f"datasets-v{FORMAT_VERSION}"

    def has(self, file: str) -> bool:
        """Return whether the entry exists, without checking that it is intact."""
        try:
            return (self.folder / file).is_file() and self._manifest(file).is_file()
        except OSError:
            return False

    def get(self, file: str) -> Cached | None:
        """Return the entry, or None if it is absent or damaged."""
        try:
            manifest = json.loads(self._manifest(file).read_bytes())
            entry = Cached(self.folder / file, manifest["sha256"], manifest["about"])
            return entry if file_sha256(entry.path) == entry.sha256 else None
        except (OSError, ValueError, KeyError, TypeError):
            return None

    def fill(self, file: str, produce: Callable[[Path], dict[str, Any]]) -> Cached:
        """Create the entry, unless another process has done so meanwhile.

        `produce` writes the file to the path that it is given, in a scratch folder, and returns a description of it.
        """
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            with FileLock(self.folder / f"{file}.lock", timeout=2 * download.TOTAL_SECONDS):
                return self.get(file) or self._produce(file, produce)
        except Timeout:
            raise download.DownloadError("another process has been downloading it for too long") from None

    def _produce(self, file: str, produce: Callable[[Path], dict[str, Any]]) -> Cached:
        if self.has(file):
            print(f"The cached {file} is damaged; downloading it again.", file=sys.stderr)
        scratch = self.folder / f"{file}.partial"
        shutil.rmtree(scratch, ignore_errors=True)  # left by a killed process; the lock shows that none uses it
        scratch.mkdir(exist_ok=True)
        try:
            about = produce(scratch / file)
            sha256 = file_sha256(scratch / file)
            with replacing(self.folder / file) as partial:
                (scratch / file).replace(partial)
            manifest = json.dumps({"sha256": sha256, "about": about})
            write_atomically(self._manifest(file), manifest.encode())
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
        return Cached(self.folder / file, sha256, about)

    def _manifest(self, file: str) -> Path:
        return self.folder / f"{file}.manifest.json"
