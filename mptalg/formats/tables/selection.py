"""Conditions on rows, such as `group = old`. They are matched and never evaluated as code."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mptalg.core.arrays import Flags
from mptalg.core.counts import Data
from mptalg.errors import MptError, listing, suggestion
from mptalg.formats.tables.body import Body
from mptalg.formats.tables.cells import MISSING, cell_text, number
from mptalg.formats.tables.spellings import person_key

DATASET = "dataset"
"""Stands for the number of a data set."""
_ANY_MISSING = "NA"
"""Stands for every spelling of a missing value, and for an empty cell."""
_CONDITION = re.compile(r"\s*(\S.*?)\s*(==?|!=|<=?|>=?)\s*([^\s=<>].*?)\s*")
_ORDERS: Mapping[str, Callable[[float, float], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


class Condition(NamedTuple):
    column: str
    sign: str
    value: str

    @classmethod
    def of(cls, text: str) -> Condition:
        if not (match := _CONDITION.fullmatch(text)):
            raise MptError(
                f"`{text}` is no condition on rows",
                help='write a column, one of = != < <= > >= and a value, as in "group = old"',
            )
        return cls(_unquoted(match[1]), match[2], match[3])

    def accepted(self, cells: Collection[str]) -> set[str]:
        """Those of a column's different cells that meet the condition."""
        if self.sign in _ORDERS:
            if (bound := number(self.value)) is None:
                raise MptError(f"`{self.sign}` needs a number, not `{self.value}`")
            values = {cell: number(cell) for cell in cells if cell not in MISSING}
            if words := [cell for cell, value in values.items() if value is None]:
                raise MptError(
                    f"`{self.column} {self.sign} {self.value}` needs numbers, "
                    f"but the column has {listing(words, 3)}",
                    help=f'leave those rows out first, with "{self.column} != {words[0]}"',
                )
            holds = _ORDERS[self.sign]
            return {x for x, value in values.items() if value is not None and holds(value, bound)}
        listed = [self.value] if _unquoted(self.value) in cells else self.value.split(",")
        equal = {cell for value in listed for cell in self._equal(_unquoted(value), cells)}
        return set(cells) - equal if self.sign == "!=" else equal

    def _equal(self, value: str, cells: Collection[str]) -> list[str]:
        if value in cells and value != _ANY_MISSING:
            return [value]
        if value in MISSING:
            return [cell for cell in cells if cell in MISSING]
        wanted = number(value)
        if wanted is not None and (found := [cell for cell in cells if number(cell) == wanted]):
            return found
        if found := [cell for cell in cells if person_key(cell) == person_key(value)]:
            return found
        # A misspelt value after != would otherwise keep the very rows that it was to remove.
        raise MptError(
            f"no row has `{self.column} = {value}`", help=suggestion(value, cells, "values")
        )


def _unquoted(text: str) -> str:
    text = text.strip()
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"`" else text


def rows_meeting(body: Body, conditions: Iterable[Condition]) -> Flags:
    """The rows of a table that meet conditions on its columns."""
    chosen = np.ones(len(body), np.bool_)
    for condition in conditions:
        body.check_computed(column := body.find(condition.column))
        levels = body.levels(column)
        if condition.sign in _ORDERS:
            levels = {code: levels[code] for code in np.unique(body.codes(column)[chosen]).tolist()}
        accepted = condition.accepted(dict.fromkeys(levels.values()))
        chosen &= np.isin(body.codes(column), [k for k, x in levels.items() if x in accepted])
    return chosen


def cells_meeting(cells: Sequence[str], condition: Condition) -> Flags:
    accepted = condition.accepted(dict.fromkeys(cells))
    return np.array([cell in accepted for cell in cells], np.bool_)


def data_meeting(data: Data, conditions: Sequence[Condition]) -> Data:
    """The data sets that meet conditions on their numbers, names or further columns."""
    if not conditions:
        return data
    chosen = np.ones(len(data), np.bool_)
    for condition in conditions:
        if condition.column in data.columns:
            values = data.columns[condition.column]
        elif condition.column == DATASET:
            numbered = all(number(x.strip()) is not None for x in condition.value.split(","))
            by_position = numbered and isinstance(data.names[0], str)
            values = range(1, len(data) + 1) if by_position else data.names
        else:
            raise MptError(
                f"the data have no column `{condition.column}` to select by",
                help=suggestion(condition.column, [DATASET, *data.columns], "columns"),
            )
        chosen &= cells_meeting(list(map(cell_text, values)), condition)
    require_some(chosen)
    return data.subset(np.flatnonzero(chosen).tolist())


def require_some(chosen: Flags) -> None:
    if not chosen.any():
        raise MptError("no row meets the conditions of --select")
