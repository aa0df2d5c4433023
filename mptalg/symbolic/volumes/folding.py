"""Parameters that no probability can tell from their complements, divided by that symmetry."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction

from mptalg.algebra.design import Design
from mptalg.core import polynomial
from mptalg.core.constraints import UNIT, Constraints, Interval
from mptalg.core.polynomial import Polynomial, Term
from mptalg.core.tree import Equations, Tree
from mptalg.symbolic.arithmetic.budget import Budget
from mptalg.symbolic.arithmetic.polynomials import CALL, Ring
from mptalg.symbolic.arithmetic.products import Products
from mptalg.symbolic.volumes.quantities import HALF


def symmetric_names(design: Design, budget: Budget) -> list[str]:
    """Those without an order for which θ and 1−θ give the same probabilities."""
    products = Products(Ring(design.parameters, budget))

    def keeps(equation: Polynomial, name: str) -> bool:
        budget.spend(CALL * len(equation))
        own = [term for term in equation if any(x == name for x, _, _ in term[1])]
        flipped = [
            (-c, tuple((x, b, a) if x == name else (x, a, b) for x, a, b in factors))
            for c, factors in own
        ]
        return not products.sum(products.branches(polynomial.collect([*own, *flipped])))

    free = (x for x in design.parameters if x not in design.model.constraints.below)
    return [x for x in free if all(keeps(equation, x) for equation in design.equations)]


def folded(design: Design, names: Sequence[str], budget: Budget) -> Design:
    """The same distributions, with each of these names standing for 4θ(1−θ)."""

    def rewritten(equation: Polynomial) -> Polynomial:
        for name in names:
            budget.spend(CALL * sum(a + b for _, factors in equation for _, a, b in factors))
            equation = polynomial.collect(x for term in equation for x in _mean(term, name))
        return equation

    trees = [
        (Tree(t.name, (Equations.of((x, rewritten(p)) for x, p in t.equations.items()),)), size)
        for t, size in design.trees
    ]
    constraints = design.model.constraints
    spans = {x: _image(span) if x in names else span for x, span in constraints.bounds}
    bounds = tuple((x, span) for x, span in spans.items() if span != UNIT)
    return Design.of_trees(trees, Constraints(order=constraints.order, bounds=bounds))


def _mean(term: Term, name: str) -> Iterator[Term]:
    """Of a term and its mirror image, in u = 4θ(1−θ), so that θ = (1 ± √(1−u)) / 2."""
    c, factors = term
    a, b = next(((a, b) for x, a, b in factors if x == name), (0, 0))
    rest, pairs, spare = tuple(f for f in factors if f[0] != name), min(a, b), abs(a - b)
    for j in range(spare // 2 + 1):
        weight = c * Fraction(math.comb(spare, 2 * j), 2 ** (a + b))
        yield weight, (*rest, (name, pairs, j)) if pairs or j else rest


def _image(span: Interval) -> Interval:
    ends = [4 * x * (1 - x) for x in span]
    return min(ends), Fraction(1) if span[0] <= HALF <= span[1] else max(ends)
