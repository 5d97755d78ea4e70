"""AutoQuantifier: likelihoods blended on validation data, then the posterior median of a bag's prevalence."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state

from priorbench.common.wording import name_classes
from priorbench.core.classifiers.order import are_numbers
from priorbench.core.quantifiers.base.ordered import Ordered
from priorbench.core.quantifiers.base.quantifier import Prepared
from priorbench.core.quantifiers.base.soft import SoftQuantifier
from priorbench.core.quantifiers.methods.auto.blend import Blend
from priorbench.core.quantifiers.methods.auto.order import shows_order
from priorbench.core.quantifiers.methods.auto.posterior import Mixture, PrevalencePosterior
from priorbench.core.quantifiers.uncertainty.evidence import evidence_of, tells_units
from priorbench.core.quantifiers.uncertainty.intervals import unseen_variances
from priorbench.core.sampling.equal_rows import posterior_codes
from priorbench.core.sampling.units import are_independent
from priorbench.core.sampling.worth import mean_copies
from priorbench.errors import InputError

_LARGEST_HEDGE = 0.5
_DOUBTED_GAP = 0.3  # the blend learns from the folds' classifiers, so this part of its correction may be wrong
_REACH = 1.5  # in margins
_REACH_OF_MANY = 2.5  # towards 1, where the pulls on several absent classes add up


class _Likelihoods(NamedTuple):
    """A pool's class likelihoods, by the blend and by the classifier alone, and numbers that copies of a row share."""

    blended: np.ndarray
    plain: np.ndarray | None
    instances: np.ndarray | None


@dataclass(eq=False, repr=False)
class AutoQuantifier(Ordered, SoftQuantifier):
    """A quantifier that adapts itself to the validation data, with nothing to tune.

    It learns class likelihoods as a blend of the classifier's posteriors and of models fitted to them, weighted by
    their leave-one-out log-loss. A bag's estimate is the posterior median of its prevalences, averaged over three
    Dirichlet priors.

    Parameters
    ----------
    classifier : estimator or None, default=None
        A scikit-learn classifier. None means QuaPy's default, logistic regression.
    fit_classifier : bool, default=True
        If False, `classifier` is already fitted, and the rows given to `fit` serve for validation.
    val_split : int, float, tuple, splitter, list or None, default=5
        The validation data: a number of folds, a fraction to hold out, a pair (X, y), a splitter or a list of folds.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the choice among validation rows, and the split when `val_split` is a fraction.
    order : sequence, False or None, default=None
        The classes, lowest first. None takes the order of an ordered Categorical, or of labels that are numbers, and
        False takes none. An order is used only if the validation rows confuse near classes more than distant ones.

    Attributes
    ----------
    weights_ : dict
        The weight of each model in the blend, by name.
    choice_ : str
        The blend in words.
    uses_order_ : bool
        Whether the validation rows bore out an order of the classes.
    """

    classifier: Any = None
    fit_classifier: bool = True
    val_split: Any = 5
    random_state: Any = None
    _: KW_ONLY
    order: Any = None

    def __setstate__(self, state: dict[str, Any]) -> None:
        is_fitted = "_blend" in state
        super().__setstate__(
            {"_hedge": 0.0, "_ties_are_copies": False, "uses_order_": False} | state if is_fitted else state
        )

    def fit_correction(self, validation: np.ndarray, labels: np.ndarray) -> None:
        if len(self.classes_) < 2:
            raise InputError(
                f"AutoQuantifier needs two classes or more, but has {name_classes(self.classes_.tolist())}"
            )
        absent = self.absent_classes(labels)
        if absent:
            raise InputError(f"AutoQuantifier needs validation rows of every class; add some of {name_classes(absent)}")
        source = self.label_prevalence_ if self.label_prevalence_.all() else np.bincount(labels) / len(labels)
        ranks = self._ranks()
        self.uses_order_ = ranks is not None and shows_order(validation, labels, ranks)
        units = self.validation_units_
        # A row that is left out of a model must not stay in it as a copy.
        copies = pd.factorize(units * len(labels) + posterior_codes(validation))[0]
        distinct = np.sort(np.unique(copies * len(source) + labels, return_index=True)[1])
        self._ties_are_copies = tells_units(validation, units)
        # Coarse outputs are also equal by chance within a group. To drop those would overweight the rare ones.
        are_copies = self._ties_are_copies or copies.max() + 1 == len(np.unique(units))
        rows = distinct if are_copies and len(distinct) < len(labels) else slice(None)
        groups = None if are_independent(units[rows]) else units[rows]
        ranks = ranks if self.uses_order_ else None
        self._blend = Blend(validation[rows], labels[rows], source, self._generator(), ranks, groups)
        self._posterior = PrevalencePosterior(self._blend.class_sizes, source)
        # With two classes the blend has little to learn, and its errors are smaller than the classifier's bias.
        largest_hedge = _LARGEST_HEDGE if len(source) > 2 else 0.0
        self._hedge = largest_hedge * round(self._blend.second_opinion, 1)  # 0 saves half of the work
        self.weights_ = self._blend.weights
        used = sorted((name for name, weight in self.weights_.items() if weight), key=lambda name: -self.weights_[name])
        self.choice_ = " + ".join(f"{self.weights_[name]:.2g} {name}" for name in used) or "the prior alone"
        self.choice_ += ", with the classes in order" * self.uses_order_

    def _ranks(self) -> np.ndarray | None:
        order = self._declared_order
        if order is False or (order is None and not are_numbers(self.classes_)):
            return None
        return self._ranked_columns().argsort()

    def _counts(self, mixture: Mixture) -> np.ndarray:
        """Ordered classes are judged by sums of shares. Those have medians near their means, though a share has not."""
        return mixture.average(mixture.counts) if self.uses_order_ else mixture.median_counts()

    def _generator(self) -> np.random.Generator:
        if isinstance(self.random_state, np.random.Generator):
            return self.random_state
        # The seed only picks among validation rows, so None need not make two fits differ.
        try:
            return np.random.default_rng(check_random_state(self.random_state or 0).randint(2**31 - 1))
        except ValueError as error:
            raise InputError(f"random_state must be None, a seed or a generator, not {self.random_state!r}") from error

    def prepare_pool(self, pool: np.ndarray) -> _Likelihoods:
        return _Likelihoods(
            self._blend.likelihoods(pool),
            self._blend.plain_likelihoods(pool) if self._hedge else None,
            posterior_codes(pool) if self._ties_are_copies else None,
        )

    def estimate_bags(self, state: _Likelihoods, bags: np.ndarray) -> np.ndarray:
        discounts = self._discounts(state, bags)
        mixture = self._posterior.mixture(state.blended, bags, discounts)
        gap = self._gap(mixture, state, bags, discounts)
        return _shares(self._counts(mixture) + self._hedging(mixture, gap))

    def bound_bags(self, prepared: Prepared, bags: np.ndarray, repeats: np.ndarray, z: float) -> np.ndarray:
        """Take the margin from the posterior. A rehearsal ignores the prior, and is far wider on weak evidence."""
        state = prepared.state
        class_sizes = evidence_of(self).class_sizes
        size = bags.shape[1]
        discounts = self._discounts(state, bags)
        mixture = self._posterior.mixture(state.blended, bags, discounts)
        gap = self._gap(mixture, state, bags, discounts)
        shift = self._hedging(mixture, gap)
        shares = _shares(self._counts(mixture) + shift)
        errors = self._posterior.squared_errors(mixture, state.blended, bags, discounts, repeats)
        errors += shift**2 + np.minimum((_DOUBTED_GAP * gap) ** 2, errors / 2)
        margins = z * np.sqrt(errors / size**2 + unseen_variances(shares, class_sizes, size, repeats.mean(axis=1)))
        # The priors pull an estimate away from 0 and 1, so a bound that comes near either is taken all the way.
        low = np.where(shares < _REACH * margins, 0, shares - margins)
        reach = np.interp(len(class_sizes), [2, 8], [_REACH, _REACH_OF_MANY])
        high = np.where(1 - shares < reach * margins, 1, shares + margins)
        return np.stack([low, high], axis=-1)

    def _discounts(self, state: _Likelihoods, bags: np.ndarray) -> np.ndarray:
        copies = np.ones(len(bags)) if state.instances is None else mean_copies(state.instances, bags)
        return self._posterior.discounts(bags.shape[1], copies)

    def _gap(self, mixture: Mixture, state: _Likelihoods, bags: np.ndarray, discounts: np.ndarray) -> np.ndarray:
        """Return the counts by the classifier alone, less those of the blend. It is 0 where there is no hedge."""
        counts = self._counts(mixture)
        if state.plain is None:
            return np.zeros_like(counts)
        return self._counts(self._posterior.mixture(state.plain, bags, discounts)) - counts

    def _hedging(self, mixture: Mixture, gap: np.ndarray) -> np.ndarray:
        """Return how far to move the blend's counts towards those of the classifier alone.

        The classifier's counts do not share the blend's learning errors. A gap that is larger than the blend's variance
        explains is put down to the classifier, and moves the counts little.
        """
        variance = mixture.variance_about(self._counts(mixture)).sum(axis=1, keepdims=True)
        return gap * self._hedge * variance / (variance + np.square(gap).sum(axis=1, keepdims=True))


def _shares(counts: np.ndarray) -> np.ndarray:
    return counts / counts.sum(axis=1, keepdims=True)
