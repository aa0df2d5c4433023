"""Climbs from a list of starts for many data sets, and a ledger of the optima that they reach.

A lane takes the next start when its climb is over. All data sets get one start before any gets the
next, so that later climbs can use what earlier ones found.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from mptalg.core.arrays import LANES, Flags, Floats, Ints
from mptalg.numeric.kernels.compiler import kernel, routine
from mptalg.numeric.kernels.information import allocate
from mptalg.numeric.kernels.newton import ROUNDING, Climbs, State, allocate_climbs, begin, iterate
from mptalg.numeric.lowering import BranchTable


class Problems(NamedTuple):
    """One row of each array for each data set. `low` and `high` may have one row for all."""

    counts: Floats
    low: Floats
    high: Floats
    tolerance: Floats
    """A climb has arrived when less than this is left to gain."""
    ceiling: Floats
    """A value that no start can beat, or that is enough."""
    guess: Floats
    """The first start of each data set, unless it breaks the order; or no rows."""
    close: bool
    """Whether each guess is close to an optimum."""


class Ledger(NamedTuple):
    """What the climbs of each data set have found so far."""

    wanted: Flags
    """Whether it gets further starts. Reaching the ceiling clears this."""
    theta: Floats
    value: Floats
    arrived: Flags
    """Whether a climb that came to its end has the best value."""
    optima: Floats
    """The highest values at which climbs arrived, in no order, and −∞ in the unused places."""
    visits: Ints


@kernel
def climb(
    table: BranchTable,
    edges: Ints,
    problems: Problems,
    starts: Floats,
    first: int,
    ledger: Ledger,
    record: list[State],
) -> int:
    """Climb from row `first` of `starts` onwards, and return the number of iterations."""
    rows, count = ledger.theta.shape
    lanes, climbs, state = allocate(table), allocate_climbs(count, edges), record[0]
    busy, row_of = np.zeros(LANES, dtype=np.bool_), np.zeros(LANES, dtype=np.int64)
    # With a literal 0 for the row, Numba would compile each routine that takes it twice.
    k, row, iterations = first, int(np.int64(0)), 0
    while True:
        working = 0
        for i in range(LANES):
            while not busy[i] and k < len(starts):
                if ledger.wanted[row]:
                    busy[i], row_of[i] = True, row
                    _place(edges, problems, starts, k, first > 0, ledger, row, climbs, i)
                    _load(problems, k, row, lanes.weight, climbs, state, i)
                k, row = (k, row + 1) if row + 1 < rows else (k + 1, 0)
            working += busy[i]
        if not working:
            return iterations
        iterate(table, lanes, climbs, state)
        iterations += LANES
        for i in range(LANES):
            if busy[i]:
                busy[i] = not _is_over(problems.ceiling, ledger, row_of[i], climbs, state, i)


# A guess or the best point is moved this share of the way to a start, to be inside the region.
_OFF_GUESS, _OFF_BEST = 1e-3, 0.02
# After the first round, every third start redraws only this share of the best point's parameters,
# which mends one group of a large model without losing the others.
_MIXING_EVERY, _REDRAWN = 3, 0.25
# A guess may break an order by rounding.
_ORDER_ROUNDING = 1e-12


@routine
def _place(
    edges: Ints,
    problems: Problems,
    starts: Floats,
    k: int,
    later_round: bool,
    ledger: Ledger,
    row: int,
    climbs: Climbs,
    i: int,
) -> None:
    """Put start k of a data set, with its bounds, into lane i."""
    guess, point, count = problems.guess, climbs.point, len(climbs.base)
    guessing = k == 0 and len(guess) > 0
    if guessing:
        for e in range(len(edges)):
            guessing &= guess[row, edges[e, 0]] <= guess[row, edges[e, 1]] + _ORDER_ROUNDING
    mixing = later_round and k % _MIXING_EVERY == 0
    bounds = row if len(problems.low) > 1 else 0
    for s in range(count):
        low, high = problems.low[bounds, s], problems.high[bounds, s]
        x = low + (high - low) * starts[k, s]
        if guessing:
            x += (1.0 - _OFF_GUESS) * (min(max(guess[row, s], low), high) - x)
        # Ordered parameters are kept or redrawn together, so that their order holds.
        elif mixing and (k % 2 == 1 if climbs.ordered[s] else starts[k - 1, s] > _REDRAWN):
            x += (1.0 - _OFF_BEST) * (ledger.theta[row, s] - x)
        point[s, i], point[count + s, i], point[2 * count + s, i] = x, low, high


# Most starts have a wide first gap, which passes over poor optima. Every fourth has a narrow one,
# and so can reach an optimum in a corner. So has a guess, unless it is close and needs none.
_WIDE_GAP, _NARROW_GAP, _CLOSE_GAP, _NARROW_EVERY = 0.1, 1e-2, 1e-5, 4
# Keeps a data set without observations from dividing by 0.
_LEAST_TOLERANCE = 1e-100
# The tolerance is that of all blocks. One with next to no observations of its own counts as having
# this many for each unit of it, or its damping and its allowance for rounding would vanish.
_LEAST_TOTAL = 1e8


@routine
def _load(
    problems: Problems, k: int, row: int, weight: Floats, climbs: Climbs, state: State, i: int
) -> None:
    """Give lane i the counts of a data set, and begin the climb from start k."""
    total, tolerance = 0.0, problems.tolerance[row] + _LEAST_TOLERANCE
    for j in range(len(weight)):
        weight[j, i] = problems.counts[row, j]
        total += problems.counts[row, j]
    gap = _NARROW_GAP if k % _NARROW_EVERY == 0 else _WIDE_GAP
    gap = _CLOSE_GAP if k == 0 and problems.close else gap
    begin(climbs, state, i, max(total, _LEAST_TOTAL * tolerance), tolerance, gap)


# Most climbs take 10 to 50 iterations. One with a step this short is stuck.
_MOST_ITERATIONS, _SHORTEST_STEP = 300, 1e-14
# Values within this many tolerances belong to one optimum: where the likelihood is flat to second
# order, more is left to gain than a step promises.
_SAME = 1e4
# A value this many tolerances below the ceiling has reached it.
_AT_CEILING = 10


@routine
def _is_over(
    ceiling: Floats, ledger: Ledger, row: int, climbs: Climbs, state: State, i: int
) -> bool:
    """Whether lane i is free again. If so, its result is in the ledger."""
    f, tolerance = state.base_value[i], state.tolerance[i]
    left = state.gain[i] + state.gap[i] - state.grain[i]
    rounding = ROUNDING * state.total[i]
    same = _SAME * tolerance + rounding
    settled = state.rise[i] > 0.0 and state.release[i] < _SAME * tolerance
    exhausted = state.age[i] > _MOST_ITERATIONS + 2 * len(climbs.base)
    arrived = settled and left < (_SAME * tolerance if exhausted else tolerance)
    if not (arrived or exhausted or state.length[i] < _SHORTEST_STEP):
        if not ledger.wanted[row]:
            return True
        if not (settled and _heads_for_best(ledger, row, climbs, state, i)):
            return False
        f, arrived = ledger.value[row], True
    if f > ledger.value[row] + same:
        ledger.arrived[row] = False
    if f > ledger.value[row]:
        ledger.value[row] = f
        for s in range(len(climbs.base)):
            ledger.theta[row, s] = climbs.base[s, i]
    if arrived:
        _count_visit(ledger, row, f, same)
        ledger.arrived[row] |= f >= ledger.value[row] - same
        ledger.wanted[row] &= f <= ceiling[row] - _AT_CEILING * tolerance - rounding
    return True


# A Newton step is trusted to go on to the best point if it starts within the first distance of it,
# keeps at most that share of the distance (or ends as good as there), and promises little more.
_NEAR, _CONTRACTION, _THERE, _LITTLE_LEFT = 0.1, 0.4, 1e-4, 1e-2


@routine
def _heads_for_best(ledger: Ledger, row: int, climbs: Climbs, state: State, i: int) -> bool:
    """Whether the climb in lane i needs no finishing. Distances are shares of each range."""
    if not (
        ledger.arrived[row]
        and state.base_value[i] <= ledger.value[row]
        and state.correction[i] == 0.0
        and state.gain[i] + state.gap[i] < _LITTLE_LEFT * state.total[i]
    ):
        return False
    before, after, count = 0.0, 0.0, len(climbs.base)
    for s in range(count):
        width = climbs.point[2 * count + s, i] - climbs.point[count + s, i]
        offset = climbs.base[s, i] - ledger.theta[row, s]
        if abs(offset) > _NEAR * width:
            return False
        before = max(before, abs(offset) / width)
        after = max(after, abs(offset + climbs.step[s, i]) / width)
    return after < _CONTRACTION * before + _THERE


@routine
def _count_visit(ledger: Ledger, row: int, f: float, same: float) -> None:
    """A new optimum takes the place of the lowest, if it is higher."""
    optima, lowest = ledger.optima, 0
    for place in range(optima.shape[1]):
        if abs(optima[row, place] - f) <= same:
            ledger.visits[row, place] += 1
            return
        if optima[row, place] < optima[row, lowest]:
            lowest = place
    if f > optima[row, lowest]:
        optima[row, lowest], ledger.visits[row, lowest] = f, 1
