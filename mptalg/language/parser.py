"""Text to abstract syntax."""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Iterator
from fractions import Fraction
from importlib import resources
from typing import Any

import attrs
import lark
from lark import Token

from mptalg.core import collector, limits
from mptalg.errors import LimitError, MptError, Source, Span
from mptalg.language import syntax
from mptalg.language.mistakes import VARIABLE_KINDS, explain
from mptalg.language.syntax import Binding, Chain, Name, Node, Number, Program

KEYWORDS = frozenset(
    {"let", "model", "tree", "where", "equations", "params", "categories"}
    | {"assert", "property", "given", "within", "and", "or", "not"}
)
_SIGNS = {"PLUS": "+", "MINUS": "-", "TIMES": "*", "OVER": "/", "POWER": "^"}
_ORDERS = {"≤": "<=", "≥": ">="}


class _Misplaced(Exception):
    """A mistake that the builder finds, which knows positions but not the source."""

    def __init__(self, node: Node, error: MptError) -> None:
        self.node, self.error = node, error


def _extent(first: Token | Node, last: Token | Node) -> tuple[int, int]:
    start = first.start if isinstance(first, Node) else first.start_pos
    end = last.end if isinstance(last, Node) else last.end_pos
    return start or 0, end or 0


@lark.v_args(inline=True)
class _Builder(lark.Transformer[Token, Any]):
    def name(self, token: Token) -> Name:
        text = str(token)
        if quoted := "`" in text:
            text = re.sub("`((?:[^`]|``)+)`", lambda match: match[1].replace("``", "`"), text)
        return Name(*_extent(token, token), text, quoted, token.type == "DOTTED")

    def number(self, token: Token) -> Number:
        _, _, exponent = token.lower().partition("e")
        try:
            limits.DIGITS.check(len(token))
            limits.DIGITS.check(abs(int(exponent or 0)))
        except LimitError as error:
            raise _Misplaced(Node(*_extent(token, token)), error) from None
        return Number(
            *_extent(token, token), Fraction(int(token) if token.isdigit() else str(token))
        )

    def ratio(self, top: Token, _: Token, bottom: Token) -> Number:
        if not (divisor := self.number(bottom)).value:
            raise _Misplaced(divisor, MptError("division by zero"))
        return Number(*_extent(top, bottom), self.number(top).value / divisor.value)

    def text(self, token: Token) -> Node:
        return syntax.Text(*_extent(token, token), token[1:-1])

    def group(self, opening: Token, inner: Node, closing: Token) -> Node:
        # The node is not shared yet, and copying it would double the time to read equations.
        for field, position in zip(("start", "end"), _extent(opening, closing)):
            object.__setattr__(inner, field, position)
        return inner

    def sum(self, *items: Any) -> Node:
        signs = tuple(_SIGNS[token.type] for token in items[1::2])
        return syntax.Arithmetic(items[0].start, items[-1].end, items[::2], signs)

    product = power = sum

    def negative(self, sign: Token, operand: Node) -> Node:
        return self.sum(Number(*_extent(sign, sign), Fraction(0)), sign, operand)

    def choice(self, weight: Node, yes: Node, no: Node) -> Node:
        return syntax.Choice(weight.start, no.end, weight, yes, no)

    def chain(self, *items: Any) -> Chain:
        signs = tuple(_ORDERS.get(token, token)[0] for token in items[1::2])
        return Chain(items[0].start, items[-1].end, items[::2], signs)

    def constraints(self, *chains: Chain) -> tuple[Chain, ...]:
        return chains

    def constrained(self, model: Node, *items: Any) -> Node:
        for chains in items[1::2]:
            model = syntax.Where(model.start, chains[-1].end, model, chains)
        return model

    def sequence(self, *items: Any) -> Node:
        return syntax.Sequence(*_extent(items[0], items[-1]), items[1:-1])

    def rule(self, source: Node, value: Node) -> Node:
        return syntax.Rule(source.start, value.end, source, value)

    def keyword(self, *items: Any) -> Binding:
        return Binding(*_extent(items[0], items[-1]), self.name(items[-2]), items[-1])

    named_tree = equation = keyword

    def call(self, function: Token, _: Token, *items: Any) -> Node:
        arguments = list(itertools.takewhile(lambda item: isinstance(item, Node), items))
        if constraints := items[len(arguments) : -1]:
            last = arguments.pop()
            if isinstance(last, syntax.Rule | Binding):
                arguments.append(
                    attrs.evolve(last, value=self.constrained(last.value, *constraints))
                )
            else:
                arguments.append(self.constrained(last, *constraints))
        return syntax.Call(*_extent(function, items[-1]), self.name(function), tuple(arguments))

    def forest(self, *items: Any) -> Node:
        return syntax.Forest(*_extent(items[0], items[-1]), items[1:-1])

    def equations(self, *items: Any) -> Node:
        return syntax.EquationSet(*_extent(items[0], items[-1]), items[2:-1])

    def compare(
        self, left: Node, sign: Token, right: Node, _: Token | None, within: Node | None
    ) -> Node:
        return syntax.Comparison(
            left.start, (within or right).end, left, _ORDERS.get(sign, str(sign)), right, within
        )

    def conjunction(self, *items: Any) -> Node:
        return syntax.Logic(items[0].start, items[-1].end, items[1].value, items[::2])

    disjunction = conjunction

    def denial(self, word: Token, operand: Node) -> Node:
        return syntax.Logic(*_extent(word, operand), "not", (operand,))

    def names(self, *tokens: Token) -> tuple[Name, ...]:
        return tuple(map(self.name, tokens))

    def declaration(self, word: Token, *tokens: Token) -> Node:
        return syntax.Declaration(*_extent(word, tokens[-1]), word.value, self.names(*tokens))

    def let(self, word: Token, name: Token, arguments: tuple[Name, ...] | None, body: Node) -> Node:
        return syntax.Let(
            *_extent(word, body), self.name(name), arguments or (), body, word == "model"
        )

    def model(self, word: Token, name: Token, body: Node) -> Node:
        return self.let(word, name, None, body)

    def assertion(self, word: Token, claim: Node) -> Node:
        return syntax.Assertion(*_extent(word, claim), claim)

    def variable(self, name: Token, *words: Token) -> Node:
        extent, place = _extent(name, words[-1]), Node(*_extent(words[0], words[-1]))
        if words[0].type == "NUMBER":
            if not all(word.isdigit() and len(word) < 16 for word in words) or int(words[0]) > int(
                words[1]
            ):
                raise _Misplaced(place, MptError("a range runs from a whole number up to another"))
            values = range(int(words[0]), int(words[1]) + 1)
            return syntax.Variable(*extent, self.name(name), "integer", values=values)
        if words[:-1] == ("category", "of"):
            return syntax.Variable(*extent, self.name(name), "category", self.name(words[2]))
        if words in (("tree",), ("parameter",)):
            return syntax.Variable(*extent, self.name(name), words[0].value)
        raise _Misplaced(
            place, MptError(f"unknown kind of variable `{' '.join(words)}`", help=VARIABLE_KINDS)
        )

    def property(self, word: Token, name: Token, *items: Any) -> Node:
        *variables, _, given, assertion = items
        return syntax.Property(
            *_extent(word, assertion), self.name(name), tuple(variables), given, assertion.claim
        )

    def program(self, *items: Node) -> tuple[Node, ...]:
        return items


class _NoKeywords(lark.lark.PostLex):
    """Other tools' files may call a parameter `tree` or `model`."""

    def process(self, stream: Iterator[Token]) -> Iterator[Token]:
        return (token.update("NAME") if token in KEYWORDS else token for token in stream)


def grammar() -> str:
    return (resources.files("mptalg_grammar") / "mpt.lark").read_text(encoding="utf-8")


@functools.cache
@collector.paused()
def _parser(start: str) -> lark.Lark:
    postlex = None if start == "program" else _NoKeywords()
    # Where interegular is installed, Lark spends 0.2 s on comparing patterns. A test does that.
    switches = vars(lark.lexer)
    usual, switches["has_interegular"] = switches.get("has_interegular"), False
    try:
        parser = lark.Lark(
            grammar(),
            start=start,
            parser="lalr",
            lexer="basic",
            transformer=_Builder(),
            postlex=postlex,
        )
    finally:
        switches["has_interegular"] = usual
    # Each call of `lex` builds a lexer, and would compare them again.
    parser.lexer_conf.skip_validation = True
    return parser


def _parse(span: Span, start: str) -> Any:
    try:
        return _parser(start).parse(span.text)
    except lark.UnexpectedInput as error:
        raise explain(error, span, start, tokens(span.text, start)) from None
    except _Misplaced as found:
        place = found.node.span(span.source, span.start)
        found.error.diagnostics = [attrs.evolve(d, span=place) for d in found.error.diagnostics]
        raise found.error from None


def tokens(text: str, start: str = "program", comments: bool = False) -> Iterator[Token]:
    return (token for token in _parser(start).lex(text, dont_ignore=comments) if token.strip())


def parse_program(source: Source) -> Program:
    """A text that is one bare expression defines one model."""
    limits.FILE_SIZE.check(len(source.text))
    statements = list(_parse(Span(source, 0, len(source.text)), "program"))
    if statements and not isinstance(body := statements[-1], syntax.Statement):
        # The name is empty and so cannot be mistaken for a parameter or category of the body.
        statements[-1] = syntax.Let(
            body.start, body.end, Name(body.start, body.start, ""), (), body, True
        )
    return Program(source, tuple(statements))


def parse_formula(span: Span) -> Node:
    """The positions of its nodes count from the start of the span, as for `parse_constraints`."""
    node: Node = _parse(span, "formula")
    return node


def parse_constraints(span: Span) -> tuple[Chain, ...]:
    chains: tuple[Chain, ...] = _parse(span, "constraints")
    return chains
