"""What a run was asked to do. Only the tasks listed here reach a table."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, StringConstraints

from priorbench.common.wording import listing
from priorbench.results.record import FORMAT_VERSION, Status


class SplitDesign(BaseModel):
    """What a splitter says of its splits. Two runs with one `identity` have the same splits."""

    count: int = 1
    overlap: float = 0.0  # test rows over training rows where splits share rows, and 0 where they are independent
    identity: str = ""
    description: str = ""  # for captions, such as "5 random splits"
    unit: Literal["splits", "bags"] = "splits"  # what tests are across by default; one fixed split has only its bags


class Point(BaseModel):
    """Where a sweep puts a dataset, a method or a protocol: its name without the sweep, and the swept values."""

    stem: str
    values: dict[str, int | float | str]


class Copies(BaseModel):
    """The test rows that have an exact copy among the training rows, over all splits."""

    rows: int
    share: float
    matter: bool


class DatasetInfo(BaseModel):
    name: str
    rows: int = 0
    features: int = 0
    classes: list[str] = []
    source: str = ""
    sha256: str = ""
    citation: str = ""
    caveat: str = ""
    notes: list[str] = []
    dropped_classes: list[str] = []
    splits: SplitDesign = SplitDesign()
    informative: int | None = None  # set when the true weights are known, and each split is a fresh draw
    warnings: list[str] = []  # of leaks other than copies
    copies: Copies | None = None
    point: Point | None = None
    protocol_points: dict[str, Point] = {}
    bag_names: dict[str, list[list[str]]] = {}  # protocol -> split -> bag, where bags are groups, times or files
    timeline: str = ""  # the protocol whose bags are its times
    sample_protocol: str = ""  # the protocol whose bags are sample files

    @property
    def stem(self) -> str:
        """A sweep's variants of one dataset share it, and are one piece of evidence."""
        return self.point.stem if self.point else self.name


def leak_warnings(datasets: list[DatasetInfo]) -> list[str]:
    """Of a sweep's variants, the last has the most training rows, and speaks for all."""
    last = {info.stem: info for info in datasets}
    warnings = [f"Warning: in {name}, {warning}" for name, info in last.items() for warning in info.warnings]
    copied = [f"{name} ({one.copies.share:.0%})" for name, one in last.items() if one.copies and one.copies.matter]
    if copied:
        warnings.append(
            f"Warning: test rows have an exact copy among the training rows in {listing(copied)}, so a method that "
            "memorises rows scores too well. If they are the same cases, set keep_copies_together = true."
        )
    return warnings


class MethodInfo(BaseModel):
    name: str
    description: str = ""
    base: str = ""  # the catalogue name or import path
    classifier: str = ""  # set when it is not the suite's own
    stem: str = ""  # its name without the grid point
    family: str = ""  # the catalogue's method that it is, or is a variant of
    factors: dict[str, Any] = {}  # what sets it apart in its family: a calibration, a classifier, a grid point
    point: Point | None = None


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
    sweep: dict[str, list[int | float | str]] = {}  # factor -> its values: numbers in rising order, names as listed
    datasets: list[DatasetInfo] = []
    methods: list[MethodInfo] = []
    tasks: list[TaskEntry] = []

    def dataset(self, name: str) -> DatasetInfo:
        return next(info for info in self.datasets if info.name == name)

    def points(self, dataset: str, method: str, protocol: str) -> dict[str, Point]:
        """Those of the three that the sweep varies."""
        if not self.sweep:
            return {}
        data = self.dataset(dataset)
        [info] = (one for one in self.methods if one.name == method)
        found = {"dataset": data.point, "method": info.point, "protocol": data.protocol_points.get(protocol)}
        return {column: point for column, point in found.items() if point}


def swept_values(points: dict[str, Point]) -> dict[str, int | float | str]:
    return {factor: value for point in points.values() for factor, value in point.values.items()}


class Manifest(BaseModel):
    generator: Literal["priorbench"] = "priorbench"
    format_version: int = FORMAT_VERSION
    command: str = ""
    started: str = ""
    environment: dict[str, str] = {}
    sections: list[Section] = []
    outputs: list[str] = []  # the tables, figures and reports that we wrote, and may therefore replace
