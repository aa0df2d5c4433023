"""Functions of a model's parameters, such as `diff = d_high - d_low`, on arrays of values."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import attrs
import numpy as np

from mptalg.core.arrays import Flags, Floats
from mptalg.core.formula import Formula, Meaning, names_in
from mptalg.core.model import Model

_OPERATIONS: Mapping[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "^": operator.pow,
}
# f(x + ih) = f(x) + ih f′(x) holds to all digits at this h, as no difference is taken.
_IMAGINARY_STEP = 1e-60


class Operation(NamedTuple):
    sign: str


Step: TypeAlias = str | float | Operation


@attrs.frozen
class Derived:
    """Arithmetic on parameters and on earlier derived quantities."""

    name: str
    text: str
    """The formula as it was written."""
    steps: tuple[Step, ...] = attrs.field(repr=False)
    """In postfix order: a name, a number, or an operation on the last two values."""

    def evaluate(self, values: Mapping[str, Any]) -> tuple[Any, list[Any]]:
        """The value, and everything that was divided by on the way."""
        stack: list[Any] = []
        divisors = []
        for step in self.steps:
            if not isinstance(step, Operation):
                stack.append(values[step] if isinstance(step, str) else np.float64(step))
                continue
            right, left = stack.pop(), stack.pop()
            stack.append(_OPERATIONS[step.sign](left, right))
            if step.sign == "/":
                divisors.append(right)
        return stack.pop(), divisors


@attrs.frozen(slots=False)
class Quantities:
    """All that is reported of a model: every name that it has, and then the derived ones.

    The last axis of `theta` follows `model.parameters`. The other axes can be anything.
    """

    model: Model
    derived: Sequence[Derived] = ()

    @property
    def parameters(self) -> tuple[str, ...]:
        """The model's own names, free or not."""
        return self.model.known_parameters

    @cached_property
    def names(self) -> tuple[str, ...]:
        return (*self.parameters, *(x.name for x in self.derived))

    @cached_property
    def functions(self) -> list[int]:
        """The places in `names` of formulas and derived quantities."""
        written, meaning = self.parameters, self.model.constraints.meaning
        formulas = [k for k, name in enumerate(written) if isinstance(meaning(name), Formula)]
        return [*formulas, *range(len(written), len(self.names))]

    @cached_property
    def uses(self) -> Flags:
        """For each name and free parameter, whether the one depends on the other."""
        meaning = self.model.constraints.meaning
        used = {name: set(names_in(meaning(name))) for name in self.parameters}
        for one in self.derived:
            used[one.name] = set().union(*(used[x] for x in one.steps if isinstance(x, str)))
        flags = [[x in used[name] for x in self.model.parameters] for name in self.names]
        return np.array(flags, np.bool_).reshape(len(self.names), len(self.model.parameters))

    def values(self, theta: Floats) -> Floats:
        """The last axis follows `names`. A division by 0 gives an infinity or NaN."""
        values, _ = self._evaluate(theta)
        return _stacked([values[name] for name in self.names], theta)

    def divisors(self, theta: Floats, name: str) -> Floats:
        """On the last axis, whatever this name divides by, directly or through earlier names."""
        return _stacked(self._evaluate(theta)[1].get(name, []), theta)

    def _evaluate(self, theta: Floats) -> tuple[dict[str, Any], dict[str, list[Any]]]:
        free = dict(zip(self.model.parameters, np.moveaxis(theta, -1, 0)))
        meaning = self.model.constraints.meaning
        values = {name: _value(meaning(name), free) for name in self.parameters}
        divisors: dict[str, list[Any]] = {}
        with np.errstate(all="ignore"):
            for one in self.derived:
                values[one.name], own = one.evaluate(values)
                earlier = (x for step in divisors if step in one.steps for x in divisors[step])
                divisors[one.name] = list({id(x): x for x in (*earlier, *own)}.values())
        return values, divisors


def gradient(function: Callable[[Floats], Floats], theta: Floats, among: Sequence[int]) -> Floats:
    """The slopes of arithmetic on `theta` in these parameters, on a further last axis."""
    steps: Any = np.zeros((len(among), theta.shape[-1]), np.complex128)
    steps[range(len(among)), among] = _IMAGINARY_STEP * 1j
    slopes = function(theta[..., None, :] + steps).imag / _IMAGINARY_STEP
    return np.moveaxis(slopes, theta.ndim - 1, -1)


def _value(meaning: Meaning, free: Mapping[str, Any]) -> Any:
    if isinstance(meaning, Formula):
        return sum(
            float(c) * math.prod(free[x] ** a * (1 - free[x]) ** b for x, a, b in factors)
            for c, factors in meaning.terms
        )
    return free[meaning] if isinstance(meaning, str) else np.float64(meaning)


def _stacked(columns: Sequence[Any], theta: Floats) -> Floats:
    table = np.empty((*theta.shape[:-1], len(columns)), theta.dtype)
    for k, column in enumerate(columns):
        table[..., k] = column
    return table
