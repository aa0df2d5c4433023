"""Polynomials as plain data, in which searches hand over their results."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from typing import Any, NamedTuple, TypeAlias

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


def as_sympy(formula: Formula, name: Callable[[Variable], str] = str) -> Any:
    """Built from its parts, so that no name passes through SymPy's parser."""
    import sympy

    return sympy.Add(
        *(
            sympy.Mul(sympy.Rational(c), *(sympy.Symbol(name(x)) ** k for x, k in powers))
            for c, powers in formula
        )
    )
