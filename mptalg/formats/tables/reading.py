"""The counts of a table whose layout is decided."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np

from mptalg.core.arrays import Flags, Floats, Ints
from mptalg.core.counts import Data
from mptalg.errors import listing, plural
from mptalg.formats.tables import selection, tally
from mptalg.formats.tables.body import Body, combined, groups
from mptalg.formats.tables.cells import UNCOMPUTED
from mptalg.formats.tables.grids import EMPTY
from mptalg.formats.tables.layouts import Layout, Long, Transposed, Wide
from mptalg.formats.tables.long import is_per_trial
from mptalg.formats.tables.matching import Matcher, is_person, loose
from mptalg.formats.tables.options import Options
from mptalg.formats.tables.selection import DATASET, Condition
from mptalg.formats.tables.spellings import level_key, person_key, unified
from mptalg.formats.tables.summaries import summary_rows

_FEW = 6
"""A column with up to this many values is a factor of the design, and a note lists them."""


class _Sets(NamedTuple):
    """How the rows of a table make up data sets."""

    of_row: Ints
    first_rows: Ints
    keys: Sequence[int]
    """The columns that tell them apart."""


def read(layout: Layout, matcher: Matcher, options: Options) -> Data:
    layout.body.check_width()
    body, respelt = unified(layout.body, _naming_columns(layout, options))
    layout = attrs.evolve(layout, body=body)
    conditions = [Condition.of(text) for text in options.select]
    by_number = [x for x in conditions if x.column == DATASET and DATASET not in body.names]
    chosen = selection.rows_meeting(body, (x for x in conditions if x not in by_number))
    selection.require_some(chosen)
    if isinstance(layout, Transposed):
        return selection.data_meeting(_transposed(layout, matcher, chosen), by_number)
    entries: tally.Entries
    if isinstance(layout, Wide):
        spare = _spare(layout)
        sets = _Sets(everything := np.arange(len(body)), everything, spare)
        entries = tally.WideEntries(body, layout.columns)
    else:
        for column in layout.keys:
            body.check_computed(column)
        sets = _Sets(*groups(combined(map(body.codes, layout.keys), len(body))), layout.keys)
        entries = tally.LabelledEntries(layout, matcher)
        spare = [k for k in range(len(body.names)) if k not in entries.read]
    counts = entries.sums(sets.of_row, len(sets.first_rows), chosen)
    kept, numbers, notes = _kept(body, sets, entries, chosen, by_number)
    used = chosen & kept[sets.of_row]
    entries.check(used, sets.of_row, sets.keys)
    columns, varying = _further_columns(body, spare, sets, used)
    for name in options.apart:
        if name in body.names:
            body.check_computed(body.find(name))
    if isinstance(layout, Long) and layout.count is None:
        notes += _notes_on_trials(layout, varying)
    data = Data(
        matcher.model.categories,
        counts[kept],
        numbers,
        columns,
        layout.pairing if isinstance(layout, Wide) else {},
        (*(layout.notes if isinstance(layout, Wide) else ()), *respelt, *notes),
    )
    return data.identified_by(_person(body, columns, options))


def _naming_columns(layout: Layout, options: Options) -> dict[int, Callable[[str], str]]:
    """The columns that tell persons or groups apart, each with what makes its cells equal."""
    if isinstance(layout, Transposed):
        return {}
    body = layout.body
    spare = _spare(layout) if isinstance(layout, Wide) else layout.keys
    factors = {k for k in spare if body.names[k] in options.by}
    factors.update(map(body.find, options.conditions), () if isinstance(layout, Wide) else spare)
    persons = set(map(body.find, options.id)) or {
        k for k in spare if is_person(body.names[k]) and not is_per_trial(body.names[k])
    }
    persons.difference_update(map(body.find, options.conditions))
    return dict.fromkeys(sorted(factors), level_key) | dict.fromkeys(sorted(persons), person_key)


def _spare(layout: Wide) -> list[int]:
    return [k for k in range(len(layout.body.names)) if k not in layout.columns]


def _kept(
    body: Body, sets: _Sets, entries: tally.Entries, chosen: Flags, by_number: Sequence[Condition]
) -> tuple[Flags, Sequence[int], list[str]]:
    """Which data sets are selected and are no summaries; their numbers; and notes on the rest."""
    size = len(sets.first_rows)
    kept = np.bincount(sets.of_row[chosen], minlength=size) > 0
    # A total is that of all rows, selected or not.
    counts = entries.sums(sets.of_row, size, np.ones(len(body), np.bool_))
    entries.check_computed(chosen)
    summaries = summary_rows(body, sets.first_rows, sets.keys, counts, kept, bool(by_number))
    lines = body.grid.numbers[body.start + sets.first_rows[summaries & kept]].tolist()
    notes = [f"row {line} sums up the other rows, and is left out" for line in lines]
    numbers = np.cumsum(~summaries)
    kept &= ~summaries
    for condition in by_number:
        kept &= selection.cells_meeting(list(map(str, numbers.tolist())), condition)
    selection.require_some(kept)
    return kept, range(1, size + 1) if kept.all() else numbers[kept].tolist(), notes


def _further_columns(
    body: Body, spare: Sequence[int], sets: _Sets, used: Flags
) -> tuple[dict[str, Sequence[Any]], list[int]]:
    """The values of the columns that are constant within each data set; and the other columns."""
    rows = np.flatnonzero(used)
    _, firsts, members = np.unique(sets.of_row[rows], return_index=True, return_inverse=True)
    columns: dict[str, Sequence[Any]] = {}
    varying = []
    for k in spare:
        codes = body.codes(k)[rows]
        if (codes != codes[firsts][members]).any():
            varying.append(k)
        elif (codes != EMPTY).any() and UNCOMPUTED not in body.texts(k, rows[firsts]):
            title = f"column {k + 1}" if body.title(k) in columns else body.title(k)
            columns[title] = body.values(k, rows[firsts])
    return columns, varying


def _person(body: Body, columns: dict[str, Sequence[Any]], options: Options) -> list[str]:
    if named := list(map(body.find, options.id)):
        for column in named:
            body.check_computed(column)
        return list(map(body.title, named))
    taken = {DATASET, *(body.title(body.find(name)) for name in options.conditions)}
    persons = [x for x in columns if is_person(x) and not is_per_trial(x) and x not in taken]
    if len(persons) > 1:
        # `group_id` and `subject_id` look alike, but there are more persons than groups.
        most = max(len(set(map(str, columns[x]))) for x in persons)
        persons = [x for x in persons if len(set(map(str, columns[x]))) == most]
    return sorted(persons, key=lambda name: loose(name) != "id")[:1]


def _notes_on_trials(layout: Long, varying: Sequence[int]) -> list[str]:
    body = layout.body
    sets = (
        f"with a data set for each {body.titles(layout.keys)}"
        if layout.keys
        else "and all form one data set (--id names a column of persons)"
    )
    notes = [
        f"each row is read as one trial with the category `{body.title(layout.category)}`, {sets}"
    ]
    for k in varying:
        levels = list(body.levels(k).values())
        numbering = is_per_trial(body.names[k]) and (len(levels) > _FEW or body.is_numeric(k))
        if not numbering:
            shown = listing(levels) if len(levels) <= _FEW else plural(len(levels), "value")
            notes.append(
                f"trials are summed over `{body.title(k)}` ({shown}); "
                "--by keeps them apart, and --select picks some"
            )
    return notes


def _transposed(layout: Transposed, matcher: Matcher, chosen: Flags) -> Data:
    body, rows = layout.body, []
    one_set = np.zeros(len(body), np.int64)
    for column in layout.data_sets:
        entries = tally.LabelledEntries(
            Long(body, layout.category, layout.tree, column, ()), matcher
        )
        entries.check(chosen, one_set, ())
        rows.append(entries.sums(one_set, 1, chosen))
    counts: Floats = np.vstack(rows)
    note = f"each of the columns {body.titles(layout.data_sets)} is read as a data set"
    names = list(map(body.title, layout.data_sets))
    return Data(matcher.model.categories, counts, names, notes=(note,))
