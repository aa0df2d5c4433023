"""Many-to-one models: how often the integral of C_FIA counts each distribution.

The volume of the model is ∫ √det I(θ)/m(θ) dθ, where m(θ) parameter points give θ's distribution.
A search for them can miss some, but it is given only the distribution, and under the Fisher
measure each of the m is equally likely to be θ. So if it finds a set S that is not empty,

    E[ [θ in S] / |S| ] = 1/m,

whatever it misses. A poor search shows as a large error, and never as a wrong value.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mptalg.core.arrays import LANES, Floats
from mptalg.numeric import sobol, warp
from mptalg.numeric.fia.fibre import FIRST_STARTS, Block
from mptalg.numeric.fia.integral import Estimate
from mptalg.numeric.fia.integrand import Sampler
from mptalg.numeric.region import points_in, region_of

# Enough for the spread of the replicates to give the error, and few enough for a small first round.
_REPLICATES = 16
# Limits on memory: the coordinates of one round, and the points of all.
_MOST_COORDINATES, _MOST_POINTS = 2**22, 2**23
# Points with less than this share of a typical weight are thinned, as a search costs far more.
_LIGHT = 0.5
# The starts of a block double only while the round would take less than this share of the budget.
_TUNING_SHARE = 1 / 8
# Misses may add this share to the variance that the number of twins has by itself.
_MISS_VARIANCE = 0.25
# With fewer effective points that were recovered, the spread says little about the error.
_LEAST_EFFECTIVE_SIZE = 50
# A bias that is only bounded counts as this many standard errors.
_BOUND_IN_ERRORS = 3


class Twins(NamedTuple):
    """Two parameter points with the same distribution."""

    first: dict[str, float]
    second: dict[str, float]


def twins_among(block: Block, theta: Floats, other: Floats) -> Twins | None:
    if (row := block.confirmed(theta, other)) is None:
        return None
    return Twins(*(dict(zip(block.parameters, x[row].tolist())) for x in (theta, other)))


class Overlap(NamedTuple):
    log_share: Estimate | None
    """ln of the volume over the integral; None if too few points support it."""
    missed: float
    """The share of the Fisher measure at which the search did not recover the point itself."""
    twins: Twins | None


class _Round(NamedTuple):
    """Each array has a row for each replicate."""

    log_weight: Floats
    share: Floats
    """The estimate of 1/m."""
    solved: Floats
    """1 where the search found a solution, and 0 where it says nothing."""


class _Counter:
    def __init__(self, blocks: Sequence[Block], tol: float, budget: float) -> None:
        self.blocks, self.tol, self.budget = blocks, tol, budget
        self.starts = [FIRST_STARTS] * len(blocks)
        self.twins: list[Twins | None] = [None] * len(blocks)
        self.spent = 0.0

    def count(
        self, theta: Floats, weight: Floats, rng: np.random.Generator, first: bool
    ) -> tuple[Floats, Floats]:
        """`share` and `solved` for each point. A first round with too few starts is repeated."""
        share, solved = np.ones(len(theta)), np.ones(len(theta))
        for k, block in enumerate(self.blocks):
            while True:
                fibres = block.fibres(theta, self.starts[k], rng)
                self.spent += fibres.spent
                inverse = 1 / np.maximum(fibres.size, 1)
                mean = np.average(inverse, weights=weight)
                variance = np.average((inverse / mean - 1) ** 2, weights=weight)
                missed = np.average(~fibres.recovered, weights=weight)
                # Missing a share q needs q/tol² points, and the unseen twins need 1/tol anyway.
                harmless = max(self.tol / len(self.blocks), _MISS_VARIANCE * variance)
                doubled = 2 * len(self.blocks) * fibres.spent
                if missed <= harmless or doubled > _TUNING_SHARE * self.budget:
                    break
                self.starts[k] *= 2
                if not first:
                    break
            self.twins[k] = self.twins[k] or twins_among(block, theta, fibres.other)
            # A block's twins count only once one of them has stood the exact test.
            trusted = (fibres.other == theta).all(axis=1) | (self.twins[k] is not None)
            share *= fibres.recovered * inverse
            solved *= (fibres.size > 0) & trusted
        return share * solved, solved


def overlap(
    blocks: Sequence[Block],
    integrand: Sampler,
    tol: float,
    rng: np.random.Generator,
    budget: float,
    until_twins: bool = False,
) -> Overlap:
    """E[1/m] under the Fisher measure, until its error is `tol` or the budget is spent."""
    counter, model = _Counter(blocks, tol, budget), integrand.design.model
    region = region_of(model.constraints, integrand.parameters)
    columns = [integrand.parameters.index(name) for name in model.parameters]
    keys = sobol.keys(rng, _REPLICATES, integrand.dimensions)
    most = LANES * max(1, _MOST_COORDINATES // (_REPLICATES * LANES * integrand.dimensions))
    rounds: list[_Round] = []
    done = 0
    while True:
        count, before = min(max(done, LANES), most), counter.spent
        sample = integrand.sample(keys, done, count, keep=True)
        counter.spent += integrand.cost * sample.log_weight.size
        if not np.isfinite(sample.log_weight).any():
            return Overlap(None, 1.0, None)
        log_weight = thinned(sample.log_weight, rng)
        kept = np.isfinite(log_weight)
        theta = points_in(region, sample.warped[:, kept.ravel()])[:, columns]
        weight = np.exp(log_weight[kept] - log_weight.max())
        share, solved = np.zeros(kept.shape), np.zeros(kept.shape)
        share[kept], solved[kept] = counter.count(theta, weight, rng, first=not rounds)
        rounds.append(_Round(log_weight, share, solved))
        done += count
        log_share, missed, settled = _estimate(_Round(*map(np.hstack, zip(*rounds))), tol)
        twins = next(filter(None, counter.twins), None)
        following = (counter.spent - before) * min(done, most) / count
        exhausted = counter.spent + following > budget or done * _REPLICATES >= _MOST_POINTS
        if settled or exhausted or (until_twins and twins):
            return Overlap(log_share, missed, twins)


def thinned(log_weight: Floats, rng: np.random.Generator) -> Floats:
    """Russian roulette: a light point is dropped, or else made heavier, with the same mean."""
    weight = np.exp(log_weight - log_weight.max())
    level = _LIGHT * np.square(weight).sum() / weight.sum()
    survives = rng.random(weight.shape) * level < weight
    return np.where(survives, np.maximum(log_weight, math.log(level) + log_weight.max()), -np.inf)


def _estimate(points: _Round, tol: float) -> tuple[Estimate | None, float, bool]:
    """ln E[1/m], the share that was missed, and whether more points would be of no use."""
    weight = np.exp(points.log_weight - points.log_weight.max())
    recovered = points.share > 0
    missed = float(np.average(~recovered, weights=weight))
    unsolved = float(np.average(1 - points.solved, weights=weight))
    size = warp.effective_size(np.where(recovered, points.log_weight, -np.inf))
    if size < _LEAST_EFFECTIVE_SIZE:
        return None, missed, missed == 1 == unsolved
    weight *= points.solved
    mean = float(np.average(points.share, weights=weight))
    deviations = (weight * (points.share / mean - 1)).sum(axis=1) / weight.sum(axis=1).mean()
    # A region with another m that none of n points has hit may still hold a few in n.
    sampling = math.hypot(deviations.std(ddof=1) / math.sqrt(_REPLICATES), 1 / size)
    # Where nothing was found, 1/m may be anything up to 1.
    bias = math.log1p(unsolved / (1 - unsolved) * max(1, 1 / mean - 1)) / _BOUND_IN_ERRORS
    error = math.hypot(sampling, bias)
    return Estimate(math.log(mean), error), missed, error <= tol or 2 * sampling < bias
