"""What the shift test can see in a dataset's columns."""

from typing import NamedTuple, Self

from priorbench.common.wording import counted
from priorbench.datasets import Dataset
from priorbench.datasets.dataset import text_columns


class Sight(NamedTuple):
    """What it compares, in words. It is blind with no more kinds of row than classes, whose mixtures fit all."""

    compares: str
    is_blind: bool = False

    @classmethod
    def of(cls, dataset: Dataset, n_distinct: int) -> Self:
        texts = len(text_columns(dataset.X)) if dataset.text_column else 0
        others = dataset.X.shape[1] - texts
        columns = f"the values of {counted(others, 'column')}"
        if dataset.X.shape[1] == 1 and dataset.schema.layout.names:
            columns = f"the values of {dataset.schema.layout.names[0]!r}"
        parts = ["the documents' words"] * bool(texts) + [columns] * bool(others)
        compares = "the probabilities" if dataset.is_posteriors else " and ".join(parts)
        spare = int(dataset.X.shape[1] == 1)  # a column of labels often has one more, such as "unclear"
        return cls(compares, n_distinct <= len(dataset.classes) + spare)
