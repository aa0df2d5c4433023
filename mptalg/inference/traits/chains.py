"""Markov chains from nutpie's NUTS. Each has its own start, pilot run and parameterisation."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numba
import numpy as np
import nutpie
import pyarrow
from nutpie.compile_pymc import CompiledPyMCModel

from mptalg.core import work
from mptalg.core.arrays import LANES, Flags, Floats
from mptalg.inference.traits import kernel
from mptalg.inference.traits.population import Population
from mptalg.numeric.lowering import cost, ints

# Seconds between looks at the progress and at Ctrl-C.
_POLL = 0.1
# 64-bit words, several times what the description of a state takes.
_STATE_SIZE = 1024
# Starts of μ are about as wide as its default prior, so that chains can find different twins.
_START_OF_MEANS, _START_OF_OTHERS = 1.5, 0.5
# Φ levels off within two probits, so a likelihood with less curvature than this is more of a step
# than a parabola. Its parabola is faded out, as it would mislead where σ is large.
_STEP_LIKE = 2.0
# Nominal nanoseconds of a gradient, fitted to measured times: for each call, and for each lane
# and parameter.
_CALL_COST, _PARAMETER_COST = 1000, 3


class Run(NamedTuple):
    warmup: int
    draws: int
    kept: int
    """The number of draws that are kept with each person's values."""
    acceptance: float
    depth: int = 8
    """A draw takes at most 2^depth gradients."""


class Draws(NamedTuple):
    """The first axis is the draw; for several chains, the second."""

    coefficients: Floats
    sigma: Floats
    """For each parameter, and 0 for those that are common to all."""
    correlations: Floats
    """Of the pairs of parameters in `np.tril_indices`."""
    diverged: Flags
    eta: Floats
    """For each draw that is kept, each parameter and each person."""


def _padded(rows: Floats) -> Floats:
    return np.ascontiguousarray(np.pad(rows, ((0, 0), (0, -rows.shape[1] % LANES))))


class Chain:
    def __init__(self, population: Population, rng: np.random.Generator) -> None:
        names, persons, traits = population.parameters, population.persons, population.traits
        terms, prior = population.terms, population.prior
        design = np.vstack(
            [np.ones((len(names), len(persons)))] + [t.design[:, persons] for t in terms]
        )
        self.target = kernel.Target(
            population.table,
            _padded(population.counts[np.ix_(persons, population.cells)].T),
            len(persons),
            traits.copy(),
            _padded(design),
            ints([*range(len(names)), *(names.index(t.parameter) for t in population.owners)]),
            population.runs,
            np.array([prior.mean, prior.spread, prior.effect], np.float64),
            *(
                _padded(np.zeros((len(rows), len(persons))))
                for rows in (traits, traits, names, names)
            ),
        )
        self.scratch = kernel.new_scratch(population.table, len(traits), len(design))
        self.rng, self.spent = rng, 0.0
        self.shown = len(design) + len(traits) * (len(traits) + 1) // 2
        self.start = rng.uniform(-1, 1, self.shown + len(traits) * len(persons)) * _START_OF_OTHERS
        self.start[: len(names)] *= _START_OF_MEANS / _START_OF_OTHERS
        self._prepare(Run(0, 1, 1, 0))

    def _prepare(self, run: Run) -> None:
        points = np.zeros((run.kept, len(self.start)))
        self.record = kernel.Record(points, ints([0]), run.warmup, run.draws // run.kept)
        state, self.memory = (
            (self.target, self.scratch, self.record),
            np.zeros(_STATE_SIZE, np.int64),
        )
        kernel.pin(state, self.memory)
        self.density, self.recorder = kernel.callbacks(numba.typeof(state))

    def log_density(self, point: Floats) -> tuple[float, Floats]:
        """Up to a constant, with its gradient. It leaves each person's results in `target`."""
        value, gradient = np.zeros(1), np.zeros(len(point))
        addresses = (x.ctypes.data for x in (point, gradient, value, self.memory))
        kernel.DENSITY(self.density.address)(len(point), *addresses)
        return float(value[0]), gradient

    def launch(self, run: Run) -> Any:
        """A sampler that runs in the background.

        The class is nutpie's holder of a pair of C functions, and needs nothing of PyMC.
        """
        self._prepare(run)
        compiled = CompiledPyMCModel(
            dims={},
            compiled_logp_func=self.density,
            compiled_expand_func=self.recorder,
            initial_point_func=lambda _: self.start,
            # The sampler's thread uses these until it ends, also after an interrupt.
            shared_data={"state": (self.target, self.scratch, self.record)},
            user_data=self.memory,
            n_expanded=self.shown,
            shape_info=(["x"], None, [(self.shown,)]),
            logp_func=None,
            expand_func=None,
            _n_dim=len(self.start),
            _shapes={},
            _coords={},
        )
        return nutpie.sample(
            compiled,
            tune=run.warmup,
            draws=run.draws,
            target_accept=run.acceptance,
            maxdepth=run.depth,
            chains=1,
            cores=1,
            seed=int(self.rng.integers(2**63)),
            progress_bar=False,
            return_raw_trace=True,
            blocking=False,
        )

    def collect(self, trace: Any, run: Run) -> Draws:
        """The draws of a run, which also prepare the next one."""
        t, ((shown,), (statistics,)) = self.target, trace.get_arrow_trace()
        x = (
            pyarrow.array(shown.column("x"))
            .flatten()
            .to_numpy()
            .reshape(-1, self.shown)[run.warmup :]
        )
        lane = cost(t.table) + _PARAMETER_COST * len(t.eta) + len(t.traits) ** 2 / 4
        gradients = int(statistics.column("n_steps").to_numpy().sum())
        self.spent += gradients * (_CALL_COST + lane * t.counts.shape[1]) / 1e9
        coefficients, log_sigma, u = np.split(x, np.cumsum([len(t.owner), len(t.traits)]), axis=1)
        sigma = np.zeros((len(x), len(t.eta)))
        sigma[:, t.traits] = np.exp(log_sigma)
        factor = np.tile(np.eye(len(t.eta)), (len(x), 1, 1))
        later, earlier = np.tril_indices(len(t.traits), -1)
        factor[:, t.traits[later], t.traits[earlier]] = np.sinh(u)
        factor /= np.linalg.norm(factor, axis=2, keepdims=True)
        correlations = (factor @ factor.mT)[:, *np.tril_indices(len(t.eta), -1)]
        eta, slope = np.zeros((2, run.kept, len(t.eta), t.persons))
        for k, point in enumerate(self.record.points):
            self.log_density(point)
            eta[k], slope[k] = t.eta[:, : t.persons], t.slope[:, : t.persons]
        self._learn(coefficients[-1], sigma, eta, slope)
        diverged = statistics.column("diverging").to_numpy()[run.warmup :]
        return Draws(coefficients, sigma, correlations, diverged, eta)

    def _learn(self, coefficients: Floats, sigma: Floats, eta: Floats, slope: Floats) -> None:
        """Fit each person's parabolas by regressing the slope on η, and start near the last draw.

        The traits that the counts tell most about come first, as z only heeds the earlier ones.
        """
        t, centre = self.target, eta.mean(axis=0)
        fall = np.clip(((centre - eta) * slope).mean(axis=0), 0, 1)
        curvature = fall / np.maximum(eta.var(axis=0), np.finfo(np.float64).eps)
        trust = curvature**2 / (curvature**2 + _STEP_LIKE**2)
        precision = trust * curvature
        pull = trust * slope.mean(axis=0) + precision * centre
        information = np.median(precision, axis=1) * np.median(sigma, axis=0) ** 2
        t.traits[:] = t.traits[np.argsort(-information[t.traits], kind="stable")]
        t.precision[:], t.pull[:] = _padded(precision[t.traits]), _padded(pull[t.traits])
        known = np.concatenate([coefficients, np.log(sigma[-1, t.traits])])
        others = self.rng.uniform(-1, 1, len(self.start) - len(known)) * _START_OF_OTHERS
        self.start = np.concatenate([known, others])


def sample(chains: Sequence[Chain], run: Run, task: str) -> list[Draws]:
    """One run of each chain, with as many at a time as there are threads."""
    length, results = run.warmup + run.draws, list[Draws]()
    for part in work.slices(len(chains), work.thread_count()):
        batch, done = chains[part], len(results) * length
        with contextlib.ExitStack() as running:
            samplers = []
            for chain in batch:
                samplers.append(chain.launch(run))
                running.callback(samplers[-1].cancel)
            for chain, sampler in zip(batch, samplers):
                trace = None
                while trace is None:
                    steps = sum(int(x.record.calls[0]) for x in batch)
                    work.report(task, done + steps, len(chains) * length)
                    with contextlib.suppress(TimeoutError):
                        trace = sampler.wait(timeout=_POLL)
                results.append(chain.collect(trace, run))
    return results
