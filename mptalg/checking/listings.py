"""The cases of the first two stages of `verify`, as lists for `pytest.mark.parametrize`."""

from __future__ import annotations

from collections.abc import Iterator

from mptalg.algebra.enumeration import distinct_trees
from mptalg.checking.cases import Hints, Variable
from mptalg.checking.extreme_cases import EXTREMES
from mptalg.checking.random_trees import Names, Style, is_identified, named
from mptalg.checking.small_cases import Everything
from mptalg.checking.space import Space
from mptalg.core.model import Model
from mptalg.core.tree import Fork


def _has_style(tree: Model, style: Style) -> bool:
    weights = [node.weight for node in tree.trees[0].nodes if isinstance(node, Fork)]
    free = [weight for weight in weights if isinstance(weight, str)]
    return (
        len(tree.labels) > 1
        and (style.constants or len(free) == len(weights))
        and (style.tied or len(tree.parameters) == len(free))
        and (style.repeated or len(tree.labels) == tree.size)
        and (not style.identified or is_identified(tree))
    )


def _sizes(style: Style) -> range:
    return range(style.min_leaves, style.max_leaves + 1)


def all_trees(style: Style) -> Iterator[Model]:
    shapes = (nodes for leaves in _sizes(style) for nodes in distinct_trees(leaves))
    trees = (named(nodes, Names().parameters(), Names().labels()) for nodes in shapes)
    return (tree for tree in trees if _has_style(tree, style))


def all_pairs(style: Style, disjoint: bool) -> Iterator[tuple[Model, Model]]:
    apart = [frozenset("AB")] if disjoint else []
    space = Space([Variable(name, "tree", _sizes(style)) for name in "AB"], (), Hints(apart, apart))
    for total in range(2 * style.min_leaves, 2 * style.max_leaves + 1):
        for case in space.cases(Everything(space, total, style.max_leaves, seed=0)):
            if all(_has_style(tree, style) for tree in case.values.values()):
                yield case.values["A"], case.values["B"]


def extreme_trees(style: Style) -> Iterator[Model]:
    shapes = (kind.nodes(leaves) for leaves in _sizes(style) for kind in EXTREMES.values())
    trees = dict.fromkeys(named(nodes, Names().parameters(), Names().labels()) for nodes in shapes)
    return (tree for tree in trees if _has_style(tree, style))
