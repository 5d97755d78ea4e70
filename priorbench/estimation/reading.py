"""Reads the new data into bags, and keeps each source's notes and failure."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from priorbench.common.wording import listing
from priorbench.datasets.columns.schema import Schema
from priorbench.datasets.gaps import Gaps
from priorbench.estimation.bags import Bag, divided, whole
from priorbench.estimation.groups import Grouping
from priorbench.estimation.shares import ShareEstimates
from priorbench.estimation.sources import Source, read_source

_OWN_LABELS = (
    "its own labels are not used, since rows that someone picked are no random sample. "
    "Only those in to-label.csv count, which are drawn at random"
)


@dataclass(frozen=True)
class Reader:
    """What the labelled data says of how new data is read."""

    schema: Schema
    gaps: Gaps
    grouping: Grouping | None

    def bags(self, named: dict[str, Any], estimates: ShareEstimates, notes: list[str]) -> Iterator[Bag]:
        """Without `by`, a file is read only when its turn comes, so that memory does not grow with their number."""
        sources = self._sources(named, estimates)
        if not estimates.by:
            yield from map(whole, sources)
            return
        read = list(sources)
        if read:
            yield from divided(read, estimates.by, self.schema.options, notes)

    def _sources(self, named: dict[str, Any], estimates: ShareEstimates) -> Iterator[Source]:
        group = None if self.grouping is None else self.grouping.column
        with_labels = []
        without_groups = []
        for name, given in named.items():
            notes: list[str] = []
            try:
                with collecting(notes):
                    source = read_source(name, given, self.schema, estimates.by, group)
                    notes += source.notes + self.gaps.rises(source.X)
            except (ValueError, MemoryError) as error:  # one bad file does not lose the others
                estimates.failures[name] = failure(name, error)
                continue
            estimates.notes += [(name, note) for note in notes]
            if source.has_labels:
                with_labels.append(name)
            if source.groups is None:
                without_groups.append(name)
            yield source
        if self.grouping is not None and self.grouping.size > 1 and without_groups:
            estimates.notes.append((listing(without_groups, 3), self.grouping.note))
        if with_labels:
            estimates.notes.append((listing(with_labels, 3), _OWN_LABELS))


def failure(name: str, error: Exception) -> str:
    return str(error) if name in str(error).partition(": ")[0] else f"{name}: {error}"


@contextmanager
def collecting(messages: list[str]) -> Iterator[None]:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        yield
    messages += dict.fromkeys(str(entry.message).split("\n\n")[0] for entry in caught)
