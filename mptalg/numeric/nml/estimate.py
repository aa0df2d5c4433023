"""C_NML by importance sampling, for any sample size.

Z = E[p(x|θ̂)/m(x)], with θ from a prior, x from θ, and m the marginal. The θ that made x is an
exact posterior draw, so with it among the importance draws for m(x), the reciprocal of their mean
weight is an unbiased estimate of 1/m(x).
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from mptalg.algebra.design import Design
from mptalg.core import work
from mptalg.core.arrays import Flags, Floats
from mptalg.errors import UnavailableError
from mptalg.numeric import warp
from mptalg.numeric.fia.integral import Estimate
from mptalg.numeric.fit.optimum import Likelihood
from mptalg.numeric.nml.maxima import maxima
from mptalg.numeric.region import angle, in_angles, probability

# With fewer samples, or fewer effective ones, their spread says little about the error.
_LEAST_SAMPLES, _LEAST_EFFECTIVE_SIZE = 2048, 300
# The prior is adapted in at most this many rounds, with this many samples for each parameter,
# unless this share of them is effective already.
_MOST_ROUNDS, _PILOT_EACH, _GOOD_ENOUGH = 12, 200, 0.6
# This share of the draws for a marginal comes from the prior, which covers any other peaks.
_PRIOR_SHARE = 0.125
# That of a uniform angle, which bounds the proposal's width where the data say nothing.
_PRIOR_PRECISION = 12.0
# A logistic variate with this scale is a little wider than a standard normal one.
_LOGISTIC_SCALE = 0.6
# A rare missed optimum is far below the error of the estimate, so fits get fewer starts.
_EFFORT = 0.4
# The exponential of this, and its reciprocal, are still normal numbers.
_LARGEST_LOG = 700.0


class _Sample(NamedTuple):
    log_weight: Floats
    shortfall: Floats
    origin: Floats
    """Where in the prior's cube each came from."""


class _Sampler:
    """Arrays of points have the parameter as their first axis, and hold angles."""

    def __init__(self, design: Design) -> None:
        self.likelihood = Likelihood(design.model)
        self.sizes = list(map(int, design.sizes))
        self.region = in_angles(self.likelihood.region)
        self.dimensions = len(design.parameters)
        self.draws = min(16 + 6 * self.dimensions, 256)
        self.knots = warp.no_warp()
        per_draw = 80 * self.dimensions + self.dimensions**2 + 20 * len(design.equations)
        self.weighing_cost = self.draws * per_draw
        self.batch = int(
            max(4, min(256, 5e7 / (self.weighing_cost + _EFFORT * self.likelihood.cost)))
        )
        self.samples = 0

    def affordable(self, budget: float) -> float:
        """How many more samples fit into the budget, at the cost of those so far."""
        fitting = (
            self.likelihood.spent / self.samples if self.samples else _EFFORT * self.likelihood.cost
        )
        return budget / (self.weighing_cost + fitting) - self.samples

    def run(self, rng: np.random.Generator, samples: int) -> _Sample:
        seeds = rng.integers(2**63, size=-(-samples // self.batch)).tolist()
        batches = list(work.spread(self._batch, seeds, "Sampling data sets", len(seeds)))
        self.samples += len(seeds) * self.batch
        return _Sample(*map(np.hstack, zip(*batches)))

    def _batch(self, seed: int) -> _Sample:
        from mptalg.numeric.kernels import sampling

        rng, likelihood = np.random.default_rng(seed), self.likelihood
        shape = (self.dimensions, self.batch, self.draws)
        t = rng.random((self.dimensions, self.batch * self.draws))
        sampling.warp(self.knots, t, np.zeros(t.shape[1]))
        origin = t.reshape(shape)[:, :, 0].copy()
        sampling.place(self.region, t, np.zeros(t.shape[1]))
        t = t.reshape(shape)
        source = probability(np.ascontiguousarray(t[:, :, 0].T))
        counts = likelihood.draw(likelihood.probabilities(source), self.sizes, rng)
        # The source must not be a start: the proposal would depend on it, which biases the mean.
        best = maxima(likelihood, counts, _EFFORT)

        from_prior = rng.random(shape[1:]) < _PRIOR_SHARE
        from_prior[:, 0] = True
        log_local = self._propose(counts, best.theta, t, from_prior, rng)
        log_prior = self._log_prior(t.reshape(self.dimensions, -1)).reshape(shape[1:])
        local_to_prior = np.exp(np.minimum(log_local - log_prior, _LARGEST_LOG))
        proposal_to_prior = _PRIOR_SHARE + (1 - _PRIOR_SHARE) * local_to_prior
        p = likelihood.probabilities(probability(t.reshape(self.dimensions, -1).T))
        kernel = np.einsum("rkj,rj->rk", np.log(p + 1e-300).reshape(*shape[1:], -1), counts)
        top = kernel.max(axis=1)
        mean = (np.exp(kernel - top[:, None]) / proposal_to_prior).mean(axis=1)
        log_weight = best.kernel - top - np.log(mean)
        return _Sample(log_weight, best.shortfall, origin)

    def _propose(
        self, counts: Floats, theta: Floats, t: Floats, keep: Flags, rng: np.random.Generator
    ) -> Floats:
        """Redraw t near the optimum except where `keep`, and give that proposal's log density.

        The coordinates follow the conditionals of a Laplace approximation one by one, as logistic
        variates cut to the constraints, so no draw leaves the region.
        """
        region, order = self.region, self.region.ascending
        inside = theta.clip(1e-12, 1 - 1e-12)
        gradient, _, hessian = self.likelihood.curvature(counts, inside, order)
        inside, gradient = inside[:, order], gradient[:, order]
        slope = np.pi * np.sqrt(inside * (1 - inside))
        precision = hessian * slope[:, :, None] * slope[:, None, :]
        diagonal = np.arange(self.dimensions)
        precision[:, diagonal, diagonal] -= gradient * np.pi**2 * (0.5 - inside)
        values, vectors = np.linalg.eigh(precision)
        half = vectors / np.sqrt(np.abs(values) + _PRIOR_PRECISION)[:, None, :]
        root = np.linalg.cholesky(half @ half.transpose(0, 2, 1) + 1e-16 * np.eye(self.dimensions))
        centre = angle(inside)
        deviate, log_density = np.zeros(t.shape), np.zeros(t.shape[1:])
        for k, s in enumerate(order):
            floor, ceiling = self._floor(t, k), region.high[s]
            mean = centre[:, k, None] + np.einsum("rj,jrk->rk", root[:, k, :k], deviate[:k])
            scale = _LOGISTIC_SCALE * np.abs(root[:, k, k, None])
            location = mean.clip(floor - scale, ceiling + scale)
            start, stop = (
                0.5 + 0.5 * np.tanh((end - location) / scale / 2) for end in (floor, ceiling)
            )
            level = (start + (stop - start) * rng.random(mean.shape)).clip(1e-16, 1 - 1e-16)
            drawn = (location + scale * np.log(level / (1 - level))).clip(floor, ceiling)
            t[s] = np.where(keep, t[s], drawn)
            z = np.abs(t[s] - location) / scale
            log_density -= z + np.log(np.square(1 + np.exp(-z)) * scale * (stop - start + 1e-30))
            deviate[k] = (t[s] - mean) / root[:, k, k, None]
        return log_density

    def _floor(self, t: Floats, k: int) -> Floats | float:
        region = self.region
        lower = region.edges[region.edge_start[k] : region.edge_start[k + 1], 0]
        low = float(region.low[region.ascending[k]])
        return np.asarray(t[lower].max(axis=0, initial=low)) if len(lower) else low

    def _log_prior(self, t: Floats) -> Floats:
        """Undo `place`, and run it forwards for its Jacobian, which is added to the warp's."""
        from mptalg.numeric.kernels import sampling

        u = np.empty(t.shape)
        for k, s in enumerate(self.region.ascending):
            high, mass = self.region.high[s], self.region.mass[s]
            above = ((high - t[s]) / (high - self._floor(t, k) + 1e-300)).clip(0, 1)
            u[s] = 1 - (above if mass == 1 else above**mass)
        log_jacobian = np.zeros(t.shape[1])
        for knots, row in zip(self.knots, u):
            log_jacobian += warp.log_slopes_at(knots, row)
        sampling.place(self.region, u, log_jacobian)
        return -log_jacobian


def estimate(design: Design, tol: float, rng: np.random.Generator, budget: float) -> Estimate:
    """Samples are added until the standard error reaches `tol` or the budget is spent."""
    if not design.parameters:
        return Estimate(0.0)
    sampler = _Sampler(design)
    pilot = max(_LEAST_SAMPLES, _PILOT_EACH * sampler.dimensions)
    if sampler.affordable(budget) > 2 * pilot:
        sampler.run(rng, 1)
    if sampler.affordable(budget) < 2 * pilot:
        raise _too_large(sampler.dimensions)
    for _ in range(_MOST_ROUNDS):
        log_weight, _, origin = sampler.run(rng, pilot)
        share = warp.effective_size(log_weight) / len(log_weight)
        if share > _GOOD_ENOUGH:
            break
        weight, power = warp.tempered(log_weight, len(log_weight) / 4)
        sampler.knots = warp.fitted_knots(origin, weight)
        if power == 1 or sampler.affordable(budget / 2) < pilot:
            break
    log_weight, shortfall, wanted = np.empty(0), np.empty(0), float(_LEAST_SAMPLES)
    while True:
        more = sampler.run(rng, int(wanted) - len(log_weight))
        log_weight = np.hstack([log_weight, more.log_weight])
        shortfall = np.hstack([shortfall, more.shortfall])
        weight, done = np.exp(log_weight - log_weight.max()), len(log_weight)
        error = float(weight.std(ddof=1) / weight.mean() / math.sqrt(done))
        size, most = warp.effective_size(log_weight), done + sampler.affordable(budget)
        if (error <= tol and size >= _LEAST_EFFECTIVE_SIZE) or done + 1 >= most:
            break
        wanted = min(most, done * min(8, max(1.2, 1.1 * (error / tol) ** 2)))
    if size < _LEAST_EFFECTIVE_SIZE:
        raise _too_large(sampler.dimensions)
    error = math.hypot(error, np.average(shortfall, weights=weight))
    return Estimate(float(log_weight.max() + math.log(weight.mean())), max(error, 1e-9))


def _too_large(dimensions: int) -> UnavailableError:
    return UnavailableError(
        f"with {dimensions} coupled parameters, "
        "C_NML cannot be estimated honestly within the budget",
        help="a larger budget may help; at large samples C_FIA is close to it",
    )
