"""The second stage: the ends of every range, at each size."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from typing import NamedTuple, TypeAlias

import attrs

from mptalg.algebra import compose
from mptalg.checking import variations
from mptalg.checking.cases import LEAST_LEAVES, MOST_TREES, Choices, Request, Sharing
from mptalg.checking.features import Point
from mptalg.checking.random_trees import CONSTANTS
from mptalg.core.constraints import Relation
from mptalg.core.model import Model
from mptalg.core.tree import Fork, Leaf, Nodes, Tree, relabel

_Path: TypeAlias = tuple[bool, ...]
"""The arms that lead to a node, with True for a first one."""
_HALF = Fraction(1, 2)


class Extreme(NamedTuple):
    """A kind of tree. Forks of equal `weight` are tied, and leaves of equal `label` merged."""

    first_arm: Callable[[int, _Path], int]
    weight: Callable[[_Path], object]
    label: Callable[[_Path], object]

    def nodes(self, leaves: int, path: _Path = ()) -> Nodes:
        if leaves == 1:
            return (Leaf(str(self.label(path))),)
        weight, first = self.weight(path), self.first_arm(leaves, path)
        return (
            Fork(weight if isinstance(weight, Fraction) else str(weight)),
            *self.nodes(first, (*path, True)),
            *self.nodes(leaves - first, (*path, False)),
        )


def _chain(leaves: int, path: _Path) -> int:
    return 1


def _balanced(leaves: int, path: _Path) -> int:
    return leaves // 2


def _two_chains(leaves: int, path: _Path) -> int:
    return 1 if path else leaves // 2


def _own(path: _Path) -> object:
    return path


def _one(path: _Path) -> object:
    return ()


def _last_arm(path: _Path) -> object:
    return path[-1]


EXTREMES = {
    "saturated chain": Extreme(_chain, _own, _own),
    "chain with one parameter": Extreme(_chain, _one, _own),
    "saturated balanced tree": Extreme(_balanced, _own, _own),
    "balanced tree with one parameter": Extreme(_balanced, _one, _own),
    "chain with two categories": Extreme(_chain, _own, _last_arm),
    "balanced tree with two categories": Extreme(_balanced, _own, _last_arm),
    "chain with one parameter and two categories": Extreme(
        _chain, _one, lambda x: x.count(False) % 2
    ),
    "independent processes": Extreme(_balanced, len, _own),
    "binomial": Extreme(_balanced, _one, sum),
    "mixture of two chains": Extreme(_two_chains, lambda x: x[:1], lambda x: x[1:] or x),
    "chain of rare branches": Extreme(
        _chain, lambda x: 1 - min(CONSTANTS) if len(x) % 2 else x, _own
    ),
}
"""The first is the one that refutes most, and so is followed furthest."""


@attrs.frozen
class Extremes(Choices):
    """Trees of one kind. The first has `first` leaves and the others `others`, as ranges allow."""

    kind: Extreme
    first: int
    others: int
    shared: bool = False

    def sizes(self, request: Request) -> Iterable[int]:
        size = max(self.others if request.case.trees else self.first, request.least)
        stated = request.variable.values
        return [size] if not stated else [min(size, stated[-1])] if request.least in stated else []

    def splits(self, leaves: int) -> Iterable[Sequence[int]]:
        counts = range(1, min(MOST_TREES, leaves // LEAST_LEAVES) + 1)
        return ([(leaves + k) // count for k in range(count)] for count in counts)

    def shapes(self, leaves: int, request: Request) -> Iterable[Nodes]:
        tree = Tree("", self.kind.nodes(leaves))
        if len(tree.labels) < request.categories:
            return []
        if not request.exactly:
            return [tree.nodes]
        folded = dict(zip(tree.labels, itertools.cycle(tree.labels[: request.categories])))
        return [relabel(tree.nodes, folded.__getitem__)]

    def sharings(
        self, own: Sequence[str], earlier: Sequence[str], flips: bool
    ) -> Iterable[Sharing]:
        return [{x: (y, False) for x, y in zip(own, earlier)} if self.shared else {}]

    def orders(self, labels: Sequence[str]) -> Iterable[Sequence[str]]:
        return [labels if self.shared else labels[::-1]]

    def constrained(self, model: Model) -> Iterable[Model]:
        names = model.parameters
        chain = [Relation(low, "<", high) for low, high in itertools.pairwise(names)]
        bounds = [Relation(name, "<", _HALF) for name in names]
        return model, compose.where(model, chain), compose.where(model, bounds)

    def members(self, names: Sequence[str]) -> Iterable[str]:
        return dict.fromkeys([*names[-1:], *names[:1]])

    def numbers(self, values: range) -> Iterable[int]:
        return dict.fromkeys([values[-1], values[0]])

    def points(self, model: Model) -> Iterable[Point]:
        low, high = variations.ENDS
        patterns = [_HALF], [low], [high], [low, high]
        return (variations.point_at(model, itertools.cycle(x).__next__) for x in patterns)
