"""Tables in CSV, TSV and plain text."""

from __future__ import annotations

import csv
import io
import itertools
from collections import Counter
from collections.abc import Iterator

from mptalg.errors import MptError, Source
from mptalg.formats.tables.grids import Grid

_SAMPLE_ROWS = 200
"""Rows that show the delimiter: enough to outvote any titles and comments."""
_SAMPLE_CHARACTERS = 200_000
"""Room for those rows at 1,000 characters each."""


def text_grid(source: Source) -> Grid:
    delimiter = _delimiter(Source(source.name, source.text[:_SAMPLE_CHARACTERS]))
    return Grid.of(
        source.name, _rows(source, delimiter), source=source, decimal_point=delimiter == ","
    )


def _rows(source: Source, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    lines: Iterator[str] = io.StringIO(source.text)
    if delimiter == " ":
        lines = (" ".join(line.split("#")[0].split()) for line in lines)
    reader, number = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 1
    try:
        for row in reader:
            if reader.line_num > number and any(_holds_rows(x, row, delimiter) for x in row):
                raise csv.Error("a quoted cell runs on over the next rows")
            yield number, row
            number = reader.line_num + 1
    except csv.Error as error:
        raise MptError(
            f"{source.name}, row {number}: {error}", help="look for a quote that is not closed"
        ) from None


def _holds_rows(cell: str, row: list[str], delimiter: str) -> bool:
    """Whether a cell of several lines has swallowed something as wide as a row."""
    later = cell.partition("\n")[2] if delimiter != " " else cell
    return later.count(delimiter) >= max(len(row) - 1, 1)


def _delimiter(sample: Source) -> str:
    def regularity(delimiter: str) -> int:
        widths = Counter[int]()
        try:
            for _, row in itertools.islice(_rows(sample, delimiter), _SAMPLE_ROWS):
                while row and not row[-1].strip():
                    row.pop()
                if len(row) > 1 or (row and not row[0].startswith("#")):
                    widths[len(row)] += 1
        except MptError:
            # If this is the delimiter, reading with it will report the place.
            pass
        if delimiter in "\t;" and 2 * widths[1] < widths.total():
            # Nothing else explains these in most rows, however uneven the rows are.
            return _SAMPLE_ROWS + 1
        if delimiter == " ":
            return max((count for width, count in widths.items() if width > 1), default=0)
        return widths.total() - widths[1]

    candidates = [x for x in "\t;,|" if x in sample.text]
    if not candidates:
        return " "
    if len(candidates) == 1 and " " not in sample.text:
        return candidates[0]
    return max([*candidates, " "], key=regularity)
