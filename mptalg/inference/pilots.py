"""How often a test among persons rejects, if they vary as those of a pilot study do."""

from __future__ import annotations

import math

import attrs
import numpy as np

from mptalg.core.arrays import Floats
from mptalg.core.checks import generator
from mptalg.errors import MptError, UnavailableError, listing
from mptalg.inference.persons import Persons
from mptalg.inference.ratio import Ratio, at_least
from mptalg.inference.rejection import Rate
from mptalg.inference.resampling import replicates
from mptalg.inference.sources import Sums
from mptalg.inference.spread import DesignEffect, Spread

# Nominal nanoseconds for the studies, and their least and greatest number. These give errors near
# 0.02 and 0.005.
_BUDGET, _LEAST, _MOST = 5e8, 1024, 16384
# The critical value rests on at least this many null studies beyond it.
_IN_THE_TAIL = 50
# Below this level, those are too many.
_LEAST_ALPHA = 1e-4
# What rounding to whole trials may add to a whole number of persons.
_ROUNDING = 0.1


@attrs.frozen(eq=False)
class Planned:
    """More or fewer persons than a pilot has, with as many trials each and as different."""

    pilot: Persons
    """In the order of the restricted model."""
    expected: Ratio
    """The fits to the counts that the planned study is expected to give."""

    def __attrs_post_init__(self) -> None:
        unknown = (self._sizes > 0) & (self.pilot.per_tree == 0)
        if trees := [tree for tree, x in zip(self.expected.inner.model.layout, unknown) if x]:
            raise MptError(
                f"the data do not show how persons vary in {listing(trees)}",
                help="give data with all trees, or use --unit trial",
            )

    @property
    def _sizes(self) -> Floats:
        return np.asarray(self.expected.inner.n[0])

    @property
    def _growth(self) -> Floats:
        given = self.pilot.sizes.sum(axis=0)
        return np.asarray(self._sizes / np.where(given > 0, given, 1))

    @property
    def _needed(self) -> list[float]:
        """For each independent group, the persons that it takes to fill its trees."""
        pilot = self.pilot
        return [len(pilot.members(trees)) * self._growth[trees].max() for trees in pilot.groups]

    @property
    def persons(self) -> tuple[int, ...]:
        return tuple(math.ceil(count - _ROUNDING) for count in self._needed)

    def step(self) -> float:
        """By how many trials the study grows with each person of its smallest group."""
        return float(self._sizes.sum() / min(count for count in self._needed if count > 0))

    @property
    def _spread(self) -> Spread:
        spread = self.pilot.spread
        df = (spread.df + 1) * np.where(self._growth > 0, self._growth, 1) - 1
        return attrs.evolve(spread, df=np.maximum(df, 1))

    @property
    def effect(self) -> DesignEffect:
        return self.expected.design_effect(0, self._spread)

    def rate(self, p: Floats, alpha: float, samples: int | None, seed: int) -> Rate:
        """The share of studies at `p` that exceed the critical value of those at the null."""
        if alpha < _LEAST_ALPHA:
            raise UnavailableError(
                f"the power among persons cannot be simulated at alpha = {alpha:g}",
                help=f"use an alpha of at least {_LEAST_ALPHA:g}",
            )
        inner, outer = self.expected.inner, self.expected.outer
        cost = inner.likelihood.cost + outer.likelihood.cost
        count = samples or int(np.clip(_BUDGET / cost, _LEAST, _MOST))
        spread, effect, rng = self._spread, self.effect, generator(seed)

        def studies(probabilities: Floats, number: int) -> tuple[Floats, float]:
            source = Sums(spread.about(probabilities), self._sizes, effect)
            (drawn,) = replicates(inner.likelihood, outer.model, [source], number, rng)
            return drawn.statistic, float(np.mean(~drawn.converged))

        true, unconverged = studies(p, count)
        null, _ = studies(inner.probabilities[0], max(count, math.ceil(_IN_THE_TAIL / alpha)))
        slack = math.sqrt(alpha * (1 - alpha) / len(null))
        critical = np.quantile(null, (1 - alpha + slack * np.array([-1, 0, 1])).clip(0, 1))
        most, rate, least = (float(np.mean(~at_least(value, true))) for value in critical)
        errors = math.sqrt(rate * (1 - rate) / count), (most - least) / 2, 1 / (count + 2)
        return Rate(rate, math.hypot(*errors, unconverged / 2))
