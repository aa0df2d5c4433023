"""`assert` and `property`: a verdict for each."""

from __future__ import annotations

from collections.abc import Iterator

import attrs

from mptalg.checking.cases import LEAST_LEAVES
from mptalg.checking.conjectures import Effort, search
from mptalg.checking.judge import Judge
from mptalg.checking.measures import Measures
from mptalg.checking.scopes import check_scope
from mptalg.checking.verdicts import Doubt
from mptalg.core import work
from mptalg.core.checks import generator
from mptalg.core.evidence import Evidence, Verdict
from mptalg.errors import MptError, located
from mptalg.language import syntax
from mptalg.language.counterexamples import counterexample
from mptalg.language.evaluator import Module
from mptalg.language.parser import tokens
from mptalg.language.properties import StatedProperty


@attrs.frozen
class Verification:
    line: int
    claim: str
    verdict: Verdict
    evidence: Evidence
    counterexample: str | None = None
    """A program that refutes the claim again."""
    cases: int | None = None
    """For a property, how many cases met its `given`."""
    detail: str = ""
    scope: str | None = None
    """For a property, the cases among which there is no counterexample."""
    equal: int | None = None
    """Of the `cases`, those whose sides are equal within their error."""
    uncomputed: int | None = None
    """Of the `cases`, those that could not be computed."""
    undefined: int | None = None
    """Besides the `cases`, those on which an operator is not defined."""


def verify(module: Module, effort: Effort) -> Iterator[Verification]:
    generator(effort.seed)
    if effort.examples is not None and effort.examples < 1:
        raise MptError(f"a property needs at least 1 example, not {effort.examples}")
    if effort.scope is not None and effort.scope < LEAST_LEAVES:
        raise MptError(f"a scope has at least {LEAST_LEAVES} leaves, not {effort.scope}")
    evaluator, judge = module.evaluator, Judge(Measures(effort.seed))
    statements = evaluator.program.statements
    properties = [x for x in statements if isinstance(x, syntax.Property)]
    for stated in properties if effort.scope else ():
        with located(evaluator.span(stated.name)):
            check_scope(StatedProperty(evaluator, stated).space, effort.scope or 0)
    for statement in statements:
        if isinstance(statement, syntax.Assertion):
            span = evaluator.span(statement.claim)
            work.report(f"Checking line {span.line}")
            verdict, evidence, detail, _ = judge.decide(module.claims[statement.start])
            line = evaluator.span(statement).line
            yield Verification(line, _one_line(span.text), verdict, evidence, detail=detail)
        elif isinstance(statement, syntax.Property):
            yield _property(module, statement, effort)


def _one_line(text: str) -> str:
    pieces, end = [], 0
    for token in tokens(text):
        pieces.append(" " * (token.start_pos != end) + token)
        end = token.end_pos or 0
    return "".join(pieces)


def _property(module: Module, statement: syntax.Property, effort: Effort) -> Verification:
    found = search(StatedProperty(module.evaluator, statement), effort)
    return Verification(
        module.evaluator.span(statement).line,
        statement.name.text,
        found.verdict,
        found.evidence,
        counterexample(module, statement, found.case.values) if found.case else None,
        found.tally.met,
        found.detail,
        found.scope,
        found.tally.equal,
        found.tally.doubts[Doubt.UNCOMPUTED],
        found.tally.doubts[Doubt.UNDEFINED],
    )
