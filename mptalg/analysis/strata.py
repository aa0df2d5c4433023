"""The integral of a mixture, in one piece for each order of its classes.

Classes that can change places give the integrand a peak for each of their orders, which no warp
of single axes fits. The pieces only divide the region, so a wrong guess only costs time.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence

import numpy as np

from mptalg.algebra.compose import where
from mptalg.algebra.design import Design
from mptalg.core.constraints import Relation, connected
from mptalg.core.model import Model
from mptalg.errors import MptError, UnavailableError
from mptalg.numeric.fia.faces import spread_points
from mptalg.numeric.fia.fibre import FIRST_STARTS, Block
from mptalg.numeric.fia.integral import Estimate, integrate, is_uneven
from mptalg.numeric.fia.integrand import Integrand

# Points whose twins are looked at, and how many must show an exchange, as one could by chance.
_POINTS, _LEAST_EXCHANGES = 128, 3
# Values of twins that differ by less are the same.
_SAME = 1e-7
# More names have too many orders. Nominal nanoseconds that a piece needs for its warp.
_MOST_NAMES, _PER_PIECE = 5, 2e8


def integral_by_orders(
    design: Design, blocks: Sequence[Block], tol: float, rng: np.random.Generator, budget: float
) -> Estimate:
    """ln ∫ √det I for a design with twins in these blocks."""
    names = _exchanged(design.model, blocks) if is_uneven(design) else []
    pieces = _orders(design.model, names)
    if len(pieces) > 1 and len(pieces) * _PER_PIECE <= budget:
        # Exchanged classes give pieces of one size, whose independent errors partly cancel.
        each = tol * math.sqrt(len(pieces))
        integrands = (Integrand(Design(piece, design.sizes)) for piece in pieces)
        try:
            found = [integrate(x, each, rng, budget / len(pieces)) for x in integrands]
        except UnavailableError:
            # Constraints can squeeze a piece into a corner that is too small to matter.
            return integrate(Integrand(design), tol, rng, budget)
        logs, errors = np.array(found).T
        total = float(np.logaddexp.reduce(logs))
        return Estimate(total, float(np.linalg.norm(np.exp(logs - total) * errors)))
    return integrate(Integrand(design), tol, rng, budget)


def _exchanged(model: Model, blocks: Sequence[Block]) -> list[str]:
    """The most parameters that take one another's values in twins, and rather ordered ones."""
    rng = np.random.default_rng(0)
    theta, pairs = spread_points(model, _POINTS, rng), []
    for block in blocks:
        other = block.fibres(theta, FIRST_STARTS, rng).other
        for x, y in itertools.permutations(block.names, 2):
            mine, theirs = theta[:, model.parameters.index(x)], other[:, model.parameters.index(y)]
            if np.count_nonzero(np.abs(mine - theirs) < _SAME) >= _LEAST_EXCHANGES:
                pairs.append((x, y))
    ordered = set(model.constraints.below)
    groups = (group for group in connected(pairs) if len(group) <= _MOST_NAMES)
    return max(groups, key=lambda group: (len(group), len(ordered & set(group))), default=[])


def _orders(model: Model, names: Sequence[str]) -> list[Model]:
    """The model under each order of these names that its constraints leave room for."""
    pieces = []
    for order in itertools.permutations(names):
        try:
            pieces.append(where(model, [Relation(x, "<", y) for x, y in itertools.pairwise(order)]))
        except MptError:
            continue
    return pieces
