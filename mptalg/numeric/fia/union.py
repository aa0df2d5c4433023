"""The volume of a union of faces, V = Σ I_f s_f c_f.

I_f is the integral over face f, s_f the share of it that is outside the faces before it, and c_f
the mean of 1/m there, where m of the face's own points share a distribution.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mptalg.core.arrays import LANES, Floats
from mptalg.numeric.fia.integral import (
    LEAST_EFFECTIVE_SIZE,
    MARGIN,
    MOST_POINTS,
    REPLICATES,
    Estimate,
    Sums,
    even_sampler,
    require_trust,
)
from mptalg.numeric.fia.outside import Outside, Piece, Share
from mptalg.numeric.fia.overlap import Twins, overlap

# Of the budget: for the warps and the pilots, and for counting twins within the faces.
_PREPARING_SHARE, _COUNTING_SHARE = 0.2, 0.2
# Of the tolerance: what missed solutions may add, and the error of the count of twins.
_MISSED_SHARE, _TWINS_SHARE = 0.2, 0.4
# Once some points are past the budget, the others go on only while they hold this much variance.
_WORTHWHILE = 0.05


class Union(NamedTuple):
    log_volume: Estimate
    twins: Twins | None
    """Within one face."""
    unsettled: float
    """The share of the volume that searches which did not converge leave in doubt."""


class _Tally(NamedTuple):
    """The arrays have an entry for each piece, in shares of the sum of I_f s_f."""

    log_total: float
    face: Floats
    outside: Floats
    errors: Floats
    """A row for those of I_f, and a row for those of s_f."""
    effective_size: float

    @property
    def error(self) -> float:
        return float(np.linalg.norm(self.errors))


class _Faces:
    def __init__(
        self, pieces: Sequence[Piece], tol: float, rng: np.random.Generator, preparing: float
    ) -> None:
        each = preparing / len(pieces) / 2
        self.sums = [Sums(even_sampler(piece.design, rng, each), rng) for piece in pieces]
        self.outsides = [Outside(p, x.integrand, tol, rng, each) for p, x in zip(pieces, self.sums)]
        self.shares = [Share(outside, rng) for outside in self.outsides]
        for piece, sums, share in zip(pieces, self.sums, self.shares):
            sums.extend_to(LANES)
            if piece.earlier:
                share.extend_to(LANES)

    def tally(self) -> _Tally:
        logs, log_errors = np.array([sums.estimate() for sums in self.sums]).T
        sizes = np.array([sums.effective_size() for sums in self.sums])
        # A face whose information is singular to rounding everywhere has an unknown volume.
        if not sizes.all():
            require_trust(0, 1, 0)
        share, share_errors = np.array([x.estimate() if x.count else (1, 0) for x in self.shares]).T
        face = np.exp(logs - logs.max())
        total = float(face @ share)
        face /= total
        errors = np.array([face * share * log_errors, face * share_errors])
        size = float(1 / ((face * share) ** 2 / sizes).sum())
        return _Tally(logs.max() + math.log(total), face, face * share, errors, size)

    def refine(self, tol: float, budget: float) -> _Tally:
        """Double the points that lower the error most for their cost, while they can be had."""
        cost = REPLICATES * np.array(
            [[sums.integrand.cost for sums in self.sums], [x.cost for x in self.outsides]]
        )
        budget -= sum(outside.spent for outside in self.outsides)
        while True:
            tally = self.tally()
            if tally.error <= tol and tally.effective_size >= LEAST_EFFECTIVE_SIZE:
                return tally
            counts = np.array([[x.count for x in self.sums], [x.count for x in self.shares]])
            spent = cost * counts
            gain = tally.errors**2 / np.maximum(spent, 1)
            gain[(spent > budget - spent.sum()) | (counts >= MOST_POINTS)] = 0
            if tally.error <= tol:
                gain[1] = 0
            # What is still affordable must be worth its cost beside what is not.
            if (tally.errors[gain > 0] ** 2).sum() <= _WORTHWHILE * tally.error**2:
                return tally
            row, k = np.unravel_index(gain.argmax(), gain.shape)
            (self.sums, self.shares)[row][k].extend_to(2 * int(counts[row, k]))


def union_volume(
    pieces: Sequence[Piece], tol: float, rng: np.random.Generator, budget: float
) -> Union:
    """Until the error reaches `tol` or the budget ends. The first piece has no earlier faces."""
    faces = _Faces(pieces, _MISSED_SHARE * tol, rng, _PREPARING_SHARE * budget)
    for_twins = _TWINS_SHARE if any(piece.blocks for piece in pieces) else 0
    wanted = MARGIN * tol * math.sqrt(1 - _MISSED_SHARE**2 - for_twins**2)
    tally = faces.refine(wanted, (1 - _COUNTING_SHARE) * budget)
    reached = max(tol, tally.error)
    doubtful = float(tally.outside @ [sums.doubtful_share() for sums in faces.sums])
    require_trust(tally.effective_size, doubtful, reached)
    once, once_errors = np.ones(len(pieces)), np.zeros(len(pieces))
    missed = float(tally.face @ [outside.missed for outside in faces.outsides])
    unsettled, twins = missed, None
    for k, (piece, outside, share) in enumerate(zip(pieces, faces.outsides, tally.outside)):
        if not piece.blocks:
            continue
        if share <= _TWINS_SHARE * reached / len(pieces):
            # Too small to be worth a count, which could at most remove it.
            once_errors[k] = 1 / 2
            continue
        enough = _TWINS_SHARE * reached / math.sqrt(share)
        counted = overlap(piece.blocks, outside, enough, rng, share * _COUNTING_SHARE * budget)
        twins = twins or counted.twins
        if counted.log_share is None:
            once_errors[k], unsettled = 1, unsettled + share
        else:
            once[k] = math.exp(counted.log_share.value)
            once_errors[k] = once[k] * counted.log_share.error
    volume = float(tally.outside @ once)
    error = math.hypot(*(tally.errors * once).ravel(), *(tally.outside * once_errors), missed)
    return Union(Estimate(tally.log_total + math.log(volume), error / volume), twins, unsettled)
