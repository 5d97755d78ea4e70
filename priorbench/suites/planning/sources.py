"""Loads what a [[dataset]] names, and chooses how to split it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from priorbench.datasets import Dataset, Store, drop_rare_classes, read_file
from priorbench.errors import DatasetUnavailable, InputError
from priorbench.suites.experiments.data import Data, Generated, Loaded
from priorbench.suites.experiments.splitters import LeadingRows, RandomSplits, Splitter
from priorbench.suites.planning.selection import dataset_name
from priorbench.suites.spec.files import SuiteFile
from priorbench.suites.spec.schema import READER_KEYS, DatasetSpec, SuiteSpec


def splitter_for(source: DatasetSpec | Dataset, spec: SuiteSpec) -> Splitter:
    if isinstance(source, DatasetSpec) and source.synthetic:
        return LeadingRows(spec.folds, source.synthetic.rows)
    return RandomSplits(spec.folds, spec.test_size, spec.max_train_rows)


class Loader:
    def __init__(self, store: Store, notify: Callable[[str], None]) -> None:
        self.store, self.notify = store, notify
        self._catalogue: dict[tuple[str, bool], Dataset | DatasetUnavailable] = {}

    def load(self, source: DatasetSpec | Dataset, suite: SuiteFile) -> Data:
        least = suite.spec.min_class_size
        if isinstance(source, Dataset):
            dataset = source
        elif source.synthetic is not None:
            if source.synthetic.informative > source.synthetic.features:
                raise InputError(f"{suite.path}: 'informative' is above 'features'. Lower it.")
            return Generated(dataset_name(source), source.synthetic)
        else:
            dataset, least = self._read(source, suite), source.min_class_size or least
        dataset = drop_rare_classes(dataset, least) if least else dataset
        if isinstance(source, Dataset) or source.path or source.openml:
            self.notify(dataset.describe())
        return Loaded(dataset_name(source), dataset)

    def _read(self, source: DatasetSpec, suite: SuiteFile) -> Dataset:
        columns: dict[str, Any] = {"target": source.target, "text_column": source.text_column}
        if source.path is not None:
            options = source.model_dump(include=set(READER_KEYS), exclude_none=True)
            path = suite.path.parent / Path(source.path).expanduser()
            return read_file(path, name=dataset_name(source), **columns, **options)
        if source.openml is not None:
            return self.store.load_openml(source.openml, **columns)
        wanted = (str(source.name), suite.spec.prepare_on_all_rows)
        if wanted not in self._catalogue:
            try:
                self._catalogue[wanted] = self.store.load(wanted[0], documented=wanted[1])
            except DatasetUnavailable as error:  # remembered, so that a download is not tried once for each suite
                self._catalogue[wanted] = error
        if isinstance(found := self._catalogue[wanted], DatasetUnavailable):
            raise found
        return found
