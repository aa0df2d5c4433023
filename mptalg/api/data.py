"""Counts from files, DataFrames, mappings and arrays."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Unpack

from mptalg.algebra import compose
from mptalg.api import session
from mptalg.api.model import Model, public
from mptalg.core.constraints import Relation
from mptalg.core.counts import Data
from mptalg.core.formula import names_in
from mptalg.core.results import Table
from mptalg.core.signatures import checks_arguments
from mptalg.errors import MptError, listing, plural, suggestion
from mptalg.formats.tables.options import Options, TableOptions

_MOST_TITLES = 4
"""Enough to show whether the data sets are persons or experiments."""


@checks_arguments
def read_data(counts: Any, model: Model, **table: Unpack[TableOptions]) -> Data:
    """Counts for this model from a path, DataFrame, mapping or array.

    `table` says how to read a table, and which of its rows to use or to sum. With `conditions`,
    the categories are those of the model's copies.
    """
    return read_study([model], counts, table)[1]


@checks_arguments
def counts(model: Model, counts: Any, **table: Unpack[TableOptions]) -> Table:
    """The table as it is understood: a row for each data set that `fit` would fit.

    Written as a .csv file, it reads back without any option on its layout.
    """
    data = read_study([model], counts, table, shown=False)[1]
    whole = not (data.counts % 1).any()
    rows = (data.counts.astype(int) if whole else data.counts).tolist()
    return Table(
        [
            {**about, "counts": dict(zip(data.categories, row))}
            for about, row in zip(data.descriptions(), rows)
        ]
    )


def read_study(
    models: Sequence[Model], counts: Any, table: TableOptions, shown: bool = True
) -> tuple[list[Model], Data]:
    """The models with the table's conditions, and the counts in the order of the first.

    `shown` is False for a result that does not hold the data, and so cannot show how they were
    understood.
    """
    # Here, so that a command without data loads no reader of tables.
    from mptalg.formats.tables.conditions import conditioned
    from mptalg.formats.tables.counts import read_counts

    data = read_counts(counts, models[0], **table)
    known = dict.fromkeys(name for model in models for name in model.known_parameters)
    for name in data.shared:
        if name not in known:
            raise MptError(
                f"the model has no parameter `{name}` to share",
                help=suggestion(name, known, "parameters"),
            )
    for note in () if shown else data.notes:
        session.note(note, urgent=True)
    return [public(conditioned(model, data)) for model in models], _noted(data, counts)


def constrained(model: Model, relations: Iterable[Relation], data: Data) -> Model:
    """With these constraints. A name without its condition means the parameter of each."""
    return public(compose.where(model, in_each_condition(model, relations, data)))


def in_each_condition(model: Model, relations: Iterable[Relation], data: Data) -> list[Relation]:
    known = set(model.known_parameters)
    suffixes, everywhere = data.suffixes(), []
    for relation in relations:
        bare = {*names_in(relation.left), *names_in(relation.right)} - known
        namings = ({name: name + suffix for name in bare} for suffix in suffixes)
        fitting = [naming for naming in namings if bare and known.issuperset(naming.values())]
        everywhere += [_renamed(relation, naming) for naming in fitting] or [relation]
    return everywhere


def _renamed(relation: Relation, naming: Mapping[str, str]) -> Relation:
    return relation.renamed(lambda name: naming.get(name, name))._replace(span=relation.span)


def read_without_model(counts: Any, table: TableOptions) -> tuple[Model, Data]:
    """The multinomial over the table's columns, in each condition, and the counts."""
    from mptalg.formats.tables.conditions import conditioned
    from mptalg.formats.tables.counts import saturated_counts

    model, data = saturated_counts(counts, **table)
    session.note(f"the categories are {listing(model.labels)}")
    return public(conditioned(model, data)), _noted(data, counts)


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
