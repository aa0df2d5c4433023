"""The numbers that closed forms are made of. `fia` takes their logarithm, `explain` prints them."""

from __future__ import annotations

import math
from collections.abc import Iterable
from fractions import Fraction
from typing import Any, TypeAlias

import attrs
import flint

HALF = Fraction(1, 2)
# A sum may cancel, so its bits are doubled from the first number until the second are certain.
_FIRST_BITS, _GOOD_BITS = 128, 60


class UnknownSize(float):
    """The sum of the unknown sizes of the trees in these places, each of which counts as 1.

    It passes through the rules for designs like any size, and remembers what they add up.
    """

    trees: tuple[int, ...]

    def __new__(cls, trees: tuple[int, ...]) -> UnknownSize:
        size = super().__new__(cls, len(trees))
        size.trees = trees
        return size

    def __add__(self, other: float) -> UnknownSize:
        """The other is an unknown size too, or the 0 with which a sum starts."""
        return UnknownSize(self.trees + other.trees) if isinstance(other, UnknownSize) else self

    __radd__ = __add__


@attrs.frozen(eq=False)
class Size:
    size: float


@attrs.frozen
class Gamma:
    """Γ(x). Γ(1/2) is √π."""

    x: Fraction


@attrs.frozen
class Angle:
    """arcsin √x."""

    x: Fraction


@attrs.frozen
class Arc:
    """2 arcsin √high − 2 arcsin √low: the Fisher length of these probabilities of one trial."""

    low: Fraction
    high: Fraction


@attrs.frozen
class Root:
    x: Fraction


Atom: TypeAlias = Size | Angle | Arc | Root


@attrs.frozen
class Sum:
    """A polynomial in atoms."""

    terms: tuple[tuple[Fraction, tuple[tuple[Atom, int], ...]], ...]


Base: TypeAlias = Fraction | Size | Gamma | Arc | Sum
Powers: TypeAlias = list[tuple[Base, Fraction | int]]
"""A product of powers of positive numbers."""


def beta(a: Fraction, b: Fraction) -> Powers:
    return [(Gamma(a), 1), (Gamma(b), 1), (Gamma(a + b), -1)]


def multinomial(categories: int, size: float) -> Powers:
    """The Fisher volume of all distributions over so many categories."""
    return [
        (Gamma(HALF), categories),
        (Gamma(HALF * categories), -1),
        (Size(size), HALF * (categories - 1)),
    ]


def ln(powers: Iterable[tuple[Base, Fraction | int]]) -> float:
    return math.fsum(float(k) * _ln(base) for base, k in powers if k)


def _ln(base: Base) -> float:
    match base:
        case Size(size):
            return math.log(size)
        case Gamma(x):
            return math.lgamma(x)
        case Arc(low, high):
            whole = high - low == 1
            return math.log(math.pi) if whole else _ln(Sum(((Fraction(1), ((base, 1),)),)))
        case Sum():
            return float(enclosure(base).log())
    return math.log(base.numerator) - math.log(base.denominator)


def enclosure(total: Sum) -> Any:
    """A narrow `flint.arb` around a sum that is not 0."""

    def number(x: Fraction) -> Any:
        return flint.arb(x.numerator) / x.denominator

    def value(atom: Atom) -> Any:
        if isinstance(atom, Size):
            return flint.arb(float(atom.size))
        if isinstance(atom, Arc):
            return 2 * (value(Angle(atom.high)) - value(Angle(atom.low)))
        root = number(atom.x).sqrt()
        return root if isinstance(atom, Root) else flint.arb.atan2(root, number(1 - atom.x).sqrt())

    bits, atoms = _FIRST_BITS, {x for _, monomial in total.terms for x, _ in monomial}
    while True:
        with flint.ctx.workprec(bits):
            values = {x: value(x) for x in atoms}
            terms = (number(c) * math.prod(values[x] ** k for x, k in m) for c, m in total.terms)
            found = sum(terms, flint.arb(0))
        if found.rel_accuracy_bits() >= _GOOD_BITS:
            return found
        bits *= 2
