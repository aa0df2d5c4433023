"""Equations as polynomials, each checked to be a probability, and each tree to sum to 1."""

from __future__ import annotations

import contextlib
import functools
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import NamedTuple

from mptalg.core import polynomial
from mptalg.core.constraints import Relation
from mptalg.core.notation import number_text, polynomial_text
from mptalg.core.polynomial import Factor, Polynomial
from mptalg.core.residues import GenericPoint
from mptalg.core.tree import Equations
from mptalg.errors import Diagnostic, LimitError, MptError, Source, Span, closest
from mptalg.language.expansion import Expansion
from mptalg.language.parser import parse_formula, parse_restrictions

_FACTOR = r"\s*(?:[\w.]++|\([^()*+]++\))\s*"
# Nearly every factor is one of these, so most files are read without building a parser.
_PARAMETER_OR_COMPLEMENT = re.compile(r"([A-Za-z]\w*)|\( *1 *- *([A-Za-z]\w*) *\)", re.ASCII)
_SUM_OF_PRODUCTS = re.compile(rf"{_FACTOR}(?:[*+]{_FACTOR})*+")


class Contribution(NamedTuple):
    """What one line of equations adds to the probability of a category."""

    category: str
    terms: Polynomial
    span: Span


class FormulaReader:
    """Reads the formulas of one file. They repeat a few factors, so each is parsed once."""

    def __init__(self) -> None:
        self._factors: dict[str, Polynomial] = {}
        self._plain = functools.cache(_plain_factor)

    def __call__(self, span: Span) -> Polynomial:
        if branch := self._branch(text := span.text):
            return [(1, branch)]
        if _SUM_OF_PRODUCTS.fullmatch(text):
            # A mistake is found again below, where its place is known.
            with contextlib.suppress(MptError):
                products = (map(self._factor, branch.split("*")) for branch in text.split("+"))
                return [term for factors in products for term in polynomial.product(factors)]
        return _read_formula(span)

    def _branch(self, text: str) -> tuple[Factor, ...]:
        """The factors of a product of distinct parameters and complements, or else none."""
        factors = [factor for factor in map(self._plain, text.split("*")) if factor]
        return tuple(factors) if len({x for x, _, _ in factors}) > text.count("*") else ()

    def _factor(self, text: str) -> Polynomial:
        if (text := text.strip()) not in self._factors:
            plain = self._plain(text)
            terms = (
                [(1, (plain,))] if plain else _read_formula(Span(Source("", text), 0, len(text)))
            )
            if len(terms) > 1:
                raise MptError("only single terms are shared")
            self._factors[text] = terms
        return self._factors[text]


def _plain_factor(text: str) -> Factor | None:
    match = _PARAMETER_OR_COMPLEMENT.fullmatch(text.strip())
    return match and ((match[1], 1, 0) if match[1] else (match[2], 0, 1))


def _read_formula(span: Span) -> Polynomial:
    return Expansion(span).probability(parse_formula(span))


def read_polynomial(span: Span) -> Polynomial:
    """Unlike an equation, it need not be a probability."""
    return Expansion(span).polynomial(parse_formula(span))


def read_constraints(span: Span) -> list[Relation]:
    expansion = Expansion(span)
    return [r for chain in parse_restrictions(span) for r in expansion.relations(chain)]


def sums_to_one(lines: Iterable[Contribution]) -> bool:
    terms = [term for line in lines for term in line.terms]
    return bool(GenericPoint([terms]).value(terms) == 1)


def checked_equations(
    lines: Sequence[Contribution], subject: str, others: Iterable[str] = ()
) -> Equations:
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


def _cause(lines: Sequence[Contribution], terms: Polynomial, others: Iterable[str]) -> Diagnostic:
    """The likeliest slip, and the line that has it."""
    point = GenericPoint([terms])
    seen: dict[tuple[str, int], Contribution] = {}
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
