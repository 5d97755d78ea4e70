"""Which features matter, for all classes. It is worked out only when it is asked for, since predictions need none."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from priorbench.core.classifiers.adaptive.evidence import Regressions
from priorbench.core.classifiers.adaptive.model import Model
from priorbench.core.classifiers.adaptive.rows import Rows
from priorbench.core.classifiers.adaptive.signals import ClassSignals, Signal, find_signals
from priorbench.core.kernels.runtime.blas import one_blas_thread
from priorbench.errors import InputError

# In summed log-loss. A few features that were planted in a matrix seldom give more.
_CLEAR_GAIN = 5.0
_CLEAR_GAIN_PER_SIGNAL = 3.0


class CredibleSet(NamedTuple):
    """The features that could carry one signal, the probability of each, and the class that it tells from the rest."""

    features: np.ndarray
    probabilities: np.ndarray
    label: Any


@dataclass(frozen=True)
class Selection:
    """Arrays have a row for each class, or one row for two classes, and a column for each of the design's."""

    signals: list[list[Signal]] | None  # None if a release without credible sets fitted the model
    inclusion: np.ndarray
    selected: np.ndarray
    means: np.ndarray
    variances: np.ndarray
    n_covariates: int
    is_spread: bool

    def credible_sets(self, level: float) -> list[CredibleSet]:
        """The sets in the design's columns, labelled by their row. Every class's strongest signal comes first."""
        if self.signals is None:
            raise InputError("This model was fitted by a release without credible sets. Fit it again.")
        ranked = [(rank, row, one) for row, signals in enumerate(self.signals) for rank, one in enumerate(signals)]
        sets: dict[frozenset[int], CredibleSet] = {}
        for _, row, signal in sorted(ranked, key=lambda entry: entry[:2]):
            size = signal.credible_size(level)
            features = signal.members[:size] + self.n_covariates
            if size:  # a marker of one class also tells the others from the rest, and is listed once
                sets.setdefault(frozenset(features.tolist()), CredibleSet(features, signal.probabilities[:size], row))
        return list(sets.values())

    def interval(self, level: float) -> np.ndarray:
        """The bounds are on the last axis."""
        margins = ndtri(0.5 + level / 2) * np.sqrt(self.variances)
        bounds = np.stack([self.means - margins, self.means + margins], axis=-1)
        may_be_out = ~self.selected
        may_be_out[:, : self.n_covariates] = False
        bounds[may_be_out] = bounds[may_be_out].clip([-np.inf, 0.0], [0.0, np.inf])
        return bounds


class Deferred:
    """A selection, or the work that gives it. That work holds the training rows, so a pickle gets its result."""

    def __init__(self, source: Selection | Callable[[], Selection]) -> None:
        self._source = source

    def get(self) -> Selection:
        source = self._source
        self._source = selection = source if isinstance(source, Selection) else source()
        return selection

    def __reduce__(self) -> tuple[type, tuple[Selection]]:
        return Deferred, (self.get(),)


def select(rows: Rows, n_covariates: int, model: Model) -> Selection:
    """Find each class's signals, starting from the features of the model's sparse part."""
    inclusion = np.ones_like(model.inclusion)
    selected = np.zeros(inclusion.shape, dtype=bool)
    means, variances = np.zeros((2, *inclusion.shape))
    signals = []
    spread = 0
    covariates = slice(n_covariates)
    features = slice(n_covariates, None)
    with one_blas_thread():
        for row in range(len(inclusion) if rows.design.n_columns else 0):
            regressions = Regressions(rows, n_covariates, positive=row if len(inclusion) > 1 else 1)
            found = find_signals(regressions, model.inclusion[row, features])
            signals.append(found.signals)
            inclusion[row, features] = found.inclusion
            selected[row, features] = found.selected
            means[row, features] = found.means
            variances[row, features] = found.variances
            if n_covariates:
                posterior = np.array(regressions.posterior(found.leads))
                means[row, covariates], variances[row, covariates] = posterior[:, covariates]
            spread += bool(model.dense_share[row] > 0.5 and _is_spread(regressions, found, model.gains[row]))
    return Selection(signals, inclusion, selected, means, variances, n_covariates, 2 * spread >= len(inclusion))


def _is_spread(regressions: Regressions, found: ClassSignals, gain: float) -> bool:
    """Whether the `gain` of all features on rows left out is clearly above the evidence for the few signals."""
    explained = max(regressions.gain(found.leads) + found.log_prior, 0.0)
    margin = _CLEAR_GAIN + _CLEAR_GAIN_PER_SIGNAL * len(found.leads)
    return (gain - regressions.covariate_gain()) / regressions.mean_effect() > explained + margin


def stored_selection(model: Any) -> Selection:
    """The selection that an earlier release kept in its model. It is taken out of there."""
    stored = vars(model)
    chosen = np.broadcast_to(stored.pop("selected"), model.inclusion.shape)
    means = model.marginals.mean
    variances = model.marginals.variance
    slab = stored.pop("selection", None)
    if slab is not None:
        chosen = slab.chosen
        means = slab.means
        variances = slab.variances
    return Selection(None, model.inclusion, chosen, means, variances, 0, bool(np.mean(model.dense_share) > 0.5))
