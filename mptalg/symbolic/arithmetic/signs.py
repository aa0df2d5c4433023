"""Proofs that a polynomial is never negative on the cube, under orders and bounds.

Each factor is written in the basis (x − L)^k (U − x)^(d − k) of one variable, where L and U are
numbers or its neighbours in the order. The coefficients are polynomials in fewer variables, and
are treated alike. Where one of them is negative, the interval is halved.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

from mptalg.core.constraints import UNIT, Constraints, Operand
from mptalg.symbolic.arithmetic import points
from mptalg.symbolic.arithmetic.polynomials import CALL, Poly, Ring, exact, fraction
from mptalg.symbolic.proofs.certificates import (
    Assumed,
    Cases,
    Gap,
    Positive,
    PositiveRatio,
    Quotient,
    Square,
    Sum,
)

# Halving shrinks the error of the coefficients fourfold. Past this, a zero inside is the cause.
_MOST_HALVINGS = 5
# Points at which a polynomial is tried first: a few in the middle, and more near the faces.
_INNER_POINTS, _OUTER_POINTS = 2, 10
# Variables to try in turn, and pairs of ends for each.
_MOST_ATTEMPTS = 3


class End(NamedTuple):
    value: Poly
    distance: Positive
    """Of the variable from this end."""


class Signs:
    """Proves signs on one region. A None says that no proof was found."""

    def __init__(self, ring: Ring, region: Constraints) -> None:
        self.ring, self.region = ring, region

    @cached_property
    def samples(self) -> list[list[Poly]]:
        """Inner points, as arguments for a polynomial."""
        names = [x for x in self.ring.variables if isinstance(x, str)]
        found = points.some(names, self.region, points.GENERAL, _INNER_POINTS)
        found += points.some(names, self.region, points.NEAR_ENDS, _OUTER_POINTS)
        return [self.ring.arguments(point) for point in found]

    def positive(self, poly: Poly, assumed: Sequence[Poly] = ()) -> Positive | None:
        """That it is at least 0 wherever the assumed ones are."""
        sign, proof = self.signed(poly, assumed) or (-1, None)
        return proof if sign >= 0 else None

    def ratio(self, top: Poly, bottom: Poly, assumed: Sequence[Poly] = ()) -> PositiveRatio | None:
        top, bottom = self.ring.cancel(top, bottom)
        above = self.signed(top, assumed)
        below = above and self.signed(bottom, assumed)
        return (above[1], below[1]) if above and below and above[0] * below[0] >= 0 else None

    def signed(self, poly: Poly, assumed: Sequence[Poly] = ()) -> tuple[int, Positive] | None:
        """The sign that it keeps, and the proof for its absolute value."""
        scalar, factors = self.ring.factor(poly)
        if not scalar:
            return 0, Sum(())
        parts: list[Positive] = []
        for factor, power in factors:
            parts += [Square(self.ring.plain(factor))] * (power // 2) if power > 1 else []
            if power % 2:
                if not (found := self._factor(factor, assumed)):
                    return None
                scalar *= found[0]
                parts.append(found[1])
        return (1 if scalar > 0 else -1), Sum(((abs(scalar), tuple(parts)),))

    def on_box(self, poly: Poly, ends: Mapping[str, tuple[End, End]]) -> Positive:
        """Its Bernstein form on a box. The checker rejects it if a coefficient is negative."""
        if not (degrees := self.ring.degrees(poly)):
            return Sum(((self.ring.value(poly, {}), ()),) if poly else ())
        low, high = ends[name := str(next(iter(degrees)))]
        basis = self._bernstein(poly, name, low.value, high.value)
        scale = (high.value - low.value) ** degrees[name]
        return _combined([self.on_box(c / scale, ends) for c in basis], low, high)

    def _factor(self, factor: Poly, assumed: Sequence[Poly]) -> tuple[Fraction, Positive] | None:
        """An irreducible polynomial as a number times one that is never negative."""
        for depth, known in enumerate(assumed):
            scale = factor.leading_coefficient() / known.leading_coefficient()
            if factor == known * scale:
                return fraction(scale), Assumed(depth)
        self.ring.budget.spend(len(self.samples) * (CALL + 10 * len(factor)))
        signs = {value > 0 for sample in self.samples if (value := factor(*sample))}
        if len(signs) != 1:
            return _beyond_assumed(factor, assumed)
        sign = 1 if signs.pop() else -1
        poly, degrees = factor * sign, self.ring.degrees(factor)
        ends = {x: self._ends(str(x), [str(y) for y in degrees]) for x in degrees}
        # With one pair of ends and degree 1, the two coefficients lose nothing.
        best = sorted(degrees, key=lambda x: (len(ends[x]), degrees[x]))
        attempts = ((str(x), pair) for x in best for pair in ends[x])
        lossless = len(ends[best[0]]) == degrees[best[0]] == 1
        for x, (low, high) in itertools.islice(attempts, 1 if lossless else _MOST_ATTEMPTS):
            halvings = _MOST_HALVINGS if degrees[x] > 1 else 0
            if proof := self._between(poly, x, low, high, assumed, halvings):
                return Fraction(sign), proof
        return None

    def _ends(self, name: str, present: Sequence[str]) -> list[tuple[End, End]]:
        """The nearest of the present variables on each side, or else the bound."""
        ring, ranges = self.ring, self.region.ranges
        order = self.region.on(set(present)).order if name in self.region.below else ()
        sides: list[list[Operand]] = []
        for side, near in enumerate(
            ([x for x, y in order if y == name], [y for x, y in order if x == name])
        ):
            bound = ranges.get(name, UNIT)[side]
            sides.append([*near, *([] if any(ranges[x][side] == bound for x in near) else [bound])])
        return [
            (End(ring.operand(low), Gap(low, name)), End(ring.operand(high), Gap(name, high)))
            for low, high in itertools.product(*sides)
        ]

    def _between(
        self, poly: Poly, name: str, low: End, high: End, assumed: Sequence[Poly], halvings: int
    ) -> Positive | None:
        basis = self._bernstein(poly, name, low.value, high.value)
        degree, width = len(basis) - 1, high.value - low.value
        proofs: dict[int, Positive] = {}
        for k in dict.fromkeys([0, degree, *range(1, degree)]):
            scale = width**degree if width.is_constant() else self.ring.one
            if not (proof := self.positive(basis[k] / scale, assumed)):
                # The first and the last are values of the polynomial, which halving cannot mend.
                if k in (0, degree) or not halvings:
                    return None
                return self._halved(poly, name, low, high, assumed, halvings - 1)
            proofs[k] = proof
        one, total = Fraction(1), _combined([proofs[k] for k in range(degree + 1)], low, high)
        if width.is_constant():
            return total
        length = Sum(((one, (low.distance,)), (one, (high.distance,))))
        return Quotient(total, Sum(((one, (length,) * degree),)))

    def _halved(
        self, poly: Poly, name: str, low: End, high: End, assumed: Sequence[Poly], halvings: int
    ) -> Positive | None:
        middle = End((low.value + high.value) / 2, Assumed(len(assumed)))
        by = self.ring[name] - middle.value
        above = self._between(poly, name, middle, high, [*assumed, by], halvings)
        below = above and self._between(poly, name, low, middle, [*assumed, -by], halvings)
        return Cases(self.ring.plain(by), above, below) if above and below else None

    def _bernstein(self, poly: Poly, name: str, low: Poly, high: Poly) -> list[Poly]:
        """The c_k in (high − low)^d poly = Σ c_k (x − low)^k (high − x)^(d − k)."""
        ring = self.ring
        shifted = ring.substitute(poly, name, low + (high - low) * ring[name], ring.one)
        powers = ring.coefficients(shifted, name)
        degree = len(powers) - 1
        ring.budget.spend(degree * (degree * CALL + len(shifted)))
        return [
            sum((powers[i] * exact(math.comb(degree - i, k - i)) for i in range(k + 1)), ring.zero)
            for k in range(degree + 1)
        ]


def _beyond_assumed(factor: Poly, assumed: Sequence[Poly]) -> tuple[Fraction, Positive] | None:
    """A multiple of an assumed polynomial plus a positive number: x ≥ 3/4 gives x ≥ 1/4."""
    for depth, known in enumerate(assumed):
        scale = factor.leading_coefficient() / known.leading_coefficient()
        rest = factor / scale - known
        if rest.is_constant() and (room := fraction(rest.leading_coefficient())) > 0:
            return fraction(scale), Sum(((Fraction(1), (Assumed(depth),)), (room, ())))
    return None


def _combined(coefficients: Sequence[Positive], low: End, high: End) -> Sum:
    degree = len(coefficients) - 1
    return Sum(
        tuple(
            (Fraction(1), (proof, *[low.distance] * k, *[high.distance] * (degree - k)))
            for k, proof in enumerate(coefficients)
            if proof != Sum(())
        )
    )
