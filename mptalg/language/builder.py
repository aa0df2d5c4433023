"""The grammar's rules as nodes: Lark calls the method of each rule that it completes."""

from __future__ import annotations

import re
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, Literal, TypedDict

import attrs
import lark
from lark import Token

from mptalg.checking.random_trees import LARGEST_TREE
from mptalg.core import limits
from mptalg.errors import LimitError, MptError
from mptalg.language import syntax
from mptalg.language.mistakes import CONSTRAINT_FORMS, VARIABLE_KINDS
from mptalg.language.syntax import Chain, Clause, Expression, Item, Name, Number, Syntax

_ARITHMETIC: dict[str, Literal["+", "-", "*", "/", "^"]] = {
    "PLUS": "+", "MINUS": "-", "TIMES": "*", "OVER": "/", "POWER": "^",
}  # fmt: skip
_COMPARISONS: dict[str, Literal["<", "<=", "==", "!=", ">=", ">"]] = {
    "<": "<", "<=": "<=", "≤": "<=", ">": ">", ">=": ">=", "≥": ">=", "==": "==", "!=": "!=",
}  # fmt: skip
_RELATIONS: dict[str, Literal["<", ">", "="]] = {
    "<": "<", "<=": "<", "≤": "<", ">": ">", ">=": ">", "≥": ">", "==": "=", "=": "=",
}  # fmt: skip
_SORTS: dict[tuple[str, str | None], Literal["tree", "model", "parameter", "category", "point"]] = {
    ("tree", None): "tree", ("tree", "over"): "tree", ("model", None): "model",
    ("parameter", None): "parameter", ("parameter", "of"): "parameter",
    ("category", "of"): "category", ("point", "of"): "point",
}  # fmt: skip
# So that the length of a variable's range fits a machine word.
_RANGE_DIGITS = 15


class Misplaced(Exception):
    """A mistake that the builder finds, which knows positions but not the source."""

    def __init__(self, node: Syntax, error: MptError) -> None:
        self.node, self.error = node, error


class _Link(Chain):
    """The start of a chain among items, with the rest as its last side. It may be an option."""


class _Extent(TypedDict):
    start: int
    end: int


def _extent(first: Token | Syntax, last: Token | Syntax) -> _Extent:
    start = first.start if isinstance(first, Syntax) else first.start_pos
    end = last.end if isinstance(last, Syntax) else last.end_pos
    return {"start": start or 0, "end": end or 0}


@lark.v_args(inline=True)
class Builder(lark.Transformer[Token, Any]):
    def name(self, token: Token) -> Name:
        text = token.value
        if quoted := "`" in text:
            text = re.sub("`((?:[^`]|``)+)`", lambda match: match[1].replace("``", "`"), text)
        start, end = token.start_pos or 0, token.end_pos or 0
        return Name(text, quoted, dotted=token.type == "DOTTED", start=start, end=end)

    def number(self, token: Token) -> Number:
        _, _, exponent = token.lower().partition("e")
        try:
            limits.DIGITS.check(len(token))
            limits.DIGITS.check(abs(int(exponent or 0)))
        except LimitError as error:
            raise Misplaced(Syntax(**_extent(token, token)), error) from None
        value = Fraction(int(token) if token.isdigit() else str(token))
        return Number(value, **_extent(token, token))

    def text(self, token: Token) -> Expression:
        return syntax.Text(token[1:-1], **_extent(token, token))

    def group(self, opening: Token, inner: Expression, closing: Token) -> Expression:
        # The node is not shared yet, and copying it would double the time to read equations.
        object.__setattr__(inner, "start", opening.start_pos)
        object.__setattr__(inner, "end", closing.end_pos)
        return inner

    def index(self, base: Expression, *items: Any) -> syntax.Index:
        return syntax.Index(base, items[1:-1], **_extent(base, items[-1]))

    def indexed_name(self, base: Token, *items: Any) -> Name:
        """Outside a program nothing is defined, so `g[1]` is just the name `g_1`."""
        parts = [self.name(base).text]
        for index in items[1:-1]:
            if isinstance(index, Number) and index.value.denominator != 1:
                raise Misplaced(index, MptError("an index is a name or a whole number"))
            parts.append(index.text if isinstance(index, Name) else str(index.value))
        return Name("_".join(parts), **_extent(base, items[-1]))

    def label(self, name: Token, *indices: Any) -> syntax.Label:
        return self.index(self.name(name), *indices) if indices else self.name(name)

    def sum(self, *items: Any) -> Expression:
        signs = tuple([_ARITHMETIC[token.type] for token in items[1::2]])
        return syntax.Arithmetic(items[::2], signs, start=items[0].start, end=items[-1].end)

    power = sum

    def product(self, *items: Any) -> Expression:
        match items:
            case Number(top), Token(type="OVER"), Number(bottom) if (
                bottom and top.denominator == bottom.denominator == 1
            ):
                return Number(top / bottom, **_extent(items[0], items[-1]))
        return self.sum(*items)

    def negative(self, sign: Token, operand: Expression) -> Expression:
        if isinstance(operand, Number):
            return Number(-operand.value, **_extent(sign, operand))
        return syntax.Negative(operand, **_extent(sign, operand))

    def range(self, first: Expression, last: Expression) -> Expression:
        return syntax.Range(first, last, **_extent(first, last))

    def choice(self, weight: Expression, yes: Expression, no: Expression) -> Expression:
        return syntax.Choice(weight, yes, no, start=weight.start, end=no.end)

    def conditional(self, *items: Any) -> Expression:
        return syntax.Conditional(*items[::2], **_extent(items[0], items[-1]))

    def compare(
        self, left: Expression, sign: Token, right: Expression, _: Token, within: Expression | None
    ) -> Expression:
        extent = _extent(left, within or right)
        return syntax.Comparison(left, _COMPARISONS[sign], right, within, **extent)

    def conjunction(self, *items: Any) -> Expression:
        return syntax.Logic(items[1].value, items[::2], **_extent(items[0], items[-1]))

    disjunction = implication = conjunction

    def denial(self, word: Token, operand: Expression) -> Expression:
        return syntax.Logic("not", (operand,), **_extent(word, operand))

    def chain(self, *items: Any) -> Chain:
        signs = tuple(_RELATIONS[token] for token in items[1::2])
        return Chain(items[::2], signs, **_extent(items[0], items[-1]))

    def link(self, *items: Any) -> Chain:
        chain = self.chain(*items)
        return _Link(chain.sides, chain.signs, start=chain.start, end=chain.end)

    def restrictions(self, *chains: Chain) -> tuple[Chain, ...]:
        return chains

    def constraints(self, *items: Item) -> tuple[syntax.Constraint, ...]:
        return tuple(map(_constraint, items))

    def constrained(self, model: Expression, *items: Any) -> Expression:
        for constraints in items[1::2]:
            model = syntax.Where(model, constraints, **_extent(model, constraints[-1]))
        return model

    def rule(self, source: Expression, value: Expression) -> syntax.Rule:
        return syntax.Rule(source, value, **_extent(source, value))

    def list(self, *items: Any) -> syntax.List:
        return syntax.List(_grouped(items[1:-1], False), **_extent(items[0], items[-1]))

    def comprehension(self, *items: Any) -> Expression:
        item, *others = _grouped(items[1:-2], False)
        if others:
            remedy = "`for` repeats one item; for several, write `[x for i in xs for x in [a, b]]`"
            raise Misplaced(others[0], MptError("expected `for`, found a second item", help=remedy))
        return syntax.Comprehension(item, items[-2], **_extent(items[0], items[-1]))

    def clauses(self, *clauses: Clause) -> tuple[Clause, ...]:
        return clauses

    def loop(self, word: Token, name: Token, _: Token, values: Expression) -> Clause:
        return syntax.Loop(self.name(name), values, **_extent(word, values))

    def filter(self, word: Token, condition: Expression) -> Clause:
        return syntax.Filter(condition, **_extent(word, condition))

    def call(self, function: Token, _: Token, *items: Any) -> Expression:
        arguments = _grouped(items[:-1], True)
        return syntax.Call(self.name(function), arguments, **_extent(function, items[-1]))

    def named_tree(
        self, word: Token, name: syntax.Label, value: Expression, clauses: tuple[Clause, ...] | None
    ) -> syntax.NamedTree:
        extent = _extent(word, clauses[-1] if clauses else value)
        return syntax.NamedTree(name, value, clauses or (), **extent)

    def forest(self, *items: Any) -> Expression:
        return syntax.Forest(items[1:-1], **_extent(items[0], items[-1]))

    def equation(
        self, name: syntax.Label, value: Expression, clauses: tuple[Clause, ...] | None
    ) -> syntax.Equation:
        return syntax.Equation(name, value, clauses or (), **_extent(name, value))

    def equations(self, *items: Any) -> Expression:
        return syntax.EquationSet(items[2:-1], **_extent(items[0], items[-1]))

    def names(self, *tokens: Token) -> tuple[Name, ...]:
        return tuple(map(self.name, tokens))

    def declaration(self, word: Token, *tokens: Token) -> syntax.Statement:
        return syntax.Declaration(word.value, self.names(*tokens), **_extent(word, tokens[-1]))

    def let(
        self, word: Token, name: Token, arguments: tuple[Name, ...] | None, value: Expression
    ) -> syntax.Statement:
        return syntax.Let(self.name(name), value, arguments or (), **_extent(word, value))

    def model(
        self, word: Token, name: syntax.Label, value: Expression, clauses: tuple[Clause, ...] | None
    ) -> syntax.Statement:
        extent = _extent(word, clauses[-1] if clauses else value)
        return syntax.NamedModel(name, value, clauses or (), **extent)

    def assertion(self, word: Token, claim: Expression) -> syntax.Assertion:
        return syntax.Assertion(claim, **_extent(word, claim))

    def variable(
        self, name: Token, member: Name | None, sort: syntax.Variable, loop: syntax.Loop | None
    ) -> syntax.Variable:
        extent = _extent(name, loop or sort)
        is_family = member and loop and member.text == loop.variable.text
        if (member or loop) and not (is_family and sort.kind in ("tree", "integer")):
            remedy = "write `B[X]: tree for X in categories(A)`"
            raise Misplaced(
                Syntax(**extent), MptError("this is no family of trees or numbers", help=remedy)
            )
        return attrs.evolve(sort, name=self.name(name), loop=loop, **extent)

    def member(self, _: Token, name: Token, __: Token) -> Name:
        return self.name(name)

    def numbers(self, first: Token, last: Token) -> syntax.Variable:
        """Like `sort`, a variable that has no name yet."""
        extent = _extent(first, last)
        whole = all(word.isdigit() and len(word) <= _RANGE_DIGITS for word in (first, last))
        if not whole or not (values := range(int(first), int(last) + 1)):
            error = MptError("a range runs from a whole number up to another")
            raise Misplaced(Syntax(**extent), error)
        return syntax.Variable(Name(""), "integer", values=values, **extent)

    def leaves(self, opening: Token, numbers: syntax.Variable, closing: Token) -> syntax.Variable:
        if numbers.values[0] < 2 or numbers.values[-1] > LARGEST_TREE:
            error = MptError(f"a generated tree has 2 to {LARGEST_TREE} leaves")
            raise Misplaced(numbers, error)
        return attrs.evolve(numbers, **_extent(opening, closing))

    def origin(self, word: Token, model: Expression) -> tuple[str, Expression]:
        return word.value, model

    def sort(
        self, word: Token, leaves: syntax.Variable | None, origin: tuple[str, Expression] | None
    ) -> syntax.Variable:
        link, of = origin or (None, None)
        extent, kind = _extent(word, of or leaves or word), _SORTS.get((word.value, link))
        if kind is None or (leaves and kind not in ("tree", "model")):
            text = " ".join(filter(None, [word.value + ("(...)" if leaves else ""), link]))
            error = MptError(f"unknown kind of variable `{text}`", help=VARIABLE_KINDS)
            raise Misplaced(Syntax(**extent), error)
        return syntax.Variable(Name(""), kind, of, leaves.values if leaves else range(0), **extent)

    def property(self, word: Token, name: Token, *items: Any) -> syntax.Statement:
        *variables, _, given, assertion = items
        return syntax.Property(
            self.name(name), tuple(variables), given, assertion.claim, **_extent(word, assertion)
        )

    def program(self, *items: Any) -> syntax.Program:
        if items and not isinstance(last := items[-1], syntax.Statement):
            items = (*items[:-1], syntax.NamedModel(None, last, **_extent(last, last)))
        return syntax.Program(items, end=items[-1].end if items else 0)


def _grouped(parts: Sequence[Item | Token], in_call: bool) -> tuple[Any, ...]:
    """The items of a list or a call, each `where` with the constraints that follow it."""
    groups: list[tuple[Item, list[list[syntax.Constraint]]]] = []
    for k, part in enumerate(parts):
        if isinstance(part, Token):
            groups[-1][1].append([])
        elif k and groups[-1][1] and (isinstance(parts[k - 1], Token) or _constrains(part)):
            groups[-1][1][-1].append(_constraint(part))
        else:
            groups.append((part, []))
    items: list[Item | syntax.Option] = []
    for first, wheres in groups:
        item: Item | syntax.Option = first
        if isinstance(first, Chain):
            item = _option(first) if in_call else _flattened(first)
        for constraints in wheres:
            item = _restricted(item, tuple(constraints))
        items.append(item)
    return tuple(items)


def _restricted(
    item: Item | syntax.Option, constraints: tuple[syntax.Constraint, ...]
) -> Item | syntax.Option:
    if isinstance(item, Chain):
        raise Misplaced(item, MptError("expected a model before `where`, found a constraint"))
    if isinstance(item, syntax.Rule | syntax.Option):
        value = syntax.Where(item.value, constraints, **_extent(item.value, constraints[-1]))
        return attrs.evolve(item, value=value, end=value.end)
    return syntax.Where(item, constraints, **_extent(item, constraints[-1]))


def _option(link: Chain) -> syntax.Option:
    name, value = link.sides[0], link.sides[-1]
    if link.signs != ("=",) or not isinstance(name, Name) or isinstance(value, Chain):
        remedy = "constraints follow `where`; comparisons are joined with `and`"
        raise Misplaced(link, MptError("expected an argument, found a constraint", help=remedy))
    return syntax.Option(name, value, **_extent(link, link))


def _is_relation(item: Item) -> bool:
    if isinstance(item, syntax.Comparison):
        return item.sign in _RELATIONS and item.within is None
    return isinstance(item, Chain)


def _constrains(item: Item) -> bool:
    """Whether an item after a constraint is one more, and not the next argument."""
    match item:
        case Chain((_, syntax.List() | syntax.Comprehension() | syntax.Range())):
            return False
        case syntax.List((first, *_)) | syntax.Comprehension(first):
            return _is_relation(first)
    return _is_relation(item)


def _constraint(item: Item) -> syntax.Constraint:
    if isinstance(item, syntax.List):
        return attrs.evolve(item, items=tuple(map(_flattened, item.items)))
    if isinstance(item, syntax.Comprehension):
        return attrs.evolve(item, item=_flattened(item.item))
    return _flattened(item)


def _flattened(item: Item) -> Chain:
    if not _is_relation(item):
        raise Misplaced(item, MptError("expected a constraint", help=CONSTRAINT_FORMS))
    if type(item) is Chain:
        return item
    sides: list[Expression] = []
    signs: list[Literal["<", ">", "="]] = []
    rest = item
    while isinstance(rest, _Link):
        sides += rest.sides[:-1]
        signs += rest.signs
        rest = rest.sides[-1]
    # A comparison in parentheses starts before its left side, and is one side as a whole.
    if (
        isinstance(rest, syntax.Comparison)
        and _is_relation(rest)
        and (rest is item or rest.start == rest.left.start)
    ):
        sides.append(rest.left)
        signs.append(_RELATIONS[rest.sign])
        rest = rest.right
    assert isinstance(rest, Expression)
    return Chain((*sides, rest), tuple(signs), **_extent(item, item))
