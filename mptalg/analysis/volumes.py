"""The Fisher volume of a part that has no closed form, with each distribution counted once."""

from __future__ import annotations

import math

import numpy as np

from mptalg.algebra.compose import where
from mptalg.algebra.design import Design
from mptalg.analysis.cover import LEAST_POINTS, cover
from mptalg.analysis.identification import trade_off_text
from mptalg.analysis.strata import integral_by_orders
from mptalg.analysis.twins import doubt_text, search_twins, twins_text
from mptalg.errors import UnavailableError
from mptalg.numeric.fia.integral import Estimate, even_sampler, integrate
from mptalg.numeric.fia.integrand import Integrand
from mptalg.numeric.fia.overlap import Twins, overlap
from mptalg.numeric.fia.union import union_volume
from mptalg.symbolic.rank import generic_rank

# Of the budget, for counting twins. A point costs more there, but most models have one count.
_COUNTING_SHARE = 0.3
# The points that confirm a cover: what none of them has hit may be this share of the tolerance,
# and their number is rounded up to a power of 2, up to a limit on time.
_UNHIT_SHARE, _MOST_COVER_POINTS = 0.5, 2**17
# If faces lack more of those points, their share says too little about the volume that is lacking.
_MOST_UNCOVERED = 0.02
# Nominal nanoseconds for the first points of a face, for each of its parameters. So few faces
# are measured whatever the budget.
_PER_FACE, _FEW_FACES = 3e6, 32


def log_volume(
    design: Design, tol: float, rng: np.random.Generator, budget: float, notes: list[str]
) -> Estimate:
    """Of a design with full rank, with each distribution counted once."""
    search = search_twins(design.model)
    twins = search.twins
    if search.cuts:
        design = Design(where(design.model, search.cuts), design.sizes)
        search = search_twins(design.model)
    # Two independent errors of this size make up the tolerance.
    half = tol / math.sqrt(2)
    if search.unseen <= half:
        share = Estimate(0.0, search.unseen)
        integral = integrate(Integrand(design), math.sqrt(tol**2 - share.error**2), rng, budget)
    else:
        counting = _COUNTING_SHARE * budget
        integral = integral_by_orders(design, search.blocks, half, rng, budget - counting)
        # A count much more precise than the integral would be wasted.
        enough = max(half, integral.error / 2)
        sampler = even_sampler(design, rng, counting)
        counted = overlap(search.blocks, sampler, enough, rng, counting)
        if counted.log_share is None:
            raise UnavailableError(
                doubt_text(counted),
                help="add a constraint that identifies the model, or use C_NML, which needs none",
            )
        share, twins = counted.log_share, twins or counted.twins
    if twins:
        notes.append(_twins_note(twins))
    return Estimate(integral.value + share.value, math.hypot(integral.error, share.error))


def log_volume_by_faces(
    design: Design, tol: float, rng: np.random.Generator, budget: float, notes: list[str]
) -> Estimate:
    """Of a design without full rank."""
    points = max(LEAST_POINTS, 2 ** math.ceil(-math.log2(_UNHIT_SHARE * tol)))
    found = cover(design.model, min(points, _MOST_COVER_POINTS))
    if found.missed > _MOST_UNCOVERED:
        reason = f"the search for faces that cover it did not converge: {found.missed:.0%} is left"
        raise _unmeasured(design, reason, "add a constraint (`check` suggests one)")
    if found.size > max(_FEW_FACES, budget / _PER_FACE / len(design.parameters)):
        reason = f"its {found.size:,} faces are too many for the budget"
        raise _unmeasured(design, reason, "raise the budget, add a constraint (see `check`)")
    uncovered = found.missed + 1 / found.points
    rest = math.sqrt(max(tol**2 - uncovered**2, uncovered**2))
    (value, error), twins, unsettled = union_volume(list(found.pieces(design)), rest, rng, budget)
    notes.append(f"not identified; measured as {found.text()}")
    if twins:
        notes.append(_twins_note(twins))
    if unsettled > tol:
        notes.append(
            f"searches that did not converge leave {unsettled:.2%} of the volume in doubt, "
            "which the error includes"
        )
    return Estimate(value, math.hypot(error, uncovered))


def _unmeasured(design: Design, reason: str, remedy: str) -> UnavailableError:
    trade_offs = generic_rank(design.equations, design.parameters).trade_offs
    return UnavailableError(
        f"not identified ({'; '.join(map(trade_off_text, trade_offs))}), and {reason}",
        help=f"{remedy}, or use C_NML, which needs none",
    )


def _twins_note(twins: Twins) -> str:
    return f"many-to-one ({twins_text(twins)}); each distribution is counted once"
