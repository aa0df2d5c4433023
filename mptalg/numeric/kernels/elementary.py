"""Elementary functions as plain arithmetic, because calls into libm stop vectorisation."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from mptalg.numeric.kernels.compiler import routine

_SQRT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
_LN2 = math.log(2)
_ATANH = tuple(2 / (2 * k + 1) for k in reversed(range(11)))
_EXPONENTIAL = tuple(1 / math.factorial(k) for k in reversed(range(11)))
_SINE = tuple(
    (-1) ** k * (math.pi / 2) ** (2 * k + 1) / math.factorial(2 * k + 1)
    for k in reversed(range(11))
)


@routine
def ln(x: float) -> float:
    """ln x for a normal positive x = 2^e m, from the series of ln m = 2 atanh((m−1)/(m+1))."""
    bits: Any = np.float64(x).view(np.int64)
    exponent = (bits - _SQRT_HALF_BITS) >> 52
    mantissa: Any = np.int64(bits - (exponent << 52)).view(np.float64)
    z = (mantissa - 1.0) / (mantissa + 1.0)
    return float(np.int32(exponent) * _LN2 + z * horner(_ATANH, z * z))


@routine
def exp(x: float) -> float:
    """e^x = 2^k (e^r)² for x between −700 and 0, from the series of e^r with |r| ≤ (ln 2)/4."""
    k = np.int32(x / _LN2 - 0.5)
    root = horner(_EXPONENTIAL, 0.5 * (x - k * _LN2))
    power: Any = np.int64((np.int64(k) + 1023) << 52).view(np.float64)
    return float(root * root * power)


@routine
def quarter_sine(t: float) -> float:
    """sin(πt/2) for t in [0, 1]."""
    return t * horner(_SINE, t * t)


@routine
def horner(c: tuple[float, ...], x: float) -> float:
    """The polynomial with these 11 coefficients, the highest first."""
    head = ((((c[0] * x + c[1]) * x + c[2]) * x + c[3]) * x + c[4]) * x + c[5]
    return ((((head * x + c[6]) * x + c[7]) * x + c[8]) * x + c[9]) * x + c[10]


@routine
def larger(x: float, y: float) -> float:
    """Unlike `max`, one vector instruction. It gives y if x is NaN."""
    return x if x > y else y


@routine
def smaller(x: float, y: float) -> float:
    return x if x < y else y
