"""The first stage: every case with a given number of leaves."""

from __future__ import annotations

import functools
import itertools
import math
import random
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from mptalg.algebra.enumeration import distinct_trees, flipped
from mptalg.checking import variations
from mptalg.checking.cases import LEAST_LEAVES, MOST_TREES, Case, Choices, Request, Sharing
from mptalg.checking.features import Family, Point
from mptalg.checking.space import Space
from mptalg.core.model import Model, model_of
from mptalg.core.tree import Leaf, Nodes, Tree

# Beside trees, a range is taken whole if it has at most so many numbers, and otherwise its lowest.
_WHOLE_RANGE, _LOWEST = 8, 4
# Without trees, up to so many cases are all tried.
_ALL_NUMBERS = 10_000
# The smallest trees are few, so each gets many points. Among the larger ones, points vary anyway.
_MANY_POINTS, _FEW_TREES = 12, 3


class Share(NamedTuple):
    """A part of the cases with so many leaves: those whose first tree is one of these."""

    leaves: int
    shapes: Sequence[Nodes]


@functools.cache
def _all_shapes(leaves: int) -> list[Nodes]:
    return list(distinct_trees(leaves))


def tried(space: Space, values: range) -> range:
    """The numbers of a range that this stage takes."""
    ranges = (x.values for x in space.variables if x.kind == "integer")
    is_plain = not any(x.has_leaves or x.keys for x in space.variables)
    whole = len(values) <= _WHOLE_RANGE or (
        is_plain and math.prod(map(len, ranges)) <= _ALL_NUMBERS
    )
    return values if whole else values[:_LOWEST]


class Everything(Choices):
    """All cases with `total` leaves and at most `each` in a tree, without constants or constraints.

    Trees that differ by names and flips count once, but for the ways in which they share names.
    """

    def __init__(
        self, space: Space, total: int, each: int, seed: int, share: Share | None = None
    ) -> None:
        self._space, self._total, self._each, self._share = space, total, each, share
        self._seed = seed
        self._last_points: dict[Model, Collection[Point]] = {}
        """Handing out the same ones again lets a claim keep what it has computed at them."""
        self.has_larger = False
        """Whether a tree was left out only because of the total."""
        self.has_beyond = False
        """Whether one was left out because of `each`."""

    def sizes(self, request: Request) -> Iterable[int]:
        stated = request.variable.values
        most = min(self._each, stated[-1]) if stated else self._each
        room = self._total - request.case.leaves - (request.later or 0)
        self.has_larger |= max(room + 1, request.least) <= most
        self.has_beyond |= not stated or stated[-1] > self._each
        least = request.least if request.later is not None else max(request.least, room)
        return range(least, min(most, room) + 1)

    def splits(self, leaves: int) -> Iterable[Sequence[int]]:
        sizes = range(LEAST_LEAVES, leaves + 1)
        splits = (x for k in range(MOST_TREES) for x in itertools.product(sizes, repeat=k + 1))
        return (split for split in splits if sum(split) == leaves)

    def shapes(self, leaves: int, request: Request) -> Iterable[Nodes]:
        if self._share and not request.case.trees:
            shapes = self._share.shapes if self._share.leaves == leaves else ()
        else:
            shapes = _all_shapes(leaves)
        if not request.exactly:
            return shapes
        return (
            nodes
            for nodes in shapes
            if len({x.category for x in nodes if isinstance(x, Leaf)}) == request.categories
        )

    def sharings(
        self, own: Sequence[str], earlier: Sequence[str], flips: bool
    ) -> Iterator[Sharing]:
        for count in range(min(len(own), len(earlier)) + 1):
            for names, targets, signs in itertools.product(
                itertools.combinations(own, count),
                itertools.permutations(earlier, count),
                itertools.product([False, True] if flips else [False], repeat=count),
            ):
                yield dict(zip(names, zip(targets, signs)))

    def orders(self, labels: Sequence[str]) -> Iterable[Sequence[str]]:
        return itertools.permutations(labels)

    def constrained(self, model: Model) -> Iterable[Model]:
        return [model]

    def members(self, names: Sequence[str]) -> Iterable[str]:
        return names

    def orientations(self, case: Case, parameter: str) -> Iterable[Case]:
        """A claim that names a parameter can tell θ from 1−θ."""

        def turned(value: Any) -> Any:
            if isinstance(value, Family):
                return Family({key: turned(tree) for key, tree in value.members.items()})
            if not isinstance(value, Model):
                return value
            return model_of([Tree(t.name, flipped(t.nodes, [parameter])) for t in value.trees])

        if not any(parameter in tree.parameters for _, tree in case.trees):
            return [case]
        return case, case._replace(values={x: turned(value) for x, value in case.values.items()})

    def numbers(self, values: range) -> Iterable[int]:
        return tried(self._space, values)

    def points(self, model: Model) -> Iterable[Point]:
        if model not in self._last_points:
            self._last_points = {model: self._sampled_points(model)}
        return self._last_points[model]

    def _sampled_points(self, model: Model) -> Collection[Point]:
        # From the model alone, so that it does not matter how the cases are shared out.
        integer = random.Random(f"{self._seed}{model.trees}").randint
        few = self._total <= _FEW_TREES + LEAST_LEAVES * (len(self._space.trees) - 1)
        count = _MANY_POINTS if few or not self._total else 1
        points = (
            variations.point_at(model, lambda: variations.drawn_share(integer))
            for _ in range(count)
        )
        return {tuple(point.values.values()): point for point in points}.values()

    def accepts(self, case: Case) -> bool:
        return case.leaves == self._total
