"""A tree from a series of whole numbers. Lower ones give fewer leaves and fresh names."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple, TypeAlias, TypeVar

import attrs

from mptalg.core.model import Model, single
from mptalg.core.tree import Fork, Leaf, Nodes, relabel, substitute
from mptalg.symbolic.formulas.inverses import quick_inverse

MOST_LEAVES = 10
"""Of a generated tree, unless a range is stated."""
LARGEST_TREE = 200
"""Hypothesis gives up on cases that need many more choices than such a tree."""
CONSTANTS = tuple(map(Fraction, ("1/2", "1/3", "3/4", "1/10", "1/100")))
_PARAMETERS, _LABELS = "abcdefghijklmno", "XYZWVUTSRQPONMLK"
# Chances, as (times, out of). Each tree draws its own for ties, merges and constants, so that
# plain and tangled trees are both common.
_NEVER, EVEN, _COPY = (0, 1), (1, 2), (1, 4)
_CHANCES, _CONSTANT_CHANCES = (_NEVER, (1, 4), EVEN, (3, 4)), (_NEVER, (1, 4))

Integers: TypeAlias = Callable[[int, int], int]
"""Draws a whole number between two others, inclusive."""
_Item = TypeVar("_Item")


@attrs.frozen
class Style:
    """The options of `mptalg.strategies.trees`."""

    min_leaves: int = 2
    max_leaves: int = MOST_LEAVES
    tied: bool = True
    repeated: bool = True
    constants: bool = False
    identified: bool = False


class Names(NamedTuple):
    """Where a tree's new names come from."""

    parameter_suffix: str = ""
    label_suffix: str = ""
    avoid: Collection[str] = ()

    def parameters(self) -> Iterator[str]:
        return self.stream(_PARAMETERS, self.parameter_suffix)

    def labels(self) -> Iterator[str]:
        return self.stream(_LABELS, self.label_suffix)

    def stream(self, letters: str, suffix: str) -> Iterator[str]:
        rounds = itertools.chain([""], (f"_{k}" for k in itertools.count(2)))
        names = (f"{x}{suffix}{number}" for number in rounds for x in letters)
        return (name for name in names if name not in self.avoid)


def own_names(index: int, avoid: Collection[str] = ()) -> Names:
    """Names that no other index has."""
    suffix = str(index + 1) if index else ""
    return Names(suffix, suffix, avoid)


def pick(integer: Integers, options: Sequence[_Item]) -> _Item:
    return options[integer(0, len(options) - 1)]


def sometimes(integer: Integers, chance: tuple[int, int]) -> bool:
    times, out_of = chance
    return times > 0 and integer(1, out_of) > out_of - times


def is_identified(model: Model) -> bool:
    """Proved so; a model that only a search would show to be identified does not count."""
    if len(model.parameters) > len(model.cells) - len(model.trees):
        return False
    return len(quick_inverse(model).fixed) == len(model.parameters)


def drawn_tree(integer: Integers, style: Style, names: Names, min_categories: int = 2) -> Model:
    # The larger of two draws makes small trees rare, while both still shrink to the smallest.
    sizes = max(style.min_leaves, min_categories), max(style.max_leaves, min_categories)
    nodes = drawn_nodes(integer, style, max(integer(*sizes), integer(*sizes)), min_categories)
    return named(nodes, names.parameters(), names.labels())


def named(nodes: Nodes, parameters: Iterable[str], labels: Iterable[str]) -> Model:
    """With these names in the place of its own, by first appearance."""
    tree = single(nodes)
    nodes = substitute(nodes, dict(zip(tree.parameters, parameters)).__getitem__)
    return single(relabel(nodes, dict(zip(tree.labels, labels)).__getitem__))


def drawn_nodes(
    integer: Integers, style: Style, leaves: int, categories: int, exactly: bool = False
) -> Nodes:
    """With at least, or `exactly`, this many categories. The names are only placeholders."""
    growth = _Growth(integer, style)
    # With one leaf for each category the tree is identified, and each merge can keep it so.
    nodes, labels = growth.subtree(leaves), list(map(str, range(leaves)))
    chance = pick(integer, _CHANCES) if style.repeated or exactly else _NEVER
    for k, label in enumerate(labels[1:], 1):
        spare, earlier = len(labels) - categories, labels[: labels.index(label)]
        needed = exactly and spare >= leaves - k
        target = growth.originals.get(label)
        if spare and (needed or target in earlier or sometimes(integer, chance)):
            target = target if target in earlier else pick(integer, earlier)
            merged = tuple(Leaf(target) if node == Leaf(label) else node for node in nodes)
            if needed or not style.identified or is_identified(single(merged)):
                nodes = merged
                labels.remove(label)
    return nodes


class _Growth:
    def __init__(self, integer: Integers, style: Style) -> None:
        self._integer, self._style = integer, style
        self._tie = pick(integer, _CHANCES) if style.tied else _NEVER
        self._constant = pick(integer, _CONSTANT_CHANCES) if style.constants else _NEVER
        self._parameters: list[str] = []
        self._leaves = itertools.count()
        self.originals: dict[str, str] = {}
        """For a leaf of a copied arm, the one whose category it should share."""

    def subtree(self, leaves: int) -> Nodes:
        integer = self._integer
        if leaves == 1:
            return (Leaf(str(next(self._leaves))),)
        fork = Fork(self._weight())
        if leaves > 2 and leaves % 2 == 0 and sometimes(integer, _COPY):
            first = self.subtree(leaves // 2)
            return (fork, *first, *self._copy(first))
        left = integer(1, leaves - 1) if leaves > 2 else 1
        return (fork, *self.subtree(left), *self.subtree(leaves - left))

    def _weight(self) -> str | Fraction:
        if self._parameters and sometimes(self._integer, self._constant):
            return pick(self._integer, CONSTANTS)
        if self._parameters and sometimes(self._integer, self._tie):
            return pick(self._integer, self._parameters)
        return self._fresh()

    def _fresh(self) -> str:
        self._parameters.append(str(len(self._parameters)))
        return self._parameters[-1]

    def _copy(self, arm: Nodes) -> Nodes:
        """Two alike arms make mixtures and independent processes, which chance seldom builds."""
        same_parameters = self._style.tied and sometimes(self._integer, EVEN)
        same_labels = self._style.repeated and sometimes(self._integer, EVEN)
        labels = {x.category: str(next(self._leaves)) for x in arm if isinstance(x, Leaf)}
        if same_labels:
            self.originals.update((new, old) for old, new in labels.items())
        if not same_parameters:
            arm = substitute(arm, functools.cache(lambda _: self._fresh()))
        return relabel(arm, labels.__getitem__)


def fresh_parameters(avoid: Collection[str]) -> Iterator[str]:
    """Names that no generated tree has."""
    return Names(avoid=avoid).stream("pqrstuvw", "")
