"""Profile likelihood intervals: how far each parameter can go while the deviance stays within z².

Each end keeps a witness, the farthest point known to fit well enough. Single climbs push it out
until the fit is just lost. A search from many starts beyond it then confirms the end, or finds a
witness on another peak, from which the climbs go on.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mptalg.core.arrays import Flags, Floats, Ints
from mptalg.numeric.fit.optimum import Likelihood, Optimum, Search
from mptalg.numeric.region import above, angle, probability

# An end is found when the root of its deviance is within this of z: so many standard errors.
_ACCURACY = 1e-5
# A point beyond an end must fit better by this much, in that root, to count as another peak.
_CLEARLY = 1e-4
# Secant steps take about five climbs. After so many, halving is safer; after the most, the bracket
# is as narrow as rounding allows.
_SECANT_STEPS, _MOST_STEPS = 12, 60
# A bracket of this share of its distance from the estimate holds a jump, and not a root.
_JUMP = 1e-7
# While no point has failed, a step goes at most this many times as far as the witness.
_GROWTH = 8
# The most peaks that one end is followed over.
_MOST_PEAKS = 24
# The last limit leaves this share of the bound, or this much at 0, for the climb to move in.
_ROOM, _ROOM_AT_ZERO = 1e-13, 1e-20
# The effort of the searches that confirm the ends. Each end of a costly model gets less: it has
# many, and they share what they find.
_EFFORT, _EFFORT_IF_COSTLY, _COSTLY_CLIMB = 1.0, 0.2, 1e5
# A G² that is better than the fit's by this much shows that the fit was no global optimum.
_BETTER = 1e-3


class Intervals(NamedTuple):
    limits: Floats
    """For each row and parameter, the low and the high end."""
    converged: Flags
    """For each row and parameter, whether a search that converged confirmed both."""


def beyond(
    likelihood: Likelihood, counts: Floats, s: Ints, side: Ints, limit: Floats, search: Search
) -> Optimum:
    """The best fit of each row with its parameter s at or past its limit, on its side (±1)."""
    region, limits = likelihood.region, limit[:, None]
    order, upwards = above(region), side[:, None] > 0
    low = np.maximum(region.low, np.where(upwards & order[s], limits, 0.0))
    high = np.minimum(region.high, np.where(~upwards & order.T[s], limits, 1.0))
    return likelihood.maximise(counts, search._replace(low=low, high=high))


def profile_intervals(
    likelihood: Likelihood,
    counts: Floats,
    best: Optimum,
    z: Floats,
    parameters: Sequence[int],
    starts: int = 0,
) -> Intervals:
    """For each row and parameter, the least and greatest value whose deviance is within its z²."""
    ends = _Ends(likelihood, counts, best, z, parameters)
    pending = np.arange(len(ends.s))
    for _ in range(_MOST_PEAKS):
        ends.push(pending)
        overtaken = ends.share_witnesses(len(counts))
        ends.push(overtaken)
        pending = ends.confirm(np.union1d(pending, overtaken), starts)
        if not len(pending):
            break
    ends.converged[pending] = False
    shape = len(counts), len(parameters), 2
    converged = np.asarray(ends.converged.reshape(shape).all(axis=2))
    return Intervals(ends.values().reshape(shape), converged)


class _Ends:
    """Both ends for each row and parameter, as flat arrays that `which` selects from.

    Distances are outwards from the estimate, in the angle, against which the root of the deviance
    is close to a line.
    """

    def __init__(
        self,
        likelihood: Likelihood,
        counts: Floats,
        best: Optimum,
        z: Floats,
        parameters: Sequence[int],
    ) -> None:
        grid = np.meshgrid(np.arange(len(counts)), parameters, [-1, 1], indexing="ij")
        row, self.s, self.side = (axis.ravel() for axis in grid)
        self.likelihood, self.counts, self.z = likelihood, counts[row], z.repeat(2)
        self.kernel, self.g2 = best.kernel[row], likelihood.g2(counts, best)[row]
        self.origin = angle(best.theta[row, self.s])
        region = likelihood.region
        self.bound = np.where(self.side > 0, region.high[self.s], region.low[self.s])
        last = self.bound - self.side * (_ROOM * self.bound + _ROOM_AT_ZERO)
        self.span = np.maximum(self.side * (angle(last) - self.origin), 0)
        # A binomial's standard error in the angle is 1/(π√N); a quarter of N informs a typical one.
        self.first_step = self.z / (np.pi * np.sqrt(self.counts.sum(axis=1) / 4 + 1))
        self.witness = best.theta[row]
        self.inner, self.inner_root = np.zeros((2, len(row)))
        """The distance of the witness, and the root of its deviance."""
        self.end = np.zeros(len(row))
        """The distance at which the climbs lost the fit."""
        self.converged = np.ones(len(row), dtype=np.bool_)

    def values(self) -> Floats:
        found = probability(self.origin + self.side * self.end)
        return np.where(self.inner >= self.span, self.bound, found)

    def _try(self, which: Ints, distance: Floats, search: Search) -> tuple[Floats, Floats, Flags]:
        """Fit at or past each distance. The result: where, the deviance's root, and convergence."""
        counts, s, side = self.counts[which], self.s[which], self.side[which]
        origin = self.origin[which]
        search = search._replace(guess=self.witness[which], close=True)
        limit = probability(origin + side * distance)
        found = beyond(self.likelihood, counts, s, side, limit, search)
        loss = self.likelihood.g2(counts, found) - self.g2[which]
        self.converged[which[loss < -_BETTER]] = False
        root = np.sqrt(np.maximum(loss, 0))
        reached = side * (angle(found.theta[np.arange(len(s)), s]) - origin)
        reached = np.maximum(reached, distance)
        inside = root < self.z[which] + _ACCURACY
        self.witness[which[inside]] = found.theta[inside]
        self.inner[which[inside]], self.inner_root[which[inside]] = reached[inside], root[inside]
        return reached, root, found.converged

    def push(self, which: Ints) -> None:
        """Move the witnesses out by single climbs, with secant steps on the deviance's root."""
        which = which[self.inner[which] < self.span[which]]
        last, last_root = self.inner[which], self.inner_root[which]
        outer = np.full(len(which), np.inf)
        here = np.minimum(last + self.first_step[which], self.span[which])
        for step in range(_MOST_STEPS):
            if not len(which):
                break
            reached, root, _ = self._try(which, here, Search(0))
            z = self.z[which]
            inside, inner = root < z + _ACCURACY, self.inner[which]
            # A witness past the bracket shows that the climb which failed there was only local.
            outer = np.where(inside, np.where(inner < outer, outer, np.inf), here)
            here = np.where(inside, reached, here)
            self.end[which] = np.where(inside & (root > z - _ACCURACY), here, outer)
            with np.errstate(divide="ignore", invalid="ignore"):
                secant = here + (z - root) * (here - last) / (root - last_root)
            trusted = (inner < secant) & (secant < outer) & (step < _SECANT_STEPS)
            following = np.where(trusted, secant, (inner + outer) / 2)
            farthest = np.minimum(_GROWTH * (inner + self.first_step[which]), self.span[which])
            going = (
                (np.abs(root - z) >= _ACCURACY)
                & (inner < (1 - _JUMP) * outer)
                & (inner < self.span[which])
            )
            last, last_root, outer = here[going], root[going], outer[going]
            which, here = which[going], np.minimum(following, farthest)[going]
        self.end[:] = np.minimum(self.end, self.span)
        self.converged[which] = False

    def share_witnesses(self, rows: int) -> Ints:
        """Give each end the farthest witness of its row, and return those that it overtakes."""
        each = len(self.s) // rows
        angles = angle(self.witness).reshape(rows, each, -1)
        row, ends = np.arange(len(self.s)) // each, np.arange(len(self.s))
        distances = self.side[:, None] * (angles[row, :, self.s] - self.origin[:, None])
        # A witness of an end with a larger z may fit too badly for this one.
        distances[self.inner_root.reshape(rows, each)[row] >= self.z[:, None] + _ACCURACY] = 0
        farthest = distances.argmax(axis=1)
        distance, donor = distances[ends, farthest], row * each + farthest
        overtaken = (distance > (1 + _CLEARLY) * self.end) & (self.inner < self.span)
        which: Ints = np.flatnonzero(overtaken)
        self.witness[which] = self.witness[donor[which]]
        self.inner[which], self.inner_root[which] = distance[which], self.inner_root[donor[which]]
        return which

    def confirm(self, which: Ints, starts: int) -> Ints:
        """Search beyond the ends from many starts, and return those that have to move on."""
        which = which[self.inner[which] < self.span[which]]
        if not len(which) or not len(self.likelihood.coupled):
            return np.empty(0, np.int64)
        effort = _EFFORT_IF_COSTLY if self.likelihood.climb_cost > _COSTLY_CLIMB else _EFFORT
        enough = self.kernel[which] - (self.z[which] - _CLEARLY) ** 2 / 2
        search = Search(effort, enough=enough, starts=starts)
        _, root, converged = self._try(which, self.end[which], search)
        moved = root < self.z[which] - _CLEARLY
        self.converged[which[~moved & ~converged]] = False
        return np.compress(moved, which)
