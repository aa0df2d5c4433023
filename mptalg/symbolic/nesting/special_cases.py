"""The map of a model that arises from another by constraints. It is cheap at any size."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from fractions import Fraction

from mptalg.core import polynomial
from mptalg.core.alignment import alignment
from mptalg.core.formula import Meaning, terms_of
from mptalg.core.model import Model
from mptalg.core.residues import SHORT, GenericPoint
from mptalg.symbolic.arithmetic.budget import Budget, OutOfBudget
from mptalg.symbolic.arithmetic.polynomials import Ring
from mptalg.symbolic.arithmetic.signs import Signs
from mptalg.symbolic.proofs import checker
from mptalg.symbolic.proofs.certificates import Gap, Map, PositiveRatio, Sum
from mptalg.symbolic.proofs.plain import PlainPoly, Ratio, constant, facets, variable

# For the sign of one parameter that is a polynomial in others.
_OPERATIONS = 10**6
_ONE = Sum(((Fraction(1), ()),))


def special_case(inner: Model, outer: Model) -> Map | None:
    """Each parameter of `outer` keeps its meaning in `inner`, if that passes the checker.

    It is matched by its name, or else by its place.
    """
    meaning, written = inner.constraints.meaning, inner.written_parameters
    matchings = []
    if set(outer.parameters) <= set(written):
        matchings.append({x: meaning(x) for x in outer.parameters})
    if len(written) == len(outer.written_parameters) and written != outer.written_parameters:
        matchings.append(dict(zip(outer.written_parameters, map(meaning, written))))
    plausible = (matching for matching in matchings if _agree_somewhere(inner, outer, matching))
    return next(filter(None, (_checked(inner, outer, matching) for matching in plausible)), None)


def _agree_somewhere(inner: Model, outer: Model, meaning: Mapping[str, Meaning]) -> bool:
    """At a random point. Of a wrong guess, the checker might multiply out long branches."""
    images = {x: terms_of(image) for x, image in meaning.items()}
    here = GenericPoint([*inner.equations, *outer.equations, *images.values()], bits=SHORT)
    there = here.elsewhere()
    there.coordinates.update({x: here.value(image) for x, image in images.items()})
    pairs = zip(outer.equations, alignment(inner, outer))
    return all(there.value(equation) == here.value(inner.equations[j]) for equation, j in pairs)


def _checked(inner: Model, outer: Model, meaning: Mapping[str, Meaning]) -> Map | None:
    with contextlib.suppress(OutOfBudget):
        gaps = []
        for pair in facets(outer):
            if not (gap := _gap(inner, *(meaning[x] if isinstance(x, str) else x for x in pair))):
                return None
            gaps.append(gap)
        images = {x: Ratio(_formula(meaning[x]), constant(1)) for x in outer.parameters}
        if checker.proves_nesting(inner, outer, proof := Map(images, tuple(gaps))):
            return proof
    return None


def _formula(meaning: Meaning) -> PlainPoly:
    if isinstance(meaning, str | Fraction):
        return variable(meaning) if isinstance(meaning, str) else constant(meaning)
    ring = Ring(meaning.names, Budget(_OPERATIONS))
    return ring.plain(ring.expand(meaning.terms))


def _gap(inner: Model, low: Meaning, high: Meaning) -> PositiveRatio | None:
    if isinstance(low, str | Fraction) and isinstance(high, str | Fraction):
        return Gap(low, high), _ONE
    terms = polynomial.difference(terms_of(high), terms_of(low))
    ring = Ring(polynomial.names(terms), Budget(_OPERATIONS))
    proof = Signs(ring, inner.constraints).positive(ring.expand(terms))
    return (proof, _ONE) if proof else None
