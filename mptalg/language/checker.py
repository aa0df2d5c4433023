"""Statements: every mistake that can be found without building a model."""

from __future__ import annotations

from typing import NamedTuple, assert_never

from mptalg.core.recursion import Steps, finish
from mptalg.errors import Diagnostic, LimitError, MptError, Source
from mptalg.language import syntax
from mptalg.language.functions import RESERVED
from mptalg.language.inference import Inference
from mptalg.language.kinds import Kind
from mptalg.language.names import Names
from mptalg.language.resolver import Scope, Type
from mptalg.language.syntax import Let, Name, NamedModel, Program, Statement

_VARIABLES = {
    "tree": Kind.TREE,
    "model": Kind.MODEL,
    "point": Kind.POINT,
    "parameter": Kind.PARAMETER,
    "category": Kind.CATEGORY,
    "integer": Kind.NUMBER,
}


class Checked(NamedTuple):
    program: Program
    names: Names
    errors: list[MptError]
    warnings: list[Diagnostic]
    faulty: set[int]
    """Where the statements start that have errors, and so cannot be evaluated."""


def check(program: Program, source: Source) -> Checked:
    names = Names(program, source)
    checker = _Checker(names)
    for statement in program.statements:
        checker.statement(statement)
    remedy = "remove it, or write `model` for `let` to report on it"
    warnings = [
        Diagnostic(f"`{name}` is never used", let.name.span(source), remedy, "warning")
        for name, let in names.definitions.items()
        if isinstance(let, Let) and let.start not in checker.used
    ]
    return Checked(program, names, checker.findings.errors(), warnings, checker.faulty)


class _Checker(Inference):
    def statement(self, statement: Statement) -> None:
        self.begin(statement)
        errors = self.findings.count
        try:
            finish(self._steps(statement))
        except LimitError as error:
            self.findings.add(statement, error)
        if self.findings.count > errors:
            self.faulty.add(statement.start)

    def _steps(self, statement: Statement) -> Steps[None]:
        match statement:
            case Let(name, value, arguments):
                self.distinct(arguments, "argument")
                found = yield from self.infer(value, {x.text: Kind.ANY for x in arguments})
                self._define(name, statement, found)
            case NamedModel():
                yield from self._model(statement)
            case syntax.Assertion(claim):
                yield from self.expect(claim, Kind.CLAIM, {})
            case syntax.Property():
                yield from self._property(statement)
            case syntax.Declaration(_, names):
                for name in names:
                    if name.text in self.names.definitions:
                        self.error(
                            name, f"`{name.text}` is declared here, and also defined by `let`"
                        )
            case _:
                assert_never(statement)

    def _model(self, model: NamedModel) -> Steps[None]:
        scope = yield from self.clauses(model.clauses, {})
        found = yield from self.expect(model.value, Kind.MODEL, scope)
        if isinstance(model.name, syntax.Index):
            for index in model.name.indices:
                yield from self.expect(index, Kind.INDEX, scope)
        elif model.name:
            is_leaf = isinstance(found, Name) or found == Kind.NAME
            self._define(model.name, model, Kind.CATEGORY if is_leaf else found)
            if model.clauses:
                variable = next(iter(scope))
                remedy = f"give it an index, as in `model {model.name.text}[{variable}]`"
                if isinstance(model.value, syntax.Where):
                    remedy += "; to repeat only a constraint, write `where [... for ... in ...]`"
                self.error(model.name, "these models would all have the same name", remedy)

    def _define(self, name: Name, definition: syntax.Definition, found: Type) -> None:
        if (first := self.names.definitions[name.text]) is not definition:
            line = first.span(self.names.source).line
            self.error(
                name, f"`{name.text}` is already defined on line {line}", "choose another name"
            )
        elif isinstance(definition, Let) and definition.arguments and name.text in RESERVED:
            self.error(name, f"`{name.text}` is a built-in function", "choose another name")
        self.types.setdefault(name.text, found)

    def _property(self, statement: syntax.Property) -> Steps[None]:
        self.distinct([variable.name for variable in statement.variables], "variable")
        scope: dict[str, Type] = {}
        for variable in statement.variables:
            if isinstance(variable.of, Name) and not self._is_known(variable.of, scope):
                message = (
                    f"`{variable.of.text}` is not an earlier variable, or a model of this file"
                )
                self.error(variable.of, message)
            elif variable.of:
                wanted = Kind.TREE if variable.kind == "tree" else Kind.MODEL
                yield from self.expect(variable.of, wanted, scope)
            if variable.loop:
                yield from self.expect(variable.loop.values, Kind.LIST, scope)
            scope[variable.name.text] = Kind.FAMILY if variable.loop else _VARIABLES[variable.kind]
        self.variables.update(scope)
        for claim in filter(None, (statement.given, statement.claim)):
            yield from self.expect(claim, Kind.CLAIM, scope)

    def _is_known(self, name: Name, scope: Scope) -> bool:
        text = name.text
        return text in scope or text in self.names.definitions or bool(self.names.family(text))
