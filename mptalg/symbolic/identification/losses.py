"""The ties and faces on which an identified model is no longer identified."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

from mptalg.algebra.compose import where
from mptalg.core.constraints import UNIT, Relation, connected
from mptalg.core.formula import Formula, names_in
from mptalg.core.model import Model, model_of
from mptalg.errors import MptError
from mptalg.symbolic.arithmetic.budget import Budget, OutOfBudget
from mptalg.symbolic.arithmetic.polynomials import Poly, Ring
from mptalg.symbolic.identification.deficiency import trade_off
from mptalg.symbolic.proofs.certificates import SPARE, Counted, Solved, Step
from mptalg.symbolic.rank import common_factors, generic_rank

OPERATIONS = 10**7
"""For one model: a few tenths of a second."""
# In operations: the rank of one restricted model, and each factor of its branches.
_RANK, _FACTOR = 2 * 10**4, 200


class Losses(NamedTuple):
    relations: tuple[Relation, ...]
    """Under each of these alone, it is proved that the remaining parameters trade off."""
    complete: bool
    """Whether the budget allowed every tie and face to be tried."""


def losses(model: Model, steps: Sequence[Step] | None) -> Losses:
    """With the steps that identify the model, only the zeros of their denominators are tried."""
    budget, found = Budget(OPERATIONS), list[Relation]()
    links: list[list[int | str]] = [[k, *tree.parameters] for k, tree in enumerate(model.resolved)]
    groups = connected([*links, *model.constraints.order])
    group_of = {x: group for group in groups for x in group}
    complete, seen = True, set[Relation]()
    try:
        for relation in _all(model) if steps is None else _suspects(model, steps, budget):
            if relation not in seen:
                seen.add(relation)
                names = [*names_in(relation.left), *names_in(relation.right)]
                part = _part(model, {x for name in names for x in group_of[name]})
                budget.spend(_RANK + _FACTOR * sum(len(f) for e in part.equations for _, f in e))
                found += [relation] if _loses(part, relation) else []
    except OutOfBudget:
        complete = False
    # Ties come first, as they are the hypotheses that people test.
    place = {x: s for s, x in enumerate(model.parameters)}
    found.sort(key=lambda r: (isinstance(r.right, Fraction), place[str(r.left)]))
    return Losses(tuple(found), complete)


def _part(model: Model, members: set[int | str]) -> Model:
    """These trees, whose parameters occur in no others, so that many conditions cost little."""
    trees = [model.resolved[k] for k in sorted(k for k in members if isinstance(k, int))]
    if len(trees) == len(model.trees):
        return model
    return model_of(trees, model.constraints.on({x for x in members if isinstance(x, str)}))


def _loses(model: Model, relation: Relation) -> bool:
    with contextlib.suppress(MptError):
        restricted = where(model, [relation])
        groups = generic_rank(restricted.equations, restricted.parameters).trade_offs
        return bool(groups and trade_off(restricted, groups))
    return False


def _all(model: Model) -> Iterator[Relation]:
    ranges = model.constraints.ranges
    yield from (Relation(x, "=", end) for x in model.parameters for end in ranges.get(x, UNIT))
    yield from (Relation(x, "=", y) for x, y in itertools.combinations(model.parameters, 2))


def _suspects(model: Model, steps: Sequence[Step], budget: Budget) -> Iterator[Relation]:
    ring = Ring([SPARE, *model.parameters], budget)
    for step in (step for step in steps if isinstance(step, Solved)):
        free = ring.on_model(model, step.relation, {step.name: ring[SPARE]})
        slope = ring.substitute(ring.derivative(free, SPARE), SPARE, ring[step.name], ring.one)
        yield from filter(None, (_relation(ring, factor) for factor, _ in ring.factor(slope)[1]))
    for counted in (step for step in steps if isinstance(step, Counted)):
        # A counted parameter is lost only where none of its branches is reached.
        branches = [t for terms in model.resolved[counted.tree].equations.values() for t in terms]
        for name in counted.names:
            budget.spend(sum(len(factors) for _, factors in branches))
            own = [term for term in branches if any(x == name for x, _, _ in term[1])]
            for x, yes, no in common_factors(own):
                ends = (end for end, power in zip(UNIT, (yes, no)) if power and x != name)
                yield from (Relation(x, "=", end) for end in ends)


def _relation(ring: Ring, factor: Poly) -> Relation | None:
    """x = c, x = y or x = 1 − y, if the factor's zeros are one of these."""
    if factor.total_degree() > 1:
        return None
    first, *others = map(str, ring.degrees(factor))
    rest = ring[first] - factor / ring.derivative(factor, first)
    if not others:
        return Relation(first, "=", ring.value(rest, {}))
    if rest == ring[others[0]]:
        return Relation(first, "=", others[0])
    if rest == 1 - ring[others[0]]:
        return Relation(first, "=", Formula(((1, ((others[0], 0, 1),)),)))
    return None
