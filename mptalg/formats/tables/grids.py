"""A table of any origin as a matrix of texts, of which each different one is stored once."""

from __future__ import annotations

import array
import itertools
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from mptalg.core import limits
from mptalg.core.arrays import Ints
from mptalg.errors import MptError, Source, Span

HEAD = 60
"""How many rows are searched for the header. Titles above it are rarely a tenth of that."""
EMPTY = 0
"""The code of an empty cell."""
_MOST_PADDING = 20_000_000
"""Empty cells (80 MB of them) that may be added to make uneven rows equally long."""


@attrs.frozen(slots=False, eq=False)
class Grid:
    """The rows that are neither empty nor a comment, with stripped cells."""

    name: str
    texts: Sequence[str]
    codes: NDArray[np.int32]
    """For each row and column, an index into `texts`."""
    numbers: Ints
    """The number that the user sees beside each row."""
    source: Source | None = None
    decimal_point: bool = True
    """Whether a point in a number is known not to separate thousands."""
    originals: Sequence[Sequence[Any]] | None = None
    """For a table of Python's, whose first row is always its header: the values of each column."""
    merged: Mapping[int, int] = attrs.field(factory=dict)
    """For each column with cells that span rows, the number of the last row that one covers."""

    @classmethod
    def of(cls, name: str, rows: Iterable[tuple[int, Sequence[str]]], **about: Any) -> Grid:
        """From rows with their numbers."""
        vocabulary = _Vocabulary()
        flat, lengths, numbers = array.array("i"), array.array("q"), array.array("q")
        for number, row in rows:
            codes = list(map(vocabulary.__getitem__, row))
            while codes and codes[-1] == EMPTY:
                codes.pop()
            # A header may start with a column called "#", but a comment has no further cells.
            if len(codes) > 1 or (codes and not vocabulary.texts[codes[0]].startswith("#")):
                flat.fromlist(codes)
                lengths.append(len(codes))
                numbers.append(number)
                if len(numbers) > limits.ROWS.most + HEAD:
                    limits.ROWS.check(len(numbers))
        width = max(lengths, default=0)
        if width * len(lengths) - len(flat) > _MOST_PADDING:
            raise MptError(
                f"{name}, row {numbers[lengths.index(width)]}: "
                f"this row has {width:,} cells, far more than others",
                help="look for stray cells or delimiters",
            )
        matrix = np.full((len(lengths), width), EMPTY, np.int32)
        matrix[np.arange(width) < np.asarray(lengths)[:, None]] = flat
        return cls(name, vocabulary.texts, matrix, np.asarray(numbers), **about)

    def __len__(self) -> int:
        return len(self.codes)

    def cells(self, row: int) -> list[str]:
        """A row without the empty cells at its end."""
        cells = list(map(self.texts.__getitem__, self.codes[row].tolist()))
        while cells and not cells[-1]:
            cells.pop()
        return cells

    @cached_property
    def head(self) -> Sequence[list[str]]:
        return [self.cells(row) for row in range(min(HEAD, len(self)))]

    def error(
        self,
        row: int,
        message: str,
        help: str | None = None,
        column: int | None = None,
        title: str = "",
    ) -> MptError:
        """An error at a row, or at its cell in `column`, which the user knows by `title`."""
        number = int(self.numbers[row])
        place = f"row {number}"
        if column is not None:
            place += f", column `{title}`" if title else f", column {column + 1}"
        if self.source is None:
            return MptError(f"{self.name}, {place}: {message}", help=help)
        lines = self.source.text.split("\n", number)
        start, text = sum(len(line) + 1 for line in lines[: number - 1]), lines[number - 1]
        first, last = 0, len(text)
        if column is not None:
            last = 0
            cells = itertools.chain(self.cells(row), itertools.repeat(""))
            for cell in itertools.islice(cells, column + 1):
                # An empty cell starts after the delimiter that follows the one before it.
                first = max(text.find(cell, last if cell or not last else last + 1), last)
                last = first + len(cell)
        return MptError(f"{place}: {message}", Span(self.source, start + first, start + last), help)


class _Vocabulary(dict[str, int]):
    """A code for each text. Texts that differ only in outer spaces share one."""

    def __init__(self) -> None:
        self.texts = [""]
        self[""] = EMPTY

    def __missing__(self, text: str) -> int:
        if (stripped := text.strip()) != text:
            code = self[stripped]
        else:
            code = len(self.texts)
            self.texts.append(text)
        self[text] = code
        return code
