"""The log-likelihood, its derivatives and the Fisher information, at LANES points at once.

The last axis of every array here is the lane.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from mptalg.core.arrays import LANES, Floats
from mptalg.numeric.kernels.compiler import allocator, kernel, routine
from mptalg.numeric.kernels.elementary import ln
from mptalg.numeric.lowering import BranchTable

_TINY = 1e-300


class Lanes(NamedTuple):
    theta: Floats
    rest: Floats
    """1 − θ, kept apart for its precision near 1."""
    weight: Floats
    """For each cell, its count or its tree's sample size."""
    value: Floats
    gradient: Floats
    matrix: Floats
    scratch: Floats


@allocator
def lane_rows(count: int) -> Floats:
    """Zeros that start on a cache line: Numba's own alignment makes vector loads 50% slower."""
    memory = np.zeros(count * LANES + 8)
    skip = -np.int64(memory.ctypes.data) % 64 // 8
    return memory[skip : skip + count * LANES].reshape((count, LANES))


@allocator
def allocate(table: BranchTable) -> Lanes:
    parameters, cells = len(table.pivots), len(table.branch_start) - 1
    widest = 0
    for j in range(cells):
        widest = max(widest, table.branch_start[j + 1] - table.branch_start[j])
    return Lanes(
        lane_rows(parameters),
        lane_rows(parameters),
        lane_rows(cells),
        np.zeros(LANES),
        lane_rows(parameters),
        lane_rows(parameters + len(table.column)),
        lane_rows(4 + parameters + 3 * len(table.atoms) + widest),
    )


@routine
def evaluate(table: BranchTable, lanes: Lanes, expected: np.bool_) -> None:
    """Fill in Σ n_j ln p_j with its gradient and negative Hessian, or else the Fisher information.

    With the score g_j = ∇p_j/p_j, the negative Hessian is Σ n_j (g_j g_jᵀ − ∇²p_j/p_j) and the
    information is Σ N_j p_j g_j g_jᵀ. A branch v has ∂v/∂θ = v (a/θ − b/(1−θ)).
    """
    atoms, branch_start, constant = table.atoms, table.branch_start, table.constant
    factor_start, factor = table.factor_start, table.factor
    member_start, member, slot = table.member_start, table.member, table.slot
    theta, rest, weight, value, gradient, matrix, w = lanes
    # Rows of the scratch array.
    p, n, ratio, partial, score = 0, 1, 2, 3, 4
    power = score + len(theta)
    slope = power + len(atoms)
    bend = slope + len(atoms)
    branch = bend + len(atoms)

    for k in range(len(atoms)):
        s, a, b = atoms[k, 0], atoms[k, 1], atoms[k, 2]
        for i in range(LANES):
            x, y = 1.0 / theta[s, i], 1.0 / rest[s, i]
            w[slope + k, i] = a * x - b * y
            w[bend + k, i] = a * (a - 1) * x * x - 2 * a * b * x * y + b * (b - 1) * y * y
        for i in range(LANES):
            w[power + k, i] = theta[s, i] if a else rest[s, i]
        for _ in range(a - 1):
            for i in range(LANES):
                w[power + k, i] *= theta[s, i]
        for _ in range(b if a else b - 1):
            for i in range(LANES):
                w[power + k, i] *= rest[s, i]
    clear(gradient)
    clear(matrix)
    for i in range(LANES):
        value[i] = 0.0

    for j in range(len(branch_start) - 1):
        first, last = branch_start[j], branch_start[j + 1]
        members = range(member_start[j], member_start[j + 1])
        for i in range(LANES):
            w[p, i] = _TINY
        for m in members:
            s = score + member[m]
            for i in range(LANES):
                w[s, i] = 0.0
        for b in range(first, last):
            v, c = branch + b - first, constant[b]
            for i in range(LANES):
                w[v, i] = c
            for f in range(factor_start[b], factor_start[b + 1]):
                k = power + factor[f]
                for i in range(LANES):
                    w[v, i] *= w[k, i]
            for i in range(LANES):
                w[p, i] += w[v, i]
            for f in range(factor_start[b], factor_start[b + 1]):
                k, s = slope + factor[f], score + atoms[factor[f], 0]
                for i in range(LANES):
                    w[s, i] += w[v, i] * w[k, i]
        for i in range(LANES):
            w[ratio, i] = 1.0 / w[p, i]
            w[n, i] = weight[j, i] * (w[p, i] if expected else 1.0)
        for m in members:
            s = member[m]
            for i in range(LANES):
                w[score + s, i] *= w[ratio, i]
                w[partial, i] = w[n, i] * w[score + s, i]
                gradient[s, i] += w[partial, i]
            for other in range(member_start[j], m + 1):
                entry, r = slot[s, member[other]], score + member[other]
                for i in range(LANES):
                    matrix[entry, i] += w[partial, i] * w[r, i]
        if expected:
            continue
        for i in range(LANES):
            value[i] += w[n, i] * ln(w[p, i])
        for b in range(first, last):
            v = branch + b - first
            for i in range(LANES):
                w[v, i] = w[v, i] * w[ratio, i] * w[n, i]
            for f in range(factor_start[b], factor_start[b + 1]):
                k, s = factor[f], atoms[factor[f], 0]
                if atoms[k, 1] + atoms[k, 2] > 1:
                    for i in range(LANES):
                        matrix[s, i] -= w[v, i] * w[bend + k, i]
                for other in range(factor_start[b], f):
                    entry, r = slot[s, atoms[factor[other], 0]], slope + factor[other]
                    for i in range(LANES):
                        matrix[entry, i] -= w[v, i] * w[slope + k, i] * w[r, i]


@routine
def clear(array: Floats) -> None:
    for row in range(len(array)):
        for i in range(LANES):
            array[row, i] = 0.0


# A pivot that rounding has made 0 or negative becomes at least this share of its scale.
_FLIPPED_PIVOT = 1e-3


@routine
def factorise(table: BranchTable, matrix: Floats, scale: Floats, least: Floats) -> None:
    """Sparse LDLᵀ in place: the diagonal becomes 1/D, and each column keeps L·D.

    A pivot that is not positive is flipped, so the factors always describe a positive definite
    matrix. `least` gets the smallest ratio of an unflipped pivot to its `scale`.
    """
    for i in range(LANES):
        least[i] = np.inf
    for k in range(len(table.pivots)):
        s = table.pivots[k]
        for i in range(LANES):
            pivot = matrix[s, i]
            relative = pivot / scale[s, i]
            least[i] = relative if relative < least[i] else least[i]
            flipped = _FLIPPED_PIVOT * scale[s, i] - pivot + _TINY
            matrix[s, i] = 1.0 / (pivot if pivot > 0.0 else flipped)
        eliminate(table, matrix, k)


@routine
def eliminate(table: BranchTable, matrix: Floats, k: int) -> None:
    """Subtract the outer product of column k, whose pivot is already inverted, from the rest."""
    slot, column, first, s = table.slot, table.column, table.column_start[k], table.pivots[k]
    for m in range(first, table.column_start[k + 1]):
        left = slot[s, column[m]]
        for other in range(first, m + 1):
            entry, right = slot[column[m], column[other]], slot[s, column[other]]
            for i in range(LANES):
                matrix[entry, i] -= matrix[left, i] * matrix[s, i] * matrix[right, i]


@routine
def solve(table: BranchTable, matrix: Floats, x: Floats) -> None:
    """Overwrite the right-hand side x with the solution, given the result of `factorise`."""
    slot, pivots, column_start, column = table.slot, table.pivots, table.column_start, table.column
    for k in range(len(pivots)):
        s = pivots[k]
        for m in range(column_start[k], column_start[k + 1]):
            r, entry = column[m], slot[s, column[m]]
            for i in range(LANES):
                x[r, i] -= matrix[entry, i] * matrix[s, i] * x[s, i]
    for k in range(len(pivots) - 1, -1, -1):
        s = pivots[k]
        for m in range(column_start[k], column_start[k + 1]):
            r, entry = column[m], slot[s, column[m]]
            for i in range(LANES):
                x[s, i] -= matrix[entry, i] * x[r, i]
        for i in range(LANES):
            x[s, i] *= matrix[s, i]


@kernel
def derivatives(
    table: BranchTable,
    counts: Floats,
    theta: Floats,
    value: Floats,
    gradient: Floats,
    matrix: Floats,
) -> None:
    """For each row, Σ n ln p, its gradient, and its negative Hessian in the slots of `table`."""
    lanes = allocate(table)
    for start in range(0, len(counts), LANES):
        for i in range(LANES):
            row = min(start + i, len(counts) - 1)
            for s in range(theta.shape[1]):
                lanes.theta[s, i] = max(theta[row, s], 1e-30)
                lanes.rest[s, i] = max(1.0 - theta[row, s], 1e-30)
            for j in range(counts.shape[1]):
                lanes.weight[j, i] = counts[row, j]
        evaluate(table, lanes, np.bool_(False))
        for i in range(min(LANES, len(counts) - start)):
            value[start + i] = lanes.value[i]
            for s in range(gradient.shape[1]):
                gradient[start + i, s] = lanes.gradient[s, i]
            for entry in range(matrix.shape[1]):
                matrix[start + i, entry] = lanes.matrix[entry, i]


@kernel
def cell_values(table: BranchTable, theta: Floats, p: Floats) -> None:
    """The value of each cell for each row of θ, exactly 0 where it should be."""
    power = np.zeros(len(table.atoms))
    for row in range(len(theta)):
        for k in range(len(power)):
            x = theta[row, table.atoms[k, 0]]
            power[k] = x ** table.atoms[k, 1] * (1.0 - x) ** table.atoms[k, 2]
        for j in range(p.shape[1]):
            total = 0.0
            for b in range(table.branch_start[j], table.branch_start[j + 1]):
                v = table.constant[b]
                for f in range(table.factor_start[b], table.factor_start[b + 1]):
                    v *= power[table.factor[f]]
                total += v
            p[row, j] = total
