"""Where the header of a table is, and what it calls the columns."""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence

from mptalg.errors import MptError
from mptalg.formats.tables.body import Body
from mptalg.formats.tables.cells import MISSING, UNCOMPUTED, is_number
from mptalg.formats.tables.grids import Grid
from mptalg.formats.tables.matching import is_descriptive, loose
from mptalg.formats.tables.options import Options
from mptalg.formats.tables.sources import AmbiguityError


def below(grid: Grid, header: int) -> Body:
    """The rows under this one. R's write.table gives the column of row names no header."""
    names, rows = grid.head[header], grid.head[header + 1 :]
    if not rows or any(len(cells) != len(names) + 1 for cells in rows):
        return Body(grid, header + 1, names)
    firsts = [cells[0] for cells in rows]
    numbered = (
        all(map(str.isdecimal, firsts))
        and firsts[0] == "1"
        and all(int(a) < int(b) for a, b in itertools.pairwise(firsts))
    )
    row_names = numbered or not any(map(is_number, firsts))
    return Body(grid, header + 1, ["", *names] if row_names else names)


def headless(grid: Grid, start: int) -> Body:
    return Body(grid, start, [""] * len(grid.head[start]))


def known_header(grid: Grid, options: Options) -> int | None:
    """The header of a table of Python's, or the first row with the columns that options name."""
    if grid.originals is not None:
        return 0
    given = [*options.columns, options.category, options.count, *options.tree, *options.id]
    names = {loose(name) for name in given if name}
    if options.header is False or all(map(str.isdecimal, names)):
        return None
    # The row with most of them, so that a misspelt name is reported as such.
    found = [len(names.intersection(map(loose, cells))) for cells in grid.head]
    return found.index(max(found)) if any(found) else None


def is_data(cells: Sequence[str], width: int) -> bool:
    """Whether this could be a row of `width` counts, even one with gaps."""
    return 2 * sum(is_number(x) or x in MISSING or x == UNCOMPUTED for x in cells) >= width and (
        any(map(is_number, cells)) or all(x in MISSING or x == UNCOMPUTED for x in cells)
    )


def numeric_body(grid: Grid, width: int, options: Options) -> Body:
    """The rows from the first that holds `width` counts, under the row above if it is a header."""
    if (header := known_header(grid, options)) is not None:
        return below(grid, header)
    head = grid.head
    start = next((k for k, cells in enumerate(head) if is_data(cells, width)), None)
    if start is None:
        if not any(map(is_number, head[-1])):
            raise MptError(f"`{grid.name}` has no rows of counts")
        start = len(head) - 1
    if options.header is False:
        return headless(grid, start)
    first = head[start]
    worded = start > 0 and 2 * len(head[start - 1]) > width
    if worded and len(head[start - 1]) + 1 >= len(first):
        return below(grid, start - 1)
    if options.header or (start + 1 < len(head) and _looks_like_names(grid, start)):
        return below(grid, start)
    return below(grid, start - 1) if worded else headless(grid, start)


def _looks_like_names(grid: Grid, row: int) -> bool:
    """Response patterns such as 0010, or the numbers of the columns."""
    cells = grid.head[row]
    if all(map(is_number, cells)) and is_automatic(cells):
        raise two_first_rows(grid, row)
    words = [cell for cell in cells if not is_number(cell)]
    if words and all(map(is_descriptive, words)) and is_automatic(cells):
        return True
    patterns = [cell for cell in cells if is_number(cell) or not is_descriptive(cell)]
    return (
        len(set(map(len, patterns))) == 1
        and all(re.fullmatch("[01]{2,}", cell) for cell in patterns)
        and len(set(patterns)) == len(patterns)
        and any(cell.startswith("0") for cell in patterns)
    )


def two_first_rows(grid: Grid, row: int) -> AmbiguityError:
    return ambiguity(
        grid.error(
            row,
            "this row could number the columns or hold counts",
            "say which with --header or --no-header",
        )
    )


def ambiguity(error: MptError) -> AmbiguityError:
    first = error.diagnostics[0]
    return AmbiguityError(first.message, first.span, first.help)


def is_automatic(cells: Sequence[str]) -> bool:
    """V1, V2, ...: what R, pandas and polars write for a table that has no names."""
    numbers = [re.sub("^([VX_]|column_)", "", x) for x in cells if not is_descriptive(x)]
    return any(numbers == [str(k + first) for k in range(len(numbers))] for first in (0, 1))
