"""Deciding a claim: computing its numbers, and the logic of three verdicts."""

from __future__ import annotations

from decimal import Decimal
from fractions import Fraction

from mptalg.analysis import complexity
from mptalg.checking import verdicts
from mptalg.checking.claims import (
    Claim,
    Comparison,
    Complexity,
    Formula,
    Logic,
    Outcome,
    Predicate,
    Quantity,
)
from mptalg.checking.verdicts import LEVELS, Approximation, verdict_of
from mptalg.core.evidence import Verdict, weakest
from mptalg.core.recursion import Steps, deeper, finish

# The standard errors asked for at first, and their divisors at each further level. C_NML is a
# plain Monte Carlo estimate, whose digits cost more than those of the integral.
_FIA_TOLERANCE, _FIA_STEP = 1e-3, 8
_NML_TOLERANCE, _NML_STEP = 1e-2, 4
_BUDGET = 20.0
# A property has many cases, so each starts rougher, gets less, and is given up sooner.
_CASE_FIA_TOLERANCE, _CASE_BUDGET, _CASE_ATTEMPTS = 4e-3, 1.5, 2
# Equal seeds would correlate the errors of different models, so each seed owns this many.
_SEEDS = 1_000_003


class Judge:
    """Computes what claims ask for, at rising precision.

    For generated trees it uses the direct methods, as the shortcuts assume the very theorems that
    a property may state.
    """

    def __init__(self, seed: int = 0, generated: bool = False) -> None:
        self._seed, self._generated = seed, generated
        self._complexities: dict[tuple[Complexity, int], Approximation] = {}
        self._formulas: dict[tuple[Formula, int], Approximation] = {}
        self._outcomes: dict[Claim, Outcome] = {}

    def decide(self, claim: Claim) -> Outcome:
        return finish(self._outcome(claim))

    def _outcome(self, claim: Claim) -> Steps[Outcome]:
        if claim not in self._outcomes:
            match claim:
                case Predicate():
                    self._outcomes[claim] = claim.outcome(self._seed)
                case Comparison():
                    self._outcomes[claim] = self._compare(claim)
                case Logic():
                    self._outcomes[claim] = yield from self._logic(claim)
        return self._outcomes[claim]

    def _logic(self, claim: Logic) -> Steps[Outcome]:
        """An undecided operand matters only if the others do not settle it."""
        settling = Verdict.HOLDS if claim.word == "or" else Verdict.REFUTED
        outcomes = []
        for operand in claim.operands:
            outcome = yield from deeper(self._outcome(operand))
            if claim.word == "not" and outcome.verdict != Verdict.UNDECIDED:
                return outcome._replace(verdict=verdict_of(outcome.verdict == Verdict.REFUTED))
            if outcome.verdict == settling:
                return outcome
            outcomes.append(outcome)
        if undecided := next((x for x in outcomes if x.verdict == Verdict.UNDECIDED), None):
            return undecided
        details = "; ".join(dict.fromkeys(x.detail for x in outcomes if x.detail))
        return Outcome(outcomes[0].verdict, weakest(*(x.evidence for x in outcomes)), details)

    def _compare(self, claim: Comparison) -> Outcome:
        left, right = claim.left, claim.right
        if isinstance(left, Fraction) and isinstance(right, Fraction):
            found = verdicts.decide_exactly(left, claim.sign, right, claim.within)
            return Outcome(found.verdict, found.evidence, f"{_text(left)} against {_text(right)}")
        found = verdicts.decide(
            lambda level: (finish(self._value(left, level)), finish(self._value(right, level))),
            claim.sign,
            float(claim.within),
            attempts=_CASE_ATTEMPTS if self._generated else LEVELS - 1,
        )
        if found.left is None:
            return Outcome(found.verdict, found.evidence, found.cause)
        detail = f"{found.left} against {found.right}"
        if found.cause:
            remedy = "" if claim.within else "; `within` sets a tolerance"
            detail += f": {found.cause}{remedy}"
        return Outcome(found.verdict, found.evidence, detail)

    def _value(self, quantity: Quantity, level: int) -> Steps[Approximation]:
        if isinstance(quantity, Complexity):
            return self._complexity(quantity, level)
        if not isinstance(quantity, Formula):
            return Approximation.of_number(quantity)
        if (quantity, level) not in self._formulas:
            operands = []
            for operand in quantity.operands:
                operands.append((yield from deeper(self._value(operand, level))))
            self._formulas[quantity, level] = quantity.rule(operands)
        return self._formulas[quantity, level]

    def _complexity(self, wanted: Complexity, level: int) -> Approximation:
        known = self._complexities
        if (rough := known.get((wanted, 0))) and not rough.errors:
            return rough
        if (wanted, level) not in known:
            method, budget, fia_tolerance = (
                ("direct", _CASE_BUDGET * (1 + level), _CASE_FIA_TOLERANCE)
                if self._generated
                else ("auto", _BUDGET, _FIA_TOLERANCE)
            )
            compute, tolerance = (
                (complexity.fia, fia_tolerance / _FIA_STEP**level)
                if wanted.measure == "fia"
                else (complexity.nml, _NML_TOLERANCE / _NML_STEP**level)
            )
            seed = self._seed * _SEEDS + len(known)
            found = compute(wanted.model, wanted.sizes, tolerance, seed, method, budget)
            known[wanted, level] = Approximation.of_complexity(found.value, found.error, wanted)
        return known[wanted, level]


def _text(number: Fraction) -> str:
    """Not through a float, whose range a rational number may pass."""
    return f"{Decimal(number.numerator) / number.denominator:.10g}"
