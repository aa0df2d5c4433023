"""Tables on standard output, and remarks and progress on standard error."""

from __future__ import annotations

import itertools
import os
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, TextIO

from mptalg.api.reports import Exhibit, Row, exhibit, terminal_width, wrapped
from mptalg.api.session import COMPILING, observed
from mptalg.errors import MptError, printable

# Long tables come in pages of this many rows, so that some appear while the rest is computed.
_PAGE = 2000
# Seconds before a progress bar appears; on a shorter job it would only flicker.
_QUIET = 1
_said: set[str] = set()


class PipeClosed(Exception):
    """The reader of standard output, such as `head`, wants no more."""


class _Progress:
    """A bar that appears on a terminal once the work has taken a while."""

    def __init__(self) -> None:
        self.started = time.monotonic()
        self.bar: Any = None

    def __call__(self, task: str, done: int, total: int | None) -> None:
        if task == COMPILING:
            note(f"{task.lower()} ...")
        elif sys.stderr and sys.stderr.isatty() and time.monotonic() - self.started > _QUIET:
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
    _said.clear()
    _progress.hide()
    try:
        with observed(_progress, warn):
            yield
    finally:
        _progress.hide()
        if sys.stdout:
            with _standard_output() as stream:
                stream.flush()


@contextmanager
def _standard_output() -> Iterator[TextIO]:
    if not sys.stdout:
        raise MptError("standard output is closed", help="write to a file with -o")
    try:
        yield sys.stdout
    except OSError as error:
        _discard(sys.stdout)
        if isinstance(error, BrokenPipeError):
            raise PipeClosed from None
        raise MptError(f"cannot write to standard output: {error.strerror}") from None


def _discard(stream: TextIO) -> None:
    """Otherwise Python would try the buffered text again at exit, and print its own error."""
    with suppress(OSError), open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())


def say(text: str, end: str = "\n") -> None:
    _progress.hide()
    with _standard_output() as stream:
        stream.write(text + end)


def warn(text: str) -> None:
    if text not in _said and sys.stderr:
        _said.add(text)
        _progress.hide()
        try:
            print(text, file=sys.stderr, flush=True)
        except OSError:
            # A remark that cannot be shown must not cost the result.
            _discard(sys.stderr)


def note(text: str) -> None:
    warn(f"note: {printable(text)}")


def prose(text: str) -> None:
    say(wrapped(text, terminal_width()))


def show(shown: Exhibit) -> None:
    say(shown.text(terminal_width()))


def pages(rows: Iterable[Row]) -> Iterator[list[Row]]:
    rows = iter(rows)
    while page := list(itertools.islice(rows, _PAGE)):
        yield page


def table(rows: Iterable[Row], columns: Sequence[str] | None = None) -> None:
    for page in pages(rows):
        show(exhibit({key: row[key] for key in columns or row if key in row} for row in page))
