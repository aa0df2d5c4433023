"""Many-to-one models: how often the integral of C_FIA counts each distribution.

The volume of the model is ∫ √det I(θ)/m(θ) dθ, where m(θ) parameter points give θ's distribution.
They are found by fitting the model to its own exact predictions from many starts.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from mptalg.algebra.design import Design
from mptalg.core import work
from mptalg.core.arrays import LANES, Flags, Floats
from mptalg.numeric import sobol, warp
from mptalg.numeric.fia.integral import Estimate
from mptalg.numeric.fia.integrand import Integrand
from mptalg.numeric.fit.optimum import Likelihood, Search
from mptalg.numeric.region import points_in

_REPLICATES = 16
# Closer to a face, rounding can make two points look like twins that are none.
_INSIDE = 1e-5
# Kullback-Leibler divergences, summed over trees: an exact fit, and a ridge between two of them.
_SAME, _RIDGE = 2e-12, 1e-9


class Twins(NamedTuple):
    """Two parameter points with the same distribution."""

    first: dict[str, float]
    second: dict[str, float]


class Overlap(NamedTuple):
    log_share: Estimate
    """ln of the volume over the integral."""
    twins: Twins | None


class _Counter:
    def __init__(self, design: Design) -> None:
        self.likelihood = Likelihood(design.model)
        self.twins: Twins | None = None
        self._clarity = _INSIDE

    def cost(self, starts: int) -> float:
        return starts * (200 + self.likelihood.climb_cost)

    def count(self, theta: Floats, starts: int) -> Floats:
        """m for each row of θ."""
        chunks = work.slices(len(theta), max(1, int(3e7 / self.cost(starts))))
        counts = []
        for count, clarity, twins in work.spread(
            lambda rows: self._count(theta[rows], starts), chunks, "Counting twins", len(chunks)
        ):
            counts.append(count)
            if clarity > self._clarity:
                self._clarity, self.twins = clarity, twins
        return np.concatenate(counts)

    def _count(self, theta: Floats, starts: int) -> tuple[Floats, float, Twins | None]:
        likelihood, (rows, dimensions) = self.likelihood, theta.shape
        p = likelihood.probabilities(theta)
        exact = likelihood.saturated(p)
        # Each point gets its own shift of the starts, so that no basin is missed throughout.
        shift = (theta * 1e6 % 1).T[:, :, None]
        u = ((sobol.fixed_points(dimensions, starts)[:, None, :] + shift) % 1).reshape(
            dimensions, -1
        )
        found = likelihood.maximise(
            p.repeat(starts, axis=0), Search(0, points_in(likelihood.region, u))
        )
        solutions = found.theta.reshape(rows, starts, dimensions)
        tolerance = _SAME * likelihood.statistics(p).sum(axis=1)
        new = found.kernel.reshape(rows, starts) > (exact - tolerance)[:, None]
        count, latest, clearest, twins = np.ones(rows), theta, 0.0, None
        while True:
            new &= np.abs(solutions - latest[:, None]).max(axis=2) > 1e-4
            row, start = new.nonzero()
            ridge = exact[row] - likelihood.kernel(
                p[row], (solutions[row, start] + latest[row]) / 2
            )
            new[row, start] = ridge > _RIDGE
            if not new.any():
                return count, clearest, twins
            pick = np.arange(rows), new.argmax(axis=1)
            ridges = np.zeros(new.shape)
            ridges[row, start] = ridge
            real = new.any(axis=1)
            real[real] = self._is_root(p[real], solutions[pick][real], theta[real])
            if latest is theta and real.any():
                # The example to show has a clear ridge, and lies well inside the cube.
                both = np.hstack([theta, solutions[pick]])
                clarity = real * (ridges[pick] > 1e3 * _RIDGE) * (both * (1 - both)).min(axis=1)
                k = clarity.argmax()
                points = (
                    dict(zip(likelihood.model.parameters, x[k].tolist()))
                    for x in (theta, solutions[pick])
                )
                clearest, twins = clarity[k], Twins(*points)
            count, latest = count + real, solutions[pick]

    def _is_root(self, p: Floats, candidate: Floats, origin: Floats) -> Flags:
        """Whether unconstrained Newton steps settle near the candidate, inside the constraints.

        Where some categories are very rare, a point can fit to 1e-12 and still be no solution.
        """
        region, x = self.likelihood.region, candidate
        everything = np.arange(x.shape[1])
        for _ in range(4):
            gradient, diagonal, hessian = self.likelihood.curvature(p, x, everything)
            hessian[:, everything, everything] += 1e-15 * np.abs(diagonal) + 1e-300
            step = np.linalg.solve(hessian, gradient[:, :, None])[:, :, 0]
            x = np.nan_to_num(x + step).clip(region.low, region.high)
        equal = np.abs(self.likelihood.probabilities(x) - p) <= 1e-7 * p
        settled = (np.abs(step).max(axis=1) < 1e-7) & equal.all(axis=1)
        near = np.abs(x - candidate).max(axis=1) < 0.1 * np.abs(origin - candidate).max(axis=1)
        ordered = (x[:, region.edges[:, 0]] <= x[:, region.edges[:, 1]]).all(axis=1)
        return np.asarray(settled & near & ordered)


def overlap(
    design: Design,
    integrand: Integrand,
    tol: float,
    rng: np.random.Generator,
    budget: float,
    first_only: bool = False,
) -> Overlap:
    """E[1/m] under the Fisher measure. Finding no twins among n points leaves an error of 1/2n."""
    counter = _Counter(design)
    keys = sobol.keys(rng, _REPLICATES, integrand.dimensions)
    starts = min(8 + 8 * integrand.dimensions, 48)
    log_weight, share = np.empty((_REPLICATES, 0)), np.empty((_REPLICATES, 0))
    while True:
        done = share.shape[1]
        sample = integrand.sample(keys, done, min(max(done, LANES), 2**13), keep=True)
        theta = points_in(counter.likelihood.region, sample.warped)
        count = counter.count(theta, starts)
        weight = np.exp(sample.log_weight - sample.log_weight.max()).ravel()
        # Double the starts for as long as that finds further twins.
        while not done and count.max() > 1 and counter.cost(starts) * len(count) < budget / 16:
            more = np.maximum(count, counter.count(theta, 2 * starts))
            missed, count = weight @ (1 / count - 1 / more) / weight.sum(), more
            if missed <= tol / 8:
                break
            starts *= 2
        log_weight = np.hstack([log_weight, sample.log_weight])
        share = np.hstack([share, 1 / count.reshape(_REPLICATES, -1)])
        weight = np.exp(log_weight - log_weight.max())
        mean = (weight * share).sum() / weight.sum()
        deviations = (weight * (share - mean)).sum(axis=1) / weight.sum(axis=1).mean()
        unseen = 0.5 / max(warp.effective_size(log_weight), 1)
        error = math.hypot(deviations.std(ddof=1) / mean / math.sqrt(_REPLICATES), unseen)
        spent = counter.likelihood.spent + 300 * starts * share.size
        if (
            (first_only and counter.twins)
            or error <= tol
            or 2 * spent > budget
            or share.size >= 2**21
        ):
            return Overlap(Estimate(math.log(mean), error), counter.twins)
