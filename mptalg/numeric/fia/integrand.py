"""Weighted points whose mean weight is the integral of √det I."""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mptalg.algebra.design import Design
from mptalg.core import work
from mptalg.core.arrays import LANES, Bits, Floats
from mptalg.core.constraints import connected
from mptalg.numeric import sobol, warp
from mptalg.numeric.lowering import cost, lower
from mptalg.numeric.region import in_angles, region_of

# A pivot this small beside its diagonal entry is rounding noise.
_NOISE = 1e-14


class Sample(NamedTuple):
    log_weight: Floats
    """A row for each replicate."""
    pivot_ratio: Floats
    warped: Floats
    """If asked for, a column for each point: where it lies in the cube, after the warp."""


class Integrand:
    """For a design with full rank, with the warp that has been fitted to it so far."""

    def __init__(self, design: Design, parameters: Sequence[str] = (), last: int = 0) -> None:
        self.design, self.parameters = design, parameters or design.parameters
        self.table = lower(design.equations, self.parameters, last=last)
        self.sizes = np.array(design.cell_sizes, dtype=np.float64)
        self.region = in_angles(region_of(design.model.constraints, self.parameters))
        self.dimensions = self.adapted = len(self.parameters)
        self.knots = warp.no_warp()
        self.cost = cost(self.table)

    def sample(self, keys: Bits, first: int, count: int, keep: bool = False) -> Sample:
        """Point number `first` onwards of each replicate."""
        shape = (len(keys), count)
        sample = Sample(
            np.empty(shape), np.empty(shape), np.empty((self.dimensions * keep, len(keys) * count))
        )
        self._fill(keys, first, sample)
        sample.log_weight[~(sample.pivot_ratio > _NOISE)] = -np.inf
        return sample

    def _fill(self, keys: Bits, first: int, sample: Sample) -> None:
        from mptalg.numeric.kernels.sampling import fisher_weights

        directions = sobol.directions(self.dimensions)
        fisher_weights(
            self.table, self.sizes, self.region, self.knots, directions, keys, first, *sample
        )

    def adapt(self, rng: np.random.Generator, budget: float) -> None:
        """Fit the warp to pilot samples, tempered so that a few points never decide it."""
        count = LANES << min(math.ceil(math.log2(self.adapted)), 6)
        replicates = min(8, max(1, 2**23 // (count * self.dimensions)))

        def pilot(keys: Bits) -> Sample:
            return self.sample(keys, 0, count, keep=True)

        untempered = 0
        for _ in range(int(min(40, max(3, budget / (replicates * count * self.cost))))):
            keys = sobol.keys(rng, replicates, self.dimensions)
            chunks = [
                keys[rows] for rows in work.slices(replicates, int(4e6 / count / self.cost) + 1)
            ]
            samples = list(work.spread(pilot, chunks, "Adapting the sampler", len(chunks)))
            log_weight = np.hstack([sample.log_weight.ravel() for sample in samples])
            if not np.isfinite(log_weight).any():
                return
            weight, power = warp.tempered(log_weight, len(log_weight) / 5)
            points = np.hstack([sample.warped[: self.adapted] for sample in samples])
            self.knots = np.vstack([warp.fitted_knots(points, weight), self.knots[self.adapted :]])
            untempered += power == 1
            if untempered == 2 or warp.effective_size(log_weight) > len(log_weight) / 2:
                return


class GroupedIntegrand(Integrand):
    """For many groups of parameters that meet only through a few shared ones.

    The variance of plain weights multiplies over the groups. But given the shared parameters,
    det I = Π det I_group · det(Schur complement), and the last factor varies little. So each group
    draws several candidates and picks one in proportion to its own factor, and its weight becomes
    their mean. That is unbiased, and divides each group's variance by the number of candidates.
    """

    def __init__(
        self, plain: Integrand, shared: Sequence[str], groups: Sequence[Sequence[str]]
    ) -> None:
        super().__init__(plain.design, [*shared, *itertools.chain(*groups)], last=len(shared))
        self.knots = plain.knots[[plain.parameters.index(name) for name in self.parameters]]
        self.adapted = len(shared)
        self.starts = np.cumsum([len(shared), *map(len, groups)])
        self.candidates = min(max(8, 1 << (len(groups) // 4).bit_length()), LANES)
        self.cost = (self.cost + 10 * self.dimensions) * (self.candidates + 1)

    def _fill(self, keys: Bits, first: int, sample: Sample) -> None:
        count = sample.log_weight.shape[1]
        for (k, scramble), start in itertools.product(enumerate(keys), range(0, count, LANES)):
            block = slice(start, start + LANES)
            sample.log_weight[k, block], sample.pivot_ratio[k, block], warped = self._block(
                scramble, first + start
            )
            sample.warped[:, k * count + start :][:, :LANES] = warped[: len(sample.warped)]

    def _block(self, scramble: Bits, first: int) -> tuple[Floats, Floats, Floats]:
        from mptalg.numeric.kernels import sampling

        shared, each = self.adapted, self.candidates
        point, log_weight = np.full((self.dimensions, LANES), 0.5), np.zeros(LANES)
        point[:shared] = sobol.points(scramble[:shared], first, LANES)
        sampling.warp(self.knots[:shared], point, log_weight)
        warped = point.copy()
        sampling.place(self.region, point, log_weight)
        t = sobol.points(scramble, first * each, LANES * each)
        t[:shared] = point[:shared].repeat(each, axis=1)
        factors: Floats = np.zeros((len(self.starts) - 1, LANES * each))
        for factor, (start, stop) in zip(factors, itertools.pairwise(self.starts)):
            sampling.warp(self.knots[start:stop], t[start:stop], factor)
        terms = t.copy()
        sampling.log_pivots(self.table, self.sizes, terms, np.empty(LANES * each))
        factors = (factors + np.add.reduceat(terms, self.starts[:-1])).reshape(-1, LANES, each)
        top = factors.max(axis=2, keepdims=True)
        sums = np.exp(factors - top).cumsum(axis=2)
        levels = np.random.default_rng([first, *scramble[0]]).random(top.shape) * sums[:, :, -1:]
        picks = (sums < levels).sum(axis=2) + each * np.arange(LANES)
        point[shared:] = warped[shared:] = np.take_along_axis(
            t[shared:], picks.repeat(np.diff(self.starts), axis=0), axis=1
        )
        ratio = np.empty(LANES)
        sampling.log_pivots(self.table, self.sizes, point, ratio)
        log_weight += point[:shared].sum(axis=0) + (
            top[:, :, 0] + np.log(sums[:, :, -1] / each)
        ).sum(axis=0)
        return log_weight, ratio, warped


def grouped(plain: Integrand) -> GroupedIntegrand | None:
    """Share the most used parameters: as many as make the largest subproblem smallest."""
    model = plain.design.model
    uses = Counter(name for tree in model.trees for name in tree.parameters)
    splits = []
    for most in sorted(set(uses.values()))[:-1]:
        own = {x for x in uses if uses[x] <= most and x not in model.constraints.ranges}
        groups = connected([x for x in tree.parameters if x in own] for tree in model.trees)
        if len(groups) >= 4:
            splits.append(([x for x in uses if x not in own], groups))
    if not splits:
        return None
    return GroupedIntegrand(
        plain, *min(splits, key=lambda split: max(len(split[0]), *map(len, split[1])))
    )
