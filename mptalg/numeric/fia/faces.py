"""Faces of a model's region, and the test of whether one has a given distribution."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mptalg.core import polynomial
from mptalg.core.arrays import Flags, Floats
from mptalg.core.constraints import Constraints, Operand, Relation
from mptalg.core.model import Model
from mptalg.numeric.fia.fibre import Block
from mptalg.numeric.fia.solver import Solver, noise
from mptalg.numeric.region import placed, points_in, region_of

ROUNDS = 7
"""Of a full test: one start at the point itself, and then 1, 2, 4, ... random ones, 64 in all."""
# A start at the point itself keeps this far from the bounds, from where the way is slow.
_INSIDE = 0.02
# A point near the faces draws the chance that a coordinate is near one: low ones reach a face, and
# high ones a corner. The least distance has this power of ten.
_NEAR_CHANCES, _SHALLOWEST_POWER = (0.1, 0.3, 0.6, 1.0), -0.5


class Membership(NamedTuple):
    found: Flags
    spent: float
    """In nominal nanoseconds."""


class Face:
    """The points at which some parameters of a block are tied or fixed.

    `constraints` are the model's own together with `relations`. A tie must keep a known parameter.
    """

    def __init__(
        self, block: Block, relations: Sequence[Relation], constraints: Constraints
    ) -> None:
        self.block, self.relations = block, tuple(relations)
        meanings: dict[str, Operand] = dict(constraints.equalities)
        cells = [polynomial.substitute(c, lambda x: meanings.get(x, x)) for c in block.cells]
        self._possible = all(cells)
        free = [name for name in block.names if name not in meanings]
        self._solver = Solver(cells, free, block.parameters, constraints)
        self._solver.noise = noise(block.cells)
        # Fixing a parameter bounds those that are ordered with it, known ones too.
        known = [name for name in constraints.ranges if name not in block.names]
        self._known = [block.parameters.index(name) for name in known]
        self._ranges = np.array([constraints.ranges[x] for x in known], np.float64).reshape(-1, 2)
        self._orders = [
            [block.parameters.index(name) for name in pair]
            for pair in constraints.order
            if not set(pair) & set(block.names)
        ]

    @property
    def start_cost(self) -> float:
        return self._solver.start_cost

    def test(self, theta: Floats, rounds: range, rng: np.random.Generator) -> Membership:
        """Look for the distribution of each row of θ. A yes is a solution; a no may be a miss."""
        found, spent, solver = np.zeros(len(theta), np.bool_), 0.0, self._solver
        if not self._possible or not len(theta):
            return Membership(found, spent)
        known, (low, high) = theta[:, self._known], self._ranges.T
        allowed = ((low <= known) & (known <= high)).all(axis=1)
        for lower, higher in self._orders:
            allowed &= theta[:, lower] <= theta[:, higher]
        problem = solver.problem(theta, self.block.targets(theta))
        for k in rounds:
            rows = np.flatnonzero(allowed & ~found).repeat(1 << max(k - 1, 0))
            if not len(rows):
                break
            if k:
                places = solver.random_places(len(rows), rng)
            else:
                places = solver.places_of(theta[rows]).clip(_INSIDE, 1 - _INSIDE)
            descents = solver.solve(problem, rows, np.ascontiguousarray(places))
            found[rows[descents.solved]] = True
            spent += descents.spent
        return Membership(found, spent)


def spread_points(model: Model, count: int, rng: np.random.Generator) -> Floats:
    """Rows of θ that are uniform in the angles, as the Fisher measure roughly is."""
    region = region_of(model.constraints, model.parameters)
    return points_in(region, rng.random((len(model.parameters), count)))


def points_near_faces(
    model: Model, count: int, deepest_powers: Sequence[int], rng: np.random.Generator
) -> Floats:
    """Rows of θ, each with some coordinates as near to a face as one of these powers of ten."""
    shape = (len(model.parameters), count)
    deepest = rng.choice(deepest_powers, count)
    u, gap = rng.random(shape), 10 ** rng.uniform(deepest, _SHALLOWEST_POWER, shape)
    near = rng.random(shape) < rng.choice(_NEAR_CHANCES, count)
    region = region_of(model.constraints, model.parameters)
    return placed(region, np.where(near, np.where(u < 0.5, gap, 1 - gap), u))
