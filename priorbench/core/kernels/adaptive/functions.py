"""Elementary functions in float64 arithmetic alone, so that a loop over rows vectorises. The C library's do not."""

import math

import numpy as np
from scipy.special import erfcx

from priorbench.core.kernels.runtime.jit import kernel

_LEAST_EXPONENT = -40.0
_EXP_SERIES = tuple(1.0 / math.factorial(k) for k in range(12, -1, -1))
_ARTANH_SERIES = tuple(2.0 / k for k in range(23, 0, -2))
# Mills's ratio at z is smooth in t = 4 / (4 + z). Beyond z = 9 the density that it multiplies is below 1e-17.
_MILLS_SERIES = tuple(
    np.polynomial.Chebyshev.interpolate(lambda t: np.sqrt(np.pi / 2) * erfcx((4 / t - 4) / np.sqrt(2)), 13, (0.3, 1))
    .convert(kind=np.polynomial.Polynomial)
    .coef[::-1]
    .tolist()
)


@kernel(fastmath=True, inline=True)
def _polynomial(coefficients: tuple, x: float) -> float:
    value = 0.0
    for coefficient in coefficients:
        value = value * x + coefficient
    return value


@kernel(fastmath=True, inline=True)
def decay(x: float) -> float:
    """exp(−x) for x ≥ 0, within 1e-10 relative. It stays at exp(−40) from there on."""
    value = _polynomial(_EXP_SERIES, max(-x, _LEAST_EXPONENT) / 64.0)
    for _ in range(6):
        value *= value
    return value


@kernel(fastmath=True, inline=True)
def logistic(x: float) -> tuple[float, float]:
    """sigmoid(−x) and −log sigmoid(x): the misfit and the loss of a margin."""
    small = decay(abs(x))
    u = small / (2.0 + small)  # log(1 + small) = 2 artanh(u)
    return (small if x > 0.0 else 1.0) / (1.0 + small), max(-x, 0.0) + u * _polynomial(_ARTANH_SERIES, u * u)


@kernel(fastmath=True, inline=True)
def normal(z: float) -> tuple[float, float]:
    """The standard normal distribution's mass above z, and its density there."""
    density = decay(0.5 * z * z) / math.sqrt(2.0 * math.pi)
    tail = density * _polynomial(_MILLS_SERIES, 4.0 / (4.0 + min(abs(z), 9.0)))
    return (tail if z > 0.0 else 1.0 - tail), density
