"""Hypothesis strategies for trees, models and the compound cases of the propositions.

Every case meets its preconditions by construction, and every draw shrinks towards fewer leaves,
fresh names and simple numbers.
"""

from __future__ import annotations

import itertools
import math
from fractions import Fraction
from numbers import Integral

from hypothesis import strategies as st
from hypothesis.errors import InvalidArgument

from mptalg.algebra import compose, naming
from mptalg.checking import variations
from mptalg.checking.random_trees import (
    LARGEST_TREE,
    Integers,
    Names,
    Style,
    drawn_nodes,
    drawn_tree,
    is_identified,
    named,
    own_names,
    pick,
)
from mptalg.core.model import Model, single
from mptalg.core.tree import Fork, Leaf
from mptalg.errors import MptError


class StrategyError(MptError, InvalidArgument):
    """Arguments that no case can satisfy. Hypothesis knows it as its own error too."""


def check_range(least: int, most: int, what: str, floor: int, ceiling: float = math.inf) -> None:
    whole = isinstance(least, Integral) and isinstance(most, Integral)
    if not whole or not floor <= least <= most <= ceiling:
        limit = f" <= {ceiling}" if ceiling < math.inf else ""
        raise StrategyError(
            f"need {floor} <= min_{what} <= max_{what}{limit}, not {least!r} and {most!r}"
        )


def check_style(style: Style) -> Style:
    check_range(style.min_leaves, style.max_leaves, "leaves", 2, LARGEST_TREE)
    for name in "tied", "repeated", "constants", "identified":
        if not isinstance(value := getattr(style, name), bool):
            raise StrategyError(f"`{name}` must be True or False, not {value!r}")
    return style


def _integers(draw: st.DrawFn) -> Integers:
    return lambda low, high: draw(st.integers(low, high))


@st.composite
def trees(draw: st.DrawFn, style: Style, names: Names = Names(), min_categories: int = 2) -> Model:  # noqa: B008
    return drawn_tree(_integers(draw), style, names, min_categories)


@st.composite
def models(
    draw: st.DrawFn, style: Style, min_trees: int, max_trees: int, constrained: bool
) -> Model:
    parts = []
    for k in range(draw(st.integers(min_trees, max_trees))):
        shared = style.tied and draw(st.booleans())
        parts.append(
            (
                f"t{k + 1}",
                draw(trees(style, Names("" if shared else own_names(k).parameter_suffix))),
            )
        )
    model = compose.forest(parts)
    return variations.constrained(_integers(draw), model) if constrained else model


@st.composite
def trees_over(draw: st.DrawFn, style: Style, model: Model) -> Model:
    integer, labels = _integers(draw), model.labels
    leaves = integer(max(style.min_leaves, len(labels)), style.max_leaves)
    nodes = drawn_nodes(integer, style, leaves, len(labels), exactly=True)
    names = Names(avoid={*labels, *model.written_parameters})
    return named(nodes, names.parameters(), variations.shuffled(integer, labels))


@st.composite
def nested_pairs(draw: st.DrawFn, style: Style) -> tuple[Model, Model]:
    outer = draw(trees(style))
    return single(variations.special_case(_integers(draw), outer.trees[0])), outer


@st.composite
def pairs(draw: st.DrawFn, style: Style, shared_parameters: bool) -> tuple[Model, Model]:
    suffix = "" if shared_parameters and draw(st.booleans()) else "2"
    return draw(trees(style)), draw(trees(style, Names(suffix, "2")))


@st.composite
def grafts(
    draw: st.DrawFn, style: Style, max_grafts: int, shared_parameters: bool
) -> tuple[Model, dict[str, Model]]:
    base = draw(trees(style))
    scions = [
        draw(
            trees(
                style,
                Names("" if shared_parameters and draw(st.booleans()) else str(k + 2), str(k + 2)),
            )
        )
        for k in range(draw(st.integers(1, max_grafts)))
    ]
    labels = draw(st.permutations(base.labels))[: draw(st.integers(1, len(base.labels)))]
    return base, {
        label: scions[draw(st.integers(0, len(scions) - 1)) if k >= len(scions) else k]
        for k, label in enumerate(labels)
    }


@st.composite
def merges(draw: st.DrawFn, style: Style) -> tuple[Model, tuple[str, ...]]:
    tree = draw(trees(style, min_categories=3))
    labels = draw(st.permutations(tree.labels))
    chosen = tuple(labels[: draw(st.integers(2, len(labels) - 1))])
    if not style.identified:
        return tree, chosen
    # Splitting a category by a parameter that the tree has already can always be undone.
    weight = pick(_integers(draw), tree.parameters)
    halves = (f"{labels[0]}_1", f"{labels[0]}_2")
    for candidate in chosen, *itertools.combinations(labels, 2):
        if is_identified(naming.merge(tree, [(candidate, candidate[0])])):
            return tree, candidate
    return compose.replace(tree, [(labels[0], single([Fork(weight), *map(Leaf, halves)]))]), halves


@st.composite
def orders(draw: st.DrawFn, model: Model, bounds: bool) -> Model:
    return variations.ordered(_integers(draw), model, bounds)


@st.composite
def points(draw: st.DrawFn, model: Model) -> dict[str, Fraction]:
    return variations.placed(model, lambda: variations.drawn_share(_integers(draw)))


@st.composite
def data_sets(draw: st.DrawFn, model: Model, min_size: int, max_size: int) -> list[int]:
    counts: list[int] = []
    for labels in model.layout.values():
        size = draw(st.integers(min_size, max_size))
        cuts = sorted(draw(st.integers(0, size)) for _ in labels[1:])
        counts += [b - a for a, b in itertools.pairwise([0, *cuts, size])]
    return counts
