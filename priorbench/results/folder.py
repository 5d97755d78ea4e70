"""The run folder: who may write it, and how files land in it."""

import json
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from priorbench.common.atomic import remove_leftovers, write_atomically
from priorbench.common.outputs import KEPT_FOLDER, Hashes, Outputs, kept_notice
from priorbench.errors import InputError
from priorbench.results.manifest import Manifest
from priorbench.results.migration import upgrade
from priorbench.results.record import DamagedRecord, Record, read_record, require_known_format
from priorbench.results.study import STUDY_FOLDER

CACHE_FOLDER = "priorbench-cache"
_OUR_NAMES = (
    "manifest.json",
    "results.csv",
    "features.csv",
    "predictions.csv",
    "terminal.json",
    "report.md",
    "report.html",
    "records",
    "tables",
    "figures",
    "submissions",
    STUDY_FOLDER,
)


def _encoded(manifest: Manifest) -> bytes:
    return manifest.model_dump_json(indent=1).encode()


class RunFolder:
    """The files of one run: its manifest, its records, and the outputs that are made from those."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser()
        self._manifest_path = self.path / "manifest.json"
        self.previous_path = self.path / "records" / "previous-manifest.json"
        self.posteriors_path = self.path / CACHE_FOLDER / "posteriors"

    def record_path(self, key: str) -> Path:
        return self.path / "records" / f"{key}.npz"

    def _record(self, key: str) -> Record | None:
        try:
            return read_record(self.record_path(key))
        except (DamagedRecord, FileNotFoundError):
            return None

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
            return Manifest.model_validate(upgrade(document, self._record))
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
        shared = ("records", "submissions", STUDY_FOLDER)
        taken = [name for name in _OUR_NAMES if name not in shared and (self.path / name).exists()]
        if taken and not self._manifest_path.exists():  # another run may have begun here meanwhile
            raise InputError(
                f"{self.path} holds {', '.join(taken)}, which priorbench did not write and will not overwrite. "
                "Choose a new or empty folder."
            )

    @contextmanager
    def locked(self, notify: Callable[[str], None]) -> Iterator[None]:
        """Hold the sole right to write. The operating system frees the lock when its holder dies."""
        self.require_ours()
        self.path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.path / ".priorbench-lock")
        try:
            lock.acquire(timeout=0)
        except Timeout:
            notify(f"Another run is writing to {self.path}; waiting for it to finish.")
            lock.acquire()
        try:
            for name in ("", *_OUR_NAMES):
                remove_leftovers(self.path / name)
            kept_before = self._kept()
            yield
            copies = self._kept() - kept_before
            if copies:
                notify(kept_notice(copies))
        finally:
            lock.release()

    def _kept(self) -> set[Path]:
        return {path for path in (self.path / KEPT_FOLDER).rglob("*") if path.is_file()}

    def begin(self, manifest: Manifest) -> None:
        """Store `manifest` at the start of a run. A folder with a report keeps its manifest until that is replaced."""
        if not self._manifest_path.exists() or not self.read_manifest().outputs:
            self.write_manifest(manifest)

    def left_out_by(self, manifest: Manifest) -> tuple[Manifest, int] | None:
        """The manifest of the folder's report, if `manifest` lacks some of its tasks, and the number of those."""
        if not self._manifest_path.exists():
            return None
        earlier = self.read_manifest()
        lost = earlier.keys - manifest.keys
        return (earlier, len(lost)) if earlier.outputs and lost else None

    def is_up_to_date(self, manifest: Manifest) -> bool:
        """Whether its outputs were made from what `manifest.drawn_from` stands for, and are still as written."""
        stored = self.read_manifest()
        if not stored.outputs or stored.drawn_from != manifest.drawn_from:
            return False
        return all(map(Outputs(self.path, stored.outputs).is_intact, stored.outputs))

    def publish(self, files: Mapping[str, bytes], manifest: Manifest) -> None:
        """Replace our tables, figures and reports with `files`, named relative to the folder, and the manifest too."""
        earlier = self.read_manifest()
        previous = {self.previous_path: _encoded(earlier)} if self.left_out_by(manifest) else {}

        def ledger(hashes: Hashes, is_done: bool) -> dict[Path, bytes]:
            stored = manifest if is_done else earlier.model_copy(update={"drawn_from": ""})
            return previous | {self._manifest_path: _encoded(stored.model_copy(update={"outputs": dict(hashes)}))}

        ours = {name: known for name, known in earlier.outputs.items() if _may_be_ours(name)}
        remedy = "Move it away and repeat the command; finished tasks are kept."
        Outputs(self.path, ours).publish(files, remedy, ledger)


def _may_be_ours(name: str) -> bool:
    """A manifest can come from anyone, and must not make us remove other files."""
    parts = Path(name).parts
    return bool(parts) and parts[0] in _OUR_NAMES and ".." not in parts
