"""Whether a model can give exactly these probabilities, by least squares.

A likelihood cannot tell: it is quadratic in the miss and weighs a rare category by its rarity. Here
each category is measured on its own scale, and the miss is driven down to rounding. A broken bound
or order is one more residual, which is harmless, as only a miss of 0 matters.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from mptalg.core.arrays import Flags, Floats, Ints
from mptalg.numeric.fit.optimum import Likelihood

# A miss below this share of the scale is none. Near singular points, less takes very many steps.
RESOLUTION = 1e-10
# What sums of many branches can lose to rounding, as a share of their size.
_ROUNDING = 64 * np.finfo(float).eps
# Central differences are exact up to degree 2 in a parameter, so the step can be this long.
_DIFFERENCE_STEP = 1e-5
# The first steps may go uphill, as one along a narrow curved valley must.
_FREE_STEPS, _MOST_STEPS = 12, 120
# A search has ended if no step within the region's size promises this share of the squared miss.
_STATIONARY = 1e-5
# Searches whose misses are within this factor have found the same minimum.
_SAME_MISS = 1.01
# The damping follows the success of each step, faster up than down so that it cannot cycle.
_LOOSER, _TIGHTER = 1 / 2, 3


class Match(NamedTuple):
    """An entry for each distribution. One that is not `met` or `stationary` did not converge."""

    theta: Floats
    miss: Floats
    met: Flags
    stationary: Flags

    @property
    def agreement(self) -> float:
        """Of starts on one distribution, the share that converged to the least miss."""
        return float(np.mean(self.stationary & (self.miss <= _SAME_MISS * self.miss.min())))


class Matcher:
    """`scale` is a large miss in each category, and `least` the share of it to resolve."""

    def __init__(self, likelihood: Likelihood, scale: Floats, least: float) -> None:
        self._probabilities, self._scale, self._least = likelihood.probabilities, scale, least
        region = likelihood.region
        self._low, self._high, self._width = region.low, region.high, region.high - region.low
        unit = np.eye(len(region.low))
        lower, higher = region.edges.T
        widths = np.maximum(self._width[lower], self._width[higher])
        self._orders = (unit[lower] - unit[higher]) / widths[:, None]
        count = len(unit)
        rows = len(scale) + len(lower) + 2 * count
        self.step_cost = 2e3 + 0.5 * rows * count**2 + 6 * count * likelihood.model.size
        """Roughly the nanoseconds of one step for one distribution."""

    def match(self, p: Floats, start: Floats) -> Match:
        """Levenberg and Marquardt's method: each step minimises |r + J δ|² + (μ |r| |δ|)²."""
        theta, best = start.copy(), start.copy()
        miss, mu = np.full(len(p), np.inf), np.ones(len(p))
        met, stationary = np.zeros(len(p), dtype=np.bool_), np.zeros(len(p), dtype=np.bool_)
        rows: Ints = np.arange(len(p))
        for step in range(_MOST_STEPS):
            if step == _FREE_STEPS:
                theta = best.copy()
            r = self._residuals(p[rows], theta[rows])
            norm, slopes = np.linalg.norm(r, axis=1), self._slopes(theta[rows])
            record = norm <= miss[rows]
            best[rows[record]], miss[rows[record]] = theta[rows[record]], norm[record]
            met[rows] = norm <= self._least + self._rounding(p[rows], theta[rows], slopes)
            if not (unmet := ~met[rows]).any():
                break
            rows, record = rows[unmet], record[unmet]
            r, norm, slopes = r[unmet], norm[unmet], slopes[unmet]
            move, promise = _damped_step(slopes, r, norm)
            stationary[rows] = record & (promise < _STATIONARY * norm**2)
            if step >= _FREE_STEPS:
                move, promise = _damped_step(slopes, r, mu[rows] * norm)
                after = self._residuals(p[rows], theta[rows] + move * self._width)
                gain = norm**2 - (after**2).sum(axis=1)
                mu[rows] *= np.where(gain > promise / 4, _LOOSER, _TIGHTER)
                move[gain <= 0] = 0
            theta[rows] += move * self._width
            if not len(rows := rows[~stationary[rows]]):
                break
        return Match(best.clip(self._low, self._high), miss, met, stationary)

    def _residuals(self, p: Floats, theta: Floats) -> Floats:
        outside = (theta - theta.clip(self._low, self._high)) / self._width
        disorder = np.maximum(np.einsum("is,es->ie", theta, self._orders), 0)
        return np.hstack([(self._probabilities(theta) - p) / self._scale, outside, disorder])

    def _slopes(self, theta: Floats) -> Floats:
        """The Jacobian of the residuals, by parameters in units of their width."""
        rows, count = theta.shape
        nudges = _DIFFERENCE_STEP * np.eye(count)
        up, down = (
            self._probabilities((theta[:, None] + nudge).reshape(rows * count, count))
            for nudge in (nudges, -nudges)
        )
        change = ((up - down) / self._scale).reshape(rows, count, len(self._scale))
        outside = (theta <= self._low) | (theta >= self._high)
        disordered = np.einsum("is,es->ie", theta, self._orders) > 0
        blocks = (
            change.transpose(0, 2, 1) / (2 * _DIFFERENCE_STEP),
            np.where(outside[:, :, None], np.diag(1 / self._width), 0),
            np.where(disordered[:, :, None], self._orders, 0),
        )
        slopes: Floats = np.concatenate(blocks, axis=1) * self._width
        return slopes

    def _rounding(self, p: Floats, theta: Floats, slopes: Floats) -> Floats:
        """The miss that rounding the probabilities and the parameters can cause."""
        through_theta = np.einsum("ijs,is->ij", abs(slopes), abs(theta) / self._width)
        sizes = np.linalg.norm(p / self._scale, axis=1) + np.linalg.norm(through_theta, axis=1)
        rounding: Floats = _ROUNDING * sizes
        return rounding


def _damped_step(slopes: Floats, r: Floats, damping: Floats) -> tuple[Floats, Floats]:
    """The step, and the fall in |r|² that it promises. By QR, as JᵀJ would lose small slopes."""
    rows, _, count = slopes.shape
    system = np.concatenate([slopes, -r[:, :, None]], axis=2)
    ridge = damping[:, None, None] * np.eye(count, count + 1)
    factor = np.linalg.qr(np.concatenate([system, ridge], axis=1), mode="r")
    triangle = np.asarray(factor)[:, :count]
    move = np.linalg.solve(triangle[:, :, :count], triangle[:, :, count:]).reshape(rows, count)
    return move, (triangle[:, :, count] ** 2).sum(axis=1)
