"""Keeps posteriors for the next method: in the run folder between runs, and in bounded memory within one."""

import contextlib
import io
import json
import os
import tempfile
import weakref
import zipfile
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import IO, ClassVar

import numpy as np

from priorbench.common.atomic import write_atomically
from priorbench.suites import inputs

MAX_CACHE_BYTES = 2 << 30
MAX_MEMORY_BYTES = 256 << 20


@dataclass
class Provenance:
    """What making some posteriors took, warned of and read."""

    seconds: dict[str, float]  # by step
    warnings: list[tuple[str, str]]  # category and message
    inputs: dict[str, str]


class PosteriorCache:
    """Plain arrays in a folder, by key. It only saves work, so a fault in reading or writing is a miss."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._room: int | None = None
        self._are_unchanged = cache(lambda noted: inputs.are_unchanged(dict(noted)))  # thousands of pools share them

    def get(self, key: str) -> tuple[np.ndarray, Provenance] | None:
        path = self.folder / f"{key}.npz"
        try:
            with np.load(path, allow_pickle=False) as archive:
                about = json.loads(archive["about"].item())
                if about.pop("key") != key or not self._are_unchanged(tuple(about["inputs"].items())):
                    return None
                os.utime(path)
                return archive["posteriors"], Provenance(**about)
        except (OSError, ValueError, LookupError, TypeError, EOFError, RuntimeError, zipfile.BadZipFile):
            return None

    def put(self, key: str, posteriors: np.ndarray, provenance: Provenance) -> None:
        if inputs.UNKNOWN in provenance.inputs or posteriors.nbytes > MAX_CACHE_BYTES // 2:
            return
        content = io.BytesIO()
        np.savez(content, posteriors=posteriors, about=json.dumps({"key": key, **vars(provenance)}))
        with contextlib.suppress(OSError):
            self.folder.mkdir(parents=True, exist_ok=True)
            self._make_room(content.getbuffer().nbytes)
            write_atomically(self.folder / f"{key}.npz", content.getvalue())

    def _make_room(self, size: int) -> None:
        """The longest unused go first. Other workers write too, so the folder is measured again now and then."""
        if self._room is None or self._room < size:
            files = sorted((status.st_mtime_ns, status.st_size, path) for path, status in self._files())
            used = sum(size for _, size, _ in files)
            step = max(size, MAX_CACHE_BYTES // 100)
            for _, taken, path in files:
                if used + step <= MAX_CACHE_BYTES:
                    break
                path.unlink(missing_ok=True)
                used -= taken
            self._room = step
        self._room -= size

    def _files(self) -> list[tuple[Path, os.stat_result]]:
        found = []
        for path in self.folder.iterdir():
            with contextlib.suppress(FileNotFoundError):  # another worker has just renamed or removed it
                found.append((path, path.stat()))
        return found


posterior_cache: ContextVar[PosteriorCache | None] = ContextVar("posterior_cache", default=None)


class SpillingArrays:
    """Arrays by key. Beyond a bound on all of a process's holders, they go to a nameless temporary file."""

    _all: ClassVar["weakref.WeakSet[SpillingArrays]"] = weakref.WeakSet()

    def __init__(self) -> None:
        self._arrays: dict[str, np.ndarray | int] = {}  # or the place in the file
        self._bytes = 0
        self._file: IO[bytes] | None = None
        self._all.add(self)

    def __contains__(self, key: str) -> bool:
        return key in self._arrays

    def __setitem__(self, key: str, array: np.ndarray) -> None:
        if sum(holder._bytes for holder in self._all) + array.nbytes <= MAX_MEMORY_BYTES:
            self._arrays[key] = array.copy()
            self._bytes += array.nbytes
            return
        if self._file is None:
            self._file = tempfile.TemporaryFile()  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        place = self._file.seek(0, os.SEEK_END)
        np.save(self._file, array, allow_pickle=False)
        self._arrays[key] = place

    def __getitem__(self, key: str) -> np.ndarray:
        """A copy."""
        found = self._arrays[key]
        if isinstance(found, np.ndarray):
            return found.copy()
        assert self._file is not None
        self._file.seek(found)
        return np.load(self._file, allow_pickle=False)
