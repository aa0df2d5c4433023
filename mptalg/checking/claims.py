"""Claims about models, and the numbers in them. Building one runs no numerics."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any, NamedTuple, TypeAlias

import attrs

from mptalg.analysis import complexity, equivalence
from mptalg.analysis.identification import identify
from mptalg.checking.verdicts import Approximation, propagated, verdict_of
from mptalg.core import limits
from mptalg.core.alignment import alignment
from mptalg.core.evidence import Evidence, Verdict
from mptalg.core.model import Model, Sizes
from mptalg.errors import MptError, UnavailableError, listing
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


class Outcome(NamedTuple):
    verdict: Verdict
    evidence: Evidence
    detail: str = ""


@attrs.frozen
class Complexity:
    measure: str
    model: Model
    sizes: tuple[float, ...]


@attrs.frozen(eq=False)
class Formula:
    rule: Callable[[Sequence[Approximation]], Approximation]
    operands: Sequence[Quantity]


@attrs.frozen(eq=False)
class Comparison:
    left: Quantity
    sign: str
    right: Quantity
    within: Fraction


@attrs.frozen(eq=False)
class Logic:
    word: str
    operands: Sequence[Claim]


@attrs.frozen(eq=False)
class Predicate:
    outcome: Callable[[int], Outcome]
    """For a seed."""


Quantity: TypeAlias = Fraction | float | Complexity | Formula
Claim: TypeAlias = Comparison | Logic | Predicate


def fia(model: Model, n: Sizes) -> Quantity:
    return Complexity("fia", model, model.sizes(n))


def nml(model: Model, n: Sizes) -> Quantity:
    return Complexity("nml", model, model.whole_sizes(n))


def dim(model: Model) -> Quantity:
    return Fraction(complexity.dimension(model))


def arithmetic(operands: Sequence[Quantity], signs: Sequence[str]) -> Quantity:
    """From left to right. Rational operands give an exact number at once."""
    exact = [x for x in operands if isinstance(x, Fraction)]
    if signs[0] == "^" and not (isinstance(operands[1], Fraction) and operands[1].denominator == 1):
        raise MptError("an exponent must be a whole number")
    if any(sign == "/" and x == 0 for sign, x in zip(signs, operands[1:])):
        raise MptError("division by zero")
    if len(exact) < len(operands):
        return Formula(functools.partial(_chained, signs), operands)
    total = exact[0]
    for sign, x in zip(signs, exact[1:]):
        digits = (total.numerator.bit_length() + total.denominator.bit_length()) // _BITS_PER_DIGIT
        limits.DIGITS.check(digits * abs(int(x)) if sign == "^" else digits)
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


def _logarithm(function: Callable[..., float], operands: Sequence[Approximation]) -> Approximation:
    x = [operand.value for operand in operands]
    if min(x) <= 0:
        raise UnavailableError(
            f"a side has no value: `ln` and `lnbeta` need numbers above 0, not {min(x):g}"
        )
    result = function(*x)
    nudged = (function(*x[:k], x[k] * (1 + _NUDGE), *x[k + 1 :]) for k in range(len(x)))
    slopes = ((y - result) / _NUDGE / at for y, at in zip(nudged, x))
    return propagated(result, *zip(slopes, operands))


def ln(x: Quantity) -> Quantity:
    return Formula(functools.partial(_logarithm, math.log), [x])


def lnbeta(x: Quantity, y: Quantity) -> Quantity:
    return Formula(functools.partial(_logarithm, ln_beta), [x, y])


def compare(left: Quantity, sign: str, right: Quantity, within: Fraction | None) -> Claim:
    if within is not None and within < 0:
        raise MptError("a tolerance cannot be negative")
    return Comparison(left, sign, right, within or Fraction(0))


def logic(word: str, operands: Sequence[Claim]) -> Claim:
    return Logic(word, operands)


def identified(model: Model) -> Claim:
    def outcome(_: int) -> Outcome:
        found = identify(model)
        return Outcome(found.verdict, found.evidence, found.summary())

    return Predicate(outcome)


def shared_names(first: Model, second: Model) -> list[str]:
    parameters = set(first.written_parameters).intersection(second.written_parameters)
    return sorted(parameters.union(set(first.labels).intersection(second.labels)))


def disjoint(first: Model, second: Model) -> Claim:
    shared = shared_names(first, second)
    detail = f"both have {listing(shared)}" if shared else ""
    return Predicate(lambda _: Outcome(verdict_of(not shared), Evidence.PROVED, detail))


def _relation(
    test: Callable[[Model, Model, int], equivalence.Answer], first: Model, second: Model
) -> Claim:
    alignment(first, second)

    def outcome(seed: int) -> Outcome:
        answer = test(first, second, seed)
        return Outcome(answer.verdict, answer.evidence, str(answer.witness or answer.cause))

    return Predicate(outcome)


def nested(first: Model, second: Model) -> Claim:
    return _relation(equivalence.nested, first, second)


def equivalent(first: Model, second: Model) -> Claim:
    return _relation(equivalence.equivalent, first, second)
