"""The exact searches for and against nesting, in the order of their cost."""

from __future__ import annotations

import itertools
from collections.abc import Mapping

from mptalg.core.model import Model
from mptalg.symbolic.arithmetic import points
from mptalg.symbolic.arithmetic.budget import Budget
from mptalg.symbolic.nesting.counterexamples import Refuter
from mptalg.symbolic.nesting.maps import MapSearch
from mptalg.symbolic.nesting.special_cases import special_case
from mptalg.symbolic.proofs import checker
from mptalg.symbolic.proofs.certificates import Counterexample, Nesting, Saturated

OPERATIONS = 2 * 10**7
"""For maps, and as many for counterexamples: about half a second each."""
# Most pairs that differ do so at any point. Others differ only near a face or in a corner.
_FIRST_POINTS, _LATER_POINTS = 4, 32
# Halving: the points that are tried and the operations for each, at first and in earnest.
_GLANCE, _EARNEST = (1, 10**5), (4, 10**6)
# The denominators to which a numerical witness is rounded, simplest first.
_DENOMINATORS = (10, 100, 10**4, 10**8)


def prove(inner: Model, outer: Model) -> Nesting | Counterexample | None:
    """A certificate that has passed the checker, if one is found within the budget."""
    if special := special_case(inner, outer):
        return special
    if checker.proves_nesting(inner, outer, Saturated()):
        return Saturated()
    refuter = Refuter(inner, outer, Budget(OPERATIONS))
    names, region = inner.parameters, inner.constraints
    first = list(itertools.islice(points.drawn(names, region, points.TENTHS), _FIRST_POINTS))
    if found := refuter.by_formulas(first):
        return found
    corners = points.some(names, region, points.ENDS, _LATER_POINTS)
    if not refuter.invertible and (found := refuter.by_halving([*first, *corners], *_GLANCE)):
        return found
    maps = MapSearch(inner, outer, Budget(OPERATIONS))
    if proof := maps.run():
        return proof
    guesses = [*maps.uncovered(), *points.some(names, region, points.TENTHS, _LATER_POINTS)]
    guesses += [*points.near_corners(names, region, _LATER_POINTS), *corners]
    return refuter.by_formulas(guesses) or refuter.by_halving(guesses, *_EARNEST)


def confirm(inner: Model, outer: Model, witness: Mapping[str, float]) -> Counterexample | None:
    """An exact counterexample at or near the point that a numerical search has found."""
    guesses = points.rounded(witness, inner.constraints, _DENOMINATORS)
    refuter = Refuter(inner, outer, Budget(OPERATIONS))
    return refuter.by_formulas(guesses) or refuter.by_halving(guesses[-1:], 1, OPERATIONS // 2)
