"""Finds the signals behind a class, and which features could carry each (after Wang, Sarkar, Carbonetto and Stephens).

The model is sparse: k of the D features have a weight, and a further one has the prior odds (k + ½) / (D − k), or 1.
A signal is a place in the regression, which its most probable feature, the lead, holds. The search starts from the
sparse part's features, and swaps, drops and adds leads until none of those moves helps.

With the other leads held, every feature is put in a signal's place in turn. Its odds there, less the odds that it has
beside the lead anyway, are its odds of carrying that signal. Against them stand the odds 1 that the signal is none. A
credible set is the fewest features whose probabilities reach the level, so a doubtful signal has no set.

Signals that are too weak to be found are missing from that regression. Among correlated features they add up, and a
feature that resembles their sum outdoes each true one. So the odds are flattened by a power, from 1 down to ⅔, as the
lead's mean squared correlation with the other features (its LD score, in genetics) grows. Without that, a 95% set of
genes holds a true one 55% to 88% of the time. The power was set on signals planted in colon and prostate.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from scipy.special import expit

from priorbench.core.classifiers.adaptive.evidence import Candidates, Features, Quadratic, Regressions

_PRIOR_COUNT = 0.5
_MOST_FITTED_LEADS = 6  # with more, each is a small part of the logit, and the quadratic model serves
_MOST_LEADS = 200
_MOST_MOVES = 40
_MOST_TRIED = 20  # features, for a further lead
_NEAR_COPY = 0.95  # a correlation
_SIMILAR = 0.7  # likewise
_INFLATION = 14.0  # of the log odds, for each unit of mean squared correlation
_MOST_INFLATION = 0.5
_SIGN_SCORE = 2.326  # 99% of a normal distribution lies below
_INTERVAL_SCORE = 1.96
_LOGIT_NOISE = 0.346  # a Gaussian noise of variance v shrinks a logit by √(1 + 0.346 v)
_SURE = 0.95
_SURE_ODDS = np.log(_SURE / (1.0 - _SURE))
_SMALLEST_KEPT = 1e-9  # of a member's probability
_TIE = 1e-6  # in log odds


@dataclass(frozen=True)
class Signal:
    """The features that could carry one signal, the most probable first. The rest of 1 is that there is none."""

    members: np.ndarray
    probabilities: np.ndarray

    def credible_size(self, level: float) -> int:
        """How many members reach the level together, or 0 if all of them do not."""
        size = int(np.searchsorted(np.cumsum(self.probabilities), level)) + 1
        if size > len(self.members):
            return 0
        # Nothing tells equal columns apart, so they are in or out together.
        return int(np.sum(self.probabilities >= self.probabilities[size - 1] * (1.0 - _TIE)))


@dataclass(frozen=True)
class ClassSignals:
    """One class's signals. `means` and `variances` are of each weight, given that its feature is in the model."""

    signals: list[Signal]
    inclusion: np.ndarray
    selected: np.ndarray
    means: np.ndarray
    variances: np.ndarray
    leads: Features
    log_prior: float  # of the leads, and of all that could stand in their places


class _Search:
    """The candidates for each place of a model, where the place after the last is that of a further signal."""

    def __init__(self, regressions: Regressions, leads: Features) -> None:
        self.regressions = regressions
        self._beside: Callable[[Features], Candidates] = cache(regressions.beside)
        squares = regressions.design.moments(regressions.weights)[1]
        self.likeness: Callable[[int], np.ndarray] = cache(partial(_squared_correlations, regressions, squares))
        self._quadratic: Quadratic | None = None
        self._places: Candidates | None = None
        if len(leads) > _MOST_FITTED_LEADS:
            self.linearise(leads)

    def linearise(self, leads: Features) -> None:
        self._quadratic = Quadratic(self.regressions, self.regressions.fit(leads))
        self._places = self._quadratic.places()

    def candidates(self, leads: Features, place: int) -> Candidates:
        if len(leads) <= _MOST_FITTED_LEADS:
            return self._beside(tuple(sorted(leads[:place] + leads[place + 1 :])))
        if self._quadratic is None:
            self.linearise(leads)
        elif self._quadratic.features != leads:
            self._quadratic.move_to(leads)
            self._places = self._quadratic.places()
        assert self._places is not None
        return Candidates(*(values[place] for values in self._places))

    def log_odds(self, leads: Features, place: int) -> np.ndarray:
        n_others = len(leads) - (place < len(leads))
        prior = (n_others + _PRIOR_COUNT) / max(self.regressions.design.n_columns - n_others, 1)
        return self.candidates(leads, place).log_factors + np.log(min(prior, 1.0))

    def probabilities(self, leads: Features, place: int, power: float = 1.0) -> np.ndarray:
        """That each feature carries the signal in this place. The `power` leaves their sum as it is."""
        log_odds = self.log_odds(leads, place)
        top = max(log_odds.max(), 0.0)
        anyway = np.minimum(self.log_odds(leads, len(leads)), 0.0)
        odds = np.maximum(np.exp(log_odds - top) - np.exp(anyway - top), 0.0)
        flattened = odds**power
        return flattened / max(flattened.sum(), 1e-300) * odds.sum() / (odds.sum() + np.exp(-top))

    def _resembles(self, feature: int, others: Features) -> bool:
        """Two similar leads would split one signal, and neither half would seem to be needed."""
        return any(self.likeness(other)[feature] > _SIMILAR**2 for other in others)

    def moved(self, leads: Features) -> Features:
        """The leads after one swap, drop or addition that helps."""
        for place, lead in enumerate(leads):
            log_factors = self.candidates(leads, place).log_factors
            if log_factors.max() > log_factors[lead] + _TIE:
                return (*leads[:place], int(log_factors.argmax()), *leads[place + 1 :])
        own = np.array([self.log_odds(leads, place)[lead] for place, lead in enumerate(leads)])
        for place in np.argsort(own, kind="stable")[: np.sum(own < _SURE_ODDS)]:
            others = leads[:place] + leads[place + 1 :]
            if self._resembles(leads[place], others):
                return others
        # A lead with odds above 1 needs no help from its rivals.
        doubtful = np.flatnonzero(own < 0.0).tolist()
        chances = [self.probabilities(leads, place).sum() for place in doubtful]
        if chances and min(chances) < 0.5:
            place = doubtful[int(np.argmin(chances))]
            return leads[:place] + leads[place + 1 :]
        further = self.log_odds(leads, len(leads))
        if len(leads) < _MOST_LEADS and np.exp(further.clip(max=1.0)).sum() > 1.0:
            for j in np.argsort(-further, kind="stable")[: min(_MOST_TRIED, len(further) - len(leads))].tolist():
                if further[j] >= _SURE_ODDS or not self._resembles(j, leads):
                    more = (*leads, j)
                    return more if further[j] > 0.0 or self.probabilities(more, len(leads)).sum() > 0.5 else leads
        return leads

    def settled(self, leads: Features) -> Features:
        seen = {frozenset(leads)}
        for _ in range(_MOST_MOVES):
            moved = self.moved(leads)
            if frozenset(moved) in seen:
                break
            leads = moved
            seen.add(frozenset(leads))
        return leads


def find_signals(regressions: Regressions, guide: np.ndarray) -> ClassSignals:
    """Search from the features whose `guide`, the sparse part's probability of inclusion, is above a half."""
    likely = np.argsort(-guide.round(9), kind="stable")[: min(np.sum(guide > 0.5), _MOST_LEADS)]
    start = tuple(likely.tolist())
    if not len(guide):
        return ClassSignals([], guide, guide > 0, guide, guide, (), 0.0)
    start = _clear_start(regressions, start)
    search = _Search(regressions, start)
    leads = search.settled(start)
    if leads != start and len(leads) > _MOST_FITTED_LEADS:
        search.linearise(leads)

    _, means, variances = (values.copy() for values in search.candidates(leads, len(leads)))
    # As far as a feature only shares a lead's weight, it is no further signal.
    novelty = 1.0 - np.max([np.zeros(len(guide)), *map(search.likeness, leads)], axis=0).clip(max=1.0)
    best = expit(search.log_odds(leads, len(leads))) * novelty
    # Signals that were not found are noise in the logit, which shrinks the weights of those that were.
    stretch = 1.0 + _LOGIT_NOISE * best @ (means**2 + variances)
    excluded = 1.0 - best
    selected = best > 0.5
    signals = []
    log_prior = 0.0
    for place, lead in enumerate(leads):
        candidates = search.candidates(leads, place)
        likeness = search.likeness(lead)
        beyond_chance = (likeness.sum() - 1.0) / len(likeness) - 1.0 / len(regressions.signs)
        inflation = np.clip(_INFLATION * beyond_chance, 0.0, _MOST_INFLATION)
        probabilities = search.probabilities(leads, place, 1.0 / (1.0 + inflation))
        is_likeliest = probabilities > best
        means[is_likeliest] = candidates.means[is_likeliest]
        variances[is_likeliest] = candidates.variances[is_likeliest]
        best = np.maximum(best, probabilities)
        excluded *= 1.0 - probabilities
        members = np.flatnonzero(probabilities > _SMALLEST_KEPT)
        members = members[np.argsort(-probabilities[members], kind="stable")]
        signals.append(Signal(members, probabilities[members]))
        selected[lead] = probabilities[likeness > _NEAR_COPY**2].sum() > 0.5
        log_prior += np.log((place + _PRIOR_COUNT) / (len(best) - place) / max(probabilities[lead], 1.0 / len(best)))
    # When most features matter the prior alone includes the rest, so the data must also settle a weight's sign.
    selected &= (means**2 > max(_SIGN_SCORE**2, _INTERVAL_SCORE**2 * stretch) * variances) | (best > _SURE)
    means *= np.sqrt(stretch)
    variances *= stretch**2  # once for the scale, and once for that noise
    order = np.argsort([-search.candidates(leads, at).log_factors[j] for at, j in enumerate(leads)], kind="stable")
    return ClassSignals([signals[at] for at in order], 1.0 - excluded, selected, means, variances, leads, log_prior)


def _clear_start(regressions: Regressions, features: Features) -> Features:
    """Keep the features whose weights are clearly not 0, and set the slab from those and an imaginary one of size 1.

    Heavy or grouped rows can fill the sparse part with noise. Its small weights would make a slab that favours more.
    """
    if not features:
        return features
    weights, variances = (values[regressions.n_covariates :] for values in regressions.posterior(features))
    is_clear = weights**2 > _INTERVAL_SCORE**2 * variances
    regressions.slab = (weights[is_clear] @ weights[is_clear] + 1.0) / (is_clear.sum() + 1)
    return tuple(np.array(features)[is_clear].tolist())


def _squared_correlations(regressions: Regressions, squares: np.ndarray, feature: int) -> np.ndarray:
    """Of each feature with this one. `squares` are the features' weighted sums of squares."""
    weights = regressions.weights
    column = regressions.columns((feature,))[0]
    column -= np.average(column, weights=weights)
    return regressions.design.transposed_times(weights * column) ** 2 / (squares[feature] * squares)
