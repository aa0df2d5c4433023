"""What a user can say about a table of counts."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, Literal, TypeAlias, TypedDict

import attrs

from mptalg.core.counts import Unit
from mptalg.errors import MptError, suggestion

Order: TypeAlias = Literal["file", "sorted"]

_CHOICES = {"order": ("file", "sorted"), "unit": ("person", "trial")}
_WITH_COMMAS = ("columns", "tree", "id")


class TableOptions(TypedDict, total=False):
    """The keywords of every function that takes counts. None and () mean "not given"."""

    pool: bool
    """Sum all rows."""
    by: str | Sequence[str] | None
    """Sum the rows within the groups of these columns."""
    sheet: str | None
    """The sheet of a workbook, or the object of an R file."""
    columns: str | Sequence[str] | None
    """The columns of counts, in the order of the model's categories."""
    category: str | None
    """The column that names the category of each row."""
    count: str | None
    """The column of counts, in a table with a row for each category."""
    tree: str | Sequence[str] | None
    """The columns that together name the tree of each row."""
    id: str | Sequence[str] | None
    """The column that names the person, or several that do so together."""
    header: bool | None
    """Whether the table has a row of column names."""
    order: Order | None
    """For a table without names: the order of the `.eqn` file, or MPTinR's sorted one."""
    select: str | Sequence[str] | None
    """Conditions that a row must meet, such as "group = old" or "id != 7"."""
    conditions: str | Sequence[str] | None
    """Columns whose values each get a copy of the model. The persons are then summed."""
    share: str | Sequence[str] | None
    """The parameters that the conditions have in common."""
    unit: Unit | None
    """The sampling unit of summed counts. "trial" gives the classical multinomial analysis."""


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
    id: tuple[str, ...] = ()
    header: bool | None = None
    order: Order | None = None
    select: tuple[str, ...] = ()
    conditions: tuple[str, ...] = ()
    share: tuple[str, ...] = ()
    unit: Unit | None = None

    @property
    def apart(self) -> tuple[str, ...]:
        """The columns whose values must not be mixed in a data set."""
        return (*self.by, *self.conditions)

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
        if options.share and not options.conditions:
            raise MptError("--share needs --conditions", help="name the column of conditions")
        if both := [name for name in options.conditions if name in options.by]:
            raise MptError(
                f"`{both[0]}` is given to both --by and --conditions",
                help="--by fits its groups one by one, and --conditions fits them in one model",
            )
        return options


def _checked(name: str, value: Any) -> Any:
    if name in ("pool", "header"):
        if not isinstance(value, bool):
            raise MptError(f"`{name}` must be True or False, not {value!r}")
    elif name in _CHOICES:
        if value not in _CHOICES[name]:
            first, second = _CHOICES[name]
            raise MptError(f"`{name}` must be `{first}` or `{second}`, not {value!r}")
    elif name in ("by", "columns", "tree", "id", "select", "conditions", "share"):
        items = (
            list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
        )
        if not all(isinstance(item, str) for item in items):
            raise MptError(f"`{name}` must be text or a list of texts, not {value!r}")
        if name in ("conditions", "share") or (isinstance(value, str) and name in _WITH_COMMAS):
            return tuple(part.strip() for item in items for part in item.split(","))
        return tuple(items)
    elif not isinstance(value, str):
        raise MptError(f"`{name}` must be text, not {value!r}")
    return value
