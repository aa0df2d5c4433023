"""What expressions evaluate to, and each as the Python value that a place in a program asks for."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import TypeAlias, assert_never

import attrs

from mptalg.checking import claims, matrices, quantities
from mptalg.checking.features import Branch, Family, Point
from mptalg.checking.matrices import Matrix
from mptalg.checking.quantities import Quantity
from mptalg.core.constraints import Operand
from mptalg.core.model import Model
from mptalg.core.notation import number_text
from mptalg.core.polynomial import Polynomial
from mptalg.core.tree import Node
from mptalg.errors import MptError, suggestion
from mptalg.language.kinds import Kind, asked, mismatch
from mptalg.language.syntax import Choice, Text


@attrs.frozen(eq=False)
class Measure:
    """A number that is computed only when a claim is decided."""

    quantity: Quantity


@attrs.frozen(eq=False)
class Truth:
    claim: claims.Claim
    known: bool | None = None
    """Whether it holds, if it speaks only of names and exact numbers."""


@attrs.define(eq=False, repr=False)
class Joins:
    """Choices that are not assembled yet. A model at each level of a recursion would cost n²."""

    items: list[Node | Model | Joins]
    size: int
    """The number of branches."""
    choice: Choice
    model: Model | None = None

    def flat(self) -> Iterator[Node | Model]:
        pending: list[Node | Model | Joins] = [self]
        while pending:
            if isinstance(item := pending.pop(), Joins):
                pending += reversed(item.items)
            else:
                yield item


Table: TypeAlias = Point | Family | Matrix
"""What has entries by name."""
Value: TypeAlias = (
    "str | Fraction | Text | Model | Joins | Measure | Truth | Table | Branch | tuple[Value, ...]"
)
"""A `str` is a name, and a tuple is a list."""


def kind_of(value: Value) -> Kind:
    match value:
        case str():
            return Kind.NAME
        case Fraction():
            return Kind.NUMBER
        case Text():
            return Kind.TEXT
        case Model() if len(value.trees) > 1:
            return Kind.FOREST
        case Model() | Joins():
            return Kind.TREE
        case Measure():
            return Kind.MEASURE
        case Truth():
            return Kind.CLAIM
        case Matrix():
            return Kind.MATRIX
        case Point():
            return Kind.POINT
        case Family():
            return Kind.FAMILY
        case Branch():
            return Kind.BRANCH
        case tuple():
            return Kind.LIST
    assert_never(value)


def shown(value: Value) -> str:
    """A short text for a message."""
    if isinstance(value, str):
        return value
    return number_text(value) if isinstance(value, Fraction) else kind_of(value).value


def unfit(value: Value, wanted: Kind) -> MptError:
    if isinstance(value, str):
        return MptError(f"`{value}` is not defined, and {asked(wanted)} is needed here")
    return mismatch(wanted, kind_of(value))


def as_name(value: Value) -> str:
    if not isinstance(value, str):
        raise unfit(value, Kind.NAME)
    return value


def as_text(value: Value) -> str:
    if not isinstance(value, Text):
        raise unfit(value, Kind.TEXT)
    return value.value


def as_number(value: Value) -> Fraction:
    if not isinstance(value, Fraction):
        raise unfit(value, Kind.NUMBER)
    return value


def as_whole(value: Value) -> int:
    if not isinstance(value, Fraction):
        raise unfit(value, Kind.WHOLE)
    if value.denominator != 1:
        raise MptError(f"expected a whole number, found {number_text(value)}")
    return value.numerator


def as_operand(value: Value) -> Operand:
    if not isinstance(value, str | Fraction):
        raise unfit(value, Kind.WEIGHT)
    return value


def as_suffix(value: Value) -> str:
    """What an index or a condition adds to a name."""
    if isinstance(value, str):
        return value
    if not isinstance(value, Fraction):
        raise unfit(value, Kind.INDEX)
    if (number := as_whole(value)) < 0:
        raise MptError(f"an index cannot be negative, but this one is {number}")
    return str(number)


def as_quantity(value: Value) -> Quantity:
    if isinstance(value, Measure):
        return value.quantity
    if isinstance(value, Fraction):
        return value
    if value == "pi":
        return math.pi
    raise unfit(value, Kind.MEASURE)


def as_term(value: Value) -> Quantity | Matrix:
    return value if isinstance(value, Matrix) else as_quantity(value)


def calculated(terms: Sequence[Quantity | Matrix], signs: Sequence[str]) -> Value:
    numbers = [term for term in terms if not isinstance(term, Matrix)]
    if len(numbers) < len(terms):
        return matrices.arithmetic(terms, signs)
    return of_quantity(quantities.arithmetic(numbers, signs))


def entry(table: Table, name: str) -> Value:
    if isinstance(table, Matrix):
        return table.row(name)
    if isinstance(table, Point):
        return table.among([name])[name]
    if name not in table.members:
        remedy = suggestion(name, table.members, "members")
        raise MptError(f"the family has no member `{name}`", help=remedy)
    return table.members[name]


def _as_kind(wanted: Kind) -> Callable[[Value], Value]:
    def checked(value: Value) -> Value:
        if kind_of(value) != wanted:
            raise unfit(value, wanted)
        return value

    return checked


def as_truth(value: Value) -> Truth:
    if not isinstance(value, Truth):
        raise unfit(value, Kind.CLAIM)
    return value


def as_list(value: Value, wanted: Kind = Kind.LIST) -> tuple[Value, ...]:
    if not isinstance(value, tuple):
        raise unfit(value, wanted)
    return value


def _one_or_more(value: Value) -> tuple[Value, ...]:
    return value if isinstance(value, tuple) else (value,)


def of_quantity(quantity: Quantity) -> Fraction | Measure:
    return quantity if isinstance(quantity, Fraction) else Measure(quantity)


Input: TypeAlias = "Value | Quantity | int | Polynomial | Sequence[Input]"
"""What the operators and the functions of claims take."""

CONVERSIONS: dict[Kind, Callable[[Value], Input]] = {
    Kind.NAME: as_name,
    Kind.TEXT: as_text,
    Kind.NUMBER: as_number,
    Kind.WHOLE: as_whole,
    Kind.MEASURE: as_quantity,
    Kind.LIST: as_list,
    Kind.SUFFIX: as_suffix,
    **{kind: _as_kind(kind) for kind in (Kind.MATRIX, Kind.POINT, Kind.BRANCH)},
    Kind.MEASURES: lambda value: [as_quantity(item) for item in as_list(value, Kind.MEASURES)],
    Kind.CLAIMS: lambda value: [as_truth(item) for item in as_list(value, Kind.CLAIMS)],
    Kind.NAMES: lambda value: [as_name(item) for item in _one_or_more(value)],
    Kind.SUFFIXES: lambda value: (
        [value] if isinstance(value, str) else list(map(as_suffix, as_list(value, Kind.SUFFIXES)))
    ),
    Kind.SIZES: lambda value: [as_number(item) for item in _one_or_more(value)],
}
