"""Fits any quantifier on an experiment's training rows, and then on bags if it learns from those."""

import copy
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from priorbench.datasets import take_rows
from priorbench.datasets.held_out_words import as_if_held_out
from priorbench.suites.experiments import adapter, contract
from priorbench.suites.experiments.bags import Bags
from priorbench.suites.experiments.contexts import training_contexts
from priorbench.suites.experiments.evaluate import FittedMethod
from priorbench.suites.experiments.experiment import Experiment
from priorbench.suites.experiments.posteriors import Posteriors
from priorbench.suites.experiments.split import Pool
from priorbench.suites.experiments.timing import spent_on, timed
from priorbench.suites.experiments.training_bags import (
    bags_of_training_rows,
    development_bags,
    rows_for_fit_and_bags,
)

KnownBags = tuple[list[Any], np.ndarray]  # the arguments of `fit_bags`


@dataclass(frozen=True)
class Training:
    """What a fit may learn from: `rows` among the experiment's training rows, and these development `samples`."""

    experiment: Experiment
    rows: np.ndarray | None = None  # by default all
    samples: slice = field(default_factory=lambda: slice(None))

    def over_classifier(
        self, quantifier: Any, posteriors: Posteriors, *, keep_validation: bool = False, features: Any = None
    ) -> FittedMethod:
        """Fit a quantifier over a shared classifier. Its bags are out-of-fold posteriors, or the samples'.

        The classifier is cross-validated only if the quantifier needs that, or `keep_validation` asks for it.
        """
        split = self.experiment.split
        quantifier = contract.with_order(quantifier, split.dataset)
        rows = self._positions
        labels = split.y_train[rows]
        if keep_validation or contract.needs_validation(quantifier):
            validation = posteriors.validation()[rows]
            fit = partial(contract.fit_on_posteriors, quantifier, validation, labels, split.units[rows], features)
        else:
            fit = partial(contract.fit_on_labels, quantifier, labels, split.n_classes)
        bags = None
        if contract.learns_from_bags(quantifier):
            bags = self._bags(split.training_pool(rows), posteriors.of, split.n_classes)
        fitted, seconds = timed(partial(_fitted, fit, bags))
        return FittedMethod(fitted, posteriors.of, seconds, reads_posteriors=True)

    def on_rows(self, prototype: Any) -> FittedMethod:
        """Fit a copy of a quantifier on the rows' features."""
        split = self.experiment.split
        X = split.X_train
        # A fit on some rows is tried on the other training rows, whose words are weighted as its own are.
        if self.rows is None and split.setting.prepares_each_part and contract.may_hold_out(prototype):
            X = as_if_held_out(X, split.preprocessor)
        rows = bag_rows = self._positions
        bags = None
        if contract.learns_from_bags(prototype):
            if split.development is None and contract.needs_unseen_bags(prototype):
                rows, bag_rows = rows_for_fit_and_bags(split, rows)
            pool = replace(split.training_pool(bag_rows), features=partial(take_rows, X, bag_rows))
            bags = self._bags(pool, _features, X.size / X.shape[0])
        groups = training_contexts(self.experiment) if contract.takes_contexts(prototype) else split.kept_whole
        own = take_rows(X, rows), split.y_train[rows], groups[rows]

        def fit() -> contract.Fitted:
            quantifier = adapter.with_seed(copy.deepcopy(prototype), split.seeds("classifier"))
            quantifier = contract.with_order(quantifier, split.dataset)
            return contract.fit_on_features(quantifier, *own, are_posteriors=split.dataset.is_posteriors)

        fitted, seconds = timed(partial(_fitted, fit, bags))
        owns_classifier = contract.has_classifier(prototype) and not split.dataset.is_posteriors
        return FittedMethod(fitted, _features, seconds, owns_classifier=owns_classifier)

    @property
    def _positions(self) -> np.ndarray:
        return np.arange(len(self.experiment.split.y_train)) if self.rows is None else self.rows

    def _bags(self, pool: Pool, inputs: Callable[[Pool], Any], values_per_row: float) -> KnownBags:
        split = self.experiment.split
        with spent_on("bags"):
            if split.development is not None:
                return _as_lists(development_bags(split, self.samples), inputs)
            return _as_lists(bags_of_training_rows(self.experiment, pool, values_per_row), inputs)


def _as_lists(chunks: Iterable[Bags], inputs: Callable[[Pool], Any]) -> KnownBags:
    bags = []
    shares = []
    pool = None
    for chunk in chunks:
        if chunk.pool is not pool:
            pool = chunk.pool
            X = inputs(pool)
        bags += [take_rows(X, rows) for rows in chunk.rows]
        shares.append(chunk.true)
    return bags, np.concatenate(shares)


def _fitted(fit: Callable[[], contract.Fitted], bags: KnownBags | None) -> contract.Fitted:
    fitted = fit()
    if bags is not None:
        fitted.quantifier.fit_bags(*bags)
    return fitted


def _features(pool: Pool) -> Any:
    return adapter.private_copy(pool.features())[0]
