"""How well the data determine the estimates: boundaries, uniqueness and standard errors."""

from __future__ import annotations

import itertools
from typing import NamedTuple

import numpy as np

from mptalg.core.arrays import Flags, Floats
from mptalg.numeric.fit.optimum import Likelihood, Optimum, Search
from mptalg.numeric.fit.profile import beyond
from mptalg.numeric.fit.resolution import LARGE_SAMPLE


class Precision(NamedTuple):
    determined: Flags
    standard_error: Floats
    pressed: Flags
    """Whether the likelihood pushes the estimate against a constraint."""
    doubtful: Flags
    """Whether `determined` rests on a refit that did not converge."""


# Kernels within this many tolerances are equal. At a flat optimum a climb ends several short.
_EQUAL = 100
# A move onto a constraint may cost this many, which leaves room for that.
_SNAPPING = 10
# What rounding does to a kernel, for each observation.
_ROUNDING = 4e-15


def fits_as_well(likelihood: Likelihood, counts: Floats, other: Optimum, best: Optimum) -> Flags:
    """Whether `other` loses nothing against `best` that a search could have avoided."""
    allowed = _EQUAL * likelihood.resolution(counts).tolerance + _ROUNDING * counts.sum(axis=1)
    return np.asarray(best.kernel - other.kernel <= allowed)


def _loses_nothing(likelihood: Likelihood, counts: Floats, new: Optimum, old: Optimum) -> Flags:
    """Stricter, for a move that no search made, and still sharp in a huge sample."""
    total = counts.sum(axis=1)
    loss, rounded = old.kernel - new.kernel, total
    if (total > LARGE_SAMPLE).any():
        g2 = likelihood.g2(counts, old)
        loss = (likelihood.g2(counts, new) - g2) / 2
        # A deviance is rounded like Σ |n − e|, which is at most about √(N G²).
        rounded = np.where(total > LARGE_SAMPLE, np.sqrt(total * np.abs(g2)), total)
    tolerance = likelihood.resolution(counts).tolerance
    return np.asarray(loss <= _SNAPPING * tolerance + _ROUNDING * rounded)


# Estimates this close to a constraint are tried on it, the closest first. A parameter that enters
# as a square or a cube is only found to that root of the precision.
_REACHES = 1e-10, 1e-5, 3e-3


def snapped(likelihood: Likelihood, counts: Floats, best: Optimum) -> Optimum:
    """Put estimates exactly on the constraints that the interior-point method stops short of."""
    if not len(likelihood.coupled):
        return best
    region, kernel, theta = likelihood.region, best.kernel.copy(), best.theta.copy()
    width = region.high - region.low
    room = np.minimum(theta - region.low, region.high - theta) / width
    if len(region.edges):
        lower, higher = region.edges.T
        room = np.hstack([room, (theta[:, higher] - theta[:, lower]) / width[lower]])
    for closer, reach in itertools.pairwise((-np.inf, *_REACHES)):
        if not ((closer <= room) & (room < reach)).any():
            continue
        near = reach * width
        moved = np.where(theta - region.low < near, region.low, theta)
        moved = np.where(region.high - moved < near, region.high, moved)
        for lower, higher in region.edges[::-1]:
            close = moved[:, higher] - moved[:, lower] < near[lower]
            moved[close, lower] = np.minimum(moved[close, higher], region.high[lower])
        changed = (moved != theta).any(axis=1)
        if len(region.edges):
            changed &= (moved[:, region.edges[:, 0]] <= moved[:, region.edges[:, 1]]).all(axis=1)
        if len(rows := np.flatnonzero(changed)):
            old, own = best.take(rows), counts[rows]
            new = Optimum(likelihood.kernel(own, moved[rows]), moved[rows], old.converged)
            good = _loses_nothing(likelihood, own, new, old)
            kernel[rows[good]], theta[rows[good]] = new.kernel[good], new.theta[good]
    return Optimum(kernel, theta, best.converged)


# Two ordered estimates meet if they are within this many standard deviations of one observation,
# and within this share of a standard error, which is less in a large sample.
_MEETING, _MEETING_ERRORS = 1e-6, 1e-3


def _meeting(likelihood: Likelihood, counts: Floats, theta: Floats) -> Flags:
    """For each row and each edge of the order, whether its two estimates are equal."""
    lower, higher = likelihood.region.edges.T
    x, total = theta[:, higher], counts.sum(axis=1, keepdims=True)
    reach = np.minimum(_MEETING, _MEETING_ERRORS / np.sqrt(total + 1))
    return np.asarray(x - theta[:, lower] <= reach * np.sqrt(x * (1 - x)))


def at_bounds(likelihood: Likelihood, counts: Floats, theta: Floats) -> tuple[Flags, Flags]:
    """Which estimates are at 0 or 1, and which are held by an order or a bound."""
    region = likelihood.region
    held = ((theta <= region.low) & (region.low > 0)) | ((theta >= region.high) & (region.high < 1))
    if len(region.edges):
        for (lower, higher), meet in zip(region.edges, _meeting(likelihood, counts, theta).T):
            held[:, lower] |= meet
            held[:, higher] |= meet
    return (theta <= 0) | (theta >= 1), held


# A gradient presses if it is this share of √(curvature × scale): ten times a climb's tolerance
# could be gained by following it.
_PRESSING = 1e-6
# The likelihood is flat where a variance is this many times 1/scale. A binomial's is at most 1/4,
# and at a fold the climb's tolerance leaves about 1e6.
_FLAT = 1e4
# Keeps a parameter without observations from dividing by 0.
_LEAST_CURVATURE = 1e-100


def precision(likelihood: Likelihood, counts: Floats, best: Optimum, trading: Flags) -> Precision:
    """Standard errors from the observed information, and which estimates are unique.

    `trading` marks the parameters that the model itself does not identify. A flat direction of
    the likelihood only raises a suspicion, which a refit away from the estimate settles.
    """
    theta, coupled = best.theta, likelihood.coupled
    scale = likelihood.resolution(counts).scale[:, None]
    gradient, diagonal, hessian = likelihood.curvature(counts, theta, coupled)
    stiffness = np.maximum(np.abs(diagonal), scale)
    bounded = np.logical_or(*at_bounds(likelihood, counts, theta))
    pressed = bounded & (np.abs(gradient) > _PRESSING * np.sqrt(stiffness * scale))
    variance = 1 / np.maximum(diagonal, _LEAST_CURVATURE)
    flat, undetermined, doubtful = np.zeros((3, *theta.shape), dtype=np.bool_)
    undetermined[:, likelihood.separable] = diagonal[:, likelihood.separable] == 0
    if len(coupled):
        if pressed.any():
            _add_walls(hessian, likelihood, counts, theta, pressed, stiffness)
        # Along a ridge, rounding decides the sign.
        variance[:, coupled] = spread = abs(_inverse(hessian, scale).diagonal(axis1=1, axis2=2))
        flat[:, coupled] = spread * scale > _FLAT
    undetermined |= trading & ~(bounded & trading).any(axis=1, keepdims=True)
    suspect = (flat | trading | (flat.any(axis=1, keepdims=True) & bounded)) & ~undetermined
    if suspect.any():
        movable, doubtful = _movable(likelihood, counts, best, suspect, trading)
        undetermined |= movable
    standard_error = np.where(undetermined | bounded | flat, np.nan, np.sqrt(variance))
    return Precision(~undetermined, standard_error, pressed, doubtful)


def covariance(likelihood: Likelihood, counts: Floats, best: Optimum, pressed: Flags) -> Floats:
    """The inverse of the observed information, for the estimates that have a standard error."""
    theta, coupled, each = best.theta, likelihood.coupled, np.arange(best.theta.shape[1])
    scale = likelihood.resolution(counts).scale[:, None]
    _, diagonal, hessian = likelihood.curvature(counts, theta, coupled)
    inverse = np.zeros((*theta.shape, len(each)))
    inverse[:, each, each] = 1 / np.maximum(diagonal, _LEAST_CURVATURE)
    if len(coupled):
        _add_walls(hessian, likelihood, counts, theta, pressed, np.maximum(abs(diagonal), scale))
        inverse[:, coupled[:, None], coupled] = _inverse(hessian, scale)
    return inverse


# A wall is this many times as stiff as its parameters, which changes other variances by as little.
_WALL = 1e6


def _add_walls(
    hessian: Floats,
    likelihood: Likelihood,
    counts: Floats,
    theta: Floats,
    pressed: Flags,
    stiffness: Floats,
) -> None:
    """A steep curvature across each constraint that the likelihood presses against."""
    region, coupled, each = likelihood.region, likelihood.coupled, np.arange(hessian.shape[1])
    at_bound = pressed & ((theta <= region.low) | (theta >= region.high))
    hessian[:, each, each] += np.where(at_bound, _WALL * stiffness, 0)[:, coupled]
    if len(region.edges):
        tied = _meeting(likelihood, counts, theta) & pressed[:, region.edges].any(axis=2)
        walls = np.where(tied, _WALL * stiffness[:, region.edges].max(axis=2), 0)
        for pair, wall in zip(coupled.searchsorted(region.edges), walls.T):
            hessian[:, pair[:, None], pair] += wall[:, None, None] * np.array([[1, -1], [-1, 1]])


# A ridge of these shares of the scale and of the diagonal makes a singular matrix invertible, with
# variances far above `_FLAT`, and changes no other variance noticeably.
_RIDGE, _RIDGE_OF_DIAGONAL = 1e-10, 1e-15


def _inverse(hessian: Floats, scale: Floats) -> Floats:
    each = np.arange(hessian.shape[1])
    ridge = _RIDGE * scale + _RIDGE_OF_DIAGONAL * np.abs(hessian[:, each, each])
    while True:
        hessian[:, each, each] += ridge
        try:
            return np.asarray(np.linalg.inv(hessian))
        except np.linalg.LinAlgError:  # The ridge happened to cancel a rounding error.
            ridge *= 2


# How far a suspect estimate is moved: far enough that a fourth power shows. The ridge of parameters
# that trade off can be short, so they move less.
_MOVE, _MOVE_IF_TRADING = 1e-2, 1e-3
# With less than this share of its range left on one side, an estimate is as good as at that bound.
_LEAST_ROOM = 1e-6
# Parameters that trade off can also reach the same fit far from the estimate.
_EFFORT_IF_TRADING = 0.3


def _movable(
    likelihood: Likelihood, counts: Floats, best: Optimum, suspect: Flags, trading: Flags
) -> tuple[Flags, Flags]:
    """Which suspect estimates can move at no loss, and for which a refit left that open."""
    theta, region = best.theta, likelihood.region
    room = np.stack([theta - region.low, region.high - theta])
    upwards, row, s = np.nonzero(suspect & (room > _LEAST_ROOM * (region.high - region.low)))
    movable, failed = np.zeros((2, *theta.shape), dtype=np.bool_)
    if len(row):
        side = np.where(upwards, 1, -1)
        move = np.where(trading[row, s], _MOVE_IF_TRADING, _MOVE)
        limit = theta[row, s] + side * np.minimum(move, room[upwards, row, s] / 2)
        search = Search(_EFFORT_IF_TRADING if trading.any() else 0, theta[row])
        moved = beyond(likelihood, counts[row], s, side, limit, search)
        alike = fits_as_well(likelihood, counts[row], moved, best.take(row))
        movable[row[alike], s[alike]] = True
        failed[row[~moved.converged], s[~moved.converged]] = True
    return movable, failed & ~movable
