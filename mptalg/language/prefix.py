"""Purdy and Batchelder's prefix strings, such as `abABcCD`."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from fractions import Fraction

from mptalg.algebra.compose import assemble, fork
from mptalg.core.model import Model
from mptalg.core.notation import number_text
from mptalg.core.tree import Equations, Fork, Leaf, Node, Nodes
from mptalg.errors import MptError, plural

_CONSTANT = re.compile(r"[0-9]{0,20}\.[0-9]{1,20}|[0-9]{1,20}/[1-9][0-9]{0,20}")


def _node(token: str) -> Node | None:
    if _CONSTANT.fullmatch(token):
        return fork(Fraction(token))
    if token[0].islower():
        return Fork(token)
    return Leaf(token) if token[0].isupper() or token[0].isdigit() else None


def bmpt(text: str) -> Model:
    """Lower case is a parameter; upper case or a digit a category. Spaces allow longer tokens."""
    tokens = text.split() if len(text.split()) > 1 else list(text.strip())
    return assembled(tokens, _node)


def assembled(tokens: Sequence[str], node_of: Callable[[str], Node | None]) -> Model:
    """The tree that has these nodes in prefix order."""
    nodes, missing = [], 1
    for position, token in enumerate(tokens, 1):
        if not missing:
            raise MptError(
                f"the tree is complete after {plural(position - 1, 'symbol')}, "
                f"but `{token}` follows",
                help="a prefix string has one category more than it has parameters",
            )
        if (node := node_of(token)) is None:
            raise MptError(
                f"symbol {position} of the prefix string, `{token}`, "
                "is not a parameter or a category",
                help="lower case is a parameter; upper case or a digit is a category",
            )
        nodes.append(node)
        missing += 1 if isinstance(node, Fork) else -1
    if missing:
        raise MptError(
            f"the prefix string lacks {plural(missing, 'category', 'categories')} at its end",
            help="each parameter is followed by two subtrees",
        )
    return assemble(nodes)


def prefix_text(nodes: Nodes) -> str:
    """The string for a tree whose names have the right case."""
    tokens = []
    for node in nodes:
        if isinstance(node, Equations):
            raise MptError("a prefix string holds only binary trees, not equations")
        name = node.category if isinstance(node, Leaf) else node.weight
        token = (
            name if isinstance(name, str) else number_text(name) + ".0" * (name.denominator == 1)
        )
        if token.split() != [token] or "#" in token or _node(token) != node:
            raise MptError(
                f"`{token}` cannot stand in a prefix string",
                help="`rename` it: parameters start in lower case, "
                "categories in upper case or with a digit",
            )
        tokens.append(token)
    if len(tokens) == 1 and len(tokens[0]) > 1:
        raise MptError(f"a prefix string cannot hold the lone category `{tokens[0]}`")
    return ("" if all(len(token) == 1 for token in tokens) else " ").join(tokens)
