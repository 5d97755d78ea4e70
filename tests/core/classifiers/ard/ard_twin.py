"""ARD logistic regression as its definition reads, in float64 NumPy."""

from types import SimpleNamespace

import numpy as np
from scipy.special import expit, log_expit, logit


def make_problem(n_rows, n_features, seed=0, density=1.0, n_classes=2):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n_rows, n_features)) * (rng.random((n_rows, n_features)) < density)
    y = (
        2 * X[:, :3] @ rng.standard_normal((min(3, n_features), n_classes)) + rng.gumbel(size=(n_rows, n_classes))
    ).argmax(1)
    y[:n_classes] = range(n_classes)
    return X, y


def fit_twin(
    X, y, rng, max_iter, alpha_init=1.0, lambda_init=1.0, n_mc_samples=1, learning_rate=0.01, among_many=False
):
    X = np.column_stack([np.ones(len(X)), X])
    size = X.shape[1]
    mean, log_variance = parameters = np.array([0.01 * rng.randn(size), np.full(size, -2.3)])
    mean[0] += logit(np.mean(y)) if among_many else 0
    alpha = np.r_[1e-6, np.full(size - 1, alpha_init)]
    first = second = 0
    elbo = []
    for t in range(max_iter):
        noise = rng.randn(n_mc_samples, size) * np.exp(log_variance / 2)
        g = (y - expit((mean + noise) @ X.T)) @ X
        by_mean = g.mean(0) - (alpha + 2 * lambda_init) * mean
        by_log_variance = ((g * noise).mean(0) - alpha * np.exp(log_variance) + 1) / 2
        slope = np.array([by_mean, by_log_variance])
        first, second = 0.9 * first + 0.1 * slope, 0.999 * second + 0.001 * slope**2
        rate = np.clip(learning_rate * (10 - t // 50), learning_rate, max(learning_rate, 0.1))
        rate = rate if among_many else learning_rate
        parameters += rate * first / (1 - 0.9 ** (t + 1)) / (np.sqrt(second / (1 - 0.999 ** (t + 1))) + 1e-8)
        np.maximum(log_variance, -10, out=log_variance)
        moment = mean**2 + np.exp(log_variance)
        if t % 10 == 0:
            alpha[1:] = np.clip(1 / (moment[1:] + 1e-10), 1e-10, 1e10)
        weights = mean + rng.randn(n_mc_samples, size) * np.exp(log_variance / 2)
        log_likelihood = log_expit((2 * y - 1) * (weights @ X.T)).sum() / n_mc_samples
        divergence = (alpha * moment - np.log(alpha) - log_variance - 1).sum() / 2
        elbo.append(log_likelihood - divergence - lambda_init * mean @ mean)
    variance = np.exp(log_variance)
    return SimpleNamespace(
        coef_=mean[1:],
        intercept_=mean[0],
        coef_sigma2_=variance[1:],
        intercept_sigma2_=variance[0],
        alpha_=alpha[1:],
        elbo_history_=np.array(elbo),
    )


def assert_same_posterior(model, expected, tolerance=1e-4):
    for name in ("coef_", "intercept_"):
        np.testing.assert_allclose(getattr(model, name), getattr(expected, name), atol=tolerance, err_msg=name)
    for name in ("coef_sigma2_", "intercept_sigma2_", "alpha_", "elbo_history_"):
        np.testing.assert_allclose(getattr(model, name), getattr(expected, name), rtol=10 * tolerance, err_msg=name)


def assert_same_state(rng, expected):
    np.testing.assert_equal(rng.get_state(legacy=False), expected.get_state(legacy=False))
