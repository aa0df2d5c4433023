"""Weighted points for many groups of parameters that meet only through a few shared ones.

The variance of plain weights multiplies over the groups. But given the shared parameters s,

    √det I = h(s, x_1, ..., x_G) Π f_g(s, x_g),

where f_g is the root of the determinant of group g's own block, and h, that of the Schur
complement, varies little. So each group draws K candidates for x_g, and picks one with a chance
proportional to f_g. The weight is h at the picks times Π mean(f_g). Each candidate's f_g cancels
against its chance, so the weight is unbiased, and each group's variance is divided by K.
"""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Sequence

import numpy as np

from mptalg.core.arrays import LANES, Bits, Floats, Ints
from mptalg.core.constraints import connected
from mptalg.numeric import sobol
from mptalg.numeric.fia.integrand import Integrand, Sample
from mptalg.numeric.region import in_angles, region_of

# With fewer groups, the variance that is saved does not pay for the candidates.
_LEAST_GROUPS = 4
# The total variance stays bounded if K grows with the groups. It is a power of 2, for Sobol points.
_LEAST_CANDIDATES, _GROUPS_PER_CANDIDATE = 8, 4
# Nominal nanoseconds that NumPy adds for each coordinate of each candidate.
_PER_COORDINATE = 10


class GroupedIntegrand(Integrand):
    """The shared parameters come first, and are eliminated last, so that their pivots give h."""

    def __init__(
        self, plain: Integrand, shared: Sequence[str], groups: Sequence[Sequence[str]]
    ) -> None:
        super().__init__(plain.design, [*shared, *itertools.chain(*groups)], last=len(shared))
        self.knots = plain.knots[[plain.parameters.index(name) for name in self.parameters]]
        self.adapted = self.shared = len(shared)
        self.starts = np.cumsum([len(shared), *map(len, groups)])
        constraints = self.design.model.constraints
        self.shared_region, *self.regions = (
            in_angles(region_of(constraints, names)) for names in (shared, *groups)
        )
        wanted = 1 << (len(groups) // _GROUPS_PER_CANDIDATE).bit_length()
        self.candidates = min(max(_LEAST_CANDIDATES, wanted), LANES)
        self.cost = (self.cost + _PER_COORDINATE * self.dimensions) * (self.candidates + 1)

    def _fill(self, keys: Bits, first: int, sample: Sample) -> None:
        count = sample.log_weight.shape[1]
        for (k, scramble), start in itertools.product(enumerate(keys), range(0, count, LANES)):
            lanes, block = slice(start, start + LANES), self._block(scramble, first + start)
            sample.log_weight[k, lanes] = block.log_weight
            sample.pivot_ratio[k, lanes] = block.pivot_ratio
            if len(sample.warped):
                sample.warped[:, k * count + start :][:, :LANES] = block.warped

    def _block(self, scramble: Bits, first: int) -> Sample:
        """LANES points of one replicate."""
        from mptalg.numeric.kernels import sampling

        shared, each = self.shared, self.candidates
        angles, log_weight = np.full((self.dimensions, LANES), 0.5), np.zeros(LANES)
        angles[:shared] = sobol.points(scramble[:shared], first, LANES)
        sampling.warp(self.knots[:shared], angles, log_weight)
        warped = angles.copy()
        sampling.place(self.shared_region, angles, log_weight)

        candidates = sobol.points(scramble, first * each, LANES * each)
        candidates[:shared] = angles[:shared].repeat(each, axis=1)
        log_f, placed = self._warp_and_weigh(candidates)
        log_f = log_f.reshape(-1, LANES, each)
        picks, log_mean_f = _pick(log_f, np.random.default_rng([first, *scramble[0]]))
        columns = (picks + each * np.arange(LANES)).repeat(np.diff(self.starts), axis=0)
        warped[shared:] = np.take_along_axis(candidates[shared:], columns, axis=1)
        angles[shared:] = np.take_along_axis(placed[shared:], columns, axis=1)

        log_pivots, pivot_ratio = self._log_pivots(angles)
        log_h = log_pivots[:shared].sum(axis=0)
        return Sample(log_weight + log_h + log_mean_f.sum(axis=0), pivot_ratio, warped)

    def _warp_and_weigh(self, candidates: Floats) -> tuple[Floats, Floats]:
        """Warp the groups' coordinates in place: each ln f_g, with its Jacobian, and the angles."""
        from mptalg.numeric.kernels import sampling

        log_f = np.zeros((len(self.starts) - 1, candidates.shape[1]))
        groups = [slice(start, stop) for start, stop in itertools.pairwise(self.starts)]
        for row, group in zip(log_f, groups):
            sampling.warp(self.knots[group], candidates[group], row)
        angles = candidates.copy()
        for row, group, region in zip(log_f, groups, self.regions):
            sampling.place(region, angles[group], row)
        log_pivots, _ = self._log_pivots(angles)
        return log_f + np.add.reduceat(log_pivots, self.starts[:-1]), angles

    def _log_pivots(self, angles: Floats) -> tuple[Floats, Floats]:
        """Each parameter's term of the logarithm of the integrand, and the least pivot ratio."""
        from mptalg.numeric.kernels import sampling

        terms, pivot_ratio = angles.copy(), np.empty(angles.shape[1])
        sampling.log_pivots(self.table, self.sizes, terms, pivot_ratio)
        return terms, pivot_ratio


def _pick(log_f: Floats, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """Along the last axis: an index drawn in proportion to f, and ln of the mean of f."""
    top = log_f.max(axis=-1, keepdims=True)
    running = np.exp(log_f - top).cumsum(axis=-1)
    total = running[..., -1:]
    picks = np.count_nonzero(running < rng.random(total.shape) * total, axis=-1)
    return picks, (top + np.log(total / log_f.shape[-1]))[..., 0]


def grouped(plain: Integrand) -> GroupedIntegrand | None:
    """For an adapted integrand: share as many parameters as make the largest subproblem least."""
    model = plain.design.model
    uses = Counter(name for tree in model.trees for name in tree.parameters)
    splits = []
    for most in sorted(set(uses.values()))[:-1]:
        own = {x for x in uses if uses[x] <= most}
        groups = connected([x for x in tree.parameters if x in own] for tree in model.trees)
        # An order that reaches out of a group would tie its candidates to those of another.
        for ordered in connected(model.constraints.order):
            if not any(set(ordered) <= set(group) for group in groups):
                own -= set(ordered)
        groups = [kept for group in groups if (kept := [x for x in group if x in own])]
        if len(groups) >= _LEAST_GROUPS:
            splits.append(([x for x in uses if x not in own], groups))

    def largest(split: tuple[list[str], list[list[str]]]) -> int:
        shared, groups = split
        return max(len(shared), *map(len, groups))

    return GroupedIntegrand(plain, *min(splits, key=largest)) if splits else None
