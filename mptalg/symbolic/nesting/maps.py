"""The search for a map that gives each parameter of an outer model in those of an inner one.

The equations p_outer(φ) = p_inner(θ) are solved for φ. Where that leaves a choice, φ is put on a
face or a tie. Solutions that stay in the outer region at sample points are proved to do so
everywhere, one alone or several together, each on its side of a surface.
"""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple, TypeVar

import attrs

from mptalg.core import polynomial
from mptalg.core.alignment import alignment
from mptalg.core.model import Model
from mptalg.symbolic.arithmetic import points
from mptalg.symbolic.arithmetic.budget import Budget, OutOfBudget
from mptalg.symbolic.arithmetic.polynomials import CALL, Poly, PolyRatio, Ring
from mptalg.symbolic.arithmetic.signs import Signs
from mptalg.symbolic.arithmetic.solving import Solution, Solver
from mptalg.symbolic.proofs import checker
from mptalg.symbolic.proofs.certificates import SPARE, Assumed, Cases, Map, Root
from mptalg.symbolic.proofs.plain import Ratio, Variable, facets

# Sample points of the inner model: in the middle, and near its faces.
_INNER_POINTS, _OUTER_POINTS = 8, 32
# One formula reads better than cases, so this many solutions are tried alone first.
_TRIED_ALONE = 12
# Cases within cases, and the solutions tried in each.
_MOST_DEPTH, _MOST_TRIED = 4, 3
# For proving one solution, or one set of cases.
_EACH_PROOF = 3 * 10**6
# Where a tree's probabilities most often turn, as shares of a parameter's range.
_TURNS = [Fraction(1, 2), Fraction(1, 3), Fraction(2, 3)]
# Values of `SPARE` at which a path is tried.
_ALONG = [Fraction(1, 997), Fraction(500, 997), Fraction(996, 997)]

_Part = TypeVar("_Part")


class _Candidate(NamedTuple):
    images: Mapping[str, PolyRatio]
    root: Poly | None
    conditions: Sequence[PolyRatio]
    """None may be negative: the gap of each facet, then minus the root's start, and its end."""
    covered: frozenset[int]
    """The sample points at which they hold."""


class MapSearch:
    def __init__(self, inner: Model, outer: Model, budget: Budget) -> None:
        self.inner, self.outer, self.budget = inner, outer, budget
        # The outer model's parameters go by number, as the inner may have the same names.
        self.number: dict[str, Variable] = {x: k for k, x in enumerate(outer.parameters)}
        self.ring = Ring([SPARE, *inner.parameters, *self.number.values()], budget)
        self.signs = Signs(self.ring, inner.constraints)
        self.points: list[points.RationalPoint] = []
        self._samples: list[list[Poly]] = []
        self.candidates: list[_Candidate] = []

    def run(self) -> Map | Cases[Map] | None:
        """A checked map, if one is found within the budget."""
        inner, ring = self.inner, self.ring
        with contextlib.suppress(OutOfBudget):
            self.budget.spend((_INNER_POINTS + _OUTER_POINTS) * CALL * len(ring.variables))
            for shares, count in (points.GENERAL, _INNER_POINTS), (points.NEAR_ENDS, _OUTER_POINTS):
                self.points += points.some(inner.parameters, inner.constraints, shares, count)
            self._samples = [ring.arguments(point) for point in self.points]
            for candidates in self._attempts():
                proof = None
                ring.budget = self.budget.part(_EACH_PROOF)
                with contextlib.suppress(OutOfBudget):
                    proof = self._cover(candidates, range(len(self.points)), ())
                ring.budget = self.budget
                if proof and checker.proves_nesting(inner, self.outer, proof):
                    return proof
        return None

    def uncovered(self) -> list[points.RationalPoint]:
        """Sample points that no solution maps into the outer region: likely counterexamples."""
        covered = frozenset[int]().union(*(found.covered for found in self.candidates))
        return [point for k, point in enumerate(self.points) if k not in covered]

    def _attempts(self) -> Iterator[list[_Candidate]]:
        """Sets of solutions that cover all sample points."""
        together = _TRIED_ALONE
        for found in self._candidates():
            if not found.covered or any(found[:2] == other[:2] for other in self.candidates):
                continue
            self.candidates.append(found)
            if len(found.covered) == len(self.points):
                yield [found]
            if len(self.candidates) >= together and not self.uncovered():
                together = 2 * len(self.candidates)
                yield self.candidates
        if len(self.candidates) > 1 and not self.uncovered():
            yield self.candidates

    def _candidates(self) -> Iterator[_Candidate]:
        ring, inner, outer = self.ring, self.inner, self.outer
        own = ring.probabilities(inner)
        pairs = [(e, own[j]) for e, j in zip(outer.equations, alignment(inner, outer))]
        equations = [ring.expand(e, self.number) - p for e, p in pairs]
        # Parameters of unchanged categories alone may well keep their values.
        kept = set(inner.parameters).intersection(outer.parameters)
        for e, p in pairs:
            if not kept.isdisjoint(names := polynomial.names(e)) and (
                not set(inner.parameters).issuperset(names) or ring.expand(e) != p
            ):
                kept.difference_update(names)
        pins = [ring[self.number[x]] - ring[x] for x in outer.parameters if x in kept]
        with_roots: list[Solution] = []
        for start in [pins, []] if pins else [[]]:
            for solution in self._solutions([*start, *equations]):
                if not solution.conditions:
                    yield self._candidate(solution.images, None)
                elif len(with_roots := [*with_roots, solution]) > _TRIED_ALONE:
                    yield from self._paths(with_roots.pop(0))
        for solution in with_roots:
            yield from self._paths(solution)

    def _solutions(self, equations: Sequence[Poly]) -> Iterator[Solution]:
        """Those that leave no choice, with at most one root."""
        solver = Solver(self.ring, list(self.number.values()))
        seen: set[frozenset[str]] = set()

        def restricted(extra: list[Poly]) -> Iterator[Solution]:
            for solution in solver.solutions([*extra, *equations]):
                if len(solution.unsolved) == len(solution.conditions) <= 1:
                    yield solution
                elif len(solution.unsolved) > len(solution.conditions):
                    for more in self._restrictions(solution):
                        if (key := frozenset(map(str, [*extra, *more]))) not in seen:
                            seen.add(key)
                            yield from restricted([*extra, *more])
                    return

        return restricted([])

    def _restrictions(self, solution: Solution) -> Iterator[list[Poly]]:
        """Further equations for the parameters that can still move: faces, ties, and guesses."""
        ring, free = self.ring, set(solution.unsolved)
        moving = [
            x
            for x, k in self.number.items()
            if any(not free.isdisjoint(ring.degrees(side)) for side in solution.images[k])
        ]

        def side(x: str | Fraction) -> Poly:
            return ring[self.number[x]] if isinstance(x, str) else ring.constant(x)

        if same := [
            side(x) - ring[x] for x in moving if self.number[x] in free and x in ring.place
        ]:
            yield same
        for low, high in reversed(facets(self.outer)):
            if low in moving or high in moving:
                yield [side(high) - side(low)]
        for x, y in itertools.combinations(moving, 2):
            yield [side(y) - side(x)]
        yield from ([side(x) - ring.constant(_TURNS[0])] for x in moving)

    def _paths(self, solution: Solution) -> Iterator[_Candidate]:
        """The root is sought between two ends at which its polynomial differs in sign."""
        ring, (name,), (poly,) = self.ring, solution.unsolved, solution.conditions
        solved = {k: self._without_root(r, poly, name) for k, r in solution.images.items()}
        gaps = self._gaps({x: solved[k] for x, k in self.number.items()})
        ends: list[PolyRatio] = []
        for side in [ring.derivative(poly, name), *(top for top, _ in gaps)]:
            for factor, _ in ring.factor(side)[1]:
                if len(powers := ring.coefficients(factor, name)) == 2:
                    end = ring.cancel(-powers[0], powers[1])
                    ends += [] if end in ends else [end]
        ends += [end for x in _TURNS if (end := (ring.constant(x), ring.one)) not in ends]
        # An end is of use where the outer region holds it; there the sign of the root is noted.
        usable = []
        for a, b in ends:
            at = [ring.ratio_at(gap, {name: (a, b)}) for gap in gaps]
            inside = self._holding([gap for gap in at if gap], range(len(self.points)))
            value = ring.ratio_at((poly, ring.one), {name: (a, b)})
            if value and inside:
                signs = [self._holding([(s * value[0], value[1])], sorted(inside)) for s in (-1, 1)]
                usable.append(((a, b), signs))
        pairs = [
            (s[0] & t[1], start, end) for (start, s), (end, t) in itertools.permutations(usable, 2)
        ]
        covered: frozenset[int] = frozenset()
        for hope, (a, b), (x, y) in sorted(pairs, key=lambda pair: -len(pair[0])):
            if hope - covered or len(hope) == len(self.points):
                path = ring.cancel(a * y + (x * b - a * y) * ring[SPARE], b * y)
                images = {k: ring.ratio_at(r, {name: path}) for k, r in solved.items()}
                root = ring.ratio_at((poly, ring.one), {name: path})
                if root and all(images.values()):
                    for sign in 1, -1:
                        yield (found := self._candidate(images, sign * root[0]))
                        covered |= found.covered

    def _without_root(self, image: PolyRatio, poly: Poly, name: Variable) -> PolyRatio:
        """Where the image needs only a power of the root that the polynomial gives, as t² = p."""
        ring = self.ring
        if (leading := ring.coefficients(poly, name)[-1]).is_constant():
            top, bottom = (ring.remainder(side, poly / leading, name) for side in image)
            if bottom and name not in ring.degrees(top) | ring.degrees(bottom):
                return ring.cancel(top, bottom)
        return image

    def _gaps(self, images: Mapping[Any, Any]) -> list[PolyRatio]:
        ring, gaps = self.ring, []
        for pair in facets(self.outer):
            (a, b), (x, y) = (images.get(end) or (ring.operand(end), ring.one) for end in pair)
            gaps.append((ring.times(x, b) - ring.times(a, y), ring.times(b, y)))
        return gaps

    def _candidate(self, numbered: Mapping[Variable, Any], root: Poly | None) -> _Candidate:
        ring = self.ring
        images = {x: numbered[k] for x, k in self.number.items()}
        conditions = self._gaps(images)
        if root is not None:
            powers = ring.coefficients(root, SPARE)
            conditions += [(-powers[0], ring.one), (sum(powers), ring.one)]
        covered = self._holding(conditions[::-1], range(len(self.points)))
        return _Candidate(images, root, conditions, covered)

    def _holding(self, conditions: Sequence[PolyRatio], alive: Sequence[int]) -> frozenset[int]:
        """The sample points among these at which none is negative, all along the path."""
        for top, bottom in conditions:
            along = _ALONG if SPARE in self.ring.degrees(top + 3 * bottom) else _ALONG[:1]
            for t in along:
                a, b = (self.ring.at(side, SPARE, t) for side in (top, bottom))
                self.ring.budget.spend(len(alive) * (CALL + 5 * (len(a) + len(b))))
                alive = [k for k in alive if a(*self._samples[k]) * b(*self._samples[k]) >= 0]
        return frozenset(alive)

    def _piece(self, candidate: _Candidate, assumed: Sequence[Poly]) -> Map | None:
        ring, count = self.ring, len(facets(self.outer))
        gaps = []
        for top, bottom in candidate.conditions[:count]:
            if not (gap := self.signs.ratio(top, bottom, assumed)):
                return None
            gaps.append(gap)
        root = None
        if candidate.root is not None:
            start, end = (self.signs.positive(x, assumed) for x, _ in candidate.conditions[count:])
            if not start or not end:
                return None
            root = Root(ring.plain(candidate.root), start, end)
        images = {x: Ratio(*map(ring.plain, ratio)) for x, ratio in candidate.images.items()}
        return Map(images, tuple(gaps), root)

    def _cover(
        self, candidates: Sequence[_Candidate], alive: Sequence[int], assumed: Sequence[Poly]
    ) -> Map | Cases[Map] | None:
        """A map for the part of the region where the assumed polynomials are not negative."""
        ring = self.ring
        best = sorted(candidates, key=lambda found: -len(found.covered.intersection(alive)))
        for candidate in best[:_MOST_TRIED] if alive else best:
            if candidate.covered.issuperset(alive) and (piece := self._piece(candidate, assumed)):
                return piece
        if len(assumed) == _MOST_DEPTH or len(candidates) == 1:
            return None
        for candidate in best[:_MOST_TRIED]:
            if (by := self._obstacle(candidate, alive, assumed)) is None:
                continue
            sides = [sorted(self._holding([(s * by, ring.one)], alive)) for s in (1, -1)]
            above = self._cover(candidates, sides[0], [*assumed, by])
            below = above and self._cover(candidates, sides[1], [*assumed, -by])
            if above and below:
                for side in above, below:
                    with contextlib.suppress(_NeededError):
                        return _without_assumption(side, len(assumed))
                return Cases(ring.plain(by), above, below)
        return None

    def _obstacle(
        self, candidate: _Candidate, alive: Sequence[int], assumed: Sequence[Poly]
    ) -> Poly | None:
        """A factor of a condition that keeps no known sign. Conditions that fail come first."""
        ring = self.ring
        for condition in sorted(candidate.conditions, key=lambda x: len(self._holding([x], alive))):
            for side in ring.cancel(*condition):
                for factor, power in ring.factor(side)[1]:
                    if power % 2 and not self.signs.signed(factor, assumed):
                        return None if SPARE in ring.degrees(factor) else factor
        return None


class _NeededError(Exception):
    pass


def _without_assumption(proof: _Part, depth: int) -> _Part:
    """The proof outside the `Cases` at this depth, unless it needs what that assumes."""
    shifted: Any = proof
    if isinstance(proof, Assumed):
        if proof.depth == depth:
            raise _NeededError
        shifted = Assumed(proof.depth - 1) if proof.depth > depth else proof
    elif attrs.has(type(proof)):
        fields = attrs.asdict(shifted, recurse=False)
        shifted = type(proof)(**{x: _without_assumption(part, depth) for x, part in fields.items()})
    elif isinstance(proof, tuple):
        shifted = tuple(_without_assumption(part, depth) for part in proof)
    result: _Part = shifted
    return result
