"""Syntax errors in the user's terms: what was expected, and the usual reason."""

from __future__ import annotations

import itertools
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

import lark
from lark import Token

from mptalg.errors import MptError, Span, closest

_STATEMENTS = ("let", "model", "assert", "property", "params", "categories")
VARIABLE_KINDS = (
    "a variable ranges over `1..8`, `tree`, `tree(2..8)`, `tree over A`, `model`, `parameter`, "
    "`category of A`, `parameter of A` or `point of A`"
)
CONSTRAINT_FORMS = "constraints look like `a = b`, `c = 0.5` or `d < e < f`, separated by commas"
_PAIRS = {"(": ")", "[": "]", "{": "}"}
_OPERANDS = ("NAME", "DOTTED", "NUMBER", "CLOSE")
_WANTED = {
    "COLON": "`:`", "CLOSE": "`)`", "CLOSE_LIST": "`]`", "CLOSE_BLOCK": "`}`", "NAME": "a name",
    "NUMBER": "a number", "EQUALS": "`=`", "ORDER": "`<`", "COMMA": "`,`", "TREE": "`tree`",
    "OPEN": "`(`", "OPEN_BLOCK": "`{`", "ASSERT": "`assert`", "IN": "`in`", "ELSE": "`else`",
}  # fmt: skip
_CHARACTERS = {
    "`": "close the quoted name with a second backtick on the same line",
    '"': "close the text with a second quote on the same line",
    "'": "text takes double quotes, and labels take backticks",
    "“": 'write straight double quotes: "',
    ";": "no semicolons are needed; constraints are separated by commas",
    "!": "write `not`, as in `not x == y`",
    "&": "write `and` in a claim, or a comma between constraints",
    "%": "comments start with #, and there is no remainder operator",
    ".": "a decimal point needs a digit after it, and a dot in a name needs a name around it",
}


def explain(
    error: lark.UnexpectedInput, span: Span, start: str, stream: Iterable[Token]
) -> MptError:
    remedy: str | None

    def place(first: int | None, last: int | None) -> Span:
        return Span(span.source, span.start + (first or 0), span.start + (last or 0))

    if isinstance(error, lark.UnexpectedCharacters):
        position, char = error.pos_in_stream or 0, error.char
        shown = (
            f"`{char}`"
            if char.isascii() and char.isprintable()
            else f"U+{ord(char):04X} {unicodedata.name(char, '')}".strip()
        )
        remedy = _CHARACTERS.get(char, "quote a name with unusual characters in backticks")
        if char == "," and start == "formula":
            remedy = "write decimals with a point, as in 0.5"
        return MptError(f"unexpected character {shown}", place(position, position + 1), remedy)
    assert isinstance(error, lark.UnexpectedToken)
    token, at_end = error.token, error.token.type == "$END"
    before = _read_before(stream, None if at_end else token.start_pos)
    if at_end:
        end = before[-1].end_pos if before else 0
        here, found = (
            place(end, end),
            "the end of the " + ("file" if start == "program" else "line"),
        )
    else:
        here, found = place(token.start_pos, token.end_pos), f"`{token}`"
    parser: Any = error.interactive_parser
    accepted = set(parser.accepts() if len(before) < 20_000 else error.expected)
    opened = _open_brackets(before)
    wanted = [text for kind, text in _WANTED.items() if kind in accepted]
    if "NUMBER" in accepted:
        wanted = ["a name or a number" if "OPEN" not in accepted else "an expression"]
    elif accepted & {"PLUS", "ORDER"}:
        # These could only continue an expression, unless a constraint still needs its sign.
        endings = [text for text in wanted if text not in ("`(`", "`<`", "`=`")]
        needs_sign = not endings and "EQUALS" in accepted
        wanted = ["`=`", "`<`"] if needs_sign else endings
    if "LET" in accepted and token.type == "NAME":
        wanted = ["`let`, `model`, `assert` or `property`"]
    message = (
        f"expected {' or '.join(wanted)}, found {found}"
        if wanted and ("LET" not in accepted or token.type == "NAME")
        else f"unexpected {found}"
    )
    if len(before) == 1 and start == "program" and closest(before[0], _STATEMENTS):
        here, message = place(before[0].start_pos, before[0].end_pos), f"unknown word `{before[0]}`"
    remedy = _remedy(token, before, opened, accepted, start)
    if not remedy and opened and f"`{_PAIRS[before[opened[-1]]]}`" in wanted:
        bracket = before[opened[-1]]
        opening = place(bracket.start_pos, bracket.end_pos)
        remedy = f"the `{bracket}` at line {opening.line}, column {opening.column} is still open"
    if start == "formula" and token == "(" and before and before[-1].type == "NAME":
        here = place(before[-1].start_pos, token.end_pos)
        message = f"`{before[-1]}(` is neither a parameter nor a product"
    return MptError(message, here, remedy)


def _read_before(stream: Iterable[Token], position: int | None) -> list[Token]:
    return list(
        itertools.takewhile(lambda t: position is None or (t.start_pos or 0) < position, stream)
    )


def _open_brackets(tokens: Sequence[Token]) -> list[int]:
    opened: list[int] = []
    for k, token in enumerate(tokens):
        if token in _PAIRS:
            opened.append(k)
        elif token in _PAIRS.values():
            opened.pop()
    return opened


def _remedy(
    token: Token, before: Sequence[Token], opened: Sequence[int], accepted: set[str], start: str
) -> str | None:
    last = before[-1] if before else Token("", "")
    if last.type == "NUMBER" and token.type == "NAME" and last.end_pos == token.start_pos:
        return "write `*` between factors; a name that starts with a digit needs backticks"
    if start == "formula":
        if token == "," and last.type == "NUMBER":
            return "write decimals with a point, as in 0.5"
        if last.type == "NAME" and token == "(":
            return (
                "an MPT equation has no functions, and names have "
                "no brackets; write `*` between factors"
            )
        return (
            "write `*` between factors"
            if last.type in _OPERANDS and token.type in (*_OPERANDS[:3], "OPEN")
            else None
        )
    if start == "restrictions":
        if len(before) > 1 and before[-2] == "," and last.type == "NUMBER":
            return "write decimals with a point, as in 0.5"
        return CONSTRAINT_FORMS
    inside = before[opened[-1] :] if opened else []
    if ":" in before[-2:] and inside and before[opened[-1] - 2] == "property":
        return VARIABLE_KINDS
    if token.isalpha() and token.type == token.upper() and "NAME" in accepted:
        if token in _STATEMENTS and token.line != last.line:
            return "the statement before this one is not finished"
        return f"`{token}` is a keyword; to use it as a name, quote it in backticks"
    if token.type == "WHERE":
        return "put parentheses around a model with `where`"
    if "ELSE" in accepted:
        return "compare with `==`" if token == "=" else "`X if c else Y` needs both outcomes"
    if token == "for":
        return "`for` repeats a `tree`, a `model`, an equation, or the item of a list in brackets"
    if last == "if" and token.type in ("NAME", "NUMBER"):
        return "a condition follows its outcome: write `X if c else Y`"
    if token == ":" and last.type == "NUMBER" and before[-2:-1] == ["in"]:
        return "a range looks like `1..3`"
    if "IN" in accepted:
        return "a loop looks like `for i in 1..3` or `for s in [A, B]`"
    if (
        last.type == "NAME"
        and token.type in ("NAME", "EQUALS")
        and (word := closest(last, _STATEMENTS))
    ):
        return f"did you mean `{word}`?"
    if token.type == "NAME" and (word := closest(token, (*_STATEMENTS, "where", "tree"))):
        return f"did you mean `{word}`?"
    if token == "=":
        statement = next((t for t in reversed(before) if t in (*_STATEMENTS, "if", "tree")), None)
        return (
            "compare with `==`"
            if statement in ("assert", "if")
            else "a definition starts with `let` or `model`"
        )
    if "COLON" in accepted and "?" in before:
        return "`p ? X : Y` needs both outcomes"
    if token.type == "ORDER":
        return "join comparisons with `and`"
    if token == "," and "TREE" in accepted:
        return "trees are not separated by commas"
    if "TREE" in accepted and last == "{":
        return "write `tree name = ...` for each tree, or `equations { ... }`"
    if token.type == "TREE":
        return "trees stand in braces: `model m = { tree name = ... }`"
    if token.type == "NAME" and "LET" in accepted:
        return (
            "a definition starts with `let` or `model`; "
            "constraints follow `where`, separated by commas"
        )
    return None
