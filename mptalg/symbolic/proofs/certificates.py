"""Proofs as plain data. Searches write them, and `checker` alone decides whether they hold.

A model's region is its cube, cut down by its orders and bounds. The region has an interior and the
model's set of distributions is closed, so an argument may leave out the zeros of any polynomial.
"""

from __future__ import annotations

from collections.abc import Mapping
from fractions import Fraction
from typing import Generic, TypeAlias, TypeVar

import attrs

from mptalg.core.constraints import Operand
from mptalg.symbolic.proofs.plain import PlainPoly, Ratio

SPARE = ""
"""One more variable between 0 and 1. No parameter can have this name."""

_Proof = TypeVar("_Proof", covariant=True)


@attrs.frozen
class Cases(Generic[_Proof]):
    """One proof where a polynomial is at least 0, and another where it is at most 0."""

    by: PlainPoly
    above: _Proof | Cases[_Proof]
    below: _Proof | Cases[_Proof]


@attrs.frozen
class Gap:
    """high − low, where the region keeps them in this order."""

    low: Operand
    high: Operand


@attrs.frozen
class Assumed:
    """What the enclosing `Cases` at this depth takes to be at least 0. The outermost is 0."""

    depth: int


@attrs.frozen
class Square:
    root: PlainPoly


@attrs.frozen
class Sum:
    """Of products, each with a positive coefficient."""

    terms: tuple[tuple[Fraction, tuple[Positive, ...]], ...]


@attrs.frozen
class Quotient:
    """The division leaves no remainder."""

    dividend: Positive
    divisor: Positive


Positive: TypeAlias = "Gap | Assumed | Square | Sum | Quotient | Cases[Positive]"
"""A polynomial, written in such a way that it is plainly never negative on the region."""
PositiveRatio: TypeAlias = "tuple[Positive, Positive]"
"""The denominator's leading coefficient is ±1, so that no coefficient is left to choice."""


@attrs.frozen
class Identity:
    """Two sums of products of polynomials are equal, whatever their variables stand for."""

    left: tuple[tuple[PlainPoly, ...], ...]
    right: tuple[tuple[PlainPoly, ...], ...]


@attrs.frozen
class Counted:
    """Parameters that have the same powers in all branches of each category of one tree.

    With θ^a (1−θ)^b in a category of probability p, θ = Σ a p / Σ (a + b) p.
    """

    tree: int
    names: tuple[str, ...]


@attrs.frozen
class Solved:
    """A polynomial in a parameter, earlier ones and the probabilities, which is 0 on the model.

    If it is linear in the parameter, that fixes it. Otherwise `slope` is its derivative. That of a
    quadratic is taken on the model, as the other root has the opposite one. For a higher degree it
    is taken at low + (high − low) `SPARE`, all along the parameter's range. A quadratic may instead
    have `crossing`: minus the product of its values at both ends, so that one root lies outside.
    """

    name: str
    relation: PlainPoly
    slope: Positive | None = None
    crossing: Positive | None = None


Step: TypeAlias = Counted | Solved


@attrs.frozen
class Direction:
    """A polynomial for each parameter that moves, along which no probability changes.

    One of them has the leading coefficient 1.
    """

    speeds: Mapping[str, PlainPoly]


@attrs.frozen
class Surplus:
    """More parameters occur only in these trees than the trees have degrees of freedom."""

    trees: tuple[int, ...]


@attrs.frozen
class Twin:
    """A map that keeps every probability, and takes an inner point to another inner point.

    With `root`, the images also hold `SPARE`, which is a zero of that polynomial.
    """

    images: Mapping[str, Ratio]
    """Of the parameters that change."""
    point: Mapping[str, Fraction]
    root: PlainPoly | None = None


@attrs.frozen
class Root:
    """`SPARE` is a zero of a polynomial that is at most 0 at 0, and at least 0 at 1."""

    polynomial: PlainPoly
    minus_start: Positive
    end: Positive


@attrs.frozen
class Map:
    """Each parameter of the outer model in those of the inner."""

    images: Mapping[str, Ratio]
    gaps: tuple[PositiveRatio, ...]
    """high − low at the images, for each of the outer model's `facets`."""
    root: Root | None = None


@attrs.frozen
class Saturated:
    """Every leaf has its own category, and every fork its own unconstrained parameter."""


@attrs.frozen
class Separation:
    """A polynomial in the probabilities that is `value` < 0 at a point, and `sign` on the model."""

    polynomial: PlainPoly
    value: Fraction
    sign: Positive


@attrs.frozen
class Forced:
    """Steps, linear ones, whose values break a constraint or miss a probability."""

    steps: tuple[Step, ...]


@attrs.frozen
class Counterexample:
    """A point of the inner model whose probabilities the outer model lacks."""

    point: Mapping[str, Fraction]
    probabilities: tuple[Fraction, ...]
    """In the order of the outer model's categories, as in `reason`."""
    reason: Forced | Separation | Cases[Separation]


@attrs.frozen
class Minor:
    """A determinant from the Jacobian at a point."""

    point: Mapping[str, Fraction]
    categories: tuple[int, ...]
    names: tuple[str, ...]
    value: Fraction


@attrs.frozen
class HigherRank:
    """The inner model has more dimensions than the outer has parameters beyond its directions."""

    counted: tuple[Counted, ...]
    minor: Minor | None
    directions: tuple[Direction, ...]
    """Of the outer model. Each moves a parameter that no later one moves."""


Nesting: TypeAlias = Saturated | Map | Cases[Map]
NonNesting: TypeAlias = Counterexample | HigherRank
NonIdentification: TypeAlias = Direction | Surplus | Twin
