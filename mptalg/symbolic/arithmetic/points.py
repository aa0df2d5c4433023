"""Reproducible rational points of a model's region."""

from __future__ import annotations

import itertools
import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import TypeAlias

from mptalg.core.constraints import UNIT, Constraints

RationalPoint: TypeAlias = dict[str, Fraction]

TENTHS = [Fraction(k, 10) for k in range(1, 10)]
"""For points that people will read."""
GENERAL = [Fraction(k, 1009) for k in range(50, 960)]
"""So many that a point lies on no simple surface by chance."""
ENDS = [Fraction(0), Fraction(1)]
NEAR_ENDS = [Fraction(k, 211) for k in (1, 2, 3, 7, 23, 101, 113, 190, 205, 208, 209, 210)]


def placed(names: Sequence[str], region: Constraints, shares: Iterable[Fraction]) -> RationalPoint:
    """Each parameter at its share of the room that those below it leave."""
    point = dict(zip(names, shares))
    for name in {**region.below, **region.ranges}:
        low, high = region.ranges.get(name, UNIT)
        low = max([low, *(point[other] for other in region.below.get(name, ()))])
        point[name] = low + point.get(name, Fraction(1, 2)) * (high - low)
    return point


def drawn(
    names: Sequence[str], region: Constraints, shares: Sequence[Fraction], seed: int = 0
) -> Iterator[RationalPoint]:
    """Without end."""
    rng = random.Random(seed)
    while True:
        yield placed(names, region, rng.choices(shares, k=len(names)))


def some(
    names: Sequence[str], region: Constraints, shares: Sequence[Fraction], count: int
) -> list[RationalPoint]:
    """All points with these shares if there are no more than `count`, or else a sample."""
    if len(shares) ** len(names) <= count:
        return [placed(names, region, row) for row in itertools.product(shares, repeat=len(names))]
    return list(itertools.islice(drawn(names, region, shares), count))


def near_corners(names: Sequence[str], region: Constraints, count: int) -> list[RationalPoint]:
    """Very near, but inside, where formulas that are 0/0 in a corner are still defined."""
    return some(names, region, [Fraction(1, 10**6), 1 - Fraction(1, 10**6)], count)


def rounded(
    point: Mapping[str, float], region: Constraints, denominators: Sequence[int]
) -> list[RationalPoint]:
    """Fractions near the point, one set for each denominator, all within the region."""
    found = []
    for denominator in denominators:
        near = {x: Fraction(round(value * denominator), denominator) for x, value in point.items()}
        for name in {**region.below, **region.ranges}:
            low, high = region.ranges.get(name, UNIT)
            lower = (near[x] for x in region.below.get(name, ()))
            near[name] = min(max(low, near[name], *lower), high)
        found.append(near)
    return found
