"""The one product of factors. Every list in a suite file, swept or a method's own, becomes cases here.

A suite's cases are its datasets × training sets × protocols × methods. Each of the first is a `DatasetInfo`,
`ProtocolInfo` or `MethodInfo` for one `Point` of the factors that vary it.
"""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from priorbench.results import Level
from priorbench.results.factors import as_level, as_text
from priorbench.suites.spec.parameters import grid
from priorbench.suites.spec.schema import EstimatorSpec, SweepSpec

TRAINING_FACTORS = ("train_size", "train_prevalence")


class Point(NamedTuple):
    """One value of each factor."""

    values: dict[str, Any]  # as the suite file gives them

    @property
    def levels(self) -> dict[str, Level]:
        """As results.csv shows them."""
        return {factor: level(factor, value) for factor, value in self.values.items()}

    @property
    def in_name(self) -> dict[str, str]:
        """As a name writes them."""
        return {factor: f"{factor}={one}" for factor, one in self.levels.items()}


def product(factors: Mapping[str, list[Any]]) -> list[Point]:
    """Every combination of the factors' values. With no factor, that is one empty point."""
    return [Point(values) for values in grid(factors)]


def swept(sweep: SweepSpec, wanted: Collection[str]) -> list[Point]:
    """The product of those of the sweep's factors that are `wanted`."""
    return product({factor: _in_order(factor, values) for factor, values in sweep.factors.items() if factor in wanted})


def levels(sweep: SweepSpec) -> dict[str, list[Level]]:
    """The levels of each swept factor, in the order of the cases."""
    return {factor: [point.levels[factor] for point in swept(sweep, [factor])] for factor in sweep.factors}


def level(factor: str, value: Any) -> Level:
    """A factor's value as results.csv shows it."""
    if isinstance(value, EstimatorSpec):
        params = ",".join(f"{key}={as_text(one)}" for key, one in value.params.items())
        return f"{value.short_name}[{params}]" if params else value.short_name
    if factor == "train_prevalence" and isinstance(value, list) and len(value) == 2:
        return value[1]
    return as_level(value)


def _in_order(factor: str, values: list[Any]) -> list[Any]:
    """Numbers in rising order, and anything else as it is listed."""
    are_numbers = all(type(level(factor, value)) in (int, float) for value in values)
    return sorted(values, key=lambda value: float(level(factor, value))) if are_numbers else values
