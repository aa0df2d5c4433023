"""Proofs that a model of full rank is many-to-one: a second solution of p(φ) = p(θ)."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from mptalg.algebra import symmetry
from mptalg.core import polynomial
from mptalg.core.constraints import connected
from mptalg.core.model import Model
from mptalg.symbolic.arithmetic import points
from mptalg.symbolic.arithmetic.budget import Budget, OutOfBudget
from mptalg.symbolic.arithmetic.elimination import Elimination
from mptalg.symbolic.arithmetic.points import RationalPoint
from mptalg.symbolic.arithmetic.polynomials import CALL, Poly, PolyRatio, Ring
from mptalg.symbolic.arithmetic.solving import Solution, Solver
from mptalg.symbolic.proofs import checker
from mptalg.symbolic.proofs.certificates import SPARE, Twin
from mptalg.symbolic.proofs.plain import Ratio, Variable, constant, facets, value_at, variable

OPERATIONS = 5 * 10**7
"""For one model: about half a second."""
# Points at which a solution is tried: simple ones, and others near the faces.
_POINTS = 32
# Half the width of the interval that is proved to hold an irrational twin. Floats are far finer.
_RADIUS = Fraction(1, 10**9)
# So many halvings take that interval below the spacing of floats.
_HALVINGS = 32
# The denominators to which a point in floats is rounded, simplest first.
_DENOMINATORS = (10, 100, 10**3, 10**5, 10**9)


def by_symmetry(model: Model, unknown: Collection[str]) -> Twin | None:
    """Parameters change places, or turn into 1−θ. It has passed the checker."""
    for names, places in _blocks(model, unknown):
        for move in symmetry.symmetries([model.equations[j] for j in places], names):
            if pair := symmetry.symmetric_pair(model.constraints, model.parameters, move):
                images = {x: _image(image) for x, image in move.items()}
                for point in points.rounded(pair[0], model.constraints, _DENOMINATORS[1:]):
                    # Rounding that makes a tie would show an untypical pair.
                    if len({point[x] for x in move}) < len({pair[0][x] for x in move}):
                        continue
                    if checker.refutes_identification(model, twin := Twin(images, point)):
                        return twin
    return None


def _image(image: symmetry.Image) -> Ratio:
    own = variable(image.name)
    flipped = (*constant(1), *((-c, m) for c, m in own))
    return Ratio(flipped if image.flipped else own, constant(1))


def by_solving(
    model: Model, unknown: Collection[str], guess: Mapping[str, float] | None = None
) -> Twin | None:
    """It has passed the checker. `guess` is a point at which a numerical search has seen twins."""
    names, region = model.parameters, model.constraints
    budget = Budget(OPERATIONS)
    with contextlib.suppress(OutOfBudget):
        budget.spend(_POINTS * CALL * len(names))
        tried = points.rounded(guess, region, _DENOMINATORS) if guess else []
        for shares in (points.TENTHS, points.NEAR_ENDS) if not guess else ():
            tried += itertools.islice(points.drawn(names, region, shares), _POINTS)
        for moving, places in _blocks(model, unknown):
            search = _Search(model, moving, budget)
            for twin in search.twins(places, tried):
                if checker.refutes_identification(model, twin):
                    return twin
    return None


def second_point(twin: Twin) -> dict[str, Fraction]:
    """Exact if the twin is rational, and otherwise to the precision of a float."""
    low, high = Fraction(0), Fraction(1)
    if twin.root:
        at_low = value_at(twin.root, {**twin.point, SPARE: low})
        for _ in range(_HALVINGS):
            middle = (low + high) / 2
            same_sign = at_low * value_at(twin.root, {**twin.point, SPARE: middle}) > 0
            low, high = (middle, high) if same_sign else (low, middle)
    at = {**twin.point, SPARE: (low + high) / 2}
    return {**twin.point} | {
        x: value_at(a, at) / value_at(b, at) for x, (a, b) in twin.images.items()
    }


def _blocks(model: Model, unknown: Collection[str]) -> list[tuple[list[str], list[int]]]:
    """Unknowns that share categories or orders, with their categories. The smallest come first."""
    links: list[Sequence[Variable]] = [
        [j, *(x for x in polynomial.names(equation) if x in unknown)]
        for j, equation in enumerate(model.equations)
    ]
    links += [pair for pair in model.constraints.order if all(x in unknown for x in pair)]
    blocks = [
        ([x for x in members if isinstance(x, str)], [j for j in members if isinstance(j, int)])
        for members in connected(links)
    ]
    return sorted((block for block in blocks if block[0]), key=lambda block: len(block[0]))


class _Search:
    def __init__(self, model: Model, moving: Sequence[str], budget: Budget) -> None:
        self.model = model
        self.number: dict[str, Variable] = {x: k for k, x in enumerate(moving)}
        self.ring = Ring([SPARE, *model.parameters, *self.number.values()], budget)
        self.facets = [pair for pair in facets(model) if not self.number.keys().isdisjoint(pair)]

    def twins(self, places: Sequence[int], tried: Sequence[RationalPoint]) -> Iterator[Twin]:
        ring = self.ring
        # The triangular system is far smaller than the equations of the categories.
        system = Elimination(self.model, places, ring.budget)
        pivots = [*system.run(set(self.number), self.number), *system.pivots]
        if all(relation.degrees[name] == 1 for name, relation in pivots):
            return
        other: dict[Variable, Poly] = {x: ring[k] for x, k in self.number.items()}
        equations = [ring.on_model(self.model, system.ring.plain(r.poly), other) for _, r in pivots]
        for solution in Solver(ring, list(self.number.values())).solutions(equations):
            images = {
                x: image
                for x, k in self.number.items()
                if (image := solution.images[k]) != (ring[x], ring.one)
            }
            if images and len(solution.unsolved) == len(solution.conditions) <= 1:
                for point in tried:
                    yield from self._at(solution, images, point)

    def _at(
        self, solution: Solution, images: Mapping[str, PolyRatio], point: RationalPoint
    ) -> Iterator[Twin]:
        ring = self.ring
        ring.budget.spend(sum(2 * CALL + 10 * (len(a) + len(b)) for a, b in images.values()))
        if not solution.conditions:
            if self._inside(images, point):
                yield Twin({x: Ratio(*map(ring.plain, r)) for x, r in images.items()}, point)
            return
        (name,), (poly,) = solution.unsolved, solution.conditions
        powers = [float(ring.value(c, point)) for c in ring.coefficients(poly, name)]
        for root in (float(z.real) for z in np.roots(powers[::-1]) if not z.imag):
            middle = _RADIUS * round(Fraction(root) / _RADIUS)
            if self._inside(images, {**point, name: middle}):
                near = ring.constant(middle - _RADIUS) + ring.constant(2 * _RADIUS) * ring[SPARE]

                def moved(side: Poly, near: Poly = near) -> Poly:
                    return ring.plain(ring.substitute(side, name, near, ring.one))

                yield Twin(
                    {x: Ratio(*map(moved, r)) for x, r in images.items()}, point, moved(poly)
                )

    def _inside(self, images: Mapping[str, PolyRatio], point: Mapping[Any, Fraction]) -> bool:
        at, other = self.ring.arguments(point), {}
        for x, (top, bottom) in images.items():
            if not (divisor := bottom(*at)) or not 0 < (value := top(*at) / divisor) < 1:
                return False
            other[x] = Fraction(int(value.p), int(value.q))
        ends = (
            [other.get(x, point[x]) if isinstance(x, str) else x for x in pair]
            for pair in self.facets
        )
        return all(low < high for low, high in ends)
