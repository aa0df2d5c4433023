"""All binary trees with a given number of leaves: shapes, partitions of forks, and labellings."""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence

import attrs

from mptalg.algebra.canonical import canonical_nodes, parameter_name
from mptalg.core import limits
from mptalg.core.tree import Fork, Leaf, Nodes, subtree_ends
from mptalg.errors import LimitError, MptError


@attrs.frozen
class Space:
    """A set of trees. Iterating gives them lazily, by number of parameters."""

    leaves: int
    parameters: int | None = None
    categories: int | None = None
    """Fewer categories than leaves makes some repeat."""
    permutations: bool = False
    """Whether categories come in every order, and not only by first appearance."""
    distinct: bool = False
    """Whether to keep only canonical forms. With `permutations`, those that keep the labels."""

    def __attrs_post_init__(self) -> None:
        if self.leaves < 2:
            raise MptError(f"a tree needs at least 2 leaves, not {self.leaves}")
        if self.parameters is not None and not 1 <= self.parameters < self.leaves:
            raise MptError(
                f"{self.leaves} leaves allow 1 to {self.leaves - 1} "
                f"parameters, not {self.parameters}"
            )
        if self.categories is not None and not 2 <= self.categories <= self.leaves:
            raise MptError(
                f"{self.leaves} leaves allow 2 to {self.leaves} categories, not {self.categories}"
            )
        if self.leaves > 100 or self.count > limits.TREES.most:
            count = "more than 10^50" if self.leaves > 100 else f"{self.count:,}"
            raise LimitError(
                f"there are {count} such trees, which is past the limit of {limits.TREES.most:,}",
                help="ask for fewer leaves, or for one number of parameters",
            )

    @property
    def width(self) -> int:
        return self.categories or self.leaves

    @property
    def count(self) -> int:
        """The number of trees, before `distinct` removes any."""
        forks = self.leaves - 1
        labellings = _stirling(self.leaves, self.width) * math.factorial(
            self.width if self.permutations else 0
        )
        ties = sum(_stirling(forks, count) for count in self._parameter_counts())
        return math.comb(2 * forks, forks) // self.leaves * ties * labellings

    def _parameter_counts(self) -> range:
        return (
            range(self.parameters, self.parameters + 1)
            if self.parameters
            else range(1, self.leaves)
        )

    def __iter__(self) -> Iterator[Nodes]:
        forks = [Fork(parameter_name(s)) for s in range(self.leaves)]
        leaves = [Leaf(str(j + 1)) for j in range(self.width)]
        for count in self._parameter_counts():
            for ties in _partitions(self.leaves - 1, count):
                for shape in _shapes(self.leaves):
                    if self.distinct and _starts_with_a_deeper_arm(shape, ties):
                        continue
                    for labels in _partitions(self.leaves, self.width):
                        for order in (
                            itertools.permutations(leaves) if self.permutations else [leaves]
                        ):
                            tie, label = iter(ties), iter(labels)
                            nodes = tuple(
                                forks[next(tie)] if x else order[next(label)] for x in shape
                            )
                            if (
                                not self.distinct
                                or canonical_nodes([nodes], self.permutations)[0] == nodes
                            ):
                                yield nodes


def _starts_with_a_deeper_arm(shape: Sequence[bool], ties: Sequence[int]) -> bool:
    """Whether some parameter's first fork has its deeper arm first, as no canonical form does."""
    heights: list[int] = []
    k = len(ties)
    for is_fork in reversed(shape):
        if is_fork:
            k, yes, no = k - 1, heights.pop(), heights.pop()
            if yes > no and ties.index(ties[k]) == k:
                return True
        heights.append(1 + max(yes, no) if is_fork else 0)
    return False


def _stirling(items: int, classes: int) -> int:
    terms = ((-1) ** k * math.comb(classes, k) * (classes - k) ** items for k in range(classes + 1))
    return int(sum(terms)) // math.factorial(classes)


def _shapes(leaves: int) -> Iterator[tuple[bool, ...]]:
    """In prefix order, with True for a fork."""
    if leaves == 1:
        yield (False,)
    for left in range(1, leaves):
        for first in _shapes(left):
            for second in _shapes(leaves - left):
                yield (True, *first, *second)


def _partitions(
    items: int, classes: int, start: tuple[int, ...] = (), used: int = 0
) -> Iterator[tuple[int, ...]]:
    """The class of each item, with classes numbered by first appearance."""
    if items - len(start) == classes - used:
        yield (*start, *range(used, classes))
        return
    for k in range(min(used + 1, classes)):
        yield from _partitions(items, classes, (*start, k), max(used, k + 1))


def flipped(nodes: Nodes, names: Collection[str]) -> Nodes:
    """With the arms swapped at every fork of these parameters: θ in the place of 1−θ."""
    ends, pending, result = subtree_ends(nodes), [0], []
    while pending:
        result.append(node := nodes[i := pending.pop()])
        if isinstance(node, Fork):
            pending += (i + 1, ends[i + 1]) if node.weight in names else (ends[i + 1], i + 1)
    return tuple(result)


def distinct_trees(leaves: int) -> Iterator[Nodes]:
    """One tree of each class under renaming and flips, with at least two categories.

    Those with the most parameters come first. Symmetries are found once for each arrangement of
    forks, which is far quicker than a canonical form for each tree.
    """
    names = [Leaf(str(j + 1)) for j in range(leaves)]
    labellings = [x for width in range(leaves, 1, -1) for x in _partitions(leaves, width)]
    for forks, symmetries in _arrangements(leaves):
        for labels in labellings:
            if all(labels <= _renumbered(labels[k] for k in order) for order in symmetries):
                label = iter(labels)
                yield tuple(x if isinstance(x, Fork) else names[next(label)] for x in forks)


def _arrangements(leaves: int) -> Iterator[tuple[Nodes, list[list[int]]]]:
    """Forks up to flips, each with the orders into which a flip that keeps it puts its leaves."""

    def form(nodes: Nodes) -> tuple[list[bool], tuple[int, ...]]:
        weights = (node.weight for node in nodes if isinstance(node, Fork))
        return [isinstance(node, Fork) for node in nodes], _renumbered(weights)

    for count in reversed(range(1, leaves)):
        names = list(map(parameter_name, range(count)))
        flips = [x for k in range(1, count + 1) for x in itertools.combinations(names, k)]
        for ties, shape in itertools.product(_partitions(leaves - 1, count), _shapes(leaves)):
            tie, place = iter(ties), itertools.count()
            nodes = tuple(Fork(names[next(tie)]) if x else Leaf(str(next(place))) for x in shape)
            own, symmetries = form(nodes), []
            for other in (flipped(nodes, flip) for flip in flips):
                if (theirs := form(other)) < own:
                    break
                if theirs == own:
                    symmetries.append([int(x.category) for x in other if isinstance(x, Leaf)])
            else:
                yield nodes, symmetries


def _renumbered(items: Iterable[Hashable]) -> tuple[int, ...]:
    numbers: dict[Hashable, int] = {}
    return tuple(numbers.setdefault(item, len(numbers)) for item in items)
