"""Maximum likelihood fits and everything that is reported about them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import attrs
import numpy as np

from mptalg.core import limits
from mptalg.core.arrays import Floats
from mptalg.core.checks import check_samples
from mptalg.core.counts import Data
from mptalg.core.model import Model
from mptalg.core.notation import meaning_text
from mptalg.core.results import MOST_IN_DETAIL, Row, Tabular
from mptalg.errors import listing
from mptalg.inference import sparse, tangents
from mptalg.inference.estimates import Estimates
from mptalg.inference.spread import DesignEffect
from mptalg.inference.summary import Summary, summary
from mptalg.numeric.fit import precision
from mptalg.numeric.fit.optimum import Likelihood, Search

RAO_SCOTT = "rao-scott"
_STARTS = limits.Limit(100_000, "starts of a fit")

_UNCONVERGED = "the search did not converge, so a better fit may exist; more `starts` may find it"


@attrs.frozen(slots=False, eq=False, repr=False)
class Fits(Estimates, Tabular):
    """One entry for each data set. Whatever has no valid value is NaN, and `notes` say why."""

    def __repr__(self) -> str:
        return "\n".join([Tabular.__repr__(self), *self.data.remarks()])

    @cached_property
    def design_effects(self) -> dict[int, DesignEffect]:
        """On G², for the data sets whose units are persons."""
        effects = {}
        for k, spread in self.spreads.items():
            theta, df = self.optimum.theta[k], max(int(self.df[k]), 1)
            moves = tangents.tangent_space(self.likelihood, theta, self.n[k], self.rank[k])
            fitted = spread.about(self.probabilities[k])
            effects[k] = fitted.across(moves, self.likelihood.possible, df)
        return effects

    @cached_property
    def _tail(self) -> sparse.Tail:
        df, theta = np.maximum(self.df, 1), self.optimum.theta
        tail = sparse.tail_of_fit(self.likelihood, theta, self.n, self.g2, df)
        for k, effect in self.design_effects.items():
            # Persons who differ make the counts worth fewer, and so sparser.
            worth = self.n[[k]] / max(effect.mean, 1)
            excess = sparse.excess_cumulants(self.likelihood, theta[[k]], worth)[0, 0]
            tail.p[k] = effect.tail(self.g2[k] / sparse.inflation(excess, df[k]))
            tail.cautious[k] = False
        return tail

    @cached_property
    def p(self) -> Floats:
        """Of G², by `method`; NaN without degrees of freedom or with an active order."""
        valid = (self.df > 0) & ~self._bounds[1].any(axis=1)
        return np.where(valid, self._tail.p, np.nan)

    @cached_property
    def method(self) -> list[str | None]:
        """What gave each p: "chi-square", "moments" for sparse counts, "rao-scott" for persons."""
        methods = ["moments" if corrected else "chi-square" for corrected in self._tail.corrected]
        for k in self.spreads:
            methods[k] = RAO_SCOTT
        return [None if missing else method for missing, method in zip(np.isnan(self.p), methods)]

    def sampling(self, row: int, effect: DesignEffect | None) -> Row:
        """The keys that say what the errors and p of a data set rest on."""
        if not self.behind:
            return {"unit": "trial"}
        persons = self.behind[row]
        return {
            "unit": persons.unit,
            **persons.description(),
            "design_effect": effect.mean if effect else np.nan,
        }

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
        for k, persons in enumerate(self.behind):
            notes[k] += persons.notes()
        return notes

    def _interval_notes(self, row: int) -> tuple[str, ...]:
        if not len(unsure := np.flatnonzero(~self._intervals.converged[row])):
            return ()
        names = listing(self.model.parameters[s] for s in unsure)
        return (f"the profile did not converge, so these intervals may be wider: {names}",)

    def rows(self, intervals: bool = False, covariance: bool = False) -> Iterator[Row]:
        columns: Mapping[str, Sequence[Any]] = {
            name: getattr(self, name).tolist() for name in ("log_likelihood", "g2", "x2", "df", "p")
        }
        sizes, meanings = self.effect_size.tolist(), self.model.constraints.bound_names
        bound = {name: meaning_text(meaning) for name, meaning in meanings.items()}
        bound |= {one.name: one.text for one in self.derived}
        for k, about in enumerate(self.data.descriptions()):
            yield {
                "model": self.model.name,
                **about,
                **{name: column[k] for name, column in columns.items()},
                "method": self.method[k],
                "effect_size": sizes[k],
                **self.sampling(k, self.design_effects.get(k) if columns["df"][k] else None),
                "estimates": self.estimates[k],
                "standard_errors": self.standard_errors[k],
                **({"intervals": self.intervals[k], "level": self.level} if intervals else {}),
                **({"covariance": self.named_matrix(self.covariance[k])} if covariance else {}),
                **({"constraints": dict(bound)} if bound else {}),
                "expected": dict(zip(self.model.categories, self.expected[k].tolist())),
                "converged": bool(self.converged[k]),
                "notes": self.notes[k] + (self._interval_notes(k) if intervals else ()),
            }

    def printed_rows(self, long: bool = False) -> Iterator[Row]:
        yield from self.rows(intervals=long or len(self) <= MOST_IN_DETAIL)
        if len(self) > 1:
            yield from self.summary().printed_rows()

    def summary(self) -> Summary:
        """The summed G² with its df and p, and the mean and spread of each estimate."""
        return summary(self, self.p, np.asarray(self._bounds[1].any(axis=1)))

    def named_matrix(self, matrix: Floats) -> dict[str, dict[str, float]]:
        names = self.quantities.names
        return {name: dict(zip(names, row)) for name, row in zip(names, matrix.tolist())}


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
