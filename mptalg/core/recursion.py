"""Recursion of any depth, without touching Python's limit, which all threads share.

A recursive function is written as a generator, and calls itself as `yield from deeper(f(x))`.
"""

from __future__ import annotations

from collections.abc import Generator
from typing import Any, TypeAlias, TypeVar

_Result = TypeVar("_Result")

Steps: TypeAlias = Generator[Any, Any, _Result]
"""A computation that yields those it needs, is sent their results, and returns its own."""


def deeper(steps: Steps[_Result]) -> Steps[_Result]:
    """The result of `steps`, which wait in a list and not on Python's stack."""
    result: _Result = yield steps
    return result


def finish(steps: Steps[_Result]) -> _Result:
    """Run to the end. An exception passes through the waiting steps as through callers."""
    waiting = [steps]
    result: Any = None
    failure: Exception | None = None
    while waiting:
        try:
            needed = waiting[-1].send(result) if failure is None else waiting[-1].throw(failure)
        except StopIteration as end:
            waiting.pop()
            result, failure = end.value, None
        except Exception as error:
            waiting.pop()
            if not waiting:
                raise
            failure = error
        else:
            waiting.append(needed)
            result, failure = None, None
    final: _Result = result
    return final
