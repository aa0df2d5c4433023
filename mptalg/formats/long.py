"""Tables with a row for each category, each trial or each tree."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Sequence

from mptalg.analysis.data import Data
from mptalg.errors import listing
from mptalg.formats.grids import Grid, Line, is_number
from mptalg.formats.matching import PERSON, Matcher, is_derived, is_descriptive, loose
from mptalg.formats.tally import Tally

_COUNT = {
    "count",
    "counts",
    "freq",
    "frequency",
    "frequencies",
    "n",
    "observed",
    "value",
    "size",
    "num",
    "anzahl",
}
_CATEGORY = {"category", "cat", "label", "response", "resp", "answer", "outcome", "variable"}
_TREE = {"tree", "item_type", "type", "source", "stimulus"}


def label_columns(head: Sequence[Line], matcher: Matcher) -> tuple[int, list[int]] | None:
    """Where the body starts and which columns hold category labels, if this is a long table."""
    width = max(len(line.cells) for line in head)
    tail = head[len(head) // 3 :]
    headers = [
        x
        for x in head[:-1][:5]
        if any(loose(cell) in _CATEGORY and not matcher.meanings(cell) for cell in x.cells)
    ]
    columns = []
    for k in range(width):
        cells = [line.cells[k] for line in tail if k < len(line.cells)]
        labels = [cell for cell in cells if matcher.meanings(cell)]
        named = any(k < len(line.cells) and loose(line.cells[k]) in _CATEGORY for line in headers)
        # Numbers are taken for labels only if the header says so, as counts look the same.
        if (named and (labels or cells)) or (
            2 * len(labels) > len(tail) and not all(map(is_number, labels))
        ):
            columns.append(k)
    if not columns:
        return None
    if headers:
        return head.index(headers[-1]) + 1, columns
    start = next(
        i
        for i, line in enumerate(head)
        if len(line.cells) > columns[0] and matcher.meanings(line.cells[columns[0]])
    )
    # A first row with a misspelt label must be reported, and not skipped as a title.
    while start > 1 and len(head[start - 2].cells) == len(head[start - 1].cells) == len(
        head[start].cells
    ):
        start -= 1
    return start, columns


def read_long(
    grid: Grid,
    head: Sequence[Line],
    start: int,
    candidates: Sequence[int],
    matcher: Matcher,
    by: Sequence[str],
) -> Data:
    model, body = matcher.model, head[start:]
    header = head[start - 1] if start and len(head[start - 1].cells) >= len(body[0].cells) else None
    width = len((header or body[0]).cells)
    names = [(header.cells[k] if header else "") or f"column {k + 1}" for k in range(width)]

    def column(k: int) -> Iterable[str]:
        return (line.cells[k] for line in body if k < len(line.cells))

    def choose(among: Sequence[int], usual: set[str], role: str) -> int | None:
        chosen = [k for k in among if loose(names[k]) in usual] or among
        if len(chosen) > 1:
            message = f"{listing(names[k] for k in chosen)} could each hold the {role}"
            raise grid.error(
                header or body[0], message, help=f"call only the right column `{role}`"
            )
        return chosen[0] if chosen else None

    label = choose([k for k in candidates if k < width] or [0], _CATEGORY, "category") or 0
    trees = set(map(loose, model.layout))
    spare = [k for k in range(width) if k != label]
    tree = choose(
        [
            k
            for k in spare
            if loose(names[k]) == "tree"
            or (
                set(map(loose, column(k))) <= trees
                and not all(map(is_number, column(k)))
                and any(column(k))
            )
        ],
        _TREE,
        "tree",
    )
    spare = [k for k in spare if k != tree]
    count = choose([k for k in spare if loose(names[k]) in _COUNT], {"count"}, "count")
    if (
        count is None
        and not header
        and spare
        and spare[-1] > label
        and all(map(is_number, column(spare[-1])))
    ):
        count = spare[-1]
    spare = [k for k in spare if k != count]
    tally = Tally(grid, matcher)

    def entries() -> Iterable[tuple[Line, Sequence[str], int]]:
        for line in itertools.chain(body, grid.lines):
            if len(line.cells) > width:
                raise grid.error(
                    line,
                    f"this row has {len(line.cells)} cells, and others have {width}",
                    help="look for a stray delimiter",
                )
            cells = [*line.cells, *[""] * (width - len(line.cells))]
            yield line, cells, tally.category(line, label, None if tree is None else cells[tree])

    if count is not None:
        keys = [k for k in spare if names[k] != "column 1" or len(set(column(k))) < len(body)]
        for line, cells, j in entries():
            tally.put(tuple(cells[k] for k in keys), line, j, count)
        told_apart = f"; data sets are told apart by {listing(names[k] for k in keys)}" * bool(keys)
        counts = tally.table(f"write 0 for a category that was never observed{told_apart}")
        columns = {
            names[k]: [
                line.cells[k] if k < len(line.cells) else "" for line, _ in tally.rows.values()
            ]
            for k in keys
        }
        return Data(model.categories, counts, range(1, len(counts) + 1), columns)
    rows = list(entries())
    numeric = [
        k
        for k in spare
        if not (is_descriptive(names[k]) or is_derived(names[k]))
        and any(column(k))
        and all(map(is_number, column(k)))
    ]
    if numeric and sorted(j for _, _, j in rows) == list(range(len(model.cells))):
        for (line, _, j), k in itertools.product(rows, numeric):
            tally.put(k, line, j, k)
        return Data(
            model.categories,
            tally.table(""),
            [names[k] for k in numeric],
            notes=("each column of numbers is read as a data set",),
        )
    keys = [
        k
        for k in spare
        if (PERSON.search(loose(names[k])) and not re.search("trial|item|stim", loose(names[k])))
        or names[k] in by
        or loose(names[k]) in ("group", "grp", "gruppe")
    ]
    steady = set(spare)
    for line, cells, j in rows:
        tally.row(key := tuple(cells[k] for k in keys), line, 0)[j] += 1
        first = tally.rows[key][0].cells
        steady -= {k for k in steady if cells[k] != (first[k] if k < len(first) else "")}
    counts = tally.table("")
    if numeric and (counts.min() == counts.max() or counts.max() == 1):
        message = (
            "no category has more rows than another, "
            f"so {listing(names[k] for k in numeric)} may hold counts"
        )
        raise grid.error(
            header or body[0],
            message,
            help="call the column of counts `count`; "
            "for rows that are trials, add one that is all 1",
        )
    columns = {
        names[k]: [line.cells[k] if k < len(line.cells) else "" for line, _ in tally.rows.values()]
        for k in sorted(steady)
    }
    summed = [
        f"trials are summed over `{names[k]}`; --by keeps its groups apart"
        for k in spare
        if k not in steady and is_descriptive(names[k]) and not names[k].startswith("column ")
    ]
    note = "each row is read as one trial, " + (
        f"with a data set for each {listing(names[k] for k in keys)}"
        if keys
        else "and all form one data set (call a column `id` to split them)"
    )
    return Data(model.categories, counts, range(1, len(counts) + 1), columns, notes=(note, *summed))


def read_crossed(grid: Grid, head: Sequence[Line], k: int, matcher: Matcher) -> Data | None:
    """A row for each tree and a column for each label, if that is what this table has."""
    model, names, body = matcher.model, head[k].cells, head[k + 1 :]
    trees, labels = (
        set(map(loose, model.layout)),
        [c for c, x in enumerate(names) if matcher.meanings(x)],
    )
    spare = [c for c in range(len(names)) if c not in labels]

    def cell(line: Line, c: int) -> str:
        return line.cells[c] if c < len(line.cells) else ""

    tree = next((c for c in spare if {loose(cell(line, c)) for line in body} == trees), None)
    if (
        tree is None
        or len(trees) < 2
        or (all(map(is_number, trees)) and loose(names[tree]) != "tree")
    ):
        return None
    keys, tally = (
        [c for c in spare if c != tree and not is_derived(names[c])],
        Tally(grid, matcher),
    )
    for line in itertools.chain(body, grid.lines):
        for c in labels:
            own = [
                j
                for j in matcher.meanings(names[c])
                if loose(model.cells[j][0]) == loose(cell(line, tree))
            ]
            if own:
                tally.put(tuple(cell(line, x) for x in keys), line, own[0], c)
            elif cell(line, c) not in ("", "0", "NA", "-"):
                raise grid.error(
                    line, f"tree `{cell(line, tree)}` has no category `{names[c]}`", c + 1, cell=c
                )
    counts = tally.table("give a row for each tree")
    columns = {
        names[c] or f"column {c + 1}": [cell(line, c) for line, _ in tally.rows.values()]
        for c in keys
    }
    return Data(model.categories, counts, range(1, len(counts) + 1), columns)
