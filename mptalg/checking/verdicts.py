"""Comparing numbers that have errors."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping
from typing import NamedTuple

from mptalg.core.evidence import Verdict as Verdict

EXACT = 1e-9
"""Exact values that differ by less than this are equal."""
SIGMAS = 4.0
"""A difference counts from this many standard errors on."""


class Approximation(NamedTuple):
    """A value with the error that each source gives it, so that x − x has no error."""

    value: float
    errors: Mapping[Hashable, float] = {}

    @property
    def error(self) -> float:
        return math.hypot(*self.errors.values())

    def __str__(self) -> str:
        return (
            f"{self.value:.6f} ± {self.error:.1g}" if self.error > EXACT else f"{self.value:.10g}"
        )


def propagated(value: float, *terms: tuple[float, Approximation]) -> Approximation:
    """A function's value, with errors to first order from (derivative, argument) pairs."""
    errors: dict[Hashable, float] = {}
    for slope, term in terms:
        for source, error in term.errors.items():
            errors[source] = errors.get(source, 0.0) + slope * error
    return Approximation(value, errors)


def difference(left: Approximation, right: Approximation) -> Approximation:
    return propagated(left.value - right.value, (1, left), (-1, right))


def verdict_of(gap: Approximation, sign: str, within: float | None = None) -> Verdict:
    """Of `gap sign 0`. It is decided only if every value within the error agrees."""
    value = abs(gap.value) if sign == "==" else -gap.value if sign[0] == ">" else gap.value
    limit = within if within else -EXACT if sign in ("<", ">") else EXACT
    if value + SIGMAS * gap.error <= limit:
        return Verdict.HOLDS
    return Verdict.REFUTED if value - SIGMAS * gap.error > limit else Verdict.UNDECIDED
