"""The one engine that judges `left sign right`, for claims and for laws alike."""

from __future__ import annotations

import enum
import math
import sys
from collections.abc import Callable, Hashable, Mapping
from fractions import Fraction
from typing import Any, NamedTuple, SupportsFloat, TypeAlias

import numpy as np

from mptalg.core.evidence import Evidence, Verdict
from mptalg.errors import UnavailableError

Exact: TypeAlias = Any
"""A Fraction, or an object array of them."""

LEVELS = 4
"""Of precision. The last one is kept for confirming a refutation."""
# A difference counts from this many standard errors on: by chance once in 16,000 comparisons.
SIGMAS = 4.0
# Of a complexity without a standard error. It is a logarithm, so this is relative to the sum.
_COMPLEXITY_ROUNDING = 5e-10
# Of one operation, with room for ln Γ.
_ROUNDING = 64 * sys.float_info.epsilon
# What underflow may take from a number that is not exactly 0.
_UNDERFLOW = sys.float_info.min
# Sides with less rounding than this owe it to underflow, and have no digits left to compare.
_NO_DIGITS = 1e-300


class Doubt(enum.Enum):
    """Why something is undecided."""

    EQUAL = enum.auto()
    """The sides are equal within their error, and it holds if they are."""
    TIED = enum.auto()
    """The sides are equal within their error, and it fails if they are."""
    UNDEFINED = enum.auto()
    UNCOMPUTED = enum.auto()


class NoValue(UnavailableError):
    """A function is not defined at this argument."""


class Approximation(NamedTuple):
    """A value with the error that each source gives it, so that x − x has no error."""

    value: float
    errors: Mapping[Hashable, float]
    rounding: float
    """A bound on what floating point has added."""

    @classmethod
    def of_number(cls, value: SupportsFloat) -> Approximation:
        rounded = float(value)
        return cls(rounded, {}, max(_ROUNDING * abs(rounded), _UNDERFLOW) if value else 0.0)

    @classmethod
    def of_complexity(cls, value: float, error: float = 0, source: Hashable = ()) -> Approximation:
        rounding = _COMPLEXITY_ROUNDING + _ROUNDING * abs(value)
        return cls(value, {source: error} if error else {}, rounding)

    @property
    def error(self) -> float:
        return math.hypot(*self.errors.values())

    def __str__(self) -> str:
        if self.error > self.rounding:
            return f"{self.value:.6f} ± {self.error:.1g}"
        return f"{self.value:.10g}"


class Decision(NamedTuple):
    """`left` and `right` are None where they could not be computed, and `cause` then says why."""

    verdict: Verdict
    evidence: Evidence
    left: Exact | None = None
    right: Exact | None = None
    error: float | None = None
    cause: str = ""
    doubt: Doubt | None = None


def propagated(value: float, *parts: tuple[float, Approximation]) -> Approximation:
    """A function's value, with errors to first order from (derivative, argument) pairs."""
    errors: dict[Hashable, float] = {}
    rounding = _ROUNDING * abs(value)
    for slope, argument in parts:
        rounding += abs(slope) * argument.rounding
        for source, error in argument.errors.items():
            errors[source] = errors.get(source, 0.0) + slope * error
    if rounding < _UNDERFLOW and all(argument.rounding for _, argument in parts):
        rounding = _UNDERFLOW
    return Approximation(value, errors, rounding)


def verdict_of(holds: bool) -> Verdict:
    return Verdict.HOLDS if holds else Verdict.REFUTED


def decide_exactly(left: Exact, sign: str, right: Exact, within: Fraction | int = 0) -> Decision:
    """For matrices, `<=` means that the difference is positive semidefinite."""
    room = left - right if sign in (">", ">=") else right - left
    if sign == "==":
        holds = bool(np.all(abs(room) <= within))
    else:
        diagonal = pivots(room) if isinstance(room, np.ndarray) else [room + within]
        strict = sign in ("<", ">") and not within
        holds = diagonal is not None and all(x > 0 if strict else x >= 0 for x in diagonal)
    return Decision(verdict_of(holds), Evidence.PROVED, left, right, 0.0)


def pivots(matrix: Exact) -> list[Fraction] | None:
    """Of a symmetric matrix, or None if a zero pivot shows that it is indefinite."""
    found = []
    while len(matrix):
        pivot, row = matrix[0, 0], matrix[0, 1:]
        if not pivot and row.any():
            return None
        found.append(pivot)
        matrix = matrix[1:, 1:] - np.outer(row, row) / (pivot or Fraction(1))
    return found


def decide(
    sides: Callable[[int], tuple[Approximation, Approximation]],
    sign: str,
    within: float = 0,
    default_within: float = 0,
    attempts: int = LEVELS - 1,
) -> Decision:
    """`sides` computes both at a level of precision, which rises until the matter is decided.

    A refutation must survive one more level. `default_within` stands in for `within` where the
    difference has a standard error and equality would do, as that could never be shown.
    """
    previous = Verdict.UNDECIDED
    for level in range(LEVELS):
        try:
            left, right = sides(level)
        except NoValue as error:
            return _unavailable(error.diagnostics[0].message, Doubt.UNDEFINED)
        except UnavailableError as error:
            return _unavailable(error.diagnostics[0].message)
        except OverflowError:
            return _unavailable("a side is too large to compute")
        except ZeroDivisionError:
            return _unavailable("a side has no value: division by zero", Doubt.UNDEFINED)
        gap = propagated(left.value - right.value, (1, left), (-1, right))
        if not math.isfinite(gap.value + gap.error + gap.rounding):
            return _unavailable("a side is too large to compute")
        if 0 < gap.rounding < _NO_DIGITS and abs(gap.value) <= gap.rounding and not within:
            return _unavailable("the sides are too small to compute")
        lenient = gap.error and sign not in ("<", ">")
        verdict = _at_one_level(gap, sign, within or (default_within if lenient else 0))
        found = Decision(verdict, Evidence.NUMERICAL, left, right, gap.error)
        if verdict == Verdict.HOLDS or not gap.error or verdict == previous == Verdict.REFUTED:
            return found
        if verdict == Verdict.UNDECIDED and level + 1 >= attempts:
            break
        previous = verdict
    doubt = Doubt.TIED if sign in ("<", ">") and not within else Doubt.EQUAL
    cause = "equal within the numerical error"
    return found._replace(verdict=Verdict.UNDECIDED, cause=cause, doubt=doubt)


def _unavailable(cause: str, doubt: Doubt = Doubt.UNCOMPUTED) -> Decision:
    return Decision(Verdict.UNDECIDED, Evidence.NUMERICAL, cause=cause, doubt=doubt)


def _at_one_level(gap: Approximation, sign: str, within: float) -> Verdict:
    """Of `gap sign 0`. It is decided only if every value within the error agrees."""
    excess = abs(gap.value) if sign == "==" else -gap.value if sign in (">", ">=") else gap.value
    noise = SIGMAS * gap.error
    if sign in ("<", ">") and not within:
        holds, fails = excess + noise < -gap.rounding, excess - noise >= -gap.rounding
    else:
        limit = within + gap.rounding
        holds, fails = excess + noise <= limit, excess - noise > limit
    return verdict_of(holds) if holds or fails else Verdict.UNDECIDED
