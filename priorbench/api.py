"""`priorbench.run`. It imports little, so that the workers can start before this process has done its own imports."""

import math
import os
import shlex
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from numbers import Integral, Number
from pathlib import Path
from typing import TYPE_CHECKING, Any

from priorbench.errors import IncompleteRunWarning, InputError

if TYPE_CHECKING:
    from priorbench.results import Results

PathLike = str | os.PathLike[str]
Names = str | Iterable[Any] | Mapping[str, Any] | None


def run(
    *suites: PathLike | Iterable[PathLike],
    out: PathLike | None = None,
    data_dir: PathLike | None = None,
    offline: bool | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    data: Any = None,
    target: Any = None,
    text_column: str | None = None,
    test: Any = None,
    group: Any = None,
    time: Any = None,
    read: Mapping[str, Any] | None = None,
    keep_copies_together: bool = False,
    datasets: Names = None,
    methods: Names = None,
    splits: int | None = None,
    seed: int | None = None,
    min_class_size: int | None = None,
    timeout: float | None = None,
    fresh: bool = False,
    quiet: bool = False,
) -> "Results":
    """Run suites, by name or path, and write the run folder. The keywords are the flags of `priorbench run`.

    `data` is a file, a DataFrame, or an array or sparse matrix with the labels as `target`. `datasets` and `methods`
    take names, or a mapping from a name to `(X, y)` or to an estimator. docs/api.md has the details.
    """
    options = {name: value for name, value in locals().items() if name != "suites"}
    names = [one for group in suites for one in ([group] if isinstance(group, str | os.PathLike) else group)]
    results = Request(names or ["quick"], options).carry_out()
    failures = results.failures
    if failures:
        first = failures[0]
        warnings.warn(
            f"{len(failures)} of {len(results.outcomes)} tasks gave no result, such as {first.method} on "
            f"{first.dataset}: {first.record.reason}",
            IncompleteRunWarning,
            stacklevel=2,
        )
    return results


@dataclass(frozen=True)
class Request:
    """Suites, with all the keywords of `run`. `notes` collects what planning says of the data."""

    suites: list[Any]
    options: dict[str, Any]
    notes: list[str] = field(default_factory=list)

    @property
    def out(self) -> Path:
        default = Path("runs", "+".join(Path(name).stem for name in self.suites))
        return Path(default if self.options["out"] is None else self.options["out"]).expanduser()

    @property
    def command(self) -> str:
        """The command that repeats it, or nothing when it holds objects that a command line cannot name."""
        words = ["priorbench", "run", *map(str, self.suites)]
        for name, value in self.options.items():
            flag = f"--{name.replace('_', '-')}"
            if value is None or value is False or name in ("fresh", "quiet"):
                continue
            if value is True:
                words.append(flag)
            elif isinstance(value, str | Number | os.PathLike):
                words += [flag, str(value)]
            elif name == "read":
                words += [word for pair in _as_pairs(value) for word in (flag, pair)]
            elif name in ("datasets", "methods") and isinstance(value, list | tuple) and _are_texts(value):
                words += [flag, ",".join(value)]
            else:
                return ""
        return shlex.join(words)

    def carry_out(self) -> "Results":
        from priorbench.suites.execution.launching import launching

        _check_resources(self.options["jobs"], self.options["timeout"], self.options["scheduler"])
        with launching() as launcher:
            from priorbench.running import carry_out

            return carry_out(self.suites, self.options, self.out, self.command, self.notes, launcher)


def _are_texts(values: Iterable[Any]) -> bool:
    return all(isinstance(value, str) for value in values)


def _as_pairs(keys: Mapping[str, Any]) -> list[str]:
    lists = {key: value if isinstance(value, list | tuple) else [value] for key, value in keys.items()}
    return [f"{key}={str(one).lower() if isinstance(one, bool) else one}" for key in lists for one in lists[key]]


def _check_resources(jobs: Any, timeout: Any, scheduler: str | None) -> None:
    if jobs is not None and (not isinstance(jobs, Integral) or int(jobs) < 1):
        raise InputError(f"jobs must be a whole number of at least 1, not {jobs!r}.")
    if timeout is not None and not (isinstance(timeout, int | float) and 0 < timeout < math.inf):
        raise InputError(f"timeout must be a positive number of seconds, not {timeout!r}.")
    if scheduler and jobs not in (None, 1):
        raise InputError("Give either jobs or a scheduler: on a cluster, its workers set the number of jobs.")
