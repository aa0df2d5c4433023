"""Checking a claim on generated cases, and shrinking the first one that refutes it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

from mptalg.checking.cases import Case, Space, Variable
from mptalg.checking.claims import Outcome
from mptalg.core import work
from mptalg.core.evidence import Evidence, Verdict, weakest
from mptalg.errors import MptError, plural

# Fewer cases that hold say too little.
_LEAST_CASES = 20
# Drawing ends where under one case in about 50 is new and meets the `given`.
_FIRST_DRAWS, _DRAWS_PER_EXAMPLE = 500, 50


class Result(NamedTuple):
    verdict: Verdict
    evidence: Evidence
    cases: int
    detail: str
    case: Case | None = None


class _Trials:
    """Each distinct case is judged once. `met` counts those that meet the `given`."""

    def __init__(self, judge: Callable[[Case], Outcome | None], examples: int) -> None:
        self._judge, self._examples = judge, examples
        self.outcomes: dict[tuple[Any, ...], Outcome | None] = {}
        self.stage, self.met = "Trying cases", 0

    def refutation(self, case: Case) -> Outcome | None:
        if (key := tuple(case.values())) not in self.outcomes:
            work.report(self.stage, min(self.met, self._examples), self._examples)
            try:
                self.outcomes[key] = self._judge(case)
            except MptError as error:
                cause = error.diagnostics[0].message
                self.outcomes[key] = Outcome(Verdict.UNDECIDED, Evidence.NUMERICAL, cause)
            if self.outcomes[key]:
                self.met += 1
        outcome = self.outcomes[key]
        return outcome if outcome and outcome.verdict == Verdict.REFUTED else None


def search(
    variables: Sequence[Variable],
    judge: Callable[[Case], Outcome | None],
    avoid: Collection[str],
    examples: int,
    seed: int,
) -> Result:
    """`judge` gives None for a case that does not meet the `given`."""
    space, trials = Space(variables, avoid), _Trials(judge, examples)
    if all_cases := space.all_cases(examples):
        for case in all_cases:
            if found := trials.refutation(case):
                return Result(Verdict.REFUTED, found.evidence, trials.met, found.detail, case)
        return _unrefuted(list(trials.outcomes.values()), complete=True)
    for draws, drawn in enumerate(space.random_cases(seed)):
        if trials.met >= examples or draws >= _FIRST_DRAWS + _DRAWS_PER_EXAMPLE * trials.met:
            break
        if found := trials.refutation(drawn.case):
            met, trials.stage = trials.met, "Shrinking"
            case = space.shrunk(drawn, lambda other: trials.refutation(other) is not None)
            found = trials.refutation(case) or found
            return Result(Verdict.REFUTED, found.evidence, met, found.detail, case)
    return _unrefuted(list(trials.outcomes.values()), complete=False)


def _unrefuted(outcomes: Sequence[Outcome | None], complete: bool) -> Result:
    met = [outcome for outcome in outcomes if outcome]
    undecided = [outcome for outcome in met if outcome.verdict == Verdict.UNDECIDED]
    held = len(met) - len(undecided)
    detail = f"{len(met):,} of {plural(len(outcomes), 'distinct case')} met the conditions"
    if undecided:
        reason = undecided[0].detail
        detail += f"; {len(undecided):,} of them could not be decided (such as: {reason})"
    if complete and met and not undecided:
        evidence = weakest(Evidence.EXHAUSTIVE, *(outcome.evidence for outcome in met))
        return Result(Verdict.HOLDS, evidence, len(met), f"{detail}; there are no others")
    if held >= max(_LEAST_CASES, len(undecided)):
        return Result(Verdict.HOLDS, Evidence.SAMPLED, len(met), detail)
    return Result(Verdict.UNDECIDED, Evidence.SAMPLED, len(met), f"{detail}; too few hold")
