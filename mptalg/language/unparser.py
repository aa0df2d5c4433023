"""Abstract syntax to text, with only the parentheses that it needs."""

from __future__ import annotations

import enum
import functools
import types
import typing
from collections.abc import Iterable, Sequence
from typing import TypeAlias, assert_never

import attrs

from mptalg.core.notation import number_text
from mptalg.errors import MptError
from mptalg.language import syntax
from mptalg.language.syntax import Expression, Syntax


class _Level(enum.IntEnum):
    """The rules of the grammar, from the loosest binding to the tightest."""

    WHERE = enum.auto()
    CONDITIONAL = enum.auto()
    CHOICE = enum.auto()
    IMPLIES = enum.auto()
    OR = enum.auto()
    AND = enum.auto()
    NOT = enum.auto()
    COMPARISON = enum.auto()
    RANGE = enum.auto()
    SUM = enum.auto()
    PRODUCT = enum.auto()
    SIGNED = enum.auto()
    ATOM = enum.auto()


_Piece: TypeAlias = str | tuple[Syntax, _Level]
"""Text, or a node with the loosest form that can stand in its place."""
_SIGNS = {"+": _Level.SUM, "-": _Level.SUM, "*": _Level.PRODUCT, "/": _Level.PRODUCT}


def unparse(node: Syntax) -> str:
    """`.mpt` text for a program, or for any part of one."""
    if not isinstance(node, Syntax):
        raise MptError(f"a syntax tree is needed here, not {type(node).__name__}")
    texts = []
    pending: list[_Piece] = [(node, _Level.WHERE)]
    while pending:
        if isinstance(piece := pending.pop(), str):
            texts.append(piece)
            continue
        part, loosest = piece
        _check_fields(part)
        level, pieces = _form(part) if isinstance(part, Expression) else (loosest, _pieces(part))
        pending += reversed(pieces if level >= loosest else ["(", *pieces, ")"])
    return "".join(texts)


def _form(node: Expression) -> tuple[_Level, list[_Piece]]:
    match node:
        case syntax.Name(text):
            _require(bool(text) and not {"\n", "\r"} & set(text), node, "a text on one line")
            return _Level.ATOM, [f"`{text.replace('`', '``')}`" if node.in_backticks else text]
        case syntax.Number(value):
            text = number_text(value)
            level = _Level.SIGNED if value < 0 else _Level.ATOM
            return _Level.PRODUCT if "/" in text else level, [text]
        case syntax.Text(value):
            _require(not set('"\n\r') & set(value), node, "one line without double quotes")
            return _Level.ATOM, [f'"{value}"']
        case syntax.Index(base, indices):
            return _Level.ATOM, [(base, _Level.ATOM), "[", *_listed(indices), "]"]
        case syntax.Choice(weight, yes, no):
            first, last = (weight, _Level.IMPLIES), (no, _Level.CHOICE)
            return _Level.CHOICE, [first, " ? ", (yes, _Level.IMPLIES), " : ", last]
        case syntax.Conditional(then, condition, otherwise):
            first, last = (then, _Level.CHOICE), (otherwise, _Level.CONDITIONAL)
            return _Level.CONDITIONAL, [first, " if ", (condition, _Level.IMPLIES), " else ", last]
        case syntax.Where(model, constraints):
            return _Level.WHERE, [(model, _Level.WHERE), " where ", *_listed(constraints)]
        case syntax.Call(syntax.Name("categories"), arguments):
            return _Level.ATOM, ["categories(", *_listed(arguments), ")"]
        case syntax.Call(function, arguments):
            return _Level.ATOM, [(function, _Level.ATOM), "(", *_listed(arguments), ")"]
        case syntax.List(items):
            return _Level.ATOM, ["[", *_listed(items), "]"]
        case syntax.Comprehension(item, clauses):
            return _Level.ATOM, ["[", *_listed([item]), *_listed(clauses, ""), "]"]
        case syntax.Range(first_number, last_number):
            return _Level.RANGE, _listed([first_number, last_number], "..", _Level.SUM)
        case syntax.Forest(trees):
            return _Level.ATOM, ["{\n  ", *_listed(trees, "\n  "), "\n}"]
        case syntax.EquationSet(equations):
            return _Level.ATOM, ["equations { ", *_listed(equations), " }"]
        case syntax.Arithmetic(operands, signs):
            if tuple(signs) == ("^",):
                return _Level.SIGNED, _between(node, operands, signs, _Level.ATOM)
            levels = {_SIGNS.get(sign, _Level.SIGNED) for sign in signs}
            _require(levels in ({_Level.SUM}, {_Level.PRODUCT}), node, "one sum, product or power")
            level = levels.pop()
            return level, _between(node, operands, signs, _Level(level + 1))
        case syntax.Negative(operand):
            return _Level.SIGNED, ["-", (operand, _Level.SIGNED)]
        case syntax.Comparison(left, sign, right, within):
            pieces = _listed([left, right], f" {sign} ", _Level.SUM)
            return _Level.COMPARISON, pieces + (
                [" within ", (within, _Level.SUM)] if within else []
            )
        case syntax.Logic(word, operands):
            count = {"not": 1, "implies": 2}.get(word, max(len(operands), 2))
            _require(len(operands) == count, node, f"{count} operands for `{word}`")
            level = _Level[word.upper()]
            if word == "not":
                return level, ["not ", (operands[0], level)]
            return level, _listed(operands, f" {word} ", _Level(level + 1))
    assert_never(node)


def _pieces(node: Syntax) -> list[_Piece]:
    """For the nodes that are no expressions."""
    match node:
        case syntax.Chain(sides, signs):
            return _between(node, sides, signs, _Level.SUM)
        case syntax.Rule(source, value):
            return _listed([source, value], " -> ")
        case syntax.Option(name, value):
            return _listed([name, value], " = ")
        case syntax.Loop(variable, values):
            return [" for ", *_listed([variable, values], " in ", _Level.RANGE)]
        case syntax.Filter(condition):
            return [" if ", (condition, _Level.IMPLIES)]
        case syntax.Equation(label, value, clauses):
            return [*_listed([label, value], " = ", _Level.SUM), *_listed(clauses, "")]
        case syntax.NamedTree(label, value, clauses):
            return ["tree ", *_listed([label, value], " = ", _Level.WHERE), *_listed(clauses, "")]
        case syntax.NamedModel(title, value, clauses):
            head: list[_Piece] = ["model ", (title, _Level.ATOM), " = "] if title else []
            return [*head, (value, _Level.WHERE), *_listed(clauses, "")]
        case syntax.Let(name, value, arguments):
            head = ["(", *_listed(arguments), ")"] if arguments else []
            return ["let ", (name, _Level.ATOM), *head, " = ", (value, _Level.WHERE)]
        case syntax.Declaration(kind, names):
            return [f"{kind} ", *_listed(names)]
        case syntax.Assertion(claim):
            return ["assert ", (claim, _Level.CONDITIONAL)]
        case syntax.Variable():
            return _variable(node)
        case syntax.Property(name, variables, given, claim):
            head = ["property ", (name, _Level.ATOM), "(", *_listed(variables), ")"]
            head += ["\n  given ", (given, _Level.CONDITIONAL)] if given else []
            return [*head, "\n  assert ", (claim, _Level.CONDITIONAL)]
        case syntax.Program(statements):
            # Otherwise its text would run on from the statement before it.
            bare = [s for s in statements if isinstance(s, syntax.NamedModel) and not s.name]
            alone = all(isinstance(s, syntax.Declaration) for s in statements[:-1])
            _require(not bare or alone, node, "a name for each model, unless it has nothing else")
            return [*_listed(statements, "\n"), "\n"]
    raise MptError(f"`{type(node).__name__}` is no node of the language")


def _variable(node: syntax.Variable) -> list[_Piece]:
    numbers, pieces = node.values, list[_Piece]([(node.name, _Level.ATOM)])
    if node.loop:
        pieces += "[", (node.loop.variable, _Level.ATOM), "]"
    if numbers or node.kind == "integer":
        _require(bool(numbers) and numbers.step == 1, node, "a range in steps of 1")
        ends = f"{numbers[0]}..{numbers[-1]}"
        pieces.append(f": {ends}" if node.kind == "integer" else f": {node.kind}({ends})")
    else:
        pieces.append(f": {node.kind}")
    if node.of:
        pieces += " over " if node.kind == "tree" else " of ", (node.of, _Level.ATOM)
    return [*pieces, *_listed([node.loop] if node.loop else [])]


def _listed(
    nodes: Iterable[Syntax], separator: str = ", ", loosest: _Level = _Level.CONDITIONAL
) -> list[_Piece]:
    pieces: list[_Piece] = []
    for node in nodes:
        pieces += separator, (node, loosest)
    return pieces[1:]


def _between(
    node: Syntax, operands: Sequence[Expression], signs: Sequence[str], loosest: _Level
) -> list[_Piece]:
    _require(len(operands) - 1 == len(signs) > 0, node, "one sign between each two operands")
    pieces: list[_Piece] = [(operands[0], loosest)]
    for sign, operand in zip(signs, operands[1:]):
        pieces += sign if sign == "^" else f" {sign} ", (operand, loosest)
    return pieces


def _require(holds: bool, node: Syntax, needs: str) -> None:
    if not holds:
        raise MptError(f"`{type(node).__name__}` needs {needs}, but this is {repr(node)[:200]}")


@functools.cache
def _annotations(kind: type) -> dict[str, object]:
    hints = typing.get_type_hints(kind)
    return {field.name: hints[field.name] for field in attrs.fields(kind) if not field.kw_only}


def _check_fields(node: Syntax) -> None:
    """A tree that was built by hand may hold anything, and its text might mean something else."""
    kind: type = type(node)
    for field, annotation in _annotations(kind).items():
        if not _fits(value := getattr(node, field), annotation):
            raise MptError(
                f"`{type(node).__name__}.{field}` cannot be {repr(value)[:200]}",
                help=f"its type is `{type(node).__annotations__.get(field)}`",
            )


def _fits(value: object, annotation: object) -> bool:
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is tuple:
        return isinstance(value, tuple | list) and all(_fits(x, arguments[0]) for x in value)
    if origin is typing.Literal:
        return value in arguments
    assert isinstance(annotation, type | types.UnionType)
    return isinstance(value, annotation)
