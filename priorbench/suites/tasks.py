"""The units of work that planning hands to execution."""

from dataclasses import dataclass

from priorbench.results import MethodInfo
from priorbench.suites.experiments.experiment import Experiment


class PeerUnavailable(Exception):
    """A package to compare with is not installed."""


@dataclass(frozen=True)
class Method:
    info: MethodInfo
    packed_recipe: bytes
    folder: str  # of its suite file, where its own modules may lie
    digest: str


@dataclass(frozen=True)
class Task:
    key: str
    method: Method


@dataclass(frozen=True)
class Batch:
    """The tasks on one split of one dataset, which run in one worker."""

    experiment: Experiment
    tasks: tuple[Task, ...]
    runs_alone: bool = False  # its timings are its results
