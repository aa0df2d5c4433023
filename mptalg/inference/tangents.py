"""The directions in which a model's probabilities can move, in Pearson's units."""

from __future__ import annotations

import numpy as np

from mptalg.core.arrays import Floats
from mptalg.numeric.fit.optimum import Likelihood

# An estimate is moved this far off 0 and 1, where a score would be 0/0.
_OFF_THE_EDGE = 1e-6
# A central difference over this share of the way to 0 or 1 has about ten digits.
_STEP = 1e-4
# A direction that is this much weaker than the strongest is left by rounding.
_ROUNDING = 1e-7


def scores(likelihood: Likelihood, theta: Floats) -> tuple[Floats, Floats]:
    """The probabilities at one point, and ∂ ln p/∂θ with a row for each category."""
    theta = theta.clip(_OFF_THE_EDGE, 1 - _OFF_THE_EDGE)
    steps = _STEP * np.minimum(theta, 1 - theta)
    points = np.vstack([theta, theta + np.diag(steps), theta - np.diag(steps)])
    p = likelihood.probabilities(points)
    up, down = np.split(p[1:], 2)
    slopes = (up - down).T / (2 * steps)
    return p[0], slopes / np.where(p[0] > 0, p[0], np.inf)[:, None]


def tangents(likelihood: Likelihood, theta: Floats, sizes: Floats) -> Floats:
    """A column for each parameter. Their products are the Fisher information."""
    p, score = scores(likelihood, theta)
    return np.asarray(np.sqrt(p * sizes[likelihood.tree_of])[:, None] * score)


def unit_columns(columns: Floats) -> Floats:
    lengths = np.linalg.norm(columns, axis=0)
    return np.asarray(columns / np.where(lengths > 0, lengths, 1))


def basis(columns: Floats, rank: int) -> Floats:
    """Orthonormal columns for the strongest directions among these, at most `rank` of them."""
    directions, strengths, _ = np.linalg.svd(columns, full_matrices=False)
    real = np.count_nonzero(strengths > _ROUNDING * strengths.max(initial=0))
    return np.asarray(directions[:, : min(rank, int(real))])


def tangent_space(likelihood: Likelihood, theta: Floats, sizes: Floats, rank: int) -> Floats:
    return basis(unit_columns(tangents(likelihood, theta, sizes)), rank)


def efficient_scores(likelihood: Likelihood, theta: Floats, sizes: Floats) -> Floats:
    """For each parameter, the unit direction that moves its estimate and no other."""
    columns = unit_columns(tangents(likelihood, theta, sizes))
    return unit_columns(np.asarray(np.linalg.pinv(columns, _ROUNDING).T, np.float64))
