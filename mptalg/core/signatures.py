"""Checks of a public function's arguments against its own annotations.

So every function refuses a value of the wrong kind in the same words, before any work is done.
"""

from __future__ import annotations

import functools
import inspect
import numbers
import os
import reprlib
import types
import typing
from collections import abc
from collections.abc import Callable
from concurrent.futures import Executor
from fractions import Fraction
from typing import Any, ParamSpec, TypeVar

import numpy as np

from mptalg.core.model import Model
from mptalg.errors import MptError

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

# For each annotation: the classes that may stand for it, and what a message calls it.
_KINDS: dict[Any, tuple[Any, str]] = {
    bool: ((bool, np.bool_), "True or False"),
    int: (numbers.Integral, "a whole number"),
    float: (numbers.Real, "a number"),
    Fraction: (Fraction, "a number"),
    str: (str, "a text"),
    os.PathLike: (os.PathLike, "a path"),
    Executor: (Executor, "a concurrent.futures.Executor"),
    types.NoneType: (types.NoneType, "None"),
}
_LISTS = (abc.Sequence, abc.Iterable, abc.Collection, list, tuple)


def checks_arguments(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Raise `MptError` for an argument that is not what its annotation says."""

    @functools.cache
    def expectations() -> tuple[list[str], dict[str, Any]]:
        # Not at once: a class may name itself, and most functions are never called in a run.
        parameters = inspect.signature(function).parameters.values()
        single = [x for x in parameters if x.kind not in (x.VAR_POSITIONAL, x.VAR_KEYWORD)]
        # Without the result's annotation, which may name a class that is never imported.
        written = {x.name: x.annotation for x in single if x.annotation is not x.empty}
        holder = types.SimpleNamespace(__annotations__=written)
        hints = typing.get_type_hints(holder, function.__globals__)
        positional = [x.name for x in single if x.kind != x.KEYWORD_ONLY]
        return positional, {x.name: hints.get(x.name, Any) for x in single}

    @functools.wraps(function)
    def checked(*arguments: _Arguments.args, **options: _Arguments.kwargs) -> _Result:
        positional, hints = expectations()
        for name, value in (*zip(positional, arguments), *options.items()):
            if not _fits(value, hints.get(name, Any)):
                raise _refusal(name, value, hints[name])
        return function(*arguments, **options)

    return checked


def _fits(value: Any, hint: Any) -> bool:
    kind, parts = typing.get_origin(hint) or hint, typing.get_args(hint)
    if kind in (typing.Union, types.UnionType):
        return any(_fits(value, part) for part in parts)
    if kind in (int, float) and isinstance(value, bool):
        return False
    if kind in _KINDS:
        return isinstance(value, _KINDS[kind][0])
    if kind is abc.Mapping:
        # A pandas Series serves as well.
        return hasattr(value, "items") and all(
            _fits(key, parts[0]) and _fits(item, parts[1]) for key, item in value.items()
        )
    if kind in _LISTS:
        if isinstance(value, str | bytes | abc.Mapping) or not np.iterable(value):
            return False
        # Looking into an iterator would use it up.
        return isinstance(value, abc.Iterator) or all(_fits(item, parts[0]) for item in value)
    return kind is Any or not isinstance(kind, type) or isinstance(value, kind)


def _descriptions(hint: Any) -> list[str]:
    kind, parts = typing.get_origin(hint) or hint, typing.get_args(hint)
    if kind in (typing.Union, types.UnionType):
        return list(dict.fromkeys(text for part in parts for text in _descriptions(part)))
    if kind in _KINDS:
        return [_KINDS[kind][1]]
    if kind is abc.Mapping or kind in _LISTS:
        container, item = ("mapping", parts[1]) if kind is abc.Mapping else ("list", parts[0])
        return [f"a {container} with {' or '.join(_descriptions(item))} in each place"]
    return ["a model" if issubclass(kind, Model) else f"a `{kind.__name__}`"]


def _refusal(name: str, value: Any, hint: Any) -> MptError:
    wanted = ", or ".join(text for text in _descriptions(hint) if text != "None")
    # An operator is also a function, whose first argument is the model.
    subject = "the first argument" if name == "self" else f"`{name}`"
    return MptError(
        f"{subject} must be {wanted}, not {reprlib.repr(value)}",
        help="make a model with `mptalg.load` or `mptalg.parse`" if "a model" in wanted else None,
    )
