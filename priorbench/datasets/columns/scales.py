"""Notice when a new file writes a column's numbers on another scale than the labelled data did."""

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


class Scale(NamedTuple):
    """The sizes that a column's numbers usually have in one class or another, zeros aside, and their unit."""

    low: float
    high: float
    unit: str = ""
    ceiling: float = np.inf  # beside documents, its largest value: a column that has moved past it counts time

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
    bounds = zip(values, by_class.quantile(0.1).min(), by_class.quantile(0.9).max(), strict=True)
    return {
        name: Scale(low, high, _unit(written[name]), np.nanmax(values[name]) if has_documents else np.inf)
        for name, low, high in bounds
        if low > 0
    }


def on_scale(name: str, values: np.ndarray, written: Column, scale: Scale, notes: list[str]) -> np.ndarray:
    """Return a new file's numbers on the labelled data's scale, where their spelling shows how, or else refuse them."""
    unit = _unit(written)
    if unit and scale.unit and unit != scale.unit:
        raise InputError(
            f"column {name!r} is in {unit}, but in {scale.unit} in the labelled data. Convert one of them."
        )
    fit = scale.fit(values)
    for how, other in _other_readings(values, written, unit, scale).items():
        if scale.fit(other) > fit + 0.2:
            notes.append(f"{name!r}: {how}, to match the labelled data")
            return other
    if fit < 0.1 and len(np.unique(values[np.abs(values) > 0])) >= 3:
        factor = max(_factors(scale), key=lambda factor: scale.fit(values * factor))
        if scale.fit(values * factor) > 0.8:
            raise InputError(
                f"column {name!r} has numbers around {np.nanmedian(np.abs(values)):.4g}, but {scale.low:.4g} to "
                f"{scale.high:.4g} in the labelled data. Write it in one unit in both, or set "
                f"{setting('drop', [name])}. If the numbers are right, set {setting('keep', [name])}."
            )
    if len(values) >= 10 and np.mean(values > scale.ceiling) > 0.9:
        raise InputError(
            f"column {name!r} lies above all its values in the labelled data, as a count of time does, and would "
            f"outweigh the documents. Set {setting('drop', [name])}, or {setting('keep', [name])} to use it as it is."
        )
    return values


def _factors(scale: Scale) -> list[float]:
    """Return the factors by which another spelling can be off: a percentage for a share, or 1725 for 1.725."""
    factors = [100.0, 1000.0]
    if scale.high <= 1:
        factors.append(0.01)
    if scale.low >= 1:
        factors.append(0.001)
    return factors


def _other_readings(values: np.ndarray, written: Column, unit: str, scale: Scale) -> dict[str, np.ndarray]:
    readings = {}
    if unit == "%" and not scale.unit:
        readings["the percentages are divided by 100"] = values / 100
    if scale.unit == "%" and not unit:
        readings["the shares are multiplied by 100"] = values * 100
    if isinstance(written, pa.Array) and _marked(written[:100]).any():
        is_marked = _marked(written)
        is_whole = numbers.mask(pc.invert(pc.match_substring_regex(written, "[.,]")))
        if (is_marked | is_whole | np.isnan(values)).all():
            if np.nanmax(np.abs(values[is_marked]), initial=0) < 1000:
                readings["the mark is read as separating thousands"] = np.where(
                    is_marked, values * 1000, values
                ).round()
            else:
                readings["the mark is read as the decimal mark"] = np.where(is_marked, values / 1000, values)
    return readings


def _marked(cells: pa.Array) -> np.ndarray:
    """Return a mask of the cells such as 1.725, whose mark may separate either decimals or thousands."""
    return numbers.mask(pc.match_substring_regex(cells, r"^[^\d.,]*[1-9]\d{0,2}[.,]\d{3}[^\d.,]*$"))


def _unit(written: Column) -> str:
    return numbers.unit_in("".join(filter(None, written[:50].to_pylist()))) if isinstance(written, pa.Array) else ""
