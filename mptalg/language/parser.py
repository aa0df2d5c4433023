"""Text to abstract syntax."""

from __future__ import annotations

import functools
import importlib.util
from collections.abc import Iterator
from importlib import resources
from pathlib import Path
from typing import Any

import attrs
import lark
from lark import Token
from lark.common import LexerConf
from lark.lexer import BasicLexer, LexerState

from mptalg.core import limits
from mptalg.core.notation import KEYWORDS
from mptalg.errors import Source, Span
from mptalg.language.builder import Builder, Misplaced
from mptalg.language.mistakes import explain
from mptalg.language.syntax import Chain, Expression, Program

CONNECTIVES = frozenset({"for", "in", "if", "else", "implies", "of", "over"})


class _Lexer(BasicLexer):
    """Reads a connective as a name unless the parser can use it and cannot use a name."""

    __future_interface__ = 2

    def __init__(self, conf: LexerConf) -> None:
        # Where interegular is installed, Lark spends 0.2 s on comparing patterns. A test does that.
        conf.skip_validation = True
        super().__init__(conf)

    def lex(self, state: LexerState, parser_state: Any) -> Iterator[Token]:
        for token in super().lex(state, parser_state):
            if token.value in CONNECTIVES:
                usable = parser_state.parse_conf.states[parser_state.position]
                if "NAME" in usable or token.type not in usable:
                    token.type = "NAME"
            yield token


class _FormulaLexer(_Lexer):
    """Other tools' files may call a parameter `tree` or `model`."""

    def lex(self, state: LexerState, parser_state: Any) -> Iterator[Token]:
        for token in super().lex(state, parser_state):
            yield token.update("NAME") if token.value in KEYWORDS else token


def grammar() -> str:
    return (resources.files("mptalg_grammar") / "mpt.lark").read_text(encoding="utf-8")


@functools.cache
def _parser(start: str) -> lark.Lark:
    lexer = _Lexer if start == "program" else _FormulaLexer
    # The tables take longer to build than a small command takes to run. They are kept beside this
    # module's bytecode, and never in Lark's own choice, a folder that other users can write to.
    cache = str(Path(importlib.util.cache_from_source(__file__)).with_suffix(f".{start}.lark"))
    return lark.Lark(
        grammar(), start=start, parser="lalr", lexer=lexer, transformer=Builder(), cache=cache
    )


def _parse(span: Span, start: str) -> Any:
    try:
        return _parser(start).parse(span.text)
    except lark.UnexpectedInput as error:
        raise explain(error, span, start, tokens(span.text, start)) from None
    except Misplaced as found:
        place = found.node.span(span.source, span.start)
        found.error.diagnostics = [attrs.evolve(d, span=place) for d in found.error.diagnostics]
        raise found.error from None


def tokens(text: str, start: str = "program", comments: bool = False) -> Iterator[Token]:
    """Connectives come as names: only parsing tells them apart."""
    for token in _parser(start).lex(text, dont_ignore=comments):
        if token.value in CONNECTIVES:
            token.type = "NAME"
        if token.strip():
            yield token


def connectives(text: str) -> set[int | None]:
    """Where a program uses `for`, `in` and the like as connectives."""
    stream = _parser("program").parse_interactive(text).iter_parse()
    return {t.start_pos for t in stream if t.value in CONNECTIVES and t.type != "NAME"}


def parse_program(source: Source) -> Program:
    """A text that is one bare expression defines one model."""
    limits.FILE_SIZE.check(len(source.text))
    program: Program = _parse(Span(source, 0, len(source.text)), "program")
    return program


def parse_formula(span: Span) -> Expression:
    """The positions of its nodes count from the start of the span, as for `parse_restrictions`."""
    node: Expression = _parse(span, "formula")
    return node


def parse_restrictions(span: Span) -> tuple[Chain, ...]:
    chains: tuple[Chain, ...] = _parse(span, "restrictions")
    return chains
