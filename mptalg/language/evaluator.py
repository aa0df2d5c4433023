"""A program to models and claims."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TypeVar

import attrs

from mptalg.checking import claims
from mptalg.core import limits
from mptalg.core.model import Model
from mptalg.core.recursion import Steps, finish
from mptalg.errors import Diagnostic, LimitError, MptError, Source
from mptalg.language import syntax, values
from mptalg.language.checker import check
from mptalg.language.environment import Loader, Scope, Unavailable
from mptalg.language.expressions import Interpreter
from mptalg.language.kinds import Kind
from mptalg.language.parser import parse_program

_Result = TypeVar("_Result")

_MOST_DIAGNOSTICS = 20


@attrs.frozen
class Module:
    """An evaluated program."""

    models: Mapping[str, Model]
    claims: Mapping[int, claims.Claim]
    """For each `assert`, by where it starts."""
    warnings: Sequence[Diagnostic]
    evaluator: Evaluator

    @property
    def has_claims(self) -> bool:
        return any(
            isinstance(s, syntax.Assertion | syntax.Property)
            for s in self.evaluator.program.statements
        )


def evaluate(source: Source, load: Loader, default_name: str = "model") -> Module:
    """Parse, check and evaluate, raising one error that holds every mistake."""
    checked = check(parse_program(source), source)
    evaluator = Evaluator(checked, load)
    errors = list(checked.errors)
    models: dict[str, Model] = {}
    assertions: dict[int, claims.Claim] = {}
    for statement in checked.program.statements:
        if statement.start in checked.faulty:
            continue
        try:
            if isinstance(statement, syntax.Assertion):
                assertions[statement.start] = evaluator.claim(statement.claim)
            elif isinstance(statement, syntax.NamedModel):
                for name, model in evaluator.models(statement):
                    models[name or default_name] = attrs.evolve(model, name=name or default_name)
            elif isinstance(statement, syntax.Let) and not statement.arguments:
                evaluator.define(statement)
        except MptError as error:
            errors.append(error)
            evaluator.failed.add(statement.start)
        except Unavailable:
            evaluator.failed.add(statement.start)
    if errors:
        raise _united(errors, source)
    return Module(models, assertions, checked.warnings, evaluator)


def _united(errors: Sequence[MptError], source: Source) -> MptError:
    diagnostics = list(dict.fromkeys(d for error in errors for d in error.diagnostics))
    # Mistakes in a loaded file come first, as they have no place in this one.
    diagnostics.sort(key=lambda d: d.span.start if d.span and d.span.source is source else -1)
    kind = LimitError if any(isinstance(error, LimitError) for error in errors) else MptError
    return kind.of(diagnostics[:_MOST_DIAGNOSTICS])


class Evaluator(Interpreter):
    def claim(self, node: syntax.Expression, case: Scope | None = None) -> claims.Claim:
        """`case` has the variables of a property, whose names need no declaration."""
        self.reset(declarations=case is None)
        return self._run(self.read(node, case or {}, values.as_truth)).claim

    def define(self, let: syntax.Let) -> None:
        def assembled(value: values.Value) -> values.Value:
            return self.as_model(value) if isinstance(value, values.Joins) else value

        self.reset()
        self.values[let.name.text] = self._run(self.read(let.value, {}, assembled))

    def models(self, statement: syntax.NamedModel) -> list[tuple[str | None, Model]]:
        self.reset()
        self.places.append(statement)
        steps = self.repeated(statement, statement.clauses, {}, self._member, limits.MODELS)
        return self._run(steps)

    def _member(
        self, statement: syntax.NamedModel, scope: Scope
    ) -> Steps[tuple[str | None, Model]]:
        value, model = yield from self.read(statement.value, scope, lambda x: (x, self.as_model(x)))
        if statement.name is None:
            return None, model
        name = syntax.stem(statement.name).text
        if isinstance(statement.name, syntax.Index):
            for index in statement.name.indices:
                name += "_" + (yield from self.read(index, scope, values.as_suffix, Kind.INDEX))
            if name in self.owners:
                raise MptError(
                    f"`{name}` is already defined on line {self.span(self.owners[name]).line}",
                    self.span(statement.name),
                    "each model needs a name of its own",
                )
            self.owners[name] = statement
        # A model that is one leaf can also stand for its category.
        self.values[name] = value if isinstance(value, str) else model
        return name, model

    def _run(self, steps: Steps[_Result]) -> _Result:
        try:
            return finish(steps)
        except MptError as error:
            raise self.placed(error) from None
