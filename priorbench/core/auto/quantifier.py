"""AutoQuantifier: likelihoods blended on validation data, then the posterior median of a bag's prevalence."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from priorbench.common.wording import name_classes
from priorbench.core.auto.blend import Blend
from priorbench.core.auto.groups import group_codes, ties_stay_in_groups
from priorbench.core.auto.order import shows_order
from priorbench.core.auto.posterior import Mixture, PrevalencePosterior
from priorbench.core.order import are_numbers
from priorbench.core.quantifiers.copies import Instances, count_repeats, mean_copies, posterior_codes
from priorbench.core.quantifiers.inputs import Posteriors
from priorbench.core.quantifiers.intervals import unseen_variances
from priorbench.core.quantifiers.ordered import Ordered
from priorbench.core.quantifiers.variants import SoftQuantifier
from priorbench.core.traits import Traits
from priorbench.errors import InputError

_LARGEST_HEDGE = 0.5
_DOUBTED_GAP = 0.3  # the blend learns from the folds' classifiers, so this part of its correction may be wrong
_REACH = 1.5  # in margins
_REACH_OF_MANY = 2.5  # towards 1, where the pulls on several absent classes add up


class _Evidence(NamedTuple):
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

    traits = Traits(offers=("intervals", "shift_test"))

    # Defaults for the first release's pickles, which lack these attributes.
    _hedge = 0.0
    _ties_are_copies = False
    uses_order_ = False
    _groups = None  # set only during a fit

    classifier: Any = None
    fit_classifier: bool = True
    val_split: Any = 5
    random_state: Any = None
    _: KW_ONLY
    order: Any = None

    def fit_posteriors(
        self, posteriors: ArrayLike, labels: ArrayLike, classes: Any = None, *, groups: Any = None, **more: Any
    ) -> Self:
        """Fit only the correction, on validation posteriors. `predict` then takes posteriors in place of features.

        Parameters
        ----------
        posteriors : array-like of shape (n_rows, n_classes)
            The posteriors of rows that their classifier was not trained on.
        labels : array-like of shape (n_rows,)
            The labels of those rows.
        classes : array-like of shape (n_classes,) or None, default=None
            The class of each column. None means the sorted labels.
        groups : array-like of shape (n_rows,) or None, default=None
            Each row's group, such as its patient, if new rows come from other groups. The blend is then judged on
            groups that it has not seen, and rows that are alike within a group count for less.
        **more
            `features`, the features of those rows, which only the shift test uses.
        """
        self._groups = None if groups is None else group_codes(groups, len(np.atleast_1d(labels)))
        try:
            return super().fit_posteriors(posteriors, labels, classes, **more)
        finally:
            del self._groups

    def _fit_correction(self, validation: Posteriors, labels: np.ndarray) -> None:
        if len(self._classes) < 2:
            raise InputError(
                f"AutoQuantifier needs two classes or more, but has {name_classes(self._classes.tolist())}"
            )
        absent = self._absent_classes(labels)
        if absent:
            raise InputError(f"AutoQuantifier needs validation rows of every class; add some of {name_classes(absent)}")
        source = self._label_prevalence if self._label_prevalence.all() else np.bincount(labels) / len(labels)
        ranks = self._ranks()
        self.uses_order_ = ranks is not None and shows_order(validation.posteriors, labels, ranks)
        instances = Instances.of_outputs(validation.posteriors, labels, len(source))
        # A row that is left out of a model must not stay in it as a copy.
        distinct = np.sort(np.unique(instances.codes * len(source) + labels, return_index=True)[1])
        rows = distinct if len(distinct) < len(labels) else slice(None)
        groups = None if self._groups is None else self._groups[rows]
        ranks = ranks if self.uses_order_ else None
        self._blend = Blend(validation.posteriors[rows], labels[rows], source, self._generator(), ranks, groups)
        self._posterior = PrevalencePosterior(self._blend.class_sizes, source)
        # With two classes the blend has little to learn, and its errors are smaller than the classifier's bias.
        largest_hedge = _LARGEST_HEDGE if len(source) > 2 else 0.0
        self._hedge = largest_hedge * round(self._blend.second_opinion, 1)  # 0 saves half of the work
        self._ties_are_copies = instances.by_value or ties_stay_in_groups(validation.posteriors, self._groups)
        self.weights_ = self._blend.weights
        used = sorted((name for name, weight in self.weights_.items() if weight), key=lambda name: -self.weights_[name])
        self.choice_ = " + ".join(f"{self.weights_[name]:.2g} {name}" for name in used) or "the prior alone"
        self.choice_ += ", with the classes in order" * self.uses_order_

    def _ranks(self) -> np.ndarray | None:
        order = self._declared_order
        if order is False or (order is None and not are_numbers(self._classes)):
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

    def _prepare(self, pool: Posteriors) -> _Evidence:
        return _Evidence(
            self._blend.likelihoods(pool.posteriors),
            self._blend.plain_likelihoods(pool.posteriors) if self._hedge else None,
            posterior_codes(pool.posteriors) if self._ties_are_copies else None,
        )

    def _estimate(self, state: _Evidence, bags: np.ndarray) -> np.ndarray:
        discounts = self._discounts(state, bags)
        mixture = self._posterior.mixture(state.blended, bags, discounts)
        gap = self._gap(mixture, state, bags, discounts)
        return _shares(self._counts(mixture) + self._hedging(mixture, gap))

    def _bounds(
        self, state: _Evidence, bags: np.ndarray, class_sizes: np.ndarray, repeats: np.ndarray, z: float
    ) -> np.ndarray:
        """Take the margin from the posterior. A rehearsal ignores the prior, and is far wider on weak evidence."""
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

    def _repeats(self, predictions: Any, bags: np.ndarray) -> np.ndarray:
        if self._ties_are_copies:
            return count_repeats(bags, lambda rows: posterior_codes(np.asarray(predictions)[rows]))
        return super()._repeats(predictions, bags)

    def _discounts(self, state: _Evidence, bags: np.ndarray) -> np.ndarray:
        copies = np.ones(len(bags)) if state.instances is None else mean_copies(state.instances, bags)
        return self._posterior.discounts(bags.shape[1], copies)

    def _gap(self, mixture: Mixture, state: _Evidence, bags: np.ndarray, discounts: np.ndarray) -> np.ndarray:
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
