"""Elimination of parameters from the equations p_j(θ) = P_j, after Ritt and Wu.

The polynomials in θ and P that are 0 on the model form a prime ideal, and one random point of the
model tells which belong to it. So of each new polynomial a single factor is kept, and no cases
have to be told apart.
"""

from __future__ import annotations

import random
from collections.abc import Collection, Iterator, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from mptalg.core import polynomial
from mptalg.core.model import Model
from mptalg.symbolic.arithmetic.budget import Budget
from mptalg.symbolic.arithmetic.polynomials import CALL, Poly, Ring
from mptalg.symbolic.proofs.plain import Monomial, Variable

# A polynomial of degree d is 0 at the random point by chance about d times in this many.
_COORDINATES = 2**30
# In operations, for each term that is evaluated there.
_EVALUATION = 20


class Vanishing(NamedTuple):
    """An irreducible polynomial that is 0 on the model."""

    poly: Poly
    degrees: dict[Variable, int]


class Pivot(NamedTuple):
    name: Variable
    relation: Vanishing


class Elimination:
    def __init__(self, model: Model, categories: Sequence[int], budget: Budget) -> None:
        equations = [model.equations[j] for j in categories]
        names = list(dict.fromkeys(x for terms in equations for x in polynomial.names(terms)))
        self.ring = ring = Ring([*names, *categories], budget)
        rng = random.Random(0)
        point: dict[Variable, Any] = {x: rng.randrange(2, _COORDINATES) for x in names}
        probabilities = dict(zip(categories, map(ring.expand, equations)))
        at = ring.arguments(point)
        self._point = at[: len(names)] + [p(*at) for p in probabilities.values()]
        relations = (p - ring[j] for j, p in probabilities.items())
        self.pool = [Vanishing(poly, ring.degrees(poly)) for poly in relations]
        self.pivots: list[Pivot] = []
        """The relations that were used to remove a parameter from all later ones."""

    def combine(self, unknown: Collection[str]) -> None:
        """Gauss's elimination, with each product of unknowns as a column, the longest first.

        It finds the sums and differences of categories in which most branches cancel.
        """
        self._sweep([relation.poly for relation in self.pool], unknown, linear=False)

    def linearise(self, unknown: Collection[str]) -> None:
        """Keep only what is linear in the unknowns, among sums of the relations times unknowns."""
        ring = self.ring
        self.combine(unknown)
        factors = [ring.one, *(ring[x] for x in ring.variables if x in unknown)]
        self._sweep(
            [ring.times(r.poly, f) for r in self.pool for f in factors], unknown, linear=True
        )

    def _sweep(self, polys: Sequence[Poly], unknown: Collection[str], linear: bool) -> None:
        ring = self.ring
        rows = [ring.collected(poly, unknown) for poly in polys]
        degree = {m: sum(k for _, k in m) for row in rows for m in row if m}
        done: list[dict[Monomial, Poly]] = []
        for column in sorted(degree, key=lambda m: (-degree[m], m)):
            ring.budget.spend(10 * len(rows))
            if holders := [row for row in rows if column in row]:
                rows.remove(pivot := min(holders, key=lambda row: (len(row[column]), len(row))))
                rows = [ring.cleared(row, pivot, column) for row in rows]
                if degree[column] == 1 or not linear:
                    done = [*(ring.cleared(row, pivot, column) for row in done), pivot]
        self.pool = []
        for row in done:
            self._add(sum(c * ring.of(((Fraction(1), m),)) for m, c in row.items()))

    def remove_all(self) -> None:
        """Leave only relations among the probabilities in `pool`."""
        names = {x for x in self.ring.variables if isinstance(x, str)}
        for _ in self.run(names, ()):
            pass

    def run(self, unknown: set[str], wanted: Collection[str]) -> Iterator[Pivot]:
        """Remove the unknowns from `pool`, the wanted ones last.

        A relation that is linear in its only unknown, a wanted one, is yielded. That is then known.
        """
        while open_ones := [r for r in self.pool if not unknown.isdisjoint(r.degrees)]:
            name, relation = self._choice(open_ones, unknown, wanted)
            self.pool.remove(relation)
            *lower, leading = self.ring.coefficients(relation.poly, name)
            if self._vanishes(leading):
                self._add(leading)
                self._add(relation.poly - leading * self.ring[name] ** len(lower))
            elif (
                name in wanted
                and len(lower) == 1
                and len(unknown.intersection(relation.degrees)) == 1
            ):
                unknown.discard(str(name))
                yield Pivot(name, relation)
            else:
                others = [r for r in self.pool if r.degrees.get(name, 0) >= len(lower)]
                for other in others:
                    self.pool.remove(other)
                    self._add(self.ring.remainder(other.poly, relation.poly, name))
                if any(name in r.degrees for r in self.pool):
                    self.pool.append(relation)
                else:
                    self.pivots.append(Pivot(name, relation))

    def _choice(
        self, relations: Sequence[Vanishing], unknown: set[str], wanted: Collection[str]
    ) -> Pivot:
        """The lowest degree, and then the least growth."""
        self.ring.budget.spend(CALL * sum(len(r.degrees) for r in relations))
        load: dict[Variable, int] = {}
        for r in relations:
            for x, degree in r.degrees.items():
                load[x] = load.get(x, 0) + degree * len(r.poly)

        def cost(pivot: Pivot) -> tuple[bool, bool, int, int]:
            name, (poly, degrees) = pivot
            degree = degrees[name]
            if degree == 1 and len(unknown.intersection(degrees)) == 1:
                return False, False, 1, len(poly)
            return True, name in wanted, degree, len(poly) * (load[name] - degree * len(poly))

        return min((Pivot(x, r) for r in relations for x in r.degrees if x in unknown), key=cost)

    def _add(self, poly: Poly) -> None:
        factors = sorted((factor for factor, _ in self.ring.factor(poly)[1]), key=len)
        for factor in factors:
            if factor is factors[-1] or self._vanishes(factor):
                if all(factor != r.poly for r in self.pool):
                    self.pool.append(Vanishing(factor, self.ring.degrees(factor)))
                return

    def _vanishes(self, poly: Poly) -> bool:
        self.ring.budget.spend(CALL + _EVALUATION * len(poly))
        return not poly(*self._point)
