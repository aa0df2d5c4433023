"""How every kernel is compiled: once for each installation, and free of the interpreter lock."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from mptalg.core import work

_Function = TypeVar("_Function", bound=Callable[..., Any])

_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    # Infinities and NaNs keep their meaning; only the order of operations is free.
    "fastmath": {"contract", "arcp", "nsz"},
    # A call binds to whichever copy of its target was loaded first, and the copies round
    # differently. Without inlining, the run that compiles would disagree with later runs.
    "forceinline": True,
}


def kernel(function: _Function) -> _Function:
    """An entry point, cached on disk."""
    try:
        return cast(_Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # Neither the installation nor the user's cache folder is writable.
        return cast(_Function, numba.njit(**_OPTIONS)(function))


def routine(function: _Function) -> _Function:
    """A part of kernels, which Python never calls."""
    return cast(_Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


class _Announcer(event.Listener):  # type: ignore[misc]
    def on_start(self, _: Any) -> None:
        work.report(work.COMPILING)

    def on_end(self, _: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
