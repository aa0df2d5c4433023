"""Proofs that a model lacks a distribution, by halving its region until planes separate them.

On a box, the model's probabilities lie in the convex hull of their Bernstein coefficients. The
planes are found in floating point and then proved exactly.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from mptalg.core.arrays import Floats
from mptalg.core.constraints import UNIT, Interval
from mptalg.core.model import Model
from mptalg.symbolic.arithmetic.budget import Budget, OutOfBudget
from mptalg.symbolic.arithmetic.polynomials import Ring
from mptalg.symbolic.arithmetic.signs import End, Signs
from mptalg.symbolic.proofs.certificates import Assumed, Cases, Gap, Positive, Separation, Sum
from mptalg.symbolic.proofs.plain import PlainPoly, constant, value_at

# Coefficients of one probability. Each leaf of the proof holds as many.
_MOST_COEFFICIENTS = 5000
# In operations: one box, and each of its coefficients.
_BOX, _COEFFICIENT = 5000, 3
# A margin below this could be rounding.
_MARGIN = 1e-11
# Points of the model, to guess which distributions lie far from it.
_CLOUD = 1500


class _Plane(NamedTuple):
    normal: Floats
    margin: float


class _Halves(NamedTuple):
    name: str
    above: _Halves | _Plane | tuple[str, str]
    below: _Halves | _Plane | tuple[str, str]


class Separator:
    def __init__(self, model: Model, budget: Budget) -> None:
        self.model, self.ring = model, Ring(model.parameters, budget)
        self.probabilities = self.ring.probabilities(model)
        self.box = {x: model.constraints.ranges.get(x, UNIT) for x in model.parameters}
        degrees = [self.ring.degrees(p) for p in self.probabilities]
        shape = [1 + max(own.get(x, 0) for own in degrees) for x in model.parameters]
        if math.prod(shape) > _MOST_COEFFICIENTS or len(shape) > math.log2(_MOST_COEFFICIENTS):
            raise OutOfBudget
        self.powers = np.zeros((len(degrees), *shape))
        for j, p in enumerate(self.probabilities):
            for monomial, c in p.terms():
                self.powers[(j, *map(int, monomial[: len(shape)]))] = int(c.p) / int(c.q)
        self.net = self.powers
        for axis, (low, high) in enumerate(self.box.values(), start=1):
            self.net = _along(_to_bernstein(shape[axis - 1] - 1, low, high), self.net, axis)

    def distances(self, distributions: Floats) -> Floats:
        """From the nearest of many points of the model's box."""
        rng = np.random.default_rng(0)
        # The arcsine law puts many points near the faces, where the model's edge lies.
        shares = rng.beta(0.3, 0.3, (len(self.box), _CLOUD))
        theta = {x: float(a) + float(b - a) * u for (x, (a, b)), u in zip(self.box.items(), shares)}
        for name, lower in self.model.constraints.below.items():
            theta[name] = np.max([theta[x] for x in (name, *lower)], axis=0)
        cloud = np.zeros((len(self.powers), _CLOUD))
        for j, equation in enumerate(self.model.equations):
            for c, factors in equation:
                cloud[j] += float(c) * math.prod(
                    theta[x] ** a * (1 - theta[x]) ** b for x, a, b in factors
                )
        squares = (cloud**2).sum(axis=0) - 2 * distributions @ cloud
        nearest: Floats = squares.min(axis=1) + (distributions**2).sum(axis=1)
        return nearest

    def separate(
        self, p: Sequence[Fraction], budget: Budget
    ) -> Separation | Cases[Separation] | None:
        """Not yet checked. The budget is for the boxes; None if it runs out."""
        target = np.array(p, dtype=float).reshape(-1, *[1] * len(self.box))
        try:
            plan = self._plan(self.net - target, self.box, budget)
        except OutOfBudget:
            return None
        ring = self.ring
        ends = {
            x: (End(ring.constant(low), Gap(low, x)), End(ring.constant(high), Gap(x, high)))
            for x, (low, high) in self.box.items()
        }
        return self._proof(plan, dict(enumerate(p)), ends, 0)

    def _plan(
        self, net: Floats, box: Mapping[str, Interval], budget: Budget
    ) -> _Halves | _Plane | tuple[str, str]:
        """A plane, an order that the whole box breaks, or the plans for its halves."""
        budget.spend(_BOX + _COEFFICIENT * net.size)
        for low, high in self.model.constraints.order:
            if box[low][0] > box[high][1]:
                return low, high
        if plane := _plane(net.reshape(len(net), -1)):
            return plane
        spreads = [np.ptp(net, axis=axis).max() for axis in range(1, net.ndim)]
        if max(spreads, default=0) < _MARGIN:
            raise OutOfBudget
        axis = 1 + int(np.argmax(spreads))
        name = self.model.parameters[axis - 1]
        (start, end), lower = box[name], _lower_half(net.shape[axis] - 1)
        middle = (start + end) / 2
        nets = _along(lower[::-1, ::-1], net, axis), _along(lower, net, axis)
        boxes = {**box, name: (middle, end)}, {**box, name: (start, middle)}
        return _Halves(name, *(self._plan(*half, budget) for half in zip(nets, boxes)))

    def _proof(
        self,
        plan: _Halves | _Plane | tuple[str, str],
        p: Mapping[int, Fraction],
        ends: Mapping[str, tuple[End, End]],
        depth: int,
    ) -> Separation | Cases[Separation]:
        ring = self.ring
        if isinstance(plan, _Halves):
            low, high = ends[plan.name]
            middle = End((low.value + high.value) / 2, Assumed(depth))
            above = self._proof(plan.above, p, {**ends, plan.name: (middle, high)}, depth + 1)
            below = self._proof(plan.below, p, {**ends, plan.name: (low, middle)}, depth + 1)
            return Cases(ring.plain(ring[plan.name] - middle.value), above, below)
        if isinstance(plan, _Plane):
            # Rounded so finely that the plane moves by less than half its margin.
            scale = 2 ** math.ceil(math.log2(4 * len(p) / plan.margin))
            weights = [round(w * scale) for w in plan.normal.tolist()]
            linear: PlainPoly = tuple((Fraction(w), ((j, 1),)) for j, w in enumerate(weights) if w)
            offset = value_at(linear, p) + Fraction(1, 2)
            poly = sum((w * q for w, q in zip(weights, self.probabilities)), -ring.constant(offset))
            sign = Signs(ring, self.model.constraints).on_box(poly, ends)
            return Separation((*linear, *constant(-offset)), Fraction(-1, 2), sign)
        first, second = ends[plan[0]][0], ends[plan[1]][1]
        value = ring.value(second.value - first.value, {})
        parts: list[Positive] = [first.distance, Gap(*plan), second.distance]
        return Separation(constant(value), value, Sum(tuple((Fraction(1), (x,)) for x in parts)))


def _plane(points: Floats) -> _Plane | None:
    """One that has all columns on one side, and 0 on the other."""
    margins = np.concatenate([points.min(axis=1), -points.max(axis=1)])
    if margins[best := int(margins.argmax())] > _MARGIN:
        axes = np.eye(len(points))
        return _Plane(np.vstack([axes, -axes])[best], float(margins[best]))
    nearest = _nearest(points)
    if (size := np.abs(nearest).max()) > _MARGIN:
        margin = float((nearest / size @ points).min())
        return _Plane(nearest / size, margin) if margin > _MARGIN else None
    return None


def _nearest(points: Floats) -> Floats:
    """The point of the columns' convex hull that is nearest to 0, by non-negative least squares."""
    from scipy.optimize import nnls

    scaled = points / (np.abs(points).max() or 1)
    try:
        weights, _ = nnls(
            np.vstack([scaled, np.ones(points.shape[1])]), np.eye(len(points) + 1)[-1]
        )
    except RuntimeError:
        return np.zeros(len(points))
    nearest: Floats = points @ weights / weights.sum()
    return nearest


def _along(matrix: Floats, net: Floats, axis: int) -> Floats:
    return np.moveaxis(np.moveaxis(net, axis, -1) @ matrix.T, -1, axis)


def _to_bernstein(degree: int, low: Fraction, high: Fraction) -> Floats:
    """Coefficient k of x^i is the mean product of i among k highs and degree − k lows."""
    return np.array(
        [
            [
                sum(
                    math.comb(k, m) * math.comb(degree - k, i - m) * high**m * low ** (i - m)
                    for m in range(i + 1)
                )
                / math.comb(degree, i)
                for i in range(degree + 1)
            ]
            for k in range(degree + 1)
        ],
        dtype=float,
    )


def _lower_half(degree: int) -> Floats:
    """De Casteljau's rule."""
    return np.array(
        [[math.comb(k, i) / 2**k for i in range(degree + 1)] for k in range(degree + 1)]
    )
