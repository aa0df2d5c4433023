"""Maximum likelihood fits and everything that is reported about them."""

from __future__ import annotations

import math
import statistics
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, overload

import attrs
import numpy as np

from mptalg.core import limits, work
from mptalg.core.arrays import Flags, Floats, Ints
from mptalg.core.checks import check_probability, check_samples
from mptalg.core.counts import Data
from mptalg.core.formula import Formula
from mptalg.core.model import Model
from mptalg.core.results import Row, Tabular
from mptalg.errors import listing, suggestion
from mptalg.inference import sparse
from mptalg.numeric.fit import precision
from mptalg.numeric.fit.optimum import Likelihood, Optimum, Search
from mptalg.numeric.fit.profile import Intervals, profile_intervals
from mptalg.numeric.fit.resolution import LARGE_SAMPLE
from mptalg.symbolic.rank import generic_rank

# A G² below this for each observation, and below the limit, is a perfect fit up to rounding.
_PERFECT, _PERFECT_LIMIT = 1e-12, 1e-6
# A direction is informed if its standard error is below 1, and its information is this share of the
# scale. Less is what rounding leaves at a fold.
_INFORMED = 1e-5
# The numbers in a chunk's matrices, which then stay in the processor's cache.
_CHUNK_ENTRIES = 2**17
# A chunk of profiles takes about this many nanoseconds for each search. It has at least the first
# number of parameters, whose profiles help each other, and at most the second.
_PROFILE_CHUNK, _FEWEST_PROFILES, _MOST_PROFILES = 3e8, 32, 2048
_LEVEL = 0.95
_STARTS = limits.Limit(100_000, "starts of a fit")

_UNCONVERGED = "the search did not converge, so a better fit may exist; more `starts` may find it"


@attrs.frozen(eq=False, repr=False)
class ByParameter:
    """An entry for each data set and parameter: `x[0]` is a dict, and `x["g"]` an array."""

    names: tuple[str, ...]
    array: Floats

    @overload
    def __getitem__(self, key: str) -> Floats: ...
    @overload
    def __getitem__(self, key: int) -> dict[str, Any]: ...
    def __getitem__(self, key: str | int) -> Floats | dict[str, Any]:
        if not isinstance(key, str):
            return dict(zip(self.names, self.array[key].tolist()))
        if key not in self.names:
            raise KeyError(f"no parameter `{key}`; {suggestion(key, self.names, 'parameters')}")
        return self.array[:, self.names.index(key)]

    def __len__(self) -> int:
        return len(self.array)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return (self[row] for row in range(len(self)))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self.array, dtype=dtype, copy=copy)

    def __repr__(self) -> str:
        shown = ", ".join(repr(self[row]) for row in range(min(len(self), 5)))
        return f"[{shown}, ...]" if len(self) > 5 else f"[{shown}]"


@attrs.frozen(slots=False, eq=False, repr=False)
class Fits(Tabular):
    """One entry for each data set. Whatever has no valid value is NaN, and `notes` say why."""

    model: Model
    data: Data
    likelihood: Likelihood
    optimum: Optimum
    starts: int = 0
    """The least number of starts of each search, if more than the evidence asks for."""

    def __len__(self) -> int:
        return len(self.counts)

    def __repr__(self) -> str:
        return "\n".join([Tabular.__repr__(self), *self.data.remarks()])

    @property
    def counts(self) -> Floats:
        return self.data.counts

    @property
    def converged(self) -> Flags:
        """Whether the search for the maximum ended by its evidence, and not by its budget."""
        return self.optimum.converged

    @cached_property
    def n(self) -> Floats:
        """The sample size of each tree."""
        return self.likelihood.totals(self.counts)

    @cached_property
    def _impossible(self) -> Flags:
        impossible: Flags = (self.counts > 0) & ~self.likelihood.possible
        return impossible

    @cached_property
    def log_likelihood(self) -> Floats:
        """With the multinomial coefficients."""
        value = self.optimum.kernel + self.likelihood.log_coefficient(self.counts)
        if (large := self.counts.sum(axis=1) > LARGE_SAMPLE).any():
            saturated = self.likelihood.saturated_log_likelihood(self.counts[large])
            value[large] = saturated - self.g2[large] / 2
        return np.where(self._impossible.any(axis=1), -np.inf, value)

    @cached_property
    def g2(self) -> Floats:
        g2 = self.likelihood.g2(self.counts, self.optimum)
        g2[g2 < np.minimum(_PERFECT * self.counts.sum(axis=1), _PERFECT_LIMIT)] = 0
        return np.where(self._impossible.any(axis=1), np.inf, g2)

    @cached_property
    def probabilities(self) -> Floats:
        return self.likelihood.probabilities(self.optimum.theta)

    @cached_property
    def expected(self) -> Floats:
        return self.probabilities * self.n[:, self.likelihood.tree_of]

    @cached_property
    def x2(self) -> Floats:
        """Pearson's X²."""
        squares = np.square(self.counts - self.expected)
        with np.errstate(divide="ignore"):
            x2: Floats = (squares / np.where(squares > 0, self.expected, 1)).sum(axis=1)
        return np.where(self.g2 == 0, 0, x2)

    @cached_property
    def _ranks(self) -> tuple[Ints, Flags]:
        """The rank, and the parameters that trade off, given the trees that have observations."""
        observed, parameters = self.n > 0, self.model.parameters
        patterns, pattern_of = observed[:1], np.zeros(len(self), dtype=np.intp)
        if (observed != patterns).any():
            patterns, pattern_of = np.unique(observed, axis=0, return_inverse=True)
        ranks, trading = [], []
        for pattern in patterns:
            present = pattern[self.likelihood.tree_of]
            rank, groups = generic_rank(
                [e for e, x in zip(self.model.equations, present) if x], parameters
            )
            names = {name for group in groups for name in group}
            ranks.append(rank)
            trading.append([name in names for name in parameters])
        pattern_of = pattern_of.ravel()
        return np.array(ranks)[pattern_of], np.array(trading, dtype=np.bool_)[pattern_of]

    @property
    def rank(self) -> Ints:
        return self._ranks[0]

    @cached_property
    def df(self) -> Ints:
        """Free category probabilities of the trees that have observations, minus the rank."""
        free = self.likelihood.totals(self.likelihood.possible[None].astype(np.float64)) - 1
        df: Ints = ((self.n > 0) * free).sum(axis=1).astype(np.int64) - self.rank
        return df

    @cached_property
    def _bounds(self) -> tuple[Flags, Flags]:
        edge, held = precision.at_bounds(self.likelihood, self.counts, self.optimum.theta)
        if held.any() or (edge & self._ranks[1]).any():
            # An arbitrary estimate may lie on a boundary by chance.
            real = self._precision.determined | self._precision.pressed
            edge, held = edge & real, held & real
        return edge, held

    @property
    def on_boundary(self) -> Flags:
        """Whether an estimate is at 0 or 1, or held by an order or a bound."""
        return np.asarray(np.logical_or(*self._bounds).any(axis=1))

    @property
    def regular(self) -> Flags:
        """Whether the fit lies off every boundary and fold, where the usual asymptotics hold."""
        theta, everything = self.optimum.theta, np.arange(len(self.model.parameters))
        # Climbs keep to the middle of a ridge, so even an arbitrary estimate on a boundary shows
        # that the whole ridge lies in it.
        bounded = np.logical_or(*precision.at_bounds(self.likelihood, self.counts, theta))
        vanishing = (self.probabilities == 0) & self.likelihood.possible
        regular = ~bounded.any(axis=1) & ~vanishing.any(axis=1)
        for rows in self._chunks() if len(everything) else ():
            expected = self.expected[rows]
            values = np.linalg.eigvalsh(
                self.likelihood.curvature(expected, theta[rows], everything)[2]
            )
            scale = self.likelihood.resolution(self.counts[rows]).scale[:, None]
            informed = values > np.maximum(1, _INFORMED * scale)
            regular[rows] &= informed.sum(axis=1) >= self.rank[rows]
        return np.asarray(regular)

    @cached_property
    def _tail(self) -> sparse.Tail:
        df = np.maximum(self.df, 1)
        return sparse.tail_of_fit(self.likelihood, self.optimum.theta, self.n, self.g2, df)

    @cached_property
    def p(self) -> Floats:
        """Of G², by `method`; NaN without degrees of freedom or with an active order."""
        valid = (self.df > 0) & ~self._bounds[1].any(axis=1)
        return np.where(valid, self._tail.p, np.nan)

    @cached_property
    def method(self) -> list[str | None]:
        """What gave each p: "chi-square", or "moments" where counts are too sparse for that."""
        return [
            None if missing else "moments" if corrected else "chi-square"
            for missing, corrected in zip(np.isnan(self.p), self._tail.corrected)
        ]

    def _chunks(self) -> list[slice]:
        return work.slices(
            len(self), max(1, _CHUNK_ENTRIES // (1 + len(self.model.parameters)) ** 2)
        )

    def _at(self, rows: slice) -> tuple[Likelihood, Floats, Optimum]:
        best = self.optimum.take(rows)
        return self.likelihood, self.counts[rows] * self.likelihood.possible, best

    @cached_property
    def _precision(self) -> precision.Precision:
        trading, chunks = self._ranks[1], self._chunks()
        if len(chunks) == 1:
            return precision.precision(*self._at(chunks[0]), trading)
        parts = work.spread(
            lambda rows: precision.precision(*self._at(rows), trading[rows]),
            chunks,
            "Standard errors",
            len(chunks),
        )
        return precision.Precision(*map(np.concatenate, zip(*parts)))

    def by_name(self, array: Floats, fixed: float | None = None) -> ByParameter:
        """Columns of free parameters, under every name of the model, tied and fixed ones too.

        A name that is a formula in others gets NaN.
        """
        names = self.model.written_parameters
        if names == self.model.parameters:
            return ByParameter(names, array)
        column = {name: s for s, name in enumerate(self.model.parameters)}
        named = np.empty((len(array), len(names), *array.shape[2:]))
        for k, meaning in enumerate(map(self.model.constraints.meaning, names)):
            if isinstance(meaning, str):
                named[:, k] = array[:, column[meaning]]
            elif isinstance(meaning, Formula):
                named[:, k] = np.nan
            else:
                named[:, k] = meaning if fixed is None else fixed
        return ByParameter(names, named)

    @cached_property
    def free_estimates(self) -> Floats:
        """In the order of `model.parameters`."""
        usable = self._precision.determined & ~self._impossible.any(axis=1, keepdims=True)
        return np.where(usable, self.optimum.theta, np.nan)

    @cached_property
    def estimates(self) -> ByParameter:
        """NaN for a parameter that the data do not determine."""
        named = self.by_name(self.free_estimates)
        free = dict(zip(self.model.parameters, self.free_estimates.T))
        for k, meaning in enumerate(map(self.model.constraints.meaning, named.names)):
            if isinstance(meaning, Formula):
                named.array[:, k] = sum(
                    float(c) * math.prod(free[x] ** a * (1 - free[x]) ** b for x, a, b in factors)
                    for c, factors in meaning.terms
                )
        return named

    @property
    def free_standard_errors(self) -> Floats:
        return np.where(np.isnan(self.free_estimates), np.nan, self._precision.standard_error)

    @cached_property
    def standard_errors(self) -> ByParameter:
        """From the observed information; NaN on a boundary, where they mean nothing."""
        return self.by_name(self.free_standard_errors, fixed=0)

    @cached_property
    def intervals(self) -> ByParameter:
        """95% profile likelihood intervals, as (low, high)."""
        return self.by_name(self._intervals.limits)

    @property
    def intervals_converged(self) -> Flags:
        """Whether searches that converged confirmed all `intervals` of a data set."""
        return np.asarray(self._intervals.converged.all(axis=1))

    @cached_property
    def _intervals(self) -> Intervals:
        return self._profile(_LEVEL)

    def profile(self, level: float) -> ByParameter:
        """Profile likelihood intervals at any level."""
        return self.by_name(self.free_intervals(level))

    def free_intervals(self, level: float) -> Floats:
        check_probability(level, "the level")
        return (self._intervals if level == _LEVEL else self._profile(level)).limits

    def _profile(self, level: float) -> Intervals:
        z, count = statistics.NormalDist().inv_cdf((1 + level) / 2), len(self.model.parameters)
        most = min(_MOST_PROFILES, _CHUNK_ENTRIES / (count + 1))
        per_chunk = int(max(_FEWEST_PROFILES, min(_PROFILE_CHUNK / self.likelihood.cost, most)))
        jobs = [
            (rows, columns)
            for rows in work.slices(len(self), max(1, per_chunk // max(count, 1)))
            for columns in work.slices(count, per_chunk)
        ]

        def profiled(job: tuple[slice, slice]) -> Intervals:
            rows, columns = job
            return profile_intervals(*self._at(rows), z, range(count)[columns], self.starts)

        ends, converged = np.empty((len(self), count, 2)), np.empty((len(self), count), np.bool_)
        for job, found in zip(jobs, work.spread(profiled, jobs, "Profiling intervals", len(jobs))):
            ends[job], converged[job] = found
        ends[self._impossible.any(axis=1)] = np.nan
        return Intervals(ends, converged)

    @cached_property
    def notes(self) -> list[tuple[str, ...]]:
        """For each data set, why a number is missing or needs care."""
        edge, held = self._bounds
        determined, parameters = self._precision.determined, self.model.parameters
        flat = determined & np.isnan(self._precision.standard_error) & ~edge & ~held
        topics = [
            (self._impossible, self.model.categories, "observed, but impossible in this model: {}"),
            (~determined, parameters, "not determined by these data: {}"),
            (self._precision.doubtful, parameters, "other values may fit as well for: {}"),
            (flat, parameters, "the likelihood is too flat for a standard error of: {}"),
            (held, parameters, "held by an order or a bound, so only the bootstrap gives p: {}"),
            (
                edge & determined & np.isfinite(self.p)[:, None],
                parameters,
                "at 0 or 1, so the bootstrap gives a better p: {}",
            ),
        ]
        notes: list[tuple[str, ...]] = [() if ok else (_UNCONVERGED,) for ok in self.converged]
        for flags, names, text in topics:
            texts: dict[bytes, str] = {}
            for row in np.flatnonzero(flags.any(axis=1)):
                if (key := flags[row].tobytes()) not in texts:
                    texts[key] = text.format(listing(names[k] for k in np.flatnonzero(flags[row])))
                notes[row] += (texts[key],)
        for row in np.flatnonzero(self._tail.cautious & np.isfinite(self.p)):
            notes[row] += ("so few counts that p may be too large; the bootstrap gives a better p",)
        return notes

    def _interval_notes(self, row: int) -> tuple[str, ...]:
        if not len(unsure := np.flatnonzero(~self._intervals.converged[row])):
            return ()
        names = listing(self.model.parameters[s] for s in unsure)
        return (f"the profile did not converge, so these intervals may be wider: {names}",)

    def rows(self, intervals: bool = False) -> Iterator[Row]:
        columns: Mapping[str, Sequence[Any]] = {
            name: getattr(self, name).tolist() for name in ("log_likelihood", "g2", "x2", "df", "p")
        }
        for k, about in enumerate(self.data.descriptions()):
            yield {
                "model": self.model.name,
                **about,
                **{name: column[k] for name, column in columns.items()},
                "method": self.method[k],
                "estimates": self.estimates[k],
                "standard_errors": self.standard_errors[k],
                **({"intervals": self.intervals[k]} if intervals else {}),
                "expected": dict(zip(self.model.categories, self.expected[k].tolist())),
                "converged": bool(self.converged[k]),
                "notes": self.notes[k] + (self._interval_notes(k) if intervals else ()),
            }


def check_starts(starts: int) -> None:
    _STARTS.check(starts)
    check_samples(starts, "starts")


def fit(model: Model, data: Data, near: Floats | None = None, starts: int = 0) -> Fits:
    """Of several optima that fit alike, the one that a climb from `near` reaches is taken."""
    likelihood, counts = Likelihood(model), data.counts
    best = likelihood.maximise(counts, Search(starts=starts))
    if near is not None and len(likelihood.coupled):
        local = likelihood.maximise(counts, Search(0, np.tile(near, (len(data), 1))))
        alike = precision.fits_as_well(likelihood, counts, local, best)
        best.kernel[alike], best.theta[alike] = local.kernel[alike], local.theta[alike]
    return Fits(model, data, likelihood, precision.snapped(likelihood, counts, best), starts)
