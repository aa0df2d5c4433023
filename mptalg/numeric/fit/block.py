"""The search for the maximum over coupled parameters, with as many starts as the evidence asks."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mptalg.core.arrays import LANES, Flags, Floats, Ints
from mptalg.core.model import Model
from mptalg.core.polynomial import Polynomial
from mptalg.numeric import sobol
from mptalg.numeric.lowering import cost, lower
from mptalg.numeric.region import angle, points_in, probability, region_of

if TYPE_CHECKING:
    from mptalg.numeric.kernels.multistart import Ledger


class Optimum(NamedTuple):
    kernel: Floats
    """Σ n ln p, which lacks the multinomial coefficients. Impossible categories are left out."""
    theta: Floats
    converged: Flags
    """False if the best climb did not end, or the starts ran out before the evidence sufficed.

    A single climb (an effort of 0) only vouches for a local optimum.
    """

    def take(self, rows: slice | Ints | Flags) -> Optimum:
        return Optimum(self.kernel[rows], self.theta[rows], self.converged[rows])


class Search(NamedTuple):
    """Options for a search that is not a plain fit. Arrays have a row for each data set."""

    effort: float = 1.0
    """A factor on the starts that the evidence asks for. 0 makes one climb, from `guess`."""
    guess: Floats | None = None
    low: Floats | None = None
    high: Floats | None = None
    enough: Floats | None = None
    """A kernel at which to stop, if the saturated one is more than is needed."""
    starts: int = 0
    """The least number of starts, where there can be several optima."""
    close: bool = False
    """Whether `guess` is close to an optimum, in whose basin its climb should stay."""

    def take(self, rows: slice | Ints) -> Search:
        guess, low, high, enough = (
            None if x is None else x[rows] for x in (self.guess, self.low, self.high, self.enough)
        )
        return self._replace(guess=guess, low=low, high=high, enough=enough)

    def among(self, parameters: Ints) -> Search:
        guess, low, high = (
            None if x is None else x.take(parameters, axis=1)
            for x in (self.guess, self.low, self.high)
        )
        return self._replace(guess=guess, low=low, high=high)


# The ledger keeps this many of the highest optima. Lower ones say little about a better one.
_OPTIMA_KEPT = 16
# The search ends when at most this share of the starts found an optimum that no other start found.
# That estimates the share of the basins not yet seen (Good, 1953).
_UNSEEN = 0.01
# It also needs this many starts times the square of the number of optima, as many optima make a
# further one likely (Boender and Rinnooy Kan, 1987, have 2; but the basins differ in size).
_STARTS_FOR_SQUARE = 6
# Both count only rivals: optima that lie below the best by at most this many times the distance
# from the best up to a perfect fit. Those far down say nothing about what can be above.
_RIVALRY = 3
# A second optimum always calls for this many first rounds.
_LEAST_ROUNDS = 4
# Past those, the starts of one data set end after about this many nanoseconds.
_BUDGET = 3e9
# Starts keep this far from the bounds, where a gradient can vanish.
_MARGIN = 2e-4
# Where a climb takes less than so many nanoseconds, this many cost less than the rest of a call.
_CHEAP_CLIMB, _CHEAP_CLIMBS = 1e4, 4 * LANES


def _first_round(parameters: int, edges: int, cells: Sequence[Polynomial]) -> int:
    """Enough starts to show a second optimum, as calibrated on random trees against brute force."""
    if all(len(cell) == 1 for cell in cells):
        return 1  # Without sums the likelihood is concave.
    starts = min(4 + 2 * parameters, 48) + 2 * min(edges, 8)
    # A parameter that repeats on a branch folds the model, which makes local optima both more
    # common and narrower.
    folded = any(a + b > 1 for cell in cells for _, factors in cell for _, a, b in factors)
    return 3 * starts if folded else starts


@functools.lru_cache(maxsize=16)
def _unordered_starts(parameters: int, count: int) -> Floats:
    """What `points_in` gives without an order. All models of a size share them."""
    margin = float(angle(np.array(_MARGIN)))
    u = sobol.fixed_points(parameters, count)
    return np.ascontiguousarray(probability(margin + (1 - 2 * margin) * u.T))


class Block:
    """Parameters that the likelihood or an order couples, with the cells that they appear in."""

    def __init__(self, model: Model, names: Sequence[str], cells: Sequence[Polynomial]) -> None:
        self.region = region_of(model.constraints, names)
        self.table = lower(cells, names, self.region.edges.tolist())
        self.starts = _first_round(len(names), len(self.region.edges), cells)
        # Both are in nanoseconds, by a regression on measured times.
        self.iteration_cost = 30 + 1.3 * cost(self.table)
        self.cost = (10 + math.sqrt(4 * len(names))) * self.iteration_cost
        self.iterations: list[int] = []
        """Of each search so far. A list, as several threads add to it."""

    def _start_points(self, count: int) -> Floats:
        """Ordered points of the unit cube. The kernel scales them into each data set's bounds."""
        if not len(self.region.edges):
            return _unordered_starts(len(self.region.low), count)
        zeros = np.zeros(len(self.region.low))
        unit = self.region._replace(low=zeros + _MARGIN, high=zeros + 1 - _MARGIN)
        return points_in(unit, sobol.fixed_points(len(zeros), count))

    def maximise(
        self, counts: Floats, tolerance: Floats, ceiling: Floats, search: Search
    ) -> Optimum:
        """Rounds of starts, each for the data sets whose evidence does not yet suffice."""
        from mptalg.numeric.kernels import multistart, newton

        rows, table, edges = len(counts), self.table, self.region.edges
        problems = multistart.Problems(
            counts,
            self.region.low[None] if search.low is None else search.low,
            self.region.high[None] if search.high is None else search.high,
            tolerance,
            ceiling,
            np.empty((0, 0)) if search.guess is None else search.guess,
            search.close,
        )
        several = search.effort > 0 and self.starts > 1
        kept = (rows, _OPTIMA_KEPT if several else 1)
        ledger = multistart.Ledger(
            wanted=np.ones(rows, np.bool_),
            theta=np.full((rows, len(self.region.low)), 0.5),
            value=np.full(rows, -np.inf),
            arrived=np.zeros(rows, np.bool_),
            optima=np.full(kept, -np.inf),
            visits=np.zeros(kept, np.int64),
        )

        def climb(done: int, count: int) -> None:
            starts, state = self._start_points(count), newton.new_state()
            iterations = multistart.climb(table, edges, problems, starts, done, ledger, state)
            self.iterations.append(iterations)

        if not several:
            climb(0, 1)
            return Optimum(ledger.value, ledger.theta, ledger.arrived)
        spare = (_CHEAP_CLIMBS if self.cost < _CHEAP_CLIMB else LANES) // rows
        done = max(math.ceil(max(self.starts, spare) * search.effort), search.starts)
        most = max(_LEAST_ROUNDS * done, _BUDGET * search.effort / self.cost)
        perfect = ceiling if search.enough is None else np.full(rows, np.inf)
        climb(0, done)
        while True:
            needed = self._starts_needed(ledger, perfect, search.effort)
            ledger.wanted[:] &= needed > done
            if not ledger.wanted.any() or done >= most:
                return Optimum(ledger.value, ledger.theta, ledger.arrived & ~ledger.wanted)
            # Rounds at least double, so that they are few, and end where the evidence may suffice.
            count = int(min(max(2 * done, min(needed[ledger.wanted].min(), 4 * done)), most + 1))
            climb(done, count)
            done = count

    def _starts_needed(self, ledger: Ledger, perfect: Floats, effort: float) -> Floats:
        """How many starts would make what each data set has shown so far sufficient."""
        # The places fill in turn, so the second tells whether there are several optima.
        if not (doubted := ledger.wanted & ((ledger.visits[:, 1] > 0) | ~ledger.arrived)).any():
            return np.zeros(len(doubted))
        best, visits = ledger.value[doubted, None], ledger.visits[doubted]
        with np.errstate(invalid="ignore"):
            rival = best - ledger.optima[doubted] <= _RIVALRY * (perfect[doubted, None] - best)
        rivals, seen_once = (rival & (visits > 0)).sum(axis=1), (rival & (visits == 1)).sum(axis=1)
        needed = np.zeros(len(doubted))
        needed[doubted] = np.maximum(_STARTS_FOR_SQUARE * np.square(rivals), seen_once / _UNSEEN)
        return effort * np.where(doubted, np.maximum(needed, _LEAST_ROUNDS * self.starts), 0)
