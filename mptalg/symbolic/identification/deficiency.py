"""Proofs about the rank: directions in which parameters trade off, and minors that are not 0."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence

import flint

from mptalg.core import exact as rational
from mptalg.core import polynomial
from mptalg.core.model import Model
from mptalg.core.residues import GenericPoint
from mptalg.symbolic.arithmetic import points
from mptalg.symbolic.arithmetic.budget import Budget, OutOfBudget
from mptalg.symbolic.arithmetic.polynomials import Poly, Ring, exact, fraction
from mptalg.symbolic.arithmetic.spans import Subspace, circuits
from mptalg.symbolic.formulas.inverses import counted
from mptalg.symbolic.proofs import checker
from mptalg.symbolic.proofs.certificates import Direction, HigherRank, Minor, Surplus
from mptalg.symbolic.rank import generic_rank, gradients

OPERATIONS = 4 * 10**7
"""For one model: about a second."""
_EACH_DIRECTION = 10**7
# In operations: a factor of a branch, in a Jacobian of fractions.
_RATIONAL_FACTOR = 500


def trade_off(model: Model, groups: Sequence[Sequence[str]]) -> Surplus | Direction | None:
    """A checked proof that the rank is not full. The groups are those of `generic_rank`."""
    trees = range(len(model.trees))
    smallest = min(groups, key=len)
    homes = [k for k in trees if not set(smallest).isdisjoint(model.resolved[k].parameters)]
    for chosen in trees, homes:
        if checker.refutes_identification(model, surplus := Surplus(tuple(chosen))):
            return surplus
    found = directions(model, smallest, Budget(OPERATIONS))
    return next((d for d in found if checker.refutes_identification(model, d)), None)


def directions(model: Model, names: Sequence[str], budget: Budget) -> Iterator[Direction]:
    """Independent ones among these parameters, as far as the budget goes. Not yet checked."""
    point = GenericPoint(model.equations)
    rows = gradients(model.equations, set(names), point)
    columns: dict[str, dict[int, int]] = {x: {} for x in names}
    for j, row in enumerate(rows):
        for x, slope in row.items():
            columns[x][j] = slope
    with contextlib.suppress(OutOfBudget):
        rare_first = sorted(columns.items(), key=lambda column: len(column[1]))
        for circuit in sorted(circuits(rare_first, point.prime, budget), key=len):
            touched = sorted({j for x in circuit for j in columns[x]})
            span = Subspace[str](point.prime, budget)
            basis = [
                j
                for j in sorted(touched, key=lambda j: len(model.equations[j]))
                if span.extends({x: rows[j].get(x, 0) for x in circuit})
            ]
            with contextlib.suppress(OutOfBudget):
                yield _null_vector(model, basis, list(circuit), budget.part(_EACH_DIRECTION))


def _null_vector(
    model: Model, categories: Sequence[int], names: Sequence[str], budget: Budget
) -> Direction:
    """By Gauss's elimination on the Jacobian."""
    present = (x for j in categories for x in polynomial.names(model.equations[j]))
    ring = Ring([*names, *present], budget)
    probabilities = (ring.expand(model.equations[j]) for j in categories)
    rows = [{x: slope for x in names if (slope := ring.derivative(p, x))} for p in probabilities]
    pivots: list[tuple[str, dict[str, Poly]]] = []
    while rows:
        rows.sort(key=lambda row: (len(row), sum(map(len, row.values()))))
        pivot = rows.pop(0)
        name = min(pivot, key=lambda x: len(pivot[x]) * sum(x in row for row in rows))
        pivots.append((name, pivot))
        rows = [ring.cleared(row, pivot, name) for row in rows]
    speeds = {x: ring.one for x in names if x not in dict(pivots)}
    for name, row in reversed(pivots):
        rest = sum((ring.times(row[x], speeds[x]) for x in row if x != name), ring.zero)
        top, bottom = ring.cancel(-rest, row[name])
        speeds = {x: ring.times(speed, bottom) for x, speed in speeds.items()} | {name: top}
    return Direction({x: ring.plain(speed) for x, speed in speeds.items()})


def higher_rank(inner: Model, outer: Model) -> HigherRank | None:
    """A checked proof that `inner` has more dimensions, if it has and the budget allows."""
    own, other = (generic_rank(model.equations, model.parameters) for model in (inner, outer))
    if own.rank <= other.rank:
        return None
    budget, steps = Budget(OPERATIONS), counted(inner)
    separable = {x for step in steps for x in step.names}
    trading = [x for group in other.trade_offs for x in group]
    needed = len(outer.parameters) - own.rank + 1
    moves = tuple(d for _, d in zip(range(needed), directions(outer, trading, budget)))
    with contextlib.suppress(OutOfBudget):
        enough = len(separable) > len(outer.parameters) - len(moves)
        rest = [x for x in inner.parameters if x not in separable]
        proof = HigherRank(steps, None if enough else _minor(inner, rest, budget), moves)
        if checker.refutes_nesting(inner, outer, proof):
            return proof
    return None


def _minor(model: Model, names: Sequence[str], budget: Budget) -> Minor:
    budget.spend(_RATIONAL_FACTOR * sum(len(f) for terms in model.equations for _, f in terms))
    generic = GenericPoint(model.equations)
    span = Subspace[str](generic.prime, budget)
    rows = gradients(model.equations, set(names), generic)
    categories = tuple(j for j, row in enumerate(rows) if span.extends(row))
    chosen = tuple(span.rows)
    point = next(points.drawn(model.parameters, model.constraints, points.GENERAL))
    jacobian, column = (
        rational.jacobian(model, point),
        {x: s for s, x in enumerate(model.parameters)},
    )
    entries = [exact(jacobian[j][column[x]]) for j in categories for x in chosen]
    value = flint.fmpq_mat(len(chosen), len(chosen), entries).det()
    return Minor(point, categories, chosen, fraction(value))
