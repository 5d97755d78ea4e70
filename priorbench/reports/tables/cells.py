"""Finished text that remembers the number behind it, and how that compares with its rivals."""

import math


class Cell(str):
    """`value` and `bounds` are in the unit shown, and times in seconds. A cell with no result has the value NaN."""

    value: float | None
    bounds: tuple[float, float] | None = None
    interval = ""  # the bounds as text
    is_best = False
    mark = ""
    p_value: float | None = None  # None unless it has rivals, and NaN if it was not tested against one
    distance = 0.0  # from the best, as a depth of shade between 0 and 1
    legend: tuple[str, ...] = ()  # sentences that a table with this cell must say, once

    def __new__(cls, text: str, value: float | None = None) -> "Cell":
        cell = super().__new__(cls, text)
        cell.value = getattr(text, "value", None) if value is None else float(value)
        return cell


class Strong(Cell):
    """A cell to show in bold, where the format has bold."""

    is_best = True


NO_VALUE = Cell("–", math.nan)


def as_cell(text: str) -> Cell:
    return text if isinstance(text, Cell) else Cell(text)
