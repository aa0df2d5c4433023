"""What is nested in what among many models, from as few tests as transitivity allows."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np

from mptalg.analysis.equivalence import nested
from mptalg.core import work
from mptalg.core.arrays import Flags
from mptalg.core.evidence import Evidence, Verdict
from mptalg.core.model import Model
from mptalg.symbolic.identification.deficiency import higher_rank


class _Knowledge:
    """Entry (i, j) of `inside` says that i is nested in j, and that of `outside` that it is not."""

    def __init__(self, count: int) -> None:
        self.inside: Flags = np.eye(count, dtype=np.bool_)
        self.outside: Flags = np.zeros((count, count), dtype=np.bool_)

    @property
    def settled(self) -> Flags:
        return self.inside | self.outside

    def add(self, inner: int, outer: int, holds: bool) -> None:
        """With all that follows from it."""
        inside, outside = self.inside, self.outside
        if not holds:
            # What contains the inner model lies in nothing that the outer one contains.
            outside |= np.outer(inside[inner], inside[:, outer])
            return
        below, above = inside[:, inner].copy(), inside[outer].copy()
        inside |= np.outer(below, above)
        outside[above] |= outside[inner]
        outside[:, below] |= outside[:, [outer]]


class Hierarchy:
    """The order of these models by their sets of distributions."""

    def __init__(self, models: Sequence[Model], ranks: Sequence[int], seed: int) -> None:
        self.models, self.ranks = models, ranks
        # Proofs are also kept apart, so that whatever follows from them alone counts as proved.
        self._known, self._proved = _Knowledge(len(models)), _Knowledge(len(models))
        self.tests = 0
        pairs = sorted(itertools.permutations(range(len(models)), 2), key=self._urgency)
        for done, (inner, outer) in enumerate(pairs):
            if not self._known.settled[inner, outer]:
                work.report("Comparing models", done, len(pairs))
                self._test(inner, outer, seed)

    def _urgency(self, pair: tuple[int, int]) -> tuple[int, int]:
        """First the pairs whose likely answer settles most others.

        A yes does so between neighbours, and a no between a small model and a large one.
        """
        inner, outer = (self.models[k] for k in pair)
        gap = self.ranks[pair[1]] - self.ranks[pair[0]]
        if _looks_restricted(inner, outer):
            return 0, _restrictions(inner) - _restrictions(outer)
        return 1, -gap

    def _test(self, inner: int, outer: int, seed: int) -> None:
        self.tests += 1
        pair = self.models[inner], self.models[outer]
        if self.ranks[inner] > self.ranks[outer] and higher_rank(*pair):
            verdict, evidence = Verdict.REFUTED, Evidence.PROVED
        else:
            answer = nested(*pair, seed)
            verdict, evidence = answer.verdict, answer.evidence
        if verdict != Verdict.UNDECIDED:
            self._known.add(inner, outer, verdict == Verdict.HOLDS)
            if evidence == Evidence.PROVED:
                self._proved.add(inner, outer, verdict == Verdict.HOLDS)

    @property
    def inside(self) -> Flags:
        """Entry (i, j) says that i is nested in j. A numerical yes yields to any no."""
        return self._known.inside & ~self._known.outside | self._proved.inside

    def equivalents(self, k: int) -> list[int]:
        """Its class, with itself."""
        return [int(i) for i in np.flatnonzero(self.inside[k] & self.inside[:, k])]

    def covers(self, k: int) -> list[int]:
        """The largest models that lie properly inside it."""
        proper = self.inside & ~self.inside.T
        below = np.flatnonzero(proper[:, k])
        return [int(i) for i in below if not proper[i, below].any()]

    def undecided(self, k: int) -> list[int]:
        """The models whose relation to it is open, or on which two searches disagree."""
        unsure = (self._known.inside == self._known.outside) & ~self._proved.settled
        return [int(i) for i in np.flatnonzero(unsure[k] | unsure[:, k])]

    def evidence(self, k: int) -> Evidence:
        """Of its relations to all other models."""
        proved = self._proved.settled
        return Evidence.PROVED if proved[k].all() and proved[:, k].all() else Evidence.NUMERICAL


def _restrictions(model: Model) -> int:
    return len(model.constraints.relations())


def _looks_restricted(inner: Model, outer: Model) -> bool:
    """A cheap guess, which only orders the tests: the same trees, and all of the outer's ties."""
    meaning = inner.constraints.meaning
    return (
        inner.trees == outer.trees
        and _restrictions(inner) > _restrictions(outer)
        and all(
            meaning(name) == (meaning(other) if isinstance(other, str) else other)
            for name, other in outer.constraints.equalities
        )
    )
