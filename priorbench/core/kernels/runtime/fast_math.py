"""exp and log of whole vectors. The C library's take one number at a time."""

from priorbench.core.kernels.runtime.jit import kernel
from priorbench.core.kernels.runtime.simd import Vector, at_least, at_most, fma, ldexp, nearest_power

_LOG2_E = 1.4426950408889634
# log 2 in two parts; the first has so few bits that its whole multiples are exact.
_LOG_2_HIGH = 0.693359375
_LOG_2_LOW = 0.6931471805599453 - _LOG_2_HIGH
_ROUNDER = 1.5 * 2.0**23  # adding it leaves float32 no bits for a fraction


@kernel()
def exp(x: Vector) -> Vector:
    """Within 3e-7 relative. Arguments are clipped to ±80, so the result is never 0, subnormal or infinite."""
    x = at_least(at_most(x, 80.0), -80.0)
    power = fma(x, _LOG2_E, _ROUNDER) - _ROUNDER
    r = fma(power, -_LOG_2_LOW, fma(power, -_LOG_2_HIGH, x))
    series = fma(fma(fma(fma(r, 1 / 720, 1 / 120), r, 1 / 24), r, 1 / 6), r, 1 / 2)
    return ldexp(fma(fma(series, r, 1.0), r, 1.0), power)


@kernel()
def log(x: Vector) -> Vector:
    """Within 3e-7 relative, also near 1, for positive numbers in the normal range."""
    power = nearest_power(x)
    mantissa = ldexp(x, 0.0 - power)
    u = (mantissa - 1.0) / (mantissa + 1.0)  # log(mantissa) = 2 artanh(u)
    square = u * u
    series = fma(fma(fma(fma(square, 2 / 9, 2 / 7), square, 2 / 5), square, 2 / 3), square, 2.0)
    return fma(power, _LOG_2_HIGH, fma(power, _LOG_2_LOW, series * u))
