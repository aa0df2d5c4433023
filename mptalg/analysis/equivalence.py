"""Whether every distribution of one model is also a distribution of another."""

from __future__ import annotations

from collections.abc import Mapping

import attrs
import numpy as np

from mptalg.core import polynomial
from mptalg.core.alignment import alignment
from mptalg.core.arrays import Floats
from mptalg.core.constraints import UNIT, Constraints, Operand
from mptalg.core.model import Model
from mptalg.core.residues import GenericPoint
from mptalg.numeric.fit.optimum import Likelihood, Search
from mptalg.numeric.region import Region, above, points_in
from mptalg.symbolic.rank import generic_rank

# A Kullback-Leibler divergence, summed over the trees, that is too large to be rounding.
_DIFFERENT = 1e-8
_MOST_POINTS, _BUDGET = 8192, 2e9


@attrs.frozen
class Witness:
    """A distribution that the model called `owner` has and the other lacks."""

    owner: str
    parameters: Mapping[str, float]
    probabilities: Mapping[str, float]
    divergence: float
    """From the other model's best fit (Kullback-Leibler, summed over the trees)."""

    def __str__(self) -> str:
        point = ", ".join(f"{name} = {value:.4g}" for name, value in self.parameters.items())
        shares = ", ".join(f"{name} {p:.4g}" for name, p in self.probabilities.items())
        return (
            f"{self.owner} predicts {shares}{point and ' at ' + point}; "
            f"the other model's best fit misses that by a divergence of {self.divergence:.3g}"
        )


@attrs.frozen
class Answer:
    """True or false in an `if`. `method` is "exact" or "numerical"."""

    holds: bool
    method: str
    witness: Witness | None = None

    def __bool__(self) -> bool:
        return self.holds


def nested(inner: Model, outer: Model, seed: int = 0) -> Answer:
    """Whether `outer` has every distribution of `inner`."""
    order = alignment(inner, outer)
    if _saturated(outer) or _special_case(inner, outer, order):
        return Answer(True, "exact")
    ranks = [generic_rank(model.equations, model.parameters).rank for model in (inner, outer)]
    witness = missing_distribution(inner, outer, seed)
    if ranks[0] > ranks[1]:
        return Answer(False, "exact", witness)
    return Answer(witness is None, "numerical", witness)


def equivalent(first: Model, second: Model, seed: int = 0) -> Answer:
    """Whether both have the same distributions."""
    if not (one_way := nested(first, second, seed)):
        return one_way
    back = nested(second, first, seed)
    return one_way if back and back.method == "exact" else back


def _saturated(model: Model) -> bool:
    leaves = sum(tree.size for tree in model.resolved)
    return (
        not model.constraints.ranges
        and all(tree.is_binary for tree in model.resolved)
        and leaves == len(model.cells) == len(model.parameters) + len(model.trees)
    )


def _special_case(inner: Model, outer: Model, order: list[int]) -> bool:
    """Whether giving each parameter of `outer` its meaning in `inner` turns one into the other."""
    if not set(outer.parameters) <= set(inner.written_parameters):
        return False
    meaning, point = inner.constraints.meaning, GenericPoint()
    return all(
        point.value(polynomial.substitute(equation, meaning)) == point.value(inner.equations[j])
        for equation, j in zip(outer.equations, order)
    ) and all(
        _implied(inner.constraints, *(meaning(x) if isinstance(x, str) else x for x in (low, high)))
        for low, sign, high, _ in outer.constraints.relations()
        if sign == "<"
    )


def _implied(constraints: Constraints, low: Operand, high: Operand) -> bool:
    most = constraints.ranges.get(low, UNIT)[1] if isinstance(low, str) else low
    least = constraints.ranges.get(high, UNIT)[0] if isinstance(high, str) else high
    names = {x for x in (low, high) if isinstance(x, str)}
    return low == high or most <= least or (low, high) in constraints.on(names).order


def missing_distribution(inner: Model, outer: Model, seed: int = 0) -> Witness | None:
    return find_witness(Likelihood(inner), Likelihood(outer), seed)


def _near_corners(region: Region, theta: Floats, rng: np.random.Generator) -> Floats:
    """The points, moved to corners of the order, where random ones of a long chain never fall.

    In a corner, a parameter and all above it are at their most and the others at their least, or
    the reverse. Any order or bound that the region does not imply fails in one of them.
    """
    ordered, reach = np.unique(region.edges), above(region)
    raised = rng.permutation(np.vstack([reach[ordered], ~reach.T[ordered]]))
    corners = np.where(raised[np.arange(len(theta)) % len(raised)], region.high, region.low)
    pull, moved = rng.choice([1, 0.99, 0.9, 0.6], (len(theta), 1)), theta.copy()
    moved[:, ordered] = (pull * corners + (1 - pull) * theta)[:, ordered]
    return moved.clip(region.low, region.high)


def find_witness(
    source: Likelihood, target: Likelihood, seed: int = 0, effort: float = 1
) -> Witness | None:
    """Fit the target to predictions of the source, from its interior, its faces and near them.

    A fit that succeeds stops at once, so a low `effort` risks only a false witness.
    """
    inner, order = source.model, alignment(source.model, target.model)
    rng = np.random.default_rng(seed)
    # Parameters of the same name are a good first guess.
    same = [
        inner.parameters.index(x) if x in inner.parameters else -1 for x in target.model.parameters
    ]

    # The fitter's precision falls with the number of parameters.
    different = _DIFFERENT * max(1.0, len(same) / 6) ** 2

    def divergence(p: Floats, guess: Floats, effort: float) -> tuple[Floats, Floats]:
        p = p.take(order, axis=1)
        best = target.maximise(p, Search(effort, guess))
        impossible = (p[:, ~target.possible] > 0).any(axis=1)
        return np.where(impossible, np.inf, target.saturated(p) - best.kernel), best.theta

    most = int(min(_MOST_POINTS, max(128, _BUDGET / 8 / target.climb_cost)))
    for count in 4, min(120, most // 8), most:
        u = rng.random((len(inner.parameters), count))
        if count > 4:
            # Each point has its own share of coordinates that lie on or near a face.
            near = rng.random(u.shape) < rng.choice([0, 0.2, 0.5, 0.9], count)
            offset = rng.choice([0, 0.01, 0.05, 0.15], u.shape) * rng.random(u.shape)
            u = np.where(near, np.where(u < 0.5, offset, 1 - offset), u)
        theta = points_in(source.region, u)
        if count > 4 and len(source.region.edges):
            theta = np.vstack([theta, _near_corners(source.region, theta[: count // 2], rng)])
        p = source.probabilities(theta)
        guess = np.hstack([theta, np.full((len(theta), 1), 0.5)]).take(same, axis=1)
        gaps, fitted = divergence(p, guess, effort / 4)
        for k in np.argsort(-gaps)[: int((gaps > different).sum())]:
            if (
                gap := float(divergence(p[k : k + 1], fitted[k : k + 1], 4 * effort)[0][0])
            ) > different:
                point = dict(zip(inner.parameters, theta[k].tolist()))
                return Witness(inner.name, point, dict(zip(inner.categories, p[k].tolist())), gap)
    return None
