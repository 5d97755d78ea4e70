"""What a run was asked to do. Only the tasks listed here reach a table."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, StringConstraints

from priorbench.results.record import FORMAT_VERSION, Status


class SplitDesign(BaseModel):
    """What a splitter says of its splits. Two runs with one `identity` have the same splits."""

    count: int = 1
    overlap: float = 0.0  # test rows over training rows where splits share rows, and 0 where they are independent
    identity: str = ""
    description: str = ""  # for captions, such as "5 random splits"
    unit: Literal["splits", "bags"] = "splits"  # what tests are across by default; one fixed split has only its bags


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


class MethodInfo(BaseModel):
    name: str
    description: str = ""
    base: str = ""  # the catalogue name or import path
    classifier: str = ""  # set when it is not the suite's own
    stem: str = ""  # its name without the grid point
    family: str = ""  # the catalogue's method that it is, or is a variant of
    factors: dict[str, Any] = {}  # what sets it apart in its family: a calibration, a classifier, a grid point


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
    datasets: list[DatasetInfo] = []
    methods: list[MethodInfo] = []
    tasks: list[TaskEntry] = []

    def dataset(self, name: str) -> DatasetInfo:
        return next(info for info in self.datasets if info.name == name)


class Manifest(BaseModel):
    generator: Literal["priorbench"] = "priorbench"
    format_version: int = FORMAT_VERSION
    command: str = ""
    started: str = ""
    environment: dict[str, str] = {}
    sections: list[Section] = []
    outputs: list[str] = []  # the tables, figures and reports that we wrote, and may therefore replace
