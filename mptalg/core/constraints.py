"""Ties, fixed values, formulas, orders and bounds, in a normal form that ignores their order."""

from __future__ import annotations

import graphlib
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias, TypeVar

import attrs

from mptalg.core import definitions
from mptalg.core.formula import Formula, Meaning, composed, meaning_of, names_in, terms_of
from mptalg.core.notation import meaning_text, number_text, quoted
from mptalg.errors import MptError, Span, listing, located

Operand: TypeAlias = str | Fraction
Interval: TypeAlias = tuple[Fraction, Fraction]
UNIT: Interval = (Fraction(0), Fraction(1))

_Item = TypeVar("_Item", bound=Hashable)


class Relation(NamedTuple):
    """`left = right` or `left < right`. Orders are closed, so `<` includes equality."""

    left: Meaning
    sign: Literal["=", "<"]
    right: Meaning
    span: Span | None = None

    def renamed(self, name: Callable[[str], str]) -> Relation:
        def side(x: Meaning) -> Meaning:
            return (
                name(x) if isinstance(x, str) else x.renamed(name) if isinstance(x, Formula) else x
            )

        return Relation(side(self.left), self.sign, side(self.right))


@attrs.frozen(slots=False)
class Constraints:
    """Build these with `solve`. Orders and bounds speak of free parameters only."""

    equalities: tuple[tuple[str, Operand], ...] = ()
    order: tuple[tuple[str, str], ...] = ()
    bounds: tuple[tuple[str, Interval], ...] = ()
    definitions: tuple[tuple[str, Formula], ...] = ()
    """As written, so a formula may use tied, fixed and defined names."""
    aliases: Mapping[str, Formula] = attrs.field(factory=dict, eq=False)
    """What `unorder` made of the names that it took out of the trees.

    They constrain nothing, and a name lapses when a new parameter takes it.
    """

    def __bool__(self) -> bool:
        return bool(self.equalities or self.order or self.bounds or self.definitions)

    @cached_property
    def bound_names(self) -> Mapping[str, Meaning]:
        """For each name that is not free, what it stands for in terms of those that are."""
        ties: dict[str, Meaning] = dict(self.equalities)
        # A value that a defined name was given has been passed on to the name in its formula.
        formulas = {
            kept: formula
            for name, formula in self.definitions
            if isinstance(kept := ties.get(name, name), str)
        }
        needs = {name: names_in(meaning) for name, meaning in (ties | formulas).items()}
        meanings: dict[str, Meaning] = {}
        for name in graphlib.TopologicalSorter(needs).static_order() if formulas else ties:
            if name in formulas:
                terms = composed(formulas[name].terms, lambda x: meanings.get(x, x))
                meanings[name] = meaning_of(terms)
            elif name in ties:
                meanings[name] = (
                    meanings.get(kept, kept) if isinstance(kept := ties[name], str) else kept
                )
        return meanings

    def meaning(self, name: str) -> Meaning:
        if name in self.aliases:
            return meaning_of(composed(self.aliases[name].terms, self.meaning))
        return self.bound_names.get(name, name)

    @cached_property
    def _sources(self) -> Mapping[str, Sequence[str]]:
        ties = dict(self.equalities)
        sources = {x: names_in(meaning) for x, meaning in self.equalities}
        for x, formula in (*self.definitions, *self.aliases.items()):
            sources.setdefault(x, []).extend(formula.names)
            if isinstance(kept := ties.get(x), str):
                sources.setdefault(kept, []).append(x)
        return sources

    def ingredients(self, name: str) -> set[str]:
        """The name, and all that go into its meaning."""
        found, pending = set[str](), [name]
        while pending:
            found.add(x := pending.pop())
            pending += (other for other in self._sources.get(x, ()) if other not in found)
        return found

    def relations(self) -> list[Relation]:
        relations = [Relation(name, "=", other) for name, other in self.equalities]
        relations += [Relation(name, "=", formula) for name, formula in self.definitions]
        return relations + [Relation(low, "<", high) for low, high in self.inequalities()]

    def inequalities(self) -> list[tuple[Operand, Operand]]:
        """The orders and bounds, each as (lower, higher)."""
        pairs: list[tuple[Operand, Operand]] = [*self.order]
        for name, (low, high) in self.bounds:
            pairs += [(low, name)] if low > 0 else []
            pairs += [(name, high)] if high < 1 else []
        return pairs

    def renamed(self, name: Callable[[str], str]) -> list[Relation]:
        return [relation.renamed(name) for relation in self.relations()]

    def renamed_aliases(self, name: Callable[[str], str]) -> dict[str, Formula]:
        return {name(x): formula.renamed(name) for x, formula in self.aliases.items()}

    def with_aliases(self, aliases: Mapping[str, Formula]) -> Constraints:
        return attrs.evolve(self, aliases=aliases) if aliases or self.aliases else self

    def adding(self, relations: Iterable[Relation]) -> Constraints:
        """These constraints and further ones, which may use the aliases."""

        def spelt_out(side: Meaning) -> Meaning:
            if self.aliases.keys().isdisjoint(names_in(side)):
                return side
            return meaning_of(composed(terms_of(side), lambda x: self.aliases.get(x, x)))

        if self.aliases:
            relations = [
                r._replace(left=spelt_out(r.left), right=spelt_out(r.right)) for r in relations
            ]
        return solve([*self.relations(), *relations]).with_aliases(self.aliases)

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
            if not isinstance(side, str | Formula) and not 0 <= side <= 1:
                raise MptError(
                    f"{number_text(side)} is not a probability",
                    relation.span,
                    "parameters lie between 0 and 1",
                )
    named = _names([relation for relation in relations if relation.sign == "="])
    if any(map(_has_formula, relations)):
        return _with_formulas(named, relations)
    return _with_orders(named, relations)


def _names(equations: Sequence[Relation]) -> Constraints:
    """The constraints that say what a name stands for."""
    meaning = _equalities([r for r in equations if not _has_formula(r)])
    formulas = (
        (name, formula)
        for r in equations
        for name, formula in ((r.left, r.right), (r.right, r.left))
        if isinstance(name, str) and isinstance(formula, Formula)
    )
    return Constraints(
        tuple(sorted((x, new) for x, new in meaning.items() if isinstance(x, str) and x != new)),
        definitions=tuple(sorted(set(formulas), key=lambda pair: (pair[0], pair[1].terms))),
    )


def _has_formula(relation: Relation) -> bool:
    return isinstance(relation.left, Formula) or isinstance(relation.right, Formula)


def _with_formulas(named: Constraints, relations: Sequence[Relation]) -> Constraints:
    """Restate each relation in free parameters, and check that every formula is a probability."""
    places = {x: r.span for r in relations if r.span and _has_formula(r) for x in (r.left, r.right)}
    try:
        named.bound_names  # noqa: B018
    except graphlib.CycleError as error:
        cycle: list[str] = error.args[1][1:]
        whom = "itself" if len(cycle) == 1 else "one another"
        raise MptError(
            f"{listing(cycle)} would be defined in terms of {whom}",
            next(filter(None, map(places.get, cycle)), None),
            "a formula uses other parameters than the one that it defines",
        ) from None
    orders: list[Relation] = []
    for left, sign, right, span in relations:
        with located(span):
            restated = definitions.restated(left, sign, right, named.meaning)
        if restated and sign == "=":
            return solve([*relations, Relation(restated[0], sign, restated[1], span)])
        orders += [Relation(restated[0], sign, restated[1], span)] if restated else []
    constraints = _with_orders(named, orders)
    # Those of fewest names first, so that a fault is blamed on its source.
    for name, formula in sorted(named.definitions, key=lambda x: len(named.ingredients(x[0]))):
        with located(places.get(formula)):
            meaning = named.meaning(name)
            named_in = names_in(meaning)
            definitions.require_probability(
                formula, meaning, constraints.on(named_in).inequalities()
            )
    return constraints


def _with_orders(named: Constraints, relations: Sequence[Relation]) -> Constraints:
    """No side of these relations is a formula, or stands for one."""
    meaning: dict[Meaning, Operand] = dict(named.equalities)
    order: dict[tuple[str, str], Span | None] = {}
    bounds: dict[str, Interval] = {}
    places: dict[Operand, Span | None] = {}
    for left, sign, right, span in relations:
        assert not isinstance(left, Formula) and not isinstance(right, Formula)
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
                f"`{meaning_text(left)} < {meaning_text(right)}` contradicts the fixed values: "
                f"{meaning_text(low)} is greater than {meaning_text(high)}",
                span or places.get(low) or places.get(high),
                "remove one of these constraints",
            )
    constraints = Constraints(
        named.equalities,
        tuple(sorted(order)),
        tuple(sorted(item for item in bounds.items() if item[1] != UNIT)),
        named.definitions,
    )
    _check_room(constraints, places)
    return constraints


def _equalities(ties: Sequence[Relation]) -> dict[Meaning, Operand]:
    """What each tied operand stands for: its class's value, or else the name that it keeps."""
    on_left = {tie.left for tie in ties if tie.left != tie.right}
    meaning: dict[Meaning, Operand] = {}
    for members in connected([tie.left, tie.right] for tie in ties):
        values = sorted(x for x in members if not isinstance(x, str | Formula))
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


def relations_text(relations: Iterable[Relation]) -> str:
    """As they would follow `where`."""
    return ", ".join(
        f"{meaning_text(r.left, quoted)} {r.sign} {meaning_text(r.right, quoted)}"
        for r in relations
    )
