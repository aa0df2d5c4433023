"""How well the data determine the estimates: boundaries, standard errors and profile intervals."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mptalg.core.arrays import Flags, Floats, Ints
from mptalg.numeric.fit.optimum import Likelihood, Optimum, Search
from mptalg.numeric.region import above, angle, probability

# Log-likelihoods that differ by less than this, for each observation, count as equal.
_FLAT = 1e-11


class Precision(NamedTuple):
    determined: Flags
    standard_error: Floats
    pressed: Flags
    """Whether the likelihood pushes the estimate against a constraint."""


def snapped(likelihood: Likelihood, counts: Floats, best: Optimum) -> Optimum:
    """Put estimates exactly on the constraints that the interior-point method stops short of."""
    if not len(likelihood.coupled):
        return best
    region, (kernel, theta) = likelihood.region, (best.kernel.copy(), best.theta.copy())
    # A parameter that enters as a cube is only found to the cube root of the precision.
    for reach in 1e-10, 1e-5, 3e-3:
        moved = np.where(theta - region.low < reach, region.low, theta)
        moved = np.where(region.high - moved < reach, region.high, moved)
        for lower, higher in region.edges[::-1]:
            close = moved[:, higher] - moved[:, lower] < reach
            moved[close, lower] = np.minimum(moved[close, higher], region.high[lower])
        if not len(rows := np.flatnonzero((moved != theta).any(axis=1))):
            continue
        value = likelihood.kernel(counts[rows], moved[rows])
        good = value >= kernel[rows] - 0.1 * _FLAT * counts[rows].sum(axis=1)
        kernel[rows[good]], theta[rows[good]] = value[good], moved[rows[good]]
    return Optimum(kernel, theta, best.converged)


def _meet(theta: Floats, lower: int, higher: int) -> Flags:
    x = theta[:, higher]
    return np.asarray(x - theta[:, lower] <= 1e-6 * np.sqrt(x * (1 - x)))


def at_bounds(likelihood: Likelihood, theta: Floats) -> tuple[Flags, Flags]:
    """Which estimates are at 0 or 1, and which are held by an order or a bound."""
    region = likelihood.region
    held = ((theta <= region.low) & (region.low > 0)) | ((theta >= region.high) & (region.high < 1))
    for lower, higher in region.edges:
        held[:, [lower, higher]] |= _meet(theta, lower, higher)[:, None]
    return (theta <= 0) | (theta >= 1), held


def precision(likelihood: Likelihood, counts: Floats, best: Optimum, trading: Flags) -> Precision:
    """Standard errors from the observed information, and which estimates are unique.

    `trading` marks the parameters that the model itself does not identify. A flat direction of
    the likelihood only raises a suspicion, which a refit away from the estimate settles.
    """
    theta, coupled, region = best.theta, likelihood.coupled, likelihood.region
    total = likelihood.coupled_total(counts)[:, None] + 1e-100
    gradient, diagonal, hessian = likelihood.curvature(counts, theta, coupled)
    bounded = np.logical_or(*at_bounds(likelihood, theta))
    pressed = bounded & (np.abs(gradient) > 1e-6 * total)
    variance = 1 / np.maximum(diagonal, 1e-100)
    flat, undetermined = np.zeros((2, *theta.shape), dtype=np.bool_)
    undetermined[:, likelihood.separable] = diagonal[:, likelihood.separable] == 0
    if len(coupled):
        values, vectors = np.linalg.eigh(
            hessian / total[:, :, None] + _walls(likelihood, theta, pressed)
        )
        spread = np.einsum("rsk,rk->rs", np.square(vectors), 1 / (np.abs(values) + 1e-10))
        variance[:, coupled], flat[:, coupled] = spread / total, spread > 1e4
    undetermined |= trading & ~(bounded & trading).any(axis=1, keepdims=True)
    suspect = flat | trading | (flat.any(axis=1, keepdims=True) & bounded)
    tolerance = _FLAT * total[:, 0] + 4e-15 * counts.sum(axis=1)
    for side, room in (-1, theta - region.low), (1, region.high - theta):
        row, s = np.nonzero(suspect & ~undetermined & (room > 1e-6))
        if len(row):
            step = np.minimum(np.where(trading[row, s], 1e-3, 1e-2), room[row, s] / 2)
            # Parameters that trade off can also reach the same fit far from the estimate.
            effort = 0.3 * trading.any()
            moved = _beyond(
                likelihood, counts[row], theta[row], s, theta[row, s] + side * step, side, effort
            )
            undetermined[row, s] = moved.kernel > best.kernel[row] - tolerance[row]
    return Precision(
        ~undetermined, np.where(undetermined | bounded | flat, np.nan, np.sqrt(variance)), pressed
    )


def _walls(likelihood: Likelihood, theta: Floats, pressed: Flags) -> Floats:
    """A steep curvature across each constraint that the likelihood presses against."""
    region, coupled = likelihood.region, likelihood.coupled
    walls = np.zeros((len(theta), len(coupled), len(coupled)))
    diagonal = np.arange(len(coupled))
    walls[:, diagonal, diagonal] = (pressed & ((theta <= region.low) | (theta >= region.high)))[
        :, coupled
    ]
    for (lower, higher), pair in zip(region.edges, coupled.searchsorted(region.edges)):
        tied = pressed[:, [lower, higher]].any(axis=1) & _meet(theta, lower, higher)
        walls[:, pair[:, None], pair] += tied[:, None, None] * np.array([[1, -1], [-1, 1]])
    return 1e6 * walls


def _beyond(
    likelihood: Likelihood,
    counts: Floats,
    guess: Floats,
    s: Ints,
    limit: Floats,
    side: int,
    effort: float,
) -> Optimum:
    """The best fit of each row with its parameter s at or past its limit, on the given side."""
    region = likelihood.region
    low, high = (np.tile(bound, (len(s), 1)) for bound in (region.low, region.high))
    if side > 0:
        low = np.maximum(low, above(region)[s] * limit[:, None])
    else:
        high = np.minimum(high, np.where(above(region).T[s], limit[:, None], 1.0))
    return likelihood.maximise(counts, Search(effort, guess, low, high))


def profile_intervals(
    likelihood: Likelihood, counts: Floats, best: Optimum, z: float, parameters: Sequence[int]
) -> Floats:
    """For each row and parameter, the least and greatest value whose deviance is within z².

    Asking for the best fit past a limit, and not at it, makes the deviance monotone, so the
    interval also spans separate peaks.
    """
    row, s = np.repeat(np.arange(len(counts)), len(parameters)), np.tile(parameters, len(counts))
    ends = [_profile_end(likelihood, counts[row], best.take(row), s, z, side) for side in (-1, 1)]
    return np.stack(ends, axis=1).reshape(len(counts), len(parameters), 2)


def _profile_end(
    likelihood: Likelihood, counts: Floats, best: Optimum, s: Ints, z: float, side: int
) -> Floats:
    """Secant steps on the root of the deviance against the angle, which is close to a line."""
    end = (likelihood.region.high if side > 0 else likelihood.region.low)[s]
    start = angle(best.theta[np.arange(len(s)), s])
    span = np.maximum(side * (angle(end) - start) - 1e-7, 0)
    distance = np.minimum(span, z / (np.pi * np.sqrt(counts.sum(axis=1) / 4 + 1)))
    guess = best.theta.copy()
    # Single climbs find the limit; a search from many starts then confirms it or moves it out.
    for effort in 0, 0.5:
        inner, outer = np.zeros(len(s)), np.full(len(s), np.inf)
        last, last_root = np.zeros(len(s)), np.zeros(len(s))
        rows = np.flatnonzero(distance < span if effort else span > 0)
        for iteration in range(60):
            if not len(rows):
                break
            here = distance[rows]
            limit = probability(start[rows] + side * here)
            found = _beyond(likelihood, counts[rows], guess[rows], s[rows], limit, side, effort)
            guess[rows] = found.theta
            root = np.sqrt(2 * np.maximum(best.kernel[rows] - found.kernel, 0))
            inner[rows], outer[rows] = np.where(root < z, (here, outer[rows]), (inner[rows], here))
            with np.errstate(divide="ignore", invalid="ignore"):
                step = here + (z - root) * (here - last[rows]) / (root - last_root[rows])
            trusted = (inner[rows] < step) & (step < outer[rows]) & (iteration < 12)
            step = np.minimum(np.where(trusted, step, (inner[rows] + outer[rows]) / 2), span[rows])
            last[rows], last_root[rows] = here, root
            going = (np.abs(root - z) > 1e-5) & (np.abs(step - here) > 1e-10)
            rows = rows[going]
            distance[rows] = step[going]
    return np.where(distance >= span, end, probability(start + side * distance))
