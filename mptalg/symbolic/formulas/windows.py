"""Small groups of trees in which to look for a formula, so that many conditions cost little."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterator, Sequence

from mptalg.core.model import Model
from mptalg.symbolic.arithmetic.budget import Budget
from mptalg.symbolic.arithmetic.polynomials import CALL

WIDTHS = (1, 2, 3, 4, 6, 10, 32)
"""Numbers of trees to take together."""
CONDITION = 4
"""Designs most often have up to so many trees in a condition."""


def places_of(model: Model) -> list[range]:
    """Of each tree's categories in `model.cells`."""
    ends = itertools.accumulate(map(len, model.layout.values()), initial=0)
    return [range(*pair) for pair in itertools.pairwise(ends)]


class Windows:
    def __init__(self, model: Model, budget: Budget) -> None:
        self.model, self.budget = model, budget
        self.names = [frozenset(tree.parameters) for tree in model.resolved]
        self.homes: dict[str, list[int]] = {}
        for k, tree in enumerate(model.resolved):
            for name in tree.parameters:
                self.homes.setdefault(name, []).append(k)
        self.places = places_of(model)

    def of_width(self, width: int, unknown: Collection[str]) -> Iterator[tuple[int, ...]]:
        """From each tree, one that grows by the tree that brings the fewest new unknowns.

        The caller may remove unknowns meanwhile.
        """
        for seed, names in enumerate(self.names):
            window, present = {seed}, {x for x in names if x in unknown}
            while present and len(window) < width:
                near = {k for x in present for k in self.homes[x]} - window
                if not near:
                    break
                self.budget.spend(CALL * len(near))
                new = {k: {x for x in self.names[k] if x in unknown} - present for k in near}
                window.add(best := min(near, key=lambda k: (len(new[k]), abs(k - seed), k)))
                present |= new[best]
            if present:
                yield tuple(sorted(window))

    def parameters(self, window: Sequence[int]) -> list[str]:
        return list(dict.fromkeys(x for k in window for x in self.model.resolved[k].parameters))

    def categories(self, window: Sequence[int]) -> list[int]:
        """All but the one with the most branches in each tree, which the others determine."""
        kept: list[int] = []
        for places in (self.places[k] for k in window):
            longest = max(
                places, key=lambda j: (sum(len(f) for _, f in self.model.equations[j]), j)
            )
            kept += [j for j in places if j != longest]
        return kept
