"""A product density on the cube, fitted to weighted points, for importance sampling."""

from __future__ import annotations

import numpy as np

from mptalg.core.arrays import Floats

# Of each axis's map: a smoother one would keep no more of the balance of Sobol points.
_PIECES = 128
# The density is summed on a grid this much finer than the pieces.
_FINER = 8
_GRID = np.linspace(0, 1, _FINER * _PIECES + 1)
# A flat distribution gets this many bins, which a pilot fills well. Its spread is about 0.3.
_BINS, _FLAT_SPREAD = 24, 0.3
_MOST_BINS = 2 * _PIECES
# The power of tempered weights is found to this share. The least still keeps a weight of 0 at 0.
_POWER_PRECISION, _LEAST_POWER = 0.05, 1e-6
# Every region keeps some density, so that weights stay bounded.
_UNIFORM_SHARE = 0.02


def effective_size(log_weight: Floats) -> float:
    top = log_weight.max()
    if not np.isfinite(top):
        return 0.0
    weight = np.exp(log_weight - top).ravel()
    return float(weight.sum() ** 2 / np.square(weight).sum())


def tempered(log_weight: Floats, least_size: float) -> tuple[Floats, float]:
    """The weights raised to the largest power β ≤ 1 that keeps this effective size, and β."""
    low, high = 0.0, 1.0
    if effective_size(log_weight) >= least_size:
        low = 1.0
    while high - low > _POWER_PRECISION * high > _LEAST_POWER:
        middle = (low + high) / 2
        low, high = (
            (middle, high) if effective_size(middle * log_weight) >= least_size else (low, middle)
        )
    return np.exp(max(low, _LEAST_POWER) * (log_weight - log_weight.max())), low


def fitted_knots(points: Floats, weight: Floats) -> Floats:
    """For each row of `points`, equally spaced quantiles of its smoothed weighted histogram."""
    knots = np.empty((len(points), _PIECES + 1))
    middles, cumulative = (_GRID[1:] + _GRID[:-1]) / 2, np.zeros(len(_GRID))
    share, levels = weight / weight.sum(), _GRID[::_FINER]
    uniform = _UNIFORM_SHARE / len(points) ** 0.5 / len(middles)
    weighted = points * share
    spreads = np.sqrt(np.abs(np.einsum("si,si->s", weighted, points) - weighted.sum(axis=1) ** 2))
    for s, row in enumerate(points):
        # The bins narrow with the distribution, so a sharp peak is resolved as well as a flat one.
        spread = max(spreads[s], _FLAT_SPREAD * _BINS / _MOST_BINS)
        bins = max(int(_FLAT_SPREAD * _BINS / spread), _BINS)
        mass = np.bincount(np.minimum((row * bins).astype(np.intp), bins - 1), weight, bins)
        density = np.interp(middles, (np.arange(bins) + 0.5) / bins, mass)
        density += uniform * density.sum()
        density.cumsum(out=cumulative[1:])
        knots[s] = np.interp(levels * cumulative[-1], cumulative, _GRID)
    return knots


def log_slopes_at(knots: Floats, warped: Floats) -> Floats:
    """ln of the slope of one axis's map, at the points that it takes to these."""
    # Few cells of the grid hold a knot, and only the points in those need a search.
    piece_at = knots[1:-1].searchsorted(_GRID, side="right")
    cell = np.minimum((warped * (len(_GRID) - 1)).astype(np.intp), len(_GRID) - 2)
    piece = piece_at[cell]
    unsure = np.flatnonzero(piece != piece_at[1:][cell])
    piece[unsure] = knots[1:-1].searchsorted(warped[unsure], side="right")
    log_slopes: Floats = np.log(np.maximum(np.diff(knots) * _PIECES, 1e-300))[piece]
    return log_slopes


def no_warp() -> Floats:
    return np.empty((0, _PIECES + 1))
