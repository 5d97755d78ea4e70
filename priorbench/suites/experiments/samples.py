"""Bags that come as files, in LeQua's layout. One is in memory at a time."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from priorbench.datasets import read_like
from priorbench.suites.experiments.bags import Bags, BagSource
from priorbench.suites.experiments.split import Pool, Split


@dataclass(frozen=True, eq=False)
class Samples(BagSource):
    digest: str  # of the files, their shares and how they are read
    ids: list[str] = field(repr=False)
    files: list[Path] = field(repr=False)
    true: np.ndarray = field(repr=False)
    schema: Any = field(repr=False)

    @property
    def factors(self) -> dict[str, Any]:
        return {}

    def count(self, split: Split) -> int:
        return len(self.ids)

    def chunks(self, split: Split) -> Iterator[Bags]:
        """A file's size is kept from its first reading, so that a method with its posteriors at hand reads nothing."""
        sizes = split.sample_sizes.setdefault(self.digest, {})
        for at, file in enumerate(self.files):
            features = partial(self._features, split, file)
            if at not in sizes:
                rows = self._rows(file)
                sizes[at], features = rows.shape[0], partial(split.prepare, rows)
            yield Bags(Pool(f"{self.digest} {at}", features), np.arange(sizes[at])[None], self.true[[at]])

    def _rows(self, file: Path) -> Any:
        found = read_like(file, self.schema, aside=(), labels=False)
        if found.notes:
            warnings.warn(f"in the samples of {file.parent.name}: {'; '.join(found.notes)}", stacklevel=1)
        return found.X

    def _features(self, split: Split, file: Path) -> Any:
        return split.prepare(self._rows(file))
