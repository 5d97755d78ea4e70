"""The log-loss of a softmax, and its gradient with respect to the logits."""

import numpy as np

from priorbench.core.kernels.runtime.jit import kernel

_BLOCK = 256  # rows; their logits stay in the first-level cache between the passes


@kernel(fastmath=True, inline=True)
def _exp(x: float) -> float:
    """For x ≤ 0, within 1e-12 relative down to -40, and constant below. The C library's does not vectorise."""
    r = (x if x > -40.0 else -40.0) * (1 / 64)
    series = 1 / 3628800 + r * (1 / 39916800 + r * (1 / 479001600 + r * (1 / 6227020800)))
    series = 1 / 720 + r * (1 / 5040 + r * (1 / 40320 + r * (1 / 362880 + r * series)))
    series = 1.0 + r * (1.0 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * series)))))
    fourth = (series * series) * (series * series)
    sixteenth = (fourth * fourth) * (fourth * fourth)
    return (sixteenth * sixteenth) * (sixteenth * sixteenth)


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
                top[i] = row[i] if row[i] > top[i] else top[i]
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
