"""A parameter that is a polynomial in others, and the binary tree that takes its place."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import cached_property
from typing import TypeAlias

import attrs

from mptalg.core import limits, polynomial
from mptalg.core.polynomial import Polynomial, Term
from mptalg.core.tree import Equations, Fork, Leaf, Node, Nodes, equations_of, subtree_ends

_YES, _NO = Leaf("yes"), Leaf("no")


@attrs.frozen(slots=False)
class Formula:
    terms: tuple[Term, ...]

    @classmethod
    def of_choice(cls, weight: str, first: Meaning, second: Meaning) -> Formula:
        """`first` with probability `weight`, otherwise `second`. Both must be probabilities."""
        event = (Fork(weight), *_event_of(first), *_event_of(second))
        limits.BRANCHES.check(len(event) // 2)
        formula = cls(tuple(equations_of(event).get(_YES.category, ())))
        vars(formula)["event"] = event
        return formula

    @cached_property
    def names(self) -> list[str]:
        return polynomial.names(self.terms)

    def renamed(self, name: Callable[[str], str]) -> Formula:
        return Formula(tuple(polynomial.substitute(self.terms, name)))

    @cached_property
    def event(self) -> Nodes | None:
        """A tree that reaches `yes` with this probability and otherwise `no`, if one is found.

        It proves that the formula stays within [0, 1].
        """
        trees = (_event(self.terms, elevation) for elevation in polynomial.ELEVATIONS)
        return next(filter(None, trees), None)


Meaning: TypeAlias = str | Fraction | Formula
"""What a name stands for: a parameter, a value, or a polynomial in parameters."""


def meaning_of(terms: Polynomial) -> Meaning:
    """The simplest meaning that equals the polynomial."""
    terms = polynomial.collect(terms)
    plain = polynomial.simplified(terms)
    if not (names := polynomial.names(plain)):
        return Fraction(polynomial.value_at(plain, {}))
    if len(names) == 1 and polynomial.equal(plain, polynomial.variable(names[0])):
        return names[0]
    # As written, unless a parameter cancels.
    return Formula(tuple(terms if len(names) == len(polynomial.names(terms)) else plain))


def terms_of(meaning: Meaning) -> Polynomial:
    if isinstance(meaning, Formula):
        return meaning.terms
    return (
        polynomial.variable(meaning) if isinstance(meaning, str) else polynomial.constant(meaning)
    )


def names_in(meaning: Meaning) -> list[str]:
    return polynomial.names(terms_of(meaning))


def _event_of(meaning: Meaning) -> Nodes:
    if isinstance(meaning, Formula):
        assert meaning.event is not None
        return meaning.event
    return (_YES,) if meaning == 1 else (_NO,) if meaning == 0 else (Fork(meaning), _YES, _NO)


def _event(terms: Polynomial, elevation: int) -> Nodes | None:
    """De Casteljau's rule as a tree.

    With the Bernstein coefficients b_0 ... b_d of one parameter θ, the polynomial is θ times that
    of b_1 ... b_d, plus 1−θ times that of b_0 ... b_(d−1). Each b_k is treated in the same way,
    until constants are left, and those must be probabilities.
    """
    nodes: list[Node] = []
    pending: list[tuple[str, list[Polynomial]]] = [("", [terms])]
    while pending:
        limits.BRANCHES.check(len(nodes) // 2)
        name, (first, *others) = pending.pop()
        if not all(polynomial.equal(first, other) for other in others):
            nodes.append(Fork(name))
            pending += [(name, [first, *others[:-1]]), (name, others)]
        elif names := polynomial.names(first):
            counted = polynomial.coefficients(first, names[0], elevation)
            shares = (Fraction(1, math.comb(len(counted) - 1, k)) for k in range(len(counted)))
            pending.append((names[0], list(map(polynomial.scale, counted, shares))))
        elif (value := Fraction(polynomial.value_at(first, {}))) in (0, 1):
            nodes.append(_YES if value else _NO)
        elif 0 < value < 1:
            nodes += (Fork(value), _YES, _NO)
        else:
            return None
    return tuple(nodes)


def composed(terms: Polynomial, meaning: Callable[[str], Meaning]) -> Polynomial:
    """The polynomial with each parameter replaced by its meaning. Branches stay branches."""

    def expanded(term: Term) -> Polynomial:
        c, factors = term
        parts: list[Polynomial] = [[(c, tuple(f for f in factors if meaning(f[0]) == f[0]))]]
        for name, yes, no in factors:
            if (new := meaning(name)) != name:
                happens, fails = _both_ways(new)
                parts += [happens] * yes + [fails] * no
        return polynomial.product(parts)

    return [new for term in terms for new in expanded(term)]


def _both_ways(meaning: Meaning) -> tuple[Polynomial, Polynomial]:
    if isinstance(meaning, str):
        return polynomial.variable(meaning), polynomial.complement(meaning)
    if isinstance(meaning, Formula) and meaning.event:
        sides = equations_of(meaning.event)
        return sides.get(_YES.category, []), sides.get(_NO.category, [])
    return terms_of(meaning), polynomial.difference(polynomial.constant(1), terms_of(meaning))


def with_meanings(nodes: Nodes, meaning: Callable[[str], Meaning]) -> Nodes:
    """The tree with each parameter replaced by its meaning. A formula must have an `event`."""
    ends = subtree_ends(nodes)

    def grown() -> Iterator[Node]:
        # An index stands for the whole subtree that starts there.
        pending: list[int | Node] = [0]
        while pending:
            i = pending.pop()
            node = nodes[i] if isinstance(i, int) else i
            if isinstance(node, Equations):
                yield Equations.of((label, composed(row, meaning)) for label, row in node.rows)
            elif isinstance(node, Leaf) or not isinstance(i, int):
                yield node
            else:
                weight = meaning(node.weight) if isinstance(node.weight, str) else node.weight
                # A fork at 0 or 1 stays, and with it the categories that it makes impossible.
                event = (
                    _event_of(weight) if isinstance(weight, Formula) else (Fork(weight), _YES, _NO)
                )
                arms: dict[Node, int | Node] = {_YES: i + 1, _NO: ends[i + 1]}
                pending += (arms.get(step, step) for step in reversed(event))

    result: list[Node] = []
    for node in grown():
        result.append(node)
        limits.BRANCHES.check(len(result) // 2)
    return tuple(result)
