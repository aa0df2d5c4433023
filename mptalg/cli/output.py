"""Tables on standard output or in a file, and remarks and progress on standard error."""

from __future__ import annotations

import itertools
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mptalg.core import work
from mptalg.core.results import Row, text_table
from mptalg.errors import MptError, printable
from mptalg.formats.files import same_file
from mptalg.formats.reports import rows as reports

_PAGE = 2000
_inputs: list[Path] = []
_said: set[str] = set()


class _Progress:
    """A bar that appears on a terminal once the work has taken a second."""

    def __init__(self) -> None:
        self.started = time.monotonic()
        self.bar: Any = None

    def __call__(self, task: str, done: int, total: int | None) -> None:
        if task == work.COMPILING:
            note(f"{task.lower()} ...")
        elif sys.stderr.isatty() and time.monotonic() - self.started > 1:
            if self.bar is None:
                from rich.console import Console
                from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

                columns = (
                    TextColumn("{task.description}", markup=False),
                    BarColumn(),
                    TaskProgressColumn(),
                )
                self.bar = Progress(
                    *columns,
                    console=Console(stderr=True),
                    transient=True,
                    redirect_stdout=False,
                    redirect_stderr=False,
                )
                self.bar.add_task("")
                self.bar.start()
            shown = self.bar.tasks[0]
            shown.description, shown.completed, shown.total, shown.finished_time = (
                printable(task),
                done,
                total,
                None,
            )

    def hide(self) -> None:
        if self.bar is not None:
            self.bar.stop()
        self.bar, self.started = None, time.monotonic()


_progress = _Progress()


@contextmanager
def session() -> Iterator[None]:
    _inputs.clear()
    _said.clear()
    _progress.hide()
    try:
        with work.listening(_progress):
            yield
    finally:
        _progress.hide()


def say(text: str, end: str = "\n") -> None:
    _progress.hide()
    sys.stdout.write(text + end)


def warn(text: str) -> None:
    if text not in _said:
        _said.add(text)
        _progress.hide()
        print(text, file=sys.stderr, flush=True)


def note(text: str) -> None:
    warn(f"note: {printable(text)}")


def protect(*paths: Path) -> None:
    """These are inputs, which no output may replace."""
    _inputs.extend(paths)


def check_target(path: Path) -> Path:
    if any(same_file(path, known) for known in _inputs):
        raise MptError(
            f"`{path}` is an input of this command, and would be overwritten",
            help="choose another name",
        )
    if not path.parent.is_dir():
        raise MptError(f"cannot write `{path}`: there is no folder `{path.parent}`")
    return path


class Report:
    """Where the rows of a command go. Made once the inputs are read and before the work starts."""

    def __init__(self, as_json: bool, path: Path | None) -> None:
        self.as_json, self.path = as_json, path
        if path:
            reports.is_json(check_target(path))

    @property
    def readable(self) -> bool:
        return not (self.as_json or self.path)

    def emit(
        self, *groups: Iterable[Row], show: Callable[[Iterable[Row]], None] | None = None
    ) -> None:
        """`show` prints a group for people; the default is one table."""
        if self.path and self.as_json:
            groups = tuple(map(list, groups))
        if self.path:
            reports.write_rows(groups, self.path)
        if self.as_json:
            for line in reports.json_lines(itertools.chain(*groups)):
                say(line, end="")
        for k, rows in enumerate(groups if self.readable else ()):
            say("", end="\n" * bool(k))
            (show or table)(rows)


def table(rows: Iterable[Row], columns: Sequence[str] | None = None) -> None:
    """Long tables come in pages, so that rows appear while the rest is computed."""
    rows = iter(rows)
    while page := list(itertools.islice(rows, _PAGE)):
        say(text_table({key: row[key] for key in columns or row if key in row} for row in page))
