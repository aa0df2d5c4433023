"""Results as rows of a table, for pandas, notebooks and the command line."""

from __future__ import annotations

import html
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import attrs

from mptalg.core.exhibits import Exhibit, terminal_width
from mptalg.core.exhibits import cell_text as cell_text
from mptalg.errors import MptError, printable

Row: TypeAlias = dict[str, Any]

MOST_IN_DETAIL = 3
"""With more data sets, a table of estimates for each would no longer fit a screen or a page."""
_SHOWN = 20
"""Rows of a result at a prompt."""
_DETAILS = ("standard_errors", "expected", "heterogeneity")
_ALIAS = re.compile(r"[\w.]+|\d+/\d+")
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
        if key in ("interval", "sigma_interval"):
            prefix = key.removesuffix("interval")
            cells[f"{prefix}low"], cells[f"{prefix}high"] = value or (None, None)
            continue
        if not isinstance(value, Mapping):
            listed = isinstance(value, list | tuple)
            cells[key] = (
                ("; " if key == "notes" else ",").join(map(str, value)) if listed else value
            )
            continue
        if key == "constraints":
            cells[key] = "; ".join(map(" = ".join, value.items()))
            continue
        prefix = key.removesuffix("intervals")
        for name, entry in value.items():
            if prefix != key:
                put(f"{prefix}low_{name}", entry[0], key)
                put(f"{prefix}high_{name}", entry[1], key)
            elif isinstance(entry, Mapping):
                for other, inner in entry.items():
                    put(f"{key}_{name}_{other}", inner, key)
            else:
                put(_COLUMN_NAMES.get(key, key + "_{}").format(name), entry, key)
    return cells


def is_alias(meaning: str | None) -> bool:
    """Whether a constraint's right side only repeats a parameter or states a value."""
    return meaning is not None and bool(_ALIAS.fullmatch(meaning))


def lengthened(rows: Iterable[Row]) -> Iterator[Row]:
    """A row for each parameter of each fit, or for each category of each data set."""
    for row in rows:
        about: Row = {key: row[key] for key in ("model", "dataset", "columns") if key in row}
        if "estimates" in row:
            for name, estimate in row["estimates"].items():
                meaning = row.get("constraints", {}).get(name)
                yield {
                    **about,
                    "parameter": name,
                    "estimate": estimate,
                    "se": row["standard_errors"][name],
                    **dict(zip(("low", "high"), row.get("intervals", {}).get(name, ()))),
                    "constraint": meaning and f"{name} = {meaning}",
                    **{key: row[key] for key in ("level", "unit", "notes") if key in row},
                }
        elif "counts" in row:
            yield from ({**about, "category": x, "count": n} for x, n in row["counts"].items())
        elif "parameter" in row:
            yield row
        else:
            raise MptError("--long is for estimates and counts", help="leave it out")


def exhibit(rows: Iterable[Row], caption: str = "", remarks: Iterable[str] = ()) -> Exhibit:
    """The rows as people see them: flat, with their notes below and tied parameters named so."""
    cells, own, constraints = [], set[str](), dict[str, None]()
    for row in rows:
        if bound := row.get("constraints"):
            constraints[", ".join(map(" = ".join, bound.items()))] = None
            row = _without_aliases(row)
        cells.append(flat(row) | {"notes": row.get("notes")})
        own.update(cells[-1].keys() - row.keys())
    said = [*(f"With {text}." for text in constraints), *remarks]
    return attrs.evolve(Exhibit.of(cells, caption, said), own=own)


def _without_aliases(row: Row) -> Row:
    aliases = {name for name, meaning in row["constraints"].items() if is_alias(meaning)}
    shown = {key: value for key, value in row.items() if key != "constraints"}
    for key in shown.keys() & {"estimates", "standard_errors", "intervals"}:
        shown[key] = {name: x for name, x in row[key].items() if name not in aliases}
    return shown


class Tabular:
    """A result that has `rows`, and so converts to pandas and displays as a table."""

    def rows(self) -> Iterator[Row]:
        raise NotImplementedError

    def printed_rows(self, long: bool = False) -> Iterator[Row]:
        """The rows behind its tables for people. `long` says that they will be lengthened."""
        return self.rows()

    def to_pandas(self, long: bool = False, **options: Any) -> Any:
        """`long` gives a row for each parameter, and `options` go to `rows`."""
        try:
            import pandas as pd
        except ImportError:
            raise MptError("pandas is not installed", help="pip install 'mptalg[pandas]'") from None
        rows = self.rows(**options)
        return pd.DataFrame(list(map(flat, lengthened(rows) if long else rows)))

    def _preview(self) -> Exhibit:
        rows = list(itertools.islice(self.rows(), _SHOWN + 1))
        shown = ({k: v for k, v in row.items() if k not in _DETAILS} for row in rows[:_SHOWN])
        return exhibit(shown, remarks=["..."] if len(rows) > _SHOWN else [])

    def __repr__(self) -> str:
        return self._preview().text(terminal_width())

    def _repr_html_(self) -> str:
        shown = self._preview()

        def line(tag: str, values: Iterable[Any], mark: str = "") -> str:
            cells = "".join(f"<{tag}>{html.escape(cell_text(x))}</{tag}>" for x in values)
            return f"<tr>{cells}<td><sup>{mark}</sup></td></tr>" if mark else f"<tr>{cells}</tr>"

        rows = zip(zip(*shown.columns.values()), shown.marks)
        body = "".join(line("td", cells, mark) for cells, mark in rows)
        notes = [*shown.remarks, *(f"{x}: {text}" for x, text in shown.footnotes.items())]
        below = "".join(f"<p>{html.escape(printable(note))}</p>" for note in notes)
        return f"<table>{line('th', shown.columns)}{body}</table>{below}"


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
