"""A model's probabilities as FLINT polynomials, and budgeted arithmetic on them."""

from __future__ import annotations

import functools
import math
from collections.abc import Collection, Iterable, Mapping
from fractions import Fraction
from typing import Any, TypeAlias, TypeVar

import flint

from mptalg.core.model import Model
from mptalg.core.polynomial import Polynomial, Rational
from mptalg.symbolic.arithmetic.budget import Budget
from mptalg.symbolic.proofs.plain import Monomial, PlainPoly, Variable

Poly: TypeAlias = Any
"""A `flint.fmpq_mpoly`."""
PolyRatio: TypeAlias = tuple[Poly, Poly]
_Column = TypeVar("_Column")

# In operations: one call from Python, and factoring, for each term and each variable in it.
CALL, _FACTORING = 100, 150
# For each term of the polynomials whose greatest common divisor is taken.
_GCD = 30
# A term holds a power for every variable of its ring, and so many fit into one operation.
_VARIABLES_PER_OPERATION = 32
# FLINT's time to factor grows with the square of a ring's variables, and the cube of those in use.
_WIDEST_FACTORED, _CUBED_VARIABLES_PER_OPERATION = 48, 4


def exact(value: Rational) -> Any:
    return flint.fmpq(value.numerator, value.denominator)


def fraction(value: Any) -> Fraction:
    return Fraction(int(value.p), int(value.q))


def expanded_size(model: Model) -> int:
    """A bound on the terms of all probabilities, once they are multiplied out."""
    branches = (factors for terms in model.equations for _, factors in terms)
    return sum(math.prod(no + 1 for _, _, no in factors) for factors in branches)


class Ring:
    """Polynomials with rational coefficients in these variables. Its methods spend the budget."""

    def __init__(self, variables: Iterable[Variable], budget: Budget) -> None:
        self.variables = tuple(dict.fromkeys(variables))
        self.place = {x: k for k, x in enumerate(self.variables)}
        self.budget = budget
        # FLINT wants at least one variable, and never sees a user's names.
        self.context = flint.fmpq_mpoly_ctx.get(("x", len(self.variables) or 1), "degrevlex")
        self.zero, self.one = self.context.constant(0), self.context.constant(1)
        self._width = 1 + len(self.variables) // _VARIABLES_PER_OPERATION

    def __getitem__(self, name: Variable) -> Poly:
        return self.context.gen(self.place[name])

    def constant(self, value: Rational) -> Poly:
        return self.context.constant(exact(value))

    def operand(self, value: str | Fraction) -> Poly:
        return self[value] if isinstance(value, str) else self.constant(value)

    def expand(self, equation: Polynomial, renamed: Mapping[str, Variable] | None = None) -> Poly:
        """A sum of branches c Π θ^a (1−θ)^b, multiplied out."""
        total = self.zero
        for c, factors in equation:
            terms = math.prod(no + 1 for _, _, no in factors)
            self.budget.spend(CALL * len(factors) + (terms + len(total)) * self._width)
            term = self.constant(c)
            for name, yes, no in factors:
                x = self[renamed[name] if renamed else name]
                term = term * x**yes if yes else term
                term = term * (1 - x) ** no if no else term
            total = total + term
        return total

    def probabilities(self, model: Model) -> list[Poly]:
        """In the order of `model.cells`. The ring must have the model's parameters."""
        return [self.expand(equation) for equation in model.equations]

    def on_model(self, model: Model, formula: PlainPoly, instead: Mapping[Variable, Poly]) -> Poly:
        """The formula with the model's probabilities put in, and `instead` for other variables."""
        values, total = dict(instead), self.zero
        for c, powers in formula:
            term = self.constant(c)
            for x, k in powers:
                if x not in values:
                    values[x] = self.expand(model.equations[x]) if isinstance(x, int) else self[x]
                for _ in range(k):
                    term = self.times(term, values[x])
            total = total + term
        return total

    def of(self, formula: PlainPoly) -> Poly:
        terms = {}
        for c, powers in formula:
            exponents = [0] * self.context.nvars()
            for x, k in powers:
                exponents[self.place[x]] = k
            terms[tuple(exponents)] = exact(c)
        return self.context.from_dict(terms)

    def plain(self, poly: Poly) -> PlainPoly:
        return tuple(
            (fraction(c), tuple((x, int(k)) for x, k in zip(self.variables, powers) if k))
            for powers, c in poly.terms()
        )

    def degrees(self, poly: Poly) -> dict[Variable, int]:
        """Of the variables that occur."""
        return {x: int(k) for x, k in zip(self.variables, poly.degrees()) if k > 0}

    def derivative(self, poly: Poly, name: Variable) -> Poly:
        return poly.derivative(self.place[name])

    def arguments(self, point: Mapping[Any, Rational]) -> list[Any]:
        """What a polynomial is called with. Variables that the point lacks are 0."""
        return [exact(point.get(x, 0)) for x in self.variables or ("",)]

    def value(self, poly: Poly, point: Mapping[Any, Rational]) -> Fraction:
        return fraction(poly(*self.arguments(point)))

    def times(self, first: Poly, second: Poly) -> Poly:
        self.budget.spend(CALL + len(first) * len(second) * self._width)
        return first * second

    def product(self, factors: Iterable[Poly]) -> Poly:
        return functools.reduce(self.times, factors, self.one)

    def at(self, poly: Poly, name: Variable, value: Rational) -> Poly:
        return poly.subs({self.place[name]: exact(value)})

    def coefficients(self, poly: Poly, name: Variable) -> list[Poly]:
        """Of the powers of this variable, from the 0th up."""
        place, found = self.place[name], list[Poly]()
        while poly or not found:
            self.budget.spend(CALL + len(poly) * self._width)
            found.append(poly.subs({place: 0}))
            poly = poly.derivative(place) / len(found)
        return found

    def substitute(self, poly: Poly, name: Variable, numerator: Poly, denominator: Poly) -> Poly:
        """The polynomial at name = numerator/denominator, times denominator^degree."""
        *lower, total = self.coefficients(poly, name)
        scale = self.one
        for coefficient in reversed(lower):
            scale = self.times(scale, denominator)
            total = self.times(total, numerator) + self.times(coefficient, scale)
        return total

    def ratio_at(self, ratio: PolyRatio, values: Mapping[Variable, PolyRatio]) -> PolyRatio | None:
        """In lowest terms; None if it has a pole there. No value holds a variable that has one."""
        top, bottom = ratio
        for name in [x for x in self.degrees(top) | self.degrees(bottom) if x in values]:
            a, b = values[name]
            above, below = (self.degrees(side).get(name, 0) for side in (top, bottom))
            top = self.times(self.substitute(top, name, a, b), b ** max(below - above, 0))
            bottom = self.times(self.substitute(bottom, name, a, b), b ** max(above - below, 0))
            if not bottom:
                return None
        return self.cancel(top, bottom)

    def remainder(self, poly: Poly, divisor: Poly, name: Variable) -> Poly:
        """Of the division in one variable, times a power of the divisor's leading coefficient."""
        *lower, leading = self.coefficients(divisor, name)
        if len(lower) == 1:
            return self.substitute(poly, name, -lower[0], leading)
        rest = self.coefficients(poly, name)
        while len(rest) > len(lower):
            top, shift = rest.pop(), len(rest) - len(lower)
            rest = [self.times(coefficient, leading) for coefficient in rest]
            for k, coefficient in enumerate(lower):
                rest[shift + k] -= self.times(top, coefficient)
        return sum((c * self[name] ** k for k, c in enumerate(rest)), self.zero)

    def collected(self, poly: Poly, names: Collection[Variable]) -> dict[Monomial, Poly]:
        """The coefficient of each product of powers of these variables."""
        parts: dict[Monomial, Poly] = {(): poly}
        for x in (x for x in self.degrees(poly) if x in names):
            parts = {
                (*powers, (x, k)) if k else powers: coefficient
                for powers, part in parts.items()
                for k, coefficient in enumerate(self.coefficients(part, x))
                if coefficient
            }
        return parts

    def cleared(
        self, row: dict[_Column, Poly], pivot: Mapping[_Column, Poly], column: _Column
    ) -> dict[_Column, Poly]:
        """A step of Gauss's elimination on sparse rows, which leaves no common factor."""
        if column not in row:
            return row
        a, b = self.cancel(pivot[column], row[column])
        zero = self.zero
        row = {
            x: self.times(row.get(x, zero), a) - self.times(pivot.get(x, zero), b)
            for x in {**row, **pivot}
        }
        entries = sorted(filter(None, row.values()), key=len)
        self.budget.spend(_GCD * sum(map(len, entries)))
        common = functools.reduce(lambda x, y: x.gcd(y), entries, zero)
        return {x: entry / common for x, entry in row.items() if entry}

    def factor(self, poly: Poly) -> tuple[Fraction, list[tuple[Poly, int]]]:
        """The constant, and each irreducible factor with its power."""
        if poly.is_constant():
            return fraction(poly.leading_coefficient()) if poly else Fraction(0), []
        places = [self.place[x] for x in self.degrees(poly)]
        self.budget.spend(_FACTORING * (len(poly) + 4) * len(places))
        if len(self.variables) <= _WIDEST_FACTORED:
            scalar, factors = poly.factor()
        else:
            self.budget.spend(_FACTORING * len(poly) * self._width)
            scalar, factors = self._factor_apart(poly, places)
        return fraction(scalar), [(factor, int(power)) for factor, power in factors]

    def _factor_apart(self, poly: Poly, places: list[int]) -> tuple[Any, list[tuple[Poly, int]]]:
        """In a ring of its own variables."""
        self.budget.spend(len(places) ** 3 // _CUBED_VARIABLES_PER_OPERATION)
        own = flint.fmpq_mpoly_ctx.get(("x", len(places)), "degrevlex")
        terms = {tuple(powers[k] for k in places): c for powers, c in poly.terms()}
        scalar, factors = own.from_dict(terms).factor()
        images = [self.context.gen(k) for k in places]
        return scalar, [(x.compose(*images, ctx=self.context), power) for x, power in factors]

    def cancel(self, numerator: Poly, denominator: Poly) -> tuple[Poly, Poly]:
        """In lowest terms, and the denominator's leading coefficient is 1."""
        self.budget.spend(4 * CALL + _GCD * (len(numerator) + len(denominator)))
        common = numerator.gcd(denominator)
        common = common * (denominator / common).leading_coefficient()
        return numerator / common, denominator / common
