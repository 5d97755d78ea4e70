"""Goes through a dataset's splits before any work starts: for mistakes, for leaks, and for the names of bags."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from priorbench.core.folds import Fold
from priorbench.datasets import Dataset
from priorbench.suites.experiments.bags import BagSource, Groups
from priorbench.suites.experiments.data import Data, Loaded
from priorbench.suites.experiments.split import Setting
from priorbench.suites.planning import leaks
from priorbench.suites.planning.selection import Source


def survey(source: Source, data: Data, settings: list[Setting], sources: Mapping[str, BagSource]) -> dict[str, Any]:
    """Fields of the dataset's DatasetInfo. Raises ValueError where a split cannot be or cannot give its bags."""
    by_column = {label: one for label, one in sources.items() if one.goes_by_column}
    names: dict[str, list[list[str]]] = {label: [] for label in by_column}
    for setting in settings if by_column or settings[0].train_size else ():
        test_rows = setting.rows(dataset := data.draw(setting.seeds))[1]
        for label, one in by_column.items():
            try:
                names[label].append(one.names(dataset, test_rows))
            except ValueError as error:
                raise ValueError(f"protocol '{label}': {error}") from error
    of_time = (label for label, one in sources.items() if isinstance(one, Groups) and one.column == source.time)
    of_files = next((label for label, one in sources.items() if one is data.samples), "")
    found = {
        "bag_names": {label: splits for label, splits in names.items() if splits[0]}
        | ({of_files: [data.samples.ids]} if of_files else {}),
        "timeline": next(of_time, ""),
        "sample_protocol": of_files,
    }
    return found | (_leaks(source, data.dataset, settings) if isinstance(data, Loaded) and data.has_test_rows else {})


def _leaks(source: Source, dataset: Dataset, settings: list[Setting]) -> dict[str, Any]:
    warnings = []
    if source.is_users and source.group is None:
        for train, test in _possible(dataset, settings[:1]):
            warnings += leaks.suspect_groups(dataset, train, test)
    return {"copies": leaks.count_copies(dataset, _possible(dataset, settings)), "warnings": warnings}


def _possible(dataset: Dataset, settings: list[Setting]) -> Iterator[Fold]:
    for setting in settings:
        with suppress(ValueError):  # its tasks will say why, and the rest of the run goes on
            yield setting.rows(dataset)
