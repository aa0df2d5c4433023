"""The maxima of the likelihood: how well they fit, and where in the parameter space they lie."""

from __future__ import annotations

from functools import cached_property

import attrs
import numpy as np

from mptalg.core import work
from mptalg.core.arrays import Flags, Floats, Ints
from mptalg.core.counts import Data
from mptalg.core.model import Model
from mptalg.numeric.fit import precision
from mptalg.numeric.fit.optimum import Likelihood, Optimum
from mptalg.numeric.fit.resolution import LARGE_SAMPLE
from mptalg.symbolic.rank import generic_rank

# A G² below this for each observation, and below the limit, is a perfect fit up to rounding.
_PERFECT, _PERFECT_LIMIT = 1e-12, 1e-6
# A direction is informed if its standard error is below 1, and its information is this share of the
# scale. Less is what rounding leaves at a fold.
_INFORMED = 1e-5
# The numbers in a chunk's matrices, which then stay in the processor's cache.
_CHUNK_ENTRIES = 2**17


@attrs.frozen(slots=False, eq=False, repr=False)
class Maxima:
    """What a fit of each data set shows whatever its sampling unit is."""

    model: Model
    data: Data
    likelihood: Likelihood
    optimum: Optimum
    starts: int = 0
    """The least number of starts of each search, if more than the evidence asks for."""

    def __len__(self) -> int:
        return len(self.counts)

    @property
    def counts(self) -> Floats:
        return self.data.counts

    @property
    def converged(self) -> Flags:
        """Whether the search for the maximum ended by its evidence, and not by its budget."""
        return self.optimum.converged

    @cached_property
    def n(self) -> Floats:
        """The sample size of each tree."""
        return self.likelihood.totals(self.counts)

    @cached_property
    def _impossible(self) -> Flags:
        impossible: Flags = (self.counts > 0) & ~self.likelihood.possible
        return impossible

    @cached_property
    def log_likelihood(self) -> Floats:
        """With the multinomial coefficients."""
        value = self.optimum.kernel + self.likelihood.log_coefficient(self.counts)
        if (large := self.counts.sum(axis=1) > LARGE_SAMPLE).any():
            saturated = self.likelihood.saturated_log_likelihood(self.counts[large])
            value[large] = saturated - self.g2[large] / 2
        return np.where(self._impossible.any(axis=1), -np.inf, value)

    @cached_property
    def g2(self) -> Floats:
        g2 = self.likelihood.g2(self.counts, self.optimum)
        g2[g2 < np.minimum(_PERFECT * self.counts.sum(axis=1), _PERFECT_LIMIT)] = 0
        return np.where(self._impossible.any(axis=1), np.inf, g2)

    @cached_property
    def probabilities(self) -> Floats:
        return self.likelihood.probabilities(self.optimum.theta)

    @cached_property
    def expected(self) -> Floats:
        return self.probabilities * self.n[:, self.likelihood.tree_of]

    @cached_property
    def x2(self) -> Floats:
        """Pearson's X²."""
        squares = np.square(self.counts - self.expected)
        with np.errstate(divide="ignore"):
            x2: Floats = (squares / np.where(squares > 0, self.expected, 1)).sum(axis=1)
        return np.where(self.g2 == 0, 0, x2)

    @property
    def effect_size(self) -> Floats:
        """Cohen's w, as √(G²/N)."""
        return effect_size(self.g2, self.counts)

    @cached_property
    def _ranks(self) -> tuple[Ints, Flags]:
        """The rank, and the parameters that trade off, given the trees that have observations."""
        observed, parameters = self.n > 0, self.model.parameters
        patterns, pattern_of = observed[:1], np.zeros(len(self), dtype=np.intp)
        if (observed != patterns).any():
            patterns, pattern_of = np.unique(observed, axis=0, return_inverse=True)
        ranks, trading = [], []
        for pattern in patterns:
            present = pattern[self.likelihood.tree_of]
            rank, groups = generic_rank(
                [e for e, x in zip(self.model.equations, present) if x], parameters
            )
            names = {name for group in groups for name in group}
            ranks.append(rank)
            trading.append([name in names for name in parameters])
        pattern_of = pattern_of.ravel()
        return np.array(ranks)[pattern_of], np.array(trading, dtype=np.bool_)[pattern_of]

    @property
    def rank(self) -> Ints:
        return self._ranks[0]

    @cached_property
    def df(self) -> Ints:
        """Free category probabilities of the trees that have observations, minus the rank."""
        free = self.likelihood.totals(self.likelihood.possible[None].astype(np.float64)) - 1
        df: Ints = ((self.n > 0) * free).sum(axis=1).astype(np.int64) - self.rank
        return df

    @cached_property
    def _bounds(self) -> tuple[Flags, Flags]:
        edge, held = precision.at_bounds(self.likelihood, self.counts, self.optimum.theta)
        if held.any() or (edge & self._ranks[1]).any():
            # An arbitrary estimate may lie on a boundary by chance.
            real = self._precision.determined | self._precision.pressed
            edge, held = edge & real, held & real
        return edge, held

    @property
    def on_boundary(self) -> Flags:
        """Whether an estimate is at 0 or 1, or held by an order or a bound."""
        return np.asarray(np.logical_or(*self._bounds).any(axis=1))

    @property
    def stopped(self) -> Ints:
        """How many estimates the likelihood pushes against 0 or 1, and not just to empty a cell."""
        pressed = (self._bounds[0] & self._precision.pressed).sum(axis=1)
        observed = self.likelihood.possible & (self.n > 0)[:, self.likelihood.tree_of]
        emptied = ((self.probabilities == 0) & observed).sum(axis=1)
        return np.asarray(np.maximum(pressed - emptied, 0))

    @property
    def regular(self) -> Flags:
        """Whether the fit lies off every boundary and fold, where the usual asymptotics hold."""
        theta, everything = self.optimum.theta, np.arange(len(self.model.parameters))
        # Climbs keep to the middle of a ridge, so even an arbitrary estimate on a boundary shows
        # that the whole ridge lies in it.
        bounded = np.logical_or(*precision.at_bounds(self.likelihood, self.counts, theta))
        vanishing = (self.probabilities == 0) & self.likelihood.possible
        regular = ~bounded.any(axis=1) & ~vanishing.any(axis=1)
        for rows in self._chunks() if len(everything) else ():
            expected = self.expected[rows]
            values = np.linalg.eigvalsh(
                self.likelihood.curvature(expected, theta[rows], everything)[2]
            )
            scale = self.likelihood.resolution(self.counts[rows]).scale[:, None]
            informed = values > np.maximum(1, _INFORMED * scale)
            regular[rows] &= informed.sum(axis=1) >= self.rank[rows]
        return np.asarray(regular)

    def _chunks(self) -> list[slice]:
        return work.slices(
            len(self), max(1, _CHUNK_ENTRIES // (1 + len(self.model.parameters)) ** 2)
        )

    def _at(self, rows: slice) -> tuple[Likelihood, Floats, Optimum]:
        best = self.optimum.take(rows)
        return self.likelihood, self.counts[rows] * self.likelihood.possible, best

    @cached_property
    def _precision(self) -> precision.Precision:
        trading, chunks = self._ranks[1], self._chunks()
        if len(chunks) == 1:
            return precision.precision(*self._at(chunks[0]), trading)
        parts = work.spread(
            lambda rows: precision.precision(*self._at(rows), trading[rows]),
            chunks,
            "Standard errors",
            len(chunks),
        )
        return precision.Precision(*map(np.concatenate, zip(*parts)))


def effect_size(g2: Floats, counts: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        return np.asarray(np.sqrt(g2 / counts.sum(axis=1)))
