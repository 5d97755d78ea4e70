"""Loads what a [[dataset]] names, and chooses how to split it."""

from collections.abc import Callable
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from priorbench.common.wording import advising, counted, listing, suggest
from priorbench.datasets import READER_KEYS, Dataset, Store, drop_rare_classes, read_file, read_like
from priorbench.datasets.columns.times import in_time_order
from priorbench.datasets.encoding.encoder import Encoder, require_text, with_advice, with_encoder
from priorbench.datasets.synthetic import PATIENT
from priorbench.errors import DatasetUnavailable, InputError
from priorbench.suites.experiments import splitters
from priorbench.suites.experiments.adjusting import find_covariates
from priorbench.suites.experiments.data import Data, Generated, Loaded, NewRows, Planted
from priorbench.suites.experiments.grouping import column_of
from priorbench.suites.experiments.samples import Samples
from priorbench.suites.experiments.splitter import Splitter
from priorbench.suites.planning.new_rows import read_new_rows
from priorbench.suites.planning.parts import NoLabels, set_aside, with_columns, with_test_part, with_test_rows
from priorbench.suites.planning.sample_files import read_samples
from priorbench.suites.planning.selection import Source, dataset_name
from priorbench.suites.spec.files import SuiteFile
from priorbench.suites.spec.schema import SyntheticSpec


def splitter_for(source: Source, suite: SuiteFile) -> Splitter:
    """The splitter that the dataset or the suite names, or else the one that the dataset's keys call for."""
    spec = suite.spec
    if source.splitter and (source.synthetic or source.is_fixed):
        raise InputError(f"{suite.path}: {dataset_name(source)} has its test rows already. Remove its 'splitter'.")
    if source.synthetic:
        repeats = source.synthetic.repeats
        return splitters.LeadingRows(
            spec.folds, group=PATIENT if repeats > 1 else None, rows=source.synthetic.rows * repeats
        )
    copies = spec.keep_copies_together if source.keep_copies_together is None else source.keep_copies_together
    if source.is_fixed:
        return splitters.FixedSplit(spec.folds, group=source.group, keeps_copies=copies)
    usual = "time" if source.time else "groups" if source.group or copies else "random"
    name = source.splitter or spec.splitter or usual
    if name not in splitters.SPLITTERS:
        raise InputError(f"{suite.path}: unknown splitter '{name}'.{suggest(name, splitters.SPLITTERS)}")
    return splitters.SPLITTERS[name](spec.folds, spec.test_size, spec.max_train_rows, source.group, source.time, copies)


class Loader:
    """Loads the datasets of a run, each of the catalogue's only once."""

    def __init__(self, store: Store, notify: Callable[[str], None], *, quiet: bool = False) -> None:
        self.store = store
        self.notify = notify
        self.quiet = quiet
        self._encoders: dict[str | int, Encoder] = {}
        self._catalogue: dict[tuple[str, bool], Dataset | DatasetUnavailable] = {}

    def load(self, source: Source, suite: SuiteFile) -> Data:
        if source.synthetic is not None:
            if source.synthetic.informative > source.synthetic.features:
                raise InputError(f"{suite.path}: 'informative' is above 'features'. Lower it.")
            if source.synthetic.matrix is not None:
                return Planted(dataset_name(source), source.synthetic, self._matrix(source.synthetic, suite))
            return Generated(dataset_name(source), source.synthetic)
        if source.dataset is not None:
            return self._completed(source.dataset, source, suite)
        with advising("suite file"):
            return self._completed(self._read(source, suite), source, suite)

    def _matrix(self, spec: SyntheticSpec, suite: SuiteFile) -> Dataset:
        matrix = self._read(Source(name=spec.matrix), suite)
        if not isinstance(matrix.X, np.ndarray) or np.isnan(matrix.X).any():
            raise InputError(f"{suite.path}: {spec.matrix} is no dense matrix of numbers without gaps. Name another.")
        n_rows, n_features = matrix.X.shape
        if spec.rows + spec.test_rows > n_rows or spec.features > n_features:
            raise InputError(
                f"{suite.path}: {spec.matrix} has {n_rows:,} rows and {n_features:,} features. "
                "Lower 'rows' and 'test_rows', or 'features'."
            )
        return matrix

    def _completed(self, dataset: Dataset, source: Source, suite: SuiteFile) -> Data:
        dataset = with_columns(dataset, source.columns)
        for key, name in source.named_columns:
            dataset = set_aside(dataset, name, key)
        least = source.min_class_size or suite.spec.min_class_size
        if least:
            dataset = drop_rare_classes(dataset, least)
        dataset, new_rows = _with_test(dataset, source, suite)
        covariates = find_covariates(dataset, source.adjust)
        if covariates:
            dataset = replace(dataset, notes=(*dataset.notes, f"adjusted for {listing(covariates)}"))
        if source.time:
            column_of(dataset, source.time, "time")  # says so if there is none
            dataset = in_time_order(dataset, source.time)
        aside = {name: values for name, values in dataset.aside.items() if name != splitters.IS_TEST}

        def samples(folder: str | None, shares: str | None) -> Samples | None:
            prevalences = _beside(suite, shares) if shares else None
            return read_samples(_beside(suite, folder), prevalences, dataset) if folder else None

        tested = samples(source.samples, source.prevalences)
        development = samples(source.dev_samples, source.dev_prevalences)
        dataset = self._encoded(dataset, source, suite, [one for one in (tested, development) if one], new_rows)
        if source.is_users:
            self.notify(replace(dataset, aside=aside).describe())
        return Loaded(
            dataset_name(source),
            dataset,
            column=source.time or source.group or (next(iter(aside)) if len(aside) == 1 else None),
            samples=tested,
            development=development,
            has_test_rows=splitters.IS_TEST in dataset.aside or not source.samples,
            covariates=covariates,
            new_rows=new_rows,
        )

    def _encoded(
        self, dataset: Dataset, source: Source, suite: SuiteFile, samples: list[Samples], new_rows: NewRows | None
    ) -> Dataset:
        """With the embeddings of its own texts and of its samples', if it has an encoder."""
        model = source.encoder
        if model is None:
            return with_advice(dataset) if source.is_users else dataset
        if dataset.text_column is None and not source.is_users:
            self.notify(f"{dataset.name} has no text, so it does not use the encoder.")
            return dataset
        require_text(dataset)
        if isinstance(model, str) and model and _beside(suite, model).is_dir():
            model = str(_beside(suite, model))
        key = model if isinstance(model, str) else id(model)
        if key not in self._encoders:
            self._encoders[key] = Encoder(model, self.store.offline, quiet=self.quiet)
        rows = (read_like(file, one.schema, aside=(), labels=False).X for one in samples for file in one.files)
        return with_encoder(dataset, self._encoders[key], chain(rows, [new_rows.X] if new_rows else []))

    def _read(self, source: Source, suite: SuiteFile) -> Dataset:
        columns: dict[str, Any] = {"target": source.target, "text_column": source.text_column}
        options = source.model_dump(include=set(READER_KEYS), exclude_none=True)
        if source.encoder is not None:
            options.setdefault("free_text", True)
        if source.adjust:
            options["keep"] = [*options.get("keep", ()), *source.adjust]
        aside = list(dict.fromkeys(name for _, name in source.named_columns if name not in source.columns))
        if source.path is not None:
            if source.labels_path is not None:
                options["labels_path"] = _beside(suite, source.labels_path)
            return read_file(_beside(suite, source.path), name=dataset_name(source), aside=aside, **columns, **options)
        if source.openml is not None:
            return self.store.load_openml(source.openml, aside=aside, **columns, **options)
        wanted = (str(source.name), suite.spec.prepare_on_all_rows)
        if wanted not in self._catalogue:
            try:
                self._catalogue[wanted] = self.store.load(wanted[0], documented=wanted[1])
            except DatasetUnavailable as error:  # remembered, so that a download is not tried once for each suite
                self._catalogue[wanted] = error
        found = self._catalogue[wanted]
        if isinstance(found, DatasetUnavailable):
            raise found
        return found


def _with_test(dataset: Dataset, source: Source, suite: SuiteFile) -> tuple[Dataset, NewRows | None]:
    """The dataset with its test rows. If they have no labels, classifiers get them as new rows."""
    if source.test is None and source.test_where:
        return with_test_part(dataset, *next(iter(source.test_where.items()))), None
    test = _beside(suite, source.test_path) if source.test is None and source.test_path else source.test
    if test is None:
        return dataset, None
    labels_path = _beside(suite, source.test_labels_path) if source.test_labels_path else None
    try:
        return with_test_rows(dataset, test, labels_path=labels_path), None
    except NoLabels:
        if suite.spec.kind != "classification" or labels_path:
            raise
    new_rows, notes = read_new_rows(test, dataset)
    notes = [
        f"{counted(len(new_rows.ids), 'new row')} without labels to classify",
        *(f"new rows: {one}" for one in notes),
    ]
    return replace(dataset, notes=(*dataset.notes, *notes)), new_rows


def _beside(suite: SuiteFile, path: str) -> Path:
    return suite.path.parent / Path(path).expanduser()
