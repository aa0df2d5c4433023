"""Constraints that give a rank-deficient model full rank, if possible without losing anything."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

import attrs

from mptalg.algebra.compose import where
from mptalg.analysis.equivalence import missing_distribution
from mptalg.core.constraints import UNIT, Relation
from mptalg.core.model import Model
from mptalg.core.tree import Tree, substitute
from mptalg.errors import MptError
from mptalg.numeric import work
from mptalg.numeric.design import Design
from mptalg.numeric.optimum import Likelihood
from mptalg.numeric.rank import generic_rank

# Nominal nanoseconds for all candidates, each of which costs about 30 fits to reject.
_BUDGET, _MOST_CANDIDATES = 2e10, 600


class Reduction(NamedTuple):
    model: Model
    relations: tuple[Relation, ...]


def reduce(model: Model, lossless: bool = True) -> Reduction | None:
    """Tie or fix parameters until the rank is full. `lossless` keeps every distribution.

    The model must be that of a `Design`. A parameter without any effect is fixed silently.
    """
    tries = [int(min(_MOST_CANDIDATES, max(12, _BUDGET / 30 / Likelihood(model).cost)))]
    seen: set[frozenset[Relation]] = set()

    def search(current: Model, relations: tuple[Relation, ...]) -> Reduction | None:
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
            try:
                candidate = where(current, [relation])
            except MptError:
                continue
            if generic_rank(candidate.equations, candidate.parameters).rank < rank:
                continue
            if tries[0] <= 0:
                break
            work.report("Looking for an identified equivalent", len(seen))
            if lossless and missing_distribution(current, candidate):
                tries[0] -= 1
                continue
            smaller = Design.of(candidate, [1] * len(candidate.trees)).model
            if found := search(smaller, (*relations, relation)):
                return found
        return None

    return search(model, ())


def _candidates(model: Model, group: Sequence[str], lossless: bool) -> Iterator[Relation]:
    ranges = model.constraints.ranges
    ends = [Relation(x, "=", end) for x in reversed(group) for end in ranges.get(x, UNIT)]
    # Parameters with similar names, such as d1 and d2, are the ones that people tie.
    pairs = sorted(itertools.combinations(group, 2), key=lambda pair: pair[0][0] != pair[1][0])
    ties = [Relation(first, "=", second) for first, second in pairs]
    similar = sum(first[0] == second[0] for first, second in pairs)
    if lossless:
        yield from (*ties[: min(similar, 3)], *ends, *ties[min(similar, 3) :])
    else:
        halves = [Relation(x, "=", sum(ranges.get(x, UNIT)) / Fraction(2)) for x in reversed(group)]
        yield from (*ties[:similar], *halves, *ties[similar:])


def _without(model: Model, idle: Sequence[str]) -> Model:
    """Leave out parameters that cancel. Orders that pass through them still hold."""
    half = dict.fromkeys(idle, Fraction(1, 2))
    trees = tuple(Tree(t.name, substitute(t.nodes, lambda x: half.get(x, x))) for t in model.trees)
    constraints = model.constraints.on(set(model.parameters) - set(idle))
    return attrs.evolve(model, trees=trees, constraints=constraints)
