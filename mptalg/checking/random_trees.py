"""A tree from a series of whole numbers. Lower ones give fewer leaves and fresh names."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection, Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple, TypeAlias, TypeVar

import attrs

from mptalg.algebra import naming
from mptalg.core.model import Model, single
from mptalg.core.tree import Fork, Leaf, Node
from mptalg.symbolic.inverses import quick_inverse

_PARAMETERS, _LABELS = "abcdefgh", "XYZWVUTS"
_CONSTANTS = tuple(map(Fraction, ("1/2", "1/3", "3/4", "1/10")))
# Chances, as (times, out of). They make plain and tangled cases about equally common. A merge
# that must keep the tree identified is often undone, so it is tried more often.
_CONSTANT, _TIE, _MERGE, _CAREFUL_MERGE = (1, 5), (2, 5), (1, 4), (2, 4)

Integers: TypeAlias = Callable[[int, int], int]
"""Draws a whole number between two others, inclusive."""
_Item = TypeVar("_Item")


@attrs.frozen
class Style:
    """The options of `mptalg.strategies.trees`."""

    min_leaves: int = 2
    max_leaves: int = 6
    tied: bool = True
    repeated: bool = True
    constants: bool = False
    identified: bool = False


class Names(NamedTuple):
    """Where a tree's new names come from."""

    parameter_suffix: str = ""
    label_suffix: str = ""
    avoid: Collection[str] = ()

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
    return integer(1, out_of) > out_of - times


def is_identified(model: Model) -> bool:
    """Proved so; a model that only a search would show to be identified does not count."""
    return len(quick_inverse(model).fixed) == len(model.parameters)


def drawn_tree(integer: Integers, style: Style, names: Names, min_categories: int) -> Model:
    # The larger of two draws makes small trees rare, while both still shrink to the smallest.
    sizes = max(style.min_leaves, min_categories), max(style.max_leaves, min_categories)
    pending = [max(integer(*sizes), integer(*sizes))]
    fresh, labels = (
        names.stream(_PARAMETERS, names.parameter_suffix),
        names.stream(_LABELS, names.label_suffix),
    )
    nodes: list[Node] = []
    parameters: list[str] = []
    while pending:
        leaves = pending.pop()
        if leaves == 1:
            nodes.append(Leaf(next(labels)))
            continue
        left = integer(1, leaves - 1)
        pending += (leaves - left, left)
        if parameters and style.constants and sometimes(integer, _CONSTANT):
            nodes.append(Fork(pick(integer, _CONSTANTS)))
        elif parameters and style.tied and sometimes(integer, _TIE):
            nodes.append(Fork(pick(integer, parameters)))
        else:
            parameters.append(next(fresh))
            nodes.append(Fork(parameters[-1]))
    # With one leaf for each category the tree is identified, and each merge can keep it so.
    tree, chance = single(nodes), _CAREFUL_MERGE if style.identified else _MERGE
    for label in tree.labels[1:] if style.repeated else ():
        if len(tree.labels) > min_categories and sometimes(integer, chance):
            target = pick(integer, tree.labels[: tree.labels.index(label)])
            merged = naming.merge(tree, [([target, label], target)])
            tree = merged if not style.identified or is_identified(merged) else tree
    tidy = names.stream(_LABELS, names.label_suffix)
    return naming.rename(tree, zip(tree.labels, tidy))


def fresh_parameters(avoid: Collection[str]) -> Callable[[], str]:
    return Names(avoid=avoid).stream("pqrstuvw", "").__next__
