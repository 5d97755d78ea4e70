"""The log-loss of a softmax, and its gradient with respect to the logits."""

import numpy as np

from priorbench.core.kernels.runtime.jit import kernel

_BLOCK = 256  # rows; their logits stay in the first-level cache between the passes


@kernel(fastmath=True, inline=True)
def _exp(x: float) -> float:
    """For x ≤ 0, within 1e-12 relative down to -40, and constant below. The C library's does not vectorise."""
    r = max(x, -40.0) / 64
    series = 1.0
    for term in range(13, 0, -1):
        series = 1.0 + series * (r * (1 / term))
    for _ in range(6):
        series *= series
    return series


@kernel(fastmath=True)
def loss_and_residuals(logits: np.ndarray, intercepts: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> float:
    """Return the weighted sum of the rows' log-losses, and overwrite `logits` with its gradient.

    `logits` is (classes, rows), without the intercepts. A single class has a rival whose logit is 0 and label is -1.
    """
    n_classes, n_rows = logits.shape
    top = np.empty(_BLOCK)
    total = np.empty(_BLOCK)
    loss = 0.0
    for start in range(0, n_rows, _BLOCK):
        size = min(_BLOCK, n_rows - start)
        for i in range(size):
            top[i] = 0.0 if n_classes == 1 else -1e300
        for k in range(n_classes):
            row = logits[k, start : start + size]
            intercept = intercepts[k]
            for i in range(size):
                row[i] += intercept
                top[i] = max(top[i], row[i])
        for i in range(size):
            label = labels[start + i]
            loss += weights[start + i] * (top[i] - (logits[label, start + i] if label >= 0 else 0.0))
        for i in range(size):
            total[i] = _exp(-top[i]) if n_classes == 1 else 0.0
        for k in range(n_classes):
            row = logits[k, start : start + size]
            for i in range(size):
                row[i] = _exp(row[i] - top[i])
                total[i] += row[i]
        for i in range(size):
            loss += weights[start + i] * np.log(total[i])
            total[i] = weights[start + i] / total[i]
        for k in range(n_classes):
            row = logits[k, start : start + size]
            for i in range(size):
                row[i] *= total[i]
        for i in range(start, start + size):
            if labels[i] >= 0:
                logits[labels[i], i] -= weights[i]
    return loss
