"""The shortest way to write a formula, given that each tree's probabilities sum to 1."""

from __future__ import annotations

import contextlib

from mptalg.core.model import Model
from mptalg.symbolic.arithmetic.budget import Budget, OutOfBudget
from mptalg.symbolic.arithmetic.polynomials import Poly, Ring
from mptalg.symbolic.proofs.plain import PlainPoly, Ratio, variables_of

# A few hundredths of a second for one polynomial. Past it, the best so far is kept.
_OPERATIONS = 10**6


def shortest(model: Model, formula: PlainPoly) -> PlainPoly:
    """For each tree in turn, the category to do without is the one that leaves the least."""
    present = variables_of(formula)
    trees: dict[str, list[int]] = {model.cells[j][0]: [] for j in present if isinstance(j, int)}
    for j, (tree, _) in enumerate(model.cells):
        if tree in trees:
            trees[tree].append(j)
    ring = Ring([*present, *(j for own in trees.values() for j in own)], Budget(_OPERATIONS))
    best = ring.of(formula)
    with contextlib.suppress(OutOfBudget):
        for own in trees.values():
            rest = ring.one - sum(ring[j] for j in own)
            used = [j for j in own if j in ring.degrees(best)]
            forms = [ring.substitute(best, j, rest + ring[j], ring.one) for j in used]
            best = min([best, *forms], key=lambda form: _length(ring, form))
    return ring.plain(best)


def shortest_ratio(model: Model, ratio: Ratio) -> Ratio:
    sides = [shortest(model, side) for side in ratio]
    ring = Ring(variables_of(*sides), Budget(float("inf")))
    return Ratio(*map(ring.plain, ring.cancel(*map(ring.of, sides))))


def _length(ring: Ring, poly: Poly) -> int:
    """The symbols and numbers of the factored form."""
    return sum(max(1, sum(m)) for factor, _ in ring.factor(poly)[1] for m in factor.monoms())
