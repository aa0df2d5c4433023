"""A distribution that one model has and another lacks, and the numerical search for one."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from functools import cached_property, partial
from typing import NamedTuple

import attrs
import numpy as np

from mptalg.core.alignment import alignment
from mptalg.core.arrays import Floats, Ints
from mptalg.core.model import Model
from mptalg.core.notation import number_text
from mptalg.numeric.fit.matching import RESOLUTION, Matcher
from mptalg.numeric.fit.optimum import Likelihood, Search
from mptalg.numeric.region import Region, above, placed, points_in
from mptalg.symbolic.proofs.certificates import Counterexample

# Most pairs that differ do so at once, so a few points come first. Small regions need many.
_FIRST_POINTS, _NEXT_POINTS, _LEAST_POINTS, _MOST_POINTS = 4, 120, 128, 8192
_INTERIOR = (0.05, 0.95)
# In nominal nanoseconds: for the likelihood fits of one round, for one step of least squares on
# its points, and for one step on the further starts of a point that was missed.
_FIT_BUDGET, _MATCH_BUDGET, _RETRY_BUDGET = 2.5e8, 2e6, 1e6
_LEAST_MATCHED, _LEAST_RETRIES, _MOST_RETRIES = 16, 4, 64
# A divergence that the likelihood resolves, for up to 6 parameters; its precision falls with more.
_CLEAR_DIVERGENCE, _CLEAR_PARAMETERS = 1e-8, 6
# Near several faces at once, parameters have tiny effects, and tiny local minima abound.
# So a miss below this share of the scale counts only if most starts converge to it.
_FINE_MISS, _MOST_STARTS = 1e-4, 0.75
# After this many points on which the search does not converge, more would only cost time.
_MOST_FAILURES = 8
# How many of a point's coordinates are near a face, how near, and how near to a corner of an order.
_NEAR_SHARES, _NEAR_DISTANCES, _PULLS = (
    (0, 0.2, 0.5, 0.9),
    (0, 0.01, 0.05, 0.15),
    (1, 0.99, 0.9, 0.6),
)
# A bound that just misses a fold cuts out a thin slab, this far beyond it (in powers of 10).
_BEYOND, _BEYOND_POINTS = (-6, -2), 32
# A spread below this share of a probability is the rounding of a constant.
_CONSTANT = 1e-14


@attrs.frozen(slots=False)
class Witness:
    """A distribution that the model called `owner` has and the other lacks."""

    owner: str
    parameters: Mapping[str, float]
    probabilities: Mapping[str, float]
    _measure: Callable[[], float] = attrs.field(repr=False, eq=False)
    point: Mapping[str, Fraction] | None = None
    """The parameters as fractions, if it is proved that the other model lacks this."""

    @cached_property
    def divergence(self) -> float:
        """From the other model's best fit (Kullback-Leibler, summed over the trees)."""
        return self._measure()

    def __str__(self) -> str:
        values = {x: f"{value:.4g}" for x, value in self.parameters.items()}
        if self.point is not None:
            values = {x: number_text(value) for x, value in self.point.items()}
            miss = "the other model provably cannot"
        elif np.isfinite(self.divergence):
            miss = (
                f"the other model's best fit misses that by a divergence of {self.divergence:.3g}"
            )
        else:
            miss = "the other model rules out one of these categories"
        point = ", ".join(f"{name} = {value}" for name, value in values.items())
        shares = ", ".join(f"{name} {p:.4g}" for name, p in self.probabilities.items())
        return f"{self.owner} predicts {shares}{point and ' at ' + point}; {miss}"


def exact_witness(inner: Model, outer: Model, proof: Counterexample) -> Witness:
    """Its divergence takes a fit, which waits until someone asks."""
    p = [float(share) for share in proof.probabilities]
    shares = dict(zip(alignment(inner, outer), p))
    return Witness(
        inner.name,
        {x: float(proof.point[x]) for x in inner.parameters},
        {name: shares[j] for j, name in enumerate(inner.categories)},
        partial(_divergence_from, outer, p),
        {x: proof.point[x] for x in inner.parameters},
    )


def _divergence_from(model: Model, shares: list[float]) -> float:
    target, p = Likelihood(model), np.array([shares])
    if p[0, ~target.possible].any():
        return float("inf")
    return float(_divergence(target, p, target.maximise(p, Search()).theta)[0])


class WitnessSearch(NamedTuple):
    witness: Witness | None
    converged: bool
    """Whether there is a witness, or else every distribution that was tried was met."""
    doubts: tuple[Mapping[str, float], ...] = ()
    """Points that were missed too narrowly for a witness, worst first. A proof may settle them."""


def search_witness(
    source: Likelihood, target: Likelihood, seed: int = 0, effort: float = 1
) -> WitnessSearch:
    """Fit the target to predictions of the source, from its interior, its faces and near them.

    The likelihood screens many points. Least squares, which sees far smaller misses, decides on
    those that fail and on some of the others. `effort` is a factor on the likelihood's starts.
    """
    pair, failures = _Pair(source, target, seed, effort), 0
    for theta, interior in pair.rounds():
        for point, fitted in pair.missed(theta):
            found = pair.settle(point, fitted, interior)
            if found.witness:
                return found
            if not found.converged and (failures := failures + 1) == _MOST_FAILURES:
                return WitnessSearch(None, False, pair.doubts())
    return WitnessSearch(None, not failures, pair.doubts())


class _Pair:
    def __init__(self, source: Likelihood, target: Likelihood, seed: int, effort: float) -> None:
        self.source, self.target, self.effort = source, target, effort
        self.order = alignment(source.model, target.model)
        self.rng = np.random.default_rng(seed)
        count = len(target.model.parameters)
        self.clear = _CLEAR_DIVERGENCE * max(1.0, count / _CLEAR_PARAMETERS) ** 2
        own, other = (
            x.probabilities(_near_faces(x.region, _NEXT_POINTS, self.rng)) for x in (source, target)
        )
        own = own[:, self.order]
        # A category's scale is how far it varies, or its size if neither model lets it vary.
        size = np.maximum(own.max(axis=0), other.max(axis=0))
        spread = np.ptp(own, axis=0)
        scale = np.maximum(spread, np.ptp(other, axis=0))
        scale = np.where(scale > _CONSTANT * size, scale, np.where(size > 0, size, 1))
        least = (spread / scale)[spread > _CONSTANT * size].min(initial=1)
        self.matcher = Matcher(target, scale, RESOLUTION * least)
        self.fine = _FINE_MISS * least
        self._unmet: list[tuple[float, Floats]] = []

    def doubts(self) -> tuple[Mapping[str, float], ...]:
        worst_first = sorted(self._unmet, key=lambda entry: -entry[0])
        names = self.source.model.parameters
        return tuple(dict(zip(names, theta.tolist())) for _, theta in worst_first)

    def rounds(self) -> Iterator[tuple[Floats, bool]]:
        """Ever more points of the source, and whether they keep away from its faces."""
        region = self.source.region
        yield placed(region, self.rng.uniform(*_INTERIOR, (len(region.low), _FIRST_POINTS))), True
        if len(region.low):
            most = int(np.clip(_FIT_BUDGET / self.target.climb_cost, _LEAST_POINTS, _MOST_POINTS))
            for count in min(_NEXT_POINTS, most // 8), most:
                theta = _near_faces(region, count, self.rng)
                if len(region.edges):
                    theta = np.vstack([theta, _near_corners(region, theta[: count // 2], self.rng)])
                yield theta, False
            if len(beyond := _beyond_bounds(self.target.region, self.rng)):
                p = self.target.probabilities(beyond).take(np.argsort(self.order), axis=1)
                search = Search(self.effort / 4, _guess(beyond, self.target, self.source))
                yield self.source.maximise(p * self.source.possible, search).theta, False

    def missed(self, theta: Floats) -> Iterator[tuple[Floats, Floats]]:
        """The points that a quick search does not meet, worst first, each with its best fit."""
        p = self._predicted(theta)
        gaps, fitted = self._fit(p, _guess(theta, self.source, self.target), self.effort / 4)
        suspects = np.argsort(-gaps)[: np.count_nonzero(gaps > self.clear)]
        count = max(_LEAST_MATCHED, int(_MATCH_BUDGET / self.matcher.step_cost))
        others = self.rng.permutation(np.flatnonzero(gaps <= self.clear))[:count]
        batches: list[Ints] = [
            suspects[:1],
            *np.split(suspects, range(1, len(suspects), count))[1:],
        ]
        for rows in filter(len, [*batches, others]):
            found = self.matcher.match(p[rows], fitted[rows])
            yield from (
                (theta[rows[k]], fitted[rows[k]])
                for k in np.argsort(-found.miss)
                if not found.met[k]
            )

    def settle(self, theta: Floats, fitted: Floats, interior: bool) -> WitnessSearch:
        """A witness only if no start meets the point, and the closest one has converged."""
        p = self._predicted(theta[None])
        gap, refitted = self._fit(p, fitted[None], 4 * self.effort)
        if not p[0, ~self.target.possible].any():
            count = np.clip(_RETRY_BUDGET / self.matcher.step_cost, _LEAST_RETRIES, _MOST_RETRIES)
            starts = np.vstack([refitted, _inside(self.target.region, int(count), self.rng)])
            found = self.matcher.match(p.repeat(len(starts), axis=0), starts)
            if found.met.any():
                return WitnessSearch(None, converged=True)
            self._unmet.append((float(found.miss.min()), theta))
            is_fine = found.miss.min() < self.fine
            if is_fine and found.agreement < _MOST_STARTS:
                return WitnessSearch(None, converged=not interior)
            if not found.agreement:
                return WitnessSearch(None, converged=False)
            if gap[0] <= self.clear:
                # The likelihood did not resolve this miss, so its fit need not be the better one.
                gap = np.minimum(
                    gap, _divergence(self.target, p, found.theta[[found.miss.argmin()]])
                )
        model = self.source.model
        point = dict(zip(model.parameters, theta.tolist()))
        shares = dict(zip(model.categories, self.source.probabilities(theta[None])[0].tolist()))
        return WitnessSearch(
            Witness(model.name, point, shares, partial(float, gap[0])), converged=True
        )

    def _predicted(self, theta: Floats) -> Floats:
        return self.source.probabilities(theta).take(self.order, axis=1)

    def _fit(self, p: Floats, guess: Floats, effort: float) -> tuple[Floats, Floats]:
        theta = self.target.maximise(p, Search(effort, guess)).theta
        return _divergence(self.target, p, theta), theta


def _guess(theta: Floats, owner: Likelihood, other: Likelihood) -> Floats:
    """Parameters of the same name are a good first guess for the other model."""
    names = owner.model.parameters
    same = [names.index(x) if x in names else -1 for x in other.model.parameters]
    return np.hstack([theta, np.full((len(theta), 1), 0.5)]).take(same, axis=1)


def _divergence(target: Likelihood, p: Floats, theta: Floats) -> Floats:
    """Σ p ln(p/q), as Σ (q − p) − p ln(1 + (q − p)/p), whose terms do not cancel."""
    # A parameter that is rounded to 0 or 1 must not make a possible category impossible.
    floor = np.where(target.possible, _CONSTANT * p, 0)
    excess = np.maximum(target.probabilities(theta), floor) - p
    with np.errstate(divide="ignore", over="ignore"):
        ratio = np.divide(excess, p, out=np.zeros(p.shape), where=p > _CONSTANT * excess)
        total: Floats = (excess - p * np.log1p(ratio)).sum(axis=1)
    return total


def _inside(region: Region, count: int, rng: np.random.Generator) -> Floats:
    return points_in(region, rng.random((len(region.low), count)))


def _near_faces(region: Region, count: int, rng: np.random.Generator) -> Floats:
    """Each point has its own share of coordinates that lie on or near a face."""
    u = rng.random((len(region.low), count))
    near = rng.random(u.shape) < rng.choice(_NEAR_SHARES, count)
    offset = rng.choice(_NEAR_DISTANCES, u.shape) * rng.random(u.shape)
    return points_in(region, np.where(near, np.where(u < 0.5, offset, 1 - offset), u))


def _beyond_bounds(region: Region, rng: np.random.Generator) -> Floats:
    """Points that each just break one bound. None if the region has no bounds."""
    bounds = [(s, region.low[s], -1) for s in np.flatnonzero(region.low > 0)]
    bounds += [(s, region.high[s], 1) for s in np.flatnonzero(region.high < 1)]
    if not bounds:
        return np.empty((0, len(region.low)))
    theta = _inside(region, max(_BEYOND_POINTS, len(bounds)), rng)
    for point, (s, bound, outward) in zip(theta, itertools.cycle(bounds)):
        point[s] = bound + outward * 10 ** rng.uniform(*_BEYOND)
    return theta.clip(0, 1)


def _near_corners(region: Region, theta: Floats, rng: np.random.Generator) -> Floats:
    """The points, moved to corners of the order, where random ones of a long chain never fall.

    In a corner, a parameter and all above it are at their most and the others at their least, or
    the reverse. Any order or bound that the region does not imply fails in one of them.
    """
    ordered, reach = np.unique(region.edges), above(region)
    raised = rng.permutation(np.vstack([reach[ordered], ~reach.T[ordered]]))
    corners = np.where(raised[np.arange(len(theta)) % len(raised)], region.high, region.low)
    pull, moved = rng.choice(_PULLS, (len(theta), 1)), theta.copy()
    moved[:, ordered] = (pull * corners + (1 - pull) * theta)[:, ordered]
    return moved.clip(region.low, region.high)
