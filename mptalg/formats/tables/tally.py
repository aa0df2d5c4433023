"""Counts that arrive one at a time, each with its category and its data set."""

from __future__ import annotations

from collections.abc import Hashable

import numpy as np

from mptalg.core import limits
from mptalg.core.arrays import Floats
from mptalg.errors import MptError, listing, suggestion
from mptalg.formats.tables.grids import Counts, Grid, Line
from mptalg.formats.tables.matching import Matcher, loose


class Tally:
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
            found = self.matcher.meanings(label) or self.matcher.meanings(f"{tree}_{label}")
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
