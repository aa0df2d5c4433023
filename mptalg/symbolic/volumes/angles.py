"""Exact integrals of products of sines and cosines over any orders and bounds.

With θ = sin²φ, a power of θ and 1−θ with half-integer exponents becomes sin^m φ cos^n φ. The
polynomials in φ, sin φ and cos φ contain their own antiderivatives, so one angle after another
can be integrated up to the next.
"""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

from mptalg.core.constraints import Constraints, Interval
from mptalg.symbolic.arithmetic.budget import Budget
from mptalg.symbolic.arithmetic.polynomials import CALL, Poly, Ring, exact
from mptalg.symbolic.volumes.quantities import Angle, Atom, Root, Size, Sum, enclosure

_ANGLE, _SINE, _COSINE = range(3)


class Axis(NamedTuple):
    """An angle, with its factor of the integrand and its constraints."""

    sines: int
    cosines: int
    span: Interval
    """Of sin²φ."""
    below: frozenset[int]
    """The places of the axes that must be smaller."""


def axes_of(
    factors: Mapping[str, tuple[int, int, Interval]], constraints: Constraints
) -> tuple[Axis, ...]:
    """From the sines, cosines and span of each name, and the orders among the names."""
    place = {name: s for s, name in enumerate(factors)}
    return tuple(
        Axis(*factor, frozenset(place[x] for x in constraints.below.get(name, ())))
        for name, factor in factors.items()
    )


class Angles:
    """Integrals as polynomials in these sizes and in the angles, sines and cosines of `ends`."""

    def __init__(self, ends: set[Fraction], sizes: Sequence[Size], budget: Budget) -> None:
        inner = sorted(ends - {0, 1})
        roots = sorted({*inner, *(1 - x for x in inner)})
        self._atoms: list[Atom] = [*sizes, *map(Angle, [*inner, Fraction(1)]), *map(Root, roots)]
        self.ring = Ring(range(_COSINE + 1 + len(self._atoms)), budget)
        self._integrals: dict[tuple[Axis, ...], Poly] = {}
        self._antiderivatives: dict[tuple[int, int, int], Poly] = {}

    def atom(self, atom: Atom) -> Poly:
        return self.ring[_COSINE + 1 + self._atoms.index(atom)]

    def magnitude(self, total: Poly) -> Sum:
        """The absolute value of a result, in the atoms."""
        found = Sum(
            tuple(
                (c, tuple((self._atoms[int(x) - _COSINE - 1], k) for x, k in powers))
                for c, powers in self.ring.plain(total)
            )
        )
        return found if enclosure(found) > 0 else Sum(tuple((-c, m) for c, m in found.terms))

    def integral(self, axes: tuple[Axis, ...]) -> Poly:
        """Over all angles that obey their orders and spans.

        A sweep goes from the lowest end to the highest. For each set of axes it holds the
        integral over them, given that they are the ones which lie behind it.
        """
        if axes not in self._integrals:
            behind = {frozenset[int](): self.ring.one}
            ends = sorted({end for axis in axes for end in axis.span})
            for span in itertools.pairwise(ends):
                behind = self._sweep(axes, behind, *span)
            self._integrals[axes] = behind[frozenset(range(len(axes)))]
        return self._integrals[axes]

    def _sweep(
        self,
        axes: Sequence[Axis],
        start: Mapping[frozenset[int], Poly],
        low: Fraction,
        high: Fraction,
    ) -> dict[frozenset[int], Poly]:
        ring = self.ring
        here = [s for s, axis in enumerate(axes) if axis.span[0] <= low and high <= axis.span[1]]
        ending = {s for s, axis in enumerate(axes) if axis.span[1] <= high}
        slopes: dict[frozenset[int], Poly] = {}
        reached = {}
        for count in range(len(axes) + 1):
            level, slopes = slopes, {}
            for done in {*level, *(done for done in start if len(done) == count)}:
                ring.budget.spend(CALL * (1 + len(here)))
                primitive = self._antiderivative(level.get(done, ring.zero))
                so_far = start.get(done, ring.zero) + primitive - self._at(primitive, low)
                if ending <= done:
                    reached[done] = self._at(so_far, high)
                for s in here:
                    if s not in done and axes[s].below <= done:
                        factor = ring[_SINE] ** axes[s].sines * ring[_COSINE] ** axes[s].cosines
                        more = done | {s}
                        slopes[more] = slopes.get(more, ring.zero) + ring.times(so_far, factor)
        return reached

    def _at(self, function: Poly, x: Fraction) -> Poly:
        ring = self.ring
        ring.budget.spend(CALL * (len(ring.variables) + len(function)))
        if x == 0:
            values = [ring.zero, ring.zero, ring.one]
        elif x == 1:
            values = [self.atom(Angle(x)), ring.one, ring.zero]
        else:
            values = [self.atom(Angle(x)), self.atom(Root(x)), self.atom(Root(1 - x))]
        return function.compose(*values, *ring.context.gens()[_COSINE + 1 :])

    def _antiderivative(self, function: Poly) -> Poly:
        ring, total = self.ring, self.ring.zero
        for (k, m, n, *constants), c in function.terms():
            coefficient = ring.context.term(c, (0, 0, 0, *constants))
            ring.budget.spend(3 * CALL + len(total))
            total = total + ring.times(coefficient, self._of_monomial(int(k), int(m), int(n)))
        return total

    def _of_monomial(self, k: int, m: int, n: int) -> Poly:
        """∫ φ^k sin^m φ cos^n φ dφ, by parts."""
        if (k, m, n) not in self._antiderivatives:
            angle = self.ring[_ANGLE]
            slope, waves = self._reduced(m, n)
            total = exact(slope) * angle ** (k + 1) / (k + 1) + angle**k * waves
            if k:
                total = total - k * self._antiderivative(angle ** (k - 1) * waves)
            self._antiderivatives[k, m, n] = total
        return self._antiderivatives[k, m, n]

    def _reduced(self, m: int, n: int) -> tuple[Fraction, Poly]:
        """∫ sin^m cos^n dφ as a multiple of φ and a polynomial, by the reduction formulas."""
        ring = self.ring
        ring.budget.spend(3 * CALL * (m + n + 1))
        sine, cosine, waves, share = ring[_SINE], ring[_COSINE], ring.zero, Fraction(1)
        while m > 1:
            waves = waves - exact(share / (m + n)) * sine ** (m - 1) * cosine ** (n + 1)
            share, m = share * (m - 1) / (m + n), m - 2
        if m == 1:
            return Fraction(0), waves - exact(share / (n + 1)) * cosine ** (n + 1)
        while n > 0:
            waves = waves + exact(share / n) * sine * cosine ** (n - 1)
            share, n = share * (n - 1) / n, n - 2
        return share, waves
