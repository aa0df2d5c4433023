"""Which columns of a table hold the conditions of a model, and its rows under them."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import NamedTuple, Protocol

import attrs
import numpy as np

from mptalg.core.counts import Data
from mptalg.core.model import Model
from mptalg.errors import MptError, listing
from mptalg.formats.tables.cells import is_number
from mptalg.formats.tables.conditions import (
    Split,
    condition_name,
    conditioned,
    own_split,
    placed,
    split,
    spread,
)
from mptalg.formats.tables.grids import Grid
from mptalg.formats.tables.matching import loose
from mptalg.formats.tables.options import Options

_MOST_VALUES = 1000
"""A column with more different values holds persons or measurements."""


class Column(NamedTuple):
    """A column of a table whose layout is not yet decided."""

    name: str
    """As an option would name it."""
    titles: Collection[str]
    """What may be its header, in loose spelling."""
    values: Collection[str]

    def is_called(self, name: str) -> bool:
        return name == self.name or (not name.isdecimal() and loose(name) in self.titles)


class Table(Protocol):
    def rows(self, model: Model, options: Options) -> tuple[Data, Options]:
        """The data sets; and the options, with `conditions` as the data call those columns."""

    def columns(self, model: Model) -> list[Column]: ...


def grid_columns(grid: Grid) -> Iterator[Column]:
    # R gives its row names no header, which moves the other headers to the left.
    heads = [grid.head[0][: grid.codes.shape[1]], *grid.head[1:]] if len(grid) else []
    shifted = len(heads) > 1 and all(len(cells) == len(heads[0]) + 1 for cells in heads[1:])
    if shifted:
        heads[0] = ["", *heads[0]]
    for k, codes in enumerate(grid.codes.T):
        present = np.flatnonzero(np.bincount(codes)).tolist()
        if len(present) <= _MOST_VALUES:
            titles = {loose(cells[k]) for cells in heads if k < len(cells)}
            yield Column(str(k + 1), titles, [grid.texts[code] for code in present])


def read(table: Table, model: Model, options: Options) -> Data:
    """The rows of the table. With conditions, a row for each person within the groups of --by."""
    data, pending = _under_own_conditions(table, model, options)
    model = conditioned(model, data)
    for k, column in enumerate(pending):
        model, data = spread(data, model, column, (*options.by, *pending[k + 1 :]))
    return data


def _under_own_conditions(
    table: Table, model: Model, options: Options, taken: Collection[str] = ()
) -> tuple[Data, tuple[str, ...]]:
    """The counts in the model's categories, and the columns of conditions that it lacks.

    Only a table that does not name those categories itself can have the model's conditions in a
    column. `taken` are columns that an outer call has found.
    """
    try:
        data, titled = table.rows(model, options)
        return data, titled.conditions
    except MptError:
        if (found := _own_conditions(table, model, options, taken)) is None:
            raise
    name, parts = found
    others = tuple(x for x in options.conditions if x != name)
    inner = attrs.evolve(options, conditions=(*others, name))
    data, (*pending, column) = _under_own_conditions(table, parts.base, inner, (*taken, name))
    if name in options.conditions or column not in options.by:
        return placed(data, model, parts, column, (*options.by, *pending)), tuple(pending)
    raise MptError(
        f"`{column}` holds the model's conditions, so --by cannot take it",
        help="use a model without conditions to fit each by itself",
    )


def _own_conditions(
    table: Table, model: Model, options: Options, taken: Collection[str]
) -> tuple[str, Split] | None:
    """The column whose values are in the names of the model's trees."""
    if len(model.trees) < 2:
        return None
    own = own_split(model)
    others = [x for x in (options.category, options.count, *options.columns, *options.tree) if x]
    said: dict[str, Split] = {}
    unsaid: dict[str, Split] = {}
    for column in table.columns(model):
        given = (x for x in options.conditions if column.is_called(x))
        name = next(given, None)
        if (name or column.name) in taken or any(map(column.is_called, others)):
            continue
        parts = split(model, column.values, bare=name is not None)
        # With only some of the conditions, the column's other values are reported as unknown.
        words = (condition_name(x) for x in column.values if not is_number(x))
        if parts is None and own is not None and not own.places.keys().isdisjoint(words):
            parts = own
        if parts is None:
            continue
        if name is not None:
            said[name] = parts
        # Among counts or ids, 1 and 2 turn up by chance.
        elif all(condition_name(x) in parts.places for x in column.values if is_number(x)):
            unsaid[column.name] = parts
    found = said or unsaid
    # A column whose values end the names goes before one whose values start them.
    last = {x: parts for x, parts in found.items() if _ends_names(model, parts)} or found
    if len(last) > 1 and not said:
        raise MptError(
            f"the columns {listing(last)} could each hold the model's conditions",
            help="say which with --conditions",
        )
    return next(reversed(last.items()), None)


def _ends_names(model: Model, parts: Split) -> bool:
    return all(
        model.cells[places[0]][0].casefold().endswith(name.casefold())
        for name, places in parts.places.items()
    )
