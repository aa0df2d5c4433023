"""Where each part of a drawn tree goes, in rows and levels, for every kind of output."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from mptalg.core import limits, polynomial
from mptalg.core.model import Model
from mptalg.core.polynomial import Term
from mptalg.core.tree import Equations, Fork, Leaf, Tree


class Edge(NamedTuple):
    """Runs down or up from its parent at `level`, then right along `row`."""

    level: int
    parent_row: float
    row: float
    weight: Term
    category: str | None
    last: bool
    """Whether it is the lowest edge of its parent."""


class Layout(NamedTuple):
    name: str
    root_row: float
    rows: int
    edges: Sequence[Edge]
    """In prefix order. Leaves have the rows 0, 1, 2, ..."""

    def columns(self, width: Callable[[Term], float]) -> list[float]:
        """Where each level starts, so that the widest label of the level before it fits."""
        widest: dict[int, float] = {}
        for edge in self.edges:
            widest[edge.level] = max(widest.get(edge.level, 0), width(edge.weight))
        starts = [0.0]
        for level in range(len(widest)):
            starts.append(starts[-1] + widest[level])
        return starts


def layouts(model: Model) -> list[Layout]:
    limits.DRAWN.check(model.size)
    return [_layout(tree) for tree in model.resolved]


def _layout(tree: Tree) -> Layout:
    # Each entry: its parent's index, its level, its weight, its category, and whether it is last.
    entries: list[tuple[int, int, Term, str | None, bool]] = []
    pending: list[tuple[int, int, Term, bool]] = [(-1, -1, (1, ()), True)]
    for node in tree.nodes:
        parent, level, weight, last = pending.pop()
        index = len(entries)
        entries.append(
            (parent, level, weight, node.category if isinstance(node, Leaf) else None, last)
        )
        if isinstance(node, Fork):
            if isinstance(node.weight, str):
                yes, no = polynomial.variable(node.weight)[0], polynomial.complement(node.weight)[0]
            else:
                yes, no = (node.weight, ()), (1 - node.weight, ())
            pending += [(index, level + 1, no, True), (index, level + 1, yes, False)]
        elif isinstance(node, Equations):
            branches = [(term, label) for label, terms in node.rows for term in terms or [(0, ())]]
            entries += [
                (index, level + 1, *branch, k == len(branches))
                for k, branch in enumerate(branches, 1)
            ]
    if len(entries) == 1:
        return Layout(tree.name, 0, 1, [Edge(0, 0, 0, (1, ()), entries[0][3], True)])
    rows: list[list[float]] = [[] for _ in entries]
    count = leaves = sum(entry[3] is not None for entry in entries)
    middle = [0.0] * len(entries)
    for k in reversed(range(len(entries))):
        if entries[k][3] is not None:
            rows[k] = [leaves := leaves - 1]
        middle[k] = (rows[k][0] + rows[k][-1]) / 2
        if k:
            rows[entries[k][0]].append(middle[k])
    edges = [
        Edge(level, middle[parent], row, weight, category, last)
        for (parent, level, weight, category, last), row in zip(entries[1:], middle[1:])
    ]
    return Layout(tree.name, middle[0], count, edges)
