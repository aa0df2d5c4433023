"""A product density on the cube, fitted to weighted points, for importance sampling."""

from __future__ import annotations

import numpy as np

from mptalg.core.arrays import Floats

_PIECES = 128
_BINS = 24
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
    while high - low > 0.05 * high > 1e-6:
        middle = (low + high) / 2
        low, high = (
            (middle, high) if effective_size(middle * log_weight) >= least_size else (low, middle)
        )
    return np.exp(max(low, 1e-6) * (log_weight - log_weight.max())), low


def fitted_knots(points: Floats, weight: Floats) -> Floats:
    """For each row of `points`, equally spaced quantiles of its smoothed weighted histogram."""
    knots = np.empty((len(points), _PIECES + 1))
    grid = np.linspace(0, 1, 8 * _PIECES + 1)
    middles = (grid[1:] + grid[:-1]) / 2
    share, levels = weight / weight.sum(), np.linspace(0, 1, _PIECES + 1)
    squares = np.einsum("si,si,i->s", points, points, share)
    spreads = np.sqrt(np.abs(squares - np.einsum("si,i->s", points, share) ** 2))
    for s, row in enumerate(points):
        # The bins narrow with the distribution, so a sharp peak is resolved as well as a flat one.
        bins = int(min(max(0.3 * _BINS / (spreads[s] + 1e-9), _BINS), 2 * _PIECES))
        mass = np.bincount(np.minimum((row * bins).astype(np.intp), bins - 1), weight, bins)
        density = np.interp(middles, (np.arange(bins) + 0.5) / bins, mass)
        cumulative = np.cumsum(density / density.mean() + _UNIFORM_SHARE / np.sqrt(len(points)))
        knots[s] = np.interp(levels * cumulative[-1], np.concatenate([[0], cumulative]), grid)
    return knots


def no_warp() -> Floats:
    return np.empty((0, _PIECES + 1))
