"""From a path or an object to the one grid that holds the counts."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from mptalg.core import limits
from mptalg.errors import MptError, listing, suggestion
from mptalg.formats.files import read_source
from mptalg.formats.reports.rows import read_rows
from mptalg.formats.tables.grids import Grid
from mptalg.formats.tables.objects import object_grid
from mptalg.formats.tables.r_objects import r_grids
from mptalg.formats.tables.text import text_grid
from mptalg.formats.tables.workbooks import workbook_grids

_Decision = TypeVar("_Decision")
_UNREAD = (".xls", ".ods", ".sav")
_SEVERAL: Mapping[str, Callable[[Path], Mapping[str, Grid]]] = {
    ".xlsx": workbook_grids,
    ".xlsm": workbook_grids,
    ".rda": r_grids,
    ".rdata": r_grids,
    ".rds": r_grids,
}
"""Files that can hold several tables. A new kind is a module and a line here."""


def suffix_of(counts: Any) -> str | None:
    """None unless the counts are a path."""
    return Path(counts).suffix.lower() if isinstance(counts, str | os.PathLike) else None


def grids_of(counts: Any, sheet: str | None) -> Mapping[str, Grid] | None:
    """The sheets or R objects by their names, or else the one table. None for an array."""
    suffix = suffix_of(counts)
    if suffix in _UNREAD:
        raise MptError(
            f"mptalg does not read {suffix} files", help="save the table as .xlsx or .csv"
        )
    if suffix is not None and suffix in _SEVERAL:
        grids = _SEVERAL[suffix](Path(counts))
    elif suffix is None or suffix == ".json":
        grid = object_grid(read_rows(counts) if suffix else counts)
        if grid is None and suffix is None:
            return None
        grids = {"": grid} if grid else {}
    else:
        grid = text_grid(read_source(counts, limits.TABLE_SIZE))
        grids = {"": grid} if grid else {}
    origin = "the table" if suffix is None else f"`{counts}`"
    if not grids:
        of_r = _SEVERAL.get(suffix or "") is r_grids
        raise MptError(f"{origin} holds no data frame or matrix" if of_r else f"{origin} is empty")
    if sheet is not None and sheet not in grids:
        raise MptError(
            f"{origin} has no sheet `{sheet}`",
            help=suggestion(sheet, filter(None, grids), "sheets"),
        )
    return grids if sheet is None else {sheet: grids[sheet]}


class AmbiguityError(MptError):
    """A table of counts with two readings."""


def the_sheet(grids: Mapping[str, Grid], decide: Callable[[Grid], _Decision]) -> _Decision:
    """The decision on the one sheet that holds counts."""
    found: dict[str, _Decision | AmbiguityError] = {}
    errors = []
    for title, grid in grids.items():
        try:
            found[title] = decide(grid)
        except AmbiguityError as error:
            found[title] = error
        except MptError as error:
            errors.append(error)
    if len(found) > 1:
        raise MptError(
            f"the file has counts in the sheets or objects {listing(found)}",
            help="pick one with --sheet",
        )
    if not found and len(errors) > 1:
        first = errors[0].diagnostics[0]
        others = f"no other table fits either; --sheet picks one of {listing(grids)}"
        raise MptError(first.message, first.span, "; ".join(filter(None, [first.help, others])))
    decision = next(iter(found.values())) if found else errors[0]
    if isinstance(decision, MptError):
        raise decision
    return decision
