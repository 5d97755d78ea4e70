"""One fit on labelled data, to be applied to any number of new files."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from priorbench.common.outputs import kept_notice
from priorbench.common.wording import classes_named, quoted, setting
from priorbench.datasets import drop_rare_classes
from priorbench.datasets.columns.times import in_time_order
from priorbench.datasets.encoding.encoder import Encoder, require_text, with_advice, with_encoder
from priorbench.datasets.formats.options import as_strings
from priorbench.datasets.gaps import Gaps
from priorbench.errors import IncompleteRunWarning, InputError
from priorbench.estimation import folder
from priorbench.estimation.answers import Answers
from priorbench.estimation.bags import Bag
from priorbench.estimation.batches import BagEstimator
from priorbench.estimation.changes import Calibration, changes
from priorbench.estimation.groups import Grouping, are_bags
from priorbench.estimation.hedging import Hedge
from priorbench.estimation.labelled import (
    FOLDS,
    check,
    default_classifier,
    has_learnt,
    nothing_learnt,
    read_labelled,
    shuffled,
)
from priorbench.estimation.labelling import Labelling
from priorbench.estimation.methods import NamedRecipe, resolve
from priorbench.estimation.overlap import LabelledRows
from priorbench.estimation.reading import Reader, collecting, failure
from priorbench.estimation.releases import upgraded
from priorbench.estimation.shares import UNCONFIRMED, BagEstimate, FitSummary, ShareEstimates
from priorbench.estimation.sight import Sight
from priorbench.estimation.sources import is_path, named_sources
from priorbench.estimation.trials import CANDIDATES, back_test, validate
from priorbench.suites.experiments import adapter, contract
from priorbench.suites.experiments.data import Loaded
from priorbench.suites.experiments.documents import word_test
from priorbench.suites.experiments.experiment import Experiment
from priorbench.suites.experiments.posteriors import ClassifierPosteriors, Posteriors
from priorbench.suites.experiments.quantification import Fit
from priorbench.suites.experiments.split import Setting, Split
from priorbench.suites.experiments.splitters import FixedSplit
from priorbench.suites.identity import Seeds

_VALUES_PER_PASS = 4_000_000
_NEW_DATA = "new data"  # the source of a note that concerns several

By = str | Sequence[str] | None


class ShareEstimator:
    """Fits once on labelled data, and estimates the class shares of any number of new files. It can be pickled.

    Parameters
    ----------
    labelled : path, DataFrame or (X, y)
        The labelled data.
    target : str, optional
        The column with the labels. By default, the last.
    by : str or list of str, optional
        Columns of the new data. Each combination of their values makes a bag, in place of each file.
    method : str, quantifier or callable, optional
        A name such as "pacc", a grid point such as "kdey-ml[bandwidth=0.2]", an unfitted quantifier, or a function of
        posteriors. By default "auto", or the best in the back-test if there is one.
    classifier : str, optional
        The name of the classifier under the quantifier. By default, "stack", or "logreg" on one column of categories.
    encoder : str or object, optional
        A pretrained model's name or folder, or an object with `encode(texts)`. Its embeddings replace TF-IDF.
    offline : bool, optional
        Never download the encoder. By default, the variable PRIORBENCH_OFFLINE.
    group : str, optional
        A column that says which rows belong together, in the labelled data and in the new. Methods are back-tested on
        its groups, unless those have only a few rows each. For the method "contexts", it holds the sites.
    time : str, optional
        A column of the labelled data. Methods are back-tested on its later values.
    min_class_size : int, optional
        Drop the classes with fewer rows.
    seed : int, default=0
        The seed that all others derive from.
    **reader_keys
        Keys of the file reader, such as `text_column`, or `order` for the classes from the lowest to the highest.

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
        by: By = None,
        method: Any = None,
        classifier: str | None = None,
        encoder: Any = None,
        offline: bool | None = None,
        group: str | None = None,
        time: str | None = None,
        min_class_size: int | None = None,
        seed: int = 0,
        **reader_keys: Any,
    ) -> None:
        self.by = by
        self._seed = seed
        aside = [name for name in (group, time) if name]
        if encoder is not None:
            reader_keys.setdefault("free_text", True)
        dataset = read_labelled(labelled, target, _columns(by), aside, reader_keys)
        dataset = drop_rare_classes(dataset, min_class_size) if min_class_size else dataset
        dataset = in_time_order(dataset, time) if time else dataset
        check(dataset, classifier)
        classifier = classifier or default_classifier(dataset)
        first = resolve("auto" if method is None else method, classifier)
        if encoder is None:
            dataset = with_advice(dataset)
        else:
            require_text(dataset)
            dataset = with_encoder(dataset, Encoder(encoder, offline))
        contexts = None
        if contract.takes_contexts(first.recipe.estimator):
            if group is None:
                raise InputError(
                    f"{first.name} needs the labelled rows' sites. Name them: {setting('group', 'COLUMN')}."
                )
            contexts, group = group, None  # they recur among the new rows, so no fold keeps them apart
            dataset = shuffled(dataset, Seeds(seed)("contexts"))
        data = Loaded(dataset.name, dataset, column=contexts)
        first.check(data)
        self.is_back_tested = bool(time or contexts or (group and are_bags(dataset, group)))
        self.is_chosen = self.is_back_tested and method is None
        rivals = [resolve(name, classifier) for name in CANDIDATES if self.is_back_tested]
        methods = {first.name: first} | {rival.name: rival for rival in rivals if rival.name != first.name}
        self._descriptions = {name: one.description for name, one in methods.items()}
        self.classes = dataset.classes
        self.schema = dataset.schema
        self.description = dataset.describe()
        self.classifier = None if dataset.is_posteriors else first.classifier or classifier
        self._path = Path(labelled).expanduser().resolve() if is_path(labelled) else None
        self._gaps = Gaps(dataset)
        experiment = Experiment(data, Setting(Seeds(seed), FixedSplit(FOLDS, group=group, time=time)))
        self.warnings: list[str] = []
        try:
            with classes_named(self.classes), collecting(self.warnings):
                fit = first.recipe.fit(experiment)
                if fit.posteriors is not None and not has_learnt(fit.posteriors.validation(), experiment.split.y_train):
                    raise InputError(nothing_learnt(dataset, labelled))
                self._fit(experiment, methods, fit, classifier, time)
                self._hedge = None
                if method is None and not self.is_back_tested and fit.posteriors is not None:
                    split = experiment.split
                    self._hedge = Hedge.of(split.X_train, fit.posteriors.validation(), split.y_train)
        except (ValueError, adapter.NotApplicable) as error:
            raise InputError(f"{dataset.name}: {str(error).rstrip('.')}.") from error

    def _fit(
        self, experiment: Experiment, methods: dict[str, NamedRecipe], fit: Fit, classifier: str, time: str | None
    ) -> None:
        """`fit` is that of the first of the methods."""
        split = experiment.split
        first = next(iter(methods.values()))
        if self.is_back_tested:
            self.trial = back_test(list(methods.values()), experiment, time)
        else:
            self.trial = validate(first, experiment)
        chosen = methods[self.trial.best] if self.is_chosen else first
        fit = fit if chosen is first else chosen.recipe.fit(experiment)
        self.method = chosen.name
        self._quantifier = fit.method.fitted.quantifier
        self._reads_features = fit.posteriors is None
        # The shift test compares the folds' posteriors with the final fit's. An ensemble's differ without any shift.
        tester = resolve("pcc", "logreg", shift_test=True).recipe.fit(experiment)
        self._tester = tester.method.fitted.quantifier
        self._testers_model = _classifier_of(tester.posteriors)
        self._model = _classifier_of(fit.posteriors or resolve("pcc", classifier).recipe.fit(experiment).posteriors)
        self._preprocessor = split.preprocessor
        self._remember(split, fit.posteriors)
        stored = split.X_train.nnz / len(split.y_train) if sparse.issparse(split.X_train) else split.X_train.shape[1]
        self._rows_per_pass = 1 + int(_VALUES_PER_PASS / (stored + 1))

    def _remember(self, split: Split, posteriors: Posteriors | None) -> None:
        """Keep what new rows are compared with."""
        dataset = split.dataset
        self._labelled = LabelledRows(dataset, None if posteriors is None else posteriors.validation())
        self._grouping = Grouping.of(split, posteriors)
        self._ranges = split.ranges
        self._words = word_test(split)
        self._sight = Sight.of(dataset, len(self._labelled.hashes))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(upgraded(state))

    @property
    def summary(self) -> FitSummary:
        """What the report says of the fit."""
        remarks = [*self.description.splitlines(), *self.warnings]
        return FitSummary(
            self.method,
            self.classifier,
            self._descriptions,
            self.trial,
            self.is_back_tested,
            self.is_chosen,
            remarks,
            self._sight,
            self._hedge is not None,
        )

    def estimate(
        self,
        new: Any,
        *,
        by: By = None,
        out: str | Path | None = None,
        labels: Any = None,
        label_rows: int | None = None,
    ) -> pd.DataFrame:
        """Estimate the class shares of new data. Unreadable files and unconfirmed bags give warnings.

        Parameters
        ----------
        new : path, DataFrame, array, list or dict
            Files, folders of files or tables. Each is one bag, unless `by` is given.
        by : str or list of str, optional
            Columns whose values make the bags.
        out : path, optional
            A folder for estimates.csv, changes.csv, to-label.csv and report.html.
        labels : path or DataFrame, optional
            A to-label.csv with labels filled in. They settle their bags.
        label_rows : int, optional
            How many rows of every bag to draw for labelling. By default, 100 of each unconfirmed one.

        Returns
        -------
        DataFrame
            A row for each bag and class.
        """
        estimates = self.apply(new, by=by, labels=labels, label_rows=label_rows)
        sheet = None
        if out is not None:
            sheet, copies = folder.write(self.summary, estimates, Path(out), "priorbench.estimate(...), from Python")
            if copies:
                warnings.warn(kept_notice(copies), stacklevel=2)
        for message in estimates.failures.values():
            warnings.warn(message, IncompleteRunWarning, stacklevel=2)
        for name, note in estimates.notes:
            warnings.warn(f"{name}: {note}", stacklevel=2)
        unconfirmed = estimates.resting_on(UNCONFIRMED)
        where = sheet or "the to-label.csv that out= writes"
        for warning in dict.fromkeys(bag.warning for bag in unconfirmed):
            names = quoted(bag.name for bag in unconfirmed if bag.warning == warning)
            warnings.warn(f"in {names}, {warning}. To settle it, fill in {where}, and pass it as labels=", stacklevel=2)
        return estimates.frame()

    def apply(self, new: Any, *, by: By = None, labels: Any = None, label_rows: int | None = None) -> ShareEstimates:
        """As `estimate`, without writing or warning. Its result has `frame()`, `changes_frame()` and `to_label`."""
        if label_rows is not None and (not isinstance(label_rows, int | np.integer) or label_rows < 1):
            raise InputError(f"label_rows must be a number of rows, 1 or more; got {label_rows!r}.")
        estimates = ShareEstimates(self.classes, _columns(by or self.by), asks_of_all=label_rows is not None)
        named = named_sources(new, [self._path, Path(labels).expanduser().resolve() if is_path(labels) else None])
        notes: list[str] = []
        answers = None if labels is None else Answers.read(labels, self.schema, named, notes)
        labelling = Labelling(self.schema, self._seed, label_rows, answers)
        estimator = self._bag_estimator()
        for batch in estimator.batches(Reader(self.schema, self._gaps, self._grouping).bags(named, estimates, notes)):
            estimates.bags += labelling.settle(self._estimated(estimator, batch, estimates))
        if not estimates.bags:
            raise InputError("\n".join(estimates.failures.values()) or "there is no new data. Name a file or a folder.")
        estimates.notes += [(_NEW_DATA, note) for note in notes]
        estimates.to_label = labelling.to_label(estimates.bags)
        estimates.changes = changes(estimates.bags, None if self._reads_features else Calibration.of(self._quantifier))
        return estimates

    def _bag_estimator(self) -> BagEstimator:
        return BagEstimator(
            n_classes=len(self.classes),
            gaps=self._gaps,
            preprocessor=self._preprocessor,
            model=self._model,
            quantifier=self._quantifier,
            reads_features=self._reads_features,
            testers_model=self._testers_model,
            tester=self._tester,
            ranges=self._ranges,
            words=self._words,
            is_blind=self._sight.is_blind,
            labelled=self._labelled,
            grouping=self._grouping,
            hedge=self._hedge,
            rows_per_pass=self._rows_per_pass,
        )

    def _estimated(
        self, estimator: BagEstimator, batch: list[Bag], estimates: ShareEstimates
    ) -> list[tuple[Bag, BagEstimate, np.ndarray]]:
        """A batch that fails is tried again bag by bag, so that one bad bag does not lose the others."""
        notes: list[str] = []
        name = batch[0].name if len(batch) == 1 else _NEW_DATA
        try:
            with classes_named(self.classes), collecting(notes):
                found = estimator.estimate(batch)
        except (ValueError, MemoryError) as error:
            if len(batch) > 1:
                return [one for bag in batch for one in self._estimated(estimator, [bag], estimates)]
            estimates.failures[name] = failure(name, error)
            return []
        estimates.notes += [(name, note) for note in notes]
        return [(bag, *one) for bag, one in zip(batch, found, strict=True)]


def _columns(by: By) -> tuple[str, ...]:
    return tuple(dict.fromkeys(as_strings(by))) if by else ()


def _classifier_of(posteriors: Posteriors | None) -> Any:
    return posteriors.model() if isinstance(posteriors, ClassifierPosteriors) else None


def estimate(
    labelled: Any,
    new: Any,
    *,
    out: str | Path | None = None,
    labels: Any = None,
    label_rows: int | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Fit on labelled data, and estimate the class shares of each new file.

    Parameters
    ----------
    labelled : path, DataFrame or (X, y)
        The labelled data.
    new : path, DataFrame, array, list or dict
        Files, folders of files or tables. Each is one bag, unless `by` is given.
    out : path, optional
        A folder for estimates.csv, changes.csv, to-label.csv and report.html.
    labels : path or DataFrame, optional
        A to-label.csv with labels filled in. They settle their bags.
    label_rows : int, optional
        How many rows of every bag to draw for labelling. By default, 100 of each unconfirmed one.
    **options
        The keywords of `ShareEstimator`.

    Returns
    -------
    DataFrame
        A row for each bag and class.
    """
    if out is not None:
        folder.require_free(Path(out))
    return ShareEstimator(labelled, **options).estimate(new, out=out, labels=labels, label_rows=label_rows)
