"""Recalibration of posteriors by scaling their logarithms (Guo et al. 2017; Alexandari et al. 2020)."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

# Whether each class has a scale of its own, and whether it has a bias.
_FORMS = {"ts": (False, False), "bcts": (False, True), "nbvs": (True, False), "vs": (True, True)}
CALIBRATIONS = tuple(_FORMS)
_MAX_ITERATIONS = 2000
_SMALLEST = float(np.finfo(np.float64).smallest_subnormal)


class CalibrationError(ValueError, RuntimeError):
    """A calibration that could not be fitted. It is also a RuntimeError, which is what QuaPy raises."""


@dataclass(frozen=True, eq=False)
class Calibration:
    """softmax(scales · z + biases), where z is a row's log-posteriors less their mean, and a zero counts as `zero`."""

    scales: np.ndarray
    biases: np.ndarray
    zero: float

    def __call__(self, posteriors: np.ndarray) -> np.ndarray:
        logits = centred_logs(posteriors, self.zero)
        logits *= self.scales
        logits += self.biases
        logits -= logits.max(axis=1, keepdims=True)
        np.exp(logits, out=logits)
        logits /= logits.sum(axis=1, keepdims=True)
        return logits


def centred_logs(posteriors: np.ndarray, zero: float) -> np.ndarray:
    """Each row's logarithms less their mean, with `zero`, or half the row's least value if lower, for exact zeros."""
    posteriors = np.ascontiguousarray(posteriors, dtype=np.float64)
    if not posteriors.all():
        least = np.where(posteriors > 0, posteriors, 1.0).min(axis=1, keepdims=True)
        posteriors = np.where(posteriors > 0, posteriors, np.clip(least / 2, _SMALLEST, zero))
    logs = np.log(posteriors)
    logs -= logs.mean(axis=1, keepdims=True)
    return logs


def zero_stand_in(posteriors: np.ndarray) -> float:
    """Return the value that replaces a posterior of 0: half the smallest positive one.

    A zero only means that the value is below the classifier's resolution. With a fixed tiny floor, the few rows that
    give zero to their true class would decide the whole fit.
    """
    return max(float(posteriors[posteriors > 0].min()) / 2, _SMALLEST)


def fit_calibration(method: str, posteriors: np.ndarray, labels: np.ndarray) -> Calibration:
    """Minimise the log-loss of valid `posteriors`. `labels` are column numbers; `method` is one of CALIBRATIONS."""
    zero = zero_stand_in(posteriors)
    logs = np.ascontiguousarray(centred_logs(posteriors, zero).T)  # class-major: sums over classes are then vector sums
    n_classes = len(logs)
    # Starting from small scales keeps the loss curved even where the classifier is wildly overconfident.
    cautious = np.full(n_classes, 1 / max(1.0, float(np.abs(logs).mean())))
    scales, biases = _descend(logs, labels, cautious, *_FORMS["ts"])
    if method != "ts":
        scales, biases = _descend(logs, labels, scales, *_FORMS[method])
    return Calibration(scales, biases, zero)


def _preconditioner(logs: np.ndarray, fitted: np.ndarray, own_scales: bool, biased: bool) -> tuple[np.ndarray, ...]:
    """Return the pivot on which each class is centred, and 1 / √curvature of the loss for each scale and bias."""
    n_classes, n_rows = logs.shape
    variances = fitted * (1 - fitted) + 1e-6
    # A class's scale and bias are strongly correlated, unless its log-posteriors are centred on this pivot.
    pivots = np.zeros(n_classes)
    if own_scales and biased:
        pivots = (variances * logs).sum(axis=1) / variances.sum(axis=1)
    if own_scales:
        curvatures = (variances * (logs - pivots[:, None]) ** 2).mean(axis=1)
    else:
        expected_logs = (fitted * logs).sum(axis=0)
        curvatures = (fitted * (logs - expected_logs) ** 2).sum(keepdims=True)[0] / n_rows
    if biased:
        curvatures = np.concatenate([curvatures, variances.mean(axis=1)])
    return pivots, 1 / np.sqrt(curvatures + 1e-6)


def _descend(
    logs: np.ndarray, labels: np.ndarray, start: np.ndarray, own_scales: bool, biased: bool
) -> tuple[np.ndarray, np.ndarray]:
    """L-BFGS on mean(logsumexp(a·z + b) − (a·z + b)[label]), from the scales a = `start` and the biases b = 0."""
    n_classes, n_rows = logs.shape
    n_scales = n_classes if own_scales else 1
    shares = np.bincount(labels, minlength=n_classes) / n_rows
    true_logs = np.bincount(labels, logs[labels, np.arange(n_rows)], n_classes) / n_rows
    fitted = np.empty_like(logs)

    def predict(scales: np.ndarray, biases: np.ndarray) -> float:
        """Fill `fitted` with the calibrated posteriors and return their log-loss."""
        np.multiply(logs, scales[:, None], out=fitted)
        np.add(fitted, biases[:, None], out=fitted)
        peaks = fitted.max(axis=0)
        np.subtract(fitted, peaks, out=fitted)
        np.maximum(fitted, -600.0, out=fitted)
        np.exp(fitted, out=fitted)
        totals = fitted.sum(axis=0)
        np.multiply(fitted, 1 / totals, out=fitted)
        return (peaks + np.log(totals)).mean() - scales @ true_logs - biases @ shares

    predict(start, np.zeros(n_classes))
    pivots, units = _preconditioner(logs, fitted, own_scales, biased)

    def unpack(point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        moves = point * units
        biases = moves[n_scales:] - pivots * moves[:n_scales] if biased else np.zeros(n_classes)
        return np.maximum(start + moves[:n_scales], 0.0), biases

    def loss_and_gradient(point: np.ndarray) -> tuple[float, np.ndarray]:
        loss = predict(*unpack(point))
        by_bias = fitted.mean(axis=1) - shares
        by_scale = np.einsum("kn,kn->k", fitted, logs) / n_rows - true_logs - pivots * by_bias
        gradient = by_scale if own_scales else by_scale.sum(keepdims=True)
        if biased:
            gradient = np.concatenate([gradient, by_bias])
        return loss, gradient * units

    bounds = [(-start[k] / units[k] if k < n_scales else None, None) for k in range(len(units))]
    options = {"maxiter": _MAX_ITERATIONS, "ftol": 1e-11, "gtol": 1e-6, "maxcor": 20}
    result = minimize(
        loss_and_gradient, np.zeros(len(units)), jac=True, method="L-BFGS-B", bounds=bounds, options=options
    )
    if result.nit >= _MAX_ITERATIONS or not np.isfinite(result.fun):
        raise CalibrationError(
            f"the calibration did not converge ({result.message}); try calib='ts' or more validation rows"
        )
    return unpack(result.x)
