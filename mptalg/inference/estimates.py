"""Estimates with their errors and intervals, for parameters and for functions of them."""

from __future__ import annotations

import statistics
from functools import cached_property

import attrs
import numpy as np

from mptalg.core.arrays import Flags, Floats
from mptalg.core.checks import check_probability
from mptalg.core.counts import Unit
from mptalg.core.derived import Derived, Quantities, gradient
from mptalg.core.formula import Formula
from mptalg.inference.by_parameter import ByParameter
from mptalg.inference.intervals import Ellipsoid, profiles
from mptalg.inference.maxima import Maxima
from mptalg.inference.persons import Heterogeneity, Persons, persons_behind
from mptalg.inference.sandwich import Sandwich
from mptalg.inference.spread import Spread, Trees
from mptalg.numeric.fit import precision
from mptalg.numeric.fit.profile import Intervals

LEVEL = 0.95


def normal_quantile(level: float) -> float:
    """The standard errors on each side of an interval, if they are known."""
    return statistics.NormalDist().inv_cdf((1 + level) / 2)


@attrs.frozen(slots=False, eq=False, repr=False)
class Estimates(Maxima):
    """Arrays with `free` in their names follow `model.parameters`."""

    derived: tuple[Derived, ...] = ()
    level: float = LEVEL
    """Of `intervals`."""

    @cached_property
    def behind(self) -> list[Persons]:
        """The persons of each data set, or nothing if they are no sums."""
        return persons_behind(self.data, Trees.of(self.likelihood))

    @property
    def unit(self) -> list[Unit]:
        """The sampling unit of each data set's errors, intervals and p."""
        return [persons.unit for persons in self.behind] or ["trial"] * len(self)

    @property
    def heterogeneity(self) -> list[Heterogeneity | None]:
        """For each sum, the test of whether its persons differ."""
        return [persons.heterogeneity for persons in self.behind] or [None] * len(self)

    @cached_property
    def spreads(self) -> dict[int, Spread]:
        """For the data sets whose units are persons."""
        return {k: one.spread for k, one in enumerate(self.behind) if one.unit == "person"}

    @cached_property
    def sandwiches(self) -> dict[int, Sandwich]:
        return {
            k: Sandwich(
                self.likelihood,
                self.counts[k] * self.likelihood.possible,
                self.optimum.theta[k],
                self._among_trials(slice(k, k + 1))[0],
                self._has_error[k],
                spread,
            )
            for k, spread in self.spreads.items()
        }

    @cached_property
    def quantities(self) -> Quantities:
        return Quantities(self.model, self.derived)

    def _by_name(self, free: Floats, functions: Floats, fixed: float | None = None) -> ByParameter:
        """Under every name of the model, tied and fixed ones too, and the derived names."""
        names = self.quantities.names
        if names == self.model.parameters:
            return ByParameter(names, free)
        column = {name: s for s, name in enumerate(self.model.parameters)}
        named = np.empty((len(free), len(names), *free.shape[2:]))
        for k, name in enumerate(self.quantities.parameters):
            if isinstance(meaning := self.model.constraints.meaning(name), str):
                named[:, k] = free[:, column[meaning]]
            elif not isinstance(meaning, Formula):
                named[:, k] = meaning if fixed is None else fixed
        named[:, self.quantities.functions] = functions
        return ByParameter(names, named)

    @cached_property
    def free_estimates(self) -> Floats:
        usable = self._precision.determined & ~self._impossible.any(axis=1, keepdims=True)
        return np.where(usable, self.optimum.theta, np.nan)

    @cached_property
    def estimates(self) -> ByParameter:
        """NaN for a parameter that the data do not determine."""
        if self.quantities.names == self.model.parameters:
            return ByParameter(self.model.parameters, self.free_estimates)
        return ByParameter(self.quantities.names, self.quantities.values(self.free_estimates))

    @cached_property
    def _has_error(self) -> Flags:
        return ~np.isnan(self.free_estimates + self._precision.standard_error)

    @cached_property
    def free_standard_errors(self) -> Floats:
        errors = self._precision.standard_error.copy()
        for k, sandwich in self.sandwiches.items():
            errors[k] *= np.sqrt([effect.mean for effect in sandwich.effects])
        return np.where(self._has_error, errors, np.nan)

    def _among_trials(self, rows: slice) -> Floats:
        return precision.covariance(*self._at(rows), self._precision.pressed[rows])

    def _correlation(self, rows: slice) -> Floats:
        """Of the free estimates. One without a standard error is taken as independent."""
        covariance, known = self._among_trials(rows), self._has_error[rows]
        for k in range(len(self))[rows] if self.sandwiches else ():
            if k in self.sandwiches:
                covariance[k - rows.start] = self.sandwiches[k].covariance
        each = np.arange(known.shape[1])
        spread = np.sqrt(abs(covariance[:, each, each]))
        spread = np.where(known & (spread > 0), spread, np.inf)
        correlation: Floats = covariance / spread[:, :, None] / spread[:, None, :]
        correlation[:, each, each] = 1
        return correlation

    def _slopes(self, rows: slice) -> Floats:
        """Of every name by the free parameters."""
        everything = range(len(self.model.parameters))
        slopes = gradient(self.quantities.values, self.optimum.theta[rows], everything)
        return np.where(np.isfinite(self.estimates.array[rows, :, None]), slopes, np.nan)

    def _covariance(self, rows: slice, names: list[int]) -> Floats:
        """By the delta method. NaN for whatever depends on an estimate without an error."""
        errors = self.free_standard_errors[rows, None, :]
        moves = np.where(self.quantities.uses[names], self._slopes(rows)[:, names] * errors, 0)
        return np.asarray(moves @ self._correlation(rows) @ moves.transpose(0, 2, 1))

    @cached_property
    def covariance(self) -> Floats:
        """For each data set, the matrix of its estimates, in the order of `estimates.names`."""
        names = list(range(len(self.quantities.names)))
        return np.concatenate([self._covariance(rows, names) for rows in self._chunks()])

    @cached_property
    def standard_errors(self) -> ByParameter:
        """NaN on a boundary, where they mean nothing."""
        functions = self.quantities.functions
        variances = np.empty((len(self), len(functions)))
        for rows in self._chunks() if functions else ():
            variances[rows] = self._covariance(rows, functions).diagonal(axis1=1, axis2=2)
        return self._by_name(self.free_standard_errors, np.sqrt(variances.clip(0)), fixed=0)

    def error_quantiles(self, level: float) -> Floats:
        """For each data set and name, the standard errors on each side of an interval."""
        quantiles = np.full((len(self), len(self.quantities.names)), normal_quantile(level))
        for k, sandwich in self.sandwiches.items():
            slopes = np.nan_to_num(self._slopes(slice(k, k + 1))[0], posinf=0, neginf=0)
            quantiles[k] = [sandwich.effect(row).t(level) for row in slopes]
        return quantiles

    @cached_property
    def intervals(self) -> ByParameter:
        """Profile likelihood intervals at `level`, as (low, high)."""
        return self.profile(self.level)

    @property
    def intervals_converged(self) -> Flags:
        """Whether searches that converged confirmed all `intervals` of a data set."""
        return np.asarray(self._intervals.converged.all(axis=1))

    @cached_property
    def _intervals(self) -> Intervals:
        return self._profile(self.level)

    def profile(self, level: float) -> ByParameter:
        """Profile likelihood intervals at any level."""
        limits = self.free_intervals(level)
        return self._by_name(limits, self._function_intervals(limits, level))

    def free_intervals(self, level: float) -> Floats:
        check_probability(level, "the level")
        return (self._intervals if level == self.level else self._profile(level)).limits

    def _profile(self, level: float) -> Intervals:
        z = np.full(self.optimum.theta.shape, normal_quantile(level))
        for k, sandwich in self.sandwiches.items():
            z[k] = [effect.t(level) * effect.mean**0.5 for effect in sandwich.effects]
        found = profiles(self.likelihood, self.counts, self.optimum, z, self.starts)
        found.limits[self._impossible.any(axis=1)] = np.nan
        return found

    def _function_intervals(self, limits: Floats, level: float) -> Floats:
        functions, region = self.quantities.functions, self.likelihood.region
        found = np.empty((len(self), len(functions), 2))
        if not functions:
            return found
        theta, edge = self.optimum.theta, self._bounds[0] & ~self._bounds[1]
        quantiles, errors = self.error_quantiles(level), self.standard_errors.array
        own = np.full(theta.shape, normal_quantile(level))
        for k, sandwich in self.sandwiches.items():
            own[k] = [effect.t(level) for effect in sandwich.effects]
        for rows in self._chunks():
            correlation, centre = self._correlation(rows), theta[rows, :, None]
            for place, k in enumerate(functions):
                # A function of several groups has more degrees of freedom than its parts.
                scale = np.where(errors[rows, k, None] > 0, quantiles[rows, k, None] / own[rows], 1)
                ends = limits[rows] + (limits[rows] - centre) * (scale[:, :, None] - 1)
                ends = ends.clip(region.low[:, None], region.high[:, None])
                loose = ~self._has_error[rows] & ~edge[rows]
                ellipsoid = Ellipsoid(theta[rows], ends, correlation, loose, region.edges)
                found[rows, place] = ellipsoid.range_of(self.quantities, k)
        found[np.isnan(self.estimates.array[:, functions])] = np.nan
        return found
