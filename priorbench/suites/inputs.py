"""Notes the modules, files and environment variables that a user's code reads, so that no result outlives them.

An input is named `KIND:WHAT`, and its state is a short text that `state_of` can compute again at any time.

A module counts as changed when its file does, or when its name finds another file. An installed package counts by all
its files, and those above 1 MB by their size. A file or module that was looked for in vain counts when it appears. A
folder that is listed, and not written into, counts by its names. A process, the network and a pipe always count as
changed. A worker keeps its modules, so a method also depends on what the user's earlier methods read in that worker.
"""

import os
import sys
import sysconfig
import threading
from collections import UserDict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache
from importlib.machinery import PathFinder
from pathlib import Path
from types import FrameType
from typing import Any

from priorbench.suites.identity import INSTALLED, PACKAGE, digest, file_digest, is_library

UNKNOWN = "unknown:"  # its state never comes back, so the task runs again
_ABSENT = "absent"
_STREAM = "a pipe or a device"
_SYSTEM = ("/proc/", "/sys/", "/dev/null", "/dev/tty", "/dev/random", "/dev/urandom")
_NOT_THE_USERS = (f"{sysconfig.get_path('stdlib')}{os.sep}", f"{PACKAGE}{os.sep}")
_CACHES = (".pyc", ".nbc", ".nbi", ".lock")
_LEAVING = {"subprocess.Popen", "os.system", "os.posix_spawn", "os.spawn", "os.fork", "socket.connect"}
_LEAVES = "it starts other processes or uses the network, so what it depends on is not known"
_ASKING_ABOUT_THE_MACHINE = ("joblib.externals.loky.backend.context", "threadpoolctl", "ctypes.util", "platform")
_MAX_HASHED_BYTES = 1 << 20  # of a file in an installed package; a larger one is known by its size


def state_of(name: str, search_path: Sequence[str] = ()) -> str:
    """`search_path` is where modules are looked for before `sys.path`."""
    kind, _, what = name.partition(":")
    try:
        if kind == "file":
            status = Path(what).stat()
            return _content(what, status.st_ino, status.st_size, status.st_ctime_ns, status.st_mtime_ns)
        if kind == "folder":
            return digest(sorted(entry.name for entry in Path(what).iterdir() if entry.name != "__pycache__"))
        if kind == "variable":
            return _variable_state(os.environ.get(what))
        if kind == "module":
            return _module_state(what, [*search_path, *sys.path])
    except (OSError, ValueError):
        return _ABSENT
    return ""


def are_unchanged(inputs: Mapping[str, str], search_path: Sequence[str] = ()) -> bool:
    return all(state_of(name, search_path) == state for name, state in inputs.items())


@lru_cache(1 << 14)
def _content(path: str, *status: int) -> str:
    return file_digest(path) if Path(path).is_file() else "a folder" if Path(path).is_dir() else _STREAM


def _variable_state(value: str | None) -> str:
    """A hash, since the value may be a secret and records are passed around."""
    return _ABSENT if value is None else digest(value)


def _module_state(name: str, search_path: list[str]) -> str:
    """What importing a top-level name would find. A user's package has its other files noted as they run."""
    specs = (finder.find_spec(name, search_path if finder is PathFinder else None) for finder in sys.meta_path)
    spec = next(filter(None, specs), None)
    if spec is None:
        return _ABSENT
    if not spec.has_location:  # a namespace package
        places = [Path(place) for place in spec.submodule_search_locations or ()]
        return digest([_installed_package(place) if INSTALLED & set(place.parts) else str(place) for place in places])
    origin = Path(str(spec.origin))
    if not INSTALLED & set(origin.parts):
        return str(origin)
    return _installed_package(origin.parent) if spec.submodule_search_locations else state_of(f"file:{origin}")


def _installed_package(folder: Path) -> str:
    """The same wherever it is installed, so that a cluster's records are reused."""
    files = sorted(file for file in folder.rglob("*") if file.suffix not in _CACHES and file.is_file())
    sizes = {file: file.stat().st_size for file in files}
    return digest([size if size > _MAX_HASHED_BYTES else state_of(f"file:{file}") for file, size in sizes.items()])


class _WatchedEnvironment(UserDict):
    """Stands in for `os.environ`, since reading a variable raises no audit event."""

    def __init__(self, environment: Any) -> None:
        self.data = environment

    def __getitem__(self, name: str) -> str:
        current().on_event("getenv", (name,))
        return self.data[name]

    def __contains__(self, name: object) -> bool:
        current().on_event("getenv", (name,))
        return name in self.data

    def __or__(self, other: Any) -> Any:
        return self.copy() | other

    def copy(self) -> Any:
        return dict(self)


class Watch:
    """Notes what a user's code reads in a worker process.

    It outlasts a task, because a module is imported once and may keep what it read.
    """

    def __init__(self) -> None:
        self.inputs: dict[str, str] = {}
        self._written: set[str] = set()
        self._written_in: set[Path] = set()
        self._top: FrameType | None = None
        self._environment = dict(os.environ)  # as the caller has it, before any task has changed it

    @contextmanager
    def watching(self) -> Iterator[None]:
        _listen()
        self._top = sys._getframe(2)
        plain_stat = os.stat

        def stat(path: Any, *args: Any, **options: Any) -> os.stat_result:
            try:
                return plain_stat(path, *args, **options)
            except FileNotFoundError:  # asking whether a file exists raises no audit event
                current().on_event("open", (path, None, os.O_RDONLY))
                raise

        plain_environment = os.environ
        _watches.append(self)
        sys.meta_path.insert(0, self)
        os.stat = stat
        os.environ = _WatchedEnvironment(plain_environment)  # type: ignore[assignment]  # noqa: B003
        try:
            yield
        finally:
            os.stat = plain_stat
            os.environ = plain_environment  # noqa: B003
            sys.meta_path.remove(self)
            _watches.remove(self)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        """As the first finder, it hears of every import, and also of those that fail."""
        self.on_event("import", (name, None))

    def so_far(self) -> dict[str, str]:
        if "multiprocessing" in sys.modules and sys.modules["multiprocessing"].active_children():
            self.inputs[UNKNOWN] = _LEAVES
        # What a folder holds changes with each task that keeps its logs there.
        listings = (name for name in self.inputs if name.startswith("folder:"))
        outputs = {name for name in listings if Path(name.partition(":")[2]).absolute() in self._written_in}
        return {name: state for name, state in self.inputs.items() if name not in outputs}

    def adopt(self, inputs: Mapping[str, str]) -> None:
        """Take over the inputs of a stored result that the task builds on."""
        for name, state in inputs.items():
            if self.inputs.setdefault(name, state) != state:
                self.inputs[UNKNOWN] = f"{name} changed during the run"

    def on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if not getattr(_noting, "busy", False):
            _noting.busy = True
            try:
                self._note(event, arguments)
            finally:
                _noting.busy = False

    def _note(self, event: str, arguments: tuple[Any, ...]) -> None:
        subject = next(iter(arguments), None)
        if event == "exec":
            if getattr(subject, "co_name", "") == "<module>" and not arguments[0].co_filename.startswith("<"):
                self._note_file("file", arguments[0].co_filename)
        elif event == "import":
            name = f"module:{arguments[0].partition('.')[0]}"
            if not is_library(str(subject)) and name not in self.inputs:
                self.inputs[name] = state_of(name)
            self._note_file("file", arguments[1])  # of a compiled module
        elif event == "getenv":
            self._note_variable(os.fsdecode(arguments[0]))
        else:
            callers = self._callers()
            if all(map(is_library, callers)) or any(map(_is_housekeeping, callers)):
                return
            if event in _LEAVING:
                self.inputs[UNKNOWN] = _LEAVES
            else:
                self._note_access(event, arguments, callers)

    def _note_variable(self, name: str) -> None:
        """Only if the user's code asks for it, directly or through the standard library."""
        callers = (caller for caller in self._callers() if caller.partition(".")[0] not in sys.stdlib_module_names)
        is_ours = name.endswith("_THREADS")  # a worker's own, and they change no number
        if not is_ours and not is_library(next(callers, "priorbench")):
            self.inputs.setdefault(f"variable:{name}", _variable_state(self._environment.get(name)))

    def _note_access(self, event: str, arguments: tuple[Any, ...], callers: list[str]) -> None:
        if event in ("os.listdir", "os.scandir"):
            if not any(caller.startswith(("importlib", "_frozen_importlib")) for caller in callers[:3]):
                self._note_file("folder", arguments[0] or ".")
        elif event == "open" and arguments[2] & (os.O_TRUNC | os.O_EXCL | os.O_WRONLY):
            if isinstance(arguments[0], str | bytes | os.PathLike):
                path = os.fsdecode(arguments[0])
                self._written_in.add(Path(path).absolute().parent)
                if self.inputs.get(f"file:{path}") == _ABSENT or arguments[2] & (os.O_TRUNC | os.O_EXCL):
                    self._written.add(path)
                if self.inputs.get(f"file:{path}") == _ABSENT:
                    del self.inputs[f"file:{path}"]
        else:
            self._note_file("file", arguments[0])

    def _note_file(self, kind: str, given: Any) -> None:
        """A relative path stays so: from another working folder it is another file."""
        if not isinstance(given, str | bytes | os.PathLike):
            return
        path = os.fsdecode(given)
        if path in self._written or path.startswith(_SYSTEM) or path.endswith(_CACHES) or not _is_the_users(path):
            return
        if self.inputs.setdefault(f"{kind}:{path}", state_of(f"{kind}:{path}")) == _STREAM:
            self.inputs[UNKNOWN] = f"it reads {path}, which is {_STREAM}"

    def _callers(self) -> list[str]:
        """The modules on the stack, the innermost first, without this one."""
        frame: FrameType | None = sys._getframe()
        names = []
        while frame is not None and frame is not self._top:
            names.append(str(frame.f_globals.get("__name__")))
            frame = frame.f_back
        return [name for name in names if name != __name__]


def _is_the_users(path: str) -> bool:
    """A file of an installed package is not noted by itself, since the package is one input as a whole."""
    return not (path.startswith(_NOT_THE_USERS) or INSTALLED & set(Path(path).parts))


def _is_housekeeping(module: str) -> bool:
    return module in _ASKING_ABOUT_THE_MACHINE or module.startswith("numba.core")


_HEARD = {"exec", "import", "open", "os.listdir", "os.scandir", "sqlite3.connect", "ctypes.dlopen", *_LEAVING}
_watches: list[Watch] = []
_noting = threading.local()


def current() -> Watch:
    return _watches[-1] if _watches else Watch()


@cache
def _listen() -> None:
    def on_event(event: str, arguments: tuple[Any, ...]) -> None:
        if _watches and event in _HEARD:
            _watches[-1].on_event(event, arguments)

    sys.addaudithook(on_event)
