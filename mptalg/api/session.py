"""What a front end learns while a call runs: its progress, its remarks, and the files it reads."""

from __future__ import annotations

import itertools
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from mptalg.core import work
from mptalg.core.work import COMPILING
from mptalg.errors import MptError, MptWarning, printable
from mptalg.formats.files import Location, same_file

__all__ = ["COMPILING", "check_target", "guarding", "note", "observed", "protect", "warn"]

_inputs: ContextVar[list[Location] | None] = ContextVar("inputs", default=None)
_reader: ContextVar[Callable[[str], None] | None] = ContextVar("reader", default=None)


@contextmanager
def observed(progress: work.Listener, remark: Callable[[str], None]) -> Iterator[None]:
    """Within this, notes and warnings go to `remark`, and no input file can be overwritten."""
    token = _reader.set(remark)
    try:
        with work.listening(progress), guarding():
            yield
    finally:
        _reader.reset(token)


def note(text: str, urgent: bool = False) -> None:
    """A remark for the front end. Without one, only an `urgent` remark is shown, as a warning."""
    if reader := _reader.get():
        reader(f"note: {printable(text)}")
    elif urgent:
        warn(text)


def warn(text: str) -> None:
    if reader := _reader.get():
        reader(text)
    else:
        warnings.warn(text, MptWarning, stacklevel=_levels_to_caller())


def _levels_to_caller() -> int:
    """A warning names the user's line, however deep in mptalg it arises."""
    frames = (frame for frame, _ in traceback.walk_stack(sys._getframe(1)))
    modules = (frame.f_globals.get("__name__", "") for frame in frames)
    return 1 + len(list(itertools.takewhile(lambda name: name.startswith("mptalg."), modules)))


@contextmanager
def guarding() -> Iterator[None]:
    """Remember the files that are read, for `check_target`."""
    token = _inputs.set(list(_inputs.get() or ()))
    try:
        yield
    finally:
        _inputs.reset(token)


def protect(*paths: Location) -> None:
    """These are inputs, which no output may replace."""
    if (inputs := _inputs.get()) is not None:
        inputs.extend(paths)


def check_target(location: Location) -> Path:
    """Refuse, before any work is done, a path that cannot take a result."""
    path = Path(location)
    if any(same_file(path, known) for known in _inputs.get() or ()):
        raise MptError(
            f"`{path}` is an input of this command, and would be overwritten",
            help="choose another name",
        )
    if not path.parent.is_dir():
        raise MptError(f"cannot write `{path}`: there is no folder `{path.parent}`")
    return path
