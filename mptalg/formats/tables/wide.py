"""Deciding on tables with a column for each category or label."""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence

import attrs

from mptalg.core.model import Model
from mptalg.errors import MptError, closest, listing, plural
from mptalg.formats.models.orders import column_orders, has_labels
from mptalg.formats.tables import headers
from mptalg.formats.tables.body import Body
from mptalg.formats.tables.cells import is_number, number
from mptalg.formats.tables.grids import Grid
from mptalg.formats.tables.layouts import Crossed, Wide
from mptalg.formats.tables.matching import Matcher, is_derived, is_descriptive, is_summary, loose
from mptalg.formats.tables.options import Options

_BY_OPTION = "or name the columns of counts with --columns, in the order of the model's categories"
_SHORTEST_STEM = 3
"""Letters that a column's name must have to count as an abbreviation, as `gen` of `generated`."""


def named_header(grid: Grid, matcher: Matcher, options: Options) -> int | None:
    """The first row that names all categories, or else the one that names most."""
    if options.header is False and grid.originals is None:
        return None
    width, best, most = len(matcher.model.cells), None, 1
    for row, cells in enumerate(grid.head if grid.originals is None else grid.head[:1]):
        known = list(filter(matcher.meanings, cells))
        words = sum(not is_number(cell) for cell in known)
        if len(matcher.columns(known)) == width and (words or _heads_numbers(grid, row, options)):
            return row
        if words > most:
            best, most = row, words
    return best


def _heads_numbers(grid: Grid, row: int, options: Options) -> bool:
    """Whether a row with every numeric label is a header. Counts may equal such labels."""
    cells, later = grid.head[row], grid.head[row + 1 :]
    if grid.originals is not None:
        return True
    if not later or any(headers.is_data(above, len(cells)) for above in grid.head[:row]):
        return False
    if options.header or not all(map(is_number, cells)) or any(re.match(r"0\d", x) for x in cells):
        return True
    totals = [sum(number(cell) or 0 for cell in cells) for cells in (cells, *later)]
    # Rows of one table rarely differ in size by a factor of two from all the others.
    if min(totals[1:]) <= 2 * totals[0] <= 4 * max(totals[1:]):
        raise headers.two_first_rows(grid, row)
    return True


def by_option(grid: Grid, model: Model, options: Options) -> Wide:
    if len(options.columns) != len(model.cells):
        raise MptError(
            f"--columns names {plural(len(options.columns), 'column')}, but the model has "
            f"{plural(len(model.cells), 'category', 'categories')}",
            help=f"name one for each of {listing(model.categories)}",
        )
    named = [k for k, cells in enumerate(grid.head[:-1]) if set(options.columns) <= set(cells)]
    if named and options.header:
        body = headers.below(grid, named[0])
    else:
        body = headers.numeric_body(grid, len(model.cells), options)
    columns = [body.find(name) for name in options.columns]
    for k, column in enumerate(columns):
        if column in columns[:k]:
            raise MptError(f"--columns names `{body.title(column)}` twice")
    pairs = zip(model.cells, model.categories, map(body.title, columns))
    pairing = {category: title for (_, label), category, title in pairs if title != label}
    return Wide(body, tuple(columns), pairing)


def by_name(grid: Grid, header: int, matcher: Matcher) -> Wide:
    model, body = matcher.model, headers.below(grid, header)
    if header > 0:
        body = attrs.evolve(body, names=_under_trees(grid.head[header - 1], body.names, model))
    names = body.names
    found = matcher.columns(names)
    for column, name in enumerate(names):
        # R and pandas number a repeated header.
        if (
            (repeat := re.fullmatch(r"(.+?)\.+\d+", name))
            and repeat[1] in names
            and not matcher.meanings(name)
            and len(meant := matcher.meanings(repeat[1])) == 1
            and not is_number(name)
        ):
            found.setdefault(min(meant), []).append(column)
    for j, (first, *others) in found.items():
        if others:
            message = f"`{matcher.spelling(j)}` has a column already (column {first + 1})"
            remedy = f"give each category one column, {_BY_OPTION}"
            raise headers.ambiguity(grid.error(header, message, remedy, others[0]))
    if missing := [j for j in range(len(model.cells)) if j not in found]:
        raise _missing(body, matcher, missing)
    columns = tuple(found[j][0] for j in range(len(model.cells)))
    pairs = zip(model.categories, map(names.__getitem__, columns))
    return Wide(body, columns, {x: name for x, name in pairs if name not in matcher.exact})


def by_prefix(grid: Grid, matcher: Matcher, options: Options) -> Wide | None:
    """Columns such as `y.hit` and `y.miss`, which R makes of a matrix `y`."""
    model = matcher.model
    for header, cells in enumerate(grid.head[:-1] if options.header is not False else ()):
        prefixes = dict.fromkeys(
            x.partition(".")[0] for x in cells if "." in x and not is_number(x)
        )
        if not prefixes:
            continue
        body = headers.below(grid, header)
        found = {}
        for prefix in itertools.filterfalse(is_derived, prefixes):
            rests = [x[len(prefix) + 1 :] if x.startswith(f"{prefix}.") else "" for x in body.names]
            own = matcher.columns(rests)
            if len(own) == len(model.cells) and all(len(x) == 1 for x in own.values()):
                found[prefix] = tuple(own[j][0] for j in range(len(model.cells)))
        if len(found) > 1:
            example = ",".join(map(body.title, next(iter(found.values()))))
            raise headers.ambiguity(
                body.header_error(
                    f"the columns of {listing(found)} could each hold the counts",
                    f"name those of one, as in --columns {example}",
                )
            )
        for prefix, columns in found.items():
            return Wide(
                body, columns, {}, (f"the counts are taken from the columns of `{prefix}`",)
            )
    return None


def _under_trees(above: Sequence[str], names: Sequence[str], model: Model) -> Sequence[str]:
    """A header of two rows, with each tree's name above the first of its categories."""
    if not set(model.layout) <= set(above):
        return names
    combined, tree = [], ""
    for upper, name in itertools.zip_longest(above, names, fillvalue=""):
        tree = upper or tree
        combined.append(f"{tree}.{name}" if name in model.layout.get(tree, ()) else name or upper)
    return combined


def _conditions_in(names: Sequence[str], labels: Sequence[str]) -> list[str]:
    """The suffixes, if there are several, that each label has among these names of columns."""
    keys = dict.fromkeys(map(loose, names))
    first = f"{loose(labels[0])}_"
    suffixes = [name[len(first) :] for name in names if loose(name).startswith(first)]
    levels = [x for x in suffixes if all(loose(f"{label}_{x}") in keys for label in labels)]
    return levels if len(levels) > 1 else []


def _missing(body: Body, matcher: Matcher, missing: Sequence[int]) -> MptError:
    wanted = [matcher.spelling(j) for j in missing]
    spare = [name for name in body.names if len(matcher.meanings(name)) != 1]
    if levels := _conditions_in(spare, wanted):
        return body.header_error(
            f"the categories have a column for each of {listing(levels)}, "
            "but the model has no such conditions",
            f"in a .mpt file, write `model repeated = conditions(M, [{', '.join(levels)}])`, "
            f"where M is your model; {_BY_OPTION}",
        )
    remedy = "name the columns after the categories"
    if shared := next((name for name in spare if matcher.meanings(name)), None):
        remedy = f"several trees have `{shared}`, so name its columns like `{wanted[0]}`"
    elif near := closest(wanted[0], spare):
        remedy = f"is `{near}` meant to be `{wanted[0]}`? Rename it"
    remedy += f", {_BY_OPTION}"
    if len(body.names) < len(matcher.model.cells) or len(missing) == len(matcher.model.cells):
        remedy += "; if a column holds the categories, name it with --category"
    return body.header_error(f"there is no column for {listing(wanted)}", remedy)


def by_position(grid: Grid, matcher: Matcher, options: Options) -> Wide:
    """For a table without names, or a model without labels."""
    model, width = matcher.model, len(matcher.model.cells)
    body = headers.numeric_body(grid, width, options)
    columns = _columns_of_counts(body, width, options)
    names = [body.names[k] for k in columns]
    # A file without labels has a remark, if only an empty one, for each category.
    labelled = has_labels(model) and not model.remarks
    if any(body.names) and labelled and not headers.is_automatic(names or body.names):
        found = matcher.columns(body.names)
        raise _missing(body, matcher, [j for j in range(width) if j not in found] or [0])
    if len(columns) != width:
        raise body.header_error(
            f"{plural(len(columns), 'column')} of counts, "
            f"but the model has {plural(width, 'category', 'categories')}",
            f"give one column for each category, {_BY_OPTION}",
        )
    if any(names):
        _check_comments(body, model, names)
    order, notes = _order(body, model, options)
    column_of = dict(zip(order, columns))
    pairing = {
        f"{category} ({comment})" if comment else category: body.title(column_of[j])
        for j, (category, comment) in enumerate(
            itertools.zip_longest(model.categories, model.remarks)
        )
    }
    return Wide(body, tuple(column_of[j] for j in range(width)), pairing, notes)


def _columns_of_counts(body: Body, width: int, options: Options) -> list[int]:
    taken = set(map(body.find, (*options.id, *options.conditions)))
    columns = [k for k, name in enumerate(body.names) if k not in taken and name not in options.by]
    if len(columns) > width:
        columns = [k for k in columns if any(map(is_number, body.sample(k)))]
    if not any(body.names):
        return columns
    columns = [k for k in columns if not _is_total(body, k, columns)]
    if len(columns) > width:
        return [k for k in columns if not is_descriptive(body.names[k])]
    # With a column of persons and one count too few, the number of columns is right by accident.
    if columns and is_descriptive(body.names[columns[0]]):
        return columns if all(map(is_descriptive, body.names)) else columns[1:]
    return columns


def _is_total(body: Body, column: int, columns: Sequence[int]) -> bool:
    """Whether a column is called a total, and is that of the others."""
    if not is_summary(body.names[column]):
        return False
    parts = [k for k in columns if k != column and not is_descriptive(body.names[k])]
    counts = body.counts([column, *parts])[0]
    return len(parts) > 1 and bool((2 * counts[:, 0] == counts.sum(axis=1)).all())


def _order(body: Body, model: Model, options: Options) -> tuple[Sequence[int], tuple[str, ...]]:
    """The category of each column, and any note on that."""
    orders = column_orders(model)
    if options.order == "sorted":
        note = "the names are sorted as R does in usual locales; in the C locale its order differs"
        return orders.sorted, () if orders.sorted == orders.sorted_in_c else (note,)
    if options.order is None and model.file_order and not orders.agree:
        first, second = (
            ", ".join(model.categories[j] for j in order)
            for order in (
                orders.file,
                orders.sorted if orders.sorted != orders.file else orders.sorted_in_c,
            )
        )
        remedy = f"use --order file for {first}; or --order sorted for MPTinR's {second}"
        if orders.sorted == orders.file:
            remedy = f"use --order file for {first}; in the C locale, MPTinR takes {second}"
        raise headers.ambiguity(
            body.header_error(
                "the table does not name its columns, and the model's file lists the categories "
                "in another order than MPTinR takes them",
                remedy,
            )
        )
    return orders.file, ()


def _check_comments(body: Body, model: Model, names: Sequence[str]) -> None:
    """Refuse a pairing by position that the model file's own comments contradict."""

    def fits(comment: str, name: str) -> bool:
        parts = loose(name).split("_")
        return bool(loose(comment)) and all(
            any(word == x or (len(x) >= _SHORTEST_STEM and word.startswith(x)) for x in parts)
            for word in loose(comment).split("_")
        )

    start = 0
    for labels in model.layout.values() if model.remarks else ():
        own = slice(start, start := start + len(labels))
        if not all(any(fits(x, name) for name in names) for x in model.remarks[own]):
            continue
        for comment, name, label in zip(model.remarks[own], names[own], labels):
            if not fits(comment, name):
                raise body.header_error(
                    f"by position `{name}` would count as {label}, "
                    f"whose comment in the model says `{comment}`",
                    f"put the columns in the order of the model's lines, {_BY_OPTION}",
                )


def crossed(grid: Grid, header: int, matcher: Matcher, options: Options) -> Crossed | None:
    """A row for each tree and a column for each label, if that is what this table has."""
    trees = set(map(loose, matcher.model.layout))
    if len(trees) < 2 or header + 1 == len(grid):
        return None
    body = headers.below(grid, header)
    labels = tuple(k for k, name in enumerate(body.names) if matcher.meanings(name))
    spare = [k for k in range(len(body.names)) if k not in labels]
    named = set(map(body.find, options.conditions))
    tree = tuple(map(body.find, options.tree)) or tuple(
        k
        for k in spare
        if k not in named
        and matcher.has_tree(body.text(0, k))
        and set(map(loose, body.levels(k).values())) == trees
        and (loose(body.names[k]) == "tree" or not all(map(is_number, trees)))
    )
    if len(tree) > 1 and not options.tree:
        message = f"{body.titles(tree)} could each hold the tree"
        raise headers.ambiguity(body.header_error(message, "say which with --tree"))
    if not tree:
        return None
    keys = [k for k in spare if k in named or (k not in tree and not is_derived(body.names[k]))]
    return Crossed(body, tree, labels, tuple(k for k in keys if not body.numbers_rows(k)))
