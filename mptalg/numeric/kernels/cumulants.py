"""The cumulants of G² under a fitted model, given the estimates, for counts of any size."""

from __future__ import annotations

import math

import numpy as np

from mptalg.core.arrays import Floats, Ints
from mptalg.numeric.kernels.compiler import kernel, routine
from mptalg.numeric.lowering import BranchTable

# An estimate is moved this far off 0 and 1, where the derivatives below would be 0/0.
_OFF_THE_EDGE = 1e-10
# A direction with less than this share of its squared length left lies in the earlier ones.
_DEPENDENT = 1e-14


@routine
def _scores(table: BranchTable, theta: Floats, p: Floats, derivative: Floats) -> None:
    """Add each category's probability to p, and its derivative by θ_s to row s."""
    for j in range(len(p)):
        for b in range(table.branch_start[j], table.branch_start[j + 1]):
            value = table.constant[b]
            for f in range(table.factor_start[b], table.factor_start[b + 1]):
                atom = table.factor[f]
                for _ in range(table.atoms[atom, 1]):
                    value *= theta[table.atoms[atom, 0]]
                for _ in range(table.atoms[atom, 2]):
                    value *= 1 - theta[table.atoms[atom, 0]]
            p[j] += value
            for f in range(table.factor_start[b], table.factor_start[b + 1]):
                atom = table.factor[f]
                s = table.atoms[atom, 0]
                slope = table.atoms[atom, 1] / theta[s] - table.atoms[atom, 2] / (1 - theta[s])
                derivative[s, j] += value * slope


@routine
def _project_out(basis: Floats, spans: Ints, r: int, rows: Floats, s: int) -> None:
    """Take from row s of `rows` its part along the unit row r of `basis`."""
    overlap = 0.0
    for j in range(spans[r, 0], spans[r, 1]):
        overlap += basis[r, j] * rows[s, j]
    for j in range(spans[r, 0], spans[r, 1]):
        rows[s, j] -= overlap * basis[r, j]


@routine
def _orthonormalise(rows: Floats, order: Ints, spans: Ints) -> None:
    """Gram-Schmidt. A row that depends on the earlier ones becomes 0.

    `spans` gets the columns outside of which each row is 0, which spares many-group models.
    """
    for k in range(len(order)):
        s, before, left = order[k], 0.0, 0.0
        for j in range(rows.shape[1]):
            before += rows[s, j] ** 2
        for earlier in range(k):
            _project_out(rows, spans, order[earlier], rows, s)
        spans[s, 0], spans[s, 1] = rows.shape[1], 0
        for j in range(rows.shape[1]):
            if rows[s, j] != 0:
                left += rows[s, j] ** 2
                spans[s, 0], spans[s, 1] = min(spans[s, 0], j), j + 1
        scale = 1 / math.sqrt(left) if left > _DEPENDENT * before else 0.0
        for j in range(spans[s, 0], spans[s, 1]):
            rows[s, j] *= scale


@routine
def _look_up(grid: Floats, poisson: Floats, m: float, cell: Floats, j: int) -> None:
    """Column j of `cell` becomes `poisson` at m. Past the grid it nears the last row as 1/m."""
    last = len(grid) - 1
    if m >= grid[last]:
        k, share = last, 1 - grid[last] / m
    else:
        position = math.log(max(m, grid[0]) / grid[0]) / math.log(grid[1] / grid[0])
        k = int(position)
        share = position - k
    for c in range(len(cell)):
        cell[c, j] = poisson[k, c] + share * (poisson[k + 1, c] - poisson[k, c])


@kernel
def excess_cumulants(
    table: BranchTable,
    tree_of: Ints,
    sizes: Floats,
    thetas: Floats,
    grid: Floats,
    poisson: Floats,
    excess: Floats,
) -> None:
    """Add to each row of `excess` how far three cumulants of G² exceed those of the chi-square.

    G² is a sum over cells of the deviance d of a Poisson count, given the totals and the scores
    (McCullagh, 1986). Write d = mean + slope·(x − m) + e. The fit absorbs the share h (the
    leverage) of each cell, and all of the slopes but their residual δ from a regression on the
    scores. For each expected count m of `grid`, `poisson` has the mean; the slope; the mean's
    terms in h and h²; the variance of e and its term in h; E e³; and E e²(x − m). One more power
    of h makes a cell vanish at h = 1. For large counts this is Williams's correction.
    """
    cells, count, trees = len(tree_of), thetas.shape[1], sizes.shape[1]
    theta, m, cell = np.empty(count), np.empty(cells), np.empty((poisson.shape[1], cells))
    basis, residual = np.empty((count + trees, cells)), np.empty((1, cells))
    order, spans = np.empty(len(basis), np.int64), np.empty((len(basis), 2), np.int64)
    for k in range(len(order)):
        order[k] = count + k if k < trees else table.pivots[k - trees]
    for row in range(len(thetas)):
        for s in range(count):
            theta[s] = min(max(thetas[row, s], _OFF_THE_EDGE), 1 - _OFF_THE_EDGE)
        for j in range(cells):
            m[j] = 0.0
            for s in range(len(basis)):
                basis[s, j] = 0.0
        _scores(table, theta, m, basis)
        for j in range(cells):
            size = sizes[row, tree_of[j]]
            scale = math.sqrt(size / m[j]) if m[j] > 0 else 0.0
            for s in range(count):
                basis[s, j] *= scale
            m[j] *= size
            basis[count + tree_of[j], j] = math.sqrt(m[j])
            _look_up(grid, poisson, m[j], cell, j)
            residual[0, j] = math.sqrt(m[j]) * cell[1, j]
        _orthonormalise(basis, order, spans)
        for s in range(len(basis)):
            _project_out(basis, spans, s, residual, 0)
        for j in range(cells):
            if table.branch_start[j] == table.branch_start[j + 1] or sizes[row, tree_of[j]] == 0:
                continue
            h = 0.0
            for s in range(len(basis)):
                h += basis[s, j] ** 2
            mean, mean_h, mean_hh = cell[0, j], cell[2, j], cell[3, j]
            variance, variance_h, third, lean = cell[4, j], cell[5, j], cell[6, j], cell[7, j]
            delta = residual[0, j] / math.sqrt(m[j]) if m[j] > 0 else 0.0
            mean += h * (mean_h + h * (mean_hh - h * (mean + mean_h + mean_hh))) - h * delta / 2
            variance += h * (variance_h - h * (variance + variance_h)) + m[j] * delta**2
            third += 3 * delta * lean + m[j] * delta**2 * (delta - 6 * mean_h)
            excess[row, 0] += mean - (1 - h)
            excess[row, 1] += variance - 2 * (1 - h)
            excess[row, 2] += (1 - h) * (third - 8)
