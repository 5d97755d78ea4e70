"""The keys of a suite file."""

from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from priorbench.suites.spec.base import Count, Name, Share, Spec
from priorbench.suites.spec.tuning_keys import TuningKeys

READER_KEYS = ("drop", "categorical", "missing", "delimiter", "decimal", "encoding", "sheet")


class SyntheticSpec(Spec):
    """A sparse logistic truth, drawn afresh for each split. `rows` are trained on; `test_rows` come on top."""

    rows: Annotated[int, Field(ge=10)]
    features: Count
    informative: Annotated[int, Field(ge=0)]
    correlation: Annotated[float, Field(gt=-1, lt=1)] = 0.0
    test_rows: Annotated[int, Field(ge=10)] = 2000


class DatasetSpec(Spec):
    name: Name | None = None
    path: Name | None = None
    openml: Count | None = None
    synthetic: SyntheticSpec | None = None
    target: str | None = None
    text_column: str | None = None
    drop: list[str] | None = None
    categorical: list[str] | None = None
    missing: list[str] | None = None
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    min_class_size: Count | None = None
    train_prevalence: list[Share] | None = None

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        sources = [key for key in ("path", "openml", "synthetic") if getattr(self, key) is not None]
        if len(sources) > 1:
            raise ValueError(f"give only one of {' and '.join(sources)}")
        if not sources and self.name is None:
            raise ValueError("give a name from the catalogue, a path, an openml id or a synthetic table")
        for key in (*READER_KEYS, "target", "text_column"):
            applies = self.path is not None or (self.openml is not None and key not in READER_KEYS)
            if getattr(self, key) is not None and not applies:
                raise ValueError(f"'{key}' describes a file: add a path, or remove the key")
        if self.synthetic and (self.min_class_size or self.train_prevalence):
            raise ValueError("min_class_size and train_prevalence do not apply to synthetic data: remove them")
        return self


class EstimatorSpec(Spec):
    name: Name | None = None
    import_path: str | None = Field(default=None, alias="import")
    params: dict[str, Any] = {}

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if self.name is None and self.import_path is None:
            raise ValueError('give a name from the catalogue, or import = "module:Class"')
        return self


class MethodSpec(EstimatorSpec):
    label: Name | None = None
    classifier: Name | EstimatorSpec | None = None
    tune: dict[str, Annotated[list[Any], Field(min_length=1)]] = {}
    intervals: bool = False


class ProtocolSpec(Spec):
    """Any other key is an argument of the protocol, and is checked against it."""

    model_config = ConfigDict(extra="allow")

    name: Name
    label: Name | None = None
    classes: Literal["any", "two", "more"] = "any"

    def applies_to(self, n_classes: int) -> bool:
        return self.classes in ("any", "two" if n_classes == 2 else "more")


class SuiteSpec(TuningKeys):
    kind: Name | None = None
    include: list[Name] = []
    name: Name | None = None
    title: str | None = None
    layout: Name | None = None
    splits: Annotated[int, Field(ge=1, le=10_000)] = 5
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0
    literal_seed: bool = False
    test_size: Annotated[float, Field(gt=0, lt=1)] = 0.3
    scale: bool = True
    prepare_on_all_rows: bool = False
    min_class_size: Count | None = None
    timed_against: Name | None = None
    classifier: Name | EstimatorSpec = "logreg"
    folds: Annotated[int, Field(ge=2)] = 5
    interval_bags: Count = 100
    dataset: list[DatasetSpec] = []
    method: list[MethodSpec] = []
    protocol: list[ProtocolSpec] = []

    @model_validator(mode="before")
    @classmethod
    def _upgraded(cls, keys: dict[str, Any]) -> dict[str, Any]:
        """Files from before `prepare_on_all_rows` keep their numbers."""
        implied = keys.get("layout") == "documented" or keys.get("kind") == "speed"
        return {"prepare_on_all_rows": True} | keys if implied else keys

    @model_validator(mode="after")
    def _includes_or_has_a_kind(self) -> Self:
        if self.include and (others := self.model_fields_set - {"include", "title"}):
            raise ValueError(f"a file with 'include' only lists other suites: remove '{min(others)}'")
        if not self.include and self.kind is None:
            raise ValueError('\'kind\' is missing: add kind = "classification" or kind = "quantification"')
        return self
