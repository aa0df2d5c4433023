"""Solutions of p(θ) = target in a box, by damped Gauss-Newton steps from many starts.

Nothing here has an absolute scale. The residuals are r_j = ln(target_j / p_j), and a parameter is
known by its place u between its bounds. With J = ∂ ln p/∂ logit u, a step solves

    (JᵀJ + μ rᵀr) Δ = Jᵀr,

which is never longer than 1/(2√μ), and becomes Newton's near a solution. Every step is taken,
because a line search would crawl along the curved valleys of mixtures.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from mptalg.core.arrays import LANES, Flags, Floats, Ints
from mptalg.numeric.kernels.compiler import kernel, routine
from mptalg.numeric.kernels.elementary import ln
from mptalg.numeric.kernels.information import clear, factorise, lane_rows, solve
from mptalg.numeric.lowering import BranchTable

SAME = 1e-5
"""Solutions that differ by less than this share of every parameter's range are one."""
# Rounding may move a solution by this much at most, so that it is never counted twice.
_BLUR = SAME / 10
# A smaller pivot, beside its diagonal entry, is rounding noise and hides the blur.
_LEAST_PIVOT = 1e-14
# μ times the number of parameters: it lets each logit move by about 1 in a step.
_DAMPING = 0.2
# A step keeps this share of the distance to a bound, from where the way back is slow.
_KEPT = 0.2
# A descent is given up after this many steps that did not halve rᵀr.
_PATIENCE = 10
_TINY = 1e-300


class System(NamedTuple):
    """The arrays of two axes have a row for each target."""

    coefficient: Floats
    """Of each branch."""
    target: Floats
    low: Floats
    high: Floats
    noise: float
    """The length of r that rounding alone can cause."""


class _Lanes(NamedTuple):
    place: Floats
    room: Floats
    """1 − place, kept apart for its precision near 1."""
    coefficient: Floats
    target: Floats
    power: Floats
    slope: Floats
    """Of the logarithm of each atom, by the logit of its parameter's place."""
    score: Floats
    step: Floats
    matrix: Floats
    diagonal: Floats
    misfit: Floats
    """rᵀr."""
    scratch: Floats


@kernel
def descend(
    table: BranchTable, system: System, rows: Ints, places: Floats, solved: Flags, resolved: Flags
) -> int:
    """Move each row of `places` towards a solution for its target, and count the steps.

    A solution is `resolved` if it is isolated, and rounding cannot have moved it far.
    """
    count, atoms = places.shape[1], len(table.atoms)
    lanes = _Lanes(
        lane_rows(count),
        lane_rows(count),
        lane_rows(system.coefficient.shape[1]),
        lane_rows(system.target.shape[1]),
        lane_rows(atoms),
        lane_rows(atoms),
        lane_rows(count),
        lane_rows(count),
        lane_rows(count + len(table.column)),
        lane_rows(count),
        np.zeros(LANES),
        lane_rows(3),
    )
    place, room, matrix, misfit = lanes.place, lanes.room, lanes.matrix, lanes.misfit
    job, idle = np.zeros(LANES, np.int64), np.zeros(LANES, np.int64)
    busy = np.zeros(LANES, np.bool_)
    record, least_pivot = np.zeros(LANES), np.zeros(LANES)
    issued, running, steps = 0, 0, 0
    while running or issued < len(rows):
        for i in range(LANES):
            if busy[i] or issued == len(rows):
                continue
            job[i], busy[i], idle[i], record[i] = issued, True, 0, np.inf
            for s in range(count):
                place[s, i], room[s, i] = places[issued, s], 1.0 - places[issued, s]
            for b in range(len(lanes.coefficient)):
                lanes.coefficient[b, i] = system.coefficient[rows[issued], b]
            for j in range(len(lanes.target)):
                lanes.target[j, i] = system.target[rows[issued], j]
            issued, running = issued + 1, running + 1
        steps += LANES
        _evaluate_atoms(table, system, lanes)
        _normal_equations(table, lanes)
        for s in range(count):
            for i in range(LANES):
                matrix[s, i] += _DAMPING / count * misfit[i] + _TINY
                lanes.diagonal[s, i] = matrix[s, i]
        factorise(table, matrix, lanes.diagonal, least_pivot)
        solve(table, matrix, lanes.step)
        for i in range(LANES):
            idle[i] += 1
            if misfit[i] < 0.5 * record[i]:
                record[i], idle[i] = misfit[i], 0
            fits = misfit[i] < system.noise**2
            if busy[i] and (fits or idle[i] > _PATIENCE):
                sharp = least_pivot[i] > _LEAST_PIVOT
                for s in range(count):
                    places[job[i], s] = place[s, i]
                    # `factorise` has left the reciprocal pivots on the diagonal.
                    blur = system.noise * math.sqrt(matrix[s, i]) * place[s, i] * room[s, i]
                    sharp = sharp and blur < _BLUR
                solved[job[i]], resolved[job[i]] = fits, fits and sharp
                busy[i], running = False, running - 1
        for s in range(count):
            for i in range(LANES):
                up, down = 1.0 + room[s, i] * lanes.step[s, i], 1.0 - place[s, i] * lanes.step[s, i]
                below = place[s, i] * (up if up > _KEPT else _KEPT) + _TINY
                above = room[s, i] * (down if down > _KEPT else _KEPT) + _TINY
                place[s, i], room[s, i] = below / (below + above), above / (below + above)
    return steps


@routine
def _evaluate_atoms(table: BranchTable, system: System, lanes: _Lanes) -> None:
    place, room, power, slope = lanes.place, lanes.room, lanes.power, lanes.slope
    theta, rest = lanes.scratch[0], lanes.scratch[1]
    for k in range(len(table.atoms)):
        s, a, b = table.atoms[k, 0], table.atoms[k, 1], table.atoms[k, 2]
        low, high = system.low[s], system.high[s]
        for i in range(LANES):
            theta[i] = low + (high - low) * place[s, i]
            rest[i] = (1.0 - high) + (high - low) * room[s, i]
        for i in range(LANES):
            slope[k, i] = (a / theta[i] - b / rest[i]) * (high - low) * place[s, i] * room[s, i]
            power[k, i] = 1.0
        for _ in range(a):
            for i in range(LANES):
                power[k, i] *= theta[i]
        for _ in range(b):
            for i in range(LANES):
                power[k, i] *= rest[i]


@routine
def _normal_equations(table: BranchTable, lanes: _Lanes) -> None:
    """JᵀJ into `matrix`, Jᵀr into `step`, and rᵀr into `misfit`."""
    score, step, matrix, member = lanes.score, lanes.step, lanes.matrix, table.member
    p, branch, residual = lanes.scratch[0], lanes.scratch[1], lanes.scratch[2]
    clear(step)
    clear(matrix)
    clear(score)
    for i in range(LANES):
        lanes.misfit[i] = 0.0
    for j in range(len(lanes.target)):
        for i in range(LANES):
            p[i] = _TINY
        for b in range(table.branch_start[j], table.branch_start[j + 1]):
            for i in range(LANES):
                branch[i] = lanes.coefficient[b, i]
            for f in range(table.factor_start[b], table.factor_start[b + 1]):
                k = table.factor[f]
                for i in range(LANES):
                    branch[i] *= lanes.power[k, i]
            for i in range(LANES):
                p[i] += branch[i]
            for f in range(table.factor_start[b], table.factor_start[b + 1]):
                k, s = table.factor[f], table.atoms[table.factor[f], 0]
                for i in range(LANES):
                    score[s, i] += branch[i] * lanes.slope[k, i]
        for i in range(LANES):
            residual[i] = ln((lanes.target[j, i] + _TINY) / p[i])
        for i in range(LANES):
            lanes.misfit[i] += residual[i] * residual[i]
            p[i] = 1.0 / p[i]
        first, last = table.member_start[j], table.member_start[j + 1]
        for m in range(first, last):
            s = member[m]
            for i in range(LANES):
                score[s, i] *= p[i]
                step[s, i] += score[s, i] * residual[i]
            for other in range(first, m + 1):
                entry, r = table.slot[s, member[other]], member[other]
                for i in range(LANES):
                    matrix[entry, i] += score[s, i] * score[r, i]
        for m in range(first, last):
            s = member[m]
            for i in range(LANES):
                score[s, i] = 0.0


@kernel
def tally(rows: Ints, places: Floats, distinct: Floats, hits: Ints) -> None:
    """Add solutions to the `distinct` ones of their rows, while there is room, and count `hits`."""
    for job in range(len(rows)):
        row = rows[job]
        for k in range(hits.shape[1]):
            same = True
            for s in range(places.shape[1]):
                if hits[row, k] == 0:
                    distinct[row, k, s] = places[job, s]
                same = same and abs(distinct[row, k, s] - places[job, s]) < SAME
            if same:
                hits[row, k] += 1
                break
