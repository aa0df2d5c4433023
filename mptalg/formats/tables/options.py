"""What a user can say about a table of counts."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, Literal, TypeAlias, TypedDict

import attrs

from mptalg.errors import MptError, suggestion

Order: TypeAlias = Literal["file", "sorted"]


class TableOptions(TypedDict, total=False):
    """The keywords of every function that takes counts. None and () mean "not given"."""

    pool: bool
    """Sum all rows."""
    by: str | Sequence[str] | None
    """Sum the rows within the groups of these columns."""
    sheet: str | None
    """The sheet of a workbook."""
    columns: str | Sequence[str] | None
    """The columns of counts, in the order of the model's categories."""
    category: str | None
    """The column that names the category of each row."""
    count: str | None
    """The column of counts, in a table with a row for each category."""
    tree: str | Sequence[str] | None
    """The columns that together name the tree of each row."""
    id: str | None
    """The column that names the person."""
    header: bool | None
    """Whether the table has a row of column names."""
    order: Order | None
    """For a table without names: the order of the `.eqn` file, or MPTinR's sorted one."""
    select: str | Sequence[str] | None
    """Conditions that a row must meet, such as "group = old" or "id != 7"."""


@attrs.frozen
class Options:
    """`TableOptions`, checked and each in one form."""

    pool: bool = False
    by: tuple[str, ...] = ()
    sheet: str | None = None
    columns: tuple[str, ...] = ()
    category: str | None = None
    count: str | None = None
    tree: tuple[str, ...] = ()
    id: str | None = None
    header: bool | None = None
    order: Order | None = None
    select: tuple[str, ...] = ()

    @classmethod
    def of(cls, given: TableOptions) -> Options:
        known = attrs.fields_dict(cls)
        values: dict[str, Any] = {}
        for name, value in given.items():
            if name not in known:
                raise MptError(
                    f"there is no option `{name}`", help=suggestion(name, known, "table options")
                )
            if value is not None:
                values[name] = _checked(name, value)
        options = cls(**values)
        if options.columns and (options.category or options.count):
            raise MptError(
                "--columns is for a table with a column for each category, "
                "and --category and --count for one with a row for each",
                help="give only those that fit the table",
            )
        return options


def _checked(name: str, value: Any) -> Any:
    if name in ("pool", "header"):
        if not isinstance(value, bool):
            raise MptError(f"`{name}` must be True or False, not {value!r}")
    elif name == "order":
        if value not in ("file", "sorted"):
            raise MptError(f"`order` must be `file` or `sorted`, not {value!r}")
    elif name in ("by", "columns", "tree", "select"):
        items = (
            list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
        )
        if not all(isinstance(item, str) for item in items):
            raise MptError(f"`{name}` must be text or a list of texts, not {value!r}")
        if isinstance(value, str) and name in ("columns", "tree"):
            return tuple(part.strip() for part in value.split(","))
        return tuple(items)
    elif not isinstance(value, str):
        raise MptError(f"`{name}` must be text, not {value!r}")
    return value
