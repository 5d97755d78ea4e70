"""Lets a suite name a caller's objects, as if a module beside its file held them."""

import keyword
import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain, count
from pathlib import Path
from types import ModuleType
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel

from priorbench.suites.spec.importing import import_object

MODULE = "study_objects"


def numbered(name: str, separator: str = "_") -> Iterator[str]:
    """The name, and then name_2, name_3 and so on."""
    return chain([name], (f"{name}{separator}{number}" for number in count(2)))


def as_toml(value: Any) -> Any:
    """With the types that TOML gives, where Python has others for the same."""
    if isinstance(value, np.generic | np.ndarray | pd.Index):
        return value.tolist()
    if isinstance(value, Mapping):
        return {key: as_toml(one) for key, one in value.items() if one is not None}
    if isinstance(value, list | tuple | range | set):
        return list(map(as_toml, value))
    return os.fspath(value) if isinstance(value, os.PathLike) else value


@dataclass
class Objects:
    """A caller's objects by name. In a run they are in memory, and its study/ has them as the file `module`.py."""

    module: str = MODULE
    by_name: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def beside(cls, folder: Path) -> Self:
        """An empty set, whose module hides no file of this folder."""
        return cls(next(name for name in numbered(MODULE) if not (folder / f"{name}.py").exists()))

    def path_of(self, value: Any) -> str:
        """What a suite's `import` calls it from now on."""
        own = getattr(value, "__name__", None)
        wish = re.sub(r"\W", "", own if isinstance(own, str) else type(value).__name__.lower())
        if not wish.isidentifier() or keyword.iskeyword(wish):
            wish = "function"
        if not isinstance(own, str) and type(value).__module__ == "builtins":
            wish = "value"
        name = next(one for one in numbered(wish) if self.by_name.setdefault(one, value) is value)
        return f"{self.module}:{name}"

    @contextmanager
    def importable(self) -> Iterator[None]:
        if not self.by_name:
            yield
            return
        sys.modules[self.module] = ModuleType(self.module)
        vars(sys.modules[self.module]).update(self.by_name)
        try:
            yield
        finally:
            del sys.modules[self.module]


def with_imported_values(value: Any) -> Any:
    """A suite, or a part of one, with the object in place of each value of the form { import = "module:name" }."""
    if isinstance(value, BaseModel):
        changes = {key: found for key, one in value if (found := with_imported_values(one)) is not one}
        return value.model_copy(update=changes) if changes else value
    if isinstance(value, dict) and value.keys() == {"import"} and isinstance(value["import"], str):
        return import_object(value["import"])
    if not isinstance(value, dict | list):
        return value
    before = list(value.values()) if isinstance(value, dict) else value
    after = list(map(with_imported_values, before))
    if all(new is old for new, old in zip(after, before, strict=True)):
        return value
    return dict(zip(value, after, strict=True)) if isinstance(value, dict) else after
