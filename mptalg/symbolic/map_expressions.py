"""The maps and twins of certificates as SymPy expressions."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping

import sympy

from mptalg.core.alignment import alignment
from mptalg.core.model import Model
from mptalg.symbolic.arithmetic.budget import Budget, OutOfBudget
from mptalg.symbolic.arithmetic.polynomials import Ring
from mptalg.symbolic.expressions import Expression, branches, expression, named
from mptalg.symbolic.formulas.inverses import quick_inverse
from mptalg.symbolic.proofs.certificates import SPARE, Cases, Map, Nesting, Root, Saturated, Twin
from mptalg.symbolic.proofs.plain import PlainPoly, Ratio, Variable, variables_of

# For multiplying out and cancelling one parameter of a saturated model.
_OPERATIONS = 10**6
# With more terms than this, the sums of branches are the shorter form.
_MOST_TERMS = 40
# Of an irrational coefficient, as SymPy isolates the zeros of rational polynomials only.
_DIGITS = 50


class root(sympy.Function):  # type: ignore[misc]
    """`root(Lambda(t, f))` is a zero of f between 0 and 1. SymPy prints the class's name."""

    def _eval_evalf(self, bits: int) -> Expression | None:
        (function,) = self.args
        if function.free_symbols:
            return None
        zero = _zero_of(function.expr, *function.variables)
        return None if zero is None else zero._eval_evalf(bits)


def _zero_of(poly: Expression, t: Expression) -> Expression | None:
    """The least one between 0 and 1, if there is one. The coefficients are numbers."""
    numbers = (x if x.is_Rational else x.evalf(_DIGITS) for x in sympy.Poly(poly, t).all_coeffs())
    zeros = sympy.real_roots(sympy.Poly([*map(sympy.Rational, numbers)], t))
    return next((zero for zero in zeros if 0 <= zero <= 1), None)


def map_of(inner: Model, outer: Model, proof: Nesting) -> Mapping[str, Expression]:
    if isinstance(proof, Saturated):
        order, formulas = alignment(inner, outer), quick_inverse(outer).formulas
        return {x: _share(inner, order, formulas[x]) for x in outer.parameters}
    return _by_cases(proof)


def twins_of(twin: Twin) -> tuple[dict[str, Expression], dict[str, Expression]]:
    first = {x: sympy.Rational(value) for x, value in twin.point.items()}
    values = dict(first)

    def value(formula: PlainPoly) -> Expression:
        terms = (
            sympy.Rational(c) * sympy.Mul(*(values[str(x)] ** k for x, k in m)) for c, m in formula
        )
        return sympy.Add(*terms)

    if twin.root:
        values[SPARE] = t = sympy.Dummy()
        values[SPARE] = _zero_of(value(twin.root), t)
    return first, first | {x: value(a) / value(b) for x, (a, b) in twin.images.items()}


def _by_cases(proof: Map | Cases[Map]) -> dict[str, Expression]:
    if isinstance(proof, Cases):
        above, below = _by_cases(proof.above), _by_cases(proof.below)
        condition = expression(proof.by) >= 0
        return {x: sympy.Piecewise((above[x], condition), (below[x], True)) for x in above}
    spare = proof.root and _root(proof.root)
    return {
        x: expression(image, lambda name: spare if name == SPARE else named(name))
        for x, image in proof.images.items()
    }


def _root(proof: Root) -> Expression:
    """The polynomial rises through this zero, which settles the sign of a square root."""
    ring = Ring([SPARE, *variables_of(proof.polynomial)], Budget(float("inf")))
    powers = ring.coefficients(ring.of(proof.polynomial), SPARE)
    if len(powers) == 3:
        c, b, a = powers
        slope, radicand, curve = (expression(ring.plain(x)) for x in (b, b * b - 4 * a * c, a))
        return (sympy.sqrt(radicand) - slope) / (2 * curve)
    t = sympy.Dummy("t")
    poly = sympy.Add(*(expression(ring.plain(c)) * t**k for k, c in enumerate(powers) if c))
    return root(sympy.Lambda(t, poly))


def _share(inner: Model, order: list[int], ratio: Ratio) -> Expression:
    """A ratio of sums of probabilities. A fork that `inner` never reaches is put at 1/2."""
    places: list[list[Variable]] = [variables_of(side) for side in ratio]
    top, bottom = ([t for j in side for t in inner.equations[order[int(j)]]] for side in places)
    if not bottom:
        return sympy.Rational(1, 2)
    ring = Ring(inner.parameters, Budget(_OPERATIONS))
    with contextlib.suppress(OutOfBudget):
        sides = ring.cancel(ring.expand(top), ring.expand(bottom))
        if sum(map(len, sides)) <= _MOST_TERMS:
            return expression(Ratio(*map(ring.plain, sides)))
    return branches(top) / branches(bottom)
