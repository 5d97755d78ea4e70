"""Writing files so that they are there whole, or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

PARTIAL_SUFFIX = ".priorbench-partial"


def _partial_beside(path: Path) -> Path:
    return path.with_name(f".{uuid.uuid4().hex}{PARTIAL_SUFFIX}")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path beside `path`, which takes the place of `path` if the block ends without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = _partial_beside(path)
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes) -> None:
    """Write `content` to `path`. A crash leaves the old file or the new one, and never a part of either."""
    replace_together({path: content})


def replace_together(files: Mapping[Path, bytes | None]) -> None:
    """Give each path its content, or remove it if that is None.

    Nothing is replaced before all is on disk, and from then on even Ctrl-C lets the replacing finish.
    """
    staged: dict[Path, Path] = {}
    try:
        for path, content in files.items():
            if content is not None:
                staged[path] = _partial_beside(path)
                _stage(path, staged[path], content)
        try:
            _swap(files, staged)
        except KeyboardInterrupt:
            _swap(files, staged)
            raise
    finally:
        for partial in staged.values():
            if partial.exists():
                partial.unlink()


def _stage(path: Path, partial: Path, content: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, partial)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error


def _swap(paths: Iterable[Path], staged: Mapping[Path, Path]) -> None:
    for path in paths:
        if path not in staged:
            path.unlink(missing_ok=True)
        elif staged[path].exists():
            staged[path].replace(path)
