"""Fisher volumes from the distributions that a model covers, whatever its parameters."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import flint

from mptalg.core import polynomial
from mptalg.core.constraints import UNIT, Constraints, Interval, Relation, connected, solve
from mptalg.core.formula import Meaning
from mptalg.core.model import Model
from mptalg.symbolic.arithmetic.budget import Budget
from mptalg.symbolic.arithmetic.polynomials import CALL, Poly, Ring, exact, fraction
from mptalg.symbolic.arithmetic.products import Irreducible, Product, Products
from mptalg.symbolic.proofs.plain import PlainPoly, Ratio, Variable
from mptalg.symbolic.volumes.orders import angular_volume
from mptalg.symbolic.volumes.quantities import Arc, Powers

# Corners at which a probability is tried, if there are more and it may reach 0 and 1 early.
_MOST_CORNERS = 1024


class Reach(NamedTuple):
    span: Interval
    turns: bool
    """Whether the probability of a single parameter rises and falls."""


def binomial_reach(model: Model, budget: Budget) -> Reach | None:
    """The extremes of the probability of the first of two categories, if they are rational."""
    equation, names, constraints = model.equations[0], model.parameters, model.constraints
    spans = [constraints.ranges.get(x, UNIT) for x in names]
    if len(names) == 1:
        ring = Ring(names, budget)
        return _reach_of_curve(ring, ring.expand(equation), spans[0])
    cost = CALL * sum(1 + len(factors) for _, factors in equation)
    values = set()
    for corner in itertools.islice(itertools.product(*spans), _MOST_CORNERS):
        point = dict(zip(names, corner))
        budget.spend(cost)
        if all(point[low] <= point[high] for low, high in constraints.order):
            values.add(Fraction(polynomial.value_at(equation, point)))
        if values >= {*UNIT}:
            return Reach(UNIT, turns=False)
    # A function that is linear in each parameter has its extremes at the corners of a box.
    linear = all(yes + no == 1 for _, factors in equation for _, yes, no in factors)
    if linear and not constraints.order and 2 ** len(names) <= _MOST_CORNERS:
        return Reach((min(values), max(values)), turns=False)
    return None


def _reach_of_curve(ring: Ring, p: Poly, span: Interval) -> Reach | None:
    ring.budget.spend(CALL * (10 + int(p.total_degree()) ** 2))
    coefficients = {int(k): c for (k,), c in p.terms()}
    curve = flint.fmpq_poly([coefficients.get(k, 0) for k in range(max(coefficients) + 1)])
    low, high = map(exact, span)
    values, irrational, turns = [curve(low), curve(high)], list[Any](), False
    for factor, power in curve.derivative().factor()[1]:
        if factor.degree() == 1:
            roots = [x for x in [-factor[0] / factor[1]] if low < x < high]
            values += map(curve, roots)
        else:
            real = (x.real for x, _ in factor.complex_roots() if x.imag == 0)
            roots = [x for x in real if not (x < low or x > high)]
            remainder = curve % factor
            if remainder.degree() > 0:
                irrational += map(flint.arb_poly(remainder.coeffs()), roots)
            elif all(low < x < high for x in roots):
                values += [remainder[0] for _ in roots]
            else:
                return None
        turns = turns or (bool(roots) and power % 2 == 1)
    least, greatest = min(values), max(values)
    if not all(least < x < greatest for x in irrational):
        return None
    return Reach((fraction(least), fraction(greatest)), turns)


class Region(NamedTuple):
    """So many orders and bounds on probabilities, and the share of the volume that obeys them."""

    relations: int
    share: Powers


def covered_region(model: Model, inverse: Mapping[str, Ratio], budget: Budget) -> Region | None:
    """For a model with as many parameters as free probabilities, and this inverse.

    It has the distributions at which the inverse obeys the constraints. The Fisher measure makes
    binomials independent and the categories of one tree exchangeable, so orders among either have
    the share that they have of a cube.
    """
    simplex = _Simplex(model, budget)
    signs = simplex.signs(list(simplex.conditions(inverse)))
    if signs is None:
        return None
    found = [simplex.relation(factor, sign) for factor, sign in signs.items()]
    relations = simplex.oriented([x for x in found if x]) if all(found) else None
    if relations is None:
        return None
    constraints = solve(relations)
    volume = angular_volume(constraints, list(constraints.ranges))
    if volume is None:
        return None
    return Region(len(relations), [*volume, (Arc(*UNIT), -len(constraints.ranges))])


class _Simplex:
    """Rational functions of the probabilities, without the last one of each tree.

    In relations, a probability is named by its place.
    """

    def __init__(self, model: Model, budget: Budget) -> None:
        self._constraints: Constraints = model.constraints
        self._ring = Ring(range(len(model.cells)), budget)
        self._products = Products(self._ring)
        places = itertools.count()
        self._trees = [[next(places) for _ in labels] for labels in model.layout.values()]
        self._p = {j: self._ring[j] for tree in self._trees for j in tree}
        self._p.update({last: 1 - sum(self._p[j] for j in free) for *free, last in self._trees})
        pairs = [tree for tree in self._trees if len(tree) == 2]
        self._other = {j: k for pair in pairs for j, k in (pair, pair[::-1])}

    def conditions(self, inverse: Mapping[str, Ratio]) -> Iterator[Product]:
        """What must not be negative."""
        add = self._products.sum
        values: dict[Variable, Product] = {j: self._products.of(p) for j, p in self._p.items()}

        def value(formula: PlainPoly) -> Product:
            return add(_product(c, [values[x] ** k for x, k in powers]) for c, powers in formula)

        for name, (numerator, denominator) in inverse.items():
            values[name] = value(numerator) / value(denominator)
            low, high = self._constraints.ranges.get(name, UNIT)
            yield add([values[name], Product(-low)])
            yield add([Product(high), -values[name]])
        for lower, higher in self._constraints.order:
            yield add([values[higher], -values[lower]])

    def signs(self, conditions: Sequence[Product]) -> dict[Irreducible, int] | None:
        """The same conditions as signs of single factors, without those that always hold."""
        odd = [[x for x, k in condition.powers.items() if k % 2] for condition in conditions]
        always = {x: sign for x in itertools.chain(*odd) if (sign := self._fixed_sign(x))}
        known = dict(always)
        for _ in conditions:
            for condition, factors in zip(conditions, odd):
                if len(unknown := [x for x in factors if x not in known]) == 1:
                    others = [Product(known[x]) for x in factors if x in known]
                    known[unknown[0]] = (
                        1 if _product(condition.constant, others).constant > 0 else -1
                    )
        if not known.keys() >= set(itertools.chain(*odd)):
            return None
        return {x: sign for x, sign in known.items() if x not in always}

    def _fixed_sign(self, factor: Irreducible) -> int | None:
        """The sign of all its coefficients, once it is homogeneous in each tree's probabilities."""
        ring, total = self._ring, self._ring.zero
        terms = ring.plain(factor.poly)
        degrees = [[sum(k for j, k in m if j in tree) for tree in self._trees] for _, m in terms]
        highest = [max(column) for column in zip(*degrees)]
        for term, own in zip(terms, degrees):
            poly = ring.of((term,))
            for tree, most, degree in zip(self._trees, highest, own):
                for _ in range(most - degree):
                    poly = ring.times(poly, sum(ring[j] for j in tree))
            total = total + poly
        signs = {1 if c > 0 else -1 for c in total.coeffs()}
        return signs.pop() if len(signs) == 1 else None

    def relation(self, factor: Irreducible, sign: int) -> Relation | None:
        """The order or the bound that gives the factor this sign."""
        poly = sign * factor.poly
        if poly.total_degree() > 1:
            return None
        if len(factor.variables) == 1 and (j := int(next(iter(factor.variables)))) in self._other:
            slope, intercept = map(fraction, poly.coeffs())
            end = -intercept / slope
            return Relation(end, "<", str(j)) if slope > 0 else Relation(str(j), "<", end)
        for group in [list(self._other), *self._trees]:
            self._ring.budget.spend(CALL * len(group) ** 2)
            for low, high in itertools.permutations(group, 2):
                if poly == self._p[high] - self._p[low]:
                    return Relation(str(low), "<", str(high))
        return None

    def oriented(self, relations: Sequence[Relation]) -> list[Relation] | None:
        """The same relations on only one probability of each binomial, if that can be done."""
        other = {str(j): str(k) for j, k in self._other.items()}

        def mirrored(side: Meaning) -> Meaning:
            return 1 - side if isinstance(side, Fraction) else other[str(side)]

        def names(relation: Relation) -> list[str]:
            return [x for x in (relation.left, relation.right) if isinstance(x, str)]

        binomial = [r for r in relations if names(r)[0] in other]
        both = [*relations, *(Relation(mirrored(r.right), "<", mirrored(r.left)) for r in binomial)]
        kept: set[str] = set()
        for group in sorted(connected(map(names, both)), key=lambda group: min(map(int, group))):
            mirrors = {other[x] for x in group if x in other}
            if not mirrors.isdisjoint(group):
                return None
            if mirrors.isdisjoint(kept):
                kept.update(group)
        return [r for r in both if names(r)[0] in kept]


def _product(constant: Fraction, factors: Sequence[Product]) -> Product:
    total = Product(constant)
    for factor in factors:
        total *= factor
    return total
