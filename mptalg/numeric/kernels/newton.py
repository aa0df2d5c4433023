"""Maximum likelihood from many starts by a primal-dual interior-point Newton method.

Each lane climbs from one start of one data set and takes the next start when it is done. The cube,
bounds and orders are all slacks s = θ_upper − θ_lower ≥ 0, so any partial order needs no special
case and no reparameterisation adds optima. With multipliers z and barrier weight μ, a step solves

    (−∇²f + Σ (z/s) ∇s ∇sᵀ + damping) Δθ = ∇f + Σ (μ/s) ∇s.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from mptalg.core.arrays import LANES, Flags, Floats, Ints
from mptalg.numeric.kernels.compiler import kernel, routine
from mptalg.numeric.kernels.elementary import ln
from mptalg.numeric.kernels.information import (
    Lanes,
    allocate,
    evaluate,
    factorise,
    lane_rows,
    solve,
)
from mptalg.numeric.lowering import BranchTable

_PRECISION = 1e-13
"""Of the log-likelihood, for each observation."""
_MOST_ITERATIONS = 300

# Rows of the array of numbers that each lane keeps.
(_TOTAL, _MU, _BASE_VALUE, _BASE_BARRIER, _BARRIER, _LENGTH, _ACCEPTED, _DAMPING, _GAP, _GAIN,
 _PRIMAL, _DUAL, _RELEASE, _LEAST, _AGE, _STATE_ROWS) = range(16)  # fmt: skip


class Problems(NamedTuple):
    """One row of each array for each data set. `low` and `high` may have one row for all."""

    counts: Floats
    low: Floats
    high: Floats
    ceiling: Floats
    """A value that no start can beat, at which the search stops."""
    guess: Floats
    """The first start of each data set, unless it breaks the order; or no rows."""


class _Climb(NamedTuple):
    point: Floats
    """θ, then the lower bounds, then the upper bounds, so that every slack is a difference."""
    base: Floats
    step: Floats
    trial: Floats
    scale: Floats
    slack: Floats
    dual: Floats
    state: Floats


@kernel
def maximise(
    table: BranchTable,
    edges: Ints,
    problems: Problems,
    starts: Floats,
    first_starts: int,
    theta: Floats,
    value: Floats,
    converged: Flags,
) -> int:
    """Find the best θ and Σ n ln p of each data set, and return the number of iterations.

    Every data set gets `first_starts` rows of `starts`, and all of them once it has shown two
    different local optima.
    """
    rows, count = theta.shape
    sides = np.zeros((2 * count + len(edges), 2), dtype=np.int64)
    ordered = np.zeros(count, dtype=np.bool_)
    for s in range(count):
        sides[s, 0], sides[s, 1] = count + s, s
        sides[count + s, 0], sides[count + s, 1] = s, 2 * count + s
    for e in range(len(edges)):
        for end in range(2):
            sides[2 * count + e, end] = edges[e, end]
            ordered[edges[e, end]] = True
    lanes = allocate(table)
    climb = _Climb(
        lane_rows(3 * count),
        lane_rows(count),
        lane_rows(count),
        lane_rows(3 * count),
        lane_rows(count),
        lane_rows(len(sides)),
        lane_rows(len(sides)),
        lane_rows(_STATE_ROWS),
    )
    point, base, step, state = climb.point, climb.base, climb.step, climb.state
    counts, low, high, ceiling, guess = problems
    # Data sets wait for their next start in a ring, so each sees the results of its earlier ones.
    ring, issued, wanted = (
        np.zeros(rows, np.int64),
        np.zeros(rows, np.int64),
        np.zeros(rows, np.int64),
    )
    waiting, head = rows, 0
    queued = np.zeros(rows, dtype=np.bool_)
    for row in range(rows):
        ring[row], wanted[row], value[row], queued[row] = row, first_starts, -np.inf, True
    job = np.zeros(LANES, dtype=np.int64)
    for i in range(LANES):
        job[i] = -1
    iterations = 0
    while True:
        busy = 0
        for i in range(LANES):
            while job[i] < 0 and waiting:
                row = ring[head]
                head = head + 1 if head + 1 < rows else 0
                k = issued[row]
                if k >= wanted[row]:
                    waiting, queued[row] = waiting - 1, False
                    continue
                tail = head + waiting - 1
                ring[tail if tail < rows else tail - rows] = row
                job[i], issued[row] = row, k + 1
                total = 1e-100
                for j in range(counts.shape[1]):
                    lanes.weight[j, i] = counts[row, j]
                    total += counts[row, j]
                # Every third start of a long search redraws only some parameters of the best point,
                # which mends one group of a large model without losing the others.
                mixing = k >= first_starts and k % 3 == 0 and value[row] > -np.inf
                bounds = row if len(low) > 1 else 0
                guessing = k == 0 and len(guess) > 0
                for e in range(len(edges) if guessing else 0):
                    guessing &= guess[row, edges[e, 0]] <= guess[row, edges[e, 1]] + 1e-12
                for s in range(count):
                    least, most = low[bounds, s], high[bounds, s]
                    x = least + (most - least) * starts[k, s]
                    if guessing:
                        x += 0.999 * (min(max(guess[row, s], least), most) - x)
                    elif mixing and (k % 2 if ordered[s] else starts[k - 1, s] > 0.25):
                        x += 0.98 * (theta[row, s] - x)
                    point[s, i], point[count + s, i], point[2 * count + s, i] = x, least, most
                state[_TOTAL, i], state[_MU, i] = total, 1e-2 * total / len(sides)
                state[_BASE_VALUE, i], state[_AGE, i] = -np.inf, 0.0
                state[_DAMPING, i], state[_LENGTH, i] = 0.08 * total / max(count, 4), 0.0
            busy += job[i] >= 0
        if not busy:
            return iterations
        iterations += LANES
        _iterate(table, sides, ordered, lanes, climb)
        for i in range(LANES):
            row = job[i]
            if row < 0:
                continue
            f, tolerance = state[_BASE_VALUE, i], _PRECISION * state[_TOTAL, i]
            left = state[_GAIN, i] + state[_GAP, i]
            settled = state[_ACCEPTED, i] > 0.0 and state[_RELEASE, i] < 1e4 * tolerance
            done = arrived = settled and left < tolerance
            done = (
                done or state[_AGE, i] > _MOST_ITERATIONS + 2 * count or state[_LENGTH, i] < 1e-14
            )
            if not done and wanted[row]:
                # A Newton step that heads for the best point so far needs no finishing.
                concave = settled and state[_LEAST, i] > 0.0
                if f > value[row] or not concave or left > 1e-2 * state[_TOTAL, i]:
                    continue
                before, after = 0.0, 0.0
                for s in range(count):
                    before = max(before, abs(base[s, i] - theta[row, s]))
                    after = max(after, abs(base[s, i] + step[s, i] - theta[row, s]))
                if before > 0.1 or after > 0.4 * before + 1e-4:
                    continue
            job[i] = -1
            apart = done and 1e4 * tolerance < abs(f - value[row]) < np.inf
            if not done or (arrived and abs(f - value[row]) <= 1e4 * tolerance):
                converged[row] = True
            elif f > value[row]:
                converged[row] = arrived and len(starts) == 1
            if done and f > value[row]:
                value[row] = f
                for s in range(count):
                    theta[row, s] = base[s, i]
                if f > ceiling[row] - 10 * tolerance:
                    wanted[row], converged[row] = 0, True
            if apart and wanted[row]:
                wanted[row] = len(starts)
                if not queued[row]:
                    tail = head + waiting
                    ring[tail if tail < rows else tail - rows] = row
                    waiting, queued[row] = waiting + 1, True


@routine
def _iterate(table: BranchTable, sides: Ints, ordered: Flags, lanes: Lanes, climb: _Climb) -> None:
    """Judge the trial point of every lane, then take a new step from it or shorten the last."""
    point, base, step, trial, scale, slack, dual, state = climb
    theta, rest, _, value, gradient, matrix, _ = lanes
    count = len(base)
    for s in range(count):
        for i in range(LANES):
            theta[s, i], rest[s, i] = point[s, i], 1.0 - point[s, i]
    evaluate(table, lanes, np.bool_(False))

    for i in range(LANES):
        state[_BARRIER, i], state[_GAP, i], state[_GAIN, i] = 0.0, 0.0, 1.0
    for c in range(len(sides)):
        lower, upper = sides[c, 0], sides[c, 1]
        for i in range(LANES):
            room = point[upper, i] - point[lower, i]
            slack[c, i] = room if room > 1e-30 else 1e-30
            state[_GAIN, i] *= slack[c, i]
        if c % 8 == 7 or c == len(sides) - 1:
            for i in range(LANES):
                state[_BARRIER, i] += ln(state[_GAIN, i])
                state[_GAIN, i] = 1.0
        for i in range(LANES):
            central = state[_MU, i] / slack[c, i]
            z = dual[c, i] if state[_AGE, i] > 0.0 else central
            dual[c, i] = z if z > 1e-3 * central else 1e-3 * central
            state[_GAP, i] += dual[c, i] * slack[c, i]
    for i in range(LANES):
        total, mu = state[_TOTAL, i], state[_MU, i]
        rise = (
            value[i] - state[_BASE_VALUE, i] + mu * (state[_BARRIER, i] - state[_BASE_BARRIER, i])
        )
        accepted = rise > -0.1 * _PRECISION * total
        state[_ACCEPTED, i] = 1.0 if accepted else 0.0
        state[_BASE_VALUE, i] = value[i] if accepted else state[_BASE_VALUE, i]
        state[_BASE_BARRIER, i] = state[_BARRIER, i] if accepted else state[_BASE_BARRIER, i]
        # The longer the last step was, the faster the barrier fades.
        short = 1.0 - state[_LENGTH, i]
        target = (0.01 + 0.5 * short * short) * state[_GAP, i] / len(sides)
        floor = 0.1 * _PRECISION * total / len(sides)
        state[_MU, i] = (target if target > floor else floor) if accepted else mu
        state[_AGE, i] += 1.0
        state[_GAIN, i], state[_RELEASE, i] = 0.0, 0.0
        state[_PRIMAL, i], state[_DUAL, i] = 0.0, 0.0

    for s in range(count):
        for i in range(LANES):
            scale[s, i] = 4.0 * state[_TOTAL, i] / max(count, 4)
            matrix[s, i] += state[_DAMPING, i]
    for c in range(len(sides)):
        for end in range(2):
            s, sign = sides[c, end], 2.0 * end - 1.0
            if s < count:
                for i in range(LANES):
                    inverse = 1.0 / slack[c, i]
                    matrix[s, i] += dual[c, i] * inverse
                    gradient[s, i] += sign * state[_MU, i] * inverse
        if c >= 2 * count:
            entry = table.slot[sides[c, 0], sides[c, 1]]
            for i in range(LANES):
                matrix[entry, i] -= dual[c, i] / slack[c, i]
    for s in range(count):
        for i in range(LANES):
            trial[s, i] = gradient[s, i]
    factorise(table, matrix, scale, state[_LEAST])
    solve(table, matrix, trial)
    for s in range(count):
        for i in range(LANES):
            state[_GAIN, i] += trial[s, i] * gradient[s, i]

    # How far the step may go before a slack or a multiplier reaches 0.
    for c in range(len(sides)):
        lower, upper = sides[c, 0], sides[c, 1]
        joint = ordered[min(lower, upper)]
        for i in range(LANES):
            change = (trial[upper, i] - trial[lower, i]) / slack[c, i]
            limit = -change if joint else -0.1 * change
            state[_PRIMAL, i] = limit if limit > state[_PRIMAL, i] else state[_PRIMAL, i]
            z = dual[c, i]
            estimate = state[_MU, i] / slack[c, i] - z * change
            # A negative multiplier means that the likelihood pulls away from this constraint.
            pull = estimate * estimate / state[_TOTAL, i] if estimate < 0.0 else 0.0
            state[_RELEASE, i] += pull
            moved = estimate if estimate > 0.005 * z else 0.005 * z
            dual[c, i] = moved if state[_ACCEPTED, i] > 0.0 else z
    for i in range(LANES):
        accepted, total = state[_ACCEPTED, i] > 0.0, state[_TOTAL, i]
        length = 0.995 / state[_PRIMAL, i] if state[_PRIMAL, i] > 0.995 else 1.0
        state[_LENGTH, i] = length if accepted else 0.3 * state[_LENGTH, i]
        damping = (0.2 * math.sqrt(abs(state[_GAIN, i]) * total) + 1e-11 * total) / max(count, 4)
        state[_DAMPING, i] = damping if accepted else 2.0 * state[_DAMPING, i]
    for s in range(count):
        for i in range(LANES):
            accepted = state[_ACCEPTED, i] > 0.0
            base[s, i] = point[s, i] if accepted else base[s, i]
            step[s, i] = trial[s, i] if accepted else step[s, i]
        for i in range(LANES):
            x = base[s, i] + state[_LENGTH, i] * step[s, i]
            least = point[count + s, i] + 0.005 * (base[s, i] - point[count + s, i]) + 1e-30
            most = point[2 * count + s, i] - 0.005 * (point[2 * count + s, i] - base[s, i])
            x = x if x > least else least
            x = x if x < most else most
            point[s, i] = x if x < 1.0 - 2e-16 else 1.0 - 2e-16
