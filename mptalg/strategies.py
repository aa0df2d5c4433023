"""Hypothesis strategies for MPT models, and complete lists for `pytest.mark.parametrize`.

The strategies never filter, and shrink to small, readable trees. Whatever makes trees takes the
options of `trees`.
"""

from __future__ import annotations

from fractions import Fraction
from typing import TypedDict, Unpack

import attrs
from hypothesis.strategies import SearchStrategy

from mptalg.api.model import Model, public
from mptalg.checking import generators, listings
from mptalg.checking.generators import StrategyError, check_range, check_style
from mptalg.checking.random_trees import MOST_LEAVES, Style
from mptalg.checking.scopes import DEFAULT_SCOPE
from mptalg.core.checks import check_choice
from mptalg.core.signatures import checks_arguments

__all__ = [
    "all_pairs", "all_trees", "data_sets", "disjoint_pairs", "extreme_trees", "grafts", "merges",
    "models", "nested_pairs", "orders", "points", "trees", "trees_over",
]  # fmt: skip

# Trees that will be combined are smaller, so that the whole can still be computed.
_LEAVES_OF_A_PART = 6
# With one more leaf, a list would have millions of items.
_MOST_IN_ALL_TREES, _MOST_IN_DISJOINT_PAIRS, _MOST_IN_ALL_PAIRS = 6, 4, 3


class Options(TypedDict, total=False):
    min_leaves: int
    max_leaves: int
    tied: bool
    repeated: bool
    constants: bool
    identified: bool


def _style(options: Options, max_leaves: int = MOST_LEAVES) -> Style:
    for name in options:
        check_choice(name, list(Options.__annotations__), "option")
    return check_style(attrs.evolve(Style(max_leaves=max_leaves), **options))


@checks_arguments
def trees(**options: Unpack[Options]) -> SearchStrategy[Model]:
    """Single trees with at least one parameter and two categories.

    `min_leaves` (2) and `max_leaves` (10) bound the size. `tied` (True) lets forks share a
    parameter, `repeated` (True) lets leaves share a category, and `constants` (False) lets forks be
    numbers. `identified` (False) gives only trees that are proved to be globally identified.
    """
    return generators.trees(_style(options)).map(public)


@checks_arguments
def trees_over(model: Model, **options: Unpack[Options]) -> SearchStrategy[Model]:
    """Trees with the labels of the model, and parameters of their own."""
    style, count = _style(options), len(model.labels)
    if not 2 <= count <= style.max_leaves:
        raise StrategyError(
            f"need 2 <= categories <= max_leaves, not {count} and {style.max_leaves}"
        )
    if style.identified or not style.repeated:
        if style.min_leaves > count:
            raise StrategyError(f"these options allow only trees with {count} leaves")
        style = attrs.evolve(style, max_leaves=count)
    return generators.trees_over(style, model).map(public)


@checks_arguments
def nested_pairs(**options: Unpack[Options]) -> SearchStrategy[tuple[Model, Model]]:
    """A special case of a tree, with a parameter tied or fixed if it has two, and that tree."""
    return generators.nested_pairs(_style(options)).map(
        lambda pair: (public(pair[0]), public(pair[1]))
    )


@checks_arguments
def models(
    min_trees: int = 1, max_trees: int = 3, constrained: bool = False, **options: Unpack[Options]
) -> SearchStrategy[Model]:
    """Models with several trees, which share labels and, if `tied`, may share parameters.

    `constrained` lets them have a tie or a fixed value, orders and bounds.
    """
    check_range(min_trees, max_trees, "trees", 1)
    return generators.models(
        _style(options, _LEAVES_OF_A_PART), min_trees, max_trees, constrained
    ).map(public)


@checks_arguments
def disjoint_pairs(
    shared_parameters: bool = False, **options: Unpack[Options]
) -> SearchStrategy[tuple[Model, Model]]:
    """Two trees without a common category and, unless allowed, without a common parameter."""
    return generators.pairs(_style(options, _LEAVES_OF_A_PART), shared_parameters).map(
        lambda pair: (public(pair[0]), public(pair[1]))
    )


@checks_arguments
def grafts(
    max_grafts: int = 2, shared_parameters: bool = False, **options: Unpack[Options]
) -> SearchStrategy[tuple[Model, dict[str, Model]]]:
    """A tree, and for some of its categories one of up to `max_grafts` other trees."""
    if max_grafts < 1:
        raise StrategyError(f"need max_grafts >= 1, not {max_grafts}")
    cases = generators.grafts(_style(options, _LEAVES_OF_A_PART), max_grafts, shared_parameters)
    return cases.map(
        lambda case: (public(case[0]), {x: public(tree) for x, tree in case[1].items()})
    )


@checks_arguments
def merges(**options: Unpack[Options]) -> SearchStrategy[tuple[Model, tuple[str, ...]]]:
    """A tree and some of its categories. With `identified`, it stays so when they are merged.

    Where no merge would keep it so, one category is split first, which may exceed `max_leaves`.
    """
    return generators.merges(_style(options)).map(lambda case: (public(case[0]), case[1]))


@checks_arguments
def orders(model: Model, bounds: bool = False) -> SearchStrategy[Model]:
    """The model under a partial order of its parameters, and with `bounds` also under bounds."""
    if model.constraints.ranges:
        raise StrategyError("the model has orders or bounds already")
    return generators.orders(model, bounds).map(public)


@checks_arguments
def points(model: Model) -> SearchStrategy[dict[str, Fraction]]:
    """Rational parameter values strictly inside the model's constraints."""
    return generators.points(model)


@checks_arguments
def data_sets(model: Model, min_size: int = 0, max_size: int = 100) -> SearchStrategy[list[int]]:
    """Counts in the order of `model.categories`. The sizes bound each tree's total."""
    check_range(min_size, max_size, "size", 0)
    return generators.data_sets(model, min_size, max_size)


def _listed_style(options: Options, max_leaves: int, ceiling: int) -> Style:
    style = _style(options, max_leaves)
    check_range(style.min_leaves, style.max_leaves, "leaves", 2, ceiling)
    if style.constants:
        raise StrategyError("trees with constants are infinitely many")
    return style


@checks_arguments
def all_trees(**options: Unpack[Options]) -> list[Model]:
    """Every tree with up to `max_leaves` (5), but for names and θ against 1−θ, smallest first."""
    style = _listed_style(options, DEFAULT_SCOPE, _MOST_IN_ALL_TREES)
    return list(map(public, listings.all_trees(style)))


@checks_arguments
def all_pairs(disjoint: bool = False, **options: Unpack[Options]) -> list[tuple[Model, Model]]:
    """Every two trees with up to `max_leaves` (3) each, with every pattern of shared names."""
    ceiling = _MOST_IN_DISJOINT_PAIRS if disjoint else _MOST_IN_ALL_PAIRS
    pairs = listings.all_pairs(_listed_style(options, _MOST_IN_ALL_PAIRS, ceiling), disjoint)
    return [(public(first), public(second)) for first, second in pairs]


@checks_arguments
def extreme_trees(**options: Unpack[Options]) -> list[Model]:
    """At each size: the saturated tree, the chain with one parameter, and the other extremes."""
    return list(map(public, listings.extreme_trees(_style(options))))
