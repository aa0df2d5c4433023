"""Simulated data and the bootstrap."""

from __future__ import annotations

import functools
import itertools
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from typing import NamedTuple

import attrs
import numpy as np

from mptalg.core import exact, work
from mptalg.core.arrays import Flags, Floats
from mptalg.core.checks import check_choice, check_samples, generator
from mptalg.core.counts import Data
from mptalg.core.model import Model, Sizes
from mptalg.core.results import Row, Tabular
from mptalg.errors import listing
from mptalg.inference.by_parameter import ByParameter
from mptalg.inference.estimates import normal_quantile
from mptalg.inference.fitting import Fits, fit
from mptalg.inference.ratio import Ratio, at_least
from mptalg.inference.sources import Resampled, Source, Sums, Trials
from mptalg.inference.sparse import chi_square_tail
from mptalg.inference.spread import DesignEffect
from mptalg.numeric.fit.optimum import Likelihood

SAMPLES = 1000
KINDS = ("parametric", "nonparametric")
# A batch takes about this many nominal nanoseconds, within these numbers of samples. That is
# worth sending to another machine, and short enough to keep all workers busy.
_BATCH_COST, _LEAST_BATCH, _MOST_BATCH = 1e8, 4, 500


def predictions(likelihood: Likelihood, at: exact.Point) -> Floats:
    point = exact.point_of(likelihood.model, at)
    theta = np.array([[float(point[name]) for name in likelihood.model.parameters]])
    return likelihood.probabilities(theta).ravel()


def simulate(model: Model, at: exact.Point, n: Sizes, rows: int = 1, seed: int = 0) -> Floats:
    check_samples(rows, "rows")
    likelihood = Likelihood(model)
    p = np.broadcast_to(predictions(likelihood, at), (rows, len(model.cells)))
    return likelihood.draw(p, model.whole_sizes(n), generator(seed))


class _Batch(NamedTuple):
    source: Source
    near: Floats | None
    rows: int
    seed: int


class Replicates(NamedTuple):
    statistic: Floats
    converged: Flags
    estimates: Floats


def _replicate(model: Model, general: Model | None, batch: _Batch) -> Replicates:
    rng = np.random.default_rng(batch.seed)
    data = Data.of(model, batch.source.draw(Likelihood(model), batch.rows, rng))
    fits = fit(model, data, batch.near)
    estimates = np.empty((batch.rows, 0)) if batch.near is None else fits.free_estimates
    statistic, converged = fits.g2, fits.converged
    if general is not None:
        ratio = Ratio(fits, fit(general, data.reordered(model, general)))
        statistic, converged = ratio.delta_g2, ratio.converged
    if isinstance(batch.source, Sums) and batch.source.effect:
        statistic = batch.source.effect.with_noise(statistic, rng)
    return Replicates(statistic, converged, estimates)


def replicates(
    likelihood: Likelihood,
    general: Model | None,
    sources: Sequence[Source],
    samples: int,
    rng: np.random.Generator,
    executor: Executor | None = None,
    near: Floats | None = None,
) -> Iterator[Replicates]:
    """For each source: G², or ΔG² to `general`, and the estimates.

    Estimates come only with a row of `near` for each source, which picks among twins.
    """
    check_samples(samples)
    model = likelihood.model
    parts = work.slices(
        samples, int(np.clip(_BATCH_COST / likelihood.cost, _LEAST_BATCH, _MOST_BATCH))
    )
    batches = (
        _Batch(
            source,
            None if near is None else near[k],
            part.stop - part.start,
            int(rng.integers(2**63)),
        )
        for k, source in enumerate(sources)
        for part in parts
    )
    job = functools.partial(_replicate, model, general)
    results = work.spread(job, batches, "Resampling", len(sources) * len(parts), executor)
    for _ in sources:
        yield Replicates(*map(np.concatenate, zip(*(next(results) for _ in parts))))


def source_of(
    fits: Fits,
    row: int,
    kind: str,
    effect: DesignEffect | None = None,
    probabilities: Floats | None = None,
) -> Source:
    """Samples like one data set, at its fitted `probabilities` or at others.

    `effect` is that on a statistic whose null distribution they are to give.
    """
    fitted = fits.probabilities[row] if probabilities is None else probabilities
    if row not in fits.spreads:
        sizes = fits.model.whole_sizes(fits.n[row].round(9).tolist())
        return Trials(fitted if kind == "parametric" else fits.counts[row], sizes)
    if kind != "parametric":
        return Resampled(fits.behind[row])
    return Sums(fits.spreads[row].about(fitted), fits.n[row], effect)


class Tally(NamedTuple):
    """Where a statistic lies among samples of the null hypothesis."""

    samples: int
    as_extreme: int
    unconverged_extreme: int
    unconverged_other: int

    @classmethod
    def of(cls, null: Replicates, observed: float) -> Tally:
        extreme, doubtful = at_least(null.statistic, observed), ~null.converged
        counts = extreme, doubtful & extreme, doubtful & ~extreme
        return cls(len(extreme), *(int(flags.sum()) for flags in counts))

    def _share(self, extreme: int) -> float:
        return (1 + extreme) / (1 + self.samples)

    @property
    def p(self) -> float:
        return self._share(self.as_extreme)

    @property
    def notes(self) -> tuple[str, ...]:
        if not (unconverged := self.unconverged_extreme + self.unconverged_other):
            return ()
        low = self._share(self.as_extreme - self.unconverged_extreme)
        high = self._share(self.as_extreme + self.unconverged_other)
        return (
            f"the fit of {unconverged:,} of {self.samples:,} samples did not converge, "
            f"so p may be anywhere from {low:.3g} to {high:.3g}",
        )


@attrs.frozen(eq=False, repr=False)
class Bootstrap(Tabular):
    fits: Fits
    kind: str
    samples: int
    tallies: Sequence[Tally]
    standard_errors: ByParameter
    intervals: ByParameter
    """Percentile intervals. On a boundary they are too narrow, and the profile's stand in."""
    covariance: Floats
    """For each data set, the matrix of the samples' estimates."""
    profiled: Flags
    """For each data set and name, whether its interval is the profile's."""

    @property
    def p(self) -> Floats:
        """Of G². It always comes from samples of the fitted model, which is the null hypothesis."""
        return np.array([tally.p for tally in self.tallies])

    def rows(self, covariance: bool = False) -> Iterator[Row]:
        plain = chi_square_tail(self.fits.g2, np.where(self.fits.df > 0, self.fits.df, np.nan))
        tied = dict(self.fits.model.constraints.equalities)
        for k, (row, tally) in enumerate(zip(self.fits.rows(), self.tallies)):
            notes = [note for note in row.pop("notes") if "bootstrap" not in note]
            profiled = itertools.compress(self.intervals.names, self.profiled[k])
            if names := [name for name in profiled if name not in tied]:
                notes.append(
                    f"without a standard error, so with a profile interval: {listing(names)}"
                )
            row.update(p=tally.p, method="bootstrap", standard_errors=self.standard_errors[k])
            yield {
                **row,
                "intervals": self.intervals[k],
                "level": self.fits.level,
                **(
                    {"covariance": self.fits.named_matrix(self.covariance[k])} if covariance else {}
                ),
                "bootstrap": self.kind,
                "samples": self.samples,
                "as_extreme": tally.as_extreme,
                "chi_square_p": float(plain[k]),
                "notes": (*notes, *tally.notes),
            }


def bootstrap(
    fits: Fits,
    samples: int = SAMPLES,
    kind: str = "parametric",
    seed: int = 0,
    executor: Executor | None = None,
) -> Bootstrap:
    check_choice(kind, KINDS, "kind of bootstrap")
    rng, rows, level = generator(seed), range(len(fits)), fits.level

    def draws(kind: str, near: Floats | None) -> Iterator[Replicates]:
        sources = [source_of(fits, k, kind, fits.design_effects.get(k)) for k in rows]
        return replicates(fits.likelihood, None, sources, samples, rng, executor, near)

    tallies, errors, limits, matrices = [], [], [], []
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # All-NaN columns.
        for observed, drawn in zip(fits.g2, draws(kind, fits.optimum.theta)):
            tallies.append(Tally.of(drawn, observed))
            values = fits.quantities.values(drawn.estimates)
            errors.append(np.nanstd(values, axis=0, ddof=1))
            matrices.append(_covariance(values))
            # Between two infinite ratios there is nothing to interpolate.
            ends = np.nanquantile(
                values,
                [(1 - level) / 2, (1 + level) / 2],
                axis=0,
                method="nearest" if np.isinf(values).any() else "linear",
            )
            limits.append(ends.T.reshape(-1, 2))
    if kind != "parametric":
        tallies = list(map(Tally.of, draws("parametric", None), fits.g2))
    profiled, intervals = np.isnan(fits.standard_errors.array), _widened(fits, np.array(limits))
    if profiled.any():
        intervals[profiled] = fits.intervals.array[profiled]
    names, fixed = fits.quantities.names, ~fits.quantities.uses.any(axis=1)
    return Bootstrap(
        fits,
        kind,
        samples,
        tallies,
        ByParameter(names, np.where(profiled, np.nan, np.where(fixed, 0, errors))),
        ByParameter(names, intervals),
        np.where(profiled[:, :, None] | profiled[:, None, :], np.nan, matrices),
        profiled,
    )


def _covariance(values: Floats) -> Floats:
    """Of each pair of columns, over the rows in which both are known."""
    known = (~np.isnan(values)).astype(np.float64)
    centred = np.where(known, values - np.nanmean(values, axis=0), 0)
    return np.asarray(centred.T @ centred / (known.T @ known - 1))


def _widened(fits: Fits, limits: Floats) -> Floats:
    """From normal quantiles to those of t, since a few persons only estimate their variance."""
    if not (rows := list(fits.spreads)):
        return limits
    factor = fits.error_quantiles(fits.level)[rows] / normal_quantile(fits.level)
    centre, region = fits.estimates.array[rows, :, None], fits.likelihood.region
    with np.errstate(invalid="ignore"):
        limits[rows] = centre + (limits[rows] - centre) * factor[:, :, None]
    ranges = dict(zip(fits.model.parameters, zip(region.low, region.high)))
    for k, name in enumerate(fits.quantities.parameters):
        meaning = fits.model.constraints.meaning(name)
        low, high = ranges[meaning] if isinstance(meaning, str) else (0, 1)
        limits[:, k] = limits[:, k].clip(low, high)
    return limits
