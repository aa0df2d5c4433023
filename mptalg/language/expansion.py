"""Arithmetic on parameters, multiplied out."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Sequence
from fractions import Fraction

from mptalg.core import limits, polynomial
from mptalg.core.constraints import Operand, Relation
from mptalg.core.formula import Meaning, meaning_of
from mptalg.core.notation import number_text
from mptalg.core.polynomial import Polynomial, Rational
from mptalg.core.recursion import Steps, deeper, finish
from mptalg.errors import MptError, Span, located
from mptalg.language.syntax import Arithmetic, Chain, Expression, Name, Negative, Number, Syntax


def _as_written(node: Expression) -> Operand:
    assert isinstance(node, Name), "the formulas of other tools' files have no other operands"
    return node.text


class Expansion:
    """Positions of nodes count from the start of `origin`. `meaning` gives each operand's value."""

    def __init__(
        self, origin: Span, meaning: Callable[[Expression], Operand] = _as_written
    ) -> None:
        self.origin, self.meaning = origin, meaning
        self.negative: tuple[Expression, Polynomial] | None = None

    def span(self, node: Syntax) -> Span:
        return node.span(self.origin.source, self.origin.start)

    def polynomial(self, node: Expression) -> Polynomial:
        with located(self.span(node)):
            return finish(self._expand(node, 0))

    def relations(self, chain: Chain) -> list[Relation]:
        found = []
        for sign, (first, second) in zip(chain.signs, itertools.pairwise(chain.sides)):
            span = self.span(Syntax(start=first.start, end=second.end))
            left, right = map(self._side, (second, first) if sign == ">" else (first, second))
            found.append(Relation(left, "=" if sign == "=" else "<", right, span))
        return found

    def _side(self, node: Expression) -> Meaning:
        if isinstance(node, Number):
            return node.value
        if not isinstance(node, Arithmetic | Negative):
            return self.meaning(node)
        with located(self.span(node)):
            return meaning_of(self.polynomial(node))

    def probability(self, node: Expression) -> Polynomial:
        with located(self.span(node)):
            terms = finish(self._expand(node, 0))
            if (positive := polynomial.without_minus(terms)) is not None:
                return positive
        node, terms = self.negative or (node, terms)
        span, point = self.span(node), polynomial.negative_point(terms)
        if point is None:
            raise MptError(
                f"`{span.text}` cannot be written as a sum of branches",
                span,
                "an MPT equation adds up products of constants, parameters and (1-parameter)",
            )
        value = number_text(polynomial.value_at(terms, point))
        at = ", ".join(f"{name} = {number_text(x)}" for name, x in point.items())
        remedy = "split the choice in two, as `a`, `(1-a)*b` and `(1-a)*(1-b)`" if point else None
        complement = r"(1\s*-\s*[^\W\d][\w.]*)"
        if bare := re.search(rf"\*\s*{complement}|(?<!\()\b{complement}\s*\*", span.text):
            remedy = f"parentheses are missing: write `({bare[1] or bare[2]})`"
        raise MptError(
            f"`{span.text}` can be negative: it is {value}{at and ' at ' + at}", span, remedy
        )

    def _expand(self, node: Expression, depth: int) -> Steps[Polynomial]:
        limits.check_nesting(depth)
        if isinstance(node, Negative):
            terms = yield from deeper(self._expand(node.operand, depth + 1))
            return self._total(node, polynomial.scale(terms, -1))
        if not isinstance(node, Arithmetic):
            return self._operand(node)
        parts = []
        for operand in node.operands:
            if isinstance(operand, Arithmetic | Negative):
                parts.append((yield from deeper(self._expand(operand, depth + 1))))
            else:
                parts.append(self._operand(operand))
        if node.signs[0] == "^":
            return self._power(node, parts)
        return self._product(node, parts) if node.signs[0] in "*/" else self._sum(node, parts)

    def _operand(self, node: Expression) -> Polynomial:
        value = node.value if isinstance(node, Number) else self.meaning(node)
        if isinstance(value, str):
            return polynomial.variable(value)
        return polynomial.constant(value.numerator if value.denominator == 1 else value)

    def _power(self, node: Arithmetic, parts: Sequence[Polynomial]) -> Polynomial:
        exponent = self._constant(node.operands[1], parts[1], "an exponent")
        if exponent.denominator != 1 or exponent < 0:
            raise MptError(
                "an exponent must be a whole number from 0 up", self.span(node.operands[1])
            )
        limits.DEPTH.check(int(exponent))
        power = polynomial.product([parts[0]] * int(exponent))
        limits.DIGITS.check(
            max(
                (c.denominator.bit_length() + c.numerator.bit_length() for c, _ in power),
                default=0,
            )
            // 8
        )
        return power

    def _product(self, node: Arithmetic, parts: list[Polynomial]) -> Polynomial:
        for k, sign in enumerate(node.signs, 1):
            if sign == "/":
                if not (divisor := self._constant(node.operands[k], parts[k], "a divisor")):
                    raise MptError("division by zero", self.span(node.operands[k]))
                parts[k] = polynomial.constant(1 / Fraction(divisor))
        return polynomial.product(parts)

    def _sum(self, node: Arithmetic, parts: Sequence[Polynomial]) -> Polynomial:
        if node.signs == ("-",) and parts[0] == [(1, ())] and len(parts[1]) == 1:
            c, factors = parts[1][0]
            if c == 1 and len(factors) == 1 and factors[0][1:] == (1, 0):
                return polynomial.complement(factors[0][0])
        signed = (
            polynomial.scale(part, -1) if sign == "-" else part
            for sign, part in zip(("+", *node.signs), parts)
        )
        return self._total(node, [term for part in signed for term in part])

    def _total(self, node: Expression, terms: Polynomial) -> Polynomial:
        limits.BRANCHES.check(len(terms))
        if (positive := polynomial.without_minus(terms)) is not None:
            return positive
        # A later step may make it positive again, as in `1 - (a-b)^2`.
        self.negative = self.negative or (node, terms)
        return terms

    def _constant(self, node: Expression, terms: Polynomial, role: str) -> Rational:
        if names := polynomial.names(terms):
            raise MptError(
                f"{role} must be a number, but `{names[0]}` is a parameter",
                self.span(node),
                "the probabilities of an MPT model are polynomials",
            )
        return polynomial.value_at(terms, {})
