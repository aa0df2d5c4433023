"""Source spans and diagnostics, as plain text."""

from __future__ import annotations

import difflib
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import attrs

_EXCERPT_WIDTH = 100


class Source(NamedTuple):
    """A text and the name under which the user knows it."""

    name: str
    text: str


class Span(NamedTuple):
    """A range of characters in a source."""

    source: Source
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    @property
    def line(self) -> int:
        return self.source.text.count("\n", 0, self.start) + 1

    @property
    def column(self) -> int:
        return self.start - self.source.text.rfind("\n", 0, self.start)

    def excerpt(self) -> list[str]:
        """The span's first line, and a line of carets under it."""
        text, column = self.source.text, self.column - 1
        stop = text.find("\n", self.start)
        line = text[self.start - column : len(text) if stop < 0 else stop].replace("\t", " ")
        if column > _EXCERPT_WIDTH - 20:
            line, column = "..." + line[column - 40 :], 43
        if len(line) > _EXCERPT_WIDTH:
            line = line[:_EXCERPT_WIDTH] + "..."
        marked = printable(line[column : column + self.end - self.start])
        carets = " " * display_width(printable(line[:column])) + "^" * (display_width(marked) or 1)
        number = str(self.line)
        return [f" {number} | {printable(line)}".rstrip(), f" {' ' * len(number)} | {carets}"]


@attrs.frozen
class Diagnostic:
    """One mistake: its cause, its place and a remedy."""

    message: str
    span: Span | None = None
    help: str | None = None
    severity: str = "error"

    def __str__(self) -> str:
        lines = [f"{self.severity}: {printable(self.message)}"]
        if span := self.span:
            place = f"{printable(span.source.name)}:{span.line}:{span.column}"
            lines = [f"{place}: {lines[0]}", *span.excerpt()]
        if self.help:
            lines.append(f"  help: {printable(self.help)}")
        return "\n".join(lines)


class MptError(Exception):
    """Bad input. `diagnostics` holds every mistake that was found."""

    def __init__(self, message: str, span: Span | None = None, help: str | None = None) -> None:
        super().__init__(message)
        self.diagnostics = [Diagnostic(message, span, help)]

    @classmethod
    def of(cls, diagnostics: Sequence[Diagnostic]) -> MptError:
        error = cls(diagnostics[0].message)
        error.diagnostics = list(diagnostics)
        return error

    @property
    def reason(self) -> str:
        """The first cause and its remedy, on one line."""
        first = self.diagnostics[0]
        return f"{first.message}; {first.help}" if first.help else first.message

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.diagnostics))


class LimitError(MptError):
    """The input is past a stated limit."""


class UnavailableError(MptError):
    """The input is fine, but no trustworthy value can be given for it."""


class MptWarning(UserWarning):
    """Something that is legal but probably unintended, or that the user should see."""


@contextmanager
def located(span: Span | None) -> Iterator[None]:
    """Give this place to errors that have none."""
    try:
        yield
    except MptError as error:
        error.diagnostics = [d if d.span else attrs.evolve(d, span=span) for d in error.diagnostics]
        raise


@contextmanager
def concerning(model: str | None) -> Iterator[None]:
    """Say in errors which of several models they are about."""
    try:
        yield
    except MptError as error:
        if model is not None:
            error.diagnostics = [
                attrs.evolve(d, message=f"in `{model}`: {d.message}") for d in error.diagnostics
            ]
        raise


def closest(name: str, known: Iterable[str]) -> str | None:
    """The known name that `name` most probably misspells."""
    folded = {other.casefold(): other for other in known if other != name}
    matches = difflib.get_close_matches(name.casefold(), folded, n=1, cutoff=0.6)
    return folded[matches[0]] if matches else None


def suggestion(name: str, known: Iterable[str], kind: str) -> str:
    """A "did you mean", or else the list of what there is."""
    known = list(dict.fromkeys(known))
    if match := closest(name, known):
        return f"did you mean `{match}`?"
    return f"the {kind} are {listing(known)}" if known else f"there are no {kind}"


def listing(names: Iterable[str], most: int = 12) -> str:
    """Quoted names, as in "`a`, `b` and `c`"."""
    quoted = [f"`{name}`" for name in names]
    if len(quoted) > most:
        quoted[most:] = [f"{len(quoted) - most} more"]
    return " and ".join(filter(None, [", ".join(quoted[:-1]), *quoted[-1:]]))


def plural(count: int, noun: str, nouns: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else nouns or noun + 's'}"


def printable(text: str) -> str:
    """Text with control characters spelt out, so that it cannot steer a terminal."""
    if text.isprintable():
        return text
    return "".join(
        ascii(char)[1:-1] if unicodedata.category(char) in ("Cc", "Cf", "Cs") else char
        for char in text
    )


def display_width(text: str) -> int:
    """The number of terminal columns that the text takes."""
    if text.isascii():
        return len(text)
    return sum(
        0 if unicodedata.combining(char) else 1 + (unicodedata.east_asian_width(char) in "WF")
        for char in text
    )
