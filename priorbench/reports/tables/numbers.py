"""Numbers as cells: rounded for reading, with the exact value kept behind the text."""

import math

from priorbench.reports.tables.cells import NO_VALUE, Cell
from priorbench.results.measures import Measure


def significant(value: float, digits: int = 3) -> Cell:
    """A number with this many significant digits, in fixed notation where that is short."""
    if value == 0 or not math.isfinite(value):
        return Cell(f"{value:g}", value)
    scientific = f"{value:.{digits - 1}e}"
    if abs(value) < 1e-5:
        return Cell(scientific, value)
    exponent = int(scientific.partition("e")[2])  # after rounding, so that 9.999 is 10.0
    return Cell(f"{value:,.{max(0, digits - 1 - exponent)}f}", value)


def fixed(value: float, decimals: int) -> Cell:
    return NO_VALUE if math.isnan(value) else Cell(f"{value:.{decimals}f}", value)


def duration(seconds: float) -> Cell:
    if math.isnan(seconds):
        return NO_VALUE
    if seconds >= 1:
        return Cell(f"{significant(seconds)} s", seconds)
    if seconds >= 1e-3:
        return Cell(f"{significant(seconds * 1e3)} ms", seconds)
    return Cell(f"{significant(seconds * 1e6)} µs", seconds)


def ratio(value: float) -> Cell:
    return Cell(f"{significant(value, 2 if value < 1 else 3)}×", value)


def signed(value: float, decimals: int = 1) -> Cell:
    """A difference, with its sign unless it rounds to zero."""
    return Cell(f"{value:+.{decimals}f}" if round(value, decimals) else f"{0:.{decimals}f}", value)


def show(measure: Measure, value: float, bounds: tuple[float, float] | None = None, digits: int | None = None) -> Cell:
    """A value in its measure's unit. `digits` is the number of decimals, in place of the measure's own."""
    if math.isnan(value):
        return Cell(NO_VALUE)
    if measure.is_time:
        return duration(value)
    decimals = _decimals(measure, value) if digits is None else digits

    def rounded(number: float) -> Cell:
        return significant(number) if decimals is None else fixed(number, decimals)

    cell = rounded(value * measure.factor)
    if bounds:
        low = bounds[0] * measure.factor
        high = bounds[1] * measure.factor
        cell.bounds = (low, high)
        cell.interval = f"[{rounded(low)}, {rounded(high)}]"
    return cell


def _decimals(measure: Measure, value: float) -> int | None:
    """The measure's own, or None for significant digits: with many classes, errors are too small for those."""
    if measure.decimals and measure.is_quantification_error and 0 < value < 10.0 ** (1 - measure.decimals):
        return None
    return measure.decimals
