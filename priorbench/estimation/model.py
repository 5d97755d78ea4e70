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
from priorbench.estimation.methods import NamedRecipe, resolve, shares_and_bounds
from priorbench.estimation.shares import WARNING, BagEstimate, FitSummary, ShareEstimates
from priorbench.estimation.sources import is_path, named_sources, read_labelled
from priorbench.estimation.trials import CANDIDATES, back_test, validate
from priorbench.suites.experiments import adapter, grouping
from priorbench.suites.experiments.data import Loaded
from priorbench.suites.experiments.experiment import Experiment
from priorbench.suites.experiments.posteriors import ClassifierPosteriors, Posteriors
from priorbench.suites.experiments.split import Setting
from priorbench.suites.experiments.splitters import FixedSplit
from priorbench.suites.identity import Seeds
from priorbench.suites.spec.catalogue import QUANTIFIERS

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
    """Fits once on labelled data, and estimates the class shares of any number of new files. It can be pickled.

    Parameters
    ----------
    labelled : path, DataFrame or (X, y)
        The labelled data.
    target : str, optional
        The column with the labels. By default, the last.
    by : str, optional
        A column of the new data. Each of its values makes a bag, in place of each file.
    method : str, quantifier or callable, optional
        A name such as "pacc", a grid point such as "kdey-ml[bandwidth=0.2]", an unfitted quantifier, or a function of
        posteriors. By default "auto", or the best in the back-test if there is one.
    classifier : str, optional
        The name of the classifier under the quantifier. By default, "stack".
    group : str, optional
        A column of the labelled data. Methods are back-tested on its groups.
    time : str, optional
        A column of the labelled data. Methods are back-tested on its later values.
    min_class_size : int, optional
        Drop the classes with fewer rows.
    seed : int, default=0
        The seed that all others derive from.
    **reader_keys
        Keys of the file reader, such as `text_column`.

    Attributes
    ----------
    method : str
        The name of the quantifier in use.
    trial : Trial
        The errors that it was judged by; `trial.mae(method)` is the error to expect.
    classes : tuple of str
        The names of the classes.
    """

    def __init__(
        self,
        labelled: Any,
        *,
        target: str | None = None,
        by: str | None = None,
        method: Any = None,
        classifier: str | None = None,
        group: str | None = None,
        time: str | None = None,
        min_class_size: int | None = None,
        seed: int = 0,
        **reader_keys: Any,
    ) -> None:
        self.by = by
        self.is_back_tested = bool(group or time)
        self.is_chosen = self.is_back_tested and method is None
        first = resolve("auto" if method is None else method, classifier or "stack")
        rivals = [resolve(name, classifier or "stack") for name in CANDIDATES if self.is_back_tested]
        methods = {first.name: first} | {rival.name: rival for rival in rivals if rival.name != first.name}
        self._descriptions = {name: one.description for name, one in methods.items()}
        dataset = read_labelled(labelled, target, by, [name for name in (group, time) if name], reader_keys)
        dataset = drop_rare_classes(dataset, min_class_size) if min_class_size else dataset
        _check(dataset, classifier, time)
        first.check(len(dataset.classes))
        self.classes = dataset.classes
        self.schema = dataset.schema
        self.description = dataset.describe()
        self.classifier = None if dataset.is_posteriors else first.classifier or classifier or "stack"
        self._path = Path(labelled).expanduser().resolve() if is_path(labelled) else None
        self._gaps = Gaps(dataset)
        experiment = Experiment(Loaded(dataset.name, dataset), Setting(Seeds(seed), FixedSplit(_FOLDS, group=group)))
        self.warnings: list[str] = []
        try:
            with classes_named(self.classes), _collecting(self.warnings):
                self._fit(experiment, methods, classifier or "stack", time)
        except (ValueError, adapter.NotApplicable) as error:
            raise InputError(f"{dataset.name}: {str(error).rstrip('.')}.") from error

    def _fit(self, experiment: Experiment, methods: dict[str, NamedRecipe], classifier: str, time: str | None) -> None:
        split = experiment.split
        first = next(iter(methods.values()))
        if self.is_back_tested:
            self.trial = back_test(list(methods.values()), experiment, time)
        else:
            self.trial = validate(first, experiment)
        chosen = methods[self.trial.best] if self.is_chosen else first
        fit = chosen.recipe.fit(experiment)
        self.method = chosen.name
        self._quantifier = fit.method.fitted.quantifier
        self._reads_features = fit.posteriors is None
        # The shift test compares the folds' posteriors with the final fit's. An ensemble's differ without any shift.
        tester = resolve("pcc", "logreg", shift_test=True).recipe.fit(experiment)
        self._tester = tester.method.fitted.quantifier
        self._testers_model = _classifier_of(tester.posteriors)
        self._model = _classifier_of(fit.posteriors or resolve("pcc", classifier).recipe.fit(experiment).posteriors)
        self._preprocessor = split.preprocessor
        stored = split.X_train.nnz / len(split.y_train) if sparse.issparse(split.X_train) else split.X_train.shape[1]
        self._rows_per_pass = 1 + int(_VALUES_PER_PASS / (stored + 1))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if "_descriptions" not in state:  # its release took the catalogue's methods alone
            self._descriptions = {name: QUANTIFIERS[name].description for name in self.trial.errors}

    @property
    def summary(self) -> FitSummary:
        """What the report says of the fit."""
        remarks = [*self.description.splitlines(), *self.warnings]
        return FitSummary(
            self.method, self.classifier, self._descriptions, self.trial, self.is_back_tested, self.is_chosen, remarks
        )

    def estimate(self, new: Any, *, by: str | None = None, out: str | Path | None = None) -> pd.DataFrame:
        """Estimate the class shares of new data. Unreadable files, and bags that cannot be trusted, give warnings.

        Parameters
        ----------
        new : path, DataFrame, array, list or dict
            Files, folders of files or tables. Each is one bag, unless `by` is given.
        by : str, optional
            A column whose values each make a bag.
        out : path, optional
            A folder for estimates.csv and report.html.

        Returns
        -------
        DataFrame
            A row for each bag and class.
        """
        estimates = self.apply(new, by=by)
        if out is not None:
            from priorbench.estimation.report import write

            write(self.summary, estimates, Path(out), "priorbench.estimate(...), from Python")
        for message in estimates.failures.values():
            warnings.warn(message, IncompleteRunWarning, stacklevel=2)
        for name, note in estimates.notes:
            warnings.warn(f"{name}: {note}", stacklevel=2)
        shifted = [bag.name for bag in estimates.bags if bag.is_shifted]
        if shifted:
            warnings.warn(f"in {quoted(shifted)}, {WARNING}", stacklevel=2)
        return estimates.frame()

    def apply(self, new: Any, *, by: str | None = None) -> ShareEstimates:
        """As `estimate`, without writing or warning. A value of `by` makes one bag, whichever files it is in."""
        by = by or self.by
        estimates = ShareEstimates(self.classes)
        pending: dict[str, list[_Part]] = {}
        order: dict[str, Any] = {}
        spellings: dict[str, str] = {}
        for name, source in named_sources(new, self._path).items():
            with _surviving(name, estimates) as notes:
                X, values = self._read(source, by, notes)
                posteriors = self._classify(X)
                if values is None:
                    estimates.bags.append(self._bag(name, [_Part(X, np.arange(len(posteriors)), posteriors)]))
                    continue
                for written, place, rows in _divided(values):
                    bag = spellings.setdefault(fold(written), written)
                    pending.setdefault(bag, []).append(_Part(X, rows, posteriors[rows]))
                    order[bag] = bag == _NO_VALUE, values.dtype.kind, place
        for name in sorted(pending, key=order.__getitem__):
            with _surviving(name, estimates):
                estimates.bags.append(self._bag(name, pending.pop(name)))
        if not estimates.bags:
            raise InputError("\n".join(estimates.failures.values()) or "there is no new data. Name a file or a folder.")
        return estimates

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
            shares, bounds = shares_and_bounds(
                self._quantifier, inputs, len(self.classes), with_bounds=not self.is_back_tested
            )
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


def _classifier_of(posteriors: Posteriors | None) -> Any:
    return posteriors.model() if isinstance(posteriors, ClassifierPosteriors) else None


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
def _surviving(name: str, estimates: ShareEstimates) -> Iterator[list[str]]:
    """One bad file does not lose the others."""
    notes: list[str] = []
    try:
        with _collecting(notes):
            yield notes
    except (ValueError, MemoryError) as error:
        estimates.failures[name] = str(error) if name in str(error).partition(": ")[0] else f"{name}: {error}"
    else:
        estimates.notes += [(name, note) for note in notes]


def estimate(labelled: Any, new: Any, *, out: str | Path | None = None, **options: Any) -> pd.DataFrame:
    """Fit on labelled data, and estimate the class shares of each new file.

    Parameters
    ----------
    labelled : path, DataFrame or (X, y)
        The labelled data.
    new : path, DataFrame, array, list or dict
        Files, folders of files or tables. Each is one bag, unless `by` is given.
    out : path, optional
        A folder for estimates.csv and report.html.
    **options
        The keywords of `ShareEstimator`.

    Returns
    -------
    DataFrame
        A row for each bag and class.
    """
    return ShareEstimator(labelled, **options).estimate(new, out=out)
