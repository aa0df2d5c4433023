"""Constraints that give a rank-deficient model full rank, if possible without losing anything."""

from __future__ import annotations

import functools
import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

import attrs
import numpy as np

from mptalg.algebra.compose import where
from mptalg.algebra.design import Design
from mptalg.analysis.equivalence import nested_by_proof, nested_by_search
from mptalg.core import work
from mptalg.core.arrays import Floats
from mptalg.core.constraints import UNIT, Relation
from mptalg.core.evidence import Verdict
from mptalg.core.model import Model
from mptalg.core.tree import Tree, substitute
from mptalg.errors import MptError
from mptalg.numeric.fia.faces import Face, spread_points
from mptalg.numeric.fia.fibre import Block, blocks_of
from mptalg.numeric.fit.optimum import Likelihood
from mptalg.symbolic.formulas.inverses import unsolved
from mptalg.symbolic.rank import generic_rank

# In nominal nanoseconds: for all candidates that fail, for setting one up, and for trying a proof.
BUDGET, _PER_BRANCH, _PER_PROOF = 5e9, 5e4, 1e8
# Fits that take longer than this get fewer starts, down to this share, which risks only a false no.
_QUICK_FIT, _LEAST_EFFORT = 1e6, 0.06
# A parameter in more trees than this is shared by conditions, and is seldom the one to fix.
_WIDELY_USED = 4
# Similar names suggest a tie only while few pairs are similar: for an equivalent, and for any cure.
_FEW_PAIRS, _SEVERAL_PAIRS = 3, 10
# Up to so many parameters and refuted candidates, proofs take less time than loading the kernels.
_QUICKLY_PROVED, _REFUTATIONS = 7, 3
# Without a proof, a candidate must have the distributions of so many points, within so many rounds
# of starts, but for a few that rounding may defeat. The first few points already stop most.
_SCREENS, _SCREEN_ROUNDS, _FORGIVEN = (8, 256), 5, 1


class Reduction(NamedTuple):
    model: Model
    relations: tuple[Relation, ...]


class ReductionSearch(NamedTuple):
    found: Reduction | None
    converged: bool
    """False if none was found, and the budget ended or a candidate stayed undecided."""


@functools.lru_cache(maxsize=64)
def reduce(model: Model, lossless: bool = True, budget: float = BUDGET) -> ReductionSearch:
    """Tie or fix parameters until the rank is full. `lossless` keeps every distribution.

    The model must be that of a `Design`. A parameter without any effect is fixed silently.
    """
    search = _Search(model, lossless, budget)
    found = search.descend(model, (), certain=True)
    return ReductionSearch(found, found is not None or search.complete)


class _Search:
    def __init__(self, model: Model, lossless: bool, budget: float) -> None:
        self._model, self._lossless, self._left = model, lossless, budget
        self._seen: set[frozenset[Relation]] = set()
        self._refutations = _REFUTATIONS if len(model.parameters) <= _QUICKLY_PROVED else 0
        self.complete = True

    def descend(
        self, current: Model, relations: tuple[Relation, ...], certain: bool
    ) -> Reduction | None:
        """`certain` tells whether the steps so far need no confirmation."""
        rank, groups = generic_rank(current.equations, current.parameters)
        if idle := [group[0] for group in groups if len(group) == 1]:
            fixed = (Relation(name, "=", Fraction(1, 2)) for name in idle)
            return self.descend(_without(current, idle), (*relations, *fixed), certain)
        if not groups:
            return Reduction(current, relations) if certain or self._confirms(current) else None
        group = min(groups, key=len)
        screen = _Screen(self._model, current, group)
        for relation in _candidates(current, group, self._lossless):
            if (key := frozenset((*relations, relation))) in self._seen:
                continue
            self._seen.add(key)
            self._left -= _PER_BRANCH * current.size
            if self._left < 0:
                self.complete = False
                break
            try:
                candidate = where(current, [relation])
            except MptError:
                continue
            if generic_rank(candidate.equations, candidate.parameters).rank < rank:
                continue
            work.report("Looking for an identified equivalent", len(self._seen))
            keeps = self._proof(current, candidate) if self._lossless else True
            if keeps is False or (keeps is None and not screen.passes(relation, candidate)):
                continue
            smaller = Design.of(candidate, [1] * len(candidate.trees)).model
            if found := self.descend(smaller, (*relations, relation), certain and bool(keeps)):
                return found
        return None

    def _proof(self, current: Model, candidate: Model) -> bool | None:
        """Whether the candidate has all distributions. After one proof fails, more would too."""
        answer = nested_by_proof(current, candidate) if self._refutations else None
        if answer is None:
            self._refutations = 0
            return None
        if not answer.holds:
            self._refutations -= 1
        return answer.holds

    def _confirms(self, reduced: Model) -> bool:
        """By a proof or by fits, which only a whole reduction is worth."""
        self._left -= _PER_PROOF
        answer = nested_by_proof(self._model, reduced)
        if answer is None:
            target = Likelihood(reduced)
            effort = min(1, max(_QUICK_FIT / target.cost, _LEAST_EFFORT))
            answer = nested_by_search(Likelihood(self._model), target, effort=effort)
            self._left -= target.spent
        self.complete = self.complete and answer.verdict != Verdict.UNDECIDED
        return answer.verdict == Verdict.HOLDS


class _Screen:
    """A test that takes a millisecond, and stops nearly all candidates that lose distributions."""

    def __init__(self, whole: Model, current: Model, group: Sequence[str]) -> None:
        self._whole, self._current, self._group = whole, current, group
        self._rng = np.random.default_rng(0)

    @functools.cached_property
    def _block(self) -> Block:
        blocks = blocks_of(self._current, unsolved(self._whole))
        return next(block for block in blocks if self._group[0] in block.names)

    @functools.cached_property
    def _points(self) -> list[Floats]:
        return [spread_points(self._current, count, self._rng) for count in _SCREENS]

    def passes(self, relation: Relation, candidate: Model) -> bool:
        face = Face(self._block, [relation], candidate.constraints)
        tests = (face.test(theta, range(_SCREEN_ROUNDS), self._rng) for theta in self._points)
        return all(np.count_nonzero(~test.found) <= _FORGIVEN for test in tests)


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
