"""Counts from files, DataFrames, mappings and arrays."""

from __future__ import annotations

import os
from typing import Any, Unpack

from mptalg.api import session
from mptalg.api.model import Model, public
from mptalg.core.counts import Data
from mptalg.core.signatures import checks_arguments
from mptalg.errors import MptError, listing, plural
from mptalg.formats.tables.counts import read_counts, saturated_counts
from mptalg.formats.tables.options import Options, TableOptions

_MOST_TITLES = 4
"""Enough to show whether the data sets are persons or experiments."""


@checks_arguments
def read_data(counts: Any, model: Model, **table: Unpack[TableOptions]) -> Data:
    """Counts for this model from a path, DataFrame, mapping or array.

    `table` says how to read a table, and which of its rows to use or to sum.
    """
    return _noted(read_counts(counts, model, **table), counts)


def read_unshown(counts: Any, model: Model, table: TableOptions) -> Data:
    """For a result that does not hold the data, and so cannot show how they were understood."""
    data = read_counts(counts, model, **table)
    for note in data.notes:
        session.note(note, urgent=True)
    return _noted(data, counts)


def read_without_model(counts: Any, table: TableOptions) -> tuple[Model, Data]:
    """The multinomial over the table's columns, and the counts."""
    model, data = saturated_counts(counts, **table)
    session.note(f"the categories are {listing(model.labels)}")
    return public(model), _noted(data, counts)


def summed(data: Data, urgent: bool) -> Data:
    """The sum of all rows, for a job that needs one data set. The user did not ask, so is told."""
    if len(data) > 1:
        titles = data.columns.get("title")
        named = f" ({listing(map(str, titles), _MOST_TITLES)})" if titles else ""
        session.note(
            f"{plural(len(data), 'data set')} are summed{named}; "
            f'--select "dataset = {data.names[0]}" would pick one',
            urgent,
        )
    return data.pooled()


def _noted(data: Data, origin: Any) -> Data:
    if isinstance(origin, str | os.PathLike):
        session.protect(origin)
    for remark in data.remarks():
        session.note(remark)
    return data


def refuse_without_counts(table: TableOptions) -> None:
    """An option that has no effect must not look as if it had one."""
    if Options.of(table) != Options():
        given = (
            name for name, value in table.items() if value or (name, value) == ("header", False)
        )
        raise MptError(
            f"{listing(given)} can apply only to a table of counts",
            help="give one with --data (in Python, `counts`)",
        )
