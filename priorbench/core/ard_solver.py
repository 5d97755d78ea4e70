"""The optimisation loop of ARDClassifier."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, log_expit

WINDOW = 50


class Settings(NamedTuple):
    alpha_init: float
    ridge: float
    n_draws: int
    learning_rate: float
    max_iter: int
    tol: float
    verbose: bool


class Posterior(NamedTuple):
    """One class against the rest. The intercept comes first."""

    mean: np.ndarray
    variance: np.ndarray
    precision: np.ndarray
    elbo: np.ndarray
    converged: bool


def fit_posteriors(
    X: Any, labels: np.ndarray, positives: Sequence[int], settings: Settings, seed: Any
) -> list[Posterior]:
    X = X.astype(np.float64)
    legacy = not isinstance(seed, np.random.RandomState | np.random.Generator)
    return [_fit(X, labels == k, settings, np.random.RandomState(seed) if legacy else seed) for k in positives]


def _fit(X: Any, y: np.ndarray, settings: Settings, rng: Any) -> Posterior:
    size = X.shape[1] + 1
    mean, log_variance = parameters = np.array([0.01 * rng.standard_normal(size), np.full(size, -2.3)])
    alpha = np.r_[1e-6, np.full(size - 1, settings.alpha_init)]
    first, second = np.zeros((2, 2, size))
    elbo, converged = [], False
    for t in range(settings.max_iter):
        noise = rng.standard_normal((settings.n_draws, size)) * np.exp(log_variance / 2)
        w = mean + noise
        residual = y[:, None] - expit(X @ w[:, 1:].T + w[:, 0])
        g = np.column_stack([residual.sum(axis=0), (X.T @ residual).T])
        ascent = np.array(
            [
                g.mean(0) - (alpha + 2 * settings.ridge) * mean,
                ((g * noise).mean(0) - alpha * np.exp(log_variance) + 1) / 2,
            ]
        )
        first, second = 0.9 * first + 0.1 * ascent, 0.999 * second + 0.001 * ascent**2
        parameters += (
            settings.learning_rate * first / (1 - 0.9 ** (t + 1)) / (np.sqrt(second / (1 - 0.999 ** (t + 1))) + 1e-8)
        )
        np.maximum(log_variance, -10, out=log_variance)
        moment = mean**2 + np.exp(log_variance)
        if t % 10 == 0:
            alpha[1:] = np.clip(1 / (moment[1:] + 1e-10), 1e-10, 1e10)
        w = mean + rng.standard_normal((settings.n_draws, size)) * np.exp(log_variance / 2)
        fit = log_expit((2.0 * y[:, None] - 1) * (X @ w[:, 1:].T + w[:, 0])).sum() / settings.n_draws
        elbo.append(fit - (alpha * moment - np.log(alpha) - log_variance - 1).sum() / 2 - settings.ridge * mean @ mean)
        if settings.tol and (t + 1) % WINDOW == 0 and t >= WINDOW:
            before, now = np.reshape(elbo[-2 * WINDOW :], (2, WINDOW)).mean(axis=1)
            if converged := now - before < settings.tol * WINDOW * abs(now):
                break
    return Posterior(mean, np.exp(log_variance), alpha, np.array(elbo), converged)
