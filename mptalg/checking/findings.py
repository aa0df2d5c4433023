"""What a law returns: two sides, each a sum of named terms, and how they are judged.

A side is measured exactly (rational numbers and matrices), by enumerating data sets, or by
integrating. None of these uses a structural shortcut.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any, TypeAlias

import attrs
import numpy as np

from mptalg.algebra.design import Design
from mptalg.analysis import complexity
from mptalg.checking.verdicts import EXACT, SIGMAS, Approximation, Verdict, difference, propagated
from mptalg.core import exact
from mptalg.core.checks import check_choice
from mptalg.core.model import Model, Sizes
from mptalg.errors import MptError, UnavailableError
from mptalg.numeric.fia.integral import integrate
from mptalg.numeric.fia.integrand import Integrand

Exact: TypeAlias = Any
"""A Fraction, or an object array of them."""
Measured: TypeAlias = Callable[[int], Approximation]
"""Computes a value at a level of precision."""
Term: TypeAlias = "Exact | float | Measured"
Side: TypeAlias = Mapping[str, Term]

_TOLERANCES = (4e-3, 1e-3, 2.5e-4)


@attrs.frozen(slots=False, repr=False)
class Finding:
    """`left sign right`, where the sign is `==`, `<=` or `<`. True in an `if` when it holds.

    For matrices, `<=` means that the difference is positive semidefinite. An integral satisfies
    `==` and `<=` if it does so within its error.
    """

    statement: str
    left_terms: Side
    sign: str
    right_terms: Side
    failed_preconditions: tuple[str, ...] = ()

    @cached_property
    def _judged(self) -> tuple[Verdict, Any, Any, float]:
        left: Any
        right: Any
        sides: tuple[Any, Any] = self.left_terms.values(), self.right_terms.values()
        if all(isinstance(term, Fraction | np.ndarray) for side in sides for term in side):
            left, right = (sum(side, Fraction(0)) for side in sides)
            return (
                Verdict.HOLDS if _exactly(left, self.sign, right) else Verdict.REFUTED,
                left,
                right,
                0.0,
            )
        for level in range(len(_TOLERANCES)):
            try:
                left, right = (_total(list(side), level) for side in sides)
            except UnavailableError:
                return Verdict.UNDECIDED, math.nan, math.nan, math.nan
            gap = difference(left, right)
            excess = abs(gap.value) if self.sign == "==" else gap.value
            noise = SIGMAS * gap.error + EXACT
            # Only a failure at every level of precision counts, so noise cannot refute.
            if excess < -noise if self.sign == "<" else excess <= noise:
                return Verdict.HOLDS, left.value, right.value, gap.error
            if (excess > 4 * noise and level) or not gap.error:
                break
        return Verdict.REFUTED, left.value, right.value, gap.error

    @property
    def verdict(self) -> Verdict:
        """ "undecided" where a precondition fails, as the statement then claims nothing."""
        return Verdict.UNDECIDED if self.failed_preconditions else self._judged[0]

    @property
    def left(self) -> Any:
        return self._judged[1]

    @property
    def right(self) -> Any:
        return self._judged[2]

    @property
    def error(self) -> float:
        """The standard error of the difference."""
        return self._judged[3]

    def __bool__(self) -> bool:
        return self.verdict == Verdict.HOLDS

    def __repr__(self) -> str:
        if self.failed_preconditions:
            needs = " and that ".join(self.failed_preconditions)
            return f"{self.statement} does not apply, as it needs that {needs}"
        return (
            f"{self.statement}: {self.verdict} ({self.left} {self.sign} "
            f"{self.right}, error {self.error:.1g})"
        )

    def without(self, term: str) -> Finding:
        """The statement with one term dropped."""
        if term not in {*self.left_terms, *self.right_terms}:
            raise MptError(
                f"there is no term `{term}`, only {[*self.left_terms, *self.right_terms]}"
            )
        left, right = (
            {k: v for k, v in side.items() if k != term}
            for side in (self.left_terms, self.right_terms)
        )
        return attrs.evolve(self, left_terms=left, right_terms=right)

    def reversed(self) -> Finding:
        return attrs.evolve(self, left_terms=self.right_terms, right_terms=self.left_terms)

    def with_sign(self, sign: str) -> Finding:
        check_choice(sign, ("==", "<=", "<"), "sign")
        return attrs.evolve(self, sign=sign)

    def unconditional(self) -> Finding:
        """The statement with its preconditions removed."""
        return attrs.evolve(self, failed_preconditions=())


def unmet(conditions: Mapping[str, object]) -> tuple[str, ...]:
    return tuple(text for text, met in conditions.items() if not met)


def _total(terms: Sequence[Term], level: int) -> Approximation:
    values = [term(level) if callable(term) else Approximation(float(term)) for term in terms]
    return propagated(math.fsum(x.value for x in values), *((1, x) for x in values))


def _exactly(left: Exact, sign: str, right: Exact) -> bool:
    gap = right - left
    if sign == "==":
        return not np.any(gap)
    pivots = _pivots(gap if np.ndim(gap) else np.array([[gap]]))
    return pivots is not None and all(pivot > 0 if sign == "<" else pivot >= 0 for pivot in pivots)


def _pivots(matrix: Exact) -> list[Fraction] | None:
    """Of a symmetric matrix, or None if a zero pivot shows that it is indefinite."""
    pivots = []
    while len(matrix):
        pivot, row = matrix[0, 0], matrix[0, 1:]
        if not pivot and row.any():
            return None
        pivots.append(pivot)
        matrix = matrix[1:, 1:] - np.outer(row, row) / (pivot or Fraction(1))
    return pivots


def determinant(information: Exact) -> Fraction:
    return Fraction(math.prod(_pivots(information) or ()))


def values_for(model: Model, at: Mapping[str, Fraction]) -> dict[str, Fraction]:
    return {name: at[name] for name in model.parameters if name in at}


def information(
    model: Model, at: Mapping[str, Fraction], names: Sequence[str] | None = None, n: Sizes = 1
) -> Exact:
    """The exact Fisher information, padded with zeros to the parameters `names`."""
    names = model.parameters if names is None else names
    padded = np.full((len(names), len(names)), Fraction(0))
    index = [names.index(name) for name in model.parameters]
    for r, row in zip(index, exact.fisher(model, values_for(model, at), n)):
        padded[r, index] = row
    return padded


def has_full_rank(model: Model) -> bool:
    return complexity.dimension(model) == len(model.parameters)


def integral(model: Model, n: Sizes) -> Measured:
    """Equation 6 as it stands: for a many-to-one model it counts distributions repeatedly."""
    design, source = Design.of(model, model.sizes(n)), object()

    def measure(level: int) -> Approximation:
        if not design.parameters:
            return Approximation(0.0)
        rng = np.random.default_rng(
            [level, *repr((design.model.trees, design.sizes, design.model.constraints)).encode()]
        )
        value, error = integrate(Integrand(design), _TOLERANCES[level], rng, budget=2e9)
        return Approximation(
            value - len(design.parameters) / 2 * math.log(2 * math.pi), {source: error}
        )

    return measure


@functools.lru_cache(maxsize=1024)
def _enumerated(model: Model, sizes: tuple[int, ...]) -> float:
    return complexity.nml(model, sizes, method="direct", budget=100).value


def enumerated(model: Model, n: Sizes) -> float:
    return _enumerated(model, model.whole_sizes(n))


def later(value: Callable[[], float]) -> Measured:
    """A term that is computed only if the finding is judged."""
    return lambda _: Approximation(value())


def measured(measure: str, model: Model, n: Sizes) -> Measured:
    return integral(model, n) if measure == "fia" else later(lambda: enumerated(model, n))
