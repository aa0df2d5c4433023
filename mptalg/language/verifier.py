"""`assert` and `property`: verdicts, and counterexamples as `.mpt` text."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import Any

import attrs

from mptalg.checking import conjectures
from mptalg.checking.cases import Variable
from mptalg.checking.claims import Outcome
from mptalg.checking.judge import Judge
from mptalg.core import work
from mptalg.core.checks import generator
from mptalg.core.evidence import Evidence, Verdict, weakest
from mptalg.core.model import Model
from mptalg.errors import MptError
from mptalg.language import syntax
from mptalg.language.evaluator import Module
from mptalg.language.parser import tokens
from mptalg.language.printer import expression_text, quoted

EXAMPLES = 100


@attrs.frozen
class Verification:
    line: int
    claim: str
    verdict: Verdict
    evidence: Evidence
    counterexample: str | None = None
    """A program that refutes the claim again."""
    cases: int | None = None
    """For a property, how many generated cases met its `given`."""
    detail: str = ""


def verify(module: Module, examples: int = EXAMPLES, seed: int = 0) -> Iterator[Verification]:
    generator(seed)
    if examples < 1:
        raise MptError(f"a property needs at least 1 example, not {examples}")
    source, judge = module.evaluator.source, Judge(seed)
    for statement in module.evaluator.program.statements:
        if isinstance(statement, syntax.Assertion):
            span = statement.claim.span(source)
            work.report(f"Checking line {span.line}")
            verdict, evidence, detail = judge.decide(module.claims[statement.start])
            yield Verification(
                statement.span(source).line, _one_line(span.text), verdict, evidence, detail=detail
            )
        elif isinstance(statement, syntax.Property):
            yield _property(module, statement, examples, seed)


def _one_line(text: str) -> str:
    pieces, end = [], 0
    for token in tokens(text):
        pieces.append(" " * (token.start_pos != end) + token)
        end = token.end_pos or 0
    return "".join(pieces)


def _property(module: Module, statement: syntax.Property, examples: int, seed: int) -> Verification:
    evaluator = module.evaluator
    names = {
        x.text
        for s in (*_needed(module, statement), statement)
        for x in syntax.walk(s)
        if isinstance(x, syntax.Name)
    }
    for value in evaluator.values.values():
        names.update((*value.labels, *value.written_parameters) if isinstance(value, Model) else ())
    variables = [
        Variable(v.name.text, v.kind, v.of.text if v.of else None, v.values)
        for v in statement.variables
    ]

    obstacles: list[str] = []

    def judge_case(case: Mapping[str, Any]) -> Outcome | None:
        judge = Judge(seed, generated=True)
        scope = {name: Fraction(x) if isinstance(x, int) else x for name, x in case.items()}

        def decide(node: syntax.Expression) -> Outcome:
            return judge.decide(evaluator.claim(node, scope))

        if not statement.given:
            return decide(statement.claim)
        try:
            if (given := decide(statement.given)).verdict != Verdict.HOLDS:
                return None
        except MptError as error:
            # Such as `nested` on trees with different categories.
            obstacles.append(error.diagnostics[0].message)
            return None
        outcome = decide(statement.claim)
        return outcome._replace(evidence=weakest(given.evidence, outcome.evidence))

    found = conjectures.search(variables, judge_case, names | set(evaluator.owners), examples, seed)
    text = found.case and _counterexample(module, statement, found.case)
    line = statement.span(evaluator.source).line
    detail = found.detail
    if obstacles and found.verdict == Verdict.UNDECIDED:
        detail += f"; {len(obstacles):,} could not be put to the `given` (such as: {obstacles[0]})"
    return Verification(
        line, statement.name.text, found.verdict, found.evidence, text or None, found.cases, detail
    )


def _needed(module: Module, statement: syntax.Property) -> list[syntax.Definition]:
    """The definitions that the property uses, directly or not, in their order."""
    needed: dict[int, syntax.Definition] = {}
    pending: list[syntax.Statement] = [statement]
    while pending:
        for definition in module.evaluator.names.used_by(pending.pop()):
            if definition.start not in needed:
                needed[definition.start] = definition
                pending.append(definition)
    return [needed[start] for start in sorted(needed)]


def _counterexample(module: Module, statement: syntax.Property, case: Mapping[str, Any]) -> str:
    source = module.evaluator.source
    needed = _needed(module, statement)
    claims = [node for node in (statement.given, statement.claim) if node]
    used = {x.text for node in claims for x in syntax.walk(node) if isinstance(x, syntax.Name)}
    # As a `let`, a variable would capture the same name in the definitions that come with it.
    taken = {x.text for let in needed for x in syntax.walk(let) if isinstance(x, syntax.Name)}
    new = {name: name + "_" * (name in taken) for name in case}
    declared = module.evaluator.position

    def text_of(root: syntax.Syntax, renamed: Mapping[str, str]) -> str:
        edits: dict[tuple[int, int], str] = {}
        for node in syntax.walk(root):
            if isinstance(node, syntax.Name) and renamed.get(node.text, node.text) != node.text:
                edits[node.start, node.end] = quoted(renamed[node.text])
            elif isinstance(node, syntax.Name) and node.text in declared:
                edits[node.start, node.end] = quoted(node.text, always=True)
            elif (
                isinstance(node, syntax.Call)
                and node.function.text == "load"
                and isinstance(path := node.arguments[0], syntax.Text)
            ):
                # The text must work wherever it is saved.
                folder = os.path.dirname(os.path.abspath(source.name))
                edits[path.start, path.end] = f'"{os.path.join(folder, path.value)}"'
        text = root.span(source).text
        for (start, end), piece in sorted(edits.items(), reverse=True):
            text = text[: start - root.start] + piece + text[end - root.start :]
        return text

    lines = [text_of(let, {}) for let in needed]
    for name, value in case.items():
        shown = expression_text(value) if isinstance(value, Model) else str(value)
        lines += [f"let {quoted(new[name])} = {shown}"] * (name in used)
    lines += [f"assert {text_of(statement.claim, new)}"]
    if statement.given:
        lines.insert(-1, f"assert {text_of(statement.given, new)}")
    return "\n".join(lines) + "\n"
