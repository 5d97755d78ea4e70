"""Takes the user's code to a host that cannot see it.

A pickled method is not enough: it names the modules beside a script, and holds none that a function imports later.
"""

import dataclasses
import sys
import tempfile
import threading
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from priorbench.errors import InputError
from priorbench.suites.identity import INSTALLED, PACKAGE
from priorbench.suites.inputs import state_of
from priorbench.suites.spec.importing import modules_in
from priorbench.suites.tasks import Batch

Sources = Mapping[str, bytes]  # by each file's path within its folder


@dataclasses.dataclass(frozen=True)
class Parcel:
    """A batch with the code that it may import."""

    batch: Batch
    code: dict[str, Sources]  # by folder
    shared: dict[str, str]  # the state of each sample file, since those are too large to travel


class Packer:
    """Works where the run was started, and reads each file once."""

    def __init__(self) -> None:
        self._script_folder = _script_folder()
        self._sources_in = cache(_sources_in)
        self._state_of = cache(state_of)

    def pack(self, batch: Batch) -> Parcel:
        folders = {task.method.folder for task in batch.tasks if task.method.is_foreign}
        if folders and self._script_folder:
            folders.add(self._script_folder)
            batch = dataclasses.replace(batch, script_folder=self._script_folder)
        experiment = batch.experiment
        bags = [*experiment.bag_sources.values(), experiment.data.development] if experiment.bag_sources else []
        files = [str(file) for source in bags for file in getattr(source, "files", ())]
        code = {folder: self._sources_in(folder) for folder in folders}
        return Parcel(batch, code, {file: self._state_of(f"file:{file}") for file in files})


class Unpacker:
    """Works on a cluster's worker. It keeps one run's copies of the code in a temporary folder."""

    def __init__(self) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="priorbench-")
        self._places: dict[str, str] = {}
        self._lock = threading.Lock()

    def unpack(self, parcel: Parcel) -> Batch:
        """Return the batch with the folders that have its code on this host."""
        for file, state in parcel.shared.items():
            if state_of(f"file:{file}") != state:
                raise InputError(
                    f"a Dask worker lacks {file}, or has another file there; share the folder of samples at that path"
                )
        with self._lock:
            for folder in parcel.code.keys() - self._places.keys():
                self._places[folder] = self._place(folder, parcel.code[folder])
        here = {folder: self._places[folder] for folder in parcel.code}
        batch = parcel.batch
        tasks = []
        for task in batch.tasks:
            method = dataclasses.replace(task.method, folder=here.get(task.method.folder, task.method.folder))
            tasks.append(dataclasses.replace(task, method=method))
        origins = {copy: folder for folder, copy in self._places.copy().items() if copy != folder}
        script_folder = here.get(batch.script_folder, "")
        return dataclasses.replace(batch, tasks=tuple(tasks), script_folder=script_folder, origins=origins)

    def _place(self, folder: str, sources: Sources) -> str:
        """A shared folder is used itself, so that the code finds its other files too."""
        if all(_has(Path(folder, name), content) for name, content in sources.items()):
            return folder
        copy = tempfile.mkdtemp(dir=self._scratch.name)
        for name, content in sources.items():
            Path(copy, name).parent.mkdir(parents=True, exist_ok=True)
            Path(copy, name).write_bytes(content)
        return copy

    def close(self) -> None:
        self._scratch.cleanup()


def _script_folder() -> str:
    """That of the calling script or notebook, or nothing if the caller is an installed command."""
    script = getattr(sys.modules["__main__"], "__file__", None)
    folder = Path(script).resolve().parent if script else Path.cwd()
    is_command = folder.name in ("bin", "Scripts") and folder.parent == Path(sys.prefix).resolve()
    return "" if is_command or INSTALLED & set(folder.parts) or folder.is_relative_to(PACKAGE) else str(folder)


def _sources_in(folder: str) -> Sources:
    """Its .py files, its packages, and whatever else has been imported from it."""
    root = Path(folder)
    packages = [file.parent for file in root.glob("*/__init__.py") if file.parent.name != PACKAGE.name]
    files = {*root.glob("*.py"), *(file for package in packages for file in package.rglob("*.py"))}
    files |= {Path(str(module.__file__)) for module in modules_in(root, set())}
    sources = (file for file in files if file.suffix == ".py" and file.is_file())
    return {file.relative_to(root).as_posix(): file.read_bytes() for file in sources}


def _has(file: Path, content: bytes) -> bool:
    try:
        return file.read_bytes() == content
    except OSError:
        return False
