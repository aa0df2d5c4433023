"""Ties, fixed values, partial orders and bounds, in a normal form that ignores their order."""

from __future__ import annotations

import graphlib
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias, TypeVar

import attrs

from mptalg.errors import MptError, Span, listing

Operand: TypeAlias = str | Fraction
Interval: TypeAlias = tuple[Fraction, Fraction]
UNIT: Interval = (Fraction(0), Fraction(1))

_Item = TypeVar("_Item", bound=Hashable)


class Relation(NamedTuple):
    """`left = right` or `left < right`. Orders are closed, so `<` includes equality."""

    left: Operand
    sign: Literal["=", "<"]
    right: Operand
    span: Span | None = None

    def renamed(self, name: Callable[[str], str]) -> Relation:
        left, right = (name(x) if isinstance(x, str) else x for x in (self.left, self.right))
        return Relation(left, self.sign, right)


@attrs.frozen(slots=False)
class Constraints:
    """Build these with `solve`. Orders and bounds speak of free parameters only."""

    equalities: tuple[tuple[str, Operand], ...] = ()
    order: tuple[tuple[str, str], ...] = ()
    bounds: tuple[tuple[str, Interval], ...] = ()

    def __bool__(self) -> bool:
        return bool(self.equalities or self.order or self.bounds)

    @cached_property
    def bound_names(self) -> Mapping[str, Operand]:
        """For each name that is not free, the free name or the value that it stands for."""
        return dict(self.equalities)

    def meaning(self, name: str) -> Operand:
        return self.bound_names.get(name, name)

    def relations(self) -> list[Relation]:
        relations = [Relation(name, "=", other) for name, other in self.equalities]
        relations += [Relation(low, "<", high) for low, high in self.order]
        for name, (low, high) in self.bounds:
            relations += [Relation(low, "<", name)] if low > 0 else []
            relations += [Relation(name, "<", high)] if high < 1 else []
        return relations

    def renamed(self, name: Callable[[str], str]) -> list[Relation]:
        return [relation.renamed(name) for relation in self.relations()]

    @cached_property
    def below(self) -> Mapping[str, Sequence[str]]:
        """The lower neighbours of each ordered name, with the names in ascending order."""
        graph: dict[str, list[str]] = {}
        for low, high in self.order:
            graph.setdefault(low, [])
            graph.setdefault(high, []).append(low)
        return {name: graph[name] for name in graphlib.TopologicalSorter(graph).static_order()}

    @cached_property
    def ranges(self) -> Mapping[str, Interval]:
        """The values that each ordered or bounded name can take, given all the others."""
        ranges = dict.fromkeys(self.below, UNIT) | dict(self.bounds)
        for name, lower in self.below.items() if self.bounds else ():
            ranges[name] = (max(ranges[x][0] for x in (name, *lower)), ranges[name][1])
        for name, lower in reversed(list(self.below.items())) if self.bounds else ():
            for other in lower:
                ranges[other] = (ranges[other][0], min(ranges[other][1], ranges[name][1]))
        return ranges

    def on(self, names: Collection[str]) -> Constraints:
        """The orders and bounds that these free names obey when the others may be anything."""
        if not self.ranges:
            return Constraints()
        nearest: dict[str, set[str]] = {}
        for name, lower in self.below.items():
            nearest[name] = set().union(*({x} if x in names else nearest[x] for x in lower))
        order = sorted((x, name) for name in nearest if name in names for x in nearest[name])
        bounds = sorted((x, span) for x, span in self.ranges.items() if x in names and span != UNIT)
        return Constraints((), tuple(order), tuple(bounds))


def solve(relations: Iterable[Relation]) -> Constraints:
    """The normal form of a set of relations, or an error that says which contradict each other."""
    relations = list(relations)
    if not relations:
        return Constraints()
    for relation in relations:
        for side in relation.left, relation.right:
            if not isinstance(side, str) and not 0 <= side <= 1:
                raise MptError(
                    f"{number_text(side)} is not a probability",
                    relation.span,
                    "parameters lie between 0 and 1",
                )
    meaning = _equalities([r for r in relations if r.sign == "="])
    order: dict[tuple[str, str], Span | None] = {}
    bounds: dict[str, Interval] = {}
    places: dict[Operand, Span | None] = {}
    for left, sign, right, span in relations:
        low, high = meaning.get(left, left), meaning.get(right, right)
        if span:
            places[low] = places[high] = span
        if sign == "=" or low == high:
            continue
        if isinstance(low, str) and isinstance(high, str):
            order[low, high] = span or order.get((low, high))
        elif isinstance(low, str) and not isinstance(high, str):
            bounds[low] = (bounds.get(low, UNIT)[0], min(bounds.get(low, UNIT)[1], high))
        elif isinstance(high, str) and not isinstance(low, str):
            bounds[high] = (max(bounds.get(high, UNIT)[0], low), bounds.get(high, UNIT)[1])
        elif Fraction(low) > Fraction(high):
            raise MptError(
                f"`{_text(left)} < {_text(right)}` contradicts the fixed values: "
                f"{_text(low)} is greater than {_text(high)}",
                span or places.get(low) or places.get(high),
                "remove one of these constraints",
            )
    constraints = Constraints(
        tuple(sorted((x, new) for x, new in meaning.items() if isinstance(x, str) and x != new)),
        tuple(sorted(order)),
        tuple(sorted(item for item in bounds.items() if item[1] != UNIT)),
    )
    _check_room(constraints, places)
    return constraints


def _equalities(ties: Sequence[Relation]) -> dict[Operand, Operand]:
    """What each tied operand stands for: its class's value, or else the name that it keeps."""
    on_left = {tie.left for tie in ties if tie.left != tie.right}
    meaning: dict[Operand, Operand] = {}
    for members in connected([tie.left, tie.right] for tie in ties):
        values = sorted(x for x in members if not isinstance(x, str))
        names = sorted(x for x in members if isinstance(x, str))
        if len(values) > 1:
            spans = [tie.span for tie in ties if tie.span and tie.left in members]
            raise MptError(
                f"{listing(names) or 'a number'} cannot be both "
                f"{number_text(values[0])} and {number_text(values[1])}",
                spans[-1] if spans else None,
                "remove one of these constraints",
            )
        candidates = [x for x in names if x not in on_left] or names
        kept = values[0] if values else min(candidates, key=lambda x: (x.casefold(), x))
        meaning.update(dict.fromkeys(members, kept))
    return meaning


def _check_room(constraints: Constraints, places: Mapping[Operand, Span | None]) -> None:
    try:
        ranges = constraints.ranges
    except graphlib.CycleError as error:
        cycle: list[str] = error.args[1]
        spans = [span for name in cycle if (span := places.get(name))]
        raise MptError(
            f"the order {' < '.join(cycle)} runs in a circle",
            max(spans, key=lambda span: span.start, default=None),
            f"to make them equal, write `{' = '.join(cycle[:-1])}`",
        ) from None
    for name, (low, high) in ranges.items():
        if low >= high:
            raise MptError(
                f"`{name}` must be at least {number_text(low)} and at most {number_text(high)}",
                places.get(name),
                f"write `{name} = {number_text(low)}`"
                if low == high
                else "remove one of these constraints",
            )


def connected(groups: Iterable[Iterable[_Item]]) -> list[list[_Item]]:
    """The classes that arise when the members of each group are linked, by first appearance."""
    home: dict[_Item, list[_Item]] = {}
    for group in groups:
        joined: list[_Item] = []
        for item in group:
            other = home.get(item)
            if other is None:
                joined.append(item)
                home[item] = joined
            elif other is not joined:
                small, joined = (other, joined) if len(other) < len(joined) else (joined, other)
                joined += small
                home.update(dict.fromkeys(small, joined))
    classes: dict[int, list[_Item]] = {}
    for item, members in home.items():
        classes.setdefault(id(members), []).append(item)
    return list(classes.values())


def number_text(value: Fraction | int) -> str:
    """A short decimal where one is exact, otherwise a fraction."""
    if value.denominator == 1 or 10**6 % value.denominator:
        return str(value)
    whole, millionths = divmod(abs(int(value * 10**6)), 10**6)
    return f"{'-' * (value < 0)}{whole}.{millionths:06d}".rstrip("0")


def relations_text(relations: Iterable[Relation]) -> str:
    return ", ".join(f"{_text(r.left)} {r.sign} {_text(r.right)}" for r in relations)


def _text(operand: Operand) -> str:
    return operand if isinstance(operand, str) else number_text(operand)
