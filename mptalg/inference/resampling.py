"""Simulated data, the bootstrap, and tests between nested models."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from typing import NamedTuple

import attrs
import numpy as np

from mptalg.analysis.equivalence import nested
from mptalg.core import exact, work
from mptalg.core.alignment import alignment
from mptalg.core.arrays import Flags, Floats
from mptalg.core.checks import check_choice, check_probability, check_samples, generator
from mptalg.core.counts import Data
from mptalg.core.model import Model, Sizes
from mptalg.core.results import Row, Table, Tabular
from mptalg.errors import MptError
from mptalg.inference.fitting import ByParameter, Fits, fit
from mptalg.inference.sparse import chi_square_tail
from mptalg.numeric.fit.optimum import Likelihood

SAMPLES = 1000
KINDS = ("parametric", "nonparametric")
# Replicates whose statistic equals the observed one up to the fitter's precision count as equal.
_EQUAL = 1e-7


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


def _replicate(model: Model, general: Model | None, batch: _Batch) -> tuple[Floats, Floats]:
    p = np.broadcast_to(batch.p, (batch.rows, len(batch.p)))
    data = Data.of(model, Likelihood(model).draw(p, batch.sizes, np.random.default_rng(batch.seed)))
    fits = fit(model, data, batch.near)
    statistic = (
        fits.g2 if general is None else g2_gap(fits, fit(general, data.reordered(model, general)))
    )
    return statistic, fits.free_estimates if batch.near is not None else np.empty((batch.rows, 0))


def g2_gap(restricted: Fits, general: Fits) -> Floats:
    with np.errstate(invalid="ignore"):
        return np.maximum(restricted.g2 - general.g2, 0)


def replicates(
    likelihood: Likelihood,
    general: Model | None,
    sources: Sequence[tuple[Floats, Sizes]],
    samples: int,
    rng: np.random.Generator,
    executor: Executor | None = None,
    near: Floats | None = None,
) -> Iterator[tuple[Floats, Floats]]:
    """For each source of (probabilities, sizes): G², or ΔG² to `general`, and the estimates.

    Estimates come only with a row of `near` for each source, which picks among twins.
    """
    check_samples(samples)
    model = likelihood.model
    parts = work.slices(samples, int(max(4, min(500, 1e8 / likelihood.cost))))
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
        statistics, estimates = zip(*(next(results) for _ in parts))
        yield np.concatenate(statistics), np.concatenate(estimates)


def _sources(fits: Fits, kind: str, rows: Sequence[int]) -> list[tuple[Floats, Sizes]]:
    shares = fits.probabilities if kind == "parametric" else fits.counts
    return [(shares[k], fits.n[k].round(9).tolist()) for k in rows]


def _tail(replicated: Floats, observed: float) -> float:
    return float((1 + (replicated >= observed - _EQUAL).sum()) / (1 + len(replicated)))


@attrs.frozen(eq=False, repr=False)
class Bootstrap(Tabular):
    fits: Fits
    kind: str
    samples: int
    p: Floats
    """Of G². It always comes from samples of the fitted model, which is the null hypothesis."""
    standard_errors: ByParameter
    intervals: ByParameter
    """Percentile intervals. On a boundary they are too narrow, and the profile's stand in."""

    def rows(self) -> Iterator[Row]:
        for k, row in enumerate(self.fits.rows()):
            notes = tuple(note for note in row.pop("notes") if "bootstrap" not in note)
            row.update(
                p=float(self.p[k]), method="bootstrap", standard_errors=self.standard_errors[k]
            )
            yield {
                **row,
                "intervals": self.intervals[k],
                "bootstrap": self.kind,
                "samples": self.samples,
                "notes": notes,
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
    p, errors, limits = [], [], []
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # All-NaN columns.
        draws = replicates(
            fits.likelihood,
            None,
            _sources(fits, kind, rows),
            samples,
            rng,
            executor,
            fits.optimum.theta,
        )
        for observed, (g2, estimates) in zip(fits.g2, draws):
            p.append(_tail(g2, observed))
            errors.append(np.nanstd(estimates, axis=0, ddof=1))
            limits.append(
                np.nanquantile(estimates, [(1 - level) / 2, (1 + level) / 2], axis=0).T.reshape(
                    -1, 2
                )
            )
    if kind != "parametric":
        draws = replicates(
            fits.likelihood, None, _sources(fits, "parametric", rows), samples, rng, executor
        )
        p = [_tail(g2, observed) for observed, (g2, _) in zip(fits.g2, draws)]
    unreliable = np.isnan(fits.free_standard_errors)
    intervals = np.array(limits)
    if unreliable.any():
        intervals[unreliable] = fits.free_intervals(level)[unreliable]
    named_errors = fits.by_name(np.where(unreliable, np.nan, errors), fixed=0)
    return Bootstrap(fits, kind, samples, np.array(p), named_errors, fits.by_name(intervals))


def require_nested(restricted: Model, general: Model) -> None:
    if not (answer := nested(restricted, general)):
        raise MptError(
            f"`{restricted.name}` is not nested in `{general.name}`",
            help="give the restricted model first"
            if nested(general, restricted)
            else f"use `compare`; {answer.witness}",
        )


def chi_square_is_valid(restricted: Fits, general: Model) -> Flags:
    """Whether the null's best point is a regular one inside both models, with a lower rank."""
    at_null = fit(
        general, Data.of(general, restricted.expected[:, alignment(restricted.model, general)])
    )
    valid: Flags = (at_null.rank > restricted.rank) & at_null.regular & restricted.regular
    return valid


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
    inner, outer = fit(restricted, data), fit(general, data.reordered(restricted, general))
    gap, df, rng = g2_gap(inner, outer), outer.rank - inner.rank, generator(seed)
    resample = (
        ~chi_square_is_valid(inner, general)
        | outer.on_boundary
        | (samples is not None or kind != "parametric")
    )
    p = np.where(resample, np.nan, chi_square_tail(gap, np.maximum(df, 1)))
    rows, count = np.flatnonzero(resample).tolist(), SAMPLES if samples is None else samples
    for k, (null, _) in zip(
        rows,
        replicates(
            inner.likelihood, general, _sources(inner, "parametric", rows), count, rng, executor
        ),
    ):
        p[k] = _tail(null, gap[k]) if not np.isnan(gap[k]) else np.nan
    entries = [
        {
            "model": restricted.name,
            "against": general.name,
            **about,
            "delta_g2": float(gap[k]),
            "df": int(df[k]),
            "p": float(p[k]),
            "method": "bootstrap" if resample[k] else "chi-square",
        }
        for k, about in enumerate(data.descriptions())
    ]
    if samples is not None or kind != "parametric":
        order = alignment(general, restricted)
        sources = [
            (shares[order], inner.n[k].tolist())
            for k, (shares, _) in enumerate(_sources(outer, kind, rows))
        ]
        for entry, (gaps, _) in zip(
            entries, replicates(inner.likelihood, general, sources, count, rng, executor)
        ):
            entry["intervals"] = {
                "delta_g2": np.quantile(gaps, [0.025, 0.975], method="nearest").tolist()
            }
    return Table(entries)
