"""Goes through a dataset's splits before any work starts: for mistakes, for leaks, and for the names of bags."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from priorbench.core.sampling.folds import Fold
from priorbench.datasets import Dataset
from priorbench.results import ProtocolInfo
from priorbench.suites.experiments.bags import Groups
from priorbench.suites.experiments.data import Data, Loaded
from priorbench.suites.experiments.samples import Samples
from priorbench.suites.experiments.split import Setting
from priorbench.suites.planning import leaks
from priorbench.suites.planning.protocols import PlannedProtocol
from priorbench.suites.planning.selection import Source


def survey(source: Source, data: Data, settings: list[Setting], protocols: list[PlannedProtocol]) -> dict[str, Any]:
    """Fields of the dataset's DatasetInfo. Raises ValueError where a split cannot be made or cannot give its bags."""
    test_rows = []
    if any(protocol.source.goes_by_column for protocol in protocols) or settings[0].train_size:
        test_rows = [setting.rows(data.draw(setting.seeds))[1] for setting in settings]
    found: dict[str, Any] = {"protocols": [_surveyed(one, source, data, settings, test_rows) for one in protocols]}
    if isinstance(data, Loaded) and data.has_test_rows:
        splits = list(_possible(data.dataset, settings))
        for train, test in splits:
            settings[0].splitter.check(data.dataset, train, test)
        found["copies"] = leaks.count_copies(data.dataset, splits)
        if source.is_users and source.group is None and splits:
            found["warnings"] = leaks.suspect_groups(data.dataset, *splits[0])
    if len(settings[0].swept_prevalences) > 1 and settings[0].train_size is None:
        found["caveat"] = " ".join(filter(None, (data.info.caveat, _equal_size(data, settings))))
    return found


def _equal_size(data: Data, settings: list[Setting]) -> str:
    sizes = {len(train) for one in settings for train, _ in _possible(data.draw(one.seeds), [one])}
    if not sizes:
        return ""
    rows = f"{min(sizes):,}" if len(sizes) == 1 else f"{min(sizes):,} to {max(sizes):,}, by split"
    return f"Every train_prevalence has the same number of training rows: {rows}."


def _surveyed(
    protocol: PlannedProtocol, source: Source, data: Data, settings: list[Setting], test_rows: list[np.ndarray]
) -> ProtocolInfo:
    """The protocol's info, with the names of its bags where they have any."""
    info, bags = protocol
    if isinstance(bags, Samples):
        return info.model_copy(update={"bag_names": [bags.ids], "is_samples": True})
    if not bags.goes_by_column:
        return info
    try:
        names = [bags.names(data.draw(one.seeds), rows) for one, rows in zip(settings, test_rows, strict=True)]
    except ValueError as error:
        raise ValueError(f"protocol '{info.name}': {error}") from error
    is_timeline = isinstance(bags, Groups) and bags.column == source.time
    return info.model_copy(update={"bag_names": names if names[0] else [], "is_timeline": is_timeline})


def _possible(dataset: Dataset, settings: list[Setting]) -> Iterator[Fold]:
    for setting in settings:
        with suppress(ValueError):  # its tasks will say why, and the rest of the run goes on
            yield setting.rows(dataset)
