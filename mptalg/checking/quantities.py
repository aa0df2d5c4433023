"""The numbers in claims. Exact ones are computed at once, and the others only when judged."""

from __future__ import annotations

import functools
import math
import operator
import sys
from collections.abc import Callable, Hashable, Sequence
from fractions import Fraction
from typing import Any, TypeAlias, cast

import attrs

from mptalg.checking.verdicts import SIGMAS, Approximation, NoValue, propagated
from mptalg.core import limits
from mptalg.core.model import Model, Sizes
from mptalg.errors import MptError
from mptalg.numeric.fia.volume import ln_beta

_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "^": operator.pow,
}
# The derivatives by both operands. An exponent is exact, so it needs none.
_SLOPES: dict[str, Callable[[float, float], tuple[float, float]]] = {
    "+": lambda a, b: (1, 1),
    "-": lambda a, b: (1, -1),
    "*": lambda a, b: (b, a),
    "/": lambda a, b: (1 / b, -a / b / b),
    "^": lambda a, b: (b * a ** (b - 1) if b else 0, 0),
}
# A relative step for derivatives. They only carry errors, so a few digits are enough.
_NUDGE = 1e-6
# A decimal digit has 3.3 bits, so this counts a little too few.
_BITS_PER_DIGIT = 4


@attrs.frozen
class Complexity:
    measure: str
    model: Model
    sizes: tuple[float, ...]


@attrs.frozen
class Root:
    """The x with x·|x| = `square`. Products and comparisons of such numbers stay exact."""

    square: Fraction

    def __float__(self) -> float:
        return math.copysign(math.sqrt(abs(self.square)), self.square)


@attrs.frozen(eq=False)
class Formula:
    rule: Callable[[Sequence[Approximation]], Approximation]
    operands: Sequence[Quantity]


Quantity: TypeAlias = Fraction | float | Root | Complexity | Formula


def fia(model: Model, n: Sizes) -> Quantity:
    return Complexity("fia", model, model.sizes(n))


def nml(model: Model, n: Sequence[Fraction]) -> Quantity:
    # The full check of a usual size would take longer than to look up the value.
    if len(n) == 1 and n[0].denominator == 1 and 0 <= n[0].numerator <= limits.SAMPLE_SIZE.most:
        return Complexity("nml", model, (n[0].numerator,) * len(model.trees))
    return Complexity("nml", model, model.whole_sizes(cast(Sizes, n)))


def signed_square(x: Fraction | Root) -> Fraction:
    return x.square if isinstance(x, Root) else x * abs(x)


def _root(square: Fraction) -> Fraction | Root:
    size = Fraction(math.isqrt(abs(square.numerator)), math.isqrt(square.denominator))
    if size * size != abs(square):
        return Root(square)
    return -size if square < 0 else size


def arithmetic(operands: Sequence[Quantity], signs: Sequence[str]) -> Quantity:
    """From left to right."""
    if signs[0] == "^" and not (isinstance(operands[1], Fraction) and operands[1].denominator == 1):
        raise MptError("an exponent must be a whole number")
    if any(sign == "/" and x == 0 for sign, x in zip(signs, operands[1:])):
        raise MptError("division by zero")
    exact = [x for x in operands if isinstance(x, Fraction | Root)]
    rational = [x for x in exact if isinstance(x, Fraction)]
    if len(rational) == len(operands):
        return _rational(rational, signs)
    if len(exact) < len(operands) or signs[0] in "+-":
        return Formula(functools.partial(_chained, signs), operands)
    others = rational if signs[0] == "^" else map(signed_square, exact[1:])
    return _root(_rational([signed_square(exact[0]), *others], signs))


def _rational(operands: Sequence[Fraction], signs: Sequence[str]) -> Fraction:
    total = operands[0]
    for sign, x in zip(signs, operands[1:]):
        bits = abs(total.numerator * total.denominator).bit_length() - 1
        limits.DIGITS.check((bits * abs(int(x)) if sign == "^" else bits) // _BITS_PER_DIGIT)
        if sign == "^" and x < 0 and total == 0:
            raise MptError("division by zero")
        total = _OPERATORS[sign](total, x)
    return total


def _chained(signs: Sequence[str], operands: Sequence[Approximation]) -> Approximation:
    total, *others = operands
    for sign, other in zip(signs, others):
        a, b = total.value, other.value
        total = propagated(_OPERATORS[sign](a, b), *zip(_SLOPES[sign](a, b), (total, other)))
    return total


def _of_positive(
    name: str, function: Callable[..., float], operands: Sequence[Approximation]
) -> Approximation:
    x = [operand.value for operand in operands]
    if min(x) <= 0:
        raise NoValue(f"a side has no value: `{name}` needs numbers above 0, not {min(x):g}")
    result = function(*x)
    nudged = (function(*x[:k], x[k] * (1 + _NUDGE), *x[k + 1 :]) for k in range(len(x)))
    slopes = ((y - result) / _NUDGE / at for y, at in zip(nudged, x))
    return propagated(result, *zip(slopes, operands))


def ln(x: Quantity) -> Quantity:
    if isinstance(x, Fraction) and x > 0 and not sys.float_info.min < x < sys.float_info.max:
        return math.log(x.numerator) - math.log(x.denominator)
    return Formula(functools.partial(_of_positive, "ln", math.log), [x])


def lnbeta(x: Quantity, y: Quantity) -> Quantity:
    return Formula(functools.partial(_of_positive, "lnbeta", ln_beta), [x, y])


def sqrt(x: Quantity) -> Quantity:
    if not isinstance(x, Fraction):
        return Formula(_square_root, [x])
    if x < 0:
        raise MptError("a negative number has no square root")
    return _root(x)


def _square_root(operands: Sequence[Approximation]) -> Approximation:
    (x,) = operands
    noise = SIGMAS * x.error
    if x.value < -noise - x.rounding:
        raise NoValue(f"a side has no value: `sqrt` needs a number from 0 up, not {x.value:g}")
    root = math.sqrt(max(x.value, 0))
    if x.value > noise + x.rounding:
        return propagated(root, (1 / (2 * root), x))
    # At 0 the slope is infinite, but two roots differ by at most the root of their squares' gap.
    errors: dict[Hashable, float] = {object(): math.sqrt(noise) / SIGMAS} if noise else {}
    return Approximation(root, errors, math.sqrt(x.rounding))


def exp(x: Quantity) -> Quantity:
    def rule(operands: Sequence[Approximation]) -> Approximation:
        value = math.exp(operands[0].value)
        return propagated(value, (value, operands[0]))

    return Formula(rule, [x])


def product(factors: Sequence[Quantity]) -> Quantity:
    return arithmetic([Fraction(1), *factors], ["*"] * len(factors)) if factors else Fraction(1)


def extreme(pick: Callable[..., Any], operands: Sequence[Quantity]) -> Quantity:
    """`pick` is `min` or `max`."""
    if not operands:
        raise MptError(f"an empty list has no `{pick.__name__}`")
    exact = [x for x in operands if isinstance(x, Fraction | Root)]
    if len(exact) == len(operands):
        return _root(pick(map(signed_square, exact)))

    def rule(values: Sequence[Approximation]) -> Approximation:
        best = pick(values, key=lambda x: x.value)
        # Any value within the error of the extreme may be the true one.
        rivals = (x for x in values if abs(x.value - best.value) <= SIGMAS * (x.error + best.error))
        errors = max(rivals, key=lambda x: x.error).errors
        return Approximation(best.value, errors, max(x.rounding for x in values))

    return Formula(rule, operands)


def binomial(total: int, chosen: int) -> Fraction:
    if total < 0:
        raise MptError(f"`binomial` needs a total from 0 up, not {total}")
    if not 0 <= chosen <= total:
        return Fraction(0)
    fewer = min(chosen, total - chosen)
    # The coefficient is at least (total/fewer)^fewer.
    limits.DIGITS.check(fewer * ((total // max(fewer, 1)).bit_length() - 1) // _BITS_PER_DIGIT)
    return Fraction(math.comb(total, chosen))
