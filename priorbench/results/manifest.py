"""What a run was asked to do. Only the tasks listed here reach a table."""

from collections.abc import Collection
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BaseModel, StringConstraints

from priorbench.results.factors import DatasetInfo, Level, MethodInfo, ProtocolInfo
from priorbench.results.record import FORMAT_VERSION, Status
from priorbench.results.study import Study

COLUMNS = ("suite", "dataset", "method", "protocol", "split", "metric", "value", "status", "reason")
BASE_METHOD = "base_method"


class Case(NamedTuple):
    """One row of a suite's product of factors."""

    dataset: DatasetInfo
    protocol: ProtocolInfo
    method: MethodInfo

    @property
    def factors(self) -> dict[str, Level]:
        """The level of each factor. The dataset comes last, since posteriors overrule a method's classifier."""
        return {BASE_METHOD: self.method.stem} | self.method.factors | self.protocol.factors | self.dataset.factors

    def columns(self, apart: Collection[str] | None = None) -> dict[str, Level]:
        """The three names and all factors. The names leave out the factors in `apart`, by default the swept ones."""
        names: dict[str, Level] = {
            column: part.without(part.swept if apart is None else apart)
            for column, part in zip(self._fields, self, strict=True)
        }
        return names | self.factors


class TaskEntry(BaseModel):
    """A task with a `key` has a record. One without was settled while planning, as `status` and `reason` say."""

    dataset: str
    method: str
    split: int = 0
    key: Annotated[str, StringConstraints(pattern=r"^[0-9a-f]*$")] = ""
    status: Status = Status.MISSING
    reason: str = "not run yet: repeat the command to finish the run"


class Section(BaseModel):
    """One suite file's part of a run."""

    name: str
    suite: str
    title: str
    kind: str
    layout: str
    leading_metric: str = ""
    settings: dict[str, Any] = {}
    sweep: dict[str, list[Level]] = {}  # factor -> its levels: numbers in rising order, names as listed
    datasets: list[DatasetInfo] = []
    methods: list[MethodInfo] = []
    tasks: list[TaskEntry] = []
    study: Study | None = None  # earlier releases kept none

    def dataset(self, name: str) -> DatasetInfo:
        return next(info for info in self.datasets if info.name == name)

    def method(self, name: str) -> MethodInfo:
        return next(info for info in self.methods if info.name == name)

    def case(self, dataset: str, protocol: str, method: str) -> Case:
        info = self.dataset(dataset)
        return Case(info, info.protocol(protocol), self.method(method))

    @property
    def factors(self) -> set[str]:
        """The names of all that can vary in it."""
        parts = [*self.datasets, *self.methods, *(protocol for info in self.datasets for protocol in info.protocols)]
        return {*Case._fields, BASE_METHOD, *(factor for part in parts for factor in part.factors)}

    def has(self, output: str) -> bool:
        """Whether any of its methods gives this raw output, such as "estimates" or "predictions"."""
        return any(output in info.outputs for info in self.methods)

    def separate_factor_names(self) -> None:
        """Rename the methods' factors that have the name of a fixed column, or of a protocol's argument."""
        of_protocols = {key for info in self.datasets for protocol in info.protocols for key in protocol.factors}
        taken = {*COLUMNS, BASE_METHOD, *of_protocols, *self.sweep} - {"classifier"}
        self.methods = [info.avoiding(taken) for info in self.methods]


class Manifest(BaseModel):
    generator: Literal["priorbench"] = "priorbench"
    format_version: int = FORMAT_VERSION
    command: str = ""
    started: str = ""
    environment: dict[str, str] = {}
    sections: list[Section] = []
    merged_from: list[dict[str, str]] = []  # the environment of each run that it joins
    outputs: dict[str, str] = {}  # the tables, figures and reports that we wrote, each with its SHA-256 if known
    drawn_from: str = ""  # a hash of the plan, the records and the code that the outputs were made from

    @property
    def keys(self) -> set[str]:
        """The keys of its tasks' records."""
        return {task.key for section in self.sections for task in section.tasks if task.key}
