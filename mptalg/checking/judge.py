"""Deciding a claim: computing its numbers, and the logic of three verdicts."""

from __future__ import annotations

from decimal import Decimal
from fractions import Fraction

from mptalg.checking import verdicts
from mptalg.checking.claims import Claim, Comparison, Fact, Logic, Outcome, Predicate
from mptalg.checking.measures import Measures
from mptalg.checking.quantities import Complexity, Formula, Quantity, Root, signed_square
from mptalg.checking.verdicts import Approximation, Doubt, verdict_of
from mptalg.core.evidence import Evidence, Verdict, weakest
from mptalg.core.recursion import Steps, deeper, finish

_NEGATED = {Doubt.EQUAL: Doubt.TIED, Doubt.TIED: Doubt.EQUAL}


class Judge:
    """Computes what claims ask for, at rising precision."""

    def __init__(self, measures: Measures) -> None:
        self._measures = measures
        self._formulas: dict[tuple[Formula, int], Approximation] = {}
        self._outcomes: dict[Claim, Outcome] = {}

    def decide(self, claim: Claim) -> Outcome:
        if isinstance(claim, Comparison):
            return self._compare(claim)
        return finish(self._outcome(claim))

    def _outcome(self, claim: Claim) -> Steps[Outcome]:
        if (outcome := self._outcomes.get(claim)) is None:
            match claim:
                case Comparison():
                    outcome = self._compare(claim)
                case Fact(holds, detail):
                    outcome = Outcome(verdict_of(holds), Evidence.PROVED, detail)
                case Predicate():
                    outcome = self._measures.answer(claim)
                case Logic():
                    outcome = yield from self._logic(claim)
            self._outcomes[claim] = outcome
        return outcome

    def _logic(self, claim: Logic) -> Steps[Outcome]:
        """An undecided operand matters only if the others do not settle it."""
        if claim.word == "not":
            outcome = yield from deeper(self._outcome(claim.operands[0]))
            if outcome.verdict == Verdict.UNDECIDED:
                return outcome._replace(doubt=_NEGATED.get(outcome.doubt, outcome.doubt))
            return outcome._replace(verdict=verdict_of(outcome.verdict == Verdict.REFUTED))
        settling = Verdict.HOLDS if claim.word == "or" else Verdict.REFUTED
        outcomes = []
        for operand in claim.operands:
            outcome = yield from deeper(self._outcome(operand))
            if outcome.verdict == settling:
                return outcome
            outcomes.append(outcome)
        if undecided := [x for x in outcomes if x.verdict == Verdict.UNDECIDED]:
            # One part that holds at equality is enough for `or`, but not for `and`.
            pick = min if claim.word == "or" else max
            return pick(undecided, key=lambda x: x.doubt != Doubt.EQUAL)
        details = "; ".join(dict.fromkeys(x.detail for x in outcomes if x.detail))
        evidence = weakest(*(x.evidence for x in outcomes))
        return Outcome(verdict_of(claim.word == "and"), evidence, details)

    def _compare(self, claim: Comparison) -> Outcome:
        left, right = claim.left, claim.right
        if isinstance(left, Fraction | Root) and isinstance(right, Fraction | Root):
            rational = isinstance(left, Fraction) and isinstance(right, Fraction)
            if rational or not claim.within:
                first, second = (
                    x if isinstance(x, Fraction) and rational else signed_square(x)
                    for x in (left, right)
                )
                found = verdicts.decide_exactly(first, claim.sign, second, claim.within)
                detail = _against(_text(left), _text(right), first - second)
                return Outcome(found.verdict, found.evidence, detail)
        found = verdicts.decide(
            lambda level: (self._number(left, level), self._number(right, level)),
            claim.sign,
            float(claim.within),
            attempts=self._measures.attempts,
        )
        detail = found.cause
        if found.left is not None and found.right is not None:
            gap = found.left.value - found.right.value
            is_real = not found.error and abs(gap) > found.left.rounding + found.right.rounding
            detail = _against(str(found.left), str(found.right), gap if is_real else 0)
            if found.cause:
                remedy = "" if claim.within else "; `within` sets a tolerance"
                detail += f": {found.cause}{remedy}"
        return Outcome(found.verdict, found.evidence, detail, found.doubt or Doubt.UNCOMPUTED)

    def _number(self, quantity: Quantity, level: int) -> Approximation:
        if isinstance(quantity, Complexity):
            return self._measures.complexity(quantity, level)
        if isinstance(quantity, Formula):
            return finish(self._formula(quantity, level))
        return Approximation.of_number(quantity)

    def _formula(self, formula: Formula, level: int) -> Steps[Approximation]:
        if (formula, level) not in self._formulas:
            operands = []
            for operand in formula.operands:
                if isinstance(operand, Formula):
                    operands.append((yield from deeper(self._formula(operand, level))))
                else:
                    operands.append(self._number(operand, level))
            self._formulas[formula, level] = formula.rule(operands)
        return self._formulas[formula, level]


def _against(left: str, right: str, gap: Fraction | float) -> str:
    if left != right or not gap:
        return f"{left} against {right}"
    return f"{left} against {right}, but {'larger' if gap > 0 else 'smaller'} in later digits"


def _text(number: Fraction | Root) -> str:
    """Not through a float, whose range a rational number may pass."""
    if isinstance(number, Root):
        square = Decimal(number.square.numerator) / number.square.denominator
        return f"{abs(square).sqrt().copy_sign(square):.10g}"
    return f"{Decimal(number.numerator) / number.denominator:.10g}"
