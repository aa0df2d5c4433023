"""The p of G² where expected counts are too small for the chi-square."""

from __future__ import annotations

import functools
import statistics
from typing import NamedTuple

import numpy as np

from mptalg.core.arrays import Flags, Floats, Ints
from mptalg.numeric.fit.optimum import Likelihood, log_factorial, x_log_y

# An approximation is judged by how often it would reject a true model at this level.
_LEVEL = 0.05
# The chi-square stands where that rate lies in this range, so well-filled tables keep its p.
_FIT_RATES = 0.04, 0.06
# A test can only turn to the bootstrap, which is slow. So it bears a higher rate (the liberal
# criterion of Bradley, 1978), and a low one, which errs on the safe side, until power is lost.
_TEST_RATES = 0.01, 0.075
# A matched curve with fewer degrees of freedom shows that a few cells carry G². Its steps are
# then too coarse for a smooth curve, which may raise p but not lower it.
_LEAST_SHAPE = 3.5
# Below this share of its df, the mean of G² comes from so few counts that it cannot scale G².
_LEAST_INFLATION = 0.5
# Keeps the cumulants of a table that cannot vary away from 0.
_EPSILON = 1e-9
# The expected counts that are tabulated. Smaller ones add nothing, and larger are asymptotic.
_GRID = np.geomspace(1e-7, 100, 600)
# A Poisson count with the largest of these means exceeds this with a chance below 1e-18.
_MOST_COUNT = 200
# Below this, SciPy takes ten times as long for the upper tail at df = 1 as for the lower one.
_SMALL_STATISTIC = 2.5
# The first three cumulants of the chi-square, for each degree of freedom.
_CHI_SQUARE = np.array([1.0, 2.0, 8.0])


class Tail(NamedTuple):
    p: Floats
    corrected: Flags
    """Where p is not that of the chi-square."""
    cautious: Flags
    """Where the counts are too sparse for the correction too, so that p errs on the large side."""


def chi_square_tail(statistic: Floats, df: Floats | Ints | int) -> Floats:
    from scipy.special import chdtr, chdtrc

    far = chdtrc(df, np.maximum(statistic, _SMALL_STATISTIC))
    tail: Floats = np.where(statistic < _SMALL_STATISTIC, 1 - chdtr(df, statistic), far)
    return tail


@functools.cache
def _poisson_deviance() -> Floats:
    """The table of `excess_cumulants`, by summing over the counts; then a row for m = ∞."""
    m, x = _GRID[:, None], np.arange(_MOST_COUNT + 1.0)[None]
    chance, surplus = np.exp(x * np.log(m) - m - log_factorial(x)), x - m

    def expectation(values: Floats) -> Floats:
        total: Floats = (chance * values).sum(axis=1, keepdims=True)
        return total

    deviance = 2 * (x_log_y(x, x / m) - surplus)
    mean, slope = expectation(deviance), expectation(deviance * surplus) / m
    rest = deviance - mean - slope * surplus
    # Leverage narrows a count as from Poisson to binomial, by a series in Charlier polynomials.
    second = surplus**2 - x
    third = (surplus - 2) * second - 2 * m * surplus
    fourth = (surplus - 3) * third - 3 * m * second
    bend = expectation(rest * second) / m
    columns = [
        mean,
        slope,
        -bend / 2,
        expectation(rest * (third / 3 + fourth / 8)) / m**2,
        expectation(rest**2),
        (bend**2 - expectation(rest**2 * second) / m) / 2,
        expectation(rest**3),
        expectation(rest**2 * surplus),
    ]
    return np.vstack([np.hstack(columns), [1, 0, -1, 0, 2, -2, 8, 0]])


def excess_cumulants(likelihood: Likelihood, theta: Floats, sizes: Floats) -> Floats:
    """For each fit, how far the first three cumulants of G² exceed df, 2 df and 8 df."""
    from mptalg.numeric.kernels import cumulants

    excess = np.zeros((len(theta), 3))
    cumulants.excess_cumulants(
        likelihood.branches,
        likelihood.tree_of,
        np.ascontiguousarray(sizes),
        np.ascontiguousarray(theta),
        _GRID,
        _poisson_deviance(),
        excess,
    )
    return excess


def inflation(excess: float, df: int) -> float:
    """The mean of G² over its df. A table that hardly varies must not make G² look large."""
    return max(1 + excess / df, _LEAST_INFLATION)


_normal_quantile = functools.cache(statistics.NormalDist().inv_cdf)


def _quantile(df: Floats | Ints, rate: float) -> Floats:
    """What a chi-square exceeds at this rate, after Wilson and Hilferty: quick, and near enough."""
    spread = 2 / 9 / df
    root: Floats = 1 - spread - _normal_quantile(rate) * np.sqrt(spread)
    return df * root**3


def tail_of_fit(likelihood: Likelihood, theta: Floats, sizes: Floats, g2: Floats, df: Ints) -> Tail:
    """From the chi-square, or from one shifted and scaled to the cumulants of G². df is above 0."""
    return matched_tail(excess_cumulants(likelihood, theta, sizes), g2, df)


def matched_tail(excess: Floats, g2: Floats, df: Ints) -> Tail:
    cumulants = excess + df[:, None] * _CHI_SQUARE
    mean, variance, third = np.maximum(cumulants, _EPSILON).T
    # No curve may start below 0, as G² cannot.
    scale = np.maximum(third / (4 * variance), variance / (2 * mean))
    shape = variance / (2 * scale**2)
    shift = mean - scale * shape
    critical = (_quantile(df, _LEVEL) - shift) / scale
    low, high = _FIT_RATES
    wrong = np.flatnonzero((critical > _quantile(shape, low)) | (critical < _quantile(shape, high)))
    tail = Tail(chi_square_tail(g2, df), np.zeros(len(df), np.bool_), np.zeros(len(df), np.bool_))
    if not len(wrong):
        return tail
    matched = chi_square_tail(np.maximum((g2 - shift) / scale, 0)[wrong], shape[wrong])
    trusted = (shape[wrong] >= _LEAST_SHAPE) | (matched > tail.p[wrong])
    tail.p[wrong[trusted]] = matched[trusted]
    tail.corrected[wrong], tail.cautious[wrong] = trusted, ~trusted
    return tail


def misleads_test(mean: Floats, df: Ints) -> Flags:
    """Whether the chi-square fails for a ΔG² that has this mean under the null. df is above 0."""
    critical = _quantile(df, _LEVEL) * df / np.maximum(mean, _EPSILON)
    low, high = _TEST_RATES
    return (critical > _quantile(df, low)) | (critical < _quantile(df, high))
