"""Weighted points whose mean weight is the integral of √det I."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from mptalg.algebra.design import Design
from mptalg.core import work
from mptalg.core.arrays import LANES, Bits, Floats
from mptalg.numeric import sobol, warp
from mptalg.numeric.lowering import cost, lower
from mptalg.numeric.region import in_angles, region_of

# A pivot this small beside its diagonal entry is rounding noise.
_NOISE = 1e-14
# A pilot has LANES points for each axis to fit, in a power of 2, up to this many axes' worth.
_PILOT_AXES = 64
# Its replicates: fewer where its points would have more coordinates than fit in 64 MB.
_PILOT_REPLICATES, _PILOT_COORDINATES = 8, 2**23
# Pilots: a peak in a corner takes a few, whatever the budget, and more than the last seldom help.
_LEAST_PILOTS, _MOST_PILOTS = 3, 40
# Weights are tempered until this share of the points is effective, so that noise is not fitted.
_TEMPERED_SHARE = 1 / 5
# With this share of effective points, no warp could even halve the number of points needed.
_GOOD_SHARE = 1 / 2
# The second pilot that needs no tempering refines the first; a third would only refit noise.
_UNTEMPERED_PILOTS = 2
CHUNK = 4e6
"""Nominal nanoseconds of work for one thread, which dwarf those of handing it over."""


class Sample(NamedTuple):
    log_weight: Floats
    """A row for each replicate."""
    pivot_ratio: Floats
    """The least pivot of I beside its diagonal entry: how far I is from singular."""
    warped: Floats
    """If asked for, a column for each point: where it lies in the cube, after the warp."""


class Sampler(Protocol):
    """Weighted points of a design, whose coordinates follow `parameters`."""

    design: Design
    parameters: Sequence[str]
    dimensions: int
    cost: float
    """Nominal nanoseconds for a point."""

    def sample(self, keys: Bits, first: int, count: int, keep: bool = False) -> Sample: ...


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
        warped = np.empty((self.dimensions if keep else 0, len(keys) * count))
        sample = Sample(np.empty(shape), np.empty(shape), warped)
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
        count = LANES << math.ceil(math.log2(min(self.adapted, _PILOT_AXES)))
        replicates = min(_PILOT_REPLICATES, max(1, _PILOT_COORDINATES // (count * self.dimensions)))

        def pilot(keys: Bits) -> Sample:
            return self.sample(keys, 0, count, keep=True)

        untempered = 0
        affordable = int(budget / (replicates * count * self.cost))
        for _ in range(min(_MOST_PILOTS, max(_LEAST_PILOTS, affordable))):
            keys = sobol.keys(rng, replicates, self.dimensions)
            chunks = [
                keys[rows] for rows in work.slices(replicates, int(CHUNK / count / self.cost) + 1)
            ]
            samples = list(work.spread(pilot, chunks, "Adapting the sampler", len(chunks)))
            log_weight = np.hstack([sample.log_weight.ravel() for sample in samples])
            if not np.isfinite(log_weight).any():
                return
            weight, power = warp.tempered(log_weight, _TEMPERED_SHARE * len(log_weight))
            points = np.hstack([sample.warped[: self.adapted] for sample in samples])
            self.knots = np.vstack([warp.fitted_knots(points, weight), self.knots[self.adapted :]])
            if power == 1:
                untempered += 1
            good = warp.effective_size(log_weight) > _GOOD_SHARE * len(log_weight)
            if good or untempered == _UNTEMPERED_PILOTS:
                return
