"""Intervals for many data sets: profiles for the parameters, and ranges for their functions."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mptalg.core import work
from mptalg.core.arrays import Flags, Floats, Ints
from mptalg.core.derived import Quantities, gradient
from mptalg.numeric.fit.optimum import Likelihood, Optimum
from mptalg.numeric.fit.profile import Intervals, profile_intervals

# A chunk of profiles takes about this many nanoseconds for each search. It has at least the first
# number of parameters, whose profiles help each other, and at most the second.
_PROFILE_CHUNK, _FEWEST_PROFILES, _MOST_PROFILES = 3e8, 32, 2048
# The numbers in a chunk's witnesses, which then stay in the processor's cache.
_CHUNK_ENTRIES = 2**17
# A function's extreme is followed for this many steps. Each about halves what is left of the way.
_STEPS = 24


def profiles(
    likelihood: Likelihood, counts: Floats, best: Optimum, z: Floats, starts: int
) -> Intervals:
    """For each data set and parameter, the values whose deviance is within its z²."""
    count = best.theta.shape[1]
    most = min(_MOST_PROFILES, _CHUNK_ENTRIES / (count + 1))
    per_chunk = int(max(_FEWEST_PROFILES, min(_PROFILE_CHUNK / likelihood.cost, most)))
    jobs = [
        (rows, columns)
        for rows in work.slices(len(counts), max(1, per_chunk // max(count, 1)))
        for columns in work.slices(count, per_chunk)
    ]

    def profiled(job: tuple[slice, slice]) -> Intervals:
        rows, columns = job
        possible, own = counts[rows] * likelihood.possible, range(count)[columns]
        return profile_intervals(likelihood, possible, best.take(rows), z[job], own, starts)

    ends, converged = np.empty((len(counts), count, 2)), np.empty((len(counts), count), np.bool_)
    for job, found in zip(jobs, work.spread(profiled, jobs, "Profiling intervals", len(jobs))):
        ends[job], converged[job] = found
    return Intervals(ends, converged)


class Ellipsoid(NamedTuple):
    """For each data set, a confidence region that just reaches the ends of the profile intervals.

    It is an ellipsoid in u, which is −1, 0 and 1 at each low end, estimate and high end. For a sum
    or a difference, this is the recovery of variance estimates of Zou and Donner (2008).
    """

    theta: Floats
    limits: Floats
    correlation: Floats
    loose: Flags
    """The parameters whose correlations are unknown. They take whichever end is worse."""
    edges: Ints
    """Pairs of parameters that are ordered."""

    def range_of(self, quantities: Quantities, k: int) -> Floats:
        """The low and the high end of quantity k. They are infinite around a pole."""
        used, name = np.flatnonzero(quantities.uses[k]), quantities.names[k]

        def value(theta: Floats) -> Floats:
            return quantities.values(theta)[..., k]

        points, unbounded = self._extremes(value, used), np.zeros(len(self.theta), np.bool_)
        for d in range(quantities.divisors(self.theta, name).shape[-1]):

            def divisor(theta: Floats, d: int = d) -> Floats:
                return quantities.divisors(theta, name)[..., d]

            points += (ends := self._extremes(divisor, used))
            unbounded |= np.sign(divisor(ends[0])) * np.sign(divisor(ends[1])) < 0
        values = np.array(list(map(value, points)))
        limits = np.column_stack([np.fmin.reduce(values), np.fmax.reduce(values)])
        limits[unbounded] = -np.inf, np.inf
        return limits

    def _extremes(self, function: Callable[[Floats], Floats], used: Ints) -> list[Floats]:
        """The points at which the function is least and greatest."""
        with np.errstate(all="ignore"):
            return [self._climb(function, used, side) for side in (-1, 1)]

    def _climb(self, function: Callable[[Floats], Floats], used: Ints, side: int) -> Floats:
        """At the extreme, u is the correlation matrix times the gradient, up to a factor."""
        centre, correlation = self.theta[:, used], self.correlation[:, used][:, :, used]
        low, high = np.moveaxis(self.limits[:, used], -1, 0)
        best, height = self.theta, side * function(self.theta)
        point, u = self.theta, np.zeros(centre.shape)
        for step in range(_STEPS):
            rise = np.nan_to_num(side * gradient(function, point, used.tolist()))
            rise *= np.where(np.where(u == 0, rise, u) > 0, high - centre, centre - low)
            tight = np.where(self.loose[:, used], 0, rise)
            towards = np.einsum("irs,is->ir", correlation, tight)
            aim = towards / np.sqrt(np.einsum("ir,ir->i", towards, tight))[:, None]
            aim = np.where(self.loose[:, used], np.sign(rise), np.nan_to_num(aim).clip(-1, 1))
            # Whole steps could swing to and fro, and halves stay inside the region.
            u = (u + aim) / 2 if step else aim
            point = self.theta.copy()
            point[:, used] = np.where(u > 0, high, low) * abs(u) + centre * (1 - abs(u))
            for pair in self.edges[np.isin(self.edges, used).all(axis=1)]:
                crossed = np.flatnonzero(point[:, pair[0]] > point[:, pair[1]])[:, None]
                point[crossed, pair] = point[crossed, pair].mean(axis=1, keepdims=True)
            reached = side * function(point)
            best = np.where(((reached > height) | np.isnan(height))[:, None], point, best)
            height = np.fmax(reached, height)
        return best
