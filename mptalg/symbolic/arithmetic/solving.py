"""The solutions of polynomial equations, as rational functions of the other variables.

Equations are factored, and each factor is a case of its own. An unknown that occurs linearly is
solved for; otherwise Euclid's algorithm lowers its degree. One unknown may remain as a root.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from mptalg.symbolic.arithmetic.polynomials import CALL, Poly, PolyRatio, Ring
from mptalg.symbolic.proofs.plain import Variable


class Solution(NamedTuple):
    """Not yet checked: clearing denominators can let in false ones."""

    images: Mapping[Variable, PolyRatio]
    """Of every unknown. One that is not solved for stands for itself."""
    unsolved: tuple[Variable, ...]
    conditions: tuple[Poly, ...]
    """Irreducible equations that remain, each linear in none of its unknowns."""


class _Factor(NamedTuple):
    poly: Poly
    degrees: dict[Variable, int]
    """Of the unknowns."""


class Solver:
    def __init__(self, ring: Ring, unknowns: Sequence[Variable]) -> None:
        self.ring, self.unknowns = ring, dict.fromkeys(unknowns)

    def solutions(self, equations: Sequence[Poly]) -> Iterator[Solution]:
        # A stack of its own, as a model can have more parameters than Python has frames.
        pending = [(list(equations), list[list[_Factor]](), list[tuple[Variable, PolyRatio]]())]
        while pending:
            fresh, system, steps = pending.pop()
            system = system + [self._factors(poly) for poly in fresh if poly]
            if not all(system):
                continue
            self.ring.budget.spend(CALL * (1 + len(system)))
            cases = self._cases(system, steps)
            if cases:
                pending += reversed(cases)
            elif solution := self._solution(system, steps):
                yield solution

    def _factors(self, poly: Poly) -> list[_Factor]:
        """Those with an unknown. The others are not 0 at almost every point."""
        degrees = self._degrees(poly)
        if not degrees:
            return []
        if (
            len(degrees) == sum(degrees.values()) == 1
            and len(poly) <= 2
            and poly.total_degree() == 1
        ):
            return [_Factor(poly, degrees)]
        factors = (_Factor(f, self._degrees(f)) for f, _ in self.ring.factor(poly)[1])
        return sorted((f for f in factors if f.degrees), key=lambda f: -len(f.poly))

    def _degrees(self, poly: Poly) -> dict[Variable, int]:
        return {x: k for x, k in self.ring.degrees(poly).items() if x in self.unknowns}

    def _cases(
        self, system: list[list[_Factor]], steps: list[tuple[Variable, PolyRatio]]
    ) -> list[tuple[list[Poly], list[list[_Factor]], list[tuple[Variable, PolyRatio]]]]:
        """Simpler systems that together have the same solutions; none if this one is final."""
        ring = self.ring

        def cost(factors: list[_Factor]) -> tuple[int, int, int, int]:
            degree = max(min(f.degrees.values()) for f in factors)
            unknowns = max(len(f.degrees) for f in factors)
            return degree, unknowns, len(factors), sum(len(f.poly) for f in factors)

        for factors in sorted(system, key=cost):
            others = [other for other in system if other is not factors]
            if len(factors) > 1:
                return [([], [[factor], *others], steps) for factor in factors]
            poly, degrees = factors[0]
            for name in sorted(degrees, key=lambda x: (degrees[x], -len(ring.derivative(poly, x)))):
                *lower, leading = ring.coefficients(poly, name)
                whole = [
                    (other, ring.product(f.poly for f in other if name in f.degrees))
                    for other in others
                ]
                kept = [
                    other for other, part in whole if ring.degrees(part).get(name, 0) < len(lower)
                ]
                changed = [
                    ring.product(
                        [
                            ring.remainder(part, poly, name),
                            *(f.poly for f in other if name not in f.degrees),
                        ]
                    )
                    for other, part in whole
                    if ring.degrees(part).get(name, 0) >= len(lower)
                ]
                if len(lower) == 1:
                    main = changed, kept, [*steps, (name, (-lower[0], leading))]
                elif changed:
                    main = changed, [factors, *kept], steps
                else:
                    continue
                if not self._degrees(leading):
                    return [main]
                return [main, ([leading, poly - leading * ring[name] ** len(lower)], others, steps)]
        return []

    def _solution(
        self, system: list[list[_Factor]], steps: list[tuple[Variable, PolyRatio]]
    ) -> Solution | None:
        ring = self.ring
        images: dict[Variable, PolyRatio] = {}
        for name, ratio in reversed(steps):
            if not (value := ring.ratio_at(ratio, images)):
                return None
            images[name] = value
        unsolved = tuple(x for x in self.unknowns if x not in images)
        images |= {x: (ring[x], ring.one) for x in unsolved}
        return Solution(images, unsolved, tuple(factors[0].poly for factors in system))
