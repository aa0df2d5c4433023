"""`fmt`: regular spacing and indentation. Comments and the author's line breaks stay."""

from __future__ import annotations

from lark import Token

from mptalg.errors import Source
from mptalg.language.parser import connectives, parse_program, tokens

_OPENING, _CLOSING = ("(", "[", "{"), (")", "]", "}")
_OPERANDS = ("NAME", "DOTTED", "NUMBER", "TEXT", "CLOSE", "CLOSE_LIST")


def format_program(source: Source) -> str:
    starts = {statement.start for statement in parse_program(source).statements}
    words = connectives(source.text)
    stream = [
        token.update("CONNECTIVE") if token.start_pos in words else token
        for token in tokens(source.text, comments=True)
    ]
    lines: list[str] = []
    # For each open bracket: its kind, and the indentation of the line that opened it.
    opened: list[tuple[str, int]] = []
    previous = before = None
    indent, line = 0, 0
    for k, token in enumerate(stream):
        inside = opened[-1][0] if opened else ""
        gap = (token.line or 0) - line
        own_line = token.start_pos in starts or (
            inside == "trees" and token.type in ("TREE", "CLOSE_BLOCK")
        )
        if gap or own_line:
            # A comment is indented like the code that it introduces.
            code = next(
                (stream[i] for i in range(k, len(stream)) if stream[i].type != "COMMENT"), None
            )
            indent = (
                0
                if code is None or code.start_pos in starts
                else _indent(code, previous, opened, code is token)
            )
            lines += [""] * (gap > 1 and bool(lines)) + [" " * indent + token.rstrip()]
        elif token.type == "COMMENT":
            lines[-1] += "  " + token.rstrip()
        else:
            lines[-1] += (
                " " * _spaced(before, previous, token, [kind for kind, _ in opened[-50:]]) + token
            )
        line = token.line or 0
        if token in _OPENING:
            kind = (
                "equations" if previous == "equations" else "trees" if token == "{" else str(token)
            )
            opened.append(("variables" if before == "property" else kind, indent))
        elif token in _CLOSING:
            opened.pop()
        if token.type != "COMMENT":
            before, previous = previous, token
    return "".join(f"{text}\n" for text in lines)


def _indent(
    token: Token, previous: Token | None, opened: list[tuple[str, int]], is_code: bool
) -> int:
    kind, outer = opened[-1] if opened else ("", 0)
    if token in _CLOSING:
        return outer + 2 * (not is_code)
    item = (
        token.type == "TREE" if kind == "trees" else kind != "equations" or previous in ("{", ",")
    )
    return min(outer + (2 if item else 4), 40)


def _spaced(before: Token | None, previous: Token | None, token: Token, opened: list[str]) -> bool:
    if previous is None or previous in ("(", "[", "..") or token in (")", "]", ",", ".."):
        return False
    is_sort = previous.type in ("TREE", "MODEL") and opened[-1:] == ["variables"]
    if token == "(" and (is_sort or previous.type in ("NAME", "CATEGORIES")):
        return False
    if token == "[" and previous.type in _OPERANDS:
        return False
    if token == ":" and opened[-1:] == ["variables"]:
        return False
    if previous.type == "MINUS" and (before is None or before.type not in _OPERANDS):
        return False
    for sign, operand in (token, previous), (previous, token):
        if sign.type == "POWER" or (
            sign.type == "OVER"
            and operand.type == "NUMBER"
            and (sign is token or (before is not None and before.type == "NUMBER"))
        ):
            return False
        if "equations" in opened and (
            sign.type in ("TIMES", "OVER") or (sign.type == "MINUS" and opened[-1] == "(")
        ):
            return False
    return not (previous.type == "OVER" and before is not None and before.type == "NUMBER")
