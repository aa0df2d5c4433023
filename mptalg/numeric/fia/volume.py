"""The Fisher volume by structure: closed forms, and the parts that are left to integrate."""

from __future__ import annotations

import itertools
import math
from typing import NamedTuple

import numpy as np

from mptalg.algebra.design import Design
from mptalg.algebra.structure import as_joins, independent_parts, multinomial_categories
from mptalg.core.tree import Fork
from mptalg.errors import UnavailableError
from mptalg.numeric.region import Region, in_angles, log_volume, region_of
from mptalg.symbolic.rank import generic_rank

# A range that is narrower, beside its upper end, has fewer than six good digits in floating point.
_NARROWEST = 1e-10
# Steps for the exact volume of an order, a few tenths of a second. Past them, it is integrated.
_MOST_STEPS = 10**6


class Volume(NamedTuple):
    """ln ∫ √det I is `closed` plus that of each part. I is the information of the whole sample."""

    closed: float
    rank: int
    parts: list[Design]


def ln_beta(a: float, b: float) -> float:
    return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)


def check_widths(design: Design) -> None:
    for name, (low, high) in design.model.constraints.ranges.items():
        if high - low < _NARROWEST * max(float(high), _NARROWEST):
            raise UnavailableError(
                f"the range of `{name}` is too narrow for floating-point arithmetic",
                help="fix it at one value",
            )


def decompose(design: Design) -> Volume:
    volumes = [_part(part) for part in independent_parts(design)]
    return Volume(
        sum(volume.closed for volume in volumes),
        sum(volume.rank for volume in volumes),
        [part for volume in volumes for part in volume.parts],
    )


def _part(design: Design) -> Volume:
    if count := multinomial_categories(design):
        closed = count / 2 * math.log(math.pi) - math.lgamma(count / 2)
        return Volume(closed + (count - 1) / 2 * math.log(design.sizes[0]), count - 1, [])
    if (binomials := _ordered_binomials(design)) is not None:
        return Volume(binomials, len(design.parameters), [])
    joins = as_joins(design)
    if joins is None:
        return Volume(0.0, generic_rank(design.equations, design.parameters).rank, [design])
    stack: list[Volume] = []
    for item in reversed(joins):
        if not isinstance(item, Fork):
            stack.append(decompose(item))
            continue
        yes, no = stack.pop(), stack.pop()
        free = isinstance(item.weight, str)
        if isinstance(item.weight, str):
            # Proposition 4.
            joint = math.log(design.sizes[0]) / 2 + ln_beta((yes.rank + 1) / 2, (no.rank + 1) / 2)
        else:
            # Proposition 2: a constant shares out the sample.
            joint = (yes.rank * math.log(item.weight) + no.rank * math.log(1 - item.weight)) / 2
        stack.append(
            Volume(yes.closed + no.closed + joint, yes.rank + no.rank + free, yes.parts + no.parts)
        )
    return stack[0]


def _ordered_binomials(design: Design) -> float | None:
    """Binomials have constant information in the angle, so only the region's volume counts."""
    names = [tree.parameters for tree in design.model.trees]
    if len(set(names)) < len(names) or not all(
        len(tree.nodes) == 3 and tree.is_binary and len(tree.labels) == 2 and tree.parameters
        for tree in design.model.trees
    ):
        return None
    region = in_angles(region_of(design.model.constraints, design.parameters))
    if (volume := log_volume(region)) is None and (volume := _swept_log_volume(region)) is None:
        return None
    return volume + sum(math.log(math.pi * math.sqrt(size)) for size in design.sizes)


def _swept_log_volume(region: Region) -> float | None:
    """Of any order with any bounds, by a sweep from 0 to 1 over the sets of parameters passed.

    Between two neighbouring bounds at a distance d, k parameters in a given order have the volume
    d^k/k!. A set is a bit mask, with the logarithm of the volume of all ways to have passed it.
    """
    lower = [0] * len(region.low)
    for low, high in region.edges.tolist():
        lower[high] |= 1 << low
    passed, steps = {0: 0.0}, 0
    for start, end in itertools.pairwise(np.unique([region.low, region.high])):
        here = np.flatnonzero((region.low <= start) & (end <= region.high)).tolist()
        latest = dict(passed)
        for k in range(1, len(here) + 1):
            if (steps := steps + len(latest) * len(here)) > _MOST_STEPS:
                return None
            following: dict[int, float] = {}
            factor = math.log((end - start) / k)
            for (mask, volume), s in itertools.product(latest.items(), here):
                if not mask >> s & 1 and not lower[s] & ~mask:
                    _add(following, mask | 1 << s, volume + factor)
            for mask, volume in following.items():
                _add(passed, mask, volume)
            latest = following
    return passed[(1 << len(lower)) - 1]


def _add(logs: dict[int, float], key: int, value: float) -> None:
    logs[key] = float(np.logaddexp(logs[key], value)) if key in logs else value
