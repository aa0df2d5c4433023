"""Constraints that give a rank-deficient model full rank, if possible without losing anything."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

import attrs

from mptalg.algebra.compose import where
from mptalg.algebra.design import Design
from mptalg.analysis.equivalence import nested_by_search
from mptalg.core import work
from mptalg.core.constraints import UNIT, Relation
from mptalg.core.evidence import Verdict
from mptalg.core.model import Model
from mptalg.core.tree import Tree, substitute
from mptalg.errors import MptError
from mptalg.numeric.fit.optimum import Likelihood
from mptalg.symbolic.rank import generic_rank

# In nominal nanoseconds: for all candidates that fail, and for setting one up.
BUDGET, _PER_BRANCH = 5e9, 5e4
# Fits that take longer than this get fewer starts, down to this share, which risks only a false no.
_QUICK_FIT, _LEAST_EFFORT = 1e6, 0.06
# A parameter in more trees than this is shared by conditions, and is seldom the one to fix.
_WIDELY_USED = 4
# Similar names suggest a tie only while few pairs are similar: for an equivalent, and for any cure.
_FEW_PAIRS, _SEVERAL_PAIRS = 3, 10


class Reduction(NamedTuple):
    model: Model
    relations: tuple[Relation, ...]


class ReductionSearch(NamedTuple):
    found: Reduction | None
    converged: bool
    """False if none was found, and the budget ended or a candidate stayed undecided."""


def reduce(model: Model, lossless: bool = True, budget: float = BUDGET) -> ReductionSearch:
    """Tie or fix parameters until the rank is full. `lossless` keeps every distribution.

    The model must be that of a `Design`. A parameter without any effect is fixed silently.
    """
    spent, complete = 0.0, True
    seen: set[frozenset[Relation]] = set()

    def search(current: Model, relations: tuple[Relation, ...]) -> Reduction | None:
        nonlocal spent, complete
        rank, groups = generic_rank(current.equations, current.parameters)
        if idle := [group[0] for group in groups if len(group) == 1]:
            fixed = (Relation(name, "=", Fraction(1, 2)) for name in idle)
            return search(_without(current, idle), (*relations, *fixed))
        if not groups:
            return Reduction(current, relations)
        for relation in _candidates(current, min(groups, key=len), lossless):
            if (key := frozenset((*relations, relation))) in seen:
                continue
            seen.add(key)
            spent += _PER_BRANCH * current.size
            if spent > budget:
                complete = False
                break
            try:
                candidate = where(current, [relation])
            except MptError:
                continue
            if generic_rank(candidate.equations, candidate.parameters).rank < rank:
                continue
            work.report("Looking for an identified equivalent", len(seen))
            if lossless:
                target = Likelihood(candidate)
                effort = min(1, max(_QUICK_FIT / target.cost, _LEAST_EFFORT))
                answer = nested_by_search(Likelihood(current), target, effort=effort)
                if answer.verdict != Verdict.HOLDS:
                    spent += target.spent
                    complete = complete and answer.verdict == Verdict.REFUTED
                    continue
            smaller = Design.of(candidate, [1] * len(candidate.trees)).model
            if found := search(smaller, (*relations, relation)):
                return found
        return None

    found = search(model, ())
    return ReductionSearch(found, found is not None or complete)


def _candidates(model: Model, group: Sequence[str], lossless: bool) -> Iterator[Relation]:
    ranges = model.constraints.ranges
    # The cure is most often a parameter that many others compensate for, or the last one added.
    uses = Counter(name for tree in model.trees for name in tree.parameters)
    group = sorted(group, key=lambda name: uses[name] > _WIDELY_USED)
    ends = [Relation(x, "=", end) for x in reversed(group) for end in ranges.get(x, UNIT)]
    # Parameters with similar names, such as d1 and d2, are the ones that people tie.
    pairs = sorted(itertools.combinations(group, 2), key=lambda pair: pair[0][0] != pair[1][0])
    ties = [Relation(first, "=", second) for first, second in pairs]
    similar = sum(first[0] == second[0] for first, second in pairs)
    if lossless:
        early = similar if similar <= _FEW_PAIRS else 0
        yield from (*ties[:early], *ends, *ties[early:])
    else:
        halves = [Relation(x, "=", sum(ranges.get(x, UNIT)) / Fraction(2)) for x in reversed(group)]
        early = similar if similar <= _SEVERAL_PAIRS else 0
        yield from (*ties[:early], *halves, *ties[early:])


def _without(model: Model, idle: Sequence[str]) -> Model:
    """Leave out parameters that cancel. Orders that pass through them still hold."""
    half = dict.fromkeys(idle, Fraction(1, 2))
    trees = tuple(Tree(t.name, substitute(t.nodes, lambda x: half.get(x, x))) for t in model.trees)
    constraints = model.constraints.on(set(model.parameters) - set(idle))
    return attrs.evolve(model, trees=trees, constraints=constraints)
