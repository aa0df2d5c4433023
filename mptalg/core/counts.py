"""Counts in a model's category order, with what is known about each data set."""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import attrs
import numpy as np

from mptalg.core import limits
from mptalg.core.alignment import alignment
from mptalg.core.arrays import Flags, Floats, Ints
from mptalg.core.model import Model
from mptalg.errors import MptError, listing, plural, suggestion

Unit: TypeAlias = Literal["person", "trial"]

MISSING = frozenset({"", "NA", "NaN", "nan", "N/A", "#N/A", "<NA>"})
"""How programs write a missing value."""


class Factor(NamedTuple):
    """A column of the table whose values are conditions of the model."""

    column: str
    names: tuple[str, ...]
    """The conditions, as they end the names of trees and parameters."""
    of_category: tuple[int, ...]
    """For each category, the index of its condition."""

    def taken(self, order: Sequence[int]) -> Factor:
        return self._replace(of_category=tuple(self.of_category[j] for j in order))

    def presence(self, counts: Floats) -> Flags:
        """For each row and condition, whether there are trials."""
        return np.asarray(counts @ np.eye(len(self.names))[list(self.of_category)] > 0)


class Summands(NamedTuple):
    """The rows behind counts that were summed."""

    rows: Data
    sums: Ints
    """For each of those rows, the index of the sum that it went into."""


@attrs.frozen(eq=False)
class Data:
    categories: tuple[str, ...]
    counts: Floats
    """A row for each data set."""
    names: Sequence[str | int]
    """What each data set is called in reports. By default they are numbered from 1."""
    columns: Mapping[str, Sequence[Any]] = attrs.field(factory=dict)
    """Further columns of the table, such as person and group."""
    pairing: Mapping[str, str] = attrs.field(factory=dict)
    """The column taken for each category, if they had to be matched by position."""
    notes: tuple[str, ...] = ()
    """How the table was understood, where the user should check that."""
    person: str | None = None
    """Which of `columns` names the person. Without one, each row is a person."""
    summands: Summands | None = None
    """For sums, the rows of the table as they were read."""
    factors: tuple[Factor, ...] = ()
    """The columns of conditions, in the order in which their names end those of parameters."""
    shared: tuple[str, ...] = ()
    """The parameters that the conditions have in common."""
    unit: Unit = "person"
    """The sampling unit of summed rows."""

    @classmethod
    def of(cls, model: Model, counts: Any) -> Data:
        """From one row, or an array of rows, in the order of `model.categories`."""
        try:
            array = np.array(counts, dtype=np.float64, order="C", ndmin=2)
            if hasattr(counts, "mask") and np.ma.is_masked(counts):
                raise MptError("some counts are masked", help="leave out the rows that lack counts")
        except (TypeError, ValueError):
            raise MptError("counts must be numbers, in rows of equal length") from None
        if array.ndim > 2 or array.shape[1] != len(model.cells):
            raise MptError(
                f"a data set has {plural(array.shape[-1], 'count')}, but the model has "
                f"{plural(len(model.cells), 'category', 'categories')}",
                help=f"give rows in the order {listing(model.categories)}",
            )
        if not len(array):
            raise MptError("there are no data sets")
        limits.ROWS.check(len(array))
        for row, column in np.argwhere(~valid_counts(array))[:1]:
            raise MptError(
                f"row {row + 1}, column `{model.categories[column]}`: "
                f"{array[row, column]:g} is not a count",
                help="counts are numbers from 0 to 10^15",
            )
        return cls(model.categories, array, range(1, len(array) + 1))

    def __len__(self) -> int:
        return len(self.counts)

    def remarks(self) -> list[str]:
        """What the user should check about how the table was understood."""
        pairs = "; ".join(f"{category} <- {column}" for category, column in self.pairing.items())
        paired = [f"columns are paired with categories thus: {pairs}"] if pairs else []
        return [*paired, *self.notes]

    def noted(self, note: str) -> Data:
        return attrs.evolve(self, notes=(*self.notes, note))

    def subset(self, rows: Sequence[int]) -> Data:
        """These rows, under the names that they have."""
        summands = self.summands
        if summands is not None:
            place = {row: k for k, row in enumerate(rows)}
            behind = [k for k, row in enumerate(summands.sums.tolist()) if row in place]
            sums = np.array([place[row] for row in summands.sums[behind].tolist()], np.int64)
            summands = Summands(summands.rows.subset(behind), sums)
        return attrs.evolve(
            self,
            counts=self.counts[list(rows)],
            names=[self.names[k] for k in rows],
            columns={key: [values[k] for k in rows] for key, values in self.columns.items()},
            summands=summands,
        )

    def descriptions(self) -> Iterator[dict[str, Any]]:
        """The keys that identify each data set in a report."""
        for k, name in enumerate(self.names):
            about: dict[str, Any] = {"dataset": name}
            if self.columns:
                about["columns"] = {key: values[k] for key, values in self.columns.items()}
            yield about

    def filled(self, column: str) -> Sequence[Any]:
        """The values of a further column, which every row must have."""
        if column not in self.columns:
            raise MptError(
                f"the data have no column `{column}` to group by",
                help=suggestion(column, self.columns, "further columns"),
            )
        for name, value in zip(self.names, self.columns[column]):
            if _is_gap(value):
                raise MptError(
                    f"data set {name} has no value in the column `{column}`",
                    help=f'fill it in, or leave such rows out with --select "{column} != NA"',
                )
        return self.columns[column]

    def identified_by(self, columns: Sequence[str]) -> Data:
        """With the persons that these columns name. Several get a new column that joins them."""
        for column in columns:
            if column not in self.columns:
                raise MptError(
                    f"the data have no column `{column}` with values",
                    help=suggestion(column, self.columns, "further columns"),
                )
        if len(columns) < 2:
            return attrs.evolve(self, person=columns[0]) if columns else self
        name = ", ".join(columns)
        for column in columns:
            self._check_ids(column)
        ids = [", ".join(map(str, key)) for key in zip(*map(self.filled, columns))]
        return attrs.evolve(self, columns={**self.columns, name: ids}, person=name)

    def _check_ids(self, column: str) -> None:
        """Otherwise all who lack an id would be taken for one person."""
        for value in self.columns[column]:
            if isinstance(value, str) and value and value in MISSING:
                raise MptError(
                    f"`{value}` in the column `{column}` may be a person or a missing value",
                    help=f'rename it, or leave such rows out with --select "{column} != NA"',
                )

    def persons(self, apart: Sequence[str] = ()) -> Ints:
        """Each row's person, numbered by first appearance. A row without an id is one of its own.

        Rows that differ in the columns `apart` get different numbers too.
        """
        if self.person is None:
            return np.arange(len(self))
        self._check_ids(self.person)
        ids = (object() if _is_gap(value) else value for value in self.columns[self.person])
        return _numbered(zip(ids, *map(self.columns.__getitem__, apart)))

    def merged(self, members: Ints) -> Data:
        """The sum of the rows with each number, with the columns on which those agree.

        The numbers go by first appearance. Unlike a pool, such a sum stands for one person.
        """
        firsts = np.unique(members, return_index=True)[1]
        if len(firsts) == len(self):
            return self
        counts = np.zeros((len(firsts), len(self.categories)))
        np.add.at(counts, members, self.counts)
        leaders, rows = firsts[members].tolist(), firsts.tolist()
        columns = {
            key: [values[k] for k in rows]
            for key, values in self.columns.items()
            if all(value == values[k] for value, k in zip(values, leaders))
        }
        names = range(1, len(rows) + 1)
        return attrs.evolve(self, counts=counts, names=names, columns=columns, summands=None)

    def by_person(self) -> Summands:
        """Who is behind the data sets: a row for each person in each of them.

        A person has zeros in the trees of conditions that they were not in.
        """
        rows, sums = self.summands or Summands(self, np.arange(len(self)))
        members = _numbered(zip(rows.persons().tolist(), sums.tolist()))
        return Summands(rows.merged(members), sums[np.unique(members, return_index=True)[1]])

    def groups(self) -> list[str]:
        """For each row, its conditions among those that vary between rows, joined by `_`.

        It is empty where all conditions vary within rows.
        """
        between = []
        for factor in self.factors:
            present = factor.presence(self.counts)
            if (present.sum(axis=1) <= 1).all():
                between.append([factor.names[k] for k in present.argmax(axis=1).tolist()])
        return ["_".join(names[k] for names in between) for k in range(len(self))]

    def suffixes(self) -> list[str]:
        """The endings that the conditions can give to the name of a parameter."""
        combinations = itertools.product(*(factor.names for factor in self.factors))
        return ["_" + "_".join(names[k:]) for names in combinations for k in range(len(names))]

    def pooled(self) -> Data:
        """The sum of all rows."""
        return self._summed(np.zeros(len(self), np.int64), ["pooled"], {})

    def _summed(
        self, sums: Ints, names: Sequence[str], columns: Mapping[str, Sequence[Any]]
    ) -> Data:
        counts = np.zeros((len(names), len(self.categories)))
        np.add.at(counts, sums, self.counts)
        earlier = self.summands
        return attrs.evolve(
            self,
            counts=counts,
            names=names,
            columns=columns,
            person=self.person if self.person in columns else None,
            summands=Summands(earlier.rows, sums[earlier.sums])
            if earlier
            else Summands(self, sums),
        )

    def by(self, *columns: str) -> Data:
        """The sum of the rows within each group, by first appearance."""
        keys = list(zip(*map(self.filled, columns)))
        groups = dict.fromkeys(keys)
        names = [", ".join(map(str, key)) for key in groups]
        return self._summed(_numbered(keys), names, dict(zip(columns, zip(*groups))))

    def with_pooled(self) -> Data:
        """The rows and, if there are several, their sum."""
        if len(self) == 1:
            return self
        columns = {key: [*values, None] for key, values in self.columns.items()}
        counts = np.vstack([self.counts, self.counts.sum(axis=0)])
        names = [*self.names, "pooled"]
        # Each row stands behind its own data set, and once more behind the sum.
        rows, sums = self.summands or Summands(self, np.arange(len(self)))
        twice = rows.subset([*range(len(rows))] * 2)
        summands = Summands(twice, np.concatenate([sums, np.full(len(rows), len(self))]))
        return attrs.evolve(self, counts=counts, names=names, columns=columns, summands=summands)

    def reordered(self, source: Model, model: Model) -> Data:
        """These counts of `source`, for another model with the same categories."""
        return self.taken(model, alignment(source, model))

    def taken(self, model: Model, order: Sequence[int]) -> Data:
        summands = self.summands
        return attrs.evolve(
            self,
            categories=model.categories,
            counts=self.counts.take(order, axis=1),
            factors=tuple(factor.taken(order) for factor in self.factors),
            summands=summands and Summands(summands.rows.taken(model, order), summands.sums),
        )


def _is_gap(value: Any) -> bool:
    return value is None or value == ""


def _numbered(keys: Iterable[Hashable]) -> Ints:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int64)


def valid_counts(array: Floats) -> Flags:
    return (array >= 0) & (array <= limits.SAMPLE_SIZE.most)
