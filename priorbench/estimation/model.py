"""One fit on labelled data, to be applied to any number of new files."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from priorbench.common.wording import classes_named, counted, listing, quoted, setting
from priorbench.datasets import Dataset, drop_rare_classes, memory_like, read_like, take_rows
from priorbench.datasets.columns.aside import is_missing
from priorbench.datasets.formats.options import fold
from priorbench.datasets.gaps import Gaps
from priorbench.errors import IncompleteRunWarning, InputError
from priorbench.estimation.methods import Method, shares_and_bounds
from priorbench.estimation.outcome import WARNING, BagEstimate, Outcome
from priorbench.estimation.sources import is_path, named_sources, read_labelled
from priorbench.estimation.trials import CANDIDATES, back_test, validate
from priorbench.suites.experiments import adapter, grouping
from priorbench.suites.experiments.data import Loaded
from priorbench.suites.experiments.experiment import Experiment
from priorbench.suites.experiments.posteriors import Classified
from priorbench.suites.experiments.split import Setting
from priorbench.suites.experiments.splitters import FixedSplit
from priorbench.suites.identity import Seeds

_FOLDS = 5
_VALUES_PER_PASS = 4_000_000
_MOST_TESTED_ROWS = 20_000  # beyond this, the shift test's power rests on the labelled rows alone
_NO_VALUE = "(no value)"


class _Part(NamedTuple):
    """The rows of one source that belong to one bag."""

    X: Any
    rows: np.ndarray
    posteriors: np.ndarray


class ShareEstimator:
    """Fits on a labelled file, DataFrame or pair (X, y). docs/estimate.md describes the arguments.

    It can be pickled. `method` is the quantifier in use, and `trial` holds the errors that it was judged by.
    """

    def __init__(
        self,
        labelled: Any,
        *,
        target: str | None = None,
        by: str | None = None,
        method: str | None = None,
        classifier: str | None = None,
        group: str | None = None,
        time: str | None = None,
        min_class_size: int | None = None,
        seed: int = 0,
        **reader_keys: Any,
    ) -> None:
        self.by = by
        self.is_back_tested = bool(group or time)
        self.is_chosen = bool(group or time) and not method
        names = dict.fromkeys([method or "auto", *CANDIDATES * self.is_back_tested])
        methods = {name: Method.named(name, classifier or "stack") for name in names}
        dataset = read_labelled(labelled, target, by, [name for name in (group, time) if name], reader_keys)
        dataset = drop_rare_classes(dataset, min_class_size) if min_class_size else dataset
        _check(dataset, classifier, time)
        methods[method or "auto"].check(len(dataset.classes))
        self.classes = dataset.classes
        self.schema = dataset.schema
        self.description = dataset.describe()
        self.classifier = None if dataset.is_posteriors else classifier or "stack"
        self._path = Path(labelled).expanduser().resolve() if is_path(labelled) else None
        self._gaps = Gaps(dataset)
        experiment = Experiment(Loaded(dataset.name, dataset), Setting(Seeds(seed), FixedSplit(_FOLDS, group=group)))
        self.warnings: list[str] = []
        try:
            with classes_named(self.classes), _collecting(self.warnings):
                self._fit(experiment, methods, method, time)
        except (ValueError, adapter.NotApplicable) as error:
            raise InputError(f"{dataset.name}: {str(error).rstrip('.')}.") from error

    def _fit(self, experiment: Experiment, methods: dict[str, Method], named: str | None, time: str | None) -> None:
        split = experiment.split
        classifier = Method.named("pcc", self.classifier or "logreg").recipe.classifier
        if self.is_back_tested:
            self.trial = back_test(list(methods.values()), experiment, classifier, time)
        else:
            self.trial = validate(methods[named or "auto"], experiment, classifier)
        self.method = named or self.trial.best
        self._quantifier = methods[self.method].fit(experiment).quantifier
        self._reads_features = methods[self.method].reads_features
        # The shift test compares the folds' posteriors with the final fit's. An ensemble's differ without any shift.
        tester = Method.named("pcc", "logreg")
        self._tester = tester.fit(experiment, features=split.X_train if self.classifier else None).quantifier
        self._model, self._testers_model = (
            shared.model() if isinstance(shared, Classified) else None
            for shared in map(experiment.posteriors, (classifier, tester.recipe.classifier))
        )
        self._preprocessor = split.preprocessor
        stored = split.X_train.nnz / len(split.y_train) if sparse.issparse(split.X_train) else split.X_train.shape[1]
        self._rows_per_pass = 1 + int(_VALUES_PER_PASS / (stored + 1))

    def estimate(self, new: Any, *, by: str | None = None, out: str | Path | None = None) -> pd.DataFrame:
        """A row for each bag and class. Files that cannot be read, and bags that cannot be trusted, give warnings."""
        outcome = self.apply(new, by=by)
        if out is not None:
            from priorbench.estimation.report import write

            write(self, outcome, Path(out), "priorbench.estimate(...), from Python")
        for message in outcome.failures.values():
            warnings.warn(message, IncompleteRunWarning, stacklevel=2)
        for name, note in outcome.notes:
            warnings.warn(f"{name}: {note}", stacklevel=2)
        shifted = [bag.name for bag in outcome.bags if bag.is_shifted]
        if shifted:
            warnings.warn(f"in {quoted(shifted)}, {WARNING}", stacklevel=2)
        return outcome.frame()

    def apply(self, new: Any, *, by: str | None = None) -> Outcome:
        """As `estimate`, without writing or warning. A value of `by` makes one bag, whichever files it is in."""
        by = by or self.by
        outcome = Outcome(self.classes)
        pending: dict[str, list[_Part]] = {}
        order: dict[str, Any] = {}
        spellings: dict[str, str] = {}
        for name, source in named_sources(new, self._path).items():
            with _surviving(name, outcome) as notes:
                X, values = self._read(source, by, notes)
                posteriors = self._classify(X)
                if values is None:
                    outcome.bags.append(self._bag(name, [_Part(X, np.arange(len(posteriors)), posteriors)]))
                    continue
                for written, place, rows in _divided(values):
                    bag = spellings.setdefault(fold(written), written)
                    pending.setdefault(bag, []).append(_Part(X, rows, posteriors[rows]))
                    order[bag] = bag == _NO_VALUE, values.dtype.kind, place
        for name in sorted(pending, key=order.__getitem__):
            with _surviving(name, outcome):
                outcome.bags.append(self._bag(name, pending.pop(name)))
        if not outcome.bags:
            raise InputError("\n".join(outcome.failures.values()) or "there is no new data. Name a file or a folder.")
        return outcome

    def _read(self, source: Any, by: str | None, notes: list[str]) -> tuple[Any, np.ndarray | None]:
        read = read_like if is_path(source) else memory_like
        rows = read(source, self.schema, aside=[by] if by else [], labels=False)
        if not rows.X.shape[0]:
            raise InputError("there are no rows of data.")
        notes += rows.notes + self._gaps.rises(rows.X)
        return rows.X, rows.aside[by] if by else None

    def _features(self, X: Any, rows: Any) -> Any:
        return self._preprocessor.transform(self._gaps.filled(take_rows(X, rows)))

    def _classify(self, X: Any) -> np.ndarray:
        """In passes, since prepared rows can be many times wider than a file's."""
        if self._model is None:
            return X
        passes = (slice(start, start + self._rows_per_pass) for start in range(0, X.shape[0], self._rows_per_pass))
        posteriors = np.vstack([self._model.predict_proba(self._features(X, rows)) for rows in passes])
        return adapter.checked_distributions(posteriors, (X.shape[0], len(self.classes)), "posteriors")

    def _bag(self, name: str, parts: list[_Part]) -> BagEstimate:
        posteriors = np.vstack([part.posteriors for part in parts])
        inputs = _stacked([self._features(X, rows) for X, rows, _ in parts]) if self._reads_features else posteriors
        with classes_named(self.classes):
            shares, bounds = shares_and_bounds(self._quantifier, inputs, with_bounds=not self.is_back_tested)
        if self.is_back_tested:
            bounds = self.trial.bounds(self.method, shares, len(posteriors))
        shift_p = self._shift_p(parts, min(1.0, _MOST_TESTED_ROWS / len(posteriors)))
        return BagEstimate(name, len(posteriors), shares, bounds, shift_p, posteriors.mean(axis=0))

    def _shift_p(self, parts: list[_Part], share: float) -> float:
        rng = np.random.default_rng(0)
        picks = [(part, np.flatnonzero(rng.random(len(part.rows)) < share)) for part in parts]
        if self._testers_model is None:
            posteriors = np.vstack([part.posteriors[picked] for part, picked in picks])
            features = None
        else:
            features = _stacked([self._features(part.X, part.rows[picked]) for part, picked in picks if len(picked)])
            posteriors = self._testers_model.predict_proba(features)
        bags = np.arange(len(posteriors))[None]
        return float(self._tester.shift_test_bags(posteriors, bags, features=features).pvalue[0])


def _check(dataset: Dataset, classifier: str | None, time: str | None) -> None:
    sizes = np.bincount(dataset.y, minlength=len(dataset.classes))
    rare = np.flatnonzero(sizes < _FOLDS)
    if len(rare):
        named = listing(f"{dataset.classes[k]!r} has {counted(sizes[k], 'row')}" for k in rare)
        raise InputError(
            f"{dataset.name}: each class needs {_FOLDS} labelled rows, but {named}. Label more, merge classes, or "
            f"leave those out with {setting('min_class_size', _FOLDS)}."
        )
    if dataset.is_posteriors and classifier:
        raise InputError(f"{dataset.name} holds posteriors, so no classifier is fitted. Name none.")
    if time and dataset.aside[time].dtype.kind == "U":
        raise InputError(
            f"{dataset.name}: {time!r} holds text such as {str(dataset.aside[time][0])!r}, which has no order in time. "
            f"Write numbers or dates like 2024-01-31, or use {setting('group', time)}."
        )


def _divided(values: np.ndarray) -> list[tuple[str, Any, np.ndarray]]:
    """Each distinct value's name, what it sorts by, and its rows. Words, such as months, stay in the file's order."""
    distinct, codes, sizes = np.unique(values, return_inverse=True, return_counts=True)
    names = np.where(is_missing(distinct), _NO_VALUE, grouping.value_names(distinct)).tolist()
    places = np.zeros(len(distinct)) if values.dtype.kind == "U" else distinct
    members = np.split(codes.argsort(kind="stable"), sizes.cumsum()[:-1])
    return sorted(zip(names, places, members, strict=True), key=lambda bag: bag[2][0])


def _stacked(matrices: list[Any]) -> Any:
    return sparse.vstack(matrices, "csr") if sparse.issparse(matrices[0]) else np.vstack(matrices)


@contextmanager
def _collecting(messages: list[str]) -> Iterator[None]:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        yield
    messages += dict.fromkeys(str(entry.message).split("\n\n")[0] for entry in caught)


@contextmanager
def _surviving(name: str, outcome: Outcome) -> Iterator[list[str]]:
    """One bad file does not lose the others."""
    notes: list[str] = []
    try:
        with _collecting(notes):
            yield notes
    except (ValueError, MemoryError) as error:
        outcome.failures[name] = str(error) if name in str(error).partition(": ")[0] else f"{name}: {error}"
    else:
        outcome.notes += [(name, note) for note in notes]


def estimate(labelled: Any, new: Any, *, out: str | Path | None = None, **options: Any) -> pd.DataFrame:
    """The class shares of each new file, with intervals. `options` are those of `ShareEstimator`."""
    return ShareEstimator(labelled, **options).estimate(new, out=out)
