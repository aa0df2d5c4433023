"""Claims about models. Building one runs no numerics; a `Judge` decides it."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import NamedTuple, TypeAlias

from mptalg.analysis import complexity, equivalence
from mptalg.analysis.identification import identify
from mptalg.checking.verdicts import Approximation, Verdict, difference, propagated, verdict_of
from mptalg.core import limits
from mptalg.core.alignment import alignment
from mptalg.core.model import Model, Sizes
from mptalg.errors import MptError, UnavailableError, listing
from mptalg.numeric.fia.volume import ln_beta

Quantity: TypeAlias = "Fraction | float | Callable[[Judge], Approximation]"
Claim: TypeAlias = "Callable[[Judge], Outcome]"

_OPERATORS: dict[str, Callable[..., Fraction]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "^": operator.pow,
}


class Outcome(NamedTuple):
    verdict: Verdict
    detail: str = ""


class Judge:
    """Computes what claims ask for, at rising precision.

    For generated trees it uses the direct methods, as the shortcuts assume the very theorems that
    a property may state, and a small budget, as there are many cases.
    """

    def __init__(self, seed: int = 0, generated: bool = False) -> None:
        self.seed, self.generated = seed, generated
        self.level = 0
        self._known: dict[tuple[str, Model, tuple[float, ...], int], Approximation] = {}

    def decide(self, claim: Claim) -> Outcome:
        self.level = 0
        return claim(self)

    def measure(self, name: str, model: Model, sizes: tuple[float, ...]) -> Approximation:
        key = (name, model, sizes)
        rough = self._known.get((*key, 0))
        if rough and not rough.errors:
            return rough
        if (*key, self.level) not in self._known:
            method, budget = (
                ("direct", 1.5 * (1 + self.level)) if self.generated else ("auto", 20.0)
            )
            # Equal seeds would correlate the errors of different models.
            seed = self.seed * 1_000_003 + len(self._known)
            if name == "fia":
                tol = (4e-3 if self.generated else 1e-3) / 8**self.level
                found = complexity.fia(model, sizes, tol, seed, method, budget)
            else:
                found = complexity.nml(model, sizes, 1e-2 / 4**self.level, seed, method, budget)
            self._known[*key, self.level] = Approximation(
                found.value, {key: found.error} if found.error else {}
            )
        return self._known[*key, self.level]

    def value(self, quantity: Quantity) -> Approximation:
        return quantity(self) if callable(quantity) else Approximation(float(quantity))


def fia(model: Model, n: Sizes) -> Quantity:
    sizes = model.sizes(n)
    return lambda judge: judge.measure("fia", model, sizes)


def nml(model: Model, n: Sizes) -> Quantity:
    sizes = model.whole_sizes(n)
    return lambda judge: judge.measure("nml", model, sizes)


def dim(model: Model) -> Quantity:
    return Fraction(complexity.dimension(model))


def arithmetic(operands: Sequence[Quantity], signs: Sequence[str]) -> Quantity:
    """From left to right. Rational operands give an exact number at once."""
    exact = [x for x in operands if isinstance(x, Fraction)]
    if signs[0] == "^" and not (isinstance(operands[1], Fraction) and operands[1].denominator == 1):
        raise MptError("an exponent must be a whole number")
    if any(sign == "/" and x == 0 for sign, x in zip(signs, operands[1:])):
        raise MptError("division by zero")
    if len(exact) == len(operands):
        total = exact[0]
        for sign, x in zip(signs, exact[1:]):
            digits = (total.numerator.bit_length() + total.denominator.bit_length()) // 4
            limits.DIGITS.check(digits * abs(int(x)) if sign == "^" else digits)
            if sign == "^" and x < 0 == total:
                raise MptError("division by zero")
            total = _OPERATORS[sign](total, x)
        return total

    def value(judge: Judge) -> Approximation:
        total, *others = [judge.value(operand) for operand in operands]
        for sign, other in zip(signs, others):
            a, b = total.value, other.value
            result = float(_OPERATORS[sign](a, b))
            slopes = (1, 1 if sign == "+" else -1) if sign in "+-" else (b, a)
            slopes = (
                (1 / b, -result / b)
                if sign == "/"
                else (b * a ** (b - 1), 0)
                if sign == "^"
                else slopes
            )
            total = propagated(result, (slopes[0], total), (slopes[1], other))
        return total

    return value


def _function(function: Callable[..., float], *arguments: Quantity) -> Quantity:
    def value(judge: Judge) -> Approximation:
        given = [judge.value(argument) for argument in arguments]
        x = [term.value for term in given]
        if min(x) <= 0:
            raise ValueError(f"`ln` and `lnbeta` need numbers above 0, not {min(x):g}")
        result = function(*x)
        nudged = (function(*x[:k], x[k] * (1 + 1e-6), *x[k + 1 :]) for k in range(len(x)))
        return propagated(
            result, *(((y - result) / (1e-6 * term.value), term) for y, term in zip(nudged, given))
        )

    return value


def ln(x: Quantity) -> Quantity:
    return _function(math.log, x)


def lnbeta(x: Quantity, y: Quantity) -> Quantity:
    return _function(ln_beta, x, y)


def compare(left: Quantity, sign: str, right: Quantity, within: Fraction | None) -> Claim:
    """Precision rises until it is decided, and a refutation must survive one more step."""
    if within is not None and within < 0:
        raise MptError("a tolerance cannot be negative")

    def claim(judge: Judge) -> Outcome:
        refuted = False
        for judge.level in range(4):
            try:
                sides = judge.value(left), judge.value(right)
            except UnavailableError as error:
                return Outcome(Verdict.UNDECIDED, error.diagnostics[0].message)
            except OverflowError:
                return Outcome(Verdict.UNDECIDED, "a side is too large to compute")
            except (ArithmeticError, ValueError) as error:
                return Outcome(Verdict.UNDECIDED, f"a side has no value: {error}")
            gap = difference(*sides)
            verdict = verdict_of(gap, sign, float(within or 0))
            confirmed, refuted = refuted or not gap.error, verdict == Verdict.REFUTED
            detail = f"{sides[0]} against {sides[1]}"
            if verdict == Verdict.HOLDS or (refuted and confirmed):
                return Outcome(verdict, detail)
            if not refuted and judge.level >= (1 if judge.generated else 2):
                break
        remedy = "" if within else "; `within` sets a tolerance"
        return Outcome(Verdict.UNDECIDED, f"{detail}: equal within the numerical error{remedy}")

    return claim


def logic(word: str, operands: Sequence[Claim]) -> Claim:
    """Three-valued: an undecided operand matters only if the others do not settle it."""
    settling = Verdict.HOLDS if word == "or" else Verdict.REFUTED

    def claim(judge: Judge) -> Outcome:
        outcomes = []
        for operand in operands:
            outcomes.append(judge.decide(operand))
            if outcomes[-1].verdict == settling:
                result = outcomes[-1]
                break
        else:
            details = "; ".join(filter(None, (outcome.detail for outcome in outcomes)))
            undecided = (outcome for outcome in outcomes if outcome.verdict == Verdict.UNDECIDED)
            result = next(undecided, Outcome(outcomes[0].verdict, details))
        if word == "not" and result.verdict != Verdict.UNDECIDED:
            return _outcome(result.verdict == Verdict.REFUTED, result.detail)
        return result

    return claim


def _outcome(holds: bool, detail: str) -> Outcome:
    return Outcome(Verdict.HOLDS if holds else Verdict.REFUTED, detail)


def identified(model: Model) -> Claim:
    def claim(_: Judge) -> Outcome:
        found = identify(model)
        return _outcome(found.identified, found.summary())

    return claim


def shared_names(first: Model, second: Model) -> list[str]:
    parameters = set(first.written_parameters).intersection(second.written_parameters)
    return sorted(parameters.union(set(first.labels).intersection(second.labels)))


def disjoint(first: Model, second: Model) -> Claim:
    shared = shared_names(first, second)
    return lambda _: _outcome(not shared, f"both have {listing(shared)}" if shared else "")


def _relation(
    test: Callable[[Model, Model, int], equivalence.Answer], first: Model, second: Model
) -> Claim:
    alignment(first, second)

    def claim(judge: Judge) -> Outcome:
        answer = test(first, second, judge.seed)
        reason = answer.witness or answer.cause
        return Outcome(answer.verdict, f"{answer.method}: {reason}" if reason else answer.method)

    return claim


def nested(first: Model, second: Model) -> Claim:
    return _relation(equivalence.nested, first, second)


def equivalent(first: Model, second: Model) -> Claim:
    return _relation(equivalence.equivalent, first, second)
