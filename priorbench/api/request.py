"""What a caller asked of one run."""

import math
import os
import re
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral, Number
from pathlib import Path
from typing import Any

from priorbench.errors import InputError

PathLike = str | os.PathLike[str]
Suite = PathLike | Mapping[str, Any]


@dataclass(frozen=True)
class Request:
    """The suites of a run, with all the keywords of `priorbench.run`."""

    suites: list[Suite]
    options: dict[str, Any]

    @property
    def names(self) -> list[str]:
        """Each suite's, as a part of a file's name."""
        names: list[str] = []
        for suite in self.suites:
            if isinstance(suite, Mapping):
                unnamed = f"suite-{len(names) + 1}" if names else "suite"
                names.append(re.sub(r"[^\w-]+", "-", str(suite.get("name") or unnamed)))
            else:
                names.append(Path(suite).stem)
        return names

    @property
    def out(self) -> Path:
        default = Path("runs", "+".join(self.names))
        return Path(default if self.options["out"] is None else self.options["out"]).expanduser()

    @property
    def command(self) -> str:
        """The command that repeats it, or nothing when it holds objects that a command line cannot name."""
        if any(isinstance(suite, Mapping) for suite in self.suites):
            return ""
        words = ["priorbench", "run", *map(str, self.suites)]
        for name, value in self.options.items():
            flag = f"--{name.replace('_', '-')}"
            if value is None or value is False or name in ("fresh", "debug", "quiet"):
                continue
            if value is True:
                words.append(flag)
            elif isinstance(value, str | Number | os.PathLike):
                words += [flag, str(value)]
            elif name == "read":
                words += [word for pair in _as_pairs(value) for word in (flag, pair)]
            elif name in ("datasets", "methods", "adjust") and isinstance(value, list | tuple) and _are_texts(value):
                words += [flag, ",".join(value)]
            else:
                return ""
        return shlex.join(words)

    def check_resources(self) -> None:
        jobs = self.options["jobs"]
        timeout = self.options["timeout"]
        if jobs is not None and (not isinstance(jobs, Integral) or int(jobs) < 1):
            raise InputError(f"jobs must be a whole number of at least 1, not {jobs!r}.")
        if timeout is not None and not (isinstance(timeout, int | float) and 0 < timeout < math.inf):
            raise InputError(f"timeout must be a positive number of seconds, not {timeout!r}.")
        if self.options["debug"] and (self.options["scheduler"] or timeout is not None):
            raise InputError(
                "With debug, tasks run in this process, without a time limit. Remove timeout and scheduler."
            )
        if self.options["scheduler"] and jobs not in (None, 1):
            raise InputError("Give either jobs or a scheduler: on a cluster, its workers set the number of jobs.")


def _are_texts(values: Iterable[Any]) -> bool:
    return all(isinstance(value, str) for value in values)


def _as_pairs(keys: Mapping[str, Any]) -> list[str]:
    lists = {key: value if isinstance(value, list | tuple) else [value] for key, value in keys.items()}
    return [f"{key}={str(one).lower() if isinstance(one, bool) else one}" for key in lists for one in lists[key]]
