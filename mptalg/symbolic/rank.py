"""The generic rank of the Jacobian, exactly, and the parameters that trade off."""

from __future__ import annotations

import functools
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from mptalg.core import polynomial
from mptalg.core.constraints import connected
from mptalg.core.polynomial import Factor, Polynomial
from mptalg.core.residues import SHORT, GenericPoint
from mptalg.symbolic.arithmetic.modular import row_reduce

# Rows are reduced in batches, as the first one mostly shows full rank.
_LEAST_BATCH, _ROWS_PER_COLUMN = 1024, 4


class Rank(NamedTuple):
    rank: int
    trade_offs: tuple[tuple[str, ...], ...]
    """Groups of parameters that can move together without changing any probability."""


def generic_rank(equations: Sequence[Polynomial], parameters: Sequence[str]) -> Rank:
    """The rank at a random point modulo a prime.

    It can only err low, so a low one is confirmed at another point with another prime.
    """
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
    equations: Iterable[Polynomial], names: Collection[str], point: GenericPoint
) -> list[dict[str, int]]:
    """For each equation, its non-zero derivatives by these names."""
    prime = point.prime

    @functools.cache
    def log_slope(name: str, a: int, b: int) -> int:
        x: int = point[name]
        return (a - (a + b) * x) * pow(x * (1 - x), -1, prime) % prime

    rows = []
    for equation in equations:
        row: dict[str, int] = {}
        for term in equation:
            value = point.term(term)
            for name, a, b in term[1]:
                if name in names:
                    row[name] = (row.get(name, 0) + value * log_slope(name, a, b)) % prime
        rows.append({name: slope for name, slope in row.items() if slope})
    return rows


def _rank_at(equations: Sequence[Polynomial], names: Sequence[str], seed: int) -> Rank:
    if not names:
        return Rank(0, ())
    point = GenericPoint(equations, seed, SHORT)
    rows = [row for row in gradients(equations, set(names), point) if row]
    uses = dict.fromkeys(names, 0)
    for row in rows:
        for name in row:
            uses[name] += 1
    # Eliminating rare parameters first keeps the matrix sparse.
    columns = sorted(names, key=uses.__getitem__)
    index = {name: s for s, name in enumerate(columns)}
    reduced = np.zeros((0, len(columns)), dtype=np.int64)
    leading: list[int] = []
    batch = max(_ROWS_PER_COLUMN * len(columns), _LEAST_BATCH)
    for start in range(0, len(rows), batch):
        matrix = np.zeros((len(some := rows[start : start + batch]), len(columns)), dtype=np.int64)
        where = [(j, index[name]) for j, row in enumerate(some) for name in row]
        matrix[tuple(zip(*where))] = [slope for row in some for slope in row.values()]
        reduced, leading = row_reduce(np.vstack([reduced, matrix]), point.prime)
        if len(leading) == len(columns):
            return Rank(len(leading), ())
    circuits = (
        [columns[s], *(columns[leading[i]] for i in reduced[:, s].nonzero()[0])]
        for s in sorted(set(range(len(columns))) - set(leading))
    )
    position = {name: s for s, name in enumerate(names)}
    groups = [tuple(sorted(group, key=position.__getitem__)) for group in connected(circuits)]
    return Rank(len(leading), tuple(sorted(groups, key=lambda group: position[group[0]])))
