"""What a claim can ask about a model exactly: its names, shape, probabilities and information."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import TypeVar

import attrs

from mptalg.analysis import complexity
from mptalg.checking.matrices import Matrix
from mptalg.core import exact, polynomial
from mptalg.core.model import MAIN, Model, Sizes
from mptalg.core.polynomial import Term
from mptalg.core.tree import Tree
from mptalg.errors import MptError, listing

_Value = TypeVar("_Value")


@attrs.frozen(eq=False)
class Point:
    """Values of parameters. A model takes those of its own free parameters and ignores the rest."""

    values: Mapping[str, Fraction]

    def among(self, names: Iterable[str]) -> dict[str, Fraction]:
        names = list(names)
        if missing := [name for name in names if name not in self.values]:
            raise MptError(
                f"the point has no value for {listing(missing)}",
                help="take it from a model that has all the parameters: `t: point of (p ? A : B)`",
            )
        return {name: self.values[name] for name in names}


@attrs.frozen(eq=False)
class Family:
    """A tree or a number for each of some names or numbers."""

    members: Mapping[str, Model | Fraction]


@attrs.frozen(eq=False)
class Branch:
    term: Term


def dim(model: Model) -> Fraction:
    return Fraction(complexity.dimension(model))


def leaves(model: Model) -> Fraction:
    return Fraction(model.size)


def depth(model: Model) -> Fraction:
    return Fraction(max(tree.depth for tree in model.trees))


def categories(model: Model) -> tuple[str, ...]:
    """A label that several trees have comes as `tree.label`."""
    return tuple(
        label if len(model.spellings[label]) == 1 else f"{tree}.{label}"
        for tree, label in model.cells
    )


def trees(model: Model) -> tuple[Model, ...]:
    """Each with the orders and bounds that the model implies for its parameters."""
    return tuple(
        Model((Tree(MAIN, t.nodes),), model.layout[t.name], model.constraints.on(t.parameters))
        for t in model.resolved
    )


def uses(model: Model, name: str) -> Fraction:
    """The most forks with this parameter on one branch."""
    meant = model.constraints.meaning(name)
    factors = (factor for terms in model.equations for _, branch in terms for factor in branch)
    return Fraction(max((yes + no for x, yes, no in factors if x == meant), default=0))


def _position(model: Model, category: str) -> int:
    cell, *others = model.find(category)
    if others:
        raise MptError(
            f"several trees have the category `{category}`",
            help=f"name one, as in `{'.'.join(cell)}`",
        )
    return model.cells.index(cell)


def branches(model: Model, category: str) -> tuple[Branch, ...]:
    return tuple(map(Branch, model.equations[_position(model, category)]))


def successes(branch: Branch, name: str) -> Fraction:
    return Fraction(sum(yes for x, yes, _ in branch.term[1] if x == name))


def failures(branch: Branch, name: str) -> Fraction:
    return Fraction(sum(no for x, _, no in branch.term[1] if x == name))


def point(rules: Iterable[tuple[str, Fraction]]) -> Point:
    values = _table(rules)
    for name, value in values.items():
        if not 0 <= value <= 1:
            raise MptError(f"`{name}` must be a number between 0 and 1, not {value}")
    return Point(values)


def family(rules: Iterable[tuple[str, Model | Fraction]]) -> Family:
    return Family(_table(rules))


def _table(rules: Iterable[tuple[str, _Value]]) -> dict[str, _Value]:
    table: dict[str, _Value] = {}
    for name, value in rules:
        if name in table:
            raise MptError(f"`{name}` is given twice", help="remove one of its rules")
        table[name] = value
    return table


def prob(model: Model, category: str, at: Point) -> Fraction:
    values = at.among(model.parameters)
    if model.constraints.ranges:
        exact.point_of(model, values)
    return Fraction(polynomial.value_at(model.equations[_position(model, category)], values))


def branch_prob(branch: Branch, at: Point) -> Fraction:
    return Fraction(polynomial.value_at([branch.term], at.among(polynomial.names([branch.term]))))


def gradient(model: Model, category: str, at: Point) -> Matrix:
    values = exact.point_of(model, at.among(model.parameters))
    slopes = exact.gradient(model.equations[_position(model, category)], values)
    return Matrix(1, model.parameters, {(name,): x for name, x in slopes.items()})


def fisher(model: Model, at: Point, n: Sizes = 1) -> Matrix:
    names = model.parameters
    rows = exact.fisher(model, at.among(names), n)
    return Matrix(
        2, names, {(r, s): x for r, row in zip(names, rows) for s, x in zip(names, row) if x}
    )


def unit(name: str) -> Matrix:
    return Matrix(1, (name,), {(name,): Fraction(1)})
