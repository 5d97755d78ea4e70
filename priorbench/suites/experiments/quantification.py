"""Fits one quantifier on one split, and measures it on every source's bags."""

import copy
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any

import numpy as np

from priorbench.core.metrics import reliability_bins
from priorbench.measures import Estimates, score_bags
from priorbench.results import Record
from priorbench.suites.experiments import adapter
from priorbench.suites.experiments.bags import Bags, BagSource
from priorbench.suites.experiments.experiment import Experiment, Output
from priorbench.suites.experiments.split import Pool, Split
from priorbench.suites.experiments.timing import timed
from priorbench.suites.experiments.tuning import choose_parameters, configured


@dataclass(frozen=True)
class QuantifierRecipe:
    """`classifier` is set when the quantifier can work from shared posteriors alone."""

    estimator: Any
    classifier: Any = None
    tune: dict[str, list[Any]] = field(default_factory=dict)
    interval_bags: int = 0

    def run(self, experiment: Experiment) -> Output:
        split = experiment.split
        if split.n_classes > 2 and adapter.traits_of(self.estimator).two_classes:
            raise adapter.NotApplicable(f"{type(self.estimator).__name__} handles two classes, not {split.n_classes}")
        trial = self._fit_alone(split) if self.classifier is None else self._fit_shared(experiment)
        record, arrays = Record(), {"train_prevalence": split.train_prevalence}
        for position, (label, source) in enumerate(experiment.bag_sources.items()):
            record.values[label], raw = trial.measure(source, split, self.interval_bags)
            record.factors[label] = source.factors
            arrays |= {f"{name}_{position}": array for name, array in raw.items()}
        if trial.shared is not None and len(split.y_test):
            posteriors = trial.fitted.calibrate(trial.shared.of(split.test_pool))
            arrays["reliability"] = reliability_bins(split.y_test, posteriors)
        sizes = {"train_rows": len(split.y_train), "test_rows": len(split.y_test)}
        record.details = sizes | trial.details | trial.fitted.details()
        return record, arrays

    def _fit_shared(self, experiment: Experiment) -> "_Trial":
        split = experiment.split
        chosen, tuning_seconds = timed(
            lambda: choose_parameters(self.estimator, self.classifier, self.tune, experiment)
        )
        quantifier, classifier = configured(self.estimator, self.classifier, chosen, split.seeds("quantifier"))
        validation = (shared := experiment.posteriors(classifier)).validation()
        fitted, seconds = timed(lambda: adapter.fit_on_posteriors(quantifier, validation, split.y_train.copy()))
        details = {"choice": ", ".join(f"{key}={value}" for key, value in chosen.items())} if chosen else {}
        return _Trial(fitted, seconds + tuning_seconds, shared.of, shared, details)

    def _fit_alone(self, split: Split) -> "_Trial":
        X, y = adapter.private_copy(self.estimator, split.X_train, split.y_train)

        def fit() -> adapter.Fitted:
            quantifier = adapter.with_seed(copy.deepcopy(self.estimator), split.seeds("classifier"))
            return adapter.fit_on_features(quantifier, X, y, are_posteriors=split.dataset.is_posteriors)

        return _Trial(*timed(fit), lambda pool: adapter.private_copy(self.estimator, pool.features())[0])


@dataclass
class _Trial:
    """A fitted quantifier. `inputs` gives what it reads of a pool: the `shared` posteriors, or else the features."""

    fitted: adapter.Fitted
    fit_seconds: float
    inputs: Callable[[Pool], Any]
    shared: Any = None
    details: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._prepared = lru_cache(1)(self._prepare)

    def _prepare(self, pool: Pool) -> tuple[Any, float, np.ndarray | None]:
        """The prepared pool, the seconds that took, and which of its rows the shared classifier got right."""
        inputs = self.inputs(pool)
        is_right = None if self.shared is None or pool.labels is None else inputs.argmax(axis=1) == pool.labels
        return *timed(lambda: self.fitted.prepare(inputs)), is_right

    def measure(self, source: BagSource, split: Split, interval_bags: int) -> tuple[dict[str, float], dict[str, Any]]:
        """A source's metrics, and the raw arrays behind them."""
        n_bags, done = source.count(split), 0
        # Intervals cost far more than estimates, so only evenly spaced bags get one.
        wanted = np.linspace(0, n_bags - 1, min(interval_bags, n_bags)).round().astype(int)
        found: dict[str, list[np.ndarray]] = defaultdict(list)
        seconds: dict[str, float] = defaultdict(float)
        pool_seconds: dict[str, float] = {}
        for bags in source.chunks(split):
            state, pool_seconds[bags.pool.key], is_right = self._prepared(bags.pool)
            answer, taken = timed(partial(self.fitted.estimate, state, bags.rows))
            seconds["bag_seconds"] += taken
            parts = self._probe(state, bags, is_right) | {
                "true": bags.true,
                "estimated": adapter.checked_distributions(answer, bags.true.shape, "prevalence vector"),
                "sizes": np.full(len(bags.rows), bags.rows.shape[1]),
            }
            if (picked := wanted[(wanted >= done) & (wanted < done + len(bags.rows))] - done).size:
                intervals, taken = timed(partial(self._intervals, state, bags.rows[picked], bags.true[picked]))
                parts |= intervals
                seconds["interval_seconds"] += taken
            for name, part in parts.items():
                found[name].append(part)
            done += len(bags.rows)
        raw = {name: np.concatenate(found.pop(name)) for name in ("true", "estimated", "sizes")}
        values = score_bags(Estimates.of(raw["true"], raw["estimated"], split.train_prevalence, raw["sizes"]))
        values |= {name: float(np.concatenate(parts).mean()) for name, parts in found.items()}
        seconds |= {"fit_seconds": self.fit_seconds, "pool_seconds": sum(pool_seconds.values())}
        seconds["bag_seconds"] = (seconds["bag_seconds"] + seconds["pool_seconds"]) / done
        return values | seconds | ({"classifier_seconds": self.shared.seconds} if self.shared else {}), raw

    def _probe(self, state: Any, bags: Bags, is_right: np.ndarray | None) -> dict[str, np.ndarray]:
        """Metrics beside the errors, a value for each bag, as far as the quantifier and the pool offer them."""
        quantifier, offers, found = self.fitted.quantifier, self.fitted.offers, {}
        if is_right is not None and bags.pool.labels is not None:
            found["accuracy"] = is_right[bags.rows].mean(axis=1)
            if "corrected_labels" in offers:
                corrected = quantifier.aggregate_bags(state, bags.rows, return_labels=True)[1]
                found["corrected_accuracy"] = (corrected == bags.pool.labels[bags.rows]).mean(axis=1)
        if "lock_out" in offers:
            found["locked_out"] = (quantifier.locked_out(state, bags.rows) & (bags.true > 0)).any(axis=1)
        return found

    def _intervals(self, state: Any, rows: np.ndarray, true: np.ndarray) -> dict[str, np.ndarray]:
        low, high = np.moveaxis(self.fitted.quantifier.interval_bags(state, rows, level=0.95), -1, 0)
        return {"coverage": (low - 1e-12 <= true) & (true <= high + 1e-12), "interval_width": high - low}
