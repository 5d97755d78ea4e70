"""The evidence for each feature as the next one in a small logistic regression.

The regression holds the intercept, the covariates and some features, whose weights are N(0, u); u is the `slab`. In the
likelihood's quadratic model, a further feature has the `precision` A and the `pull` B that the others leave to it:

    log Bayes factor = ½ B² / (A + 1/u) − ½ log(1 + uA)

That is accurate for a weak feature. The strong ones are fitted one by one, and get Laplace's approximation.

Rows of one unit make B vary more than A says, by a design effect that differs between features: a marker of the group
has a large one, and a feature that varies freely within groups has none. A and B are divided by it. A few large groups
that hold both classes also get random intercepts, so that a feature is judged by the contrasts within them.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from priorbench.core.classifiers.adaptive.gaussian import inverse_root
from priorbench.core.classifiers.adaptive.problem import COVARIATE_VARIANCE
from priorbench.core.classifiers.adaptive.rows import Rows
from priorbench.core.kernels.adaptive.columns import cross_products, unit_squares
from priorbench.core.kernels.adaptive.laplace import fit_each, surprises

Features = tuple[int, ...]

_FLAT = 1e-6  # the intercept's prior precision
_WITHIN_REACH = 9.0  # a feature is fitted if its log Bayes factor is this near to the best one's
_STRONG = 4.0  # and if its squared score is above this
_FITTING_WORK = 3e5  # rows × columns × features, which bounds how many are fitted
_FEWEST_FITTED = 8
_MOST_INTERCEPTS = 64
_MOST_LEVELS = 24
_LARGE_GROUP = 8  # rows


class Candidates(NamedTuple):
    """For each feature: its log Bayes factor, and the mean and variance of its weight if it joined."""

    log_factors: np.ndarray
    means: np.ndarray
    variances: np.ndarray


@dataclass(frozen=True)
class Fit:
    """The posterior mode of the regression on the fixed columns and on `features`, in that order."""

    features: Features
    columns: np.ndarray
    coef: np.ndarray
    log_evidence: float
    residuals: np.ndarray
    curvatures: np.ndarray


class Regressions:
    """Regressions of one class against the rest. `design` has the features, without the covariates."""

    def __init__(self, rows: Rows, n_covariates: int, positive: int) -> None:
        self.design = rows.design.take(slice(n_covariates, None))
        self._whole = rows.design
        self.signs = np.where(rows.labels == positive, 1.0, -1.0)
        self.units = rows.units
        self.n_covariates = n_covariates
        self.slab = 1.0
        self.guesses = np.zeros(self.design.n_columns)
        groups, variance = _random_intercepts(rows.units, self.signs)
        covariates = rows.design.take(slice(n_covariates)).unpacked()
        covariates = np.vstack([covariates, *map(_inner_levels, covariates)])
        self.fixed = np.vstack([np.ones(len(self.signs)), covariates, groups])
        self.fixed_priors = np.repeat([_FLAT, 1 / COVARIATE_VARIANCE, 1 / variance], [1, len(covariates), len(groups)])
        self.weights = rows.evidence if len(groups) else rows.evidence * rows.worth
        # The design effects if a unit's residuals were independent, and if they were equal.
        self._alone = self._together = np.ones(rows.design.n_columns)
        self._is_plain = rows.units is None and not np.ptp(self.weights)
        if not self._is_plain:
            squares = rows.design.moments(self.weights)[1]
            self._alone = self._unit_squares(np.arange(len(self.signs))) / squares
            self._together = self._alone if rows.units is None else self._unit_squares(rows.units) / squares

    def _unit_squares(self, units: np.ndarray) -> np.ndarray:
        return unit_squares(*self._whole.arrays, self.weights, units, np.bincount(units, self.weights))

    def priors(self, n_features: int) -> np.ndarray:
        return np.append(self.fixed_priors, np.full(n_features, 1.0 / self.slab))

    def columns(self, features: Features | np.ndarray) -> np.ndarray:
        return self.design.take(np.array(features, dtype=np.intp)).unpacked()

    def fit(self, features: Features) -> Fit:
        """Fit these features, starting each from its last weight."""
        columns = np.vstack([self.fixed, self.columns(features)])
        coef = np.append(np.zeros(len(self.fixed)), self.guesses[list(features)])[None]
        coef[0, 0] = -np.mean(coef[0] @ columns)
        found = fit_each(columns, columns[-1:], self.signs, self.weights, self.priors(len(features)), coef)
        self.guesses[list(features)] = coef[0, len(self.fixed) :]
        misfits = expit(-self.signs * (coef[0] @ columns))
        curvatures = self.weights * misfits * (1.0 - misfits)
        return Fit(features, columns, coef[0], found[0, 0], self.signs * misfits, curvatures)

    def design_effects(self, residuals: np.ndarray) -> np.ndarray:
        """The variance of each column's pull over its precision, given these residuals' correlation within units."""
        if self.units is None:
            return self._alone
        squares = np.bincount(self.units, residuals**2)
        products = (np.bincount(self.units, residuals) ** 2 - squares).sum()
        correlation = np.clip(products / max((np.bincount(self.units) - 1) @ squares, 1e-300), 0.0, 1.0)
        # A feature whose units have equal means has no pull either, and must not seem to be known exactly.
        return np.maximum(self._alone + correlation * (self._together - self._alone), self._alone)

    def candidates(self, precisions: np.ndarray, pulls: np.ndarray, effects: np.ndarray | float) -> Candidates:
        shrinkage = 1.0 + precisions * (self.slab / effects)
        variances = self.slab / shrinkage
        means = pulls / effects * variances
        return Candidates(0.5 * (means * means / variances - np.log(shrinkage)), means, variances)

    def posterior(self, features: Features) -> tuple[np.ndarray, np.ndarray]:
        """The means and variances of the covariates' weights, and then of these features'."""
        fit = self.fit(features)
        root = inverse_root((fit.columns * fit.curvatures) @ fit.columns.T + np.diag(self.priors(len(features))))
        own = np.r_[1 : 1 + self.n_covariates, len(self.fixed) : len(fit.coef)]
        columns = [*range(self.n_covariates), *(self.n_covariates + j for j in features)]
        return fit.coef[own], (root**2).sum(axis=0)[own] * self.design_effects(fit.residuals)[columns]

    def covariate_gain(self) -> float:
        """The log-loss that the fixed columns save by themselves."""
        shares = np.bincount(self.signs > 0, self.weights)
        return float(self.weights @ np.log1p(-np.abs(self.fit(()).residuals)) - shares @ np.log(shares / shares.sum()))

    def mean_effect(self) -> float:
        """The features' mean design effect, and at least 1."""
        return 1.0 if self._is_plain else max(float(self.design_effects(self.fit(()).residuals).mean()), 1.0)

    def gain(self, features: Features) -> float:
        """The log Bayes factor of these features together."""
        return (self.fit(features).log_evidence - self.fit(()).log_evidence) / self.mean_effect()

    def beside(self, features: Features) -> Candidates:
        """Every feature as the next one after these, with a fit for each that is strong."""
        fit = self.fit(features)
        quadratic = Quadratic(self, fit)
        precisions, pulls, overlaps = quadratic.leftovers()
        effects = quadratic.effects
        found = self.candidates(precisions, pulls, effects)
        found.log_factors[list(features)] = -np.inf
        is_near = found.log_factors > found.log_factors.max() - _WITHIN_REACH
        strong = np.flatnonzero(is_near & (pulls**2 > _STRONG * precisions * effects))
        most = max(int(_FITTING_WORK / (fit.columns.size + len(self.signs))), _FEWEST_FITTED)
        strong = strong[np.argsort(-found.log_factors[strong], kind="stable")[:most]]

        steps = self.candidates(precisions[strong], pulls[strong], 1.0).means
        coefs = np.column_stack([fit.coef - (overlaps[:, strong] * steps).T, steps])
        columns = np.vstack([fit.columns, self.signs])  # the last row is room for a candidate
        priors = self.priors(len(features) + 1)
        evidence, variances = fit_each(columns, self.columns(strong), self.signs, self.weights, priors, coefs)
        terms = np.maximum(1.0 / variances - 1.0 / self.slab, 0.0), coefs[:, -1] / variances
        beyond_quadratic = evidence - fit.log_evidence - self.candidates(*terms, 1.0).log_factors
        fitted = self.candidates(*terms, effects[strong])
        found.log_factors[strong] = fitted.log_factors + beyond_quadratic / effects[strong]
        found.means[strong] = fitted.means
        found.variances[strong] = fitted.variances
        return found


class Quadratic:
    """The likelihood's quadratic model at one fit. In it, features join and leave without a new fit."""

    def __init__(self, regressions: Regressions, fit: Fit) -> None:
        self.regressions = regressions
        self.features = fit.features
        self.effects = regressions.design_effects(fit.residuals)[regressions.n_covariates :]
        self._curvatures = fit.curvatures
        self._columns = fit.columns
        self._logits = fit.coef @ fit.columns
        self._targets = regressions.weights * fit.residuals + fit.curvatures * self._logits
        sums = cross_products(*regressions.design.arrays, np.vstack([fit.columns * fit.curvatures, self._targets]))
        self._products = sums[:-2]
        self._pulls, self._squares = sums[-2:]
        self._solve()

    def _solve(self) -> None:
        hessian = (self._columns * self._curvatures) @ self._columns.T
        root = inverse_root(hessian + np.diag(self.regressions.priors(len(self.features))))
        self.covariance = root.T @ root
        self.coef = self.covariance @ (self._columns @ self._targets)

    def move_to(self, features: Features) -> None:
        """Hold these features in place of the present ones."""
        n_fixed = len(self.regressions.fixed)
        new = tuple(j for j in features if j not in self.features)
        columns = self.regressions.columns(new)
        products = [self.regressions.design.transposed_times(column * self._curvatures) for column in columns]
        order = [*range(n_fixed), *(n_fixed + (self.features + new).index(j) for j in features)]
        self._columns = np.vstack([self._columns, columns])[order]
        self._products = np.vstack([self._products, *products])[order]
        self.features = features
        self._solve()

    def leftovers(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each feature's precision and pull beside the held columns, and its regression on those."""
        overlaps = self.covariance @ self._products
        precisions = np.maximum(self._squares - np.einsum("kj,kj->j", overlaps, self._products), 0.0)
        return precisions, self._pulls - self.coef @ self._products, overlaps

    def places(self) -> Candidates:
        """Every feature in the place of each held one, and in a last row beside them all."""
        precisions, pulls, overlaps = self.leftovers()
        held = slice(len(self.regressions.fixed), None)
        freed = overlaps[held] / np.diag(self.covariance)[held, None]
        found = self.regressions.candidates(
            np.vstack([precisions + freed * overlaps[held], precisions]),
            np.vstack([pulls + freed * self.coef[held, None], pulls]),
            self.effects,
        )
        # A held feature that nearly separates its rows has little curvature left, which hides how much it explains.
        likeness = freed * overlaps[held] / np.maximum(precisions + freed * overlaps[held], 1e-300)
        found.log_factors[:-1] += likeness * self._beyond_quadratic()[:, None] / self.effects
        features = list(self.features)
        own = found.log_factors[np.arange(len(features)), features]
        found.log_factors[:, features] = -np.inf
        found.log_factors[np.arange(len(features)), features] = own
        return found

    def _beyond_quadratic(self) -> np.ndarray:
        """For each held feature, what taking it out costs in log-likelihood beyond what the quadratic model says."""
        regressions = self.regressions
        held = slice(len(regressions.fixed), None)
        steps = self.covariance[held] * (self.coef[held] / np.diag(self.covariance)[held])[:, None]
        moves = -steps @ self._columns
        return surprises(regressions.signs, regressions.weights, self._logits, moves).clip(0.0)


def _inner_levels(covariate: np.ndarray) -> np.ndarray:
    """Indicators that give each of a covariate's few values an effect of its own. Batches are often just numbered."""
    levels = np.unique(covariate)
    is_coded = len(levels) <= min(_MOST_LEVELS, len(covariate) / _LARGE_GROUP)
    return covariate == (levels[1:-1] if is_coded else levels[:0])[:, None]


def _random_intercepts(units: np.ndarray | None, signs: np.ndarray) -> tuple[np.ndarray, float]:
    """Each group's indicator and the prior variance of its intercept, if the groups are few, large and mixed."""
    nothing = np.zeros((0, len(signs))), 1.0
    if units is None or not 1 <= units.max() < min(_MOST_INTERCEPTS, len(units) / _LARGE_GROUP):
        return nothing
    positives = np.bincount(units, signs > 0)
    negatives = np.bincount(units, signs < 0)
    if np.mean((positives * negatives > 0)[units]) < 0.5:
        return nothing
    # Twice the variance of the groups' log-odds, which the features' own effects flatten.
    variance = 2.0 * np.var(np.log((positives + 0.5) / (negatives + 0.5)), ddof=1) + 0.01
    return (units == np.arange(len(positives))[:, None]).astype(np.float64), float(variance)
