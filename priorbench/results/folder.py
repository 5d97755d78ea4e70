"""The run folder: who may write it, and how files land in it."""

import json
import os
import shutil
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from priorbench.errors import InputError
from priorbench.results.manifest import Manifest
from priorbench.results.migration import upgrade
from priorbench.results.record import require_known_format

_PARTIAL_SUFFIX = ".priorbench-partial"
_OUR_NAMES = ("manifest.json", "results.csv", "report.md", "report.html", "records", "tables", "figures")


def write_atomically(path: Path, content: bytes) -> None:
    """After any fault, `path` holds either its old content or all of the new."""
    partial = path.with_name(f".{uuid.uuid4().hex}{_PARTIAL_SUFFIX}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, partial)
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        if partial.exists():
            partial.unlink()


class RunFolder:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser()
        self._manifest_path = self.path / "manifest.json"

    def record_path(self, key: str) -> Path:
        return self.path / "records" / f"{key}.npz"

    def read_manifest(self) -> Manifest:
        if not self._manifest_path.is_file():
            raise InputError(
                f"{self.path} is not a run folder: it has no manifest.json. Give one that `priorbench run` wrote."
            )
        try:
            document = json.loads(self._manifest_path.read_bytes())
            if document["generator"] == "priorbench":
                require_known_format(document, self._manifest_path)
            return Manifest.model_validate(upgrade(document))
        except InputError:
            raise
        except (ValueError, LookupError, TypeError) as error:
            raise InputError(
                f"{self._manifest_path} is damaged, or priorbench did not write it. Choose another folder; "
                "to keep finished work, move the records folder into that one."
            ) from error

    def write_manifest(self, manifest: Manifest) -> None:
        write_atomically(self._manifest_path, manifest.model_dump_json(indent=1).encode())

    def require_ours(self) -> None:
        """Refuse a folder in which a run would overwrite somebody else's files."""
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file. Give a folder for the run.")
        if self._manifest_path.exists():
            self.read_manifest()
            return
        # Records are named after their content's key, so a folder of them overwrites nothing.
        taken = [name for name in _OUR_NAMES if name != "records" and (self.path / name).exists()]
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
            for pattern in (f".*{_PARTIAL_SUFFIX}", *(f"{name}/.*{_PARTIAL_SUFFIX}" for name in _OUR_NAMES)):
                for leftover in self.path.glob(pattern):
                    leftover.unlink()
            yield
        finally:
            lock.release()

    def begin(self, manifest: Manifest) -> None:
        """Make `manifest` the folder's plan. Earlier records stay for reuse; earlier tables and figures go."""
        if self._manifest_path.exists():
            self.publish({})
        self.write_manifest(manifest)

    def publish(self, files: Mapping[str, bytes]) -> None:
        """Replace our tables, figures and reports with `files`, named relative to the folder."""
        manifest = self.read_manifest()
        ours = {name for name in manifest.outputs if Path(name).parts[0] in _OUR_NAMES and ".." not in Path(name).parts}
        if foreign := [name for name in files if name not in ours and (self.path / name).exists()]:
            raise InputError(
                f"{self.path / foreign[0]} was not written by priorbench and will not be overwritten. "
                "Move it away and repeat the command; finished tasks are kept."
            )
        # Listed before they are written, so that a kill in between leaves no file of ours unlisted.
        self.write_manifest(manifest.model_copy(update={"outputs": sorted(ours | set(files))}))
        for name, content in files.items():
            write_atomically(self.path / name, content)
        for name in ours - set(files):
            (self.path / name).unlink(missing_ok=True)
        self.write_manifest(manifest.model_copy(update={"outputs": sorted(files)}))
