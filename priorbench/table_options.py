"""What a user can choose about a table: the keywords of `Results.table`, and the keys of a suite file's [[table]]."""

from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator

from priorbench.common.wording import suggest
from priorbench.measures import MEASURES

Names = Annotated[list[str], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)]


class TableOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    metric: str | None = None
    rows: Names | None = None
    columns: Names | None = None
    methods: Names | None = None
    datasets: Names | None = None
    digits: int | None = Field(None, ge=0, le=12)
    intervals: bool | None = None
    test: Literal["splits", "bags", "none"] | None = None
    shade: bool = False
    name: str | None = None
    title: str | None = None

    @field_validator("metric")
    @classmethod
    def _is_a_measure(cls, metric: str | None) -> str | None:
        if metric is not None and metric not in MEASURES:
            raise ValueError(f"there is no metric '{metric}'.{suggest(metric, MEASURES)}")
        return metric
