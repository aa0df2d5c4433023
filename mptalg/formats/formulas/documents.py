"""The formulas of models as a page of text, Markdown or LaTeX, or as JSON."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from mptalg.errors import MptError, printable
from mptalg.formats.formulas.notation import MathNotation, Notation
from mptalg.formats.formulas.sections import Equation, Label, row, sections
from mptalg.formats.markup import latex_text, markdown_text
from mptalg.formats.reports.json_rows import json_lines

if TYPE_CHECKING:
    from mptalg.analysis.explanation import Formulas

Document: TypeAlias = Callable[[Sequence["Formulas"]], str]

_LINE = 100
_NAME = re.compile(r"`([^`]+)`")
_PREAMBLE = r"""\documentclass{article}
\usepackage[T1]{fontenc}
\usepackage[margin=2.5cm]{geometry}
\usepackage{amsmath}
\setlength{\parindent}{0pt}
\setlength{\parskip}{1ex}
% A displayed formula that breaks over lines.
\newcommand{\formula}[1]{{\par\raggedright\leftskip=2em\hangindent=2em\lineskiplimit=2pt\lineskip=4pt
  $\displaystyle #1$\par}}
"""
# pdfLaTeX stops at a letter that it has no font for. XeLaTeX and LuaLaTeX go on.
_UNKNOWN_LETTER = (
    r"\ifdefined\DeclareUnicodeCharacter\ifcsname u8:\detokenize{{{0}}}\endcsname\else"
    r"\DeclareUnicodeCharacter{{{1:04X}}}{{[U+{1:04X}]}}\fi\fi" + "\n"
)


def _equation(equation: Equation, notation: Notation) -> str:
    left, sign, right, primed = equation
    math = isinstance(notation, MathNotation)
    if isinstance(left, Label):
        names = ", ".join(map(notation.name, left.names))
        text = f"{left.latex if math else left.text}{names and f'({names})'}"
    else:
        text = f"{notation(left)}'" if primed else notation(left)
    relation = r"\ge" if math and sign == ">=" else sign
    return f"{text} {relation} {notation(right)}"


def _prose(text: str, ordinary: Callable[[str], str], name: Callable[[str], str]) -> str:
    pieces = _NAME.split(printable(text))
    return "".join(name(piece) if k % 2 else ordinary(piece) for k, piece in enumerate(pieces))


def text_document(models: Sequence[Formulas]) -> str:
    def lines(formulas: Formulas) -> Iterator[str]:
        notation = Notation(formulas.model, formulas.sizes)
        yield printable(f"Model {formulas.model.name}")
        for title, items in sections(formulas, on_screen=True):
            yield f"\n{title}"
            for item in items:
                yield textwrap.fill(
                    printable(item) if isinstance(item, str) else _equation(item, notation),
                    _LINE,
                    initial_indent="  ",
                    subsequent_indent="      ",
                    break_long_words=False,
                    break_on_hyphens=False,
                )

    return "\n\n".join("\n".join(lines(formulas)) for formulas in models) + "\n"


class _Markup(NamedTuple):
    """How a format escapes text, and its templates."""

    escape: Callable[[str], str]
    name: Callable[[str], str]
    title: str
    section: str
    formula: str


_MARKDOWN = _Markup(markdown_text, "`{}`".format, "# Model {}", "## {}", "$$\n{}\n$$")
_LATEX = _Markup(
    latex_text,
    lambda name: rf"\texttt{{{latex_text(name)}}}",
    r"\section*{{Model {}}}",
    r"\subsection*{{{}}}",
    r"\formula{{{}}}",
)


def _blocks(formulas: Formulas, markup: _Markup) -> Iterator[str]:
    notation = MathNotation(formulas.model, formulas.sizes)
    yield markup.title.format(markup.escape(printable(formulas.model.name)))
    for title, items in sections(formulas):
        yield markup.section.format(title)
        for item in items:
            if isinstance(item, str):
                yield _prose(item, markup.escape, markup.name)
            else:
                yield markup.formula.format(_equation(item, notation))


def markdown_document(models: Sequence[Formulas]) -> str:
    return "\n\n".join(block for x in models for block in _blocks(x, _MARKDOWN)) + "\n"


def latex_document(models: Sequence[Formulas]) -> str:
    body = "\n\n".join(block for x in models for block in _blocks(x, _LATEX))
    letters = (_UNKNOWN_LETTER.format(c, ord(c)) for c in sorted(set(body)) if not c.isascii())
    return f"{_PREAMBLE}{''.join(letters)}\\begin{{document}}\n\n{body}\n\n\\end{{document}}\n"


def json_document(models: Sequence[Formulas]) -> str:
    return "".join(json_lines(map(row, models)))


_FORMATS: Mapping[str, Document] = {
    ".tex": latex_document,
    ".md": markdown_document,
    ".json": json_document,
    ".txt": text_document,
}


def document_format(path: Path) -> Document:
    if (found := _FORMATS.get(path.suffix.lower())) is None:
        raise MptError(
            f"`{path.name}` names no format for formulas", help=f"end it in {' or '.join(_FORMATS)}"
        )
    return found
