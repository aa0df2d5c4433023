"""Tables with a row for each category, each trial or each tree."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence

import attrs

from mptalg.core.counts import Data
from mptalg.errors import listing
from mptalg.formats.tables.grids import Grid, Line, is_number
from mptalg.formats.tables.matching import PERSON, Matcher, is_derived, is_descriptive, loose
from mptalg.formats.tables.tally import Tally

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
_GROUP = {"group", "grp", "gruppe"}
_PER_TRIAL = re.compile("trial|item|stim|row|index|unnamed")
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
        labels = list(filter(matcher.meanings, cells))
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


def _cell(line: Line, k: int) -> str:
    return line.cells[k] if k < len(line.cells) else ""


def _data(
    tally: Tally, names: Sequence[str], kept: Iterable[int], remedy: str, *notes: str
) -> Data:
    counts = tally.table(remedy)
    columns = {
        names[k] or f"column {k + 1}": [_cell(line, k) for line, _ in tally.rows.values()]
        for k in kept
    }
    return Data(
        tally.matcher.model.categories, counts, range(1, len(counts) + 1), columns, notes=notes
    )


class LongTable:
    """A table with a column of category labels. The first lines show what the others hold."""

    def __init__(
        self,
        grid: Grid,
        head: Sequence[Line],
        start: int,
        candidates: Sequence[int],
        matcher: Matcher,
    ) -> None:
        self.grid, self.body, self.tally = grid, head[start:], Tally(grid, matcher)
        headed = start and len(head[start - 1].cells) >= len(self.body[0].cells)
        self.top = head[start - 1] if headed else self.body[0]
        self.names = [
            (name if headed else "") or f"column {k + 1}" for k, name in enumerate(self.top.cells)
        ]
        self.spare = list(range(len(self.names)))
        self.label = (
            self._take([k for k in candidates if k in self.spare] or [0], _CATEGORY, "category")
            or 0
        )
        trees = set(map(loose, matcher.model.layout))
        of_trees = [
            k
            for k in self.spare
            if set(map(loose, self._column(k))) <= trees and not self._is_numeric(k)
        ]
        self.tree = self._take(self._called({"tree"}) or of_trees, _TREE, "tree")
        last = [k for k in self.spare[-1:] if not headed and k > self.label and self._is_numeric(k)]
        self.count = self._take(self._called(_COUNT) or last, {"count"}, "count")

    def _column(self, k: int) -> list[str]:
        return [_cell(line, k) for line in self.body]

    def _is_numeric(self, k: int) -> bool:
        cells = list(filter(None, self._column(k)))
        return bool(cells) and all(map(is_number, cells))

    def _called(self, names: set[str]) -> list[int]:
        return [k for k in self.spare if loose(self.names[k]) in names]

    def _listed(self, columns: Iterable[int]) -> str:
        return listing(self.names[k] for k in columns)

    def _take(self, among: Sequence[int], usual: set[str], role: str) -> int | None:
        chosen = [k for k in among if loose(self.names[k]) in usual] or among
        if len(chosen) > 1:
            message = f"{self._listed(chosen)} could each hold the {role}"
            raise self.grid.error(self.top, message, help=f"call only the right column `{role}`")
        self.spare = [k for k in self.spare if k not in chosen]
        return chosen[0] if chosen else None

    def _entries(self) -> Iterator[tuple[Line, int]]:
        for line in itertools.chain(self.body, self.grid.lines):
            if len(line.cells) > len(self.names):
                message = f"this row has {len(line.cells)} cells, and others have {len(self.names)}"
                raise self.grid.error(line, message, help="look for a stray delimiter")
            yield (
                line,
                self.tally.category(
                    line, self.label, None if self.tree is None else _cell(line, self.tree)
                ),
            )

    def read(self, by: Sequence[str]) -> Data:
        if self.count is not None:
            return self._counts(self.count)
        others = (
            k
            for k in self.spare
            if not is_descriptive(self.names[k]) and not is_derived(self.names[k])
        )
        numeric, entries = [k for k in others if self._is_numeric(k)], self._entries()
        width = len(self.tally.matcher.model.cells)
        first = list(itertools.islice(entries, width + 1))
        if numeric and sorted(j for _, j in first) == list(range(width)):
            for (line, j), k in itertools.product(first, numeric):
                self.tally.put(k, line, j, k)
            data = _data(
                self.tally, self.names, (), "", "each column of numbers is read as a data set"
            )
            return attrs.evolve(data, names=[self.names[k] for k in numeric])
        return self._trials(itertools.chain(first, entries), numeric, by)

    def _counts(self, count: int) -> Data:
        # A nameless first column that differs in every row holds row numbers.
        keys = [
            k
            for k in self.spare
            if self.names[k] != "column 1" or len(set(self._column(k))) < len(self.body)
        ]
        for line, j in self._entries():
            self.tally.put(tuple(_cell(line, k) for k in keys), line, j, count)
        told_apart = f"; data sets are told apart by {self._listed(keys)}" * bool(keys)
        return _data(
            self.tally,
            self.names,
            keys,
            f"write 0 for a category that was never observed{told_apart}",
        )

    def _trials(
        self, entries: Iterable[tuple[Line, int]], numeric: Sequence[int], by: Sequence[str]
    ) -> Data:
        names, tally = self.names, self.tally
        descriptive = [
            k
            for k in self.spare
            if is_descriptive(names[k]) and not _PER_TRIAL.search(loose(names[k]))
        ]
        keys = [
            k
            for k in self.spare
            if names[k] in by
            or loose(names[k]) in _GROUP
            or (k in descriptive and PERSON.search(loose(names[k])))
        ]
        steady, seen, rows = set(self.spare), set(), 0
        for line, j in entries:
            tally.row(key := tuple(_cell(line, k) for k in keys), line, 0)[j] += 1
            steady -= {k for k in steady if _cell(line, k) != _cell(tally.rows[key][0], k)}
            seen.add((j, *(_cell(line, k) for k in descriptive)))
            rows += 1
        counts = tally.table("")
        if numeric and (len(seen) == rows or counts.min() == counts.max()):
            raise self.grid.error(
                self.top,
                "no category has more rows than another, "
                f"so {self._listed(numeric)} may hold counts",
                help="call the column of counts `count`; if rows are trials, remove that column",
            )
        sets = (
            f"with a data set for each {self._listed(keys)}"
            if keys
            else "and all form one data set (call a column `id` to split them)"
        )
        summed = [
            f"trials are summed over `{names[k]}`; --by keeps its groups apart"
            for k in descriptive
            if k not in steady
        ]
        return _data(
            tally, names, sorted(steady), "", f"each row is read as one trial, {sets}", *summed
        )


def read_crossed(grid: Grid, head: Sequence[Line], k: int, matcher: Matcher) -> Data | None:
    """A row for each tree and a column for each label, if that is what this table has."""
    model, names, body = matcher.model, head[k].cells, head[k + 1 :]
    trees, labels = (
        set(map(loose, model.layout)),
        [c for c, x in enumerate(names) if matcher.meanings(x)],
    )
    spare = [c for c in range(len(names)) if c not in labels]

    tree = next((c for c in spare if {loose(_cell(line, c)) for line in body} == trees), None)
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
                if loose(model.cells[j][0]) == loose(_cell(line, tree))
            ]
            if own:
                tally.put(tuple(_cell(line, x) for x in keys), line, own[0], c)
            elif _cell(line, c) not in ("", "0", "NA", "-"):
                raise grid.error(
                    line, f"tree `{_cell(line, tree)}` has no category `{names[c]}`", c + 1, cell=c
                )
    return _data(tally, names, keys, "give a row for each tree")
