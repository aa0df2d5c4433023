"""Rows of results as JSON and CSV, written at once or as a stream that can be resumed."""

from __future__ import annotations

import contextlib
import csv
import io
import json
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import IO, Any

from mptalg.core import limits
from mptalg.core.results import Row, flat
from mptalg.errors import MptError
from mptalg.formats.files import Location, accessing, read_source, write_files
from mptalg.formats.tables.grids import is_number


def json_text(value: Any) -> str:
    """Strict JSON: NaN becomes null, and an infinity 1e999, which parsers read as infinite."""
    if isinstance(value, float):
        return "null" if math.isnan(value) else repr(float(value)).replace("inf", "1e999")
    if isinstance(value, Mapping):
        return f"{{{', '.join(f'{json.dumps(str(k))}: {json_text(v)}' for k, v in value.items())}}}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(json_text, value))}]"
    return json.dumps(value)


def json_lines(rows: Iterable[Row], resumed: bool = False) -> Iterator[str]:
    """A list with a row on each line. Commas lead, so that each line is final once written."""
    for row in rows:
        yield f"{',' if resumed else '['}{json_text(row)}\n"
        resumed = True
    yield "]\n" if resumed else "[]\n"


def _csv_cell(value: Any) -> Any:
    if isinstance(value, str):
        # Spreadsheets run a cell that starts like a formula.
        return (
            "'" * (value.lstrip(" ").startswith(tuple("=+-@\t\r")) and not is_number(value)) + value
        )
    return "" if isinstance(value, float) and math.isnan(value) else value


def csv_lines(
    rows: Iterable[Row], resumed: bool = False, names: Iterable[str] | None = None
) -> Iterator[str]:
    """The columns are `names`, or else those of the first row."""

    def line(cells: Iterable[Any]) -> str:
        csv.writer(text := io.StringIO(), lineterminator="\n").writerow(map(_csv_cell, cells))
        return text.getvalue()

    for cells in map(flat, rows):
        if names is None:
            names = list(cells)
        if not resumed:
            yield line(names)
            resumed = True
        yield line(map(cells.get, names))


def is_json(path: Path) -> bool:
    if path.suffix.lower() not in (".csv", ".json"):
        raise MptError(f"`{path.name}` names no format for a table", help="end it in .csv or .json")
    return path.suffix.lower() == ".json"


def write_rows(groups: Iterable[Iterable[Row]], path: Path) -> None:
    """All rows of a group have the same columns. Groups are read as late as possible."""
    iterators = [iter(group) for group in groups]
    firsts = [list(zip(range(1), rows)) for rows in iterators]
    names = list(dict.fromkeys(name for first in firsts for _, row in first for name in flat(row)))
    rows = (
        row
        for first, rest in zip(firsts, iterators)
        for part in ([x for _, x in first], rest)
        for row in part
    )
    write_files({path: json_lines(rows) if is_json(path) else csv_lines(rows, names=names)})


def _marker(path: Path) -> Path:
    return path.with_name(path.name + ".unfinished")


def _lock(file: IO[bytes], path: Path) -> None:
    """Until the file is closed or the process ends, however it ends."""
    import portalocker

    # Some network file systems have no locks, which must not stop a survey.
    with contextlib.suppress(portalocker.LockException):
        try:
            portalocker.lock(file, portalocker.LOCK_EX | portalocker.LOCK_NB)
        except portalocker.AlreadyLocked:
            raise MptError(
                f"another survey is writing `{path}`", help="let it finish, or stop it first"
            ) from None


def stream_rows(rows_after: Callable[[int], Iterable[Row]], path: Path, settings: str) -> int:
    """Append each row as it comes, going on from an unfinished run. Returns the rows kept from it.

    While the file is unfinished, a marker beside it records the settings. A finished file stays
    until its successor is finished too.
    """
    marker, lines = _marker(path), json_lines if is_json(path) else csv_lines
    with accessing(path, "write"):
        if path.is_file() and path.stat().st_size and not marker.exists():
            old = path.resolve()
            successor = old.with_name(f".{old.stem}.next{path.suffix}")
            done = stream_rows(rows_after, successor, settings)
            successor.chmod(old.stat().st_mode)
            successor.replace(old)
            return done
        with path.open("a+b") as file:
            _lock(file, path)
            file.seek(0)
            kept = file.read() if marker.exists() else b""
            if kept and marker.read_text(encoding="utf-8") != settings:
                raise MptError(
                    f"`{path}` is an unfinished survey with other settings",
                    help="repeat that command to finish it, or delete the file to start anew",
                )
            kept = kept[: kept.rfind(b"\n") + 1].removesuffix(b"]\n" if is_json(path) else b"")
            done = max(kept.count(b"\n") - (not is_json(path)), 0)
            rows = rows_after(done)
            file.truncate(len(kept) if done else 0)
            write_files({marker: [settings]})
            for line in lines(rows, done > 0):
                file.write(line.encode())
                file.flush()
            marker.unlink()
    return done


def read_rows(location: Location) -> list[Row]:
    """Rows that mptalg wrote, with the numbers of a CSV file as numbers again."""
    text = read_source(location, limits.TABLE_SIZE).text
    if _marker(Path(location)).exists():
        raise MptError(
            f"`{location}` is an unfinished survey", help="repeat its command to finish it"
        )
    with accessing(location, "read"):
        if is_json(Path(location)):
            rows = json.loads(text)
            if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
                raise ValueError("it is not a list of rows")
            return rows
        return [
            {
                key: float(cell) if key != "tree" and is_number(cell or "") else cell or None
                for key, cell in row.items()
                if key
            }
            for row in csv.DictReader(io.StringIO(text))
        ]
