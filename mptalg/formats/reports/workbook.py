"""Rows as an xlsx workbook. Numbers keep all their digits, and text is never a formula."""

from __future__ import annotations

import io
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from mptalg.core.exhibits import Exhibit, Interval, Small, is_missing
from mptalg.core.limits import Limit
from mptalg.core.results import Row, flat
from mptalg.errors import display_width, printable
from mptalg.formats.reports import print_style, studies

_COLUMNS = Limit(16_384, "columns in a sheet")
_CHARACTERS = Limit(32_767, "characters in a cell of a sheet")
_WIDEST = 60
"""A wider column would push the others off the screen."""
_DECIMAL = "0." + "0" * print_style.DECIMALS
_P = f'[<{10**-print_style.DECIMALS}]"< {10**-print_style.DECIMALS}";{_DECIMAL}'


class _Column(NamedTuple):
    title: str
    cells: Sequence[Any]
    style: str = _DECIMAL


def write_workbook(rows: Iterable[Row], names: Sequence[str]) -> bytes:
    """A sheet for each table. Where those leave values out, a last sheet has them all."""
    import openpyxl

    rows, book = list(rows), openpyxl.Workbook(write_only=True)
    if any(map(studies.is_study, rows)):
        for k, exhibit in enumerate(print_style.printed(rows), 1):
            _table(book.create_sheet(f"Table {k}"), exhibit)
    # Under their plain names, so that a table of counts can be read again.
    cells = [flat(row) for row in rows if not studies.is_summary(row)]
    columns = [_Column(name, [row.get(name) for row in cells]) for name in names]
    _fill(book.create_sheet("Values"), columns)
    book.save(content := io.BytesIO())
    return content.getvalue()


def _table(sheet: Any, exhibit: Exhibit) -> None:
    columns = [x for name in exhibit.columns for x in _columns(exhibit, name)]
    if exhibit.footnotes:
        columns.append(_Column("", exhibit.marks))
    _fill(sheet, columns, exhibit.caption)
    notes = [*exhibit.remarks, *(f"{x}: {text}" for x, text in exhibit.footnotes.items())]
    for note in notes:
        sheet.append([_cell(sheet, print_style.sentence(note))])


def _columns(exhibit: Exhibit, name: str) -> Iterator[_Column]:
    title, cells = print_style.title(exhibit, name), exhibit.columns[name]
    if any(isinstance(x, Interval) for x in cells):
        yield _Column(f"{title} low", [x.low if isinstance(x, Interval) else x for x in cells])
        yield _Column(f"{title} high", [x.high if isinstance(x, Interval) else x for x in cells])
    else:
        yield _Column(title, cells, _P if print_style.holds_p(exhibit, name) else _DECIMAL)


def _fill(sheet: Any, columns: Sequence[_Column], caption: str = "") -> None:
    from openpyxl.styles import Alignment, Border, Font, Side
    from openpyxl.utils import get_column_letter

    _COLUMNS.check(len(columns))
    for k, (title, cells, _) in enumerate(columns, 1):
        width = max(map(display_width, [title, *(print_style.cell(x) for x in cells)]))
        sheet.column_dimensions[get_column_letter(k)].width = min(width, _WIDEST) + 2
    if caption:
        sheet.append([_cell(sheet, caption)])
    header = [_cell(sheet, column.title) for column in columns]
    for cell, column in zip(header, columns):
        text = any(isinstance(x, str) and x for x in column.cells)
        cell.font, cell.border = Font(bold=True), Border(top=Side("thin"), bottom=Side("thin"))
        cell.alignment = Alignment(horizontal="left" if text else "right")
    sheet.append(header)
    for values in zip(*(column.cells for column in columns)):
        sheet.append([_cell(sheet, value, column.style) for value, column in zip(values, columns)])


def _cell(sheet: Any, value: Any, style: str = _DECIMAL) -> Any:
    from openpyxl.cell import WriteOnlyCell

    if is_missing(value) or isinstance(value, int):
        return None if is_missing(value) else value
    if isinstance(value, float) and math.isfinite(value):
        cell = WriteOnlyCell(sheet, float(value))
        cell.number_format = "0.00E+00" if isinstance(value, Small) else style
        return cell
    text = printable(print_style.cell(value)).replace("\ufffe", "").replace("\uffff", "")
    _CHARACTERS.check(len(text))
    cell = WriteOnlyCell(sheet, text or None)
    if text:
        # Otherwise a text that starts with = would be stored as a formula.
        cell.data_type, cell.quotePrefix = "s", text.startswith(tuple("=+-@"))
    return cell
