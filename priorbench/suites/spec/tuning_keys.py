"""The keys of a suite file that say how methods are tuned and checked."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from priorbench.common.wording import suggest
from priorbench.results.measures import MEASURES
from priorbench.suites.spec.base import Count, Name, Spec

Choices = dict[str, Annotated[list[Any], Field(min_length=1)]]


class TuningSpec(Spec):
    """The [tuning] table. Without `on`, it uses a dataset's development samples if it has any, and else halves."""

    on: Literal["halves", "held-out", "development"] | None = None
    share: Annotated[float, Field(gt=0, lt=1)] = 0.4
    seed: Annotated[int, Field(ge=0, lt=2**31)] | None = None
    protocol: Literal["upp", "quapy-upp"] = "upp"
    n_bags: Count = 100
    bag_size: Count | None = None
    classifier: Choices = {}

    @model_validator(mode="after")
    def _keys_apply(self) -> Self:
        of_part = self.model_fields_set & {"share", "seed"}
        of_bags = self.model_fields_set & {"protocol", "n_bags", "bag_size"}
        if self.on != "held-out" and of_part:
            raise ValueError(f"'{min(of_part)}' in [tuning] describes a held-out part: add on = \"held-out\"")
        if self.on == "development" and of_bags:
            raise ValueError(f"development samples are bags already: remove '{min(of_bags)}' from [tuning]")
        return self


class TuningKeys(Spec):
    tune_by: Name = "mae"
    tuning: TuningSpec = TuningSpec()
    shift_test: bool = False

    @field_validator("tune_by")
    @classmethod
    def _is_an_error(cls, name: str) -> str:
        errors = [key for key, measure in MEASURES.items() if measure.is_quantification_error]
        if name not in errors:
            raise ValueError(f"tune_by names no error measure: '{name}'.{suggest(name, errors)}".removesuffix("."))
        return name


class MethodKeys(Spec):
    shift_test: bool = False
