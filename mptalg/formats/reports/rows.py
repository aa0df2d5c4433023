"""Rows of results in files, written at once or as a stream that can be resumed."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import IO

from mptalg.core import limits
from mptalg.core.results import Row, flat
from mptalg.errors import MptError
from mptalg.formats.files import Location, accessing, read_source, write_files
from mptalg.formats.reports.registry import report_format, stream_format


def write_rows(groups: Iterable[Iterable[Row]], path: Path) -> None:
    """All rows of a group have the same columns. Groups are read as late as possible."""
    write = report_format(path).write
    iterators = [iter(group) for group in groups]
    firsts = [list(itertools.islice(rows, 1)) for rows in iterators]
    names = list(dict.fromkeys(name for first in firsts for row in first for name in flat(row)))
    rows = itertools.chain.from_iterable(map(itertools.chain, firsts, iterators))
    write_files({path: write(rows, names)})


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
    marker, stream = _marker(path), stream_format(path)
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
            kept, done = stream.complete(kept)
            rows = rows_after(done)
            file.truncate(len(kept) if done else 0)
            write_files({marker: [settings]})
            for line in stream.lines(rows, done > 0):
                file.write(line.encode())
                file.flush()
            marker.unlink()
    return done


def read_rows(location: Location) -> list[Row]:
    """Rows that mptalg wrote."""
    text = read_source(location, limits.TABLE_SIZE).text
    if _marker(Path(location)).exists():
        raise MptError(
            f"`{location}` is an unfinished survey", help="repeat its command to finish it"
        )
    with accessing(location, "read"):
        return stream_format(Path(location)).read(text)
