"""Tables with a row for each category or each trial, and multiTree's `.mdt` files."""

from __future__ import annotations

import itertools
import re
from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from mptalg.analysis.data import Data
from mptalg.core import limits
from mptalg.errors import MptError, Source, listing, suggestion
from mptalg.formats.grids import Counts, Grid, Line, is_number
from mptalg.formats.matching import PERSON, Matcher, is_descriptive, loose
from mptalg.numeric.arrays import Floats

_COUNT = {"count", "counts", "freq", "frequency", "frequencies", "n", "observed", "value"}
_CATEGORY = {"category", "cat", "label", "response", "resp", "answer", "outcome", "variable"}
_TREE = {"tree", "item_type", "type", "source", "stimulus"}


class _Tally:
    """Counts by data set and category."""

    def __init__(self, grid: Grid, matcher: Matcher) -> None:
        self.grid, self.matcher = grid, matcher
        self.counts = Counts(grid.decimal_point)
        self.rows: dict[Hashable, tuple[Line, list[float]]] = {}
        self._known: dict[tuple[str, str | None], int] = {}

    def category(self, line: Line, k: int, tree: str | None = None) -> int:
        label = line.cells[k] if k < len(line.cells) else ""
        if (label, tree) not in self._known:
            model = self.matcher.model
            found = self.matcher.meanings(label)
            found = (
                found
                if tree is None
                else {j for j in found if loose(model.cells[j][0]) == loose(tree)}
            )
            if len(found) > 1:
                remedy = f"add a column `tree`, or write `{model.categories[min(found)]}`"
                raise self.grid.error(line, f"several trees have `{label}`", k + 1, remedy, k)
            if not found:
                owner = "the model" if tree is None else f"tree `{tree}`"
                message = f"{owner} has no category `{label}`" if label else "the cell is empty"
                raise self.grid.error(
                    line, message, k + 1, suggestion(label, model.labels, "categories"), k
                )
            self._known[label, tree] = min(found)
        return self._known[label, tree]

    def row(self, key: Hashable, line: Line, start: float) -> list[float]:
        if key not in self.rows:
            self.rows[key] = line, [start] * len(self.matcher.model.cells)
            limits.ROWS.check(len(self.rows))
        return self.rows[key][1]

    def put(self, key: Hashable, line: Line, j: int, k: int) -> None:
        row = self.row(key, line, -1)
        if row[j] >= 0:
            message = f"`{self.matcher.spelling(j)}` is listed twice in this data set"
            raise self.grid.error(
                line, message, 1, "give each category one count; check the labels around it"
            )
        row[j] = self.counts.at(self.grid, line, k, str(k + 1))

    def table(self, remedy: str) -> Floats:
        self.counts.check_marks(self.grid)
        if not self.rows:
            raise MptError(f"`{self.grid.name}` has no rows of counts")
        for line, row in self.rows.values():
            if missing := [self.matcher.spelling(j) for j, count in enumerate(row) if count < 0]:
                raise self.grid.error(
                    line,
                    f"the data set that starts here has no count for {listing(missing)}",
                    help=remedy,
                )
        return np.array([row for _, row in self.rows.values()], dtype=np.float64)


def read_mdt(source: Source, matcher: Matcher) -> Data:
    """Blocks of a title and `label count` lines, with a row of = between them."""
    grid = Grid(source.name, iter(()), source, decimal_point=False)
    tally, titles = _Tally(grid, matcher), list[str]()
    numbered = ((k, text.strip(" \t;")) for k, text in enumerate(source.text.split("\n"), 1))
    texts = ((k, text) for k, text in numbered if text.strip())
    for is_rule, group in itertools.groupby(texts, lambda item: item[1].startswith("==")):
        block = list(group)
        lines = [Line(k, _label_and_count(text)) for k, text in block if not text.startswith("#")]
        if is_rule or not lines:
            continue
        # Titles come first. One that looks like a count is a title only if its label comes again.
        start = next(
            (
                k
                for k, line in enumerate(lines[:3])
                if matcher.meanings(line.cells[0])
                and len(line.cells) == 2
                and is_number(line.cells[1])
            ),
            1,
        )
        start += (
            not start
            and len(lines) == len(matcher.model.cells) + 1
            and any(x.cells[0] == lines[0].cells[0] for x in lines[1:])
        )
        titles.append(
            next((text for k, text in block if k == lines[0].number), "") if start else ""
        )
        tally.row(len(titles), lines[0], -1)
        for line in lines[start:]:
            tally.put(len(titles), line, tally.category(line, 0), 1)
    counts = tally.table("write 0 for a category that was never observed")
    return Data(
        matcher.model.categories,
        counts,
        range(1, len(counts) + 1),
        {"title": titles} if any(titles) else {},
    )


def _label_and_count(text: str) -> list[str]:
    match = re.fullmatch(r"(.*?[^\s;])[\s;]+([^\s;]+)", code := text.split("#")[0].strip())
    return [cell.strip('"') for cell in match.groups()] if match else [code]


def label_columns(head: Sequence[Line], matcher: Matcher) -> tuple[int, list[int]] | None:
    """Where the body starts and which columns hold category labels, if this is a long table."""
    width = max(len(line.cells) for line in head)
    tail = head[len(head) // 3 :]
    headers = [line for line in head[:5] if any(loose(cell) in _CATEGORY for cell in line.cells)]
    columns = []
    for k in range(width):
        cells = [line.cells[k] for line in tail if k < len(line.cells)]
        labels = [cell for cell in cells if matcher.meanings(cell)]
        named = any(k < len(line.cells) and loose(line.cells[k]) in _CATEGORY for line in headers)
        # Numbers are taken for labels only if the header says so, as counts look the same.
        if 2 * len(labels) > len(tail) and (named or not all(map(is_number, labels))):
            columns.append(k)
    if not columns:
        return None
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
    tally = _Tally(grid, matcher)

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
    numeric = [k for k in spare if not is_descriptive(names[k]) and all(map(is_number, column(k)))]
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
    ]
    steady = set(spare)
    for line, cells, j in rows:
        tally.row(key := tuple(cells[k] for k in keys), line, 0)[j] += 1
        first = tally.rows[key][0].cells
        steady -= {k for k in steady if cells[k] != (first[k] if k < len(first) else "")}
    counts = tally.table("")
    if numeric and counts.min() == counts.max():
        message = (
            "every category has equally many rows, "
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
    note = "each row is read as one trial, " + (
        f"with a data set for each {listing(names[k] for k in keys)}"
        if keys
        else "and all form one data set (call a column `id` to split them)"
    )
    return Data(model.categories, counts, range(1, len(counts) + 1), columns, notes=(note,))
