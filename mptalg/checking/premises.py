"""What the laws share: their points, preconditions and sums over counts."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import TypeAlias

from mptalg.checking.findings import has_full_rank
from mptalg.core import limits
from mptalg.core.checks import check_choice, check_probability
from mptalg.core.model import Model

Rationals: TypeAlias = Mapping[str, Fraction | float]

MEASURES = ("fisher", "nml", "fia")


def point_for(at: Rationals | None, *models: Model) -> dict[str, Fraction]:
    """`at`, completed with arbitrary values that rise along every order."""
    point: dict[str, Fraction] = {}
    for model in models:
        for k, name in enumerate(dict.fromkeys((*model.constraints.below, *model.parameters))):
            low, high = model.constraints.ranges.get(name, (Fraction(0), Fraction(1)))
            point.setdefault(
                name, low + (high - low) * Fraction(2 * k + 2, 2 * len(model.parameters) + 5)
            )
    for name, value in (at or {}).items():
        check_probability(float(value), f"`{name}`")
    return point | {name: Fraction(value) for name, value in (at or {}).items()}


def preconditions(
    measure: str, *models: Model, allowed: Sequence[str] = MEASURES
) -> dict[str, bool]:
    check_choice(measure, allowed, "measure")
    return {"each model has full rank": measure != "fia" or all(map(has_full_rank, models))}


def disjoint(groups: Iterable[Iterable[str]]) -> bool:
    names = [name for group in groups for name in group]
    return len(set(names)) == len(names)


def compositions(total: int, parts: int) -> Iterator[tuple[int, ...]]:
    limits.ROWS.check(math.comb(total + parts - 1, total))
    for cuts in itertools.combinations_with_replacement(range(total + 1), parts - 1):
        yield tuple(b - a for a, b in itertools.pairwise((0, *cuts, total)))


def ways(counts: Sequence[int]) -> int:
    return math.factorial(sum(counts)) // math.prod(map(math.factorial, counts))


def multinomial_probability(counts: Sequence[int], shares: Sequence[float]) -> float:
    return ways(counts) * math.prod(share**count for share, count in zip(shares, counts))
