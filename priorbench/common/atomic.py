"""Writing files so that they are there whole, or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator, Mapping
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


def replace_together(*steps: Mapping[Path, bytes | None]) -> None:
    """Give each path its content, or remove it if that is None, one step after another.

    Nothing is replaced before all is on disk, and from then on even Ctrl-C lets the replacing finish. If the system
    refuses a file, as when a spreadsheet holds it open, the removed files come back and the added ones go.
    """
    partials: list[Path] = []
    moves: list[tuple[Path, Path]] = []
    try:
        for step in steps:
            for path, content in step.items():
                partials.append(_partial_beside(path))
                if content is not None:
                    _stage(path, partials[-1], content)
                    moves.append((partials[-1], path))
                elif os.path.lexists(path):
                    moves.append((path, partials[-1]))
        remaining = moves[::-1]
        try:
            _move(remaining)
        except KeyboardInterrupt:
            _move(remaining)
            raise
    finally:
        for partial in partials:
            if os.path.lexists(partial):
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


def _move(remaining: list[tuple[Path, Path]]) -> None:
    """Make the moves from the last to the first. It can be called again where it was interrupted."""
    reversible: list[tuple[Path, Path]] = []
    try:
        while remaining:
            source, target = remaining[-1]
            if os.path.lexists(source):
                overwrites = os.path.lexists(target)
                source.replace(target)
                if not overwrites:
                    reversible.append((source, target))
            remaining.pop()
    except OSError:
        for source, target in reversed(reversible):
            target.replace(source)
        raise


def remove_leftovers(folder: Path) -> None:
    """Remove what a killed writer left. The caller holds the sole right to write there."""
    for leftover in folder.glob(f".*{PARTIAL_SUFFIX}"):
        leftover.unlink()
