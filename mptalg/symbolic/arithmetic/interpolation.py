"""Guesses of polynomial identities, by linear algebra modulo a prime. The checker confirms them."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any

import flint
import numpy as np

from mptalg.core.arrays import Ints
from mptalg.core.model import Model
from mptalg.core.residues import SHORT, GenericPoint
from mptalg.symbolic.arithmetic.budget import Budget
from mptalg.symbolic.proofs.plain import Monomial, PlainPoly, Ratio, Variable

# Points beyond the number of coefficients, so that chance adds no identity.
_SPARE_POINTS = 2
# In operations: one call on a row of points, and the steps of a row reduction that make one.
_ROW, _STEPS_PER_OPERATION = 100, 100


def monomials(variables: Sequence[Variable], degree: int) -> list[Monomial]:
    """All up to this degree, lowest first."""
    return [
        tuple((x, len(list(run))) for x, run in itertools.groupby(chosen))
        for d in range(degree + 1)
        for chosen in itertools.combinations_with_replacement(variables, d)
    ]


class Samples:
    """A model's parameters and probabilities at enough random points for so many coefficients."""

    def __init__(
        self,
        model: Model,
        categories: Sequence[int],
        coefficients: int,
        budget: Budget,
        seed: int = 0,
    ) -> None:
        self.model, self.budget, self.count = model, budget, coefficients + _SPARE_POINTS
        equations = [model.equations[j] for j in categories]
        factors = [factor for terms in equations for _, some in terms for factor in some]
        budget.spend((len(factors) + coefficients) * (_ROW + self.count // 8))
        self.point = GenericPoint(equations, seed, SHORT)
        self.prime = self.point.prime
        self._rng = np.random.default_rng(self.prime)
        self._ones = np.ones(self.count, dtype=np.int64)
        self._values: dict[Monomial, Ints] = {(): self._ones}
        for name, _, _ in factors:
            self._variable(name)

    def _variable(self, x: Variable) -> Any:
        if isinstance(x, int):
            return self._ones * self.point.value(self.model.equations[x])
        if x not in self.point.coordinates:
            self.point.coordinates[x] = self._rng.integers(2, self.prime, self.count)
        return self.point.coordinates[x]

    def monomial(self, powers: Monomial) -> Ints:
        if powers not in self._values:
            *rest, (x, k) = powers
            if rest or k > 1:
                lower = (*rest, (x, k - 1)) if k > 1 else tuple(rest)
                self._values[powers] = self.monomial(lower) * self.monomial(((x, 1),)) % self.prime
            else:
                self._values[powers] = self._variable(x)
        return self._values[powers]

    def formula(self, formula: PlainPoly) -> Ints:
        terms = (self.point.residue(c) * self.monomial(m) % self.prime for c, m in formula)
        return sum(terms, 0 * self._ones) % self.prime

    def independent(self, candidates: Sequence[Monomial]) -> list[Monomial]:
        return [candidates[k] for k in self._reduced([self.monomial(m) for m in candidates])[1]]

    def identities(self, candidates: Sequence[Monomial]) -> Iterator[PlainPoly]:
        """For each monomial that depends on earlier ones, the polynomial that says how."""
        for vector in self._dependences([self.monomial(m) for m in candidates]):
            yield tuple((c, candidates[k]) for k, c in vector.items())

    def ratio(self, name: str, basis: Sequence[Monomial]) -> Ratio | None:
        """The parameter as a ratio of two sums of these independent monomials, early ones first."""
        sides = self._ones, self.monomial(((name, 1),))
        columns = [self.monomial(m) * side % self.prime for m in basis for side in sides]
        for vector in self._dependences(columns):
            top = tuple((-c, basis[k // 2]) for k, c in vector.items() if k % 2 == 0)
            return Ratio(top, tuple((c, basis[k // 2]) for k, c in vector.items() if k % 2))
        return None

    def _reduced(self, columns: Sequence[Ints]) -> tuple[Any, list[int]]:
        rows = min(self.count, len(columns) + _SPARE_POINTS)
        self.budget.spend(rows * len(columns) * (4 + len(columns) / _STEPS_PER_OPERATION))
        entries = np.array(columns).T[:rows].ravel().tolist()
        reduced, rank = flint.nmod_mat(rows, len(columns), entries, self.prime).rref()
        leading: list[int] = []
        for k in range(len(columns)):
            if len(leading) < rank and reduced[len(leading), k]:
                leading.append(k)
        return reduced, leading

    def _dependences(self, columns: Sequence[Ints]) -> Iterator[dict[int, Fraction]]:
        reduced, leading = self._reduced(columns)
        for free in sorted(set(range(len(columns))) - set(leading)):
            self.budget.spend(10 * len(leading))
            entries = {k: -int(x) for i, k in enumerate(leading) if (x := reduced[i, free])}
            yield {k: _lifted(x, self.prime) for k, x in {**entries, free: 1}.items()}


def _lifted(residue: int, prime: int) -> Fraction:
    """The fraction of small numbers with this residue, by Euclid's algorithm."""
    bound = math.isqrt(prime // 2)
    (a, x), (b, y) = (prime, 0), (residue % prime, 1)
    while b > bound:
        (a, x), (b, y) = (b, y), (a % b, x - a // b * y)
    return Fraction(b, y)
