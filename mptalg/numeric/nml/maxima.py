"""Maximised likelihoods for C_NML, with what fits that did not converge may have left out."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from mptalg.core.arrays import Floats
from mptalg.numeric.fit.optimum import Likelihood, Search

# A fit that did not converge is tried again with this many times the starts.
_RETRY = 4


class Maxima(NamedTuple):
    kernel: Floats
    theta: Floats
    shortfall: Floats
    """How far each kernel may be below the maximum, judged by what the retries gained."""


def maxima(likelihood: Likelihood, counts: Floats, effort: float = 1.0) -> Maxima:
    best = likelihood.maximise(counts, Search(effort))
    shortfall = np.zeros(len(counts))
    if len(rows := np.flatnonzero(~best.converged)):
        again = likelihood.maximise(counts[rows], Search(_RETRY * effort))
        gain = np.maximum(again.kernel - best.kernel[rows], 0)
        best.kernel[rows] += gain
        best.theta[rows[gain > 0]] = again.theta[gain > 0]
        # One imagined gain of a nat keeps the doubt above 0 where no retry gained.
        typical = (gain.sum() + 1) / (len(rows) + 1)
        left = rows[~again.converged]
        shortfall[left] = (likelihood.saturated(counts[left]) - best.kernel[left]).clip(0, typical)
    return Maxima(best.kernel, best.theta, shortfall)
