"""The persons behind summed counts: whether they differ, and whether they are the units."""

from __future__ import annotations

import math
from functools import cached_property
from typing import NamedTuple

import attrs
import numpy as np

from mptalg.core.arrays import Floats, Ints
from mptalg.core.constraints import connected
from mptalg.core.counts import Data, Unit
from mptalg.core.results import Row
from mptalg.errors import LimitError
from mptalg.inference.sparse import chi_square_tail
from mptalg.inference.spread import Spread, Trees

# Up to this many persons in a group say too little about their own variance to be the units,
# unless the test of heterogeneity rejects at this level.
_FEW, _LEVEL = 5, 0.05
# Persons agree on a category if their Pearson residuals are below this, which is rounding.
_AGREEMENT = 1e-7
# Each category on which all persons agree takes a row of the spread. These fill 80 MB.
_MOST_ENTRIES = 10**7


class Heterogeneity(NamedTuple):
    """Pearson's X² of persons by categories, summed over the trees (Smith and Batchelder, 2008)."""

    x2: float
    df: int
    p: float


@attrs.frozen(slots=False, eq=False)
class Persons:
    """Those behind one data set."""

    counts: Floats
    """A row for each, with zeros in the trees of other groups."""
    trees: Trees
    wanted: Unit = "person"

    @cached_property
    def sizes(self) -> Floats:
        return self.trees.totals(self.counts)

    @cached_property
    def per_tree(self) -> Ints:
        """How many persons have trials in each tree."""
        return np.asarray(np.count_nonzero(self.sizes, axis=0))

    @cached_property
    def _shares(self) -> Floats:
        """Each person's share of each tree's trials."""
        return _ratio(self.sizes, self.sizes.sum(axis=0))

    @cached_property
    def _expected(self) -> Floats:
        """If all had the same probabilities."""
        return np.asarray(self._shares[:, self.trees.of_category] * self.counts.sum(axis=0))

    @cached_property
    def _x2(self) -> tuple[Floats, Floats]:
        """For each tree, with its df. Categories that nobody used do not count."""
        cells = _ratio(np.square(self.counts - self._expected), self._expected).sum(axis=0)
        used = self.trees.totals(np.sign(self.counts.sum(axis=0)))
        return self.trees.totals(cells), np.maximum(self.per_tree - 1, 0) * np.maximum(used - 1, 0)

    @cached_property
    def heterogeneity(self) -> Heterogeneity:
        if len(self.counts) < 2 or not (df := int(self._x2[1].sum())):
            return Heterogeneity(0.0, 0, math.nan)
        x2 = self._x2[0].sum()
        return Heterogeneity(float(x2), df, float(chi_square_tail(x2, df)))

    @cached_property
    def unit(self) -> Unit:
        if self.wanted == "trial" or not self.heterogeneity.df:
            return "trial"
        if (self.sizes.sum(axis=1) == 1).all():
            return "trial"  # Each person is one.
        many = self.per_tree[self.per_tree > 1].min() > _FEW
        differ = self.heterogeneity.p <= _LEVEL
        return "person" if many or differ else "trial"

    def description(self) -> Row:
        return {"persons": len(self.counts), "heterogeneity": self.heterogeneity._asdict()}

    def notes(self) -> tuple[str, ...]:
        if self.unit == "person":
            lone = (self.per_tree == 1).any()
            return ("in trees with only one person, the trials are the units",) if lone else ()
        if self.wanted == "trial" and self.heterogeneity.p <= _LEVEL:
            return ("the persons differ, so with trials as the units, p and errors can be far off",)
        if self.wanted == "person" and self.heterogeneity.p > _LEVEL and self.sizes.max() > 1:
            return (
                f"a group has only {self.per_tree[self.per_tree > 1].min()} persons, and they are "
                "not seen to differ, so the trials are the units",
            )
        return ()

    @cached_property
    def groups(self) -> list[Ints]:
        """The trees of each independent sample: those that are linked by persons."""
        patterns = np.unique(self.sizes > 0, axis=0)
        return [
            np.array(trees) for trees in connected(np.flatnonzero(x).tolist() for x in patterns)
        ]

    def members(self, group: Ints) -> Ints:
        return np.flatnonzero(self.sizes[:, group].any(axis=1))

    @cached_property
    def _variances(self) -> Floats:
        """Of each person's counts in each tree, up to a factor, as for a beta-binomial.

        They serve only the small-sample corrections, and only if the persons' sizes differ.
        """
        x2, df = self._x2
        usual = _ratio(self.sizes.sum(axis=0), self.per_tree)
        correlation = _ratio(_ratio(x2, df) - 1, np.maximum(usual - 1, 0)).clip(0, 1)
        return np.asarray(self._shares * (1 + np.maximum(self.sizes - 1, 0) * correlation))

    @cached_property
    def spread(self) -> Spread:
        total, of_category = self.counts.sum(axis=0), self.trees.of_category
        share, variance = self._shares, self._variances
        # A person is part of the mean, so their residual has only this variance.
        left = variance * (1 - 2 * share) + share**2 * variance.sum(axis=0)
        unbiased = np.sqrt(_ratio(variance, left))[:, of_category]
        residuals = _ratio(self.counts - self._expected, np.sqrt(total)) * unbiased
        sizes = self.trees.totals(total)
        root = np.sqrt(_ratio(total, sizes[of_category]))
        agreed = np.flatnonzero(
            (abs(residuals).max(axis=0) < _AGREEMENT) & (sizes > 0)[of_category]
        )
        if len(agreed) * len(total) > _MOST_ENTRIES:
            raise LimitError(
                f"{len(agreed):,} of {len(total):,} categories are empty, "
                "which is too many for persons as the units",
                help="merge rare categories, or use --unit trial",
            )
        # Where the persons show no variance, that of the trials stands in.
        trials = -np.outer(root[agreed], root) * (of_category[agreed, None] == of_category)
        trials[range(len(agreed)), agreed] += 1
        effective = _ratio(variance.sum(axis=0) ** 2, np.square(variance).sum(axis=0))
        return Spread(
            self.trees,
            root,
            [np.asarray(np.linalg.qr(residuals[self.members(x)], "r")) for x in self.groups],
            self.groups,
            np.where(self.per_tree > 1, np.maximum(effective - 1, 1), np.inf),
            trials,
        )


def _ratio(top: Floats, bottom: Floats | Ints) -> Floats:
    """0 where there is nothing to divide by."""
    return np.where(bottom > 0, top / np.where(bottom > 0, bottom, 1), 0.0)


def persons_behind(data: Data, trees: Trees) -> list[Persons]:
    """For each data set, or nothing if they are no sums."""
    if data.summands is None:
        return []
    rows, sums = data.by_person()
    present = np.flatnonzero(rows.counts.any(axis=1))
    order = present[np.argsort(sums[present], kind="stable")]
    ends = np.bincount(sums[present], minlength=len(data)).cumsum()
    return [Persons(counts, trees, data.unit) for counts in np.split(rows.counts[order], ends[:-1])]
