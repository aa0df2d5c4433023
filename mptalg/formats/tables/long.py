"""Deciding on tables with a column that names the category of each row."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from mptalg.core.arrays import Ints
from mptalg.errors import closest
from mptalg.formats.tables import headers
from mptalg.formats.tables.body import Body, combined, groups, how_many
from mptalg.formats.tables.cells import is_number
from mptalg.formats.tables.grids import Grid
from mptalg.formats.tables.layouts import Long, Transposed
from mptalg.formats.tables.matching import (
    Matcher,
    is_derived,
    is_descriptive,
    is_measure,
    is_person,
    is_summary,
    loose,
)
from mptalg.formats.tables.options import Options

NO_COUNT = "none"
"""As the value of --count, this says that each row is a trial."""
_COUNT = {"count", "counts", "freq", "frequency", "frequencies", "n", "observed", "value", "size"}
_COUNT |= {"num", "anzahl", "häufigkeit"}
_COUNTED = _COUNT | {"trials", "items", "responses", "observations", "obs", "cases"}
_RESPONSE = {"category", "cat", "response", "resp"}
CATEGORY = _RESPONSE | {"label", "answer", "outcome", "variable"}
_TREE = {"tree", "treeid", "tree_id"}
_STIMULUS = _TREE | {"item_type", "type", "source", "stimulus"}
_GROUP = {"group", "grp", "gruppe"}
_PER_TRIAL = re.compile("trial|item|stim|row|index|unnamed")
_TITLE_ROWS = 5
"""Rows in which a word such as `category` marks the header; further down it is data."""
_ROWS_IN_A_SET = 1.5
"""Counts come in sets of two or more categories, less a few left out; trials come singly."""


def is_per_trial(name: str) -> bool:
    return not loose(name) or bool(_PER_TRIAL.search(loose(name))) or is_measure(name)


def decide(grid: Grid, matcher: Matcher, options: Options) -> Long | Transposed | None:
    """None if no column holds categories."""
    body = _body(grid, matcher, options)
    category = None if body is None else _category(body, matcher, options)
    if body is None or category is None:
        return None
    named = set(map(body.find, (*options.id, *options.conditions)))
    spare = [k for k in range(len(body.names)) if k != category and k not in named]
    count = _count(body, spare, category, options)
    spare = [k for k in spare if k != count]
    tree = _tree(body, spare, matcher, options)
    spare = sorted(named.union(k for k in spare if k not in tree and not body.numbers_rows(k)))
    by_label = all(len(matcher.meanings(label)) == 1 for label in body.sample(category))
    cells = combined(map(body.codes, (category,) if by_label else (category, *tree)), len(body))
    if count is not None:
        if not options.count:
            _check_totals(body, count, spare, tree)
        keys = [
            k for k in spare if not is_measure(body.names[k]) and not _describes(body, k, cells)
        ]
        keys = [k for k in keys if not is_summary(body.names[k]) or not body.is_numeric(k)]
        return Long(body, category, tree, count, tuple(sorted(named.union(keys))))
    if options.count is None:
        numeric = [k for k in spare if k not in named and body.is_numeric(k)]
        once_each = how_many(cells) == len(body) >= len(matcher.model.cells)
        if once_each and (data_sets := [k for k in numeric if _is_data_set(body, k)]):
            return Transposed(body, category, tree, tuple(data_sets))
        _check_trials(body, cells, spare, numeric, options)
    keys = [k for k in spare if k in named or _splits_trials(body.names[k], options)]
    return Long(body, category, tree, None, tuple(keys))


def _body(grid: Grid, matcher: Matcher, options: Options) -> Body | None:
    head = grid.head
    if (header := headers.known_header(grid, options)) is not None:
        return headers.below(grid, header)
    titled = [
        row
        for row, cells in enumerate(head[:_TITLE_ROWS])
        if any(loose(cell) in CATEGORY and not matcher.meanings(cell) for cell in cells)
    ]
    if titled and options.header is not False:
        return headers.below(grid, titled[-1])
    # Numbers are taken for labels only if the user says so, as counts look the same.
    labelled = (
        row
        for row, cells in enumerate(head)
        if any(matcher.meanings(x) and (options.category or not is_number(x)) for x in cells)
    )
    if (start := next(labelled, None)) is None:
        return None
    # A first row with a misspelt label must be reported, and not skipped as a title.
    while start > 0 and len(head[start - 1]) == len(head[start]):
        start -= 1
        if options.header is not False and _is_header(head, start, matcher):
            return headers.below(grid, start)
    if start > 0 and options.header is not False and len(head[start - 1]) > len(head[start]):
        return headers.below(grid, start - 1)
    return headers.below(grid, start) if options.header else headers.headless(grid, start)


def _is_header(head: Sequence[Sequence[str]], row: int, matcher: Matcher) -> bool:
    """Whether a row without labels, above one of its length, is the first and is no data."""
    cells, following = head[row], head[row + 1]
    if row > 0 and len(head[row - 1]) == len(cells):
        return False
    # A trial with a misspelt label resembles the next one, and a header does not.
    if all(
        cell == below or closest(cell, matcher.model.labels)
        for cell, below in zip(cells, following)
    ):
        return False
    numbers = [cell for cell, below in zip(cells, following) if is_number(below)]
    return not numbers or not all(map(is_number, numbers)) or loose(cells[0]) in ("", *CATEGORY)


def _category(body: Body, matcher: Matcher, options: Options) -> int | None:
    if options.category:
        return body.find(options.category)

    def holds_labels(column: int) -> bool:
        sample = body.sample(column)
        labels = list(filter(matcher.meanings, sample))
        trusted = column in called or not all(map(is_number, labels))
        return trusted and 2 * len(labels) > len(sample)

    taken = set(map(body.find, (*options.tree, *options.conditions)))
    columns = [k for k in range(len(body.names)) if k not in taken]
    called = [k for k in columns if loose(body.names[k]) in CATEGORY]
    responses = [k for k in called if loose(body.names[k]) in _RESPONSE]
    fitting = list(filter(holds_labels, columns))
    answers = [k for k in fitting if loose(body.names[k]) not in _STIMULUS]
    # A response that the model does not know may stand beside a stimulus that it does know.
    candidates = (
        [k for k in fitting if k in responses]
        or sorted({*responses, *(answers or ([] if called else fitting))})
        or called
    )
    return _only(body, candidates, "category")


def _count(body: Body, spare: Sequence[int], category: int, options: Options) -> int | None:
    if options.count == NO_COUNT:
        return None
    if options.count:
        return body.find(options.count)
    if not any(body.names):
        after = [k for k in spare if k > category and body.is_numeric(k)]
        return after[0] if len(after) == 1 else None
    called = [k for k in spare if loose(body.names[k]) in _COUNT]
    return _only(body, [k for k in called if loose(body.names[k]) == "count"] or called, "count")


def _check_totals(body: Body, count: int, spare: Sequence[int], tree: Sequence[int]) -> None:
    """Refuse a column such as `n` that only repeats what another sums to."""
    numeric = [k for k in spare if body.is_numeric(k) and not is_descriptive(body.names[k])]
    for other in (k for k in numeric if not is_measure(body.names[k])):
        alike = [count, *tree, *(k for k in spare if k not in numeric)]
        members, firsts = groups(combined(map(body.codes, alike), len(body)))
        if np.bincount(members).min() < 2:
            return
        totals, parts = body.counts([count, other])[0].T
        sums, totals = np.bincount(members, parts), totals[firsts]
        # Trees of equal size that no column tells apart make a multiple.
        if (totals > 1).all() and sums.all() and not (sums % totals).any():
            _only(body, [count, other], "count")


def _tree(body: Body, spare: Sequence[int], matcher: Matcher, options: Options) -> tuple[int, ...]:
    if options.tree:
        return tuple(map(body.find, options.tree))
    fitting = [k for k in spare if loose(body.names[k]) in _TREE] or [
        k
        for k in spare
        if not body.is_numeric(k)
        and 2 * sum(map(matcher.has_tree, sample := body.sample(k))) > len(sample)
    ]
    tree = _only(body, [k for k in fitting if loose(body.names[k]) in _STIMULUS] or fitting, "tree")
    return () if tree is None else (tree,)


def _only(body: Body, candidates: Sequence[int], role: str) -> int | None:
    if len(candidates) > 1:
        message = f"{body.titles(candidates)} could each hold the {role}"
        raise headers.ambiguity(body.header_error(message, f"say which with --{role}"))
    return candidates[0] if candidates else None


def _describes(body: Body, column: int, cells: Ints) -> bool:
    """Whether a column varies, but only with the category."""
    together = combined([cells, body.codes(column)], len(body))
    return len(body.levels(column)) > 1 and how_many(together) == how_many(cells)


def _is_data_set(body: Body, column: int) -> bool:
    name = body.names[column]
    if is_derived(name) or re.search("tree|cat|label", loose(name)):
        return False
    if not is_descriptive(name) and not is_per_trial(name):
        return True
    # `subject_1` may head a person's counts, and `subject` a person's number.
    return bool(re.search(r"\d", name)) or not name


def _splits_trials(name: str, options: Options) -> bool:
    person = is_person(name) and not is_per_trial(name) and not options.id
    return person or loose(name) in _GROUP or name in options.by


def _check_trials(
    body: Body, cells: Ints, spare: Sequence[int], numeric: Sequence[int], options: Options
) -> None:
    """Refuse rows that could be trials, or counts under a name that mptalg does not know."""
    names = body.names
    named = set(map(body.find, (*options.id, *options.conditions)))
    said = [k for k in spare if k in named or _splits_trials(names[k], options)]

    def keys(columns: Sequence[int]) -> Ints:
        return combined(map(body.codes, columns), len(body))

    persons = how_many(keys(said))
    varying = [k for k in numeric if k not in said and how_many(keys([*said, k])) > persons]
    counting = [
        k
        for k in varying
        if is_summary(names[k]) or not _COUNTED.isdisjoint(loose(names[k]).split("_"))
    ]
    suspects = [k for k in varying if k in counting or _may_count(body, k)]
    if not suspects:
        return

    def lists_each_once(columns: Sequence[int]) -> bool:
        sets = keys(columns)
        full = len(body) >= _ROWS_IN_A_SET * how_many(sets)
        return full and how_many(combined([sets, cells], len(body))) == len(body)

    others = [
        k for k in spare if k in said or not (is_derived(names[k]) or _describes(body, k, cells))
    ]
    if (
        counting
        or lists_each_once([k for k in others if k not in suspects])
        or any(lists_each_once([k for k in others if k != x]) for x in suspects)
        or _equally_frequent(combined([keys(said), cells], len(body)))
    ):
        raise headers.ambiguity(
            body.header_error(
                f"{body.titles(counting or suspects)} may hold counts, or each row may be a trial",
                f"say which with --count {body.title((counting or suspects)[-1])} "
                f"or --count {NO_COUNT}",
            )
        )


def _may_count(body: Body, column: int) -> bool:
    """False for response times, and for what is called and looks like a running number."""
    name = body.names[column]
    if "rt" in loose(name).split("_"):
        return False
    if not is_descriptive(name) and not is_per_trial(name):
        return True
    values = {int(text) for text in body.levels(column).values() if text.isdecimal()}
    return not values or len(values) <= max(values) - min(values)


def _equally_frequent(keys: Ints) -> bool:
    """Responses are hardly ever spread evenly, and the rows of a table of counts always are."""
    return len(set(np.unique(keys, return_counts=True)[1].tolist())) == 1
