"""What each column of a table holds. Deciding gives one of these values, and reading takes it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TypeAlias

import attrs

from mptalg.formats.tables.body import Body


@attrs.frozen
class Wide:
    """A row for each data set and a column for each category."""

    body: Body
    columns: tuple[int, ...]
    """The column of each category."""
    pairing: Mapping[str, str]
    """The pairs of category and column that the user should check."""
    notes: tuple[str, ...] = ()


@attrs.frozen
class Crossed:
    """A row for each tree of each data set, and a column for each label."""

    body: Body
    tree: tuple[int, ...]
    labels: tuple[int, ...]
    keys: tuple[int, ...]
    """The columns that tell the data sets apart."""


@attrs.frozen
class Long:
    """A row for each category of each data set, or, without `count`, for each trial."""

    body: Body
    category: int
    tree: tuple[int, ...]
    count: int | None
    keys: tuple[int, ...]
    """The columns that tell the data sets apart."""


@attrs.frozen
class Transposed:
    """A row for each category and a column for each data set."""

    body: Body
    category: int
    tree: tuple[int, ...]
    data_sets: tuple[int, ...]


Layout: TypeAlias = Wide | Crossed | Long | Transposed
