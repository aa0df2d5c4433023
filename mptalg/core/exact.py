"""Probabilities, Jacobian and Fisher information in rational arithmetic."""

from __future__ import annotations

import itertools
import math
import numbers
from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import TypeAlias

from mptalg.core import polynomial
from mptalg.core.formula import Formula
from mptalg.core.model import Model, Sizes, by_name
from mptalg.core.polynomial import Polynomial
from mptalg.errors import MptError, listing, plural, suggestion

Point: TypeAlias = Mapping[str, float | Fraction] | Iterable[float | Fraction]
"""Parameter values by name, or in the order of `model.parameters`."""
Matrix: TypeAlias = list[list[Fraction]]

# Values typed or computed as floats may miss a tie or a bound by this much.
_ROUNDING = 1e-9


def point_of(model: Model, values: Point) -> dict[str, Fraction]:
    """A value for each free parameter, checked against the model's constraints."""
    values = by_name(values)
    if not isinstance(values, Mapping):
        listed = list(values)
        if len(listed) != len(model.parameters):
            raise MptError(
                f"{plural(len(listed), 'value')} for the parameters {listing(model.parameters)}"
            )
        values = dict(zip(model.parameters, listed))
    point: dict[str, Fraction] = {}
    formulas: dict[str, tuple[Formula, Fraction]] = {}
    for name, value in values.items():
        if name not in model.known_parameters:
            raise MptError(
                f"the model has no parameter `{name}`",
                help=suggestion(name, model.known_parameters, "parameters"),
            )
        if not isinstance(value, numbers.Real) or not 0 <= float(value) <= 1:
            raise MptError(f"`{name}` must be a number between 0 and 1, not {value}")
        exact = value if isinstance(value, Fraction) else Fraction(float(value))
        meaning = model.constraints.meaning(name)
        if isinstance(meaning, Formula):
            formulas[name] = meaning, exact
            continue
        settled = point.setdefault(meaning, exact) if isinstance(meaning, str) else meaning
        if abs(settled - exact) > _ROUNDING:
            raise MptError(f"`{name}` is tied or fixed to {float(settled)}, not {float(value)}")
    if missing := [name for name in model.parameters if name not in point]:
        raise MptError(f"no value is given for {listing(missing)}")
    for name, (formula, given) in formulas.items():
        if abs((result := polynomial.value_at(formula.terms, point)) - given) > _ROUNDING:
            raise MptError(f"its formula makes `{name}` {float(result)}, not {float(given)}")
    for left, right in model.constraints.inequalities():
        low, high = (point[x] if isinstance(x, str) else x for x in (left, right))
        if low > high + _ROUNDING:
            raise MptError(f"these values break the constraint `{left} < {right}`")
    return point


def probabilities(model: Model, values: Point) -> list[Fraction]:
    point = point_of(model, values)
    return [Fraction(polynomial.value_at(equation, point)) for equation in model.equations]


def jacobian(model: Model, values: Point) -> Matrix:
    """∂p_j/∂θ_s, with a row for each category."""
    point, zero = point_of(model, values), Fraction(0)
    gradients = (gradient(equation, point) for equation in model.equations)
    return [[slopes.get(name, zero) for name in model.parameters] for slopes in gradients]


def fisher(model: Model, values: Point, n: Sizes = 1) -> Matrix:
    """I_rs = Σ_j N_j (∂p_j/∂θ_r)(∂p_j/∂θ_s) / p_j, where N_j is the size of j's tree."""
    point = point_of(model, values)
    size = dict(zip(model.layout, map(Fraction, model.sizes(n))))
    column = {name: s for s, name in enumerate(model.parameters)}
    information = [[Fraction(0)] * len(column) for _ in column]
    for (tree, label), equation in zip(model.cells, model.equations):
        if not equation or not size[tree]:
            continue
        p, slopes, below = _in_whole_numbers(equation, point)
        if not p:
            raise MptError(
                f"the Fisher information is undefined here: `{tree}.{label}` has probability 0",
                help="choose values strictly between 0 and 1",
            )
        weight, below = size[tree].numerator, size[tree].denominator * below * p
        for (r, first), (s, second) in itertools.combinations_with_replacement(slopes.items(), 2):
            i, j = column[r], column[s]
            share = Fraction(weight * first * second, below)
            information[i][j] = information[j][i] = information[i][j] + share
    return information


def gradient(equation: Polynomial, point: Mapping[str, Fraction]) -> dict[str, Fraction]:
    _, slopes, below = _in_whole_numbers(equation, point)
    return {name: Fraction(slope, below) for name, slope in slopes.items()}


def _in_whole_numbers(
    equation: Polynomial, point: Mapping[str, Fraction]
) -> tuple[int, dict[str, int], int]:
    """The value, the derivatives and their common denominator, as fractions are slow to reduce."""
    denominators = [
        c.denominator * math.prod(point[name].denominator ** (a + b) for name, a, b in factors)
        for c, factors in equation
    ]
    common, value, slopes = math.lcm(*denominators), 0, dict[str, int]()
    for (c, factors), denominator in zip(equation, denominators):
        scale = c.numerator * (common // denominator)
        sides = [
            (point[x].numerator, point[x].denominator - point[x].numerator) for x, _, _ in factors
        ]
        values = [yes**a * no**b for (yes, no), (_, a, b) in zip(sides, factors)]
        whole = scale * math.prod(values)
        value += whole
        for i, ((yes, no), (name, a, b)) in enumerate(zip(sides, factors)):
            slope = a * yes ** max(a - 1, 0) * no**b - b * yes**a * no ** max(b - 1, 0)
            others = (
                whole // values[i] if values[i] else scale * math.prod(values[:i] + values[i + 1 :])
            )
            slopes[name] = slopes.get(name, 0) + others * slope * (yes + no)
    return value, slopes, common
