"""Imports `module:Class`, also from a file beside a suite file."""

import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from priorbench.common.wording import suggest
from priorbench.errors import InputError
from priorbench.suites.places import with_place


def modules_in(folder: Path, known: set[str]) -> list[ModuleType]:
    """The modules outside `known` that were found through `folder` itself, not in an environment below it."""
    beside = {entry.name.removesuffix(".py") for entry in folder.iterdir()} - {"priorbench"}
    found = []
    for name in set(sys.modules) - known:
        package = name.partition(".")[0]
        file = getattr(sys.modules[name], "__file__", None) if package in beside else None
        if file:
            top = folder / package
            if Path(file) == top.with_suffix(".py") or top in Path(file).parents:
                found.append(sys.modules[name])
    return found


@contextmanager
def modules_beside(folder: Path) -> Iterator[None]:
    """Make the files in `folder` importable, then forget them, so that the next run sees an edit."""
    known = set(sys.modules)
    wrote_bytecode = sys.dont_write_bytecode
    sys.path.insert(0, str(folder))
    sys.dont_write_bytecode = True  # a .pyc misses an edit of equal length within the same second
    importlib.invalidate_caches()
    try:
        yield
    finally:
        sys.dont_write_bytecode = wrote_bytecode
        sys.path.remove(str(folder))
        for module in modules_in(folder, known):
            del sys.modules[module.__name__]


@contextmanager
def sent_along(folder: Path) -> Iterator[None]:
    """Code from `folder` is pickled by value meanwhile, since a cluster's workers cannot see it."""
    local = modules_in(folder, {"__main__"})
    for module in local:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in local:
            cloudpickle.unregister_pickle_by_value(module)


def import_object(path: str) -> Any:
    module_name, _, attribute = path.partition(":")
    if not module_name or not attribute:
        raise InputError(f'import = "{path}" is not of the form "module:Class", such as "sklearn.svm:SVC".')
    try:
        module = importlib.import_module(module_name.removesuffix(".py"))
    except (Exception, SystemExit) as error:
        raise InputError(
            f'import = "{path}" failed with {type(error).__name__}: {with_place(error)}. '
            "The module must be installed, or lie beside the suite file, and import without an error."
        ) from error
    if not hasattr(module, attribute):
        raise InputError(f"Module '{module_name}' has no '{attribute}'.{suggest(attribute, dir(module))}")
    return getattr(module, attribute)
