"""The stack's neural network. It is trained in float32 on one flat vector, which makes Adam's update cheap."""

from typing import Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator

_HIDDEN = 128
_ROWS_PER_BLOCK = 256  # so that the hidden units stay in the processor's cache
_LEARNING_RATE = 0.01
_NEGLIGIBLE = 1e-15  # smaller values would soon be subnormal, and those are a hundred times slower


class Network(BaseEstimator):
    """One hidden layer of rectified units under a softmax, with a standard normal prior on the weights."""

    def __init__(self, batch_size: int = 256, n_epochs: int = 30, random_state: int | None = None) -> None:
        self.batch_size = batch_size
        self.n_epochs = n_epochs
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        classes, labels = np.unique(y, return_inverse=True)
        rng = np.random.default_rng(self.random_state)
        shapes = [(_HIDDEN, X.shape[1] + 1), (len(classes), _HIDDEN + 1)]  # each unit's weights, then its bias
        parameters, gradient, decay, momentum, spread = np.zeros((5, sum(map(np.prod, shapes))), np.float32)
        self.layers_ = _as_layers(parameters, shapes)
        for layer, penalised in zip(self.layers_, _as_layers(decay, shapes), strict=True):
            layer[:] = rng.uniform(-1, 1, layer.shape) * np.sqrt(6 / (sum(layer.shape) - 1))
            penalised[:, :-1] = 1 / len(y)
        gradients = _as_layers(gradient, shapes)
        inputs = np.column_stack([X, np.ones(len(X))]).astype(np.float32)
        step = 0
        for _ in range(self.n_epochs):
            order = rng.permutation(len(y))
            for start in range(0, len(y), self.batch_size):
                batch = order[start : start + self.batch_size]
                back_propagate(self.layers_, inputs[batch], labels[batch], gradients)
                # A short last batch counts for as little as its rows, since it is the noisier.
                gradient /= self.batch_size
                gradient += decay * parameters
                step += 1
                momentum += 0.1 * (gradient - momentum)
                spread += 0.001 * (gradient * gradient - spread)
                rate = _LEARNING_RATE * (1 - 0.999**step) ** 0.5 / (1 - 0.9**step)
                parameters -= rate * momentum / (np.sqrt(spread) + 1e-8)
            for vector in (parameters, momentum):
                vector[np.abs(vector) < _NEGLIGIBLE] = 0
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        first, second = (layer.astype(np.float64) for layer in self.layers_)
        inputs = np.column_stack([X, np.ones(len(X))])
        logits = np.empty((len(second), len(X)))  # classes first, as in `back_propagate`
        for start in range(0, len(X), _ROWS_PER_BLOCK):
            block = slice(start, start + _ROWS_PER_BLOCK)
            hidden = first @ inputs[block].T
            logits[:, block] = second[:, :-1] @ np.maximum(hidden, 0, out=hidden)
        return softmax(logits + second[:, -1:], axis=0).T


def back_propagate(layers: list[np.ndarray], inputs: np.ndarray, labels: np.ndarray, out: list[np.ndarray]) -> None:
    """Write the gradient of the rows' summed log-loss to `out`. The last column of `inputs` is 1."""
    first, second = layers
    # Units come first, because NumPy is slow to reduce along a short last axis.
    hidden = np.empty((len(first) + 1, len(inputs)), inputs.dtype)
    np.matmul(first, inputs.T, out=hidden[:-1])
    hidden[-1] = 1
    is_active = hidden > 0
    hidden *= is_active
    errors = second @ hidden
    errors -= errors.max(axis=0)
    np.exp(np.maximum(errors, -30), out=errors)
    errors /= errors.sum(axis=0)
    errors[labels, np.arange(len(labels))] -= 1
    np.matmul(errors, hidden.T, out=out[1])
    blame = second.T @ errors
    blame *= is_active
    np.matmul(blame[:-1], inputs, out=out[0])


def _as_layers(vector: np.ndarray, shapes: list[tuple[int, int]]) -> list[np.ndarray]:
    parts = np.split(vector, [np.prod(shapes[0])])
    return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]
