"""Hypothesis strategies for MPT models. They never filter, and shrink to small, readable trees.

Every strategy that makes trees takes the options of `trees`.
"""

from __future__ import annotations

from fractions import Fraction
from typing import TypedDict, Unpack

from hypothesis.strategies import SearchStrategy

from mptalg.api.model import Model, public
from mptalg.checking import generators
from mptalg.checking.generators import StrategyError, check_range, check_style
from mptalg.checking.random_trees import Style
from mptalg.core.checks import check_choice
from mptalg.core.signatures import checks_arguments

__all__ = ["data_sets", "disjoint_pairs", "grafts", "merges", "models", "orders", "points", "trees"]


class Options(TypedDict, total=False):
    min_leaves: int
    max_leaves: int
    tied: bool
    repeated: bool
    constants: bool
    identified: bool


def _style(options: Options) -> Style:
    for name in options:
        check_choice(name, list(Options.__annotations__), "option")
    return check_style(Style(**options))


@checks_arguments
def trees(**options: Unpack[Options]) -> SearchStrategy[Model]:
    """Single trees with at least one parameter and two categories.

    `min_leaves` (2) and `max_leaves` (6) bound the size. `tied` (True) lets forks share a
    parameter, `repeated` (True) lets leaves share a category, and `constants` (False) lets forks be
    numbers. `identified` (False) gives only trees that are proved to be globally identified.
    """
    return generators.trees(_style(options)).map(public)


@checks_arguments
def models(
    min_trees: int = 1, max_trees: int = 3, **options: Unpack[Options]
) -> SearchStrategy[Model]:
    """Models with several trees, which share labels and, if `tied`, may share parameters."""
    check_range(min_trees, max_trees, "trees", 1)
    return generators.models(_style(options), min_trees, max_trees).map(public)


@checks_arguments
def disjoint_pairs(
    shared_parameters: bool = False, **options: Unpack[Options]
) -> SearchStrategy[tuple[Model, Model]]:
    """Two trees without a common category and, unless allowed, without a common parameter."""
    return generators.pairs(_style(options), shared_parameters).map(
        lambda pair: (public(pair[0]), public(pair[1]))
    )


@checks_arguments
def grafts(
    max_grafts: int = 2, shared_parameters: bool = False, **options: Unpack[Options]
) -> SearchStrategy[tuple[Model, dict[str, Model]]]:
    """A tree, and for some of its categories one of up to `max_grafts` other trees."""
    if max_grafts < 1:
        raise StrategyError(f"need max_grafts >= 1, not {max_grafts}")
    cases = generators.grafts(_style(options), max_grafts, shared_parameters)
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
