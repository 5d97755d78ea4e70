"""Finds the line of the user's code that an error is about."""

import traceback
from pathlib import Path
from typing import Any, NamedTuple

from priorbench.suites.identity import INSTALLED, is_library

_ANSWERING = ("estimate_bag", "estimate_bags", "aggregate_bags", "aggregate", "predict")


class Place(NamedTuple):
    file: str
    line: int
    function: str

    def shown(self, folder: str = "") -> str:
        """With the file's path from `folder`, if it lies there."""
        path = Path(self.file)
        file = path.relative_to(folder) if folder and path.is_relative_to(folder) else path
        return f"{file}, line {self.line}, in {self.function}"


def raised_at(error: BaseException | None) -> Place | None:
    """The last line of the user's own that ran. For an installed method, the last of its package."""
    if error is None:
        return None
    frames = [
        (str(frame.f_globals.get("__name__")), Place(frame.f_code.co_filename, line, frame.f_code.co_name))
        for frame, line in traceback.walk_tb(error.__traceback__)
    ]
    foreign = [(module.partition(".")[0], place) for module, place in frames if not is_library(module)]
    local = [place for _, place in foreign if not INSTALLED & set(Path(place.file).parts)]
    places = local or [place for package, place in foreign if package == foreign[0][0]]
    return places[-1] if places else raised_at(error.__cause__)


def answered_at(estimator: Any) -> Place | None:
    """Where the user's function that gives its answers begins. A wrong answer is found after that has returned."""
    for function in (getattr(estimator, name, None) for name in ("function", *_ANSWERING)):
        code = getattr(function, "__code__", None)
        if code is not None and not is_library(str(function.__module__)):
            return Place(code.co_filename, code.co_firstlineno, code.co_name)
    return None


def with_place(error: BaseException) -> str:
    """The error's message, and then the user's line, if it has one."""
    place = raised_at(error)
    return f"{error} (at {place.shown()})" if place else str(error)
