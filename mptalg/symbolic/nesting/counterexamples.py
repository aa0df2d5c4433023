"""The search for a rational point of one model whose probabilities another model lacks."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from mptalg.core import polynomial
from mptalg.core.alignment import alignment
from mptalg.core.model import Model
from mptalg.symbolic.arithmetic.budget import Budget, OutOfBudget
from mptalg.symbolic.arithmetic.points import RationalPoint
from mptalg.symbolic.arithmetic.polynomials import exact, fraction
from mptalg.symbolic.formulas.invariants import invariants
from mptalg.symbolic.formulas.inverses import quick_inverse
from mptalg.symbolic.nesting.separation import Separator
from mptalg.symbolic.proofs import checker
from mptalg.symbolic.proofs.certificates import (
    Counted,
    Counterexample,
    Forced,
    Separation,
    Step,
    Sum,
)
from mptalg.symbolic.proofs.plain import PlainPoly, facets_on, variables_of

# In operations: a factor of a branch at a rational point.
_FACTOR = 20
# Invariants only serve an outer model without a whole inverse, and should not hold up the rest.
_INVARIANTS = 2 * 10**6


class Refuter:
    """Every counterexample that it returns has passed the checker."""

    def __init__(self, inner: Model, outer: Model, budget: Budget) -> None:
        self.inner, self.outer, self.budget = inner, outer, budget
        self.equations = [inner.equations[j] for j in alignment(inner, outer)]
        self.size = sum(len(f) + 1 for terms in self.equations for _, f in terms)
        self.inverse = quick_inverse(outer)

    @cached_property
    def invertible(self) -> bool:
        """If so, the inverse decides on every point at which it is defined."""
        return len(self.inverse.formulas) == len(self.outer.parameters)

    @cached_property
    def separator(self) -> Separator | None:
        with contextlib.suppress(OutOfBudget):
            return Separator(self.outer, self.budget)
        return None

    def by_formulas(self, guesses: Iterable[RationalPoint]) -> Counterexample | None:
        """The outer model's inverse leaves its region, or one of its invariants is not 0."""
        with contextlib.suppress(OutOfBudget):
            for point in guesses:
                p = self._probabilities(point)
                if found := self._checked(point, p, self._reasons(dict(enumerate(p)))):
                    return found
        return None

    def by_halving(
        self, guesses: Sequence[RationalPoint], most: int, operations: int
    ) -> Counterexample | None:
        """Tried on the `most` guesses that seem farthest, with so many operations for each."""
        with contextlib.suppress(OutOfBudget):
            if guesses and (separator := self.separator):
                rows = [[*map(fraction, self._probabilities(point))] for point in guesses]
                distinct = list({tuple(row): k for k, row in enumerate(rows)}.values())
                distances = separator.distances(np.array([rows[k] for k in distinct], dtype=float))
                for k in (distinct[i] for i in np.argsort(-distances)[:most]):
                    reason = separator.separate(rows[k], self.budget.part(operations))
                    if reason and (found := self._checked(guesses[k], rows[k], [reason])):
                        return found
        return None

    def _probabilities(self, point: RationalPoint) -> list[Any]:
        self.budget.spend(_FACTOR * self.size)
        at = {x: exact(value) for x, value in point.items()}
        return [_probability(equation, at) for equation in self.equations]

    def _checked(
        self, point: RationalPoint, p: Sequence[Any], reasons: Iterable[Any]
    ) -> Counterexample | None:
        for reason in reasons:
            shares = tuple(Fraction(int(x.numerator), int(x.denominator)) for x in p)
            if checker.refutes_nesting(
                self.inner, self.outer, found := Counterexample(point, shares, reason)
            ):
                return found
        return None

    def _reasons(self, p: Mapping[Any, Any]) -> Iterator[Forced | Separation]:
        if forced := self._forced(p):
            yield forced
        if not self.invertible:
            for formula in invariants(self.outer, _INVARIANTS).formulas:
                if value := fraction(_value(formula, p)):
                    sign = -1 if value > 0 else 1
                    yield Separation(tuple((sign * c, m) for c, m in formula), -abs(value), Sum(()))

    def _forced(self, p: Mapping[Any, Any]) -> Forced | None:
        values, formulas = dict(p), self.inverse.formulas
        for name, ratio in formulas.items():
            self.budget.spend(_FACTOR * sum(map(len, ratio)))
            if values.keys() >= {*variables_of(*ratio)} and (
                b := _value(ratio.denominator, values)
            ):
                values[name] = _value(ratio.numerator, values) / b
        ends = (
            [values[x] if isinstance(x, str) else exact(x) for x in pair]
            for pair in facets_on(self.outer, values.keys())
        )
        outside = any(low > high for low, high in ends)
        if outside or any(
            values.keys() >= {*polynomial.names(equation)}
            and _probability(equation, values) != p[j]
            for j, equation in enumerate(self.outer.equations)
        ):
            steps: list[Step] = []
            for step in self.inverse.steps:
                if isinstance(step, Counted):
                    steps.append(Counted(step.tree, tuple(x for x in step.names if x in values)))
                elif step.name in values:
                    steps.append(step)
            return Forced(tuple(steps))
        return None


def _probability(equation: polynomial.Polynomial, point: Mapping[str, Any]) -> Any:
    """In FLINT's rationals, which are ten times as fast as Python's."""
    total = exact(0)
    for c, factors in equation:
        term = exact(c)
        for name, yes, no in factors:
            term *= point[name] ** yes * (1 - point[name]) ** no
        total += term
    return total


def _value(formula: PlainPoly, point: Mapping[Any, Any]) -> Any:
    return _probability([(c, tuple((x, k, 0) for x, k in m)) for c, m in formula], point)  # type: ignore[misc]
