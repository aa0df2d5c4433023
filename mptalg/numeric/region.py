"""Orders and bounds as arrays, and the angle t with θ = sin²(πt/2)."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mptalg.core.arrays import Flags, Floats, Ints
from mptalg.core.constraints import Constraints
from mptalg.numeric.lowering import ints


class Region(NamedTuple):
    low: Floats
    high: Floats
    edges: Ints
    """Rows of (lower, higher), without those that others imply, grouped by `ascending`."""
    ascending: Ints
    """All parameters, each after those below it."""
    edge_start: Ints
    """The run of edges that lead up to each parameter of `ascending`."""
    mass: Floats
    """One plus the share of the parameters that sit above each, which need room there."""


def region_of(constraints: Constraints, parameters: Sequence[str]) -> Region:
    index = {name: s for s, name in enumerate(parameters)}
    low, high, mass = np.zeros(len(index)), np.ones(len(index)), np.ones(len(index))
    for name, (least, most) in constraints.ranges.items():
        if name in index:
            low[index[name]], high[index[name]] = least, most
    under: dict[int, int] = {}
    covers: dict[int, list[int]] = {}
    for name, lower in constraints.below.items():
        if name in index:
            implied = 0
            for other in lower:
                implied |= under[index[other]]
            covers[index[name]] = [index[x] for x in lower if not implied >> index[x] & 1]
            under[index[name]] = implied | sum(1 << s for s in covers[index[name]])
    for s in reversed(covers):
        for parent in covers[s]:
            if high[parent] == high[s]:
                mass[parent] += mass[s] / len(covers[s])
    ascending = [*covers, *(s for s in index.values() if s not in covers)]
    edges: list[tuple[int, int]] = []
    edge_start = [0]
    for s in ascending:
        edges += [(parent, s) for parent in covers.get(s, ())]
        edge_start.append(len(edges))
    return Region(low, high, ints(edges).reshape(-1, 2), ints(ascending), ints(edge_start), mass)


def in_angles(region: Region) -> Region:
    """The same region for t: a monotone map keeps every order."""
    return region._replace(low=angle(region.low), high=angle(region.high))


def angle(theta: Floats) -> Floats:
    return np.arcsin(np.sqrt(theta)) / (np.pi / 2)


def probability(t: Floats) -> Floats:
    return np.sin(t * (np.pi / 2)) ** 2


def above(region: Region) -> Flags:
    """Entry (r, s) tells whether θ_s is θ_r or must be at least as large."""
    reach = np.eye(len(region.low), dtype=np.bool_)
    for lower, higher in region.edges[::-1]:
        reach[lower] |= reach[higher]
    return reach


def points_in(region: Region, u: Floats) -> Floats:
    """A row of θ that obeys all constraints, for each column of points of the unit cube."""
    return probability(placed(in_angles(region), u))


def placed(region: Region, u: Floats) -> Floats:
    """Like `points_in`, but uniform in the region's own coordinates and not in the angle."""
    if not len(region.edges):
        return np.ascontiguousarray(region.low + (region.high - region.low) * u.T)
    from mptalg.numeric.kernels.sampling import place

    points = np.array(u, order="C")
    place(region, points, np.zeros(points.shape[1]))
    return np.ascontiguousarray(points.T)
