"""The fibre of a parameter point: all points that have its distribution.

Parameters that are proved to be identified are the same throughout a fibre. The others fall into
blocks that share no category and no order, and the fibre is the product of theirs.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from mptalg.core import polynomial, work
from mptalg.core.arrays import Flags, Floats
from mptalg.core.constraints import connected
from mptalg.core.model import Model
from mptalg.core.polynomial import Polynomial
from mptalg.numeric.fia.solver import Solver, cell_values
from mptalg.numeric.lowering import lower

FIRST_STARTS = 8
"""They find both of two twins at more than 99 in 100 points of the usual models."""
# A point's starts double while it has a solution that was hit only once, or fewer than is usual.
_DOUBLINGS = 6
# Usual is what four in five points reach, so that few search in vain where the number varies.
_USUAL_QUANTILE = 0.2
# The most solutions that are kept for one point of one block.
_MOST_SOLUTIONS = 256
# Nominal nanoseconds of a chunk of work.
_CHUNK = 3e7
# Each exact residual gains a solution several digits. A near miss stalls far above the last level.
_REFINEMENTS, _EXACT = 12, 1e-40
# Exact arithmetic is slow, and the clearest candidates of a batch are the likeliest twins.
_CANDIDATES = 4


class Fibres(NamedTuple):
    """What a search found, with an entry for each point. The search never sees the point itself."""

    size: Floats
    """The number of solutions."""
    recovered: Flags
    """Whether the point itself is among them."""
    other: Floats
    """The solution that lies farthest from the point; the point itself if there is no other."""
    spent: float
    """In nominal nanoseconds."""


class Block:
    """The equations for some unknown parameters, whose coefficients depend on the known ones."""

    def __init__(self, model: Model, names: Sequence[str], equations: Sequence[Polynomial]) -> None:
        self.names, self.equations, self.parameters = tuple(names), equations, model.parameters
        # Branches without any of the names cancel, and would drown a rare branch in rounding.
        unknown = set(names)
        self.cells = [
            [term for term in equation if any(x in unknown for x, _, _ in term[1])]
            for equation in equations
        ]
        self._targets = lower(self.cells, model.parameters)
        self._solver = Solver(self.cells, names, model.parameters, model.constraints)

    def targets(self, theta: Floats) -> Floats:
        """The values of the cells for each row of θ."""
        return cell_values(self._targets, theta)

    def fibres(self, theta: Floats, starts: int, rng: np.random.Generator) -> Fibres:
        """Solve for the distribution of each row of θ, from at least this many starts."""
        slices = work.slices(len(theta), int(_CHUNK / self.cost(starts)) + 1)
        chunks = zip(slices, rng.spawn(len(slices)))

        def search(chunk: tuple[slice, np.random.Generator]) -> Fibres:
            return self._fibres(np.ascontiguousarray(theta[chunk[0]]), starts, chunk[1])

        size, recovered, other, spent = zip(
            *work.spread(search, chunks, "Counting twins", len(slices))
        )
        return Fibres(np.hstack(size), np.hstack(recovered), np.vstack(other), sum(spent))

    def cost(self, starts: int) -> float:
        """Roughly the nanoseconds for one point, if its first starts are enough."""
        return starts * self._solver.start_cost

    def _fibres(self, theta: Floats, starts: int, rng: np.random.Generator) -> Fibres:
        from mptalg.numeric.kernels import roots

        solver, count = self._solver, len(self.names)
        problem = solver.problem(theta, self.targets(theta))
        room = min(_MOST_SOLUTIONS, starts << _DOUBLINGS)
        distinct, hits = np.empty((len(theta), room, count)), np.zeros((len(theta), room), np.int64)
        searching, spent = np.arange(len(theta)), 0.0
        for doubling in range(_DOUBLINGS + 1):
            rows = searching.repeat(starts << max(doubling - 1, 0))
            found = solver.solve(problem, rows, solver.random_places(len(rows), rng))
            spent += found.spent
            roots.tally(rows[found.resolved], found.places[found.resolved], distinct, hits)
            size = np.count_nonzero(hits, axis=1)
            usual = max(1, int(np.quantile(size, _USUAL_QUANTILE)))
            searching = np.flatnonzero((size < usual) | (hits == 1).any(axis=1))
            if not len(searching):
                break
        used = slice(0, max(size.max(), 1))
        filled, own = hits[:, used] > 0, solver.places_of(theta)
        solutions = np.where(filled[:, :, None], distinct[:, used], own[:, None])
        distance = np.abs(solutions - own[:, None]).max(axis=2)
        farthest = solver.moved(theta, solutions[np.arange(len(theta)), distance.argmax(axis=1)])
        other = np.where(distance.max(axis=1, keepdims=True) < roots.SAME, theta, farthest)
        recovered = (filled & (distance < roots.SAME)).any(axis=1)
        return Fibres(size.astype(np.float64), recovered, other, spent)

    def confirmed(self, theta: Floats, other: Floats) -> int | None:
        """The row of a pair of true twins that lie well apart and well inside the cube."""
        both = np.hstack([theta, other])
        clarity = np.abs(theta - other).max(axis=1) * (both * (1 - both)).min(axis=1)
        for k in np.argsort(-clarity)[:_CANDIDATES]:
            if clarity[k] > 0 and self._are_twins(theta[k], other[k]):
                return int(k)
        return None

    def _are_twins(self, theta: Floats, other: Floats) -> bool:
        """Whether a twin of θ lies at `other`, by Newton steps on residuals in exact arithmetic.

        Floating point cannot tell a twin from a point that misses in the sixteenth digit.
        """
        from mptalg.numeric.kernels.roots import SAME

        first, second = (dict(zip(self.parameters, map(Fraction, x))) for x in (theta, other))
        targets = [polynomial.value_at(cell, first) for cell in self.cells]
        if not all(map(float, targets)):
            return False
        inverse = np.linalg.pinv(self._jacobian(other), rcond=0)
        moved = np.zeros(len(self.names))
        for _ in range(_REFINEMENTS):
            values = (polynomial.value_at(cell, second) for cell in self.cells)
            residual = np.array([float(1 - value / p) for value, p in zip(values, targets)])
            if np.abs(residual).max() < _EXACT:
                return True
            step = inverse @ residual
            moved += step
            if not (np.abs(moved) < SAME / 2 * self._solver.widths).all():
                return False
            second.update({x: second[x] + Fraction(dx) for x, dx in zip(self.names, step)})
        return False

    def _jacobian(self, theta: Floats) -> Floats:
        """Of the logarithms of the cells."""
        point: dict[str, Any] = dict(zip(self.parameters, theta.tolist()))
        index = {name: s for s, name in enumerate(self.names)}
        jacobian = np.zeros((len(self.cells), len(index)))
        for row, cell in zip(jacobian, self.cells):
            branches = [float(polynomial.value_at([term], point)) for term in cell]
            for value, (_, factors) in zip(branches, cell):
                for name, a, b in factors:
                    if name in index:
                        row[index[name]] += value * (a / point[name] - b / (1 - point[name]))
            row /= sum(branches)
        return jacobian


def blocks_of(model: Model, unknown: Collection[str]) -> list[Block]:
    """For a model whose other parameters are identified."""
    links: list[Sequence[int | str]] = [
        [j, *(name for name in polynomial.names(equation) if name in unknown)]
        for j, equation in enumerate(model.equations)
    ]
    links += [pair for pair in model.constraints.order if all(name in unknown for name in pair)]
    links += [[name] for name in model.parameters if name in unknown]
    return [
        Block(model, names, [model.equations[j] for j in members if isinstance(j, int)])
        for members in connected(links)
        if (names := [name for name in members if isinstance(name, str)])
    ]
