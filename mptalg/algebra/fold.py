"""A value for a binary tree, from those of its parts."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from typing import TypeVar

from mptalg.core.tree import Equations, Fork, Nodes
from mptalg.errors import MptError

_Folded = TypeVar("_Folded")


def fold(
    nodes: Nodes,
    leaf: Callable[[str], _Folded],
    fork: Callable[[str | Fraction, _Folded, _Folded], _Folded],
) -> _Folded:
    """The leaves are visited from left to right, and each fork after both of its outcomes."""
    waiting: list[tuple[Fork, list[_Folded]]] = []
    for node in nodes:
        if isinstance(node, Equations):
            raise MptError("only a binary tree can be folded, and this one has `equations`")
        if isinstance(node, Fork):
            waiting.append((node, []))
            continue
        result = leaf(node.category)
        while waiting and waiting[-1][1]:
            parent, (first,) = waiting.pop()
            result = fork(parent.weight, first, result)
        if waiting:
            waiting[-1][1].append(result)
    return result
