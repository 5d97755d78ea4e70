"""The units of work that planning hands to execution."""

import io
import marshal
from dataclasses import dataclass, field
from pathlib import Path
from types import CodeType
from typing import Any

import cloudpickle

from priorbench.results import MethodInfo
from priorbench.suites.experiments.experiment import Experiment, Recipe
from priorbench.suites.identity import describe, digest, is_foreign


class PeerUnavailable(Exception):
    """A package to compare with is not installed."""


class _WithFileNames(cloudpickle.Pickler):
    """cloudpickle drops the file of the code that it sends, which a failure's message and a debugger need."""

    def reducer_override(self, part: Any) -> Any:
        if isinstance(part, CodeType):
            return marshal.loads, (marshal.dumps(part),)
        return super().reducer_override(part)


def _packed(recipe: Recipe) -> bytes:
    buffer = io.BytesIO()
    _WithFileNames(buffer).dump(recipe)
    return buffer.getvalue()


@dataclass(frozen=True)
class Method:
    """A method as a worker gets it."""

    info: MethodInfo
    packed_recipe: bytes
    folder: str  # of its suite file, where its own modules may lie
    digest: str
    is_foreign: bool = True  # runs code of the user's, which may read anything

    @classmethod
    def of(cls, info: MethodInfo, recipe: Recipe, folder: Path) -> "Method":
        return cls(info, _packed(recipe), str(folder), digest(describe(vars(recipe))), is_foreign(recipe))


@dataclass(frozen=True)
class Task:
    """One method on one split of one dataset. Its record is named after its key."""

    key: str
    method: Method


@dataclass(frozen=True)
class Batch:
    """The tasks on one split of one dataset, which run in one worker."""

    experiment: Experiment
    tasks: tuple[Task, ...]
    runs_alone: bool = False  # its timings are its results
    # These are set on a cluster, whose workers may have copies of the user's code in place of its folders.
    script_folder: str = ""
    origins: dict[str, str] = field(default_factory=dict)  # a copy -> the folder that it stands for

    def as_at_home(self, text: str) -> str:
        """The text with each path as it is where the run was started."""
        for copy, origin in self.origins.items():
            text = text.replace(copy, origin)
        return text
