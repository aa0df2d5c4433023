"""Equations as polynomials, each checked to be a probability, and each tree to sum to 1."""

from __future__ import annotations

import contextlib
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from typing import NamedTuple

from mptalg.core import limits, polynomial
from mptalg.core.constraints import Operand, Relation, number_text
from mptalg.core.polynomial import Polynomial, Rational
from mptalg.core.residues import GenericPoint
from mptalg.core.tree import Equations
from mptalg.errors import Diagnostic, LimitError, MptError, Source, Span, closest, located
from mptalg.language.nesting import Nesting
from mptalg.language.parser import parse_constraints, parse_formula
from mptalg.language.printer import polynomial_text
from mptalg.language.syntax import Arithmetic, Chain, Name, Node, Number

_FACTOR = r"\s*(?:[\w.]++|\([^()*+]++\))\s*"
_SUM_OF_PRODUCTS = re.compile(rf"{_FACTOR}(?:[*+]{_FACTOR})*+")


class Line(NamedTuple):
    """One equation of a tree."""

    category: str
    terms: Polynomial
    span: Span


class FormulaReader:
    """Reads the formulas of one file. They repeat a few factors, so each is parsed once."""

    def __init__(self) -> None:
        self._factors: dict[str, Polynomial] = {}

    def __call__(self, span: Span) -> Polynomial:
        if _SUM_OF_PRODUCTS.fullmatch(text := span.text):
            # A mistake is found again below, where its place is known.
            with contextlib.suppress(MptError):
                products = (map(self._factor, branch.split("*")) for branch in text.split("+"))
                return [term for factors in products for term in polynomial.product(factors)]
        return _read_formula(span)

    def _factor(self, text: str) -> Polynomial:
        if (text := text.strip()) not in self._factors:
            terms = _read_formula(Span(Source("", text), 0, len(text)))
            if len(terms) > 1:
                raise MptError("only single terms are shared")
            self._factors[text] = terms
        return self._factors[text]


def _read_formula(span: Span) -> Polynomial:
    return Expansion(span, lambda name: name.text).probability(parse_formula(span))


def read_constraints(span: Span) -> list[Relation]:
    return relations(parse_constraints(span), span, lambda name: name.text)


def relations(
    chains: Iterable[Chain], origin: Span, meaning: Callable[[Name], Operand]
) -> list[Relation]:
    found = []
    for chain in chains:
        sides = [meaning(side) if isinstance(side, Name) else side.value for side in chain.sides]
        for k, sign in enumerate(chain.signs):
            span = Node(chain.sides[k].start, chain.sides[k + 1].end).span(
                origin.source, origin.start
            )
            left, right = sides[k : k + 2][:: -1 if sign == ">" else 1]
            found.append(Relation(left, "=" if sign == "=" else "<", right, span))
    return found


class Expansion:
    """Multiplies a formula out. Positions of its nodes count from the start of `origin`."""

    def __init__(self, origin: Span, meaning: Callable[[Name], Operand]) -> None:
        self.origin, self.meaning = origin, meaning
        self.nesting = Nesting()
        self.negative: tuple[Node, Polynomial] | None = None

    def span(self, node: Node) -> Span:
        return node.span(self.origin.source, self.origin.start)

    def probability(self, node: Node) -> Polynomial:
        with located(self.span(node)), self.nesting.room():
            terms = self.expand(node)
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
        if bare := re.search(r"\*\s*(1\s*-\s*[\w.]+)|(?<!\()\b(1\s*-\s*[\w.]+)\s*\*", span.text):
            remedy = f"parentheses are missing: write `({bare[1] or bare[2]})`"
        raise MptError(
            f"`{span.text}` can be negative: it is {value}{at and ' at ' + at}", span, remedy
        )

    def expand(self, node: Node) -> Polynomial:
        if isinstance(node, Name):
            meaning = self.meaning(node)
            return (
                polynomial.variable(meaning)
                if isinstance(meaning, str)
                else polynomial.constant(meaning)
            )
        if isinstance(node, Number):
            return polynomial.constant(
                node.value.numerator if node.value.denominator == 1 else node.value
            )
        assert isinstance(node, Arithmetic)
        with self.nesting:
            parts = [self.expand(operand) for operand in node.operands]
        if node.signs[0] == "^":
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
        if node.signs[0] in "*/":
            for k, sign in enumerate(node.signs, 1):
                if sign == "/":
                    if not (divisor := self._constant(node.operands[k], parts[k], "a divisor")):
                        raise MptError("division by zero", self.span(node.operands[k]))
                    parts[k] = polynomial.constant(1 / Fraction(divisor))
            return polynomial.product(parts)
        return self._sum(node, parts)

    def _sum(self, node: Arithmetic, parts: Sequence[Polynomial]) -> Polynomial:
        if node.signs == ("-",) and parts[0] == [(1, ())] and len(parts[1]) == 1:
            c, factors = parts[1][0]
            if c == 1 and len(factors) == 1 and factors[0][1:] == (1, 0):
                return polynomial.complement(factors[0][0])
        signed = (
            polynomial.scale(part, -1) if sign == "-" else part
            for sign, part in zip(("+", *node.signs), parts)
        )
        terms = [term for part in signed for term in part]
        limits.BRANCHES.check(len(terms))
        if (positive := polynomial.without_minus(terms)) is not None:
            return positive
        # A later step may make it positive again, as in `1 - (a-b)^2`.
        self.negative = self.negative or (node, terms)
        return terms

    def _constant(self, node: Node, terms: Polynomial, role: str) -> Rational:
        if names := polynomial.names(terms):
            raise MptError(
                f"{role} must be a number, but `{names[0]}` is a parameter",
                self.span(node),
                "the probabilities of an MPT model are polynomials",
            )
        return polynomial.value_at(terms, {})


def sums_to_one(lines: Iterable[Line]) -> bool:
    terms = [term for line in lines for term in line.terms]
    return bool(GenericPoint([terms]).value(terms) == 1)


def checked_equations(lines: Sequence[Line], subject: str, others: Iterable[str] = ()) -> Equations:
    """`subject` names the tree in a message. `others` are the parameters of other trees."""
    if sums_to_one(lines):
        return Equations.of((line.category, line.terms) for line in lines)
    terms = [term for line in lines for term in line.terms]
    cause = _cause(lines, terms, others)
    raise MptError(
        f"the probabilities of {subject} sum to {_sum_text(terms)}, not to 1",
        cause.span,
        cause.message,
    )


def _sum_text(terms: Polynomial) -> str:
    try:
        excess = polynomial.simplified([*terms, (-1, ())]) if len(terms) < 2000 else terms
    except LimitError:
        excess = terms
    half = polynomial.value_at(terms, dict.fromkeys(polynomial.names(terms), Fraction(1, 2)))
    if not polynomial.names(excess):
        return number_text(half)
    if len(excess) > 4:
        point = {x: Fraction(3, 10) for x in polynomial.names(terms)}
        return f"{float(polynomial.value_at(terms, point)):.6g} where every parameter is 0.3"
    return polynomial_text([(1, ()), *excess])


def _cause(lines: Sequence[Line], terms: Polynomial, others: Iterable[str]) -> Diagnostic:
    """The likeliest slip, and the line that has it."""
    point = GenericPoint([terms])
    seen: dict[tuple[str, int], Line] = {}
    repeats = [
        (line, first)
        for line in lines
        if (first := seen.setdefault((line.category, point.value(line.terms)), line)) is not line
    ]
    if repeats and (sums_to_one(seen.values()) or len(repeats) >= len(lines) // 2 > 0):
        line, first = repeats[0]
        what = (
            "the tree is written twice"
            if 2 * len(repeats) >= len(lines) > 3
            else "a branch is written twice"
        )
        return Diagnostic(f"{what}: this repeats line {first.span.line}", line.span)
    uses = Counter(name for _, factors in terms for name, _, _ in factors)
    known = [*uses, *others]
    for name, _ in uses.most_common()[::-1][:20]:
        alike = [closest(name, known), *(x for x in uses if x != name and len(terms) < 500)]
        for meant in filter(None, alike):
            if (
                point.value(
                    polynomial.substitute(
                        terms, {x: meant if x == name else x for x in uses}.__getitem__
                    )
                )
                == 1
            ):
                line = next(line for line in lines if name in polynomial.names(line.terms))
                if uses[name] <= uses.get(meant, 1) and (
                    meant == alike[0] or uses[name] < uses[meant]
                ):
                    return Diagnostic(
                        f"did you mean `{meant}` for `{name}`? Then it sums to 1", line.span
                    )
    half = polynomial.value_at(terms, dict.fromkeys(uses, Fraction(1, 2)))
    if abs(float(half) - 1) < 0.011 and any(c.denominator >= 20 for c, _ in terms):
        return Diagnostic(
            "if decimals are rounded, write them as fractions, such as 1/3", lines[0].span
        )
    for line in lines if len(terms) < 500 else ():
        for term in line.terms:
            for name in uses:
                for side in polynomial.variable(name), polynomial.complement(name):
                    if (
                        point.value(
                            [*terms, (-term[0], term[1]), *polynomial.product([[term], side])]
                        )
                        == 1
                    ):
                        text = (
                            f"it would if `{polynomial_text([term])}` had "
                            f"the factor `{polynomial_text(side)}`"
                        )
                        return Diagnostic(text, line.span)
    return Diagnostic("look for a missing, repeated or mistyped branch", lines[0].span)
