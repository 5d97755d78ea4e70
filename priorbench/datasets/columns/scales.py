"""Notice when a new file writes a column's numbers on another scale than the labelled data did."""

import math
import re
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from priorbench.common.wording import setting
from priorbench.datasets.formats import numbers
from priorbench.datasets.formats.cells import Column
from priorbench.errors import InputError

_ROWS_PER_CLASS = 500
_ODDS = 10_000  # against two samples of one column lying apart by chance


class Scale(NamedTuple):
    """The sizes that a column's numbers usually have in one class or another, zeros aside, and their unit."""

    low: float
    high: float
    unit: str = ""
    ceiling: float = np.inf  # beside documents, its largest value: a column that has moved past it counts time
    spelling: tuple[str, str] = ("", "")  # if it has cells such as 1.725, their mark and its decimal mark
    n_values: int = _ROWS_PER_CLASS  # that the sizes rest on, zeros aside

    def fit(self, values: np.ndarray) -> float:
        """Return the share of the values that are of about these sizes."""
        sizes = np.abs(values[np.abs(values) > 0])
        return float(np.mean((sizes >= self.low / 2) & (sizes <= self.high * 2))) if len(sizes) else 1.0


def scales_of(
    values: dict[str, np.ndarray], written: dict[str, Column], y: np.ndarray, *, has_documents: bool
) -> dict[str, Scale]:
    """Return the scale of each numeric column that holds more than zeros."""
    if not values:
        return {}
    rows = pd.Series(y).groupby(y).head(_ROWS_PER_CLASS).index.to_numpy()
    sizes = pd.DataFrame(np.abs(np.column_stack([column[rows] for column in values.values()])))
    by_class = sizes.where(sizes > 0).groupby(y[rows])
    bounds = zip(values, by_class.quantile(0.1).min(), by_class.quantile(0.9).max(), (sizes > 0).sum(), strict=True)
    scales = {}
    for name, low, high, count in bounds:
        if low > 0:
            ceiling = np.nanmax(values[name]) if has_documents else np.inf
            spelling = _spelling(values[name], written[name])
            scales[name] = Scale(low, high, _unit(written[name]), ceiling, spelling, int(count))
    return scales


def _spelling(values: np.ndarray, written: Column) -> tuple[str, str]:
    """If the largest number ends in a mark and three digits, return that mark and the column's decimal mark."""
    if not isinstance(written, pa.Array):
        return "", ""
    row = int(np.fmax(np.abs(values), 0).argmax())
    cell = written[row].as_py()
    found = re.search(r"([.,])\d{3}\D*$", cell)
    if not found:
        return "", ""
    groups_digits = float(re.sub(r"\D", "", cell)) == abs(values[row])
    return found[1], numbers.OTHER_MARK[found[1]] if groups_digits else found[1]


def on_scale(name: str, values: np.ndarray, written: Column, scale: Scale, notes: list[str]) -> np.ndarray:
    """Return a new file's numbers on the labelled data's scale, where their spelling shows how, or else refuse them."""
    unit = _unit(written)
    if unit and scale.unit and unit != scale.unit:
        raise InputError(
            f"column {name!r} is in {unit}, but in {scale.unit} in the labelled data. Convert one of them."
        )
    fit = scale.fit(values)
    _refuse_another_mark(name, values, written, scale)
    for how, other in _percent_readings(values, unit, scale).items():
        if scale.fit(other) > fit + 0.2:
            notes.append(f"{name!r}: {how}, to match the labelled data")
            return other
    if fit < 0.1 and _are_enough(values, scale):
        factor = max(_factors(scale), key=lambda factor: scale.fit(values * factor))
        if scale.fit(values * factor) > 0.8:
            usual = np.median(np.abs(values[np.abs(values) > 0]))
            raise InputError(
                f"column {name!r} has numbers around {usual:.4g}, but {scale.low:.4g} to "
                f"{scale.high:.4g} in the labelled data. Write it in one unit in both, or set "
                f"{setting('drop', [name])}. If the numbers are right, set {setting('keep', [name])}."
            )
    if len(values) >= 10 and np.mean(values > scale.ceiling) > 0.9:
        raise InputError(
            f"column {name!r} lies above all its values in the labelled data, as a count of time does, and would "
            f"outweigh the documents. Set {setting('drop', [name])}, or {setting('keep', [name])} to use it as it is."
        )
    return values


def _are_enough(values: np.ndarray, scale: Scale) -> bool:
    """Whether both files have the numbers to show another scale. A column that is mostly 0 may have only a few."""
    nonzero = values[np.abs(values) > 0]
    orders = math.comb(scale.n_values + min(len(nonzero), _ROWS_PER_CLASS), scale.n_values)
    return len(np.unique(nonzero)) >= 3 and orders >= _ODDS


def _factors(scale: Scale) -> list[float]:
    """Return the factors by which another spelling can be off: a percentage for a share, or 1725 for 1.725."""
    factors = [100.0, 1000.0]
    if scale.high <= 1:
        factors.append(0.01)
    if scale.low >= 1:
        factors.append(0.001)
    return factors


def _percent_readings(values: np.ndarray, unit: str, scale: Scale) -> dict[str, np.ndarray]:
    readings = {}
    if unit == "%" and not scale.unit:
        readings["the percentages are divided by 100"] = values / 100
    if scale.unit == "%" and not unit:
        readings["the shares are multiplied by 100"] = values * 100
    return readings


def _refuse_another_mark(name: str, values: np.ndarray, written: Column, scale: Scale) -> None:
    """Raise InputError if cells such as 1.725 fit the labelled data only under the other meaning of their mark."""
    if not isinstance(written, pa.Array) or not _marked(written[:100]).any():
        return
    is_marked = _marked(written)
    is_whole = numbers.mask(pc.invert(pc.match_substring_regex(written, "[.,]")))
    row = int(is_marked.argmax())
    is_decimal = abs(values[row]) < 1000
    other = np.where(is_marked, values * (1000 if is_decimal else 0.001), values)
    if (is_marked | is_whole | np.isnan(values)).all() and scale.fit(other) > scale.fit(values) + 0.2:
        cell = written[row].as_py()
        mark = "." if "." in cell else ","
        decimal = numbers.OTHER_MARK[mark] if is_decimal else mark
        raise InputError(
            f"column {name!r} has {cell!r}, which is read as {values[row]:g}, but {scale.low:.4g} to "
            f"{scale.high:.4g} in the labelled data. If it means {other[row]:g}, spell it as there, or set "
            f"{setting('decimal', decimal)} for both files. If it is in another unit, convert it. If it is right, set "
            f"{setting('keep', [name])}."
        )


def _marked(cells: pa.Array) -> np.ndarray:
    """Return a mask of the cells such as 1.725, whose mark may separate either decimals or thousands."""
    return numbers.mask(pc.match_substring_regex(cells, r"^[^\d.,]*[1-9]\d{0,2}[.,]\d{3}[^\d.,]*$"))


def _unit(written: Column) -> str:
    return numbers.unit_in("".join(filter(None, written[:50].to_pylist()))) if isinstance(written, pa.Array) else ""
