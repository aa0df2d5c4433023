"""Polynomials as plain data, in which searches hand over their results."""

from __future__ import annotations

import math
from collections.abc import Mapping
from fractions import Fraction
from typing import Any, NamedTuple, TypeAlias

from mptalg.core.constraints import UNIT, Operand
from mptalg.core.model import Model

Variable: TypeAlias = str | int
"""A parameter by its name, or a category's probability by its place in `model.cells`."""
Monomial: TypeAlias = tuple[tuple[Variable, int], ...]
Formula: TypeAlias = tuple[tuple[Fraction, Monomial], ...]
"""A sum of coefficients times powers."""


class Ratio(NamedTuple):
    numerator: Formula
    denominator: Formula


def constant(value: Fraction | int) -> Formula:
    return ((Fraction(value), ()),) if value else ()


def variable(name: Variable) -> Formula:
    return ((Fraction(1), ((name, 1),)),)


def variables_of(*formulas: Formula) -> list[Variable]:
    return list(dict.fromkeys(x for f in formulas for _, powers in f for x, _ in powers))


def value_at(formula: Formula, point: Mapping[Any, Fraction | int]) -> Fraction:
    return sum(
        (c * math.prod(point[x] ** k for x, k in powers) for c, powers in formula), Fraction()
    )


def facets(model: Model) -> list[tuple[Operand, Operand]]:
    """The pairs low ≤ high that define the model's region."""
    ranges = [(x, model.constraints.ranges.get(x, UNIT)) for x in model.parameters]
    ends: list[tuple[Operand, Operand]] = [
        pair for x, (low, high) in ranges for pair in ((low, x), (x, high))
    ]
    return [*ends, *model.constraints.order]
