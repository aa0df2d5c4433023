"""Tables of Python's: data frames, mappings and lists of records."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from mptalg.core import limits
from mptalg.errors import MptError
from mptalg.formats.tables.cells import cell_text
from mptalg.formats.tables.grids import Grid

Columns: TypeAlias = list[tuple[str, list[Any]]]


def object_grid(table: Any) -> Grid | None:
    """None for an array: something whose columns have no names."""
    columns = _columns(table)
    return None if columns is None else columns_grid("the data", columns)


def columns_grid(name: str, columns: Columns) -> Grid:
    limits.ROWS.check(max((len(values) for _, values in columns), default=0))
    if len({len(values) for _, values in columns}) > 1:
        raise MptError("the columns of the data differ in length")
    rows = itertools.chain(
        [[title for title, _ in columns]], zip(*(map(cell_text, values) for _, values in columns))
    )
    # Unlike an empty line of a file, a row of missing values is a data set that is wrong.
    marked = (row if any(row) else ["NA"] * len(row) for row in rows)
    return Grid.of(name, enumerate(marked), originals=[values for _, values in columns])


def _columns(table: Any) -> Columns | None:
    if hasattr(table, "columns") and hasattr(table, "reset_index"):
        return _pandas_columns(table)
    if (named := _by_name(table)) is not None:
        return [column for key, value in named.items() for column in _flattened(key, value)]
    if not isinstance(table, Sequence):
        return None
    records = [_by_name(row) for row in table]
    labelled = [record for record in records if record is not None]
    if not labelled:
        return None
    if len(labelled) < len(records):
        raise MptError(
            "some rows of the data name their counts, and others do not",
            help="give all rows in the same way",
        )
    keys = dict.fromkeys(key for record in labelled for key in record)
    return [(_name(key), [_plain(record.get(key)) for record in labelled]) for key in keys]


def _by_name(value: Any) -> Mapping[Any, Any] | None:
    """The fields of a record or the columns of a frame, if they have names."""
    if type(value) in (list, tuple, int, float):
        return None
    if hasattr(value, "items"):
        fields = _unique(value.items())
        unlabelled_series = hasattr(value, "dtype") and list(fields) == list(range(len(fields)))
        return None if unlabelled_series else fields
    if hasattr(value, "_asdict"):
        return _unique(value._asdict().items())
    if hasattr(value, "get_columns"):  # polars
        return _unique((column.name, column.to_list()) for column in value.get_columns())
    if hasattr(value, "column_names"):  # Arrow
        return _unique(zip(value.column_names, (x.to_pylist() for x in value.columns)))
    if names := getattr(getattr(value, "dtype", None), "names", None):
        return {name: value[name] for name in names}
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    if hasattr(value, "columns"):
        raise MptError(
            f"mptalg cannot read a {type(value).__name__}",
            help="give a pandas or polars DataFrame, or a mapping from names to columns",
        )
    return None


def _unique(items: Iterable[tuple[Any, Any]]) -> Mapping[Any, Any]:
    found = {}
    for key, value in items:
        if key in found:
            raise MptError(f"the data have `{_name(key)}` twice")
        found[key] = value
    return found


def _pandas_columns(frame: Any) -> Columns:
    def values(series: Any) -> list[Any]:
        return [None if gap else x for x, gap in zip(series.tolist(), series.isna().tolist())]

    columns = [(_name(x), values(frame.iloc[:, k])) for k, x in enumerate(frame.columns)]
    index = frame.index
    if not any(index.names) and index.dtype.kind in "iu":
        return columns
    taken = {name for name, _ in columns}
    levels = [
        (_name(name or ("index" if index.nlevels == 1 else f"level_{k}")), k)
        for k, name in enumerate(index.names)
    ]
    return [(x, values(index.get_level_values(k))) for x, k in levels if x not in taken] + columns


def _flattened(key: Any, value: Any) -> Columns:
    if isinstance(value, Mapping):
        return [x for inner, part in value.items() for x in _flattened((key, inner), part)]
    value = _plain(value)
    several = isinstance(value, Iterable) and not isinstance(value, str)
    return [(_name(key), list(value) if several else [value])]


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value


def _name(key: Any) -> str:
    return ".".join(filter(None, map(_name, key))) if isinstance(key, tuple) else str(key)
