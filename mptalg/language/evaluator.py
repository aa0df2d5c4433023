"""A checked program to models and claims. No numerics run here: claims are only built."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from typing import Any, TypeAlias

import attrs

from mptalg.algebra import compose
from mptalg.checking import claims
from mptalg.core import limits
from mptalg.core.constraints import Operand, number_text
from mptalg.core.model import Model, single
from mptalg.core.tree import Leaf
from mptalg.core.tree import Node as TreeNode
from mptalg.errors import Diagnostic, MptError, Source, Span, located
from mptalg.language import formulas, syntax
from mptalg.language.checker import Checked, check
from mptalg.language.functions import FUNCTIONS
from mptalg.language.kinds import Kind
from mptalg.language.nesting import Nesting
from mptalg.language.parser import parse_program
from mptalg.language.syntax import Let, Name, Node

Loader: TypeAlias = Callable[[str, str | None], Model]
"""Reads the model, picked by name if one is given, of a file named in `load`."""
# A str is a name or a text, a tuple a list; the checker has made sure that each fits its place.
Value: TypeAlias = Any
Scope: TypeAlias = Mapping[str, Value]

_MOST_DIAGNOSTICS = 20


@attrs.frozen
class Module:
    """An evaluated program."""

    models: Mapping[str, Model]
    claims: Mapping[syntax.Assertion, claims.Claim]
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
    checked = check(parse_program(source))
    evaluator = Evaluator(checked, load)
    diagnostics = list(checked.diagnostics)
    models: dict[str, Model] = {}
    assertions: dict[syntax.Assertion, claims.Claim] = {}
    for statement in checked.program.statements:
        try:
            if statement in checked.faulty:
                continue
            if isinstance(statement, syntax.Assertion):
                assertions[statement] = evaluator.run(statement.claim, {})
            elif isinstance(statement, Let) and not statement.arguments:
                name = statement.name.text
                value = evaluator.values[name] = evaluator.run(statement.body, {})
                if statement.is_model:
                    name = name or default_name
                    models[name] = attrs.evolve(_as_model(value), name=name)
        except MptError as error:
            diagnostics += [d for d in error.diagnostics if d not in diagnostics]
        except _Unavailable:
            continue
    # Mistakes in a loaded file come first, as they have no place in this one.
    diagnostics.sort(key=lambda d: d.span.start if d.span and d.span.source is source else -1)
    if errors := [d for d in diagnostics if d.severity == "error"]:
        raise MptError.of(errors[:_MOST_DIAGNOSTICS])
    return Module(models, assertions, diagnostics, evaluator)


class _Unavailable(Exception):
    """A definition that this one needs has failed, and its error is already reported."""


class Evaluator:
    def __init__(self, checked: Checked, load: Loader) -> None:
        self.program, self.load = checked.program, load
        self.origin = Span(self.program.source, 0, 0)
        self.nesting = Nesting()
        self.values: dict[str, Value] = {}
        statements = self.program.statements
        self.lets = {s.name.text: s for s in reversed(statements) if isinstance(s, Let)}
        declared = (
            s for s in statements if isinstance(s, syntax.Declaration) and s.kind == "categories"
        )
        self.position = {
            x: k for k, x in enumerate(dict.fromkeys(x.text for s in declared for x in s.names))
        }
        self.vouched: set[str] = set()
        """Labels that may also be parameters: quoted at a leaf, or so in a loaded file."""
        self.calls: dict[tuple[Let, tuple[object, ...]], tuple[Value, Sequence[Value]]] = {}
        self.built = 0

    def run(self, node: Node, scope: Scope) -> Value:
        self.calls.clear()
        self.built = 0
        with self.nesting.room():
            return self.value(node, scope)

    def span(self, node: Node) -> Span:
        return node.span(self.program.source)

    def value(self, node: Node, scope: Scope) -> Value:
        if isinstance(node, Name):
            if node.text in scope:
                return scope[node.text]
            if node.text not in self.lets:
                return node.text
            if node.text not in self.values:
                raise _Unavailable
            return self.values[node.text]
        if isinstance(node, syntax.Number | syntax.Text):
            return node.value
        with located(self.span(node)), self.nesting:
            value = self.compound(node, scope)
            return self.finished(value) if isinstance(value, Model) else value

    def finished(self, model: Model) -> Model:
        self.built += model.size
        limits.BUILT.check(self.built)
        compose.check_roles(model, self.vouched)
        if not self.position:
            return model
        declared = iter(
            sorted((x for x in model.labels if x in self.position), key=self.position.__getitem__)
        )
        return attrs.evolve(
            model, labels=tuple(next(declared) if x in self.position else x for x in model.labels)
        )

    def literal(self, name: Name, scope: Scope, kinds: type | tuple[type, ...] = str) -> Value:
        """What the name stands for if that can stand here, and otherwise the name itself."""
        defined = name.text in self.lets and self.lets[name.text].end <= name.start
        value = scope.get(name.text, self.values.get(name.text) if defined else None)
        return value if isinstance(value, kinds) else name.text

    def compound(self, node: Node, scope: Scope) -> Value:
        match node:
            case syntax.Choice():
                return compose.assemble(
                    [
                        self.item(part, is_weight, scope)
                        for part, is_weight in syntax.prefix_order(node)
                    ]
                )
            case syntax.Where():
                relations = formulas.relations(
                    node.chains, self.origin, lambda x: self.literal(x, scope, (str, Fraction))
                )
                return compose.where(self.argument(node.model, Kind.MODEL, scope), relations)
            case syntax.Forest():
                return compose.forest(
                    [(t.name.text, self.argument(t.value, Kind.TREE, scope)) for t in node.trees]
                )
            case syntax.EquationSet():
                return self.equations(node, scope)
            case syntax.Sequence():
                return tuple([self.value(item, scope) for item in node.items])
            case syntax.Arithmetic():
                operands = [
                    self.argument(operand, Kind.MEASURE, scope) for operand in node.operands
                ]
                return claims.arithmetic(operands, node.signs)
            case syntax.Comparison():
                left, right = (
                    self.argument(side, Kind.MEASURE, scope) for side in (node.left, node.right)
                )
                return claims.compare(
                    left, node.sign, right, self.value(node.within, scope) if node.within else None
                )
            case syntax.Logic():
                return claims.logic(
                    node.word, [self.value(operand, scope) for operand in node.operands]
                )
        assert isinstance(node, syntax.Call)
        return (
            self.built_in(node, scope)
            if node.function.text in FUNCTIONS
            else self.call(node, scope)
        )

    def item(self, node: Node, is_weight: bool, scope: Scope) -> TreeNode | Model:
        value = self.value(node, scope)
        if isinstance(value, str) and not is_weight:
            self.vouch(node)
            return Leaf(value)
        if isinstance(value, str):
            return compose.fork(value)
        with located(self.span(node)):
            if is_weight:
                return compose.fork(value)
            compose.only_tree(value)
        model: Model = value
        return model

    def vouch(self, node: Node) -> None:
        if isinstance(node, Name) and node.quoted:
            self.vouched.add(node.text)

    def equations(self, node: syntax.EquationSet, scope: Scope) -> Model:
        def meaning(name: Name) -> Operand:
            operand: Operand = self.value(name, scope)
            return operand

        lines = []
        for row in node.rows:
            self.vouch(row.name)
            terms = formulas.Expansion(self.origin, meaning).probability(row.value)
            lines.append(formulas.Line(self.literal(row.name, scope), terms, self.span(row)))
        return compose.assemble([formulas.checked_equations(lines, "these equations")])

    def call(self, call: syntax.Call, scope: Scope) -> Value:
        let = self.lets[call.function.text]
        arguments = [self.value(argument, scope) for argument in call.arguments]
        key = let, tuple(x if isinstance(x, str | Fraction) else id(x) for x in arguments)
        if key not in self.calls:
            limits.CALLS.check(len(self.calls))
            # The arguments are kept, so that their ids are not used again.
            self.calls[key] = (
                self.value(let.body, dict(zip((x.text for x in let.arguments), arguments))),
                arguments,
            )
        return self.calls[key][0]

    def built_in(self, call: syntax.Call, scope: Scope) -> Value:
        function = FUNCTIONS[call.function.text]
        arguments = [
            self.argument(node, kind, scope) for node, kind in zip(call.arguments, function.takes)
        ]
        rest = call.arguments[len(function.takes) :]
        if function.rule:
            sides = [(node.source, node.value) for node in rest if isinstance(node, syntax.Rule)]
            arguments.append(
                [
                    [self.argument(x, kind, scope) for x, kind in zip(pair, function.rule)]
                    for pair in sides
                ]
            )
        elif function.option and rest:
            node = rest[0].value if isinstance(rest[0], syntax.Binding) else rest[0]
            arguments.append(self.argument(node, function.option[1], scope))
        if function.run:
            return function.run(*arguments)
        model = self.load(arguments[0], arguments[1] if rest else None)
        self.vouched |= compose.double_roles(model)
        return model

    def argument(self, node: Node, kind: Kind, scope: Scope) -> Value:
        if kind == Kind.NAMES and isinstance(node, syntax.Sequence):
            return [self.argument(item, Kind.NAME, scope) for item in node.items]
        if kind in (Kind.NAME, Kind.NAMES) and isinstance(node, Name):
            value = self.literal(node, scope, (str, tuple) if kind == Kind.NAMES else str)
        else:
            value = self.value(node, scope)
        if kind in (Kind.TREE, Kind.MODEL):
            self.vouch(node)
            if kind == Kind.TREE:
                with located(self.span(node)):
                    compose.only_tree(_as_model(value))
            return _as_model(value)
        if kind == Kind.WHOLE and value.denominator != 1:
            raise MptError(f"expected a whole number, found {number_text(value)}", self.span(node))
        if kind == Kind.NAMES and isinstance(value, str):
            return [value]
        return (
            int(value)
            if kind == Kind.WHOLE
            else math.pi
            if kind == Kind.MEASURE and isinstance(value, str)
            else value
        )


def _as_model(value: Model | str) -> Model:
    return single([Leaf(value)]) if isinstance(value, str) else value
