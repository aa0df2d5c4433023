"""How often the ΔG² test rejects, found by running it on simulated studies."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import attrs
import numpy as np

from mptalg.core import work
from mptalg.core.arrays import LANES, Flags, Floats, Ints
from mptalg.core.checks import generator
from mptalg.core.counts import Data
from mptalg.core.model import Model
from mptalg.errors import UnavailableError
from mptalg.inference.ratio import Ratio, at_least
from mptalg.inference.resampling import SAMPLES
from mptalg.numeric import sobol
from mptalg.numeric.fit.optimum import Likelihood
from mptalg.numeric.region import angle

# Independent scrambles of the studies, whose spread gives the error.
_REPLICATES = 32
# Studies for each scramble. The most give an error near 0.002, and the least one below 0.02.
_LEAST_EACH, _MOST_EACH = 32, 512
# Nominal nanoseconds for the studies and for their bootstraps.
_BUDGET, _BOOTSTRAP_BUDGET = 1e9, 1.5e9
# A study takes three fits and the checks of the chi-square: about this many pairs of fits.
_STUDY_COST = 3
# The common critical value rests on as many samples as this many bootstraps.
_POOL = 4
# Studies that get a bootstrap of their own. The most give an error near 0.003.
_LEAST_OWN, _MOST_OWN = 48, 1024
# Guesses go wrong within about this distance of the critical value, in normal deviates. Studies
# further off keep a small weight, in case their nulls are unlike the others.
_NEAR, _FAR_WEIGHT = 0.4, 0.05
# A bootstrap stops once the chance that the rest of it changes the decision is below this, which
# on average is after this share of its samples.
_SETTLED, _TYPICAL_SHARE = 0.005, 0.4
# At a level below 0.01 the default bootstrap is too coarse. One with this many expected past the
# critical value stands in, down to the least level.
_IN_THE_TAIL, _LEAST_ALPHA = 10, 1e-4
# Below that level, a share of bootstrapped studies up to this goes into the error.
_NEGLIGIBLE = 0.01
# The counts that are held at once.
_CELLS = 2**19
# Beyond this a normal deviate's probability rounds to 1.
_MOST_DEVIATE = 8


class Rate(NamedTuple):
    value: float
    error: float


def _binomial_quantile(u: Floats, n: Floats, p: float) -> Floats:
    """The least x with P(X ≤ x) ≥ u, by steps from the Cornish-Fisher guess."""
    from scipy.special import betainc, ndtri

    def cdf(x: Floats, size: Floats) -> Floats:
        inside = betainc(np.maximum(size - x, 1), np.maximum(x + 1, 1), 1 - p)
        return np.where(x < 0, 0, np.where(x >= size, 1, inside))

    z = ndtri(u)
    x: Floats = np.rint(n * p + z * np.sqrt(n * p * (1 - p)) + (1 - 2 * p) * (z * z - 1) / 6)
    x = x.clip(0, n)
    rows = np.arange(len(x))
    while len(rows := rows[cdf(x[rows], n[rows]) < u[rows]]):
        x[rows] += 1
    rows = np.arange(len(x))
    while len(rows := rows[cdf(x[rows] - 1, n[rows]) >= u[rows]]):
        x[rows] -= 1
    return x


def _forks(likelihood: Likelihood, p: Floats) -> list[tuple[Floats, Floats]]:
    """Each tree as binomials in turn: the share of the tree that reaches each, and its chance."""
    forks = []
    for shares in np.split(p, likelihood.tree_start[1:-1]):
        reach = shares[::-1].cumsum()[::-1][:-1]
        forks.append((reach, shares[:-1] / np.where(reach > 0, reach, 1)))
    return forks


def by_inversion(likelihood: Likelihood, p: Floats, sizes: Sequence[int], u: Floats) -> Floats:
    """A data set for each column of uniform numbers, which has a row for each free category.

    The same numbers give similar data sets at similar sizes, which keeps a curve of powers smooth.
    """
    uniforms, columns = iter(u), []
    for size, (_, chances) in zip(sizes, _forks(likelihood, p)):
        left = np.full(u.shape[1], float(size))
        for chance in chances:
            columns.append(_binomial_quantile(next(uniforms), left, chance))
            left = left - columns[-1]
        columns.append(left)
    return np.column_stack(columns)


def _turned(u: Floats, direction: Floats) -> Floats:
    """Uniform numbers still, but with the first, most even coordinate along this direction."""
    from scipy.special import ndtr, ndtri

    mirror = direction.copy()
    mirror[:1] += np.copysign(np.linalg.norm(direction), mirror[:1])
    if not mirror.any():
        return u
    z = ndtri(u)
    z -= np.outer(2 * mirror / (mirror @ mirror), np.einsum("k,kr->r", mirror, z))
    turned: Floats = ndtr(z.clip(-_MOST_DEVIATE, _MOST_DEVIATE))
    return turned


class _Studies(NamedTuple):
    delta_g2: Floats
    chi_square_p: Floats
    needs_bootstrap: Flags
    converged: Flags
    null: Floats
    """The probabilities of the fitted null."""


@attrs.frozen
class Simulation:
    """The truth `p`, its `nearest` null and the sizes follow the restricted model."""

    restricted: Likelihood
    general: Model
    p: Floats
    nearest: Floats
    sizes: Sequence[int]
    alpha: float

    def rate(self, samples: int | None, seed: int) -> Rate:
        rng = generator(seed)
        cost = self.restricted.cost + Likelihood(self.general).cost
        if samples is None:
            each = np.clip(_BUDGET / (_STUDY_COST * cost * _REPLICATES), _LEAST_EACH, _MOST_EACH)
            samples = _REPLICATES * 2 ** int(math.log2(each))
        studies = self._studies(samples, rng)
        rejects, correction = studies.chi_square_p <= self.alpha, Rate(0.0, 0.0)
        # No bootstrap rejects a statistic of 0.
        rejects[studies.needs_bootstrap] = False
        open_rows = np.flatnonzero(studies.needs_bootstrap & ~at_least(0.0, studies.delta_g2))
        if share := len(open_rows) / samples:
            rejects[open_rows], correction = self._bootstraps(studies, open_rows, cost, rng)
        groups = np.arange(samples) % _REPLICATES
        rates = np.bincount(groups, rejects) / np.bincount(groups)
        errors = [
            rates.std(ddof=1) / math.sqrt(len(rates)) if len(rates) > 1 else 0,
            share * correction.error,
            # The studies cannot show what is rarer than one of them.
            1 / (samples + 2),
            # A study whose fit did not converge may go either way.
            np.mean(~studies.converged) / 2,
        ]
        value = np.clip(rejects.mean() + share * correction.value, 0, 1)
        return Rate(float(value), math.hypot(*errors))

    def _ratio(self, counts: Floats) -> Ratio:
        model = self.restricted.model
        return Ratio.of(model, self.general, Data.of(model, counts))

    def _effect(self) -> Floats:
        """How far each binomial of the truth is from the null, in standard deviations."""
        forks = zip(self.sizes, *(_forks(self.restricted, p) for p in (self.p, self.nearest)))
        return np.concatenate(
            [
                np.pi * np.sqrt(size * reach) * (angle(chance) - angle(null))
                for size, (reach, chance), (_, null) in forks
            ]
        )

    def _studies(self, count: int, rng: np.random.Generator) -> _Studies:
        """Study k is point k // _REPLICATES of scramble k % _REPLICATES."""
        scrambles = sobol.keys(rng, _REPLICATES, len(self.p) - len(self.sizes))

        def batch(rows: slice) -> _Studies:
            first = rows.start // _REPLICATES
            u = np.stack([sobol.points(keys, first, each) for keys in scrambles], axis=2)
            u = u.reshape(len(u), each * _REPLICATES)[:, : rows.stop - rows.start]
            counts = by_inversion(self.restricted, self.p, self.sizes, _turned(u, self._effect()))
            distinct, index = np.unique(counts, axis=0, return_inverse=True)
            ratio = self._ratio(distinct)
            index = index.ravel()
            return _Studies(
                ratio.delta_g2[index],
                ratio.chi_square_p[index],
                ratio.needs_bootstrap[index],
                ratio.converged[index],
                ratio.inner.probabilities[index],
            )

        each = LANES * max(1, min(_MOST_EACH, _CELLS // len(self.p) // _REPLICATES) // LANES)
        batches = work.slices(count, each * _REPLICATES)
        parts = work.spread(batch, batches, "Simulating studies", len(batches))
        return _Studies(*map(np.concatenate, zip(*parts)))

    def _null_statistics(self, null: Floats, rows: Ints, rng: np.random.Generator) -> Floats:
        """ΔG² of one sample from each of these fitted nulls."""
        samples = (
            self.restricted.draw(null[rows[part]], self.sizes, rng)
            for part in work.slices(len(rows), _CELLS // len(self.p) + 1)
        )
        return np.concatenate([self._ratio(counts).delta_g2 for counts in samples])

    def _bootstraps(
        self, studies: _Studies, rows: Ints, cost: float, rng: np.random.Generator
    ) -> tuple[Flags, Rate]:
        """A guess at each study's decision, and the mean that the guesses lack.

        The guess takes one critical value for all. Some studies then get their own bootstrap,
        most of them near that value, and are weighted to stand for all.
        """
        from scipy.special import ndtri

        total = len(studies.null)
        if self.alpha < _LEAST_ALPHA:
            if len(rows) > _NEGLIGIBLE * total:
                raise UnavailableError(
                    f"this test needs the bootstrap, which cannot reach alpha = {self.alpha:g}",
                    help=f"use an alpha of at least {_LEAST_ALPHA:g}",
                )
            return studies.chi_square_p[rows] <= self.alpha, Rate(0.0, 0.5)
        samples = max(SAMPLES, math.ceil(_IN_THE_TAIL / self.alpha))
        pool = np.resize(rows, max(len(rows), _POOL * samples))
        null = np.sort(self._null_statistics(studies.null, pool, rng))
        observed = studies.delta_g2[rows]
        guess = ~at_least(np.quantile(null, 1 - self.alpha, method="higher"), observed)
        distance = ndtri(1 - np.searchsorted(null, observed) / len(null)) - ndtri(self.alpha)
        weight = np.exp(-np.square(distance / _NEAR) / 2) + _FAR_WEIGHT
        affordable = _BOOTSTRAP_BUDGET / (cost * samples * _TYPICAL_SHARE)
        count = int(max(min(affordable, _MOST_OWN * len(rows) / total), _LEAST_OWN))
        own = rng.choice(len(rows), count, p=weight / weight.sum())
        change = self._own_decisions(studies, rows[own], samples, rng) - guess[own]
        change *= weight.mean() / weight[own]
        # One imagined change keeps the error above 0 where all guesses were right.
        spread = math.sqrt(change.var() * count + weight.mean())
        return guess, Rate(float(change.mean()), spread / count)

    def _own_decisions(
        self, studies: _Studies, rows: Ints, samples: int, rng: np.random.Generator
    ) -> Floats:
        """1 for each study whose bootstrap rejects, and 0 for the others."""
        from scipy.special import betainc

        allowed = math.floor(self.alpha * (samples + 1)) - 1
        extreme, decisions = np.zeros(len(rows)), np.zeros(len(rows))
        active, done = np.arange(len(rows)), 0
        while len(active):
            work.report("Bootstrapping studies", len(rows) - len(active), len(rows))
            more = min(max(done // 2, math.ceil(0.5 / self.alpha)), samples - done)
            statistics = self._null_statistics(studies.null, rows[active].repeat(more), rng)
            observed = studies.delta_g2[rows[active], None]
            extreme[active] += at_least(statistics.reshape(-1, more), observed).sum(axis=1)
            done += more
            # The chance, under Jeffreys's prior, that a study's true p is below alpha.
            chance = betainc(extreme[active] + 0.5, done - extreme[active] + 0.5, self.alpha)
            decisions[active] = chance > 0.5 if done < samples else extreme[active] <= allowed
            active = active[(np.minimum(chance, 1 - chance) > _SETTLED) & (done < samples)]
        return decisions
