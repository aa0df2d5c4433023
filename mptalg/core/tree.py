"""One processing tree, stored flat in prefix order as in Purdy and Batchelder's strings.

A flat tuple compares, hashes and pickles without recursion, at any depth.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from typing import TypeAlias

import attrs

from mptalg.core import limits, polynomial
from mptalg.core.polynomial import Factor, Polynomial, Rational, Term


@attrs.frozen
class Fork:
    """The next subtree with probability `weight`, otherwise the one after it."""

    weight: str | Fraction


@attrs.frozen
class Leaf:
    category: str


@attrs.frozen
class Equations:
    """A subtree that is given by a polynomial for each category. They sum to 1."""

    rows: tuple[tuple[str, tuple[Term, ...]], ...]

    @classmethod
    def of(cls, rows: Iterable[tuple[str, Polynomial]]) -> Equations:
        """Rows with the same category add up."""
        merged: dict[str, list[Term]] = {}
        for category, terms in rows:
            merged.setdefault(category, []).extend(terms)
        return cls(tuple((category, tuple(terms)) for category, terms in merged.items()))


Node: TypeAlias = Fork | Leaf | Equations
Nodes: TypeAlias = tuple[Node, ...]


@attrs.frozen(slots=False)
class Tree:
    name: str
    nodes: Nodes

    def __attrs_post_init__(self) -> None:
        limits.DEPTH.check(self.depth)

    def __reduce__(self) -> tuple[type[Tree], tuple[str, Nodes]]:
        return Tree, (self.name, self.nodes)

    @cached_property
    def size(self) -> int:
        """The number of branches."""
        return branch_count(self.nodes)

    @cached_property
    def depth(self) -> int:
        deepest, pending = 0, [0]
        for node in self.nodes:
            level = pending.pop()
            if isinstance(node, Fork):
                pending += (level + 1, level + 1)
            elif isinstance(node, Equations):
                degrees = (sum(a + b for _, a, b in f) for _, row in node.rows for _, f in row)
                level += max(degrees, default=0)
            deepest = max(deepest, level)
        return deepest

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """The categories, by first appearance."""
        found: dict[str, None] = {}
        for node in self.nodes:
            if isinstance(node, Leaf):
                found[node.category] = None
            elif isinstance(node, Equations):
                found.update((category, None) for category, _ in node.rows)
        return tuple(found)

    @cached_property
    def parameters(self) -> tuple[str, ...]:
        """The parameters as written, by first appearance."""
        found: dict[str, None] = {}
        for node in self.nodes:
            if isinstance(node, Fork):
                if isinstance(node.weight, str):
                    found[node.weight] = None
            elif isinstance(node, Equations):
                for _, terms in node.rows:
                    found.update(dict.fromkeys(polynomial.names(terms)))
        return tuple(found)

    @property
    def is_binary(self) -> bool:
        return not any(isinstance(node, Equations) for node in self.nodes)

    @cached_property
    def equations(self) -> Mapping[str, Polynomial]:
        """Each category's probability, with a term for each of its branches."""
        return equations_of(self.nodes)


def branch_count(nodes: Iterable[Node]) -> int:
    return sum(
        1 if isinstance(node, Leaf) else sum(len(terms) or 1 for _, terms in node.rows)
        for node in nodes
        if not isinstance(node, Fork)
    )


def equations_of(nodes: Iterable[Node], as_paths: bool = False) -> dict[str, Polynomial]:
    """`as_paths` keeps a factor for each fork, from the root on, and does not add up powers."""
    rows: dict[str, list[Term]] = {}
    paths: list[Term] = [(1, ())]
    for node in nodes:
        c, factors = path = paths.pop()
        if isinstance(node, Leaf):
            rows.setdefault(node.category, []).extend([path] if c else [])
        elif isinstance(node, Equations):
            for category, terms in node.rows:
                below = ((c * d, polynomial.gather(factors + more)) for d, more in terms if c)
                rows.setdefault(category, []).extend(below)
        elif isinstance(node.weight, str) and as_paths:
            paths += [(c, (*factors, (node.weight, yes, 1 - yes))) for yes in (0, 1)]
        elif isinstance(node.weight, str):
            paths += [(c, side) for side in _both_sides(factors, node.weight)]
        else:
            paths += [(c * (1 - node.weight), factors), (c * node.weight, factors)]
    return dict(rows)


def _both_sides(factors: tuple[Factor, ...], name: str) -> list[tuple[Factor, ...]]:
    """The factors times 1−θ, and times θ."""
    for i, (other, yes, no) in enumerate(factors):
        if other == name:
            sides = (name, yes, no + 1), (name, yes + 1, no)
            return [(*factors[:i], side, *factors[i + 1 :]) for side in sides]
    return [(*factors, (name, 0, 1)), (*factors, (name, 1, 0))]


def subtree_ends(nodes: Sequence[Node]) -> list[int]:
    """For each node, the index just past its subtree. A fork's second arm starts at ends[i + 1]."""
    ends = [0] * len(nodes)
    for i in reversed(range(len(nodes))):
        ends[i] = ends[ends[i + 1]] if isinstance(nodes[i], Fork) else i + 1
    return ends


def relabel(nodes: Nodes, label: Callable[[str], str]) -> Nodes:
    def mapped(node: Node) -> Node:
        if isinstance(node, Equations):
            return Equations.of((label(category), terms) for category, terms in node.rows)
        return Leaf(label(node.category)) if isinstance(node, Leaf) else node

    return tuple(map(mapped, nodes))


def substitute(nodes: Nodes, meaning: Callable[[str], str | Rational]) -> Nodes:
    """Rename parameters or give them values."""

    def mapped(node: Node) -> Node:
        if isinstance(node, Equations):
            return Equations.of((c, polynomial.substitute(row, meaning)) for c, row in node.rows)
        if isinstance(node, Fork) and isinstance(node.weight, str):
            new = meaning(node.weight)
            return Fork(new if isinstance(new, str) else Fraction(new))
        return node

    return tuple(map(mapped, nodes))


def prune(nodes: Nodes) -> Nodes:
    """Drop what has probability 0."""
    kept: list[Node] = []
    reachable = [True]
    for node in nodes:
        here = reachable.pop()
        if isinstance(node, Fork):
            reachable += (here and node.weight != 1, here and node.weight != 0)
            here = here and node.weight not in (0, 1)
        elif isinstance(node, Equations):
            node = Equations(tuple(row for row in node.rows if row[1]))
        if here:
            kept.append(node)
    return tuple(kept)
