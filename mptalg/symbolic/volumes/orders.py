"""The exact volume of orders and bounds in the angles 2 arcsin √θ, which run from 0 to π."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from fractions import Fraction

from mptalg.core.constraints import UNIT, Constraints
from mptalg.symbolic.arithmetic.budget import Budget, OutOfBudget
from mptalg.symbolic.arithmetic.polynomials import Poly, Ring
from mptalg.symbolic.volumes.quantities import Arc, Powers, Sum

# For an order that is no forest: a few tenths of a second, and the cost of one step.
_OPERATIONS, _STEP = 2 * 10**7, 20
# Each term of the volume becomes Python objects.
_TERM = 1000


def angular_volume(constraints: Constraints, names: Sequence[str]) -> Powers | None:
    """None if it is too large to write down."""
    if (hooks := _hooks(constraints)) is not None:
        arcs: Powers = [(Arc(*constraints.ranges.get(x, UNIT)), 1) for x in names]
        return [*arcs, *((Fraction(hook), -1) for hook in hooks)]
    try:
        return [(_swept(constraints, names, Budget(_OPERATIONS)), 1)]
    except OutOfBudget:
        return None


def _hooks(constraints: Constraints) -> list[int] | None:
    """An order that is a forest, with the same bounds throughout each tree, keeps 1 / Π hooks.

    The hook of a name counts itself and the names above it.
    """
    parents: dict[str, str] = {}
    depths: dict[str, int] = {}
    for name, lower in constraints.below.items():
        depths[name] = 1 + max((depths[x] for x in lower), default=0)
        if not lower:
            continue
        ancestor = parents[name] = max(lower, key=depths.__getitem__)
        others = set(lower) - {ancestor}
        while others and ancestor in parents:
            others.discard(ancestor := parents[ancestor])
        if others or constraints.ranges[name] != constraints.ranges[parents[name]]:
            return None
    hooks = dict.fromkeys(depths, 1)
    for name, parent in reversed(parents.items()):
        hooks[parent] += hooks[name]
    return list(hooks.values())


def _swept(constraints: Constraints, names: Sequence[str], budget: Budget) -> Sum:
    """By a sweep from 0 to 1 over the sets of names passed.

    On the arc d between two neighbouring bounds, k names in a given order have the volume d^k/k!.
    A set is a bit mask, with the volume of all ways to have passed it.
    """
    bit = {name: 1 << s for s, name in enumerate(names)}
    lower = {x: sum(bit[y] for y in constraints.below.get(x, ())) for x in names}
    spans = {x: constraints.ranges.get(x, UNIT) for x in names}
    ends = sorted({end for span in spans.values() for end in span})
    arcs = [Arc(*pair) for pair in itertools.pairwise(ends)]
    ring = Ring(range(len(arcs)), budget)
    passed = {0: ring.one}

    def add(volumes: dict[int, Poly], mask: int, volume: Poly) -> None:
        budget.spend(len(volume))
        volumes[mask] = volumes[mask] + volume if mask in volumes else volume

    for j, arc in enumerate(arcs):
        here = [x for x in names if spans[x][0] <= arc.low and arc.high <= spans[x][1]]
        latest = dict(passed)
        for k in range(1, len(here) + 1):
            budget.spend(_STEP * len(latest) * len(here))
            following: dict[int, Poly] = {}
            for (mask, volume), x in itertools.product(latest.items(), here):
                if not mask & bit[x] and not lower[x] & ~mask:
                    add(following, mask | bit[x], volume)
            factor = ring[j] / k
            latest = {mask: volume * factor for mask, volume in following.items()}
            for mask, volume in latest.items():
                add(passed, mask, volume)
        over = sum(bit[x] for x in names if spans[x][1] <= arc.high)
        passed = {mask: volume for mask, volume in passed.items() if not over & ~mask}
    (total,) = passed.values()
    budget.spend(_TERM * len(total))
    return Sum(tuple((c, tuple((arcs[int(j)], k) for j, k in m)) for c, m in ring.plain(total)))
