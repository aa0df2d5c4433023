"""How every kernel is compiled: once for each installation, and free of the interpreter lock."""

from __future__ import annotations

import contextlib
import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, ccallback, event
from numba.core.runtime import rtsys

from mptalg.core import arrays, work
from mptalg.numeric import lowering, region
from mptalg.numeric.kernels.linking import KernelCompiler

_Function = TypeVar("_Function", bound=Callable[..., Any])

_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    # Infinities and NaNs keep their meaning; only the order of operations is free.
    "fastmath": {"contract", "arcp", "nsz"},
    # A call binds to whichever copy of its target was loaded first, and the copies round
    # differently. Without inlining, the run that compiles would disagree with later runs.
    "forceinline": True,
    "no_cfunc_wrapper": True,
}


@functools.cache
def _sources_digest(own: Path) -> str:
    """Of all that ends up in machine code: the kernels, and the types and constants they import.

    A kernel that lives elsewhere may call routines of this folder and of its `own` file.
    """
    imported = [Path(str(module.__file__)) for module in (arrays, lowering, region)]
    digest = hashlib.sha256()
    for path in *sorted(Path(__file__).parent.glob("*.py")), *imported, own:
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    """Numba's own cache watches only a kernel's own file, and fails on a damaged entry."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        source = Path(function.__code__.co_filename)
        self._kernel = f"{source.stem}.{function.__name__}-"
        self._digest = _sources_digest(source)
        self._stem = f"{self._impl.filename_base}-{self._digest}"
        self._cache_file = caching.IndexDataCacheFile(self.cache_path, self._stem, self._stem)

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would first import all that it can compile, SciPy's linear algebra included.
        rtsys.initialize(context)
        try:
            return self._load_overload(signature, context)
        except Exception:  # Damaged files raise whatever their bytes happen to lead to.
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        # A cache that cannot be written, or not be mended, only costs the next run some time.
        with contextlib.suppress(Exception):
            super().save_overload(signature, compiled)
            for path in Path(self.cache_path).glob(f"{self._kernel}*.nb[ic]"):
                if self._digest not in path.name:
                    path.unlink()


def kernel(function: _Function) -> _Function:
    """An entry point, cached on disk."""
    dispatcher = numba.njit(_nrt=True, pipeline_class=KernelCompiler, **_OPTIONS)(function)
    # Without a folder that can be written, every process compiles for itself.
    with contextlib.suppress(RuntimeError, OSError):
        dispatcher._cache = _Cache(function)
    return cast(_Function, dispatcher)


def callback(function: Callable[..., int], signature: Any) -> Any:
    """An entry point for compiled libraries, with an `address`. It cannot make arrays."""
    options = {**_OPTIONS, "_nrt": False, "no_cfunc_wrapper": False}
    types = signature.args, signature.return_type
    compiled = ccallback.CFunc(function, types, {}, options, pipeline_class=KernelCompiler)
    with contextlib.suppress(RuntimeError, OSError):
        compiled._cache = _Cache(function)  # type: ignore[attr-defined]
    compiled.compile()
    return compiled


def routine(function: _Function) -> _Function:
    """A part of kernels, which Python never calls.

    It cannot make arrays, and so counts no references, which takes most of the time to compile.
    """
    return cast(_Function, numba.njit(no_cpython_wrapper=True, _nrt=False, **_OPTIONS)(function))


def allocator(function: _Function) -> _Function:
    """A routine that makes arrays."""
    return cast(_Function, numba.njit(no_cpython_wrapper=True, _nrt=True, **_OPTIONS)(function))


class _Announcer(event.Listener):  # type: ignore[misc]
    def on_start(self, _: Any) -> None:
        work.report(work.COMPILING)

    def on_end(self, _: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
