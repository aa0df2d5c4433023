"""Running chunks of work on threads or on any executor, and reporting progress.

Chunks never depend on the number of workers and results come back in order, so every result is
the same on one thread, on many, and on a cluster.
"""

from __future__ import annotations

import functools
import itertools
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeAlias, TypeVar

from mptalg.errors import MptError

_In = TypeVar("_In")
_Out = TypeVar("_Out")

Listener: TypeAlias = Callable[[str, int, int | None], None]
"""Called with what is being done, the steps done, and the number of steps if it is known."""

COMPILING = "Compiling kernels (once for each installation)"

_listeners: list[Listener] = []
_worker = threading.local()
# Enough to keep a cluster busy, and few enough that a stream of chunks takes constant memory.
_IN_FLIGHT_ELSEWHERE = 256


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)


def report(task: str, done: int = 0, total: int | None = None) -> None:
    """Workers stay silent about their share of a job."""
    if task == COMPILING or not getattr(_worker, "busy", False):
        for listener in _listeners:
            listener(task, done, total)


def thread_count() -> int:
    setting = os.environ.get("MPTALG_THREADS") or os.environ.get("NUMBA_NUM_THREADS")
    if setting is None:
        return (
            len(os.sched_getaffinity(0))
            if hasattr(os, "sched_getaffinity")
            else os.cpu_count() or 1
        )
    if not setting.isdecimal() or int(setting) < 1:
        raise MptError(f"MPTALG_THREADS must be a whole number from 1 up, not `{setting}`")
    return int(setting)


@functools.cache
def _threads(count: int, process: int) -> Executor:
    """One pool for each process, because a forked child inherits the pool without its threads."""
    return ThreadPoolExecutor(count, "mptalg")


def _as_worker(function: Callable[[_In], _Out], chunk: _In) -> _Out:
    _worker.busy = True
    try:
        return function(chunk)
    finally:
        _worker.busy = False


def spread(
    function: Callable[[_In], _Out],
    chunks: Iterable[_In],
    task: str,
    total: int | None = None,
    executor: Executor | None = None,
) -> Iterator[_Out]:
    """The function of each chunk, in order. Work that a worker spreads stays with that worker."""
    chunks = iter(chunks)
    first = list(itertools.islice(chunks, 2))
    chunks = itertools.chain(first, chunks)
    in_flight = _IN_FLIGHT_ELSEWHERE
    if executor is None:
        count = 1 if len(first) < 2 or getattr(_worker, "busy", False) else thread_count()
        if count == 1:
            for done, chunk in enumerate(chunks):
                report(task, done, total)
                yield function(chunk)
            return
        executor, in_flight = _threads(count, os.getpid()), 8 * count
    pending: deque[Future[_Out]] = deque()
    try:
        for done in itertools.count():
            for chunk in itertools.islice(chunks, in_flight - len(pending)):
                pending.append(executor.submit(_as_worker, function, chunk))
            if not pending:
                return
            report(task, done, total)
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def slices(count: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
