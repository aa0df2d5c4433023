"""Results as rows of a table, for pandas, notebooks and the command line."""

from __future__ import annotations

import html
import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import attrs

from mptalg.errors import MptError, display_width, printable

Row: TypeAlias = dict[str, Any]

_SHOWN = 20
_COLUMN_NAMES = {
    "estimates": "{}",
    "columns": "{}",
    "counts": "{}",
    "standard_errors": "se_{}",
    "expected": "expected_{}",
}


def flat(row: Row) -> Row:
    """A row with one value in each column."""
    cells: Row = {}

    def put(name: str, value: Any, group: str) -> None:
        # A parameter called `p` must not overwrite the p-value.
        while name in row or name in cells:
            name = f"{group}.{name}"
        cells[name] = value

    for key, value in row.items():
        if not isinstance(value, Mapping):
            listed = isinstance(value, list | tuple)
            cells[key] = (
                ("; " if key == "notes" else ",").join(map(str, value)) if listed else value
            )
            continue
        prefix = key.removesuffix("intervals")
        for name, entry in value.items():
            if prefix != key:
                put(f"{prefix}low_{name}", entry[0], key)
                put(f"{prefix}high_{name}", entry[1], key)
            else:
                put(_COLUMN_NAMES.get(key, key + "_{}").format(name), entry, key)
    return cells


def cell_text(value: Any) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.1e}" if 0 < abs(value) < 5e-5 else f"{value + 0.0:.4f}"
    return printable(str(value))


def text_table(rows: Iterable[Row]) -> str:
    """Aligned columns, with numbers to the right. Columns that are empty throughout are dropped."""
    flats = [flat(row) for row in rows]
    columns = []
    for name in dict.fromkeys(key for row in flats for key in row):
        values = [row.get(name) for row in flats]
        if all(value is None or value == "" for value in values):
            continue
        texts = [printable(name), *map(cell_text, values)]
        width = max(map(display_width, texts))
        right = not any(isinstance(value, str | bool) for value in values)
        pads = (" " * (width - display_width(text)) for text in texts)
        columns.append([pad + text if right else text + pad for pad, text in zip(pads, texts)])
    return "\n".join("  ".join(line).rstrip() for line in zip(*columns))


class Tabular:
    """A result that has `rows`, and so converts to pandas and displays as a table."""

    def rows(self) -> Iterator[Row]:
        raise NotImplementedError

    def to_pandas(self, **options: Any) -> Any:
        try:
            import pandas as pd
        except ImportError:
            raise MptError("pandas is not installed", help="pip install 'mptalg[pandas]'") from None
        return pd.DataFrame([flat(row) for row in self.rows(**options)])

    def _preview(self) -> tuple[list[Row], bool]:
        rows = list(itertools.islice(self.rows(), _SHOWN + 1))
        hidden = ("standard_errors", "expected")
        return [{k: v for k, v in row.items() if k not in hidden} for row in rows[:_SHOWN]], len(
            rows
        ) > _SHOWN

    def __repr__(self) -> str:
        rows, more = self._preview()
        return text_table(rows) + "\n..." * more

    def _repr_html_(self) -> str:
        rows, more = self._preview()
        flats = [flat(row) for row in rows]
        names = list(dict.fromkeys(key for row in flats for key in row))

        def line(tag: str, values: Iterable[Any]) -> str:
            return (
                f"<tr>{''.join(f'<{tag}>{html.escape(cell_text(v))}</{tag}>' for v in values)}</tr>"
            )

        body = "".join(line("td", map(row.get, names)) for row in flats)
        return f"<table>{line('th', names)}{body}</table>{'<p>...</p>' * more}"


@attrs.frozen(repr=False)
class Table(Tabular):
    """A list of rows, each a dict."""

    entries: Sequence[Row]

    def rows(self) -> Iterator[Row]:
        return iter(self.entries)

    __iter__ = rows

    def __getitem__(self, index: int) -> Row:
        return self.entries[index]

    def __len__(self) -> int:
        return len(self.entries)
