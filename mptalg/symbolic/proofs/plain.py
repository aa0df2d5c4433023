"""Polynomials as plain data, in which searches hand over their results."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from fractions import Fraction
from typing import Any, NamedTuple, TypeAlias

from mptalg.core.constraints import UNIT, Operand
from mptalg.core.model import Model

Variable: TypeAlias = str | int
"""A parameter by its name, or a category's probability by its place in `model.cells`."""
Monomial: TypeAlias = tuple[tuple[Variable, int], ...]
PlainPoly: TypeAlias = tuple[tuple[Fraction, Monomial], ...]
"""A sum of coefficients times powers."""


class Ratio(NamedTuple):
    numerator: PlainPoly
    denominator: PlainPoly


def constant(value: Fraction | int) -> PlainPoly:
    return ((Fraction(value), ()),) if value else ()


def variable(name: Variable) -> PlainPoly:
    return ((Fraction(1), ((name, 1),)),)


def variables_of(*formulas: PlainPoly) -> list[Variable]:
    return list(dict.fromkeys(x for f in formulas for _, powers in f for x, _ in powers))


def value_at(formula: PlainPoly, point: Mapping[Any, Fraction | int]) -> Fraction:
    return sum(
        (c * math.prod(point[x] ** k for x, k in powers) for c, powers in formula), Fraction()
    )


def facets(model: Model) -> list[tuple[Operand, Operand]]:
    """The pairs low ≤ high that define the model's region."""
    return [*_ends(model, model.parameters), *model.constraints.order]


def facets_on(model: Model, names: Collection[Any]) -> list[tuple[Operand, Operand]]:
    """Those that hold among these names, also by way of others: a ≤ c, where a ≤ b ≤ c."""
    own = [x for x in model.parameters if x in names]
    return [*_ends(model, own), *model.constraints.on(names).order]


def _ends(model: Model, names: Collection[str]) -> list[tuple[Operand, Operand]]:
    ranges = [(x, model.constraints.ranges.get(x, UNIT)) for x in names]
    return [pair for x, (low, high) in ranges for pair in ((low, x), (x, high))]
