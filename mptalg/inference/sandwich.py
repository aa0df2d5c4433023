"""The covariance of estimates from summed counts, with persons as the sampling units."""

from __future__ import annotations

from functools import cached_property

import attrs
import numpy as np

from mptalg.core.arrays import Flags, Floats
from mptalg.inference import tangents
from mptalg.inference.spread import DesignEffect, Spread
from mptalg.numeric.fit.optimum import Likelihood


@attrs.frozen(slots=False, eq=False)
class Sandwich:
    """For one data set. It holds even where the model misses the mean probabilities."""

    likelihood: Likelihood
    counts: Floats
    theta: Floats
    among_trials: Floats
    """The inverse of the observed information."""
    regular: Flags
    """The parameters that have a standard error."""
    spread: Spread

    @cached_property
    def _influence(self) -> Floats:
        """For each category and parameter, how a Pearson residual moves the estimate."""
        _, score = tangents.scores(self.likelihood, self.theta)
        influence = np.sqrt(self.counts)[:, None] * score @ self.among_trials
        return np.asarray(np.where(self.regular, influence, 0))

    @cached_property
    def covariance(self) -> Floats:
        moves = self.spread.factor @ self._influence
        return np.asarray(moves.T @ moves)

    def effect(self, slopes: Floats) -> DesignEffect:
        """For a function of the regular parameters."""
        return self.spread.along(tangents.unit_columns(self._influence @ slopes[:, None]))

    @cached_property
    def effects(self) -> list[DesignEffect]:
        """For each parameter, the factor on its profile's deviance, and the df of that factor."""
        effects = {}
        if not self.regular.all():
            sizes = self.spread.trees.totals(self.counts)
            fitted = self.spread.about(self.likelihood.probabilities(self.theta[None])[0])
            directions = tangents.efficient_scores(self.likelihood, self.theta, sizes)
            effects = {s: fitted.along(directions[:, [s]]) for s in np.flatnonzero(~self.regular)}
        for s in np.flatnonzero(self.regular):
            own = self.spread.along(tangents.unit_columns(self._influence[:, [s]]))
            # The profile's curvature is the observed information, and not the score's variance.
            misfit = np.square(self._influence[:, s]).sum() / self.among_trials[s, s]
            effects[s] = own._replace(mean=own.mean * misfit)
        return [effects[s] for s in sorted(effects)]
