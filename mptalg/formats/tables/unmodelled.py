"""The categories of counts that come without a model."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from mptalg.core.counts import Data
from mptalg.errors import MptError
from mptalg.formats.tables import headers
from mptalg.formats.tables.body import Body
from mptalg.formats.tables.cells import MISSING, is_number
from mptalg.formats.tables.grids import Grid
from mptalg.formats.tables.layouts import Wide
from mptalg.formats.tables.long import CATEGORY
from mptalg.formats.tables.matching import is_descriptive, is_measure, is_summary, loose
from mptalg.formats.tables.options import Options
from mptalg.formats.tables.selection import DATASET, Condition, rows_meeting

_NEVER_A_CATEGORY = re.compile(
    r"|(\w+_)?(id|nr)|[ps]id|vpn?|subj|sbj|ppt|participant|respondent|proband|data_?set|unnamed_\d+"
    r"|(subj(ect)?|participant|person|vp)_?(id|no|nr|num(ber)?|code)|index"
)
_EITHER = re.compile(
    r"subject|person|group|grp|gruppe|(exp_?)?cond(ition)?|session|block|trial|age|sex|gender"
    r"|rt|iq|percent(age)?|pct|totals?|sum|summe|gesamt|mean"
)
"""Names that usually describe a row, but that a response could have too."""
_TELLING_ROWS = 3
"""In fewer rows, counts can run 1, 2, ... or equal the sum of the others by chance."""
_FEWEST_CATEGORIES = 2


def array_labels(counts: Any) -> list[str]:
    if isinstance(counts, Data):
        labels = [category.partition(".")[2] for category in counts.categories]
        return labels if len(set(labels)) == len(labels) else list(counts.categories)
    if not isinstance(counts, Iterable):
        raise MptError("counts must be numbers, in rows of equal length")
    rows = list(counts)
    first = list(rows[0]) if rows and isinstance(rows[0], Iterable) else rows
    return _numbered(len(first))


def _numbered(width: int) -> list[str]:
    return [str(j + 1) for j in range(width)]


def listed_labels(grid: Grid, options: Options) -> list[str] | None:
    """The labels in the column of categories, by first appearance, if the table has one."""
    if options.columns or (options.header is False and not options.category):
        return None
    header = headers.known_header(grid, options)
    if header is None:
        titled = (k for k, cells in enumerate(grid.head) if CATEGORY & set(map(loose, cells)))
        header = next(titled, None)
    if header is None and not options.category:
        return None
    body = headers.headless(grid, 0) if header is None else headers.below(grid, header)
    called = [
        k for k, x in enumerate(body.names) if loose(x) in CATEGORY and not body.is_numeric(k)
    ]
    if not options.category and len(called) != 1:
        return None
    column = body.find(options.category) if options.category else called[0]
    # Beside a column of words and several of numbers, the words may as well name conditions.
    if not (
        options.category or options.count or loose(body.names[column]) in ("category", "response")
    ):
        return None
    conditions = [x for x in map(Condition.of, options.select) if x.column != DATASET]
    rows = np.flatnonzero(rows_meeting(body, conditions))
    return [label for label in dict.fromkeys(body.texts(column, rows)) if label]


def wide_layout(grid: Grid, options: Options) -> tuple[list[str], Wide]:
    """The labels and the columns of counts. No column is left out for its name alone."""
    width = len(options.columns) or max(len(grid.head[-1]) - 1, _FEWEST_CATEGORIES + 1)
    body = headers.numeric_body(grid, width, options)
    notes: tuple[str, ...] = ()
    if options.columns:
        columns = list(map(body.find, options.columns))
    else:
        said = [*options.apart, *(Condition.of(text).column for text in options.select)]
        taken = {body.find(x) for x in (*said, *options.id) if x and x != DATASET}
        numeric = [k for k in range(len(body.names)) if k not in taken and _has_counts(body, k)]
        columns = _categories(body, numeric) if any(body.names) else numeric
        if others := [k for k in numeric if k not in columns]:
            notes = (f"not taken for categories: {body.titles(others)}",)
    labels = [body.names[k] for k in columns]
    return labels if all(labels) else _numbered(len(columns)), Wide(body, tuple(columns), {}, notes)


def _has_counts(body: Body, column: int) -> bool:
    """A named column of nothing but gaps is reported, and not dropped."""
    sample = body.sample(column)
    blank = all(cell in MISSING for cell in sample) and not is_descriptive(body.names[column])
    return blank or body.is_numeric(column) or (any(map(is_number, sample)) and len(sample) == 2)


def _categories(body: Body, numeric: Sequence[int]) -> list[int]:
    columns = [k for k in numeric if not _NEVER_A_CATEGORY.fullmatch(loose(body.names[k]))]
    if not columns:
        return []
    counts = dict(zip(columns, body.counts(columns)[0].T))
    telling = len(body) >= _TELLING_ROWS
    running = [k for k in columns if len(body) > 1 and (np.diff(counts[k]) == 1).all()]
    whole = [k for k in columns if not (counts[k] % 1).any()]
    for k in list(columns):
        name = body.names[k]
        numbers_rows = k in running and is_descriptive(name) and (telling or counts[k][0] == 1)
        if numbers_rows or "%" in name or (is_measure(name) and whole and k not in whole):
            columns.remove(k)
    totals = [
        k
        for k in columns
        if (is_summary(body.names[k]) or loose(body.names[k]) == "n")
        and (2 * counts[k] == sum(counts[x] for x in columns)).all()
    ]
    if totals and (telling or _EITHER.fullmatch(loose(body.names[totals[0]]))):
        # The total confirms that all the others are counts.
        return [k for k in columns if k != totals[0]]
    numbering = [k for k in running if telling and counts[k][0] <= 1]
    doubtful = [
        k
        for k in columns
        if k in totals or k in numbering or _EITHER.fullmatch(loose(body.names[k]))
    ]
    if doubtful:
        example = ",".join(body.title(k) for k in columns if k not in doubtful)
        raise headers.ambiguity(
            body.header_error(
                f"{body.titles(doubtful)} could hold counts or describe the rows",
                f"name the columns of counts, as in --columns {example or 'a,b,c'}",
            )
        )
    return columns
