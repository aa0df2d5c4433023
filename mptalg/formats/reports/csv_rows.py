"""Rows as CSV."""

from __future__ import annotations

import csv
import io
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from mptalg.core.results import Row, flat
from mptalg.formats.tables.cells import is_number


def _csv_cell(value: Any) -> Any:
    if isinstance(value, str):
        # Spreadsheets run a cell that starts like a formula.
        runs = value.lstrip(" ").startswith(tuple("=+-@\t\r")) and not is_number(value)
        return f"'{value}" if runs else value
    return "" if isinstance(value, float) and math.isnan(value) else value


def csv_lines(
    rows: Iterable[Row], resumed: bool = False, names: Iterable[str] | None = None
) -> Iterator[str]:
    """The columns are `names`, or else those of the first row."""

    def line(cells: Iterable[Any]) -> str:
        csv.writer(text := io.StringIO(), lineterminator="\n").writerow(map(_csv_cell, cells))
        return text.getvalue()

    for cells in map(flat, rows):
        if names is None:
            names = list(cells)
        if not resumed:
            yield line(names)
            resumed = True
        yield line(map(cells.get, names))


def write_csv(rows: Iterable[Row], names: Sequence[str]) -> Iterator[str]:
    return csv_lines(rows, names=names)


def read_csv(text: str) -> list[Row]:
    """With the numbers as numbers again."""
    return [
        {
            key: float(cell) if key != "tree" and is_number(cell or "") else cell or None
            for key, cell in row.items()
            if key
        }
        for row in csv.DictReader(io.StringIO(text))
    ]


def complete_csv(written: bytes) -> tuple[bytes, int]:
    kept = written[: written.rfind(b"\n") + 1]
    return kept, max(kept.count(b"\n") - 1, 0)
