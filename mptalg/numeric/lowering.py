"""The one lowering of polynomials to flat arrays, which all kernels read."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from mptalg.core.arrays import Floats, Ints
from mptalg.core.polynomial import Factor, Polynomial


class BranchTable(NamedTuple):
    """Cells are sums of branches, and branches are a constant times atoms θ^a (1−θ)^b.

    An array `x_start` delimits the runs of `x` that belong to each item in turn.
    """

    atoms: Ints
    """Rows of (parameter, a, b)."""
    branch_start: Ints
    constant: Floats
    factor_start: Ints
    factor: Ints
    """The atoms of each branch."""
    member_start: Ints
    member: Ints
    """The parameters of each cell."""
    slot: Ints
    """Where entry (r, s) of the sparse symmetric information matrix is kept. (s, s) is at s."""
    pivots: Ints
    """The parameters in the order of elimination."""
    column_start: Ints
    column: Ints
    """For each pivot in turn, the later parameters that it is coupled with."""


def lower(
    cells: Sequence[Polynomial],
    parameters: Sequence[str],
    coupled: Iterable[tuple[int, int]] = (),
    last: int = 0,
) -> BranchTable:
    """`coupled` are further pairs of parameters that need an entry in the matrix.

    The first `last` parameters are eliminated after all others.
    """
    index = {name: s for s, name in enumerate(parameters)}
    atoms: dict[Factor, int] = {}
    branch_start, factor_start, member_start = [0], [0], [0]
    constant: list[float] = []
    factor: list[int] = []
    member: list[int] = []
    neighbours = [0] * len(index)
    for cell in cells:
        present: dict[int, None] = {}
        for c, factors in cell:
            constant.append(float(c))
            for atom in factors:
                factor.append(atoms.setdefault(atom, len(atoms)))
                present[index[atom[0]]] = None
            factor_start.append(len(factor))
        branch_start.append(len(constant))
        member += present
        member_start.append(len(member))
        mask = sum(1 << s for s in present)
        for s in present:
            neighbours[s] |= mask
    for r, s in coupled:
        neighbours[r] |= 1 << s
        neighbours[s] |= 1 << r
    return BranchTable(
        ints([(index[name], a, b) for name, a, b in atoms]).reshape(-1, 3),
        ints(branch_start),
        np.array(constant, dtype=np.float64),
        ints(factor_start),
        ints(factor),
        ints(member_start),
        ints(member),
        *_elimination(neighbours, last),
    )


def ints(values: Sequence[int] | Sequence[Sequence[int]]) -> Ints:
    return np.array(values, dtype=np.int64)


def cost(table: BranchTable) -> float:
    """Roughly the nanoseconds that one point takes. Budgets use this, and never the clock.

    The weights are fitted to measured times: for each multiplication, each cell and each pivot.
    """
    members = table.member_start[1:] - table.member_start[:-1]
    columns = table.column_start[1:] - table.column_start[:-1]
    operations = 2 * len(table.factor) + (members @ members + columns @ columns) / 2
    return float(0.3 * operations + 2 * len(members) + 6 * len(columns))


def _elimination(neighbours: list[int], last: int) -> tuple[Ints, Ints, Ints, Ints]:
    """A minimum-degree order, which keeps the Cholesky factor of a many-group model sparse."""
    count = len(neighbours)
    left = dict.fromkeys(range(count))
    pivots, column_start = [], [0]
    column: list[int] = []
    owner: list[int] = []
    while left:
        pivot = min(left, key=lambda s: neighbours[s].bit_count() + count * (s < last))
        del left[pivot]
        mask = neighbours[pivot] & ~(1 << pivot)
        later = [s for s in left if mask >> s & 1]
        for s in later:
            neighbours[s] = (neighbours[s] | mask) & ~(1 << pivot)
        pivots.append(pivot)
        column += later
        owner += [pivot] * len(later)
        column_start.append(len(column))
    slot = np.full((count, count), -1, dtype=np.int64)
    columns, owners = ints(column), ints(owner)
    slot.flat[:: count + 1] = range(count)
    slot[columns, owners] = slot[owners, columns] = np.arange(count, count + len(column))
    return slot, ints(pivots), ints(column_start), columns
