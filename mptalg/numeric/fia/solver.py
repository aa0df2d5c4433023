"""Solving cells = targets for some parameters, with the others known, for many points at once."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mptalg.core.arrays import Flags, Floats, Ints
from mptalg.core.constraints import Constraints
from mptalg.core.polynomial import Factor, Polynomial, Term
from mptalg.numeric.lowering import BranchTable, cost, ints, lower
from mptalg.numeric.region import placed, region_of

if TYPE_CHECKING:
    from mptalg.numeric.kernels.roots import System

# Nominal nanoseconds of a step and of a start, beside the model's own cost.
_PER_STEP, _PER_START = 15, 100
_USUAL_STEPS = 20


class Problem(NamedTuple):
    theta: Floats
    """A row of all parameters for each target, of which only the known ones are read."""
    system: System


class Descents(NamedTuple):
    """An entry for each start."""

    places: Floats
    solved: Flags
    """Whether it ended at a solution that obeys the constraints."""
    resolved: Flags
    """Whether that solution is also isolated and sharp enough to be told from others."""
    spent: float
    """In nominal nanoseconds."""


class Solver:
    """An unknown is given by its place, from 0 at its lower bound to 1 at its upper one."""

    def __init__(
        self,
        cells: Sequence[Polynomial],
        unknown: Sequence[str],
        parameters: Sequence[str],
        constraints: Constraints,
    ) -> None:
        self._columns = ints([parameters.index(name) for name in unknown])
        self._region = region_of(constraints.on(unknown), unknown)
        self.widths = self._region.high - self._region.low
        edges = region_of(constraints, parameters).edges
        self._edges = edges[np.isin(edges, self._columns).any(axis=1)]
        by_cell = [_by_powers(cell, set(unknown)) for cell in cells]
        self._table = lower([[(1, powers) for powers in cell] for cell in by_cell], unknown)
        self._coefficients = lower([x for cell in by_cell for x in cell.values()], parameters)
        self._step_cost = _PER_STEP + cost(self._table)
        self.start_cost = _PER_START + _USUAL_STEPS * self._step_cost
        self.noise = noise(cells)

    def problem(self, theta: Floats, targets: Floats) -> Problem:
        from mptalg.numeric.kernels.roots import System

        coefficients, region = cell_values(self._coefficients, theta), self._region
        return Problem(theta, System(coefficients, targets, region.low, region.high, self.noise))

    def solve(self, problem: Problem, rows: Ints, places: Floats) -> Descents:
        """Descend from each row of `places`, which it overwrites, for that row of the problem."""
        from mptalg.numeric.kernels.roots import descend

        solved, resolved = np.zeros(len(rows), np.bool_), np.zeros(len(rows), np.bool_)
        steps = descend(self._table, problem.system, rows, places, solved, resolved)
        if len(self._edges):
            points = self.moved(problem.theta[rows], places)
            solved &= (points[:, self._edges[:, 0]] <= points[:, self._edges[:, 1]]).all(axis=1)
        spent = steps * self._step_cost + _PER_START * len(rows)
        return Descents(places, solved, solved & resolved, spent)

    def random_places(self, count: int, rng: np.random.Generator) -> Floats:
        points = placed(self._region, rng.random((len(self._columns), count)))
        return (points - self._region.low) / self.widths

    def places_of(self, theta: Floats) -> Floats:
        return (theta[:, self._columns] - self._region.low) / self.widths

    def moved(self, theta: Floats, places: Floats) -> Floats:
        """θ with the unknowns at these places."""
        points = theta.copy()
        points[:, self._columns] = self._region.low + self.widths * places
        return points


def noise(cells: Sequence[Polynomial]) -> float:
    """Each factor of a branch can add a rounding error, to the target and to the fit."""
    degrees = (sum(a + b for _, a, b in factors) for cell in cells for _, factors in cell)
    return 2 * (max(degrees, default=0) + 2) * math.ulp(1) * math.sqrt(max(len(cells), 1))


def cell_values(table: BranchTable, theta: Floats) -> Floats:
    from mptalg.numeric.kernels import information

    values = np.empty((len(theta), len(table.branch_start) - 1))
    information.cell_values(table, theta, values)
    return values


def _by_powers(cell: Polynomial, names: Collection[str]) -> dict[tuple[Factor, ...], list[Term]]:
    """The coefficient of each product of powers of these names."""
    coefficients: dict[tuple[Factor, ...], list[Term]] = {}
    for c, factors in cell:
        powers = tuple(sorted(factor for factor in factors if factor[0] in names))
        known = tuple(factor for factor in factors if factor[0] not in names)
        coefficients.setdefault(powers, []).append((c, known))
    return coefficients
