"""The integral of √det I by adaptive, randomised quasi-Monte Carlo."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from mptalg.algebra.design import Design
from mptalg.core import work
from mptalg.core.arrays import LANES, Floats
from mptalg.errors import UnavailableError
from mptalg.numeric import sobol
from mptalg.numeric.fia.groups import grouped
from mptalg.numeric.fia.integrand import CHUNK, Integrand

# With this many, the truth lies within 2 estimated standard errors 94 times in 100, not 95.
REPLICATES = 32
# The weights of a chunk stay in the processor's cache.
_CHUNK_POINTS = 2**16
# Of each replicate: enough to judge the error of plain points, and the effective size of warped.
_FIRST_POINTS, _FIRST_WARPED_POINTS = 2 * LANES, 4 * LANES
# Of each replicate. The Sobol points have 32 bits, and lose their balance long before those end.
MOST_POINTS = 2**26
# Below this effective size the spread of the replicates says little about the error.
LEAST_EFFECTIVE_SIZE = 500
# With a smaller share of effective points, it pays to sample groups of parameters apart.
_HOPELESS = 0.03
# With a larger one, a warp could save little.
_EVEN = 0.25
# A pivot this small beside its diagonal entry has fewer than five good digits.
_DOUBTFUL_PIVOT = 1e-11
# Plain points that start within this factor of the tolerance reach it sooner than a warp is fitted.
_NEAR_ENOUGH = 5
# Of the budget, for fitting each warp.
_ADAPTING_SHARE = 1 / 8
# Stopping at the first error below the tolerance would favour errors that are too small by chance.
MARGIN = 0.9
# Sobol points are balanced at powers of 2. Past this count that matters less than overshooting.
_DOUBLING_UP_TO, _LEAST_GROWTH = 2**13, 1.2


class Estimate(NamedTuple):
    value: float
    error: float = 0.0
    """A standard error; 0 for an exact value."""


class Sums:
    """Running sums of the weights, in logarithms, for each replicate."""

    def __init__(self, integrand: Integrand, rng: np.random.Generator) -> None:
        self.integrand = integrand
        self.keys = sobol.keys(rng, REPLICATES, integrand.dimensions)
        self.count = 0
        # An integrand that needs very many points has rare heavy weights. Its spread then varies
        # much by chance, and a fall that is faster than that of random points is not believed.
        self._least_error = 0.0
        # Columns: the weights, their squares, and the weights near the noise of rounding.
        self.logs = np.full((REPLICATES, 3), -np.inf)

    def extend_to(self, count: int) -> None:
        most = max(LANES, min(int(CHUNK / self.integrand.cost), _CHUNK_POINTS) // LANES * LANES)
        if self.count >= _DOUBLING_UP_TO:
            self._least_error = self._spread() * math.sqrt(self.count / count)
        new = count - self.count
        groups = work.slices(REPLICATES, max(1, most // new))
        starts = range(self.count, count, most)
        chunks = ((group, start, min(most, count - start)) for start in starts for group in groups)
        total = len(groups) * len(starts)
        for group, logs in work.spread(self._chunk, chunks, "Integrating", total):
            self.logs[group] = np.logaddexp(self.logs[group], logs)
        self.count = count

    def _chunk(self, chunk: tuple[slice, int, int]) -> tuple[slice, Floats]:
        group, start, count = chunk
        sample = self.integrand.sample(self.keys[group], start, count)
        top = float(sample.log_weight.max())
        if top == -math.inf:
            return group, np.full_like(self.logs[group], -np.inf)
        weight = np.exp(sample.log_weight - top)
        doubtful = weight * (sample.pivot_ratio < _DOUBTFUL_PIVOT)
        sums = [weight.sum(1), np.einsum("ij,ij->i", weight, weight), doubtful.sum(1)]
        with np.errstate(divide="ignore"):
            return group, np.log(sums).T + top * np.array([1, 2, 1])

    def estimate(self) -> Estimate:
        top = self.logs[:, 0].max()
        if not np.isfinite(top):
            return Estimate(-math.inf, math.inf)
        # The spread knows nothing of a dip that no point has hit, as beside a rare branch.
        unseen = 1 / (REPLICATES * self.count)
        value = float(top + math.log(np.exp(self.logs[:, 0] - top).mean() / self.count))
        return Estimate(value, max(self._spread(), unseen, self._least_error))

    def _spread(self) -> float:
        """The standard error that the replicates show."""
        top = self.logs[:, 0].max()
        if not np.isfinite(top):
            return 0.0
        means = np.exp(self.logs[:, 0] - top)
        return float(means.std(ddof=1) / means.mean() / math.sqrt(REPLICATES))

    def effective_size(self) -> float:
        total, squares, _ = np.logaddexp.reduce(self.logs)
        return math.exp(2 * total - squares) if np.isfinite(total) else 0.0

    def doubtful_share(self) -> float:
        """The share of the integral that rounding may have bent."""
        total, _, doubtful = np.logaddexp.reduce(self.logs)
        return math.exp(doubtful - total) if np.isfinite(total) else 1.0


def _affordable(integrand: Integrand, budget: float) -> int:
    """The points of each replicate."""
    return min(max(LANES, int(budget / integrand.cost / REPLICATES) // LANES * LANES), MOST_POINTS)


def _adapted_sums(integrand: Integrand, rng: np.random.Generator, budget: float) -> Sums:
    """The first sums with a fitted warp, or of the grouped integrand if those are poor."""
    integrand.adapt(rng, _ADAPTING_SHARE * budget)
    sums = Sums(integrand, rng)
    sums.extend_to(min(_affordable(integrand, budget), _FIRST_WARPED_POINTS))
    if 0 < sums.effective_size() < _HOPELESS * REPLICATES * sums.count and (
        better := grouped(integrand)
    ):
        better.adapt(rng, _ADAPTING_SHARE * budget)
        sums = Sums(better, rng)
        sums.extend_to(LANES)
    return sums


def rough_log_integral(design: Design, rng: np.random.Generator) -> float:
    """Good enough to tell a large integral from a small one."""
    sums = Sums(Integrand(design), rng)
    sums.extend_to(LANES)
    return sums.estimate().value


def is_uneven(design: Design) -> bool:
    """Whether few of its plain points are effective."""
    sums = Sums(Integrand(design), np.random.default_rng(0))
    sums.extend_to(LANES)
    return sums.effective_size() < _HOPELESS * REPLICATES * sums.count


def even_sampler(design: Design, rng: np.random.Generator, budget: float) -> Integrand:
    """An integrand whose weights are even enough for its points to stand for the Fisher measure."""
    sums = Sums(Integrand(design), rng)
    sums.extend_to(LANES)
    if sums.effective_size() < _EVEN * REPLICATES * sums.count:
        sums = _adapted_sums(sums.integrand, rng, budget)
    return sums.integrand


def integrate(
    integrand: Integrand, tol: float, rng: np.random.Generator, budget: float
) -> Estimate:
    """ln ∫ √det I dθ. Points are added until the error reaches `tol` or the budget is spent.

    The budget is in the nominal nanoseconds of `lowering.cost`.
    """
    most = _affordable(integrand, budget)
    sums = Sums(integrand, rng)
    sums.extend_to(min(most, _FIRST_POINTS))
    if sums.estimate().error > _NEAR_ENOUGH * tol:
        sums = _adapted_sums(integrand, rng, budget)
        if sums.integrand is not integrand:
            most = _affordable(sums.integrand, (1 - 2 * _ADAPTING_SHARE) * budget)
    while sums.count < most and (
        (excess := sums.estimate().error / (MARGIN * tol)) > 1
        or sums.effective_size() < LEAST_EFFECTIVE_SIZE
    ):
        growth = 2.0 if sums.count < _DOUBLING_UP_TO else min(2.0, max(_LEAST_GROWTH, excess**2))
        sums.extend_to(min(most, int(sums.count * growth)) // LANES * LANES)
    estimate = sums.estimate()
    require_trust(sums.effective_size(), sums.doubtful_share(), max(estimate.error, tol))
    return estimate


def require_trust(size: float, doubtful_share: float, error: float) -> None:
    """Refuse an integral whose error, by its effective size or by rounding, may be untrue."""
    if not size or doubtful_share > error:
        raise UnavailableError(
            "the Fisher information is too close to singular for floating-point arithmetic",
            help="the data could hardly tell some parameters apart; tie or fix some of them",
        )
    if size < LEAST_EFFECTIVE_SIZE:
        raise UnavailableError(
            f"the integral rests on too few points (effectively {size:.0f}) for an honest error",
            help="a larger budget may help",
        )
