"""The `mptalg` process: its settings, Ctrl-C and its exit status."""

from __future__ import annotations

import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

# The statuses that shells give a process which these signals end.
_INTERRUPTED, _PIPE_CLOSED = 130, 141
_UNAVAILABLE, _BAD_INPUT = 1, 2
# Collecting the objects of Numba's import, also at exit, would take a fifth of a short run.
_OBJECTS_BETWEEN_COLLECTIONS = 200_000


def run() -> None:
    """The entry point. Only the command owns its process, so only this changes its settings."""
    interrupted = False

    def on_interrupt(*_: object) -> None:
        nonlocal interrupted
        if interrupted:
            os._exit(_INTERRUPTED)
        interrupted = True
        raise KeyboardInterrupt

    def on_unraisable(event: sys.UnraisableHookArgs) -> None:
        # Python swallows a Ctrl-C that arrives in a finaliser, or in a callback of the compiler.
        if interrupted:
            os._exit(_INTERRUPTED)
        sys.__unraisablehook__(event)

    try:
        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            signal.signal(signal.SIGINT, on_interrupt)
        sys.unraisablehook = on_unraisable
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        # Figures need no backend, and a notebook's may not be installed beside this command.
        os.environ.pop("MPLBACKEND", None)
        main()
    except BaseException:
        # An import that is interrupted may fail with any error.
        if interrupted:
            sys.exit(_INTERRUPTED)
        raise
    finally:
        gc.freeze()


def main(arguments: Sequence[str] | None = None) -> None:
    # Imported here, where a Ctrl-C is already caught.
    from mptalg.cli import output
    from mptalg.cli.commands import program
    from mptalg.errors import MptError, UnavailableError

    def fail(message: str, status: int) -> NoReturn:
        output.warn(message)
        sys.exit(status)

    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper) and stream.encoding.lower() != "utf-8":
            stream.reconfigure(encoding="utf-8")
    words = sys.argv[1:] if arguments is None else arguments
    try:
        with output.session():
            program(*words[:1])(arguments, prog_name="mptalg")
    except output.PipeClosed:
        sys.exit(_PIPE_CLOSED)
    except MptError as error:
        fail(str(error), _UNAVAILABLE if isinstance(error, UnavailableError) else _BAD_INPUT)
    except MemoryError:
        fail("error: there is not enough memory for this job", _BAD_INPUT)
    except OSError as error:
        fail(f"error: the system refused: {error}", _BAD_INPUT)
