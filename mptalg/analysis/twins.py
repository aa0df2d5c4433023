"""Whether a model of full rank is many-to-one: the one answer for both `check` and `fia`."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence

import attrs
import numpy as np

from mptalg.algebra import symmetry
from mptalg.algebra.design import Design
from mptalg.core.constraints import Relation
from mptalg.core.model import Model
from mptalg.numeric.fia.faces import points_near_faces
from mptalg.numeric.fia.fibre import FIRST_STARTS, Block, blocks_of
from mptalg.numeric.fia.integral import even_sampler
from mptalg.numeric.fia.overlap import Overlap, Twins, overlap, twins_among
from mptalg.symbolic.formulas.inverses import thorough_inverse, unsolved

# The error that twins which are too rare to be seen may leave: half of the default of C_FIA.
_UNSEEN = 5e-4
# Nominal nanoseconds, for points of the Fisher measure and for those near the faces.
_MEASURE_BUDGET, _FACES_BUDGET = 3e9, 1e9
# A search that fails to recover more of its own points could also fail to find their twins.
_MOST_MISSED = 0.02
# Points near the faces: in one batch, and the batches for each unknown parameter of a block.
_BATCH, _BATCHES = 1024, 2
# Each such point draws the power of ten of its least distance: shallow ones reach a corner in many
# coordinates at once, deep ones a thin sliver.
_DEEPEST_POWERS = (-2, -4, -7)
# A parameter that differs between twins by this share of the largest difference is shown as equal.
_UNMOVED = 1e-4
# More of the equal parameters would bury those that differ.
_MOST_SHOWN = 4


@attrs.frozen
class TwinSearch:
    twins: Twins | None = None
    doubt: str = ""
    """Why the search did not converge, if it found no twins and did not."""
    unseen: float = math.inf
    """If it converged without twins, the standard error that rare ones leave in C_FIA."""
    cuts: tuple[Relation, ...] = ()
    """Constraints that remove twins which come from symmetries, and keep every distribution."""
    blocks: Sequence[Block] = ()


def search_twins(model: Model) -> TwinSearch:
    """For the model of a `Design`. Neither sample sizes nor a seed can change the answer."""
    if unknown := unsolved(model):
        return _search(model, unknown)
    return TwinSearch(unseen=0.0)


@functools.lru_cache(maxsize=64)
def _search(model: Model, unknown: frozenset[str]) -> TwinSearch:
    """Cached, because curves and persons ask about one model at many sizes.

    Symmetries come first, and the harder proofs that there are no twins. Then come points of the
    Fisher measure, where twins would change C_FIA, and points near faces and corners, where
    regions of twins begin.
    """
    blocks = blocks_of(model, unknown)
    found = [s for block in blocks for s in symmetry.symmetries(block.equations, block.names)]
    pairs = (symmetry.symmetric_pair(model.constraints, model.parameters, s) for s in found)
    if pair := next(filter(None, pairs), None):
        cuts = tuple(symmetry.cuts(model.constraints, found))
        return TwinSearch(Twins(*pair), cuts=cuts, blocks=blocks)
    if thorough_inverse(model).fixed >= unknown:
        return TwinSearch(unseen=0.0)
    rng = np.random.default_rng(0)
    sampler = even_sampler(Design(model, (1,) * len(model.trees)), rng, _MEASURE_BUDGET)
    measured = overlap(blocks, sampler, _UNSEEN, rng, _MEASURE_BUDGET, until_twins=True)
    if twins := measured.twins or _near_faces(model, blocks, rng):
        return TwinSearch(twins, blocks=blocks)
    if measured.missed > _MOST_MISSED:
        return TwinSearch(doubt=doubt_text(measured), blocks=blocks)
    unseen = measured.log_share.error if measured.log_share else math.inf
    return TwinSearch(unseen=unseen, blocks=blocks)


def _near_faces(model: Model, blocks: Sequence[Block], rng: np.random.Generator) -> Twins | None:
    for block in blocks:
        spent = 0.0
        for _ in range(_BATCHES * len(block.names)):
            theta = points_near_faces(model, _BATCH, _DEEPEST_POWERS, rng)
            fibres = block.fibres(theta, FIRST_STARTS, rng)
            if twins := twins_among(block, theta, fibres.other):
                return twins
            if (spent := spent + fibres.spent) > _FACES_BUDGET / len(blocks):
                break
    return None


def doubt_text(measured: Overlap) -> str:
    return (
        "the search for twins did not converge: it failed to recover the parameters "
        f"from {measured.missed:.0%} of the model's own predictions"
    )


def twins_text(twins: Twins) -> str:
    first, second = twins
    gaps = {x: abs(first[x] - second[x]) for x in first}
    moved = [x for x in first if gaps[x] > _UNMOVED * max(gaps.values())]
    # Enough digits to show the difference.
    digits = max(3, 1 - math.floor(math.log10(min(gaps[x] for x in moved))))
    one, other = (", ".join(f"{x} = {point[x]:.{digits}g}" for x in moved) for point in twins)
    rest = [f"{x} = {value:.{digits}g}" for x, value in first.items() if x not in moved]
    if not rest:
        return f"{one} predicts the same as {other}"
    condition = ", ".join(rest) if len(rest) <= _MOST_SHOWN else "the others have certain values"
    return f"{one} predicts the same as {other} when {condition}"
