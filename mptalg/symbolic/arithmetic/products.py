"""Rational functions that stay factored.

A branch with k complements has 2^k terms when it is multiplied out, and one factor each here. Only
a sum expands anything, and only what its terms do not share.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from fractions import Fraction

import attrs

from mptalg.core.polynomial import Polynomial
from mptalg.core.recursion import Steps, finish
from mptalg.symbolic.arithmetic.budget import OutOfBudget
from mptalg.symbolic.arithmetic.polynomials import CALL, Poly, Ring, exact, fraction
from mptalg.symbolic.proofs.plain import Ratio, Variable

# Nobody can use a longer factor, and the time to factor one grows faster than its length.
_MOST_TERMS = 20_000
# In operations: the bookkeeping for one factor of one term of a sum.
_FACTOR = 40
# In symbols. d + a(1−d) reads as two branches, and so should beat 1 − (1−a)(1−d).
_MINUS_COST, _NUMBER_COST = 1.25, 0.5


@attrs.frozen(eq=False)
class Irreducible:
    """Its lowest term is positive, so it has the right sign if it has only one on the cube."""

    poly: Poly
    variables: frozenset[Variable]


@attrs.frozen(eq=False)
class Product:
    constant: Fraction = attrs.field(converter=Fraction)
    powers: Mapping[Irreducible, int] = attrs.field(factory=dict)

    def __bool__(self) -> bool:
        return bool(self.constant)

    def __neg__(self) -> Product:
        return Product(-self.constant, self.powers)

    def __pow__(self, power: int) -> Product:
        powers = {factor: k * power for factor, k in self.powers.items() if power}
        return Product(self.constant**power, powers)

    def __mul__(self, other: Product) -> Product:
        if not self or not other:
            return ZERO
        powers = dict(self.powers)
        for factor, k in other.powers.items():
            if total := powers.pop(factor, 0) + k:
                powers[factor] = total
        return Product(self.constant * other.constant, powers)

    def __truediv__(self, other: Product) -> Product:
        return self * other**-1

    @property
    def key(self) -> tuple[Fraction, frozenset[tuple[Irreducible, int]]]:
        """The same for equal products."""
        return self.constant, frozenset(self.powers.items())

    @property
    def length(self) -> int:
        """The number of terms in all its factors."""
        return sum(len(factor.poly) for factor in self.powers)

    @property
    def variables(self) -> set[Variable]:
        return {x for factor in self.powers for x in factor.variables}


ZERO, ONE = Product(0), Product(1)


class Products:
    """The arithmetic of products in one ring, at the cost of its budget."""

    def __init__(self, ring: Ring) -> None:
        self.ring = ring
        self._known: dict[str, Irreducible] = {}
        self._sides: dict[Variable, tuple[Irreducible, Irreducible]] = {}
        self._sums: dict[Hashable, Product] = {}
        self._slopes: dict[tuple[Irreducible, Variable], Product] = {}

    def of(self, poly: Poly) -> Product:
        if len(poly) > _MOST_TERMS:
            raise OutOfBudget
        self.ring.budget.spend(_FACTOR * len(self.ring.variables))
        constant, factors = self.ring.factor(poly)
        powers = {}
        for factor, k in factors:
            if factor.coefficient(len(factor) - 1) < 0:
                factor, constant = -factor, constant * (-1) ** k
            powers[self._irreducible(factor)] = k
        return Product(constant, powers)

    def _irreducible(self, poly: Poly) -> Irreducible:
        if (key := poly.repr()) not in self._known:
            self._known[key] = Irreducible(poly, frozenset(self.ring.degrees(poly)))
        return self._known[key]

    def sides(self, name: Variable) -> tuple[Irreducible, Irreducible]:
        """θ and 1−θ."""
        if name not in self._sides:
            x = self.ring[name]
            self._sides[name] = self._irreducible(x), self._irreducible(1 - x)
        return self._sides[name]

    def variable(self, name: Variable) -> Product:
        return Product(1, {self.sides(name)[0]: 1})

    def branches(self, equation: Polynomial) -> list[Product]:
        self.ring.budget.spend(CALL * sum(1 + len(factors) for _, factors in equation))
        return [
            Product(c, {s: k for x, *ks in factors for s, k in zip(self.sides(x), ks) if k})
            for c, factors in equation
        ]

    def expand(self, product: Product) -> Poly:
        """Of a product without a denominator."""
        total = self.ring.context.constant(exact(product.constant))
        for factor, k in product.powers.items():
            for _ in range(k):
                total = self.ring.times(total, factor.poly)
            if len(total) > _MOST_TERMS:
                raise OutOfBudget
        return total

    def sum(self, terms: Iterable[Product]) -> Product:
        terms = [term for term in terms if term]
        return finish(self._sum(terms)) if len(terms) > 1 else terms[0] if terms else ZERO

    def _sum(self, terms: Sequence[Product]) -> Steps[Product]:
        """Terms that share a factor are added first, so a subtree's branches collapse to 1."""
        if len(terms) == 1:
            return terms[0]
        self.ring.budget.spend(sum(2 * CALL + _FACTOR * len(term.powers) for term in terms))
        shared = _shared(terms)
        inverse = shared**-1
        terms = [term * inverse for term in terms]
        if (key := tuple(term.key for term in terms)) not in self._sums:
            uses = Counter(factor for term in terms for factor in term.powers)
            common = max(uses, key=uses.__getitem__, default=None)
            if common and uses[common] > 1:
                having = yield self._sum([term for term in terms if common in term.powers])
                others = yield self._sum([term for term in terms if common not in term.powers])
                self._sums[key] = self.sum([having, others])
            else:
                self._sums[key] = self.of(sum(map(self.expand, terms)))
        return shared * self._sums[key]

    def derivative(self, product: Product, name: Variable) -> Product:
        terms = []
        for factor, k in product.powers.items():
            if name in factor.variables:
                if (factor, name) not in self._slopes:
                    self._slopes[factor, name] = self.of(self.ring.derivative(factor.poly, name))
                terms.append(self._slopes[factor, name] * Product(k, {factor: -1}))
        return product * self.sum(terms)

    def fraction(self, product: Product) -> tuple[Poly, Poly]:
        """The numerator and the denominator."""
        bottom = Product(1, {factor: -k for factor, k in product.powers.items() if k < 0})
        return self.expand(product * bottom), self.expand(bottom)

    def ratio(self, product: Product) -> Ratio:
        return Ratio(*map(self.ring.plain, self.fraction(product)))

    def substitute(self, product: Product, name: Variable, top: Poly, bottom: Poly) -> Product:
        """With top/bottom in the place of this variable."""
        for factor, k in product.powers.items():
            if name in factor.variables:
                scale = self.of(bottom) ** self.ring.degrees(factor.poly)[name]
                new = self.of(self.ring.substitute(factor.poly, name, top, bottom)) / scale
                product *= new**k / Product(1, {factor: k})
        return product


def symbol_count(poly: Poly) -> int:
    return sum(len(powers) - powers.count(0) for powers in poly.monoms())


def cost(poly: Poly) -> float:
    """Its symbols, minus signs and numbers. 1−θ costs as much as θ."""
    if len(poly) == 2 and symbol_count(poly) == poly.total_degree() == 1 and not sum(poly.coeffs()):
        return 1
    return symbol_count(poly) + sum(number_cost(fraction(c)) for c in poly.coeffs())


def number_cost(number: Fraction) -> float:
    return (_MINUS_COST if number < 0 else 0) + (_NUMBER_COST if abs(number) != 1 else 0)


def _shared(terms: Sequence[Product]) -> Product:
    """The lowest power of each factor, so that no term over it has a denominator."""
    lowest = dict(terms[0].powers)
    for term in terms[1:]:
        factors = {**lowest, **term.powers}
        least = ((x, min(lowest.get(x, 0), term.powers.get(x, 0))) for x in factors)
        lowest = {x: k for x, k in least if k}
    return Product(1, lowest)
