"""Proofs that a model's region has room for only one root of a parameter's equation."""

from __future__ import annotations

from fractions import Fraction

import attrs

from mptalg.core.constraints import UNIT
from mptalg.core.model import Model
from mptalg.symbolic.arithmetic.budget import Budget
from mptalg.symbolic.arithmetic.polynomials import Ring
from mptalg.symbolic.arithmetic.signs import Signs
from mptalg.symbolic.proofs.certificates import SPARE, Solved, Square, Sum


def single_root(model: Model, step: Solved, budget: Budget) -> Solved | None:
    """The step, whose relation is not linear, with its `slope` or its `crossing`."""
    ring = Ring([SPARE, *model.parameters], budget)
    signs = Signs(ring, model.constraints)
    low, high = model.constraints.ranges.get(step.name, UNIT)
    free = ring.on_model(model, step.relation, {step.name: ring[SPARE]})
    place = ring.constant(low) + ring.constant(high - low) * ring[SPARE]
    if ring.degrees(free).get(SPARE) == 2:
        place = ring[step.name]
        ends = [ring.at(free, SPARE, x) for x in (low, high)]
        reduced = list(ring.cancel(*ends)) if all(ends) else []
        start, end = [signs.signed(value) for value in reduced] or (None, None)
        if start and end and start[0] * end[0] < 0:
            common = Square(ring.plain(ends[0] / reduced[0]))
            return attrs.evolve(step, crossing=Sum(((Fraction(1), (common, start[1], end[1])),)))
    if found := signs.signed(ring.substitute(ring.derivative(free, SPARE), SPARE, place, ring.one)):
        sign, slope = found
        return Solved(step.name, tuple((sign * c, m) for c, m in step.relation), slope)
    return None
