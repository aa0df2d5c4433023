"""Runs the chains again, longer or with smaller steps, until ArviZ finds that they agree."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import arviz
import attrs
import numpy as np

from mptalg.algebra.design import Design
from mptalg.analysis.identification import Identification, identify
from mptalg.core.arrays import Floats
from mptalg.core.limits import Limit
from mptalg.inference.traits.chains import Chain, Draws, Run, sample
from mptalg.inference.traits.population import Population
from mptalg.inference.traits.predictive import probabilities

# The number of chains and both thresholds are those of Vehtari et al. (2021).
_CHAINS, _MOST_R_HAT, _LEAST_ESS = 4, 1.01, 400
# The pilot only has to find each person roughly, so its trajectories are cut short.
_PILOT = Run(warmup=100, draws=100, kept=100, acceptance=0.8, depth=5)
_WARMUP, _KEPT = 200, 250
# A run replaces the last, which at this growth wastes at most a third of the work.
_GROWTH = 3
# Draws of a chain's first run. A small study gets more, since they cost less than the start-up.
_FEWEST_FIRST, _MOST_FIRST, _FIRST_VALUES = 500, 2500, 500_000
# Numbers about the population that one chain may hold, which bounds the memory.
_MOST_VALUES = 4_000_000
# Each run with more than a few divergences is followed by one at the next rate of acceptance.
_ACCEPTANCES, _FEW_DIVERGENCES = (0.8, 0.95, 0.99), 0.001
# With a greater share, part of the posterior is probably missing.
_MANY_DIVERGENCES = 0.01
# Chains above the first R-hat are far apart, and predictions below the second are alike.
_APART, _ALIKE = 1.2, 1.05


class Mixing(NamedTuple):
    ess: float
    r_hat: float

    @classmethod
    def of(cls, *quantities: Floats) -> Mixing:
        """The worst bulk effective size and R-hat. Each quantity has a row for each chain."""
        # ArviZ would have Numba compile in each process, which costs more than it saves.
        before, arviz.Numba.numba_flag = arviz.Numba.numba_flag, False
        try:
            ess, r_hat = (np.array([f(x) for x in quantities]) for f in (arviz.ess, arviz.rhat))
        finally:
            arviz.Numba.numba_flag = before
        return cls(float(ess.min()), float(r_hat.max()))


@attrs.frozen(slots=False)
class Posterior:
    """Of one population. Each quantity has a row of draws for each chain."""

    population: Population
    identification: Identification
    draws: Draws

    @cached_property
    def mu(self) -> dict[str, Floats]:
        return dict(zip(self.population.parameters, np.moveaxis(self.draws.coefficients, -1, 0)))

    @cached_property
    def sigma(self) -> dict[str, Floats]:
        names = self.population.parameters
        return {names[s]: self.draws.sigma[..., s] for s in self.population.traits}

    @cached_property
    def correlations(self) -> dict[tuple[str, str], Floats]:
        """Of the traits that some person has counts for."""
        names, has = self.population.parameters, self.population.informed
        return {
            (names[r], names[s]): self.draws.correlations[..., k]
            for k, (s, r) in enumerate(np.transpose(np.tril_indices(len(names), -1)).tolist())
            if names[r] in self.sigma and names[s] in self.sigma and (has[:, r] & has[:, s]).any()
        }

    @cached_property
    def effects(self) -> dict[tuple[str, str, str | None], Floats]:
        """By parameter, column and level: slopes, and distances from μ."""
        start = len(self.mu)
        effects: dict[tuple[str, str, str | None], Floats] = {}
        for term in self.population.terms:
            own = self.draws.coefficients[..., start : start + len(term.design)] @ term.effects
            levels: Sequence[str | None] = term.levels or [None]
            effects |= {(term.parameter, term.column, x): own[..., k] for k, x in enumerate(levels)}
            start += len(term.design)
        return effects

    @cached_property
    def mixing(self) -> dict[object, Mixing]:
        """Under the keys of `mu`, `correlations` and `effects`. A parameter's covers its σ."""
        spreads: dict[object, list[Floats]] = {name: [sigma] for name, sigma in self.sigma.items()}
        return {
            key: Mixing.of(x, *spreads.get(key, ()))
            for group in (self.mu, self.correlations, self.effects)
            for key, x in group.items()
        }

    @cached_property
    def on_different_twins(self) -> list[str]:
        """The parameters on which the chains differ, although they predict the same."""
        apart = [name for name in self.mu if self.mixing[name].r_hat > _APART]
        if not apart or not self.identification.twins:
            return []
        means = [
            [probabilities(self.population, eta).mean(axis=0) for eta in chain]
            for chain in self.draws.eta
        ]
        varying = [x for x in np.moveaxis(np.array(means), -1, 0) if not np.allclose(x, x[0, 0])]
        return apart if Mixing.of(*varying).r_hat < _ALIKE else []

    def faults(self) -> Iterator[str]:
        """Why the chains have not converged."""
        ess, r_hat = np.transpose(list(self.mixing.values()))
        if not r_hat.max() < _MOST_R_HAT:
            yield f"R-hat is {r_hat.max():.3f}, not below {_MOST_R_HAT}"
        if not ess.min() > _LEAST_ESS:
            yield f"the effective size is {ess.min():.0f}, not above {_LEAST_ESS}"
        if (share := self.draws.diverged.mean()) > _MANY_DIVERGENCES:
            yield f"{share:.1%} of the draws diverged"


def _identification(population: Population) -> Identification:
    model = population.model
    trees = {model.cells[j][0] for j in population.cells}
    return identify(Design.of(model, [int(tree.name in trees) for tree in model.trees]).model)


def converge(
    populations: Sequence[Population], least: int | None, budget: float, rng: np.random.Generator
) -> list[Posterior]:
    """The last run, of at least `least` draws. Each run is sized to the rest of the budget."""
    identifications = list(map(_identification, populations))
    groups = [[Chain(one, own) for own in rng.spawn(_CHAINS)] for one in populations]
    chains = [chain for group in groups for chain in group]
    size = sum(len(group[0].start) for group in groups)
    most = _MOST_VALUES // sum(
        len(one.parameters) ** 2 + 4 * len(one.owners) for one in populations
    )
    Limit(most, "draws in a chain of this model").check(least or 0)
    wanted = least or min(max(_FIRST_VALUES // size, _FEWEST_FIRST), _MOST_FIRST)
    run, steps, spent, posteriors = _PILOT, 0, 0.0, list[Posterior]()
    sample(chains, run, "Finding the persons")
    while True:
        before, spent = spent, sum(chain.spent for chain in chains)
        affordable = int((budget - spent) / (spent - before) * (run.warmup + run.draws)) - _WARMUP
        draws = min(wanted, affordable, most)
        if posteriors and (draws, _ACCEPTANCES[steps]) <= (run.draws, run.acceptance):
            return posteriors
        draws = max(draws, least or _PILOT.draws)
        run = Run(_WARMUP, draws, min(draws, _KEPT), _ACCEPTANCES[steps])
        results = iter(sample(chains, run, f"Sampling {_CHAINS} chains of {draws:,} draws"))
        posteriors = [
            Posterior(one, found, Draws(*map(np.stack, zip(*(next(results) for _ in group)))))
            for one, found, group in zip(populations, identifications, groups)
        ]
        if max(one.draws.diverged.mean() for one in posteriors) > _FEW_DIVERGENCES:
            steps = min(steps + 1, len(_ACCEPTANCES) - 1)
        # No length of run brings chains on different twins together.
        lacking = [one for one in posteriors if any(one.faults()) and not one.on_different_twins]
        wanted = draws * _GROWTH if lacking else draws
