"""Hashes that change whenever a task's numbers could, and seeds that depend on names alone."""

import ast
import hashlib
import inspect
import json
import re
import sys
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import cloudpickle
import joblib

_PACKAGE = Path(__file__).parents[1]
_RANDOM_CLASS_ID = re.compile(rb"\x8c\x20[0-9a-f]{32}")  # cloudpickle tags each class that it pickles by value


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


def _hash_files(files: list[Path]) -> str:
    return digest([hashlib.sha256(file.read_bytes().replace(b"\r\n", b"\n")).hexdigest() for file in files])


@cache
def own_source_digest() -> str:
    """Covers all of our code but the reports, which only show numbers."""
    return _hash_files([file for file in sorted(_PACKAGE.rglob("*.py")) if _PACKAGE / "reports" not in file.parents])


def describe(value: Any) -> Any:
    """Plain data that identifies an estimator: its parameters, and the source of its class."""
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list | tuple):
        return [describe(item) for item in value]
    if isinstance(value, dict):
        return sorted(([repr(key), describe(item)] for key, item in value.items()), key=lambda pair: pair[0])
    if inspect.isclass(value) or inspect.isfunction(value):
        return _describe_code(value)
    if hasattr(value, "get_params"):
        # All attributes, not get_params: that misses what a constructor keeps under another name, and fitted state.
        return [_describe_code(type(value)), describe(vars(value))]
    try:
        return joblib.hash(value)
    except Exception:  # joblib cannot pickle an instance of a local class
        return _hash_by_value(value)


def _hash_by_value(value: Any) -> str:
    return hashlib.sha256(_RANDOM_CLASS_ID.sub(b"", cloudpickle.dumps(value))).hexdigest()


def _describe_code(code: Any) -> list[Any]:
    if code.__module__ == "__main__" or "<" in code.__qualname__:
        return [code.__qualname__, _hash_by_value(code)]
    modules = sorted({base.__module__ for base in getattr(code, "__mro__", [code])})
    return [code.__module__, code.__qualname__, [_describe_module(name) for name in modules]]


def _describe_module(name: str) -> str:
    package = name.partition(".")[0]
    file = getattr(sys.modules.get(name), "__file__", None)
    if package == "priorbench" or package in sys.stdlib_module_names or not file or not Path(file).is_file():
        return package
    path = Path(file)
    if {"site-packages", "dist-packages"} & set(path.parts):
        return digest(_installed_versions(package), _hash_files([path]))
    return _hash_files(_local_imports(path, path.parents[name.count(".") + (path.stem == "__init__")]))


@cache
def _installed_versions(package: str) -> list[str]:
    try:
        return [metadata.version("scikit-learn" if package == "sklearn" else package)]
    except metadata.PackageNotFoundError:  # the slow look-up, for a package that is installed under another name
        return [metadata.version(name) for name in metadata.packages_distributions().get(package, [])]


def _local_imports(start: Path, root: Path) -> list[Path]:
    """`start` and every file under `root` that it imports, directly or not, also inside functions."""
    found, pending = {start}, [start] if start.suffix == ".py" else []
    while pending:
        path = pending.pop()
        for node in ast.walk(ast.parse(path.read_bytes())):
            if not isinstance(node, ast.Import | ast.ImportFrom):
                continue
            level, module = getattr(node, "level", 0), getattr(node, "module", None) or ""
            for alias in node.names:
                place = path.parents[level - 1] if level else root
                for part in filter(None, f"{module}.{alias.name}".split(".")):
                    place /= part
                    new = {file for file in (place.with_suffix(".py"), place / "__init__.py") if file.is_file()} - found
                    found |= new
                    pending += new
    return sorted(found)
