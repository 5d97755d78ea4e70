"""Hashes that change whenever a task's numbers could, and seeds that depend on names alone.

A key covers all that is sent to a worker. What the worker then reads for itself is in `inputs.py`.
"""

import hashlib
import inspect
import io
import json
import os
import re
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import CodeType
from typing import Any

import cloudpickle

PACKAGE = Path(__file__).parents[1]
INSTALLED = {"site-packages", "dist-packages"}
# Known by their versions or by our own source, or unable to change a number.
_LIBRARIES = {"priorbench", "numpy", "scipy", "sklearn", "pandas", "numba", "llvmlite", "quapy"}
_PLUMBING = {"cloudpickle", "joblib", "threadpoolctl", "pyarrow", "matplotlib"}
_COMPUTING_CODE = (
    *(f"{package}/**/*.py" for package in ("common", "core", "datasets")),
    *(f"suites/{package}/*.py" for package in ("spec", "planning", "experiments")),
    "suites/execution/task_runner.py",
    "suites/identity.py",
    "results/measures.py",
    "studies/*/*.py",  # a study that computes has a folder of its own
)
_FILE_NAME = re.compile(r".*[./\\].*(?<!\.py)")  # not the script itself, which may gain other methods
_RANDOM_CLASS_ID = re.compile("[0-9a-f]{32}")  # cloudpickle tags each class that it pickles by value


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


@dataclass(frozen=True)
class Seeds:
    """One split's seeds, by role. File and method names stay out of them, so that renaming changes no number."""

    seed: int
    split: int = 0
    literal: bool = False

    def __call__(self, *role: object) -> int:
        return self.seed + self.split if self.literal else int(digest(self.seed, self.split, *role)[:7], 16)

    def __str__(self) -> str:
        return f"{'literal ' * self.literal}seed {self.seed}"


def file_digest(path: str | os.PathLike[str]) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


@cache
def source_digest(*patterns: str) -> str:
    """A hash of the package's files that match these patterns."""
    files = sorted({file for pattern in patterns for file in PACKAGE.glob(pattern)})
    return digest([hashlib.sha256(file.read_bytes().replace(b"\r\n", b"\n")).hexdigest() for file in files])


def own_source_digest() -> str:
    """A hash of the code that computes numbers. An edit of a report or a command makes no record stale."""
    return source_digest(*_COMPUTING_CODE)


def is_library(module: str) -> bool:
    package = module.partition(".")[0]
    return package in _LIBRARIES or package in _PLUMBING or package in sys.stdlib_module_names


def describe(value: Any) -> Any:
    """Plain data that identifies an estimator: its parameters, and the code that travels with it."""
    if isinstance(value, str):
        content = _named_file(value)
        return [value, content] if content else value
    if value is None or isinstance(value, bool | int | float):
        return value
    if isinstance(value, list | tuple):
        return [describe(item) for item in value]
    if isinstance(value, dict):
        return sorted(([repr(key), describe(item)] for key, item in value.items()), key=lambda pair: pair[0])
    if hasattr(value, "get_params") and not inspect.isclass(value):
        # All attributes, not get_params: that misses what a constructor keeps under another name, and fitted state.
        return [describe(type(value)), describe(vars(value))]
    return _Canonical(value).digest


def is_foreign(value: Any) -> bool:
    """Whether it holds code other than ours and our libraries', or names a file."""
    return _Canonical(value).is_foreign


def _named_file(text: str) -> str:
    """The hash of the file that `text` names, if any. Compiled code could read it without our noticing."""
    is_file = bool(_FILE_NAME.fullmatch(text)) and os.path.isfile(text)  # noqa: PTH113 (it never raises)
    return file_digest(text) if is_file and os.access(text, os.R_OK) else ""


class _Canonical(cloudpickle.Pickler):
    """Hashes a pickle without what differs between processes: the order of sets, random ids and line numbers."""

    def __init__(self, value: Any) -> None:
        buffer = io.BytesIO()
        super().__init__(buffer, protocol=4)
        self.is_foreign = False
        self.dump(value)
        self.digest = hashlib.sha256(buffer.getbuffer()).hexdigest()[:32]

    def persistent_id(self, value: Any) -> Any:
        if inspect.ismodule(value):
            self.is_foreign |= not is_library(value.__name__)
        elif callable(value):  # classes and functions, also compiled or wrapped ones
            home = getattr(value, "__module__", None)
            self.is_foreign |= not is_library(home) if isinstance(home, str) else inspect.isfunction(value)
        elif isinstance(value, str | Path):
            if type(value) is str and _is_class_id(value):
                return b"class"
            content = _named_file(str(value))
            self.is_foreign |= bool(content)
            # New bytes, since pickle would tell equal strings that are one object from those that are two.
            return ascii((type(value).__name__, value, content)).encode()
        elif type(value) in (set, frozenset) and all(isinstance(item, str | int | float | tuple) for item in value):
            return [type(value).__name__, *sorted(value, key=repr)]
        elif type(value) is dict and "__firstlineno__" in value:  # a class's attributes, since Python 3.13
            return {key: item for key, item in value.items() if key != "__firstlineno__"}
        elif isinstance(value, CodeType):
            names = value.co_names, value.co_varnames, value.co_freevars, value.co_cellvars
            signature = value.co_argcount, value.co_posonlyargcount, value.co_kwonlyargcount, value.co_flags
            return [value.co_code, value.co_exceptiontable, value.co_consts, *names, signature]
        return None


def _is_class_id(text: str) -> bool:
    """A user's own hash may look the same, and must count."""
    return bool(_RANDOM_CLASS_ID.fullmatch(text)) and text in cloudpickle.cloudpickle._DYNAMIC_CLASS_TRACKER_BY_ID
