"""The terms of a log-likelihood, in forms that keep their precision at any count."""

from __future__ import annotations

import math

import numpy as np

from mptalg.core.arrays import Floats

# Below this relative difference, four terms of the divergence's series beat its closed form.
_SERIES = 1e-3
# From here on, Stirling's series to 1/x is exact to rounding, and ln Γ no longer is.
_STIRLING = 1e4
# A table of ln k! pays if it has no more entries than this, plus two for each value asked for.
_SMALL_TABLE = 2000


def x_log_y(x: Floats, y: Floats) -> Floats:
    """x ln y, with 0 ln 0 = 0."""
    with np.errstate(divide="ignore"):
        return x * np.log(np.where(x > 0, y, 1.0))


def divergence(counts: Floats, expected: Floats) -> Floats:
    """n ln(n/e) − n + e. It sums to G²/2, and no term is negative, so nothing cancels."""
    with np.errstate(divide="ignore", invalid="ignore"):
        r = expected / counts - 1
        series = r * r * (1 / 2 - r * (1 / 3 - r * (1 / 4 - r / 5)))
        each = np.where(np.abs(r) < _SERIES, series, r - np.log(expected / counts))
        return np.where(counts > 0, counts * each, expected)


def log_factorial(x: Floats) -> Floats:
    """ln Γ(x + 1). A table for whole numbers spares the import of SciPy, and is faster."""
    most = x.max(initial=0)
    if most <= 2 * x.size + _SMALL_TABLE and ((whole := x.astype(np.intp)) == x).all():
        table: Floats = np.array([math.lgamma(k + 1) for k in range(int(most) + 1)])
        return table[whole]
    return np.vectorize(math.lgamma, otypes=[float])(x + 1)  # type: ignore[no-any-return]


def stirling_remainder(x: Floats) -> Floats:
    """ln x! − (x ln x − x)."""
    small, large = np.where(x < _STIRLING, x, 0), np.maximum(x, _STIRLING)
    direct = log_factorial(small) - x_log_y(small, small) + small
    return np.where(x < _STIRLING, direct, np.log(2 * math.pi * large) / 2 + 1 / (12 * large))
