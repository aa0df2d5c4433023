"""The rows of a grid below its header, by column."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from mptalg.core import limits
from mptalg.core.arrays import Flags, Floats, Ints
from mptalg.errors import MptError, listing, suggestion
from mptalg.formats.tables import cells
from mptalg.formats.tables.grids import EMPTY, Grid
from mptalg.formats.tables.matching import loose

_SAMPLE = 200
"""Cells, spread over a column, that show what kind of thing it holds."""
_LARGEST_KEY = 2**62


@attrs.frozen(eq=False)
class Body:
    grid: Grid
    start: int
    """The grid's first row of data."""
    names: Sequence[str]
    """The header of each column, which is empty if it has none."""

    def __attrs_post_init__(self) -> None:
        if self.start >= len(self.grid):
            raise MptError(f"`{self.grid.name}` has no rows of counts")
        limits.ROWS.check(len(self))

    def __len__(self) -> int:
        return len(self.grid) - self.start

    def title(self, column: int) -> str:
        return self.names[column] or f"column {column + 1}"

    def titles(self, columns: Iterable[int]) -> str:
        return listing(map(self.title, columns))

    def find(self, name: str) -> int:
        """The column that an option names, by its header or else by its number."""
        everything = range(len(self.names))
        found = (
            [k for k in everything if self.title(k) == name]
            or [k for k in everything if loose(name) and loose(self.title(k)) == loose(name)]
            or [k for k in everything if name == str(k + 1)]
        )
        if len(found) > 1:
            raise self.header_error(
                f"several columns are called `{name}`",
                f"name the column by its number, {found[0] + 1} or {found[1] + 1}",
            )
        if not found:
            raise MptError(
                f"`{self.grid.name}` has no column `{name}`",
                help=suggestion(name, map(self.title, everything), "columns"),
            )
        return found[0]

    def codes(self, column: int) -> NDArray[np.int32]:
        if column >= self.grid.codes.shape[1]:
            return np.full(len(self), EMPTY, np.int32)
        return self.grid.codes[self.start :, column]

    def texts(self, column: int, rows: Ints | slice = slice(None)) -> list[str]:
        return list(map(self.grid.texts.__getitem__, self.codes(column)[rows].tolist()))

    def text(self, row: int, column: int) -> str:
        return self.grid.texts[int(self.codes(column)[row])]

    def sample(self, column: int) -> list[str]:
        return self.texts(column, slice(None, None, len(self) // _SAMPLE + 1))

    def levels(self, column: int) -> dict[int, str]:
        """The different texts of a column, by their codes."""
        present = np.flatnonzero(np.bincount(self.codes(column))).tolist()
        return {code: self.grid.texts[code] for code in present}

    def is_numeric(self, column: int) -> bool:
        """Whether most cells are numbers, so that one bad cell does not change the layout."""
        filled = [cell for cell in self.sample(column) if cell not in cells.MISSING]
        numbers = sum(cells.is_number(cell) or cell == cells.UNCOMPUTED for cell in filled)
        return 2 * numbers > len(filled)

    def numbers_rows(self, column: int) -> bool:
        """Whether this is the column of row numbers that R and pandas write."""
        named_so = re.fullmatch(r"|x|row|index|unnamed_0|\d", loose(self.names[column]))
        return bool(named_so) and column == 0 and len(self.levels(column)) == len(self) > 1

    def values(self, column: int, rows: Ints) -> list[Any]:
        """In the types of the input."""
        if self.grid.originals is not None:
            return list(map(self.grid.originals[column].__getitem__, rows.tolist()))
        return cells.typed(self.texts(column, rows), self.grid.decimal_point)

    def counts(self, columns: Sequence[int]) -> tuple[Floats, Flags]:
        """The counts in these columns, with 0 for other cells; and which cells are counts."""
        codes = np.array([self.codes(k) for k in columns]).T
        values, valid = np.zeros(len(self.grid.texts)), np.zeros(len(self.grid.texts), np.bool_)
        for code in np.flatnonzero(np.bincount(codes.ravel())).tolist():
            if (value := cells.count(self.grid.texts[code])) is not None:
                values[code], valid[code] = value, True
        return np.ascontiguousarray(values[codes]), valid[codes]

    def check_counts(self, columns: Sequence[int], valid: Flags, used: Flags) -> None:
        """Refuse the first cell in use that is no count, or that could be two."""
        for row, k in np.argwhere(used & ~valid)[:1].tolist():
            raise self._no_count(row, columns[k], columns)
        for column in columns:
            if (last := self.grid.merged.get(column, 0)) > self.grid.numbers[self.start]:
                row = int(np.searchsorted(self.grid.numbers, last)) - self.start
                raise self.error(
                    row, "this count is merged with the cell above", "unmerge them", column
                )
        marks = [","] if self.grid.decimal_point else [",", "."]
        if any(mark in text for text in self.grid.texts for mark in marks):
            self._check_marks(columns, used, marks)

    def _no_count(self, row: int, column: int, columns: Sequence[int]) -> MptError:
        cell, others = self.text(row, column), [self.text(row, k) for k in columns]
        cause, remedy = cells.why_no_count(cell)
        worded = cell not in cells.MISSING and cell != cells.UNCOMPUTED
        if any(map(cells.is_number, others)) or cell == cells.UNCOMPUTED:
            return self.error(row, cause, remedy, column)
        if worded and row == 0 and len(self) > 1 and any(self.names):
            cause += ": this row under the header seems to hold units or descriptions"
        elif len(columns) > 1:
            cause += ", and this row has no counts at all"
        else:
            return self.error(row, cause, remedy, column)
        return self.error(row, cause, f"remove it, or {self.how_to_skip(row, column)}", column)

    def how_to_skip(self, row: int, column: int) -> str:
        cell = self.text(row, column)
        name = self.names[column] or column + 1
        return f'leave such rows out with --select "{name} != {cell or "NA"}"'

    def _check_marks(self, columns: Sequence[int], used: Flags, marks: Sequence[str]) -> None:
        """1,234 is a decimal only if another count shows that the table writes decimals so."""
        codes = np.array([self.codes(k) for k in columns]).T
        present = {
            code: self.grid.texts[code]
            for code in np.unique(codes[np.nonzero(np.broadcast_to(used, codes.shape))]).tolist()
        }
        for mark in marks:
            doubtful = [code for code, x in present.items() if cells.doubtful_mark(x) == mark]
            if doubtful and not any(cells.shows_decimal_mark(x, mark) for x in present.values()):
                row, k = np.argwhere(used & (codes == doubtful[0]))[0].tolist()
                cell = present[doubtful[0]]
                raise self.error(
                    row,
                    f"`{cell}` could have a decimal mark or a thousands separator",
                    f"write {cell.replace(mark, '')} or {cell}0",
                    columns[k],
                )

    def check_width(self) -> None:
        width = len(self.names)
        for row in np.flatnonzero(self.grid.codes[self.start :, width:].any(axis=1))[:1].tolist():
            length = len(self.grid.cells(self.start + row))
            raise self.grid.error(
                self.start + row,
                f"this row has {length} cells, and others have {width}",
                "look for a stray delimiter or a decimal comma",
                length - 1,
            )

    def check_computed(self, column: int) -> None:
        for code, text in self.levels(column).items():
            if text == cells.UNCOMPUTED:
                row = int(np.argmax(self.codes(column) == code))
                raise self.error(row, *cells.why_no_count(text), column)

    def error(
        self, row: int, message: str, help: str | None, column: int | None = None
    ) -> MptError:
        title = "" if column is None else self.names[column]
        return self.grid.error(self.start + row, message, help, column, title)

    def header_error(self, message: str, help: str | None) -> MptError:
        return self.grid.error(self.start - 1 if any(self.names) else self.start, message, help)


def combined(columns: Iterable[NDArray[np.integer]], rows: int) -> Ints:
    """A key for each row, equal where rows agree in all these columns of codes."""
    keys, size = np.zeros(rows, np.int64), 1
    for codes in columns:
        base = int(codes.max(initial=0)) + 1
        if size * base > _LARGEST_KEY:
            keys, size = np.unique(keys, return_inverse=True)[1], rows
        keys, size = keys * base + codes, size * base
    return keys


def groups(keys: Ints) -> tuple[Ints, Ints]:
    """Each row's group, numbered by first appearance; and each group's first row."""
    _, firsts, members = np.unique(keys, return_index=True, return_inverse=True)
    order = np.argsort(firsts)
    return np.argsort(order)[members], firsts[order]


def how_many(keys: Ints) -> int:
    """The number of different keys."""
    return 1 + int(np.count_nonzero(np.diff(np.sort(keys))))
