"""What a user can choose about a table, and the check of those choices against a suite."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator

from priorbench.common.wording import suggest
from priorbench.errors import InputError
from priorbench.results.factors import DatasetInfo, MethodInfo
from priorbench.results.manifest import Case, Section
from priorbench.results.measures import Measure, as_metric
from priorbench.results.where import choose

Names = Annotated[list[str], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)]


class TableOptions(BaseModel):
    """The keywords of `Results.table`, and the keys of a suite file's [[table]]."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    metric: str | None = None
    rows: Names | None = None
    columns: Names | None = None
    methods: Names | None = None
    datasets: Names | None = None
    where: dict[str, Any] = {}
    digits: int | None = Field(default=None, ge=0, le=12)
    intervals: bool | None = None
    test: Literal["splits", "bags", "none"] | None = None
    against: str | None = None
    shade: bool = False
    name: str | None = None
    title: str | None = None

    @field_validator("metric")
    @classmethod
    def _is_a_measure(cls, metric: str | None) -> str | None:
        if metric is not None:
            as_metric(metric)
        return metric

    @property
    def factors(self) -> list[str]:
        """Those that it names as rows and columns."""
        return [*(self.rows or ()), *(self.columns or ())]

    def chosen_methods(self, section: Section) -> list[MethodInfo]:
        """Those that `methods` names, in that order, after `against` if it is not among them.

        A name that no method has exactly stands for its whole grid.
        """
        if self.methods is None:
            return section.methods
        chosen = {}
        for name in self.methods if self.against in (None, *self.methods) else [self.against, *self.methods]:
            exact = [info for info in section.methods if name == info.name]
            for info in exact or [info for info in section.methods if name in info.aliases]:
                chosen[info.name] = info
        return list(chosen.values())

    def chosen_datasets(self, section: Section) -> list[DatasetInfo]:
        """Those that `datasets` names, in that order."""
        if self.datasets is None:
            return section.datasets
        named = (info for name in self.datasets for info in section.datasets if name in (info.name, info.stem))
        return list({info.name: info for info in named}.values())


def check_table(options: TableOptions, measure: Measure, section: Section) -> None:
    """Raise InputError if the table cannot be made of this section, whatever its tasks give."""
    named = filter(None, [*(options.methods or ()), options.against])
    require_known("method", named, (name for info in section.methods for name in info.aliases))
    require_known("dataset", options.datasets, (name for info in section.datasets for name in (info.name, info.stem)))
    for key in ("rows", "columns", "methods", "datasets"):
        if getattr(options, key) == []:
            raise InputError(f"A table's '{key}' is an empty list. Name something, or leave the key out.")
    shown = options.factors
    if len(set(shown)) < len(shown):
        raise InputError("A table's rows and columns name the same factor twice. Remove one.")
    if options.against is not None and (options.test == "none" or not measure.sign):
        reason = "test = 'none' makes no test" if measure.sign else f"{measure.title} has no better or worse to test"
        raise InputError(f"A table against '{options.against}' needs a test, but {reason}. Remove 'against'.")
    if options.test == "bags" and not measure.is_a_mean:
        raise InputError(
            f"{measure.title} is no mean over bags or test rows, so it has no such test. Use test = 'splits'."
        )
    cases = [
        Case(dataset, protocol, method)
        for dataset in options.chosen_datasets(section)
        for protocol in dataset.protocols or [dataset.protocol("")]
        for method in options.chosen_methods(section)
    ]
    choose(section, list({(case.dataset.name, case.protocol.name): None for case in cases}), options.where)
    columns = [case.columns().keys() for case in cases]
    require_known("row or column", shown, (name for names in columns for name in names))
    if not any(set(shown) <= names for names in columns):
        raise InputError(f"No method has all of {', '.join(shown)} on any protocol. Make a table for each.")


def require_known(noun: str, given: Iterable[str] | None, known: Iterable[str]) -> None:
    valid = set(known)
    for name in given or ():
        if name not in valid:
            raise InputError(f"A table cannot have the {noun} '{name}'.{suggest(name, valid)}")
