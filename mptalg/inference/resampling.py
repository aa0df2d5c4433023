"""Simulated data, the bootstrap, and tests between nested models."""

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
from mptalg.core.alignment import alignment
from mptalg.core.arrays import Flags, Floats
from mptalg.core.checks import check_choice, check_probability, check_samples, generator
from mptalg.core.counts import Data
from mptalg.core.model import Model, Sizes
from mptalg.core.results import Row, Table, Tabular
from mptalg.errors import listing
from mptalg.inference.fitting import ByParameter, Fits, fit
from mptalg.inference.ratio import Ratio, at_least, require_nested
from mptalg.inference.sparse import chi_square_tail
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
    p: Floats
    sizes: tuple[int, ...]
    near: Floats | None
    rows: int
    seed: int


class Replicates(NamedTuple):
    statistic: Floats
    converged: Flags
    estimates: Floats


def _replicate(model: Model, general: Model | None, batch: _Batch) -> Replicates:
    p = np.broadcast_to(batch.p, (batch.rows, len(batch.p)))
    data = Data.of(model, Likelihood(model).draw(p, batch.sizes, np.random.default_rng(batch.seed)))
    fits = fit(model, data, batch.near)
    estimates = np.empty((batch.rows, 0)) if batch.near is None else fits.free_estimates
    if general is None:
        return Replicates(fits.g2, fits.converged, estimates)
    ratio = Ratio(fits, fit(general, data.reordered(model, general)))
    return Replicates(ratio.delta_g2, ratio.converged, estimates)


def replicates(
    likelihood: Likelihood,
    general: Model | None,
    sources: Sequence[tuple[Floats, Sizes]],
    samples: int,
    rng: np.random.Generator,
    executor: Executor | None = None,
    near: Floats | None = None,
) -> Iterator[Replicates]:
    """For each source of (probabilities, sizes): G², or ΔG² to `general`, and the estimates.

    Estimates come only with a row of `near` for each source, which picks among twins.
    """
    check_samples(samples)
    model = likelihood.model
    parts = work.slices(
        samples, int(np.clip(_BATCH_COST / likelihood.cost, _LEAST_BATCH, _MOST_BATCH))
    )
    designs = [
        (p, model.whole_sizes(sizes), None if near is None else near[k])
        for k, (p, sizes) in enumerate(sources)
    ]
    batches = (
        _Batch(*design, part.stop - part.start, int(rng.integers(2**63)))
        for design in designs
        for part in parts
    )
    job = functools.partial(_replicate, model, general)
    results = work.spread(job, batches, "Resampling", len(sources) * len(parts), executor)
    for _ in sources:
        yield Replicates(*map(np.concatenate, zip(*(next(results) for _ in parts))))


def _sources(fits: Fits, kind: str, rows: Sequence[int]) -> list[tuple[Floats, Sizes]]:
    shares = fits.probabilities if kind == "parametric" else fits.counts
    return [(shares[k], fits.n[k].round(9).tolist()) for k in rows]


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
    profiled: Flags
    """For each data set and free parameter, whether its interval is the profile's."""

    @property
    def p(self) -> Floats:
        """Of G². It always comes from samples of the fitted model, which is the null hypothesis."""
        return np.array([tally.p for tally in self.tallies])

    def rows(self) -> Iterator[Row]:
        plain = chi_square_tail(self.fits.g2, np.where(self.fits.df > 0, self.fits.df, np.nan))
        for k, (row, tally) in enumerate(zip(self.fits.rows(), self.tallies)):
            notes = [note for note in row.pop("notes") if "bootstrap" not in note]
            if names := list(itertools.compress(self.fits.model.parameters, self.profiled[k])):
                notes.append(
                    f"without a standard error, so with a profile interval: {listing(names)}"
                )
            row.update(p=tally.p, method="bootstrap", standard_errors=self.standard_errors[k])
            yield {
                **row,
                "intervals": self.intervals[k],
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
    level: float = 0.95,
    seed: int = 0,
    executor: Executor | None = None,
) -> Bootstrap:
    check_choice(kind, KINDS, "kind of bootstrap")
    check_probability(level, "the level")
    rng, rows = generator(seed), range(len(fits))

    def draws(kind: str, near: Floats | None) -> Iterator[Replicates]:
        sources = _sources(fits, kind, rows)
        return replicates(fits.likelihood, None, sources, samples, rng, executor, near)

    tallies, errors, limits = [], [], []
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # All-NaN columns.
        for observed, drawn in zip(fits.g2, draws(kind, fits.optimum.theta)):
            tallies.append(Tally.of(drawn, observed))
            errors.append(np.nanstd(drawn.estimates, axis=0, ddof=1))
            ends = np.nanquantile(drawn.estimates, [(1 - level) / 2, (1 + level) / 2], axis=0)
            limits.append(ends.T.reshape(-1, 2))
    if kind != "parametric":
        tallies = list(map(Tally.of, draws("parametric", None), fits.g2))
    profiled = np.isnan(fits.free_standard_errors)
    intervals = np.array(limits)
    if profiled.any():
        intervals[profiled] = fits.free_intervals(level)[profiled]
    named_errors = fits.by_name(np.where(profiled, np.nan, errors), fixed=0)
    return Bootstrap(fits, kind, samples, tallies, named_errors, fits.by_name(intervals), profiled)


def likelihood_ratio(
    restricted: Model,
    general: Model,
    data: Data,
    samples: int | None = None,
    kind: str = "parametric",
    seed: int = 0,
    executor: Executor | None = None,
) -> Table:
    """ΔG² of each data set, which follows `restricted`.

    p comes from the chi-square where that is valid, and otherwise, or if `samples` is given, from
    the bootstrap. Then the row also has a 95% interval of ΔG² from samples of the given kind.
    """
    check_choice(kind, KINDS, "kind of bootstrap")
    require_nested(restricted, general)
    ratio, rng = Ratio.of(restricted, general, data), generator(seed)
    asked, count = (
        samples is not None or kind != "parametric",
        SAMPLES if samples is None else samples,
    )
    entries: list[Row] = [
        {
            "model": restricted.name,
            "against": general.name,
            **about,
            "delta_g2": delta_g2,
            "df": df,
            "p": p,
            "method": "chi-square",
            "chi_square_p": p,
            "samples": None,
            "as_extreme": None,
            "reason": None,
            "notes": () if converged else ("a fit did not converge, so ΔG² and p may be wrong",),
        }
        for about, delta_g2, df, p, converged in zip(
            data.descriptions(),
            ratio.delta_g2.tolist(),
            ratio.df.tolist(),
            ratio.chi_square_p.tolist(),
            ratio.converged,
        )
    ]

    def draws(sources: Sequence[tuple[Floats, Sizes]]) -> Iterator[Replicates]:
        return replicates(ratio.inner.likelihood, general, sources, count, rng, executor)

    rows = np.flatnonzero((asked | ratio.needs_bootstrap) & ~np.isnan(ratio.delta_g2)).tolist()
    for k, null in zip(rows, draws(_sources(ratio.inner, "parametric", rows))):
        tally = Tally.of(null, ratio.delta_g2[k])
        entries[k].update(
            p=tally.p,
            method="bootstrap",
            samples=count,
            as_extreme=tally.as_extreme,
            reason=ratio.objection(k) or "it was asked for",
            notes=(*entries[k]["notes"], *tally.notes),
        )
    if asked:
        order = alignment(general, restricted)
        sources = [
            (shares[order], ratio.inner.n[k].tolist())
            for k, (shares, _) in zip(rows, _sources(ratio.outer, kind, rows))
        ]
        for k, drawn in zip(rows, draws(sources)):
            ends = np.quantile(drawn.statistic, [0.025, 0.975], method="nearest")
            entries[k]["intervals"] = {"delta_g2": ends.tolist()}
    return Table(entries)
