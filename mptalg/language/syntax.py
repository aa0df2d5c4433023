"""The abstract syntax. Nodes compare without their places, and at any depth."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Iterable, Iterator
from fractions import Fraction
from typing import Any, Literal, TypeAlias, TypeVar

import attrs

from mptalg.core.notation import KEYWORDS
from mptalg.core.recursion import Steps, deeper, finish
from mptalg.errors import MptError, Source, Span

_LETTER = r"[\w\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0eff]"
_UNQUOTED = re.compile(rf"[^\W\d]{_LETTER}*(\.{_LETTER}+)*")

_Root = TypeVar("_Root", bound="Syntax")


@attrs.frozen(eq=False, repr=False)
class Syntax:
    """What all nodes share. `start` and `end` are offsets in the text that it was parsed from."""

    start: int = attrs.field(default=0, kw_only=True)
    end: int = attrs.field(default=0, kw_only=True)

    def span(self, source: Source, offset: int = 0) -> Span:
        return Span(source, self.start + offset, self.end + offset)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Syntax) and type(self) is type(other) and _flat(self) == _flat(other)
        )

    def __hash__(self) -> int:
        return hash(_flat(self))

    def __repr__(self) -> str:
        pieces: list[str] = []
        finish(_show(self, pieces))
        return "".join(pieces)


@attrs.frozen(eq=False, repr=False)
class Name(Syntax):
    text: str
    quoted: bool = False
    """Whether it stands in backticks. A name that needs them gets them anyway."""
    dotted: bool = attrs.field(default=False, kw_only=True)
    """Whether a dot stood outside backticks. Like the place, this serves only diagnostics."""

    @property
    def in_backticks(self) -> bool:
        return self.quoted or self.text in KEYWORDS or not _UNQUOTED.fullmatch(self.text)


def _exact(value: Fraction | float | str) -> Fraction:
    try:
        return value if isinstance(value, Fraction) else Fraction(str(value))
    except (ValueError, ZeroDivisionError):
        raise MptError(f"`Number` needs a finite number, not {value!r}") from None


@attrs.frozen(eq=False, repr=False)
class Number(Syntax):
    """A rational number. `-2` and `1/3` are each one number."""

    value: Fraction = attrs.field(converter=_exact)


@attrs.frozen(eq=False, repr=False)
class Text(Syntax):
    value: str


@attrs.frozen(eq=False, repr=False)
class Index(Syntax):
    """`g[i, j]`: the name `g_1_2`, or an item of the list `g`."""

    base: Expression
    indices: tuple[Expression, ...]


@attrs.frozen(eq=False, repr=False)
class Choice(Syntax):
    """`weight ? yes : no`"""

    weight: Expression
    yes: Expression
    no: Expression


@attrs.frozen(eq=False, repr=False)
class Conditional(Syntax):
    """`then if condition else otherwise`"""

    then: Expression
    condition: Expression
    otherwise: Expression


@attrs.frozen(eq=False, repr=False)
class Chain(Syntax):
    """The constraints `a < b = c`."""

    sides: tuple[Expression, ...]
    signs: tuple[Literal["<", ">", "="], ...]


@attrs.frozen(eq=False, repr=False)
class Where(Syntax):
    model: Expression
    constraints: tuple[Constraint, ...]


@attrs.frozen(eq=False, repr=False)
class Rule(Syntax):
    """`source -> value`"""

    source: Expression
    value: Expression


@attrs.frozen(eq=False, repr=False)
class Option(Syntax):
    """The argument `name = value`."""

    name: Name
    value: Expression


@attrs.frozen(eq=False, repr=False)
class Call(Syntax):
    function: Name
    arguments: tuple[Argument, ...]


@attrs.frozen(eq=False, repr=False)
class Loop(Syntax):
    """The clause `for variable in values`."""

    variable: Name
    values: Expression


@attrs.frozen(eq=False, repr=False)
class Filter(Syntax):
    """The clause `if condition`."""

    condition: Expression


@attrs.frozen(eq=False, repr=False)
class List(Syntax):
    items: tuple[Item, ...]


@attrs.frozen(eq=False, repr=False)
class Comprehension(Syntax):
    """`[item for i in xs if c]`"""

    item: Item
    clauses: tuple[Clause, ...]


@attrs.frozen(eq=False, repr=False)
class Range(Syntax):
    """`first..last`, with both ends."""

    first: Expression
    last: Expression


@attrs.frozen(eq=False, repr=False)
class NamedTree(Syntax):
    """`tree name = value`, repeated by its clauses."""

    name: Label
    value: Expression
    clauses: tuple[Clause, ...] = ()


@attrs.frozen(eq=False, repr=False)
class Forest(Syntax):
    trees: tuple[NamedTree, ...]


@attrs.frozen(eq=False, repr=False)
class Equation(Syntax):
    """`name = value` within `equations`, repeated by its clauses."""

    name: Label
    value: Expression
    clauses: tuple[Clause, ...] = ()


@attrs.frozen(eq=False, repr=False)
class EquationSet(Syntax):
    equations: tuple[Equation, ...]


@attrs.frozen(eq=False, repr=False)
class Arithmetic(Syntax):
    """One sum, one product or one power, from left to right."""

    operands: tuple[Expression, ...]
    signs: tuple[Literal["+", "-", "*", "/", "^"], ...]


@attrs.frozen(eq=False, repr=False)
class Negative(Syntax):
    operand: Expression


@attrs.frozen(eq=False, repr=False)
class Comparison(Syntax):
    left: Expression
    sign: Literal["<", "<=", "==", "!=", ">=", ">"]
    right: Expression
    within: Expression | None = None


@attrs.frozen(eq=False, repr=False)
class Logic(Syntax):
    """`not` has one operand, `implies` two, and the others two or more."""

    word: Literal["and", "or", "not", "implies"]
    operands: tuple[Expression, ...]


@attrs.frozen(eq=False, repr=False)
class Declaration(Syntax):
    kind: Literal["params", "categories"]
    names: tuple[Name, ...]


@attrs.frozen(eq=False, repr=False)
class Let(Syntax):
    name: Name
    value: Expression
    arguments: tuple[Name, ...] = ()
    """Empty unless it defines a function."""


@attrs.frozen(eq=False, repr=False)
class NamedModel(Syntax):
    """`model name = value`, repeated by its clauses. A bare expression has no name."""

    name: Label | None
    value: Expression
    clauses: tuple[Clause, ...] = ()


@attrs.frozen(eq=False, repr=False)
class Assertion(Syntax):
    claim: Expression


@attrs.frozen(eq=False, repr=False)
class Variable(Syntax):
    """`name: kind of model`, or with a loop `name[X]: tree for X in xs`."""

    name: Name
    kind: Literal["tree", "model", "parameter", "category", "point", "integer"]
    of: Expression | None = None
    """For a tree, what follows `over`."""
    values: range = range(0)
    """For a tree or a model, its leaves if they are stated."""
    loop: Loop | None = None


@attrs.frozen(eq=False, repr=False)
class Property(Syntax):
    name: Name
    variables: tuple[Variable, ...]
    given: Expression | None
    claim: Expression


@attrs.frozen(eq=False, repr=False)
class Program(Syntax):
    statements: tuple[Statement, ...]


Compound: TypeAlias = (
    Index | Choice | Conditional | Where | Call | List | Comprehension | Range | Forest
    | EquationSet | Arithmetic | Negative | Comparison | Logic
)  # fmt: skip
Expression: TypeAlias = Name | Number | Text | Compound
Label: TypeAlias = Name | Index
Clause: TypeAlias = Loop | Filter
Constraint: TypeAlias = Chain | List | Comprehension
Item: TypeAlias = Expression | Rule | Chain
Argument: TypeAlias = Expression | Rule | Option
Definition: TypeAlias = Let | NamedModel
Statement: TypeAlias = Declaration | Let | NamedModel | Assertion | Property


def _fields(node: Syntax) -> tuple[str, ...]:
    """Those that say what a node is, and not where it stands."""
    return type(node).__match_args__


def _parts(root: Syntax) -> Iterator[object]:
    """Nodes, their sequences and their plain values, each before what it holds."""
    pending: list[object] = [root]
    while pending:
        yield (part := pending.pop())
        if isinstance(part, tuple | list):
            pending += reversed(part)
        elif isinstance(part, Syntax) and not isinstance(part, Name):
            pending += [getattr(part, field) for field in reversed(_fields(part))]


def _flat(root: Syntax) -> tuple[Hashable, ...]:
    def key(part: object) -> Hashable:
        if isinstance(part, Name):
            return Name, part.text, part.in_backticks
        if isinstance(part, tuple | list):
            return tuple, len(part)
        return type(part) if isinstance(part, Syntax) else part

    return tuple(map(key, _parts(root)))


def _show(part: object, pieces: list[str]) -> Steps[None]:
    items: Iterable[object]
    if isinstance(part, Syntax):
        fields = [field for field in attrs.fields(type(part)) if not field.kw_only]
        while fields and getattr(part, fields[-1].name) == fields[-1].default:
            fields.pop()
        opening, closing = f"{type(part).__name__}(", ")"
        items = (getattr(part, field.name) for field in fields)
    elif isinstance(part, tuple | list):
        opening, items, closing = "(", part, ",)" if len(part) == 1 else ")"
    else:
        pieces.append(repr(part))
        return
    pieces.append(opening)
    for k, item in enumerate(items):
        if k:
            pieces.append(", ")
        yield from deeper(_show(item, pieces))
    pieces.append(closing)


def walk(root: Syntax) -> Iterator[Syntax]:
    """Every node, each before those that it holds."""
    return (part for part in _parts(root) if isinstance(part, Syntax))


def transform(root: _Root, change: Callable[[Syntax], Syntax]) -> _Root:
    """A copy in which `change` has replaced every node, from the leaves up."""

    def copy(part: Any) -> Steps[Any]:
        if isinstance(part, tuple | list):
            items = []
            for item in part:
                items.append((yield from deeper(copy(item))))
            return tuple(items)
        if not isinstance(part, Syntax):
            return part
        fields = _fields(part)
        values = yield from deeper(copy([getattr(part, field) for field in fields]))
        return change(attrs.evolve(part, **dict(zip(fields, values))))

    changed: _Root = finish(copy(root))
    return changed


def prefix_order(choice: Choice) -> Iterator[tuple[Expression, bool]]:
    """The weights (True) and the arms (False) of nested choices."""
    pending: list[Expression] = [choice]
    while pending:
        node = pending.pop()
        if isinstance(node, Choice):
            yield node.weight, True
            pending += (node.no, node.yes)
        else:
            yield node, False


def operands_of(formula: Expression) -> Iterator[Expression]:
    """What the arithmetic of a formula combines, from left to right."""
    pending = [formula]
    while pending:
        node = pending.pop()
        if isinstance(node, Arithmetic):
            pending += reversed(node.operands)
        elif isinstance(node, Negative):
            pending.append(node.operand)
        else:
            yield node


def stem(label: Label) -> Name:
    """The name of a tree, a model or an equation, without its indices."""
    return next(node for node in walk(label) if isinstance(node, Name))
