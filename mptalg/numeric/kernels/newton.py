"""A primal-dual interior-point Newton method for f(θ) = Σ n ln p, with one climb in each lane.

The cube, bounds and orders are all slacks s = θ_upper − θ_lower ≥ 0, so any partial order needs no
special case and no reparameterisation adds optima. With multipliers z and barrier weight μ, a step
solves

    (−∇²f + Σ (z/s) ∇s ∇sᵀ + λ) Δθ = ∇f + Σ (μ/s) ∇s,

and is shortened until the merit f + μ Σ ln s does not fall. Every constant that is compared with f
is for one observation, and is multiplied by the `total` of the lane.
"""

from __future__ import annotations

import math
from typing import NamedTuple, cast

import numpy as np

from mptalg.core.arrays import LANES, Flags, Floats, Ints
from mptalg.numeric.kernels.compiler import allocator, routine
from mptalg.numeric.kernels.elementary import larger, ln, smaller
from mptalg.numeric.kernels.information import Lanes, eliminate, evaluate, lane_rows, solve
from mptalg.numeric.lowering import BranchTable


class State:
    """The numbers of each climb, as the fields of one record, which the compiler can keep apart."""

    total: Floats
    """The number of observations."""
    tolerance: Floats
    """The climb has arrived when less than this is left to gain."""
    age: Floats
    mu: Floats
    damping: Floats
    """λ."""
    boost: Floats
    """A factor on λ that grows while the merit is not concave."""
    length: Floats
    """The share of `step` that leads from the base to the point on trial."""
    rise: Floats
    """Of the merit, given the benefit of rounding. If positive, the point became the base."""
    base_value: Floats
    base_barrier: Floats
    barrier: Floats
    """Σ ln s."""
    product: Floats
    """Of the slacks that are not yet in `barrier`."""
    gap: Floats
    """Σ z s, which is what the barrier still costs."""
    grain: Floats
    """The part of the gap and the gain that the spacing of numbers puts out of reach."""
    gain: Floats
    """Δθ times the right-hand side: twice the rise that the step promises."""
    release: Floats
    """What could be gained by leaving the constraints that the likelihood pulls away from."""
    overshoot: Floats
    """The largest share of a slack that the whole step would use up."""
    pivot: Floats
    """The one that is being eliminated."""
    correction: Floats
    """The most that had to be added to a pivot, which is 0 where the merit is concave."""


_STATE = np.dtype([(name, np.float64, (LANES,)) for name in State.__annotations__])


def new_state() -> list[State]:
    """An array of one record, which kernels read like a `State`."""
    return cast("list[State]", np.zeros(1, _STATE))


class Climbs(NamedTuple):
    sides: Ints
    """For each slack, the rows of `point` that are its lower and its upper side."""
    ordered: Flags
    """Whether a parameter is part of an order."""
    point: Floats
    """θ on trial, then the lower bounds, then the upper ones, so that slacks are differences."""
    base: Floats
    """The last θ that was accepted."""
    step: Floats
    direction: Floats
    """Δθ at the point on trial, then zeros for the bounds."""
    inverse_diagonal: Floats
    """Of the step's matrix, in size, before it is factorised."""
    slack: Floats
    dual: Floats


@allocator
def allocate_climbs(count: int, edges: Ints) -> Climbs:
    sides = np.zeros((2 * count + len(edges), 2), dtype=np.int64)
    ordered = np.zeros(count, dtype=np.bool_)
    for s in range(count):
        sides[s, 0], sides[s, 1] = count + s, s
        sides[count + s, 0], sides[count + s, 1] = s, 2 * count + s
    for e in range(len(edges)):
        for end in range(2):
            sides[2 * count + e, end] = edges[e, end]
            ordered[edges[e, end]] = True
    point, direction = lane_rows(3 * count), lane_rows(3 * count)
    base, step, inverse_diagonal = lane_rows(count), lane_rows(count), lane_rows(count)
    slack, dual = lane_rows(len(sides)), lane_rows(len(sides))
    return Climbs(sides, ordered, point, base, step, direction, inverse_diagonal, slack, dual)


# The observations are spread over the parameters, but a small model has no more for each than this.
_FEWEST_SHARES = 4
# The first damping keeps the first step from running into a corner. It follows the first gap,
# which says how far the optimum may be, up to a limit.
_DAMPING_FOR_GAP, _MOST_FIRST_DAMPING = 8.0, 0.08


@routine
def begin(climbs: Climbs, state: State, i: int, total: float, tolerance: float, gap: float) -> None:
    """Start lane i at its `point`. A wide gap for each observation draws it to the middle first."""
    state.total[i], state.tolerance[i] = total, tolerance
    state.mu[i] = gap * total / len(climbs.sides)
    damping = min(_DAMPING_FOR_GAP * gap, _MOST_FIRST_DAMPING)
    state.damping[i] = damping * total / max(len(climbs.base), _FEWEST_SHARES)
    state.base_value[i], state.age[i], state.length[i], state.boost[i] = -np.inf, 0.0, 0.0, 1.0


@routine
def iterate(table: BranchTable, lanes: Lanes, climbs: Climbs, state: State) -> None:
    """Judge the point on trial in every lane, then take a new step from it or shorten the last."""
    for s in range(len(climbs.base)):
        for i in range(LANES):
            lanes.theta[s, i], lanes.rest[s, i] = climbs.point[s, i], 1.0 - climbs.point[s, i]
    evaluate(table, lanes, np.bool_(False))
    _measure_slacks(climbs, state)
    _judge(lanes.value, len(climbs.sides), state)
    _add_barrier(table.slot, lanes.matrix, lanes.gradient, climbs, state)
    _factorise(table, lanes.matrix, climbs.inverse_diagonal, state)
    solve(table, lanes.matrix, climbs.direction)
    _move_duals(climbs, state)
    _move(lanes.gradient, climbs, state)


# Eight slacks of this size still have a product that is a normal number, so they share a logarithm.
_LEAST_SLACK, _SLACKS_IN_PRODUCT = 1e-30, 8
# A multiplier far below μ/s would hide its constraint from the step.
_LEAST_DUAL = 1e-3
# Numbers near θ lie at most this share of θ apart, so a slack of a few of them cannot be closed.
_SPACING = 2.0**-52
_GRAIN = 8 * _SPACING


@routine
def _measure_slacks(climbs: Climbs, state: State) -> None:
    """s, Σ ln s and Σ z s. A new climb starts on the central path z = μ/s."""
    sides, point, slack, dual = climbs.sides, climbs.point, climbs.slack, climbs.dual
    for i in range(LANES):
        state.barrier[i], state.gap[i], state.grain[i], state.product[i] = 0.0, 0.0, 0.0, 1.0
    for c in range(len(sides)):
        lower, upper = sides[c, 0], sides[c, 1]
        for i in range(LANES):
            slack[c, i] = larger(point[upper, i] - point[lower, i], _LEAST_SLACK)
            state.product[i] *= slack[c, i]
        if (c + 1) % _SLACKS_IN_PRODUCT == 0 or c == len(sides) - 1:
            for i in range(LANES):
                state.barrier[i] += ln(state.product[i])
                state.product[i] = 1.0
        for i in range(LANES):
            central = state.mu[i] / slack[c, i]
            z = larger(dual[c, i] if state.age[i] > 0.0 else central, _LEAST_DUAL * central)
            dual[c, i] = z
            state.gap[i] += z * slack[c, i]
            state.grain[i] += z * _GRAIN * point[upper, i]


ROUNDING = 1e-14
"""What rounding may do to f."""
# μ becomes this share of the mean z s after a whole step, and up to so much more after a short one.
_FADING, _FADING_IF_SHORT = 0.01, 0.5
# The last gap is well within the tolerance, so that it leaves room for the gain.
_LAST_GAP = 0.1


@routine
def _judge(value: Floats, slacks: int, state: State) -> None:
    """Accept the point on trial unless the merit fell, and if so let the barrier fade."""
    for i in range(LANES):
        mu, barrier = state.mu[i], state.barrier[i]
        rise = value[i] - state.base_value[i] + mu * (barrier - state.base_barrier[i])
        state.rise[i] = rise + ROUNDING * state.total[i]
        accepted = state.rise[i] > 0.0
        state.base_value[i] = value[i] if accepted else state.base_value[i]
        state.base_barrier[i] = barrier if accepted else state.base_barrier[i]
        short = 1.0 - state.length[i]
        gap = (_FADING + _FADING_IF_SHORT * short * short) * state.gap[i]
        state.mu[i] = larger(gap, _LAST_GAP * state.tolerance[i]) / slacks if accepted else mu
        state.age[i] += 1.0


@routine
def _add_barrier(slot: Ints, matrix: Floats, right: Floats, climbs: Climbs, state: State) -> None:
    """Turn −∇²f and ∇f into the two sides of the step's equation."""
    sides, slack, dual, count = climbs.sides, climbs.slack, climbs.dual, len(climbs.base)
    for s in range(count):
        for i in range(LANES):
            matrix[s, i] += state.damping[i]
    for c in range(len(sides)):
        for end in range(2):
            s, sign = sides[c, end], 1.0 if end else -1.0
            if s < count:
                for i in range(LANES):
                    inverse = 1.0 / slack[c, i]
                    matrix[s, i] += dual[c, i] * inverse
                    right[s, i] += sign * state.mu[i] * inverse
        if c >= 2 * count:
            entry = slot[sides[c, 0], sides[c, 1]]
            for i in range(LANES):
                matrix[entry, i] -= dual[c, i] / slack[c, i]
    for s in range(count):
        for i in range(LANES):
            climbs.direction[s, i] = right[s, i]


@routine
def _factorise(table: BranchTable, matrix: Floats, inverse_diagonal: Floats, state: State) -> None:
    """LDLᵀ of a positive definite matrix near A, and of A itself if that is positive definite.

    Each pivot is raised to at least c²/|A_rr| for every entry c of its column (after Gill, Murray
    and Wright, 1981). Only flipping its sign would let the factors of a large model explode.
    """
    for s in range(len(inverse_diagonal)):
        for i in range(LANES):
            inverse_diagonal[s, i] = 1.0 / larger(abs(matrix[s, i]), state.damping[i])
    for i in range(LANES):
        state.correction[i] = 0.0
    for k in range(len(table.pivots)):
        s = table.pivots[k]
        for i in range(LANES):
            pivot = matrix[s, i]
            state.pivot[i] = pivot if pivot > 0.0 else state.damping[i] - pivot
        for m in range(table.column_start[k], table.column_start[k + 1]):
            r, entry = table.column[m], table.slot[s, table.column[m]]
            for i in range(LANES):
                least = matrix[entry, i] * inverse_diagonal[r, i] * matrix[entry, i]
                state.pivot[i] = larger(least, state.pivot[i])
        for i in range(LANES):
            state.correction[i] = larger(state.pivot[i] - matrix[s, i], state.correction[i])
            matrix[s, i] = 1.0 / state.pivot[i]
        eliminate(table, matrix, k)


# No step leaves less than this share of a slack or of a multiplier.
_KEPT = 0.005


@routine
def _move_duals(climbs: Climbs, state: State) -> None:
    """z ← μ/s − z Δs/s, and how far the step would overshoot."""
    sides, direction, slack, dual = climbs.sides, climbs.direction, climbs.slack, climbs.dual
    for i in range(LANES):
        state.overshoot[i], state.release[i] = 0.0, 0.0
    for c in range(len(sides)):
        lower, upper = sides[c, 0], sides[c, 1]
        for i in range(LANES):
            change, z = (direction[upper, i] - direction[lower, i]) / slack[c, i], dual[c, i]
            state.overshoot[i] = larger(-change, state.overshoot[i])
            moved = state.mu[i] / slack[c, i] - z * change
            # A negative multiplier means that the likelihood pulls away from this constraint.
            state.release[i] += moved * moved / state.total[i] if moved < 0.0 else 0.0
            dual[c, i] = larger(moved, _KEPT * z) if state.rise[i] > 0.0 else z


# λ goes with √gain, that is with the gradient, which keeps the convergence quadratic. Its least
# value keeps the rounding of the gradient from driving θ along a ridge.
_DAMPING, _LEAST_DAMPING = 0.2, 1e-11
# After a step that failed: the factors on its length, and on λ for the next one.
_SHORTER, _MORE_DAMPED = 0.3, 2.0
# A larger λ is a better cure for a saddle than corrected pivots: it halves the iterations on latent
# classes. The boost changes by this factor at each step, up to a limit.
_BOOST, _MOST_BOOST = 2.0, 100.0


@routine
def _move(right: Floats, climbs: Climbs, state: State) -> None:
    """The next point on trial: along the new direction if this one was accepted, else back."""
    point, base, step, direction = climbs.point, climbs.base, climbs.step, climbs.direction
    count = len(base)
    for i in range(LANES):
        state.gain[i] = 0.0
    for s in range(count):
        for i in range(LANES):
            state.gain[i] += direction[s, i] * right[s, i]
    for i in range(LANES):
        accepted, total = state.rise[i] > 0.0, state.total[i]
        length = (1.0 - _KEPT) / larger(state.overshoot[i], 1.0 - _KEPT)
        state.length[i] = length if accepted else _SHORTER * state.length[i]
        damping = _DAMPING * math.sqrt(abs(state.gain[i]) * total) + _LEAST_DAMPING * total
        boost = state.boost[i] * (_BOOST if state.correction[i] > 0.0 else 1.0 / _BOOST)
        state.boost[i] = smaller(larger(boost, 1.0), _MOST_BOOST)
        damping *= state.boost[i] / max(count, _FEWEST_SHARES)
        state.damping[i] = damping if accepted else _MORE_DAMPED * state.damping[i]
    for s in range(count):
        for i in range(LANES):
            base[s, i] = point[s, i] if state.rise[i] > 0.0 else base[s, i]
            step[s, i] = direction[s, i] if state.rise[i] > 0.0 else step[s, i]
        for i in range(LANES):
            # Rounding must not put θ on a bound.
            least = point[count + s, i] * (1.0 + _SPACING) + _LEAST_SLACK
            most = point[2 * count + s, i] * (1.0 - _SPACING)
            point[s, i] = smaller(larger(base[s, i] + state.length[i] * step[s, i], least), most)
