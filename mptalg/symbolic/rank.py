"""The generic rank of the Jacobian, exactly, and the parameters that trade off."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from mptalg.core import polynomial
from mptalg.core.constraints import connected
from mptalg.core.polynomial import Factor, Polynomial
from mptalg.core.residues import GenericPoint, residue
from mptalg.symbolic.modular import PRIME, row_reduce


class Rank(NamedTuple):
    rank: int
    trade_offs: tuple[tuple[str, ...], ...]
    """Groups of parameters that can move together without changing any probability."""


def generic_rank(equations: Sequence[Polynomial], parameters: Sequence[str]) -> Rank:
    """The rank at a random point modulo a prime. It can only err low, so a low one is confirmed."""
    present = {name for equation in equations for name in polynomial.names(equation)}
    separable = present - entangled(equations)
    names = [name for name in parameters if name not in separable]
    best = _rank_at(equations, names, seed=1)
    if best.trade_offs:
        best = max(best, _rank_at(equations, names, seed=2), key=lambda found: found.rank)
    return Rank(best.rank + len(separable), best.trade_offs)


def common_factors(equation: Polynomial) -> tuple[Factor, ...]:
    """The powers of θ and 1−θ that all branches of a category have."""
    if len(equation) < 2:
        return equation[0][1] if equation else ()
    common = {factor[0]: factor for factor in equation[0][1]}
    for _, factors in equation[1:]:
        common = {
            name: (name, min(a, common[name][1]), min(b, common[name][2]))
            for name, a, b in factors
            if name in common
        }
    return tuple(factor for factor in common.values() if factor[1] or factor[2])


def entangled(equations: Iterable[Polynomial]) -> set[str]:
    """The parameters whose powers differ between the branches of some category.

    Each of the others is separable: the data count its successes and failures, so it is
    identified, orthogonal to all other parameters, and estimated in closed form.
    """
    names: set[str] = set()
    for equation in equations:
        if len(equation) > 1:
            branches = [set(factors) for _, factors in equation]
            names.update(x for x, _, _ in set.union(*branches) - set.intersection(*branches))
    return names


def gradients(
    equations: Iterable[Polynomial], names: Collection[str], seed: int
) -> list[dict[str, int]]:
    """For each equation, its non-zero derivatives by these names at one random point."""
    draw = GenericPoint()

    atoms: dict[Factor, tuple[int, int]] = {}
    rows = []
    for equation in equations:
        row: dict[str, int] = {}
        for c, factors in equation:
            value = residue(c, PRIME)
            for atom in factors:
                if atom not in atoms:
                    name, a, b = atom
                    x = (draw[name] >> 40 * seed) % (PRIME - 2) + 2
                    slope = (a - (a + b) * x) * pow(x * (1 - x), -1, PRIME) % PRIME
                    atoms[atom] = pow(x, a, PRIME) * pow(1 - x, b, PRIME), slope
                value = value * atoms[atom][0] % PRIME
            for atom in factors:
                if atom[0] in names:
                    row[atom[0]] = (row.get(atom[0], 0) + value * atoms[atom][1]) % PRIME
        rows.append({name: slope for name, slope in row.items() if slope})
    return rows


def _rank_at(equations: Sequence[Polynomial], names: Sequence[str], seed: int) -> Rank:
    if not names:
        return Rank(0, ())
    rows = [row for row in gradients(equations, set(names), seed) if row]
    uses = dict.fromkeys(names, 0)
    for row in rows:
        for name in row:
            uses[name] += 1
    # Eliminating rare parameters first keeps the matrix sparse.
    columns = sorted(names, key=uses.__getitem__)
    index = {name: s for s, name in enumerate(columns)}
    reduced = np.zeros((0, len(columns)), dtype=np.int64)
    leading: list[int] = []
    batch = max(4 * len(columns), 1024)
    for start in range(0, len(rows), batch):
        matrix = np.zeros((len(some := rows[start : start + batch]), len(columns)), dtype=np.int64)
        where = [(j, index[name]) for j, row in enumerate(some) for name in row]
        matrix[tuple(zip(*where))] = [slope for row in some for slope in row.values()]
        reduced, leading = row_reduce(np.vstack([reduced, matrix]))
        if len(leading) == len(columns):
            return Rank(len(leading), ())
    circuits = (
        [columns[s], *(columns[leading[i]] for i in reduced[:, s].nonzero()[0])]
        for s in sorted(set(range(len(columns))) - set(leading))
    )
    position = {name: s for s, name in enumerate(names)}
    groups = [tuple(sorted(group, key=position.__getitem__)) for group in connected(circuits)]
    return Rank(len(leading), tuple(sorted(groups, key=lambda group: position[group[0]])))
