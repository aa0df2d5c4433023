"""Where the samples of a bootstrap come from: trials, or persons."""

from __future__ import annotations

from typing import NamedTuple, TypeAlias

import numpy as np

from mptalg.core.arrays import Floats
from mptalg.inference.persons import Persons
from mptalg.inference.spread import DesignEffect, Spread
from mptalg.numeric.fit.optimum import Likelihood


class Trials(NamedTuple):
    """Independent trials, in these shares."""

    shares: Floats
    sizes: tuple[int, ...]

    def draw(self, likelihood: Likelihood, rows: int, rng: np.random.Generator) -> Floats:
        shares = np.broadcast_to(self.shares, (rows, len(self.shares)))
        return likelihood.draw(shares, self.sizes, rng)


class Sums(NamedTuple):
    """Sums over persons, which are normal with this spread about its probabilities."""

    spread: Spread
    sizes: Floats
    effect: DesignEffect | None
    """On the statistic, if the samples are to give its distribution."""

    def draw(self, likelihood: Likelihood, rows: int, rng: np.random.Generator) -> Floats:
        trees, factor = self.spread.trees, self.spread.factor
        sizes = self.sizes[trees.of_category]
        root = np.sqrt(sizes) * self.spread.root
        # Not `@`: BLAS would round by the number of threads.
        residuals = np.einsum("ik,kj->ij", rng.standard_normal((rows, len(factor))), factor)
        counts = np.maximum(root * (root + residuals), 0)
        return np.asarray(counts * sizes / np.where(sizes > 0, trees.own_totals(counts), 1))


class Resampled(NamedTuple):
    """The persons of each group, with replacement. One fewer makes the variance unbiased."""

    persons: Persons

    def draw(self, likelihood: Likelihood, rows: int, rng: np.random.Generator) -> Floats:
        persons = self.persons
        counts = np.zeros((rows, persons.counts.shape[1]))
        for group in persons.groups:
            own = persons.counts[persons.members(group)]
            if (size := len(own)) == 1:
                sizes = persons.trees.totals(own[0]).round().astype(int).tolist()
                counts += Trials(own[0], sizes).draw(likelihood, rows, rng)
                continue
            for sample in counts:
                sample += own[rng.integers(size, size=size - 1)].sum(axis=0) * size / (size - 1)
        return counts


Source: TypeAlias = Trials | Sums | Resampled
