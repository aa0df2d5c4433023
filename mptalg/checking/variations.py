"""From a model and a series of whole numbers: constraints, points, and trees nested with it."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import TypeVar

from mptalg.algebra import compose
from mptalg.algebra.enumeration import flipped
from mptalg.checking.features import Point
from mptalg.checking.random_trees import CONSTANTS, EVEN, Integers, pick, sometimes
from mptalg.core import polynomial
from mptalg.core.constraints import UNIT, Relation
from mptalg.core.formula import terms_of
from mptalg.core.model import Model
from mptalg.core.tree import Fork, Nodes, Tree, substitute, subtree_ends

_Item = TypeVar("_Item")

# Chances, as (times, out of), that leave most orders partial and most values away from the ends.
_ORDER, _BOUND, _NEAR_AN_END = (2, 5), (1, 4), (1, 8)
_BOUNDS = tuple(Fraction(k, 10) for k in (1, 2, 3, 4, 6, 7, 8, 9))
# Small denominators keep exact arithmetic quick, and counterexamples readable.
_MOST_DENOMINATOR = 13
ENDS = Fraction(1, 100), Fraction(99, 100)


def shuffled(integer: Integers, items: Sequence[_Item]) -> list[_Item]:
    left = list(items)
    return [left.pop(integer(0, len(left) - 1)) for _ in items]


def ordered(integer: Integers, model: Model, bounds: bool) -> Model:
    """Edges follow one permutation and bounds keep 1/2 inside, so nothing can contradict."""
    names = shuffled(integer, model.parameters)
    relations = [
        Relation(low, "<", high)
        for low, high in itertools.combinations(names, 2)
        if sometimes(integer, _ORDER)
    ]
    for name in names if bounds else ():
        if sometimes(integer, _BOUND):
            limit = pick(integer, _BOUNDS)
            relations.append(
                Relation(limit, "<", name) if limit < 0.5 else Relation(name, "<", limit)
            )
    return compose.where(model, relations)


def constrained(integer: Integers, model: Model) -> Model:
    """Perhaps with a tie or a fixed value, and perhaps with orders and bounds."""
    if len(model.parameters) > 1 and sometimes(integer, EVEN):
        name, meaning = _restriction(integer, model.parameters)
        model = compose.where(model, [Relation(name, "=", meaning)])
    return ordered(integer, model, bounds=True) if sometimes(integer, EVEN) else model


def _restriction(integer: Integers, names: Sequence[str]) -> tuple[str, str | Fraction]:
    name = pick(integer, names)
    others: Sequence[str | Fraction] = [x for x in names if x != name]
    return name, pick(integer, CONSTANTS if sometimes(integer, EVEN) else others)


def placed(model: Model, share: Callable[[], Fraction]) -> dict[str, Fraction]:
    """Each free parameter at a share of the room that the constraints and the others leave it."""
    constraints, point = model.constraints, dict[str, Fraction]()
    if not constraints.ranges:
        return {name: share() for name in model.parameters}
    for name in dict.fromkeys((*constraints.below, *model.parameters)):
        low, high = constraints.ranges.get(name, UNIT)
        low = max([low, *(point[other] for other in constraints.below.get(name, ()))])
        point[name] = low + (high - low) * share()
    return {name: point[name] for name in model.parameters}


def point_at(model: Model, share: Callable[[], Fraction]) -> Point:
    """As `placed`, and with the values of tied, fixed and defined parameters."""
    point = placed(model, share)
    bound = model.constraints.bound_names.items()
    others = {x: Fraction(polynomial.value_at(terms_of(means), point)) for x, means in bound}
    return Point(point | others)


def drawn_share(integer: Integers) -> Fraction:
    if sometimes(integer, _NEAR_AN_END):
        return pick(integer, ENDS)
    denominator = integer(2, _MOST_DENOMINATOR)
    return Fraction(integer(1, denominator - 1), denominator)


def special_case(integer: Integers, tree: Tree) -> Nodes:
    """With one parameter tied or fixed, if another is left."""
    if len(tree.parameters) < 2:
        return tree.nodes
    name, meaning = _restriction(integer, tree.parameters)
    return substitute(tree.nodes, lambda x: meaning if x == name else x)


def generalisation(integer: Integers, tree: Tree) -> Nodes:
    """With parameters of their own at some forks."""
    return tuple(
        Fork(_unused(tree, k)) if isinstance(node, Fork) and sometimes(integer, EVEN) else node
        for k, node in enumerate(tree.nodes)
    )


def restatement(integer: Integers, tree: Tree) -> Nodes:
    """With the same distributions: flipped, and perhaps with a fork between two equal arms."""
    nodes = flipped(tree.nodes, {x for x in tree.parameters if sometimes(integer, EVEN)})
    if not sometimes(integer, EVEN):
        return nodes
    start = len(nodes) - 1 - integer(0, len(nodes) - 1)
    end = subtree_ends(nodes)[start]
    return (*nodes[:start], Fork(_unused(tree, start)), *nodes[start:end], *nodes[start:])


def _unused(tree: Tree, index: int) -> str:
    return f"{max(tree.parameters, key=len, default='')}_{index}"
