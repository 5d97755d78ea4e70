"""The keys of a suite file."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, create_model, model_validator

from priorbench.datasets import READER_KEYS
from priorbench.results.table_options import TableOptions
from priorbench.suites.spec.base import Count, Name, Share, Spec
from priorbench.suites.spec.tuning_keys import MethodKeys, TuningKeys

MAX_SWEEP_POINTS = 1000
PLANTING_KEYS = {"matrix", "weight", "repeats", "batches"}
Splits = Annotated[int, Field(ge=1, le=10_000)]


class SyntheticSpec(Spec):
    """A sparse logistic truth, drawn afresh for each split. `rows` are trained on; `test_rows` come on top."""

    rows: Annotated[int, Field(ge=10)]
    features: Count
    informative: Annotated[int, Field(ge=0)]
    correlation: Annotated[float, Field(gt=-1, lt=1)] = 0.0
    test_rows: Annotated[int, Field(ge=10)] = 2000
    matrix: Name | None = None  # a dataset of the catalogue, whose rows and columns take the place of Gaussian ones
    weight: Annotated[float, Field(gt=0, le=100)] = 1.5
    repeats: Annotated[int, Field(ge=1, le=100)] = 1
    batches: Annotated[int, Field(ge=0)] = 0

    @model_validator(mode="after")
    def _keys_apply(self) -> Self:
        if self.matrix is None and self.model_dump(include=PLANTING_KEYS, exclude_defaults=True):
            raise ValueError("weight, repeats and batches describe signals in a real matrix: name it as 'matrix'")
        if self.matrix is not None and self.correlation:
            raise ValueError("a real matrix has correlations of its own: remove 'correlation'")
        return self


_reader_fields: dict[str, Any] = {key: (declared.annotation | None, None) for key, declared in READER_KEYS.items()}
ReaderKeys: Any = create_model("ReaderKeys", __base__=Spec, **_reader_fields)


class DatasetSpec(ReaderKeys):
    name: Name | None = None
    path: Name | None = None
    openml: Count | None = None
    synthetic: SyntheticSpec | None = None
    target: str | None = None
    text_column: str | None = None
    encoder: Any = None  # a model's name or folder, or from Python an object
    aside: list[Name] = []
    adjust: list[Name] = []
    labels_path: Name | None = None
    test_path: Name | None = None
    test_labels_path: Name | None = None
    test_where: dict[str, str | int] | None = Field(default=None, min_length=1, max_length=1)
    group: Name | None = None
    time: Name | None = None
    splits: Splits | None = None
    splitter: Name | None = None
    keep_copies_together: bool | None = None
    samples: Name | None = None
    prevalences: Name | None = None
    dev_samples: Name | None = None
    dev_prevalences: Name | None = None
    min_class_size: Count | None = None
    train_prevalence: list[Share] | None = None

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        sources = [key for key in ("path", "openml", "synthetic") if getattr(self, key) is not None]
        if len(sources) > 1:
            raise ValueError(f"give only one of {' and '.join(sources)}")
        if not sources and self.name is None:
            raise ValueError("give a name from the catalogue, a path, an openml id or a synthetic table")
        for key in (*READER_KEYS, "target", "text_column", "labels_path", "test_path", "samples", "dev_samples"):
            applies = self.path is not None or (
                self.openml is not None and key in (*READER_KEYS, "target", "text_column")
            )
            if getattr(self, key) is not None and not applies:
                raise ValueError(f"'{key}' describes a file: add a path, or remove the key")
        if self.synthetic and (self.min_class_size or self.train_prevalence):
            raise ValueError("min_class_size and train_prevalence do not apply to synthetic data: remove them")
        if self.synthetic and self.adjust:
            raise ValueError("synthetic data has no columns to adjust for: remove 'adjust'")
        if self.synthetic and (self.group or self.time or self.aside or self.test_where):
            raise ValueError("synthetic data has no columns for group, time, aside or test_where: remove them")
        for pair in (("samples", "prevalences"), ("dev_samples", "dev_prevalences")):
            is_submission = pair[0] == "samples" and self.samples is not None
            if (getattr(self, pair[0]) is None) != (getattr(self, pair[1]) is None) and not is_submission:
                raise ValueError(f"'{pair[0]}' is a folder of bags and '{pair[1]}' the file of their shares: give both")
        if self.test_where and (self.test_path or self.time):
            raise ValueError("'test_where' names the test rows, and so do test_path and time: keep one of them")
        if self.test_labels_path and not self.test_path:
            raise ValueError("'test_labels_path' has the labels of a matrix: name that as test_path")
        if self.group is not None and self.group == self.time:
            raise ValueError("group and time name the same column: keep time, which already keeps each value together")
        return self


class EstimatorSpec(Spec):
    name: Name | None = None
    import_path: str | None = Field(default=None, alias="import")
    params: dict[str, Any] = {}

    @property
    def short_name(self) -> str:
        """Its name in the catalogue, or else that of the class that it imports, in lower case."""
        return self.name or str(self.import_path).partition(":")[2].lower()

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if self.name is None and self.import_path is None:
            raise ValueError('give a name from the catalogue, or import = "module:Class"')
        return self


class MethodSpec(EstimatorSpec, MethodKeys):
    label: Name | None = None
    classifier: Name | EstimatorSpec | None = None
    tune: dict[str, Annotated[list[Any], Field(min_length=1)]] = {}
    intervals: bool | Literal["joint"] = False
    only: list[Name] | None = None  # the methods to keep of its grid
    datasets: list[Name] = []  # those that it runs on; by default, all


class ProtocolSpec(Spec):
    """Any other key is an argument of the protocol, and is checked against it."""

    model_config = ConfigDict(extra="allow")

    name: Name
    label: Name | None = None
    classes: Literal["any", "two", "more"] = "any"
    datasets: list[Name] = []
    within: bool | Name = False  # draw from each test group by itself; a name is the column that makes the groups

    def applies_to(self, dataset: str, n_classes: int) -> bool:
        return self.classes in ("any", "two" if n_classes == 2 else "more") and dataset in (self.datasets or [dataset])


class SweepSpec(Spec):
    """Any other key is an argument of the protocols."""

    model_config = ConfigDict(extra="allow")

    train_size: list[Count | Annotated[float, Field(gt=0, le=1)]] = []
    train_prevalence: list[Annotated[float, Field(gt=0, lt=1)] | list[Share]] = []
    classifier: list[Name | EstimatorSpec] = []

    @property
    def factors(self) -> dict[str, list[Any]]:
        return {key: values for key, values in self if key in self.model_fields_set}

    @property
    def size(self) -> int:
        return math.prod(map(len, self.factors.values()))

    @model_validator(mode="after")
    def _is_a_grid(self) -> Self:
        for key, values in self.factors.items():
            if not isinstance(values, list) or not values:
                raise ValueError(f"in [sweep], '{key}' is {values!r}: give a list of one value or more")
        if self.size > MAX_SWEEP_POINTS:
            product = " × ".join(f"{len(values):,} {key}" for key, values in self.factors.items())
            raise ValueError(
                f"the sweep has {self.size:,} combinations ({product}), above the limit of {MAX_SWEEP_POINTS:,}: "
                "list fewer values, or sweep the factors in suites of their own"
            )
        if len({type(size) for size in self.train_size}) > 1:
            raise ValueError("in [sweep], train_size mixes rows and shares: give whole numbers only, or shares only")
        for key, values in self.factors.items():
            twice = [value for at, value in enumerate(values) if value in values[:at]]
            if twice:
                raise ValueError(f"in [sweep], '{key}' lists {twice[0]!r} twice: remove one")
        return self


class QuantifierDefaults(TuningKeys):
    """What a quantifier takes from its suite, unless its own table says otherwise."""

    classifier: Name | EstimatorSpec = "logreg"
    interval_bags: Count = 100
    level: Annotated[float, Field(gt=0, lt=1)] = 0.95


class SuiteSpec(QuantifierDefaults):
    kind: Name | None = None
    include: list[Name] = []
    name: Name | None = None
    title: str | None = None
    layout: Name | None = None
    splits: Splits = 5
    splitter: Name | None = None
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0
    literal_seed: bool = False
    test_size: Annotated[float, Field(gt=0, lt=1)] = 0.3
    max_train_rows: Annotated[int, Field(ge=2)] | None = None
    keep_copies_together: bool | None = None
    scale: bool = True
    prepare_on_all_rows: bool = False
    min_class_size: Count | None = None
    timed_against: Name | None = None
    folds: Annotated[int, Field(ge=2)] = 5
    dataset: list[DatasetSpec] = []
    method: list[MethodSpec] = []
    protocol: list[ProtocolSpec] = []
    sweep: SweepSpec = SweepSpec()
    table: list[TableOptions] = []

    @model_validator(mode="after")
    def _includes_or_has_a_kind(self) -> Self:
        others = self.model_fields_set - {"include", "title"}
        if self.include and others:
            raise ValueError(f"a file with 'include' only lists other suites: remove '{min(others)}'")
        if not self.include and self.kind is None:
            raise ValueError('\'kind\' is missing: add kind = "classification" or kind = "quantification"')
        return self
