"""Counts from files, DataFrames, mappings and arrays, in a model's category order."""

from __future__ import annotations

import itertools
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

import attrs

from mptalg.algebra.canonical import parameter_name
from mptalg.core import limits
from mptalg.core.counts import Data
from mptalg.core.model import Model, single
from mptalg.core.tree import Fork, Leaf, Node
from mptalg.errors import MptError, listing, suggestion
from mptalg.formats.files import read_source
from mptalg.formats.reports.rows import read_rows
from mptalg.formats.tables import long, mdt, wide
from mptalg.formats.tables.grids import Grid, cell_text, file_grids, is_number, lines_from
from mptalg.formats.tables.matching import Matcher, is_derived, is_descriptive
from mptalg.formats.tables.options import Options, TableOptions

_HEAD = 60


def read_counts(counts: Any, model: Model, **options: Unpack[TableOptions]) -> Data:
    """Counts for this model from a path, DataFrame, mapping or array."""
    checked = Options.of(options)
    by, sheet = checked.by, checked.sheet
    if isinstance(counts, Data):
        if sorted(counts.categories) != sorted(model.categories):
            raise MptError(
                f"these data were read for a model with other categories than `{model.name}`"
            )
        data = counts.taken(model, [counts.categories.index(x) for x in model.categories])
    elif isinstance(counts, str | os.PathLike) and Path(counts).suffix.lower() == ".mdt":
        data = mdt.read_mdt(read_source(counts, limits.TABLE_SIZE), Matcher(model))
    elif (grids := _grids(counts, sheet)) is not None:
        data = _from_sheets(grids, lambda grid: _from_grid(grid, Matcher(model), by), counts)
    else:
        data = Data.of(model, counts)
    if not isinstance(counts, Data) and (data.counts % 1).any():
        proportions = data.counts.max() <= 1
        remark = (
            "these look like proportions, but are taken for counts"
            if proportions
            else "some counts are not whole numbers; look for rows of means"
        )
        data = attrs.evolve(data, notes=(*data.notes, remark))
    data = data.by(*by) if by else data
    return data.pooled() if checked.pool else data


def saturated_counts(counts: Any, **options: Unpack[TableOptions]) -> tuple[Model, Data]:
    """For counts that come without a model: the multinomial over their columns, and the counts."""
    labels = column_labels(counts, Options.of(options).sheet)
    if len(labels) < 2 or len(set(labels)) < len(labels):
        raise MptError(
            f"the data need two or more different categories, but have {listing(labels) or 'none'}"
        )
    names = (name for s in range(2 * len(labels)) if (name := parameter_name(s)) not in labels)
    nodes: list[Node] = [node for label in labels[:-1] for node in (Fork(next(names)), Leaf(label))]
    model = single([*nodes, Leaf(labels[-1])])
    return model, read_counts(counts, model, **options)


def column_labels(counts: Any, sheet: str | None = None) -> list[str]:
    """The categories of data that come without a model: the columns of counts."""
    if isinstance(counts, str | os.PathLike) and Path(counts).suffix.lower() == ".mdt":
        raise MptError(
            "an .mdt file does not say which categories form a tree",
            help="give a model to start from",
        )
    grids = _grids(counts, sheet)
    if grids is None:
        first = next(iter(counts), ()) if isinstance(counts, Iterable) else ()
        return [str(j + 1) for j in range(len(first if isinstance(first, Iterable) else counts))]  # type: ignore[arg-type]

    def labels(grid: Grid) -> list[str]:
        head = list(itertools.islice(grid.lines, _HEAD))
        start = (
            1
            if grid.headed
            else next(
                (k for k, line in enumerate(head) if sum(map(is_number, line.cells)) > 1), len(head)
            )
        )
        if start >= len(head):
            raise MptError(
                f"`{grid.name}` has no row of counts", help="give a column for each category"
            )
        numeric = [k for k, cell in enumerate(head[start].cells) if is_number(cell)]
        if not start or len(header := head[start - 1].cells) <= max(numeric, default=0):
            return [str(j + 1) for j in range(len(numeric))]
        return [
            header[k] for k in numeric if not (is_descriptive(header[k]) or is_derived(header[k]))
        ]

    found: list[str] = _from_sheets(grids, labels, counts)
    return found


def _grids(counts: Any, sheet: str | None) -> Mapping[str, Callable[[], Grid]] | None:
    if isinstance(counts, str | os.PathLike) and Path(counts).suffix.lower() == ".json":
        counts = read_rows(counts)
    if isinstance(counts, str | os.PathLike):
        grids = file_grids(counts)
        if sheet is not None and sheet not in grids:
            raise MptError(
                f"`{counts}` has no sheet `{sheet}`",
                help=suggestion(sheet, filter(None, grids), "sheets"),
            )
        return grids if sheet is None else {sheet: grids[sheet]}
    columns = _columns(counts)
    if columns is None:
        return None
    limits.ROWS.check(max((len(values) for _, values in columns), default=0))
    if len({len(values) for _, values in columns}) > 1:
        raise MptError("the columns of the data differ in length")
    rows = itertools.chain(
        [[name for name, _ in columns]], zip(*(map(cell_text, values) for _, values in columns))
    )
    # Unlike an empty line of a file, a row of missing values is a data set that is wrong.
    marked = (row if any(row) else ["NA"] * len(row) for row in rows)
    return {"": lambda: Grid("the data", lines_from(enumerate(marked)), headed=True)}


def _columns(counts: Any) -> list[tuple[str, Sequence[Any]]] | None:
    if hasattr(counts, "columns") and hasattr(counts, "reset_index"):
        frame = (
            counts.reset_index()
            if any(counts.index.names) or counts.index.dtype.kind not in "iu"
            else counts
        )
        names = (
            ".".join(filter(None, map(str, x))) if isinstance(x, tuple) else str(x)
            for x in frame.columns
        )
        return [(name, frame.iloc[:, k].tolist()) for k, name in enumerate(names)]
    if isinstance(counts, Sequence) and counts and all(isinstance(row, Mapping) for row in counts):
        counts = {
            key: [row.get(key) for row in counts]
            for key in dict.fromkeys(key for row in counts for key in row)
        }
    if not hasattr(counts, "items"):
        return None
    columns: list[tuple[str, Sequence[Any]]] = []
    for key, value in counts.items():
        name = ".".join(map(str, key)) if isinstance(key, tuple) else str(key)
        if isinstance(value, Mapping):
            columns += [(f"{name}.{label}", values) for label, values in _columns(value) or ()]
        else:
            value = value.tolist() if hasattr(value, "tolist") else value
            columns.append(
                (
                    name,
                    list(value)
                    if isinstance(value, Iterable) and not isinstance(value, str)
                    else [value],
                )
            )
    return columns


def _from_sheets(
    grids: Mapping[str, Callable[[], Grid]], read: Callable[[Grid], Any], origin: Any
) -> Any:
    """The one sheet that holds counts for this model."""
    found, errors = {}, []
    for title, grid in grids.items():
        try:
            found[title] = read(grid())
        except MptError as error:
            # A sheet with a bad cell is a sheet of counts, and must not be passed over.
            if ", column " in error.diagnostics[0].message:
                raise
            errors.append(error)
    if len(found) > 1:
        raise MptError(
            f"`{origin}` has counts in the sheets {listing(found)}", help="pick one with --sheet"
        )
    if not found:
        raise errors[0] if errors else MptError(f"`{origin}` is empty")
    return next(iter(found.values()))


def _from_grid(grid: Grid, matcher: Matcher, by: Sequence[str]) -> Data:
    head = list(itertools.islice(grid.lines, _HEAD))
    if not head:
        raise MptError(f"`{grid.name}` is empty")
    header = wide.named_header(head[:2] if grid.headed else head, matcher)
    complete = header is not None and len(matcher.columns(head[header].cells)) == len(
        matcher.model.cells
    )
    if header is not None and (crossed := long.read_crossed(grid, head, header, matcher)):
        return crossed
    if not complete and (layout := long.label_columns(head, matcher)):
        return long.LongTable(grid, head, 1 if grid.headed else layout[0], layout[1], matcher).read(
            by
        )
    if header is not None:
        return wide.read_by_name(grid, head, header, matcher)
    return wide.read_by_position(grid, head, matcher)
