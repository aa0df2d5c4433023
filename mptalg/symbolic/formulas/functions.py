"""Simple functions of the parameters that carry all that data can tell.

The probabilities are such functions. Each is replaced by a shorter one for as long as a step can
be undone: adding a known multiple of another function, or dividing by one. So nothing is lost, and
the same steps on the symbols of the probabilities give the formula that identifies it.
"""

from __future__ import annotations

import contextlib
import itertools
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import attrs

from mptalg.core.model import Model
from mptalg.symbolic.arithmetic.budget import Budget, OutOfBudget
from mptalg.symbolic.arithmetic.polynomials import CALL, Poly, Ring
from mptalg.symbolic.arithmetic.products import ONE, ZERO, Product, Products, cost
from mptalg.symbolic.arithmetic.signs import Signs
from mptalg.symbolic.proofs import checker
from mptalg.symbolic.proofs.plain import Ratio, Variable

# Multiples of one function to try on another: those that cancel the most terms.
_MULTIPLES = 3
# Of the budget, for shortening the functions. The rest is for leaving out those that others imply.
_SHORTENING_SHARE = 0.7


class Identified(NamedTuple):
    function: Ratio
    formula: Ratio
    """The same in the probabilities and the known parameters. It has passed the checker."""


class Functions(NamedTuple):
    found: list[Identified]
    complete: bool
    """Whether the search for shorter and fewer ones ended before its budget did."""


@attrs.frozen(slots=False, eq=False)
class _Function:
    value: Product
    formula: Product
    search: _Search

    @cached_property
    def cost(self) -> float:
        return self.search.cost(self.value)

    @cached_property
    def unknowns(self) -> set[Variable]:
        return self.value.variables & self.search.unknown

    @cached_property
    def complement(self) -> Product:
        return self.search.products.sum([ONE, -self.value])

    @cached_property
    def coefficients(self) -> dict[tuple[int, ...], Product]:
        """Of each monomial in the unknowns. A ratio has none."""
        if any(k < 0 for k in self.value.powers.values()):
            return {}
        products = self.search.products
        is_unknown = [x in self.search.unknown for x in products.ring.variables]
        poly = products.expand(self.value)
        products.ring.budget.spend(CALL * len(poly) * (1 + len(is_unknown) // 4))
        parts: dict[tuple[int, ...], dict[tuple[int, ...], Poly]] = {}
        for powers, c in poly.terms():
            own = tuple(k if unknown else 0 for k, unknown in zip(powers, is_unknown))
            parts.setdefault(own, {})[tuple(k - j for k, j in zip(powers, own))] = c
        return {own: products.of(products.ring.context.from_dict(x)) for own, x in parts.items()}


def identified_functions(model: Model, known: Collection[str], budget: Budget) -> Functions:
    """Those that are needed beside the known parameters. It raises `OutOfBudget` if it has none."""
    search = _Search(model, known, budget)
    complete = search.shorten(budget.part(_SHORTENING_SHARE * budget.left))
    functions = [*map(search.as_branches, sorted(search.functions, key=lambda f: f.cost))]
    ratio = search.products.ratio
    found = [Identified(ratio(f.value), ratio(f.formula)) for f in functions]
    implied: set[int] = set()
    try:
        for place in search.implied(functions):
            implied.add(place)
    except OutOfBudget:
        complete = False
    found = [item for place, item in enumerate(found) if place not in implied]
    if not all(checker.equals(model, *item) for item in found):
        raise OutOfBudget
    return Functions(found, complete)


class _Search:
    def __init__(self, model: Model, known: Collection[str], budget: Budget) -> None:
        self.unknown: set[Variable] = {x for x in model.parameters if x not in known}
        self.products = products = Products(
            Ring([*model.parameters, *range(len(model.cells))], budget)
        )
        probabilities = (products.sum(products.branches(p)) for p in model.equations)
        functions = (
            self._function(p, products.variable(j)) for j, p in enumerate(probabilities) if p
        )
        self.functions = sorted((f for f in functions if f.unknowns), key=lambda f: f.cost)

    def cost(self, value: Product) -> float:
        """Known factors cost nothing, and a power or a denominator a little more than its base."""
        own = ((x, k) for x, k in value.powers.items() if not self.unknown.isdisjoint(x.variables))
        return sum(cost(x.poly) * (1 + abs(k - 1) / 4) for x, k in own)

    def _function(self, value: Product, formula: Product) -> _Function:
        """Without its known factors."""
        known = {x: k for x, k in value.powers.items() if self.unknown.isdisjoint(x.variables)}
        scale = Product(value.constant or 1, known)
        return _Function(value / scale, formula / scale, self)

    def shorten(self, budget: Budget) -> bool:
        """Whether it ended within the budget."""
        ring = self.products.ring
        whole, ring.budget = ring.budget, budget
        waiting, done = self.functions[::-1], list[_Function]()
        with contextlib.suppress(OutOfBudget):
            while waiting:
                f = waiting[-1]
                if shorter := self._shorter(f, done):
                    waiting[-1:] = [shorter] if shorter.unknowns else []
                    continue
                again = [other for other in done if self._shorter(other, [f])]
                done = [*(other for other in done if other not in again), f]
                waiting[-1:] = again
        self.functions, ring.budget = [*done, *waiting], whole
        return not waiting

    def _shorter(self, f: _Function, others: Sequence[_Function]) -> _Function | None:
        add = self.products.sum
        self.products.ring.budget.spend(CALL * len(others))
        if self.cost(f.complement) < f.cost:
            return self._function(f.complement, add([ONE, -f.formula]))
        for own, constant in f.coefficients.items():
            if not any(own) and self.cost(rest := add([f.value, -constant])) < f.cost:
                return self._function(rest, add([f.formula, -constant]))
        for other in others:
            if f.unknowns.isdisjoint(other.unknowns):
                continue
            if self.cost(f.value / other.value) < f.cost:
                return self._function(f.value / other.value, f.formula / other.formula)
            if self.cost(f.value / other.complement) < f.cost:
                divisor = add([ONE, -other.formula])
                return self._function(f.value / other.complement, f.formula / divisor)
            for multiple, shift in self._combinations(f, other):
                value = add([f.value, -multiple * other.value, -shift])
                if self.cost(value) < f.cost:
                    return self._function(
                        value, add([f.formula, -multiple * other.formula, -shift])
                    )
        return None

    def _combinations(self, f: _Function, other: _Function) -> Iterator[tuple[Product, Product]]:
        """Multiples of the other that cancel terms of f, with and without the constant left."""
        origin = (0,) * len(self.products.ring.variables)
        shared = [x for x in f.coefficients if x in other.coefficients and x != origin]
        self.products.ring.budget.spend(2 * CALL * len(shared))
        ratios = (f.coefficients[x] / other.coefficients[x] for x in shared)
        keys = Counter(ratio.key for ratio in ratios)
        for (constant, powers), _ in keys.most_common(_MULTIPLES):
            multiple = Product(constant, dict(powers))
            yield multiple, ZERO
            first, second = (x.coefficients.get(origin, ZERO) for x in (f, other))
            if shift := self.products.sum([first, -multiple * second]):
                yield multiple, shift

    def as_branches(self, f: _Function) -> _Function:
        """(1−a)(1−b) becomes a + (1−a) b, the chance that either succeeds."""
        failures = {self.products.sides(x)[1]: 1 for x in f.unknowns}
        if len(failures) == 2 and f.value.powers == failures:
            return _Function(f.complement, self.products.sum([ONE, -f.formula]), self)
        return f

    def implied(self, functions: Sequence[_Function]) -> Iterator[int]:
        """The places of those that are rational in the ones before them.

        Function k is named by the variable k. Where it is linear in an unknown, it replaces that.
        """
        products, values = self.products, [f.value for f in functions]
        for k in range(len(values)):
            if self.unknown.isdisjoint(values[k].variables):
                yield k
                continue
            top, _ = products.fraction(products.sum([values[k], -products.variable(k)]))
            degrees = products.ring.degrees(top)
            linear = [x for x in degrees if degrees[x] == 1 and x in self.unknown]
            if linear:
                name = min(linear, key=lambda x: sum(x in v.variables for v in values[k:]))
                rest, slope = products.ring.coefficients(top, name)
                values[k + 1 :] = [
                    products.substitute(v, name, -rest, slope) for v in values[k + 1 :]
                ]


def gaps(model: Model, found: Sequence[Identified], budget: Budget) -> Iterator[Ratio]:
    """The formulas of those of f, 1 − f, f − g and 1 − f − g that are never negative."""
    ring = Ring([*model.parameters, *range(len(model.cells))], budget)
    products, signs = Products(ring), Signs(ring, model.constraints)

    def product(ratio: Ratio) -> Product:
        return products.of(ring.of(ratio.numerator)) / products.of(ring.of(ratio.denominator))

    def candidates() -> Iterator[list[tuple[Product, Product]]]:
        """Sums, with each term in the parameters and as a formula."""
        plus = [(product(function), product(formula)) for function, formula in found]
        minus = [(-value, -formula) for value, formula in plus]
        for k in range(len(plus)):
            yield from ([plus[k]], [(ONE, ONE), minus[k]])
        for j, k in itertools.combinations(range(len(plus)), 2):
            if not plus[j][0].variables.isdisjoint(plus[k][0].variables):
                yield from ([plus[j], minus[k]], [minus[j], plus[k]])
                yield [(ONE, ONE), minus[j], minus[k]]

    for terms in candidates():
        values, formulas = zip(*terms)
        if signs.ratio(*products.fraction(products.sum(values))):
            yield products.ratio(products.sum(formulas))
