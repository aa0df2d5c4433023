"""Maps of the parameters that turn the cells of a likelihood into one another.

Exchanging two sources, and g with 1 − g, is one. A data set and its image have the same maximum.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from mptalg.core.arrays import Ints
from mptalg.core.residues import GenericPoint
from mptalg.numeric.fit.optimum import Likelihood
from mptalg.numeric.lowering import ints

# All the maps of seven parameters. Further ones would seldom repay the search.
_MOST_TRIED = 6512
# Each costs a pass over the classes of data sets.
_MOST_KEPT = 16


def mirrors(likelihood: Likelihood) -> list[Ints]:
    """For each map that is found, the identity first: the cell that each cell becomes."""
    model, cells = likelihood.model, likelihood.cells
    here = GenericPoint(cells)
    cell_with = {here.value(cell): k for k, cell in enumerate(cells)}
    # Parameters under an order or a bound stay, so that the region does.
    names = [model.parameters[s] for s in likelihood.coupled]
    free = [name for name in names if name not in model.constraints.ranges]
    maps = list(itertools.islice(_involutions(free, here), _MOST_TRIED))
    there = GenericPoint(cells)
    for name in free:
        there.coordinates[name] = np.array([image[name] for image in maps], dtype=object)
    images = zip(*(np.broadcast_to(np.array(there.value(x), object), len(maps)) for x in cells))
    found = (image for image in images if all(value in cell_with for value in image))
    return [ints([cell_with[x] for x in image]) for image in itertools.islice(found, _MOST_KEPT)]


def _involutions(names: Sequence[str], point: GenericPoint) -> Iterator[dict[str, int]]:
    """The point's images when some parameters are exchanged in pairs, and some turned to 1 − θ."""
    if not names:
        yield {}
        return
    first = names[0]
    for partner in names:
        for rest in _involutions([x for x in names[1:] if x != partner], point):
            yield rest | {first: point[partner], partner: point[first]}
            yield rest | {first: 1 - point[partner], partner: 1 - point[first]}
