"""The cells of a table that hold counts, each with its category, and their sums by data set."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from mptalg.core.arrays import Flags, Floats, Ints
from mptalg.errors import MptError, listing, suggestion
from mptalg.formats.tables.body import Body, combined, groups
from mptalg.formats.tables.cells import MISSING, UNCOMPUTED, why_no_count
from mptalg.formats.tables.layouts import Crossed, Long
from mptalg.formats.tables.long import NO_COUNT
from mptalg.formats.tables.matching import Matcher

_BLANK = MISSING | {"0", "-"}
"""What a crossed table may have where a tree lacks the label."""


class Entries(Protocol):
    """`sets` gives the data set of each row, and `rows` says which rows are meant."""

    read: Sequence[int]
    """The columns that this reads."""

    def sums(self, sets: Ints, size: int, rows: Flags) -> Floats:
        """The counts of each data set, without the cells that `check` would refuse."""

    def check(self, rows: Flags, sets: Ints, keys: Sequence[int]) -> None:
        """Refuse what is wrong in these rows. `keys` are the columns that make up `sets`."""

    def check_computed(self, rows: Flags) -> None:
        """Refuse formulas without a value, in rows of totals too."""


class WideEntries:
    def __init__(self, body: Body, columns: Sequence[int]) -> None:
        self.body, self.read = body, columns
        self.counts, self.valid = body.counts(columns)

    def sums(self, sets: Ints, size: int, rows: Flags) -> Floats:
        return self.counts

    def check(self, rows: Flags, sets: Ints, keys: Sequence[int]) -> None:
        self.body.check_counts(self.read, self.valid, rows[:, None])

    def check_computed(self, rows: Flags) -> None:
        _check_computed(self.body, self.read, self.valid, rows)


class LabelledEntries:
    """Cells whose category depends on their row. Without columns of counts, each row counts 1."""

    def __init__(self, layout: Long | Crossed, matcher: Matcher) -> None:
        self.layout, self.matcher, self.body = layout, matcher, layout.body
        body = layout.body
        if isinstance(layout, Crossed):
            self.columns, naming = layout.labels, layout.tree
        else:
            self.columns = () if layout.count is None else (layout.count,)
            naming = (layout.category, *layout.tree)
        self.read: Sequence[int] = (*naming, *self.columns)
        if self.columns:
            self.counts, self.valid = body.counts(self.columns)
        else:
            self.counts, self.valid = np.ones((len(body), 1)), np.ones((len(body), 1), np.bool_)
        kinds, firsts = groups(combined(map(body.codes, naming), len(body)))
        # Where a table has its own codes for the trees, the labels must suffice.
        self.trees_named = any(
            matcher.has_tree(self._tree(row)) for row in firsts.tolist()
        ) and not (
            all(body.is_numeric(k) for k in layout.tree)
            and len(matcher.model.labels) == len(matcher.model.cells)
            and isinstance(layout, Long)
        )
        meant = [[self._meanings(row, x) for x in self._labels(row)] for row in firsts.tolist()]
        self.known = np.array([[len(x) == 1 for x in row] for row in meant])[kinds]
        self.categories = np.array([[min(x, default=0) for x in row] for row in meant])[kinds]

    def _tree(self, row: int) -> str:
        return "_".join(self.body.text(row, k) for k in self.layout.tree)

    def _labels(self, row: int) -> list[str]:
        if isinstance(self.layout, Crossed):
            return [self.body.names[k] for k in self.layout.labels]
        return [self.body.text(row, self.layout.category)]

    def _meanings(self, row: int, label: str) -> set[int]:
        if self.trees_named or isinstance(self.layout, Crossed):
            return self.matcher.in_tree(label, self._tree(row))
        return self.matcher.meanings(label)

    def _places(self, sets: Ints, rows: Flags) -> tuple[Ints, Flags]:
        """Where in the flattened table of counts each known cell of these rows belongs."""
        used = self.known & rows[:, None]
        return (sets[:, None] * len(self.matcher.model.cells) + self.categories)[used], used

    def sums(self, sets: Ints, size: int, rows: Flags) -> Floats:
        places, used = self._places(sets, rows)
        total = np.bincount(places, self.counts[used], size * len(self.matcher.model.cells))
        return total.astype(np.float64).reshape(size, -1)

    def check_computed(self, rows: Flags) -> None:
        _check_computed(self.body, self.columns, self.valid, rows)

    def check(self, rows: Flags, sets: Ints, keys: Sequence[int]) -> None:
        body = self.body
        self._check_labels(rows)
        if not self.columns:
            for k in keys:
                # Among words, NA may be a name.
                gaps = MISSING if body.is_numeric(k) else {""}
                codes = [code for code, text in body.levels(k).items() if text in gaps]
                for row in np.flatnonzero(rows & np.isin(body.codes(k), codes))[:1].tolist():
                    raise body.error(row, "the value is missing", "fill it in every row", k)
            return
        places, used = self._places(sets, rows)
        body.check_counts(self.columns, self.valid, used)
        width = len(self.matcher.model.cells)
        members, firsts = groups(places)
        for k in np.flatnonzero(firsts[members] != np.arange(len(places)))[:1].tolist():
            remedy = "give each category one count; check the labels around it"
            if isinstance(self.layout, Long) and body.names[self.columns[0]]:
                remedy += f". If each row is a trial, say --count {NO_COUNT}"
            message = (
                f"`{self.matcher.spelling(places[k] % width)}` is listed twice in this data set"
            )
            raise body.error(int(np.nonzero(used)[0][k]), message, remedy, self.read[0])
        short = np.bincount(places // width, minlength=sets.max() + 1) < width
        for row in np.flatnonzero(rows & short[sets])[:1].tolist():
            present = set((places[places // width == sets[row]] % width).tolist())
            missing = [self.matcher.spelling(j) for j in range(width) if j not in present]
            remedy = "write 0 for a category that was never observed"
            if keys and body.names[self.columns[0]]:
                remedy += f"; data sets are told apart by {body.titles(keys)}"
            message = f"the data set that starts here has no count for {listing(missing)}"
            raise body.error(row, message, remedy)

    def _check_labels(self, rows: Flags) -> None:
        body, layout = self.body, self.layout
        unknown = ~self.known & rows[:, None]
        if isinstance(layout, Long):
            for row in np.flatnonzero(unknown)[:1].tolist():
                raise self._unknown(row, layout.category)
            return
        for row, k in np.argwhere(unknown).tolist():
            column = layout.labels[k]
            if body.text(row, column) not in _BLANK:
                message = f"tree `{self._tree(row)}` has no category `{body.names[column]}`"
                raise body.error(row, message, None, column)

    def _unknown(self, row: int, column: int) -> MptError:
        body, model = self.body, self.matcher.model
        label, tree = body.text(row, column), self._tree(row)
        found = self._meanings(row, label)
        if self.layout.tree and not self.matcher.has_tree(tree) and self.matcher.meanings(label):
            message = f"the model has no tree `{tree}`" if tree else "the cell is empty"
            remedy = suggestion(tree, model.layout, "trees")
            return body.error(row, message, remedy, self.layout.tree[0])
        if found:
            remedy = (
                f"name the columns of trees with --tree, or write `{model.categories[min(found)]}`"
            )
            return body.error(row, f"several trees have `{label}`", remedy, column)
        if label == UNCOMPUTED:
            return body.error(row, *why_no_count(label), column)
        owner = f"tree `{tree}`" if self.trees_named else "the model"
        message = f"{owner} has no category `{label}`" if label else "the cell is empty"
        remedy = suggestion(label, model.labels, "categories")
        if label in MISSING:
            remedy = f"if the response is missing, {body.how_to_skip(row, column)}"
        return body.grid.error(body.start + row, message, remedy, column)


def _check_computed(body: Body, columns: Sequence[int], valid: Flags, rows: Flags) -> None:
    if not valid.all() and UNCOMPUTED in body.grid.texts:
        for row, k in np.argwhere(~valid & rows[:, None]).tolist():
            if body.text(row, columns[k]) == UNCOMPUTED:
                raise body.error(row, *why_no_count(UNCOMPUTED), columns[k])
