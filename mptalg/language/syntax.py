"""The abstract syntax. Nodes compare by identity, so that deep programs need no recursion."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from typing import Literal, TypeAlias

import attrs

from mptalg.errors import Source, Span


@attrs.frozen(eq=False)
class Node:
    start: int
    end: int

    def span(self, source: Source, offset: int = 0) -> Span:
        return Span(source, self.start + offset, self.end + offset)


@attrs.frozen(eq=False)
class Name(Node):
    text: str
    quoted: bool = False
    dotted: bool = False


@attrs.frozen(eq=False)
class Number(Node):
    value: Fraction


@attrs.frozen(eq=False)
class Text(Node):
    value: str


@attrs.frozen(eq=False)
class Choice(Node):
    weight: Node
    yes: Node
    no: Node


@attrs.frozen(eq=False)
class Chain(Node):
    """`a < b = c`, with signs `<`, `>` and `=`."""

    sides: tuple[Name | Number, ...]
    signs: tuple[str, ...]


@attrs.frozen(eq=False)
class Where(Node):
    model: Node
    chains: tuple[Chain, ...]


@attrs.frozen(eq=False)
class Sequence(Node):
    items: tuple[Node, ...]


@attrs.frozen(eq=False)
class Rule(Node):
    source: Node
    value: Node


@attrs.frozen(eq=False)
class Binding(Node):
    """`name = value`: a keyword argument, a tree of a model, or an equation."""

    name: Name
    value: Node


@attrs.frozen(eq=False)
class Call(Node):
    function: Name
    arguments: tuple[Node, ...]


@attrs.frozen(eq=False)
class Forest(Node):
    trees: tuple[Binding, ...]


@attrs.frozen(eq=False)
class EquationSet(Node):
    rows: tuple[Binding, ...]


@attrs.frozen(eq=False)
class Arithmetic(Node):
    """A sum, a product or a power, from left to right. `signs` are among + - * / ^."""

    operands: tuple[Node, ...]
    signs: tuple[str, ...]


@attrs.frozen(eq=False)
class Comparison(Node):
    left: Node
    sign: str
    right: Node
    within: Node | None


@attrs.frozen(eq=False)
class Logic(Node):
    word: Literal["and", "or", "not"]
    operands: tuple[Node, ...]


@attrs.frozen(eq=False)
class Declaration(Node):
    kind: Literal["params", "categories"]
    names: tuple[Name, ...]


@attrs.frozen(eq=False)
class Let(Node):
    name: Name
    arguments: tuple[Name, ...]
    """Empty unless it defines a function."""
    body: Node
    is_model: bool


@attrs.frozen(eq=False)
class Assertion(Node):
    claim: Node


@attrs.frozen(eq=False)
class Variable(Node):
    name: Name
    kind: Literal["tree", "parameter", "category", "integer"]
    of: Name | None = None
    values: range = range(0)


@attrs.frozen(eq=False)
class Property(Node):
    name: Name
    variables: tuple[Variable, ...]
    given: Node | None
    claim: Node


Statement: TypeAlias = Declaration | Let | Assertion | Property


@attrs.frozen(eq=False)
class Program:
    source: Source
    statements: tuple[Statement, ...]


def prefix_order(choice: Choice) -> Iterator[tuple[Node, bool]]:
    """The weights (True) and the arms (False) of nested choices, without recursion."""
    pending: list[Node] = [choice]
    while pending:
        node = pending.pop()
        if isinstance(node, Choice):
            yield node.weight, True
            pending += (node.no, node.yes)
        else:
            yield node, False


def walk(root: Node) -> Iterator[Node]:
    pending: list[object] = [root]
    while pending:
        item = pending.pop()
        if isinstance(item, Node):
            yield item
            pending += reversed(attrs.astuple(item, recurse=False))
        elif isinstance(item, tuple):
            pending += reversed(item)
