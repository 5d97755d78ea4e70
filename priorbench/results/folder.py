"""The run folder: who may write it, and how files land in it."""

import json
import os
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from priorbench.errors import InputError
from priorbench.results.manifest import Manifest
from priorbench.results.migration import upgrade
from priorbench.results.record import require_known_format

CACHE_FOLDER = "priorbench-cache"
_PARTIAL_SUFFIX = ".priorbench-partial"
_OUR_NAMES = ("manifest.json", "results.csv", "report.md", "report.html", "records", "tables", "figures", "submissions")


def write_atomically(path: Path, content: bytes) -> None:
    """After any fault, `path` holds either its old content or all of the new."""
    _replace_together({path: content})


def _replace_together(files: Mapping[Path, bytes | None]) -> None:
    """Nothing is replaced before all is on disk, and from then on even Ctrl-C lets it finish. None removes a file."""
    staged: dict[Path, Path] = {}
    try:
        for path, content in files.items():
            if content is not None:
                staged[path] = path.with_name(f".{uuid.uuid4().hex}{_PARTIAL_SUFFIX}")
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


def _encoded(manifest: Manifest) -> bytes:
    return manifest.model_dump_json(indent=1).encode()


class RunFolder:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser()
        self._manifest_path = self.path / "manifest.json"
        self.previous_path = self.path / "records" / "previous-manifest.json"
        self.cache_path = self.path / CACHE_FOLDER
        self.posteriors_path = self.cache_path / "posteriors"

    def record_path(self, key: str) -> Path:
        return self.path / "records" / f"{key}.npz"

    def read_previous_manifest(self) -> Manifest:
        if not self.previous_path.is_file():
            raise InputError(f"No run has replaced another's report in {self.path}. Leave out --previous.")
        return self._parsed(self.previous_path)

    def read_manifest(self) -> Manifest:
        if not self._manifest_path.is_file():
            raise InputError(
                f"{self.path} is not a run folder: it has no manifest.json. Give one that `priorbench run` wrote."
            )
        return self._parsed(self._manifest_path)

    def _parsed(self, path: Path) -> Manifest:
        try:
            document = json.loads(path.read_bytes())
            if document["generator"] == "priorbench":
                require_known_format(document, path)
            return Manifest.model_validate(upgrade(document))
        except InputError:
            raise
        except (ValueError, LookupError, TypeError) as error:
            raise InputError(
                f"{path} is damaged, or priorbench did not write it. Choose another folder; "
                "to keep finished work, move the records folder into that one."
            ) from error

    def write_manifest(self, manifest: Manifest) -> None:
        write_atomically(self._manifest_path, _encoded(manifest))

    def require_ours(self) -> None:
        """Refuse a folder in which a run would overwrite somebody else's files."""
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file. Give a folder for the run.")
        if self._manifest_path.exists():
            self.read_manifest()
            return
        # Records are named after their content's key, so a folder of them overwrites nothing.
        taken = [name for name in _OUR_NAMES if name not in ("records", "submissions") and (self.path / name).exists()]
        if taken and not self._manifest_path.exists():  # another run may have begun here meanwhile
            raise InputError(
                f"{self.path} holds {', '.join(taken)}, which priorbench did not write and will not overwrite. "
                "Choose a new or empty folder."
            )

    @contextmanager
    def locked(self, notify: Callable[[str], None]) -> Iterator[None]:
        """Sole right to write. The operating system frees the lock when its holder dies."""
        self.require_ours()
        self.path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.path / ".priorbench-lock")
        try:
            lock.acquire(timeout=0)
        except Timeout:
            notify(f"Another run is writing to {self.path}; waiting for it to finish.")
            lock.acquire()
        try:
            for pattern in (
                f".*{_PARTIAL_SUFFIX}",
                *(f"{name}/.*{_PARTIAL_SUFFIX}" for name in (*_OUR_NAMES, CACHE_FOLDER)),
            ):
                for leftover in self.path.glob(pattern):
                    leftover.unlink()
            yield
        finally:
            lock.release()

    def begin(self, manifest: Manifest) -> None:
        """Make `manifest` the folder's plan, unless it has a report: that keeps its plan until it is replaced."""
        if not self._manifest_path.exists() or not self.read_manifest().outputs:
            self.write_manifest(manifest)

    def left_out_by(self, manifest: Manifest) -> tuple[Manifest, int] | None:
        """The plan of the folder's report, if `manifest` lacks some of its tasks, and their number."""
        if not self._manifest_path.exists() or not (earlier := self.read_manifest()).outputs:
            return None
        before, after = ({task.key for one in plan.sections for task in one.tasks} for plan in (earlier, manifest))
        return (earlier, len(lost)) if (lost := before - after - {""}) else None

    def publish(self, files: Mapping[str, bytes], manifest: Manifest | None = None) -> None:
        """Replace our tables, figures and reports with `files`, named relative to the folder, and the plan too."""
        earlier = self.read_manifest()
        manifest = manifest or earlier
        ours = {name for name in earlier.outputs if Path(name).parts[0] in _OUR_NAMES and ".." not in Path(name).parts}
        foreign = [name for name in files if name not in ours and (self.path / name).exists()]
        if foreign:
            raise InputError(
                f"{self.path / foreign[0]} was not written by priorbench and will not be overwritten. "
                "Move it away and repeat the command; finished tasks are kept."
            )
        changes: dict[Path, bytes | None] = {}
        if self.left_out_by(manifest):
            changes[self.previous_path] = _encoded(earlier)
        # Listed before they appear, so that a kill in between leaves no file of ours unlisted.
        if set(files) - ours:
            self.write_manifest(earlier.model_copy(update={"outputs": sorted(ours | set(files))}))
        for name, content in files.items():
            path = self.path / name
            if not path.is_file() or path.read_bytes() != content:
                changes[path] = content
        changes |= dict.fromkeys(self.path / name for name in ours - set(files))
        changes[self._manifest_path] = _encoded(manifest.model_copy(update={"outputs": sorted(files)}))
        _replace_together(changes)
