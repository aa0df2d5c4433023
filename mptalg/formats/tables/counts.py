"""Counts from files, DataFrames, mappings and arrays, in a model's category order."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, Unpack

import attrs

from mptalg.algebra.canonical import parameter_name
from mptalg.core import limits
from mptalg.core.counts import Data
from mptalg.core.model import Model, single
from mptalg.core.tree import Fork, Leaf, Node
from mptalg.errors import MptError, Source, listing
from mptalg.formats.files import read_source
from mptalg.formats.models.orders import column_orders
from mptalg.formats.projects import is_project, read_project
from mptalg.formats.tables import designs, long, mdt, reading, unmodelled, wide
from mptalg.formats.tables.cells import cell_text, is_number
from mptalg.formats.tables.conditions import conditioned
from mptalg.formats.tables.designs import Column, grid_columns
from mptalg.formats.tables.grids import Grid
from mptalg.formats.tables.layouts import Layout
from mptalg.formats.tables.matching import Matcher, loose
from mptalg.formats.tables.options import Options, TableOptions
from mptalg.formats.tables.selection import Condition, data_meeting
from mptalg.formats.tables.sources import grids_of, suffix_of, the_sheet


def read_counts(counts: Any, model: Model, **options: Unpack[TableOptions]) -> Data:
    """Counts from a path, DataFrame, mapping or array, for the model that `conditioned` gives."""
    checked = Options.of(options)
    counts = list(counts) if isinstance(counts, Iterator) else counts
    if isinstance(counts, Data):
        return _read(_Ready(counts), model, checked)
    if (blocks := _blocks_in(counts)) is not None:
        return _read(_Blocks(blocks), model, checked)
    if (grids := grids_of(counts, checked.sheet)) is not None:
        return _read(_Sheets(grids), model, checked)
    return _read(_Ready(_with_note_on_fractions(Data.of(model, counts))), model, checked)


def _blocks_in(counts: Any) -> Source | None:
    """The data sets of multiTree, from an .mdt file or a project."""
    if suffix_of(counts) is not None and is_project(counts):
        if not (data := read_project(counts).data).text.strip():
            raise MptError(f"the project `{counts}` holds no data")
        return data
    return read_source(counts, limits.TABLE_SIZE) if suffix_of(counts) == ".mdt" else None


class _Sheets(NamedTuple):
    grids: Mapping[str, Grid]

    def rows(self, model: Model, options: Options) -> tuple[Data, Options]:
        matcher = Matcher(model)
        return _rows(the_sheet(self.grids, lambda x: decide(x, matcher, options)), matcher, options)

    def columns(self, model: Model) -> list[Column]:
        return [column for grid in self.grids.values() for column in grid_columns(grid)]


class _Blocks(NamedTuple):
    source: Source

    def rows(self, model: Model, options: Options) -> tuple[Data, Options]:
        _refuse_layout_options(options, "an .mdt file")
        matcher = Matcher(model)
        data, titled = _rows(mdt.mdt_layout(self.source, matcher), matcher, options)
        columns = {name: values for name, values in data.columns.items() if name != mdt.BLOCK}
        return attrs.evolve(data, columns=columns), titled

    def columns(self, model: Model) -> list[Column]:
        body = mdt.mdt_layout(self.source, Matcher(model)).body
        return [Column(mdt.TITLE, {mdt.TITLE}, list(body.levels(body.find(mdt.TITLE)).values()))]


class _Ready(NamedTuple):
    """Counts that need no layout."""

    data: Data

    def rows(self, model: Model, options: Options) -> tuple[Data, Options]:
        model = conditioned(model, self.data)
        done = [factor.column for factor in self.data.factors]
        pending = tuple(name for name in options.conditions if name not in done)
        if pending and self.data.summands:
            raise MptError("conditions need the rows, but these data are summed already")
        data = _without_layout(_reordered(self.data, model), model, options)
        return data, attrs.evolve(options, conditions=pending)

    def columns(self, model: Model) -> list[Column]:
        texts = {name: set(map(cell_text, values)) for name, values in self.data.columns.items()}
        return [Column(name, {loose(name)}, values) for name, values in texts.items()]


def _read(table: designs.Table, model: Model, options: Options) -> Data:
    data = designs.read(table, model, options)
    had_factors = isinstance(table, _Ready) and len(table.data.factors) == len(data.factors)
    return _summed(data, options, new_conditions=bool(data.factors) and not had_factors)


def _rows(layout: Layout, matcher: Matcher, options: Options) -> tuple[Data, Options]:
    body = layout.body
    titles = tuple(body.title(body.find(name)) for name in options.conditions)
    data = _with_note_on_fractions(reading.read(layout, matcher, options))
    return data, attrs.evolve(options, conditions=titles)


def saturated_counts(counts: Any, **options: Unpack[TableOptions]) -> tuple[Model, Data]:
    """For counts that come without a model: the multinomial over their columns, and the counts."""
    checked = Options.of(options)
    counts = list(counts) if isinstance(counts, Iterator) else counts
    if _blocks_in(counts) is not None:
        raise MptError(
            "an .mdt file does not say which categories form a tree",
            help="give a model to start from",
        )
    grids = None if isinstance(counts, Data) else grids_of(counts, checked.sheet)
    if grids is None:
        model = _multinomial(unmodelled.array_labels(counts))
        if isinstance(counts, Data):
            counts = attrs.evolve(counts, categories=model.categories)
        return model, read_counts(counts, model, **options)

    def with_model(grid: Grid) -> tuple[Model, Layout]:
        if (labels := unmodelled.listed_labels(grid, checked)) is not None:
            model = _multinomial(labels)
            return model, decide(grid, Matcher(model), checked)
        labels, layout = unmodelled.wide_layout(grid, checked)
        return _multinomial(labels), layout

    model, layout = the_sheet(grids, with_model)
    data, titled = _rows(layout, Matcher(model), checked)
    return model, _read(_Ready(data), model, _only_summing(titled))


def _only_summing(options: Options) -> Options:
    return Options(
        pool=options.pool,
        by=options.by,
        conditions=options.conditions,
        share=options.share,
        unit=options.unit,
    )


def decide(grid: Grid, matcher: Matcher, options: Options) -> Layout:
    """What each column holds. A table with two readings is refused."""
    if options.columns:
        return wide.by_option(grid, matcher.model, options)
    if options.category or options.count:
        if layout := long.decide(grid, matcher, options):
            return layout
        raise MptError(
            f"`{grid.name}` has no column of the model's categories",
            help="name it with --category",
        )
    header = wide.named_header(grid, matcher, options)
    if header is None and (prefixed := wide.by_prefix(grid, matcher, options)):
        return prefixed
    if header is None:
        return long.decide(grid, matcher, options) or wide.by_position(grid, matcher, options)
    if crossed := wide.crossed(grid, header, matcher, options):
        return crossed
    complete = len(matcher.columns(grid.head[header])) == len(matcher.model.cells)
    # Rows of trials can name every category too, but then no numbers stand below the names.
    above_counts = all(
        any(is_number(x) for x, name in zip(cells, grid.head[header]) if matcher.meanings(name))
        for cells in grid.head[header + 1 : header + 2]
    )
    listed = None if complete and above_counts else long.decide(grid, matcher, options)
    return listed or wide.by_name(grid, header, matcher)


def _multinomial(labels: list[str]) -> Model:
    if len(labels) < 2 or len(set(labels)) < len(labels):
        raise MptError(
            f"the data need two or more different categories, but have {listing(labels) or 'none'}"
        )
    limits.PARAMETERS.check(len(labels) - 1)
    names = (name for s in range(2 * len(labels)) if (name := parameter_name(s)) not in labels)
    nodes: list[Node] = [node for label in labels[:-1] for node in (Fork(next(names)), Leaf(label))]
    return single([*nodes, Leaf(labels[-1])])


def _reordered(data: Data, model: Model) -> Data:
    if sorted(data.categories) != sorted(model.categories):
        raise MptError(
            f"these data were read for a model with other categories than `{model.name}`"
        )
    return data.taken(model, [data.categories.index(x) for x in model.categories])


def _without_layout(data: Data, model: Model, options: Options) -> Data:
    """Apply the options to counts that are in the model's order already."""
    _refuse_layout_options(options, "an array, or data that are read already")
    if options.order:
        orders = column_orders(model)
        order = orders.sorted if options.order == "sorted" else orders.file
        if order != tuple(range(len(order))):
            raise MptError(
                "an array always follows `model.categories`, and `order` is for tables",
                help="give the counts as a file or a DataFrame without names",
            )
    data = data.identified_by(options.id)
    return data_meeting(data, [Condition.of(text) for text in options.select])


def _refuse_layout_options(options: Options, kind: str) -> None:
    for name in "sheet", "columns", "category", "count", "tree":
        if getattr(options, name):
            raise MptError(f"the option `{name}` does not apply to {kind}", help="leave it out")


def _with_note_on_fractions(data: Data) -> Data:
    if not (data.counts % 1).any():
        return data
    if data.counts.max() <= 1:
        return data.noted("these look like proportions, but are taken for counts")
    return data.noted("some counts are not whole numbers; look for rows of means")


def _summed(data: Data, options: Options, new_conditions: bool) -> Data:
    """Conditions are compared on the sum of the persons, unless --by says otherwise."""
    data = attrs.evolve(data, unit=options.unit or data.unit, shared=options.share or data.shared)
    data = data.by(*options.by) if options.by else data
    return data.pooled() if options.pool or (new_conditions and not options.by) else data
