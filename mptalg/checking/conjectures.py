"""The search for a counterexample: all small cases, then the extremes, then generated ones."""

from __future__ import annotations

import itertools
import statistics
from collections.abc import Hashable, Iterator
from concurrent.futures import Executor
from fractions import Fraction
from typing import NamedTuple

from mptalg.checking import drawn_cases, scopes
from mptalg.checking.cases import LEAST_LEAVES, Case
from mptalg.checking.claims import Outcome
from mptalg.checking.extreme_cases import EXTREMES, Extreme, Extremes
from mptalg.checking.measures import DirectMeasures
from mptalg.checking.random_trees import MOST_LEAVES
from mptalg.checking.small_cases import tried
from mptalg.checking.tally import Conjecture, Tally, outcome_of
from mptalg.checking.verdicts import Doubt
from mptalg.core import work
from mptalg.core.evidence import Evidence, Verdict, weakest

# Fewer cases that hold say too little.
_LEAST_CASES = 20
# Nominal seconds after which a kind of extreme tree stops growing: the first kind, and each other.
_FIRST_KIND_BUDGET, _KIND_BUDGET = 2.5, 0.25
# With many variables, the combinations of their ends are too many.
_MOST_ENDS = 64
# Unless a number of examples is asked for, drawing ends at the first of these pairs that it has
# reached: so many cases, and so many nominal seconds.
_EXAMPLES = 1000
_ENDS_OF_DRAWING = (_EXAMPLES, 0.0), (300, 2.0), (150, 3.0), (0, 5.0)
# What the first two stages leave of these nominal seconds goes to drawing as well.
_EARLIER_STAGES = 2.5
_SHRINKING_BUDGET = 3.0
# What Hypothesis takes for a case, and for each of its booleans.
_DRAW_COST, _BIT_COST = 8e-4, 2.5e-5
# Drawing ends where under one case in about 50 is new and meets the `given`.
_FIRST_DRAWS, _DRAWS_PER_EXAMPLE = 500, 50


class Effort(NamedTuple):
    seed: int = 0
    scope: int | None = None
    examples: int | None = None
    executor: Executor | None = None


class Result(NamedTuple):
    verdict: Verdict
    evidence: Evidence
    scope: str
    detail: str
    tally: Tally
    case: Case | None = None


def search(conjecture: Conjecture, effort: Effort) -> Result:
    return _Search(conjecture, effort).result()


class _Search:
    def __init__(self, conjecture: Conjecture, effort: Effort) -> None:
        self.conjecture, self.space, self.effort = conjecture, conjecture.space, effort
        self.measures, self.tally = DirectMeasures(effort.seed), Tally()
        self.outcomes: dict[Hashable, Outcome | None] = {}
        """Of the cases after the first stage, each of which is judged once."""

    def result(self) -> Result:
        space, tally, effort = self.space, self.tally, self.effort
        # Within a budget, the scope of several trees matters more than the count of its cases.
        self.measures.premise.may_come_last = space.has_several_trees and not effort.scope
        covered = scopes.exhaust(
            self.conjecture, self.measures, tally, effort.scope, effort.executor
        )
        self.measures.premise.may_come_last = False
        # Among small trees, a tie is most likely an equality, which the claim does not allow.
        blocked = tally.doubts[Doubt.TIED] or (effort.scope and tally.doubts[Doubt.UNCOMPUTED])
        has_point = any(x.kind == "point" for x in space.variables)
        numbers = [x.values for x in space.variables if x.kind == "integer"]
        all_numbers = all(tried(space, values) == values for values in numbers)
        is_finished = not space.trees and not has_point and all_numbers and covered.to_the_end
        if not tally.refutation and not is_finished:
            most = self.try_extremes()
            if not tally.refutation:
                self.try_drawn(most)
            if tally.refutation:
                self.lower_numbers(tally.refutation[0])
        is_exhaustive = covered.total is not None and bool(space.trees or is_finished)
        is_refuted = tally.refutation is not None
        parts = [scopes.covered_text(space, covered, is_refuted)] if is_exhaustive else []
        if tally.refutation:
            case, outcome = tally.refutation
            scope = "; ".join(parts)
            return Result(Verdict.REFUTED, outcome.evidence, scope, outcome.detail, tally, case)
        if not is_finished:
            parts.append(self.sampled_text())
        evidence = Evidence.EXHAUSTIVE if is_exhaustive else Evidence.SAMPLED
        if is_finished:
            evidence = weakest(evidence, tally.evidence)
        verdict, detail = Verdict.UNDECIDED, tally.summary()
        least = 1 if covered.whole_ranges and all_numbers else _LEAST_CASES
        doubtful = tally.equal + tally.doubts[Doubt.UNCOMPUTED]
        # A plain tree may stop growing, but nothing excuses a case whose plain trees are smallest.
        smallest = min(tally.plain_decided | tally.plain_uncomputed, default=0)
        if tally.held < max(least, doubtful):
            detail += "; too few hold"
            plain = [x for x in space.trees if not x.values]
            if plain and not tally.held and not tally.doubts.total():
                larger = f"{plain[0].name}: {plain[0].kind}({MOST_LEAVES + 1}..{2 * MOST_LEAVES})"
                detail += f"; for more than {MOST_LEAVES} leaves, state a range: `{larger}`"
        elif not blocked and smallest not in tally.plain_uncomputed:
            verdict = Verdict.HOLDS
        return Result(verdict, evidence, "; ".join(parts), detail, tally)

    def sampled_text(self) -> str:
        tally, text = self.tally, "samples"
        if self.space.trees and tally.decided:
            text += f" with up to {max(tally.decided)} leaves"
        if stop := min(tally.plain_uncomputed, default=0):
            text += f"; from {stop} leaves on, not all could be computed"
        return text

    def outcome(self, case: Case, counts: bool = True) -> Outcome | None:
        if (key := case.key()) not in self.outcomes:
            self.outcomes[key] = outcome_of(self.conjecture, case, self.measures)
            if counts:
                self.tally.add(case, self.outcomes[key])
        return self.outcomes[key]

    def refutes(self, case: Case) -> bool:
        """After a refutation: whether this is one too. It is kept unless it has more leaves."""
        assert self.tally.refutation
        outcome = self.outcome(case, counts=False)
        if not outcome or outcome.verdict != Verdict.REFUTED:
            return False
        if case.leaves <= self.tally.refutation[0].leaves:
            self.tally.refutation = case, outcome
        return True

    def try_extremes(self) -> int:
        """Size by size. The result is the size up to which half of the kinds were affordable."""
        tops = [x.values[-1] if x.values else MOST_LEAVES for x in self.space.trees]
        sizes = range(LEAST_LEAVES, max(tops, default=LEAST_LEAVES) + 1)
        first, second, *_ = kinds = list(EXTREMES.values())
        budgets = {kind: _FIRST_KIND_BUDGET if kind is first else _KIND_BUDGET for kind in kinds}
        reached = dict.fromkeys(kinds, LEAST_LEAVES)
        stated_tops = {x.values[-1] for x in self.space.trees if x.values}
        for size, kind in itertools.product(sizes, kinds):
            work.report("Trying the extremes", size - sizes[0], len(sizes))
            is_owed = size in stated_tops and kind in (first, second)
            for case in self.extremes(kind, size) if budgets[kind] > 0 or is_owed else ():
                before = self.measures.cost
                self.outcome(case)
                budgets[kind] -= self.measures.cost - before
                if self.tally.refutation:
                    return size
                if budgets[kind] <= 0:
                    break
                reached[kind] = size
        return min(statistics.median_high(reached.values()), MOST_LEAVES)

    def extremes(self, kind: Extreme, size: int) -> Iterator[Case]:
        options = [Extremes(kind, size, size)]
        if self.space.has_several_trees or any(x.kind == "model" for x in self.space.trees):
            options += [
                Extremes(kind, size, size, shared=True),
                Extremes(kind, size, LEAST_LEAVES),
                Extremes(kind, LEAST_LEAVES, size),
            ]
        for choices in options:
            yield from itertools.islice(self.space.cases(choices), _MOST_ENDS)

    def try_drawn(self, most: int) -> None:
        tally, measures, asked = self.tally, self.measures, self.effort.examples
        examples, met_before, draws = asked or _EXAMPLES, tally.met, 0
        start = max(measures.cost, _EARLIER_STAGES)
        ends = [(asked, 0.0)] if asked else _ENDS_OF_DRAWING

        def refutes(case: Case | None, bits: int) -> bool:
            nonlocal draws, start
            draws, met = draws + 1, tally.met - met_before
            measures.cost += _DRAW_COST + _BIT_COST * bits
            if tally.refutation:
                if measures.cost > start + _SHRINKING_BUDGET:
                    raise drawn_cases.Enough
                work.report("Shrinking")
                return case is not None and self.refutes(case)
            spent = max(measures.cost - start, 0)
            is_spent = any(met >= cases and spent >= cost for cases, cost in ends)
            if is_spent or draws > _FIRST_DRAWS + _DRAWS_PER_EXAMPLE * met:
                raise drawn_cases.Enough
            work.report("Trying generated cases", met, examples)
            if case is not None:
                self.outcome(case)
            if tally.refutation:
                start = measures.cost
            return tally.refutation is not None

        drawn_cases.explore(self.space, most, self.effort.seed, refutes)

    def lower_numbers(self, case: Case) -> None:
        """By bisection, each number on which no later variable can depend."""
        limit = self.measures.cost + _SHRINKING_BUDGET
        variables = self.space.variables
        for k, variable in enumerate(variables):
            is_needed = any(variable.name in x.depends_on for x in variables[k + 1 :])
            if variable.kind != "integer" or variable.keys or is_needed:
                continue
            low, high = variable.values[0], int(case.values[variable.name])
            while low < high and self.measures.cost < limit:
                middle = (low + high) // 2
                if self.refutes(lower := case.bound(variable.name, Fraction(middle))):
                    case, high = lower, middle
                else:
                    low = middle + 1
