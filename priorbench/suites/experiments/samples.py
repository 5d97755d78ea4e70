"""Bags that come as files, in LeQua's layout. One is in memory at a time."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from priorbench.datasets import Dataset, read_like
from priorbench.datasets.columns.layouts import Columns
from priorbench.datasets.columns.schema import Schema
from priorbench.datasets.formats.options import Options
from priorbench.suites.experiments.bags import Bags, BagSource
from priorbench.suites.experiments.split import Pool, Split


@dataclass(frozen=True, eq=False)
class Samples(BagSource):
    digest: str  # of the files, their shares and how they are read
    ids: list[str] = field(repr=False)
    files: list[Path] = field(repr=False)
    true: np.ndarray = field(repr=False)
    schema: Schema = field(repr=False)

    @property
    def factors(self) -> dict[str, Any]:
        return {}

    def names(self, dataset: Dataset, test_rows: np.ndarray) -> list[str]:
        return self.ids

    def count(self, split: Split) -> int:
        return len(self.ids)

    def chunks(self, split: Split) -> Iterator[Bags]:
        """A file's size is kept from its first reading, so that a method with its posteriors at hand reads nothing."""
        sizes = split.sample_sizes.setdefault(self.digest, {})
        for at, file in enumerate(self.files):
            features = partial(self._features, split, file)
            if at not in sizes:
                rows = self._rows(file)
                sizes[at] = rows.shape[0]
                features = partial(split.prepare, rows)
            yield Bags(Pool(f"{self.digest} {at}", features), np.arange(sizes[at])[None], self.true[[at]])

    def _rows(self, file: Path) -> Any:
        numbers = _plain_numbers(file, self.schema)
        if numbers is not None:
            return numbers
        found = read_like(file, self.schema, aside=(), labels=False)
        if found.notes:
            warnings.warn(f"in the samples of {file.parent.name}: {'; '.join(found.notes)}", stacklevel=1)
        return found.X

    def _features(self, split: Split, file: Path) -> Any:
        return split.prepare(self._rows(file))


def _plain_numbers(file: Path, schema: Schema) -> np.ndarray | None:
    """A file with just the features' names over finite numbers, as LeQua's are, is parsed several times faster."""
    from pyarrow import csv

    layout = schema.layout
    keys = replace(schema.options, target=None, header=None, aside=(), drop=(), keep=(), order=())
    if keys != Options() or schema.is_posteriors or schema.positional_names or not isinstance(layout, Columns):
        return None
    if any(feature.role != "number" for feature in layout.features):
        return None
    types = csv.ConvertOptions(column_types=dict.fromkeys(layout.names, pa.float64()), null_values=[])
    try:
        table = csv.read_csv(file, csv.ReadOptions(use_threads=False, block_size=1 << 24), convert_options=types)
    except (pa.ArrowException, OSError):
        return None
    if tuple(table.column_names) != layout.names or not table.num_rows:
        return None
    X = np.column_stack([column.to_numpy() for column in table.columns])
    return X if np.isfinite(X).all() else None
