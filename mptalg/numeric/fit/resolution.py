"""How finely the likelihood of each data set is judged.

A small tree beside a huge one is as informative as alone, so the total is no scale for thresholds.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from mptalg.core.arrays import Floats

LARGE_SAMPLE = 1e5
"""Above this many observations, Σ n ln p is rounded by more than the tolerance of a fit."""

# The scale is the total, but at most this many times the rarest count.
_RAREST = 1e4
# A climb ends within this of its optimum, for each observation of the scale.
_PRECISION = 1e-13
# The rounding of the gradient allows no less than this, for each observation of the total.
_FINEST = 1e-22
# Keeps a data set without observations from dividing by 0.
_LEAST_SCALE = 1e-100


class Resolution(NamedTuple):
    scale: Floats
    """The number of observations that the weakest information may rest on."""
    tolerance: Floats
    """How far a fit's log-likelihood may be below its optimum."""


def resolution_of(counts: Floats) -> Resolution:
    total = counts.sum(axis=1)
    rarest = np.where(counts > 0, counts, np.inf).min(axis=1, initial=np.inf)
    scale = np.minimum(total, _RAREST * rarest) + _LEAST_SCALE
    # One unit of log-likelihood means the same at any size, so the tolerance stops growing. And a
    # miss of τ in a huge tree adds √(τ N) to the curvature, which must stay far below the scale.
    tolerance = _PRECISION * np.minimum(scale, LARGE_SAMPLE) * scale / (total + _LEAST_SCALE)
    return Resolution(scale, np.maximum(tolerance, _FINEST * total))
