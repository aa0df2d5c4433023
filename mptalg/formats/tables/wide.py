"""Tables with a row for each data set and a column for each category."""

from __future__ import annotations

import array
import itertools
import operator
import re
from collections.abc import Sequence

import numpy as np

from mptalg.core import limits
from mptalg.core.arrays import Floats
from mptalg.core.counts import Data
from mptalg.core.model import Model
from mptalg.errors import MptError, closest, listing, plural
from mptalg.formats.models.equations import has_labels
from mptalg.formats.tables.grids import Counts, Grid, Line, is_number
from mptalg.formats.tables.matching import SUMMARY, Matcher, is_descriptive, loose


def named_header(head: Sequence[Line], matcher: Matcher) -> int | None:
    """The first line that names all categories, or else the one that names most."""
    count, best, most = len(matcher.model.cells), None, 0
    for k, line in enumerate(head):
        # Counts may equal numeric labels, so only a full set of them above other lines is a header.
        if not (known := list(filter(matcher.meanings, line.cells))):
            continue
        words = [cell for cell in known if not is_number(cell)]
        named = len(matcher.columns(known))
        if named == count and (
            words or (k + 1 < len(head) and (not k or not _is_data(head[k - 1], count)))
        ):
            return k
        if len(words) > most:
            best, most = k, len(words)
    return best if most > 1 else None


def _is_data(line: Line, count: int) -> bool:
    return 2 * sum(map(is_number, line.cells)) >= count


def read_by_name(grid: Grid, head: Sequence[Line], k: int, matcher: Matcher) -> Data:
    model, header = matcher.model, head[k]
    names = _with_row_names(header.cells, head[k + 1 :])
    if k:
        names = _under_trees(head[k - 1].cells, names, model)
    found = matcher.columns(names)
    for c, name in enumerate(names):
        # R and pandas number a repeated header.
        if (
            (repeat := re.fullmatch(r"(.+?)\.+\d+", name))
            and repeat[1] in names
            and not matcher.meanings(name)
            and len(meant := matcher.meanings(repeat[1])) == 1
            and not is_number(name)
        ):
            found.setdefault(min(meant), []).append(c)
    for j, columns in found.items():
        if len(columns) > 1:
            message = f"`{matcher.spelling(j)}` has a column already (column {columns[0] + 1})"
            raise grid.error(
                header, message, columns[1] + 1, "give each category one column", columns[1]
            )
    if missing := [j for j in range(len(model.cells)) if j not in found]:
        raise _missing(grid, header, matcher, missing)
    columns = [found[j][0] for j in range(len(model.cells))]
    inexact = {
        model.categories[j]: names[c]
        for j, c in enumerate(columns)
        if names[c] not in matcher.exact
    }
    return _read(grid, head[k + 1 :], model, names, columns, inexact)


def _under_trees(above: Sequence[str], names: list[str], model: Model) -> list[str]:
    """A header of two rows, with each tree's name above the first of its categories."""
    if not set(model.layout) <= set(above):
        return names
    combined, tree = [], ""
    for upper, name in itertools.zip_longest(above, names, fillvalue=""):
        tree = upper or tree
        combined.append(f"{tree}.{name}" if name in model.layout.get(tree, ()) else name or upper)
    return combined


def _missing(grid: Grid, header: Line, matcher: Matcher, missing: Sequence[int]) -> MptError:
    wanted = [matcher.spelling(j) for j in missing]
    spare = [name for name in header.cells if len(matcher.meanings(name)) != 1]
    remedy = "columns are matched to categories by name"
    if shared := next((name for name in spare if matcher.meanings(name)), None):
        remedy = f"several trees have `{shared}`, so name its columns like `{wanted[0]}`"
    elif near := closest(wanted[0], spare):
        remedy = f"is `{near}` meant to be `{wanted[0]}`?"
    return grid.error(header, f"there is no column for {listing(wanted)}", help=remedy)


def _with_row_names(header: Sequence[str], body: Sequence[Line]) -> list[str]:
    """R's write.table gives the column of row names no header."""
    longer = bool(body) and all(len(line.cells) == len(header) + 1 for line in body)
    firsts = [line.cells[0] for line in body]
    numbered = (
        all(x.isdecimal() for x in firsts)
        and all(int(a) < int(b) for a, b in itertools.pairwise(firsts))
        and firsts[:1] == ["1"]
    )
    return [""] * (longer and (numbered or not any(map(is_number, firsts)))) + list(header)


def read_by_position(grid: Grid, head: Sequence[Line], matcher: Matcher) -> Data:
    """For a table without names, or a model without labels."""
    model, count = matcher.model, len(matcher.model.cells)
    start = next((k for k, line in enumerate(head) if _is_data(line, count)), len(head) - 1)
    start = (
        1
        if grid.headed
        else start + (start + 1 < len(head) and _is_numeric_header(head[start].cells))
    )
    header = (
        head[start - 1]
        if start and (grid.headed or 2 * len(head[start - 1].cells) > count)
        else None
    )
    body = head[start:]
    if not body or (len(head) == 1 and not any(map(is_number, head[0].cells))):
        raise MptError(f"`{grid.name}` has no rows of counts")
    if header and has_labels(model) and not _is_automatic(header.cells):
        raise _missing(
            grid,
            header,
            matcher,
            [j for j in range(count) if j not in matcher.columns(header.cells)] or [0],
        )
    width = max(len(line.cells) for line in body) if header else len(body[0].cells)
    names = _with_row_names(header.cells, body) if header else [""] * width
    columns = list(range(len(names)))
    if len(columns) > count:
        columns = [
            k
            for k in columns
            if any(k < len(line.cells) and is_number(line.cells[k]) for line in body)
        ]
    if header:
        columns = (
            [k for k in columns if not is_descriptive(names[k])]
            if len(columns) > count
            else columns
        )
        if (
            len(columns) == count
            and is_descriptive(names[columns[0]])
            and not all(map(is_descriptive, names))
        ):
            columns = columns[1:]
    if len(columns) != count:
        raise grid.error(
            header or body[0],
            f"{plural(len(columns), 'column')} of counts, "
            f"but the model has {plural(count, 'category', 'categories')}",
            help="give one column for each category; call a column of persons `id`, in a header",
        )
    if header:
        _check_remarks(grid, header, model, [names[k] for k in columns])
    labels = [label for _, label in model.cells]
    if sorted(labels) == sorted(str(j + 1) for j in range(count)):
        # Numbered categories say themselves which column is theirs, in whatever order they come.
        columns = [columns[int(label) - 1] for label in labels]
    remarks = [f" ({text})" * bool(text) for text in model.remarks or [""] * count]
    pairing = {
        x + remark: names[k] or f"column {k + 1}"
        for x, remark, k in zip(model.categories, remarks, columns)
    }
    return _read(grid, body, model, names, columns, pairing)


def _is_numeric_header(cells: Sequence[str]) -> bool:
    """Response patterns such as 0010, or the numbers of the columns."""
    patterns = len(set(map(len, cells))) == 1 and all(
        re.fullmatch("[01]{2,}", cell) for cell in cells
    )
    return (
        patterns and len(set(cells)) == len(cells) and any(cell[0] == "0" for cell in cells)
    ) or (len(cells) > 3 and _is_automatic(cells))


def _is_automatic(cells: Sequence[str]) -> bool:
    """V1, V2, ...: what R and pandas write for a table that has no names."""
    numbers = [re.sub("^[VX]", "", cell) for cell in cells if not is_descriptive(cell)]
    return any(numbers == [str(k + first) for k in range(len(numbers))] for first in (0, 1))


def _check_remarks(grid: Grid, header: Line, model: Model, names: Sequence[str]) -> None:
    """Refuse a pairing by position that the model file's own comments contradict."""

    def fits(remark: str, name: str) -> bool:
        parts = loose(name).split("_")
        return bool(loose(remark)) and all(
            any(word == part or (len(part) > 2 and word.startswith(part)) for part in parts)
            for word in loose(remark).split("_")
        )

    start = 0
    for labels in model.layout.values() if model.remarks else ():
        own = slice(start, start := start + len(labels))
        if not all(x and any(fits(x, name) for name in names) for x in model.remarks[own]):
            continue
        for remark, name, label in zip(model.remarks[own], names[own], labels):
            if not fits(remark, name):
                raise grid.error(
                    header,
                    f"by position `{name}` would count as {label}, "
                    f"whose comment in the model says `{remark}`",
                    help="put the columns in the order of the model's lines, "
                    "or name them t1c1, t1c2, ...",
                    cell=header.cells.index(name),
                )


def _without_totals(
    grid: Grid, last: Line, table: Floats, others: Sequence[Sequence[str]]
) -> tuple[Floats, list[str]]:
    """Summary rows would count every person twice."""
    words = {
        x for column in others for x in set(column) if not x.isdecimal() and SUMMARY.match(loose(x))
    }
    labelled = (
        [k for k in range(len(table)) if any(column[k] in words for column in others)]
        if words
        else []
    )
    sums = np.vstack([0 * table[:1], table.cumsum(axis=0)]) if len(labelled) > 0 else table
    for k in labelled[:100]:
        if 1 < k < len(table) - 1 and (sums[: k - 1] == sums[k] - table[k]).all(axis=1).any():
            raise MptError(
                f"`{grid.name}`: data set {k + 1} is a subtotal of the rows above it",
                help="remove the summary rows",
            )
    named = len(table) - 1 in labelled
    if (
        len(table) > 2 - named
        and table[-1].any()
        and np.allclose(table[:-1].sum(axis=0), table[-1], 1e-12)
    ):
        if named or (others and not others[0][-1] and others[0][0]):
            return table[:-1], [f"row {last.number} holds the totals and is left out"]
        return table, [
            f"row {last.number} equals the sum of those above it; remove it if it is no data set"
        ]
    if named and len(labelled) == 1 < len(table):
        raise grid.error(last, "this looks like a summary row, not a data set", help="remove it")
    return table, []


def _read(
    grid: Grid,
    head: Sequence[Line],
    model: Model,
    names: Sequence[str],
    columns: Sequence[int],
    pairing: dict[str, str],
) -> Data:
    counts, values = Counts(grid.decimal_point), array.array("d")
    others: dict[int, list[str]] = {k: [] for k in sorted(set(range(len(names))) - set(columns))}
    pick, line = operator.itemgetter(*columns, columns[0]), None
    for line in itertools.chain(head, grid.lines):
        cells = line.cells
        if len(cells) > len(names):
            raise grid.error(
                line,
                f"this row has {len(cells)} cells, and others have {len(names)}",
                len(cells),
                "look for a stray delimiter or a decimal comma",
                len(cells) - 1,
            )
        try:
            values.extend(map(counts.__getitem__, pick(cells)[:-1]))
        except (ValueError, IndexError):
            for k in sorted(columns):
                counts.at(grid, line, k, f"`{names[k]}`" if names[k] else str(k + 1))
        for k, column in others.items():
            column.append(cells[k] if k < len(cells) else "")
    if line is None:
        raise MptError(f"`{grid.name}` has no rows of counts")
    counts.check_marks(grid)
    table, notes = _without_totals(
        grid, line, np.frombuffer(values).reshape(-1, len(columns)), [*others.values()]
    )
    limits.ROWS.check(len(table))
    kept: dict[str, Sequence[str]] = {}
    for k, column in others.items():
        name = names[k] if names[k] and names[k] not in kept else f"column {k + 1}"
        kept.update({name: column[: len(table)]} if any(column) else {})
    return Data(model.categories, table, range(1, len(table) + 1), kept, pairing, tuple(notes))
