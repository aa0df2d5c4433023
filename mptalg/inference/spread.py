"""How summed counts vary between samples of persons, and what that does to a statistic.

Everything is in Pearson's units, counts over the roots of their means. There independent trials
have a variance of 1 in every direction, so a variance among persons is a design effect.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import attrs
import numpy as np

from mptalg.core.arrays import Flags, Floats, Ints
from mptalg.numeric.fit.optimum import Likelihood

# A design effect below this is 0 up to rounding: all persons show the very same effect.
_NO_VARIANCE = 1e-9
# With more degrees of freedom, t and F are the normal and the chi-square.
_MOST_DF = 1e9


class Trees(NamedTuple):
    """Which categories form a tree."""

    start: Ints
    of_category: Ints

    @classmethod
    def of(cls, likelihood: Likelihood) -> Trees:
        return cls(likelihood.tree_start[:-1], likelihood.tree_of)

    def totals(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self.start, axis=-1)

    def own_totals(self, values: Floats) -> Floats:
        """For each category, the total of its tree."""
        return self.totals(values)[..., self.of_category]


class DesignEffect(NamedTuple):
    """A statistic with k degrees of freedom among trials is k × `mean` × F among persons."""

    k: int
    mean: float
    df: float
    """Of F's numerator: k if the effect is the same in all k directions, and otherwise less."""
    error_df: float
    """Of its denominator: how well the persons determine the mean."""
    sample_df: float
    """What `df` would be if the sample's covariance were the true one, which is less."""

    def tail(self, statistic: Floats | float) -> Floats:
        from scipy.special import fdtrc

        return np.asarray(fdtrc(self.df, self.error_df, statistic / (self.k * self.mean)))

    def with_noise(self, statistic: Floats, rng: np.random.Generator) -> Floats:
        """From statistics that have the sample's covariance to those of studies that estimate it.

        Where the first follow a chi-square, the result follows the F of `tail`.
        """
        from scipy.special import chdtrc, chdtri

        if self.sample_df < self.df:
            trace = self.k * self.mean
            tail = chdtrc(self.sample_df, self.sample_df * statistic / trace)
            statistic = trace * chdtri(self.df, tail) / self.df
        # By inversion, so that the same seed gives similar numbers at similar df.
        noise = chdtri(self.error_df, rng.random(len(statistic))) / self.error_df
        return np.asarray(statistic / noise)

    def t(self, level: float) -> float:
        """The standard errors on each side of an interval."""
        from scipy.special import stdtrit

        return float(stdtrit(self.error_df, (1 + level) / 2))


@attrs.frozen(eq=False)
class Spread:
    """The covariance of one data set. Each matrix R here adds RᵀR to it."""

    trees: Trees
    root: Floats
    """The roots of the probabilities about which the counts vary."""
    persons: Sequence[Floats]
    """A matrix for each independent group."""
    groups: Sequence[Ints]
    """The trees of each group."""
    df: Floats
    """For each tree, its effective number of persons less 1."""
    trials: Floats
    """For the categories in which the persons show no variance."""

    @property
    def factor(self) -> Floats:
        return np.vstack([*self.persons, self.trials])

    def about(self, probabilities: Floats) -> Spread:
        """The same design effects at other probabilities, such as those of a null hypothesis.

        Roots of probabilities lie on a sphere for each tree, and the residuals turn with them.
        """
        old = self.root
        new = np.sqrt(probabilities) * (self.trees.own_totals(old) > 0)
        step = (old + new) / (1 + self.trees.own_totals(old * new))

        def turned(rows: Floats) -> Floats:
            return np.asarray(rows - self.trees.own_totals(rows * new) * step)

        persons = list(map(turned, self.persons))
        return attrs.evolve(self, root=new, persons=persons, trials=turned(self.trials))

    def along(self, directions: Floats) -> DesignEffect:
        """Of the squared length in these orthonormal columns."""
        parts = [rows @ directions for rows in (*self.persons, self.trials)]
        return self._effect(parts, np.square(directions).sum(axis=1), directions.shape[1])

    def across(self, directions: Floats, possible: Flags, k: int) -> DesignEffect:
        """Of the squared length in the k directions that these orthonormal columns leave."""
        parts = [
            (rows - rows @ directions @ directions.T) * possible
            for rows in (*self.persons, self.trials)
        ]
        left = 1 - self.root**2 - np.square(directions).sum(axis=1)
        return self._effect(parts, np.maximum(left, 0) * possible, k)

    def _effect(self, parts: Sequence[Floats], weights: Floats, k: int) -> DesignEffect:
        """Rao and Scott's second-order correction, with Welch's df for independent groups.

        With Λ the covariance in the k directions, df = (tr Λ)²/tr Λ². A sample overstates each
        group's tr Λ², which Huynh and Feldt's estimate corrects.
        """
        trace = sum(float(np.square(part).sum()) for part in parts)
        if trace <= _NO_VARIANCE * k:
            return DesignEffect(k, 1.0, k, _MOST_DF, k)
        square, noise = _squared_trace(np.vstack(parts)), 0.0
        sample_df, of_tree = trace**2 / square, self.trees.totals(weights)
        for part, trees in zip(parts, self.groups):
            own_trace, own_square = float(np.square(part).sum()), _squared_trace(part)
            if own_trace <= _NO_VARIANCE * trace or not (of_tree[trees] / self.df[trees]).any():
                continue
            df = 1 / np.average(1 / self.df[trees], weights=of_tree[trees])
            seen = own_trace**2 / own_square
            shape = min(((df + 1) * seen - 2) / (df - seen), k) if df > seen else k
            corrected = own_trace**2 / max(shape, 1)
            square += corrected - own_square
            noise += corrected / df
        error_df = float(min(trace**2 / noise, _MOST_DF)) if noise else _MOST_DF
        return DesignEffect(k, trace / k, float(min(trace**2 / square, k)), error_df, sample_df)


def _squared_trace(rows: Floats) -> float:
    """tr (RᵀR)², from the smaller of the two products."""
    product = rows @ rows.T if len(rows) < rows.shape[1] else rows.T @ rows
    return float(np.square(product).sum())
