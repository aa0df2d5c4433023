"""Counts in a model's category order, with what is known about each data set."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from mptalg.core import limits
from mptalg.core.alignment import alignment
from mptalg.core.arrays import Floats
from mptalg.core.model import Model
from mptalg.errors import MptError, listing, plural, suggestion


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

    @classmethod
    def of(cls, model: Model, counts: Any) -> Data:
        """From one row, or an array of rows, in the order of `model.categories`."""
        try:
            array = np.array(counts, dtype=np.float64, order="C", ndmin=2)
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
        return [f"columns are paired with categories thus: {pairs}"] * bool(pairs) + [*self.notes]

    def descriptions(self) -> Iterator[dict[str, Any]]:
        """The keys that identify each data set in a report."""
        for k, name in enumerate(self.names):
            about: dict[str, Any] = {"dataset": name}
            if self.columns:
                about["columns"] = {key: values[k] for key, values in self.columns.items()}
            yield about

    def pooled(self) -> Data:
        """The sum of all rows."""
        return attrs.evolve(
            self, counts=self.counts.sum(axis=0)[None], names=["pooled"], columns={}
        )

    def by(self, *columns: str) -> Data:
        """The sum of the rows within each group, by first appearance."""
        for column in columns:
            if column not in self.columns:
                raise MptError(
                    f"the data have no column `{column}` to group by",
                    help=suggestion(column, self.columns, "further columns"),
                )
        groups: dict[tuple[Any, ...], int] = {}
        members = [
            groups.setdefault(key, len(groups))
            for key in zip(*map(self.columns.__getitem__, columns))
        ]
        counts = np.zeros((len(groups), len(self.categories)))
        np.add.at(counts, members, self.counts)
        names = [", ".join(map(str, key)) for key in groups]
        return attrs.evolve(
            self, counts=counts, names=names, columns=dict(zip(columns, zip(*groups)))
        )

    def with_pooled(self) -> Data:
        """The rows and, if there are several, their sum."""
        if len(self) == 1:
            return self
        columns = {key: [*values, None] for key, values in self.columns.items()}
        counts = np.vstack([self.counts, self.pooled().counts])
        return attrs.evolve(self, counts=counts, names=[*self.names, "pooled"], columns=columns)

    def reordered(self, source: Model, model: Model) -> Data:
        """These counts of `source`, for another model with the same categories."""
        return self.taken(model, alignment(source, model))

    def taken(self, model: Model, order: Sequence[int]) -> Data:
        return attrs.evolve(
            self, categories=model.categories, counts=self.counts.take(order, axis=1)
        )


def valid_counts(array: Floats) -> np.typing.NDArray[np.bool_]:
    return (array >= 0) & (array <= limits.SAMPLE_SIZE.most)
