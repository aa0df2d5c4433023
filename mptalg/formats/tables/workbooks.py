"""Tables in xlsx workbooks."""

from __future__ import annotations

import io
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from mptalg.core import limits
from mptalg.errors import MptError
from mptalg.formats.files import accessing
from mptalg.formats.tables.cells import UNCOMPUTED, cell_text
from mptalg.formats.tables.grids import Grid

_FORMULA_OR_MERGE = re.compile(rb"<(\w+:)?(f|mergeCell)[\s>/]")


def workbook_grids(path: Path) -> dict[str, Grid]:
    """Each sheet that is not empty, by title."""
    import openpyxl

    with accessing(path, "read"), path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            grids = {x.title: _grid(x, f"{path}, sheet `{x.title}`") for x in book.worksheets}
        except MptError:
            raise
        except Exception as error:  # openpyxl passes on whatever zipfile and its XML parser raise.
            raise MptError(f"`{path}` is not a readable xlsx workbook ({error})") from None
    return {title: grid for title, grid in grids.items() if len(grid)}


def _grid(sheet: Any, name: str) -> Grid:
    from openpyxl.utils.cell import coordinate_to_tuple, range_boundaries

    # Some programs record the wrong extent, which would silently cut off rows.
    sheet.reset_dimensions()
    rows = {
        number: cells
        for number, row in enumerate(sheet.iter_rows(values_only=True), 1)
        if any(cells := list(map(cell_text, row)))
    }

    def put(number: int, column: int, text: str) -> None:
        cells = rows.setdefault(number, [])
        cells += [""] * (column - len(cells))
        cells[column - 1] = text

    merged: dict[int, int] = {}
    for element in _formulas_and_merges(sheet):
        if "ref" not in element.attrib:
            number, column = coordinate_to_tuple(element.attrib["r"])
            put(number, column, UNCOMPUTED)
            continue
        left, top, _, bottom = range_boundaries(element.attrib["ref"])
        if len(rows.get(top, ())) >= left:
            for number in filter(rows.__contains__, range(top + 1, bottom + 1)):
                put(number, left, rows[top][left - 1])
                merged[left - 1] = max(number, merged.get(left - 1, 0))
    return Grid.of(name, sorted(rows.items()), decimal_point=False, merged=merged)


def _formulas_and_merges(sheet: Any) -> Iterator[ElementTree.Element]:
    """Merged ranges, and cells with a formula but no value.

    openpyxl's streaming reader reports neither, and its other one builds every empty cell.
    """
    with sheet._get_source() as part:
        xml = part.read(limits.TABLE_SIZE.most + 1)
    limits.TABLE_SIZE.check(len(xml))
    if not _FORMULA_OR_MERGE.search(xml):
        return
    for _, element in ElementTree.iterparse(io.BytesIO(xml)):
        tag = element.tag.rpartition("}")[2]
        if tag == "mergeCell":
            yield element
        elif tag == "c" and element.find("{*}f") is not None:
            value = element.findtext("{*}v")
            # An empty text is a value.
            if value is None or (not value and element.get("t") != "str"):
                yield element
        elif tag == "row":
            element.clear()
