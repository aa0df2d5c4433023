"""Expressions in the probabilities that are never negative on a model."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import attrs

from mptalg.core.model import Model
from mptalg.symbolic.arithmetic.budget import Budget, OutOfBudget
from mptalg.symbolic.arithmetic.polynomials import Poly, Ring
from mptalg.symbolic.arithmetic.signs import Signs
from mptalg.symbolic.formulas.inverses import inverse
from mptalg.symbolic.formulas.shortening import shortest
from mptalg.symbolic.formulas.windows import places_of
from mptalg.symbolic.proofs import checker
from mptalg.symbolic.proofs.plain import Ratio, facets

OPERATIONS = 4 * 10**7
"""For one model: about a second."""
# For one bound or order, so that a long one leaves room for the rest.
_EACH = 4 * 10**6


@attrs.frozen
class Inequalities:
    formulas: tuple[Ratio, ...]
    """Each has passed the checker. Those that every distribution obeys are left out."""
    complete: bool
    """Whether they stand for every bound and order of every parameter."""


def inequalities(model: Model, further: Sequence[Ratio] = ()) -> Inequalities:
    """The bounds and orders of the parameters, in terms of the inverse.

    `further` formulas should not be negative either, such as those of identified functions.
    They too may use the parameters that the inverse has.
    """
    search = _Search(model)
    formulas, ring = inverse(model).formulas, search.ring
    gaps = []
    complete = len(formulas) == len(model.parameters)
    for low, high in facets(model):
        if all(x in formulas for x in (low, high) if isinstance(x, str)):
            gaps.append((ring.operand(high) - ring.operand(low), ring.one))
    gaps += [(ring.of(top), ring.of(bottom)) for top, bottom in further]
    found: list[Ratio] = []
    budget = Budget(OPERATIONS)
    for top, bottom in gaps:
        ring.budget = budget.part(_EACH)
        try:
            for ratio in search.predictions(top, bottom):
                if ratio is None:
                    complete = False
                else:
                    found.append(ratio)
        except OutOfBudget:
            complete = False
    return Inequalities(tuple(found), complete)


class _Search:
    def __init__(self, model: Model) -> None:
        self.model, self.formulas = model, inverse(model).formulas
        self.ring = Ring([*model.parameters, *range(len(model.cells))], Budget(OPERATIONS))
        self.places = places_of(model)
        self.signs = Signs(self.ring, model.constraints)
        self.seen: list[Poly] = []
        """What the inequalities so far are on the model, where equal ones say the same."""

    def predictions(self, top: Poly, bottom: Poly) -> Iterator[Ratio | None]:
        """What is new in top/bottom ≥ 0: its factors, if each keeps a sign. None if unproved."""
        ring = self.ring
        top, bottom = self._in_probabilities(top, bottom)
        odd = (factor for factor, power in ring.factor(top)[1] if power % 2)
        for factor in (factor for factor in odd if not self._always_signed(factor)):
            if (proved := self._proved(factor, ring.one)) is None:
                whole = self._proved(top, bottom)
                yield from [None] if whole is None else whole
                return
            yield from proved

    def _is_new(self, value: Poly) -> bool:
        value = value / abs(value.leading_coefficient())
        if value in self.seen:
            return False
        self.seen.append(value)
        return True

    def _proved(self, top: Poly, bottom: Poly) -> list[Ratio] | None:
        """The ratio or its negative, unless it was found before. None if it keeps no sign."""
        ring, model = self.ring, self.model
        short = Ratio(*(shortest(model, ring.plain(side)) for side in (top, bottom)))
        above, below = (ring.on_model(model, side, {}) for side in short)
        for sign in (1, -1) if above and below else ():
            ratio = Ratio(tuple((sign * c, m) for c, m in short.numerator), short.denominator)
            proof = self.signs.ratio(sign * above, below)
            if proof and checker.never_negative(model, ratio, proof):
                return [ratio] if self._is_new(sign * above) else []
        return None

    def _in_probabilities(self, top: Poly, bottom: Poly) -> tuple[Poly, Poly]:
        ring = self.ring
        present = ring.degrees(top) | ring.degrees(bottom)
        for name in reversed(list(self.formulas)):
            if name in present:
                a, b = map(ring.of, self.formulas[name])
                top, bottom = ring.ratio_at((top, bottom), {name: (a, b)}) or (top, bottom)
                present = ring.degrees(top) | ring.degrees(bottom)
        # Without one category of each tree, a polynomial has only one form, and so do its factors.
        for places in (places for places in self.places if places[-1] in present):
            rest = 1 - sum(ring[j] for j in places[:-1]) + ring.zero
            top, bottom = (
                ring.substitute(side, places[-1], rest, ring.one)
                if places[-1] in ring.degrees(side)
                else side
                for side in (top, bottom)
            )
        return ring.cancel(top, bottom)

    def _always_signed(self, poly: Poly) -> bool:
        """Whether all coefficients have one sign once it is homogeneous in each tree."""
        ring, present = self.ring, self.ring.degrees(poly).keys()
        for places in self.places:
            if present.isdisjoint(places):
                continue
            parts: dict[int, Poly] = {}
            for term in ring.plain(poly):
                degree = sum(k for x, k in term[1] if x in places)
                parts[degree] = parts.get(degree, ring.zero) + ring.of((term,))
            total, poly = sum(ring[j] for j in places), ring.zero
            for degree in range(max(parts) + 1):
                poly = ring.times(poly, total) + parts.get(degree, ring.zero)
        return len({c > 0 for c in poly.coeffs()}) < 2
