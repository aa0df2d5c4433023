"""Formulas as short SymPy expressions. They are built from parts, and no name is ever parsed."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any, TypeAlias

import sympy

from mptalg.core.constraints import Constraints
from mptalg.core.polynomial import Polynomial
from mptalg.symbolic.arithmetic import points
from mptalg.symbolic.arithmetic.budget import Budget, OutOfBudget
from mptalg.symbolic.arithmetic.polynomials import Poly, Ring
from mptalg.symbolic.arithmetic.products import (
    Irreducible,
    Product,
    Products,
    cost,
    number_cost,
    symbol_count,
)
from mptalg.symbolic.proofs.plain import PlainPoly, Ratio, Variable, variables_of
from mptalg.symbolic.volumes.quantities import (
    Angle,
    Arc,
    Atom,
    Base,
    Gamma,
    Powers,
    Root,
    Size,
    Sum,
)

Expression: TypeAlias = Any
"""A `sympy.Expr`."""
Symbols: TypeAlias = Callable[[Variable], Expression]
_Split: TypeAlias = list[tuple[Product, Product]]
"""A sum, with each term as powers of one θ and 1−θ, and their coefficient."""

# In operations: what SymPy takes for one factor of a product, and the search for short forms.
SYMPY_FACTOR, _SHORTENING = 500, 1e7
# FLINT hands over an exponent for every variable of the ring.
_PER_EXPONENT = 10
# A longer polynomial would not fit on a page in any form.
_MOST_TERMS_SHORTENED = 300
# A factor that is negative in none of so many corners keeps its sign.
_CORNERS = 16
# Past this, Γ is shorter than its digits.
_LARGEST_GAMMA = 12


def named(name: Variable) -> Expression:
    return sympy.Symbol(str(name))


def times(constant: Fraction | int, factors: Iterable[Expression]) -> Expression:
    """SymPy would multiply out a number times a single sum."""
    rest = sympy.Mul(*factors)
    if rest.is_Add and constant not in (0, 1, -1):
        return sympy.Mul(sympy.Rational(constant), rest, evaluate=False)
    return sympy.Rational(constant) * rest


def branches(equation: Polynomial, symbols: Symbols = named) -> Expression:
    """With a term for each branch."""
    return sympy.Add(
        *(
            times(c, (symbols(x) ** yes * (1 - symbols(x)) ** no for x, yes, no in factors))
            for c, factors in equation
        )
    )


def expression(
    formula: PlainPoly | Ratio, symbols: Symbols = named, budget: Budget | None = None
) -> Expression:
    """Factored, and in θ and 1−θ where that is shorter."""
    parts = formula if isinstance(formula, Ratio) else (formula,)
    budget = budget or Budget(math.inf)
    products = Products(Ring(variables_of(*parts), budget))
    top, *bottom = (products.of(products.ring.of(part)) for part in parts)
    writer = Writer(products.ring, symbols, budget)
    return writer.product(top / bottom[0] if bottom else top)


def quantity(powers: Powers, size: Callable[[float], Expression]) -> Expression:
    """`size` gives the expression of a sample size."""
    return sympy.Mul(*(base**k for base, k in _collected(powers, size).items()))


def complexity(volume: Powers, rank: int, size: Callable[[float], Expression]) -> Expression:
    """ln(volume) − (r/2) ln 2π, with each sample size in a term ln(n/2π) as in the papers."""
    sizes = [(base, k) for base, k in volume if _is_size(base)]
    others = _collected([(base, k) for base, k in volume if not _is_size(base)], size)
    terms, spare = [], sympy.Rational(rank, 2)
    for n, k in _collected(sizes, size).items():
        terms.append(k * sympy.log(times(Fraction(1, 2), [n, 1 / sympy.pi])))
        spare -= k
    apart = {x: k for x, k in others.items() if x.free_symbols or isinstance(x, sympy.gamma)}
    number = sympy.Mul(
        *(x**k for x, k in others.items() if x not in apart), (2 * sympy.pi) ** -spare
    )
    return sympy.Add(*terms, *(k * sympy.log(x) for x, k in apart.items()), sympy.log(number))


def _is_size(base: Base) -> bool:
    """A size, or a weighted sum of sizes."""
    if isinstance(base, Sum):
        return all(
            len(m) == 1 and isinstance(m[0][0], Size) and m[0][1] == 1 for _, m in base.terms
        )
    return isinstance(base, Size)


def _collected(powers: Powers, size: Callable[[float], Expression]) -> dict[Expression, Expression]:
    def value(x: Base | Atom) -> Expression:
        match x:
            case Size():
                return size(x.size)
            case Gamma():
                return sympy.gamma(sympy.Rational(x.x), evaluate=x.x <= _LARGEST_GAMMA)
            case Angle():
                return sympy.asin(sympy.sqrt(sympy.Rational(x.x)))
            case Arc():
                return 2 * (value(Angle(x.high)) - value(Angle(x.low)))
            case Root():
                return sympy.sqrt(sympy.Rational(x.x))
            case Sum():
                terms = (
                    sympy.Mul(sympy.Rational(c), *(value(y) ** k for y, k in m)) for c, m in x.terms
                )
                return sympy.Add(*terms)
        return sympy.Rational(x)

    exponents: dict[Base, Fraction] = {}
    for base, k in powers:
        exponents[base] = exponents.get(base, Fraction(0)) + k
    found: dict[Expression, Expression] = {}
    for base, k in exponents.items():
        if k:
            x = value(base)
            found[x] = found.get(x, 0) + sympy.Rational(k)
    return found


class Writer:
    """For products of one ring. It raises `OutOfBudget` where SymPy would take too long.

    The variables `outer` are taken out of each factor first, as the sample sizes should be.
    """

    def __init__(
        self, ring: Ring, symbols: Symbols, budget: Budget, outer: Sequence[Variable] = ()
    ) -> None:
        self._budget, self._outer = budget, outer
        self._symbols = symbols
        self._search = Products(
            Ring(ring.variables, Budget(min(_SHORTENING, budget.left / 2), budget))
        )
        self._written: dict[tuple[Irreducible, int], Expression] = {}

    def product(self, product: Product) -> Expression:
        self._budget.spend(SYMPY_FACTOR * (1 + len(product.powers)))
        constant, signs = product.constant, dict.fromkeys(product.powers, 1)
        if constant < 0:
            # A difference takes the sign: H − F, not −(F − H).
            odd = [x for x, k in product.powers.items() if k % 2 and self._is_difference(x)]
            for factor in sorted(odd, key=lambda x: product.powers[x] < 0)[:1]:
                signs[factor], constant = -1, -constant
        return times(constant, (self._factor(x, signs[x]) ** k for x, k in product.powers.items()))

    def _is_difference(self, factor: Irreducible) -> bool:
        """Whether it is negative in a corner of the cube, unlike 1 − θ or any probability."""
        poly, ring = factor.poly, self._search.ring
        if all(c > 0 for c in poly.coeffs()):
            return False
        names: list[Any] = [x for x in ring.variables if x in factor.variables]
        corners = points.some(names, Constraints(), points.ENDS, _CORNERS)
        self._budget.spend(len(corners) * (len(poly) + _PER_EXPONENT * len(ring.variables)))
        return any(ring.value(poly, corner) < 0 for corner in corners)

    def _factor(self, factor: Irreducible, sign: int) -> Expression:
        if (factor, sign) not in self._written:
            split = self._split(factor)
            self._written[factor, sign] = (
                sympy.Add(*(self.product(Product(sign) * powers * rest) for powers, rest in split))
                if split
                else self._expanded(sign * factor.poly)
            )
        return self._written[factor, sign]

    def _expanded(self, poly: Poly) -> Expression:
        self._budget.spend(_PER_EXPONENT * len(poly) * len(self._search.ring.variables))
        self._budget.spend(SYMPY_FACTOR * (len(poly) + symbol_count(poly)))
        terms = self._search.ring.plain(poly)
        return sympy.Add(*(times(c, (self._symbols(x) ** k for x, k in m)) for c, m in terms))

    def _split(self, factor: Irreducible) -> _Split | None:
        """The best way to write it in the powers of one variable, if one beats the plain sum."""
        poly, names = factor.poly, self._search.ring.variables
        if len(poly) < 3 or poly.total_degree() < 2:
            return None
        try:
            if outer := [x for x in self._outer if x in factor.variables]:
                return (
                    self._by_monomials(poly, outer) if len(outer) < len(factor.variables) else None
                )
            if len(poly) > _MOST_TERMS_SHORTENED:
                return None
            splits = (s for x in names if x in factor.variables for s in self._bases(poly, x))
            best = min(splits, key=_split_cost)
        except OutOfBudget:
            return None
        return best if _split_cost(best) < cost(poly) else None

    def _by_monomials(self, poly: Poly, names: Sequence[Variable]) -> _Split:
        products = self._search
        terms = [(Product(1), poly)]
        for name in names:
            terms = [
                (powers * products.variable(name) ** k, coefficient)
                for powers, rest in terms
                for k, coefficient in enumerate(products.ring.coefficients(rest, name))
                if coefficient
            ]
        return [(powers, products.of(rest)) for powers, rest in terms]

    def _bases(self, poly: Poly, name: Variable) -> Iterator[_Split]:
        """In θ^k, in (1−θ)^k, and in θ^k (1−θ)^(d−k)."""
        products = self._search
        yes, no = products.sides(name)
        c = products.ring.coefficients(poly, name)
        d = len(c) - 1
        products.ring.budget.spend(d * d * len(poly))

        def split(terms: Iterable[tuple[Mapping[Irreducible, int], Poly]]) -> _Split:
            return [
                (Product(1, {x: k for x, k in powers.items() if k}), products.of(rest))
                for powers, rest in terms
                if rest
            ]

        yield split(({yes: k}, c[k]) for k in range(d + 1))
        yield split(
            ({no: k}, (-1) ** k * sum(math.comb(i, k) * c[i] for i in range(k, d + 1)))
            for k in range(d + 1)
        )
        yield split(
            ({yes: k, no: d - k}, sum(math.comb(d - i, k - i) * c[i] for i in range(k + 1)))
            for k in range(d + 1)
        )


def _split_cost(split: _Split) -> float:
    return sum(
        len(powers.powers) + number_cost(rest.constant) + sum(cost(x.poly) for x in rest.powers)
        for powers, rest in split
    )
