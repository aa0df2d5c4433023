"""ΔG² between nested models, and whether the chi-square describes it."""

from __future__ import annotations

from functools import cached_property

import attrs
import numpy as np

from mptalg.analysis.equivalence import nested
from mptalg.core.alignment import alignment
from mptalg.core.arrays import Flags, Floats, Ints
from mptalg.core.counts import Data
from mptalg.core.evidence import Verdict
from mptalg.core.model import Model
from mptalg.errors import MptError, UnavailableError
from mptalg.inference import sparse, tangents
from mptalg.inference.fitting import Fits, fit
from mptalg.inference.spread import DesignEffect, Spread

# Two statistics are equal if they differ by less than this share of the larger, or of 1. The
# fitter is more precise than that, and different data sets are almost never as close.
_EQUAL = 1e-7
# A general model that fits worse than its special case by this much has missed its optimum.
_MISSED = 1e-4


def at_least(statistic: Floats | float, observed: Floats | float) -> Flags:
    """`>=`, up to the fitter's precision."""
    return np.asarray(statistic >= np.minimum(observed - _EQUAL, observed * (1 - _EQUAL)))


def require_nested(restricted: Model, general: Model) -> None:
    answer = nested(restricted, general)
    if answer.verdict is Verdict.UNDECIDED:
        raise UnavailableError(
            f"it is undecided whether `{restricted.name}` is nested in `{general.name}`: "
            f"{answer.cause}",
            help="write the first as the second with further constraints, or use `compare`",
        )
    if answer.verdict is Verdict.REFUTED:
        raise MptError(
            f"`{restricted.name}` is not nested in `{general.name}`",
            help="give the restricted model first"
            if nested(general, restricted).verdict is Verdict.HOLDS
            else f"use `compare`; {answer.witness or answer.cause}",
        )


@attrs.frozen(slots=False, eq=False)
class Ratio:
    """The fits of a restricted and a general model to the same data sets."""

    inner: Fits
    outer: Fits

    @classmethod
    def of(cls, restricted: Model, general: Model, data: Data) -> Ratio:
        """`data` follows `restricted`."""
        return cls(fit(restricted, data), fit(general, data.reordered(restricted, general)))

    @cached_property
    def delta_g2(self) -> Floats:
        """NaN where neither model can produce the counts."""
        with np.errstate(invalid="ignore"):
            return np.maximum(self.inner.g2 - self.outer.g2, 0)

    @property
    def df(self) -> Ints:
        return self.outer.rank - self.inner.rank

    @property
    def converged(self) -> Flags:
        missed = self.outer.g2 > self.inner.g2 + _MISSED
        return self.inner.converged & self.outer.converged & ~missed

    @property
    def chi_square_p(self) -> Floats:
        """NaN without degrees of freedom."""
        tail = sparse.chi_square_tail(self.delta_g2, np.maximum(self.df, 1))
        return np.where(self.df > 0, tail, np.nan)

    @cached_property
    def _at_null(self) -> Fits:
        """The fitted null, as a point of the general model."""
        general = self.outer.model
        expected = self.inner.expected[:, alignment(self.inner.model, general)]
        return fit(general, Data.of(general, expected))

    @cached_property
    def design_effects(self) -> dict[int, DesignEffect]:
        """On ΔG², for the data sets whose units are persons."""
        return {k: self.design_effect(k, spread) for k, spread in self.inner.spreads.items()}

    def design_effect(self, row: int, spread: Spread) -> DesignEffect:
        """In the directions that the general model adds to the restricted one at the fitted null.

        If there are none, as under an order, it is in the direction from one fit to the other.
        """
        inner, order = self.inner, alignment(self.outer.model, self.inner.model)
        own, general = (
            tangents.tangent_space(x.likelihood, x.optimum.theta[row], x.n[row], x.rank[row])
            for x in (inner, self._at_null)
        )
        if self.df[row] > 0:
            added = general[order] - own @ (own.T @ general[order])
        else:
            added = np.sqrt(self.outer.expected[row, order, None])
            added -= np.sqrt(inner.expected[row, :, None])
        directions = tangents.basis(added, max(self.df[row], 1))
        return spread.about(inner.probabilities[row]).along(directions)

    @cached_property
    def objections(self) -> dict[str, Flags]:
        """Each reason to distrust the chi-square, with the data sets that it applies to."""
        inner, at_null = self.inner, self._at_null
        excess = [
            sparse.excess_cumulants(fits.likelihood, fits.optimum.theta, fits.n)[:, 0]
            for fits in (inner, at_null)
        ]
        df = np.maximum(self.df, 1)
        return {
            "both models have the same rank": self.df <= 0,
            "an estimate lies on a boundary": inner.on_boundary | self.outer.on_boundary,
            "the fitted null lies on a boundary or a fold, or says too little about a parameter": ~(
                inner.regular & at_null.regular
            ),
            "the expected counts are too small": sparse.misleads_test(
                df + excess[0] - excess[1], df
            ),
        }

    @property
    def needs_bootstrap(self) -> Flags:
        return np.asarray(np.any(list(self.objections.values()), axis=0))

    def objection(self, row: int) -> str | None:
        return next((text for text, flags in self.objections.items() if flags[row]), None)
