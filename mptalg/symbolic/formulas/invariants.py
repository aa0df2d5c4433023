"""Polynomials in the probabilities that are 0 on a model: its equality predictions."""

from __future__ import annotations

import contextlib
import functools
import math
from collections.abc import Iterator, Sequence

import attrs

from mptalg.core import polynomial
from mptalg.core.model import Model
from mptalg.core.residues import GenericPoint
from mptalg.symbolic.arithmetic.budget import Budget, OutOfBudget
from mptalg.symbolic.arithmetic.elimination import Elimination
from mptalg.symbolic.arithmetic.interpolation import Samples, monomials
from mptalg.symbolic.arithmetic.polynomials import CALL, Ring, expanded_size
from mptalg.symbolic.arithmetic.spans import Subspace, circuits
from mptalg.symbolic.formulas.shortening import shortest
from mptalg.symbolic.formulas.windows import Windows
from mptalg.symbolic.proofs import checker
from mptalg.symbolic.proofs.plain import PlainPoly, variables_of
from mptalg.symbolic.rank import generic_rank, gradients

OPERATIONS = 5 * 10**7
"""For one model: a second or two."""
# Interpolation in all probabilities at once, and in the few that one invariant needs.
_MOST_JOINT_MONOMIALS, _MOST_MONOMIALS = 300, 600
# One elimination may take this share, so that a hard one leaves room for the rest.
_ELIMINATIONS = (3 * 10**5, 10**7)
# An invariant is checked by expanding it, which for long branches takes 2^length terms.
_MOST_EXPANSION = 10**6
# The count of pairs of terms is an upper bound, and FLINT multiplies dense polynomials quickly.
_PAIRS_PER_OPERATION = 4


@attrs.frozen
class Invariants:
    formulas: tuple[PlainPoly, ...]
    """Each has passed the checker. Their gradients are independent, also of the sums of 1."""
    codimension: int

    @property
    def complete(self) -> bool:
        """Whether the budget allowed as many as the codimension."""
        return len(self.formulas) >= self.codimension


@functools.lru_cache(maxsize=256)
def invariants(model: Model, operations: int = OPERATIONS) -> Invariants:
    """Low degrees come first, and among them short ones."""
    rank = generic_rank(model.equations, model.parameters).rank
    codimension = len(model.cells) - len(model.trees) - rank
    found: list[PlainPoly] = []
    if codimension:
        with contextlib.suppress(OutOfBudget):
            for formula in _Search(model, Budget(operations)).independent():
                found.append(formula)
                if len(found) == codimension:
                    break
    return Invariants(tuple(found), codimension)


class _Search:
    def __init__(self, model: Model, budget: Budget) -> None:
        self.model, self.budget = model, budget
        if expanded_size(model) > _MOST_EXPANSION:
            raise OutOfBudget
        self.windows = Windows(model, budget)
        self.point = GenericPoint(model.equations)
        self.values = [self.point.value(equation) for equation in model.equations]
        self.normals = Subspace[int](self.point.prime, budget)
        for places in self.windows.places:
            self.normals.add(dict.fromkeys(places, 1), places[-1])

    def independent(self) -> Iterator[PlainPoly]:
        for guess in self._guesses():
            if normal := self.normals.reduced(self._gradient(guess)):
                formula = _whole(shortest(self.model, guess))
                if self._affordable(formula) and checker.vanishes(self.model, formula):
                    self.normals.add(normal, next(iter(normal)))
                    yield formula

    def _affordable(self, formula: PlainPoly) -> bool:
        """Charge for the checker's expansion, unless that is more than is left."""
        equations = {x: self.model.equations[int(x)] for x in variables_of(formula)}
        ring = Ring((x for e in equations.values() for x in polynomial.names(e)), self.budget)
        expanded = {x: ring.expand(equation) for x, equation in equations.items()}
        pairs = 0
        for _, powers in formula:
            factors = sorted((expanded[x] for x, k in powers for _ in range(k)), key=len)
            # All but the last factor have no more terms than fit below their degrees.
            degrees = zip(*(factor.degrees() for factor in factors[:-1]))
            room = math.prod(1 + max(0, int(sum(column))) for column in degrees)
            pairs += min(room, math.prod(map(len, factors[:-1]))) * max(
                map(len, factors), default=1
            )
        with contextlib.suppress(OutOfBudget):
            self.budget.spend(pairs / _PAIRS_PER_OPERATION)
            return True
        return False

    def _guesses(self) -> Iterator[PlainPoly]:
        free = self.windows.categories(range(len(self.model.trees)))
        for degree in 1, 2, 3:
            if math.comb(len(free) + degree, degree) <= _MOST_JOINT_MONOMIALS:
                yield from self._interpolated(free, degree)
        smallest_first = sorted(self._circuits(free), key=len)
        for operations, degrees in zip(_ELIMINATIONS, ((1, 2, 3), (4, 5, 6))):
            for circuit in smallest_first:
                for degree in degrees:
                    size = math.comb(len(circuit) + degree, degree)
                    if size <= _MOST_MONOMIALS and self.normals.reduced(circuit):
                        yield from self._interpolated(list(circuit), degree)
                if self.normals.reduced(circuit):
                    yield from self._eliminated(list(circuit), operations)

    def _circuits(self, categories: Sequence[int]) -> Iterator[dict[int, int]]:
        """Smallest sets of probabilities that depend on each other, each with its one normal."""
        equations = self.model.equations
        simple = sorted(categories, key=lambda j: (len(polynomial.names(equations[j])), j))
        slopes = gradients([equations[j] for j in simple], set(self.model.parameters), self.point)
        return circuits(zip(simple, slopes), self.point.prime, self.budget)

    def _interpolated(self, categories: Sequence[int], degree: int) -> list[PlainPoly]:
        candidates = monomials(categories, degree)
        samples = Samples(self.model, categories, len(candidates), self.budget)
        return sorted(samples.identities(candidates), key=len)

    def _eliminated(self, categories: Sequence[int], operations: int) -> Iterator[PlainPoly]:
        with contextlib.suppress(OutOfBudget):
            system = Elimination(self.model, categories, self.budget.part(operations))
            system.remove_all()
            yield from (system.ring.plain(relation.poly) for relation in system.pool)

    def _gradient(self, formula: PlainPoly) -> dict[int, int]:
        self.budget.spend(CALL * len(formula))
        prime, gradient = self.point.prime, dict[int, int]()
        for c, powers in formula:
            for x, k in powers:
                rest = math.prod(self.values[int(y)] ** (n - 1 if y == x else n) for y, n in powers)
                gradient[int(x)] = (
                    gradient.get(int(x), 0) + self.point.residue(c) * k * rest
                ) % prime
        return gradient


def _whole(formula: PlainPoly) -> PlainPoly:
    """Scaled to whole coefficients without a common divisor, the first one positive."""
    ring = Ring(sorted(variables_of(formula)), Budget(math.inf))
    terms = ring.plain(ring.of(formula))
    scale = math.lcm(*((c / terms[0][0]).denominator for c, _ in terms)) / terms[0][0]
    return tuple((c * scale, m) for c, m in terms)
